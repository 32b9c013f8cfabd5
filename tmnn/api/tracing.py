"""Tracing a network, or a machine by way of its network."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from tmnn.api.runner import Runner
from tmnn.api.running import MAX_STEPS, clip_model, runnable
from tmnn.api.subjects import Subject
from tmnn.diagnostics import TmnnError
from tmnn.levels.guesses import with_guesses
from tmnn.levels.runs import Run, Runnable, Step
from tmnn.levels.tapes import whole
from tmnn.targets.table import Build


def require_steps(model: Runnable) -> None:
    if not model.marks_steps:
        raise TmnnError(
            "this network does not say where its steps begin",
            "trace its neurons instead, without choosing steps",
        )


def trace(
    subject: Subject,
    input: str | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    first: int = 0,
    last: int | None = None,
    guesses: str | None = None,
) -> Iterator[Step]:
    """The configuration at each step from `first` to `last` or the halt, decoded from the activations.

    By default `last` is 1,000,000 steps past `first`.
    """
    job = Runner(subject, runnable(Build())).load(input, head, with_guesses(tapes, guesses))
    require_steps(job.prepared())
    return _while_it_fits(job.prepared().start(job.stacks), *_span(first, last))


def _while_it_fits(run: Run, first: int, last: int, limit: int) -> Iterator[Step]:
    """Steps that merely ended would pass for those of a run that halts."""
    yield from run.each_step(first, last, limit)
    if run.outgrown:
        raise TmnnError(str(run.finish(limit).error))


def trace_neurons(
    subject: Subject,
    input: str | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    first: int = 0,
    last: int | None = None,
    guesses: str | None = None,
) -> Iterator[tuple[int, dict[str, Fraction]]]:
    """Each tick of those steps, with the neurons that are not zero."""
    job = Runner(subject, clip_model(Build())).load(input, head, with_guesses(tapes, guesses))
    started = job.prepared().start_whole(job.stacks)
    if first:
        require_steps(job.prepared())
    names = started.net.names
    return (
        (tick, {names[neuron]: Fraction(*ratio) for neuron, ratio in x.ratios().items()})
        for tick, x in started.each_tick(*_span(first, last))
    )


def _span(first: int, last: int | None) -> tuple[int, int, int]:
    """The first step, the last, and the limit."""
    first = max(whole(first, "first"), 0)
    last = first + MAX_STEPS if last is None else whole(last, "last")
    return first, last, last
