"""The steps that `search` can take: those of a stack automaton whose guesses have not been made yet.

When the automaton looks at a guess, every symbol is tried there. A network may look at a guess a step before
it uses it, so a *control* is a state together with the guesses that have been seen and not yet popped.

Controls are numbered, and a set of them is the bits of an integer. What a set does depends only on the
*view*, the tops of the stacks that the automaton looks at. So all the controls over the same stacks take
their step at once, and a finite automaton's search is its subset construction.

A head that walks off into the blanks piles them up at the bottom of a stack. To notice that it gets nowhere,
the search drops those blanks, so that one stack stands for itself with any number of them underneath. A net
may be able to tell a blank from the bottom of a stack, though. Where it does, both are tried. The search then
covers all that the net can do, and perhaps more.

A nondeterministic machine is run as a deterministic one with a last tape of *guesses*, each a symbol that
picks one of the rules that apply. That tape's right stack has the next guesses, and its left stack the used
ones. Symbols are numbers, with EMPTY for an empty stack, and a string holds them as `chr(number)` (see
`transitions`). A *step* of the machine may take a net several transitions.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from tmnn.kernel.transitions import BLANK, EMPTY, Place, Rewrite, Transition
from tmnn.machine.cases import members

# So many of the steps that sets of controls have taken are cached.
_MOST_STEPS_CACHED = 2**14
_BYTES_FOR_AN_OPTION = 1_500
# From this many members on, numpy finds the image of a set faster than a loop does.
_LARGE_SET = 24


class PathEnd(Enum):
    ACCEPTED = auto()
    HALTED = auto()  # It stops without accepting.
    BAD_GUESS = auto()  # Its guess picks no rule, so it is no path of the machine's.
    FAULT = auto()  # The search cannot follow it any further.


class NotSearchableError(Exception):
    """The automaton does something that the search cannot follow."""


class ViewWidenedError(Exception):
    """The automaton looked where it had not before. Views now reach there, so a search must start again."""


class _GuessNeededError(Exception):
    """The automaton looked at a guess that has not been made."""


class _BottomNeededError(Exception):
    """What the automaton does depends on how many blanks have been dropped from this stack."""

    def __init__(self, stack: int) -> None:
        self.stack = stack


# This gives the symbol at a place. Its second argument says whether the caller treats EMPTY unlike BLANK.
Peek = Callable[[Place, bool], int]
# This gives a state's next transition, and whether that completes a step.
Advance = Callable[[Any, Peek], tuple[Transition, bool] | PathEnd]
# For each stack that a step changes: its number, how many symbols it pops, and what it then pushes, top last.
Change = tuple[tuple[int, int, tuple[int, ...]], ...]
# For each watched stack, a string of its top symbols, top first, and filled up with EMPTY.
View = tuple[str, ...]


class Choice(NamedTuple):
    """One step that a control can take, with the guesses that this step is the first to look at.

    `next` is the number of the control that it leads to. If the path ends here, that is 0 and means nothing.
    """

    guesses: tuple[int, ...]
    change: Change | PathEnd
    next: int


class Relation:
    """A relation between small numbers. `domain` is the set of those that lead somewhere, as bits."""

    def __init__(self) -> None:
        self.domain = self._size = 0
        self._targets: dict[int, list[int]] = defaultdict(list)
        self._pairs: Any = None

    def add(self, source: int, target: int) -> None:
        """Relate the source to the target. `_pairs` is dropped, to be made again when numpy next needs it."""
        self._targets[source].append(target)
        self.domain |= 1 << source
        self._size, self._pairs = max(self._size, source + 1, target + 1), None

    def image(self, sources: int) -> int:
        """The set of all that these sources lead to. Both sets are the bits of an integer."""
        sources &= self.domain
        if sources.bit_count() >= _LARGE_SET:
            return self._image_by_numpy(sources)
        image = 0
        for source in members(sources):
            for target in self._targets[source]:
                image |= 1 << target
        return image

    def _image_by_numpy(self, sources: int) -> int:
        """As `image`. Row 0 of `_pairs` has the source of each pair in the relation, and row 1 its target.

        The set is unpacked into an array of bools, the targets of the pairs whose source is in it are marked,
        and the marks are packed into an integer again.
        """
        import numpy as np

        if self._pairs is None:
            self._pairs = np.array([(a, b) for a, row in self._targets.items() for b in row]).T.copy()
        packed = np.frombuffer(sources.to_bytes(self._size // 8 + 1, "little"), np.uint8)
        is_source, is_target = np.unpackbits(packed, bitorder="little").view(bool), np.zeros(self._size, bool)
        is_target[self._pairs[1].compress(is_source.take(self._pairs[0]))] = True
        return int.from_bytes(np.packbits(is_target, bitorder="little").tobytes(), "little")


class ViewTable:
    """What the `known` controls do under one view: for each change, which controls lead to which.

    If some of them end in a FAULT, `fault` says why one does.

    `known` is a set of controls, as bits, and `options` has the steps of each. `backward` is `forward`
    reversed, for tracing a path back from its end.
    """

    def __init__(self) -> None:
        self.known, self.fault = 0, ""
        self.options: dict[int, list[Choice]] = {}
        self.forward: dict[Change | PathEnd, Relation] = defaultdict(Relation)
        self.backward: dict[Change | PathEnd, Relation] = defaultdict(Relation)


class Controls:
    """The controls met so far, and their steps. Control 0 is the start.

    A view has the top `depth` symbols of each stack in `watched`. The last two stacks are the tape of
    guesses. The search keeps neither, which is sound as long as the automaton does not look back at a guess
    that it has used.

    `drops_blanks` says that stacks come without the blanks at their bottoms. `is_exact` stays true until the
    automaton is seen to depend on those.
    """

    def __init__(
        self, advance: Advance, start: Any, stacks: int, guesses: str, *, drops_blanks: bool
    ) -> None:
        """Begin with the start as the only control, and with views that show no stack.

        `advance` is the automaton, `stacks` counts the two of the guesses too, and `guesses` has the symbols
        that may be guessed, as `Numbering` encodes them.
        """
        self._advance, self._guesses = advance, list(map(ord, guesses))
        self._used_guesses, self._next_guesses = stacks - 2, stacks - 1
        self.drops_blanks, self.is_exact = drops_blanks, True
        # A control's number is its index here. Each is a state, and the guesses seen but not yet popped.
        self.controls: list[tuple[Any, tuple[int, ...]]] = [(start, ())]
        self._numbers = {self.controls[0]: 0}
        self.watched: tuple[int, ...] = ()
        self.depth = 1
        self.tables: dict[View, ViewTable] = defaultdict(ViewTable)
        self.step = lru_cache(_MOST_STEPS_CACHED)(self._step)
        # The tables cannot be forgotten during a search, so they count towards its memory.
        self.bytes_kept = 0

    def _step(self, controls: int, view: View) -> list[tuple[Change | PathEnd, int]]:
        """Each change that some of these controls make under a view, with the controls that it leads to.

        Both sets of controls are bits. Those that are new to this view are first entered in its table.
        """
        table = self.tables[view]
        for control in members(controls & ~table.known):
            self.options(control, view)
        # A path that ends has no next controls, so its set, 1, is only a placeholder.
        return [
            (change, 1 if isinstance(change, PathEnd) else relation.image(controls))
            for change, relation in table.forward.items()
            if controls & relation.domain
        ]

    def options(self, control: int, view: View) -> list[Choice]:
        """The steps that one control can take under a view, in the order of their guesses.

        The first call for a control and a view works them out, and enters them in the view's table.
        """
        table = self.tables[view]
        if control not in table.options:
            found = self._find_options(control, view, (), {})
            table.options[control] = sorted(dict.fromkeys(found), key=lambda option: option.guesses)
            table.known |= 1 << control
            for _, change, following in table.options[control]:
                table.forward[change].add(control, following)
                table.backward[change].add(following, control)
                self.bytes_kept += _BYTES_FOR_AN_OPTION
        return table.options[control]

    def _find_options(
        self, control: int, view: View, guesses: tuple[int, ...], blanks: dict[int, int]
    ) -> Iterator[Choice]:
        """Every step that a control can take, given these further `guesses` and dropped `blanks`.

        The step is tried. If it needs another guess, or the number of blanks that were dropped from a stack,
        it is tried again with each possible value. `blanks` maps a stack to the number that is assumed.
        """
        try:
            option = self._try_step(control, view, guesses, blanks)
        except _GuessNeededError:
            for guess in self._guesses:
                yield from self._find_options(control, view, (*guesses, guess), blanks)
        except _BottomNeededError as needed:
            self.is_exact = False
            # More blanks than fill the view would look the same.
            for count in range(1 + view[self.watched.index(needed.stack)].count(chr(EMPTY))):
                yield from self._find_options(control, view, guesses, blanks | {needed.stack: count})
        except NotSearchableError as error:
            self.tables[view].fault = str(error)
            yield Choice(guesses, PathEnd.FAULT, 0)
        else:
            if option.change is not PathEnd.BAD_GUESS:
                yield option

    def _try_step(self, control: int, view: View, guesses: tuple[int, ...], blanks: dict[int, int]) -> Choice:
        """Follow transitions until they complete a step, and add up what they do to the stacks.

        `guesses` come after those that the control has seen. `blanks` says, for some stacks, how many blanks
        to assume at the bottom.
        """
        state, seen = self.controls[control]
        # `done` has what the step has done to each stack so far, as a `Rewrite(pops, pushes)`, top first. All
        # that it has pushed are fixed symbols. The known guesses start out as pushed on the last stack.
        done: list[Any] = [*[Rewrite()] * self._next_guesses, Rewrite(0, seen + guesses)]

        def peek(place: Place, bottom_matters: bool = False) -> int:
            """The symbol now at a place: one that was pushed in this step, or else one from the view."""
            # `item_at` gives a pushed symbol, or else the place that the symbol had as the step began.
            if isinstance(item := done[place.stack].item_at(place), int):
                return item
            stack, depth = item
            # The blanks that are assumed to have been dropped take the place of the first EMPTYs.
            top = self._top_in_view(view, stack, depth).replace(chr(EMPTY), chr(BLANK), blanks.get(stack, 0))
            if ord(top[depth]) == EMPTY and bottom_matters and self.drops_blanks and stack not in blanks:
                raise _BottomNeededError(stack)
            return ord(top[depth])

        while not isinstance(outcome := self._advance(state, peek), PathEnd):
            # A `Transition` begins with a `Rewrite` for each stack and the next state. Its counters play no
            # part here.
            (rewrites, state, *_), completes = outcome
            # A pushed item is a fixed symbol, or a `Place` (a stack and a depth) whose symbol is copied.
            # Copies are read before any stack is rewritten. A copy of EMPTY, which is 0, is BLANK.
            items = [[peek(i) or BLANK if isinstance(i, Place) else i for i in each] for _, each in rewrites]
            for stack, (pops, _) in enumerate(rewrites):
                done[stack] = done[stack].then(pops, items[stack])
            # A pop below those that are known needs a further guess.
            if done[self._next_guesses].pops:
                raise _GuessNeededError
            if completes:
                # The change leaves out the tape of guesses. The guesses not popped become part of the
                # control.
                kept = enumerate(done[: self._used_guesses])
                change = tuple((s, pops, pushes[::-1]) for s, (pops, pushes) in kept if pops or pushes)
                return Choice(guesses, change, self._number(state, done[self._next_guesses].pushes))
        return Choice(guesses, outcome, 0)

    def _top_in_view(self, view: View, stack: int, depth: int) -> str:
        """What the view shows of a stack, which must reach to this depth.

        If it does not, views are widened and `ViewWidenedError` restarts the search. The tape of guesses is
        in no view, so a look there raises too.
        """
        if stack == self._next_guesses:
            raise _GuessNeededError
        if stack == self._used_guesses:
            raise NotSearchableError("it looks back at a guess that it has used")
        if stack in self.watched and depth < self.depth:
            return view[self.watched.index(stack)]
        self.widen([stack], depth + 1)
        raise ViewWidenedError

    def widen(self, stacks: Iterable[int], depth: int) -> None:
        """Let views show these stacks too, and reach this deep. What was known of the old views is lost."""
        self.watched, self.depth = tuple(sorted({*self.watched, *stacks})), max(self.depth, depth)
        self.tables.clear()
        self.step.cache_clear()
        self.bytes_kept = 0

    def _number(self, state: Any, seen: tuple[int, ...]) -> int:
        """The number of the control that is this state with these guesses seen. A new one gets the next."""
        if (state, seen) not in self._numbers:
            self._numbers[state, seen] = len(self.controls)
            self.controls.append((state, seen))
        return self._numbers[state, seen]
