"""A machine as two layers of GPT-2, with a head in each for every column.

The model writes the machine's run as a *transcript* (see `transcript`): ⟨begin⟩, the input, <run>, and then
*rounds*. The machine has k *columns*, which are its tapes or a PDA's stacks. A round is k *cell* tokens,
which say where each column's head is, and then a *word*, which says what is written there, the moves and the
next state. *Bookkeeping* rounds are no steps of the machine, but do chores such as printing the tape.

A *unit* is a neuron of an MLP. `AndUnit(needs, bars, output)` adds `output` to the residual stream if all the
coordinates in `needs` are on and all those in `bars` are off. The layers do this:

    attention 0   Head d looks d tokens back. A word learns its cells, and a round's last cell the state.
    MLP 0         A symbol of the input takes its own position for its cell.
    attention 1   Head j finds the latest token that wrote in column j's cell, and reads what it wrote.
    MLP 1         The state and the symbols give the next word. An old cell and a move give the next cell.

At the last position but one, MLP 1 gives <limit> instead, whatever else it reads.

Until the last MLP adds the next token's code, every coordinate that is read is 0 or 1. A number is a `Code`,
with two coordinates for each bit, its *rails*: one is on if the bit is 0, and the other if it is 1.
`code.rail(bit, value)` is one such coordinate, and `code.of(number)` lists those that are on for a number.
`_cases_of` lists the transition table that MLP 1 holds. A *case* of it is a state and a *box*, which is a set
of symbols for each column, with the word that follows. `wiring` turns heads and units into matrices.

A *soft* model is one through which gradients can pass. It keeps attention 1 as far from saturated as the
proof allows. A wrong cell must cost a key more than lateness can gain it, and early in a transcript that is
little. So the positions are split into *eras* that end at the powers of two, and MLP 0 copies the cell that a
head seeks, scaled by the cost for that era.

LayerNorm's scale varies a little in a soft model. That error adds up over the rails that a unit needs, but
leaves a 0 alone. So there a unit of MLP 1 needs one coordinate, and bars the opposites of further rails.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from math import log
from typing import NamedTuple

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted
from tmnn.machine.cases import Box
from tmnn.machine.machine import AnyMachine, AnyRule, Pda
from tmnn.machine.translations import action_on
from tmnn.transformer.model import Transformer
from tmnn.transformer.transcript import FIRST_CELL, FRESH, Control, Notation, Word, first_state
from tmnn.transformer.vocabulary import END, UNKNOWN, Vocabulary, given_words
from tmnn.transformer.wiring import ONE, AndUnit, AttentionHead, Residual, ScoreTerm, assemble

CONTEXT = 4096

# The score that a key loses in attention 0 for each wrong bit of its position. What leaks to other positions
# must stay below float32's rounding, since it changes the variance of a soft stream.
_WRONG_BIT_COST, _SOFT_WRONG_BIT_COST = 256, 32
_RECENCY_GAIN = 32  # The score that a key gains in attention 1 by being one token later
# The embeddings are tied, so the code that MLP 1 adds for the next token must outweigh the present token's.
_OUTPUT_GAIN = 64
# Levels in a soft stream: of what the layers compute, and of the next token's code before that gain. They
# keep the variance within the few hundredths that the units can bear.
_COMPUTED, _SOUGHT, _OUTPUT = 1 / 4, 1 / 8, 1 / 128
_FIRST_ERA_BITS = 4  # The first era has 16 positions, which is the least context.
_MOVES = ("L", "R", "home")


class _WordCase(NamedTuple):
    """In this state, if each column holds one of its `reads`, this word comes next, by this `rule`.

    A `Control` has a `task`, "machine" or a chore of the bookkeeping, and may `name` a state of the machine.
    """

    state: Control
    reads: Box
    word: Word
    rule: AnyRule | None = None


def compile_transformer(machine: AnyMachine, context: int = CONTEXT, soft: bool = False) -> Transformer:
    """Build a GPT-2 whose greedy decoding writes the machine's transcript, in at most `context` tokens.

    The cases of the transition table give the vocabulary, and that gives the layout of the residual stream.
    Both layers are described as heads and units over that stream, and `assemble` turns them into weights.
    """
    (limits.SOFT_CONTEXT if soft else limits.CONTEXT).enforce(context)
    notation = Notation(machine.alphabet, machine.tapes, isinstance(machine, Pda), context)
    digits = len(machine.advice.digits) if machine.advice else 0
    # Each digit of advice takes a round. ⟨begin⟩, <run> and one further round must fit too.
    if digits and (needed := (digits + 1) * (notation.columns + 1) + 2) > context:
        message = f"writing down {counted(digits, 'digit')} of advice takes {needed:,} tokens"
        raise TmnnError(message, "compile with a larger --context, or with less advice")
    cases = _cases_of(machine, notation)
    # `given_words` are those that a prompt may hold, and ⟨end⟩. The word <limit> leads to no state: None.
    words = dict.fromkeys([*given_words(notation, first_state(machine)), *(case.word for case in cases)])
    vocabulary = Vocabulary(notation, [*words, notation.word("limit", None)])
    stream = _Stream(vocabulary, soft)
    columns = range(notation.columns)
    looking_back = [_look_back_head(stream, column + 1) for column in columns]
    reading = [_last_writer_head(stream, column) for column in columns]
    placing = [*_input_cell_units(stream), *_soft_units(stream)]
    layers = [(looking_back, placing), (reading, list(_next_token_units(stream, cases)))]
    tokens = [*map(stream.of_word, vocabulary.words), *map(stream.of_cell, notation.cells)]
    positions = list(map(stream.of_position, range(context)))
    output = [*stream.new_cell.rails, *stream.word.rails]
    # These stand for what attention 0 adds at a typical token, which sets the scale of a soft LayerNorm.
    copied_cells = [rail for code in stream.cells[1:] for rail in code.of(FIRST_CELL)]
    gpt = assemble(stream, tokens, positions, layers, output, usual=copied_cells)
    net = Transformer(
        gpt, vocabulary, stream.parts, machine.default_input, machine.default_head, machine.advice_tape
    )
    # MLP 1 begins with one unit for each case, in order, so a case's index is its unit's number.
    numbers = machine.rule_numbers
    net.rule_numbers = {f"mlp1.{unit}": numbers[id(c.rule)] for unit, c in enumerate(cases) if c.rule}
    return net


class _Stream(Residual):
    """The residual stream, whose attributes give the coordinates of its parts.

    A flag is one coordinate. `cells[d]` is the cell, and `times[d]` the position, of the token d places back.
    `writes`, `keeps` (no write), `moves` and `reads` have an entry for each column. `after_cells` is on if
    the token k places back is a cell token, and `at_limit` at the last position but one.
    """

    def __init__(self, vocabulary: Vocabulary, soft: bool) -> None:
        """Allot the coordinates of each part of the stream, grouped by what first writes to the part.

        `part` takes a name and a size, `code` a name and a number of bits, and `flag` a name. A further
        argument is the *level*: the value that a coordinate has when it is on in a soft model.
        """
        super().__init__(soft)
        notation, self.numbers = vocabulary.notation, vocabulary.numbers
        following = dict.fromkeys(word.next for word in vocabulary.words if word.next)
        self.states: Mapping[Control, int] = {state: number for number, state in enumerate(following)}
        self.symbols = {symbol: number for number, symbol in enumerate(notation.readable)}
        self.context, self.columns = notation.context, notation.columns
        self.limit = self.numbers[notation.word("limit", None)]
        time_bits, state_bits = _bits(notation.context), _bits(len(self.states))
        # 1 to k serve both as the columns' numbers in the names of parts, and as distances back.
        numbered = behind = range(1, self.columns + 1)

        # From the token's embedding
        self.is_cell, self.is_symbol = self.flag("is_cell"), self.flag("is_symbol")
        self.is_unknown, self.is_limit = self.flag("is_unknown"), self.flag("is_limit")
        self.cells = [self.code("cell", time_bits + 1)]
        self.word = self.code("word", _bits(len(vocabulary.words)), _OUTPUT)
        self.next = self.code("next", state_bits)
        self.writes = [self.part(f"write{n}", len(self.symbols)) for n in numbered]
        self.keeps = [self.flag(f"keep{n}") for n in numbered]
        moves = [self.part(f"move{n}", len(_MOVES), _COMPUTED) for n in numbered]
        self.moves = [dict(zip(_MOVES, part, strict=True)) for part in moves]
        # From the position's embedding
        self.times = [self.part("time", time_bits), *(self.part(f"time-{d}", time_bits) for d in behind)]
        self.at_limit = self.flag("at_limit")
        # From attention 0
        self.cells += [self.code(f"cell-{d}", time_bits + 1, _COMPUTED) for d in behind]
        self.after_cells = self.flag("after_cells", _COMPUTED)
        self.state = self.code("state", state_bits, _COMPUTED)
        # From attention 1
        # Where a head's target is not known, the proof takes it that all of these may be on at once.
        read_level = min(_COMPUTED, 2.0 ** -(_bits(len(self.symbols) * self.columns) // 2))
        self.reads = [self.part(f"read{n}", len(self.symbols), read_level) for n in numbered]
        self.saw_unknown = self.flag("saw_unknown", _COMPUTED)

        # `new_cell` takes the code of the next cell token. `sought[j]` is column j's cell as seen from a
        # round's last cell token, where it lies k - 1 - j places back. A soft model has parts of their own
        # for both.
        self.new_cell, self.sought = self.cells[0], self.cells[-2::-1]
        # `recency` is the score that a key gains by being one token later. `span` is the context, rounded up
        # to a power of two.
        self.recency, self.span = float(_RECENCY_GAIN), 2**time_bits
        self.eras: dict[int, int] = {}  # A flag for each era, by the position at which it ends
        if soft:
            self.new_cell = self.code("new_cell", time_bits + 1, _OUTPUT)
            self.sought = [self.code(f"sought{n}", time_bits + 1, _SOUGHT) for n in numbered]
            self.is_input = self.flag("is_input", 2 * self.columns**0.5)
            ends = [2**bits for bits in range(_FIRST_ERA_BITS, time_bits + 1)]
            self.eras = dict(zip(ends, self.part("era", len(ends)), strict=True))
            # Writers of a cell are a round apart, and the latest must lead by this gap. The proof needs about
            # 7, more if there are more symbols to leak, and more as rounding grows with the position.
            gap = (7 + log(len(self.symbols) * self.columns)) * (1 + self.span / 2**15)
            self.recency = gap / (self.columns + 1)

    def wrong_cost(self, end: int) -> float:
        """What a key with a wrong cell loses in attention 1: more than any position below `end` can gain."""
        if self.soft:
            # The quarter covers the scale of `sought`, which varies, and 24 keeps the key well below ⟨begin⟩.
            return self.recency * end * 1.25 + 24
        # The positions to spare cover rounding, and keep the key well below ⟨begin⟩.
        return self.recency * (end + max(end // 8, 8))

    def saying(self, word: int, gain: float) -> dict[int, float]:
        """The output of a unit that makes the word with this number the next token. A greater gain wins."""
        return dict.fromkeys(self.word.of(word), gain)

    def of_word(self, word: Word) -> Iterator[int]:
        """The coordinates that are 1 in a word's embedding.

        They give its number, its next state, a flag for some roles, and each column's write and move. ⟨begin⟩
        writes FRESH in every column, and <run> has the move "home", which puts each head on the first cell.
        """
        yield from self.word.of(self.numbers[word])
        if word.next:
            yield from self.next.of(self.states[word.next])
        flags = {"symbol": self.is_symbol, "unknown": self.is_unknown, "limit": self.is_limit}
        if word.role in flags:
            yield flags[word.role]
        for column in range(self.columns):
            written = FRESH if word.role == "begin" else word.writes[column]
            yield self.keeps[column] if written is None else self.writes[column][self.symbols[written]]
            if (move := "home" if word.role == "run" else word.moves[column]) != "S":
                yield self.moves[column][move]

    def of_cell(self, cell: int) -> list[int]:
        """The coordinates that are 1 in a cell token's embedding. It writes in no column."""
        return [self.is_cell, *self.keeps, *self.cells[0].of(cell), *self.new_cell.of(cell)]

    def of_position(self, position: int) -> Iterator[int]:
        """The coordinates that are 1 in a position's embedding.

        They are the 1 bits of its number and of the k numbers before it, and any flags that it has.
        """
        for distance, time in enumerate(self.times):
            yield from (each for bit, each in enumerate(time) if max(position - distance, 0) >> bit & 1)
        if position == self.context - 2:
            yield self.at_limit
        # The position's era is the first one that ends after it. Only a soft model has eras.
        yield from [flag for end, flag in self.eras.items() if position < end][:1]


def _look_back_head(stream: _Stream, distance: int) -> AttentionHead:
    """A head of layer 0 that attends `distance` tokens back, and copies the cell, move or state there.

    Exactly one of the last k + 1 tokens is a word, and how far back it lies tells which token comes next.
    Each bit of a key's position that differs from the wanted position lowers its score.

    A `ScoreTerm` adds weight × query × key to the score. Its query and its key each map coordinates to their
    weights in a sum, where ONE stands for the constant 1. A copy is a pair (source, target).
    """
    bits = zip(stream.times[distance], stream.times[0], strict=True)
    cost = _SOFT_WRONG_BIT_COST if stream.soft else _WRONG_BIT_COST
    # The query is +1 where the wanted position has a 1 bit, and -1 where it has a 0 bit.
    terms = [ScoreTerm(cost, query={wanted: 2, ONE: -1}, key={actual: 1}) for wanted, actual in bits]
    copies = _pairs(stream.cells[0].rails, stream.cells[distance].rails)
    if distance < stream.columns:
        # If the word is this far back, the cell of column `distance` comes next. So that column's move is
        # copied to `moves[0]`, where MLP 1 looks for the move whichever column is due.
        copies += _pairs(stream.moves[distance].values(), stream.moves[0].values())
    else:
        # If the word is k places back, the round's cells are complete, and its next state is the state now.
        copies += [*_pairs(stream.next.rails, stream.state.rails), (stream.is_cell, stream.after_cells)]
    return AttentionHead(terms, copies)


def _input_cell_units(stream: _Stream) -> Iterator[AndUnit]:
    """The units of MLP 0. They give a symbol of the input its position as the cell that it writes.

    A symbol that is being printed follows cell tokens, which name its cell, so `after_cells` bars them.
    """
    # A symbol of the input is a token of the kind *word*, the same that prints that symbol at the end.
    # The input is in column 0, and a word has that column's cell k places back, in `cells[-1]`.
    cell, time = stream.cells[-1], stream.times[0]
    # `one` is the coordinate that is on if this bit of the position is 1. Each rail gets a unit.
    for bit, one in enumerate(time):
        yield AndUnit([stream.is_symbol], [stream.after_cells, one], {cell.rail(bit, 0): 1})
        yield AndUnit([stream.is_symbol, one], [stream.after_cells], {cell.rail(bit, 1): 1})
    # A cell has one more bit than a position, its sign, which is 0 here.
    yield AndUnit([stream.is_symbol], [stream.after_cells], {cell.rail(len(time), 0): 1})


def _soft_units(stream: _Stream) -> Iterator[AndUnit]:
    """What MLP 0 also does in a soft model: it scales each sought cell by its era's share of the full cost.

    And it flags the input's symbols. That gives them a greater variance than any later word has, so LayerNorm
    can only make them seem earlier than they are.
    """
    if stream.soft:
        yield AndUnit([stream.is_symbol], [stream.after_cells], {stream.is_input: 1})
    # Only a soft model has eras, so for any other this loop yields nothing.
    for (end, era), column in product(stream.eras.items(), range(stream.columns)):
        share = stream.wrong_cost(end) / stream.wrong_cost(stream.span)
        # From a round's last cell token, this column's cell is k - 1 - column places back.
        for source, target in _pairs(stream.cells[-2 - column].rails, stream.sought[column].rails):
            yield AndUnit([source, era, stream.is_cell], [], {target: share})


def _last_writer_head(stream: _Stream, column: int) -> AttentionHead:
    """A head of layer 1 that attends to the latest token that wrote in this column's cell.

    A key's score rises with its position. A wrong bit of the cell, or not writing at all, costs more than the
    whole range of positions can gain. The right cell costs nothing, so the scores that compete are small and
    float32 can tell them apart. ⟨begin⟩ has no cell, so no bit of it is wrong: it acts as the earliest writer
    of every cell. In column 0 an <unknown> token outscores all others.
    """
    # The query is a round's last cell token. The key is a word, whose cell is k - column places back.
    sought, written = stream.sought[column], stream.cells[stream.columns - column]
    wrong, always = -stream.wrong_cost(stream.span), {ONE: 1}
    wrong_bits = [
        ScoreTerm(wrong, query={sought.rail(bit, value): 1}, key={written.rail(bit, 1 - value): 1})
        for bit, value in product(range(sought.bits), (0, 1))
    ]
    no_write = ScoreTerm(wrong, always, key={stream.keeps[column]: 1})
    lateness = [
        ScoreTerm(stream.recency * 2**bit, always, {one: 1}) for bit, one in enumerate(stream.times[0])
    ]
    # Only ⟨begin⟩ writes FRESH, the mark of an unwritten cell. This sets it a round or so before the input.
    head_start = stream.recency * (stream.columns + 1 if stream.soft else 2)
    is_begin = ScoreTerm(-head_start, always, key={stream.writes[column][stream.symbols[FRESH]]: 1})
    terms = [*wrong_bits, no_write, *lateness, is_begin]
    copies = _pairs(stream.writes[column], stream.reads[column])
    if column == 0:
        # <unknown> writes nothing, so half of this bonus only cancels `no_write`.
        terms.append(ScoreTerm(-2 * wrong, always, key={stream.is_unknown: 1}))
        copies.append((stream.is_unknown, stream.saw_unknown))
    return AttentionHead(terms, copies)


def _next_token_units(stream: _Stream, cases: Iterable[_WordCase]) -> Iterator[AndUnit]:
    """The units of MLP 1. Where the context has room for only one more token, that token is <limit>."""
    for unit in (*_next_word_units(stream, cases), *_next_cell_units(stream), *_unknown_symbol_units(stream)):
        # A `veto` is a bar so strong that it turns the unit off even if its other inputs exceed 1.
        yield unit._replace(veto=stream.at_limit)
    # `at_limit` has vetoed all the units above, so only this one speaks there.
    yield AndUnit([stream.at_limit], [], stream.saying(stream.limit, 2 * _OUTPUT_GAIN))
    # A program that asks for a token past the context gets ⟨end⟩, and so stops before it lacks a position.
    yield AndUnit([stream.is_limit], [], stream.saying(END, _OUTPUT_GAIN**2), veto=stream.at_limit)


def _next_word_units(stream: _Stream, cases: Iterable[_WordCase]) -> Iterator[AndUnit]:
    """The transition table: a unit for each case, which needs its state and no other symbol read.

    Just after <run>, the token k places back is an input symbol, whose state must not count. So every unit is
    barred by `home`, the move that only <run> has.
    """
    for state, box, word, _ in cases:
        wrong_symbols = [
            read[number]
            for read, symbols in zip(stream.reads, box, strict=True)
            for symbol, number in stream.symbols.items()
            if symbol not in symbols
        ]
        output = stream.saying(stream.numbers[word], _OUTPUT_GAIN)
        # `opposites` has the other rail of each bit of the state's number. A soft unit needs only the first
        # bit's rail, and bars the opposites of the other bits.
        needs, opposites = stream.state.of(stream.states[state]), stream.state.of(~stream.states[state])
        needed = 1 if stream.soft else len(needs)
        yield AndUnit(needs[:needed], [*opposites[needed:], *wrong_symbols, stream.moves[0]["home"]], output)


def _next_cell_units(stream: _Stream) -> Iterator[AndUnit]:
    """The units that give the next cell token: the column's cell of a round ago, plus its move.

    That old cell is k places back. Some units copy it, and others flip the bits that the move changes. Adding
    1 flips a run of low 1 bits and the 0 above it, and subtracting 1 does so for a run of 0 bits. There is a
    unit for each direction and each length of that run. One more unit gives the first cell after <run>.
    """
    old, new, move = stream.cells[-1], stream.new_cell, stream.moves[0]
    yield AndUnit([move["home"]], [], dict.fromkeys(new.of(FIRST_CELL), _OUTPUT_GAIN))
    for source, target in _pairs(old.rails, new.rails):
        yield AndUnit([source], [], {target: _OUTPUT_GAIN})
    for direction, run_bit in [("R", 1), ("L", 0)]:
        for length in range(old.bits + 1):
            # These are the bits that change, each as its index and its old value. A run through all the bits
            # has none above it, and the number wraps round, as between -1 and 0.
            flipped = list(enumerate([*[run_bit] * length, 1 - run_bit][: old.bits]))
            output = {new.rail(bit, value): -_OUTPUT_GAIN for bit, value in flipped}
            output |= {new.rail(bit, 1 - value): _OUTPUT_GAIN for bit, value in flipped}
            needs, bars = [old.rail(bit, value) for bit, value in flipped], []
            if stream.soft:
                # Just after <run> there is no old cell, so no opposite rail would bar the unit.
                needs, bars = [], [move["home"], *(old.rail(bit, 1 - value) for bit, value in flipped)]
            yield AndUnit([move[direction], *needs], bars, output)


def _unknown_symbol_units(stream: _Stream) -> Iterator[AndUnit]:
    """A symbol outside the alphabet becomes <unknown>. The answer is that token again, and the end."""
    yield AndUnit([stream.saw_unknown], [stream.is_unknown], stream.saying(UNKNOWN, _OUTPUT_GAIN**2))
    yield AndUnit([stream.is_unknown], [], stream.saying(END, _OUTPUT_GAIN**2))


def _pairs(sources: Iterable[int], targets: Iterable[int]) -> list[tuple[int, int]]:
    return list(zip(sources, targets, strict=True))


def _bits(count: int) -> int:
    """How many bits it takes to number so many things."""
    return max(1, (count - 1).bit_length())


def _cases_of(machine: AnyMachine, notation: Notation) -> list[_WordCase]:
    """The disjoint cases of every state that the rules or the bookkeeping lead to.

    This is a breadth-first search from the first state: `states` grows while the loop goes through it.
    """
    states, cases = [first_state(machine)], list[_WordCase]()
    seen = set(states)
    for state in states:
        cases_in = _step_cases if state.task == "machine" else _bookkeeping_cases
        for case in cases_in(machine, notation, state):
            cases.append(case)
            limits.TRANSFORMER_CASES.enforce(len(cases))
            if case.word.next and case.word.next not in seen:
                seen.add(case.word.next)
                states.append(case.word.next)
    return cases


def _bookkeeping_cases(machine: AnyMachine, notation: Notation, state: Control) -> Iterator[_WordCase]:
    """The cases of a bookkeeping state: one for each word, with all the symbols that lead to that word.

    Such a state reads one column, so the other columns may hold anything. `table` maps each symbol in that
    column to the next word.
    """
    column, table = notation.bookkeeping(machine, state)
    symbols_of = defaultdict(set)
    for symbol, word in table.items():
        symbols_of[word].add(symbol)
    for word, symbols in symbols_of.items():
        # `readable` is all that a cell may hold: the alphabet, and FRESH for a cell that was never written.
        reads = [symbols if each == column else notation.readable for each in range(notation.columns)]
        yield _WordCase(state, tuple(map(frozenset, reads)), word)


def _step_cases(machine: AnyMachine, notation: Notation, state: Control) -> Iterator[_WordCase]:
    """The cases of one of the machine's own states. A fresh (unwritten) cell is read as a blank.

    `cases_of` cuts all that the state can read into disjoint boxes, each with its rule or None. Those boxes
    list the tapes or stacks in the machine's order, and `notation.order` puts them in the columns' order.
    """
    for rule, piece in machine.cases_of(state.name):
        # Where no rule covers the symbols, the machine stops.
        stop = [(piece, notation.verdict(machine.verdict(state.name)))]
        for box, word in _step_words(notation, rule, piece) if rule else stop:
            reads = (box[at] | {FRESH} if machine.blank in box[at] else box[at] for at in notation.order)
            yield _WordCase(state, tuple(reads), word, rule)


def _step_words(notation: Notation, rule: AnyRule, piece: Box) -> Iterator[tuple[Box, Word]]:
    """The words of a rule that applies in the box `piece`, each with the part of the box that calls for it.

    The boxes are indexed by the machine's tapes or stacks, and the words by columns. An action is (move,
    written, pushed). Its last two are each a symbol, None, or the number of the tape or stack whose scanned
    symbol is copied.

    A word spells out the symbols that the rule copies, so each of those needs its own word. Copying a symbol
    onto itself counts as no write, except on a Turing machine's first tape, since printing tells the cells
    that were visited by their having been written.
    """
    actions = {at: action_on(rule, at) for at in notation.order}
    # `notation.stacks` is true for a PDA, so the last test leaves out only tape 0 of a Turing machine.
    keeping = {at for at, action in actions.items() if action.written == at and (at or notation.stacks)}
    writes = [None if at in keeping else action.written for at, action in actions.items()]
    moves, _, pushes = zip(*actions.values(), strict=True)
    # Where a symbol is copied, the box is cut into single symbols. Elsewhere it stays whole.
    singletons = [[frozenset(symbol) for symbol in sorted(read)] for read in piece]
    parts = (singletons[at] if at in (*writes, *pushes) else [read] for at, read in enumerate(piece))
    for box in product(*parts):
        # The box has just one symbol for a top that is copied, and `min` takes it out.
        written, pushed = (
            tuple(min(box[at]) if isinstance(at, int) else at for at in each) for each in (writes, pushes)
        )
        # A word writes before it moves, so a push is written by a further round, in a "push" state.
        following = Control("push", rule.next, pushed) if any(pushed) else Control("machine", rule.next)
        yield box, Word("step", written, "".join(moves), following)
