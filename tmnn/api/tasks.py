"""The Chomsky-hierarchy tasks, each with its machine, a sampler and the benchmark's ids.

The benchmark is that of Delétang and others (arXiv:2207.02098). `FORMS`, in `machine/chomsky.py`, has each
task's `inputs` and `outputs` as strings of symbols, and a symbol's *id* is its place in that string. A
one-hot input may end in `unused_ids` columns that stand for no symbol. An answer `is_class` if it is always
one symbol. In some tasks, a *terminator* symbol marks where an answer ends.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import index
from random import Random

import numpy as np
from numpy.typing import ArrayLike

from tmnn import limits
from tmnn.api.running import run
from tmnn.diagnostics import TmnnError, did_you_mean, quoted
from tmnn.machine.bundled import bundled_machines
from tmnn.machine.chomsky import BITS, FORMS, TERMINATOR
from tmnn.machine.machine import Machine
from tmnn.machine.sources import parse_machine


@dataclass(frozen=True)
class ChomskyTask:
    name: str
    machine: Machine = field(repr=False)

    def sample(self, length: int, count: int, seed: int = 0) -> tuple[list[str], list[str]]:
        """Words as the benchmark draws them, and the answers that the machine writes, run with no net."""
        length, count = index(length), index(count)
        if length < 1 or count < 0:
            raise TmnnError("a sample needs a length of 1 or more, and a count of 0 or more")
        limits.SAMPLED_SYMBOLS.enforce(length * count)
        random = Random(index(seed))
        words = [FORMS[self.name].draw(random, length) for _ in range(count)]
        # Every one of these machines halts, so this number of steps is never reached.
        return words, [run(self.machine, word, direct=True, max_steps=2**62).output or "" for word in words]

    def words(self, ids: Iterable[ArrayLike]) -> list[str]:
        """The text of a batch of the benchmark's inputs, as ids or one-hot."""
        form = FORMS[self.name]
        return [_text(row, form.inputs, len(form.inputs) + form.unused_ids) for row in ids]

    def answers(self, ids: Iterable[ArrayLike]) -> list[str]:
        """The text of a batch of outputs, as ids, one-hot or logits, up to any terminator."""
        form = FORMS[self.name]
        rows = [np.asarray(row) for row in ids]
        if form.is_class:  # The benchmark gives these no axis for the position.
            rows = [row.reshape(1) if row.size == 1 else np.atleast_2d(row) for row in rows]
        texts = [_text(row, form.outputs, len(form.outputs)) for row in rows]
        has_terminator = form.outputs == BITS + TERMINATOR
        return [text.partition(TERMINATOR)[0] for text in texts] if has_terminator else texts


def _text(row: ArrayLike, symbols: str, width: int) -> str:
    """The text of one row of a batch. Each position has an index into `symbols`, or `width` scores."""
    ids = np.asarray(row)
    # Scores or one-hot rows become ids. The kinds are numpy's: bool, signed, unsigned and float.
    if ids.ndim == 2 and ids.shape[1] == width and ids.dtype.kind in "biuf" and not np.isnan(ids).any():
        ids = ids.argmax(axis=1)
    if ids.ndim != 1 or ids.dtype.kind not in "iu" or not ((ids >= 0) & (ids < len(symbols))).all():
        hint = f"each symbol of a row is an integer from 0 to {len(symbols) - 1}, or {width} scores"
        raise TmnnError("this is not a batch of the task's ids", hint)
    return "".join(symbols[number] for number in ids.tolist())


def task(name: str) -> ChomskyTask:
    """A task by name, as in `parity-check`, `parity_check` or `chomsky/parity-check`."""
    if not isinstance(name, str):
        raise TypeError(f"a task's name is a str, not {type(name).__name__}")
    plain = name.removeprefix("chomsky/").replace("_", "-")
    if plain not in FORMS:
        hint = did_you_mean(plain, FORMS) or f"the tasks are {', '.join(FORMS)}"
        raise TmnnError(f"{quoted(name)} is not a task", hint)
    text = bundled_machines()[f"chomsky/{plain}"].read_text(encoding="utf-8")
    machine = parse_machine(text, f"<chomsky/{plain}>", format="tm")
    assert isinstance(machine, Machine)
    return ChomskyTask(plain, machine)
