"""Each of the paper's five tasks generates random sequences, with the answers that are due.

A bit goes in as +1 or −1, so that a vector of zeros means silence and nothing else. Targets are 0 or 1,
or `UNSCORED` where either will do.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted
from tmnn.ntm.cell import Tensor

UNSCORED = -1
_EVALUATION_BATCH = 128


class Batch(NamedTuple):
    inputs: Tensor  # (steps, sequences, channels)
    targets: Tensor  # (steps, sequences, channels)
    scored: Tensor  # (steps, sequences): 1 where the target counts


class Size(NamedTuple):
    length: int
    repeats: int | None = None

    def __str__(self) -> str:
        return f"length {self.length}" + (f", {counted(self.repeats, 'repeat')}" if self.repeats else "")


@dataclass(frozen=True)
class Task(ABC):
    """A generator of sequences with their answers. Training uses lengths up to `length`."""

    name: ClassVar[str]
    unit: ClassVar[str] = "vectors"
    shortest: ClassVar[int] = 1
    has_marker: ClassVar[bool] = False  # whether the last channel of the output is scored apart
    length: int

    @property
    @abstractmethod
    def channels(self) -> tuple[int, int]:
        """How many go in, and how many come out."""

    @abstractmethod
    def sample(self, rng: Generator, count: int, size: Size) -> Batch:
        """So many random sequences, all of this size."""

    @abstractmethod
    def steps(self, size: Size) -> int:
        """The most that a sequence of this size takes."""

    @property
    def title(self) -> str:
        return self.name

    @property
    def key(self) -> str:
        """What the output's channels mean, if they are not just bits."""
        return ""

    @property
    def largest(self) -> Size:
        return Size(self.length)

    def training_batch(self, rng: Generator, count: int) -> Batch:
        return self.sample(rng, count, Size(int(rng.integers(self.shortest, self.length + 1))))

    def batches(self, rng: Generator, count: int, size: Size) -> Iterator[Batch]:
        """So many random sequences of this size, in batches small enough to evaluate at once."""
        self.require(size)
        counts = (min(_EVALUATION_BATCH, count - at) for at in range(0, count, _EVALUATION_BATCH))
        return (self.sample(rng, each, size) for each in counts)

    def validation_batches(self, rng: Generator, count: int, size: Size) -> Iterator[Batch]:
        return self.batches(rng, count, size)

    def require(self, size: Size) -> None:
        """Refuse a size that this task does not have, or that is over a limit."""
        if size.length < self.shortest:
            raise TmnnError(f"{self.name} needs at least {self.shortest} {self.unit}")
        if size.repeats is not None and self.largest.repeats is None:
            raise TmnnError(f"{self.name} has no repeats", "only repeat-copy does")
        limits.SEQUENCE_STEPS.enforce(size.length)
        limits.SEQUENCE_STEPS.enforce(self.steps(size))

    def zero_batch(self, count: int, steps: int) -> Batch:
        inputs, targets = (np.zeros((steps, count, width), np.float32) for width in self.channels)
        return Batch(inputs, targets, np.zeros((steps, count), np.float32))

    def batch_ending_with(self, count: int, size: Size, answer: Tensor) -> Batch:
        """A batch with no input yet, whose last steps are scored against this answer."""
        batch = self.zero_batch(count, self.steps(size))
        batch.targets[-len(answer) :], batch.scored[-len(answer) :] = answer, 1
        return batch


class Copy(Task):
    """Vectors of 8 bits and a delimiter; then the same vectors back."""

    name, channels = "copy", (9, 8)

    def steps(self, size: Size) -> int:
        return 2 * size.length + 1

    def sample(self, rng: Generator, count: int, size: Size) -> Batch:
        """Channels 0 to 7 have the bits, and channel 8 the delimiter."""
        bits = rng.integers(2, size=(size.length, count, 8))
        batch = self.batch_ending_with(count, size, bits)
        batch.inputs[: size.length, :, :8] = 2 * bits - 1
        batch.inputs[: size.length, :, 8] = -1  # with 0, a feed-forward net takes some vectors for silence
        batch.inputs[size.length, :, 8] = 1
        return batch


class RepeatCopy(Task):
    """Vectors, then a delimiter with a number; then the vectors so many times, and an end marker."""

    name, has_marker, channels = "repeat-copy", True, (10, 9)
    _REPEATS = np.arange(1, 11)
    _MOST_ASKED = 30

    @property
    def largest(self) -> Size:
        return Size(self.length, int(self._REPEATS[-1]))

    def steps(self, size: Size) -> int:
        return size.length * (1 + (size.repeats or 1)) + 2

    def training_batch(self, rng: Generator, count: int) -> Batch:
        """The copies go on to the end of the batch, whatever number a sequence asks for.

        Its marker then comes early, on time, or not within the batch. So the model learns to copy without
        looking at the number, and a large number does not upset it, though it never sees over 10 repeats.
        """
        length, repeats = int(rng.integers(1, self.length + 1)), int(rng.choice(self._REPEATS))
        batch = self.sample(rng, count, Size(length, repeats))
        fewer, more = rng.integers(1, repeats + 1, count), rng.integers(repeats, self._MOST_ASKED + 1, count)
        asked = np.choose(rng.choice(3, count, p=[1 / 3, 1 / 2, 1 / 6]), [repeats, fewer, more])
        # Input channel 9 has the number asked for, and target channel 8 the end marker. The last step,
        # which had only the marker, now begins one more copy.
        batch.inputs[length, :, 9] = self._normalised(asked)
        batch.targets[-1] = batch.targets[length + 1]
        batch.targets[..., 8] = np.arange(len(batch.targets))[:, None] == length + 1 + length * asked
        return batch

    def sample(self, rng: Generator, count: int, size: Size) -> Batch:
        """Channel 8 has the delimiter, and in the answer the end marker. Channel 9 has the repeats."""
        length, repeats = size.length, size.repeats or 1
        bits = rng.integers(2, size=(length, count, 8))
        answer = np.zeros((length * repeats + 1, count, 9))
        answer[:-1, :, :8], answer[-1] = np.tile(bits, (repeats, 1, 1)), [UNSCORED] * 8 + [1]
        batch = self.batch_ending_with(count, size, answer)
        batch.inputs[:length, :, :8] = 2 * bits - 1
        batch.inputs[length, :, 8:] = 1, self._normalised(repeats)
        return batch

    def _normalised(self, repeats: Tensor) -> Tensor:
        return (repeats - self._REPEATS.mean()) / self._REPEATS.std()


class AssociativeRecall(Task):
    """Items of three 6-bit vectors, then one of them as a query; then the item that came after it."""

    name, unit, shortest, channels = "associative-recall", "items", 2, (8, 6)

    def steps(self, size: Size) -> int:
        return 4 * size.length + 8

    def sample(self, rng: Generator, count: int, size: Size) -> Batch:
        """Channel 6 marks an item, and channel 7 the query. Items are distinct, of 18 bits."""
        codes = np.stack([rng.choice(2**18, size.length, replace=False) for _ in range(count)], axis=1)
        # `items` has each code's bits, lowest first, as (items, sequences, vectors, bits). `asked` is never
        # the last item, as none follows that.
        items = (codes[..., None] >> np.arange(18) & 1).reshape(size.length, count, 3, 6)
        asked, each = rng.integers(size.length - 1, size=count), np.arange(count)
        batch = self.batch_ending_with(count, size, items[asked + 1, each].swapaxes(0, 1))
        blocks = batch.inputs.reshape(size.length + 2, 4, count, 8)  # each a delimiter and three vectors
        # `blocks` is a view of the inputs: the items, then the query, then the steps of the answer.
        blocks[:-2, 0, :, 6] = blocks[-2:, 0, :, 7] = 1
        blocks[:-2, 1:, :, :6] = 2 * items.swapaxes(1, 2) - 1
        blocks[-2, 1:, :, :6] = 2 * items[asked, each].swapaxes(0, 1) - 1
        return batch


class Ngrams(Task):
    """Predict each next bit. Its probability depends on the last five, by a table new to each sequence."""

    name, unit, shortest, channels = "ngrams", "bits", 6, (1, 1)
    CONTEXT = 5

    def steps(self, size: Size) -> int:
        return size.length - 1

    def training_batch(self, rng: Generator, count: int) -> Batch:
        return self.sample(rng, count, self.largest)

    def sample(self, rng: Generator, count: int, size: Size) -> Batch:
        """`context` is each sequence's last five bits, as a number that indexes its table."""
        tables, each = rng.beta(0.5, 0.5, (count, 2**self.CONTEXT)), np.arange(count)
        bits, context = rng.random((size.length, count)), np.zeros(count, int)
        for at in range(size.length):
            bits[at] = bit = bits[at] < (0.5 if at < self.CONTEXT else tables[each, context])
            context = (2 * context + bit) % 2**self.CONTEXT
        batch = self.batch_ending_with(count, size, bits[self.CONTEXT :, :, None])
        batch.inputs[..., 0] = 2 * bits[:-1] - 1
        return batch

    def optimal_logits(self, batch: Batch) -> Tensor:
        """The Bayesian predictor, (N₁ + ½) / (N₁ + N₀ + 1), from the counts so far in the same context."""
        count = batch.inputs.shape[1]
        # `seen` counts each next bit, as (sequences, contexts, 2), and starts at the prior's ½.
        seen, each = np.full((count, 2**self.CONTEXT, 2), 0.5), np.arange(count)
        logits, context = np.zeros_like(batch.targets), np.zeros(count, int)
        for at, bit in enumerate((batch.inputs[..., 0] > 0).astype(int)):
            seen[each, context, bit] += at >= self.CONTEXT
            context = (2 * context + bit) % 2**self.CONTEXT
            logits[at, :, 0] = np.log(seen[each, context, 1] / seen[each, context, 0])
        return logits


class PrioritySort(Task):
    """Vectors with priorities in [−1, 1], and a delimiter; then the top four fifths, highest first."""

    name, shortest, channels = "priority-sort", 2, (10, 8)

    def steps(self, size: Size) -> int:
        return size.length + 1 + round(0.8 * size.length)

    def training_batch(self, rng: Generator, count: int) -> Batch:
        """A model errs on close priorities, which are rare. So half the sequences get theirs drawn closer."""
        batch = super().training_batch(rng, count)
        # This is a view of channel 8 up to the delimiter. Scaling it keeps the order, and so the targets.
        priorities = batch.inputs[: batch.inputs[:, 0, 9].argmax(), :, 8]
        scales = np.exp(-5 * rng.random(count) * rng.integers(2, size=count))
        priorities[:] = scales * priorities + (1 - scales) * rng.uniform(-1, 1, count)
        return batch

    def sample(self, rng: Generator, count: int, size: Size) -> Batch:
        """Channel 8 has each vector's priority, and channel 9 the delimiter."""
        bits = rng.integers(2, size=(size.length, count, 8))
        priorities = rng.uniform(-1, 1, (size.length, count))
        top = np.argsort(-priorities, axis=0)[: self.steps(size) - size.length - 1]
        batch = self.batch_ending_with(count, size, bits[top, np.arange(count)])
        batch.inputs[: size.length, :, :8] = 2 * bits - 1
        batch.inputs[: size.length, :, 8] = priorities
        batch.inputs[size.length, :, 9] = 1
        return batch


_PAPER_TASKS = Copy(20), RepeatCopy(10), AssociativeRecall(6), Ngrams(200), PrioritySort(20)
TASKS = {task.name: task for task in _PAPER_TASKS}
