"""A machine and a model run on one input, and their whole configurations are compared at every step.

The machine runs by its plain step function, and leads. Any other run can follow it: the model, and also the
PDA that the model was made from. That tells a fault in turning the machine into a PDA from one in turning the
PDA into weights.

A *step* is one move as the machine's author wrote it, and may take several plain rules. A `lowering` says
which states begin a step, and the model's must be the machine's (see `model/lowering.py`). So a proof that
the states agree after every rule also covers the steps that a run counts. A model *marks steps* if its runs
can tell where each step begins. A *tick* is one update of the model.

Tape t is stacks 2t and 2t + 1, and the input starts on stack 1. *Advice* is a read-only tape that is the same
for every input. A nondeterministic machine has a last tape of *guesses*, each a symbol that picks one of the
rules that apply. A model is *out of room* when its memory is full, or a transformer's context.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from random import Random
from typing import Any, Literal, NamedTuple

from tmnn.checking.report import Difference, Snapshot
from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.kernel.direct import Direct
from tmnn.kernel.search import search
from tmnn.machine.automaton import Execution
from tmnn.machine.machine import AnyMachine, Pda
from tmnn.model.advice import Advice, with_digits
from tmnn.model.runs import Run, Runnable
from tmnn.model.tapes import Stacks, Stop, UndecodableError, load_stacks, tapes_of

# A model that marks no steps may halt before the machine does, but at most this many steps sooner.
_STEPS_AHEAD = 1_000
# A machine with guesses is checked like any other, once each input has been given some. The search for them
# is only a quick one.
_STEPS_SEARCHING, _RANDOM_STEPS, _PATHS_KEPT = 200, 100, 16


class Agreement(NamedTuple):
    """The runs agreed for so many steps. They `ended` at a halt, at the limit, or where the memory did."""

    steps: int
    ended: Literal["halt", "limit", "memory", "context"]


class Lockstep:
    """`advice` replaces the machine's own, for it and the PDA. The model has its own, in its weights."""

    # Which advice the machine was given, and whether its `test` lines were written for that.
    advice_note: str | None = None
    tests_apply = True

    def __init__(
        self, machine: AnyMachine, model: Runnable, pda: Pda | None = None, advice: Advice | None = None
    ) -> None:
        """Prepare to run the `machine`, the `model` and any `pda` side by side, on one word at a time."""
        self.machine, self._model, self._advice = machine, model, advice or machine.advice
        # `execution` puts `_advice` on the stacks. The machine and the PDA lose their built-in advice, which
        # would otherwise be used whenever `_advice` has no digits.
        self._leader, self._pda = machine.without_advice(), pda and pda.without_advice()
        self._guesses_for = lru_cache(_PATHS_KEPT)(partial(_guesses_to_test, Direct(machine)))
        # The `id` of each rule whose step has been compared.
        self.fired: set[int] = set()
        # This names what is compared at each step, and is None if only the ends are.
        self.compared = f"machine{', PDA' * bool(pda)} and {model.noun}" if model.marks_steps else None

    def input_for(self, word: str) -> Stacks:
        """The stacks with this word, and with guesses for it if the machine takes any."""
        # The word goes on tape 1, with the head on cell 0. Any guesses go on the last stack.
        stacks = load_stacks({1: word}, 0, self.machine.tapes, self.machine.alphabet, bits=self.machine.bits)
        return (*stacks[:-1], self._guesses_for(stacks)) if self.machine.guesses else stacks

    def execution(self, word: str, pda: Pda | None = None) -> Execution:
        """The machine, or else the PDA, loaded with this word and the advice."""
        stacks = self.input_for(word)
        return Execution(pda or self._leader, with_digits(stacks, *self._advice) if self._advice else stacks)

    def start(self, word: str) -> Run | str:
        """The model's run on this word, or why it cannot be loaded, as a sentence without its subject."""
        machine, model = self.machine, self._model
        if model.advice_tape not in (None, machine.advice_tape):
            return f"has advice on tape {model.advice_tape}, and the machine has not"
        if model.guesses != machine.guesses:
            return "does not take its guesses as the machine does"
        if model.lowering != machine.lowering:
            return "does not count or name the steps as the machine does"
        if model.tapes != machine.tapes:
            return f"has {counted(model.tapes, 'tape')}, not {machine.tapes}"
        if model.alphabet[0] != machine.blank:
            return f"has the blank {quoted(model.alphabet[0])}, not {quoted(machine.blank)}"
        digits = self._advice.digits if self._advice else ""
        if unknown := sorted(set(word + digits).difference(model.alphabet)):
            return f"has no code for the symbol {quoted(unknown[0])}"
        try:
            return model.start(self.input_for(word))
        except TmnnError as error:
            return f"cannot be loaded: {error.summary}"

    def compare(self, word: str, max_steps: int) -> Difference | Agreement:
        """Run on one word, to the first difference, the halt, the end of the room, or `max_steps`.

        In each round the machine takes one step, and each follower is brought to the same step and must show
        the same snapshot. A model that marks no steps is compared only once the machine has halted.
        """
        machine, model = self.execution(word), self._model
        # A `Difference` takes the word, the step, which follower differs, what was expected and what was
        # found.
        if isinstance(run := self.start(word), str):
            return Difference(word, 0, "net", self._observe(machine, 0), run)
        followers: list[tuple[Literal["pda", "net"], Run]] = [("net", run)]
        if self._pda:
            followers.insert(0, ("pda", self.execution(word, self._pda)))
        step, must_halt_by = 0, None
        while True:
            # `taken` has the rules of this step. There are none in round 0, which compares what was loaded.
            taken = machine.take_step()[0] if machine.steps < step else []
            expected, steps = self._observe(machine, step), machine.steps
            for level, follower in followers:
                if level == "net" and not (model.marks_steps or machine.halted):
                    continue
                found = self._observe(follower, step, steps if machine.halted else max(steps - 1, 0))
                if follower.out_of_room:
                    return self._out_of_room(word, max(step - 1, 0), follower.stop, expected)
                # A model that does not show its state is compared on its stacks and its verdict alone.
                if found != (expected if model.tells_states or level == "pda" else _in_state(expected, None)):
                    if machine.halted and isinstance(found, Snapshot) and not found.verdict:
                        found = "takes another step"
                    return Difference(word, steps, level, expected, found)
            self.fired.update(map(id, taken))
            # `halted` is set only once a step has been tried in vain. With no next `rule`, the loop goes on
            # past `max_steps`, so that the next round compares the halt.
            rule = machine.next_rule()
            if machine.halted:
                # A run whose advice runs out gives no output, so none is compared for a model with advice.
                wrong = None if model.advice_tape else _wrong_output(run, steps, expected)
                return Difference(word, steps, "net", expected, wrong) if wrong else Agreement(steps, "halt")
            if step == max_steps and rule:
                # A model that marks no steps has not been run yet, so see whether it halts too early.
                # `seek(step, max_steps)` is true if the run gets to that step, as in `_observe`.
                if model.marks_steps or run.seek(max_steps, max_steps) or not run.halted:
                    return Agreement(steps, "limit")
                # The model has halted, so the machine must do so soon.
                must_halt_by = max_steps + _STEPS_AHEAD + (run.tick or 0)
            # The machine is still running. The model halted earlier, so observing it shows that halt.
            if step == must_halt_by and rule:
                return Difference(word, steps, "net", expected, self._observe(run, 0))
            step += 1

    def takes(self, word: str) -> bool:
        """Whether the model is meant for this word at all."""
        return True

    def suspects(self, seed: int) -> Iterable[str]:
        """Words that a search of the model itself finds worth comparing, if it has such a search."""
        return ()

    def explained(self, found: Difference) -> Difference:
        """The difference with the author's names for its states, and whatever can be told of its cause.

        `expected` is the machine's snapshot. `found` is the follower's, or a sentence that is left as it is.
        """
        shown, ours, theirs = self.machine.lowering.shown, found.expected, found.found
        theirs = theirs if isinstance(theirs, str) else _in_state(theirs, shown(theirs.configuration.state))
        return replace(found, expected=_in_state(ours, shown(ours.configuration.state)), found=theirs)

    def _out_of_room(self, word: str, steps: int, stop: Stop | None, expected: Any) -> Difference | Agreement:
        """The outcome when the model's memory or context is full, after these `steps` have agreed.

        That is an agreement so far, unless the memory ran out too soon. A rule adds at most one cell to the
        word, so while the word and the rules together are fewer than the model's cells, it must have room.
        """
        # This is an upper bound on the plain rules that these steps took.
        rules = self.machine.lowering.rules_for(steps, len(word))
        if stop is Stop.MEMORY and max(len(word), 1) + rules < (self._model.cells or 0):
            return Difference(word, steps, "net", expected, "runs off a memory that has room")
        return Agreement(steps, "memory" if stop is Stop.MEMORY else "context")

    def _observe(self, run: Run, step: int, max_steps: int = 0) -> Any:
        """Move a run to where this step begins, or to an earlier halt, and give its `Snapshot`.

        If there is none, this gives a sentence that says why. A model may take only as many ticks as
        `max_steps` steps can need, so that a faulty one cannot run for ever.
        """
        if not (run.seek(step, max_steps) or run.halted):
            return f"has neither halted nor begun a step by tick {run.tick:,}"
        try:
            configuration = run.configuration().trimmed(self.machine.blank)
        except UndecodableError as error:
            return str(error.at(run.tick))
        return Snapshot(configuration, run.verdict() if run.halted else None)


def _in_state(snapshot: Snapshot, state: str | None) -> Snapshot:
    return Snapshot(snapshot.configuration._replace(state=state), snapshot.verdict)


def _wrong_output(run: Run, steps: int, expected: Snapshot) -> str | None:
    """Finish the run, and say what is wrong with its output, or give None if that is the expected tape.

    The output may come from elsewhere than the stacks, as it does on output lines.
    """
    result = run.finish(steps)
    # `tapes_of` joins each pair of stacks into a tape, and the first tape is the output.
    if result.output == tapes_of(expected.configuration.stacks, result.blank)[0]:
        return None
    return result.error or f"gives {quoted(result.output or '')} as its output"


def _guesses_to_test(direct: Direct, stacks: Stacks) -> str:
    """The guesses to give both machine and model on these stacks, so that they follow the same path.

    They spell an accepting path if a quick search finds one, and otherwise a random path that depends only on
    the input.
    """
    # `direct` runs the machine with no model, and holds its rules in the form that the search needs.
    finding = search(direct.controls, direct.numbering, stacks, _STEPS_SEARCHING, only_quick=True)
    if finding.verdict == "accept":
        return finding.path or ""
    assert direct.guesses
    # The input, on stack 1, is the seed. The run starts with no guesses on its last stack, and is given a
    # random one each time that it would get stuck for want of it.
    chance, execution, path = Random(stacks[1]), direct.start((*stacks[:-1], "")), ""
    while execution.steps < _RANDOM_STEPS and (rule := execution.next_rule()):
        if rule.next == direct.guesses.stuck:
            # A missing guess leads to the state `stuck`, by a rule with a wildcard on the last tape. A
            # wildcard's `symbols` are those that it does not match: here, the guesses that pick a rule.
            path += chance.choice(sorted(rule.reads[-1].symbols))
            # The run stays in its state, and now has the new guess on its last stack.
            execution.place(rule.state, (*execution.configuration().stacks[:-1], path[-1]))
        execution.step()
    return path
