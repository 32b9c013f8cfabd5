"""Where each head attends, in every transcript that has the right form.

Head d of layer 0 attends d tokens back. So after that layer, a token's stream depends only on its position
and its *window*: itself and the k tokens before it. Head j of layer 1, from a round's last cell, attends to
the latest token that wrote in column j's cell, or to ⟨begin⟩ if there is none.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from tmnn.targets.transformer.gpt2 import Gpt2
from tmnn.targets.transformer.proof import rounding
from tmnn.targets.transformer.proof.bounds import (
    Boxes,
    Deadline,
    Indices,
    Sum,
    UnprovedError,
    best_rivals,
    dots,
)
from tmnn.targets.transformer.vocabulary import BEGIN, RUN, Vocabulary
from tmnn.targets.transformer.words import FIRST_CELL, FRESH

_MOST_LEAK = 0.01
_QUERY, _KEY, _VALUE = range(3)


class Among(NamedTuple):
    """Some tokens or positions. With a `choice`, the bounds have a row for each, or for each set of them."""

    members: Indices | list[Indices]
    choice: str = ""

    def of(self, table: Boxes) -> Sum:
        if isinstance(self.members, list):
            return Sum.of(Boxes.stacked(table.rows(each).hull() for each in self.members), self.choice)
        return Sum.of(table.rows(self.members), self.choice)


class TokenKinds:
    """The kinds of token. `later` has the words that may follow a round's cells."""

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
    """Building one proves the claim about layer 0. `leak` bounds that of every head proved so far."""

    def __init__(self, gpt: Gpt2, vocabulary: Vocabulary, deadline: Deadline) -> None:
        self._gpt, self._vocabulary, self._deadline = gpt, vocabulary, deadline
        self._columns, self._context = gpt.shape.heads, gpt.shape.context
        self._embeddings = Boxes.exactly(gpt.parameters["wte.weight"])
        self._places = Boxes.exactly(gpt.parameters["wpe.weight"])
        self.tokens, self.positions, self.leak = TokenKinds(vocabulary), np.arange(self._context), 0.0
        self._copies = [self._look_back(head) for head in range(self._columns)]
        begin, before = Among(np.array([BEGIN])), [Among(self.tokens.before_run)] * self._columns
        # The streams of ⟨begin⟩, of an input symbol, of <run> and of a cell are alike for every column.
        self._shared_streams = [
            self.after_layer_0([begin] * (self._columns + 1), Among(self.positions[:1])),
            self.after_layer_0(
                [Among(self.tokens.symbols, "word"), *before], Among(self.positions, "position")
            ),
            self.after_layer_0([Among(np.array([RUN])), *before]),
            self.after_layer_0([Among(self.tokens.cells), *[Among(self.tokens.all)] * self._columns]),
        ]

    def after_layer_0(self, window: Sequence[Among], positions: Among | None = None) -> Sum:
        """`window` has the token itself, and then those before it. Before ⟨begin⟩ lies ⟨begin⟩ again."""
        self._deadline.enforce()
        own, *behind = window
        x = rounding.rounded(
            own.of(self._embeddings).plus((positions or Among(self.positions)).of(self._places))
        )
        return self.after_layer(
            0, x, [among.of(copy) for among, copy in zip(behind, self._copies, strict=True)]
        )

    def after_layer(self, layer: int, x: Sum, outputs: Sequence[Sum]) -> Sum:
        """The stream after a layer whose heads give these outputs."""
        ln_2, c_proj, *mlp = (
            self._gpt.module(f"h.{layer}.{name}")
            for name in ("ln_2", "attn.c_proj", "mlp.c_fc", "mlp.c_proj")
        )
        joined = reduce(Sum.plus, (self._in_its_place(*each) for each in enumerate(outputs)))
        x = rounding.rounded(x.plus(rounding.linear(joined, c_proj)))
        return rounding.rounded(x.plus(rounding.mlp(x, ln_2, *mlp)))

    def reading(self, column: int) -> Reading:
        """Prove the claim about a head of layer 1."""
        tokens, words, k = self.tokens, self._vocabulary.words, self._columns
        cells = [Among(tokens.cells, "cell" * (each == column)) for each in reversed(range(k))]
        # Every token before <limit> is a later word, or of one of the four shared kinds.
        later_words = self.after_layer_0(
            [Among(tokens.later, "word"), *cells], Among(self.positions, "position")
        )
        streams = [later_words, *self._shared_streams]
        writes = [words[token].writes[column] for token in tokens.later]
        asking = self.after_layer_0([*cells, Among(tokens.leading)])
        queries, keys = self._queries_and_keys(1, column, asking, streams)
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

    def _look_back(self, head: int) -> Boxes:
        """What a head of layer 0 gives, for each token that may lie that far back."""
        x = rounding.rounded(Sum.of(self._embeddings).plus(Sum.of(self._places, "position")))
        asking, (answering,) = self._queries_and_keys(0, head, x, [x])
        queries, keys = asking.by("position"), answering.by("position")
        wanted = np.maximum(self.positions - head - 1, 0)
        rivals = best_rivals(queries, keys, wanted, self._deadline, causal=True)
        gap = (dots(queries, keys.rows(wanted))[0] - rivals).min()
        leak = self._leak(gap, f"head {head} of layer 0 may miss the token {head + 1} back")
        x = rounding.rounded(Sum.of(self._embeddings, "token").plus(Sum.of(self._places)))
        values = self._projected(0, _VALUE, head, x).by("token")
        return rounding.attended(values, values.hull(), leak)

    def _writers_gap(self, column: int, queries: Boxes, keys: Sequence[Sum], writing: np.ndarray) -> float:
        """By how much the right token's score beats every other's. `queries` has a row for each cell."""
        words, begin, inputs, *idle = keys
        any_query, cells, k = queries.hull(), np.arange(len(queries.middle)), self._columns
        begin_scores = dots(queries, begin.hull())
        begin_low, begin_high = begin_scores[0].min(), begin_scores[1].max()

        # A word's score is one part that depends on the two cells, and one that depends on its position.
        times, rest = words.choices["position"], words.choices["word"].plus(words.fixed)
        written = words.choices["cell"].plus(rest.rows(writing).hull())
        (time_low, time_high), (cell_low, cell_high) = dots(any_query, times), dots(queries, written)
        low, high = time_low + cell_low.min(), time_high + cell_high.max()
        losers = [best_rivals(queries, written, cells, self._deadline).max() + time_high.max()]
        silent = rest.rows(~writing).hull().plus(times.hull()).plus(words.choices["cell"].hull())
        idlers = [silent, *(each.hull() for each in idle)]

        gaps = [low[k + 2 :].min(initial=np.inf) - begin_high]
        if column == 0:
            placed = inputs.by("position").rows(slice(FIRST_CELL, None))
            own = np.maximum(np.array(self._vocabulary.notation.cells) - FIRST_CELL, -1)
            losers.append(best_rivals(queries, placed, own, self._deadline).max())
            input_low, input_high = dots(queries.rows(own >= 0), placed)
            gaps.append(input_low.min() - begin_high)
            high[FIRST_CELL:] = np.maximum(high[FIRST_CELL:], input_high)
        else:
            idlers.append(inputs.hull())
        # A word comes a whole round after any other writer. Any writer that wins has beaten ⟨begin⟩.
        gaps.append((low[k + 1 :] - np.maximum.accumulate(high)[: -k - 1]).min(initial=np.inf))
        losers.append(dots(any_query, Boxes.stacked(idlers))[1].max())
        return float(np.min([*gaps, begin_low - np.max(losers)]))

    def _leak(self, gap: float, claim: str) -> float:
        if not (gap > 0 and (leak := rounding.leak(gap, self._context)) < _MOST_LEAK):
            raise UnprovedError(claim)
        self.leak = max(self.leak, leak)
        return leak

    def _queries_and_keys(
        self, layer: int, head: int, asking: Sum, answering: Sequence[Sum]
    ) -> tuple[Sum, list[Sum]]:
        """Only the coordinates in which both can be other than 0."""
        shape, used = self._gpt.shape, self._gpt.used(layer)
        live = np.flatnonzero(used[_QUERY, head] & used[_KEY, head])
        queries = rounding.scaled_queries(
            self._projected(layer, _QUERY, head, asking, live), shape.head_width
        )
        return queries, [self._projected(layer, _KEY, head, each, live) for each in answering]

    def _projected(self, layer: int, part: int, head: int, x: Sum, chosen: Indices | None = None) -> Sum:
        shape, (weight, bias) = self._gpt.shape, self._gpt.module(f"h.{layer}.attn.c_attn")
        within = np.arange(shape.head_width) if chosen is None else chosen
        columns = part * shape.width + head * shape.head_width + within
        return rounding.normed_linear(
            x, self._gpt.module(f"h.{layer}.ln_1"), (weight[:, columns], bias[columns])
        )

    def _in_its_place(self, head: int, output: Sum) -> Sum:
        width = self._gpt.shape.head_width
        padding = (0, 0), (head * width, (self._columns - 1 - head) * width)
        return output.each(lambda table: Boxes(*(np.pad(array, padding) for array in table)))
