"""Where each head attends, in every transcript that has the right form.

Head d of layer 0 attends d tokens back. So after that layer, a token's stream depends only on its position
and its *window*: itself and the k tokens before it. Head j of layer 1, from a round's last cell, attends to
the latest token that wrote in column j's cell, or to ⟨begin⟩ if there is none.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from tmnn.checking.provable import Deadline, UnprovedError
from tmnn.transformer.gpt2 import Gpt2
from tmnn.transformer.proof import rounding
from tmnn.transformer.proof.intervals import Boxes, Indices, TableSum, dot_bounds, max_rival_scores
from tmnn.transformer.transcript import FIRST_CELL, FRESH
from tmnn.transformer.vocabulary import BEGIN, RUN, Vocabulary

_MOST_LEAK = 0.01
_QUERY, _KEY, _VALUE = range(3)


class Subset(NamedTuple):
    """Some tokens or positions, which are rows of a table.

    Without a `choice`, one box bounds them all. With one, the bounds keep a row for each member under that
    name, and a member may itself be a set of rows.
    """

    members: Indices | list[Indices]
    choice: str = ""

    def of(self, table: Boxes) -> TableSum:
        if isinstance(self.members, list):
            return TableSum.of(Boxes.stacked(table.rows(each).hull() for each in self.members), self.choice)
        return TableSum.of(table.rows(self.members), self.choice)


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
        self._gpt, self._vocabulary, self._deadline = gpt, vocabulary, deadline
        self._columns, self._context = gpt.shape.heads, gpt.shape.context
        self._embeddings = Boxes.exactly(gpt.parameters["wte.weight"])
        self._places = Boxes.exactly(gpt.parameters["wpe.weight"])
        self.tokens, self.positions, self.leak = TokenKinds(vocabulary), np.arange(self._context), 0.0
        self._copies = [self._look_back_head(head) for head in range(self._columns)]
        begin, before = Subset(np.array([BEGIN])), [Subset(self.tokens.before_run)] * self._columns
        # The streams of ⟨begin⟩, of an input symbol, of <run> and of a cell are alike for every column.
        self._shared_streams = [
            self.after_layer_0([begin] * (self._columns + 1), Subset(self.positions[:1])),
            self.after_layer_0(
                [Subset(self.tokens.symbols, "word"), *before], Subset(self.positions, "position")
            ),
            self.after_layer_0([Subset(np.array([RUN])), *before]),
            self.after_layer_0([Subset(self.tokens.cells), *[Subset(self.tokens.all)] * self._columns]),
        ]

    def after_layer_0(self, window: Sequence[Subset], positions: Subset | None = None) -> TableSum:
        """Bounds on a token's residual stream after layer 0, at any of these positions.

        `window` has the candidates for the token itself, and then for each of the k tokens before it. Near
        the start, ⟨begin⟩ stands in for the tokens before it.
        """
        self._deadline.enforce()
        own, *behind = window
        x = rounding.rounded(
            own.of(self._embeddings).plus((positions or Subset(self.positions)).of(self._places))
        )
        return self.after_layer(
            0, x, [among.of(copy) for among, copy in zip(behind, self._copies, strict=True)]
        )

    def after_layer(self, layer: int, x: TableSum, outputs: Sequence[TableSum]) -> TableSum:
        """The stream after a layer whose heads give these outputs."""
        ln_2, c_proj, *mlp = (
            self._gpt.module(f"h.{layer}.{name}")
            for name in ("ln_2", "attn.c_proj", "mlp.c_fc", "mlp.c_proj")
        )
        joined = reduce(TableSum.plus, (self._padded_to_width(*each) for each in enumerate(outputs)))
        x = rounding.rounded(x.plus(rounding.linear(joined, c_proj)))
        return rounding.rounded(x.plus(rounding.mlp(x, ln_2, *mlp)))

    def reading(self, column: int) -> Reading:
        """Prove that this column's head of layer 1 finds the latest writer, and bound what it outputs."""
        tokens, words, k = self.tokens, self._vocabulary.words, self._columns
        cells = [Subset(tokens.cells, "cell" * (each == column)) for each in reversed(range(k))]
        # Every token before <limit> is a later word, or of one of the four shared kinds.
        later_words = self.after_layer_0(
            [Subset(tokens.later, "word"), *cells], Subset(self.positions, "position")
        )
        streams = [later_words, *self._shared_streams]
        writes = [words[token].writes[column] for token in tokens.later]
        query_stream = self.after_layer_0([*cells, Subset(tokens.leading)])
        queries, keys = self._queries_and_keys(1, column, query_stream, streams)
        gap = self._writers_gap(column, queries.by("cell"), keys, np.array([w is not None for w in writes]))
        leak = self._leak(gap, f"head {column} of layer 1 may miss the latest token that wrote its cell")

        later, first, given, *_ = values = [self._projected(1, _VALUE, column, each) for each in streams]
        everything = Boxes.stacked(each.hull() for each in values).hull()
        written = {FRESH: first.hull()}
        by_input, by_word = given.by("word"), later.by("word")
        for number, symbol in enumerate(self._vocabulary.notation.alphabet):
            sources = [by_word.rows(np.array([write == symbol for write in writes]))]
            written[symbol] = Boxes.stacked(sources + [by_input.rows([number])] * (column == 0)).hull()
        winners = Boxes.stacked(written[symbol] for symbol in self._vocabulary.notation.readable)
        return Reading(
            rounding.attended(winners, everything, leak), rounding.blended(everything, self._context)
        )

    def _look_back_head(self, head: int) -> Boxes:
        """Prove that this head of layer 0 attends `head + 1` tokens back, from every position.

        The result bounds its output, with a row for each token that may lie there.
        """
        x = rounding.rounded(TableSum.of(self._embeddings).plus(TableSum.of(self._places, "position")))
        all_queries, (all_keys,) = self._queries_and_keys(0, head, x, [x])
        queries, keys = all_queries.by("position"), all_keys.by("position")
        wanted = np.maximum(self.positions - head - 1, 0)
        rivals = max_rival_scores(queries, keys, wanted, self._deadline, causal=True)
        gap = (dot_bounds(queries, keys.rows(wanted))[0] - rivals).min()
        leak = self._leak(gap, f"head {head} of layer 0 may miss the token {head + 1} back")
        x = rounding.rounded(TableSum.of(self._embeddings, "token").plus(TableSum.of(self._places)))
        values = self._projected(0, _VALUE, head, x).by("token")
        return rounding.attended(values, values.hull(), leak)

    def _writers_gap(
        self, column: int, queries: Boxes, keys: Sequence[TableSum], writing: np.ndarray
    ) -> float:
        """A lower bound on how far the latest writer's score leads every other token's.

        `queries` has a row for each cell. `keys` has those of later words, ⟨begin⟩, input symbols and the
        other kinds of token, and `writing` says which of the later words write in this column.
        """
        words, begin, inputs, *other_kinds = keys
        any_query, cells, k = queries.hull(), np.arange(len(queries.middle)), self._columns
        begin_scores = dot_bounds(queries, begin.hull())
        begin_low, begin_high = begin_scores[0].min(), begin_scores[1].max()

        # A word's score is one part that depends on the two cells, and one that depends on its position.
        times, rest = words.choices["position"], words.choices["word"].plus(words.fixed)
        written = words.choices["cell"].plus(rest.rows(writing).hull())
        (time_low, time_high), (cell_low, cell_high) = (
            dot_bounds(any_query, times),
            dot_bounds(queries, written),
        )
        low, high = time_low + cell_low.min(), time_high + cell_high.max()
        losers = [max_rival_scores(queries, written, cells, self._deadline).max() + time_high.max()]
        keeping = rest.rows(~writing).hull().plus(times.hull()).plus(words.choices["cell"].hull())
        non_writers = [keeping, *(each.hull() for each in other_kinds)]

        # A word that wrote the cell must beat ⟨begin⟩. The earliest word is at position k + 2.
        gaps = [low[k + 2 :].min(initial=np.inf) - begin_high]
        if column == 0:
            # The input's symbols are writers too, each of the cell that has its position's number.
            placed = inputs.by("position").rows(slice(FIRST_CELL, None))
            own = np.maximum(np.array(self._vocabulary.notation.cells) - FIRST_CELL, -1)
            losers.append(max_rival_scores(queries, placed, own, self._deadline).max())
            input_low, input_high = dot_bounds(queries.rows(own >= 0), placed)
            gaps.append(input_low.min() - begin_high)
            high[FIRST_CELL:] = np.maximum(high[FIRST_CELL:], input_high)
        else:
            non_writers.append(inputs.hull())
        # A word must beat every earlier writer of its cell, which lies at least a round before it.
        gaps.append((low[k + 1 :] - np.maximum.accumulate(high)[: -k - 1]).min(initial=np.inf))
        # `losers` did not write the cell. They must lose to ⟨begin⟩, and so to any token that beats it.
        losers.append(dot_bounds(any_query, Boxes.stacked(non_writers))[1].max())
        return float(np.min([*gaps, begin_low - np.max(losers)]))

    def _leak(self, gap: float, claim: str) -> float:
        """The leak that follows from a gap in scores. If it is too large, the proof fails with `claim`."""
        if not (gap > 0 and (leak := rounding.leak(gap, self._context)) < _MOST_LEAK):
            raise UnprovedError(claim)
        self.leak = max(self.leak, leak)
        return leak

    def _queries_and_keys(
        self, layer: int, head: int, query_stream: TableSum, key_streams: Sequence[TableSum]
    ) -> tuple[TableSum, list[TableSum]]:
        """Bounds on a head's queries and keys, in the coordinates where both can be other than 0."""
        shape, used = self._gpt.shape, self._gpt.used(layer)
        live = np.flatnonzero(used[_QUERY, head] & used[_KEY, head])
        queries = rounding.scaled_queries(
            self._projected(layer, _QUERY, head, query_stream, live), shape.head_width
        )
        return queries, [self._projected(layer, _KEY, head, each, live) for each in key_streams]

    def _projected(
        self, layer: int, part: int, head: int, x: TableSum, chosen: Indices | None = None
    ) -> TableSum:
        """Bounds on a head's queries, keys or values, in all its coordinates or only those `chosen`."""
        shape, (weight, bias) = self._gpt.shape, self._gpt.module(f"h.{layer}.attn.c_attn")
        within = np.arange(shape.head_width) if chosen is None else chosen
        columns = part * shape.width + head * shape.head_width + within
        return rounding.normed_linear(
            x, self._gpt.module(f"h.{layer}.ln_1"), (weight[:, columns], bias[columns])
        )

    def _padded_to_width(self, head: int, output: TableSum) -> TableSum:
        """Put a head's output in its own columns of the heads' joint output, with zeros elsewhere."""
        width = self._gpt.shape.head_width
        padding = (0, 0), (head * width, (self._columns - 1 - head) * width)
        return output.each(lambda table: Boxes(*(np.pad(array, padding) for array in table)))
