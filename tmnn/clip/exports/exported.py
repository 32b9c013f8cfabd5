"""Exporting a clip net, and the way into and out of the exported file: words to floats, floats to results.

The file's state vector has *units*: the neurons, or in the ReLU layout two for each neuron. A state is *on
the grid* if each unit has so few binary places that the next tick is exact in floats. The *safe depth* is the
number of symbols on a stack up to which that is guaranteed. A net with *lines* takes its input a symbol a
tick, and one with *memory modules* keeps part of its tapes outside its state.

A *tick* is one update of all units. A `Layer` has the exported arrays `w`, `u` and `b`. In the ReLU layout
its first half of units is relu(z) and its second relu(z - 1), whose difference is the neuron. `Stacks` has
two strings for each tape, and `stacks[1]` is the input word. In the methods, `head` is where the head starts
in the word, and `tapes` maps the number of a further tape to its word. *Noisy* weights are ones that no
compile gives, as after training. A `Result` is (verdict, state, steps, ticks, tapes, blank, error).
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tmnn.clip.engines.endings import read_result
from tmnn.clip.exports.layers import NO_VALUE, Layer
from tmnn.clip.floats.endings import NEVER, End, Endings, begins_and_halts
from tmnn.clip.floats.exactness import ANY_DEPTH
from tmnn.clip.floats.memory import padded_levels
from tmnn.clip.floats.terms import Array, Stored, line_inputs, to_activations
from tmnn.clip.network import ClipNet
from tmnn.clip.ports import FinalState
from tmnn.diagnostics import TmnnError, counted, needs_extra
from tmnn.model.files import StrPath, write_file
from tmnn.model.inputs import Input
from tmnn.model.tapes import Result, Stacks, Stop, whole
from tmnn.model.tensor_files import write_tensors

_MOST_ACTIVATIONS = 10**9
_NOISE = (
    "the state is not one that the exported weights give, as if they were noisy or trained; "
    "`tmnn run --snap` takes such weights from a .safetensors file"
)
_MAYBE_NOISE = (
    "the last state has more binary places than an exact one: the weights are noisy, or the run was rounded; "
    "`result_of_run` tells which"
)
_ONLY_THE_LAST_STATE = (
    "one state cannot show that no earlier one was rounded; `result_of_run` looks at them all"
)


def export_network(net: ClipNet, path: StrPath | None, dtype: str | None, layout: str | None) -> "Exported":
    """Write an `.onnx` or a `.safetensors` file, or with no path nothing. The only layout is `torch-rnn`.

    The type is float64 by default, for the deepest stacks. With memory modules float32 takes any depth.
    """
    is_onnx = path is not None and Path(path).suffix.lower() == ".onnx"
    if layout and is_onnx:
        raise TmnnError(f"{layout} is a state dict, not an ONNX graph", "name a .safetensors file")
    layer = Layer(net, dtype or ("float32" if net.memory else "float64"), relu=layout is not None)
    if path is not None:
        write_file(path, _onnx(layer) if is_onnx else write_tensors(layer.tensors(), layer.metadata()))
    return Exported(layer)


def _onnx(layer: Layer) -> bytes:
    """The bytes of an ONNX file, with the graph that suits the net: with lines, with memory, or plain."""
    with needs_extra("export"):
        from tmnn.clip.exports.onnx_graphs import graph_with_lines, plain_graph
        from tmnn.clip.exports.onnx_memory import graph_with_memory

    build = graph_with_lines if layer.net.lines else graph_with_memory if layer.net.memory else plain_graph
    return build(layer)


class Exported:
    """The way into and out of an exported file. `facts` and `summary` describe it."""

    def __init__(self, layer: Layer) -> None:
        """Describe the layer. In `facts`, a safe depth of None means that any depth is safe."""
        self._layer, self._net, self.dtype, self.safe_depth = layer, layer.net, layer.dtype, layer.safe_depth
        net, depth = layer.net, None if layer.safe_depth == ANY_DEPTH else layer.safe_depth
        size = {"neurons": len(net.names), "weights": net.weight_count}
        self.facts = {"target": net.target, **size, "safe_depth": depth}
        promise = "for tapes of any length" if depth is None else f"safe depth {counted(depth, 'symbol')}"
        self.summary = f"{net.target}, {counted(len(net.names), 'neuron')}, {self.dtype}, {promise}"

    def feed(
        self,
        words: Iterable[str],
        max_ticks: int,
        *,
        head: int | None = None,
        tapes: Mapping[int, str] | None = None,
    ) -> dict[str, Array]:
        """The ONNX graph's inputs, for `session.run(None, ...)`. Raises if a word is deeper than is safe."""
        if isinstance(words, str):
            raise TypeError("expected several words, such as a list, not a single string")
        # NEVER is a tick that no run reaches. Capping the count there makes it fit an int64.
        if (ticks := min(whole(max_ticks, "max_ticks"), NEVER)) < 0:
            raise TmnnError("the most ticks to take cannot be negative")
        if not (starts := [Input.of(word, head, tapes).stacks_for(self._net) for word in words]):
            raise TmnnError("a batch needs at least one word")
        if self._net.lines:
            return {"u": self._input_lines(starts, ticks)}
        states, stored = zip(*map(self._load, starts), strict=True)
        memory = {"memory0": padded_levels(stored, self.dtype, NO_VALUE)} if self._net.memory else {}
        return {"x0": np.stack(states), **memory, "max_ticks": np.array(ticks, np.int64)}

    def results(self, outputs: Sequence[ArrayLike]) -> list[Result]:
        """A result for each word, from the list that `session.run(None, ...)` returned."""
        arrays = list(map(np.asarray, outputs))
        # These are the outputs' numbers of axes: of x, memory and ticks, of x at every tick, or of the last x
        # alone.
        ranks = [2, 3, 1] if self._net.memory else [3] if self._net.lines else [2]
        if [array.ndim for array in arrays] != ranks or arrays[0].shape[-1] != len(self._layer.b):
            hint = "pass all that `session.run(None, ...)` returns, for the file of this export"
            raise TmnnError("these are not the outputs of this network's graph", hint)
        if self._net.lines:
            return list(map(self.result_of_run, arrays[0].swapaxes(0, 1)))
        return [self._read_last(self._checked(x), *others) for x, *others in zip(*arrays, strict=True)]

    def x0(
        self, input: str | None = None, *, head: int | None = None, tapes: Mapping[int, str] | None = None
    ) -> Array:
        """The state at tick 0. Raises if a stack is deeper than is safe."""
        self._require_no_memory()
        if input and self._net.lines:
            raise TmnnError("this network takes its input on lines", "give it to `u`, and none to `x0`")
        return self._load(Input.of("" if self._net.lines else input, head, tapes).stacks_for(self._net))[0]

    def u(self, input: str, ticks: int) -> Array:
        """The input lines, as [ticks, lines]. Raises if the input is longer than is safe."""
        return self._input_lines([Input.of(input).stacks_for(self._net)], ticks)[:, 0]

    def result(self, x: ArrayLike) -> Result:
        """What a final state says. It cannot show that no earlier one was rounded, so it is never `exact`."""
        self._require_no_memory()
        result = self._read_last(self._checked(x))
        return result.doubted(_ONLY_THE_LAST_STATE) if result.exact else result

    def result_of_run(self, xs: ArrayLike) -> Result:
        """The result from the state after every tick, as [ticks, units]. Any past the end are ignored."""
        self._require_no_memory()
        net, states = self._net, self._checked(xs, "ticks")
        # This counts the states before the first that is off the grid. Only they can be trusted.
        on_grid = int(np.cumprod(self._on_grid(states)).sum())
        x = self._neurons(states[:on_grid])
        # `Endings` finds the halt and counts the steps, here for a batch of one run with no limit on its
        # steps (NEVER). It needs the input's length, which is not known, so the whole run's is given.
        endings = Endings(net, np.array([len(states)]), NEVER)
        endings.now = 0  # The first of the states is that of tick 1.
        # The last mask has the ticks that may be rounded, and on the grid there are none.
        endings.update(*begins_and_halts(net, x[:, :, None]), np.zeros((on_grid, 1), bool))
        halt, steps = int(endings.ticks[0]), int(endings.steps()[0])
        if endings.reasons[0] == End.HALT and (not net.lines or (x[:, net.lines.done] == 1).any()):
            # `x[0]` is tick 1, so the halt is `x[halt - 1]`. A count of -1 steps means that it is not known.
            result = self._read(x[halt - 1], (), None if steps < 0 else steps, halt, x[halt:])
        elif on_grid == len(states):
            result = Result(Stop.LIMIT, None, None, on_grid, (), net.encoding.blank)
        else:
            # The run left the grid, through rounding or through noisy weights. It is noise if the exported
            # weights do not give these states. It is also noise if the very first state is off the grid
            # although the safe depth is above 0, since no safe input does that.
            is_unexpected = self._first_unexpected_tick(states[: on_grid + 1]) if on_grid else self.safe_depth
            is_noise = is_unexpected and np.isfinite(states[on_grid]).all()
            return self._no_answer(on_grid + 1, _NOISE if is_noise else "")
        if tick := self._first_unexpected_tick(states[: min(result.ticks or on_grid, on_grid)]):
            return result.doubted(f"the exported weights do not give the state of tick {tick:,}")
        return result

    def _load(self, stacks: Stacks) -> tuple[Array, Stored]:
        """The units at tick 0, and what any memory modules hold. Raises if the input could be rounded."""
        if not self._net.memory and (depth := max(map(len, stacks))) > self.safe_depth:
            raise self._too_deep(f"the input puts {counted(depth, 'symbol')} on a stack")
        state, stored, is_exact = self._layer.terms.to_floats(self._net.load(stacks))
        # An activation is at most 1, so the second half of the ReLU units, relu(z - 1), starts at 0.
        units = np.pad(state, (0, len(state))) if self._layer.relu else state
        if not (is_exact and self._on_grid(units)):
            raise self._too_deep("loading the input, or the first tick, could round")
        return units, stored

    def _input_lines(self, starts: Sequence[Stacks], ticks: int) -> Array:
        """The words on the input lines, as [ticks, words, lines]."""
        if not (lines := self._net.lines):
            raise TmnnError("this network has no input lines", "give the input to `x0`")
        if (activations := ticks * len(starts) * len(self._layer.b)) > _MOST_ACTIVATIONS:
            message = f"with lines the graph returns every tick, which would be {activations:,} activations"
            raise TmnnError(message, f"lower max_ticks or give fewer words, to at most {_MOST_ACTIVATIONS:,}")
        for stacks in starts:
            self._load(stacks)  # This refuses a word that is longer than is safe.
            if len(stacks[1]) > ticks:
                raise TmnnError(f"the input alone takes {counted(len(stacks[1]), 'tick')}")
        return line_inputs(lines, [stacks[1] for stacks in starts], ticks).astype(self.dtype)

    def _read_last(self, state: Array, memory: Iterable[Array] = (), ticks: int | None = None) -> Result:
        """The result from a run's last state, and with memory modules their values and the count of ticks."""
        ticks = None if ticks is None else int(ticks)
        if not self._on_grid(state):
            # A graph turns a state that left the grid into NaN, so this one came from elsewhere.
            return self._no_answer(ticks, _MAYBE_NOISE if ticks is None and np.isfinite(state).all() else "")
        # Each module's row is padded with NO_VALUE, which is negative.
        stored = [values[values >= 0].tolist() for values in memory]
        return self._read(self._neurons(state), stored, None, ticks)

    def _read(
        self, state: Array, stored: Stored, steps: int | None, ticks: int | None, after: Array | None = None
    ) -> Result:
        """The result that the neurons in `state` show, which is `Stop.LIMIT` unless a halt neuron is on.

        `after` has the states that follow a halt, in which output lines give the word.
        """
        net, x = self._net, to_activations(state, stored)
        # `x.numerators` is keyed by neuron, so the filter yields the neurons that are 1.
        if not net.halt_among(filter(x.is_one, x.numerators)):
            return Result(Stop.LIMIT, None, None, ticks, (), net.encoding.blank)
        # `onward` must be a function, since for an engine it runs further ticks, and only lines need those.
        onward = None if after is None else partial(map, to_activations, after)
        # The loaded stacks are not known here. They are read only for an advice tape, on which an empty stack
        # means the digits that the net has in its weights.
        return read_result(net, FinalState(x, ("",) * len(net.stacks), steps, ticks, onward=onward))

    def _on_grid(self, states: Array) -> Array:
        """Whether the tick from each state is exact. A NaN, which marks rounding, is off the grid."""
        return np.asarray(np.isfinite(states).all(axis=-1) & self._layer.grid.has(states))

    def _first_unexpected_tick(self, states: Array) -> int | None:
        """The first tick whose state the exported weights do not give, or None if they give them all.

        Other weights cause that, and so does a GPU's TF32. The tick from a state on the grid is exact, so it
        can be repeated here. The input at that tick is not known, so each possible one is tried: no line on,
        or line 0 (which says that there is a symbol) together with one symbol's line.
        """
        layer, is_given = self._layer, np.zeros(len(states[1:]), bool)
        sums = states[:-1] @ layer.w.T + layer.b
        for drive in [0, *(layer.u[:, :1] + layer.u[:, 1:]).T]:
            is_given |= ((sums + drive).clip(0, None if layer.relu else 1) == states[1:]).all(axis=1)
        # `states` begins at tick 1, so `is_given` begins at tick 2.
        return None if is_given.all() else 2 + int(is_given.argmin())

    def _neurons(self, states: Array) -> Array:
        """The neurons' values, from those of the units."""
        return np.asarray(np.subtract(*np.split(states, 2, axis=-1))) if self._layer.relu else states

    def _checked(self, values: ArrayLike, *axes: str) -> Array:
        """A caller's states as an array. It needs these axes, then the units, and a wide enough type."""
        array, units, dtype = np.asarray(values), len(self._layer.b), self.dtype
        if array.shape[len(axes) :] != (units,):
            message = f"expected the shape [{', '.join([*axes, str(units)])}], not {list(array.shape)}"
            raise TmnnError(message, "pass one row of a batch")
        if array.dtype.kind == "f" and array.dtype.itemsize < np.dtype(dtype).itemsize:
            raise TmnnError(f"this is {array.dtype}, but the export is {dtype}", f"run it in {dtype}")
        return array

    def _require_no_memory(self) -> None:
        if self._net.memory:
            message = "this network keeps part of its tapes in memory modules, outside its state"
            raise TmnnError(message, "use `feed` and `results`")

    def _no_answer(self, tick: int | None, cause: str) -> Result:
        """The verdict `precision`. With no cause given, it blames the depth of the stacks."""
        place = "" if tick is None else f"at tick {tick:,}, "
        error = place + (cause or f"the run may have been rounded: {self._limit_of_exactness()}")
        return Result(Stop.PRECISION, None, None, tick, (), self._net.encoding.blank, error)

    def _too_deep(self, what: str) -> TmnnError:
        hint = self._layer.noise.hint if self._layer.noise else "`tmnn run` is exact at any depth"
        return TmnnError(f"{what}, and {self._limit_of_exactness()}", hint)

    def _limit_of_exactness(self) -> str:
        """Why a run of this export can round, as the end of a message.

        `noise` is set if the safe depth is 0 because of noisy weights.
        """
        if self._layer.noise:
            return self._layer.noise.message
        if self.safe_depth == ANY_DEPTH:
            return f"the state is no compiled net's, and its sums may not fit in {self.dtype}"
        return f"the safe depth in {self.dtype} is {counted(self.safe_depth, 'symbol')}"
