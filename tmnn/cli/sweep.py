"""`tmnn run --machines`: a result for each line of a list, in order."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path
from string import ascii_uppercase
from typing import BinaryIO

from tmnn.api.sweeping import Sweep
from tmnn.cli import streams, workers
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import VERDICT_EXITS, Exit, counting, note, say_all
from tmnn.diagnostics import TmnnError, counted, quoted, shorten
from tmnn.views.sheets import cell
from tmnn.views.sweep import CSV_HEADING, Style, read_back, sweep_line

# A task should take some tenths of a second, and its tapes should fit in a few megabytes.
_STEPS_IN_A_TASK, _NETS_IN_A_TASK, _MACHINES_IN_A_TASK = 5_000_000, 32, 1_000
# No machine in the notation is this long, so more of a line need not be repeated.
_LONGEST_LINE = 1_000

# How many machines ended in each way: a verdict, `cycles`, `error`, or a halt at `---`.
Tally = Counter[str]
_AT_A_GAP = "---"


def sweep_list(
    path: str, sweep: Sweep, style: Style, resume: str | None, jobs: int | None, cluster: str | None
) -> Exit:
    if resume is not None and style == "text":
        raise TmnnError("--resume needs results that it can read back", "add --csv or --json")
    tally, lines = Tally(), _machines(path)
    lines = chain(list(islice(lines, 1)), lines)  # A list that cannot be read must not leave any output.
    with ExitStack() as stack:
        write: Callable[[list[str]], None] = _say_lines
        is_new = True
        if resume is not None:
            check_output(resume, [".csv"] if style == "csv" else [".jsonl", ".json"], path)
            file = stack.enter_context(Path(resume).open("a+b"))
            _skip_done(file, resume, filter(None, lines), sweep, style, tally)
            write, is_new = partial(_append_lines, file), not file.tell()
        hired = stack.enter_context(workers.hired(jobs, cluster))
        if style == "csv" and is_new:
            write([CSV_HEADING])
        show = stack.enter_context(counting("machine", tally.total(), to_stdout=resume is None))
        for _, done in hired.in_order(partial(_run_task, sweep, style), _tasks(lines, sweep)):
            if isinstance(done, TmnnError):
                raise done
            write(done[0])
            tally.update(done[1])
            show(tally.total())
    if at_a_gap := tally.pop(_AT_A_GAP, 0):
        tally["halt"] += at_a_gap
        note("note: stopping at `---` is not a step here; published counts include it, and are one higher")
    counts = ", ".join(f"{count:,} {ending}" for ending, count in tally.most_common())
    note(": ".join(filter(None, [counted(tally.total(), "machine"), counts])))
    exits = VERDICT_EXITS | {"cycles": Exit.NO_ANSWER, "error": Exit.BAD_INPUT}
    return max((exits.get(ending, Exit.BAD_INPUT) for ending in tally), default=Exit.OK)


def _machines(path: str) -> Iterator[str | None]:
    """Each line that is neither empty nor a comment, and a None whenever no more has arrived yet."""
    for lines in streams.lines(path):
        for line in map(str.strip, lines):
            if line and not line.startswith("#"):
                yield shorten(streams.NOT_TEXT.sub("\ufffd", line), _LONGEST_LINE)
        if streams.has_run_dry(lines):
            yield None


def _tasks(lines: Iterator[str | None], sweep: Sweep) -> Iterator[list[str] | None]:
    size = min(
        _STEPS_IN_A_TASK // (sweep.max_steps + 1), _MACHINES_IN_A_TASK if sweep.direct else _NETS_IN_A_TASK
    )
    task: list[str] = []
    for line in chain(lines, [None]):
        if line is not None:
            task.append(line)
        if task and (line is None or len(task) >= size):
            yield task
            task = []
        if line is None:
            yield None


def _run_task(sweep: Sweep, style: Style, machines: list[str]) -> tuple[list[str], Tally]:
    lines, tally = [], Tally()
    for machine in machines:
        outcome = streams.NOT_UTF8 if "\ufffd" in machine else sweep.run(machine)
        lines.append(sweep_line(machine, sweep.word, outcome, style))
        if isinstance(outcome, TmnnError):
            tally["error"] += 1
        else:
            tally[_ending(machine, outcome.verdict, outcome.state, outcome.cycles)] += 1
    return lines, tally


def _ending(machine: str, verdict: str, state: str | None, cycles: bool) -> str:
    """A state that has a row can halt only at a `---`."""
    if verdict == "halt" and state and state in ascii_uppercase[: machine.count("_") + 1]:
        return _AT_A_GAP
    return "cycles" if cycles else verdict


def _skip_done(
    file: BinaryIO, name: str, machines: Iterator[str], sweep: Sweep, style: Style, tally: Tally
) -> None:
    """Take the machines that the file has results for, and leave it ready for the next.

    Nothing is changed unless all of it fits the list. Then a last line that was cut short is removed.
    """
    file.seek(whole := 0)
    hint = f"give the --machines, --max-steps and --{style} of the sweep that wrote it, or name a new file"
    for number, raw in enumerate(file, 1):
        line, is_heading = raw.decode("utf-8-sig", "replace").rstrip("\r\n"), style == "csv" and number == 1
        if not raw.endswith(b"\n") and (number > 1 or _could_begin(line, style)):
            break
        written = read_back(line, style)
        if line != CSV_HEADING if is_heading else written is None:
            raise TmnnError(f"{name}:{number}: this is not a line of a sweep's {style.upper()}", hint)
        if written and not is_heading:
            if written.machine != cell(next(machines, None)):
                raise TmnnError(f"{name}:{number}: {quoted(written.machine)} is not next in the list", hint)
            if written.verdict == "limit" and written.steps not in ("", str(sweep.max_steps)):
                raise TmnnError(f"{name}:{number}: this run was limited to {written.steps} steps", hint)
            tally[_ending(written.machine, written.verdict, written.state, written.cycles)] += 1
        whole += len(raw)
    file.truncate(whole)
    file.seek(0, os.SEEK_END)


def _could_begin(line: str, style: Style) -> bool:
    start = CSV_HEADING if style == "csv" else '{"machine": '
    return start.startswith(line[: len(start)])


def _append_lines(file: BinaryIO, lines: list[str]) -> None:
    file.write("\n".join([*lines, ""]).encode())
    file.flush()


def _say_lines(lines: list[str]) -> None:
    say_all((line, None) for line in lines)
