"""A transcript is a machine's run written down as tokens. It also serves as the tape.

    ⟨begin⟩ 1 0 <run>  ⟨1⟩ 1R:right  ⟨2⟩ 0R:right  ⟨3⟩ _L:carry  …  ⟨1⟩ <accept>  …  ⟨end⟩

The memory has *columns*: one for each tape of a Turing machine, or for each stack of a PDA. After `<run>`
come *rounds*, each of a *cell* token for every column and then a *word*. A word says what is written in those
cells, how the heads move, and which state follows. It does not say what was read or in which state, so the
words are no transition table. A symbol of the input is written in the cell that has its position's number.
If the transcript does not end before the last position of the context, the token there is `<limit>`.

Some rounds are *bookkeeping*, and no steps of the machine: they write its advice (fixed digits that it reads
from a tape of their own), finish a push, or print the first tape. Most of their words have the role *chore*.
Their tables define what a transcript is, so the compiler and the proof share them.

A cell is *fresh* until some token writes in it. On a Turing machine's first tape every step writes. So the
cells that are not fresh lie in one stretch, and the head is in it or next to it. Printing rewinds to a fresh
cell, skips blanks, and goes on to the next fresh cell. A PDA's stacks come in pairs, as the left and right
halves of a tape. So it instead moves its first left stack onto the right one, and prints that.
"""

from typing import Any, Literal, NamedTuple

from tmnn.machine.automaton import Automaton
from tmnn.model.tapes import Verdict, partner

# What is read in a cell that no token has written. To the machine it is a blank.
FRESH = ""
FIRST_CELL = 1

# The role "chore" marks a round of bookkeeping. Files record these names.
Role = Literal[
    "begin", "end", "unknown", "run", "symbol", "step", "chore", "accept", "reject", "halt", "limit"
]
Task = Literal["machine", "push", "advice", "rewind", "turn", "skip", "gather", "carry", "print"]
Writes = tuple[str | None, ...]


class Control(NamedTuple):
    """One of the machine's states, or a state of the bookkeeping.

    A word writes before it moves, so a PDA's step that grows a stack takes a second round. In between, the
    state holds the `pushes`, and the name of the state that follows.
    """

    task: Task
    name: str = ""
    pushes: Writes = ()


class Word(NamedTuple):
    """A write and a move for each column. A write of None leaves the cell as it is."""

    role: Role
    writes: Writes
    moves: str
    next: Control | None


class Notation(NamedTuple):
    """What a transcript depends on, apart from the rules. The alphabet begins with the blank.

    With `stacks`, each column is a stack whose top is under the head, and which gets deeper to the right.
    """

    alphabet: tuple[str, ...]
    tapes: int
    stacks: bool
    context: int

    @property
    def columns(self) -> int:
        """A Turing machine has a column for each tape. A PDA has two stacks, and so two columns, for each."""
        return self.tapes * (1 + self.stacks)

    @property
    def readable(self) -> tuple[str, ...]:
        """What a head may find in a cell."""
        return (*self.alphabet, FRESH)

    @property
    def cells(self) -> range:
        """Every cell that a head can reach before the context is full.

        A head starts on cell 1 or further right, and moves once a round, which gives the lower end. A cell's
        number is always less than the position of a token that names it, which gives the upper end.
        """
        return range(-(self.context // (self.columns + 1)), self.context)

    @property
    def order(self) -> list[int]:
        """The column of each tape, or of each stack. It only swaps pairs, so it is its own inverse.

        Stacks 2t and 2t + 1 are the left and right halves of tape t, and the input's stack has column 0.
        """
        return [partner(at) if self.stacks else at for at in range(self.columns)]

    def word(
        self, role: Role, next: Control | None, column: int = 0, write: str | None = None, move: str = "S"
    ) -> Word:
        """A word that writes and moves in `column` only, and leads to the state `next`."""
        columns = range(self.columns)
        writes = tuple(write if each == column else None for each in columns)
        return Word(role, writes, "".join(move if each == column else "S" for each in columns), next)

    def symbol(self, symbol: str) -> Word:
        """The same token gives a symbol of the input and prints one of the output."""
        return self.word("symbol", Control("print"), write=symbol, move="R")

    def put(self, column: int, symbol: str, first_state: Control | None) -> Word:
        """The word with which a prompt writes a symbol in a column other than the first.

        Like <run>, it leads to the `first_state`, since the run may begin right after it.
        """
        return self.word("chore", first_state, column, symbol)

    def verdict(self, verdict: Verdict) -> Word:
        """The word that gives a verdict, and leads to the first state of printing the tape."""
        # A PDA first gathers its left stack onto its right one. A Turing machine rewinds to the tape's start.
        if self.stacks:
            return self.word(verdict, Control("gather"))
        return self.word(verdict, Control("rewind"), move="L")

    def bookkeeping(self, machine: Automaton[Any], state: Control) -> tuple[int, dict[str, Word]]:
        """The transition table of a bookkeeping state, as the column that it reads and {symbol there: word}.

        A state that does the same on every symbol names column 0.
        """
        blank, still = self.alphabet[0], "S" * self.columns
        end = self.word("end", None)
        printing = {symbol: self.symbol(symbol) for symbol in self.alphabet} | {FRESH: end}
        skip = self.word("chore", Control("skip"), move="R")

        def always(word: Word) -> dict[str, Word]:
            return dict.fromkeys(self.readable, word)

        match state.task:
            # The state's name is the number of the digit to write.
            case "advice":
                return 0, always(_advice_word(self, machine, int(state.name)))
            # This second round of a PDA's step writes the symbols that it pushes.
            case "push":
                return 0, always(Word("chore", state.pushes, still, Control("machine", state.name)))
            # Move left up to a fresh cell, and turn round there.
            case "rewind":
                turn = self.word("chore", Control("turn"), move="R")
                return 0, always(self.word("chore", state, move="L")) | {FRESH: turn}
            # This is the first cell after turning round. It may be fresh although the stretch is still to
            # come, if the head halted just left of the stretch and rewinding went one cell further.
            case "turn":
                return 0, printing | {blank: skip, FRESH: skip}
            # Pass over the leading blanks, and start printing at the first other symbol.
            case "skip":
                return 0, printing | {blank: skip}
            # Pop the left stack, which is column 1, and carry its symbol to a new top of the right stack.
            case "gather":
                across = self.word("chore", None)._replace(moves="LR" + still[2:])
                carrying = {top: across._replace(next=Control("carry", top)) for top in self.alphabet}
                return 1, carrying | {FRESH: self.word("chore", Control("skip"))}
            # The state's name is the symbol that is being carried.
            case "carry":
                return 0, always(self.word("chore", Control("gather"), write=state.name))
        # The task is "print": each symbol is printed, and a fresh cell ends the transcript.
        return 0, printing


def first_state(machine: Automaton[Any]) -> Control:
    """The state after `<run>`. It writes the advice's last digit, or with no advice is the start state."""
    return _before_digit(machine, len(machine.advice.digits) if machine.advice else 0)


def _before_digit(machine: Automaton[Any], number: int) -> Control:
    """The state that writes this digit of the advice, counting from 1; for 0, the machine's start."""
    return Control("advice", str(number)) if number else Control("machine", machine.start)


def _advice_word(notation: Notation, machine: Automaton[Any], number: int) -> Word:
    """The word that writes the advice's digit with this number, counting from 1.

    The digits are written from the last to the first, moving left, which leaves the head on the first.
    """
    assert machine.advice
    tape, digits = machine.advice
    # Tapes count from 1 here. A PDA's advice is on the tape's right stack, whose column comes first.
    column, move = (tape - 1) * (1 + notation.stacks), "L" if number > 1 else "S"
    return notation.word("chore", _before_digit(machine, number - 1), column, digits[number - 1], move)
