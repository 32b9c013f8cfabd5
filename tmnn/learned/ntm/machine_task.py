"""Learning a machine's verdict or output from examples.

A sequence is the word's n symbols, one-hot; a delimiter; n silent steps to think in; and then a prompt, which
stays on while the answer is due. A verdict is one bit, 1 for `reject`. An output is its symbols, one-hot,
and an end marker. The machine only supplies the targets: the model's answer comes from its weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from math import ceil
from random import Random
from typing import Literal

from numpy.random import Generator

from tmnn import limits
from tmnn.api.running import Runner
from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.formats.sources import parse_machine
from tmnn.learned.ntm.examples import ByVerdict, Example, balanced, grow, label
from tmnn.learned.ntm.model import Model
from tmnn.learned.ntm.scoring import enlarged, wrong_bits
from tmnn.learned.ntm.tasks import Batch, Size, Task
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda

Goal = Literal["verdict", "output"]

LENGTH = 16
_TRAINING_QUOTA = 256
_PARENTS = 24  # the quota at lengths that are only passed on the way


@dataclass(frozen=True)
class MachineTask(Task):
    """`text` is the machine's file. An answer takes at most `growth` steps for each symbol and one more."""

    name, unit = "machine", "symbols"
    text: str
    path: str
    format: str | None
    goal: Goal = "verdict"
    growth: int = 0

    @cached_property
    def machine(self) -> Machine | Pda:
        return parse_machine(self.text, self.path, format=self.format)

    @property
    def title(self) -> str:
        return f"the {self.goal} of {self.path}"

    @property
    def channels(self) -> tuple[int, int]:
        outputs = 1 if self.goal == "verdict" else len(self.machine.alphabet) + 1
        return len(self.machine.input_alphabet) + 2, outputs

    def steps(self, size: Size) -> int:
        return 2 * size.length + 2 + self.growth * (size.length + 1)

    def require(self, size: Size) -> None:
        limits.EXAMPLE_SYMBOLS.enforce(size.length)
        super().require(size)

    @cached_property
    def training_examples(self) -> list[ByVerdict]:
        """For each length that has any."""
        return list(filter(None, grow(self.machine, Random("training"), [_TRAINING_QUOTA] * self.length)))

    def training_batch(self, chance: Generator, count: int) -> Batch:
        draw, lengths = Random(chance.random()), self.training_examples
        (found,) = draw.choices(lengths, [len(found) ** 3 for found in lengths])  # one verdict teaches little
        return self.encode(balanced(found, draw, count))

    def examples(self, chance: Generator, count: int, length: int) -> list[Example]:
        """Found afresh, with as many of each verdict as of any other that turns up at this length."""
        draw = Random(chance.random())
        *_, found = grow(self.machine, draw, [_PARENTS] * (length - 1) + [count])
        if not found:
            raise TmnnError(f"{self.path} halted on no input of {counted(length, 'symbol')} that was tried")
        return balanced(found, draw, count)

    def sample(self, chance: Generator, count: int, size: Size) -> Batch:
        return self.encode(self.examples(chance, count, size.length))

    def encode(self, examples: Sequence[Example]) -> Batch:
        """The words must be of one length."""
        length, symbols, alphabet = len(examples[0].word), self.machine.input_alphabet, self.machine.alphabet
        due = 2 * length + 1
        steps = due + 1 + (self.goal == "output") * max(len(example.output) for example in examples)
        limits.SEQUENCE_STEPS.enforce(steps)
        batch = self.silence(len(examples), steps)
        batch.inputs[length, :, -2] = batch.inputs[due:, :, -1] = 1
        for lane, (word, verdict, output) in enumerate(examples):
            batch.inputs[range(length), lane, list(map(symbols.index, word))] = 1
            if self.goal == "verdict":
                batch.targets[due, lane], batch.scored[due, lane] = verdict == "reject", 1
            else:
                answer = range(due, due + len(output) + 1)
                batch.targets[answer, lane, [*map(alphabet.index, output), -1]] = batch.scored[
                    answer, lane
                ] = 1
        return batch


def machine_task(text: str, path: str, format: str | None, length: int, goal: Goal | None) -> MachineTask:
    """With no goal given, it is the verdict if the examples differ in it, and otherwise the output."""
    task = MachineTask(length, text, path, format)
    task.require(task.largest)
    if not task.machine.input_alphabet:
        raise TmnnError(f"{path} has no input symbols to make examples of", "name them in an `input:` header")
    examples = [example for found in task.training_examples for alike in found.values() for example in alike]
    if not examples:
        raise TmnnError(f"{path} halted on no input that was tried, so there is nothing to learn from")
    decides = len({example.verdict for example in examples}) > 1
    if goal == "verdict" and not decides:
        raise TmnnError(f"every example has the verdict {quoted(examples[0].verdict)}", "use --learn output")
    if goal != "output" and decides:
        return task
    return replace(task, goal="output", growth=max(ceil(len(e.output) / (len(e.word) + 1)) for e in examples))


def right_answers(model: Model, task: MachineTask, words: Sequence[str]) -> list[bool]:
    """For each word, whether every bit of the model's answer is the machine's. The memory grows to fit."""
    runner = Runner(task.machine, direct=True)
    right: dict[str, bool] = {}
    for length, alike in groupby(sorted(set(words), key=len), key=len):
        limits.SEQUENCE_STEPS.enforce(task.steps(Size(length)))
        examples = [_labelled(task, runner, word) for word in alike]
        batch = task.encode(examples)
        wrong = wrong_bits(batch, enlarged(model, task, Size(length)).logits(batch.inputs))
        right |= {example.word: not bits for example, bits in zip(examples, wrong, strict=True)}
    return [right[word] for word in words]


def _labelled(task: MachineTask, runner: Runner, word: str) -> Example:
    if strange := set(word).difference(task.machine.input_alphabet):
        raise TmnnError(f"the model has no input for the symbol {quoted(min(strange))}")
    if (example := label(runner, word)) is None:
        raise TmnnError(f"{task.path} did not halt on {quoted(word)}")
    return example
