"""Compiling a machine, into a model or into the text of a level on the way."""

from dataclasses import replace
from typing import Any

from tmnn.api.subjects import require_deterministic, require_machine
from tmnn.diagnostics import TmnnError
from tmnn.extras import function
from tmnn.levels.advice import digits_in
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import nfc
from tmnn.lowering.to_pda import to_pda
from tmnn.targets.table import DEFAULT, Build, Feature, require, targets_with


def compile(
    machine: Machine | Pda,
    *,
    target: str = DEFAULT.name,
    symbols: str = "",
    io: str = "stacks",
    advice: str | None = None,
    **options: int,
) -> Network | Any:
    """The network that runs a machine, or another target's model. `options` are the target's own.

    `symbols` are added to the alphabet, for `*` to match. With `io="lines"` the network takes its input and
    gives its output a symbol a tick. `advice` is the digits for the machine's advice tape, which go into one
    weight.
    """
    return Build(target, options).compile(prepared(machine, symbols, advice), io)


def program_of(machine: Machine | Pda, target: str | None) -> str:
    """The listing of the program that a target interprets. By default that is the first that has one."""
    build = Build(target or targets_with(Feature.PROGRAM)[0].name)
    require(build.target.name, Feature.PROGRAM)
    require_deterministic(machine, "write a program for")
    return str(function(build.target.listing)(to_pda(machine)))


def prepared(machine: Machine | Pda, symbols: str, advice: str | None = None) -> Machine | Pda:
    require_machine(machine)
    machine = machine.with_symbols(nfc(symbols))
    if advice is None:
        return machine
    if not machine.advice:
        raise TmnnError("this machine has no advice tape", "declare one with a header such as `advice: 2`")
    return replace(machine, advice=machine.advice._replace(digits=digits_in(advice)))
