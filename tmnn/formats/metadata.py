"""The JSON in a weight file: a network's interface, written out and checked on the way back in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from tmnn import limits
from tmnn.diagnostics import TmnnError, quoted
from tmnn.levels.encoding import Encoding
from tmnn.levels.network import Halt, Network, Pace, Readout
from tmnn.levels.tapes import SIDES, halves

T = TypeVar("T")
S = TypeVar("S", bound=str)

FORMAT = 1
_KEYS = {
    *("format", "target", "base", "codes", "blank", "tapes", "pad", "halts", "requires", "long"),
    *("name", "input", "head", "pace", "readout"),
}
# For a file that does not state its pace.
_REALTIME_PACE = Pace(per_step=1, extra=5)
_UNKNOWN_PACE = Pace(per_step=256, extra=256)


@dataclass(frozen=True)
class Meta:
    """A JSON value that knows where it stands, and is taken only as the type asked for."""

    value: object
    place: str

    def __getitem__(self, key: str) -> "Meta":
        if key not in self._as(dict, "an object"):
            raise TmnnError(f"`{self.place}` lacks `{key}`")
        return self.get(key, None)

    def get(self, key: str, default: object) -> "Meta":
        value = self._as(dict, "an object").get(key)
        return Meta(default if value is None else value, f"{self.place}.{key}")

    def members(self) -> dict[str, "Meta"]:
        return {key: Meta(value, f"{self.place}.{key}") for key, value in self._as(dict, "an object").items()}

    def items(self) -> list["Meta"]:
        return [Meta(value, f"{self.place}[{at}]") for at, value in enumerate(self._as(list, "a list"))]

    def text(self) -> str:
        return self._as(str, "a string")

    def optional_text(self) -> str | None:
        return None if self.value is None else self.text()

    def choice(self, *choices: S) -> S:
        if self.value not in choices:
            raise self._not(f"one of {', '.join(choices)}")
        return choices[choices.index(self.value)]

    def integer(self, least: int = 0, below: int = 2**63) -> int:
        number = self._as(int, "an integer")
        if not least <= number < below:
            raise TmnnError(f"`{self.place}` is out of range: it must be from {least:,} to {below - 1:,}")
        return number

    def hexadecimal(self) -> int:
        limits.NUMBER_BITS.enforce(4 * len(self.text()))
        try:
            return int(self.text(), 16)
        except ValueError:
            raise self._not("a hexadecimal number") from None

    def _as(self, kind: type[T], description: str) -> T:
        if not isinstance(self.value, kind) or isinstance(self.value, bool):
            raise self._not(description)
        return self.value

    def _not(self, description: str) -> TmnnError:
        return TmnnError(f"`{self.place}` is not {description}")


def require_known_format(meta: Meta) -> None:
    version = meta["format"].integer(least=1)
    if version > FORMAT:
        raise TmnnError(f"format {version} is newer than this tmnn reads (format {FORMAT})", "upgrade tmnn")
    for feature in meta.get("requires", []).items():
        raise TmnnError(f"it requires {quoted(feature.text())}, which this tmnn lacks", "upgrade tmnn")


def write_interface(net: Network) -> dict[str, object]:
    return {
        "format": FORMAT,
        "target": net.target,
        "name": net.name,
        "base": net.encoding.base,
        "codes": dict(net.encoding.codes),
        "blank": net.encoding.blank,
        "tapes": [{"left": left, "right": right} for left, right in halves(net.stacks)],
        "pad": net.pad,
        "halts": [halt._asdict() for halt in net.halts],
        "input": net.default_input,
        "head": net.default_head,
        "pace": net.pace._asdict(),
        "readout": net.readout and _write_readout(net.readout, net.names),
        **net.annotations,
    }


def read_interface(meta: Meta, names: Sequence[str]) -> dict[str, Any]:
    """The fields of a `Network` that the metadata gives."""
    codes = {
        symbol: tuple(map(Meta.integer, code.items())) for symbol, code in meta["codes"].members().items()
    }
    encoding = Encoding(meta["base"].integer(), codes, meta["blank"].text())
    stacks = tuple(
        tuple(neuron.integer(below=len(names)) for neuron in tape[side].items())
        for tape in meta["tapes"].items()
        for side in SIDES
    )
    halts = tuple(
        Halt(
            halt["neuron"].integer(below=len(names)),
            halt["state"].optional_text(),
            halt["verdict"].choice("accept", "reject", "halt"),
        )
        for halt in meta["halts"].items()
    )
    target = meta["target"].text()
    pace = meta.get("pace", (_REALTIME_PACE if target == "realtime" else _UNKNOWN_PACE)._asdict())
    return {
        "target": target,
        "encoding": encoding,
        "stacks": stacks,
        "pad": meta["pad"].integer(),
        "halts": halts,
        "pace": Pace(pace["per_step"].integer(least=1), pace["extra"].integer()),
        "readout": _read_readout(meta.get("readout", {}), names, len(stacks) // 2),
        "name": meta.get("name", None).optional_text(),
        "default_input": meta.get("input", "").text(),
        "default_head": meta.get("head", 0).integer(),
        "annotations": {key: member.value for key, member in meta.members().items() if key not in _KEYS},
    }


def _write_readout(readout: Readout, names: Sequence[str]) -> dict[str, object]:
    states: dict[str, list[str]] = {}
    for neuron, state in readout.states.items():
        states.setdefault(state, []).append(names[neuron])
    held = [
        {"tape": stack // 2, "side": SIDES[stack % 2], "weights": {names[n]: w for n, w in weights.items()}}
        for stack, weights in readout.held.items()
    ]
    return {"states": states, "held": held}


def _read_readout(readout: Meta, names: Sequence[str], tapes: int) -> Readout | None:
    """A name that is gone is a neuron that was pruned, and so reads as 0."""
    index = {name: neuron for neuron, name in enumerate(names)}
    states = {
        index[name]: state
        for state, neurons in readout.get("states", {}).members().items()
        for name in map(Meta.text, neurons.items())
        if name in index
    }
    held = {}
    for entry in readout.get("held", []).items():
        stack = 2 * entry["tape"].integer(below=tapes) + SIDES.index(entry["side"].choice(*SIDES))
        weights = entry["weights"].members().items()
        held[stack] = {
            index[name]: weight.integer(least=-(2**63)) for name, weight in weights if name in index
        }
    return Readout(states, held) if states else None
