"""Where each head attends, in every transcript that has the right form.

A transcript (see `transcript`) is ⟨begin⟩, the input, <run>, and then *rounds*. A round is a *cell* token for
each of the k *columns* (tapes, or a PDA's stacks), and then a *word*, which writes in those cells.

Each layer has k heads, from 0. Head d of layer 0 attends d + 1 tokens back. So after that layer, a token's
stream depends only on its position and its *window*: itself and the k tokens before it. Head j of layer 1,
from a round's last cell, attends to the latest token that wrote in column j's cell, or else to ⟨begin⟩.

The proof bounds a *gap*, by which the target's score leads the log-sum-exp of all others, and from that the
*leak*, the attention that goes elsewhere.

The bounds are the sets of `intervals`. `Boxes` is a table with an interval for each coordinate in each row.
`hull()` is one box around all rows, and `dot` gives (lower, upper) bounds on dot products. A `TableSum` adds
one row from each of several tables, its named *choices*, such as "position". `by(name)` has a row for each
value of that choice, whatever the others are. `Residuals` also bounds a stream's *moments*: its sum and its
sum of squares, on which LayerNorm depends.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmnn.checking.provable import Deadline, UnprovedError
from tmnn.transformer.gpt2 import Gpt2
from tmnn.transformer.proof import rounding
from tmnn.transformer.proof.intervals import Boxes, Indices, Residuals, TableSum, parts
from tmnn.transformer.transcript import FIRST_CELL, FRESH
from tmnn.transformer.vocabulary import BEGIN, RUN, Vocabulary

Mask = NDArray[np.bool_]

_MOST_LEAK = 0.01  # With more, the bounds on what a head gives would be of no use.
_QUERY, _KEY, _VALUE = range(3)


class Subset(NamedTuple):
    """Some tokens or positions, which are rows of a table.

    Without a `choice`, one box bounds them all. With one, the bounds keep a row for each member under that
    name, and a member may itself be a set of rows.
    """

    members: Indices | list[Indices]
    choice: str = ""

    def of(self, table: Boxes) -> TableSum:
        """The set of these rows of the table.

        A list of sets of rows gives one box around each set. Without a choice, the rows are boxed a few at a
        time, which keeps the arrays small.
        """
        if isinstance(self.members, list):
            sets = self.members
        elif self.choice:
            return TableSum.of(table.rows(self.members), self.choice)
        else:
            sets = [self.members[part] for part in parts(len(self.members))]
        return TableSum.of(Boxes.stacked(table.rows(each).hull() for each in sets), self.choice)


class TokenKinds:
    """The numbers of the tokens of each kind.

    `later` has the words that may follow a round's cells, `leading` those that lead to a state, and
    `before_run` the tokens that may come before <run>.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        words = vocabulary.words
        self.all = np.arange(len(vocabulary))
        self.cells = self.all[len(words) :]
        self.symbols = np.flatnonzero([word.role == "symbol" for word in words])
        self.later = np.flatnonzero([word.role not in ("begin", "unknown", "run", "limit") for word in words])
        self.leading = np.flatnonzero([word.next is not None for word in words])
        self.before_run = np.append(self.symbols, BEGIN)


class Reading(NamedTuple):
    """What a head of layer 1 gives: from a round's last cell, a row for each symbol; and from anywhere."""

    symbols: Boxes
    anything: Boxes


class Heads:
    """The claims about attention. Building this proves layer 0's, and `reading` those of layer 1.

    `leak` bounds the attention that any head proved so far gives to other tokens than its target.
    """

    def __init__(self, gpt: Gpt2, vocabulary: Vocabulary, deadline: Deadline) -> None:
        """Bound the embeddings, and prove where each head of layer 0 attends, or raise `UnprovedError`."""
        self._gpt, self._vocabulary, self._deadline = gpt, vocabulary, deadline
        self._columns, self._context = gpt.shape.heads, gpt.shape.context
        # As in GPT-2, `_wte` has the embeddings of the tokens, and `_wpe` those of the positions.
        self._wte = Boxes.exactly(gpt.parameters["wte.weight"])
        self._wpe = Boxes.exactly(gpt.parameters["wpe.weight"])
        self._token_moments, self._place_moments = self._wte.moments(), self._wpe.moments()
        self.tokens, self.positions, self.leak = TokenKinds(vocabulary), np.arange(self._context), 0.0
        self._each_position = Subset(self.positions, "position")
        # For each head of layer 0, this bounds its output and the moments of what it adds, by token.
        self._copies = [self._look_back_head(head) for head in range(self._columns)]

    @cached_property
    def _shared_streams(self) -> list[Residuals]:
        """The streams after layer 0 of ⟨begin⟩, an input symbol, <run> and a cell token, in that order.

        They are the same for every column, so they are bounded only once.
        """
        begin, before = Subset(np.array([BEGIN])), [Subset(self.tokens.before_run)] * self._columns
        return [
            self.after_layer_0([begin] * (self._columns + 1), Subset(self.positions[:1])),
            self.after_layer_0([Subset(self.tokens.symbols, "word"), *before], self._each_position),
            self.after_layer_0([Subset(np.array([RUN])), *before]),
            self.after_layer_0([Subset(self.tokens.cells), *[Subset(self.tokens.all)] * self._columns]),
        ]

    def after_layer_0(self, window: Sequence[Subset], positions: Subset | None = None) -> Residuals:
        """Bounds on a token's residual stream after layer 0, at any of these positions.

        `window` has the candidates for the token itself, and then for each of the k tokens before it. Near
        the start, ⟨begin⟩ stands in for the tokens before it.
        """
        self._deadline.enforce()
        current, *behind = window
        copies = (
            self.written(0, head, among.of(values), among.of(moments))
            for head, (among, (values, moments)) in enumerate(zip(behind, self._copies, strict=True))
        )
        return self.after_layer(0, self._embedded(current, positions or Subset(self.positions)), copies)

    def after_layer(self, layer: int, x: Residuals, written: Iterable[Residuals]) -> Residuals:
        """The stream after a layer: `x`, plus what its heads have `written`, plus its MLP's output.

        `rounding.stored` widens the bounds by the rounding of each sum to float32.
        """
        ln_2, *mlp = (self._gpt.module(f"h.{layer}.{name}") for name in ("ln_2", "mlp.c_fc", "mlp.c_proj"))
        x = rounding.stored(x.plus(reduce(Residuals.plus, written)))
        x = x.plus(Residuals.of(rounding.mlp(x, ln_2, *mlp)))
        return rounding.stored(x)

    def written(self, layer: int, head: int, output: TableSum, moments: TableSum | None = None) -> Residuals:
        """What a head adds to the stream if it gives this output. The layer's bias counts as head 0's.

        `output` has only the head's `_coordinates`. `moments` are those of the result, if they are known
        already.
        """
        weight, bias = self._gpt.module(f"h.{layer}.attn.c_proj")
        rows = head * self._gpt.shape.head_width + self._coordinates(layer, _VALUE, head)
        return Residuals.of(rounding.linear(output, (weight, bias * (head == 0)), rows), moments)

    def _embedded(self, tokens: Subset, positions: Subset) -> Residuals:
        """The stream before layer 0: the sum of the embeddings of any of these tokens and positions."""
        token = Residuals.of(tokens.of(self._wte), tokens.of(self._token_moments))
        place = Residuals.of(positions.of(self._wpe), positions.of(self._place_moments))
        return rounding.stored(token.plus(place))

    def reading(self, column: int) -> Reading:
        """Prove that this column's head of layer 1 finds the latest writer, and bound what it outputs.

        It bounds the keys and values of every kind of token, proves the gap from the keys, and then gathers
        the values by the symbol that their token writes. ⟨begin⟩ counts as writing FRESH, the mark of an
        unwritten cell.
        """
        tokens, words = self.tokens, self._vocabulary.words
        cells = self._round(column, tokens.cells)
        # Every token before <limit> is a later word, or of one of the four shared kinds.
        streams = [self.after_layer_0([Subset(tokens.later, "word"), *cells], self._each_position)]
        streams += self._shared_streams
        keys = [self._projected(1, _KEY, column, each) for each in streams]
        values = [self._projected(1, _VALUE, column, each).by("word") for each in streams]
        del streams  # It is large, and the queries need as much room again.
        writes = [words[token].writes[column] for token in tokens.later]
        gap = self._least_gap(column, keys, np.array([w is not None for w in writes]), 0, self._context)
        leak = self._leak(gap, f"head {column} of layer 1 may miss the latest token that wrote its cell")

        # `values` has the order of `streams`: later words, ⟨begin⟩, input symbols, and then the rest.
        (by_word, of_begin, by_input, *_), everything = values, Boxes.stacked(values).hull()
        # For each symbol, this bounds the values of all tokens that write it. The input is only in column 0.
        written = {FRESH: of_begin}
        for number, symbol in enumerate(self._vocabulary.notation.alphabet):
            sources = [by_word.rows(np.array([write == symbol for write in writes]))]
            written[symbol] = Boxes.stacked(sources + [by_input.rows([number])] * (column == 0)).hull()
        # `readable` is the alphabet and FRESH. `blended` bounds any average of the values, and `attended` one
        # that has all but `leak` of its weight on a winner.
        winners = Boxes.stacked(written[symbol] for symbol in self._vocabulary.notation.readable)
        anything = rounding.blended(everything, self._context)
        return Reading(rounding.attended(winners, everything, leak), anything)

    def _round(self, column: int, cells: Indices) -> list[Subset]:
        """A round's cell tokens, from the last to the first. This column's is kept as the choice "cell"."""
        return [Subset(cells, "cell" if each == column else "") for each in reversed(range(self._columns))]

    def _look_back_head(self, head: int) -> tuple[Boxes, Boxes]:
        """Prove that this head of layer 0 attends `head + 1` tokens back, from every position.

        The result bounds its output, and the moments of what that adds to the stream. Both have a row for
        each token that may lie there.
        """
        x = self._embedded(Subset(self.tokens.all), self._each_position)
        queries, keys = (self._projected(0, part, head, x).by("position") for part in (_QUERY, _KEY))
        wanted = np.maximum(self.positions - head - 1, 0)
        # For each position, this bounds its best score on any key but the wanted one.
        rivals = queries.best_rivals(keys, wanted, self._deadline, causal=True)
        # `dot` gives the least score first. The rivals' log-sum-exp exceeds their best by log(context) at
        # most.
        gap = (queries.dot(keys.rows(wanted))[0] - rivals).min() - np.log(self._context)
        leak = self._leak(gap, f"head {head} of layer 0 may miss the token {head + 1} back")
        # The scores needed a row for each position. The values need one for each token instead.
        x = self._embedded(Subset(self.tokens.all, "token"), Subset(self.positions))
        values = self._projected(0, _VALUE, head, x).by("token")
        output = rounding.attended(values, values.hull(), leak)
        added = self.written(0, head, TableSum.of(output, "token")).vectors.by("token")
        return output, added.moments()

    def _least_gap(self, column: int, keys: Sequence[TableSum], writing: Mask, start: int, end: int) -> float:
        """A bound like `_writers_gap`, for which the range of positions is split if that is needed.

        A model that was compiled `soft`, to let gradients pass, rescales its queries at each position that is
        a power of two. So a range that starts at 0, and whose gap is too small, is split at the last such
        position, and the lesser of the two gaps counts.
        """
        # `middle` is the greatest power of two below `end`. The first query is at position k + 1, so a lower
        # half that ends by then would have none.
        gap, middle = self._writers_gap(column, keys, writing, start, end), 2 ** (end - 1).bit_length() // 2
        if rounding.leak(gap) < _MOST_LEAK or start or middle <= self._columns + 1:
            return gap
        halves = (middle, end), (0, middle)
        return float(np.min([self._least_gap(column, keys, writing, *half) for half in halves]))

    def _writers_gap(
        self, column: int, keys: Sequence[TableSum], writing: Mask, start: int, end: int
    ) -> float:
        """How far the latest writer's score is sure to lead the log-sum-exp of all other tokens' scores.

        That is for queries from position `start` up to `end`. `keys` has those of later words, ⟨begin⟩, input
        symbols and the other kinds of token. `writing` says which of the later words write in this column. A
        later word's keys have the choices "word", "cell" and "position".

        The rivals fall into groups, each with its entry in `gaps`: ⟨begin⟩, the earlier writers of the cell,
        and the tokens that did not write it. `a.best_rivals(b, own)` bounds each row's score on all rows of
        `b` but its own.
        """
        words, begin, inputs, *other_kinds = keys
        # `reached` is the range of cells that a head can get to before the position `end`.
        reached = self._vocabulary.notation._replace(context=end).cells
        cells, k = np.arange(len(reached)), self._columns
        cell_tokens = self._vocabulary.of_cell(reached.start) + cells
        # The query is a round's last cell token, so k places back is a word that leads to a state.
        window = [*self._round(column, cell_tokens), Subset(self.tokens.leading)]
        query_stream = self.after_layer_0(window, Subset(self.positions[start:end]))
        queries = self._projected(1, _QUERY, column, query_stream).by("cell")
        # `queries` and `by_cell`, the share of a word's key that its cell gives, have a row for each cell.
        any_query, by_cell = queries.hull(), words.choices["cell"].rows(cell_tokens - self.tokens.cells[0])
        begin_scores = queries.dot(begin.hull())
        begin_low, begin_high = begin_scores[0].min(), begin_scores[1].max()

        # A word's score is one part that depends on the two cells, and one that depends on its position.
        times, rest = words.choices["position"].rows(slice(end)), words.choices["word"].plus(words.fixed)
        written = by_cell.plus(rest.rows(writing).hull())
        (time_low, time_high), (cell_low, cell_high) = any_query.dot(times), queries.dot(written)
        # For each position, these bound the score of a word there that wrote the cell which is sought.
        low, high = time_low + cell_low.min(), time_high + cell_high.max()
        # The first losers are the words that wrote another cell. `keeping` has the words that write nothing.
        losers = [queries.best_rivals(written, cells, self._deadline).max() + time_high.max()]
        keeping = rest.rows(~writing).hull().plus(times.hull()).plus(by_cell.hull())
        non_writers = [keeping, *(each.hull() for each in other_kinds)]

        # A word that wrote the cell must beat ⟨begin⟩. The earliest word is at position k + 2.
        gaps = [low[k + 2 :].min(initial=np.inf) - begin_high]
        if column == 0:
            # The input's symbols are writers too, each of the cell that has its position's number.
            placed = inputs.by("position").rows(slice(FIRST_CELL, end))
            # For each cell, `own` is the row of `placed` that wrote it, or -1 for a cell left of the input.
            own = np.maximum(np.array(reached) - FIRST_CELL, -1)
            losers.append(queries.best_rivals(placed, own, self._deadline).max())
            input_low, input_high = queries.rows(own >= 0).dot(placed)
            gaps.append(input_low.min() - begin_high)
            high[FIRST_CELL:] = np.maximum(high[FIRST_CELL:], input_high)
        else:
            non_writers.append(inputs.hull())
        # A word must beat every earlier writer of its cell, which lies at least a round before it.
        gaps.append((low[k + 1 :] - np.logaddexp.accumulate(high)[: -k - 1]).min(initial=np.inf))
        # `losers` did not write the cell. They must lose to ⟨begin⟩, and so to any token that beats it.
        losers.append(any_query.dot(Boxes.stacked(non_writers))[1].max())
        gaps.append(begin_low - np.max(losers) - np.log(end))
        # Each gap bounds the attention of one group of rivals by exp(-gap), and those bounds add up.
        return float(-np.logaddexp.reduce(np.negative(gaps)))

    def _leak(self, gap: float, claim: str) -> float:
        """The leak that follows from a gap in scores. If it is too large, the proof fails with `claim`."""
        if not (gap > 0 and (leak := rounding.leak(gap)) < _MOST_LEAK):
            raise UnprovedError(claim)
        self.leak = max(self.leak, leak)
        return leak

    def _coordinates(self, layer: int, part: int, head: int) -> Indices:
        """The coordinates of a head that matter, for the `part` that is its query, its key or its value.

        For a value they are those that can be other than 0. A coordinate adds to a score only if it can be
        other than 0 in both the query and the key.
        """
        # `used` is [part, coordinate], and true where the projection has a weight or a bias other than 0.
        used = self._gpt.used[layer, :, head]
        return np.flatnonzero(used[_VALUE] if part == _VALUE else used[_QUERY] & used[_KEY])

    def _projected(self, layer: int, part: int, head: int, x: Residuals) -> TableSum:
        """Bounds on a head's queries, keys or values, in their `_coordinates`."""
        shape, (weight, bias) = self._gpt.shape, self._gpt.module(f"h.{layer}.attn.c_attn")
        columns = part * shape.width + head * shape.head_width + self._coordinates(layer, part, head)
        norm = self._gpt.module(f"h.{layer}.ln_1")
        bounds = rounding.normed_linear(x, norm, (weight[:, columns], bias[columns]))
        return rounding.scaled_queries(bounds, shape.head_width) if part == _QUERY else bounds
