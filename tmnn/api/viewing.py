"""A network as a web page that runs it."""

from collections.abc import Mapping

from tmnn import limits
from tmnn.api.running import Runner
from tmnn.api.subjects import Subject
from tmnn.diagnostics import TmnnError
from tmnn.levels.network import Network
from tmnn.views.page.assembly import assemble_page
from tmnn.views.page.data import page_data


def view(
    subject: Subject,
    input: str | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    target: str = "realtime",
    title: str | None = None,
) -> str:
    """The HTML of a page that needs no other file. A machine is compiled for `target`, and labels the run."""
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
    return assemble_page(page_data(net, stacks, source, title or net.name or "Untitled machine"))
