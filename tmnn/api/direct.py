"""Running a machine itself, with no network, in the kernel that also runs lifted networks."""

from functools import cache, cached_property
from typing import Any

from tmnn.kernel.table import Table
from tmnn.kernel.transitions import BLANK, Look, Numbering, Place, Rewrite, Transition
from tmnn.kernel.walk import Pause, Walk
from tmnn.levels.automaton import Execution
from tmnn.levels.cases import ANY
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda, Top
from tmnn.levels.tapes import Configuration, Progress, Result, Stacks
from tmnn.lowering.to_pda import to_pda

# A run shorter than this would not repay making the kernel's edges.
_STEPS_WITHOUT_THE_KERNEL = 2_000


class Direct:
    """Runs one machine. What one input taught the kernel serves the next."""

    def __init__(self, machine: Machine | Pda) -> None:
        self._machine, self._numbering = machine, Numbering(machine.alphabet)

    def finish(self, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> Result:
        execution = Execution[Any](self._machine, stacks)
        result = execution.finish(min(max_steps, _STEPS_WITHOUT_THE_KERNEL))
        if execution.steps == max_steps or execution.next_rule() is None:
            return result
        steps, (state, reached) = execution.steps, execution.configuration()
        walk, pause = Walk(self._table, state, list(map(self._numbering.encode, reached))), Pause.BREATHER
        while pause is Pause.BREATHER:
            took, _, pause = walk.advance(max_steps - steps, 0)
            steps += took
            if progress:
                progress(steps, None)
        final = tuple(self._numbering.decode(walk.top(stack)) for stack in range(len(stacks)))
        return self._machine.result(Configuration(walk.state, final), steps, loaded=stacks)

    @cached_property
    def _table(self) -> Table:
        pda, numbers, symbols = to_pda(self._machine), self._numbering.numbers, self._numbering.symbols
        stacks = range(len(pda.stacks))

        @cache
        def read_in(state: str) -> set[int]:
            return {s for rule in pda.rules_by_state[state] for s in stacks if rule.reads[s] != ANY}

        def decide(state: str, look: Look) -> Transition | None:
            tops = [symbols[look(Place(stack, 0)) if stack in read_in(state) else BLANK] for stack in stacks]
            if (rule := pda.rule_for(state, tuple(tops))) is None:
                return None
            rewrites = [
                Rewrite(
                    pop, tuple([Place(x.stack, 0) if isinstance(x, Top) else numbers[x] for x in push[::-1]])
                )
                for pop, push in rule.effects
            ]
            # The walk's limit on ticks does the counting, so a step is entered as one tick.
            return Transition(tuple(rewrites), rule.next, ticks=1, steps=0)

        return Table(decide, len(stacks), len(pda.alphabet))
