"""Compile a Turing machine into a recurrent neural network that runs it exactly.

docs/python.md describes these names. Everything in the subpackages is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

# Type checkers read these imports. At run time a name is imported only when it is first used, since each
# command starts by importing this package, and should pay only for what it uses.
if TYPE_CHECKING:
    from tmnn.api.activations import record as record
    from tmnn.api.checking import check as check
    from tmnn.api.comparing import compare as compare
    from tmnn.api.compiling import compile as compile
    from tmnn.api.converting import convert as convert
    from tmnn.api.decompiling import decompile as decompile
    from tmnn.api.exporting import export as export
    from tmnn.api.files import load_machine as load_machine
    from tmnn.api.files import load_net as load_net
    from tmnn.api.files import save_net as save_net
    from tmnn.api.inspecting import inspect as inspect
    from tmnn.api.plotting import plot as plot
    from tmnn.api.pytorch import to_torch as to_torch
    from tmnn.api.running import run as run
    from tmnn.api.running import run_each as run_each
    from tmnn.api.tracing import trace as trace
    from tmnn.api.tracing import trace_neurons as trace_neurons
    from tmnn.api.viewing import view as view
    from tmnn.diagnostics import TmnnError as TmnnError
    from tmnn.formats.sources import parse_machine as parse_machine
    from tmnn.levels.machine import Machine as Machine
    from tmnn.levels.network import Network as Network
    from tmnn.levels.pda import Pda as Pda

_HOMES = {
    "api.activations": ["record"],
    "api.checking": ["check"],
    "api.comparing": ["compare"],
    "api.compiling": ["compile"],
    "api.converting": ["convert"],
    "api.decompiling": ["decompile"],
    "api.exporting": ["export"],
    "api.files": ["load_machine", "load_net", "save_net"],
    "api.inspecting": ["inspect"],
    "api.plotting": ["plot"],
    "api.pytorch": ["to_torch"],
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
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __dir__() -> list[str]:
        return list(__all__)

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"tmnn.{module}"), name)
        raise AttributeError(f"module 'tmnn' has no attribute {name!r}")
