"""A trace as JSON, or as the lines of a table that can be printed while the run goes on.

A *step* is one of the machine's, and a *tick* is one update of the net, which may need several for a step. A
`Step` (`model/runs.py`) has the state and the stacks, tops first. Tape t is stack 2t, left of the head, and
stack 2t + 1, whose top is the head's cell. A step may also have:

- `values`: the number that encodes each stack in the net, as a numerator and a denominator.
- `pc`: the program counter of the universal net, which runs a machine as a program and shows no state.
- `rule`: the rule that is taken next, with its text and its place in the source.
- `parts`: for an automaton or a grammar, the texts that its author would write down, such as the unread
  `input` and the `stack`, by name.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from math import inf
from typing import TypeVar

from rich.text import Text

from tmnn.clip.engines.run import Moment
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import printable, shorten
from tmnn.machine.automaton import Automaton
from tmnn.machine.machine import Pda
from tmnn.model.runs import Runnable, Step
from tmnn.model.tapes import SIDES
from tmnn.model.text import around_head, exact, short, stacks_json

T = TypeVar("T")
Cells = list[Text]
# Turns a step or a tick into the rows that show it.
Layout = Callable[[T], Iterable[Cells]]

# The cells shown on each side of a head, and of each stack. A table takes the first pair that fits.
_REACHES = ((14, 8), (11, 6), (8, 5), (5, 4), (3, 3), (2, 2))
_WRITTEN_REACHES = (80, 40, 24, 16, 10)
# Columns are fitted to this many steps or ticks, and after that only grow.
_MEASURED = 64
# Values of more bits than this are slow to decode, so the first row does not wait for the others.
_DEEP = 2**15
_GAP = "  "


def step_json(step: Step, *, has_source: bool) -> dict[str, object]:
    """One step as JSON. It has a `rule`, which may be null, only if the machine's source is at hand."""
    fields = {"step": step.step, "tick": step.tick, "state": step.state, "stacks": stacks_json(step.stacks)}
    rule = {"rule": step.rule and step.rule._asdict()} if has_source else {}
    return {**fields, **(step.parts or {}), **_counter_json(step.pc), **rule}


def tick_json(net: ClipNet, moment: Moment) -> dict[str, object]:
    """One tick as JSON: the exact value of each neuron that is not 0, and any program counter."""
    ratios = moment.activations.ratios().items()
    active = {net.names[neuron]: exact(*ratio) for neuron, ratio in ratios}
    return {"tick": moment.tick, "active": active, **_counter_json(net.read_counter(moment.activations))}


def _counter_json(pc: int | None) -> dict[str, int]:
    return {} if pc is None else {"pc": pc}


def trace_table(
    subject: object, runnable: Runnable, steps: Iterator[Step], width: float = inf
) -> Iterator[Text]:
    """The lines of a table of a run's steps. The first step decides which columns there are.

    `subject` is the machine or net that the user gave, and `runnable` is what ran it. Each stack that a PDA
    names gets columns of its own, and there are then no tapes. A nondeterministic machine is run with a last
    tape of `guesses`, which pick its rules. Its two stacks are left out, since the author wrote none.
    """
    shown = slice(-2 if runnable.guesses else None)
    names = subject.stacks[shown] if isinstance(subject, Pda) else ()
    steps = (step._replace(stacks=step.stacks[shown]) for step in steps)
    # In a plain machine, the state and the symbols lead straight to the rule's line. If rules overlap by
    # guessing, or were generated from other transitions (`origins`) or by macros (`span.context`), a remark
    # gives each rule's place.
    rules = subject.rules if isinstance(subject, Automaton) else ()
    has_other_origins = any(rule.origins or (rule.span and rule.span.context) for rule in rules)
    remarks = bool(runnable.guesses) or has_other_origins
    # This loop runs once, or not at all if there are no steps.
    for first in islice(steps, 1):
        counts = ["step"] if first.tick is None else ["step", "tick"]
        if first.parts:
            # An automaton or a grammar is shown in its author's terms, and not as tapes.
            headings = [*counts, *_written_columns(first), "rule"]
            layouts = [partial(_written_rows, reach) for reach in _WRITTEN_REACHES]
        else:
            headings = [*counts, "state" if first.pc is None else "pc", *([] if names else ["tape"])]
            for name in filter(None, names or SIDES):
                headings += [printable(name), "value"] if first.values else [printable(name)]
            layouts = [partial(_step_rows, runnable, names, remarks, reaches) for reaches in _REACHES]
        # Each of a step's values is a numerator and a denominator.
        batches = _batches(chain([first], steps), lambda step: max([d for _, d in step.values], default=1))
        yield from _table(headings, len(counts), batches, layouts, width)


def tick_table(net: ClipNet, moments: Iterable[Moment], width: float = inf) -> Iterator[Text]:
    """The lines of a table that lists the active neurons at each tick, wrapped to `width`."""
    headings = ["tick", "active neurons (1, unless a value is given)"]
    batches = _batches(iter(moments), lambda moment: moment.activations.denominator)
    return _table(headings, 1, batches, [partial(_tick_rows, net, width)], width)


def _counts(step: Step) -> Cells:
    """The first cells of a row: the step's number, and its tick if it has one."""
    return [Text(f"{count:,}") for count in (step.step, step.tick) if count is not None]


def _written_columns(step: Step) -> dict[str, str]:
    """The text of each column by its heading. A grammar has no states, and a universal net shows none."""
    parts = dict(step.parts or {})
    return parts if step.state is None else {"state": step.state, **parts}


def _written_rows(reach: int, step: Step) -> Iterator[Cells]:
    """A step's one row: its counts, its state and `parts`, and its rule. λ stands for an empty text.

    A text is cut to `reach` characters. An output keeps its end, since that is where it grows.
    """
    cells = _counts(step)
    for heading, text in _written_columns(step).items():
        cut = shorten(text[::-1], reach)[::-1] if heading == "output" else shorten(text, reach)
        cells.append(Text(printable(cut) or "λ", "cyan" if heading == "state" else ""))
    yield [*cells, Text(printable(shorten(step.rule.text, 2 * reach)))] if step.rule else cells


def _step_rows(
    runnable: Runnable, names: Sequence[str | None], remarks: bool, reaches: tuple[int, int], step: Step
) -> Iterator[Cells]:
    """A row for each tape, or one for all of a PDA's stacks.

    `names` has a PDA's names for its stacks, and is empty for tapes. With `remarks`, the last row ends in the
    place of the step's rule, and `where` has the values of any macro's variables there. `reaches` is a pair
    from `_REACHES`. `lead` is the counts and the state, which only the first row has.
    """
    tape_reach, stack_reach = reaches

    def cells_of(stack: int) -> Cells:
        """A stack's top symbols, and then its value if the step has values."""
        symbols = _stack(step.stacks[stack], stack_reach, held=stack in runnable.held)
        return [symbols, *(Text(short(*value), "green") for value in step.values[stack : stack + 1])]

    control = printable(shorten(step.state or "" if step.pc is None else f"{step.pc}", 3 * stack_reach + 6))
    lead = [*_counts(step), Text(control, "cyan")]
    remark = []
    if remarks and (rule := step.rule) and rule.path:
        place = f"{rule.path}:{rule.line}" + f", where {rule.where}" * bool(rule.where)
        remark = [Text(printable(place), "dim")]
    if names:
        stacks = (cell for stack, name in enumerate(names) if name for cell in cells_of(stack))
        yield [*lead, *stacks, *remark]
        return
    for left in range(0, len(step.stacks), 2):
        left_stack, right_stack = step.stacks[left : left + 2]
        # The alphabet begins with the blank, which is left out at the tape's ends.
        before, cell, after = around_head(left_stack, right_stack, runnable.alphabet[0], tape_reach)
        label = f"{left // 2 + 1}: " * (len(step.stacks) > 2)
        tape = Text.assemble((label, "dim"), before, (cell, "bold yellow"), after)
        yield [*lead, tape, *cells_of(left), *cells_of(left + 1), *remark * (left == len(step.stacks) - 2)]
        lead = [Text()] * len(lead)


def _stack(symbols: str, reach: int, *, held: bool) -> Text:
    """A stack's top `reach` symbols.

    Some nets keep a stack's top symbol in neurons of its own, so that it is no part of the stack's value. If
    it is `held` like that, it comes first, in brackets.
    """
    top = f"[{printable(symbols[0])}]" if held else ""
    # The slice keeps at least one symbol too many, so that `shorten` ends a deeper stack in an ellipsis.
    return Text.assemble((top, "yellow"), printable(shorten(symbols[held : reach + 2], reach)))


def _tick_rows(net: ClipNet, width: float, moment: Moment) -> Iterator[Cells]:
    """The active neurons, on as many rows as they need."""
    pc = net.read_counter(moment.activations)
    tick, line = Text(f"{moment.tick:,}"), Text.assemble(("" if pc is None else f"pc {pc}", "cyan"))
    # The column of ticks may be as wide as the largest tick in the first batch, which is yet to come.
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
    """The first items together, for the columns to be fitted to, and then the others one at a time.

    If the first item's `denominator` is huge, items are slow to decode, so it is a batch by itself.
    """
    for first in islice(items, 1):
        yield [first, *islice(items, _MEASURED - 1 if denominator(first).bit_length() <= _DEEP else 0)]
    yield from ([item] for item in items)


def _table(
    headings: list[str], numeric: int, batches: Iterator[list[T]], layouts: Sequence[Layout[T]], width: float
) -> Iterator[Text]:
    """The lines of a table, a batch of items at a time. The first `numeric` columns are set flush right.

    Each layout is narrower than the one before. When the rows outgrow `width`, the table starts again with
    its headings, in the next layout.

    A row may end in a remark, which has no column. It goes below the row if it does not fit beside it.
    """
    pending = next(batches, [])
    for layout in layouts:
        # A layout is kept until its rows are too wide. The batch that is `pending` then goes to the next.
        rows, widths = [[Text(heading, "bold") for heading in headings]], [0] * len(headings)
        while pending:
            rows += [row for item in pending for row in layout(item)]
            for row in rows:
                for column, cell in enumerate(row[: len(widths)]):
                    widths[column] = max(widths[column], cell.cell_len)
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
