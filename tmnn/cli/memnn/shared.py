"""What the subcommands of `tmnn memnn` share."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import click

from tmnn.cli.terminal import complain
from tmnn.diagnostics import Diagnostic, TmnnError, counted, listed
from tmnn.formats.files import decode
from tmnn.limits import Limit

model_argument = click.argument("model_path", metavar="MODEL")
output_option = click.option(
    "-o", "--output", required=True, metavar="MODEL", help="Where to write the model."
)


def read_text(path: str, limit: Limit) -> tuple[str, str]:
    """The text of a file or of stdin, and its name for messages."""
    label = "<stdin>" if path == "-" else path
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream:
            data = stream.read(limit.most + 1)
    except OSError as error:
        raise TmnnError(f"cannot read {label}: {error.strerror}") from None
    limit.enforce(len(data), label)
    return decode(data, label), label


def warn(message: str, hint: str = "") -> None:
    complain([Diagnostic(message, hint=hint, severity="warning")])


def warn_of_unseen(unseen: Sequence[str], noun: str = "word") -> None:
    if unseen:
        warn(f"the model never saw {counted(len(unseen), noun)}: {listed(unseen)}")
