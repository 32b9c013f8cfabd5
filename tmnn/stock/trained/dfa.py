"""A finite automaton whose states name classes, and the ways between it and a machine."""

import re
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np

from tmnn.checking.comparing.proofs import FOR_EVER, FiniteLanguage, NotFiniteError, Position
from tmnn.machine.cases import Read
from tmnn.machine.pda import Pda
from tmnn.machine.translations import to_pda
from tmnn.machine.turing import Machine, Move, Rule
from tmnn.model.tapes import Verdict
from tmnn.stock.trained.recurrent import Indices, Word

S = TypeVar("S", bound=Hashable)
VERDICTS = ("reject", "accept")
# The answer of a state in which any will do. The number after the last class means that none will.
ANY_ANSWER = -1
_MOST_MOVES = 20_000


class Dfa(NamedTuple):
    """`moves` has a row for each state and a column for each symbol. State 0 is the start."""

    moves: Indices
    answers: Indices

    @classmethod
    def explored(cls, start: S, following: Callable[[S], Sequence[S]], answer: Callable[[S], int]) -> "Dfa":
        """The states that can be reached, numbered breadth first."""
        numbers, states, moves = {start: 0}, [start], []
        for state in states:
            for each in (row := following(state)):
                if numbers.setdefault(each, len(states)) == len(states):
                    states.append(each)
            moves.append([numbers[each] for each in row])
            if len(states) * len(moves[0]) > _MOST_MOVES:
                raise NotFiniteError
        return cls(np.array(moves), np.array(list(map(answer, states))))

    def states_along(self, word: Word) -> list[int]:
        return list(accumulate(word, lambda state, symbol: int(self.moves[state, symbol]), initial=0))

    def minimal(self) -> "Dfa":
        """Moore's algorithm: split the states by their answers, and then by where they lead, until stable."""
        # Each state is named by the first state that it has not been told from.
        before, first = np.full(len(self.moves), -1), np.zeros(len(self.moves), np.intp)
        while (first != before).any():
            rows = np.column_stack([self.answers, first[self.moves]])
            _, firsts, blocks = np.unique(rows, axis=0, return_index=True, return_inverse=True)
            before, first = first, firsts[blocks.ravel()]
        return Dfa.explored(0, lambda state: first[self.moves[state]].tolist(), self.answers.item)

    def only(self, pattern: "Dfa") -> "Dfa":
        """The product, in which any answer will do after a word that the pattern rejects."""
        return Dfa.explored(
            (0, 0),
            lambda pair: list(zip(self.moves[pair[0]], pattern.moves[pair[1]], strict=True)),
            lambda pair: self.answers[pair[0]] if pattern.answers[pair[1]] == 1 else ANY_ANSWER,
        )


def ending_of(name: str) -> tuple[Verdict, str]:
    """The verdict and the output that a class stands for."""
    return ("reject" if name == "reject" else "accept"), ("" if name in VERDICTS else name)


def class_of(verdict: str, output: str, classes: Sequence[str]) -> int:
    """The class that a net must name where a machine ends so. An output goes before `accept`."""
    names = [verdict] if verdict == "reject" else [output] * (output not in VERDICTS) + [verdict]
    return next((classes.index(name) for name in names if name in classes and name != "halt"), len(classes))


def dfa_of(machine: Machine | Pda, symbols: Sequence[str], classes: Sequence[str]) -> Dfa:
    """The automaton of a machine that never looks back. For any other, it raises `NotFiniteError`.

    Where outputs count, the machine must also wipe the word, so that its state alone decides its output.
    """
    pda, has_outputs = to_pda(machine), not set(classes) <= set(VERDICTS)
    if pda.tapes > 1 or pda.bits or (has_outputs and pda.nondeterministic):
        raise NotFiniteError

    language = FiniteLanguage(pda)

    def cross(position: Position, symbol: str | None) -> tuple[Position, str]:
        """Line ends stand for the rest of the tape in what is written. If outputs count, that is blank."""
        position, written = language.cross(position, symbol)
        return position, re.sub("[\r\n]", lambda _: pda.blank, written).strip(pda.blank)

    def after(position: Position, symbol: str) -> Position:
        position, written = cross(position, symbol)
        if has_outputs and position.ending != "reject" and (written or position.ending):
            raise NotFiniteError
        return position

    def answer(position: Position) -> int:
        end, written = cross(position, None)
        if end.ending in (None, FOR_EVER):
            raise NotFiniteError
        return class_of(str(end.ending), written, classes)

    return Dfa.explored(Position(pda.start), lambda at: [after(at, symbol) for symbol in symbols], answer)


def machine_of(dfa: Dfa, symbols: Sequence[str], classes: Sequence[str], blank: str) -> Machine:
    """A machine that wipes the word, and then accepts, rejects or writes an output.

    Its states are q0, q1 and so on. In q0-2, it has written two symbols of q0's output.
    """
    rules = []

    def add(state: str, read: str, write: str, to: str) -> None:
        move: Move = "S" if to in VERDICTS else "R"
        rules.append(Rule(state=state, reads=(Read.of(read),), writes=(write,), moves=(move,), next=to))

    for state, (row, answer) in enumerate(zip(dfa.moves, dfa.answers, strict=True)):
        for symbol, following in zip(symbols, row, strict=True):
            add(f"q{state}", symbol, blank, f"q{following}")
        verdict, output = ending_of(classes[answer])
        chain = [f"q{state}", *(f"q{state}-{place}" for place in range(1, len(output))), verdict]
        for place, symbol in enumerate(output or blank):
            add(chain[place], blank, symbol, chain[place + 1])
    accept, inputs = frozenset(["accept"]), frozenset(symbols)
    return Machine(rules=tuple(rules), start="q0", blank=blank, accept=accept, input_symbols=inputs)
