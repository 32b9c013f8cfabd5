"""By induction on its length, a transcript that is right so far gets the right next token.

The next token is a cell or a word. A cell must be the one of a round ago, moved as the last word says. A word
must be the one that the machine wants for the state and for what the heads of layer 1 read. In each case the
right token's logit is bounded from below and every other's from above, and the difference is the *margin*.
The exception is the last token of the context, which must be <limit> whatever comes before it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tmnn.diagnostics import quoted
from tmnn.levels.cases import Box
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.targets.transformer.chores import opening
from tmnn.targets.transformer.gpt2 import Gpt2
from tmnn.targets.transformer.proof import rounding
from tmnn.targets.transformer.proof.bounds import (
    Boxes,
    Deadline,
    Indices,
    Reals,
    Sum,
    UnprovedError,
    best_rivals,
    dots,
)
from tmnn.targets.transformer.proof.heads import Among, Heads
from tmnn.targets.transformer.proof.wanted import Wanted
from tmnn.targets.transformer.vocabulary import RUN, Vocabulary
from tmnn.targets.transformer.words import FIRST_CELL, SHIFTS, Control, Word
from tmnn.verify.provable import DecodingBounds, Proved

_CASES_AT_ONCE = 256


class _Claim(NamedTuple):
    state: Control
    box: Box
    token: int


def prove(machine: Machine | Pda, gpt: Gpt2, vocabulary: Vocabulary, deadline: Deadline) -> Proved:
    """Unless it succeeds, it raises `UnprovedError` or `OutOfTimeError`."""
    notation = vocabulary.notation
    if (notation.tapes, notation.stacks) != (machine.tapes, isinstance(machine, Pda)):
        raise UnprovedError("the transcript is laid out for another kind of machine")
    if notation.alphabet[0] != machine.blank or set(notation.alphabet) != set(machine.alphabet):
        raise UnprovedError("the model has another alphabet")
    if vocabulary.words[RUN].next != opening(machine):
        raise UnprovedError("<run> leads to another state than the machine starts in")
    with np.errstate(all="ignore"):
        proof = _Proof(machine, gpt, vocabulary, deadline)
        margins = np.concatenate([*proof.words(opening(machine)), *proof.cells(), *proof.limit()])
    bounds = DecodingBounds(notation.context, float(margins.min()), proof.heads.leak)
    return Proved(cases=len(margins), decoding=bounds)


class _Proof:
    def __init__(self, machine: Machine | Pda, gpt: Gpt2, vocabulary: Vocabulary, deadline: Deadline) -> None:
        self._gpt, self._vocabulary, self._deadline = gpt, vocabulary, deadline
        self._notation, self._wanted = vocabulary.notation, Wanted(machine, vocabulary.notation)
        self.heads = Heads(gpt, vocabulary, deadline)
        self._readings = [self.heads.reading(column) for column in range(self._notation.columns)]
        self._any_reading = [Sum.of(each.anything) for each in self._readings]
        # The positions from which the transcript goes on. The one after them predicts <limit>.
        self._ordinary = Among(self.heads.positions[: None if vocabulary.limit is None else -2])
        self._leading_to: dict[Control | None, list[int]] = {}
        for token, word in enumerate(vocabulary.words):
            self._leading_to.setdefault(word.next, []).append(token)

    def cells(self) -> Iterator[Reals]:
        """Column j's cell comes j tokens after a word, and k + 1 tokens after its last cell."""
        tokens, words, k = self.heads.tokens, self._vocabulary.words, self._notation.columns
        any_cell = Among(tokens.cells)
        for column in range(k):
            new_cells = [any_cell] * column
            window = [*new_cells, Among(np.array([RUN])), *[Among(tokens.before_run)] * (k - column)]
            stream = self._last_stream(window, self._ordinary, self._any_reading)
            right = np.array([self._vocabulary.of_cell(FIRST_CELL)])
            yield self._sure(self._margins(stream, right), right, "after <run>")
            for move, shift in SHIFTS.items():
                moving = np.array([token for token in tokens.later if words[token].moves[column] == move])
                if not moving.size:
                    continue
                old = tokens.cells[np.isin(tokens.cells + shift, tokens.cells)]
                window = [*new_cells, Among(moving), *[any_cell] * (k - column - 1), Among(old, "case")]
                stream = self._last_stream(window, self._ordinary, self._any_reading)
                yield self._sure(self._margins(stream, old + shift), old + shift, f"after the move {move}")

    def limit(self) -> Iterator[Reals]:
        """From the last position but one, <limit> leads for any window and wherever layer 1 attends."""
        if self._vocabulary.limit is not None:
            window = [Among(self.heads.tokens.all)] * (self._notation.columns + 1)
            stream = self._last_stream(window, Among(self.heads.positions[-2:-1]), self._any_reading)
            right = np.array([self._vocabulary.limit])
            yield self._sure(self._margins(stream, right), right, "at the end of the context")

    def words(self, start: Control) -> Iterator[Reals]:
        """Every state that wanted words lead to, with everything that it may read."""
        everything = (frozenset(self._notation.readable),) * self._notation.columns
        pending, seen = [(start, everything)], {start}
        while pending:
            cases: list[_Claim] = []
            while pending and len(cases) < _CASES_AT_ONCE:
                self._deadline.enforce()
                state, box = pending.pop()
                if not isinstance(word := self._wanted.word(state, box), Word):
                    pending += [(state, part) for part in self._wanted.split(state, box, [word])]
                    continue
                if word not in self._vocabulary.numbers:
                    raise UnprovedError(
                        f"the model has no token {quoted(self._vocabulary.text(word).strip())}"
                    )
                cases.append(_Claim(state, box, self._vocabulary.numbers[word]))
                if word.next and word.next not in seen:
                    seen.add(word.next)
                    pending.append((word.next, everything))
            margins = self._margins(self._after_reading(cases), np.array([case.token for case in cases]))
            for (state, box, token), margin in zip(cases, margins, strict=True):
                # Several units may share a box, and then only its parts have tight bounds.
                if not margin > 0:
                    parts = self._wanted.split(state, box, list(range(len(box))))
                    if not parts:
                        raise self._unsure(token, _case_text(state, box))
                    pending += [(state, part) for part in parts]
            yield margins[margins > 0]

    def _after_reading(self, cases: list[_Claim]) -> Sum:
        """The last stream of a round's last cell, with a row for each case."""
        leading = Among([np.array(self._leading_to[case.state]) for case in cases], "case")
        window = [*[Among(self.heads.tokens.cells)] * len(self._readings), leading]
        outputs = []
        for column, reading in enumerate(self._readings):
            reads = ([symbol in case.box[column] for symbol in self._notation.readable] for case in cases)
            outputs.append(Among(list(map(np.flatnonzero, reads)), "case").of(reading.symbols))
        return self._last_stream(window, self._ordinary, outputs)

    def _last_stream(self, window: list[Among], positions: Among, outputs: list[Sum]) -> Sum:
        """The residual stream after both layers, if the heads of layer 1 give these outputs."""
        return self.heads.after_layer(1, self.heads.after_layer_0(window, positions), outputs)

    def _margins(self, stream: Sum, right: Indices) -> Reals:
        passed = self._gpt.passed
        selection = (
            np.eye(self._gpt.shape.width, dtype=np.float32)[:, passed],
            np.zeros(len(passed), np.float32),
        )
        last = rounding.rounded(
            rounding.normed_linear(stream, self._gpt.module("ln_f"), selection), len(passed)
        )
        codes, tokens = last.by("case") if last.choices else last.fixed, Boxes.exactly(self._gpt.unembedding)
        return dots(codes, tokens.rows(right))[0] - best_rivals(codes, tokens, right, self._deadline)

    def _sure(self, margins: Reals, right: Indices, when: str) -> Reals:
        if (failing := right[~(margins > 0)]).size:
            raise self._unsure(failing[0], when)
        return margins

    def _unsure(self, token: int, when: str) -> UnprovedError:
        text = quoted(self._vocabulary.texts[token].strip() or " ")
        return UnprovedError(f"{when}, the logit of {text} may not be the greatest")


def _case_text(state: Control, box: Box) -> str:
    where = f"state {quoted(state.name)}" if state.task == "machine" else f"the chore {quoted(state.task)}"
    return (
        f"in {where}, reading {', '.join(quoted(min(read)) if min(read) else 'a fresh cell' for read in box)}"
    )
