"""Tapes into a layer's floats, and its floats back into a result."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache, partial

import numpy as np

from tmnn.diagnostics import TmnnError, counted
from tmnn.engines.endings import read_result
from tmnn.exports.layers import NO_VALUE, Layer
from tmnn.floats.depth import ANY_DEPTH
from tmnn.floats.terms import UNHELD, Array, Type
from tmnn.levels.activations import Activations, combine
from tmnn.levels.ports import FinalState
from tmnn.levels.tapes import Result, Stacks

_NOISE = (
    "the state is not one that the exported weights give, as if they were noisy or trained; "
    "`tmnn run --snap` takes such weights from a .safetensors file"
)
_MAYBE_NOISE = (
    "the last state has more binary places than an exact one: the weights are noisy, or the run was rounded; "
    "`result_of_run` tells which"
)

# A batch's modules hold the same few chunks many times over.
_fraction = lru_cache(2**12)(Fraction)


def initial_state(layer: Layer, stacks: Stacks) -> Array:
    if (depth := max(map(len, stacks))) > layer.safe_depth:
        raise _too_deep(layer, f"the input puts {counted(depth, 'symbol')} on a stack")
    return _as_floats(layer, layer.net.load(stacks))


def initial_batch(layer: Layer, starts: Sequence[Stacks]) -> tuple[Array, Array]:
    """For a network with modules: the states, and what the modules hold as [batch, stacks, depth]."""
    loaded, kind = list(map(layer.net.load, starts)), Type(layer.dtype)
    depth = max((len(chunks) for each in loaded for chunks in each.stored), default=0)
    memory = np.full((len(loaded), len(layer.net.stacks), depth), NO_VALUE, layer.dtype)

    @cache
    def as_float(numerator: int, denominator: int) -> float:
        value, bits = kind.nearest_ratio(numerator, denominator)
        if bits == UNHELD:
            raise _too_deep(layer, "the input cannot be loaded exactly")
        return value

    for row, each in enumerate(loaded):
        for stack, chunks in enumerate(each.stored):
            memory[row, stack, : len(chunks)] = [as_float(*chunk.as_integer_ratio()) for chunk in chunks]
    return np.stack([_as_floats(layer, each) for each in loaded]), memory


def _as_floats(layer: Layer, loaded: Activations) -> Array:
    x = np.zeros_like(layer.x0)
    for neuron, numerator in loaded.numerators.items():
        x[neuron] = numerator / loaded.denominator
        if x[neuron].item() != Fraction(numerator, loaded.denominator):
            raise _too_deep(layer, "the input cannot be loaded exactly")
    if not _on_grid(layer, x):
        raise _too_deep(layer, "even the first tick could round")
    return x


def input_lines(layer: Layer, stacks: Stacks, ticks: int) -> Array:
    """The word a symbol a tick, and then zeros."""
    initial_state(layer, stacks)
    lines, word = layer.net.lines, stacks[1]
    assert lines
    if len(word) > ticks:
        raise TmnnError(f"the input alone takes {counted(len(word), 'tick')}")
    u = np.zeros((ticks, layer.u.shape[1]), layer.dtype)
    for tick, symbol in enumerate(word):
        u[tick, [0, 1 + lines.symbols.index(symbol)]] = 1
    return u


def read_state(layer: Layer, x: Array) -> Result:
    if not _on_grid(layer, x):
        return _no_answer(layer, None, _MAYBE_NOISE if np.isfinite(x).all() else "")
    return _read(layer, _exactly(_activations(layer, x)), None, None)


def read_with_modules(layer: Layer, x: Array, memory: Array, ticks: int) -> Result:
    if not _on_grid(layer, x):
        return _no_answer(layer, ticks)
    stored = tuple(tuple(map(_fraction, values[values >= 0].tolist())) for values in memory)
    return _read(layer, _exactly(x)._replace(stored=stored), None, ticks)


def read_run(layer: Layer, states: Array) -> Result:
    """`states` are those after each tick. Any that follow the run's end are ignored."""
    net, exact = layer.net, int(np.cumprod(_on_grid(layer, states)).sum())
    x = _activations(layer, states[:exact])
    halts = np.flatnonzero((x[:, [halt.neuron for halt in net.halts]] == 1).any(axis=1))
    ends = np.flatnonzero(x[:, net.lines.done] == 1) if net.lines else halts
    if not (len(halts) and len(ends)):
        if exact < len(states):
            return _no_answer(layer, exact + 1, _NOISE if _is_foreign(layer, states, exact) else "")
        return Result("limit", None, None, exact, (), net.encoding.blank)
    halt, end = int(halts[0]), int(ends[0])
    begun = int((x[: halt + 1, list(net.readout.states)] == 1).any(axis=1).sum()) if net.readout else 0
    return _read(layer, _exactly(x[halt]), begun - 1 if begun else None, halt + 1, x[halt + 1 : end + 1])


def _read(
    layer: Layer, x: Activations, steps: int | None, ticks: int | None, after: Array | None = None
) -> Result:
    net, blank = layer.net, layer.net.encoding.blank
    if not net.halt_among(filter(x.is_one, x.numerators)):
        return Result("limit", None, None, ticks, (), blank)
    onward = None if after is None else partial(map, _exactly, after)
    result = read_result(net, FinalState(x, ("",) * len(net.stacks), steps, ticks, onward=onward))
    if result.verdict == "undecodable" and not net.memory:
        return replace(
            result, error=f"{result.error}; were the weights changed, or was x0 deeper than is safe?"
        )
    return result


def _on_grid(layer: Layer, states: Array) -> Array:
    """Whether each state is on the grid (see `grids`). One with a NaN, which marks rounding, never is."""
    with np.errstate(all="ignore"):
        scaled = states * layer.grid
        return np.asarray((np.isfinite(states) & (np.floor(scaled) == scaled)).all(axis=-1))


def _is_foreign(layer: Layer, states: Array, first_off_grid: int) -> bool:
    """Whether other weights must have made this state.

    The tick from a state on the grid is exact, so it can be repeated here. No input within the safe depth
    leaves the grid at its first tick.
    """
    state = states[first_off_grid]
    if not np.isfinite(state).all():
        return False
    if not first_off_grid:
        return layer.safe_depth > 0
    # The lines were silent, or the first of them announced the symbol on another.
    drives = np.vstack([np.zeros_like(layer.b), (layer.u[:, :1] + layer.u[:, 1:]).T])
    sums = layer.w @ states[first_off_grid - 1] + layer.b + drives
    return not (sums.clip(0, None if layer.relu else 1) == state).all(axis=1).any()


def _activations(layer: Layer, states: Array) -> Array:
    return np.asarray(np.subtract(*np.split(states, 2, axis=-1))) if layer.relu else states


def _exactly(x: Array) -> Activations:
    return combine({neuron: Fraction(value) for neuron, value in enumerate(x.tolist()) if value}, {}, 1)


def _no_answer(layer: Layer, tick: int | None, cause: str = "") -> Result:
    place = "" if tick is None else f"at tick {tick:,}, "
    error = place + (cause or f"the run may have been rounded: {_promise(layer)}")
    return Result("precision", None, None, tick, (), layer.net.encoding.blank, error)


def _too_deep(layer: Layer, what: str) -> TmnnError:
    hint = layer.noise.hint if layer.noise else "`tmnn run` is exact at any depth"
    return TmnnError(f"{what}, and {_promise(layer)}", hint)


def _promise(layer: Layer) -> str:
    if layer.noise:
        return layer.noise.message
    if layer.safe_depth == ANY_DEPTH:
        return f"the state is no compiled net's, and its sums may not fit in {layer.dtype}"
    return f"the safe depth in {layer.dtype} is {counted(layer.safe_depth, 'symbol')}"
