"""Running a transformer: greedy decoding, with the configurations read off the tokens. A tick is a token.

The tapes that a trace shows are what the words have written, with the heads where the cell tokens say. The
output is what the model prints after its verdict, just as another program would show it.

A *draft* guesses the next tokens. One pass over it gives the model's own choice at each of its places, which
is right for as long as the draft was. Only those choices come out, so a bad draft costs only time.

The guess is that the model goes on as it has so far: where a state and what the heads read come again, so
does the word. The machine's rules have no part in it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tmnn.diagnostics import counted, quoted
from tmnn.model.advice import advice_stack, with_advice_counted
from tmnn.model.lowering import Lowering, StepCounter
from tmnn.model.runs import Run
from tmnn.model.tapes import Configuration, Progress, Result, Stacks, Stop, UndecodableError, Verdict
from tmnn.transformer.gpt2 import OVERFLOW, Decoder, Gpt2
from tmnn.transformer.transcript import FIRST_CELL, SHIFTS, Word
from tmnn.transformer.vocabulary import RUN, Vocabulary

_VERDICTS: dict[str, Verdict] = {"accept": "accept", "reject": "reject", "halt": "halt"}
# Printing passes each cell of the first tape at most three times, and takes a few rounds more.
_PASSES, _SPARE_ROUNDS = 3, 8
_LEAST_DRAFT, _MOST_AT_ONCE = 16, 256

# The symbol that was last written, by column and cell token
Written = dict[tuple[int, int], str | None]


class _ContextFullError(Exception):
    """The run needs a token for which the context has no room."""


class TransformerRun(Run):
    """`tokens` has the prompt and all that the model has generated so far."""

    def __init__(
        self,
        gpt: Gpt2,
        vocabulary: Vocabulary,
        stacks: Stacks,
        advice_tape: int | None,
        lowering: Lowering,
        progress: Progress | None,
    ) -> None:
        self._vocabulary, self._notation = vocabulary, vocabulary.notation
        self._advice_tape, self._progress = advice_tape, progress
        self.tick, self._counter = 0, StepCounter(lowering, stacks)
        # For each column, the symbol in each written cell, and the head's cell. No heads means not loaded.
        self._columns: list[dict[int, str]] = [{} for _ in range(self._notation.columns)]
        self._heads: list[int] = []
        self._state: str | None = None
        # The next word to apply. Once loaded, that of the step that begins.
        self._word = vocabulary.words[RUN]
        self._fault: UndecodableError | None = None
        self._printed = self._advice = ""
        self._read = 0  # How many of `tokens` have been interpreted
        self.tokens = vocabulary.prompt(stacks) or []
        self.stop = None if self.tokens else Stop.LIMIT
        self._generated = _greedy_tokens(gpt, vocabulary, self.tokens.copy())

    @property
    def steps(self) -> int:
        return max(self._counter.steps, 0)

    def seek(self, step: int, max_steps: int) -> bool:
        """Decode up to a step. After a misplaced token this is True, and `configuration` then raises."""
        try:
            while not (self.stop or self._fault):
                if not self._heads:
                    self._load()
                elif self._counter.steps < step:
                    self._advance()
                else:
                    break
        except _ContextFullError:
            self.stop = Stop.LIMIT
        except UndecodableError as fault:
            self._fault, self.tick = fault, len(self.tokens)
        return not self.stop

    def configuration(self) -> Configuration:
        if self._fault:
            raise self._fault
        if not self._heads:
            raise UndecodableError("the input does not fit the context")
        # A stack runs rightwards from its head. A tape gives two stacks: its left half, and then its right.
        ways = (1,) if self._notation.stacks else (-1, 1)
        stacks = [self._symbols_from(column, way) for column in self._notation.order for way in ways]
        return Configuration(self._state, tuple(stacks))

    def verdict(self) -> Verdict:
        return _VERDICTS[self._word.role]

    def finish(self, max_steps: int) -> Result:
        if self.seek(max_steps, max_steps) and self._word.role == "step":
            at_limit = self._result()
            # Inner states may still lead to a halt without completing another step.
            if not self._counter.lowering.inner or self.seek(max_steps + 1, max_steps):
                return at_limit
        self.seek(max_steps + 1, max_steps)
        return self._result()

    def _result(self) -> Result:
        """How the run stands now: at a misplaced token, at a halt, or at the limit of steps or context.

        After a halt, the first tape is what the model has printed, and not what its words have written.
        """
        blank, steps = self._notation.alphabet[0], self.steps
        if self._fault:
            return Result.undecodable(self._fault.at(self.tick), self.tick, blank)
        when = counted(steps, "step") + ", before the tape is printed" * (self._word.role in _VERDICTS)
        hint = "compile with a larger --context"
        full = f"the context of {self._notation.context:,} tokens is full after {when}; {hint}"
        if not self._heads:
            return Result(Stop.LIMIT, None, 0, 0, (), blank, full)
        reached = self.configuration()
        verdict = self.verdict() if self.halted else Stop.LIMIT
        result = self._counter.lowering.named(Result.reached(verdict, reached, steps, self.tick, blank))
        if self.halted:
            result = replace(result, tapes=(self._printed.strip(blank), *result.tapes[1:]))
        elif self.out_of_room:
            result = replace(result, ticks=len(self.tokens), error=full)
        if self._advice_tape:
            return with_advice_counted(result, reached.stacks, self._advice_tape, self._advice)
        return result

    def _load(self) -> None:
        """Put the prompt's input on the tapes, and decode up to the first step."""
        start = self.tokens.index(RUN)
        for cell in range(FIRST_CELL, start):
            self._columns[0][cell] = self._vocabulary.texts[self.tokens[cell]]
        self._read, prompt_end = start + 1, len(self.tokens) - self._notation.columns
        # Further rounds of the prompt fill the other columns. Its last cells, if any, place the heads.
        while self._read < prompt_end:
            self._write(*self._next_round("chore"))
        self._arrive()
        if self._advice_tape:
            self._advice = self.configuration().stacks[advice_stack(self._advice_tape)]

    def _advance(self) -> None:
        """Take the step that begins; or, at a verdict, decode the printed tape and halt."""
        if self._word.role == "limit":
            raise _ContextFullError
        if self._word.role in _VERDICTS:
            self._print()
            self.stop, self.tick = Stop.HALT, len(self.tokens)
            return
        self._arrive()
        if self._progress:
            self._progress(self.steps, self.tick)

    def _arrive(self) -> None:
        """Apply the next word and any bookkeeping after it, and decode up to the next step's word.

        If the context fills up on the way, the configuration stays as it was.
        """
        rounds = [(self._heads, word := self._word)]
        while word.next and word.next.task != "machine":
            heads, word = self._next_round("chore")
            rounds.append((heads, word))
        assert word.next
        # The cells complete the configuration, even if <limit> then takes the place of the next step's word.
        heads, following = self._next_round("step", "limit", *_VERDICTS)
        for each in rounds:
            self._write(*each)
        self._heads, self._state, self._word, self.tick = heads, word.next.name, following, self._read - 1
        self._counter.arrive(self._state)

    def _print(self) -> None:
        """Decode up to ⟨end⟩, and collect the symbols that the model prints."""
        for _ in range(_PASSES * sum(map(len, self._columns[:2])) + _SPARE_ROUNDS):
            _, word = self._next_round("chore", "symbol", "end")
            if word.role == "end":
                return
            if word.role == "symbol":
                self._printed += self._vocabulary.text(word)
        raise UndecodableError("the model is still printing, which is more than the tape holds")

    def _write(self, heads: list[int], word: Word) -> None:
        """Put what a word writes in these cells, one for each column. Before loading there are none."""
        for cells, head, symbol in zip(self._columns, heads, word.writes, strict=False):
            if symbol is not None:
                cells[head] = symbol

    def _symbols_from(self, column: int, direction: int) -> str:
        """A column's symbols left of its head, or from the head rightwards, less trailing blanks."""
        cells, start = self._columns[column], self._heads[column] + min(direction, 0)
        blank, last = self._notation.alphabet[0], (max if direction > 0 else min)(cells, default=start)
        return "".join(cells.get(at, blank) for at in range(start, last + direction, direction)).rstrip(blank)

    def _next_round(self, *roles: str) -> tuple[list[int], Word]:
        """A cell for each column, and then a word that has one of these roles."""
        cells = []
        for _ in self._columns:
            if isinstance(cell := self._next(), Word):
                raise self._misplaced("a cell")
            cells.append(cell)
        if not isinstance(word := self._next("limit" in roles), Word) or word.role not in roles:
            raise self._misplaced("a step or a verdict" if "step" in roles else "another word")
        return cells, word

    def _misplaced(self, wanted: str) -> UndecodableError:
        text = self._vocabulary.texts[self.tokens[-1]]
        return UndecodableError(f"the model writes {quoted(text)} where {wanted} belongs")

    def _next(self, may_be_limit: bool = False) -> Word | int:
        """The next word or cell of the transcript. Past the prompt, the model generates it."""
        if self._read == len(self.tokens):
            self._generate()
        token = self.tokens[self._read]
        self._read += 1
        if token == self._vocabulary.limit and not may_be_limit:
            raise _ContextFullError
        return self._vocabulary.meaning(token)

    def _generate(self) -> None:
        """Append the token with the greatest logit. <limit> belongs at the last position, and only there."""
        room, limit = self._notation.context - len(self.tokens), self._vocabulary.limit
        if not room:
            raise _ContextFullError
        if (token := next(self._generated)) == OVERFLOW:
            raise UndecodableError("the logits overflow")
        self.tokens.append(token)
        if token == limit and room > 1:
            raise UndecodableError("the model writes `<limit>` while the context has room")
        if limit not in (None, token) and room == 1:
            raise self._misplaced("`<limit>`")


def _greedy_tokens(gpt: Gpt2, vocabulary: Vocabulary, tokens: list[int]) -> Iterator[int]:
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
