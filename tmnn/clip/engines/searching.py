"""Searching a network for guesses on which it accepts.

A *guess* is a symbol on the last tape that picks one of several rules that apply. What is searched is the
stack automaton that the weights amount to (see `lifting`). Its state is a *pattern*, which gives every neuron
as a function of the stacks. A configuration is a pattern and the stacks' contents, which together fix every
activation, so nothing is known here of any rules.
"""

from functools import partial

from tmnn.clip.lifting.forms import LiftingError
from tmnn.clip.lifting.lifter import Fork, Lifter
from tmnn.clip.lifting.patterns import Pattern
from tmnn.kernel.controls import Controls, NotSearchableError, PathEnd, Peek
from tmnn.kernel.search import search
from tmnn.kernel.transitions import BLANK, EMPTY, Transition
from tmnn.model.runs import SearchResult
from tmnn.model.tapes import Halt, Progress, Stacks, Stop

# A pattern, and how many ticks into a step it is. With no pattern, the network has only been loaded.
_Moment = tuple[Pattern | None, int]


class Searcher:
    """What it learns of one network's steps serves all of its searches."""

    def __init__(self, lifter: Lifter) -> None:
        """Prepare two searches of the lifted automaton, which `search` tries in turn.

        `_dropping` leaves out the blanks at the bottoms of stacks, so that fewer configurations differ.
        `_keeping` keeps them, for a net that turns out to depend on them.
        """
        assert lifter.net.guesses
        self._lifter, self._net, self._guesses = lifter, lifter.net, lifter.net.guesses
        numbers = lifter.numbering.encode(self._guesses.symbols)
        # `Controls` takes the automaton, its start, the number of stacks, and the symbols that may be
        # guessed.
        controls = partial(Controls, self._advance, (None, 0), len(self._net.stacks), numbers)
        # Stacks of bits never hold a blank, so there are none to drop.
        self._dropping = controls(drops_blanks=not self._net.bits)
        self._keeping = controls(drops_blanks=False)

    def search(self, stacks: Stacks, max_steps: int, progress: Progress | None) -> SearchResult:
        """Search from these stacks, of which the last two, for the guesses, are ignored."""
        self._net.padded(stacks)  # This refuses what cannot be loaded.
        found = search(self._dropping, self._lifter.numbering, stacks, max_steps, progress)
        # `is_exact` turns false once the net is seen to depend on the dropped blanks. That search then
        # covered more than the net can do. So a rejection holds, but a path may not be real.
        if found.verdict in (Stop.ACCEPT, Stop.UNDECODABLE) and not self._dropping.is_exact:
            found = search(self._keeping, self._lifter.numbering, stacks, max_steps, progress)
        why = f"the net cannot be searched, since {found.error}; with --guesses it runs one path"
        return found._replace(error=why) if found.verdict is Stop.UNDECODABLE else found

    def _advance(self, moment: _Moment, peek: Peek) -> tuple[Transition, bool] | PathEnd:
        """The net's next transition and whether it ends as a step begins, or else how the path ends here.

        `peek` gives the symbol at a stack and depth, or EMPTY below the bottom. Each `Fork` of the lifter's
        decision tree asks for one such symbol.
        """
        lifter, (pattern, ticks) = self._lifter, moment
        # The net's `pace` promises the most ticks that one step takes. Its `readout` says which neurons mark
        # the start of a step, and in which state, and is None if none do.
        if ticks > self._net.pace.ticks_for(1):
            raise NotSearchableError(f"it does not mark its steps{' in time' if self._net.readout else ''}")
        tree = lifter.root(pattern) if pattern else lifter.loading
        # Go down the decision tree to a leaf. Symbols with equal `kinds` take the same branch, so `peek` is
        # told whether the fork treats EMPTY unlike a blank.
        while isinstance(tree, Fork):
            tree = lifter.branch(tree, peek(tree.place, tree.kinds[EMPTY] != tree.kinds[BLANK]))
        if isinstance(tree, LiftingError):
            raise NotSearchableError(tree)
        if isinstance(tree, Halt):
            return PathEnd.ACCEPTED if tree.verdict == "accept" else PathEnd.HALTED
        # Any other leaf is a `Transition`, which takes so many `ticks` to the pattern `next`. A pattern's
        # `signals` are its neurons that may mark a step or a halt.
        marks = self._net.readout.states if self._net.readout else {}
        # `states` are those whose steps the next pattern marks. There are none in the middle of a step.
        states = {marks[neuron] for neuron in tree.next.signals if neuron in marks}
        # The machine goes to `stuck` when the guess picks none of its rules.
        if states == {self._guesses.stuck}:
            return PathEnd.BAD_GUESS
        # The next moment counts its ticks from 0 again if a step begins there.
        return tree._replace(next=(tree.next, 0 if states else ticks + tree.ticks)), bool(states)
