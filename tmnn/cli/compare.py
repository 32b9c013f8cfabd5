"""`tmnn compare`"""

import os
import time
from dataclasses import replace
from functools import partial
from typing import get_args

import click

from tmnn.api.comparing import Standard
from tmnn.api.runner import MAX_STEPS
from tmnn.api.subjects import Compiled, Subject
from tmnn.cli import arguments, opening
from tmnn.cli.batch import MACHINE_ENDINGS, each_row, machine_files, path_width, reported
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import Exit, note, say, say_json, warn
from tmnn.comparing.sides import By
from tmnn.diagnostics import TmnnError, one_of, quoted
from tmnn.formats.examples import read_tests
from tmnn.formats.files import decode, read_file
from tmnn.levels.tapes import nfc
from tmnn.targets.table import Build
from tmnn.views import comparison
from tmnn.views.batch import Row
from tmnn.views.sheets import csv_line


@click.command("compare")
@click.argument("reference", metavar="REFERENCE")
@click.argument("others", metavar="OTHER...", nargs=-1, required=True)
@click.option(
    "--by",
    type=arguments.choice(get_args(By)),
    help="What must be the same. Default: verdict if the reference accepts or rejects, else output.",
)
@click.option("--tests", metavar="FILE", help="Also apply these `test` lines, or this list of inputs.")
@click.option("--accept", metavar="STATES", help="Accept states, with commas, for files that have none.")
@click.option(
    "--alphabet", metavar="CHARS", help="What inputs are made of. Default: the reference's symbols."
)
@click.option(
    "--max-length", type=arguments.COUNT, metavar="N", help="Try all inputs up to this length, only."
)
@arguments.max_steps_option(MAX_STEPS)
@arguments.workers_options
@click.option("--junit", "junit_path", metavar="FILE", help="Also write the results as JUnit XML.")
@arguments.reading_options
@arguments.csv_option
@arguments.json_option
def command(
    reference: str,
    others: tuple[str, ...],
    by: By | None,
    tests: str | None,
    accept: str | None,
    alphabet: str | None,
    max_length: int | None,
    max_steps: int,
    jobs: int | None,
    cluster: str | None,
    junit_path: str | None,
    as_csv: bool,
    as_json: bool,
) -> int:
    """Compare what machines do with what a reference does.

    An OTHER is a machine, a net or a folder of them. Each gets a row: `equivalent` if that is proved,
    `agreed` if a search found no difference, `differs` with an input that shows it, or `error`.
    """
    style, names = arguments.style(as_csv, as_json), opening.expanded(others)
    if junit_path is not None:
        check_output(junit_path, [".xml"], reference, tests, *names)
    read = partial(_read, frozenset(nfc(accept or "").replace(",", " ").split()))
    with reported(junit_path, "compare", reference) as rows:
        examples = [] if tests is None else read_tests(decode(read_file(tests), tests), tests)
        standard = Standard.of(read(reference), by, alphabet, examples, max_length, max_steps)
        files = _files(names, [reference, tests])
        width = path_width(files)

        def show(row: Row) -> None:
            if style == "json":
                say_json({"path": row.path, **row.fields})
            elif style == "csv":
                say(row.sheet or csv_line([row.path, row.result, "", "", "", row.headline]))
            else:
                say(comparison.table_line(row, width))

        if style != "json":
            say(comparison.CSV_HEADING if style == "csv" else comparison.table_heading(width))
        rows += each_row(files, read, partial(_compared, standard), show, jobs, cluster)
    for warning in dict.fromkeys(warning for row in rows for warning in row.warnings):
        warn(warning)
    note(comparison.totals(rows, standard.by, standard.alphabet))
    return max(row.code for row in rows)


def _files(names: list[str], own: list[str | None]) -> list[str]:
    """The reference and the tests may lie in the folder of submissions, and are not among them."""
    skipped = {os.path.realpath(name) for name in own if name}
    found = machine_files(names, (*MACHINE_ENDINGS, ".npz", ".safetensors"))
    if files := [file for file in found if file in names or os.path.realpath(file) not in skipped]:
        return files
    raise TmnnError("there is no machine to compare with the reference")


def _read(accept: frozenset[str], name: str) -> Subject:
    source = opening.open_source(name, or_net=True)
    subject = opening.read_net(source, Build()) if source.is_net else opening.read_machine(source)
    if not accept or isinstance(subject, Compiled) or subject.accept:
        return subject
    if not (named := accept.intersection(subject.states)):
        states = one_of([quoted(state) for state in sorted(accept)])
        raise TmnnError(
            f"{source.label} has no accept states, and no state {states}", "add its own to --accept"
        )
    return replace(subject, accept=named, reject=subject.reject - named)


def _compared(standard: Standard, path: str, other: Subject) -> Row:
    started = time.monotonic()
    report = standard.compare(other)
    return Row(
        path,
        report.result,
        Exit.NO if report.counterexample else Exit.OK,
        time.monotonic() - started,
        comparison.headline(report),
        list(comparison.details(report)),
        comparison.comparison_json(report),
        comparison.gradebook_line(path, report),
        report.warnings,
    )
