"""A finite automaton whose states name classes, and the ways between it and a machine.

A trained net reads a word and names a *class*: "accept", "reject", or an output that goes with accepting. An
*answer* is the number of a class, and a symbol too is known by its number.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import accumulate, islice
from typing import NamedTuple, TypeVar

import numpy as np

from tmnn.checking.comparing.proofs import AHEAD, BEHIND, FOR_EVER, FiniteLanguage, NotFiniteError, Position
from tmnn.machine.automaton import breadth_first
from tmnn.machine.cases import Read
from tmnn.machine.foreign.finite import leaders
from tmnn.machine.machine import AnyMachine, Machine, Move, Rule
from tmnn.model.tapes import Verdict
from tmnn.stock.trained.recurrent import Indices, Word

S = TypeVar("S", bound=Hashable)
VERDICTS = ("reject", "accept")
# The answer of a state in which any will do. The number after the last class means that none will.
ANY_ANSWER = -1
_MOST_MOVES = 20_000


class Dfa(NamedTuple):
    """`moves[state, symbol]` is the next state, and `answers[state]` a class. State 0 is the start."""

    moves: Indices
    answers: Indices

    @classmethod
    def explored(cls, start: S, following: Callable[[S], Sequence[S]], answer: Callable[[S], int]) -> "Dfa":
        """The automaton of all that can be reached from `start`, with its states numbered breadth first.

        `following` gives a state's successor for each symbol. Too many moves raise `NotFiniteError`.
        """
        following = cache(following)
        most = _MOST_MOVES // len(following(start))
        if len(states := list(islice(breadth_first([start], following), most + 1))) > most:
            raise NotFiniteError
        numbers = {state: number for number, state in enumerate(states)}
        moves = [[numbers[each] for each in following(state)] for state in states]
        return cls(np.array(moves), np.array(list(map(answer, states))))

    def states_along(self, word: Word) -> list[int]:
        """The state after each prefix of the word, from the empty one on."""
        return list(accumulate(word, lambda state, symbol: int(self.moves[state, symbol]), initial=0))

    def minimal(self) -> "Dfa":
        """The smallest automaton that gives the same answers.

        `leaders` takes the arrows and each state's answer, and maps each state to the first equivalent one.
        """
        arrows = ((state, symbol, int(target)) for (state, symbol), target in np.ndenumerate(self.moves))
        leader = leaders(arrows, self.answers.tolist())
        return Dfa.explored(0, lambda state: [leader[each] for each in self.moves[state]], self.answers.item)


def ending_of(name: str) -> tuple[Verdict, str]:
    """The verdict and the output that a class stands for."""
    return ("reject" if name == "reject" else "accept"), ("" if name in VERDICTS else name)


def class_of(verdict: str, output: str, classes: Sequence[str]) -> int:
    """The number of the class that a net must name where a machine ends so, or `len(classes)` if none fits.

    A class that is named for the output goes before `accept`. The verdict `halt` is never a class.
    """
    names = [verdict] if verdict == "reject" else [output] * (output not in VERDICTS) + [verdict]
    return next((classes.index(name) for name in names if name in classes and name != "halt"), len(classes))


def dfa_of(machine: AnyMachine, symbols: Sequence[str], classes: Sequence[str], only: Machine) -> Dfa:
    """The automaton of a machine that never looks back. For any other, it raises `NotFiniteError`.

    Where outputs count, the machine must also wipe the word, so that its state alone decides its output.
    `only` accepts the words that count, and after any other word any answer will do. So a state of the result
    is a pair: the positions of `machine` and of `only`. A *position* (see `checking/comparing/proofs.py`) is
    the set of states in which a machine arrives at a cell, or else a string that says how it has ended.
    """
    ours, allowed = FiniteLanguage(machine), FiniteLanguage(only)
    blank, has_outputs = machine.blank, not set(classes) <= set(VERDICTS)
    if machine.tapes > 1 or machine.bits or (has_outputs and machine.nondeterministic):
        raise NotFiniteError

    def cross(position: Position, symbol: str | None) -> tuple[Position, str]:
        """Run the machine over one symbol, or for None past the word's end, and give what it writes too.

        If outputs count, a run that leaves a symbol behind or ends before the word does is refused, unless it
        rejects there. So the marks `BEHIND` and `AHEAD`, which stand in `written` for the rest of the tape on
        each side, can be read as blanks. A run that never ends, `FOR_EVER`, is always refused.
        """
        after, written = ours.cross(position, symbol)
        written = written.replace(BEHIND, blank).replace(AHEAD, blank).strip(blank)
        is_early = symbol and after != "reject" and (written or isinstance(after, str))
        if (has_outputs and is_early) or after == FOR_EVER:
            raise NotFiniteError
        return after, written

    def following(pair: tuple[Position, Position]) -> list[tuple[Position, Position]]:
        return [(cross(pair[0], symbol)[0], allowed.cross(pair[1], symbol)[0]) for symbol in symbols]

    def answer(pair: tuple[Position, Position]) -> int:
        """The class that the machine names if the word ends here."""
        (verdict, output), counts = cross(pair[0], None), allowed.cross(pair[1], None)[0] == "accept"
        return class_of(str(verdict), output, classes) if counts else ANY_ANSWER

    return Dfa.explored((ours.start, allowed.start), following, answer)


def machine_of(dfa: Dfa, symbols: Sequence[str], classes: Sequence[str], blank: str) -> Machine:
    """The automaton as a Turing machine, which wipes the word and then accepts, rejects or writes an output.

    Its states are q0, q1 and so on. In q0-2, it has written two symbols of q0's output.
    """
    rules = []

    def add(state: str, read: str, write: str, to: str) -> None:
        move: Move = "S" if to in VERDICTS else "R"
        rules.append(Rule(state=state, reads=(Read.of(read),), writes=(write,), moves=(move,), next=to))

    for state, (row, answer) in enumerate(zip(dfa.moves, dfa.answers, strict=True)):
        for symbol, following in zip(symbols, row, strict=True):
            add(f"q{state}", symbol, blank, f"q{following}")
        # At the blank after the word, a chain of states writes the output, one symbol each, and then stops.
        verdict, output = ending_of(classes[answer])
        chain = [f"q{state}", *(f"q{state}-{place}" for place in range(1, len(output))), verdict]
        for place, symbol in enumerate(output or blank):
            add(chain[place], blank, symbol, chain[place + 1])
    accept, inputs = frozenset(["accept"]), frozenset(symbols)
    return Machine(rules=tuple(rules), start="q0", blank=blank, accept=accept, input_symbols=inputs)
