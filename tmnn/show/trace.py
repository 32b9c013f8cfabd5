"""A trace as JSON, or as the lines of a table that can be printed while the run goes on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from math import inf
from typing import Any, TypeVar

from rich.text import Text

from tmnn.clip.engines.run import Moment
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import Span, printable, shorten
from tmnn.machine.automaton import Automaton
from tmnn.model.runs import Runnable, Step
from tmnn.model.tapes import SIDES
from tmnn.model.text import around_head, exact, short, stacks_json

T = TypeVar("T")
Cells = list[Text]

# The cells shown on each side of a head, and of each stack. A table takes the first pair that fits.
_REACHES = ((14, 8), (11, 6), (8, 5), (5, 4), (3, 3), (2, 2))
# Columns are fitted to this many steps or ticks, and after that only grow.
_MEASURED = 64
# Values of more bits than this are slow to decode, so the first row does not wait for the others.
_DEEP = 2**15
_GAP = "  "


def origin_of(machine: Automaton[Any] | None, step: Step) -> Span | None:
    """Where the rule for this step's configuration was written, if it is known and there is one."""
    if machine is None or step.state is None:
        return None
    tops = machine.scanned([[stack[:1] or machine.blank] for stack in step.stacks])
    rule = machine.rule_for(step.state, tuple(top for (top,) in tops))
    return rule.span if rule else None


def step_json(step: Step, machine: Automaton[Any] | None = None) -> dict[str, object]:
    fields = {"step": step.step, "tick": step.tick, "state": step.state, "stacks": stacks_json(step.stacks)}
    span = origin_of(machine, step)
    rule = span and {"path": span.path, "line": span.line, "where": span.context}
    return {**fields, **_counter_json(step.pc), **({"rule": rule} if machine else {})}


def tick_json(net: ClipNet, moment: Moment) -> dict[str, object]:
    ratios = moment.activations.ratios().items()
    active = {net.names[neuron]: exact(*ratio) for neuron, ratio in ratios}
    return {"tick": moment.tick, "active": active, **_counter_json(net.read_counter(moment.activations))}


def _counter_json(pc: int | None) -> dict[str, int]:
    return {} if pc is None else {"pc": pc}


def step_table(
    runnable: Runnable,
    steps: Iterator[Step],
    width: float = inf,
    names: Sequence[str | None] = (),
    machine: Automaton[Any] | None = None,
) -> Iterator[Text]:
    """The lines of a table of steps. The first step decides which columns there are.

    With the `names` of a PDA's stacks, each stack that has one gets columns of its own, and there are no
    tapes. With the `machine`, each step also says where its rule was written.
    """
    for first in islice(steps, 1):
        counts = ["step"] if first.tick is None else ["step", "tick"]
        headings = [*counts, "state" if first.pc is None else "pc", *([] if names else ["tape"])]
        for name in filter(None, names or SIDES):
            headings += [printable(name), "value"] if first.values else [printable(name)]
        layouts = [partial(_step_rows, runnable, names, machine, *reaches) for reaches in _REACHES]
        batches = _batches(chain([first], steps), lambda step: max([d for _, d in step.values], default=1))
        yield from _table(headings, len(counts), batches, layouts, width)


def tick_table(net: ClipNet, moments: Iterable[Moment], width: float = inf) -> Iterator[Text]:
    headings = ["tick", "active neurons (1, unless a value is given)"]
    batches = _batches(iter(moments), lambda moment: moment.activations.denominator)
    return _table(headings, 1, batches, [partial(_tick_rows, net, width)], width)


def _step_rows(
    runnable: Runnable,
    names: Sequence[str | None],
    machine: Automaton[Any] | None,
    tape_reach: int,
    stack_reach: int,
    step: Step,
) -> Iterator[Cells]:
    """A row for each tape, or one for all of a PDA's stacks."""

    def cells_of(stack: int) -> Cells:
        symbols = _stack(step.stacks[stack], stack_reach, held=stack in runnable.held)
        return [symbols, *(Text(short(*value), "green") for value in step.values[stack : stack + 1])]

    control = printable(shorten(step.state or "" if step.pc is None else f"{step.pc}", 3 * stack_reach + 6))
    lead = [
        *(Text(f"{count:,}") for count in (step.step, step.tick) if count is not None),
        Text(control, "cyan"),
    ]
    remark = [Text(printable(span.origin), "dim")] if (span := origin_of(machine, step)) else []
    if names:
        stacks = (cell for stack, name in enumerate(names) if name for cell in cells_of(stack))
        yield [*lead, *stacks, *remark]
        return
    for left in range(0, len(step.stacks), 2):
        before, cell, after = around_head(
            step.stacks[left], step.stacks[left + 1], runnable.alphabet[0], tape_reach
        )
        label = f"{left // 2 + 1}: " * (runnable.tapes > 1)
        tape = Text.assemble((label, "dim"), before, (cell, "bold yellow"), after)
        yield [*lead, tape, *cells_of(left), *cells_of(left + 1), *remark * (left == len(step.stacks) - 2)]
        lead = [Text()] * len(lead)


def _stack(symbols: str, reach: int, *, held: bool) -> Text:
    """The top `reach` symbols. The first is in brackets if it is `held` outside the stack's value."""
    top = f"[{printable(symbols[0])}]" if held else ""
    return Text.assemble((top, "yellow"), printable(shorten(symbols[held : reach + 2], reach)))


def _tick_rows(net: ClipNet, width: float, moment: Moment) -> Iterator[Cells]:
    """The active neurons, on as many rows as they need."""
    pc = net.read_counter(moment.activations)
    tick, line = Text(f"{moment.tick:,}"), Text.assemble(("" if pc is None else f"pc {pc}", "cyan"))
    room = width - len(_GAP) - max(len("tick"), len(f"{moment.tick + _MEASURED:,}"))
    for neuron, ratio in moment.activations.ratios().items():
        value = "" if ratio == (1, 1) else f" = {short(*ratio)}"
        entry = Text.assemble(printable(net.names[neuron]), (value, "green"))
        if line and line.cell_len + len(_GAP) + entry.cell_len > room:
            yield [tick, line]
            tick, line = Text(), Text()
        line.append(_GAP if line else "").append(entry)
    yield [tick, line]


def _batches(items: Iterator[T], denominator: Callable[[T], int]) -> Iterator[list[T]]:
    """The first items together, for the columns to be fitted to, and then the others one at a time."""
    for first in islice(items, 1):
        yield [first, *islice(items, _MEASURED - 1 if denominator(first).bit_length() <= _DEEP else 0)]
    yield from ([item] for item in items)


def _table(
    headings: Sequence[str],
    numeric: int,
    batches: Iterator[list[T]],
    layouts: Sequence[Callable[[T], Iterable[Cells]]],
    width: float,
) -> Iterator[Text]:
    """The lines of a table, a batch of items at a time. The first `numeric` columns are set flush right.

    Each layout turns an item into rows, and is narrower than the one before. When the rows outgrow `width`,
    the table starts again with its headings, in the next layout.

    A row may end in a remark, which has no column. It goes below the row if it does not fit beside it.
    """
    pending = next(batches, [])
    for layout in layouts:
        rows, widths = [[Text(heading, "bold") for heading in headings]], [0] * len(headings)
        while pending:
            rows += [row for item in pending for row in layout(item)]
            for row in rows:
                widths = [max(most, cell.cell_len) for most, cell in zip(widths, row, strict=False)]
            if sum(widths) + len(_GAP) * (len(widths) - 1) > width and layout is not layouts[-1]:
                break
            for row in rows:
                line = _line(row, widths, numeric)
                if len(row) > len(widths) and line.cell_len > width:
                    yield _line(row[:-1], widths, numeric)
                    line = Text(" " * widths[0] + _GAP) + row[-1]
                yield line
            rows, pending = [], next(batches, [])


def _line(row: Cells, widths: list[int], numeric: int) -> Text:
    """The cells, padded to their columns. The last is not padded, so that no line ends in spaces."""
    parts: list[Text | str] = []
    for column, (cell, width) in enumerate(zip(row[:-1], widths, strict=False)):
        padding = " " * (width - cell.cell_len)
        parts += [padding, cell, _GAP] if column < numeric else [cell, padding, _GAP]
    return Text.assemble(*parts, row[-1])
