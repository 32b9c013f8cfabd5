"""The state diagram is measured here, placed by `layout`, and then drawn. Lengths are in points."""

from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from rich.cells import cell_len

from tmnn import limits
from tmnn.diagnostics import counted
from tmnn.levels.diagram import Diagram
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.views.plots.graph import diagram_of
from tmnn.views.plots.layout import Layout, LayoutBox, lay_out
from tmnn.views.plots.style import BLUE, GREY, INK, Sheet

_MOST_RULES_SHOWN = 8
_NAME_SIZE, _RULE_SIZE, _LINE = 9.5, 8, 10.5
_RADIUS, _LOOP, _MARGIN = 14, 20, 30
_FILL, _REJECTING_FILL = "#e4eef9", "#fdebcf"

Point = tuple[float, float]


def draw(sheet: Sheet, machine: Machine | Pda) -> None:
    diagram = diagram_of(machine)
    edges = diagram.arrows
    limits.DRAWN_STATES.enforce(len(diagram.states))
    limits.DRAWN_ARROWS.enforce(len(edges))
    texts = {pair: _lines(sheet, rules) for pair, rules in edges.items()}
    names = {state: sheet.text(label, 24) for state, label in diagram.states.items()}
    widths = {state: max(2 * _RADIUS, _width([name], _NAME_SIZE) + 18) for state, name in names.items()}
    nodes = {state: LayoutBox(width, _RADIUS, _RADIUS) for state, width in widths.items()}
    labels = {}
    for (start, end), lines in texts.items():
        box = LayoutBox(_width(lines, _RULE_SIZE), _LINE * len(lines) + 3)
        if start == end:
            nodes[start].above += _LOOP + box.above
            nodes[start].width = max(nodes[start].width, box.width)
        else:
            labels[start, end] = box
    layout = lay_out(nodes, labels)

    axes = _canvas(sheet, machine.name, diagram, layout)
    for state, box in nodes.items():
        accepts, rejects = state in diagram.accept, state in diagram.reject
        _node(axes, box, widths[state], names[state], accepts, rejects)
    start = next(iter(diagram.states))
    first = nodes[start]
    tip = first.x - widths[start] / 2
    _arrow(axes, Path([(tip - 20, first.y), (tip, first.y)]), INK)
    for (start, end), lines in texts.items():
        if start == end:
            x, y = nodes[start].x, nodes[start].y - _RADIUS
            loop = [(x - 6, y + 1), (x - 22, y - 1.3 * _LOOP), (x + 22, y - 1.3 * _LOOP), (x + 6, y + 1)]
            _arrow(axes, Path(loop, [Path.MOVETO, *[Path.CURVE4] * 3]), GREY)
            y -= _LOOP
        else:
            x, y = labels[start, end].x, labels[start, end].y
            _arrow(axes, _curve(layout, layout.routes[start, end], widths[start], widths[end]), GREY)
        for number, line in enumerate(reversed(lines)):
            axes.text(x, y - 4.5 - _LINE * number, line, size=_RULE_SIZE, ha="center")


def _canvas(sheet: Sheet, name: str | None, diagram: Diagram, layout: Layout) -> Axes:
    width, height = max(400, layout.width + 2 * _MARGIN), layout.height + _MARGIN
    notes = [
        f"{counted(len(diagram.states), 'state')} and {counted(diagram.rules, 'rule')}, as: {diagram.key}"
    ]
    rings = [(diagram.accept, "A double ring accepts."), (diagram.reject, "A dashed ring rejects.")]
    notes.append(" ".join([*(hint for states, hint in rings if states), *diagram.notes]))
    sheet.begin(width / 72, height / 72, name or "The states", notes)
    sheet.figure.set_layout_engine("none")
    axes = sheet.figure.add_axes((0, 0, 1, height / 72 / sheet.figure.get_figheight()))
    left = (layout.width - width) / 2
    axes.set(xlim=(left, left + width), ylim=(height - _MARGIN / 2, -_MARGIN / 2))
    axes.set_axis_off()
    return axes


def _lines(sheet: Sheet, rules: list[str]) -> list[str]:
    if len(rules) > _MOST_RULES_SHOWN:
        rules = [*rules[: _MOST_RULES_SHOWN - 1], f"and {len(rules) - _MOST_RULES_SHOWN + 1:,} more"]
    return [sheet.text(line, 60) for rule in rules for line in _broken(rule)]


def _broken(rule: str) -> list[str]:
    """A long rule takes two lines, so that cutting its reads short does not hide what it does."""
    reads, arrow, effects = rule.rpartition(" → ")
    return [rule] if len(rule) <= 36 else [reads, arrow.lstrip() + effects]


def _width(lines: list[str], size: float) -> float:
    """The font has no CJK, which a viewer will set wider than it measures here."""
    font = FontProperties(size=size)
    return max(
        text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]
        + size / 2 * max(0, cell_len(line) - len(line))
        for line in lines
    )


def _node(axes: Axes, box: LayoutBox, width: float, name: str, accepts: bool, rejects: bool) -> None:
    for inset in [0, 2.5] if accepts else [0]:
        radius, corner = _RADIUS - inset, (box.x - width / 2 + inset, box.y - _RADIUS + inset)
        ring = FancyBboxPatch(corner, width - 2 * inset, 2 * radius, f"round,pad=0,rounding_size={radius}")
        ring.set(fc=_REJECTING_FILL if rejects else _FILL, ec=BLUE, ls="--" if rejects else "-", zorder=2)
        axes.add_artist(ring)
    axes.text(box.x, box.y, name, size=_NAME_SIZE, ha="center", va="center_baseline")


def _curve(layout: Layout, route: list[LayoutBox], start_width: float, end_width: float) -> Path:
    """An edge runs level across each column and bends only between them, so that it passes through no box."""
    start, label, *rest, end = route
    points = _leaving(layout, start, start_width, label)
    if start.column == end.column:  # it turns round under its label
        reach = label.x + label.width / 2
        turn = 3 if end.y > start.y else -3
        side = label.x - layout.widths[label.column] / 2
        points += [(side, label.y + 3 - turn), (reach, label.y + 3 - turn)]
        points += [(reach, label.y + 3 + turn), (side, label.y + 3 + turn)]
    else:
        way = 1 if end.column > start.column else -1
        for box in [label, *rest]:
            points += [(box.x + side * layout.widths[box.column] / 2, box.y) for side in (-way, way)]
    points += reversed(_leaving(layout, end, end_width, route[-2]))
    vertices = points[:1]
    for (x0, y0), (x1, y1) in pairwise(points):
        middle = (x0 + x1) / 2 if x0 != x1 else x0 + 4
        vertices += [(middle, y0), (middle, y1), (x1, y1)]
    return Path(vertices, [Path.MOVETO, *[Path.CURVE4] * (len(vertices) - 1)])


def _leaving(layout: Layout, node: LayoutBox, width: float, towards: LayoutBox) -> list[Point]:
    """From a node's ring to the edge of its column. Edges fan out over the ring, in their own order."""
    way = 1 if towards.column > node.column else -1
    fan = sorted((box for box in node.neighbours if box.column == towards.column), key=lambda box: box.y)
    drop = (fan.index(towards) - (len(fan) - 1) / 2) * min(8, 1.5 * _RADIUS / len(fan))
    on_ring = width / 2 - _RADIUS + (_RADIUS**2 - drop**2) ** 0.5
    beyond = max(on_ring + 7, layout.widths[node.column] / 2)
    return [(node.x + way * reach, node.y + drop) for reach in (on_ring, beyond)]


def _arrow(axes: Axes, path: Path, colour: str) -> None:
    axes.add_artist(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=9, color=colour, lw=0.8))
