"""A machine can be run by itself, with no network, in the kernel that also runs lifted networks.

The kernel takes an automaton as a function from a state, and a way to `look` at the stacks, to a `Transition`
on numbered symbols (see `transitions`). `Direct` makes that function from the machine's rules. Tape t is
stacks 2t and 2t + 1, and the head's cell is the top of the second.

A nondeterministic machine comes here with a last tape of *guesses*, each a symbol that picks one of the rules
that apply. If the guess picks none, a rule leads to the state `guesses.stuck`.

A *step* is one move as its author wrote it. It may take several rules, which pass through *inner* states (see
`model/lowering.py`). Here the kernel's *ticks* count rules.
"""

from functools import cache, cached_property, partial
from typing import Any

from tmnn import limits
from tmnn.kernel.controls import Controls, PathEnd, Peek
from tmnn.kernel.search import search
from tmnn.kernel.table import EdgeTable
from tmnn.kernel.transitions import BLANK, Look, Numbering, Place, Transition, rewrites_of
from tmnn.kernel.walk import Pause, Walk
from tmnn.machine.automaton import Execution
from tmnn.machine.cases import ANY
from tmnn.machine.machine import AnyMachine
from tmnn.model.runs import Runnable, SearchResult
from tmnn.model.tapes import Progress, Stacks

# Fewer steps than this would not repay making the kernel's edges and copying the stacks.
_STEPS_WITHOUT_THE_KERNEL = 2_000


class Direct(Runnable):
    """Runs one machine. What one input taught the kernel serves the next."""

    def __init__(self, machine: AnyMachine) -> None:
        """Take on the machine's alphabet and tapes. `_read_in(state)` gives the stacks that a state reads."""
        self.machine, self.numbering = machine, Numbering(machine.alphabet)
        self.alphabet, self.tapes, self.advice_tape = machine.alphabet, machine.tapes, machine.advice_tape
        self.guesses, self.lowering = machine.guesses, machine.lowering
        self._read_in = cache(partial(_stacks_read, machine))

    def start(self, stacks: Stacks, progress: Progress | None = None) -> "DirectRun":
        return DirectRun(self, stacks, progress)

    def search(self, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> SearchResult:
        return search(self.controls, self.numbering, stacks, max_steps, progress)

    @cached_property
    def controls(self) -> Controls:
        """The machine as the search takes it. One that does not guess is given an unused tape of guesses."""
        symbols = self.numbering.encode(self.guesses.symbols if self.guesses else "")
        # The arguments are the step function, the start state (None, for loading), the number of stacks and
        # the possible guesses. `drops_blanks` says that stacks come without the blanks at their bottoms.
        return Controls(self._advance, None, 2 * (self.tapes + (not symbols)), symbols, drops_blanks=True)

    @cached_property
    def table(self) -> EdgeTable:
        """The machine as the kernel takes it."""
        return EdgeTable(self._decide, 2 * self.tapes, len(self.alphabet))

    def _advance(self, state: str | None, peek: Peek) -> tuple[Transition, bool] | PathEnd:
        """The next transition for the search, or else how the path ends.

        The transition comes with True, since the search takes each rule as a whole step.
        """
        if state is None:  # The search counts on a first step that only loads, as a net has.
            # It rewrites no stack, and takes 0 ticks and 0 steps.
            return Transition((), self.machine.start, 0, 0), True
        # A machine cannot tell an empty stack from a blank, which is what False tells `peek`.
        if not (found := self._decide(state, lambda place: peek(place, False))):
            return PathEnd.ACCEPTED if self.machine.verdict(state) == "accept" else PathEnd.HALTED
        return PathEnd.BAD_GUESS if self.guesses and found.next == self.guesses.stuck else (found, True)

    def _decide(self, state: str, look: Look) -> Transition | None:
        """The transition of the rule that applies, or None if the machine stops.

        A `look` may cost the kernel a further edge, so only the stacks that the state reads are looked at.
        `guess` is the stack that has the next guess on top.
        """
        machine, read, guess = self.machine, self._read_in(state), 2 * self.tapes - 1

        def rule_given(stacks: set[int]) -> Any:
            """The rule for the tops of these stacks, with blanks for the others, which need no look."""
            tops = (look(Place(stack, 0)) if stack in stacks else BLANK for stack in range(2 * self.tapes))
            # `scanned` keeps the stacks that rules read: all of a PDA's, or each tape's right one.
            scanned = machine.scanned([[self.numbering.symbols[top]] for top in tops])
            return machine.rule_for(state, tuple([top for (top,) in scanned]))

        # A guess is looked at only where there is a choice. So a blank is tried in its place first, and if
        # that leads to `stuck`, there is a choice and the real guess is needed.
        rule = rule_given(read - {guess} if self.guesses else read)
        if rule and self.guesses and rule.next == self.guesses.stuck:
            rule = rule_given(read)
        if not rule:
            return None
        steps = int(rule.next not in self.lowering.inner)
        return Transition(rewrites_of(rule.stack_effects, self.numbering), rule.next, ticks=1, steps=steps)


def _stacks_read(machine: AnyMachine, state: str) -> set[int]:
    """The stacks whose tops some rule of this state reads."""
    rules = machine.rules_by_state[state]
    return {stack for rule in rules for stack, read in enumerate(rule.stack_reads) if read != ANY}


class DirectRun(Execution):
    """The plain step function, except that the kernel covers any long way."""

    def __init__(self, direct: Direct, stacks: Stacks, progress: Progress | None) -> None:
        super().__init__(direct.machine, stacks)
        self._direct, self._progress = direct, progress

    def seek(self, step: int, max_steps: int) -> bool:
        """Run until `step` steps are done, or return False if the machine halts first.

        The first steps are taken in Python, by `Execution`. If the way is long, the kernel goes on from a
        copy of the configuration, which is then copied back, and Python takes the last step.
        """
        if super().seek(min(step, self.steps + _STEPS_WITHOUT_THE_KERNEL), max_steps) and self.steps < step:
            walk, pause = self._walk(), Pause.TO_REPORT
            while pause is Pause.TO_REPORT:
                # The walk would go on into inner states, so the last step is left to the step function.
                steps_left = step - self.steps - 1
                # `advance` takes budgets of rules and of steps, and gives the rules and steps taken and why
                # it paused. The budget of rules is enough for those steps on the longest tape.
                most_rules = self.automaton.lowering.rules_for(steps_left, limits.TAPE_CELLS.most)
                _, took, pause = walk.advance(most_rules, steps_left)
                self.steps += took
                if self._progress:
                    self._progress(self.steps, None)
            # With no depth given, `top` gives the whole stack. `place` puts this run in that configuration.
            stacks = map(walk.top, range(2 * self._direct.tapes))
            self.place(walk.state, tuple(map(self._direct.numbering.decode, stacks)))
        return super().seek(step, max_steps)

    def _walk(self) -> Walk:
        """A run in the kernel, from a copy of the present configuration."""
        state, stacks = self.configuration()
        return Walk(self._direct.table, state, list(map(self._direct.numbering.encode, stacks)))

    def _cycles(self, period: int) -> bool:
        # The kernel takes the period in rules, and `longest` is how many of those a step may take.
        return self._walk().cycles(period * self.automaton.lowering.longest)
