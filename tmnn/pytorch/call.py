"""One call of the module, from its inputs to its output.

How many ticks it takes, and for which rows, depends on the data, so no compiler can make one graph of it.
`drive` is arranged so that `torch.compile` compiles the tick, and leaves the bookkeeping around it alone.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tmnn.diagnostics import TmnnError
from tmnn.floats.depth import symbol_bits
from tmnn.levels.network import Network
from tmnn.pytorch.batch import Allowance, LiveRows
from tmnn.pytorch.codes import Codes
from tmnn.pytorch.layout import NetLayout
from tmnn.pytorch.lines import InputLines
from tmnn.pytorch.loading import load, starting_stacks
from tmnn.pytorch.memory import Store
from tmnn.pytorch.output import Output
from tmnn.pytorch.rounding import RoundingWatch
from tmnn.pytorch.ticks import MOST_TICKS, InPlace, Stretch, tick, uncompiled
from tmnn.pytorch.tokens import Inputs, Tokens

# Given the activations, the tick and the rows, it gives the activations to go on with.
Watcher = Callable[[Tensor, int, Tensor], Tensor]


class Parameters(NamedTuple):
    weights: Tensor
    biases: Tensor
    lines: Tensor | None
    x0: Tensor


class Blueprint:
    """All that a call needs to know of a net besides the parameters. It holds no tensor."""

    def __init__(self, net: Network) -> None:
        self.net, self.layout = net, NetLayout(net)
        self.codes = [Codes(net.encoding, stack) for stack in range(len(net.stacks))]
        self._roundings: dict[torch.dtype, RoundingWatch] = {}

    def rounding(self, dtype: torch.dtype) -> RoundingWatch:
        if dtype not in self._roundings:
            self._roundings[dtype] = RoundingWatch(self.net, dtype)
        return self._roundings[dtype]


class Call:
    def __init__(
        self,
        blueprint: Blueprint,
        parameters: Parameters,
        inputs: Tokens,
        tapes: Mapping[int, Inputs],
        allowance: Allowance,
        watcher: Watcher | None,
    ) -> None:
        net, (weights, biases, lines, x0) = blueprint.net, parameters
        self._blueprint, self._weights, self._watcher = blueprint, weights, watcher
        self._orders = orders = blueprint.layout.orders(weights.device)
        self.matrix, self._lines = orders.matrix(weights, biases), None
        if net.lines and lines is not None:
            self._lines = InputLines(net.lines, net.alphabet, inputs, orders.to_columns(lines.T, constant=0))
        wants_gradients = any(each is not None and each.requires_grad for each in parameters)
        is_followed = watcher is not None or (wants_gradients and torch.is_grad_enabled())
        self.can_run_in_place = InPlace.suits(weights) and not is_followed

        stacks = starting_stacks(net, inputs, tapes)
        self._rounding = rounding = blueprint.rounding(weights.dtype)
        doubt = rounding.doubt(*parameters)
        watch = None if doubt else rounding.watch(blueprint.layout, self.matrix)
        delays = inputs.lengths * bool(net.lines)
        self.batch = batch = LiveRows(net, blueprint.layout, rounding, watch, allowance, delays)
        if doubt:
            batch.doubt(batch.rows, 0, doubt)
        elif (bound := rounding.bound) and not net.memory:
            too_long = np.max([stack.lengths for stack in stacks], 0) * symbol_bits(net) > bound.bits
            batch.doubt(batch.rows[too_long], 0, f"{rounding.type_name} may round so long an input")
        x, store = load(net, blueprint.codes, stacks, x0)
        self.take([(orders.to_columns(x), store)])

    @uncompiled
    def drives(self) -> list[Tensor | None]:
        """Prepare the next stretch, and give what the input lines add at each of its ticks."""
        batch = self.batch
        # A hook is to see no tick past a run's end, and what it changes must be known before the next.
        ticks = range(batch.tick, batch.tick + batch.prepare(1 if self._watcher else MOST_TICKS))
        return [self._lines.drive(now, batch.rows) for now in ticks] if self._lines else [None] * len(ticks)

    @uncompiled
    def state_to_compile(self) -> tuple[Tensor, Store | None]:
        """What the next stretch starts from, in a form for which the tick need not be compiled again."""
        x, store = _of_any_size(self.batch.x), self.batch.store
        if store:
            values, top, floor = map(_of_any_size, store[:3])
            store = store._replace(values=values, top=top, floor=floor)
        return x, store

    @uncompiled
    def take(self, ticks: Sequence[tuple[Tensor, Store | None]]) -> None:
        """Go on from the activations and the memory after each tick of a stretch."""
        states = torch.stack([self._watched(x) for x, _ in ticks])
        tops = [store.top for _, store in ticks if store]
        self.batch.examine(Stretch(states, torch.stack(tops) if tops else None, ticks[-1][1]))

    @uncompiled
    def finish_in_place(self) -> None:
        batch, ticker = self.batch, InPlace(self.matrix.detach())
        with torch.inference_mode():
            while len(batch.rows):
                drives = self.drives()
                batch.examine(ticker.run(batch.x, drives, batch.store))

    @uncompiled
    def output(self) -> Output:
        net, codes, bits = self._blueprint.net, self._blueprint.codes, self._rounding.significant_bits
        return Output(net, codes, self._orders, self.batch, self._weights, bits)

    def _watched(self, x: Tensor) -> Tensor:
        if not self._watcher:
            return x
        batch, now = self.batch, self.batch.tick + 1
        # The hook gets a copy, which it may keep or change in place.
        shown = self._orders.to_rows(x)
        given = self._watcher(shown, now, torch.tensor(batch.rows, device=x.device))
        if not isinstance(given, Tensor) or given.shape != shown.shape:
            hint = "rows that have ended are left out; the hook's arguments say which remain"
            raise TmnnError(
                f"at tick {now:,}, a hook should give a tensor of the shape {list(shown.shape)}", hint
            )
        after = self._orders.to_columns(given.to(x))
        if not torch.equal(after, x):
            changed = (after != x).any(0).numpy(force=True)
            batch.doubt(batch.rows[changed], now, f"a hook changed the activations at tick {now:,}")
        return after


@partial(uncompiled, recursive=False)
def drive(call: Call) -> Output:
    """Run every row to its end."""
    batch = call.batch
    is_compiled, _ = _is_compiled(torch.zeros((), device="cpu"))
    if call.can_run_in_place and not is_compiled:
        call.finish_in_place()
    while len(batch.rows):
        drives, ticks = call.drives(), []
        x, store = call.state_to_compile() if is_compiled else (batch.x, batch.store)
        for each in drives:
            x, store = tick(call.matrix, x, each, store)
            ticks.append((x, store))
        call.take(ticks)
    return call.output()


def _is_compiled(probe: Tensor) -> tuple[bool, Tensor]:
    """Only a compiled function can tell, and a function is compiled only if it computes some tensor."""
    return torch.compiler.is_compiling(), probe + 1


def _of_any_size(tensor: Tensor) -> Tensor:
    """The compiler treats a view differently for each tensor that it lies in, and each size until told."""
    own = tensor.clone(memory_format=torch.contiguous_format) if tensor._is_view() else tensor
    torch._dynamo.maybe_mark_dynamic(own, own.ndim - 1)
    return own
