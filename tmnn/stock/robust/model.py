"""A robust net as a model: its weights, in one of the three cells, and the layout by which they are read.

The net is one of PyTorch's *stock* cells, an RNN, GRU or LSTM, in which each neuron is a bit (see
`building`). A *tick* is one update of it, and its one-hot input has a *line* for each symbol and one that
starts a run. The *layout* says which neurons show the machine's steps, states and halts, and which hold its
tapes. The *margin* is the most noise under which every bit is sure to stay right (see `margin`).

The net's `memory` is "rings" for tapes, "stacks" for a PDA, or "stream" if the word is read as it arrives and
is not stored. A *register* is the cells of one tape or stack, and each bit of a cell is held by a few
neurons, its *slots*, which the layout lists as `holders`. The neuron `full` comes on in place of a step that
has no room. A stream has `stayed` instead, which says that the last step did not move.

Its file is a state dict with that layout as `meta` (see docs/files.md). It is exported as the state dict of a
stock cell, or as an ONNX graph of one stock node.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tmnn import limits
from tmnn.clip.roles import Role
from tmnn.diagnostics import TmnnError, counted, needs_extra
from tmnn.model.archives import ModelFile, pack_checkpoint, read_alphabet
from tmnn.model.dissection import Dissectable, Probe, Watched
from tmnn.model.files import StrPath, write_file
from tmnn.model.json_values import Meta
from tmnn.model.tapes import Halt, Progress, Result, Stacks, whole
from tmnn.model.tensor_files import write_tensors
from tmnn.stock.cells import CELLS, PARAMETERS, Bits, Indices, Reals, Weights
from tmnn.stock.robust import truth
from tmnn.stock.robust.layout import NO_NEURON, BitLayout, Memory, code_bits, weights_from
from tmnn.stock.robust.margin import Analysis, analyse, covers_rounding
from tmnn.stock.robust.running import BitReader, RobustRun

if TYPE_CHECKING:
    import torch

    from tmnn.checking.provable import Deadline, Proof
    from tmnn.machine.machine import AnyMachine

_USUAL_WEIGHTS, _MOST_STEP_COST = 10_000, 16
_MEMORIES = {"rings": "a ring of {} for each tape", "stacks": "{} for each stack"}

_MOST_ACTIVATIONS = 10**9

_MODEL, _FORMAT = "robust", 1
_LEAST_CELLS = {"stream": 1, "stacks": 2, "rings": 3}


class RobustNet(Dissectable):
    """`annotations` are further keys of the file's `meta`, which are kept and written back as they are.

    `rule_numbers` maps a neuron's name to the rule that it was compiled from. No file holds it.
    """

    target = "robust"

    def __init__(self, weights: Weights, layout: BitLayout, default_input: str, default_head: int) -> None:
        self.weights, self.layout, self.on_stacks = weights, layout, layout.memory == "stacks"
        self.alphabet, self.tapes, self.cells = layout.alphabet, layout.tapes, layout.cells
        self.default_input, self.default_head = default_input, default_head
        self.annotations: dict[str, object] = {}

    def with_weights(self, weights: Weights) -> Self:
        """A net with these weights, and with this one's layout, defaults and annotations."""
        net = type(self)(weights, self.layout, self.default_input, self.default_head)
        net.annotations, net.rule_numbers = self.annotations, self.rule_numbers
        return net

    def start(self, stacks: Stacks, progress: Progress | None = None) -> RobustRun:
        return RobustRun(self, self.weights, self.layout, stacks, progress)

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        return truth.roles_of(self.layout)

    def ablated(self, held: Collection[int]) -> Self:
        return self.with_weights(truth.ablated(self.weights, held))

    def watch(self, stacks: Stacks, max_steps: int, ticks: int) -> Watched:
        return truth.watch(self.weights, self.layout, stacks, ticks)

    def probe(self) -> Probe:
        return truth.probe(self.weights, self.layout)

    def results(self, inputs: Reals, hidden: Bits) -> list[Result]:
        """The result of each run in a batch whose ticks were computed elsewhere.

        `inputs` is [ticks, batch, lines], and `hidden` is [ticks, batch, neurons], true where a neuron was
        on.
        """
        widths = self.layout.start_line + 1, self.weights.neurons  # the start line is the last
        if inputs.ndim != 3 or (inputs.shape, hidden.shape) != tuple((*inputs.shape[:2], n) for n in widths):
            shapes = f"[ticks, batch, {widths[0]}] and [ticks, batch, {widths[1]}]"
            raise TmnnError(f"expected an input and hidden states of the shapes {shapes}")
        results = []
        for lines, bits in zip(inputs.swapaxes(0, 1), hidden.swapaxes(0, 1), strict=True):
            # A reader follows one run, and needs the stacks that it started from, which the input tells.
            # `lowering` lets it count steps as the machine's author wrote them.
            reader = BitReader(self.layout, self.lowering, *self.layout.starts([self.layout.word_on(lines)]))
            reader.take(bits, max_steps=len(bits))
            results.append(reader.result())
        return results

    def doubt_in(self, dtype: str, epsilon: float) -> str | None:
        """Why a run in `dtype`, whose machine epsilon is given, may not be exact, or None if it must be."""
        if self._analysis and covers_rounding(self.weights, self._analysis.margin, epsilon):
            return None
        return f"the weights have no margin that is sure to cover the rounding of {dtype}"

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        """Read a net from a checkpoint: its layout from `meta`, and then weights that suit that."""
        file.require_target(cls.target, _FORMAT)
        meta = file.meta
        layout = _read_layout(meta)
        arrays = {name: file.raw(name) for name in PARAMETERS}
        weights = weights_from(arrays, CELLS[meta["cell"].choice(*CELLS)], layout)
        net = cls(weights, layout, meta["input"].text(), meta["head"].integer())
        net.annotations, net.warnings = meta.annotations(), file.warnings()
        return net

    def export(self, path: StrPath | None, dtype: str | None, layout: str | None) -> "RobustExport":
        """Write an ONNX graph if the path ends in .onnx, and otherwise a state dict as safetensors.

        With no path, it only describes the export. `layout` here is the user's option, and no `BitLayout`:
        "torch-gru" picks the cell `gru`, and so on, for an ONNX graph too. None keeps the net's own cell.
        """
        weights = self.weights.as_cell(CELLS[layout.removeprefix("torch-")]) if layout else self.weights
        dtype, is_onnx = dtype or "float32", path is not None and Path(path).suffix.lower() == ".onnx"
        if is_onnx and dtype != "float32":
            raise TmnnError("onnxruntime runs the stock recurrent nodes in float32 only", "leave out --dtype")
        with np.errstate(over="ignore"):
            arrays = [array.astype(dtype) for array in weights.state_dict.values()]
        if not all(np.isfinite(array).all() for array in arrays):
            raise TmnnError(f"a weight is too large for {dtype}")
        net = self.with_weights(Weights(weights.cell, *arrays))
        if path is not None:
            with needs_extra("export"):
                from tmnn.stock.robust.graph import write_graph
            meta = {"meta": json.dumps(net.to_meta())}
            data = write_graph(net.weights, meta) if is_onnx else write_tensors(net.weights.state_dict, meta)
            write_file(path, data)
        return RobustExport(net, dtype)

    def to_torch(self, dtype: "torch.dtype | None", cell: str | None) -> Any:
        from tmnn.stock.robust.torch_module import StockNet

        return StockNet(self, dtype, cell)

    def to_meta(self) -> dict[str, object]:
        """All that there is to a net besides its parameters, as JSON."""
        layout = self.layout
        return {
            "model": _MODEL,
            "format": _FORMAT,
            "target": self.target,
            # A reader refuses a file that `requires` a feature which it does not know.
            "requires": [self.target],
            "cell": self.weights.cell.name,
            "memory": layout.memory,
            "alphabet": layout.alphabet,
            "input": self.default_input,
            "head": self.default_head,
            "step": layout.step,
            **({"stayed": layout.stayed} if layout.memory == "stream" else {"full": layout.full}),
            "states": dict(layout.states),
            "halts": [halt._asdict() for halt in layout.halts],
            "holders": layout.holders.tolist(),
            "names": layout.names,
        } | self.annotations

    def to_bytes(self) -> bytes:
        return pack_checkpoint(_MODEL, _FORMAT, self.to_meta(), self.weights.state_dict)

    @cached_property
    def _analysis(self) -> Analysis | None:
        """The circuit of bits that the weights compute, and their margin, or None if they have no margin."""
        return analyse(self.weights)

    def _margins(self) -> dict[str, float]:
        """The margin in each cell that these weights can be given as. It is 0 if nothing can be promised."""
        margins = {}
        for name, cell in CELLS.items():
            # This leaves out a cell that the weights cannot become, or that would be too large.
            with suppress(TmnnError):
                weights = self.weights.as_cell(cell)
                analysis = self._analysis if weights is self.weights else analyse(weights)
                margins[name] = analysis.margin if analysis else 0.0
        return margins

    def facts(self) -> dict[str, Any]:
        return self.quick_facts() | {"margins": self._margins()}

    def quick_facts(self) -> dict[str, Any]:
        """The facts without the margins in other cells, each of which takes an analysis of its own."""
        weights, layout = self.weights, self.layout
        return {
            "target": self.target,
            "neurons": weights.neurons,
            "weights": int(np.count_nonzero(weights.weight_hh) + np.count_nonzero(weights.weight_ih)),
            "cell": weights.cell.name,
            "memory": layout.memory,
            "cells": layout.cells,
            "tapes": self.tapes,
            "ticks_per_step": layout.ticks_per_step,
            "alphabet": list(self.alphabet),
            "margin": self._analysis.margin if self._analysis else 0.0,
        }

    def description(self) -> Iterator[tuple[str, object]]:
        """The facts for people to read, as pairs of a label and a text."""
        facts, cells = self.facts(), self.layout.cells
        yield "target", f"{self.target}, as the cell {facts['cell']}"
        yield "neurons", f"{facts['neurons']:,}"
        yield "weights", f"{facts['weights']:,} that are not zero"
        memory = _MEMORIES.get(self.layout.memory, "no cells: it takes a word of any length as a stream")
        yield "memory", memory.format(counted(cells or 0, "cell"))
        yield "pace", f"{counted(self.layout.ticks_per_step, 'tick')} a step"
        if not facts["margin"]:
            yield "margin", "none: the weights are too far from any circuit of bits to promise anything"
            return
        margins = dict(facts["margins"])
        promise = f"{margins.pop(facts['cell']):g} on every parameter and activation, at every tick"
        others = ", ".join(f"{margin:g} as {name}" for name, margin in margins.items())
        yield "margin", f"{promise} ({others})" if others else promise

    @property
    def step_cost(self) -> int:
        """A step's rough cost in steps of a small net. It grows with ticks and weights, up to a cap."""
        weights = int(np.count_nonzero(self.weights.weight_hh))
        return min(self.layout.ticks_per_step + weights // _USUAL_WEIGHTS, _MOST_STEP_COST)

    @property
    def room(self) -> int | None:
        return self.layout.cells

    def prove(self, machine: "AnyMachine", deadline: "Deadline") -> "Proof":
        from tmnn.stock.robust.proof import prove

        return prove(machine, self._analysis, self.layout, deadline)


class RobustExport:
    """An exported net: `feed` makes its input, and `results` reads its output.

    `facts` describes it for JSON, and `summary` in one line.
    """

    def __init__(self, net: RobustNet, dtype: str) -> None:
        """`net` is the net as it was exported, with its weights already in `dtype`."""
        self._net, self.dtype = net, dtype
        known = net.quick_facts()
        self.facts = {key: known[key] for key in ("target", "neurons", "weights", "cell", "cells", "margin")}
        self.facts["inputs"] = inputs = net.layout.start_line + 1
        stock = f"{net.weights.cell.name.upper()}({inputs}, {net.weights.neurons})"
        room = "for words of any length" if known["cells"] is None else counted(known["cells"], "cell")
        margin = f"margin {known['margin']:g}" if known["margin"] else "no margin"
        self.summary = f"{net.target}, {stock}, {dtype}, {room}, {margin}"

    def feed(self, words: Iterable[str], max_ticks: int) -> dict[str, NDArray[np.floating]]:
        """The graph's input `u`, for `session.run(None, ...)`. PyTorch's cell takes the same array."""
        layout, ticks = self._net.layout, whole(max_ticks, "max_ticks")
        # `starts` checks and normalises each word, which is then its stack 1.
        if not (words := [stacks[1] for stacks in layout.starts(words)]):
            raise TmnnError("a batch needs at least one word")
        if (activations := ticks * len(words) * len(layout.names)) > _MOST_ACTIVATIONS:
            message = f"a stock cell returns every tick, which would be {activations:,} activations"
            raise TmnnError(message, f"lower max_ticks or give fewer words, to at most {_MOST_ACTIVATIONS:,}")
        return {"u": layout.whole_input(words, ticks).astype(self.dtype)}

    def results(self, outputs: Sequence[ArrayLike]) -> list[Result]:
        """A result for each word, from what `session.run(None, ...)` returned: `h`, and `u` again."""
        if len(outputs) != 2:
            raise TmnnError("expected the hidden states and the input", "pass all that `session.run` returns")
        hidden, inputs = map(np.asarray, outputs)
        dtype = hidden.dtype if hidden.dtype.kind == "f" else np.dtype(self.dtype)
        doubt = self._net.doubt_in(dtype.name, float(np.finfo(dtype).eps))
        results = self._net.results(inputs, hidden > 0)
        return [result.doubted(doubt) for result in results]


def _read_layout(meta: Meta) -> BitLayout:
    """Read a layout from a file's `meta`, and refuse one that gives a neuron two meanings."""
    names = tuple(name.text() for name in meta["names"].items())
    alphabet = read_alphabet(meta)
    memory: Memory = meta["memory"].choice("rings", "stacks", "stream")
    used: list[int] = []

    def neuron(number: Meta) -> int:
        """Read a neuron's number, and note it in `used`."""
        used.append(number.integer(below=len(names)))
        return used[-1]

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
        holders=_read_holders(meta["holders"], memory, code_bits(len(alphabet)), len(names)),
        **{key: neuron(meta[key]) for key in ("step", "stayed" if memory == "stream" else "full")},
    )
    used += layout.holders[layout.holders != NO_NEURON].tolist()
    if len(set(used)) < len(used) or len({halt.state for halt in halts}) < len(halts):
        raise TmnnError("`meta` gives a neuron two meanings, or a state two halt neurons")
    limits.TAPES.enforce(layout.tapes)
    return layout


def _read_holders(given: Meta, memory: Memory, bits: int, neurons: int) -> Indices:
    """Read the neurons that hold the cells, as [register, cell, bit, slot], padded with NO_NEURON.

    A cell must have `bits` bits, and each neuron must be below `neurons`. A stream has just one cell, and
    stacks come in pairs.
    """
    # There is a ValueError if the nested lists differ in length, or are not four deep.
    with suppress(ValueError):
        registers, cells, width, slots = (holders := np.array(given.value)).shape
        fits = {"stream": registers == cells == 1, "stacks": registers % 2 == 0, "rings": True}
        # Every bit needs a neuron in its first slot. Only later slots may be NO_NEURON.
        least = [0, *[NO_NEURON] * (slots - 1)]
        are_slots = holders.dtype.kind == "i" and ((least <= holders) & (holders < neurons)).all()
        if fits[memory] and cells >= _LEAST_CELLS[memory] and width == bits and are_slots:
            return holders
    raise TmnnError(f"`{given.place}` is not a table of registers, cells, {bits} bits and their slots")
