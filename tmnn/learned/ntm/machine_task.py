"""In this task a model learns a machine's verdict, or its output, from examples.

A sequence is the word's symbols, one-hot; a delimiter; any silent steps to think in; and then a prompt, which
stays on while the answer is due. A verdict is one bit, 1 for `reject`. An output is its symbols, one-hot,
and an end marker. The machine only supplies the targets: the model's answer comes from its weights.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from math import ceil
from random import Random
from typing import Literal

from numpy.random import Generator

from tmnn import limits
from tmnn.api.runner import Runner
from tmnn.diagnostics import TmnnError, counted, listed, quoted
from tmnn.formats.sources import parse_machine
from tmnn.learned.ntm.examples import (
    ByVerdict,
    LabelledWord,
    Labeller,
    balanced,
    grow,
    label,
    with_near_misses,
)
from tmnn.learned.ntm.tasks import Batch, Size, Task
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda

Goal = Literal["verdict", "output"]

LENGTH = 12
_TRAINING_QUOTA = 256
_LABELS_KEPT = 2**17
_PARENTS = 24  # the quota at lengths that are only passed on the way


class NoExampleError(TmnnError):
    pass


@dataclass(frozen=True)
class MachineTask(Task):
    """`text` is the machine's file, and `think` the silent steps for each symbol of a word.

    The output for a word of n symbols is expected to have at most `growth` · (n + 1).
    """

    name, unit = "machine", "symbols"
    text: str
    path: str
    format: str | None
    think: int = 0
    goal: Goal = "verdict"
    growth: int = 0

    @cached_property
    def machine(self) -> Machine | Pda:
        return parse_machine(self.text, self.path, format=self.format)

    @cached_property
    def label(self) -> Labeller:
        return lru_cache(_LABELS_KEPT)(partial(label, Runner(self.machine, direct=True)))

    @property
    def title(self) -> str:
        return f"the {self.goal} of {self.path}"

    @property
    def key(self) -> str:
        if self.goal == "verdict":
            return "1 is `reject`."
        return f"The rows are the symbols {listed(self.machine.alphabet)}, and the end marker."

    @property
    def channels(self) -> tuple[int, int]:
        outputs = 1 if self.goal == "verdict" else len(self.machine.alphabet) + 1
        return len(self.machine.input_alphabet) + 2, outputs

    def steps(self, size: Size) -> int:
        return (1 + self.think) * size.length + 2 + self.growth * (size.length + 1)

    def require(self, size: Size) -> None:
        limits.EXAMPLE_SYMBOLS.enforce(size.length)
        super().require(size)

    @cached_property
    def training_examples(self) -> dict[int, ByVerdict]:
        return self._grown(Random("training"), [_TRAINING_QUOTA] * self.length)

    def training_batch(self, chance: Generator, count: int) -> Batch:
        draw, lengths = Random(chance.random()), list(self.training_examples.values())
        (found,) = draw.choices(lengths, [len(found) ** 3 for found in lengths])  # one verdict teaches little
        return self.encode(self._drawn(found, draw, count))

    def validation_batches(self, chance: Generator, count: int, size: Size) -> Iterator[Batch]:
        """Use every length, or every one past the training range, as one alone may have just one verdict."""
        draw = Random(chance.random())
        grown = self._grown(draw, [_PARENTS] * size.length) or self.training_examples
        lengths = [length for length in grown if length > self.length] or list(grown)
        return (self.encode(self._drawn(grown[n], draw, ceil(count / len(lengths)))) for n in lengths)

    def examples(self, chance: Generator, count: int, length: int) -> list[LabelledWord]:
        """Found afresh, with as many of each verdict as of any other that turns up at this length."""
        draw = Random(chance.random())
        if not (found := self._grown(draw, [_PARENTS] * (length - 1) + [count]).get(length)):
            size = counted(length, "symbol")
            raise NoExampleError(f"{self.path} halted on no input of {size} that was tried")
        return self._drawn(found, draw, count)

    def sample(self, chance: Generator, count: int, size: Size) -> Batch:
        return self.encode(self.examples(chance, count, size.length))

    def _grown(self, draw: Random, quotas: list[int]) -> dict[int, ByVerdict]:
        """The examples of each length that has any."""
        grown = grow(self.label, self.machine.input_alphabet, draw, quotas)
        return {length: found for length, found in enumerate(grown, 1) if found}

    def _drawn(self, found: ByVerdict, draw: Random, count: int) -> list[LabelledWord]:
        return with_near_misses(balanced(found, draw, count), draw, self.machine.input_alphabet, self.label)

    def encode(self, examples: Sequence[LabelledWord]) -> Batch:
        """The words must be of one length."""
        length, symbols, alphabet = len(examples[0].word), self.machine.input_alphabet, self.machine.alphabet
        due = (1 + self.think) * length + 1
        steps = due + 1 + (self.goal == "output") * max(len(example.output) for example in examples)
        limits.SEQUENCE_STEPS.enforce(steps)
        batch = self.silence(len(examples), steps)
        batch.inputs[length, :, -2] = batch.inputs[due:, :, -1] = 1
        batch.inputs[:length, :, :-2] = -2 / max(2, len(symbols))  # centred, so that two symbols are ±1
        for lane, (word, verdict, output) in enumerate(examples):
            batch.inputs[range(length), lane, list(map(symbols.index, word))] += 2
            if self.goal == "verdict":
                batch.targets[due, lane], batch.scored[due, lane] = verdict == "reject", 1
            else:
                answer = range(due, due + len(output) + 1)
                batch.targets[answer, lane, [*map(alphabet.index, output), -1]] = 1
                batch.scored[answer, lane] = 1
        return batch


def with_goal(task: MachineTask, goal: Goal | None) -> MachineTask:
    """With no goal given, it is the verdict if the examples differ in it, and otherwise the output."""
    path = task.path
    task.require(task.largest)
    if not task.machine.input_alphabet:
        raise TmnnError(f"{path} has no input symbols to make examples of", "name them in an `input:` header")
    examples = [e for found in task.training_examples.values() for alike in found.values() for e in alike]
    if not examples:
        raise TmnnError(f"{path} halted on no input that was tried, so there is nothing to learn from")
    decides = len({example.verdict for example in examples}) > 1
    if goal == "verdict" and not decides:
        raise TmnnError(f"every example has the verdict {quoted(examples[0].verdict)}", "use --learn output")
    if goal != "output" and decides:
        return task
    return replace(task, goal="output", growth=max(ceil(len(e.output) / (len(e.word) + 1)) for e in examples))
