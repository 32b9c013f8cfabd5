"""Writing to the terminal or a pipe: results on stdout, everything else on stderr."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from enum import IntEnum
from functools import cached_property
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, TextIO

import click

from tmnn.diagnostics import Diagnostic, counted, printable, report
from tmnn.model.files import write_file
from tmnn.model.tapes import Progress, Stop
from tmnn.model.text import counts

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

_SECONDS_BEFORE_PROGRESS = 0.5
_SECONDS_BETWEEN_PROGRESS = 0.1
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


class Exit(IntEnum):
    OK = 0
    NO = 1
    BAD_INPUT = 2
    NO_ANSWER = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141


_ANSWERS = {Stop.ACCEPT: Exit.OK, Stop.HALT: Exit.OK, Stop.REJECT: Exit.NO}
VERDICT_EXITS = {stop: _ANSWERS.get(stop, Exit.NO_ANSWER) for stop in Stop}


def is_terminal(stream: TextIO) -> bool:
    """Whether the stream is a terminal. It must have a size too, since on Windows `NUL` passes `isatty`."""
    try:
        return stream.isatty() and os.get_terminal_size(stream.fileno()) is not None
    except (OSError, AttributeError):  # A stream that the caller closed is None.
        return False


def say_lines(lines: Iterable[str]) -> None:
    """Lines of the result, in one write. A terminal gets their control characters spelled out."""
    shown = map(printable, lines) if is_terminal(sys.stdout) else lines
    sys.stdout.write("".join(f"{line}\n" for line in shown))
    sys.stdout.flush()


def say(line: str) -> None:
    say_lines([line])


def say_or_write(text: str, output: str | None) -> None:
    """A whole text, to the file named or else to stdout."""
    if output in (None, "-"):
        say_lines(text.removesuffix("\n").split("\n"))
    else:
        write_file(output, text.encode())
        note(f"wrote {output}")


def say_json(fields: object) -> None:
    say(json.dumps(fields))


def say_styled(lines: Iterable["Text"]) -> None:
    """Lines of the result, in colour on a terminal and plain in a pipe."""
    if not is_terminal(sys.stdout):
        for line in lines:
            say(line.plain)
        return

    from rich.console import Console

    console = Console(soft_wrap=True)
    for line in lines:
        console.print(line)


def line_width() -> float:
    """The columns that a line of the result may take. A pipe or a file has no edge."""
    return (is_terminal(sys.stdout) and os.get_terminal_size(sys.stdout.fileno()).columns) or inf


def note(line: str) -> None:
    """A line for the user that is no part of the result, and so goes to stderr."""
    click.echo(printable(line), err=True)


def say_all(pairs: Iterable[tuple[str | None, str | None]]) -> None:
    """Print pairs of a line for stdout and a note for stderr, either of which may be None.

    On a terminal each note follows its line. Otherwise each stream gets one write, which is faster.
    """
    for group in ([pair] for pair in pairs) if is_terminal(sys.stdout) else [list(pairs)]:
        say_lines(line for line, _ in group if line is not None)
        if notes := [printable(remark) for _, remark in group if remark is not None]:
            click.echo("\n".join(notes), err=True)


def warn(message: str, hint: str = "") -> None:
    complain([Diagnostic(message, hint=hint, severity="warning")])


def complain(diagnostics: Sequence[Diagnostic]) -> None:
    """Print errors and warnings on stderr, with their labels in colour on a terminal."""

    def coloured(label: re.Match[str]) -> str:
        return label[1] + click.style(label[2], fg=_COLOURS[label[2]], bold=True)

    if diagnostics and sys.stderr:
        # A label starts a line, or follows a place such as `file:3:5: `, which is group 1.
        text = re.sub(r"(?m)^(|\S.*?:\d+: )(error|warning|note)(?=:)", coloured, report(diagnostics))
        # A progress line replaces `sys.stderr`, to stay below the messages. `err=True` would pass it by.
        click.echo(text, sys.stderr, color=False if os.environ.get("NO_COLOR") else None)


class StatusLine(ExitStack):
    """A line on stderr that is redrawn in place, and wiped on closing. Only a terminal gets it.

    It first shows after `delay` seconds, so that a short run is spared the import of rich. A text that
    comes within `interval` seconds of the last is dropped.
    """

    def __init__(self, delay: float = 0, interval: float = _SECONDS_BETWEEN_PROGRESS) -> None:
        super().__init__()
        self._interval = interval
        # `_due` is when the next text may be shown, which is never if stderr is no terminal.
        self._due = monotonic() + delay if is_terminal(sys.stderr) else inf

    def show(self, text: str) -> None:
        if monotonic() >= self._due:
            self._live.update(f"{text} (Ctrl-C stops)", refresh=True)
            self._due = monotonic() + self._interval

    @cached_property
    def _live(self) -> "Live":
        """rich's display, which starts when it is first asked for."""
        from rich.console import Console
        from rich.live import Live

        # Results must not pass through rich, so stdout is left alone.
        console = Console(stderr=True, highlight=False)
        live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
        return self.enter_context(live)


@contextmanager
def watch(*, until: float = inf) -> Iterator[Progress]:
    """Yield a callback that takes a run's steps and ticks so far, and shows them on a terminal.

    A *tick* is one update of a net, and either count may be None. The line is wiped at step `until`, where
    the caller's own output begins. After Ctrl-C, a note says how far the run got.
    """
    reached: tuple[int | None, int | None] = (0, None)

    def progress(steps: int | None, ticks: int | None) -> None:
        nonlocal reached
        reached = steps, ticks
        if (steps or 0) >= until:
            status.close()
        else:
            status.show(f"running: {counts(*reached)}")

    try:
        with StatusLine(_SECONDS_BEFORE_PROGRESS) as status:
            yield progress
    except KeyboardInterrupt:
        note(f"interrupted after {counts(*reached)}")
        raise


@contextmanager
def counting(noun: str, before: int = 0, *, to_stdout: bool = True) -> Iterator[Callable[[int], None]]:
    """Show on a terminal how many things are done, unless their results are scrolling past on it.

    The function that it yields takes the count so far. That includes `before` things which an earlier run
    did, and which are no part of the rate.
    """
    started = monotonic()

    def show(done: int) -> None:
        rate = (done - before) / max(monotonic() - started, _SECONDS_BETWEEN_PROGRESS)
        status.show(f"{counted(done, noun)} done, {rate:,.0f} a second")

    # `to_stdout` says that the results go there. An endless delay keeps the line from ever showing.
    with StatusLine(inf if to_stdout and is_terminal(sys.stdout) else 0, interval=0) as status:
        show(before)
        yield show
