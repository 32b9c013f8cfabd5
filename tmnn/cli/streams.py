"""Text from a file or stdin, as it arrives. Bytes that are not UTF-8 come as lone surrogates."""

import codecs
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tmnn import limits
from tmnn.diagnostics import TmnnError

_PROMPT_BYTES = 2**15


def lines(path: str) -> Iterator[str]:
    with io.TextIOWrapper(_opened(path), encoding="utf-8-sig", errors="surrogateescape") as stream:
        while line := stream.readline(limits.INPUT_SYMBOLS.most + 1):
            limits.INPUT_SYMBOLS.enforce(len(line := line.removesuffix("\n")), path)
            yield line


def chunks(path: str) -> Iterator[str]:
    """At first whatever has arrived, so that a slow writer is not waited for; later, doubling amounts."""

    def pieces(stream: io.BufferedReader) -> Iterator[bytes]:
        total = 0
        with stream:
            while piece := stream.read1(_PROMPT_BYTES) if total < _PROMPT_BYTES else stream.read(total):
                total += len(piece)
                yield piece

    return codecs.iterdecode(pieces(_opened(path)), "utf-8-sig", "surrogateescape")


def _opened(path: str) -> Any:
    try:
        return sys.stdin.buffer if path == "-" else Path(path).open("rb")
    except OSError as error:
        raise TmnnError(f"cannot read {path}: {error.strerror}") from None
