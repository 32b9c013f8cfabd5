"""The comparison of a machine with a reference: in words, as JSON and as a gradebook's row.

The *reference* is the machine that is taken to be right, such as a teacher's, and the other is a submission.
`by` says which part of their runs is compared: the verdict, the output or both. A `Disagreement` is an input
with the reference's result, `expected`, and the submission's, `found`. A `Comparison` has one as its
`counterexample` if the two differ, or as its `suspect` if that stayed undecided.
`checking/comparing/judging.py` defines these.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from tmnn.checking.comparing.judging import By, Comparison, Disagreement, has_stopped
from tmnn.diagnostics import counted, listed, printable, shorten
from tmnn.model.tapes import Result, Stop
from tmnn.model.text import result_json
from tmnn.show.batch import Row, csv_line

_CSV_HEADING = "path,result,input,expected,found,note,warnings,alphabet,kind,score"
_VERBS = {"accept": "accepts", "reject": "rejects", "halt": "halts"}
_MEANINGS = {
    "equivalent": "equivalent (proved)",
    "agreed": "agreed (only tested)",
    "differs": "differing",
    "undecided": "undecided",
    "error": "not compared",
}
_LONGEST_SHOWN = 200


def _behaviour(result: Result, by: By) -> str:
    """What one of the two machines did, as the rest of a sentence about it, such as `accepts`.

    `cycles` means that the run was shown to repeat for ever. A transducer that rejects has no output, and is
    said to get stuck.
    """
    if result.cycles:
        return "runs for ever"
    if result.verdict is Stop.LIMIT and not result.error:
        return f"is still running after {counted(result.steps or 0, 'step')}"
    if not has_stopped(result):
        return f"gives no answer ({result.verdict}: {result.error})"
    if by == "output" and result.verdict == "reject" and result.output is None:
        return "gets stuck"
    if by == "verdict" or result.output is None:
        return _VERBS[result.verdict]
    output = f'"{shorten(result.output, _LONGEST_SHOWN)}"'
    return f"gives {output}" if by != "both" else f"{_VERBS[result.verdict]} with {output}"


def behaviours(difference: Disagreement, by: By) -> tuple[str, str]:
    """What the reference did, and what the submission did, as two phrases.

    If the difference is a failed `test` line, they tell what that line expects, whatever `by` is.
    """
    if test := difference.test:
        by = "verdict" if test.output is None else "both" if test.verdict else "output"
    return _behaviour(difference.expected, by), _behaviour(difference.found, by)


def headline(report: Comparison) -> str:
    """The row's note: the input that shows a difference, or the proof, or how far the search went.

    `reason` is a finished phrase: how the proof went, or why the result is undecided or the machine's kind is
    not allowed. A search tried every input of up to `covered` symbols, and some of up to `longest`.
    """
    if found := report.counterexample or report.suspect:
        expected, done = behaviours(found, report.by)
        line = f'on "{shorten(found.input, _LONGEST_SHOWN)}" it {done}, but the reference {expected}'
        if report.reason:
            return f"{line}; {report.reason}"
        # If one side only halts where the other accepts or rejects, it probably names no accept states.
        verdicts = {found.expected.verdict, found.found.verdict}
        only_halts = verdicts in ({"halt", "accept"}, {"halt", "reject"}) and report.by in ("verdict", "both")
        return line + "; name the accept states with --accept" * only_halts
    if report.reason:
        return report.reason
    # No difference was found, so say how far the search went. `covered` is negative if no length was
    # completed.
    reach = [f"every input up to length {report.covered}"] * ((report.covered or 0) >= 0)
    reach += [f"some up to length {report.longest}"] * ((report.longest or 0) > (report.covered or 0))
    skipped = f", but for {report.uncompared:,} on which the reference does not stop"
    return ", and ".join(reach) + skipped * bool(report.uncompared)


def _details(report: Comparison) -> Iterator[str]:
    """The lines of a full report: the result, any failed test, where the run stopped, and the warnings."""
    yield f"{report.result}: {headline(report)}"
    if found := report.counterexample:
        if found.test and found.test.span:
            yield f"the test is at {found.test.span.origin}"
        if has_stopped(found.found) and found.found.state is not None and not found.found.cycles:
            steps = counted(found.found.steps or 0, "step")
            yield f"it stops in the state {found.found.state}, after {steps}"
    yield from (f"warning: {warning}" for warning in report.warnings)


def _json(report: Comparison) -> dict[str, object]:
    """The result as JSON, with the counterexample if there is one, or how far an agreeing search went.

    `kind` is the submission's class of automata, and `score` its mark out of 1. `uncompared` counts the
    inputs that were passed over because the reference did not stop on them.
    """
    fields: dict[str, object] = {"result": report.result, "by": report.by, "note": headline(report)}
    fields |= {"alphabet": list(report.alphabet), "warnings": list(report.warnings)}
    fields |= {"kind": report.kind, "score": report.score}
    if found := report.counterexample:
        sides = {"expected": found.expected, "found": found.found}
        # The tapes of a run that was cut off say nothing, and may be a megabyte long.
        shown = {
            side: result_json(found.input, result if has_stopped(result) else replace(result, tapes=()))
            for side, result in sides.items()
        }
        return fields | {"counterexample": {"input": found.input, **shown}}
    reach = {"covered": report.covered, "longest": report.longest, "uncompared": report.uncompared}
    return fields | reach if report.result == "agreed" else fields


def row_of(path: str, report: Comparison, code: int, seconds: float) -> Row:
    """A submission's outcome in each form that may be printed, with `code` as its exit code."""
    found, note = report.counterexample, headline(report)
    # The input is in quotes, or a spreadsheet would take `007` for a number and lose the empty word.
    about = (f'"{found.input}"', *behaviours(found, report.by)) if found else ("", "", "")
    extras = "; ".join(report.warnings), " ".join(report.alphabet), report.kind, report.score
    sheet = csv_line([path, report.result, *about, note, *extras])
    # After `seconds` come the row's `headline`, `details`, `fields` (its JSON) and `sheet` (its CSV line).
    return Row(path, report.result, code, seconds, note, list(_details(report)), _json(report), sheet)


def gradebook(rows: Sequence[Row]) -> Iterator[str]:
    """The lines of a CSV file. A row that could not be compared has only its error, as the note."""
    yield _CSV_HEADING
    for row in rows:
        yield row.sheet or csv_line([row.path, row.result, "", "", "", row.headline, *[""] * 4])


def table_heading(width: int) -> str:
    return f"{'result':<10}  {'machine':<{width}}  note"


def table_line(row: Row, width: int) -> str:
    score = f" (score {row.fields['score']:g})" if row.result == "differs" else ""
    return printable(f"{row.result:<10}  {row.path:<{width}}  {row.headline}{score}")


def totals(rows: Sequence[Row]) -> str:
    """The table's last line: what was compared, on which symbols, and how many machines had each result.

    Unless the user set them, `by` and the alphabet may vary from row to row, so it names all that occur.
    """
    results = Counter(row.result for row in rows).most_common()
    counts = ", ".join(f"{count:,} {_MEANINGS[result]}" for result, count in results)
    compared = [row.fields for row in rows if row.result != "error"]
    if not compared:
        return f"{counted(len(rows), 'machine')}: {counts}"
    # A row was compared by "verdict", by "output", or by "both", which is spelled out as those two.
    readings = {fields["by"] for fields in compared}
    readings = readings - {"both"} | {"verdict", "output"} if "both" in readings else readings
    what = " and ".join(sorted(map(str, readings), reverse=True))
    alphabets = {frozenset(cast(list[str], fields["alphabet"])) for fields in compared}
    symbols, varies = sorted(frozenset().union(*alphabets)), len(alphabets) > 1
    inputs = f"inputs made of {'some or all of ' * varies}{listed(symbols)}" if symbols else "the empty input"
    return f"{counted(len(rows), 'machine')}, by {what}, on {inputs}: {counts}"
