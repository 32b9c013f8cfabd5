"""Each of the NTM paper's five tasks generates random sequences, with the answers that are due.

A bit goes in as +1 or −1, so that a vector of zeros means silence and nothing else. Targets are 0 or 1,
or `UNSCORED` where either will do.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted
from tmnn.ntm.cell import Tensor

UNSCORED = -1
_EVALUATION_BATCH = 128


class Minibatch(NamedTuple):
    inputs: Tensor  # (steps, sequences, channels)
    targets: Tensor  # (steps, sequences, channels)
    scored: Tensor  # (steps, sequences): 1 where the target counts


class Size(NamedTuple):
    """How long a sequence's input is, and for repeat copy how many copies it asks for."""

    length: int
    repeats: int | None = None

    def __str__(self) -> str:
        return f"length {self.length}" + (f", {counted(self.repeats, 'repeat')}" if self.repeats else "")


@dataclass(frozen=True)
class Task(ABC):
    """A generator of sequences with their answers. Training uses the lengths from `shortest` to `length`."""

    name: ClassVar[str]
    channels: ClassVar[tuple[int, int]]  # how many go in, and how many come out
    shortest: ClassVar[int] = 1
    repeats: ClassVar[int | None] = None  # the most that training shows, if the task has any
    length_limit: ClassVar[limits.Limit] = limits.SEQUENCE_STEPS
    length: int

    @abstractmethod
    def sample(self, rng: Generator, count: int, size: Size) -> Minibatch:
        """So many random sequences, all of this size."""

    @abstractmethod
    def steps(self, size: Size) -> int:
        """The most that a sequence of this size takes."""

    def __str__(self) -> str:
        return self.name

    @property
    def largest(self) -> Size:
        return Size(self.length, self.repeats)

    def training_batch(self, rng: Generator, count: int) -> Minibatch:
        return self.sample(rng, count, Size(int(rng.integers(self.shortest, self.length + 1))))

    def batches(self, rng: Generator, count: int, size: Size) -> Iterator[Minibatch]:
        """So many random sequences of this size, in batches small enough to evaluate at once."""
        for done in range(0, count, _EVALUATION_BATCH):
            yield self.sample(rng, min(_EVALUATION_BATCH, count - done), size)

    def validation_batches(self, rng: Generator, count: int, size: Size) -> Iterator[Minibatch]:
        return self.batches(rng, count, size)

    def fits(self, size: Size) -> bool:
        """Whether sequences of this size are within the limits."""
        return size.length <= self.length_limit.most and self.steps(size) <= limits.SEQUENCE_STEPS.most

    def require(self, size: Size) -> None:
        """Refuse a size that this task does not have, or that is over a limit."""
        if size.length < self.shortest:
            raise TmnnError(f"{self.name} needs a length of at least {self.shortest}")
        if size.repeats and not self.repeats:
            raise TmnnError(f"{self.name} has no repeats", "only repeat-copy does")
        self.length_limit.enforce(size.length)
        limits.SEQUENCE_STEPS.enforce(self.steps(size))

    def sizes(
        self, lengths: Sequence[int], repeats: int | None, multiples: Sequence[float] = ()
    ) -> list[Size]:
        """The sizes that a user asks for, or an error if one of them cannot be had.

        With no `lengths`, they are the longest trained on, and those `multiples` of it that fit the limits.
        """
        usual = sorted({max(self.shortest, int(self.length * each)) for each in (1, *multiples)})
        lengths = lengths or [length for length in usual if self.fits(Size(length, self.repeats))]
        sizes = [Size(length, repeats or self.repeats) for length in lengths]
        for size in sizes:
            self.require(size)
        return sizes

    def zero_batch(self, count: int, steps: int) -> Minibatch:
        inputs, targets = (np.zeros((steps, count, width), np.float32) for width in self.channels)
        return Minibatch(inputs, targets, np.zeros((steps, count), np.float32))

    def batch_of(self, size: Size, bits: Tensor, answer: Tensor) -> Minibatch:
        """A batch whose inputs begin with these bits, and whose last steps are scored against this answer.

        Both are (steps, sequences, channels). Any further channels of the input are left at zero.
        """
        steps, count, width = bits.shape
        batch = self.zero_batch(count, self.steps(size))
        batch.inputs[:steps, :, :width] = 2 * bits - 1
        batch.targets[-len(answer) :], batch.scored[-len(answer) :] = answer, 1
        return batch


class Copy(Task):
    """Vectors of 8 bits and a delimiter; then the same vectors back."""

    name, channels = "copy", (9, 8)

    def steps(self, size: Size) -> int:
        return 2 * size.length + 1

    def sample(self, rng: Generator, count: int, size: Size) -> Minibatch:
        """Channels 0 to 7 have the bits, and channel 8 the delimiter."""
        bits = rng.integers(2, size=(size.length, count, 8))
        batch = self.batch_of(size, bits, answer=bits)
        batch.inputs[: size.length, :, 8] = -1  # with 0, a feed-forward net takes some vectors for silence
        batch.inputs[size.length, :, 8] = 1
        return batch


class RepeatCopy(Task):
    """Vectors, then a delimiter with a number; then the vectors so many times, and an end marker."""

    name, channels, repeats = "repeat-copy", (10, 9), 10
    _REPEATS = np.arange(1, repeats + 1)
    _MOST_ASKED = 30

    def steps(self, size: Size) -> int:
        return size.length * (1 + (size.repeats or 1)) + 2

    def training_batch(self, rng: Generator, count: int) -> Minibatch:
        """The copies go on to the end of the batch, whatever number a sequence asks for.

        Its marker then comes early, on time, or not within the batch. So the model learns to copy without
        looking at the number, and a large number does not upset it, though it never sees over 10 repeats.
        """
        length, repeats = int(rng.integers(1, self.length + 1)), int(rng.choice(self._REPEATS))
        batch = self.sample(rng, count, Size(length, repeats))
        fewer, more = rng.integers(1, repeats + 1, count), rng.integers(repeats, self._MOST_ASKED + 1, count)
        # A third of the sequences ask for the batch's own number, half for up to that, and the rest for that
        # or more.
        asked = np.choose(rng.choice(3, count, p=[1 / 3, 1 / 2, 1 / 6]), [repeats, fewer, more])
        # Input channel 9 has the number asked for, and target channel 8 the end marker. The last step,
        # which had only the marker, now begins one more copy.
        batch.inputs[length, :, 9] = self._normalised(asked)
        batch.targets[-1] = batch.targets[length + 1]
        batch.targets[..., 8] = np.arange(len(batch.targets))[:, None] == length + 1 + length * asked
        return batch

    def sample(self, rng: Generator, count: int, size: Size) -> Minibatch:
        """Channel 8 has the delimiter, and in the answer the end marker. Channel 9 has the repeats."""
        length, repeats = size.length, size.repeats or 1
        bits = rng.integers(2, size=(length, count, 8))
        answer = np.zeros((length * repeats + 1, count, 9))
        answer[:-1, :, :8], answer[-1] = np.tile(bits, (repeats, 1, 1)), [UNSCORED] * 8 + [1]
        batch = self.batch_of(size, bits, answer)
        batch.inputs[length, :, 8:] = 1, self._normalised(repeats)
        return batch

    def _normalised(self, repeats: Tensor) -> Tensor:
        return (repeats - self._REPEATS.mean()) / self._REPEATS.std()


class AssociativeRecall(Task):
    """Items of three 6-bit vectors, then one of them as a query; then the item that came after it."""

    name, shortest, channels = "associative-recall", 2, (8, 6)

    def steps(self, size: Size) -> int:
        return 4 * size.length + 8

    def sample(self, rng: Generator, count: int, size: Size) -> Minibatch:
        """Channel 6 marks an item, and channel 7 the query. Items are distinct, of 18 bits."""
        codes = np.stack([rng.choice(2**18, size.length, replace=False) for _ in range(count)], axis=1)
        # `items` has each code's bits, lowest first, as (items, sequences, vectors, bits). `asked` is never
        # the last item, as none follows that.
        items = (codes[..., None] >> np.arange(18) & 1).reshape(size.length, count, 3, 6)
        asked, each = rng.integers(size.length - 1, size=count), np.arange(count)
        batch = self.zero_batch(count, self.steps(size))
        batch.targets[-3:], batch.scored[-3:] = items[asked + 1, each].swapaxes(0, 1), 1
        # `blocks` is a view of the inputs: the items, then the query, then the steps of the answer. Each
        # block is a delimiter and three vectors, so the answer's delimiter closes the query.
        blocks = batch.inputs.reshape(size.length + 2, 4, count, 8)
        blocks[:-2, 0, :, 6] = blocks[-2:, 0, :, 7] = 1
        blocks[:-1, 1:, :, :6] = 2 * np.stack([*items, items[asked, each]]).swapaxes(1, 2) - 1
        return batch


class Ngrams(Task):
    """Predict each next bit. Its probability depends on the last five, by a table new to each sequence."""

    name, shortest, channels = "ngrams", 6, (1, 1)
    CONTEXT = 5

    def steps(self, size: Size) -> int:
        return size.length - 1

    def training_batch(self, rng: Generator, count: int) -> Minibatch:
        return self.sample(rng, count, self.largest)

    def sample(self, rng: Generator, count: int, size: Size) -> Minibatch:
        """Draw each sequence's table of probabilities from Beta(½, ½), and then its bits, one at a time.

        `context` is each sequence's last five bits, as a number that indexes its table. The first five bits
        are fair coins, and are not scored. `bits` starts as uniform numbers, which are replaced as it goes.
        """
        tables, each = rng.beta(0.5, 0.5, (count, 2**self.CONTEXT)), np.arange(count)
        bits, context = rng.random((size.length, count)), np.zeros(count, int)
        for at in range(size.length):
            bits[at] = bit = bits[at] < (0.5 if at < self.CONTEXT else tables[each, context])
            context = (2 * context + bit) % 2**self.CONTEXT
        return self.batch_of(size, bits[:-1, :, None], answer=bits[self.CONTEXT :, :, None])

    def optimal_logits(self, batch: Minibatch) -> Tensor:
        """The Bayesian predictor, (N₁ + ½) / (N₁ + N₀ + 1), from the counts so far in the same context."""
        count = batch.inputs.shape[1]
        # `seen` counts each next bit, as (sequences, contexts, 2), and starts at the prior's ½.
        seen, each = np.full((count, 2**self.CONTEXT, 2), 0.5), np.arange(count)
        logits, context = np.zeros_like(batch.targets), np.zeros(count, int)
        for at, bit in enumerate((batch.inputs[..., 0] > 0).astype(int)):
            # The first five bits are fair coins, and so tell nothing about the table.
            seen[each, context, bit] += at >= self.CONTEXT
            context = (2 * context + bit) % 2**self.CONTEXT
            logits[at, :, 0] = np.log(seen[each, context, 1] / seen[each, context, 0])
        return logits


class PrioritySort(Task):
    """Vectors with priorities in [−1, 1], and a delimiter; then the top four fifths, highest first."""

    name, shortest, channels = "priority-sort", 2, (10, 8)

    def steps(self, size: Size) -> int:
        return size.length + 1 + round(0.8 * size.length)

    def training_batch(self, rng: Generator, count: int) -> Minibatch:
        """A model errs on close priorities, which are rare. So half the sequences get theirs drawn closer."""
        batch = super().training_batch(rng, count)
        # This is a view of channel 8 up to the delimiter. Scaling it keeps the order, and so the targets.
        priorities = batch.inputs[: batch.inputs[:, 0, 9].argmax(), :, 8]
        # Half the scales are 1, and the others lie between e⁻⁵ and 1. Each shrinks its sequence's priorities
        # towards a random point.
        scales = np.exp(-5 * rng.random(count) * rng.integers(2, size=count))
        priorities[:] = scales * priorities + (1 - scales) * rng.uniform(-1, 1, count)
        return batch

    def sample(self, rng: Generator, count: int, size: Size) -> Minibatch:
        """Channel 8 has each vector's priority, and channel 9 the delimiter."""
        bits = rng.integers(2, size=(size.length, count, 8))
        priorities = rng.uniform(-1, 1, (size.length, count))
        # For each step of the answer and each sequence, this is the number of the vector that is due.
        top = np.argsort(-priorities, axis=0)[: self.steps(size) - size.length - 1]
        batch = self.batch_of(size, bits, answer=bits[top, np.arange(count)])
        batch.inputs[: size.length, :, 8] = priorities
        batch.inputs[size.length, :, 9] = 1
        return batch


_PAPER_TASKS = Copy(20), RepeatCopy(10), AssociativeRecall(6), Ngrams(200), PrioritySort(20)
TASKS = {task.name: task for task in _PAPER_TASKS}
