"""Reading and writing safetensors files with tmnn's metadata, for every family of nets.

safetensors has no checksum, so a file that was only half copied, and ends in zeros, would read as another
net. tmnn therefore puts one into the metadata. But people edit the tensors and save them again with that same
metadata, and then the checksum is rightly out of date. To tell the two apart, tmnn writes a tab before the
checksum, as JSON allows. Any program that saves the file again writes the header anew, without the tab.
"""

import json
import zlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmnn.diagnostics import Diagnostic, TmnnError, needs_extra, quoted, shorten
from tmnn.model.archives import STATE_DICT_HINT, blamed_on
from tmnn.model.json_values import Meta

# A safetensors file is the length of its header in so many bytes, the header as JSON, and the tensors.
_LENGTH_BYTES = 8
_CHECKSUM_KEY, _NO_CHECKSUM = b'"crc32":\t"', b"00000000"
_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class TensorFile(NamedTuple):
    """A safetensors file's content, with any bfloat16 as float32.

    `zeroed` names the tensors that lie wholly in a tail of zeros, in a file that has no checksum to trust.
    """

    arrays: dict[str, NDArray[Any]]
    metadata: Mapping[str, str]
    zeroed: list[str]
    has_checksum: bool

    def json(self, key: str) -> Meta:
        """The parsed JSON under this key of the metadata, whose values are all strings."""
        if key not in self.metadata:
            hint = (
                'keep the export\'s metadata: save_file(tensors, path, safe_open(export, "np").metadata()); '
                f"or save a module with tmnn.save_net(module.to_net(), path); {STATE_DICT_HINT}"
            )
            message = f"the metadata has no `{key}`, so tmnn cannot tell what the neurons are for"
            raise TmnnError(message, hint)
        try:
            return Meta(json.loads(self.metadata[key]), key)
        except (ValueError, RecursionError):
            raise TmnnError(f"`{key}` in the metadata is not JSON") from None

    def warnings(self, compiled_as_zeros: Collection[str] = ()) -> list[Diagnostic]:
        """A warning if whole tensors lie in a tail of zeros, as in a file that was only half copied.

        An edit could look the same, so the file is not refused. `compiled_as_zeros` names the tensors that
        may be all zeros in a sound file.
        """
        names = [quoted(name) for name in self.zeroed if name not in compiled_as_zeros]
        return [_ends_in_zeros(f"all of {', '.join(names)}")] if names else []

    def cell_warnings(self) -> list[Diagnostic]:
        """As `warnings`, for the state dict of one of PyTorch's recurrent cells, such as `nn.GRU`.

        Here a much shorter tail of zeros shows too. The file ends with `weight_ih_l0`, which has a column for
        each input, and a block of rows for each gate. The slice takes the weight from the last input to the
        last neuron in each block. A compiled or trained net is not expected to have all of those at 0.
        """
        neurons = self.arrays["weight_hh_l0"].shape[1]
        if self.has_checksum or self.arrays["weight_ih_l0"][neurons - 1 :: neurons, -1].any():
            return []
        return self.warnings() or [_ends_in_zeros("the last row of `weight_ih_l0`")]


def _ends_in_zeros(part: str) -> Diagnostic:
    message = f"the file ends in zeros, which fill {part}"
    return Diagnostic(message, hint="if it was only half copied, copy it again", severity="warning")


def write_tensors(tensors: dict[str, NDArray[Any]], metadata: dict[str, str]) -> bytes:
    """A safetensors file with a checksum. The same content always gives the same bytes."""
    with needs_extra("export"):
        from safetensors.numpy import save

    header, body = _split(save(tensors, metadata | {"crc32": _NO_CHECKSUM.decode()}))
    # The library orders the metadata's keys anew each time.
    header = json.dumps(json.loads(header), sort_keys=True, separators=(",", ":")).encode()
    # This puts in the tab that marks the checksum as tmnn's own.
    header = header.replace(b'"crc32":"', _CHECKSUM_KEY, 1)
    header += b" " * (-len(header) % _LENGTH_BYTES)  # The format aligns the tensors in this way.
    return b"".join([len(header).to_bytes(_LENGTH_BYTES, "little"), _with_checksum(header, body), body])


def read_tensors(data: bytes, label: str) -> TensorFile:
    """A safetensors file, whether tmnn wrote it or another program saved it again."""
    with needs_extra("export"):
        from safetensors import SafetensorError, deserialize

    # `label` is the file's name, which is put before the message of any error raised here.
    with blamed_on(label):
        try:
            tensors = deserialize(data)  # type: ignore[no-untyped-call]
        except SafetensorError as error:
            reason = shorten(str(error), 80)
            raise TmnnError(f"the file is cut short, damaged or not safetensors ({reason})") from None
        header, body = _split(data)
        has_checksum = _CHECKSUM_KEY in header
        if has_checksum and header != _with_checksum(header, body):
            hint = "copy or export it again; to edit it, save it with the safetensors library"
            raise TmnnError("the file is damaged or only half copied: its checksum does not match", hint)
        entries = json.loads(header)
        # `zeros_from` is the offset in the body at which a tail of zeros starts. With a checksum, none is
        # sought.
        zeros_from = len(body) if has_checksum else len(data.rstrip(b"\0")) - (len(data) - len(body))
        zeroed = [name for name, _ in tensors if zeros_from <= entries[name]["data_offsets"][0] < len(body)]
        arrays = {name: _array(name, tensor) for name, tensor in tensors}
    return TensorFile(arrays, entries.get("__metadata__") or {}, sorted(zeroed), has_checksum)


def _split(data: bytes) -> tuple[bytes, memoryview]:
    """The header, and the bytes of the tensors. The library gives the metadata only of a file on disk."""
    end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    return data[_LENGTH_BYTES:end], memoryview(data)[end:]


def _with_checksum(header: bytes, body: memoryview) -> bytes:
    """The header with its eight checksum digits filled in.

    The checksum is the CRC-32 of the header without those digits, followed by the tensors' bytes.
    """
    before, key, rest = header.partition(_CHECKSUM_KEY)
    after = rest[len(_NO_CHECKSUM) :]
    return before + key + b"%08x" % zlib.crc32(body, zlib.crc32(before + after)) + after


def _array(name: str, tensor: Mapping[str, Any]) -> NDArray[Any]:
    """One tensor as the library gives it, with a type, a shape and bytes, as an array."""
    if (kind := tensor["dtype"]) not in _TYPES:
        raise TmnnError(f"`{name}` has the type {kind}", f"save it as one of {', '.join(_TYPES)}")
    array = np.frombuffer(tensor["data"], _TYPES[kind]).reshape(tensor["shape"])
    # numpy has no bfloat16, which is the upper half of a float32.
    return (array.astype(np.uint32) << 16).view(np.float32) if kind == "BF16" else array
