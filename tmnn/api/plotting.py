"""Drawing a machine, a network or a run."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, overload

from tmnn.api.runner import Runner, require_count
from tmnn.api.running import MAX_STEPS, clip_model
from tmnn.api.subjects import Compiled, Subject, as_model, as_network, require_subject, target_of
from tmnn.diagnostics import TmnnError, quoted
from tmnn.extras import needs_extra
from tmnn.formats.files import StrPath, write_file
from tmnn.levels.guesses import with_guesses
from tmnn.levels.tapes import Progress, whole
from tmnn.targets.table import Build, Feature, require, targets_with
from tmnn.views.plots.frame import Frame, inches
from tmnn.views.plots.scene import Scene, View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tmnn.views.plots.style import Sheet

KINDS_OF_RUN = ("spacetime", "stacks", "neurons", "precision", "attention")
KINDS = (*KINDS_OF_RUN, "weights", "net", "states")
# The kinds that are diagrams of boxes and arrows, and which module draws each kind that TikZ can show.
_DIAGRAMS = ("net", "states")
_IN_TIKZ = {"spacetime": "cells", "net": "net", "states": "states"}


class Request(NamedTuple):
    """What to draw, and for a picture of a run, which run and which part of it."""

    kind: str
    word: str | None
    head: int | None
    tapes: Mapping[int, str] | None
    max_steps: int
    view: View

    @property
    def has_input(self) -> bool:
        return self.word is not None or self.head is not None or bool(self.tapes)

    @property
    def shows_run(self) -> bool:
        return self.kind in KINDS_OF_RUN or (
            self.kind == "net" and (self.has_input or self.view.tick is not None)
        )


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
    tick: int | None = None,
    first: int = 0,
    log_time: bool = False,
    state: bool = False,
    bare: bool = False,
    size: str | None = None,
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
    tick: int | None = None,
    first: int = 0,
    log_time: bool = False,
    state: bool = False,
    bare: bool = False,
    size: str | None = None,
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
    tick: int | None = None,
    first: int = 0,
    log_time: bool = False,
    state: bool = False,
    bare: bool = False,
    size: str | None = None,
) -> "Figure | None":
    """Write a picture, as SVG, PNG or PDF by the path's extension. With no path, give the figure.

    The kind is `spacetime` by default, or `attention` for a model that has it.

    `states` can also be `.dot`, and it, `net` and `spacetime` can be TikZ, as `.tex`. `net` can show a
    `tick`. `spacetime` can start from the step `first`, use `log_time`, and show the `state`. A `bare`
    picture has no title and no notes, and a `size` is such as "6", "6x4" or "12x8cm".
    """
    tapes = with_guesses(tapes, guesses)
    require_subject(subject)
    build = Build(target_for(kind))
    kind = kind or usual_kind(subject, build)
    view = View(None if tick is None else whole(tick, "tick"), whole(first, "first"), log_time, state)
    request, frame = Request(kind, input, head, tapes, max_steps, view), Frame(bare, *inches(size))
    if path is not None:
        write_file(path, picture(subject, format_of(path, kind), request, frame, build))
        return None
    _require_drawable(subject, request)
    with needs_extra("plot"):
        from tmnn.views.plots.style import figure_of

    return figure_of(_drawing(kind, _shown(subject, request, build)), frame)


def target_for(kind: str | None) -> str | None:
    """The target that a kind of plot calls for, if it is not the default."""
    return targets_with(Feature.ATTENTION)[0].name if kind == "attention" else None


def usual_kind(subject: Subject, build: Build) -> str:
    attends = target_of(subject, build) in [target.name for target in targets_with(Feature.ATTENTION)]
    return "attention" if attends else "spacetime"


def format_of(path: StrPath, kind: str) -> str:
    _require_kind(kind)
    return picture_format(path, *["tex"] * (kind in _IN_TIKZ), *["dot"] * (kind == "states"))


def picture_format(path: StrPath, *others: str) -> str:
    formats = ["svg", "png", "pdf", *others]
    if (format := Path(path).suffix.lower().removeprefix(".")) not in formats:
        hint = f"end its name in .{', .'.join(formats[:-1])} or .{formats[-1]}"
        raise TmnnError(f"cannot draw this in {quoted(Path(path).name)}", hint)
    return format


def picture(
    subject: Subject,
    format: str,
    request: Request,
    frame: Frame,
    build: Build,
    progress: Progress | None = None,
) -> bytes:
    _require_drawable(subject, request)
    if format == "dot":
        from tmnn.views.plots.graph import write_dot

        if frame.width:
            raise TmnnError("a .dot file has no size", "leave out --size, and give Graphviz its -Gsize")
        assert not isinstance(subject, Compiled)
        return write_dot(subject).encode()

    with needs_extra("plot"):
        from tmnn.views.plots.style import own_look, render
        from tmnn.views.plots.tikz import TikzPen

    shown = _shown(subject, request, build, progress)
    if format != "tex":
        return render(_drawing(request.kind, shown), format, frame)
    with own_look():
        import_module(f"tmnn.views.plots.{_IN_TIKZ[request.kind]}").draw(pen := TikzPen(frame), shown)
    return pen.file()


def _require_kind(kind: str) -> None:
    if kind not in KINDS:
        raise TmnnError(f"unknown kind of plot {quoted(kind)}", f"the kinds are {', '.join(KINDS)}")


def _require_drawable(subject: Subject, request: Request) -> None:
    kind, (tick, first, log_time, state) = request.kind, request.view
    _require_kind(kind)
    require_subject(subject)
    require_count(request.max_steps)
    if request.has_input and not request.shows_run:
        raise TmnnError(f"a plot of {kind} shows no run", "leave out --input, --head, --tape and --guesses")
    if kind == "states" and isinstance(subject, Compiled):
        raise TmnnError("a weight file holds no rules, so it has no state diagram", "give the machine")
    if tick is not None and kind != "net":
        raise TmnnError(f"a plot of {kind} shows no single tick", "leave out --tick, or use --kind net")
    if (first or log_time or state) and kind != "spacetime":
        raise TmnnError("--from, --log-time and --state are only for --kind spacetime")
    if min(tick or 0, first) < 0:
        raise TmnnError("ticks and steps count from 0")


def _shown(subject: Subject, request: Request, build: Build, progress: Progress | None = None) -> object:
    """What the kind's module draws: a run, its attention, a net or a machine."""
    if request.kind == "attention":
        require(target_of(subject, build), Feature.ATTENTION)
        runner = Runner(subject, lambda each: as_model(each, build))
        started = runner.load(request.word, request.head, request.tapes)
        attention = started.prepared().attention(started.stacks, require_count(request.max_steps))
        name = getattr(subject, "name", "") or "A transformer"
        return attention._replace(title=f"{name}: {attention.title}")
    if request.shows_run:
        job = Runner(subject, clip_model(build)).load(request.word, request.head, request.tapes)
        return Scene(job.prepared(), job.stacks, require_count(request.max_steps), progress, request.view)
    return subject if request.kind == "states" else as_network(subject, build)


def _drawing(kind: str, shown: object) -> "Callable[[Sheet], None]":
    """What draws this kind of picture on a sheet."""
    from tmnn.views.plots.pen import SheetPen

    draw = import_module(f"tmnn.views.plots.{kind}").draw
    return lambda sheet: draw(SheetPen(sheet) if kind in _DIAGRAMS else sheet, shown)
