"""A machine can be run by itself, with no network, in the kernel that also runs lifted networks."""

from functools import cache, cached_property
from typing import Any, cast

from tmnn import limits
from tmnn.kernel.controls import Controls, PathEnd, Peek
from tmnn.kernel.search import search
from tmnn.kernel.table import EdgeTable
from tmnn.kernel.transitions import BLANK, Look, Numbering, Place, Rewrite, Transition, rewrites_of
from tmnn.kernel.walk import Pause, Walk
from tmnn.machine.automaton import Automaton, Execution
from tmnn.machine.cases import ANY
from tmnn.machine.pda import Pda
from tmnn.machine.translations import to_pda
from tmnn.machine.turing import Machine
from tmnn.model.guesses import SearchResult
from tmnn.model.runs import Runnable
from tmnn.model.tapes import Progress, Stacks

# Fewer steps than this would not repay making the kernel's edges and copying the stacks.
_STEPS_WITHOUT_THE_KERNEL = 2_000


class Direct(Runnable):
    """Runs one machine. What one input taught the kernel serves the next."""

    def __init__(self, machine: Automaton[Any]) -> None:
        self.machine, self.numbering = machine, Numbering(machine.alphabet)
        self.alphabet, self.tapes, self.advice_tape = machine.alphabet, machine.tapes, machine.advice_tape
        self.guesses, self.lowering = machine.guesses, machine.lowering

    def start(self, stacks: Stacks, progress: Progress | None = None) -> "DirectRun":
        return DirectRun(self, stacks, progress)

    def search(self, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> SearchResult:
        return search(self.controls, self.numbering, stacks, max_steps, progress)

    @cached_property
    def controls(self) -> Controls:
        """The machine as the search takes it. One that does not guess is given an unused tape of guesses."""
        pda, numbering, guesses = to_pda(cast("Machine | Pda", self.machine)), self.numbering, self.guesses
        # This counts the stacks apart from the two that hold the guesses.
        work_stacks = len(pda.stacks) - 2 * bool(guesses)
        unchanged = (Rewrite(),) * (work_stacks + 2)

        def advance(state: str | None, peek: Peek) -> tuple[Transition, bool] | PathEnd:
            """The first rule that matches, as a whole step, or else how the path ends."""
            if state is None:  # The search counts on a first step that only loads, as a net has.
                return Transition(unchanged, pda.start, 0, 0), True
            for rule in pda.rules_by_state[state]:
                # The guess is read last, so it is looked at only where there is a choice.
                reads = ((stack, read) for stack, read in enumerate(rule.reads) if read != ANY)
                if all(numbering.symbols[peek(Place(stack, 0), False)] in read for stack, read in reads):
                    if guesses and rule.next == guesses.stuck:
                        return PathEnd.BAD_GUESS
                    rewrites = rewrites_of(rule.effects, numbering) + unchanged[len(pda.stacks) :]
                    return Transition(rewrites, rule.next, 0, 0), True
            return PathEnd.ACCEPTED if pda.verdict(state) == "accept" else PathEnd.HALTED

        symbols = numbering.encode(guesses.symbols if guesses else "")
        return Controls(advance, None, work_stacks + 2, symbols, drops_blanks=True)

    @cached_property
    def table(self) -> EdgeTable:
        """The machine as the kernel takes it."""
        machine, numbering, stacks = self.machine, self.numbering, range(2 * self.tapes)

        @cache
        def read_in(state: str) -> set[int]:
            """The stacks whose tops some rule of this state reads."""
            rules = machine.rules_by_state[state]
            return {stack for rule in rules for stack, read in enumerate(rule.stack_reads) if read != ANY}

        def decide(state: str, look: Look) -> Transition | None:
            """The transition of the rule that applies, or None if the machine stops.

            A stack that the state does not read is taken to show a blank, so that the kernel need not pop it.
            """
            tops = (look(Place(stack, 0)) if stack in read_in(state) else BLANK for stack in stacks)
            scanned = machine.scanned([[numbering.symbols[top]] for top in tops])
            if (rule := machine.rule_for(state, tuple([top for (top,) in scanned]))) is None:
                return None
            steps = int(rule.next not in machine.lowering.inner)
            return Transition(rewrites_of(rule.stack_effects, numbering), rule.next, ticks=1, steps=steps)

        return EdgeTable(decide, len(stacks), len(machine.alphabet))


class DirectRun(Execution[Any]):
    """The plain step function, except that the kernel covers any long way."""

    def __init__(self, direct: Direct, stacks: Stacks, progress: Progress | None) -> None:
        super().__init__(direct.machine, stacks)
        self._direct, self._progress = direct, progress

    def seek(self, step: int, max_steps: int) -> bool:
        """Run to this step: the first steps in Python, any long way in the kernel, and the last in Python."""
        if super().seek(min(step, self.steps + _STEPS_WITHOUT_THE_KERNEL), max_steps) and self.steps < step:
            walk, pause = self._walk(), Pause.TO_REPORT
            while pause is Pause.TO_REPORT:
                # The walk would go on into inner states, so the last step is left to the step function.
                steps_left = step - self.steps - 1
                most_rules = self.automaton.lowering.rules_for(steps_left, limits.TAPE_CELLS.most)
                _, took, pause = walk.advance(most_rules, steps_left)
                self.steps += took
                if self._progress:
                    self._progress(self.steps, None)
            stacks = map(walk.top, range(2 * self._direct.tapes))
            self.place(walk.state, tuple(map(self._direct.numbering.decode, stacks)))
        return super().seek(step, max_steps)

    def _walk(self) -> Walk:
        """A run in the kernel, from a copy of the present configuration."""
        state, stacks = self.configuration()
        return Walk(self._direct.table, state, list(map(self._direct.numbering.encode, stacks)))

    def _cycles(self, period: int) -> bool:
        return self._walk().cycles(period * self.automaton.lowering.longest)
