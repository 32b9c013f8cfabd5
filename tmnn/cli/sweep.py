"""`tmnn run --machines`: a result for each machine of a list, in order.

The list is read as it arrives and cut into tasks of some machines each. A worker runs a task and formats its
lines, so that this process has little more to do than to write them.

Each machine is in the one-line notation for busy beavers, such as `1RB1LB_1LA---`, where `---` is a missing
rule. A `Sweep` says how to run one (see `api/sweeping.py`), and its *score* is the number of cells that it
leaves non-blank. A None among the machines or the tasks says that the input has paused, so that the results
so far are written without waiting for more.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, groupby, islice
from string import ascii_uppercase

from tmnn.api.sweeping import Sweep
from tmnn.cli import streams
from tmnn.cli.arguments import check_output
from tmnn.cli.resuming import COLUMNS, CSV_HEADING, Style, open_results
from tmnn.cli.terminal import VERDICT_EXITS, Exit, counting, note, say_lines
from tmnn.cli.workers import worker_pool
from tmnn.diagnostics import TmnnError, counted, printable, quoted, shorten
from tmnn.machine.detection import find_one_line
from tmnn.model.inputs import NOT_UTF8, UNDECODED
from tmnn.model.runs import Outcome
from tmnn.model.text import result_json, result_line
from tmnn.show.batch import csv_line

# A task should take some tenths of a second, and its tapes should fit in a few megabytes.
_STEPS_IN_A_TASK, _NETS_IN_A_TASK, _MACHINES_IN_A_TASK = 5_000_000, 32, 1_000
# No machine in the notation is this long, so more of a line need not be repeated.
_LONGEST_LINE = 1_000
# A line that is only a machine in the standard notation. Most are, and this is quicker than a search.
_BARE_MACHINE = re.compile(r"[0-9A-Z-]{3}(?:[0-9][LR][A-Z]|---)*(?:_(?:[0-9][LR][A-Z]|---)+)+")
# A line with this in it is a mistyped machine, or is not UTF-8, and so is never taken for a heading.
_NO_HEADING = re.compile("[0-9][LRlr][A-Za-z]|\ufffd")

# How many machines ended in each way: a verdict, `cycles`, `error`, or a halt at `---`.
Tally = Counter[str]
_AT_A_MISSING_RULE = "---"


def sweep_list(
    path: str, sweep: Sweep, style: Style, resume: str | None, jobs: int | None, cluster: str | None
) -> Exit:
    """Run the list in the file `path`. The results go to stdout, or are added to the file `resume`."""
    if resume is not None and style == "text":
        raise TmnnError("--resume needs results that it can read back", "add --csv or --json")
    tally, machines = Tally(), _read_list(path)
    # A list that cannot be read must not leave any output, so its first machine is read now.
    machines = chain(list(islice(machines, 1)), machines)
    with ExitStack() as stack:
        in_order = stack.enter_context(worker_pool(jobs, cluster))
        write: Callable[[list[str]], None] = say_lines
        if resume is not None:
            check_output(resume, [".csv"] if style == "csv" else [".jsonl", ".json"], path)
            results = stack.enter_context(open_results(resume, style, sweep.options))
            # The machines that the file has already are taken off `machines`, and only counted. Their rows
            # come as text, in JSON too. The filter drops the Nones of pauses.
            for row in results.skip_done(filter(None, machines)):
                tally[_ending(row["machine"], row["verdict"], row["state"], row["cycles"] == "true")] += 1
            write = results.add
        elif style == "csv":
            write([CSV_HEADING])
        # `show` updates a line of progress. Its count starts at the machines that were done before.
        show = stack.enter_context(counting("machine", tally.total(), to_stdout=resume is None))
        # `in_order` runs the tasks in the workers. It gives a `TmnnError` for a task that failed or was lost.
        for done in in_order(partial(_run_task, sweep, style), _tasks(machines, sweep)):
            if isinstance(done, TmnnError):
                raise done
            lines, endings = done
            write(lines)
            tally.update(endings)
            show(tally.total())
    return _sum_up(tally)


def _sum_up(tally: Tally) -> Exit:
    """Say how many machines ended in each way, and give the highest of their exit codes."""
    if at_a_missing_rule := tally.pop(_AT_A_MISSING_RULE, 0):
        tally["halt"] += at_a_missing_rule
        note(
            "note: stopping at `---` is not a step here; published counts include it, and are one higher, "
            "as is the score if that step writes a 1 over a 0"
        )
    counts = ", ".join(f"{count:,} {ending}" for ending, count in tally.most_common())
    note(": ".join(filter(None, [counted(tally.total(), "machine"), counts])))
    # The one ending that has no entry here is `error`.
    exits = VERDICT_EXITS | {"cycles": Exit.NO_ANSWER}
    return max((exits.get(ending, Exit.BAD_INPUT) for ending in tally), default=Exit.OK)


def _read_list(path: str) -> Iterator[str | None]:
    """Each machine of a list, and a None whenever the next may be long in coming.

    Lines before the first machine are a heading, and are skipped with a note. Any later line that holds no
    machine is given as it is, so that it gets a row with an error.
    """
    heading, has_begun = "", False
    for lines in streams.lines(path):
        for line in map(str.strip, lines):
            if not line or line.startswith("#"):
                continue
            # A byte that is not UTF-8 becomes U+FFFD, by which `_run_task` knows to give an error.
            line = UNDECODED.sub("\ufffd", line)
            machine = line if _BARE_MACHINE.fullmatch(line) else find_one_line(line)
            if not (has_begun or machine or _NO_HEADING.search(line)):
                heading = shorten(f"{heading} {line}".strip(), _LONGEST_LINE)
                continue
            if heading and not has_begun:
                note(f"note: skipped the heading {quoted(heading)}")
            has_begun = True
            yield shorten(machine or line, _LONGEST_LINE)
        # `lines` are those that arrived in one read. If they are few, the writer probably has no more yet.
        if has_begun and streams.has_run_dry(lines):
            yield None
    if not has_begun:
        raise TmnnError(f"{path} holds no machine", "a list has one such as 1RB1LB_1LA1RZ on each line")


def _tasks(machines: Iterator[str | None], sweep: Sweep) -> Iterator[list[str] | None]:
    """The machines in groups, each for one worker. A None ends a group early, and is passed on."""
    # A `direct` sweep runs the machines themselves. Any other compiles a net for each, which is slower.
    most = _MACHINES_IN_A_TASK if sweep.direct else _NETS_IN_A_TASK
    # Every machine may run to its limit, so a higher limit means fewer machines in a task.
    size = max(1, min(_STEPS_IN_A_TASK // (sweep.max_steps + 1), most))
    for are_machines, run_of in groupby(machines, bool):
        while are_machines and (task := list(filter(None, islice(run_of, size)))):
            yield task
        yield None


def _run_task(sweep: Sweep, style: Style, machines: list[str]) -> tuple[list[str], Tally]:
    """What a worker does: it gives a line for each machine, and counts how they ended."""
    lines, tally = [], Tally()
    for machine in machines:
        outcome = TmnnError(*NOT_UTF8) if "\ufffd" in machine else sweep.run(machine)
        lines.append(_format(machine, sweep.word, outcome, style))
        if isinstance(outcome, TmnnError):
            tally["error"] += 1
        else:
            tally[_ending(machine, outcome.verdict, outcome.state, outcome.cycles)] += 1
    return lines, tally


def _ending(machine: str, verdict: str, state: str | None, cycles: bool) -> str:
    """The key under which a result is counted: its verdict, `cycles`, or a halt at a missing rule.

    The machine has a row for each of the states A, B and on, with `_` between the rows. A state that has a
    row can halt only at a `---`.
    """
    if verdict == "halt" and state and state in ascii_uppercase[: machine.count("_") + 1]:
        return _AT_A_MISSING_RULE
    return "cycles" if cycles else verdict


def _format(machine: str, word: str, outcome: Outcome, style: Style) -> str:
    """One machine's result on the input `word`, as a line of text, CSV or JSON."""
    if isinstance(outcome, TmnnError):
        fault = outcome.diagnostics[0]
        error = "; ".join(filter(None, [fault.message, fault.hint]))
        if style == "text":
            return printable(f"{machine}  error: {error}")
        fields: dict[str, object] = {"machine": machine, "input": word, "verdict": "error", "error": error}
    elif style == "text":
        score = "" if outcome.score is None else f"score {outcome.score:,}  "
        return f"{machine}  {score}{result_line(outcome)}"
    else:
        fields = {"machine": machine, **result_json(word, outcome)}
    return json.dumps(fields) if style == "json" else csv_line(map(fields.get, COLUMNS))
