"""`run`, `run_each`, `trace` and `trace_neurons`: running a subject to its end, or a step at a time.

A *subject* is a machine or a compiled net. In each function a machine is first compiled for `target`, with
that target's `options`, unless `direct` asks to run the machine itself. `head` is the cell that the head
starts on, and `engine` affects only speed. `progress` is told the steps and the ticks now and then.

A *step* is one transition as the machine's author wrote it, and a *tick* is one update of all neurons.
*Advice* is a read-only tape of digits. *Guesses* pick among a nondeterministic machine's rules, a symbol for
each choice. `runner.py` does the work, and its `Job` is one input, loaded and ready to start.
"""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any

from tmnn.api.importing import Snap, explained, imported
from tmnn.api.runner import MAX_STEPS, Job, Runner, require_count
from tmnn.api.targets import Build, Subject
from tmnn.clip.engines.run import Moment
from tmnn.diagnostics import TmnnError
from tmnn.model.inputs import Input
from tmnn.model.model import Model, NetModule
from tmnn.model.runs import Run, Runnable, Step
from tmnn.model.tapes import Progress, Result, text, whole

_INPUTS_IN_A_BATCH = 2**13


def run(
    subject: "Subject | NetModule",
    input: str | Input | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    max_steps: int = MAX_STEPS,
    engine: str = "auto",
    direct: bool = False,
    advice: Iterable[str] | None = None,
    dtype: str | None = None,
    ablate: Iterable[str] = (),
    snap: Snap = None,
    guesses: str | None = None,
    progress: Progress | None = None,
    target: str | None = None,
    **options: int,
) -> Result:
    """Run to a halt or to `max_steps`. `tapes` fills further tapes by number, as in {2: "abc"}.

    `advice` gives digits in place of the subject's own. It is read on demand, and may be endless.
    With a `dtype` such as "float32", the verdict is `precision` once that type might round.
    `ablate` names neurons to hold at 0. `snap`, such as "1/64", rounds a net's weights to its multiples.
    A nondeterministic subject is searched for a path that accepts, unless `guesses` picks the path.
    """
    # A PyTorch module becomes a net here. If its weights are noisy, `explained` adds that to a run's error.
    subject = imported(subject, snap)
    runner = Runner(subject, Build(target, options), engine, _neurons(ablate), direct, dtype)
    return explained(runner.run(Input.of(input, head, tapes, guesses, advice), max_steps, progress), subject)


def run_each(
    subject: "Subject | NetModule",
    inputs: Iterable[str],
    *,
    max_steps: int = MAX_STEPS,
    engine: str = "auto",
    dtype: str | None = None,
    ablate: Iterable[str] = (),
    snap: Snap = None,
    target: str | None = None,
    **options: int,
) -> Iterator[Result]:
    """Like `run` on each input in turn, but the network is prepared only once.

    With a `dtype`, inputs are read ahead and run in batches.
    """
    if isinstance(inputs, str):
        raise TypeError("expected several inputs, such as a list; tmnn.run takes a single string")
    subject, words = imported(subject, snap), map(text, inputs)
    runner = Runner(subject, Build(target, options), engine, _neurons(ablate), dtype=dtype)
    max_steps = require_count(max_steps)
    # `Input()`, here and below, is what all the words share: no head position, further tapes or guesses.
    runner.require_usable(Input())

    def results() -> Iterator[Result]:
        """This is a separate generator so that the checks above raise at once, not at the first result."""
        while batch := list(islice(words, _INPUTS_IN_A_BATCH if dtype else 1)):
            for outcome in runner.run_each(Input(), batch, max_steps):
                if isinstance(outcome, TmnnError):
                    raise outcome
                yield explained(outcome, subject)

    return results()


def _neurons(ablate: Iterable[str]) -> tuple[str, ...]:
    """The names of the neurons to ablate. A lone string is one name."""
    return (ablate,) if isinstance(ablate, str) else tuple(map(text, ablate))


class Trace(Iterator[Step]):
    """One run, seen from step `first` to step `last`. Iterating gives its steps, and `ticks` its activations.

    Only one of the two can be taken, since either moves the run on.
    """

    def __init__(self, job: Job, first: int, last: int, max_steps: int) -> None:
        self.job, self._first, self._last, self._max_steps = job, first, last, max_steps
        self._run: Run = job.start()

    def steps(self, *, tops_only: bool = False) -> Iterator[Step]:
        """The steps, which simply end if the run does. With `tops_only`, deep stacks may be cut short."""
        require_steps(self.job.runner.runnable)
        subject = self.job.subject
        # If the machine was translated from an automaton or a grammar, `original` is that.
        original = None if isinstance(subject, Model) else subject.original
        # A grammar's steps show a derivation, which needs the whole of the input, so nothing may be cut.
        tops_only = tops_only and not (original and original.form == "grammar")
        steps = self._run.each_step(self._first, self._last, self._max_steps, tops_only=tops_only)
        # A nondeterministic machine whose guesses give out takes one more step, into the state `stuck`.
        if subject.guesses:  # That step is none of its author's, so it is not shown.
            stuck = subject.guesses.stuck
            steps = (step for step in steps if step.state != stuck)
        if not isinstance(subject, Model):
            from tmnn.show.rules import with_rules

            # This adds to each step the rule that is taken next, as its author wrote it.
            steps = with_rules(steps, subject, self.job.stacks)
        # A state that the translation to plain rules made up is shown under its author's name, or as None.
        return (step._replace(state=subject.lowering.shown(step.state)) for step in steps)

    def ticks(self, depth: int | None = None) -> Iterator[Moment]:
        """Each tick of those steps, as its number and the activations. Only a `Network` has them.

        With a `depth`, each stack may be cut off after so many symbols, which is faster.
        """
        runner = self.job.runner
        # An ordinary run leaves out the neurons that its result does not depend on, so a new one is started.
        self._run = runner.simulator.start_whole(self.job.stacks, self.job.progress)
        # Starting at a later step needs a net that marks its steps. Any net can start at tick 0.
        if self._first:
            require_steps(runner.simulator)
        return self._run.each_tick(self._first, self._last, self._max_steps, depth)

    @property
    def reached_last(self) -> bool:
        """Whether the run is still going, at or past the last step that was asked for."""
        return not self._run.halted and (self._run.steps or 0) >= self._last

    def result(self) -> Result:
        """Run on to the end. The job then allows for any guesses, and for a PDA that rejects by looping."""
        return self.job.concluded(self._run.conclude(self._max_steps))

    def __next__(self) -> Step:
        """The next step. A run that is out of cells or of context raises, where one that halts just ends."""
        if step := next(self._steps, None):
            return step
        # Steps that merely ended would pass for those of a run that halts.
        if self._run.out_of_room:
            raise TmnnError(str(self._run.finish(self._max_steps).error))
        raise StopIteration

    @cached_property
    def _steps(self) -> Iterator[Step]:
        return self.steps()


def trace(
    subject: Subject,
    input: str | Input | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    first: int = 0,
    last: int | None = None,
    guesses: str | None = None,
    max_steps: int | None = None,
    engine: str = "auto",
    direct: bool = False,
    ablate: Iterable[str] = (),
    progress: Progress | None = None,
    target: str | None = None,
    **options: int,
) -> Trace:
    """The configuration at each step from `first` to `last` or the halt, decoded from the activations.

    By default `last` is 1,000,000 steps past `first`, and `max_steps` is just enough to get there.
    """
    runner = Runner(subject, Build(target, options), engine, _neurons(ablate), direct)
    first, limit = max(whole(first, "first"), 0), None if max_steps is None else require_count(max_steps)
    # If only `max_steps` is given, that is the last step too. `limit` is None if it is not given.
    last = (first + MAX_STEPS if limit is None else limit) if last is None else whole(last, "last")
    given = Input.of(input, head, tapes, guesses)
    # Loading a nondeterministic subject searches for the path to show, or raises. That search must be able to
    # reach the path's end, so `last` does not limit it.
    job = runner.load_to_watch(given, MAX_STEPS if limit is None else limit, progress)
    limit = last if limit is None else limit
    # `with_advice` takes a number of steps, and loads as much of any streamed advice as those need.
    return Trace(job.with_advice(min(last, limit)), first, last, limit)


def trace_neurons(
    subject: Subject, input: str | None = None, **keywords: Any
) -> Iterator[tuple[int, dict[str, Fraction]]]:
    """Each tick of the steps that `trace` gives for these keywords, with the neurons that are not zero."""
    traced = trace(subject, input, **keywords)
    names = traced.job.runner.net.names
    return (
        (tick, {names[neuron]: Fraction(*ratio) for neuron, ratio in x.ratios().items()})
        for tick, x in traced.ticks()
    )


def require_steps(model: Runnable) -> None:
    if not model.marks_steps:
        hint = "trace its neurons instead, without choosing steps"
        raise TmnnError("this network does not say where its steps begin", hint)
