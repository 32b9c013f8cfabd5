"""Machine, PDA and network on one input, with their whole configurations compared at every step."""

from typing import Any, Literal, NamedTuple

from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.engines.run import Run, Simulator
from tmnn.levels.advice import Advice
from tmnn.levels.automaton import Automaton, Execution
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.tapes import Configuration, Stacks, load_stacks, tapes_of
from tmnn.verify.report import Difference, Snapshot

_STEPS_AHEAD = 1_000
# A step costs more the more ticks, neurons or symbols it involves.
_USUAL_TICKS, _USUAL_NEURONS, _USUAL_SYMBOLS = 100, 1_000, 7


class Agreement(NamedTuple):
    steps: int
    finished: bool


class Lockstep:
    """`advice` is for the machine and the PDA. The network has its own, in a weight."""

    def __init__(
        self, machine: Automaton[Any], pda: Automaton[Any], simulator: Simulator, advice: Advice | None = None
    ) -> None:
        self.advice = advice
        self.machine = machine
        self.pda = pda
        self.simulator = simulator
        self.net = simulator.net
        self._names_states = not self.net.readout or self.net.readout.tells_states

    @property
    def thrift(self) -> int:
        net = self.net
        ticks, symbols = net.pace.per_step // _USUAL_TICKS, len(net.encoding.codes) // _USUAL_SYMBOLS
        return max(1, ticks, symbols, min(len(net.names) // _USUAL_NEURONS, 3))

    @property
    def compared(self) -> str | None:
        return "machine, PDA and net" if self.net.readout else None

    def stacks_for(self, word: str) -> Stacks:
        advice = {self.advice.tape: self.advice.digits} if self.advice else {}
        return load_stacks({1: word, **advice}, 0, self.machine.tapes, self.machine.alphabet)

    def compare(self, word: str, max_steps: int) -> Difference | Agreement:
        stacks = self.stacks_for(word)
        machine, pda = Execution(self.machine, stacks), Execution(self.pda, stacks)

        def differs(
            level: Literal["pda", "net"], found: Snapshot | str, *, stopped: bool = False
        ) -> Difference:
            return Difference(word, machine.steps, level, snapshot_of(machine, stopped), found)

        run = self.start(stacks)
        if isinstance(run, str):
            return differs("net", run)
        last_chance = None
        while True:
            expected, stopped = snapshot_of(machine), machine.next_rule() is None
            if snapshot_of(pda) != expected or (pda.next_rule() is None) != stopped:
                return differs("pda", snapshot_of(pda, pda.next_rule() is None), stopped=stopped)
            if self.net.readout:
                found = self._observe(run, machine.steps, max(machine.steps - 1, 0))
                if found != self._as_told(expected):
                    return differs("net", found)
            if stopped:
                found = self._observe(run, machine.steps + 1, machine.steps)
                if found != self._as_told(snapshot_of(machine, stopped)):
                    went_on = isinstance(found, Snapshot) and not found.verdict
                    return differs("net", "takes another step" if went_on else found, stopped=True)
                if self.net.lines and (wrong := self._wrong_output(run, machine.steps, expected)):
                    return differs("net", wrong, stopped=True)
                return Agreement(machine.steps, finished=True)
            if machine.steps == max_steps:
                if self.net.readout or not self._halts_within(run, max_steps):
                    return Agreement(machine.steps, finished=False)
                # Such a network may be ahead of the machine, but not by much.
                last_chance = max_steps + _STEPS_AHEAD + run.tick
            if machine.steps == last_chance:
                return differs("net", self._observe(run, 0, 0))
            machine.step()
            pda.step()

    def _halts_within(self, run: Run, steps: int) -> bool:
        run.seek(steps, steps)
        return run.halt is not None

    def start(self, stacks: Stacks) -> Run | str:
        """The network loaded with these stacks, or why it cannot be."""
        machine, encoding, advice = self.machine, self.net.encoding, self.net.advice
        if advice and advice.tape != (machine.advice and machine.advice.tape):
            return f"has advice on tape {advice.tape}, and the machine has not"
        if self.net.tapes != machine.tapes:
            return f"has {counted(self.net.tapes, 'tape')}, not {machine.tapes}"
        if encoding.blank != machine.blank:
            return f"has the blank {quoted(encoding.blank)}, not {quoted(machine.blank)}"
        if unknown := sorted(set("".join(stacks)).difference(encoding.codes)):
            return f"has no code for the symbol {quoted(unknown[0])}"
        try:
            return Run(self.simulator, input_alone(stacks))
        except TmnnError as error:
            return f"cannot be loaded: {error.summary}"

    def _as_told(self, snapshot: Snapshot) -> Snapshot:
        """Without the state, for a network that does not name its states."""
        if self._names_states:
            return snapshot
        return snapshot._replace(configuration=snapshot.configuration._replace(state=None))

    def _wrong_output(self, run: Run, steps: int, expected: Snapshot) -> str | None:
        result = run.finish(steps)
        if result.output == tapes_of(expected.configuration.stacks, result.blank)[0]:
            return None
        return result.error or f"gives {quoted(result.output or '')} on its output lines"

    def _observe(self, run: Run, step: int, max_steps: int) -> Snapshot | str:
        """The network as this step begins, or at its halt if that comes first."""
        begun = run.seek(step, max_steps)
        tick, x = run.moment()
        try:
            if run.halt:
                final = Configuration(run.halt.state, self.net.read_stacks(x))
                return Snapshot(final.trimmed(self.machine.blank), run.halt.verdict)
            if begun:
                return Snapshot(self.net.read_step(x).trimmed(self.machine.blank))
        except UndecodableError as error:
            return f"at tick {tick:,}, {error}"
        return f"has neither halted nor begun a step by tick {tick:,}"


def input_alone(stacks: Stacks) -> Stacks:
    return (*stacks[:2], *[""] * (len(stacks) - 2))


def snapshot_of(execution: Execution[Any], stopped: bool = False) -> Snapshot:
    return Snapshot(
        execution.configuration(), execution.automaton.verdict(execution.state) if stopped else None
    )
