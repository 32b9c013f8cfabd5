"""The process around a command: its streams, its signals, and turning every ending into an exit code.

Scripts read 0 as "accepted" and 1 as "rejected". Python and click both exit with 1 on a failure, so no
exception may get past here, and output that was not written in full is a failure too.
"""

import errno
import io
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import FrameType
from typing import TextIO

from tmnn.cli.terminal import Exit, complain
from tmnn.diagnostics import TmnnError

# Windows has no SIGHUP.
ENDING_SIGNALS = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_KILLED_BY_SIGNAL = 128
_MOST_QUOTED = 200


class _SignalledError(BaseException):
    """Like KeyboardInterrupt, this unwinds the stack, so that a half-written file is removed."""


def exit_code_of(command: Callable[[], int]) -> int:
    """Run a command, and give its own exit code, or else that of the signal or failure that ended it."""
    try:
        _prepare_streams()
        with ExitStack() as afterwards:
            for number in ENDING_SIGNALS:
                # A signal that the caller ignores, as `nohup` does, stays ignored.
                if signal.getsignal(number) == signal.SIG_DFL:
                    # The inner call installs `_unwind` and gives the old handler, which is put back
                    # afterwards.
                    afterwards.callback(signal.signal, number, signal.signal(number, _unwind))
            code = command()
            for stream in _open_streams():
                stream.flush()
        return code
    except KeyboardInterrupt:
        return _after_failure(Exit.INTERRUPTED)
    except _SignalledError as signalled:
        # As in a shell, the code is 128 plus the signal's number.
        return _after_failure(_KILLED_BY_SIGNAL + signalled.args[0])
    except BaseException as error:
        if _is_closed_pipe(error):
            return _after_failure(Exit.CLOSED_PIPE)
        # Running out of memory may have left too little to word the message with, until the frames are freed.
        traceback.clear_frames(error.__traceback__)
        return _after_failure(Exit.BAD_INPUT, error)


def as_error(failure: BaseException) -> TmnnError:
    """Any failure, foreseen or not, as a message."""
    if isinstance(failure, TmnnError):
        return failure
    if isinstance(failure, MemoryError):
        return TmnnError("out of memory")
    if isinstance(failure, OSError):
        return TmnnError(failure.strerror or str(failure))
    if os.environ.get("TMNN_TRACEBACK"):
        traceback.print_exception(failure)
    what = " ".join(traceback.format_exception_only(failure)[-1].split())[:_MOST_QUOTED]
    return TmnnError(f"unexpected failure: {what}", "set TMNN_TRACEBACK=1 to see where")


def _is_closed_pipe(error: BaseException) -> bool:
    """Whether the reader of our output has gone. Windows reports that as EINVAL."""
    on_windows = sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL
    return on_windows or isinstance(error, BrokenPipeError)


def _after_failure(code: int, failure: BaseException | None = None) -> int:
    """Report the failure, if stderr still takes it, and make sure that the process exits with `code`."""
    if failure:
        with suppress(Exception):
            complain(as_error(failure).diagnostics)
    # Python flushes both streams again as it exits, and a failure then would replace this code with its own.
    for stream in _open_streams():
        try:
            stream.flush()
        except OSError:
            # What is still in the buffer then goes to the null device.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return code


def _open_streams() -> list[TextIO]:
    """Python has None for a stream that the caller closed."""
    return [stream for stream in (sys.stdout, sys.stderr) if stream]


def _prepare_streams() -> None:
    """Make stdout and stderr write UTF-8, and write all of it or fail."""
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            # With PYTHONUNBUFFERED, text goes straight to the system, and the rest of a short write is
            # dropped. A buffer writes again until all is out or there is an error.
            if isinstance(stream.buffer, io.RawIOBase):
                stream = open(stream.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
                setattr(sys, name, stream)
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _unwind(number: int, frame: FrameType | None) -> None:
    """The handler of SIGTERM and SIGHUP."""
    raise _SignalledError(number)
