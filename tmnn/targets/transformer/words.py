"""A transcript is a run written down, and it is also the tape.

    ⟨begin⟩ 1 0 <run>  ⟨1⟩ 1R:right  ⟨2⟩ 0R:right  ⟨3⟩ _L:carry  …  ⟨1⟩ <accept>  …  ⟨end⟩

The memory has *columns*: one for each tape of a Turing machine, or for each stack of a PDA. After `<run>`
come rounds, each of a *cell* token for every column and then a *word*. A word says what is written in those
cells, how the heads move, and which state follows. It does not say what was read or in which state, so the
words are no transition table. A symbol of the input is written in the cell that has its position's number.
"""

from typing import Literal, NamedTuple

from tmnn.levels.tapes import partner

# What is read in a cell that no token has written. To the machine it is a blank.
FRESH = ""
FIRST_CELL = 1
SHIFTS = {"L": -1, "S": 0, "R": 1}

# The role "chore" marks a round that is no step of the machine. Files record these names.
Role = Literal[
    "begin", "end", "unknown", "run", "symbol", "step", "chore", "accept", "reject", "halt", "limit"
]
Task = Literal["machine", "push", "advice", "rewind", "turn", "skip", "gather", "carry", "print"]
Writes = tuple[str | None, ...]


class Control(NamedTuple):
    """One of the machine's states, or one of a chore.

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
        return self.tapes * (1 + self.stacks)

    @property
    def readable(self) -> tuple[str, ...]:
        return (*self.alphabet, FRESH)

    @property
    def cells(self) -> range:
        """Every cell that a head can reach before the context is full.

        It starts on cell 1 or further right, and moves once a round. No cell token's number is as large as
        its position.
        """
        return range(-(self.context // (self.columns + 1)), self.context)

    def column_of(self, stack: int) -> int:
        """The input's stack is the right one of the first tape, and has column 0."""
        return partner(stack) if self.stacks else stack // 2

    def word(
        self, role: Role, next: Control | None, column: int = 0, write: str | None = None, move: str = "S"
    ) -> Word:
        """A word that acts on one column at most."""
        columns = range(self.columns)
        writes = tuple(write if each == column else None for each in columns)
        return Word(role, writes, "".join(move if each == column else "S" for each in columns), next)

    def symbol(self, symbol: str) -> Word:
        """The same token gives a symbol of the input and prints one of the output."""
        return self.word("symbol", Control("print"), write=symbol, move="R")

    def put(self, column: int, symbol: str, opening: Control | None) -> Word:
        """With this a prompt fills a column other than the first."""
        return self.word("chore", opening, column, symbol)
