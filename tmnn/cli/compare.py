"""`tmnn compare`, which grades *submissions* against a reference. Each may be a machine or a net.

`api/comparing.py` compares one and gives a `Comparison`. Here that becomes a `Row` of the table, and with
--feedback a web page for the student. A `Batch` holds the options for many files, hands them to workers and
prints their rows (see `batch.py`).
"""

import os
import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from tmnn.api.comparing import compare, exercise_for, reading_warnings
from tmnn.api.running import trace
from tmnn.api.targets import Build, Subject
from tmnn.checking.comparing.defaults import INCLUDED
from tmnn.checking.comparing.judging import By, Comparison
from tmnn.cli import arguments, opening
from tmnn.cli.batch import MACHINE_ENDINGS, Batch, batch_options, machine_files
from tmnn.cli.terminal import Exit, is_terminal, note, say_lines, warn
from tmnn.diagnostics import TmnnError, one_of, quoted
from tmnn.machine.language.tm import read_tests
from tmnn.model.files import decode, os_errors_as, read_file, write_file
from tmnn.model.model import Model
from tmnn.model.tapes import nfc
from tmnn.model.text import result_line
from tmnn.show import comparison, feedback
from tmnn.show.batch import Row
from tmnn.show.trace import trace_table

_EXITS = {"equivalent": Exit.OK, "agreed": Exit.OK, "differs": Exit.NO, "undecided": Exit.NO_ANSWER}
# A file's name may have 255 bytes, and a character takes up to 4.
_LONGEST_PAGE_NAME, _STEPS_ON_A_PAGE = 60, 300


@click.command("compare")
@click.argument("reference", metavar="REFERENCE")
@click.argument("others", metavar="OTHER...", nargs=-1, required=True)
@click.option(
    "--by",
    type=arguments.choice(get_args(By)),
    help="What must be the same. Default: by the reference's kind and its tests.",
)
@click.option("--tests", metavar="FILE", help="Also apply these `test` lines, or this list of inputs.")
@click.option("--accept", metavar="STATES", help="Accept states, with commas, for files that have none.")
@click.option(
    "--alphabet", metavar="CHARS", help="What inputs are made of. Default: the symbols that are read."
)
@click.option("--only", metavar="PATTERN", help="Only inputs that match this regular expression count.")
@click.option("--kind", type=arguments.choice([*INCLUDED]), help="A machine of a stronger kind differs.")
@arguments.count_option("--max-length", "Try all inputs up to this length, only.")
@arguments.count_option(
    "--max-steps", "A machine that takes more steps differs. Default: it is undecided after 1,000,000."
)
@batch_options
@click.option("--feedback", "folder", metavar="FOLDER", help="Also write a web page for each submission.")
@arguments.reading_options
@arguments.csv_option
@arguments.json_option
def command(
    reference: str, others: Sequence[str], tests: str | None, folder: str | None, batch: Batch, **options: Any
) -> int:
    """Compare what machines do with what a reference does.

    An OTHER is a machine, a net or a folder of them. Each gets a row: `equivalent` if that is proved,
    `agreed` if a search found no difference, `differs` with an input that shows it, `undecided` if
    that depends on a guess or on a limit of tmnn's, or `error`.
    """
    names = arguments.expanded(others)
    if folder is not None:
        # This refuses `-`, a name like that of a file, and the reference itself if that is an exported
        # folder.
        arguments.check_folder(folder, reference)
    read = partial(_read, frozenset(nfc(options.pop("accept") or "").replace(",", " ").split()))
    # With --junit, `rows` are written as XML at the end, which must not replace any of these inputs.
    with batch.reported("compare", reference, tests, *names) as rows:
        examples = [] if tests is None else read_tests(decode(read_file(tests), tests), tests)
        # A fault in the reference or the tests ends the command here, and a net is decompiled only once.
        machine = exercise_for(read(reference), tests=examples, **options).reference
        files = _files(names, [reference, tests])
        pages = {} if folder is None else _pages(folder, files)
        width = batch.begin_table(files, comparison.table_heading)

        def show(row: Row) -> None:
            if pages:
                name, path = pages[row.path]
                write_file(path, feedback.page(name, row))
            batch.say_row(row, comparison.table_line(row, width))

        # --strict leaves its value in click's context, which a worker does not have.
        is_strict = click.get_current_context().meta["tmnn.strict"]
        judge = partial(_row, machine, is_strict=is_strict, has_page=bool(pages), tests=examples, **options)
        # Each file is `read` here, given to `judge` in a worker, and its row to `show`, in the files' order.
        rows += batch.each_row(files, read, judge, show)
    if batch.style == "csv":
        _say_csv(list(comparison.gradebook(rows)))
    for warning in dict.fromkeys(warning for row in rows for warning in row.warnings):
        warn(warning)
    note(comparison.totals(rows))
    return max(row.code for row in rows)


def _say_csv(lines: list[str]) -> None:
    """Print CSV, after a byte order mark if it is not all ASCII and does not go to a terminal.

    Excel reads UTF-8 only after that mark, but scripts prefer to have none.
    """
    if not (all(map(str.isascii, lines)) or is_terminal(sys.stdout)):
        sys.stdout.write("\N{BYTE ORDER MARK}")
    say_lines(lines)


def _files(names: list[str], reference_and_tests: list[str | None]) -> list[str]:
    """The submissions that these names stand for.

    The reference and the tests may lie in the folder of submissions. They are left out, unless named.
    """
    skipped = {os.path.realpath(name) for name in reference_and_tests if name}
    found = machine_files(names, (*MACHINE_ENDINGS, ".npz", ".safetensors"))
    if files := [file for file in found if file in names or os.path.realpath(file) not in skipped]:
        return files
    raise TmnnError("there is no machine to compare with the reference")


def _pages(folder: str, files: list[str]) -> dict[str, tuple[str, Path]]:
    """Make the folder, and map each submission's path to its name and the path of its feedback page.

    The name is the path below the folder that all submissions share. So `class/ann/a.tm` beside
    `class/bob/a.tm` has the name `ann/a.tm`, and the page `ann_a.tm.html`.
    """
    with os_errors_as(f"cannot make the folder {folder}"):
        Path(folder).mkdir(parents=True, exist_ok=True)
    shared = os.path.commonpath([Path(file).absolute().parent for file in files])
    pages, uses = {}, Counter[str]()
    for file in files:
        name = str(Path(file).absolute().relative_to(shared))
        stem = re.sub(r"[^\w.-]+", "_", name).lstrip(".-")[:_LONGEST_PAGE_NAME]
        # No page may replace another, and some disks take names that differ only in their case for the same.
        uses[stem.casefold()] = number = uses[stem.casefold()] + 1
        pages[file] = name, Path(folder, f"{stem}~{number}.html" if number > 1 else f"{stem}.html")
    return pages


def _read(accept: frozenset[str], name: str) -> Subject:
    """Read a machine or a net. A machine with no accept states gets those of --accept that it has."""
    source = opening.open_source(name, or_net=True)
    subject = opening.read_net(source, Build()) if source.is_net else opening.read_machine(source)
    if not accept or isinstance(subject, Model) or subject.accept:
        return subject
    if not (named := accept.intersection(subject.states)):
        states = one_of([quoted(state) for state in sorted(accept)])
        hint = "add its own to --accept"
        raise TmnnError(f"{source.label} has no accept states, and no state {states}", hint)
    return replace(subject, accept=named, reject=subject.reject - named)


def _row(reference: Subject, path: str, other: Subject, is_strict: bool, has_page: bool, **how: Any) -> Row:
    """Compare one submission with the reference, in a worker. `how` has the keywords of `tmnn.compare`.

    With `has_page`, write up its feedback too.
    """
    started = time.monotonic()
    report = compare(reference, other, **how)
    # The reader's warnings were dealt with as the file was read, so only the comparison's own are left.
    further = tuple(warning for warning in report.warnings if warning not in reading_warnings(other))
    if is_strict and further:
        raise TmnnError(further[0])
    row = comparison.row_of(path, report, _EXITS[report.result], time.monotonic() - started)
    page = feedback.body(report, reading_warnings(other), _first_mistake(report, other)) if has_page else ""
    return row._replace(warnings=further, feedback=page)


def _first_mistake(report: Comparison, other: Subject) -> list[str]:
    """The submission's run on the counterexample, as lines of a trace for its feedback page.

    A run that is too long for the page ends in "...". With no counterexample there are no lines.
    """
    if not (found := report.counterexample):
        return []
    # The counterexample has the reference's blank. The submission's own is the first of its alphabet.
    word = found.input.replace(found.expected.blank, other.alphabet[0])
    try:
        subject = other if isinstance(other, Model) else other.with_symbols(word)
        # A machine is traced `direct`ly by its rules, without being compiled to a net.
        traced = trace(subject, word, last=_STEPS_ON_A_PAGE, direct=not isinstance(other, Model))
        lines = [line.plain for line in trace_table(subject, traced.job.runner.runnable, traced.steps())]
    except TmnnError as error:
        return [error.summary]
    # Only a nondeterministic machine has a `search`, which chose the path that is shown.
    if traced.job.search and traced.job.search.verdict == "reject":
        lines.insert(0, "No path accepts. This is one of those that get furthest.")
    return [*lines, "..." if traced.reached_last else result_line(traced.result())]
