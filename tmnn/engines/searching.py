"""Searching a network for guesses on which it accepts.

What is searched is the stack automaton that the weights amount to (see `lifting`). A configuration is a
pattern and the stacks' contents, which together fix every activation, so nothing is known here of any rules.
"""

from typing import NamedTuple

from tmnn import limits
from tmnn.kernel.choices import Controls, Fate, NotSearchableError
from tmnn.kernel.search import search
from tmnn.kernel.transitions import Look, Transition
from tmnn.levels.guesses import SearchResult
from tmnn.levels.interface import Halt
from tmnn.levels.tapes import Progress, Stacks
from tmnn.lifting.forms import LiftingError
from tmnn.lifting.lifter import Fork, Lifter
from tmnn.lifting.patterns import Pattern


class _Moment(NamedTuple):
    """So many ticks into a step. With no pattern, the network has only been loaded."""

    pattern: Pattern | None
    ticks: int = 0


class Searcher:
    """What it learns of one network's steps serves all of its searches."""

    def __init__(self, lifter: Lifter) -> None:
        assert lifter.net.guesses
        self._lifter, self._net, self._guesses = lifter, lifter.net, lifter.net.guesses
        numbers = list(map(ord, lifter.numbering.encode(self._guesses.symbols)))
        self._choices = Controls(self._advance, _Moment(None), len(self._net.stacks), numbers)

    def search(self, stacks: Stacks, max_steps: int, progress: Progress | None) -> SearchResult:
        def report(steps: int) -> None:
            if progress:
                progress(steps, None)

        numbering = self._lifter.numbering
        self._net.padded(stacks)  # This refuses what cannot be loaded.
        ending = search(self._choices, list(map(numbering.encode, stacks[:-2])), max_steps, report)
        if ending.fault:
            why = f"the net cannot be searched, since {ending.fault}; with --guesses it runs one path"
            return SearchResult("undecodable", ending.steps, ending.configurations, error=why)
        path = None if ending.path is None else numbering.decode("".join(map(chr, ending.path)))
        if ending.accepted or ending.exhausted:
            return SearchResult(
                "accept" if ending.accepted else "reject", ending.steps, ending.configurations, path
            )
        full = limits.SEARCH_BYTES.message if ending.full else None
        return SearchResult("limit", ending.steps, ending.configurations, error=full)

    def _advance(self, moment: _Moment, look: Look) -> tuple[Transition, bool] | Fate:
        lifter = self._lifter
        if moment.ticks > self._net.pace.ticks_for(1):
            raise NotSearchableError("it does not mark its steps" + " in time" * bool(self._net.readout))
        tree = lifter.root(moment.pattern) if moment.pattern else lifter.loading
        while isinstance(tree, Fork):
            tree = lifter.branch(tree, look(tree.place))
        if isinstance(tree, LiftingError):
            raise NotSearchableError(tree)
        if isinstance(tree, Halt):
            return Fate.ACCEPTED if tree.verdict == "accept" else Fate.HALTED
        marks = self._net.readout.states if self._net.readout else {}
        states = {marks[neuron] for neuron in tree.next.signals if neuron in marks}
        if states == {self._guesses.stuck}:
            return Fate.ABANDONED
        following = _Moment(tree.next, 0 if states else moment.ticks + tree.ticks)
        return tree._replace(next=following), bool(states)
