"""The weight file: an `.npz` of integer arrays and one JSON string. See docs/files.md.

The arrays hold the net's numbers. The JSON, which is called the *metadata*, holds its *interface*: which
neurons are stacks, halts and states, and its port. An exported file carries the same metadata.

The arrays are the weights `w`, the biases `b`, the initial activations `x0`, and the weights `u` from any
input lines. A *port* is the net's input and output lines, its advice weight or its memory modules (see
`ports`). The *readout* says which neurons show the machine's state mid-run, and the *pace* bounds the ticks
for a step (see `network`). *Guesses* are symbols on a last tape that choose among a nondeterministic
machine's rules.

A `Meta` is a JSON value that checks its type as it is read, and records which keys were asked for. The others
are kept as the net's *annotations*, and saved again. Its `integer(least, below)` also checks a range. The key
`requires`, which `required` reads, lists the features without which a reader would run the net wrongly.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from tmnn import limits
from tmnn.clip.encoding import Encoding, Rational
from tmnn.clip.network import ClipNet, Pace, ProgramCounter, Readout
from tmnn.clip.ports import AdviceWeight, Lines, Memory, Module, Port
from tmnn.diagnostics import Diagnostic, TmnnError, quoted
from tmnn.model.archives import Arrays, ModelFile, pack, required
from tmnn.model.json_values import Meta
from tmnn.model.lowering import LOWERING, Lowering
from tmnn.model.runs import GuessTape
from tmnn.model.tapes import SIDES, Halt, halves, unique_names

FORMAT = 1
_SLOWEST_PACE = 1_000_001
_MOST_LATENCY = 1_000
# For a file that does not state its pace.
_REALTIME_PACE = Pace(per_step=1, extra=5)
_UNKNOWN_PACE = Pace(per_step=256, extra=256)
_NUMBERS = ("w_row", "w_col", "w_num", "w_den", "b_num", "b_den", "x0_num", "x0_den")
_INPUT_MATRIX = ("u_row", "u_col", "u_num", "u_den")
_INT64 = range(-(2**63) + 1, 2**63)


def write_net(net: ClipNet) -> bytes:
    """The net as the bytes of a weight file. The same network always gives the same bytes."""
    # `long` gathers the numbers that do not fit an int64, which go into the metadata.
    long: list[dict[str, object]] = []
    arrays = _sparse("w", dict(enumerate(net.rows)), long)
    arrays |= _split("b", net.biases, long) | _split("x0", net.initial, long)
    if net.lines:
        arrays |= _sparse("u", net.lines.weights, long)
    meta = write_interface(net) | ({"long": long} if long else {})
    return pack(arrays | {"names": np.array(net.names, dtype="<U")}, meta)


def read_net(file: ModelFile) -> ClipNet:
    """The net in a weight file: its interface from the metadata, and its numbers from the arrays."""
    require_known_format(file)
    meta, arrays = file.meta, _flat_arrays(file, ("names", *_NUMBERS))
    try:
        names = unique_names(arrays["names"].tolist())
    except (ValueError, SystemError):  # numpy stores any 32 bits as a character
        raise TmnnError("`names` is not valid text") from None
    interface = read_interface(meta, names)
    if isinstance(lines := interface["port"], Lines):
        # U has a column for each symbol's line, and one for the line that says that there is a symbol.
        feeds = _matrix(_flat_arrays(file, _INPUT_MATRIX), "u", meta, len(names), len(lines.symbols) + 1)
        interface["port"] = lines.with_rows(feeds)
    biases, initial = (tuple(_rationals(arrays, name, meta)) for name in ("b", "x0"))
    rows = tuple(_matrix(arrays, "w", meta, len(names), len(names)))
    # These include the parts of the file that were never read, so they are gathered last.
    interface["warnings"] += file.warnings()
    return ClipNet(names=names, rows=rows, biases=biases, initial=initial, **interface)


def _sparse(name: str, rows: Mapping[int, Mapping[int, Rational]], long: list[dict[str, object]]) -> Arrays:
    """A matrix as four arrays, with an entry for each weight: row, column, numerator and denominator.

    `rows[row][column]` is a weight. Entries are sorted, so that equal nets give equal bytes. Weights too
    large for int64 are appended to `long`.
    """
    columns = {row: sorted(rows[row]) for row in sorted(rows)}
    weights = [rows[row][column] for row, ordered in columns.items() for column in ordered]
    return {
        f"{name}_row": np.repeat(np.array(list(columns), dtype="<i8"), list(map(len, columns.values()))),
        f"{name}_col": np.array([column for ordered in columns.values() for column in ordered], dtype="<i8"),
        **_split(name, weights, long),
    }


def _split(name: str, values: Sequence[Rational], long: list[dict[str, object]]) -> Arrays:
    """The arrays `NAME_num` and `NAME_den`, with the values' numerators and denominators as int64.

    A value that does not fit is written as 0/1, and appended in hexadecimal to `long`, for the metadata.
    """
    numerators, denominators = [value.numerator for value in values], [value.denominator for value in values]
    if values and not all(edge in _INT64 for edge in (min(numerators), max(numerators), max(denominators))):
        for index, value in enumerate(values):
            if value.numerator not in _INT64 or value.denominator not in _INT64:
                numerators[index], denominators[index] = 0, 1
                exact = {"num": hex(value.numerator), "den": hex(value.denominator)}
                long.append({"array": name, "index": index, **exact})
    return {f"{name}_num": np.array(numerators, "<i8"), f"{name}_den": np.array(denominators, "<i8")}


def _matrix(arrays: Arrays, name: str, meta: Meta, height: int, width: int) -> list[dict[int, Rational]]:
    """The rows of the matrix that `_sparse` wrote. Entries for the same place add up."""
    indices = []
    for part, size in [(f"{name}_row", height), (f"{name}_col", width)]:
        if arrays[part].size and len(bad := np.flatnonzero((arrays[part] < 0) | (arrays[part] >= size))):
            of = "lines" if part == "u_col" else "neurons"
            raise TmnnError(f"`{part}[{bad[0]}]` is {arrays[part][bad[0]]}, out of range for {size:,} {of}")
        indices.append(arrays[part].tolist())
    rows: list[dict[int, Rational]] = [{} for _ in range(height)]
    for row, column, weight in zip(*indices, _rationals(arrays, name, meta), strict=True):
        if column in rows[row]:
            weight += rows[row].pop(column)
        if weight:
            rows[row][column] = weight
    return rows


def _flat_arrays(file: ModelFile, names: Sequence[str]) -> Arrays:
    """Read these arrays from the file, and check that each is flat and has the right type and length."""
    arrays = {name: file.raw(name) for name in names}
    for name in names:
        kinds, what = ("U", "strings") if name == "names" else ("iu", "integers")
        if arrays[name].ndim != 1 or (arrays[name].size and arrays[name].dtype.kind not in kinds):
            raise TmnnError(f"`{name}` is not a flat array of {what}")
        # A matrix's arrays must be as long as its array of rows, and the others as long as `names`.
        like = f"{name[0]}_row" if name.startswith(("w_", "u_")) else "names"
        if len(arrays[name]) != len(arrays[like]):
            raise TmnnError(f"`{name}` has {len(arrays[name]):,} entries, but `{like}` {len(arrays[like]):,}")
        (limits.NEURONS if like == "names" else limits.WEIGHTS).enforce(len(arrays[name]))
    return arrays


def _rationals(arrays: Arrays, name: str, meta: Meta) -> list[Rational]:
    """The numbers that `_split` wrote under this name, with those too large for it taken from `long`."""
    numerators, denominators = arrays[f"{name}_num"].tolist(), arrays[f"{name}_den"].tolist()
    for entry in meta.get("long", []).items():
        if entry["array"].choice("w", "b", "x0", "u") == name:
            index = entry["index"].integer(below=len(numerators))
            numerators[index], denominators[index] = entry["num"].hexadecimal(), entry["den"].hexadecimal()
    if 0 in denominators:
        raise TmnnError(f"`{name}_den[{denominators.index(0)}]` is a zero denominator")
    fraction = cache(Fraction)  # a network has few distinct weights
    ratios = zip(numerators, denominators, strict=True)
    return [num if den == 1 else fraction(num, den) for num, den in ratios]


def require_known_format(file: ModelFile) -> None:
    """Refuse a file of a later format, or one that requires a feature that is not known here."""
    file.require_format(FORMAT, "lines", "memory", "advice", "guesses")


def write_interface(net: ClipNet) -> dict[str, object]:
    """The metadata of a net's file. `requires` lists what a reader must know to run it rightly."""
    port, guesses = _write_port(net), {"guesses": net.guesses._asdict()} if net.guesses else {}
    requires = dict.fromkeys([*net.annotations.get("requires", []), *port.get("requires", []), *guesses])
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
        **({"requires": list(requires)} if requires else {}),
    }


def read_interface(meta: Meta, names: Sequence[str]) -> dict[str, Any]:
    """The fields of a `ClipNet` that the metadata gives, as keyword arguments. `names` are the neurons'.

    A readout that names a missing neuron is dropped with a warning, since the net can still run without it.
    """
    listed = meta["codes"].members()
    codes = {symbol: tuple(map(Meta.integer, code.items())) for symbol, code in listed.items()}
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
    meta.get("long", None)  # `_rationals` reads this later. Asking now keeps it out of the annotations.
    # `kept` has keys that are read here, but must also be annotations in order to be saved again. One is the
    # lowering, which lists the states that tmnn added inside the steps of the machine as written.
    kept = Lowering.read({LOWERING: meta.get(LOWERING, None).value}).annotations()
    # `_write_port` never lists advice in `requires`, so a file's list that has it would be lost on saving.
    if "advice" in required(meta):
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

    `held` has the weights that read a stack's top symbol, where that lies outside the stack's value.
    `counter` has the neurons that hold a `universal` net's program.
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
    """Read what `_write_readout` wrote, for a net with so many `tapes`. None if no neuron marks a step."""
    states: dict[int, str | None] = dict.fromkeys(map(neurons.named, readout.get("steps", []).items()))
    for state, listed in readout.get("states", {}).members().items():
        states |= dict.fromkeys(map(neurons.named, listed.items()), state)
    held = {}
    for entry in readout.get("held", []).items():
        stack = 2 * entry["tape"].integer(below=tapes) + SIDES.index(entry["side"].choice(*SIDES))
        held[stack] = {
            # The neuron's name is a JSON key, and is wrapped as a value so that an error has its place.
            neurons.named(Meta(name, weight.place)): weight.integer(least=-(2**63))
            for name, weight in entry["weights"].members().items()
        }
    counter = None
    if (entry := readout.get("counter", None)).value is not None:
        rest = tuple(map(neurons.named, entry["rest"].items()))
        whole = neurons.named(entry["whole"])
        counter = ProgramCounter(whole, rest, entry["base"].integer(2, limits.BASE.most))
    return Readout(states, held, counter) if states else None


def _read_guesses(meta: Meta, encoding: Encoding) -> GuessTape:
    """Read the guess symbols, and the state `stuck` in which the machine stops if no guess fits.

    The guesses lie on the last tape, so there must be one besides the input's.
    """
    symbols = meta["guesses"]["symbols"].text()
    # The alphabet begins with the blank.
    if not symbols or len(set(symbols).intersection(encoding.alphabet[1:])) < len(symbols):
        raise TmnnError("`guesses.symbols` must be different symbols of `codes`, and not the blank")
    if len(meta["tapes"].items()) < 2 or any(meta.get(key, None).value for key in ("lines", "advice")):
        raise TmnnError("a network with `guesses` needs a last tape for them, and has no `lines` or `advice`")
    return GuessTape(symbols, meta["guesses"]["stuck"].text())


def _write_port(net: ClipNet) -> dict[str, Any]:
    """The metadata of the net's port, with `requires` if a reader must know it. A plain port has none."""
    names = net.names
    if lines := net.lines:
        written = {
            "symbols": lines.symbols,
            "latency": lines.latency,
            "valid": names[lines.valid],
            "data": {symbol: names[neuron] for neuron, symbol in lines.data.items()},
            "done": names[lines.done],
        }
        return {"requires": ["lines"], "lines": written}
    if memory := net.memory:
        modules = [{"push": names[push], "pop": names[pop]} for push, pop in memory.modules]
        by_tape = [{"left": left, "right": right} for left, right in halves(modules)]
        return {"requires": ["memory"], "memory": {"chunk": memory.chunk, "modules": by_tape}}
    if advice := net.advice:
        tape = advice.tape - 1  # The file counts tapes from 0, and the net from 1.
        return {"advice": {"tape": tape, "source": names[advice.source], "target": names[advice.target]}}
    return {}


def _read_port(meta: Meta, neurons: "_Neurons", encoding: Encoding, tapes: int) -> Port:
    """The one port that the metadata describes, or else the plain one. `tapes` is how many the net has."""
    ports: list[Port] = []
    if "lines" in required(meta):
        ports.append(_read_lines(meta["lines"], neurons, encoding))
    if "memory" in required(meta):
        # The file lists the modules by tape and side, and the net by stack.
        listed = [pair[side] for pair in meta["memory"]["modules"].items() for side in SIDES]
        modules = tuple(Module(neurons.named(each["push"]), neurons.named(each["pop"])) for each in listed)
        # `chunk` is how many symbols a module stores as one number. It shares the limit on a code's digits.
        ports.append(Memory(meta["memory"]["chunk"].integer(least=1, below=limits.CODE_DIGITS.most), modules))
    if (advice := meta.get("advice", None)).value is not None:
        # The file counts tapes from 0, and the net from 1. The first cannot hold advice.
        tape = advice["tape"].integer(least=1, below=tapes) + 1
        ports.append(AdviceWeight(tape, neurons.named(advice["source"]), neurons.named(advice["target"])))
    if len(ports) > 1:
        raise TmnnError("a network can have only one of `lines`, `advice` and `memory`")
    return ports[0] if ports else Port()


def _read_lines(lines: Meta, neurons: "_Neurons", encoding: Encoding) -> Lines:
    """The lines that the metadata describes. Their weights U are left empty, since those lie in arrays."""
    symbols = tuple(map(Meta.text, lines["symbols"].items()))
    data = {neurons.named(name): symbol for symbol, name in lines["data"].members().items()}
    if not sorted(symbols) == sorted(data.values()) == sorted(encoding.codes):
        raise TmnnError("`lines` must have an input line and an output neuron for each symbol of `codes`")
    latency = lines["latency"].integer(below=_MOST_LATENCY)
    return Lines({}, symbols, latency, neurons.named(lines["valid"]), data, neurons.named(lines["done"]))


class _NoSuchNeuronError(TmnnError):
    """The metadata names a neuron that the net does not have."""


class _Neurons:
    """Finds a neuron's index from the name that the metadata gives."""

    def __init__(self, names: Sequence[str]) -> None:
        self._indices = {name: neuron for neuron, name in enumerate(names)}

    def named(self, name: Meta) -> int:
        if name.text() not in self._indices:
            raise _NoSuchNeuronError(f"`{name.place}` names no neuron: {quoted(name.text())}")
        return self._indices[name.text()]
