"""Trained models are compared with the compiled net, on the same fresh inputs of growing length.

A `MachineTask` asks a model for a machine's verdict or its output on a word. The *compiled net* is the
recurrent net that the target `realtime` builds from that same machine's rules, with no training.
"""

from operator import attrgetter
from typing import Any

from tmnn.clip.engines.run import Simulator
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError
from tmnn.machine.translations import to_guessing
from tmnn.ntm.machine_task import LabelledWord, MachineTask, label
from tmnn.ntm.model import Purpose, wrong_bits
from tmnn.ntm.runs import TrainingRun
from tmnn.ntm.tasks import Size

Runs = dict[str, TrainingRun]  # by the name that each is shown under


def shared_task(runs: Runs) -> MachineTask:
    """The machine task that all these runs were trained on. Runs of different tasks are refused."""
    # Two tasks are the same if these attributes are, whichever file the machine was read from. `think` is the
    # model's silent steps for each symbol, and `goal` says whether it gives a verdict or an output.
    first, identity = next(iter(runs)), attrgetter("machine", "length", "think", "goal")
    if not isinstance(task := runs[first].task, MachineTask):
        raise TmnnError(f"{first} was trained on {task}, not on a machine", "train with --machine")
    for path, other in runs.items():
        if not isinstance(other.task, MachineTask) or identity(other.task) != identity(task):
            raise TmnnError(f"{first} and {path} were not trained on the same machine, with the same options")
    return task


def compare(task: MachineTask, runs: Runs, size: Size, count: int, seed: int) -> dict[str, Any]:
    """How often each model, and the compiled net, is right on `count` fresh inputs of one size.

    `accuracy` has each one's share of right answers, and `guessing` the share for always giving the commonest
    answer. `distinct` is how many of the inputs differ.
    """

    def answer(example: LabelledWord | None) -> object:
        """The part of an example that the task asks for: whether it is rejected, or its output."""
        return example and (example.verdict == "reject" if task.goal == "verdict" else example.output)

    # The generator is seeded apart from training's. `run.model(size)` has enough memory rows for that size.
    examples = task.examples(Purpose.TESTING.generator(seed, size.length), count, size.length)
    batch, wanted = task.encode(examples), list(map(answer, examples))
    # For each model, `right` says of each input whether all the bits of the answer are right.
    right = {name: ~wrong_bits(batch, run.model(size).logits(batch)).any(1) for name, run in runs.items()}
    # `to_guessing` makes a nondeterministic machine deterministic. `label` runs the net on a word, and gives
    # None, which counts as wrong, if it does not halt in time.
    net = Simulator(Network.compile("realtime", to_guessing(task.machine)))
    by_net = {example: answer(label(net, example.word)) for example in set(examples)}
    right["compiled"] = [by_net[example] == answer(example) for example in examples]
    accuracy = {name: int(sum(each)) / count for name, each in right.items()}
    inputs = {"length": size.length, "count": count, "distinct": len(by_net)}
    return inputs | {"accuracy": accuracy, "guessing": max(map(wanted.count, wanted)) / count}
