"""Parts of tmnn that need packages beyond the core."""

from collections.abc import Iterator
from contextlib import contextmanager

from tmnn.diagnostics import TmnnError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around an import, turns a missing package into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        hint = f'in a clone of tmnn, run: pip install ".[{extra}]"'
        raise TmnnError(f"this needs the package {error.name}, which is not installed", hint) from None
