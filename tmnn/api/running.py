"""Running a subject: through its model, through its net in floats, or as the machine itself."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from tmnn.api.advice import in_growing_chunks
from tmnn.api.returning import Snap, explained, returned
from tmnn.api.runner import MAX_STEPS as MAX_STEPS
from tmnn.api.runner import Finisher, Runner
from tmnn.api.subjects import Compiled, NetModule, Subject, as_model, as_network
from tmnn.diagnostics import TmnnError
from tmnn.levels.ablation import ablated
from tmnn.levels.guesses import with_guesses
from tmnn.levels.network import Network
from tmnn.levels.runs import Runnable
from tmnn.levels.tapes import Result
from tmnn.targets.clip import ClipModel
from tmnn.targets.table import Build

_INPUTS_IN_A_BATCH = 2**13


def clip_model(
    build: Build, engine: str = "auto", ablate: Sequence[str] = ()
) -> Callable[[Subject], ClipModel]:
    """How to prepare a subject whose neurons matter."""
    return lambda subject: ClipModel(_network(subject, build, ablate), engine)


def runnable(
    build: Build, engine: str = "auto", ablate: Sequence[str] = (), *, direct: bool = False
) -> Callable[[Subject], Runnable]:
    """How to prepare a subject that is to be followed step by step."""
    if direct and ablate:
        raise TmnnError("a direct run has no network to ablate")
    if direct:
        return _direct
    return (
        clip_model(build, engine, ablate)
        if ablate or engine != "auto"
        else lambda subject: as_model(subject, build)
    )


def finisher(
    build: Build,
    engine: str = "auto",
    ablate: Sequence[str] = (),
    *,
    direct: bool = False,
    dtype: str | None = None,
) -> Callable[[Subject], Finisher]:
    """How to prepare a subject of which only the results are wanted."""
    if not dtype:
        return runnable(build, engine, ablate, direct=direct)
    if direct:
        raise TmnnError("a direct run has no network to round")
    if engine != "auto":
        raise TmnnError("the engines are exact, so none can be chosen with a dtype")

    from tmnn.floats.runs import FloatSimulator

    return lambda subject: FloatSimulator(_network(subject, build, ablate), dtype)


def _network(subject: Subject, build: Build, ablate: Sequence[str]) -> Network:
    net = as_network(subject, build)
    return ablated(net, set(map(net.index, ablate)))


def _direct(subject: Subject) -> Runnable:
    from tmnn.api.direct import Direct

    if isinstance(subject, Compiled):
        raise TmnnError("a direct run needs a machine, not a weight file")
    return Direct(subject)


def _names(ablate: Iterable[str]) -> Sequence[str]:
    return (ablate,) if isinstance(ablate, str) else tuple(ablate)


def run(
    subject: "Subject | NetModule",
    input: str | None = None,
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
) -> Result:
    """Run to a halt or to `max_steps`. `tapes` fills further tapes by number, as in {2: "abc"}.

    `advice` gives digits in place of the subject's own. It is read on demand, and may be endless.
    With a `dtype` such as "float32", the verdict is `precision` once that type might round.
    `ablate` names neurons to hold at 0. `snap`, such as "1/64", rounds a net's weights to its multiples.
    A nondeterministic subject is searched for a path that accepts, unless `guesses` picks the path.
    """
    subject = returned(subject, snap)
    chunks = None if advice is None else in_growing_chunks(advice)
    runner = Runner(subject, finisher(Build(), engine, _names(ablate), direct=direct, dtype=dtype), chunks)
    job = runner.begin(input, head, with_guesses(tapes, guesses), max_steps)
    return explained(runner.finish(job, max_steps), subject)


def run_each(
    subject: "Subject | NetModule",
    inputs: Iterable[str],
    *,
    max_steps: int = MAX_STEPS,
    engine: str = "auto",
    dtype: str | None = None,
    ablate: Iterable[str] = (),
    snap: Snap = None,
) -> Iterator[Result]:
    """Like `run` on each input in turn, but the network is prepared only once.

    With a `dtype`, inputs are read ahead and run in batches.
    """
    if isinstance(inputs, str):
        raise TypeError("expected several inputs, such as a list; tmnn.run takes a single string")
    subject = returned(subject, snap)
    runner, words = Runner(subject, finisher(Build(), engine, _names(ablate), dtype=dtype)), iter(inputs)

    def results() -> Iterator[Result]:
        while batch := list(islice(words, _INPUTS_IN_A_BATCH if dtype else 1)):
            for outcome in runner.finish_each(batch, max_steps):
                if isinstance(outcome, TmnnError):
                    raise outcome
                yield explained(outcome, subject)

    return results()
