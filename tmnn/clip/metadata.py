"""The JSON in a weight file: a network's interface, written out and checked on the way back in."""

from collections.abc import Callable, Sequence
from typing import Any

from tmnn import limits
from tmnn.clip.encoding import Encoding
from tmnn.clip.interface import Halt, Pace, ProgramCounter, Readout
from tmnn.clip.network import ClipNet
from tmnn.clip.ports import AdviceWeight, Lines, Memory, Module, Port
from tmnn.diagnostics import Diagnostic, TmnnError, quoted
from tmnn.model.archives import ModelFile, required
from tmnn.model.guesses import GuessTape
from tmnn.model.json_values import Meta
from tmnn.model.lowering import LOWERING, Lowering
from tmnn.model.tapes import SIDES, halves

FORMAT = 1
_SLOWEST_PACE = 1_000_001
_MOST_LATENCY = 1_000
# For a file that does not state its pace.
_REALTIME_PACE = Pace(per_step=1, extra=5)
_UNKNOWN_PACE = Pace(per_step=256, extra=256)


def require_known_format(meta: Meta) -> None:
    """Refuse a file of a later format, or one that requires a feature that is not known here."""
    ModelFile(meta, {}).require_format(FORMAT, *_PORTS, "guesses")


def write_interface(net: ClipNet) -> dict[str, object]:
    """The metadata of a net's file. `requires` lists what a reader must know to run it rightly."""
    port, guesses = _write_port(net), {"guesses": net.guesses._asdict()} if net.guesses else {}
    requires = list(
        dict.fromkeys([*net.annotations.get("requires", []), *port.get("requires", []), *guesses])
    )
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
        **port,
        **guesses,
        **net.annotations,
        **({"requires": requires} if requires else {}),
    }


def read_interface(meta: Meta, names: Sequence[str]) -> dict[str, Any]:
    """The fields of a `ClipNet` that the metadata gives."""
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
    target, neurons = meta["target"].text(), _Neurons(names)
    pace = meta.get("pace", (_REALTIME_PACE if target == "realtime" else _UNKNOWN_PACE)._asdict())
    meta.get("long", None)  # The reader of the arrays takes this.
    # `kept` has keys that are read here, but must also be annotations in order to be saved again.
    kept = Lowering.read({LOWERING: meta.get(LOWERING, None).value}).annotations()
    # Slot 1 of a port's entry says whether writing lists it in `requires`. If the file requires a port that
    # writing would not list, the file's own list is kept.
    if any(not _PORTS[feature][1] for feature in required(meta) if feature in _PORTS):
        kept["requires"] = required(meta)
    try:
        readout, warnings = _read_readout(meta.get("readout", {}), neurons, len(stacks) // 2), []
    except _NoSuchNeuronError as error:
        # Going by the neurons that are left would miscount the steps in silence.
        hint = "without the readout, steps and states cannot be told, and there is no proof"
        readout, warnings = None, [Diagnostic(error.summary, hint=hint, severity="warning")]
        kept["readout"] = meta["readout"].value
        # Reading stopped part of the way through, so the keys that it did not reach are not unknown ones.
        for place in [place for place in meta.unasked if place.startswith(meta["readout"].place)]:
            del meta.unasked[place]
    return {
        "target": target,
        "encoding": encoding,
        "stacks": stacks,
        "pad": meta["pad"].integer(),
        "halts": halts,
        "pace": Pace(pace["per_step"].integer(1, _SLOWEST_PACE), pace["extra"].integer(0, _SLOWEST_PACE)),
        "readout": readout,
        "port": _read_port(meta, neurons, encoding, len(stacks) // 2),
        "guesses": _read_guesses(meta, encoding) if "guesses" in required(meta) else None,
        "name": meta.get("name", None).optional_text(),
        "default_input": meta.get("input", "").text(),
        "default_head": meta.get("head", 0).integer(),
        # What is not understood is kept as it is, so that saving the net loses nothing.
        "annotations": meta.annotations() | kept,
        "warnings": tuple(warnings),
    }


def _write_readout(readout: Readout, names: Sequence[str]) -> dict[str, object]:
    """The readout as JSON, with neurons by name.

    `states` lists the neurons of each state, and `steps` those that mark a step without telling its state.
    """
    states: dict[str | None, list[str]] = {}
    for neuron, state in readout.states.items():
        states.setdefault(state, []).append(names[neuron])
    held = [
        {"tape": stack // 2, "side": SIDES[stack % 2], "weights": {names[n]: w for n, w in weights.items()}}
        for stack, weights in readout.held.items()
    ]
    written: dict[str, object] = {"steps": states.pop(None)} if None in states else {}
    if counter := readout.counter:
        rest = [names[neuron] for neuron in counter.rest]
        written["counter"] = {"whole": names[counter.whole], "rest": rest, "base": counter.base}
    return {"states": states, "held": held, **written}


def _read_readout(readout: Meta, neurons: "_Neurons", tapes: int) -> Readout | None:
    """The readout, or None if it lists no neuron that marks a step."""
    states: dict[int, str | None] = dict.fromkeys(map(neurons.named, readout.get("steps", []).items()))
    for state, listed in readout.get("states", {}).members().items():
        states |= dict.fromkeys(map(neurons.named, listed.items()), state)
    held = {}
    for entry in readout.get("held", []).items():
        stack = 2 * entry["tape"].integer(below=tapes) + SIDES.index(entry["side"].choice(*SIDES))
        held[stack] = {
            neurons.named(Meta(name, weight.place)): weight.integer(least=-(2**63))
            for name, weight in entry["weights"].members().items()
        }
    counter = None
    if (entry := readout.get("counter", None)).value is not None:
        rest = tuple(map(neurons.named, entry["rest"].items()))
        counter = ProgramCounter(
            neurons.named(entry["whole"]), rest, entry["base"].integer(2, limits.BASE.most)
        )
    return Readout(states, held, counter) if states else None


def _read_guesses(meta: Meta, encoding: Encoding) -> GuessTape:
    """The tape of guesses, once its symbols are checked, and that the net has a tape to spare for it."""
    symbols = meta["guesses"]["symbols"].text()
    if not symbols or len(set(symbols).intersection(encoding.alphabet[1:])) < len(symbols):
        raise TmnnError("`guesses.symbols` must be different symbols of `codes`, and not the blank")
    if len(meta["tapes"].items()) < 2 or any(meta.get(key, None).value for key in ("lines", "advice")):
        raise TmnnError("a network with `guesses` needs a last tape for them, and has no `lines` or `advice`")
    return GuessTape(symbols, meta["guesses"]["stuck"].text())


def _write_port(net: ClipNet) -> dict[str, Any]:
    """The metadata of the net's port, with `requires` if a reader must know it. A plain port has none."""
    for key, (kind, is_required, write, _) in _PORTS.items():
        if isinstance(net.port, kind):
            return {**({"requires": [key]} if is_required else {}), key: write(net.port, net.names)}
    return {}


def _read_port(meta: Meta, neurons: "_Neurons", encoding: Encoding, tapes: int) -> Port:
    """The one port that the metadata describes, or else the plain one."""
    ports = [
        read(meta[key], neurons, encoding, tapes)
        for key, (_, is_required, _, read) in _PORTS.items()
        if (key in required(meta) if is_required else meta.get(key, None).value is not None)
    ]
    if len(ports) > 1:
        raise TmnnError("a network can have only one of `lines`, `advice` and `memory`")
    return ports[0] if ports else Port()


def _write_lines(lines: Lines, names: Sequence[str]) -> dict[str, object]:
    """The metadata of the lines, with neurons by name. U is saved in arrays."""
    return {
        "symbols": lines.symbols,
        "latency": lines.latency,
        "valid": names[lines.valid],
        "data": {symbol: names[neuron] for neuron, symbol in lines.data.items()},
        "done": names[lines.done],
    }


def _read_lines(lines: Meta, neurons: "_Neurons", encoding: Encoding, tapes: int) -> Lines:
    """The lines that the metadata describes. Their weights U are left empty, since those lie in arrays."""
    symbols = tuple(map(Meta.text, lines["symbols"].items()))
    data = {neurons.named(name): symbol for symbol, name in lines["data"].members().items()}
    if not sorted(symbols) == sorted(data.values()) == sorted(encoding.codes):
        raise TmnnError("`lines` must have an input line and an output neuron for each symbol of `codes`")
    latency = lines["latency"].integer(below=_MOST_LATENCY)
    return Lines({}, symbols, latency, neurons.named(lines["valid"]), data, neurons.named(lines["done"]))


def _write_memory(memory: Memory, names: Sequence[str]) -> dict[str, object]:
    modules = [{"push": names[push], "pop": names[pop]} for push, pop in memory.modules]
    return {
        "chunk": memory.chunk,
        "modules": [{"left": left, "right": right} for left, right in halves(modules)],
    }


def _read_memory(memory: Meta, neurons: "_Neurons", encoding: Encoding, tapes: int) -> Memory:
    """The memory modules. The file lists them by tape and side, and the net by stack."""
    listed = [tape[side] for tape in memory["modules"].items() for side in SIDES]
    modules = tuple(Module(neurons.named(module["push"]), neurons.named(module["pop"])) for module in listed)
    return Memory(memory["chunk"].integer(least=1, below=limits.CODE_DIGITS.most), modules)


def _write_advice(advice: AdviceWeight, names: Sequence[str]) -> dict[str, object]:
    """The metadata of the advice weight. The file counts tapes from 0, and the net from 1."""
    return {"tape": advice.tape - 1, "source": names[advice.source], "target": names[advice.target]}


def _read_advice(advice: Meta, neurons: "_Neurons", encoding: Encoding, tapes: int) -> AdviceWeight:
    """The advice weight. The file counts tapes from 0 and the net from 1. The first cannot hold advice."""
    tape = advice["tape"].integer(least=1, below=tapes) + 1
    return AdviceWeight(tape, neurons.named(advice["source"]), neurons.named(advice["target"]))


# For each port: its class, whether a reader that lacks it must refuse the file, and its writer and reader.
_PORTS: dict[str, tuple[type[Port], bool, Callable[..., object], Callable[..., Port]]] = {
    "lines": (Lines, True, _write_lines, _read_lines),
    "memory": (Memory, True, _write_memory, _read_memory),
    "advice": (AdviceWeight, False, _write_advice, _read_advice),
}


class _NoSuchNeuronError(TmnnError):
    pass


class _Neurons:
    """Finds a neuron's index from the name that the metadata gives."""

    def __init__(self, names: Sequence[str]) -> None:
        self._indices = {name: neuron for neuron, name in enumerate(names)}

    def named(self, name: Meta) -> int:
        if name.text() not in self._indices:
            raise _NoSuchNeuronError(f"`{name.place}` names no neuron: {quoted(name.text())}")
        return self._indices[name.text()]
