"""A network as a web page that runs it.

A *subject* is a machine or a compiled net. Only a `Network`, of exact clip neurons, has a page. A run starts
from *stacks*: each tape is cut at its head into two, so stacks 0 and 1 are the first tape.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tmnn import limits
from tmnn.api.runner import Runner
from tmnn.api.targets import Build, Subject
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError, quoted
from tmnn.model.files import StrPath, write_file
from tmnn.model.inputs import Input
from tmnn.model.model import Model
from tmnn.show.page.assembly import assemble_page


def view(
    subject: Subject,
    path: StrPath | None,
    input: str | Input | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    target: str | None = None,
    guesses: str | None = None,
    title: str | None = None,
) -> Any:
    """Write a page that needs no other file, or if `path` is None give its bytes.

    A machine is compiled for `target`, and its rules label the run. `title` is for a machine with no name.

    The page opens on `input`, with the head on the cell `head` and further `tapes` by number. `guesses` picks
    a nondeterministic machine's path, which is otherwise searched for.
    """
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise TmnnError(f"cannot write a page to {quoted(Path(path).name)}", "end its name in .html")
    (build := Build(target)).require(subject, Network, "page")
    given = Input.of(input, head, tapes, guesses)
    # The job has the input as stacks, and a runner whose net has all of the input's symbols in its alphabet.
    # `job.search` is the result of the search for guesses, or None if there was no such search.
    job = Runner(subject, build).load(given)
    stacks = job.stacks
    # The first tape counts as a whole, and every other stack by itself.
    limits.PAGE_SYMBOLS.enforce(max(len(stacks[0]) + len(stacks[1]), *map(len, stacks)))
    # Starting a run makes the page refuse whatever a run does.
    (net := job.runner.net).start(stacks)
    limits.PAGE_NEURONS.enforce(len(net.names))
    limits.PAGE_WEIGHTS.enforce(net.weight_count)
    source = None if isinstance(subject, Model) else subject
    title = net.name or title or Path(path or "Untitled machine").stem
    # A word that is typed in the page keeps the caller's head, but not the machine's own `head:`.
    page = assemble_page(net, stacks, job.search, source, title, given.head or 0)
    return page if path is None else write_file(path, page)
