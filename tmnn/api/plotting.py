"""Drawing a machine, a network or a run."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, overload

from tmnn.api.runner import Runner, require_count
from tmnn.api.running import MAX_STEPS, clip_model
from tmnn.api.subjects import Compiled, Subject, as_model, as_network, require_subject, target_of
from tmnn.diagnostics import TmnnError, quoted
from tmnn.extras import needs_extra
from tmnn.formats.files import StrPath, write_file
from tmnn.levels.guesses import with_guesses
from tmnn.levels.tapes import Progress
from tmnn.targets.table import Build, Feature, require, targets_with
from tmnn.views.plots.scene import Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tmnn.views.plots.style import Sheet

KINDS_OF_RUN = ("spacetime", "stacks", "neurons", "precision", "attention")
KINDS = (*KINDS_OF_RUN, "weights", "states")


@overload
def plot(
    subject: Subject,
    path: StrPath,
    input: str | None = None,
    *,
    kind: str | None = None,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    max_steps: int = MAX_STEPS,
    guesses: str | None = None,
) -> None: ...


@overload
def plot(
    subject: Subject,
    path: None = None,
    input: str | None = None,
    *,
    kind: str | None = None,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    max_steps: int = MAX_STEPS,
    guesses: str | None = None,
) -> "Figure": ...


def plot(
    subject: Subject,
    path: StrPath | None = None,
    input: str | None = None,
    *,
    kind: str | None = None,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    max_steps: int = MAX_STEPS,
    guesses: str | None = None,
) -> "Figure | None":
    """Write a picture, as SVG, PNG or PDF by the path's extension. `states` can also be `.dot`.

    With no path, give the matplotlib figure instead. The kind is `spacetime` by default, or `attention` for
    a model that has it.
    """
    tapes = with_guesses(tapes, guesses)
    require_subject(subject)
    build = Build(target_for(kind))
    kind = kind or usual_kind(subject, build)
    if path is not None:
        format = format_of(path, kind)
        write_file(path, picture(subject, format, kind, input, head, tapes, max_steps, build))
        return None
    _require_drawable(subject, kind, input, head, tapes, max_steps)
    with needs_extra("plot"):
        from tmnn.views.plots.style import figure_of

    return figure_of(_drawing(subject, kind, input, head, tapes, max_steps, build))


def target_for(kind: str | None) -> str | None:
    """The target that a kind of plot calls for, if it is not the default."""
    return targets_with(Feature.ATTENTION)[0].name if kind == "attention" else None


def usual_kind(subject: Subject, build: Build) -> str:
    attends = target_of(subject, build) in [target.name for target in targets_with(Feature.ATTENTION)]
    return "attention" if attends else "spacetime"


def format_of(path: StrPath, kind: str) -> str:
    _require_kind(kind)
    return picture_format(path, "dot") if kind == "states" else picture_format(path)


def picture_format(path: StrPath, *others: str) -> str:
    formats = ["svg", "png", "pdf", *others]
    if (format := Path(path).suffix.lower().removeprefix(".")) not in formats:
        hint = f"end its name in .{', .'.join(formats[:-1])} or .{formats[-1]}"
        raise TmnnError(f"cannot draw this in {quoted(Path(path).name)}", hint)
    return format


def picture(
    subject: Subject,
    format: str,
    kind: str,
    word: str | None,
    head: int | None,
    tapes: Mapping[int, str] | None,
    max_steps: int,
    build: Build,
    progress: Progress | None = None,
) -> bytes:
    _require_drawable(subject, kind, word, head, tapes, max_steps)
    if format == "dot":
        from tmnn.views.plots.graph import write_dot

        assert not isinstance(subject, Compiled)
        return write_dot(subject).encode()

    with needs_extra("plot"):
        from tmnn.views.plots.style import render

    return render(_drawing(subject, kind, word, head, tapes, max_steps, build, progress), format)


def _require_kind(kind: str) -> None:
    if kind not in KINDS:
        raise TmnnError(f"unknown kind of plot {quoted(kind)}", f"the kinds are {', '.join(KINDS)}")


def _require_drawable(
    subject: Subject,
    kind: str,
    word: str | None,
    head: int | None,
    tapes: Mapping[int, str] | None,
    max_steps: int,
) -> None:
    _require_kind(kind)
    require_subject(subject)
    require_count(max_steps)
    if kind not in KINDS_OF_RUN and (word is not None or head is not None or tapes):
        raise TmnnError(f"a plot of {kind} shows no run", "leave out --input, --head, --tape and --guesses")
    if kind == "states" and isinstance(subject, Compiled):
        raise TmnnError("a weight file holds no rules, so it has no state diagram", "give the machine")


def _drawing(
    subject: Subject,
    kind: str,
    word: str | None,
    head: int | None,
    tapes: Mapping[int, str] | None,
    max_steps: int,
    build: Build,
    progress: Progress | None = None,
) -> "Callable[[Sheet], None]":
    """What draws this kind of picture on a sheet."""
    shown: object = subject
    if kind == "weights":
        shown = as_network(subject, build)
    elif kind == "attention":
        require(target_of(subject, build), Feature.ATTENTION)
        started = Runner(subject, lambda each: as_model(each, build)).load(word, head, tapes)
        attention = started.prepared().attention(started.stacks, require_count(max_steps))
        name = getattr(subject, "name", "") or "A transformer"
        shown = attention._replace(title=f"{name}: {attention.title}")
    elif kind in KINDS_OF_RUN:
        job = Runner(subject, clip_model(build)).load(word, head, tapes)
        shown = Scene(job.prepared(), job.stacks, require_count(max_steps), progress)
    return lambda sheet: import_module(f"tmnn.views.plots.{kind}").draw(sheet, shown)
