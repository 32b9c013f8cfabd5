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
        """The automaton of all that can be reached from `start`, with its states numbered breadth first.

        `following` gives a state's successor for each symbol. Too many moves raise `NotFiniteError`.
        """
        numbers, states, moves = {start: 0}, [start], []
        for state in states:
            for each in (row := following(state)):
                # A state that is new gets the next number, and joins the list that the outer loop goes
                # through.
                if numbers.setdefault(each, len(states)) == len(states):
                    states.append(each)
            moves.append([numbers[each] for each in row])
            if len(states) * len(moves[0]) > _MOST_MOVES:
                raise NotFiniteError
        return cls(np.array(moves), np.array(list(map(answer, states))))

    def states_along(self, word: Word) -> list[int]:
        """The state after each prefix of the word, from the empty one on."""
        return list(accumulate(word, lambda state, symbol: int(self.moves[state, symbol]), initial=0))

    def minimal(self) -> "Dfa":
        """Moore's algorithm: split the states by their answers, and then by where they lead, until stable."""
        # A state's `leader` is the first state that it has not been told from.
        before, leader = np.full(len(self.moves), -1), np.zeros(len(self.moves), np.intp)
        while (leader != before).any():
            rows = np.column_stack([self.answers, leader[self.moves]])
            _, leaders, blocks = np.unique(rows, axis=0, return_index=True, return_inverse=True)
            before, leader = leader, leaders[blocks.ravel()]
        return Dfa.explored(0, lambda state: leader[self.moves[state]].tolist(), self.answers.item)

    def only(self, pattern: "Dfa") -> "Dfa":
        """The product, in which any answer will do after a word that the pattern rejects.

        A state is a pair of this automaton's state and the pattern's. The pattern's answer 1 is `accept`.
        """
        return Dfa.explored(
            (0, 0),
            lambda pair: list(zip(self.moves[pair[0]], pattern.moves[pair[1]], strict=True)),
            lambda pair: self.answers[pair[0]] if pattern.answers[pair[1]] == 1 else ANY_ANSWER,
        )


def ending_of(name: str) -> tuple[Verdict, str]:
    """The verdict and the output that a class stands for."""
    return ("reject" if name == "reject" else "accept"), ("" if name in VERDICTS else name)


def class_of(verdict: str, output: str, classes: Sequence[str]) -> int:
    """The number of the class that a net must name where a machine ends so, or `len(classes)` if none fits.

    A class that is named for the output goes before `accept`. The verdict `halt` is never a class.
    """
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
        """Run the machine over one symbol, or for None past the word's end, and give what it writes too.

        Line ends stand for the rest of the tape in what is written. If outputs count, that is blank.
        """
        position, written = language.cross(position, symbol)
        return position, re.sub("[\r\n]", lambda _: pda.blank, written).strip(pda.blank)

    def after(position: Position, symbol: str) -> Position:
        """The position after a symbol. If outputs count, only a rejecting run may write or end this early."""
        position, written = cross(position, symbol)
        if has_outputs and position.ending != "reject" and (written or position.ending):
            raise NotFiniteError
        return position

    def answer(position: Position) -> int:
        """The class that the machine names if the word ends here. It must halt."""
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
        # At the blank after the word, a chain of states writes the output, one symbol each, and then stops.
        verdict, output = ending_of(classes[answer])
        chain = [f"q{state}", *(f"q{state}-{place}" for place in range(1, len(output))), verdict]
        for place, symbol in enumerate(output or blank):
            add(chain[place], blank, symbol, chain[place + 1])
    accept, inputs = frozenset(["accept"]), frozenset(symbols)
    return Machine(rules=tuple(rules), start="q0", blank=blank, accept=accept, input_symbols=inputs)
