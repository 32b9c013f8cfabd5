"""Bytes in and out: bounded reads, text decoding and atomic writes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tmnn import limits
from tmnn.diagnostics import TmnnError

StrPath = str | os.PathLike[str]

_CHUNK_BYTES = 1 << 20
_ZIP_MAGIC = (b"PK\3\4", b"PK\5\6")
# A safetensors file starts with its header's length in eight bytes, whose upper half is 0, and then JSON.
_TENSORS_MAGIC, _MAGIC_BYTES = b"\0\0\0\0{", 9
_WRITE_BITS = 0o222


@contextmanager
def os_errors_as(failure: str) -> Iterator[None]:
    """Report a refusal by the system as `failure` and its reason. A closed pipe has its own exit code."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TmnnError(f"{failure}: {error.strerror}") from None


def is_zip(data: bytes) -> bool:
    return data.startswith(_ZIP_MAGIC)


def holds_tensors(data: bytes, label: str) -> bool:
    """Whether this is a safetensors file: by its first bytes, or by its name unless it is an archive."""
    by_content = data[:_MAGIC_BYTES].endswith(_TENSORS_MAGIC)
    return by_content or (label.lower().endswith(".safetensors") and not is_zip(data))


def read_stream(stream: BinaryIO, label: str, limit: limits.Limit | None = None) -> bytes:
    """All the bytes of a machine's file or a weight file, reading no further than the limit for its kind.

    The first bytes, or the name in `label`, tell the kind. `limit` replaces the usual limit for a weight file
    only.
    """
    start = stream.read(_MAGIC_BYTES)
    is_net = is_zip(start) or holds_tensors(start, label)
    limit = (limit or limits.NET_BYTES) if is_net else limits.SOURCE_BYTES
    # One read of the whole limit would reserve that much memory, however small the file.
    data = bytearray(start)
    while chunk := stream.read(_CHUNK_BYTES):
        data += chunk
        limit.enforce(len(data), label)
    return bytes(data)


def read_file(path: StrPath, limit: limits.Limit | None = None) -> bytes:
    with os_errors_as(f"cannot read {path}"), Path(path).open("rb") as stream:
        return read_stream(stream, str(path), limit)


def decode(data: bytes, label: str) -> str:
    """The text of a UTF-8 file. A NUL is turned into an invalid byte, so that it is refused too."""
    try:  # no text has a NUL, and UTF-16 is full of them
        return data.replace(b"\0", b"\xff").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TmnnError(f"{label}:{line}: this is not UTF-8 text", "save the file as UTF-8") from None


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this breaks only where an editor does."""
    return re.split(r"\r\n?|\n", text)


def write_file(path: StrPath, data: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one whole."""
    with os_errors_as(f"cannot write {path}"):
        if str(path) in ("/dev/stdout", "/dev/stderr") or (Path(path).exists() and not Path(path).is_file()):
            with Path(path).open("ab") as stream:  # a device, a pipe or a log must not be replaced
                stream.write(data)
        else:
            require_writable(path)
            _replace(Path(os.path.realpath(path)), data)  # `Path.resolve` raises on a loop of links


def require_writable(path: StrPath) -> None:
    """Refuse a file that is read-only.

    A rename would replace it all the same, since that needs only the right to write in its folder. The mode
    bits are checked too, since `os.access` lets root write anything.
    """
    if os.path.isfile(path) and not (os.access(path, os.W_OK) and Path(path).stat().st_mode & _WRITE_BITS):  # noqa: PTH113
        hint = "name another file, or make this one writable"
        raise TmnnError(f"cannot write {path}: it is read-only", hint)


def _replace(path: Path, data: bytes) -> None:
    """Write a temporary file beside `path`, with the old file's permissions, and rename it to `path`."""
    draft = path.with_name(f".tmnn-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
