"""Running a transformer: greedy decoding, with the configurations read off the tokens. A tick is a token.

After the input and <run>, the tokens come in *rounds* (see `transcript`): a *cell* token for each *column* (a
tape, or a PDA's stack), which says where its head is, and then a *word*, which gives the writes, the moves
and the next state. A word's *role* says whether it is a step, a verdict, a printed symbol, or a "chore" of
*bookkeeping*, such as rewinding the tape. <limit> is the word for a full context. A token is *misplaced* if
it is not of the kind that is due, such as a word where a cell belongs.

The tapes that a trace shows are what the words have written, with the heads where the cell tokens say. The
output is what the model prints after its verdict, just as another program would show it.

A *draft* guesses the next tokens. One pass over it gives the model's own choice at each of its places, which
is right for as long as the draft was. Only those choices come out, so a bad draft costs only time.

The guess is that the model goes on as it has so far: where a state and what the heads read come again, so
does the word. The machine's rules have no part in it.

One step as the machine's author wrote it may take several rules, which pass through *inner* states (see
`model.lowering`). `StepCounter` counts both the rules and the author's steps. Both counts are -1 until it
is told to `arrive` at the start state, and 0 then.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, count, islice
from typing import cast

from tmnn.diagnostics import counted, quoted
from tmnn.model.advice import advice_stack, with_advice_counted
from tmnn.model.lowering import StepCounter
from tmnn.model.runs import Run, Runnable
from tmnn.model.tapes import OFFSETS, Configuration, Progress, Result, Stacks, Stop, UndecodableError, Verdict
from tmnn.transformer.gpt2 import OVERFLOW, Decoder, Gpt2
from tmnn.transformer.transcript import FIRST_CELL, Word
from tmnn.transformer.vocabulary import RUN, Vocabulary, Written

_VERDICTS = ("accept", "reject", "halt")
# Printing passes each cell of the first tape at most three times, and takes a few rounds more.
_PASSES, _SPARE_ROUNDS = 3, 8
_LEAST_DRAFT, _MOST_AT_ONCE = 16, 256


class _ContextFullError(Exception):
    """The run needs a token for which the context has no room."""


class TransformerRun(Run):
    """`tokens` has the prompt and all that the model has generated so far."""

    def __init__(
        self, model: Runnable, gpt: Gpt2, vocabulary: Vocabulary, stacks: Stacks, progress: Progress | None
    ) -> None:
        """Set up the prompt, and decode nothing yet. If the prompt does not fit, the run has already stopped.

        `stacks` has two strings for each tape: what is left of the head, nearest first, and then the rest.
        `progress` is told the steps and the ticks so far.
        """
        self._vocabulary, self._notation = vocabulary, vocabulary.notation
        self._advice_tape, self._progress = model.advice_tape, progress
        self.tick: int = 0
        self._counter = StepCounter(model.lowering, stacks)
        # The configuration: for each column the symbol in each written cell, and the head's cell, with the
        # cells as tokens. There are no heads until the first step begins.
        self._columns: list[dict[int, str]] = [{} for _ in range(self._notation.columns)]
        self._heads: list[int] = []
        self._state: str | None = None
        # The word that comes next in this configuration: a step, a verdict or <limit>, but at first <run>.
        self._word = vocabulary.words[RUN]
        self._fault: UndecodableError | None = None
        self._printed = self._advice = ""
        self.tokens, heads = vocabulary.prompt(stacks)
        self.stop = None if self.tokens else Stop.LIMIT
        # `heads` has any cell tokens that the prompt dictates for the first round. They come out first, as if
        # the model had chosen them.
        self._following = chain(heads, _greedy_tokens(gpt, vocabulary, self.tokens + heads))

    @property
    def steps(self) -> int:
        return max(self._counter.steps, 0)

    def seek(self, step: int, max_steps: int) -> bool:
        """Decode up to where this step begins. False if the run halts or fills the context before that.

        Those two set `self.stop`, which `_print` does for a halt. After a misplaced token this is True, and
        `configuration` then raises the `_fault`. `max_steps` is not needed here.
        """
        try:
            while self._counter.steps < step and not (self.stop or self._fault):
                if self._word.role in _VERDICTS:
                    self._print()
                else:
                    self._advance()
        except _ContextFullError:
            self.stop = Stop.LIMIT
        except UndecodableError as fault:
            self._fault, self.tick = fault, len(self.tokens)
        return not self.stop

    def configuration(self) -> Configuration:
        """The state and the stacks as the present step begins. Each stack is a string with its top first."""
        if self._fault:
            raise self._fault
        if not self._heads:
            raise UndecodableError("the input does not fit the context")
        # A stack runs rightwards from its head. A tape gives two stacks: its left half, and then its right.
        # `order` lists the columns in the machine's order of tapes or stacks.
        ways = (1,) if self._notation.stacks else (-1, 1)
        stacks = [self._symbols_from(column, way) for column in self._notation.order for way in ways]
        return Configuration(self._state, tuple(stacks))

    def verdict(self) -> Verdict:
        return cast(Verdict, self._word.role)

    def finish(self, max_steps: int) -> Result:
        """Run to a halt, a full context or `max_steps`. A halt right after `max_steps` steps still counts."""
        if self.seek(max_steps, max_steps) and self._word.role == "step":
            at_limit = self._result()
            # Inner states may still lead to a halt without completing another step.
            if not self._counter.lowering.inner or self.seek(max_steps + 1, max_steps):
                return at_limit
        # No further step follows. Seeking on decodes the printed tape, or meets the context's end.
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
        # `named` gives the state the name that the machine's author knows it by.
        result = self._counter.lowering.named(Result.reached(verdict, reached, steps, self.tick, blank))
        if self.halted:
            result = replace(result, tapes=(self._printed.strip(blank), *result.tapes[1:]))
        elif self.out_of_room:  # The context is full, as opposed to the steps being used up.
            result = replace(result, ticks=len(self.tokens), error=full)
        if self._advice_tape:
            # Advice is fixed digits on a tape of their own. This adds how many of them the machine has read.
            return with_advice_counted(result, reached.stacks, self._advice_tape, self._advice)
        return result

    def _advance(self) -> None:
        """Go on to the next configuration: decode any bookkeeping after `_word`, and then one more round.

        That round's cells place the heads, and its word becomes `_word`. If the context fills up on the way,
        the configuration stays as it was.
        """
        if (word := self._word).role == "limit":
            raise _ContextFullError
        # `word.next` is the state that follows. Its `task` is "machine" unless it is one of bookkeeping.
        while word.next and word.next.task != "machine":
            word = self._next_round("chore")
        assert word.next
        # The cells complete the configuration, even if <limit> then takes the place of the next step's word.
        self._word = self._next_round("step", "limit", *_VERDICTS)
        # Apply the writes of the tokens since the last configuration, but not yet those of the new `_word`.
        for at in range(self.tick, len(self.tokens) - 1):
            for (column, cell), symbol in self._vocabulary.writes(self.tokens, at).items():
                self._columns[column][cell] = symbol
        # The last token is that word, and the cell tokens of its round are just before it.
        self._heads, self._state = self.tokens[-len(self._columns) - 1 : -1], word.next.name
        self.tick = len(self.tokens) - 1
        self._counter.arrive(self._state)
        # Before the first rule, the tape of advice still has all its digits. `_result` compares with this.
        if self._advice_tape and not self._counter.rules:
            self._advice = self.configuration().stacks[advice_stack(self._advice_tape)]
        if self._progress:
            self._progress(self.steps, self.tick)

    def _print(self) -> None:
        """Decode from the verdict up to ⟨end⟩, collect the symbols that the model prints, and halt."""
        # The bound stops a model that prints for ever. A PDA's first tape is its first two columns.
        for _ in range(_PASSES * sum(map(len, self._columns[:2])) + _SPARE_ROUNDS):
            word = self._next_round("chore", "symbol", "end")
            if word.role == "end":
                self.stop, self.tick = Stop.HALT, len(self.tokens)
                return
            if word.role == "symbol":
                self._printed += self._vocabulary.text(word)
        raise UndecodableError("the model is still printing, which is more than the tape holds")

    def _symbols_from(self, column: int, direction: int) -> str:
        """A column's symbols left of its head, or from the head rightwards, less trailing blanks."""
        cells, start = self._columns[column], self._heads[column] + min(direction, 0)
        blank, last = self._notation.alphabet[0], (max if direction > 0 else min)(cells, default=start)
        return "".join(cells.get(at, blank) for at in range(start, last + direction, direction)).rstrip(blank)

    def _next_round(self, *roles: str) -> Word:
        """Decode a cell for each column, and then a word, which must have one of these roles."""
        for _ in self._columns:
            if isinstance(self._next(), Word):
                raise self._misplaced("a cell")
        if not isinstance(word := self._next("limit" in roles), Word) or word.role not in roles:
            raise self._misplaced("a step or a verdict" if "step" in roles else "another word")
        return word

    def _misplaced(self, wanted: str) -> UndecodableError:
        text = self._vocabulary.texts[self.tokens[-1]]
        return UndecodableError(f"the model writes {quoted(text)} where {wanted} belongs")

    def _next(self, may_be_limit: bool = False) -> Word | int:
        """Append the next token, and give its word or its cell's number.

        <limit> must be the context's last token, and no other, unless the model has no such token. It raises
        `_ContextFullError`, or is returned if `may_be_limit`.
        """
        room, limit = self._notation.context - len(self.tokens), self._vocabulary.limit
        if not room:
            raise _ContextFullError
        if (token := next(self._following)) == OVERFLOW:
            raise UndecodableError("the logits overflow")
        self.tokens.append(token)
        if token == limit and room > 1:
            raise UndecodableError("the model writes `<limit>` while the context has room")
        if limit not in (None, token) and room == 1:
            raise self._misplaced("`<limit>`")
        if token == limit and not may_be_limit:
            raise _ContextFullError
        return self._vocabulary.meaning(token)


def _greedy_tokens(gpt: Gpt2, vocabulary: Vocabulary, tokens: list[int]) -> Iterator[int]:
    """Yield the model's tokens after the prompt `tokens`, checking a draft of them in each pass.

    The caller must stop at a token that is misplaced, or that fills the context. The tokens are also appended
    to `tokens`. The more of one draft is accepted, the longer the next may be.
    """
    decoder, accepted, run, columns = Decoder(gpt), 0, tokens.index(RUN), vocabulary.notation.columns
    # The drafts draw on the first `learned` tokens. `written` maps (column, cell token) to the latest symbol
    # that those wrote there, and `word_after` maps each `_case` to the word that last followed it.
    learned, written, word_after = 0, Written(), dict[object, int]()
    # A long prompt is fed in parts. Its last part goes in with the first draft.
    while len(tokens) - decoder.length > _MOST_AT_ONCE:
        decoder.feed(tokens[decoder.length : decoder.length + _MOST_AT_ONCE])
    while True:
        for at in range(learned, len(tokens)):
            # This holds for the word that ends each round.
            if at > run and (at - run) % (columns + 1) == 0:
                word_after[_case(vocabulary, tokens, at, written)] = tokens[at]
            written |= vocabulary.writes(tokens, at)
        learned = len(tokens)
        most = min(2 * accepted + _LEAST_DRAFT, _MOST_AT_ONCE - 1, gpt.shape.context - len(tokens) - 1)
        draft = list(islice(_guesses(vocabulary, tokens.copy(), written.copy(), word_after), most))
        # `[-1].stream` is the last layer's residual stream, with a row for each token fed. `chosen[i]` is the
        # model's choice after the known tokens and the first i tokens of the draft.
        chosen = gpt.choices(decoder.feed(tokens[decoder.length :] + draft)[-1].stream[-len(draft) - 1 :])
        accepted = next((at for at, token in enumerate(draft) if token != chosen[at]), len(draft))
        yield from chosen[: accepted + 1]
        tokens += chosen[: accepted + 1]
        # This drops the keys of the rejected part of the draft. The newest token has not been fed yet.
        decoder.length = len(tokens) - 1


def _guesses(
    vocabulary: Vocabulary, tokens: list[int], written: Written, word_after: Mapping[object, int]
) -> Iterator[int]:
    """Guess the next tokens, up to a `_case` that is not in `word_after`, or a cell that has no token.

    It extends `tokens` and `written` as it goes. Cell tokens are numbered in the order of their cells, so a
    move adds -1, 0 or 1 to the token.
    """
    run, columns = tokens.index(RUN), vocabulary.notation.columns
    words, cell_tokens = vocabulary.words, range(len(vocabulary.words), len(vocabulary))
    for at in count(len(tokens)):
        # A round is a cell token for each column, and then a word. So `column == columns` means that a word
        # is due. Otherwise `tokens[-column - 1]` is the word that ended the round before.
        if (column := (at - run - 1) % (columns + 1)) == columns:
            if (token := word_after.get(_case(vocabulary, tokens, at, written))) is None:
                return
        elif (word := tokens[-column - 1]) == RUN:
            # In the first round every head is on the first cell. Later, its cell is the last round's plus the
            # move.
            token = vocabulary.of_cell(FIRST_CELL)
        elif (token := tokens[-columns - 1] + OFFSETS[words[word].moves[column]]) not in cell_tokens:
            return
        tokens.append(token)
        written |= vocabulary.writes(tokens, at)
        yield token


def _case(vocabulary: Vocabulary, tokens: list[int], at: int, written: Written) -> object:
    """What decides the word at this position: the state, and the symbol in each of its cells, or None."""
    before, *cells = tokens[at - vocabulary.notation.columns - 1 : at]
    return vocabulary.words[before].next, *map(written.get, enumerate(cells))
