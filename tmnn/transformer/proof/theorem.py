"""By induction on its length, a transcript that is right so far gets the right next token.

A transcript (see `transcript`) is ⟨begin⟩, the input, <run>, and then *rounds*. A round is a *cell* token for
each of the k *columns* (tapes, or a PDA's stacks), and then a *word*, which gives the writes, the moves and
the next state, or None at the transcript's end. A state is a `Control`, whose `task` is "machine" for one of
the machine's own, and otherwise names some bookkeeping, such as printing.

The next token is a cell or a word. A cell must be the one of a round ago, moved as the last word says. A word
must be the one that the machine wants for the state and for what the heads of layer 1 read. In each case the
right token's logit is bounded from below and every other's from above, and the difference is the *margin*.
The exception is the last token of the context, which must be <limit> whatever comes before it.

`_Specification` works out the right word from the machine's rules, without the compiler's table of cases.

A *box* of symbols has a set of them for each column. A *window* lists the candidates for a token and for each
of the k before it, latest first, as `Subset`s of the tokens. `Subset(tokens, "case")` keeps separate bounds
for each of its members, the *cases*, so that many are proved at once. Without a name, one interval in each
coordinate covers all members. `Boxes` is a table of such intervals, each a `middle` and a `radius`, and
`TableSum` and `Residuals` are sums of rows from such tables. `heads` proves where attention goes, and
`rounding` bounds float32's errors.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tmnn.checking.provable import Deadline, DecodingBounds, Proved, UnprovedError
from tmnn.diagnostics import quoted
from tmnn.machine.automaton import Automaton
from tmnn.machine.cases import Box
from tmnn.machine.machine import AnyRule, Pda, Rule
from tmnn.model.tapes import OFFSETS
from tmnn.transformer.gpt2 import Gpt2
from tmnn.transformer.proof import rounding
from tmnn.transformer.proof.heads import Heads, Subset
from tmnn.transformer.proof.intervals import Boxes, Indices, Reals, Residuals, TableSum
from tmnn.transformer.transcript import FIRST_CELL, Control, Notation, Word, first_state
from tmnn.transformer.vocabulary import RUN, Vocabulary

_CASES_AT_ONCE = 256  # Enough to keep numpy busy, and few enough to keep the tables small
_TINY = 1e-30  # In place of 0, to divide by


class _Claim(NamedTuple):
    """In this state, and with any symbols of this box under the heads, this token must come next."""

    state: Control
    box: Box
    token: int


def prove(machine: Automaton[Any], gpt: Gpt2, vocabulary: Vocabulary, deadline: Deadline) -> Proved:
    """Prove that greedy decoding writes this machine's transcript, for every input that fits the context.

    Unless it succeeds, it raises `UnprovedError` or `OutOfTimeError`.
    """
    notation = vocabulary.notation
    if (notation.tapes, notation.stacks) != (machine.tapes, isinstance(machine, Pda)):
        raise UnprovedError("the transcript is laid out for another kind of machine")
    if notation.alphabet[0] != machine.blank or set(notation.alphabet) != set(machine.alphabet):
        raise UnprovedError("the model has another alphabet")
    # <run> counts as a word. `first_state` is the start state, or the bookkeeping that comes before it.
    if vocabulary.words[RUN].next != first_state(machine):
        raise UnprovedError("<run> leads to another state than the machine starts in")
    with np.errstate(all="ignore"):
        proof = _Proof(machine, gpt, vocabulary, deadline)
        margins = np.concatenate([*proof.words(first_state(machine)), *proof.cells(), *proof.limit()])
    bounds = DecodingBounds(notation.context, float(margins.min()), proof.heads.leak)
    return Proved(cases=len(margins), decoding=bounds)


class _Proof:
    """`cells`, `words` and `limit` each yield the margins of their cases, or raise `UnprovedError`."""

    def __init__(
        self, machine: Automaton[Any], gpt: Gpt2, vocabulary: Vocabulary, deadline: Deadline
    ) -> None:
        """Prove where the heads of both layers attend, which all the margins rest on."""
        self._gpt, self._vocabulary, self._deadline = gpt, vocabulary, deadline
        self._notation = vocabulary.notation
        self._specification = _Specification(machine, self._notation)
        self.heads = Heads(gpt, vocabulary, deadline)
        self._readings = [self.heads.reading(column) for column in range(self._notation.columns)]
        # The positions from which the transcript goes on: all but the last two, of which the first predicts
        # <limit> and the second holds it. `vocabulary.limit` is that token, or None if the model has none.
        self._ordinary = Subset(self.heads.positions[: None if vocabulary.limit is None else -2])
        # For each state, this lists the tokens of the words that lead to it.
        self._leading_to = defaultdict[Control | None, list[int]](list)
        for token, word in enumerate(vocabulary.words):
            self._leading_to[word.next].append(token)

    def cells(self) -> Iterator[Reals]:
        """The margins of the cell tokens.

        Column j's cell comes j tokens after a word, and k + 1 tokens after that column's previous cell.
        """
        tokens, words, k = self.heads.tokens, self._vocabulary.words, self._notation.columns
        any_cell = Subset(tokens.cells)
        for column in range(k):
            new_cells = [any_cell] * column
            # A window lists the latest token first. In the first round, the word is <run>, and the token that
            # must come next is that of FIRST_CELL.
            window = [*new_cells, Subset(np.array([RUN])), *[Subset(tokens.before_run)] * (k - column)]
            right = np.array([self._vocabulary.of_cell(FIRST_CELL)])
            yield self._whatever_is_read(window, self._ordinary, right, "after <run>")
            for move, shift in OFFSETS.items():
                # `tokens.later` has the words that may follow a round's cells.
                moving = np.array([token for token in tokens.later if words[token].moves[column] == move])
                if not moving.size:
                    continue
                # In later rounds there is a case for each old cell from which the move leads to a cell token.
                # Cell tokens are numbered in the order of their cells, so the move adds `shift`.
                old = tokens.cells[np.isin(tokens.cells + shift, tokens.cells)]
                window = [*new_cells, Subset(moving), *[any_cell] * (k - column - 1), Subset(old, "case")]
                yield self._whatever_is_read(window, self._ordinary, old + shift, f"after the move {move}")

    def limit(self) -> Iterator[Reals]:
        """From the last position but one, <limit> leads for any window and wherever layer 1 attends."""
        if self._vocabulary.limit is not None:
            window = [Subset(self.heads.tokens.all)] * (self._notation.columns + 1)
            position, right = Subset(self.heads.positions[-2:-1]), np.array([self._vocabulary.limit])
            yield self._whatever_is_read(window, position, right, "at the end of the context")

    def words(self, start: Control) -> Iterator[Reals]:
        """The margins of the words, for every state that can be reached and everything that it may read.

        `pending` has pairs of a state and a box of symbols, and each state starts with the box of all
        symbols. A box is split until one word is right for all of it, and again while that word's margin is
        not positive.
        """
        everything = (frozenset(self._notation.readable),) * self._notation.columns
        pending, seen = [(start, everything)], {start}
        while pending:
            cases: list[_Claim] = []
            while pending and len(cases) < _CASES_AT_ONCE:
                self._deadline.enforce()
                state, box = pending.pop()
                if not isinstance(word := self._specification.word(state, box), Word):
                    # Here `word` is no word, but the number of a column on which the word depends.
                    pending += [(state, part) for part in self._specification.split(state, box, [word])]
                    continue
                if word not in self._vocabulary.numbers:
                    text = self._vocabulary.text(word).strip()
                    raise UnprovedError(f"the model has no token {quoted(text)}")
                cases.append(_Claim(state, box, self._vocabulary.numbers[word]))
                if word.next and word.next not in seen:
                    seen.add(word.next)
                    pending.append((word.next, everything))
            margins = self._margins(self._after_reading(cases), np.array([case.token for case in cases]))
            for (state, box, token), margin in zip(cases, margins, strict=True):
                # Different MLP units may handle different parts of a box. Then the bounds are tight only for
                # those parts, so the box is split before the proof gives up.
                if not margin > 0:
                    parts = self._specification.split(state, box, list(range(len(box))))
                    if not parts:
                        raise self._failure(token, _case_text(state, box))
                    pending += [(state, part) for part in parts]
            yield margins[margins > 0]

    def _after_reading(self, cases: list[_Claim]) -> Residuals:
        """Bounds on the stream after both layers at a round's last cell token, with a row for each case.

        The window is the round's k cells, and before them any word that leads to the case's state.
        """
        leading = Subset([np.array(self._leading_to[case.state]) for case in cases], "case")
        window = [*[Subset(self.heads.tokens.cells)] * len(self._readings), leading]
        # For each head of layer 1, bound its output in each case, over the symbols that the case may read.
        # `reading.symbols` bounds that output with a row for each readable symbol.
        outputs = []
        for column, reading in enumerate(self._readings):
            reads = ([symbol in case.box[column] for symbol in self._notation.readable] for case in cases)
            outputs.append(Subset(list(map(np.flatnonzero, reads)), "case").of(reading.symbols))
        return self._last_stream(window, self._ordinary, outputs)

    def _last_stream(self, window: list[Subset], positions: Subset, outputs: list[TableSum]) -> Residuals:
        """The residual stream after both layers, if the heads of layer 1 give these outputs."""
        # The 1s are the layer. `written` projects a head's output into the stream, and `after_layer` adds
        # those to the stream and then applies the MLP.
        written = (self.heads.written(1, head, output) for head, output in enumerate(outputs))
        return self.heads.after_layer(1, self.heads.after_layer_0(window, positions), written)

    def _margins(self, stream: Residuals, right: Indices) -> Reals:
        """For each case, the least by which the logit of its token in `right` leads every other logit.

        `stream` bounds the residual stream after both layers. `codes` bounds what the last LayerNorm makes of
        it, in the coordinates that reach the logits, and a logit is the dot product of that with a token's
        embedding.
        """
        passed = self._gpt.passed
        codes = rounding.normed_rows(stream, "case", self._gpt.module("ln_f"), passed)
        # `best_rivals` skips the blocks of tokens that cannot win. With the tokens reversed, the blocks start
        # from the last cell, so each block's cells share their high bits and most blocks are skipped.
        tokens, right = Boxes.exactly(self._gpt.unembedding[::-1]), self._gpt.shape.tokens - 1 - right
        # This widens the codes by `len(passed) + 1` roundings, for that dot product. `TableSum.of` and `by`
        # only convert to the type that `rounded` takes and back, keeping a row for each case.
        computed = rounding.rounded(TableSum.of(codes, "case"), len(passed) + 1).by("case")
        # Where the right token's embedding a and a rival's b agree, the stream's uncertainty moves both
        # logits alike, and cancels. In each coordinate |a - b| ≤ |a| + |b| - 2ab/m, where m is the largest
        # size that any token has there. `shared` is the last term. Each logit's rounding still counts in
        # full.
        shared = 2 * codes.radius * tokens.middle[right] / tokens.size.max(axis=0, initial=_TINY)
        against = Boxes(computed.middle - shared, computed.radius)
        rivals = against.best_rivals(tokens, right, self._deadline)
        # `dot` gives the lower bound first, so this is the right token's least logit less any other's
        # greatest.
        return computed.dot(tokens.rows(right))[0] - rivals

    def _whatever_is_read(self, window: list[Subset], positions: Subset, right: Indices, when: str) -> Reals:
        """The margins of the tokens in `right`, one for each case, wherever the heads of layer 1 attend.

        If one is not positive, this raises `UnprovedError` with a message that begins with `when`.
        """
        # `anything` bounds a head's output whichever tokens it attends to.
        outputs = [TableSum.of(each.anything) for each in self._readings]
        margins = self._margins(self._last_stream(window, positions, outputs), right)
        if (failing := right[~(margins > 0)]).size:
            raise self._failure(failing[0], when)
        return margins

    def _failure(self, token: int, when: str) -> UnprovedError:
        text = quoted(self._vocabulary.texts[token].strip() or " ")
        return UnprovedError(f"{when}, the logit of {text} may not be the greatest")


def _case_text(state: Control, box: Box) -> str:
    """Describe a case for an error message, with one symbol of each column. FRESH is the empty string."""
    where = f"state {quoted(state.name)}" if state.task == "machine" else f"the chore {quoted(state.task)}"
    reads = (quoted(min(read)) if min(read) else "a fresh cell" for read in box)
    return f"in {where}, reading {', '.join(reads)}"


class _Specification:
    """Which word the machine calls for. A box has a set of readable symbols for each column."""

    def __init__(self, machine: Automaton[Any], notation: Notation) -> None:
        self._machine, self._notation = machine, notation
        # `_places[column]` is the number of that column's tape or stack, by which a rule lists its reads. It
        # only swaps pairs of stacks, so it also maps a stack to its column.
        self._places = notation.order

    def word(self, state: Control, box: Box) -> Word | int:
        """The word for every case in the box, or else the number of a column on which it depends.

        The first rule that matches any of the box decides. If it matches only a part, the box must be split.
        If none matches, the machine stops.
        """
        if state.task != "machine":
            # A bookkeeping state, such as one that prints, reads one column and has a word for each symbol.
            column, table = self._notation.bookkeeping(self._machine, state)
            words = {table[symbol] for symbol in box[column]}
            return words.pop() if len(words) == 1 else column
        # A fresh cell, which is the empty string, reads as a blank.
        seen = [{symbol or self._machine.blank for symbol in read} for read in box]
        for rule in self._machine.rules_by_state[state.name]:
            reads = (rule.reads[place] for place in self._places)
            # For each column, this says of each symbol in the box whether the rule reads it.
            matches = [[each in read for each in symbols] for symbols, read in zip(seen, reads, strict=True)]
            if not all(map(any, matches)):
                continue
            if partly := [column for column, each in enumerate(matches) if not all(each)]:
                return partly[0]
            return self._step_word(rule, seen)
        return self._notation.verdict(self._machine.verdict(state.name))

    def split(self, state: Control, box: Box, columns: list[int]) -> list[Box]:
        """Cut a box into smaller ones. Symbols that all rules treat alike stay together while they can.

        It splits the first of these `columns` that can be split: first by which rules read a symbol, and
        failing that into single symbols. The result is empty if each of the columns has only one symbol.
        """
        rules = self._machine.rules_by_state[state.name] if state.task == "machine" else []
        for singly in (False, True):
            for column in columns:
                alike = defaultdict(set)
                for symbol in sorted(box[column]):
                    reads = (rule.reads[self._places[column]] for rule in rules)
                    kind = symbol if singly else tuple((symbol or self._machine.blank) in r for r in reads)
                    alike[kind].add(symbol)
                if len(alike) > 1:
                    return [(*box[:column], frozenset(part), *box[column + 1 :]) for part in alike.values()]
        return []

    def _step_word(self, rule: AnyRule, seen: list[set[str]]) -> Word | int:
        """The word of a rule, or a column whose symbol must be known first. `seen` has each head's symbols.

        For each column, `changes` has what is written and what is then pushed. A number there stands for the
        symbol under that column's head, and None for no write.
        """
        if isinstance(rule, Rule):
            # A write of None keeps the symbol. On the first tape the word must spell that out, so there it
            # becomes the number 0, which stands for the symbol under column 0's head.
            changes = [(write, None) for write in (rule.writes[0] or 0, *rule.writes[1:])]
            moves = "".join(rule.moves)
        else:
            # To see what the rule does, the PDA's own step function is applied to stand-in stacks. Each is a
            # list with its top last, and that top is the number of its column.
            stacks: list[list[Any]] = [["below", column] for column in self._places]
            self._machine.apply(rule, stacks)
            # For each column this is ("below", what replaced the top, what lies above that), padded with
            # None.
            after = [(*stacks[place], None, None) for place in self._places]
            changes = [(None if top == at else top, above) for at, (_, top, above, *_) in enumerate(after)]
            # A stack gets deeper to the right. So one item left, a pop, is R, and three, a push, are L.
            moves = "".join("RSL"[len(stacks[place]) - 1] for place in self._places)
        for item in (item for change in changes for item in change):
            if isinstance(item, int) and len(seen[item]) > 1:
                return item
        # Each column that is copied from has only one symbol now, and `min` takes it out of its set.
        writes, pushes = (
            tuple(min(seen[item]) if isinstance(item, int) else item for item in items)
            for items in zip(*changes, strict=True)
        )
        # A word writes before it moves, so a push is written by a further round, in a "push" state.
        following = Control("push", rule.next, pushes) if any(pushes) else Control("machine", rule.next)
        return Word("step", writes, moves, following)
