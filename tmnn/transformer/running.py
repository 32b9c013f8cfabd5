"""Running a transformer: greedy decoding, with the configurations read off the tokens. A tick is a token.

The tapes that a trace shows are what the words have written, with the heads where the cell tokens say. The
output is what the model prints after its verdict, just as another program would show it.
"""

from dataclasses import replace

from tmnn.diagnostics import counted, quoted
from tmnn.model.advice import advice_stack, with_advice_counted
from tmnn.model.lowering import Lowering, StepCounter
from tmnn.model.runs import Run
from tmnn.model.tapes import Configuration, Progress, Result, Stacks, Stop, UndecodableError, Verdict
from tmnn.transformer.drafting import greedy_tokens
from tmnn.transformer.gpt2 import OVERFLOW, Gpt2
from tmnn.transformer.transcript import FIRST_CELL, Word
from tmnn.transformer.vocabulary import RUN, Vocabulary

_VERDICTS: dict[str, Verdict] = {"accept": "accept", "reject": "reject", "halt": "halt"}
# Printing passes each cell of the first tape at most three times, and takes a few rounds more.
_PASSES, _SPARE_ROUNDS = 3, 8


class _ContextFullError(Exception):
    pass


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
        self._columns: list[dict[int, str]] = [{} for _ in range(self._notation.columns)]
        self._heads: list[int] = []
        self._state: str | None = None
        self._word = vocabulary.words[
            RUN
        ]  # The next word to apply. Once loaded, that of the step that begins.
        self._fault: UndecodableError | None = None
        self._printed = self._advice = ""
        self._read = 0  # How many of `tokens` have been interpreted
        self.tokens = vocabulary.prompt(stacks) or []
        self.stop = None if self.tokens else Stop.LIMIT
        self._generated = greedy_tokens(gpt, vocabulary, self.tokens.copy())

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
        columns = self._notation.columns
        if self._notation.stacks:
            stacks = [self._symbols_from(self._notation.column_of(at), 1) for at in range(columns)]
        else:
            stacks = [self._symbols_from(column, way) for column in range(columns) for way in (-1, 1)]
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
