"""Trained models are compared with the compiled net, on the same fresh inputs of growing length."""

from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

from tmnn.clip.engines.run import Simulator
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError
from tmnn.machine.translations import to_guessing
from tmnn.ntm.machine_task import LabelledWord, MachineTask, label
from tmnn.ntm.model import Purpose, enlarged, wrong_bits
from tmnn.ntm.runs import TrainingRun
from tmnn.ntm.tasks import Size

COMPILED = "compiled"
_LENGTH_FACTORS = (0.5, 1, 1.5, 2, 3, 4)


class Accuracy(NamedTuple):
    length: int
    shares: dict[str, float]  # of right answers, for each model
    guessing: float  # the share for always giving the commonest answer
    distinct: int  # how many different inputs there were


def shared_task(runs: Mapping[str, TrainingRun]) -> MachineTask:
    """The machine task that all these runs were trained on. Runs of different tasks are refused."""
    (first, run), *others = runs.items()
    task = run.task
    if not isinstance(task, MachineTask):
        raise TmnnError(f"{first} was trained on {task.title}, not on a machine", "train with --machine")
    identity = attrgetter("machine", "length", "think", "goal")
    for path, other in others:
        if not isinstance(other.task, MachineTask) or identity(other.task) != identity(task):
            raise TmnnError(f"{first} and {path} were not trained on the same machine, with the same options")
    return task


def default_lengths(task: MachineTask) -> list[int]:
    return sorted({max(1, int(task.length * stretch)) for stretch in _LENGTH_FACTORS})


def accuracy(
    task: MachineTask, runs: Mapping[str, TrainingRun], length: int, count: int, seed: int
) -> Accuracy:
    """How often each model, and the compiled net, is right on `count` fresh inputs of one length."""
    task.require(Size(length))
    examples = task.examples(Purpose.TESTING.generator(seed, length), count, length)
    words, wanted = [example.word for example in examples], [_answer(task, example) for example in examples]
    batch = task.encode(examples)
    models = {name: enlarged(run.model, task, Size(length)) for name, run in runs.items()}
    # For each model, `right` says of each input whether all the bits of the answer are right.
    right = {name: ~wrong_bits(batch, model.logits(batch)).any(1) for name, model in models.items()}
    net = Simulator(Network.compile("realtime", to_guessing(task.machine)))
    # The compiled net answers each distinct word once.
    by_net = {word: _answer(task, label(net, word)) for word in set(words)}
    right[COMPILED] = [by_net[word] == answer for word, answer in zip(words, wanted, strict=True)]
    shares = {name: int(sum(each)) / len(each) for name, each in right.items()}
    return Accuracy(length, shares, guessing=max(map(wanted.count, wanted)) / count, distinct=len(by_net))


def _answer(task: MachineTask, example: LabelledWord | None) -> str | bool | None:
    """The part of an example that the task asks for: whether it is rejected, or its output."""
    if example is None:
        return None
    return example.verdict == "reject" if task.goal == "verdict" else example.output
