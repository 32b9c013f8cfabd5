"""Drawing a machine, a net or a run: choosing what to draw, and handing it to the function that draws it.

A *subject* is a machine or a net, and a machine is compiled for `target` (see `targets.py`). A *tick* is one
update of all neurons. A *trained* net came from `from_torch`, and the kind `hidden` draws its hidden states.
`Excerpt` holds the options that say which part of a run is shown, and `Frame` those of the picture's border
and size (see `show/plots/options.py`).
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tmnn.api.runner import MAX_STEPS, Runner, require_count
from tmnn.api.targets import TRAINED, Build, Subject
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError, needs_extra, one_of, quoted
from tmnn.model.files import StrPath, write_file
from tmnn.model.inputs import Input
from tmnn.model.model import Attending, Model
from tmnn.model.tapes import Progress, whole
from tmnn.show.plots.graph import write_dot
from tmnn.show.plots.options import Excerpt, Frame, parse_size
from tmnn.show.plots.sampling import PlottedRun

_KINDS_OF_RUN = ("spacetime", "stacks", "neurons", "precision", "attention")
# Each kind's function in `show/plots`. They are named and not imported, since they need matplotlib.
_DRAWERS = {kind: f"{kind}:draw" for kind in (*_KINDS_OF_RUN, "weights", "net", "states", "hidden")}
_DRAWERS |= {"neurons": "neurons:draw_activations", "weights": "neurons:draw_weights"}
_TIKZ_DRAWERS = {"spacetime": "spacetime:draw_table", "net": "net:draw", "states": "states:write_tikz"}
KINDS = tuple(_DRAWERS)


def plot(
    subject: Subject,
    path: StrPath | None = None,
    input: str | Input | None = None,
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
    progress: Progress | None = None,
    on_caption: Callable[[str], None] | None = None,
    target: str | None = None,
    **options: int,
) -> Any:
    """Write a picture, as SVG, PNG or PDF by the path's extension. With no path, give the matplotlib figure.

    The kind is `spacetime` by default, `attention` for a model that has it, and `hidden` for a trained net.

    `states` can also be `.dot`, and it, `net` and `spacetime` can be TikZ, as `.tex`. `net` can show a
    `tick`. `spacetime` can start from the step `first`, use `log_time`, and show the `state`. A `size` is
    such as "6", "6x4" or "12x8cm". A `bare` picture has no title and no notes, and `on_caption` is given
    each of those lines instead. The other keywords are those of `run`.
    """
    build, given = Build(target, options), Input.of(input, head, tapes, guesses)
    if kind == "attention":
        build = build.by_default(subject, "transformer")
    attends = issubclass(build.target_of(subject).model, Attending)
    is_trained = build.target_of(subject) is TRAINED
    kind = kind or ("attention" if attends else "hidden" if is_trained else "spacetime")
    if (kind == "hidden") != is_trained:
        raise TmnnError("the kind `hidden` is the one for a net from `tmnn.from_torch`, and only for that")
    excerpt = Excerpt(None if tick is None else whole(tick, "tick"), whole(first, "first"), log_time, state)
    frame, max_steps = Frame(bare, *parse_size(size), on_caption), require_count(max_steps)
    has_input = given != Input()
    _require_drawable(subject, kind, excerpt, has_input=has_input)
    format = None if path is None else format_of(path, kind)
    if format == "dot" and frame.width:
        raise TmnnError("a .dot file has no size", "leave out --size, and give Graphviz its -Gsize")
    # Making what is shown may be slow, so every refusal comes before it.
    if format != "dot":
        with needs_extra("plot"):
            from tmnn.show.plots import style, tikz

    # The kind's function draws a machine, a net, a run, a run's attention, or a trained net and any word.
    # `model_with` compiles the subject, or refuses a target whose model is not of that class. Loading gives a
    # job: the input as stacks, with the guesses that pick a nondeterministic machine's path. If there is no
    # such path, `load_to_watch` raises. `job.concluded` takes the guesses out of a result again.
    shown: Any
    if kind == "hidden":
        shown = subject, Runner(subject, build).load(given).word if has_input else None
    elif not shows_run(kind, tick, has_input=has_input):
        shown = subject if kind == "states" else build.model_with(subject, Network)
    elif kind == "attention":
        job = Runner(subject, build).load_to_watch(given)
        shown = build.model_with(job.subject, Attending, "attention to plot").attention(job.stacks, max_steps)
        shown = shown._replace(title=f"{getattr(subject, 'name', '') or 'A transformer'}: {shown.title}")
    else:
        job = Runner(subject, build).load_to_watch(given)
        simulator, source = job.runner.simulator, None if isinstance(job.subject, Model) else job.subject
        shown = PlottedRun(simulator, job.stacks, max_steps, progress, excerpt, source, job.concluded)

    if format == "dot":
        picture = write_dot(shown).encode()
    elif format == "tex":
        resolve_name(f"tmnn.show.plots.{_TIKZ_DRAWERS[kind]}")(pen := tikz.TikzPen(frame), shown)
        picture = pen.file()
    else:
        draw = resolve_name(f"tmnn.show.plots.{_DRAWERS[kind]}")
        picture = style.render(lambda sheet: draw(sheet, shown), format, frame)
    return picture if path is None else write_file(path, picture)


def shows_run(kind: str | None, tick: int | None, *, has_input: bool) -> bool:
    """Whether the picture is of a run. With no kind it is, and `net` and `hidden` need an input or a tick."""
    return kind in (None, *_KINDS_OF_RUN) or (kind in ("net", "hidden") and (has_input or tick is not None))


def format_of(path: StrPath, kind: str) -> str:
    """The format that the path's extension names, if this kind of plot has it."""
    return picture_format(path, *["tex"] * (kind in _TIKZ_DRAWERS), *["dot"] * (kind == "states"))


def picture_format(path: StrPath, *others: str) -> str:
    """The format that the path's extension names, which must be matplotlib's or one of the `others`."""
    endings = [f".{format}" for format in ("svg", "png", "pdf", *others)]
    if (ending := Path(path).suffix.lower()) not in endings:
        hint = f"end its name in {one_of(endings)}"
        raise TmnnError(f"cannot draw this in {quoted(Path(path).name)}", hint)
    return ending.removeprefix(".")


def _require_drawable(subject: Subject, kind: str, excerpt: Excerpt, *, has_input: bool) -> None:
    """Refuse an option that this kind of plot would ignore."""
    tick, first, log_time, state = excerpt
    if kind not in KINDS:
        raise TmnnError(f"unknown kind of plot {quoted(kind)}", f"the kinds are {', '.join(KINDS)}")
    if has_input and not shows_run(kind, tick, has_input=True):
        raise TmnnError(f"a plot of {kind} shows no run", "leave out --input, --head, --tape and --guesses")
    if kind == "states" and isinstance(subject, Model):
        raise TmnnError("a weight file holds no rules, so it has no state diagram", "give the machine")
    if tick is not None and kind != "net":
        raise TmnnError(f"a plot of {kind} shows no single tick", "leave out --tick, or use --kind net")
    if (first or log_time or state) and kind != "spacetime":
        raise TmnnError("--from, --log-time and --state are only for --kind spacetime")
    if min(tick or 0, first) < 0:
        raise TmnnError("ticks and steps count from 0")
