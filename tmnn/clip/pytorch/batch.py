"""One call of the module: a batch of runs, from their first activations to their last.

The batch runs a *stretch* of ticks at a time, after which `floats.endings` says which runs have ended, and
their columns are dropped. Here a neuron that marks a step or a halt counts as 1 from a half up, so that a net
with noise still gives an answer. A run is exact if the parameters are the net's own numbers, no hook has
changed anything, and it keeps to the bound of `floats.exactness`.

How many ticks a call takes depends on the data, so no compiler can make one graph of it. `run_to_end` is
arranged so that `torch.compile` compiles the tick, and leaves the bookkeeping around it alone.

Some nets have *memory modules*: stacks of floats, kept in a `Store`, which take values from *push* neurons
and give them to *pop* neurons. Some have *lines*, which carry the input in and the output out at a symbol a
tick. A run is *in doubt* once it cannot be guaranteed to be exact.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import hardtanh, pad

from tmnn import limits
from tmnn.clip.engines.endings import most_output_ticks
from tmnn.clip.floats import DTYPES
from tmnn.clip.floats.endings import NEVER, End, Endings
from tmnn.clip.floats.exactness import Bound, WideSums, chunk_bound, find_bound, symbol_bits, wide_sums
from tmnn.clip.floats.memory import Modules, Store, attached_neurons, stored_at
from tmnn.clip.floats.terms import UNHELD, Array, Terms
from tmnn.clip.network import ClipNet
from tmnn.clip.pytorch.inputs import Codes, InputLines, Tokens, load
from tmnn.diagnostics import TmnnError
from tmnn.model.torch_modules import narrower_product

# A stretch has so many ticks, and in a large batch at most about so many activations.
_FEWEST_TICKS, _MOST_TICKS, _MOST_ACTIVATIONS = 8, 128, 2**21
# A product with 9 columns can take four times as long as one with 16, so columns of zeros are added.
_COLUMNS_AT_ONCE = 16
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Given the activations, the tick and the rows, it gives the activations to go on with.
Hook = Callable[[Tensor, int, Tensor], Tensor]


def uncompiled(function: _Function, recursive: bool = True) -> _Function:
    """`torch.compiler.disable`, with types. Unless `recursive`, what the function calls is still compiled."""
    disable: Callable[..., _Function] = torch.compiler.disable
    return disable(function, recursive)


class Parameters(NamedTuple):
    weights: Tensor
    biases: Tensor
    lines: Tensor | None
    x0: Tensor


class UnitLayout:
    """While a batch runs, each run is a column, and its neurons are *units* in an order of our own.

    A small net's tick costs little more than the calls that make it, so neurons that are read together lie
    together, where a slice finds them without a copy. The memory's push and pop neurons come first. The last
    unit is always 1 and its weights are the biases, so a tick is a single product.
    """

    def __init__(self, net: ClipNet) -> None:
        """Order the neurons as units. `_neuron_of` has each unit's neuron, and `unit_of` the inverse."""
        marks = list(net.step_marks)
        halts = [halt.neuron for halt in net.halts]
        in_stacks = [neuron for stack in net.stacks for neuron in stack]
        order = dict.fromkeys([*attached_neurons(net), *in_stacks, *marks, *halts, *range(len(net.names))])
        self.net, self.codes = net, [Codes(net.encoding, stack) for stack in range(len(net.stacks))]
        self._neuron_of = np.array(list(order))
        self.unit_of = np.argsort(self._neuron_of)
        self.marks, self.halts = self.units(marks), self.units(halts)

    def units(self, neurons: Iterable[int]) -> slice | list[int]:
        """An index for these neurons, in any order. It is a slice if they lie side by side."""
        units = sorted(self.unit_of[list(neurons)].tolist())
        is_contiguous = units and all(after == before + 1 for before, after in pairwise(units))
        return slice(units[0], units[-1] + 1) if is_contiguous else units

    def to_columns(self, x: Tensor, constant: float = 1) -> Tensor:
        """From [rows, neurons] to [units, rows]. The extra last unit gets the value `constant`."""
        return pad(_select(x.T, 0, self._neuron_of), (0, 0, 0, 1), value=constant)

    def to_rows(self, x: Tensor) -> Tensor:
        """From [units, rows] to [rows, neurons], as a copy."""
        return _select(x, 0, self.unit_of).T.contiguous()

    def matrix(self, weights: Tensor, biases: Tensor) -> Tensor:
        """W and b as one square matrix over the units."""
        from_neurons = self.to_columns(_select(weights, 1, self._neuron_of).T, constant=0)
        return torch.cat([from_neurons, self.to_columns(biases[None])], dim=1)


class Exactness:
    """Tells whether runs of one net in one floating-point type are certain to be exact.

    They are while no neuron in `bound.watched` has more than `bound.bits` binary places, and each of any
    `wide_sums` stays below its ceiling. If `bound` is None, no run is certain to be exact.
    """

    def __init__(self, net: ClipNet, dtype: torch.dtype) -> None:
        """Find the bound for this type. If there is none, `_why_no_bound` is the reason to give a user."""
        self.type_name = name = str(dtype).removeprefix("torch.")
        self.significant_bits = 1 - int(np.log2(torch.finfo(dtype).eps))
        self.bound: Bound | None = None
        self.wide_sums: WideSums | None = None
        self._why_no_bound = f"{name} may round this net's sums on any input"
        if name not in DTYPES:
            return
        self._terms = terms = Terms(net, name)
        if UNHELD in terms.bits or UNHELD in terms.initial_bits:
            self._why_no_bound = f"{name} cannot hold all of the net's numbers"
            return
        self.bound = find_bound(net, terms)
        # A net with memory needs room for a whole chunk. If the plain bound has too few bits for that, the
        # bound of a chunk is used, provided that the sums which could then round can be watched.
        if self.bound and net.memory and (chunks := chunk_bound(net)).bits > self.bound.bits:
            self.wide_sums = wide_sums(net, terms)
            self.bound = chunks if self.wide_sums else None

    def doubt(self, weights: Tensor, biases: Tensor, lines: Tensor | None, x0: Tensor) -> str | None:
        """Why no run with these parameters is certain to be exact, if that is so."""
        if not self.bound:
            return self._why_no_bound
        parts = [weights, biases[:, None], *([] if lines is None else [lines])]
        matrix = torch.cat([part.detach() for part in parts], dim=1).numpy(force=True)
        if (matrix != self._terms.matrix()).any() or (x0.numpy(force=True) != self._terms.initial).any():
            return "the parameters differ from the net's own numbers"
        narrower = narrower_product(weights)
        return narrower and f"PyTorch is set to multiply {self.type_name} matrices in {narrower}"

    def excess(self, layout: UnitLayout, states: Tensor) -> Tensor:
        """From states as [ticks, units, runs], a [ticks, runs] tensor that is 0 where the next tick is exact.

        It adds up what the watched neurons have beyond the allowed binary places, and 1 if a sum is too
        large.
        """
        assert self.bound
        excess = (states[:, layout.units(self.bound.watched)] * 2.0**self.bound.bits).frac_().sum(1)
        if (wide := self.wide_sums) and len(wide.neurons):
            weights = layout.to_columns(states.new_tensor(wide.weights), constant=0).T
            excess += (weights @ states >= states.new_tensor(wide.ceilings[:, None])).any(1)
        return excess


class TensorBatch:
    """`x` and `store` have a column for each run that is still going, and `endings.running` says which.

    The rest has an entry for every row. `last` is its last state as [rows, units], and `last_stored` its
    memory then, as `stored_at` gives it. `heard` has the output lines at each tick after its halt, in the
    order done, valid, data. `doubts` says why a row is not exact.
    """

    def __init__(
        self,
        layout: UnitLayout,
        exactness: Exactness,
        parameters: Parameters,
        inputs: Tokens,
        stacks: Sequence[Tokens],
        endings: Endings,
        hook: Hook | None,
    ) -> None:
        """Load the stacks, put in doubt the rows that are not certain to be exact, and record tick 0."""
        net, (weights, biases, lines, x0) = layout.net, parameters
        self.layout, self.exactness, self.endings, self._hook = layout, exactness, endings, hook
        self.weights, self.matrix, self._lines = weights, layout.matrix(weights, biases), None
        if net.lines and lines is not None:
            self._lines = InputLines(net.lines, net.alphabet, inputs, layout.to_columns(lines.T, constant=0))
        is_trainable = any(each is not None and each.requires_grad for each in parameters)
        wants_gradients = torch.is_grad_enabled() and is_trainable
        numpy_can_view = weights.is_cpu and weights.dtype != torch.bfloat16
        self.can_run_in_place = numpy_can_view and not (hook or wants_gradients)

        rows = endings.running
        self.last = x0.new_zeros(len(rows), len(self.matrix))
        self.last_stored = x0.new_zeros(len(rows), len(stacks), 0)
        self.heard: dict[int, Array] = {}
        self.doubts: dict[int, str] = {}
        self._doubt_of_all = exactness.doubt(*parameters)
        if self._doubt_of_all:
            self._doubt(rows, 0, self._doubt_of_all)
        elif exactness.bound and not net.memory:
            deepest = np.max([stack.lengths for stack in stacks], 0)
            too_long = deepest * symbol_bits(net) > exactness.bound.bits
            self._doubt(rows[too_long], 0, f"{exactness.type_name} may round so long an input")
        x, self.store = load(net, layout.codes, stacks, x0)
        self.x = layout.to_columns(x)
        self.take([(self.x, self.store)])

    @uncompiled
    def next_stretch(self) -> list[Tensor | None]:
        """Choose the next stretch's length, make room in the memory for it, and give an entry for each tick.

        The entry is what the input lines add to the neurons' sums at that tick, or None if they add nothing.
        """
        now, memory = self.endings.now, self.layout.net.memory
        # Stretches are short at first, for short runs' sake. A hook is to see no tick past a run's end, and
        # what it changes must be known before the next.
        most = 1 if self._hook else min(_MOST_TICKS, _MOST_ACTIVATIONS // self.x.numel())
        ticks = range(now, now + max(1, min(most, max(_FEWEST_TICKS, now))))
        if self.store and memory:
            limits.TAPE_CELLS.enforce(int(self.store.top.max()) * memory.chunk)
            self.store = self.store.with_room(len(ticks))
        return [self._lines.drive(tick, self.endings.running) if self._lines else None for tick in ticks]

    @uncompiled
    def state_to_compile(self) -> tuple[Tensor, Store | None]:
        """What the next stretch starts from, in a form for which the tick need not be compiled again."""
        # The first three fields of a store, `values`, `top` and `floor`, change in size as the batch runs.
        store = self.store and Store._make([*map(_of_any_size, self.store[:3]), self.store.stride])
        return _of_any_size(self.x), store

    @uncompiled
    def take(self, ticks: Sequence[tuple[Tensor, Store | None]]) -> None:
        """Apply any hook to a stretch and record it, given the activations and the memory after each tick."""
        self.store, each_top = ticks[-1][1], [store.top for _, store in ticks if store]
        tops = torch.stack(each_top).numpy(force=True) if each_top else None
        self._examine(torch.stack([self._hooked(x) for x, _ in ticks]), tops)

    @uncompiled
    def finish_in_place(self) -> None:
        """Run the batch to its end without gradients. This is several times as fast as calling `tick`.

        Each stretch overwrites the last in one buffer. The memory modules act through numpy's views of the
        tensors, since a call of numpy costs much less than one of PyTorch.
        """
        matrix, buffer = self.matrix.detach(), self.x.new_empty(0)
        shape, views = torch.Size(), list[Tensor]()
        with torch.inference_mode():
            while runs := len(self.endings.running):
                # `padding` adds columns of zeros on the right, up to a multiple of _COLUMNS_AT_ONCE.
                drives, padding = self.next_stretch(), (0, -runs % _COLUMNS_AT_ONCE if runs > 1 else 0)
                x = pad(self.x, padding)  # This is also a copy, which is needed since x lies in the buffer.
                if len(buffer) < (size := len(drives) * x.numel()):
                    buffer = x.new_empty(max(_MOST_ACTIVATIONS, size))
                padded = buffer[:size].view(len(drives), *x.shape)
                if padded.shape != shape:  # Even a view takes a call to make, so they are kept.
                    shape, views = padded.shape, list(padded.unbind())
                states = padded[:, :, :runs]
                modules, count = (Modules(self.store), len(self.store.top)) if self.store else (None, 0)
                # The push and pop neurons of the `count` modules are the first 2 * count units.
                for drive, after, attached in zip(drives, views, states.numpy()[:, : 2 * count], strict=True):
                    if drive is None:
                        torch.mm(matrix, x, out=after)
                    else:
                        torch.addmm(pad(drive, padding), matrix, x, out=after)
                    x = after.clamp_(0.0, 1.0)
                    if modules:
                        modules.act(attached)
                if self.store and modules:
                    self.store = self.store._replace(top=torch.from_numpy(modules.tops[-1]))
                self._examine(states, np.array(modules.tops) if modules else None)

    def _examine(self, states: Tensor, tops: Array | None) -> None:
        """Find the runs that end or become inexact in a stretch. Those that end are saved and dropped.

        `states` is [ticks, units, runs]. `tops` has the index of each memory module's newest value at each
        tick.
        """
        endings, plain = self.endings, states.detach()
        rows, first = endings.running, endings.now + 1
        # The three signals, each [ticks, runs], are stacked so that they leave the device in one copy.
        mark, halt = _highest(plain[:, self.layout.marks]), _highest(plain[:, self.layout.halts])
        beyond = torch.zeros_like(mark) if self._doubt_of_all else self.exactness.excess(self.layout, plain)
        together = torch.stack([mark, halt, beyond]).cpu()
        marks, halts, excess = (together.float() if together.itemsize < 4 else together).numpy()
        begins, halted, rounded = marks >= 0.5, halts >= 0.5, excess != 0
        doubtful = rounded | (marks != begins) | (halts != halted)
        stops, offsets, columns = endings.update(begins, halted, doubtful)
        # These columns have a last state to save, each at its own offset into the stretch.
        if len(columns):
            self.last[rows[columns]] = states[offsets, :, columns]
            if self.store and tops is not None:
                pops = states[:, tops.shape[1] : 2 * tops.shape[1]]
                stored = stored_at(self.store, tops, pops, offsets, columns)
                depth = max(stored.shape[-1], self.last_stored.shape[-1])
                self.last_stored = widened(self.last_stored, depth)
                self.last_stored[rows[columns]] = widened(stored, depth)
        if self.layout.net.lines:
            self._listen(plain, stops)

        # Give a reason for each run that became inexact within this stretch, before its end.
        doubted_at = endings.doubted_at[rows]
        for column in np.flatnonzero((first <= doubted_at) & (doubted_at <= np.minimum(stops, endings.now))):
            tick = int(doubted_at[column])
            reason = f"at tick {tick:,}, a step or a halt is marked with neither 0 nor 1"
            if rounded[tick - first, column]:
                reason = f"{self.exactness.type_name} may have rounded from tick {tick:,} on"
            self.doubts.setdefault(int(rows[column]), reason)
        self.x = states[-1]
        if len(kept := endings.drop(stops)) < len(rows):
            self.x, self.store = _select(self.x, 1, kept), self.store and self.store.of_columns(kept)

    def _listen(self, states: Tensor, stops: Array) -> None:
        """Record in `heard` the output lines of the runs that have halted, since the output follows the halt.

        `stops` is changed in place, so that such a run goes on until its `done` line is on or is overdue.
        """
        lines, endings = self.layout.net.lines, self.endings
        assert lines
        output_units = self.layout.unit_of[[lines.done, lines.valid, *lines.data]]
        signals = states[:, output_units].cpu().double().numpy()
        most = most_output_ticks(self.exactness.significant_bits)
        for column in np.flatnonzero(endings.reasons[endings.running] == End.HALT):
            row = int(endings.running[column])
            halt = endings.ticks[row]
            # `new` has the ticks of this stretch that come after the halt.
            new = signals[max(0, len(states) - (endings.now - halt)) :, :, column]
            heard = np.concatenate([self.heard.get(row, new[:0]), new])
            # The output ends with the first tick at which line 0, `done`, is on, or else after `most` ticks.
            length = np.flatnonzero(heard[:, 0] >= 0.5).min(initial=most - 1) + 1
            self.heard[row], stops[column] = heard[:length], halt + length if length <= len(heard) else NEVER

    def _hooked(self, x: Tensor) -> Tensor:
        """The activations after any hook has seen them. It gets a copy, which it may keep or change."""
        if not self._hook:
            return x
        rows, now, shown = self.endings.running, self.endings.now + 1, self.layout.to_rows(x)
        given = self._hook(shown, now, torch.tensor(rows, device=x.device))
        if not isinstance(given, Tensor) or given.shape != shown.shape:
            hint = "rows that have ended are left out; the hook's arguments say which remain"
            message = f"at tick {now:,}, a hook should give a tensor of the shape {list(shown.shape)}"
            raise TmnnError(message, hint)
        after = self.layout.to_columns(given.to(x))
        if not torch.equal(after, x):
            changed = (after != x).any(0).numpy(force=True)
            self._doubt(rows[changed], now, f"a hook changed the activations at tick {now:,}")
        return after

    def _doubt(self, rows: Array, tick: int, reason: str) -> None:
        """These rows are not exact from this tick on. Only a row's first reason is kept."""
        self.endings.doubt(rows, tick)
        self.doubts = dict.fromkeys(rows.tolist(), reason) | self.doubts


@partial(uncompiled, recursive=False)
def run_to_end(batch: TensorBatch) -> None:
    """Tick until every run has ended: in place, or with `tick` for gradients, hooks or compiling."""
    is_compiled, _ = _is_compiled(torch.zeros((), device="cpu"))
    if batch.can_run_in_place and not is_compiled:
        batch.finish_in_place()
    while len(batch.endings.running):
        drives, ticks = batch.next_stretch(), []
        x, store = batch.state_to_compile() if is_compiled else (batch.x, batch.store)
        for drive in drives:
            x, store = tick(batch.matrix, x, drive, store)
            ticks.append((x, store))
        batch.take(ticks)


def tick(matrix: Tensor, x: Tensor, drive: Tensor | None, store: Store | None) -> tuple[Tensor, Store | None]:
    """x ← clip(W·x + U·u + b, 0, 1), where `drive` is U·u, and then the rules of `clip.ports.Module`.

    It makes new tensors and never branches on their values, so autograd and `torch.compile` can follow it.
    """
    sums = matrix @ x if drive is None else torch.addmm(drive, matrix, x)
    # Most of a compiled net's sums are exactly 0 or 1. `clamp` would pass a gradient there, which grows with
    # every tick and overflows on a word of some 30 symbols. `hardtanh` is the same function, but passes none.
    x = hardtanh(sums, 0.0, 1.0)
    if not store:
        return x, None
    values, top, floor, stride = store
    pushes, pops, others = x[: len(top)], x[len(top) : 2 * len(top)], x[2 * len(top) :]
    # Every module writes above its top, but only those that push move their top up to it.
    values.index_put_((top + stride,), pushes)
    top = top + stride * (pushes > 0)
    empty = ~(pops > 0)
    x = torch.cat([torch.zeros_like(pushes), torch.where(empty, values[top], pops), others])
    return x, store._replace(top=torch.maximum(top - stride * empty, floor))


def widened(tensor: Tensor, size: int) -> Tensor:
    """The tensor with zeros added at the end of its last axis, up to this size."""
    return pad(tensor, (0, size - tensor.shape[-1]))


def _select(tensor: Tensor, axis: int, indices: Array) -> Tensor:
    """What indexing with an array gives, in a fraction of the time."""
    return tensor.index_select(axis, torch.from_numpy(indices).to(tensor.device))


def _highest(values: Tensor) -> Tensor:
    """From [ticks, units, runs] to [ticks, runs]. The highest of no units is 0."""
    return values.amax(1) if values.shape[1] else values.sum(1)


def _is_compiled(probe: Tensor) -> tuple[bool, Tensor]:
    """Whether `torch.compile` is in effect, and a tensor to ignore.

    Only a compiled function can tell, and PyTorch compiles a function only if it computes some tensor.
    """
    return torch.compiler.is_compiling(), probe + 1


def _of_any_size(tensor: Tensor) -> Tensor:
    """The tensor in a form for which `torch.compile` can reuse its code, whatever the number of runs.

    A view is copied, since the compiler specialises on the tensor behind it. The last axis is marked dynamic.
    """
    standalone = tensor.clone(memory_format=torch.contiguous_format) if tensor._is_view() else tensor
    torch._dynamo.maybe_mark_dynamic(standalone, standalone.ndim - 1)
    return standalone
