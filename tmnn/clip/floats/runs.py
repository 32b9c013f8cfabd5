"""Running a batch of inputs in a floating-point type, each for as long as it is certainly exact.

This is `run --dtype`. A `RunBatch` computes ticks, rounding and all, with a column for each run. `Endings`
says where each run ended, which is at the latest the first tick that the `Guard` cannot show to be exact.
`stacks[1]`, the first tape from the head rightward, is the input word.

A *tick* is one update of all neurons, and a *stretch* is the ticks computed in one go. A state's *sources*
are the neurons, a constant 1 and any input lines. `Terms` lists every weight times its source, row after row,
with row i from `starts[i]` on. A net may have *lines*, which carry input and output a symbol a tick, or
*memory modules*, which store the deep part of each stack in *chunks* of a few symbols (see `ports`). Only the
`universal` net has a `readout.counter`: it holds a whole program in one neuron.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tmnn.clip.engines.endings import most_output_ticks, read_result
from tmnn.clip.floats import DTYPES
from tmnn.clip.floats.batch import Product, RunBatch
from tmnn.clip.floats.endings import End, Endings, begins_and_halts
from tmnn.clip.floats.exactness import Guard
from tmnn.clip.floats.memory import Store, padded_levels
from tmnn.clip.floats.terms import Array, Stored, Terms, to_activations
from tmnn.clip.network import ClipNet
from tmnn.clip.ports import FinalState
from tmnn.diagnostics import TmnnError
from tmnn.model.runs import Outcome
from tmnn.model.tapes import Progress, Result, Stacks, Stop

# The most states, terms of their sums, and values in memory modules that one batch holds at a time.
_MOST_STATES, _MOST_TERMS, _MOST_STORED = 2**13, 2**22, 2**22
_FEWEST_TICKS_AHEAD = 4
# A dense product is so much quicker for each entry that it wins until the matrix is this empty or large.
_ENTRIES_FOR_A_WEIGHT, _MOST_ENTRIES = 200, 2**24


class Start(NamedTuple):
    """A run at tick 0: its stacks, the neurons' floats, and what any memory modules hold."""

    stacks: Stacks
    state: Array
    stored: Stored


def batch_of(net: ClipNet, terms: Terms, starts: Sequence[Start]) -> RunBatch:
    """A batch with a column for each start. Each memory module gets a chunk of blanks below its values."""
    stacks, states, stored = zip(*starts, strict=True)
    store, depths = None, np.array([list(map(len, modules)) for modules in stored])
    if net.memory:
        lanes = [[(blank, *held) for blank, held in zip(terms.blanks, each, strict=True)] for each in stored]
        # The values are padded with 0 to one length, and `.T` makes them [levels, modules, runs].
        store = Store.of(net, padded_levels(lanes, terms.type.name, 0).T, depths.T)
    return RunBatch(net, np.array(states).T, store, [each[1] for each in stacks])


def pairwise_product(terms: Terms) -> Product:
    """A sparse product that adds in one fixed order, so that its rounding repeats on any computer.

    Each round adds neighbours within a row, until the row's first term is its total.
    """
    weights = terms.weights.astype(terms.type.name)[:, None]
    # For each term, `place` is its position in its row, and `count` is that row's length.
    place, count = np.arange(len(weights)) - terms.starts[terms.targets], terms.counts[terms.targets]
    gaps = [2**power for power in range(int(count.max(initial=1) - 1).bit_length())]
    # In the round with some gap, each term at a multiple of twice the gap adds the one that is a gap later.
    lefts = [np.flatnonzero((place % (2 * gap) == 0) & (place + gap < count)) for gap in gaps]
    rounds = [(first, first + gap) for first, gap in zip(lefts, gaps, strict=True)]

    def product(states: Array, out: Array) -> None:
        sums = weights * states.take(terms.sources, 0)
        for first, second in rounds:
            sums[first] = sums.take(first, 0) + sums.take(second, 0)
        sums.take(terms.starts, 0, out)

    return product


class FloatSimulator:
    """Runs one net in one type."""

    def __init__(self, net: ClipNet, dtype: str) -> None:
        """Choose a sparse or a dense product. There is none if the type cannot hold the largest number."""
        self.net, self.terms = net, (terms := Terms(net, dtype))
        # This is the most states, counted over ticks and runs, that one stretch holds.
        self._capacity = max(1, min(_MOST_STATES, _MOST_TERMS // max(1, len(terms.weights))))
        if terms.in_range:
            # A dense matrix has a row for each neuron, and a column for each of the `terms.size` sources.
            most_dense = min(_ENTRIES_FOR_A_WEIGHT * len(terms.weights), _MOST_ENTRIES)
            # numpy's own product of float16 matrices adds in float32.
            is_sparse = terms.neurons * terms.size > most_dense or dtype == "float16"
            self._product = pairwise_product(terms) if is_sparse else terms.matrix().dot
            self._guard = Guard(net, terms)

    def finish_all(
        self, inputs: Sequence[Stacks], max_steps: int, progress: Progress | None, /
    ) -> list[Outcome]:
        """Each input's result, or what is wrong with it. Inputs that repeat are run once."""
        loaded = {stacks: self._load(stacks) for stacks in dict.fromkeys(inputs)}
        outcomes = {stacks: each for stacks, each in loaded.items() if not isinstance(each, Start)}
        starts = [each for each in loaded.values() if isinstance(each, Start)]
        # The batches are cut small enough for a stretch of a few ticks, and for what their modules hold.
        deepest = max((len(values) for start in starts for values in start.stored), default=0)
        size = max(1, min(self._capacity // _FEWEST_TICKS_AHEAD, _MOST_STORED // (deepest + 1)))
        for at in range(0, len(starts), size):
            outcomes.update(self._finish(starts[at : at + size], max_steps, progress))
        return [outcomes[stacks] for stacks in inputs]

    def _load(self, stacks: Stacks) -> Start | Outcome:
        """The `Start` for these stacks, or their outcome if they are invalid or the type cannot hold them."""
        net = self.net
        try:
            loaded = net.load(stacks)
        except TmnnError as error:
            return error
        # A run that the type cannot even start is out of precision at tick 0, after 0 steps.
        if not self.terms.in_range:
            return self._out_of_precision("cannot hold the net's largest number", 0, 0)
        state, stored, is_exact = self.terms.to_floats(loaded)
        if not is_exact:
            what = "the program or the input" if net.readout and net.readout.counter else "the input"
            what = "a chunk of the tape" if net.memory else what
            return self._out_of_precision(f"cannot hold {what}", 0, 0)
        return Start(stacks, state, stored)

    def _finish(
        self, starts: Sequence[Start], max_steps: int, progress: Progress | None
    ) -> Iterator[tuple[Stacks, Result]]:
        """Run one batch until every run has ended, and yield each one's starting stacks with its result."""
        # `last` maps a run's number to the state and the memory in which it ended.
        batch, last = batch_of(self.net, self.terms, starts), dict[int, tuple[Array, Array]]()
        endings = Endings(self.net, np.array([len(start.stacks[1]) for start in starts]), max_steps)
        while len(runs := endings.running):
            # Stretches are short at first, so that short runs do not go far past their end.
            states = batch.advance(max(1, min(batch.now + 8, self._capacity // len(runs))), self._product)
            begins, halted = begins_and_halts(self.net, states)
            # `stops` says which runs are over. Those in `columns` have a last state, `offsets` into the
            # stretch. `doubts` marks the states whose next tick may round.
            stops, offsets, columns = endings.update(begins, halted, self._guard.doubts(states))
            if len(columns):
                last.update(zip(runs[columns], zip(*batch.at(offsets, columns), strict=True), strict=True))
            batch.keep(endings.drop(stops))
            if progress and len(endings.running):
                begun = int(endings.steps_begun[endings.running[0]])
                progress(begun - 1 if begun else None, batch.now)
        ends = zip(endings.reasons.tolist(), endings.ticks.tolist(), endings.steps().tolist(), strict=True)
        # Runs often end alike, and are then read once. Reading needs the starting stacks only for an advice
        # tape, which is never the first, so the key has `stacks[2:]`.
        results: dict[object, Result] = {}
        for run, ((stacks, _, _), end) in enumerate(zip(starts, ends, strict=True)):
            state, stored = last[run]
            if (key := (state.tobytes(), stored.tobytes(), stacks[2:], end)) not in results:
                results[key] = self._read(stacks, state, stored, *end)
            yield stacks, results[key]

    def _read(
        self, stacks: Stacks, state: Array, stored: Array, reason: End, tick: int, count: int
    ) -> Result:
        """The result of the run from `stacks`, which ended at `tick` in `state`, with `stored` in memory.

        `count` is the steps that it had completed by then, or -1 if that is not known.
        """
        net, neurons, steps, onward = self.net, self.terms.neurons, None if count < 0 else count, None
        # A run is given up at a state whose next tick may round.
        if reason == End.GIVEN_UP:
            return self._out_of_precision(self._cause(state), tick + 1, steps)
        if net.lines and reason == End.HALT:
            # The output follows the halt, so each tick until `done` is on must be exact too. The run goes on
            # alone, with no memory and an empty word on its input lines, for as long as the longest output
            # could take, given that each stack fits in the type's bits. `states` is [ticks, sources, 1], from
            # the halt on.
            batch = RunBatch(net, state[:neurons, None], None, [""])
            states = batch.advance(most_output_ticks(self.terms.type.precision) + 1, self._product)
            states = states[: 1 + np.flatnonzero(states[:, net.lines.done] == 1).min(initial=len(states))]
            if rounded := np.flatnonzero(self._guard.doubts(states[:-1])).tolist():
                return self._out_of_precision(self._cause(states[rounded[0]]), tick + rounded[0] + 1, steps)
            onward = partial(map, to_activations, states[1:, :neurons, 0])
        # `stored` has each module's values newest first, and `Activations` has them oldest first.
        x = to_activations(state[:neurons], stored[:, ::-1].tolist())
        return read_result(net, FinalState(x, stacks, steps, tick, reason == End.STEP_LIMIT, onward))

    def _cause(self, state: Array) -> str:
        """Names the first neuron that the tick from this state may round."""
        return f"may round the neuron {self.net.names[self._guard.may_round(state.reshape(-1, 1)).argmax()]}"

    def _out_of_precision(self, cause: str, tick: int, steps: int | None) -> Result:
        """The result of a run that is stopped since it might round, with a hint at what to try instead.

        `tick` is the first that cannot be trusted, and `steps` are those completed before it.
        """
        net, dtype = self.net, self.terms.type.name
        # A net with a `readout` marks its steps, and begins the first within `pace.extra` ticks.
        if steps is None and net.readout and tick <= net.pace.extra:
            steps = 0  # The net was still loading its input.
        place = f"tick {tick:,}" if steps is None else f"step {steps:,} (tick {tick:,})"
        # Suggest the next wider type, if there is one.
        remedies = [f"--dtype {wider}" for wider in DTYPES[DTYPES.index(dtype) + 1 :][:1]]
        if net.readout and net.readout.counter:
            remedies = []  # No type holds a universal net's program.
        remedies += [] if net.memory or net.lines or net.advice else ["--target bounded"]
        hint = (f"try {' or '.join(remedies)}, or " if remedies else "") + "leave out --dtype to run exactly"
        error = f"at {place}, {dtype} {cause}; {hint}"
        return Result(Stop.PRECISION, None, steps, tick, (), net.encoding.blank, error)
