"""The steps of a stack automaton whose last stack holds guesses that have not been made yet.

When the automaton looks at a guess, every symbol is tried there. A network may look at a guess a step before
it uses it, so a *control* is a state together with the guesses that have been seen and not yet popped.

Controls are numbered, and a set of them is the bits of an integer. What a set does depends only on the
*view*, the tops of the stacks that the automaton looks at. So all the controls over the same stacks take
their step at once, and a finite automaton's search is its subset construction.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any, NamedTuple

from tmnn.kernel.relations import Relation
from tmnn.kernel.transitions import BLANK, Look, Place, Transition
from tmnn.levels.cases import members

# Past this, the steps that sets of controls have taken are forgotten.
_MOST_BYTES_OF_STEPS = 2**24
_BYTES_FOR_A_STEP, _BYTES_FOR_AN_OPTION = 200, 1_500


class Fate(Enum):
    """How a path can end. If `ABANDONED`, its guess picks no rule; if `LOST`, it cannot be followed."""

    ACCEPTED = "accepted"
    HALTED = "halted"
    ABANDONED = "abandoned"
    LOST = "lost"


class NotSearchableError(Exception):
    """The automaton does something that the search cannot follow."""


class ViewWidenedError(Exception):
    """The automaton looked where it had not before. Views now reach there, so a search must start again."""


# This gives a state's next transition, and whether that completes a step.
Advance = Callable[[Any, Look], tuple[Transition, bool] | Fate]
# For each stack that a step changes: its number, how many symbols it pops, and what it then pushes in order.
Change = tuple[tuple[int, int, tuple[int, ...]], ...]
View = tuple[str, ...]


class Way(NamedTuple):
    """One way for a control to go on, with the guesses that it is the first to look at."""

    guesses: tuple[int, ...]
    change: Change | Fate
    next: int


class Table:
    """What the `known` controls do under one view: for each change, which controls lead to which."""

    def __init__(self) -> None:
        self.known = 0
        self.options: dict[int, list[Way]] = {}
        self.forward: dict[Change | Fate, Relation] = defaultdict(Relation)
        self.backward: dict[Change | Fate, Relation] = defaultdict(Relation)


class _GuessNeededError(Exception):
    pass


class Controls:
    """Control 0 is the start. A view has the top `depth` symbols of each stack in `watched`.

    The last two stacks are the tape of guesses. Of those the search keeps neither, which is sound as long as
    the automaton does not look back at a guess that it has used.
    """

    def __init__(self, advance: Advance, start: Any, stacks: int, guesses: list[int]) -> None:
        self._advance, self._ahead, self._guesses = advance, stacks - 1, guesses
        self.controls: list[tuple[Any, tuple[int, ...]]] = [(start, ())]
        self._numbers = {self.controls[0]: 0}
        self.watched: tuple[int, ...] = ()
        self.depth = 1
        # Why a path is lost, if one is, by the control and the view in which that happens.
        self.faults: dict[tuple[int, View], str] = {}
        self.tables: dict[View, Table] = defaultdict(Table)
        self.steps: dict[tuple[int, View], list[tuple[Change | Fate, int]]] = {}
        # The tables cannot be forgotten during a search, so they count towards its memory.
        self.bytes_kept = self._bytes_of_steps = 0

    def step(self, controls: int, view: View) -> list[tuple[Change | Fate, int]]:
        """Each change that some of the controls make, with those that it leads to. `steps` keeps it."""
        table = self.tables[view]
        for control in members(controls & ~table.known):
            self.options(control, view)
        found = [
            (change, 1 if isinstance(change, Fate) else relation.image(controls))
            for change, relation in table.forward.items()
            if controls & relation.domain
        ]
        if self._bytes_of_steps > _MOST_BYTES_OF_STEPS:
            self.steps.clear()
            self._bytes_of_steps = 0
        self.steps[controls, view] = found
        self._bytes_of_steps += (_BYTES_FOR_A_STEP + len(self.controls) // 8) * (1 + len(found))
        return found

    def options(self, control: int, view: View) -> list[Way]:
        table = self.tables[view]
        if control not in table.options:
            table.options[control] = list(self._options(control, view, ()))
            table.known |= 1 << control
            for _, change, following in table.options[control]:
                table.forward[change].add(control, following)
                table.backward[change].add(following, control)
                self.bytes_kept += _BYTES_FOR_AN_OPTION
        return table.options[control]

    def _options(self, control: int, view: View, guesses: tuple[int, ...]) -> Iterator[Way]:
        """In the order of their guesses."""
        try:
            option = self._attempt(control, view, guesses)
        except _GuessNeededError:
            for guess in self._guesses:
                yield from self._options(control, view, (*guesses, guess))
        except NotSearchableError as error:
            self.faults.setdefault((control, view), str(error))
            yield Way(guesses, Fate.LOST, 0)
        else:
            if option.change is not Fate.ABANDONED:
                yield option

    def _attempt(self, control: int, view: View, guesses: tuple[int, ...]) -> Way:
        state, seen = self.controls[control]
        # Each stack is what has been pushed, top first, over the old one without its popped symbols.
        pushed: list[tuple[int, ...]] = [*[()] * self._ahead, seen + guesses]
        popped = [0] * len(pushed)

        def look(place: Place) -> int:
            stack, depth = place
            if depth < len(pushed[stack]):
                return pushed[stack][depth]
            return self._in_view(view, stack, depth - len(pushed[stack]) + popped[stack])

        while not isinstance(outcome := self._advance(state, look), Fate):
            (rewrites, state, *_), completes = outcome
            items = [[look(i) or BLANK if isinstance(i, Place) else i for i in each] for _, each in rewrites]
            for stack, (pops, _) in enumerate(rewrites):
                popped[stack] += max(0, pops - len(pushed[stack]))
                pushed[stack] = (*items[stack], *pushed[stack][pops:])
            if popped[-1]:
                raise _GuessNeededError
            if completes:
                kept = range(self._ahead - 1)
                change = tuple((s, popped[s], pushed[s][::-1]) for s in kept if popped[s] or pushed[s])
                return Way(guesses, change, self._number(state, pushed[-1]))
        return Way(guesses, outcome, 0)

    def _in_view(self, view: View, stack: int, depth: int) -> int:
        if stack == self._ahead:
            raise _GuessNeededError
        if stack == self._ahead - 1:
            raise NotSearchableError("it looks back at a guess that it has used")
        if stack in self.watched and depth < self.depth:
            return ord(view[self.watched.index(stack)][depth])
        self.watched, self.depth = tuple(sorted({*self.watched, stack})), max(self.depth, depth + 1)
        self.tables.clear()
        self.steps.clear()
        self.bytes_kept = 0
        raise ViewWidenedError

    def _number(self, state: Any, seen: tuple[int, ...]) -> int:
        if (state, seen) not in self._numbers:
            self._numbers[state, seen] = len(self.controls)
            self.controls.append((state, seen))
        return self._numbers[state, seen]
