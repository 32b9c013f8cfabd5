"""Telling what a file is: a machine's text, a compiled model, a trained model, or an export.

Compiled and trained models are both `.npz` archives, and their `meta` says which. Each command takes one
kind, and its message for another names the command that takes that.
"""

from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.archives import blamed_on, unpack
from tmnn.formats.json_values import Meta

COMPILED = "compiled"
_TAKEN_BY = {
    COMPILED: "`tmnn run`",
    "ntm": "`tmnn ntm`",
    "memnn": "`tmnn memnn ask`",
    "memnn-facts": "`tmnn memnn lookup`",
}


def require_kind(meta: Meta, wanted: str) -> None:
    """`wanted` is COMPILED, or the `model` of a checkpoint."""
    found = COMPILED if "target" in meta.members() else meta.get("model", wanted).text()
    if found != wanted:
        kinds = [
            "a compiled net" if kind == COMPILED else f"a trained model of {quoted(kind)}"
            for kind in (found, wanted)
        ]
        raise TmnnError(
            f"this is {kinds[0]}, not {kinds[1]}",
            f"{_TAKEN_BY[found]} takes it" if found in _TAKEN_BY else "",
        )


def target_of(data: bytes, label: str) -> str:
    """The target that a compiled model's file names."""
    with blamed_on(label):
        _, meta = unpack(data, "weight file", wanted=())
        require_kind(meta, COMPILED)
        return str(meta.get("target", "").value)
