"""Running a batch of inputs in a floating-point type, each for as long as it is certainly exact.

This is `run --dtype`. A `FloatBatch` computes ticks, rounding and all, with a column for each run. `Endings`
says where each run ended, which is at the latest the first tick that the `Guard` cannot show to be exact.

A *stretch* is the ticks that are computed in one go, before they are examined. A net may have *input lines*,
which feed it a symbol a tick, or *memory modules*, stacks of floats that hold the far parts of the tapes.
`stacks[1]`, the first tape from the head rightward, is the input word.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from tmnn.clip.engines.endings import most_output_ticks, read_result
from tmnn.clip.floats import DTYPES
from tmnn.clip.floats.endings import End, Endings, begins_and_halts
from tmnn.clip.floats.exactness import Guard
from tmnn.clip.floats.memory import Modules, Store, attached_neurons, padded_levels, stored_at
from tmnn.clip.floats.terms import Array, Stored, Terms, line_inputs, to_activations
from tmnn.clip.interface import Activations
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

# It writes the sums for a batch of states into its second argument.
Product = Callable[[Array, Array], object]


class Start(NamedTuple):
    """A run at tick 0. It is hashable, so that it can be cached.

    `state` has the neurons' floats as bytes, and `stored` what the memory modules hold. `on_lines` is the
    word for any input lines, `loaded` has the stacks with any advice, and `length` is the input's length.
    """

    state: bytes
    stored: Stored = ()
    on_lines: str = ""
    loaded: Stacks = ()
    length: int = 0


class FloatBatch:
    """States that tick together. `x` is [neurons, runs], at the tick `now`."""

    def __init__(self, net: ClipNet, terms: Terms, product: Product, starts: Sequence[Start]) -> None:
        """Give each start a column of `x`, and load what its memory modules hold above a chunk of blanks."""
        self._net, self._terms, self._product, self.now = net, terms, product, 0
        states = np.frombuffer(b"".join([start.state for start in starts]), terms.type.name)
        self.x, self._words = states.reshape(len(starts), -1).T, [start.on_lines for start in starts]
        self._attached, self._store = np.array(attached_neurons(net), np.intp), None
        if net.memory:
            stored = [
                [(blank, *values) for blank, values in zip(terms.blanks, each.stored, strict=True)]
                for each in starts
            ]
            depths = np.array([list(map(len, start.stored)) for start in starts])
            self._store = Store.of(padded_levels(stored, terms.type.name, 0).T, depths.T)

    def advance(self, ticks: int) -> Array:
        """Take so many ticks, and give the state before each, as [ticks, sources, runs] (see `Terms`)."""
        neurons, dtype, modules = self._terms.neurons, self.x.dtype, None
        # A state has the neurons, a constant 1 and then any input lines. `history[0]` is the present one.
        self._history = history = np.empty((ticks + 1, self._terms.size, self.x.shape[1]), dtype)
        history[0, :neurons], history[:, neurons] = self.x, 1
        if lines := self._net.lines:
            words = [word[self.now : self.now + len(history)] for word in self._words]
            history[:, neurons + 1 :] = line_inputs(lines, words, len(history)).swapaxes(1, 2)
        if self._store:
            self._store = self._store.with_room(ticks)
            modules = Modules(self._store)
        zero, one = np.zeros((), dtype), np.ones((), dtype)
        with np.errstate(all="ignore"):
            for before, after in zip(history, history[1:, :neurons], strict=False):
                self._product(before, after)
                np.minimum(np.maximum(after, zero, out=after), one, out=after)
                if modules and modules.act(attached := after.take(self._attached, 0)):
                    after[self._attached] = attached
        if self._store and modules:
            self._tops = np.array([self._store.top, *modules.tops])
            self._store = self._store._replace(top=self._tops[-1])
        self.x, self.now = history[-1, :neurons], self.now + ticks
        return history[:-1]

    def stored(self, offsets: Array, columns: Array) -> list[Stored]:
        """What the memory modules held, oldest first, for each pair of an offset and a column.

        An offset is a tick, counted from the start of the last `advance`, and a column is a run.
        """
        if not self._store or not len(columns):
            return [()] * len(columns)
        pops = self._history.take(self._attached[len(self._store.top) :], 1)
        stored = stored_at(self._store, self._tops, pops, offsets, columns)[..., ::-1].tolist()
        return [tuple([tuple(filter(None, values)) for values in modules]) for modules in stored]

    def keep(self, columns: Array) -> None:
        """Go on with these runs alone."""
        self.x, self._store = self.x[:, columns], self._store and self._store.of_columns(columns)
        if self._net.lines:
            self._words = [self._words[column] for column in columns.tolist()]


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

    def product(batch: Array, out: Array) -> None:
        sums = weights * batch.take(terms.sources, 0)
        for first, second in rounds:
            sums[first] = sums.take(first, 0) + sums.take(second, 0)
        sums.take(terms.starts, 0, out)

    return product


class _PrecisionError(Exception):
    """The type might round from here on. Its arguments are the cause, and how many ticks later that acts."""


class FloatSimulator:
    """Runs one net in one type. Stacks that fit a float repeat often, so loading and reading are cached."""

    def __init__(self, net: ClipNet, dtype: str) -> None:
        """Choose a sparse or a dense product. There is none if the type cannot hold the largest number."""
        self.net, self.terms = net, (terms := Terms(net, dtype))
        # This is the most states, counted over ticks and runs, that one stretch holds.
        self._capacity = max(1, min(_MOST_STATES, _MOST_TERMS // max(1, len(terms.weights))))
        self._start = lru_cache(self._capacity)(self._load)
        self._result = lru_cache(self._capacity)(self._read)
        if terms.in_range:
            most_dense = min(_ENTRIES_FOR_A_WEIGHT * len(terms.weights), _MOST_ENTRIES)
            sparse = terms.neurons * terms.size > most_dense
            # numpy's own product of float16 matrices adds in float32.
            self._product = pairwise_product(terms) if sparse or dtype == "float16" else terms.matrix().dot
            self._guard = Guard(net, terms)

    def finish_all(
        self, inputs: Sequence[Stacks], max_steps: int, progress: Progress | None, /
    ) -> list[Outcome]:
        """Each input's result, or what is wrong with it."""
        # An input that cannot be loaded has its outcome at once. The others are run in batches, in order.
        starts = list(map(self._start, inputs))
        loaded = [start for start in starts if isinstance(start, Start)]
        deepest = max((len(values) for start in loaded for values in start.stored), default=0)
        batch_size = max(1, min(self._capacity // _FEWEST_TICKS_AHEAD, _MOST_STORED // (deepest + 1)))
        batches = (loaded[at : at + batch_size] for at in range(0, len(loaded), batch_size))
        results = (result for batch in batches for result in self._finish(batch, max_steps, progress))
        return [next(results) if isinstance(start, Start) else start for start in starts]

    def _load(self, stacks: Stacks) -> Start | Outcome:
        """The `Start` for these stacks, or their outcome if they are invalid or the type cannot hold them."""
        net = self.net
        try:
            loaded = net.load(stacks)
        except TmnnError as error:
            return error
        if not self.terms.in_range:
            return self._out_of_precision("cannot hold the net's largest number", 0, 0)
        state, stored, is_exact = self.terms.to_floats(loaded)
        if not is_exact:
            what = "the program or the input" if net.readout and net.readout.counter else "the input"
            what = "a chunk of the tape" if net.memory else what
            return self._out_of_precision(f"cannot hold {what}", 0, 0)
        # Only advice needs the stacks again. Leaving the others out lets runs that end alike be read once.
        advice = ("", "", *stacks[2:]) if net.advice else ()
        return Start(state.tobytes(), stored, stacks[1] if net.lines else "", advice, len(stacks[1]))

    def _finish(self, starts: Sequence[Start], max_steps: int, progress: Progress | None) -> Iterator[Result]:
        """Run one batch until every run has ended, and read the state at each end."""
        batch = FloatBatch(self.net, self.terms, self._product, starts)
        endings = Endings(self.net, np.array([start.length for start in starts]), max_steps)
        last_states = np.empty((len(starts), self.terms.size), self.terms.type.name)
        last_stored: dict[int, Stored] = {}
        past_bound = np.zeros(len(starts), bool)
        while len(runs := endings.running):
            # Stretches are short at first, so that short runs do not go far past their end.
            states = batch.advance(max(1, min(batch.now + 8, self._capacity // len(runs))))
            begins, halted = begins_and_halts(self.net, states)
            doubtful, past_bound[runs] = self._guard.examine(states, past_bound[runs], halted)
            stops, offsets, columns = endings.update(begins, halted, doubtful)
            last_states[runs[columns]] = states[offsets, :, columns]
            last_stored.update(zip(runs[columns].tolist(), batch.stored(offsets, columns), strict=True))
            batch.keep(endings.drop(stops))
            if progress and len(endings.running):
                begun = int(endings.steps_begun[endings.running[0]])
                progress(begun - 1 if begun else None, batch.now)
        ends = endings.reasons.tolist(), endings.ticks.tolist(), endings.steps().tolist()
        memories, advice = map(last_stored.get, range(len(starts))), (start.loaded for start in starts)
        return map(self._result, map(np.ndarray.tobytes, last_states), memories, advice, *ends)

    def _read(
        self, packed: bytes, stored: Stored, loaded: Stacks, reason: End, tick: int, steps: int
    ) -> Result:
        """The result of a run that ended at `tick` for this `reason`, with its state as the bytes `packed`.

        `stored` is what its memory modules held then, and `loaded` has any advice. `steps` is -1 if unknown.
        """
        state, known_steps = np.frombuffer(packed, self.terms.type.name), None if steps < 0 else steps
        x, onward = to_activations(state[: self.terms.neurons], stored), partial(self._after_halt, state)
        try:
            if reason == End.GIVEN_UP:
                raise _PrecisionError(self._cause(state), 1)
            at_limit = reason == End.STEP_LIMIT
            return read_result(self.net, FinalState(x, loaded, known_steps, tick, at_limit, onward))
        except _PrecisionError as error:
            cause, ticks_later = error.args
            return self._out_of_precision(cause, tick + ticks_later, known_steps)

    def _after_halt(self, state: Array) -> Iterator[Activations]:
        """The activations at the ticks that follow a halt, in which output lines give the word.

        It raises `_PrecisionError` on coming to a tick that may round.
        """
        neurons = self.terms.neurons
        if self.net.lines and state[self.net.lines.done] == 1:
            return
        batch = FloatBatch(self.net, self.terms, self._product, [Start(state[:neurons].tobytes())])
        states = batch.advance(most_output_ticks(self.terms.type.precision) + 1)[:, :, 0]
        for tick, may_round in enumerate(np.asarray(self._guard.may_round(states[:-1].T).any(0)), 1):
            if may_round:
                raise _PrecisionError(self._cause(states[tick - 1]), tick)
            yield to_activations(states[tick, :neurons])

    def _cause(self, state: Array) -> str:
        """Names the first neuron that the tick from this state may round."""
        return f"may round the neuron {self.net.names[self._guard.may_round(state[:, None]).argmax()]}"

    def _out_of_precision(self, cause: str, tick: int, steps: int | None) -> Result:
        """The result of a run that is stopped since it might round, with a hint at what to try instead.

        `tick` is the first that cannot be trusted, and `steps` are those completed before it.
        """
        net, dtype = self.net, self.terms.type.name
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
