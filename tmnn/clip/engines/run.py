"""A run of a clip net: choosing the engine, counting steps, and keeping to the limit.

A network knows only ticks. It *marks* the tick at which a step begins, by a neuron that its `readout` names,
and its *pace* says how many ticks a step may take. So a limit on steps is also a limit on ticks, which stops
an edited net that never marks a step again. `net.pace` is for one rule, and `net.step_pace` for one step of
the machine's author, which may take several rules.

The *literal* engine computes every tick. The *fast* one runs the stack automaton that is *lifted* from the
weights (see `lifting`). A net's *port* says how input and output reach it (see `clip.ports`). That may be on
*lines*, a symbol a tick, and may include *advice*, a fixed tape that a weight holds.
"""

import time
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from tmnn.clip.encoding import ZERO_DIGIT, Activations, expansion, lowest_terms
from tmnn.clip.engines import ENGINES
from tmnn.clip.engines.endings import read_result
from tmnn.clip.engines.literal import Literal, literal_engine
from tmnn.clip.engines.wiring import Wiring
from tmnn.clip.network import ClipNet
from tmnn.clip.ports import FinalState
from tmnn.diagnostics import TmnnError, quoted
from tmnn.model.runs import Run, Runnable, SearchResult, Step
from tmnn.model.tapes import Configuration, Halt, Progress, Result, Stacks, Stop, Verdict

if TYPE_CHECKING:
    from tmnn.clip.engines.fast import Fast, Lifted
    from tmnn.clip.engines.searching import Searcher

# `auto` turns to the fast engine once the literal one has cost about as much as lifting does, over all of a
# net's runs. That is after this many ticks, or after it has visited this many weights.
_TICKS_WORTH_LIFTING, _WEIGHTS_WORTH_LIFTING = 4_000, 400_000
# The run itself must have cost one part in this many of that, or it would not repay changing over.
_PARTS = 32
# Lifting a rule of a universal net ticks through much of its program, as a hundred literal steps would.
_STEPS_WORTH_LIFTING = 100
# So where a step takes more ticks than this, the watch for a cycle could cost far more than the run.
_LONGEST_STEP_WATCHED = 2_000
# A tape this long repays lifting from the start.
_SYMBOLS_WORTH_LIFTING = 512
# For each choice of engine, a word of this many symbols on the input or output lines repays the shortcuts in
# `lines`. With `inf` they are never taken.
_LINES_WORTH_LIFTING = {"auto": 1_000, "fast": 0, "literal": inf}
# Decoding a step for a trace costs the literal engine about as much as this many ticks.
_TICKS_FOR_A_ROW = 16
# A stack cut off at this depth has the whole one's value to 256 bits or more. No more is ever shown.
NEAR_THE_TOP = 128
# Stacks that are no longer digits, and have grown by this many bits, only get slower. The run ends.
# A net that is overdue in marking a step gets fewer. Noise causes that, and it fills the whole matrix, so its
# ticks are far dearer.
_RUNAWAY_BITS, _RUNAWAY_BITS_IF_OVERDUE = 2**16, 2**12
# A call of the engine that takes longer than this is followed by a shorter one.
_SECONDS_BETWEEN_REPORTS = 0.1
# The fast engine pauses by itself when it is slow, so it can be asked for many ticks from the start.
_FIRST_LIFTED_STRIDE = 2**14
# The input word is on the right stack of the first tape.
_INPUT_STACK = 1


class Moment(NamedTuple):
    tick: int
    activations: Activations


class Simulator(Runnable):
    """Runs one network. What the engines learn from one input serves the next."""

    def __init__(self, net: ClipNet, engine: str = "auto") -> None:
        """`engine` is one of `ENGINES`. The attributes that a `Runnable` needs are copied from the net."""
        if engine not in ENGINES:
            raise TmnnError(f"unknown engine {quoted(engine)}", f"the engines are {', '.join(ENGINES)}")
        self.net = net
        # `literal_ticks` estimates the work of the literal engine over all runs, which `auto` goes by.
        self.engine, self.literal_ticks = engine, 0
        self.alphabet, self.tapes, self.advice_tape = net.alphabet, net.tapes, net.advice_tape
        self.marks_steps, self.tells_states, self.held = net.marks_steps, net.tells_states, net.held
        self.guesses, self.lowering = net.guesses, net.lowering

    @cached_property
    def wiring(self) -> Wiring:
        return Wiring(self.net)

    @cached_property
    def lifted(self) -> "Lifted":
        """The stack automaton that the fast engine runs. It is imported and built only if a run needs it."""
        from tmnn.clip.engines.fast import Lifted
        from tmnn.clip.lifting.lifter import Lifter

        return Lifted(Lifter(self.wiring))

    @cached_property
    def searcher(self) -> "Searcher":
        from tmnn.clip.engines.searching import Searcher

        return Searcher(self.lifted.lifter)

    def search(self, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> SearchResult:
        """Search for nondeterministic choices on which the net accepts. Unobserved neurons are skipped."""
        return (self._of_observed_part or self).searcher.search(stacks, max_steps, progress)

    @cached_property
    def _of_observed_part(self) -> "Simulator | None":
        """A simulator of only the neurons that a result depends on, or None if those are all of them."""
        net = self.net.observed_part()
        return None if net is self.net else Simulator(net, self.engine)

    def start(self, stacks: Stacks, progress: Progress | None = None) -> "NetRun":
        """A run for its tapes and states. It skips the neurons that those do not depend on."""
        return NetRun(self._of_observed_part or self, stacks, progress)

    def start_whole(self, stacks: Stacks, progress: Progress | None = None) -> "NetRun":
        """A run that computes every neuron."""
        return NetRun(self, stacks, progress)


class NetRun(Run):
    """One run of a net. It starts on the literal engine, and hands over to the fast one and back.

    *Lifting* turns the present activations into a state of the stack automaton that the fast engine runs. A
    *review* (see `_review`) decides whether that is worthwhile.
    """

    tick: int = 0

    def __init__(self, simulator: Simulator, stacks: Stacks, progress: Progress | None) -> None:
        """Load the stacks, and stand at tick 0. With input lines, the word is fed in over the first ticks."""
        self.net, self._simulator, self._loaded, self._progress = simulator.net, simulator, stacks, progress
        # The wiring is shared by all runs, so its count of work is noted to tell this run's part of it.
        self._visited_before = simulator.wiring.weights_visited
        # The feed has the `stacks` to load now, and in `inputs` the input lines' values at each early tick.
        self._feed = self.net.port.feed(self.net, stacks)
        loaded = self.net.load(self._feed.stacks)
        # The growth of the numbers is measured from this size, to notice a run that runs away.
        self._loaded_bits = loaded.denominator.bit_length()
        self._engine: Literal | Fast = literal_engine(simulator.wiring, loaded)
        self.stop = Stop.HALT if self.halt else None
        self.is_lifted = self._wants_lifting = self._runaway = False
        # How many steps have begun.
        self._begun = int(self._engine.begins_step)
        # The port gives inputs for the first ticks. Until those are over, the engine is not reviewed.
        self._driven_ticks = self._next_review = len(self._feed.inputs)
        # How many ticks to ask of the engine at once. It adapts, so that progress is reported steadily.
        self._stride = 1
        # `each_tick` may go past the start of the last step allowed, so it keeps the result there.
        self._at_limit: Result | None = None

    @property
    def halt(self) -> Halt | None:
        return self._engine.halt

    @property
    def steps(self) -> int | None:
        """The steps completed, or None if the network does not mark them, or has stopped doing so."""
        marked = self._begun and self.tick <= self._ticks_for(self._begun - 1)
        return self._begun - 1 if marked else None

    def moment(self, depth: int | None = None) -> Moment:
        """The tick and its activations. To save time, stacks may be cut off below `depth` symbols."""
        return Moment(self.tick, self._engine.activations(depth))

    def configuration(self) -> Configuration:
        """The state and the stacks, at the halt or as a step begins.

        Activations that are cut off suffice for the state, since `read_stacks` gives the stacks in full.
        """
        if halt := self.halt:
            return Configuration(halt.state, self._engine.read_stacks())
        return self.net.read_step(self._engine.activations(NEAR_THE_TOP), self._engine.read_stacks)

    def verdict(self) -> Verdict:
        assert self.halt
        return self.halt.verdict

    def seek(self, step: int, max_steps: int) -> bool:
        """Run to where `step` begins, counting from 0. Return False if the run ends before that.

        It ends at a halt, or when it has used the ticks that `max_steps` steps may take.
        """
        self._advance(self._ticks_for(max_steps), step + 1)
        return self._begun == step + 1 and not self.halt

    def _step(self, step: int, tops_only: bool) -> Step:
        """The row of a trace for the step that begins now. With `tops_only`, deep stacks may be cut off."""
        self._simulator.literal_ticks += _TICKS_FOR_A_ROW
        x = self._engine.activations(NEAR_THE_TOP if tops_only else None)
        state, stacks = self.net.read_step(x) if tops_only else self.configuration()
        # Each stack's value is the sum of its neurons, as a numerator and a denominator.
        values = tuple(lowest_terms(x.sum(neurons), x.denominator) for neurons in self.net.stacks)
        return Step(step, self.tick, state, stacks, values, self.net.read_counter(x))

    def each_tick(self, first: int, last: int, max_steps: int, depth: int | None = None) -> Iterator[Moment]:
        """Yield the activations at every tick of the steps from `first` to `last`.

        Loading counts as part of step 0, and the halt as part of the last. `depth` is as for `moment`.
        """
        last = min(last, max_steps)
        if first > last or (first and not self.seek(first, max_steps)):
            return
        # During step n, `_begun` is n + 1.
        while self._begun <= last + 1:
            yield (moment := self.moment(depth))
            if self._begun == max_steps + 1:
                self._at_limit = self._at_limit or self._result(limit=max_steps)
            self._advance(min(moment.tick + 1, self._ticks_for(max_steps)), last + 2)
            if self.tick == moment.tick:  # The run has halted, run away, or used up its ticks.
                break
        # Output lines go on working after the halt, and their ticks are given too.
        if self.halt and self.net.lines:
            yield from map(Moment, count(self.tick + 1), self._onward(every_neuron=True))

    def finish(self, max_steps: int) -> Result:
        """Run to the halt, or to the limit of `max_steps`, and give the result.

        Only the next step shows whether the limit was reached, since the network may halt instead. So the
        result at the limit is kept, and is used if one more step then begins.
        """
        last = self._at_limit or (self._result(limit=max_steps) if self.seek(max_steps, max_steps) else None)
        return (self.seek(max_steps + 1, max_steps) and last) or self._result()

    def _cycles(self, period: int) -> bool:
        """Whether the net is found to go on for ever, in a cycle of up to `period` steps.

        Only the lifted automaton shows how deep the net looks into its stacks, so the run is lifted whichever
        engine was chosen. A net that has advice, or is still being fed its input, is not watched. Nor is one
        whose steps are very long.
        """
        is_fed = self.net.advice_tape or self.tick < self._driven_ticks
        if is_fed or self.net.pace.per_step > _LONGEST_STEP_WATCHED:
            return False
        if not self.is_lifted:
            self._lift()
        ticks = self.net.step_pace.ticks_for(period)
        return not isinstance(self._engine, Literal) and self._engine.cycles(ticks)

    def _result(self, limit: int | None = None) -> Result:
        """The result if the run ends here: as the step `limit` begins, at a halt, or out of ticks."""
        x, read_stacks = self._engine.activations(NEAR_THE_TOP), self._engine.read_stacks
        steps, at_limit = self.steps if limit is None else limit, limit is not None
        # `_onward` is passed uncalled, since only a net with output lines needs the ticks after the halt.
        final = FinalState(x, self._loaded, steps, self.tick, at_limit, self._onward, read_stacks)
        return read_result(self.net, final._replace(ran_away=self._runaway))

    def _onward(self, *, every_neuron: bool = False) -> Iterator[Activations]:
        """The activations at each tick after the halt, while the output lines write the tape.

        Once the numbers have `min_bits` bits, `after_halt` takes a shortcut that gives only the lines'
        neurons. To get `every_neuron`, that threshold is made infinite.
        """
        from tmnn.clip.engines.lines import after_halt

        # The threshold is given in symbols, and a symbol takes at least two bits.
        min_bits = inf if every_neuron else 2 * _LINES_WORTH_LIFTING[self._simulator.engine]
        return after_halt(self._simulator.wiring, self._engine.activations(), min_bits)

    def _skip_input(self) -> None:
        """After two symbols on the input lines, go straight to the end of a long word, if the net allows.

        `after_input` infers from the first two symbols how each neuron depends on the word, and gives the
        activations once all of it is in. If it cannot, it gives None, and the run goes on tick by tick.
        """
        from tmnn.clip.engines.lines import after_input

        wiring, word = self._simulator.wiring, self._loaded[_INPUT_STACK]
        if x := after_input(wiring, self._engine.activations(), word, self._feed.inputs):
            self._engine, self.tick = Literal(wiring, x), self._driven_ticks

    def _ticks_for(self, steps: int) -> int:
        """The tick by which the net must have completed so many steps or halted, by its stated pace.

        Each symbol of the input word may add `net.delay` ticks to that.
        """
        return self.net.delay * len(self._loaded[_INPUT_STACK]) + self.net.step_pace.ticks_for(steps)

    def _advance(self, until_tick: int, until_begun: int) -> None:
        """Run until this tick, or until so many steps have begun, or until the run ends.

        Each turn of the loop feeds in an input symbol or holds a review if one is due, changes to the fast
        engine if that is wanted, and lets the engine run for up to `_stride` ticks.
        """
        long_word = _LINES_WORTH_LIFTING[self._simulator.engine]
        while self.tick < until_tick and self._begun < until_begun and not self.halt:
            # Two symbols of a long word have come in on the lines, and the rest is due before `until_tick`.
            if self.tick == 2 < self._driven_ticks < until_tick and self._driven_ticks >= long_word:
                self._skip_input()
            if self.tick < self._driven_ticks:
                # The input lines are numbered after the neurons, and `beside` joins the two vectors.
                fed = self._engine.activations().beside(self._feed.inputs[self.tick])
                self._engine, self._stride = Literal(self._simulator.wiring, fed), 1
            elif self.tick >= self._next_review and not self.is_lifted:
                self._review()
            if self._runaway:
                return
            # The activations are at their most regular as a step begins, so lifting waits for that if it can.
            if self._wants_lifting and (self._engine.begins_step or not self._expects_a_step()):
                self._lift()
            pause = until_tick if self.is_lifted else min(until_tick, self._next_review)
            ticks = min(pause - self.tick, self._stride)
            # While lifting waits for a step to begin, the engine must stop at the very next one.
            steps = 1 if self._wants_lifting else until_begun - self._begun
            started = time.monotonic()
            # The engine stops at whichever budget runs out first, and returns what is left of both.
            ticks_left, steps_left = self._engine.advance(ticks, steps)
            self.tick += ticks - ticks_left
            self._begun += steps - steps_left
            self.stop = Stop.HALT if self.halt else None
            # The fast engine is `stuck` where lifting finds no transition, and hands back to the literal one.
            # Otherwise the stride is halved after a slow call, and doubled after a quick one that used it up.
            if self._engine.stuck:
                self._engine = literal_engine(self._simulator.wiring, self._engine.activations())
                self.is_lifted, self._stride = False, 1
            elif time.monotonic() - started > _SECONDS_BETWEEN_REPORTS:
                self._stride = max(1, ticks // 2)
            elif ticks == self._stride and not ticks_left:
                self._stride *= 2
            if self._progress:
                self._progress(self.steps, self.tick)

    def _expects_a_step(self) -> bool:
        """Whether the net marks its steps, and the next mark is not yet overdue."""
        return self.net.readout is not None and self.tick <= self._ticks_for(max(0, self._begun - 1))

    def _lift(self) -> None:
        """Change to the fast engine, if the present activations can be lifted. A later review may retry."""
        self._wants_lifting = False
        if engine := self._simulator.lifted.engine_at(self._engine.activations()):
            self._engine, self.is_lifted = engine, True
            self._stride = max(self._stride, _FIRST_LIFTED_STRIDE)

    def _review(self) -> None:
        """Each time the ticks double, see whether the literal engine should hand over, or give up.

        It gives up if the run has *run away*: a stack's value has grown very long, and is no longer symbols.
        """
        self._next_review = 2 * self.tick + 1
        choice = self._simulator.engine
        # About half of the ticks so far have passed since the last review.
        self._simulator.literal_ticks += (self.tick + 1) // 2
        self._wants_lifting = choice == "fast" or (choice == "auto" and self._is_worth_lifting())
        x = self._engine.activations()
        # All activations share this denominator, so no stack's value can be longer than it.
        bits = x.denominator.bit_length()
        if self.tick == self._driven_ticks:  # The input is all in, so growth is measured from here.
            self._loaded_bits = bits
        is_overdue = self.net.readout is not None and not self._expects_a_step()
        most = self._loaded_bits + (_RUNAWAY_BITS_IF_OVERDUE if is_overdue else _RUNAWAY_BITS)
        if bits > most:
            self._runaway = any(self._has_run_away(x.sum(s), x.denominator, most) for s in self.net.stacks)

    def _is_worth_lifting(self) -> bool:
        """Whether `auto` should change to the fast engine now.

        It should if the input is long, or if the literal engine has cost as much as lifting would, counted in
        ticks or in weights visited. That cost is over all runs, but at least 1/`_PARTS` of it must be this
        run's.
        """
        simulator, visited = self._simulator, self._simulator.wiring.weights_visited
        ticks = max(_TICKS_WORTH_LIFTING, _STEPS_WORTH_LIFTING * self.net.pace.per_step)
        return (
            min(simulator.literal_ticks, _PARTS * self.tick) >= ticks
            or min(visited, _PARTS * (visited - self._visited_before)) >= _WEIGHTS_WORTH_LIFTING
            or sum(map(len, self._loaded)) >= _SYMBOLS_WORTH_LIFTING
        )

    def _has_run_away(self, numerator: int, denominator: int, most_bits: int) -> bool:
        """Whether a stack's value takes more than `most_bits` bits and is no longer a string of symbols.

        It is no such string if its expansion in the base does not end, or has a digit 0 although no
        symbol's code has one, which is what `shows_depth` says.
        """
        if lowest_terms(numerator, denominator)[1].bit_length() <= most_bits:
            return False
        encoding = self.net.encoding
        digits = expansion(numerator, denominator, encoding.base)
        return digits is None or (ZERO_DIGIT in digits and encoding.shows_depth)
