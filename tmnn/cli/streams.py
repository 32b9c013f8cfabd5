"""Text from a file or stdin, as it arrives.

Bytes that are not UTF-8 come as lone surrogates, which the caller can find and report. `lines` makes a NUL
one too, so that a file in UTF-16, which is full of them, is reported in the same way.
"""

import codecs
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tmnn import limits
from tmnn.model.files import os_errors_as

_BYTES_IN_A_READ = 2**15


def lines(path: str) -> Iterator[list[str]]:
    """The whole lines of a file, or of stdin for `-`, in lists of as many as have arrived."""
    # This drops a byte order mark, and True makes it turn every kind of line end into "\n".
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("surrogateescape"), True)
    # These are the pieces of the line whose end has not yet arrived, and their total length.
    unfinished, length = [""], 0
    with opened(path) as stream:
        while piece := stream.read1(_BYTES_IN_A_READ):
            # A NUL becomes 0xFF, which is never valid UTF-8.
            first, *others = decoder.decode(piece.replace(b"\0", b"\xff")).split("\n")
            unfinished.append(first)
            limits.INPUT_SYMBOLS.enforce(length := length + len(first), path)
            if others:
                yield ["".join(unfinished), *others[:-1]]
                unfinished, length = others[-1:], len(others[-1])
    if rest := "".join(unfinished) + decoder.decode(b"", final=True):
        yield rest.removesuffix("\n").split("\n")


def has_run_dry(arrived: list[str]) -> bool:
    """Whether these lines are much less than was asked for, so that the writer probably has no more yet."""
    return sum(map(len, arrived)) < _BYTES_IN_A_READ // 4


def place(path: str, number: int) -> str:
    """How a message about this line of a file begins."""
    return f"{'<stdin>' if path == '-' else path}:{number}: "


def chunks(path: str) -> Iterator[str]:
    """The text of a file of advice, in pieces. *Advice* is the digits for a machine's read-only tape.

    The first pieces are whatever has arrived, so that a slow writer is not waited for. Later ones double in
    size, since a run that needs more digits starts again with each piece.
    """

    def pieces(stream: io.BufferedReader) -> Iterator[bytes]:
        total = 0
        with stream:
            while piece := stream.read1(_BYTES_IN_A_READ) if total < _BYTES_IN_A_READ else stream.read(total):
                total += len(piece)
                yield piece

    return codecs.iterdecode(pieces(opened(path)), "utf-8-sig", "surrogateescape")


def opened(path: str) -> Any:
    """A file, or stdin for `-`, as a stream of bytes."""
    with os_errors_as(f"cannot read {path}"):
        return sys.stdin.buffer if path == "-" else Path(path).open("rb")
