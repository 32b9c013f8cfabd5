"""One call of the module: a batch of runs, from their first activations to their last.

The batch runs a *stretch* of ticks at a time, after which `floats.endings` says which runs have ended, and
their columns are dropped. Here a neuron that marks a step or a halt counts as 1 from a half up, so that a net
with noise still gives an answer. A run is exact if the parameters are the net's own numbers, no hook has
changed anything, and it stays on the grid of `floats.exactness`. Otherwise it is *in doubt*.

How many ticks a call takes depends on the data, so no compiler can make one graph of it. `run_to_end` is
arranged so that `torch.compile` compiles the tick, and leaves the bookkeeping around it alone.

Some nets have *memory modules*, stacks of floats that are kept in a `Store`. Some have *lines*, which carry
the input in and the output out at a symbol a tick.

A *tick* is one update of all neurons. A *row* is one input of the call, and a *column* is its place among the
runs that are still going. A state's *sources* are the neurons, a constant 1 and any input lines. It is *on
the grid* if each neuron has so few binary places that the next tick is exact. A *hook* is a user's function
that sees, and may replace, the activations at each tick. `like(t, a)` is `a` in the device and type of `t`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import hardtanh, pad

from tmnn import limits
from tmnn.clip.engines.endings import most_output_ticks
from tmnn.clip.floats import DTYPES
from tmnn.clip.floats.batch import RunBatch
from tmnn.clip.floats.endings import NEVER, End, Endings
from tmnn.clip.floats.exactness import Grid
from tmnn.clip.floats.memory import Store
from tmnn.clip.floats.terms import UNHELD, Array, Terms
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import TmnnError
from tmnn.model.torch_modules import like, narrower_product

# A stretch has so many ticks, and in a large batch at most about so many activations. On a CPU they should
# stay in its cache, whereas a GPU has to wait at the end of each stretch.
_FEWEST_TICKS, _MOST_TICKS, _MOST_ON_A_CPU, _MOST_ON_A_GPU = 8, 128, 2**19, 2**21
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Given the activations, the tick and the rows, it gives the activations to go on with.
Hook = Callable[[Tensor, int, Tensor], Tensor]


def uncompiled(function: _Function, recursive: bool = True) -> _Function:
    """`torch.compiler.disable`, with types. Unless `recursive`, what the function calls is still compiled."""
    disable: Callable[..., _Function] = torch.compiler.disable
    return disable(function, recursive)


class Exactness:
    """Tells whether runs of one net in one floating-point type are certain to be exact."""

    def __init__(self, net: ClipNet, dtype: torch.dtype) -> None:
        """Find the grid for this type. If no run can keep to one, `_unfit` is the reason to give a user."""
        self.type_name = name = str(dtype).removeprefix("torch.")
        self.significant_bits = 1 - int(np.log2(torch.finfo(dtype).eps))
        self._unfit: str | None = f"{name} may round this net's sums on any input"
        if name in DTYPES:
            # `Terms` is the net's numbers in this type. Their `bits` are UNHELD where it would round one.
            self._terms = terms = Terms(net, name)
            if UNHELD in terms.bits or UNHELD in terms.initial_bits:
                self._unfit = f"{name} cannot hold all of the net's numbers"
                return
            self.grid = Grid(net, terms, wide=True)
            # A neuron is on this stricter grid if its value times its scale is whole. Only the `_watched`
            # neurons can leave it.
            self._scales, self._watched = self.grid.stricter()
            # With memory modules a neuron must hold a whole chunk of symbols exactly, or `safe_depth` is 0.
            # Otherwise it is enough that `stack_bits`, the most bits that a stack may have, is above 0.
            if self.grid.safe_depth if net.memory else self.grid.stack_bits:
                self._unfit = None

    def doubt(self, matrix: Tensor, x0: Tensor) -> str | None:
        """Why no run with these parameters is certain to be exact, or None if a run may be.

        `matrix` is the module's present W, b and U side by side, and `x0` its initial activations.
        """
        if self._unfit:
            return self._unfit
        pairs = [(matrix, self._terms.matrix()), (x0, self._terms.initial)]
        if not all(np.array_equal(now.numpy(force=True), own) for now, own in pairs):
            return "the parameters differ from the net's own numbers"
        narrower = narrower_product(matrix)
        return narrower and f"PyTorch is set to multiply {self.type_name} matrices in {narrower}"

    def excess(self, states: Tensor) -> Tensor:
        """For states as [ticks, sources, runs], a [ticks, runs] tensor: 0 where the next tick is exact.

        It adds up what the watched neurons have beyond their allowed bits, and 1 if a *wide sum*, which has
        so many terms that it is exact only below a ceiling, reaches that.
        """
        scales = like(states, self._scales[self._watched, None])
        excess = _select(states, self._watched).mul_(scales).frac_().sum(1)
        if len(ceilings := self.grid.ceilings[:, None]):
            sums = like(states, self.grid.wide_sums) @ states[:, : len(self._scales)]
            excess += (sums >= like(states, ceilings)).any(1)
        return excess


class Call:
    """The state of one call. `batch` has a column for each run still going, and `endings.running` its row.

    The rest has an entry for every row. `last` is its last state as [rows, neurons], and `last_stored` its
    memory then, as `Store.earlier` gives it. `heard` has the output lines at each tick after its halt, in the
    order done, valid, data. `doubts` says why a row is not exact.
    """

    def __init__(
        self, batch: RunBatch, endings: Endings, matrix: Tensor, exactness: Exactness, hook: Hook | None
    ) -> None:
        """`matrix` is W, b and U side by side. The batch comes with `x` as a tensor and `store` in numpy."""
        self.batch, self.endings, self.matrix = batch, endings, matrix
        self.net, self.exactness, self._hook = batch.net, exactness, hook
        self.last = matrix.new_zeros(batch.x.T.shape)
        self.last_stored = matrix.new_zeros(len(self.last), len(batch.store.top) if batch.store else 0, 0)
        self.heard: dict[int, Array] = {}
        self.doubts: dict[int, str] = {}
        # numpy is quicker, but has no gradients, hooks, GPU or bfloat16.
        wants_gradients = matrix.requires_grad or batch.x.requires_grad
        self.is_in_numpy = matrix.is_cpu and matrix.dtype != torch.bfloat16 and not (hook or wants_gradients)
        store = batch.store and Store._make(like(matrix, field) for field in batch.store)
        if self.is_in_numpy:
            batch.x, store = batch.x.numpy(), store and Store._make(map(np.asarray, store))
        batch.store = store

    def doubt(self, rows: Array, tick: int, reason: str) -> None:
        """These rows are not exact from this tick on. Only a row's first reason is kept."""
        self.endings.doubt(rows, tick)
        self.doubts = dict.fromkeys(rows.tolist(), reason) | self.doubts

    @uncompiled
    def finish_in_numpy(self) -> None:
        """Run to the end without gradients, several times as fast as with `tick`.

        Only the product is left to PyTorch, since a call of numpy costs much less.
        """

        def product(before: Array, after: Array) -> None:
            torch.mm(self.matrix, torch.from_numpy(before), out=torch.from_numpy(after))

        # `advance` takes so many ticks, each by `product` and a clip, and gives the state before each.
        while len(self.endings.running):
            self._examine(torch.from_numpy(self.batch.advance(self._stretch(), product)))

    @uncompiled
    def begin_stretch(self) -> tuple[Tensor, Store | None, Tensor, Sequence[Tensor]]:
        """What `tick` needs for the next stretch: the activations, the memory, W, and each tick's U·u + b."""
        batch, ticks, neurons = self.batch, self._stretch(), len(self.matrix)
        x, store = self._hooked(batch.x).contiguous(), batch.store and batch.store.with_room(ticks)
        drives = self.matrix[:, neurons:] @ like(self.matrix, batch.inputs(ticks))
        # The last axes of x and of the store's `values` and `top` change in size as the batch runs. Marking
        # them keeps `torch.compile` from compiling the tick again for each size.
        for tensor in [x, *(store[:2] if store else ())]:
            torch._dynamo.maybe_mark_dynamic(tensor, tensor.ndim - 1)
        return x, store, self.matrix[:, :neurons], drives.unbind()

    @uncompiled
    def end_stretch(self, ticks: Sequence[tuple[Tensor, Store | None]]) -> None:
        """Record a stretch, given the activations and the memory before it and after each of its ticks."""
        states, tops = torch.stack([x for x, _ in ticks]), [store.top for _, store in ticks if store]
        # `take` keeps these for `batch.at`, and goes on from the last activations and memory.
        self.batch.take(states, torch.stack(tops).numpy(force=True) if tops else np.zeros(0), *ticks[-1])
        # The last state is the first of the next stretch, and is examined with that.
        self._examine(states[:-1].detach())

    def _stretch(self) -> int:
        """How many ticks to take next. They are few at first, so that short runs do not overshoot much.

        With a hook it is one, since a hook must see no tick past a run's end, and may change the next state.
        """
        x, store, memory = self.batch.x, self.batch.store, self.net.memory
        if store and memory:
            # The highest index in the store is about how many chunks it holds, over all the runs.
            limits.TAPE_CELLS.enforce(int(store.top.max()) * memory.chunk)
        fitting = (_MOST_ON_A_CPU if self.matrix.is_cpu else _MOST_ON_A_GPU) // (len(x) * x.shape[1])
        return 1 if self._hook else max(1, min(fitting, _MOST_TICKS, max(_FEWEST_TICKS, self.batch.now)))

    def _examine(self, states: Tensor) -> None:
        """Find the runs that end or become inexact in these states, which are [ticks, sources, runs].

        Those that end are saved and dropped.
        """
        net, endings = self.net, self.endings
        # `endings.now` is the last tick examined. `endings.update`, below, moves it to this stretch's last.
        rows, first = endings.running, endings.now + 1
        mark, halt = _highest(states, list(net.step_marks)), _highest(states, [h.neuron for h in net.halts])
        is_any_exact = (endings.doubted_at[rows] == NEVER).any()
        excess = self.exactness.excess(states) if is_any_exact else torch.zeros_like(mark)
        # The three signals, each [ticks, runs], are stacked so that they leave the device in one copy.
        together = torch.stack([mark, halt, excess]).cpu()
        # numpy has no bfloat16, so types of 16 bits are widened.
        marks, halts, beyond = (together.float() if together.itemsize < 4 else together).numpy()
        begins, halted, rounded = marks >= 0.5, halts >= 0.5, beyond != 0
        # A mark or a halt that is neither 0 nor 1 also puts a run in doubt.
        doubtful = rounded | (marks != begins) | (halts != halted)
        # `stops` has the tick at which each run is over, or NEVER. The runs in `columns` have a last state to
        # save, `offsets` ticks into the stretch.
        stops, offsets, columns = endings.update(begins, halted, doubtful)
        if len(columns):
            last, stored = (like(states, each) for each in self.batch.at(offsets, columns))
            depth = max(stored.shape[-1], self.last_stored.shape[-1])
            self.last[rows[columns]] = last[:, : len(self.matrix)]
            self.last_stored = widened(self.last_stored, depth)
            self.last_stored[rows[columns]] = widened(stored, depth)
        if lines := net.lines:
            self._listen(
                _select(states, [lines.done, lines.valid, *lines.data]).cpu().double().numpy(), stops
            )

        # Give a reason for each run that became inexact within this stretch, before its end.
        doubted_at = endings.doubted_at[rows]
        for column in np.flatnonzero((first <= doubted_at) & (doubted_at <= np.minimum(stops, endings.now))):
            tick = int(doubted_at[column])
            reason = f"at tick {tick:,}, a step or a halt is marked with neither 0 nor 1"
            if rounded[tick - first, column]:
                reason = f"{self.exactness.type_name} may have rounded from tick {tick:,} on"
            self.doubts.setdefault(int(rows[column]), reason)
        self.batch.keep(endings.drop(stops))

    def _listen(self, signals: Array, stops: Array) -> None:
        """Add to `heard` for the runs that have halted, from the output lines as [ticks, lines, runs].

        `stops` is changed in place, so that such a run goes on until its `done` line is on or is overdue.
        """
        endings, most = self.endings, most_output_ticks(self.exactness.significant_bits)
        for column in np.flatnonzero(endings.reasons[endings.running] == End.HALT):
            row = int(endings.running[column])
            halt = endings.ticks[row]
            # `new` has the ticks of this stretch that come after the halt.
            new = signals[max(0, len(signals) - (endings.now - halt)) :, :, column]
            heard = np.concatenate([self.heard.get(row, new[:0]), new])
            # The output ends with the first tick at which line 0, `done`, is on, or else after `most` ticks.
            length = np.flatnonzero(heard[:, 0] >= 0.5).min(initial=most - 1) + 1
            self.heard[row], stops[column] = heard[:length], halt + length if length <= len(heard) else NEVER

    def _hooked(self, x: Tensor) -> Tensor:
        """The activations after any hook has seen them. It gets a copy, which it may keep or change."""
        if not self._hook:
            return x
        rows, now, shown = self.endings.running, self.batch.now, _copy(x.T)
        given = self._hook(shown, now, torch.tensor(rows, device=x.device))
        if not isinstance(given, Tensor) or given.shape != shown.shape:
            hint = "rows that have ended are left out; the hook's arguments say which remain"
            message = f"at tick {now:,}, a hook should give a tensor of the shape {list(shown.shape)}"
            raise TmnnError(message, hint)
        if not torch.equal(after := _copy(given.to(x).T), x):
            changed = (after != x).any(0).numpy(force=True)
            self.doubt(rows[changed], now, f"a hook changed the activations at tick {now:,}")
        return after


@partial(uncompiled, recursive=False)
def run_to_end(call: Call) -> None:
    """Tick until every run has ended: in numpy if that can be, and otherwise with `tick`."""
    if call.is_in_numpy:
        call.finish_in_numpy()
    while len(call.endings.running):
        x, store, weights, drives = call.begin_stretch()
        ticks = [(x, store)]
        for drive in drives:
            ticks.append(tick(weights, drive, *ticks[-1]))
        call.end_stretch(ticks)


def tick(weights: Tensor, drive: Tensor, x: Tensor, store: Store | None) -> tuple[Tensor, Store | None]:
    """x ← clip(W·x + U·u + b, 0, 1), where `drive` is U·u + b, after which any memory modules act."""
    # Most of a compiled net's sums are exactly 0 or 1. `clamp` would pass a gradient there, which grows with
    # every tick and overflows on a word of some 30 symbols. `hardtanh` is the same function, but passes none.
    x = hardtanh(torch.addmm(drive, weights, x), 0.0, 1.0)
    return x, store and store.act(x)


def widened(tensor: Tensor, size: int) -> Tensor:
    """The tensor with zeros added at the end of its last axis, up to this size."""
    return pad(tensor, (0, size - tensor.shape[-1]))


def _copy(tensor: Tensor) -> Tensor:
    return tensor.clone(memory_format=torch.contiguous_format)


def _select(states: Tensor, neurons: list[int]) -> Tensor:
    """What `states[:, neurons]` gives, in a fraction of the time."""
    return states.index_select(1, torch.tensor(neurons, dtype=torch.long, device=states.device))


def _highest(states: Tensor, neurons: list[int]) -> Tensor:
    """The highest of these neurons in each state, as [ticks, runs]. The highest of none is 0."""
    return _select(states, neurons).amax(1) if neurons else torch.zeros_like(states[:, 0])
