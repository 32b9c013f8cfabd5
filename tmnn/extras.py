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
        from importlib.metadata import requires

        # The packages themselves are named, since that works wherever tmnn came from.
        lines = (line.partition(";") for line in requires("tmnn") or ())
        packages = " ".join(f'"{package.strip()}"' for package, _, marker in lines if f'"{extra}"' in marker)
        hint = f"it belongs to the extra `{extra}`; run: pip install {packages}"
        raise TmnnError(f"this needs the package {error.name}, which is not installed", hint) from None


def function(path: str) -> Any:
    """What a path such as `tmnn.formats.tm:read_tm` names."""
    module, name = path.split(":")
    return getattr(import_module(module), name)
