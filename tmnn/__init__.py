"""Compile a Turing machine into a neural network that runs it exactly.

`__init__.pyi` lists the public names, and docs/python.md describes them. Everything in the subpackages is
private. A name is imported only when it is first used, since each command starts by importing this package,
and should pay only for what it uses.
"""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import extend_path

# Python started in a clone finds this folder before the installed one. But only that one has the compiled
# kernel, the grammars and the bundled machines, so what is missing here is looked for there.
__path__ = extend_path(__path__, __name__)

_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_MODULES = {name: module for module, name in re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__ = sorted(_MODULES)


def __dir__() -> list[str]:
    return list(__all__)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'tmnn' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
