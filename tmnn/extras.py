"""Importing the packages beyond the core, which a user may not have installed."""

from collections.abc import Iterator
from contextlib import contextmanager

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
