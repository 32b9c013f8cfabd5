"""A machine as two layers of GPT-2, with a head in each for every column. With k columns:

    attention 0   Head d looks d tokens back. A word learns its cells, and a round's last cell the state.
    MLP 0         A symbol of the input takes its own position for its cell.
    attention 1   Head j finds the latest token that wrote in column j's cell, and reads what it wrote.
    MLP 1         The state and the symbols give the next word. An old cell and a move give the next cell.

At the last position but one, MLP 1 gives <limit> instead, whatever else it reads.
Until the last MLP adds the next token's code, every coordinate that is read is 0 or 1.
"""

from collections.abc import Iterable, Iterator, Mapping

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.targets.transformer.cases import WordCase, cases_of
from tmnn.targets.transformer.chores import opening
from tmnn.targets.transformer.model import Transformer
from tmnn.targets.transformer.vocabulary import END, UNKNOWN, Vocabulary, given_words
from tmnn.targets.transformer.wiring import ONE, AndUnit, AttentionHead, GptLayer, Residual, assemble
from tmnn.targets.transformer.words import FIRST_CELL, FRESH, Control, Notation, Word

CONTEXT = 4096

_WRONG_BIT = 256  # What a wrong bit of a position costs in attention 0, in logits
_LATER = 32  # What being one token later gains in attention 1
_LOUD = 64  # The embeddings are tied, so the next token's code must drown out the present one's.
_MOVES = ("L", "R", "home")


def compile_transformer(machine: Machine | Pda, context: int = CONTEXT) -> Transformer:
    limits.CONTEXT.enforce(context)
    notation = Notation(machine.alphabet, machine.tapes, isinstance(machine, Pda), context)
    digits = len(machine.advice.digits) if machine.advice else 0
    if digits and (needed := (digits + 1) * (notation.columns + 1) + 2) > context:
        message = f"writing down {counted(digits, 'digit')} of advice takes {needed:,} tokens"
        raise TmnnError(message, "compile with a larger --context, or with less advice")
    cases = cases_of(machine, notation)
    words = dict.fromkeys([*given_words(notation, opening(machine)), *(case.word for case in cases)])
    vocabulary = Vocabulary(notation, [*words, notation.word("limit", None)])
    parts = _Parts(vocabulary)
    columns = range(notation.columns)
    layers = [
        GptLayer([_look_back(parts, column + 1) for column in columns], list(_place_the_input(parts))),
        GptLayer([_find_the_writer(parts, column) for column in columns], list(_next_token(parts, cases))),
    ]
    tokens = [*map(parts.of_word, vocabulary.words), *map(parts.of_cell, notation.cells)]
    positions = list(map(parts.of_position, range(context)))
    gpt = assemble(parts, tokens, positions, layers, output=[*parts.cells[0].rails, *parts.word.rails])
    return Transformer(
        gpt, vocabulary, parts.parts, machine.default_input, machine.default_head, machine.advice_tape
    )


class _Parts(Residual):
    """The residual stream. `cells[d]` and `times[d]` are those of the token d places back."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        notation, self.numbers = vocabulary.notation, vocabulary.numbers
        following = dict.fromkeys(word.next for word in vocabulary.words if word.next)
        self.states: Mapping[Control, int] = {state: number for number, state in enumerate(following)}
        self.symbols = {symbol: number for number, symbol in enumerate(notation.readable)}
        self.context, self.columns = notation.context, notation.columns
        self.limit = self.numbers[notation.word("limit", None)]
        time_bits, state_bits = _bits(notation.context), _bits(len(self.states))
        numbered = behind = range(1, self.columns + 1)

        # From the token's embedding
        self.is_cell, self.is_symbol = self.flag("is_cell"), self.flag("is_symbol")
        self.is_unknown, self.is_limit = self.flag("is_unknown"), self.flag("is_limit")
        self.cells = [self.code("cell", time_bits + 1)]
        self.word = self.code("word", _bits(len(vocabulary.words)))
        self.next = self.code("next", state_bits)
        self.writes = [self.part(f"write{n}", len(self.symbols)) for n in numbered]
        self.keeps = [self.flag(f"keep{n}") for n in numbered]
        self.moves = [dict(zip(_MOVES, self.part(f"move{n}", len(_MOVES)), strict=True)) for n in numbered]
        # From the position's embedding
        self.times = [self.part("time", time_bits), *(self.part(f"time-{d}", time_bits) for d in behind)]
        self.at_limit = self.flag("at_limit")
        # From attention 0
        self.cells += [self.code(f"cell-{d}", time_bits + 1) for d in behind]
        self.after_cells = self.flag("after_cells")
        self.state = self.code("state", state_bits)
        # From attention 1
        self.reads = [self.part(f"read{n}", len(self.symbols)) for n in numbered]
        self.saw_unknown = self.flag("saw_unknown")

    def of_word(self, word: Word) -> Iterator[int]:
        yield from self.word.of(self.numbers[word])
        if word.next:
            yield from self.next.of(self.states[word.next])
        if word.role == "symbol":
            yield self.is_symbol
        if word.role == "unknown":
            yield self.is_unknown
        if word.role == "limit":
            yield self.is_limit
        for column in range(self.columns):
            written = FRESH if word.role == "begin" else word.writes[column]
            yield self.keeps[column] if written is None else self.writes[column][self.symbols[written]]
            if (move := "home" if word.role == "run" else word.moves[column]) != "S":
                yield self.moves[column][move]

    def of_cell(self, cell: int) -> list[int]:
        return [self.is_cell, *self.keeps, *self.cells[0].of(cell)]

    def of_position(self, position: int) -> Iterator[int]:
        for distance, time in enumerate(self.times):
            yield from (each for bit, each in enumerate(time) if max(position - distance, 0) >> bit & 1)
        if position == self.context - 2:
            yield self.at_limit


def _look_back(parts: _Parts, distance: int) -> AttentionHead:
    """Among the last k + 1 tokens is one word. How far back it is tells what comes next."""
    bits = zip(parts.times[distance], parts.times[0], strict=True)
    terms = [(_WRONG_BIT, {wanted: 2, ONE: -1}, {own: 1}) for wanted, own in bits]
    copies = _pairs(parts.cells[0].rails, parts.cells[distance].rails)
    if distance < parts.columns:
        # If the word is here, this column's cell comes next. `moves[0]` gathers the move for it.
        return AttentionHead(terms, copies + _pairs(parts.moves[distance].values(), parts.moves[0].values()))
    return AttentionHead(
        terms, [*copies, *_pairs(parts.next.rails, parts.state.rails), (parts.is_cell, parts.after_cells)]
    )


def _place_the_input(parts: _Parts) -> Iterator[AndUnit]:
    cell, time = parts.cells[-1], parts.times[0]
    for bit, one in enumerate(time):
        yield AndUnit([parts.is_symbol], [parts.after_cells, one], {cell.rail(bit, 0): 1})
        yield AndUnit([parts.is_symbol, one], [parts.after_cells], {cell.rail(bit, 1): 1})
    yield AndUnit([parts.is_symbol], [parts.after_cells], {cell.rail(len(time), 0): 1})


def _find_the_writer(parts: _Parts, column: int) -> AttentionHead:
    """A token loses more than all of time for a wrong bit of the cell, or for not writing.

    The right cell loses nothing, so the scores that compete are small and float32 can tell them apart.
    ⟨begin⟩ has no cell, so no bit of it is wrong: it is the earliest writer of every cell.
    """
    wanted, written = parts.cells[parts.columns - column - 1], parts.cells[parts.columns - column]
    span = 2 ** len(parts.times[0])
    wrong = -_LATER * (span + max(span // 8, 8))
    terms = [
        *(
            (wrong, {wanted.rail(bit, value): 1}, {written.rail(bit, 1 - value): 1})
            for bit in range(wanted.bits)
            for value in (0, 1)
        ),
        (wrong, {ONE: 1}, {parts.keeps[column]: 1}),
        *((_LATER * 2**bit, {ONE: 1}, {one: 1}) for bit, one in enumerate(parts.times[0])),
        (-2 * _LATER, {ONE: 1}, {parts.writes[column][parts.symbols[FRESH]]: 1}),
    ]
    copies = _pairs(parts.writes[column], parts.reads[column])
    if column == 0:
        terms.append((-2 * wrong, {ONE: 1}, {parts.is_unknown: 1}))
        copies.append((parts.is_unknown, parts.saw_unknown))
    return AttentionHead(terms, copies)


def _next_token(parts: _Parts, cases: Iterable[WordCase]) -> Iterator[AndUnit]:
    """The units of MLP 1. Where the context has room for only one more token, that token is <limit>."""
    for unit in (*_next_word(parts, cases), *_next_cell(parts), *_refuse_the_unknown(parts)):
        yield unit._replace(veto=parts.at_limit)
    yield AndUnit([parts.at_limit], [], dict.fromkeys(parts.word.of(parts.limit), 2 * _LOUD))
    # A program that asks for a token past the context gets ⟨end⟩, and so stops before it lacks a position.
    yield AndUnit([parts.is_limit], [], dict.fromkeys(parts.word.of(END), _LOUD**2), veto=parts.at_limit)


def _next_word(parts: _Parts, cases: Iterable[WordCase]) -> Iterator[AndUnit]:
    """This is the transition table. Just after <run>, the token k places back has a state by mistake."""
    for state, box, word in cases:
        others = [
            read[number]
            for read, symbols in zip(parts.reads, box, strict=True)
            for symbol, number in parts.symbols.items()
            if symbol not in symbols
        ]
        output = dict.fromkeys(parts.word.of(parts.numbers[word]), _LOUD)
        yield AndUnit(parts.state.of(parts.states[state]), [*others, parts.moves[0]["home"]], output)


def _next_cell(parts: _Parts) -> Iterator[AndUnit]:
    """Copy the cell of k places back, and flip the bits that adding or subtracting 1 changes."""
    old, new, move = parts.cells[-1], parts.cells[0], parts.moves[0]
    yield AndUnit([move["home"]], [], dict.fromkeys(new.of(FIRST_CELL), _LOUD))
    yield from (AndUnit([source], [], {target: _LOUD}) for source, target in _pairs(old.rails, new.rails))
    for direction, carries in [("R", 1), ("L", 0)]:
        for length in range(old.bits + 1):
            flipped = list(enumerate([*[carries] * length, 1 - carries][: old.bits]))
            output = {new.rail(bit, value): -_LOUD for bit, value in flipped}
            output |= {new.rail(bit, 1 - value): _LOUD for bit, value in flipped}
            yield AndUnit([move[direction], *(old.rail(bit, value) for bit, value in flipped)], [], output)


def _refuse_the_unknown(parts: _Parts) -> Iterator[AndUnit]:
    """A symbol outside the alphabet becomes <unknown>. The answer is that token again, and the end."""
    yield AndUnit([parts.saw_unknown], [parts.is_unknown], dict.fromkeys(parts.word.of(UNKNOWN), _LOUD**2))
    yield AndUnit([parts.is_unknown], [], dict.fromkeys(parts.word.of(END), _LOUD**2))


def _pairs(sources: Iterable[int], targets: Iterable[int]) -> list[tuple[int, int]]:
    return list(zip(sources, targets, strict=True))


def _bits(count: int) -> int:
    return max(1, (count - 1).bit_length())
