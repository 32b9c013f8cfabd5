"""The file of `tmnn run --machines --resume`, to which a sweep adds the results that it lacks.

A *sweep* runs each machine of a *list*, and writes a *row* of CSV or JSON for each, in the list's order. So
the rows of an interrupted sweep must match the start of the list. `sweep.py` drives it.

Results of different options must never be mixed in one file, and a row of CSV does not show its options. So
they are kept beside the results, in FILE.options, which is the *record*. If that is missing, as when the
results were saved from stdout, nothing is taken on trust: the machines are run again, and must give the same
rows.

The file is locked while a sweep runs, and nothing in it changes until all of it is known to fit.
"""

import csv
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal
from zlib import crc32

from tmnn.cli.terminal import note
from tmnn.diagnostics import TmnnError, quoted
from tmnn.model.files import write_file
from tmnn.show.batch import cell

Style = Literal["text", "csv", "json"]
# One result, with each field spelled as in a cell of CSV.
Row = dict[str, str]
# The value of each option that the results depend on, by its flag.
Options = dict[str, object]

COLUMNS = ("machine", "verdict", "state", "steps", "score", "cycles", "error")
CSV_HEADING = ",".join(COLUMNS)

# A result that is run again must agree in these. The wording of an error may change between versions.
_COMPARED = ("input", "verdict", "state", "steps", "score", "cycles", "ticks")
# The record has a checksum of the first row under this key, so that it is not believed of a replaced file.
_CHECKSUM = "first_row_crc32"
_HINT = "give the list and the options of the sweep that wrote it, or name a new file"


@contextmanager
def open_results(name: str, style: Style, options: Options) -> Iterator["ResultsFile"]:
    """Open and lock the file, for a sweep with these options. The whole list must be run within this."""
    recorded = _read_record(Path(f"{name}.options"))
    with Path(name).open("a+b") as file:
        file.seek(0)
        _lock(file, name)
        results = ResultsFile(file, name, style, options, recorded)
        yield results
        results.finish()


def _read_record(path: Path) -> Options:
    """What a FILE.options holds, if there is one. Any other file of that name must not be written over."""
    if not path.exists():
        return {}
    with suppress(ValueError, TypeError):
        if _CHECKSUM in (recorded := dict(json.loads(path.read_bytes()))):
            return recorded
    raise TmnnError(f"{path} is not the record of a sweep's options", "move it, or name a new file")


def _lock(file: BinaryIO, name: str) -> None:
    """Lock the file, or raise if another sweep has. The system lifts the lock however the process ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            os.lockf(file.fileno(), os.F_TLOCK, 0)
    except (BlockingIOError, PermissionError):
        raise TmnnError(f"another sweep is writing {name}", "wait for it, or name a new file") from None


class ResultsFile:
    """Call `skip_done`, then `add` for the lines of the machines that are left, and then `finish`."""

    def __init__(self, file: BinaryIO, name: str, style: Style, options: Options, recorded: Options) -> None:
        """Read the first row, and check the record against it. The other rows are read as they are needed.

        `recorded` is what FILE.options holds. `_place` is the file and line last read, for messages.
        """
        self._file, self._name, self._style, self._options = file, name, style, options
        self._record, self._place = Path(f"{name}.options"), name
        rows = self._read_rows()
        self._first = next(rows, None)
        # The file's rows that have not yet been matched with the list.
        self._unmatched = chain([self._first] if self._first else [], rows)
        self._is_recorded = self._check_record(recorded)

    def skip_done(self, machines: Iterator[str]) -> Iterator[Row]:
        """Yield each old row, and take its machine off the iterator, which leaves those still to run.

        With no record, this yields and takes nothing, and `add` checks the old rows against new results.
        """
        if self._is_recorded:
            for row in self._unmatched:
                # `cell` spells a value as in CSV. Past the end of the list it gives "", which no row has.
                self._require_same(row, {"machine": cell(next(machines, None))})
                yield row
        elif self._first:
            note(f"note: {self._name} has no record of its options, so its rows are checked by a new run")
            note(f"note: if you are sure of them, save this as {self._record}: {json.dumps(self._facts())}")

    def add(self, lines: list[str]) -> None:
        """Compare these new lines of results with any old rows that are left, and append the other lines."""
        for at, line in enumerate(lines):
            if not (old := next(self._unmatched, None)):
                self._first = self._first or self._parse(line)
                self._write_record()
                self._append(lines[at:])
                return
            self._require_same(old, self._parse(line))

    def finish(self) -> None:
        """At the end of the list, refuse any old row that is left, and write the record if it is missing."""
        for old in self._unmatched:
            # No machine is empty, so this raises "… is not next in the list".
            self._require_same(old, {"machine": ""})
        self._write_record()

    def _write_record(self) -> None:
        """Write FILE.options, once there is a first row to take the checksum of."""
        if self._first and not self._is_recorded:
            write_file(self._record, json.dumps(self._facts()).encode() + b"\n")
            self._is_recorded = True

    def _append(self, lines: list[str]) -> None:
        self._file.write("\n".join([*lines, ""]).encode())
        self._file.flush()

    def _read_rows(self) -> Iterator[Row]:
        """Yield each complete row of the file, and after the last make the file ready for appending.

        That removes a last line that an interruption cut short, and gives an empty CSV file its heading.
        """
        is_csv, whole_bytes = self._style == "csv", 0
        for number, raw in enumerate(self._file, 1):
            self._place, line = f"{self._name}:{number}", raw.decode("utf-8-sig", "replace").rstrip("\r\n")
            start = CSV_HEADING if is_csv else '{"machine": '
            # An unfinished first line counts as cut short only if it begins as ours do, so that a foreign
            # file is not emptied.
            if not raw.endswith(b"\n") and (number > 1 or start.startswith(line[: len(start)])):
                break
            if not is_csv or number > 1:
                yield self._parse(line)
            elif line != CSV_HEADING:
                raise self._foreign_line()
            whole_bytes += len(raw)
        self._file.truncate(whole_bytes)
        self._file.seek(0, os.SEEK_END)
        if is_csv and not whole_bytes:
            self._append([CSV_HEADING])

    def _parse(self, line: str) -> Row:
        """The fields of one line of results, in CSV or JSON."""
        try:
            if self._style == "csv":
                return dict(zip(COLUMNS, next(csv.reader([line])), strict=True))
            fields = json.loads(line)
            return {key: cell(fields.get(key)) for key in ("machine", *_COMPARED)}
        except (ValueError, AttributeError, csv.Error):
            raise self._foreign_line() from None

    def _foreign_line(self) -> TmnnError:
        return TmnnError(f"{self._place}: this is not a line of a sweep's {self._style.upper()}", _HINT)

    def _facts(self) -> Options:
        """What the record should hold: this sweep's options, and the checksum of the file's first row."""
        return {**self._options, _CHECKSUM: crc32(json.dumps(self._first).encode())}

    def _check_record(self, recorded: Options) -> bool:
        """Whether the record is of this file. If it is, options other than this sweep's are an error."""
        facts = self._facts()
        if recorded.get(_CHECKSUM) != facts[_CHECKSUM]:
            return False
        for flag in facts | recorded:
            if (then := recorded.get(flag)) != (now := facts.get(flag)):
                message = f"{self._name} was written with {_spelled(flag, then)}, not {_spelled(flag, now)}"
                raise TmnnError(message, _HINT)
        return True

    def _require_same(self, old: Row, new: Row) -> None:
        """Raise unless the old row agrees with the fields that `new` has.

        The machine's letter case is ignored, since some results spell it as the list does.
        """
        if old["machine"].upper() != new["machine"].upper():
            raise TmnnError(f"{self._place}: {quoted(old['machine'])} is not next in the list", _HINT)
        for key in [key for key in _COMPARED if key in new and old[key] != new[key]]:
            message = f"this row has the {key} {quoted(old[key])}, but this sweep gives {quoted(new[key])}"
            raise TmnnError(f"{self._place}: {message}", _HINT)


def _spelled(flag: str, value: object) -> str:
    """An option as it would be typed, for a message."""
    return f"no {flag}" if value is None else flag if value is True else f"{flag} {quoted(str(value))}"
