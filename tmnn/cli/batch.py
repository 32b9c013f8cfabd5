"""Many files with a row for each, as `tmnn check --all` and `tmnn compare` take and print them."""

import operator
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import click

from tmnn.cli.opening import print_warnings
from tmnn.cli.process import as_error
from tmnn.cli.terminal import Exit, counting
from tmnn.diagnostics import Diagnostic, TmnnError, counted, one_of, shorten
from tmnn.machine.detection import BY_ENDING
from tmnn.model.files import write_file
from tmnn.model.folders import is_exported_folder
from tmnn.show.batch import Row, junit

S = TypeVar("S")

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


def each_row(
    files: Sequence[str],
    read: Callable[[str], S],
    judge: Callable[[str, S], Row],
    show: Callable[[Row], None],
    jobs: int | None,
    cluster: str | None,
) -> list[Row]:
    """Show a row for each file, in order, as the results come in.

    A file is read here, with whatever it imports, and judged by a worker, which may have no such file.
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
            return partial(error_row, file, as_error(error))

    rows = []
    with worker_pool(jobs, cluster, len(files)) as in_order, counting("machine") as count:
        for file, row in zip(files, in_order(operator.call, map(task, files)), strict=True):
            rows.append(error_row(file, row) if isinstance(row, TmnnError) else row)
            show(rows[-1])
            count(len(rows))
    return rows


def _is_folder_of_files(name: str) -> bool:
    """A transformer's folder is one net, and so does not count."""
    return os.path.isdir(name) and not is_exported_folder(name)  # noqa: PTH112 (this never raises)


@contextmanager
def reported(junit_path: str | None, command: str, name: str) -> Iterator[list[Row]]:
    """A list for the command's rows, which are written as JUnit XML. A failure is one row, for `name`."""
    rows: list[Row] = []
    try:
        yield rows
    except Exception as error:
        rows = [error_row(name, as_error(error))]
        raise
    finally:
        if junit_path is not None and rows:
            write_file(junit_path, junit(rows, command))


def path_width(files: Sequence[str]) -> int:
    """How wide a table's column for these files' names should be."""
    return min(max(map(len, ["machine", *files])), 60)


def error_row(file: str, error: TmnnError) -> Row:
    """The row for a file that could not be read or judged. It took 0 seconds."""
    fields: dict[str, object] = {"result": "error", "error": error.summary}
    return Row(file, "error", Exit.BAD_INPUT, 0, error.summary, str(error).splitlines(), fields)
