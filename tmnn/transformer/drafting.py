"""Greedy decoding, many tokens to a pass.

A *draft* guesses the next tokens. One pass over it gives the model's own choice at each of its places, which
is right for as long as the draft was. Only those choices come out, so a bad draft costs only time.

The guess is that the model goes on as it has so far: where a state and what the heads read come again, so
does the word. The machine's rules have no part in it.
"""

from collections.abc import Iterator, Sequence

from tmnn.transformer.gpt2 import Decoder, Gpt2
from tmnn.transformer.transcript import FIRST_CELL, SHIFTS
from tmnn.transformer.vocabulary import RUN, Vocabulary

_LEAST_DRAFT, _MOST_AT_ONCE = 16, 256

# The symbol that was last written, by column and cell token
Written = dict[tuple[int, int], str | None]


def greedy_tokens(gpt: Gpt2, vocabulary: Vocabulary, tokens: list[int]) -> Iterator[int]:
    """The tokens after this prompt. The caller must stop at one that is misplaced, or fills the context."""
    decoder, drafter, right = Decoder(gpt), _Drafter(vocabulary, tokens), 0
    while len(tokens) - decoder.length > _MOST_AT_ONCE:
        decoder.feed(tokens[decoder.length : decoder.length + _MOST_AT_ONCE])
    while True:
        room = gpt.shape.context - len(tokens) - 1
        draft = drafter.draft(tokens, min(2 * right + _LEAST_DRAFT, _MOST_AT_ONCE - 1, room))
        chosen = gpt.choices(decoder.feed(tokens[decoder.length :] + draft)[-1].stream[-len(draft) - 1 :])
        right = next((at for at, token in enumerate(draft) if token != chosen[at]), len(draft))
        yield from chosen[: right + 1]
        tokens += chosen[: right + 1]
        decoder.length = len(tokens) - 1


class _Drafter:
    def __init__(self, vocabulary: Vocabulary, prompt: Sequence[int]) -> None:
        self._vocabulary, self._words = vocabulary, vocabulary.words
        self._last_word = prompt.index(RUN)  # The position up to which it has learned
        given = enumerate(prompt[FIRST_CELL : self._last_word], vocabulary.of_cell(FIRST_CELL))
        self._written: Written = {(0, cell): self._words[symbol].writes[0] for cell, symbol in given}
        self._seen: dict[object, int] = {}

    def draft(self, tokens: list[int], most: int) -> list[int]:
        """It ends early at a case that the model has not been seen in."""
        columns = self._vocabulary.notation.columns
        while self._last_word + columns + 1 < len(tokens):
            before, *cells, word = tokens[self._last_word : self._last_word + columns + 2]
            self._seen[self._case(before, cells, self._written)] = word
            self._write(word, cells, self._written)
            self._last_word += columns + 1

        cell_tokens = range(len(self._words), len(self._vocabulary))
        text, written = tokens.copy(), self._written.copy()
        for position in range(len(tokens), len(tokens) + most):
            column = (position - self._last_word - 1) % (columns + 1)
            word = text[-column - 1]
            if column == columns:
                if (token := self._seen.get(self._case(word, text[-columns:], written))) is None:
                    break
                self._write(token, text[-columns:], written)
            elif word == RUN:
                token = self._vocabulary.of_cell(FIRST_CELL)
            elif (token := text[-columns - 1] + SHIFTS[self._words[word].moves[column]]) not in cell_tokens:
                break
            text.append(token)
        return text[len(tokens) :]

    def _case(self, before: int, cells: list[int], written: Written) -> object:
        return self._words[before].next, *map(written.get, enumerate(cells))

    def _write(self, word: int, cells: list[int], written: Written) -> None:
        for place, symbol in zip(enumerate(cells), self._words[word].writes, strict=True):
            if symbol is not None:
                written[place] = symbol
