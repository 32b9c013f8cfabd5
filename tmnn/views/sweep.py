"""The result for one line of a list of machines: for a person, as CSV or as JSON. The last two read back."""

import csv
import json
from typing import Literal, NamedTuple

from tmnn.diagnostics import TmnnError, printable
from tmnn.levels.runs import Outcome
from tmnn.views.results import result_json, result_line
from tmnn.views.sheets import cell, csv_line

Style = Literal["text", "csv", "json"]

_COLUMNS = ("machine", "verdict", "state", "steps", "score", "cycles", "error")
CSV_HEADING = ",".join(_COLUMNS)


def sweep_line(machine: str, word: str, outcome: Outcome, style: Style) -> str:
    if isinstance(outcome, TmnnError):
        fault = outcome.diagnostics[0]
        error = "; ".join(filter(None, [fault.message, fault.hint]))
        fields: dict[str, object] = {"machine": machine, "input": word, "verdict": "error", "error": error}
    else:
        fields = {"machine": machine, **result_json(word, outcome)}
    if style == "json":
        return json.dumps(fields)
    if style == "csv":
        return csv_line(map(fields.get, _COLUMNS))
    if isinstance(outcome, TmnnError):
        return printable(f"{machine}  error: {error}")
    score = "" if outcome.score is None else f"score {outcome.score:,}  "
    return f"{machine}  {score}{result_line(outcome)}"


class Written(NamedTuple):
    """What an earlier sweep's line says. `machine` is spelled as in a cell of CSV."""

    machine: str
    verdict: str
    state: str
    steps: str
    cycles: bool


def read_back(line: str, style: Style) -> Written | None:
    """None if no sweep in this style wrote the line."""
    try:
        if style == "json":
            fields = json.loads(line)
            row = [cell(fields.get(column)) for column in _COLUMNS]
        else:
            (row,) = csv.reader([line])
        machine, verdict, state, steps, _, cycles, _ = row
    except (ValueError, AttributeError, csv.Error):
        return None
    return Written(machine, verdict, state, steps, cycles == "true")
