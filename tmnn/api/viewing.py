"""A network as a web page that runs it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tmnn import limits
from tmnn.api.runner import Runner
from tmnn.api.running import clip_model
from tmnn.api.subjects import Compiled, Subject, build_for, target_of
from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.files import StrPath, write_file
from tmnn.levels.guesses import with_guesses
from tmnn.targets.table import Build, Feature, require
from tmnn.views.page.assembly import assemble_page, page_data


def view(
    subject: Subject,
    path: StrPath | None,
    input: str | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    target: str | None = None,
    guesses: str | None = None,
    build: Build | None = None,
    title: str | None = None,
) -> Any:
    """Write a page that needs no other file, or if `path` is None give its bytes.

    A machine is compiled for `target`, and its rules label the run. `title` is for a machine with no name.
    """
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise TmnnError(f"cannot write a page to {quoted(Path(path).name)}", "end its name in .html")
    build, tapes = build or build_for(subject, target), with_guesses(tapes, guesses)
    job = Runner(subject, clip_model(build)).load(input, head, tapes)
    require(target_of(subject, build), Feature.PAGE)
    stacks = job.stacks
    limits.PAGE_SYMBOLS.enforce(max(len(stacks[0]) + len(stacks[1]), *map(len, stacks)))
    # Starting a run makes the page refuse whatever a run does.
    net = job.prepared().start_whole(stacks).net
    limits.PAGE_NEURONS.enforce(len(net.names))
    limits.PAGE_WEIGHTS.enforce(net.weight_count)
    source = None if isinstance(job.subject, Compiled) else job.subject
    title = net.name or title or Path(path or "Untitled machine").stem
    page = assemble_page(page_data(net, stacks, source, title)).encode()
    return page if path is None else write_file(path, page)
