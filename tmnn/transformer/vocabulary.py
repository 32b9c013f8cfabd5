"""The tokens of one model: their numbers, their texts, and how a file records them.

The model writes a machine's run as a *transcript* (see `transcript`). After the input and <run> come
*rounds*: a *cell* token for each *column* (a tape, or a PDA's stack), which says where its head is, and then
a *word*, which says what is written there, the moves and the next state. A *chore* is a word of bookkeeping,
such as rewinding the tape. Marks such as <run> and the input's symbols count as words too. A token whose text
is in ⟨brackets⟩ is *hidden*: programs treat it as special and do not print it, which leaves the steps, the
verdict and the tape.

In the numbering the words come first, and then the cells in order. So a token is a cell if and only if it is
at least `len(words)`.
"""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import get_args

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.model.archives import read_alphabet
from tmnn.model.json_values import Meta
from tmnn.model.tapes import OFFSETS, Stacks, halves
from tmnn.transformer.transcript import FIRST_CELL, Control, Notation, Role, Task, Word, Writes

BEGIN, END, UNKNOWN, RUN = range(4)
BRACKET = "⟨"
# The roles of the words that a vocabulary may have besides the `given_words`
_OWN_ROLES = ("step", "chore", "accept", "reject", "halt", "limit")

# Symbols by their column and the token of their cell
Written = dict[tuple[int, int], str]


class Vocabulary:
    """`words` begins with ⟨begin⟩, ⟨end⟩, <unknown> and <run>.

    `limit` is the token <limit>, or None for a stored model that was compiled without one.
    """

    def __init__(self, notation: Notation, words: Sequence[Word]) -> None:
        self.notation, self.words = notation, tuple(words)
        self.numbers = {word: number for number, word in enumerate(words)}
        self.limit = self.numbers.get(notation.word("limit", None))

    def __len__(self) -> int:
        return len(self.words) + len(self.notation.cells)

    def of_cell(self, cell: int) -> int:
        """The token of the cell with this number, which may be negative."""
        return len(self.words) + self.notation.cells.index(cell)

    def meaning(self, token: int) -> Word | int:
        """The word that a token stands for, or the number of its cell."""
        return self.words[token] if token < len(self.words) else self.notation.cells[token - len(self.words)]

    def writes(self, tokens: Sequence[int], at: int) -> Written:
        """What the token at this position of a transcript writes, as {(column, cell token): symbol}.

        A cell token writes nothing. A word's cells come just before it, but an input symbol's cell has the
        number of its own position.
        """
        if tokens[at] >= len(self.words):
            return {}
        in_round = tokens[at - 1] >= len(self.words)
        cells = tokens[at - self.notation.columns : at] if in_round else [self.of_cell(at)]
        symbols = self.words[tokens[at]].writes
        return {place: symbol for place, symbol in zip(enumerate(cells), symbols, strict=False) if symbol}

    @cached_property
    def texts(self) -> list[str]:
        """The text of every token, by number."""
        return [*map(self.text, self.words), *(f"⟨{cell}⟩" for cell in self.notation.cells)]

    @cached_property
    def hidden(self) -> dict[int, str]:
        """The texts of the tokens that programs do not print, by number."""
        shown = {n for n, word in enumerate(self.words) if word.role not in ("begin", "end", "chore")}
        return {token: text for token, text in enumerate(self.texts) if token not in shown}

    def text(self, word: Word) -> str:
        """How a word is spelled, such as `1R:carry ` for a step or `<accept>` for a verdict.

        A step or a chore lists each column's write, move and push, and then the next state. A chore is
        hidden.
        """
        if word.role == "symbol":
            return word.writes[0] or ""
        if word.role not in ("step", "chore") or word.next is None:
            return f"⟨{word.role}⟩" if word.role in ("begin", "end") else f"<{word.role}>"
        # The next state has a `task`, which is "machine" or a kind of chore, and a `name`. `pushes` has, by
        # column, the symbols that a PDA's step has yet to push in the next round.
        task, name, pushes = word.next
        actions = [_symbol(write) + move for write, move in zip(word.writes, word.moves, strict=True)]
        for column, pushed in enumerate(pushes):
            actions[column] += "" if pushed is None else _symbol(pushed)
        if word.role == "step":
            return f"{','.join(actions)}:{_name(name)} "
        return f"⟨{','.join(actions)}:{task}{f' {_name(name)}' if name else ''}⟩"

    def prompt(self, stacks: Stacks) -> tuple[list[int], list[int]]:
        """The tokens that start a run, as a pair: those up to the last word, and any cell tokens after it.

        `stacks` has two strings for each tape: what is left of the head, nearest first, and then the rest.

        Mostly the prompt is ⟨begin⟩, the input and <run>. Other columns are filled by rounds that it
        dictates, one for each symbol. Both lists are empty if the context would have no room for a step.
        """
        notation, first_state = self.notation, self.words[RUN].next
        # For each column, `contents` has its symbols from the first cell on, and `heads` its head's cell.
        contents = [left[::-1] + right for left, right in halves(stacks)]
        heads = [FIRST_CELL + len(left) for left in stacks[::2]]
        if notation.stacks:
            # This is a PDA. Each column holds one stack, with the top on the first cell, and `order` lists
            # the stacks by column, with the input's first.
            contents = [stacks[stack] for stack in notation.order]
            heads = [FIRST_CELL] * notation.columns
        # Each symbol outside the first column takes a round. ⟨begin⟩, <run> and one more round must fit too.
        rounds = sum(map(len, contents[1:]))
        if 2 + len(contents[0]) + (rounds + 1) * (notation.columns + 1) > notation.context:
            return [], []
        # `notation.symbol` is the word for an input symbol, and `notation.put` the word that writes a symbol
        # in another column. `numbers` gives a word's token.
        tokens = [BEGIN, *(self.numbers[notation.symbol(symbol)] for symbol in contents[0]), RUN]
        for column, content in enumerate(contents[1:], 1):
            for cell, symbol in enumerate(content, FIRST_CELL):
                # A round names a cell in every column, though this word writes in only one.
                tokens += [self.of_cell(cell)] * notation.columns
                tokens.append(self.numbers[notation.put(column, symbol, first_state)])
        # Left alone, the model would not put the heads where they start, so the prompt gives their cells.
        return tokens, list(map(self.of_cell, heads)) if rounds or set(heads) != {FIRST_CELL} else []

    def to_meta(self) -> dict[str, object]:
        """The notation and the words, as JSON. `read_vocabulary` reads them back."""
        words = [word._asdict() | {"next": word.next and word.next._asdict()} for word in self.words]
        return self.notation._asdict() | {"stacks": int(self.notation.stacks), "words": words}


def given_words(notation: Notation, first_state: Control | None) -> list[Word]:
    """The words that a prompt may hold, with ⟨end⟩. Every vocabulary begins with them.

    They are the four marks, the symbols of the input, and the words that put a symbol in each further column.
    `first_state` is the state in which a run begins.
    """
    # `notation.word` takes a role, and the state that the word leads to.
    columns, alphabet = range(1, notation.columns), notation.alphabet
    return [
        notation.word("begin", None),
        notation.word("end", None),
        notation.word("unknown", None),
        notation.word("run", first_state),
        *map(notation.symbol, alphabet),
        *(notation.put(column, symbol, first_state) for column in columns for symbol in alphabet),
    ]


def read_vocabulary(meta: Meta) -> Vocabulary:
    """The inverse of `to_meta`. It refuses words that a run or the proof would misread.

    `meta` is a JSON value whose accessors check its type, and `meta.place` is its path for error messages.
    After the `given_words`, only words with one of the `_OWN_ROLES` may follow.
    """
    alphabet = read_alphabet(meta)
    tapes, context = meta["tapes"].integer(least=1), meta["context"].integer(least=4)
    limits.TAPES.enforce(tapes)
    limits.CONTEXT.enforce(context)
    notation = Notation(alphabet, tapes, bool(meta["stacks"].integer(below=2)), context)
    words = [_read_word(each, notation) for each in meta["words"].items()]
    given = given_words(notation, words[RUN].next if len(words) > RUN else None)
    if words[: len(given)] != given or any(word.role not in _OWN_ROLES for word in words[len(given) :]):
        raise TmnnError(f"`{meta.place}.words` does not begin with the words of a prompt, and only those")
    # Only the three marks before <run>, and <limit>, lead to no state.
    if any(word.next is None and word.role != "limit" for word in words[RUN:]):
        raise TmnnError(f"a word in `{meta.place}.words` leads to no state")
    if any(word.role == "limit" and word != notation.word("limit", None) for word in words):
        raise TmnnError(f"<limit> in `{meta.place}.words` writes, moves or leads to a state")
    vocabulary = Vocabulary(notation, words)
    if len(set(vocabulary.texts)) < len(vocabulary):
        raise TmnnError(f"two words in `{meta.place}.words` have the same text")
    return vocabulary


def _read_word(meta: Meta, notation: Notation) -> Word:
    """Read one word from a file's JSON, and refuse it unless it has a write and a move for each column."""

    def writes(listed: Meta) -> Writes:
        return tuple(None if s.value is None else s.choice(*notation.alphabet) for s in listed.items())

    state, following = None, meta["next"]
    if following.value is not None:
        task = following["task"].choice(*get_args(Task))
        state = Control(task, following["name"].text(), writes(following["pushes"]))
    word = Word(meta["role"].choice(*get_args(Role)), writes(meta["writes"]), meta["moves"].text(), state)
    # A state has either no pushes, or an entry for each column.
    sizes = {len(word.writes), len(word.moves), len((state and state.pushes) or word.writes)}
    # `moves` is a string with a letter for each column, and `OFFSETS` is keyed by the valid letters.
    if sizes != {notation.columns} or not set(word.moves) <= set(OFFSETS):
        raise TmnnError(f"`{meta.place}` does not have a write and a move for each column")
    return word


def _symbol(symbol: str | None) -> str:
    """Spell a write. `*` leaves the cell alone, so it and the separators are quoted as symbols."""
    if symbol is None:
        return "*"
    return f"'{symbol}'" if symbol in "*,:' " else symbol


def _name(name: str) -> str:
    """Spell a state's name, in quotes if it could look like a verdict or run into the next word."""
    if re.fullmatch(r'[^\s"<⟨⟩]+', name) and name.isprintable():
        return name
    return json.dumps(name).replace("<", r"\u003c")
