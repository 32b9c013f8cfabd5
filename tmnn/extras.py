"""Loading code only when it is needed: packages beyond the core, and the functions that tables name."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from tmnn.diagnostics import TmnnError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around an import, turns a missing package into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        hint = f'in a clone of tmnn, run: pip install ".[{extra}]"'
        raise TmnnError(f"this needs the package {error.name}, which is not installed", hint) from None


def function(path: str) -> Any:
    """What a path such as `tmnn.formats.tm:read_tm` names."""
    module, name = path.split(":")
    return getattr(import_module(module), name)
