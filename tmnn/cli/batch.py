"""Many files with a row for each, as `tmnn check --all` and `tmnn compare` take and print them.

A `Row` (in `show/batch.py`) is one file's outcome: its path, its result in a word, its exit code, the seconds
taken, a headline, lines of details, and the `fields` of its JSON. To *judge* a file is to check or compare
what was read from it, which gives its row.
"""

import operator
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

from tmnn.cli import arguments
from tmnn.cli.opening import print_warnings
from tmnn.cli.process import as_error
from tmnn.cli.terminal import Exit, counting, say, say_json
from tmnn.diagnostics import Diagnostic, TmnnError, counted, one_of, shorten
from tmnn.machine.detection import BY_ENDING
from tmnn.model.files import write_file
from tmnn.model.folders import is_exported_folder
from tmnn.show.batch import Row, junit

S = TypeVar("S")
# Gives the row for a file's name and what was read from it.
Judge = Callable[[str, S], Row]

MACHINE_ENDINGS = (*BY_ENDING, ".txt")
_LONGEST_LIST = 10_000


def machine_files(names: Sequence[str], endings: Sequence[str] = MACHINE_ENDINGS) -> list[str]:
    """The files that the arguments name. A folder stands for those in it and below it with these endings.

    Hidden files are left out. Any others that are skipped get a warning, lest a submission be overlooked,
    except for those that Python keeps in a folder that is also a package, as `machines/` is.
    """
    files = []
    for name in names:
        if name == "-":
            raise click.UsageError("many machines must be files and folders, not `-`")
        if not _is_folder_of_files(name):
            files.append(name)
            continue
        visible = [
            path
            for path in sorted(Path(name).rglob("*"))
            # The walk does not enter a linked folder, so that is named among what was skipped.
            if path.is_symlink() or not path.is_dir()
            if not any(part.startswith(".") for part in path.relative_to(name).parts)
        ]
        found = [str(path) for path in visible if path.suffix.lower() in endings]
        others = {str(path) for path in visible if path.name != "__init__.py" and path.suffix != ".pyc"}
        if skipped := sorted(others - {*found, *names}):
            named = shorten(", ".join(skipped), _LONGEST_LIST)
            message = f"skipped {counted(len(skipped), 'file')} in {name}: {named}"
            hint = f"a folder stands for the files that end in {one_of(endings)}, so name any other itself"
            print_warnings([Diagnostic(message, hint=hint, severity="warning")])
        if not found and len(names) == 1:
            raise TmnnError(f"{name} holds no machines", f"their names end in {', '.join(endings)}")
        files += found or [name]  # Among others, an empty folder is a row with an error.
    return list(dict.fromkeys(files))


class Batch(NamedTuple):
    """The values of --jobs, --cluster and --junit, and the `style`, which is "text", "csv" or "json"."""

    jobs: int | None
    cluster: str | None
    junit: str | None
    style: str

    @contextmanager
    def reported(self, command: str, name: str, *sources: str | None) -> Iterator[list[Row]]:
        """Yield a list for the command to fill with rows. With --junit, they are then written as XML.

        If the command fails, the XML has a single row instead, with the error, under the file `name`. That
        and the `sources` are the command's inputs, which the XML must not overwrite.
        """
        if self.junit is not None:
            arguments.check_output(self.junit, [".xml"], name, *sources)
        rows: list[Row] = []
        try:
            yield rows
        except Exception as error:
            rows = [_error_row(name, as_error(error))]
            raise
        finally:
            if self.junit is not None and rows:
                write_file(self.junit, junit(rows, command))

    def begin_table(self, files: Sequence[str], heading: Callable[[int], str]) -> int:
        """Give the width of the column of file names, and in the text style print `heading(width)`."""
        width = min(max(map(len, ["machine", *files])), 60)
        if self.style == "text":
            say(heading(width))
        return width

    def say_row(self, row: Row, line: str, **further: object) -> None:
        """Print the row as this line of the table, or as JSON with any `further` fields. CSV comes later."""
        if self.style == "json":
            say_json({"path": row.path, **row.fields, **further})
        elif self.style == "text":
            say(line)

    def each_row(
        self, files: Sequence[str], read: Callable[[str], S], judge: Judge[S], show: Callable[[Row], None]
    ) -> list[Row]:
        """Read and judge each file, show the rows in order as they come in, and give all of them.

        `read` runs in this process, since a worker may be on another computer, which has neither the file nor
        what it imports. `judge` is pickled and runs in a worker.
        """
        # A single check needs no workers, and so is spared these imports.
        from tmnn.cli.workers import worker_pool

        def task(file: str) -> Callable[[], Row]:
            """What a worker is to call. For a file that cannot be read, that gives the row of its error."""
            try:
                if _is_folder_of_files(file):
                    raise TmnnError(f"{file} holds no machines")
                return partial(judge, file, read(file))
            except Exception as error:
                return partial(_error_row, file, as_error(error))

        rows = []
        with worker_pool(self.jobs, self.cluster, len(files)) as in_order, counting("machine") as count:
            # `in_order` calls each task in a worker. It gives a `TmnnError` for a call that failed or was
            # lost.
            for file, row in zip(files, in_order(operator.call, map(task, files)), strict=True):
                rows.append(_error_row(file, row) if isinstance(row, TmnnError) else row)
                show(rows[-1])
                count(len(rows))
        return rows


def batch_options(command: Callable[..., int]) -> Callable[..., int]:
    """Add --jobs, --cluster and --junit. The command gets them, and its --json and any --csv, as `batch`."""

    @arguments.workers_options
    @click.option("--junit", metavar="FILE", help="Also write the results as JUnit XML.")
    @wraps(command)
    def with_batch(jobs: int | None, cluster: str | None, junit: str | None, **others: Any) -> int:
        style = arguments.style(others.pop("as_csv", False), others.pop("as_json"))
        return command(batch=Batch(jobs, cluster, junit, style), **others)

    return with_batch


def _is_folder_of_files(name: str) -> bool:
    """A transformer's folder is one net, and so does not count."""
    return os.path.isdir(name) and not is_exported_folder(name)  # noqa: PTH112 (this never raises)


def _error_row(file: str, error: TmnnError) -> Row:
    """The row for a file that could not be read or judged. It took 0 seconds."""
    fields: dict[str, object] = {"result": "error", "error": error.summary}
    return Row(file, "error", Exit.BAD_INPUT, 0, error.summary, str(error).splitlines(), fields)
