"""`tmnn check --all`: many machines, a process for each core."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from tmnn.cli import opening
from tmnn.cli.process import ENDING_SIGNALS, as_error
from tmnn.cli.terminal import Exit, note, say, say_json, warn
from tmnn.diagnostics import TmnnError, counted, one_of
from tmnn.formats.table import BY_ENDING
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.views.batch import Row, table_heading, table_line, totals

Checker = Callable[[str, Machine | Pda], Row]

_EXTENSIONS = (*BY_ENDING, ".txt")
_MOST_NAMED = 200
# Windows cannot wait for more processes than this at once.
_MOST_WORKERS_ON_WINDOWS = 61


def machine_files(names: Sequence[str]) -> list[str]:
    """A folder stands for the machines' files in it and below it, but for hidden ones."""
    files = []
    for name in names:
        if name == "-":
            raise click.UsageError("--all takes files and folders, not `-`")
        if not os.path.isdir(name):  # noqa: PTH112 (this never raises)
            files.append(name)
            continue
        visible = [
            path
            for path in sorted(Path(name).rglob("*"))
            # The walk does not enter a linked folder, so that is named among what was skipped.
            if path.is_symlink() or not path.is_dir()
            if not any(part.startswith(".") for part in path.relative_to(name).parts)
        ]
        found = [str(path) for path in visible if path.suffix.lower() in _EXTENSIONS]
        if skipped := [
            str(path) for path in visible if path.suffix.lower() not in _EXTENSIONS and str(path) not in names
        ]:
            named = ", ".join(skipped[:_MOST_NAMED])
            named += f", and {len(skipped) - _MOST_NAMED:,} more" * (len(skipped) > _MOST_NAMED)
            warn(
                f"skipped {counted(len(skipped), 'file')} in {name}: {named}",
                f"a folder stands for the files that end in {one_of(_EXTENSIONS)}, so name any other itself",
            )
        if not found:
            raise TmnnError(f"{name} holds no machines", f"their names end in {', '.join(_EXTENSIONS)}")
        files += found
    return list(dict.fromkeys(files))


def check_all(files: Sequence[str], checker: Checker, jobs: int | None, as_json: bool) -> list[Row]:
    """Print a row for each file, in order, as the results come in."""
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    reading = {
        key: value for key, value in click.get_current_context().meta.items() if key.startswith("tmnn.")
    }
    width = min(max(map(len, files)), 60)
    if not as_json:
        say(table_heading(width))
    rows = []
    with ProcessPoolExecutor(
        worker_count(jobs, len(files)), initializer=_leave_signals_to_the_parent
    ) as pool:
        try:
            for file, future in [(file, pool.submit(_check_file, file, checker, reading)) for file in files]:
                try:
                    row = future.result()
                except BrokenExecutor:
                    row = error_row(
                        file, TmnnError("a worker was killed or ran out of memory", "try --jobs 1")
                    )
                rows.append(row)
                if as_json:
                    say_json({"path": file, **row.fields, "seconds": round(row.seconds, 3)})
                else:
                    say(table_line(row, width))
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise
    note(totals(rows))
    return rows


def worker_count(jobs: int | None, tasks: int) -> int:
    return min(
        jobs or os.cpu_count() or 1, tasks, _MOST_WORKERS_ON_WINDOWS if sys.platform == "win32" else tasks
    )


def _leave_signals_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_DFL)


def _check_file(file: str, checker: Checker, reading: dict[str, object]) -> Row:
    with click.Context(click.Command("check")) as context:
        context.meta.update(reading)
        try:
            return checker(file, opening.read_machine(opening.open_source(file)))
        except Exception as error:
            return error_row(file, as_error(error))


def error_row(file: str, error: TmnnError) -> Row:
    fields: dict[str, object] = {"result": "error", "error": error.summary}
    return Row(file, "error", Exit.BAD_INPUT, 0, error.summary, str(error).splitlines(), fields)
