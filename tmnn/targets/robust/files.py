"""A robust net's file is a checkpoint of format 1: a state dict, and the layout (see docs/files.md)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.formats.archives import ModelFile, pack_checkpoint, read_alphabet
from tmnn.formats.json_values import Meta
from tmnn.levels.interface import Halt
from tmnn.targets.robust.cells import CELLS, PARAMETERS, Cell, Reals, Weights, require_room
from tmnn.targets.robust.layout import NO_NEURON, BitLayout, Indices, Memory, code_bits
from tmnn.targets.robust.model import RobustNet

_MODEL, _FORMAT = "robust", 1
_LEAST_CELLS = {"stream": 1, "stacks": 2, "rings": 3}


def described(net: RobustNet) -> dict[str, object]:
    """All that there is to a net besides its parameters, as JSON."""
    layout = net.layout
    return {
        "model": _MODEL,
        "format": _FORMAT,
        "target": net.target,
        "requires": [net.target],
        "cell": net.weights.cell.name,
        "memory": layout.memory,
        "alphabet": layout.alphabet,
        "input": net.default_input,
        "head": net.default_head,
        "step": layout.step,
        **({"stayed": layout.stayed} if layout.memory == "stream" else {"full": layout.full}),
        "states": dict(layout.states),
        "halts": [halt._asdict() for halt in layout.halts],
        "holders": layout.holders.tolist(),
        "names": layout.names,
    } | net.annotations


def write_robust(net: RobustNet) -> bytes:
    return pack_checkpoint(_MODEL, _FORMAT, described(net), net.weights.state_dict)


def read_robust(file: ModelFile) -> RobustNet:
    file.require_target(RobustNet.target, _FORMAT)
    meta = file.meta
    layout = _layout(meta)
    weights = weights_from(
        {name: file.raw(name) for name in PARAMETERS}, CELLS[meta["cell"].choice(*CELLS)], layout
    )
    net = RobustNet(weights, layout, meta["input"].text(), meta["head"].integer())
    net.annotations, net.warnings = meta.annotations(), file.warnings()
    return net


def weights_from(arrays: Mapping[str, Any], cell: Cell, layout: BitLayout) -> Weights:
    """A state dict's numbers exactly: in float32 if that holds them, and otherwise in float64."""
    neurons, source = len(layout.names), ModelFile(Meta({}, "meta"), arrays)
    require_room(cell, neurons)
    rows = len(cell.blocks) * neurons
    shapes = (rows, layout.start_line + 1), (rows, neurons), (rows,), (rows,)

    def exactly(name: str, shape: tuple[int, ...]) -> Reals:
        array = source.array(name, *shape)
        return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)

    return Weights(cell, *map(exactly, PARAMETERS, shapes))


def _layout(meta: Meta) -> BitLayout:
    names = tuple(name.text() for name in meta["names"].items())
    alphabet = read_alphabet(meta)
    memory: Memory = meta["memory"].choice("rings", "stacks", "stream")
    read: list[int] = []

    def neuron(number: Meta) -> int:
        read.append(number.integer(below=len(names)))
        return read[-1]

    halts = [
        Halt(neuron(each["neuron"]), each["state"].text(), each["verdict"].choice("accept", "reject", "halt"))
        for each in meta["halts"].items()
    ]
    layout = BitLayout(
        memory,
        names,
        alphabet,
        states={state: neuron(number) for state, number in meta["states"].members().items()},
        halts=halts,
        holders=_holders(meta["holders"], memory, code_bits(len(alphabet)), len(names)),
        **{key: neuron(meta[key]) for key in ("step", "stayed" if memory == "stream" else "full")},
    )
    read += layout.holders[layout.holders != NO_NEURON].tolist()
    if len(set(read)) < len(read) or len({halt.state for halt in halts}) < len(halts):
        raise TmnnError("`meta` gives a neuron two meanings, or a state two halt neurons")
    limits.TAPES.enforce(layout.tapes)
    return layout


def _holders(given: Meta, memory: Memory, bits: int, neurons: int) -> Indices:
    numbers = [
        [
            [[slot.integer(NO_NEURON, neurons) for slot in bit.items()] for bit in cell.items()]
            for cell in each
        ]
        for each in map(Meta.items, given.items())
    ]
    wrong = TmnnError(f"`{given.place}` is not a table of registers, cells, {bits} bits and their slots")
    try:
        holders = np.array(numbers, np.int64)
    except ValueError:
        raise wrong from None
    if holders.ndim != 4 or not holders.size or holders.shape[2] != bits or (holders[..., 0] < 0).any():
        raise wrong
    registers, cells = holders.shape[:2]
    fits = {"stream": registers == cells == 1, "stacks": registers % 2 == 0, "rings": True}
    if cells < _LEAST_CELLS[memory] or not fits[memory]:
        raise wrong
    return holders
