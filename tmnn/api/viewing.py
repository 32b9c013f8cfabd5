"""A network as a web page that runs it."""

from collections.abc import Mapping
from pathlib import Path

from tmnn import limits
from tmnn.api.runner import Runner
from tmnn.api.running import clip_model
from tmnn.api.subjects import Compiled, Subject, build_for, target_of
from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.files import StrPath, write_file
from tmnn.levels.guesses import with_guesses
from tmnn.targets.table import Build, Feature, require
from tmnn.views.page.assembly import assemble_page
from tmnn.views.page.data import page_data


def view(
    subject: Subject,
    path: StrPath,
    input: str | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    target: str | None = None,
    guesses: str | None = None,
) -> None:
    """Write a page that needs no other file. A machine is compiled for `target`, and labels the run."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise TmnnError(f"cannot write a page to {quoted(Path(path).name)}", "end its name in .html")
    tapes = with_guesses(tapes, guesses)
    write_file(path, page_of(subject, input, head, tapes, build_for(subject, target), Path(path).stem))


def page_of(
    subject: Subject,
    input: str | None,
    head: int | None,
    tapes: Mapping[int, str] | None,
    build: Build,
    file_name: str | None,
) -> bytes:
    job = Runner(subject, clip_model(build)).load(input, head, tapes)
    require(target_of(subject, build), Feature.PAGE)
    stacks = job.stacks
    limits.PAGE_SYMBOLS.enforce(max(len(stacks[0]) + len(stacks[1]), *map(len, stacks)))
    # Starting a run makes the page refuse whatever a run does.
    net = job.prepared().start_whole(stacks).net
    limits.PAGE_NEURONS.enforce(len(net.names))
    limits.PAGE_WEIGHTS.enforce(net.weight_count)
    source = None if isinstance(job.subject, Compiled) else job.subject
    return assemble_page(page_data(net, stacks, source, net.name or file_name or "Untitled machine")).encode()
