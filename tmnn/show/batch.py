"""The results of many machines: as a table, as rows for a spreadsheet, and as a JUnit file for CI.

Both `tmnn check` and `tmnn compare` make a `Row` for each machine. The table and the totals here are those of
`check`, and `comparison.py` has those of `compare`.
"""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from tmnn.diagnostics import counted, printable, shorten

_BEGINS_A_FORMULA = ("=", "+", "-", "@")
_MEANINGS = {
    "proved": "with a net proved equal to the machine",
    "agreed": "with a net that agreed on the inputs tested",
    "differs": "with a net that differs",
    "undecided": "undecided",
    "failed": "failing its own test lines",
    "error": "that could not be checked",
}


class Row(NamedTuple):
    """One machine's outcome, in each form that may be printed.

    `result` is a word such as `proved`, or `error` if the machine could not be checked, and `code` is its
    exit code. `headline` explains it in one line, `details` has the lines of the full report, and `fields` is
    that report as JSON. Only `compare` fills `sheet`, which is the machine's line in a CSV file.
    """

    path: str
    result: str
    code: int
    seconds: float
    headline: str
    details: list[str]
    fields: dict[str, object]
    sheet: str = ""
    warnings: tuple[str, ...] = ()
    # What a student is told of it, as HTML.
    feedback: str = ""


def table_heading(width: int) -> str:
    return f"{'result':<9}  {'cases':>7}  {'inputs':>7}  {'seconds':>7}  {'machine':<{width}}  note"


def table_line(row: Row, width: int) -> str:
    """One machine's line, with its path padded to `width`. A proof needs no note unless float32 may round.

    The `fields` come from `report.report_json`. They count the `cases` of the proof and the `inputs` that
    were run, and `rounding` is the reason why float32 may round, if there is one.
    """
    cases, inputs = (f"{count:,}" if (count := row.fields.get(key)) else "-" for key in ("cases", "inputs"))
    note = "" if row.result == "proved" and not row.fields["rounding"] else shorten(row.headline, 200)
    line = f"{row.result:<9}  {cases:>7}  {inputs:>7}  {row.seconds:>7.1f}  {row.path:<{width}}  {note}"
    return printable(line.rstrip())


def totals(rows: Sequence[Row]) -> str:
    """The last line, which counts the machines with each result.

    It spells the results out, since "8 proved" could be read as eight right answers to an exercise.
    """
    results = Counter(row.result for row in rows).most_common()
    counts = ", ".join(f"{count:,} {_MEANINGS[result]}" for result, count in results)
    return f"{counted(len(rows), 'machine')}: {counts}. That does not say whether a machine solves its task."


def cell(value: object) -> str:
    """A value as CSV text. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(_BEGINS_A_FORMULA) + printable(value)
    return "" if value is None else str(value).lower()


def csv_line(values: Iterable[object]) -> str:
    """One line of CSV, without its line ending."""
    csv.writer(line := io.StringIO(), lineterminator="").writerow(map(cell, values))
    return line.getvalue()


def junit(rows: Sequence[Row], command: str) -> bytes:
    """The JUnit XML of a run of `tmnn <command>`, with a test case for each machine.

    A machine that could not be checked is an error. Any other outcome that does not exit 0 is a failure.
    """
    faults = ["error" if row.result == "error" else "failure" if row.code else None for row in rows]
    counts = {
        "tests": str(len(rows)),
        "failures": str(faults.count("failure")),
        "errors": str(faults.count("error")),
        "time": f"{sum(row.seconds for row in rows):.3f}",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", {"name": f"tmnn {command}", **counts})
    for row, fault in zip(rows, faults, strict=True):
        names = {"classname": f"tmnn.{command}", "name": printable(row.path), "time": f"{row.seconds:.3f}"}
        about = {"type": row.result, "message": printable(row.headline)} if fault else {}
        case = ElementTree.SubElement(suite, "testcase", names)
        body = ElementTree.SubElement(case, fault or "system-out", about)
        body.text = "\n".join(map(printable, row.details))  # XML cannot hold control characters
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"
