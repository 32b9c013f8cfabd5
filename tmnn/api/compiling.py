"""`load_machine`, `compile`, `inspect`, `save_net` and `load_net`: getting machines and models.

A *model* is weights that run a machine, and a *target* is a construction that gives one. `Build` holds a
target's name and options (see `targets.py`). *Advice* is a read-only tape that is the same for every input.
"""

import os
from dataclasses import replace
from typing import Any

from tmnn.api.importing import Snap, imported, read_weights
from tmnn.api.targets import AnyMachine, Build, Subject, read_folder, require_machine, require_model
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError
from tmnn.machine.sources import find_source
from tmnn.model.advice import digits_in
from tmnn.model.files import StrPath, read_file, write_file
from tmnn.model.folders import is_model_folder
from tmnn.model.model import Model
from tmnn.model.tapes import nfc


def load_machine(source: StrPath, *, format: str | None = None, accept_by: str | None = None) -> AnyMachine:
    """Read a file, a bundled machine such as "increment", or a string such as "1RB1LB_1LA1RZ".

    `format` is by default told from the content. `accept_by` says how a pushdown automaton of JFLAP's
    accepts.
    """
    return find_source(source).machine(format, accept_by)


def load_net(path: StrPath, *, snap: Snap = None) -> Network | Any:
    """Read a model of any target: a weight file, or an exported `.safetensors` file or folder.

    `snap`, such as "1/64", rounds the weights to its multiples.
    """
    # `imported` does the rounding. `read_weights` needs `snap` only for an export as a stock RNN, in which
    # two units stand for each neuron and must agree once they are rounded.
    if is_model_folder(path):
        return imported(read_folder(os.fspath(path)), snap)
    return imported(read_weights(read_file(path), os.fspath(path), snap), snap)


def save_net(net: Model, path: StrPath) -> None:
    """Write a weight file. If that fails, what was at `path` stays whole."""
    require_model(net)
    write_file(path, net.to_bytes())


def compile(
    machine: AnyMachine,
    *,
    target: str | None = None,
    symbols: str = "",
    io: str = "stacks",
    advice: str | None = None,
    **options: int,
) -> Network | Any:
    """The model that runs a machine: by default a `Network` for `realtime`. `options` are the target's own.

    `symbols` are added to the alphabet, for `*` to match. With `io="lines"` the network takes its input and
    gives its output a symbol a tick. `advice` is the digits for the machine's advice tape, which go into one
    weight.
    """
    require_machine(machine)
    return Build(target, options).compile(with_advice(machine.with_symbols(nfc(symbols)), advice), io)


def inspect(
    subject: Subject, *, equations: bool = False, target: str | None = None, **options: int
) -> dict[str, Any]:
    """The facts of a model, or of a machine once it is compiled, as `tmnn inspect --json` prints them.

    With `equations` they include each neuron's update, which only a `Network` has.
    """
    if not equations:
        return Build(target, options).model_of(subject).facts()

    from tmnn.clip import summary

    net = Build(target, options).model_with(subject, Network)
    return net.facts() | {"equations": summary.equations(net)}


def with_advice(machine: AnyMachine, advice: str | None) -> AnyMachine:
    """The machine with these digits, if any are given, as its advice."""
    if advice is None:
        return machine
    if not machine.advice:
        raise TmnnError("this machine has no advice tape", "declare one with a header such as `advice: 2`")
    return replace(machine, advice=machine.advice._replace(digits=digits_in(advice)))
