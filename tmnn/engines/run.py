"""A run of a network: choosing the engine, counting steps, keeping to the limit, reading the result."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from tmnn.diagnostics import TmnnError, quoted
from tmnn.engines import ENGINES
from tmnn.engines.advice import advice_apart
from tmnn.engines.fast import Fast, Tables
from tmnn.engines.lines import after_halt, listen
from tmnn.engines.literal import Literal
from tmnn.engines.memory import WithMemory
from tmnn.engines.regions import to_region
from tmnn.engines.wiring import Wiring
from tmnn.levels.advice import advice_stack, with_advice_counted
from tmnn.levels.encoding import ZERO_DIGIT, UndecodableError, expansion, lowest_terms
from tmnn.levels.interface import Halt
from tmnn.levels.network import Activations, Network
from tmnn.levels.tapes import Progress, Result, Stacks, tapes_of

# `auto` turns to the fast engine after this many ticks, or at once if the numbers have this many bits.
_WORTH_TABLES = 4096
# Stacks that are no longer digits, and have grown by this many bits, only get slower. The run ends.
_RUNAWAY_BITS = 2**16
_SECONDS_BETWEEN_REPORTS = 0.1


class Moment(NamedTuple):
    tick: int
    activations: Activations


class Step(NamedTuple):
    """A network as a step begins. Stacks come left, right for each tape, with their tops first.

    `stacks` has the head's cell on the right stack. `values` has what each stack's neurons hold, as
    numerator and denominator; on `realtime` that leaves out the head's cell, which other neurons hold.
    `pc` is the universal net's program counter.
    """

    step: int
    tick: int
    state: str | None
    stacks: Stacks
    values: tuple[tuple[int, int], ...]
    pc: int | None = None


class Simulator:
    """Runs one network. What the engines learn from one input serves the next."""

    def __init__(self, net: Network, engine: str = "auto") -> None:
        if engine not in ENGINES:
            raise TmnnError(f"unknown engine {quoted(engine)}", f"the engines are {', '.join(ENGINES)}")
        self.net = net
        self.engine = engine
        self.wiring = Wiring(net)
        self.tables = Tables(self.wiring)


class Run:
    def __init__(self, simulator: Simulator, stacks: Stacks, progress: Progress | None = None) -> None:
        self.net = simulator.net
        self.tick = 0
        self._simulator = simulator
        self._progress = progress
        to_load, self._advice = advice_apart(simulator.wiring, stacks)
        loaded = self.net.load(to_load)
        self._loaded_bits = loaded.denominator.bit_length()
        first_engine = WithMemory if self.net.memory else Literal
        self._engine: Literal | Fast | WithMemory = first_engine(simulator.wiring, loaded)
        self._begun = int(self._engine.begins_step)
        self._loaded = stacks
        self._on_lines = stacks[1] if self.net.lines else ""
        self._driven_ticks = self._next_review = 1 if self._advice else len(self._on_lines)
        self._stride = 1
        self._runaway = False
        self._at_limit: Moment | None = None

    @property
    def halt(self) -> Halt | None:
        return self._engine.halt

    @property
    def steps(self) -> int | None:
        """The steps completed, or None if the network does not mark them, or has stopped doing so."""
        marked = self._begun and self.tick <= self._ticks_for(self._begun - 1)
        return self._begun - 1 if marked else None

    def moment(self) -> Moment:
        return Moment(self.tick, self._engine.activations())

    def seek(self, step: int, max_steps: int) -> bool:
        """Go to the tick at which a step begins. False if the run ends first, at a halt or its limit."""
        self._advance(self._ticks_for(max_steps), step + 1)
        return self._begun == step + 1 and not self.halt

    def each_step(self, first: int, last: int, max_steps: int) -> Iterator[Step]:
        for step in range(first, min(last, max_steps) + 1):
            if not self.seek(step, max_steps):
                return
            tick, x = self.moment()
            try:
                state, stacks = self.net.read_step(x)
            except UndecodableError as error:
                raise UndecodableError(f"at tick {tick:,}, {error}") from None
            values = tuple(lowest_terms(x.sum(neurons), x.denominator) for neurons in self.net.stacks)
            yield Step(step, tick, state, stacks, values, self.net.read_counter(x))

    def each_tick(self, first: int, last: int, max_steps: int) -> Iterator[Moment]:
        """Every tick of these steps. Loading counts as part of step 0, and the halt as part of the last."""
        last = min(last, max_steps)
        if first > last or (first and not self.seek(first, max_steps)):
            return
        while self._begun <= last + 1:
            yield (moment := self.moment())
            if self._begun == max_steps + 1:
                self._at_limit = self._at_limit or moment
            self._advance(min(moment.tick + 1, self._ticks_for(max_steps)), last + 2)
            if self.tick == moment.tick:
                break
        if self.halt:
            output = after_halt(self._simulator.wiring, self._engine.activations())
            yield from map(Moment, count(self.tick + 1), output)

    def finish(self, max_steps: int) -> Result:
        """Run to the end. At the limit, the result shows the tapes as they were after `max_steps`."""
        last = self._at_limit or (self.moment() if self.seek(max_steps, max_steps) else None)
        at_limit = last if self.seek(max_steps + 1, max_steps) else None
        tick, x = at_limit or self.moment()
        net, blank = self.net, self.net.encoding.blank
        try:
            if at_limit:
                state, stacks = net.read_step(x)
                result = Result("limit", state, max_steps, tick, tapes_of(stacks, blank), blank)
            elif self.halt:
                stacks = net.read_stacks(x)
                result = Result(
                    self.halt.verdict, self.halt.state, self.steps, tick, tapes_of(stacks, blank), blank
                )
                result = self._as_the_lines_give(result, x)
            else:
                if net.readout or self._runaway:
                    net.read_stacks(x)  # they should decode, though between steps they are not the tapes
                return Result("limit", None, None, tick, (), blank)
            if net.advice:
                digits = self._loaded[advice_stack(net.advice.tape)] or net.read_advice()
                return with_advice_counted(result, stacks, net.advice.tape, digits)
        except UndecodableError as error:
            return Result("undecodable", None, None, tick, (), blank, f"at tick {tick:,}, {error}")
        return result

    def _as_the_lines_give(self, result: Result, x: Activations) -> Result:
        if not self.net.lines:
            return result
        output, ticks = listen(self.net.lines, after_halt(self._simulator.wiring, x))
        return replace(result, ticks=self.tick + ticks, tapes=(output, *result.tapes[1:]))

    def _ticks_for(self, steps: int) -> int:
        return len(self._on_lines) + self.net.pace.ticks_for(steps)

    def _drive(self) -> None:
        """Give the next tick what comes from outside."""
        wiring, x = self._simulator.wiring, self._engine.activations()
        inputs = self._advice or Activations(wiring.lines[self._on_lines[self.tick]], 1)
        self._engine = Literal(wiring, x.beside(inputs))

    def _advance(self, until_tick: int, until_begun: int) -> None:
        while self.tick < until_tick and self._begun < until_begun and not self.halt:
            if self.tick < self._driven_ticks:
                self._drive()
                self._stride = 1
            elif self.tick == self._next_review:
                self._review()
            if self._runaway:
                return
            ticks = min(until_tick, self._next_review, self.tick + self._stride) - self.tick
            started = time.monotonic()
            ticks_left, steps_left = self._engine.advance(ticks, until_begun - self._begun)
            self.tick += ticks - ticks_left
            self._begun = until_begun - steps_left
            if isinstance(self._engine, Fast) and self._engine.stuck:
                self._engine, self._stride = Literal(self._simulator.wiring, self._engine.activations()), 1
            elif time.monotonic() - started > _SECONDS_BETWEEN_REPORTS:
                self._stride = max(1, ticks // 2)
            elif ticks == self._stride and not ticks_left:
                self._stride *= 2
            if self._progress:
                self._progress(self.steps, self.tick)

    def _review(self) -> None:
        """Each time the ticks double, see whether the literal engine should hand over, or give up."""
        self._next_review = 2 * self.tick + 1
        if isinstance(self._engine, Fast):
            return
        x, choice = self._engine.activations(), self._simulator.engine
        bits = x.denominator.bit_length()
        if self.tick == self._driven_ticks:
            self._loaded_bits = bits
        wanted = choice == "fast" or (choice == "auto" and max(self.tick, bits) >= _WORTH_TABLES)
        if wanted and not self.net.memory and (entered := to_region(self.net, x)):
            self._engine = Fast(self._simulator.tables, *entered)
        elif bits > self._loaded_bits + _RUNAWAY_BITS:
            self._runaway = any(self._has_run_away(x.sum(stack), x.denominator) for stack in self.net.stacks)

    def _has_run_away(self, numerator: int, denominator: int) -> bool:
        if lowest_terms(numerator, denominator)[1].bit_length() <= self._loaded_bits + _RUNAWAY_BITS:
            return False
        encoding = self.net.encoding
        digits = expansion(numerator, denominator, encoding.base)
        return digits is None or (ZERO_DIGIT in digits and all(map(all, encoding.codes.values())))
