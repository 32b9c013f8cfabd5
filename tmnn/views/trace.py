"""A trace as JSON, or as the lines of a table that can be printed while the run goes on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from rich.text import Text

from tmnn.diagnostics import printable, shorten
from tmnn.engines.run import Moment, Step
from tmnn.levels.network import Network
from tmnn.levels.tapes import SIDES
from tmnn.views.numbers import exact, short
from tmnn.views.tapes import around_head, stacks_json

_TAPE_REACH = 14
_STACK_REACH = 8
# Columns are fitted to this many rows, and after that only grow.
_ROWS_MEASURED = 64


def step_json(step: Step) -> dict[str, object]:
    return {"step": step.step, "tick": step.tick, "state": step.state, "stacks": stacks_json(step.stacks)}


def tick_json(net: Network, moment: Moment) -> dict[str, object]:
    ratios = moment.activations.ratios().items()
    return {"tick": moment.tick, "active": {net.names[neuron]: exact(*ratio) for neuron, ratio in ratios}}


def step_table(net: Network, steps: Iterable[Step]) -> Iterator[Text]:
    headings = ["step", "tick", "state", "tape", *chain.from_iterable((side, "value") for side in SIDES)]
    return _table(headings, 2, (row for step in steps for row in _step_rows(net, step)))


def tick_table(net: Network, moments: Iterable[Moment]) -> Iterator[Text]:
    rows = ([Text(f"{moment.tick:,}"), _active(net, moment)] for moment in moments)
    return _table(["tick", "active neurons (1, unless a value is given)"], 1, rows)


def _step_rows(net: Network, step: Step) -> Iterator[list[Text]]:
    """A row for each tape."""
    held = net.readout.held if net.readout else {}
    lead = [
        Text(f"{step.step:,}"),
        Text(f"{step.tick:,}"),
        Text(printable(shorten(step.state or "")), "cyan"),
    ]
    for left in range(0, len(step.stacks), 2):
        before, cell, after = around_head(
            step.stacks[left], step.stacks[left + 1], net.encoding.blank, _TAPE_REACH
        )
        label = f"{left // 2 + 1}: " * (net.tapes > 1)
        row = [*lead, Text.assemble((label, "dim"), before, (cell, "bold yellow"), after)]
        for stack in (left, left + 1):
            row += [_stack(step.stacks[stack], held=stack in held), Text(short(*step.values[stack]), "green")]
        yield row
        lead = [Text()] * len(lead)


def _stack(symbols: str, *, held: bool) -> Text:
    """A top that lies outside the stack's value is in brackets."""
    top = f"[{printable(symbols[0])}]" if held else ""
    return Text.assemble((top, "yellow"), printable(shorten(symbols[held : _STACK_REACH + 2], _STACK_REACH)))


def _active(net: Network, moment: Moment) -> Text:
    return Text("  ").join(
        Text.assemble(
            printable(net.names[neuron]), ("" if ratio == (1, 1) else f" = {short(*ratio)}", "green")
        )
        for neuron, ratio in moment.activations.ratios().items()
    )


def _table(headings: Sequence[str], numeric: int, rows: Iterator[list[Text]]) -> Iterator[Text]:
    """The first `numeric` columns are set flush right."""
    measured = list(islice(rows, _ROWS_MEASURED))
    if measured:
        measured.insert(0, [Text(heading, "bold") for heading in headings])
    widths = [max(cell.cell_len for cell in column) for column in zip(*measured, strict=True)]
    for row in chain(measured, rows):
        widths = [max(width, cell.cell_len) for width, cell in zip(widths, row, strict=True)]
        yield _line(row, widths, numeric)


def _line(row: list[Text], widths: list[int], numeric: int) -> Text:
    parts: list[Text | str] = []
    for column, (cell, width) in enumerate(zip(row[:-1], widths, strict=False)):
        padding = " " * (width - cell.cell_len)
        parts += [padding, cell, "  "] if column < numeric else [cell, padding, "  "]
    return Text.assemble(*parts, row[-1])
