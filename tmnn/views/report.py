"""What `check` found, in words and as JSON."""

from collections.abc import Iterator
from itertools import zip_longest

from tmnn.diagnostics import counted, printable, shorten
from tmnn.levels.tapes import halves
from tmnn.verify.lockstep import Difference, Snapshot
from tmnn.verify.testing import Report, TestOutcome
from tmnn.views.tapes import around_head, stacks_json

_REACH = 30
_LEVELS = {"net": "the net", "pda": "the PDA"}


def report_json(report: Report, repeat: str | None) -> dict[str, object]:
    fields: dict[str, object] = {
        name: getattr(report, name)
        for name in ("result", "inputs", "steps", "unfinished", "max_length", "tests")
    }
    fields["failed_tests"] = list(map(_test_json, report.failed_tests))
    fields["unfinished_tests"] = list(map(_test_json, report.unfinished_tests))
    if difference := report.counterexample:
        fields["counterexample"] = {
            "input": difference.input,
            "step": difference.step,
            "level": difference.level,
            "expected": _snapshot_json(difference.expected),
            "found": _snapshot_json(difference.found),
            "repeat": repeat,
        }
    return fields


def report_lines(report: Report, repeat: str | None) -> Iterator[str]:
    if report.failed_tests:
        yield f"failed: the machine fails {len(report.failed_tests)} of its {counted(report.tests, 'test')}"
    elif report.counterexample:
        yield from _difference_lines(report.counterexample)
        yield f"  repeat with: {printable(repeat or '')}"
        return
    elif report.unfinished_tests:
        tests = counted(len(report.unfinished_tests), "test")
        yield f"undecided: {tests} ran out of steps; raise --max-steps"
    else:
        yield "agreed: no difference was found on the inputs tested"
    yield from map(_test_line, report.failed_tests + report.unfinished_tests)
    if not report.failed_tests:
        yield from _coverage_lines(report)


def _coverage_lines(report: Report) -> Iterator[str]:
    if passed := report.tests - len(report.unfinished_tests):
        yield f"  {counted(passed, 'test line')} passed"
    every = "" if report.max_length is None else f" (all up to length {report.max_length} among them)"
    inputs, steps = counted(report.inputs, "input"), counted(report.steps, "step")
    yield f"  machine, PDA and net ran in lockstep on {inputs}{every}, for {steps}"
    if report.unfinished:
        yield f"  {counted(report.unfinished, 'input')} ran out of steps: compared as far as each went"


def _difference_lines(difference: Difference) -> Iterator[str]:
    level, expected, found = _LEVELS[difference.level], difference.expected, difference.found
    yield f"differs: on the input {_word(difference.input)}, {level} is wrong at step {difference.step:,}"
    reach = _REACH if isinstance(found, str) else _reach_of_difference(expected, found)
    for label, snapshot in [("machine", expected), (difference.level, found)]:
        text = snapshot if isinstance(snapshot, str) else _snapshot_text(snapshot, difference.blank, reach)
        yield f"  {label + ':':<9}{printable(text)}"


def _reach_of_difference(one: Snapshot, other: Snapshot) -> int:
    """Far enough from the head to show the nearest cell that differs."""
    pairs = zip(one.configuration.stacks, other.configuration.stacks, strict=True)
    depths = (depth for pair in pairs for depth, (a, b) in enumerate(zip_longest(*pair), 1) if a != b)
    return max(_REACH, min(depths, default=0))


def _snapshot_text(snapshot: Snapshot, blank: str, reach: int) -> str:
    state, stacks = snapshot.configuration
    tapes = "  ".join("".join(around_head(left, right, blank, reach)) for left, right in halves(stacks))
    return f"{tapes}  in state {state}" + (f", stopped ({snapshot.verdict})" if snapshot.verdict else "")


def _snapshot_json(snapshot: Snapshot | str) -> dict[str, object]:
    if isinstance(snapshot, str):
        return {"error": snapshot}
    state, stacks = snapshot.configuration
    return {"state": state, "stacks": stacks_json(stacks), "verdict": snapshot.verdict}


def _test_json(outcome: TestOutcome) -> dict[str, object]:
    test, result = outcome
    return {
        "input": test.input,
        "line": test.span and test.span.line,
        "expected": {"verdict": test.verdict} if test.output is None else {"output": test.output},
        "verdict": result.verdict,
        "output": result.output,
    }


def _test_line(outcome: TestOutcome) -> str:
    test, result = outcome
    if result.verdict == "limit":
        what = f"has not stopped after {result.steps:,} steps"
    elif test.output is None:
        what = f"should {test.verdict}, but the verdict is {result.verdict}, in state {result.state}"
    else:
        what = f"should give {_word(test.output)}, but gives {_word(result.output or '')}"
    return printable(f"  {test.span or 'test'}: {_word(test.input)} {what}")


def _word(word: str) -> str:
    return f'"{printable(shorten(word, 200))}"'
