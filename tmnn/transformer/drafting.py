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
    """The tokens after this prompt. The caller must stop at one that is misplaced, or fills the context.

    The tokens are also appended to `tokens`. The more of one draft is accepted, the longer the next may be.
    """
    decoder, drafter, accepted = Decoder(gpt), _Drafter(vocabulary, tokens), 0
    # A long prompt is fed in parts. Its last part goes in with the first draft.
    while len(tokens) - decoder.length > _MOST_AT_ONCE:
        decoder.feed(tokens[decoder.length : decoder.length + _MOST_AT_ONCE])
    while True:
        room = gpt.shape.context - len(tokens) - 1
        draft = drafter.draft(tokens, min(2 * accepted + _LEAST_DRAFT, _MOST_AT_ONCE - 1, room))
        # `chosen[i]` is the model's choice after the known tokens and the first i tokens of the draft.
        chosen = gpt.choices(decoder.feed(tokens[decoder.length :] + draft)[-1].stream[-len(draft) - 1 :])
        accepted = next((at for at, token in enumerate(draft) if token != chosen[at]), len(draft))
        yield from chosen[: accepted + 1]
        tokens += chosen[: accepted + 1]
        # This drops the keys of the rejected part of the draft. The newest token has not been fed yet.
        decoder.length = len(tokens) - 1


class _Drafter:
    """Guesses the next tokens by keeping track of the tape, and repeating the model's earlier choices."""

    def __init__(self, vocabulary: Vocabulary, prompt: Sequence[int]) -> None:
        self._vocabulary, self._words = vocabulary, vocabulary.words
        self._last_word = prompt.index(RUN)  # The position up to which it has learned
        # The input's symbols are written in column 0, in consecutive cells from the first.
        given = enumerate(prompt[FIRST_CELL : self._last_word], vocabulary.of_cell(FIRST_CELL))
        self._written: Written = {(0, cell): self._words[symbol].writes[0] for cell, symbol in given}
        # For each `_case` that has come up, this has the word that the model chose in it.
        self._word_after: dict[object, int] = {}

    def draft(self, tokens: list[int], most: int) -> list[int]:
        """Guess up to `most` tokens to follow these. It ends early at a case that has not come up before."""
        columns = self._vocabulary.notation.columns
        # First learn from each round that the model has completed since the last call.
        while self._last_word + columns + 1 < len(tokens):
            before, *cells, word = tokens[self._last_word : self._last_word + columns + 2]
            self._word_after[self._case(before, cells, self._written)] = word
            self._write(word, cells, self._written)
            self._last_word += columns + 1

        cell_tokens = range(len(self._words), len(self._vocabulary))
        text, written = tokens.copy(), self._written.copy()
        for position in range(len(tokens), len(tokens) + most):
            # A round is a cell token for each column, and then a word. So `column == columns` means that a
            # word is due. Either way, `word` is the word that ended the round before.
            column = (position - self._last_word - 1) % (columns + 1)
            word = text[-column - 1]
            if column == columns:
                if (token := self._word_after.get(self._case(word, text[-columns:], written))) is None:
                    break
                self._write(token, text[-columns:], written)
            elif word == RUN:
                # In the first round every head is on the first cell. Later, its cell is the last round's plus
                # the move.
                token = self._vocabulary.of_cell(FIRST_CELL)
            elif (token := text[-columns - 1] + SHIFTS[self._words[word].moves[column]]) not in cell_tokens:
                break
            text.append(token)
        return text[len(tokens) :]

    def _case(self, before: int, cells: list[int], written: Written) -> object:
        """What decides a word: the state after the word `before`, and the symbol in each cell, or None."""
        return self._words[before].next, *map(written.get, enumerate(cells))

    def _write(self, word: int, cells: list[int], written: Written) -> None:
        """Record in `written` what this word writes in these cells, of which there is one for each column."""
        for place, symbol in zip(enumerate(cells), self._words[word].writes, strict=True):
            if symbol is not None:
                written[place] = symbol
