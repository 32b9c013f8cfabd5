"""The state diagram is measured here, placed by `layout`, and then drawn. Lengths are in points."""

from itertools import pairwise

from tmnn import limits
from tmnn.diagnostics import counted
from tmnn.machine.automaton import Diagram
from tmnn.machine.pda import Pda
from tmnn.machine.turing import Machine
from tmnn.show.plots.graph import diagram_of
from tmnn.show.plots.layout import Layout, LayoutBox, lay_out
from tmnn.show.plots.style import BLUE, GREY, INK, Pen, Point, straight, width_of
from tmnn.show.plots.tikz import subscripts_are_distinct

_MOST_RULES_SHOWN = 8
_NAME_SIZE, _RULE_SIZE, _LINE = 9.5, 8, 10.5
_RADIUS, _LOOP, _MARGIN = 14, 20, 30
_FILL, _REJECTING_FILL = "#e4eef9", "#fdebcf"


def draw(pen: Pen, machine: Machine | Pda) -> None:
    diagram = diagram_of(machine, textbook=pen.textbook)
    edges = diagram.arrows
    limits.DRAWN_STATES.enforce(len(diagram.states))
    limits.DRAWN_ARROWS.enforce(len(edges))
    texts = {pair: _lines(pen, rules) for pair, rules in edges.items()}
    names = {state: pen.text(label, 24) for state, label in diagram.states.items()}
    # TeX sets a name such as q10 with a subscript, which leaves it narrow enough for a circle.
    subscripts = pen.textbook and subscripts_are_distinct(names.values())
    spare = 6 if subscripts else 18
    widths = {state: max(2 * _RADIUS, width_of([name], _NAME_SIZE) + spare) for state, name in names.items()}
    nodes = {state: LayoutBox(width, _RADIUS, _RADIUS) for state, width in widths.items()}
    labels = {}
    for (start, end), lines in texts.items():
        box = LayoutBox(width_of(lines, _RULE_SIZE), _LINE * len(lines) + 3)
        if start == end:
            nodes[start].above += _LOOP + box.above
            nodes[start].width = max(nodes[start].width, box.width)
        else:
            labels[start, end] = box
    layout = lay_out(nodes, labels)
    for box in {*nodes.values(), *(box for route in layout.routes.values() for box in route)}:
        box.x, box.y = box.x + _MARGIN, box.y + _MARGIN / 2

    pen.begin(
        layout.width + 2 * _MARGIN, layout.height + _MARGIN, machine.name or "The states", _notes(diagram)
    )
    start = next(iter(diagram.states))
    tip = nodes[start].x - widths[start] / 2, nodes[start].y
    pen.arrow(straight((tip[0] - 20, tip[1]), tip), INK)
    for (start, end), lines in texts.items():
        if start == end:
            x, y = nodes[start].x, nodes[start].y - _RADIUS
            pen.arrow(
                [(x - 6, y + 1), (x - 22, y - 1.3 * _LOOP), (x + 22, y - 1.3 * _LOOP), (x + 6, y + 1)], GREY
            )
            y -= _LOOP
        else:
            x, y = labels[start, end].x, labels[start, end].y
            pen.arrow(_curve(layout, layout.routes[start, end], widths[start], widths[end]), GREY)
        for number, line in enumerate(reversed(lines)):
            pen.write((x, y - 7 - _LINE * number), line, _RULE_SIZE)
    for state, box in nodes.items():
        _node(pen, box, widths[state], state in diagram.accept, state in diagram.reject)
        pen.write((box.x, box.y), names[state], _NAME_SIZE, state=subscripts)


def _notes(diagram: Diagram) -> list[str]:
    sizes = f"{counted(len(diagram.states), 'state')} and {counted(diagram.rules, 'rule')}"
    rings = [(diagram.accept, "A double ring accepts."), (diagram.reject, "A dashed ring rejects.")]
    return [f"{sizes}, as: {diagram.key}", " ".join([*(hint for has, hint in rings if has), *diagram.notes])]


def _lines(pen: Pen, rules: list[str]) -> list[str]:
    if len(rules) > _MOST_RULES_SHOWN:
        rules = [*rules[: _MOST_RULES_SHOWN - 1], f"and {len(rules) - _MOST_RULES_SHOWN + 1:,} more"]
    return [pen.text(line, 60) for rule in rules for line in _broken(rule)]


def _broken(rule: str) -> list[str]:
    """A long rule takes two lines, so that cutting its reads short does not hide what it does."""
    reads, arrow, effects = rule.rpartition(" → ")
    return [rule] if len(rule) <= 36 else [reads, arrow.lstrip() + effects]


def _node(pen: Pen, box: LayoutBox, width: float, accepts: bool, rejects: bool) -> None:
    for inset in [0, 2.5] if accepts else [0]:
        radius, fill = _RADIUS - inset, _REJECTING_FILL if rejects else _FILL
        pen.box((box.x, box.y), (width - 2 * inset, 2 * radius), radius, fill, BLUE, dashed=rejects)


def _curve(layout: Layout, route: list[LayoutBox], start_width: float, end_width: float) -> list[Point]:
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
    return vertices


def _leaving(layout: Layout, node: LayoutBox, width: float, towards: LayoutBox) -> list[Point]:
    """From a node's ring to the edge of its column. Edges fan out over the ring, in their own order."""
    way = 1 if towards.column > node.column else -1
    fan = sorted((box for box in node.neighbours if box.column == towards.column), key=lambda box: box.y)
    drop = (fan.index(towards) - (len(fan) - 1) / 2) * min(8, 1.5 * _RADIUS / len(fan))
    on_ring = width / 2 - _RADIUS + (_RADIUS**2 - drop**2) ** 0.5
    beyond = max(on_ring + 7, layout.widths[node.column] / 2)
    return [(node.x + way * reach, node.y + drop) for reach in (on_ring, beyond)]
