"""A network as a web page that runs it."""

from collections.abc import Mapping
from pathlib import Path

from tmnn import limits
from tmnn.api.running import Runner
from tmnn.api.subjects import Subject, target_for
from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.files import StrPath, write_file
from tmnn.levels.network import Network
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
) -> None:
    """Write a page that needs no other file. A machine is compiled for `target`, and labels the run."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise TmnnError(f"cannot write a page to {quoted(Path(path).name)}", "end its name in .html")
    write_file(path, page_of(subject, input, head, tapes, target_for(subject, target), Path(path).stem))


def page_of(
    subject: Subject,
    input: str | None,
    head: int | None,
    tapes: Mapping[int, str] | None,
    target: str,
    file_name: str | None,
) -> bytes:
    runner = Runner(subject, target=target)
    stacks = runner.load(input, head, tapes)
    limits.PAGE_SYMBOLS.enforce(max(len(stacks[0]) + len(stacks[1]), *map(len, stacks)))
    net = runner.start(stacks).net  # what a run refuses, the page does too
    if net.memory:
        raise TmnnError(
            "the page cannot show a net with memory modules",
            "use the target realtime, classic or universal, or `tmnn trace --neurons`",
        )
    limits.PAGE_NEURONS.enforce(len(net.names))
    limits.PAGE_WEIGHTS.enforce(net.weight_count)
    source = None if isinstance(runner.subject, Network) else runner.subject
    return assemble_page(page_data(net, stacks, source, net.name or file_name or "Untitled machine")).encode()
