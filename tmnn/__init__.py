"""Compile a Turing machine into a recurrent neural network that runs it exactly.

docs/python.md describes these names. Everything in the subpackages is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tmnn.api.checking import check
    from tmnn.api.compiling import compile
    from tmnn.api.converting import convert
    from tmnn.api.decompiling import decompile
    from tmnn.api.exporting import export
    from tmnn.api.files import load_machine, load_net, save_net
    from tmnn.api.inspecting import inspect
    from tmnn.api.plotting import plot
    from tmnn.api.running import run, run_each
    from tmnn.api.tracing import trace, trace_neurons
    from tmnn.api.viewing import view
    from tmnn.diagnostics import TmnnError
    from tmnn.formats.sources import parse_machine
    from tmnn.levels.machine import Machine
    from tmnn.levels.network import Network
    from tmnn.levels.pda import Pda

__all__ = [
    "Machine",
    "Network",
    "Pda",
    "TmnnError",
    "check",
    "compile",
    "convert",
    "decompile",
    "export",
    "inspect",
    "load_machine",
    "load_net",
    "parse_machine",
    "plot",
    "run",
    "run_each",
    "save_net",
    "trace",
    "trace_neurons",
    "view",
]

# Each command starts by importing this package, and should pay only for what it uses.
_HOMES = {
    "api.checking": ["check"],
    "api.compiling": ["compile"],
    "api.converting": ["convert"],
    "api.decompiling": ["decompile"],
    "api.exporting": ["export"],
    "api.files": ["load_machine", "load_net", "save_net"],
    "api.inspecting": ["inspect"],
    "api.plotting": ["plot"],
    "api.running": ["run", "run_each"],
    "api.tracing": ["trace", "trace_neurons"],
    "api.viewing": ["view"],
    "diagnostics": ["TmnnError"],
    "formats.sources": ["parse_machine"],
    "levels.machine": ["Machine"],
    "levels.network": ["Network"],
    "levels.pda": ["Pda"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"tmnn.{module}"), name)
        raise AttributeError(f"module 'tmnn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
