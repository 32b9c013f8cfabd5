"""What the page shows of a net's source: the author's transitions, and their diagram as SVG.

These are only labels. The page lights those that match the state and the symbols which it has decoded.
In the SVG, state n has the class `sn`, and an arrow and a label have `tn` for each transition n of theirs.

The *source* is the machine that the net was compiled from. A *transition* is what its author wrote: a rule,
or an `Origin`, which is an automaton's transition that was translated into rules. `plots/graph.py` has the
whole story. A point is a complex number, x + yi, and a `reach` is half of a box's size.
"""

from collections.abc import Iterable
from html import escape
from typing import Any

from tmnn.diagnostics import printable
from tmnn.machine.automaton import Origin
from tmnn.machine.cases import ANY
from tmnn.machine.machine import AnyMachine
from tmnn.show.plots.graph import Diagram, Label, Transition, diagram_of, transitions_of, written_as
from tmnn.show.plots.layout import lay_out
from tmnn.show.rules import rule_sides


def source_labels(machine: AnyMachine, *, drawn: bool) -> tuple[dict[str, Any], str]:
    """The JSON for scripts/state.js, and the diagram as SVG, which is empty if there is none.

    A rule's `reads` has [stack, symbols, wildcard] for each stack whose top matters, where a wildcard matches
    all but those symbols. Its `shows` has [transition's number, input symbol or "" for any] for each
    transition to light. `variables` pairs a grammar's stand-in characters with their names, and `sets` lists
    the author's states in each state that stands for several.

    A grammar's author drew no states, so it gets no diagram. Nor does a machine that is large or not `drawn`.
    """
    numbers = {transition: number for number, transition in enumerate(transitions_of(machine))}
    # `original` is the automaton or grammar that the rules were translated from, or None.
    original, diagram = machine.original, diagram_of(machine)
    is_grammar = original and original.form == "grammar"
    sets = original.sets if original else {}
    rules = [
        {
            "state": rule.state,
            "next": rule.next,
            "reads": [[n, sorted(r.symbols), r.wildcard] for n, r in enumerate(rule.stack_reads) if r != ANY],
            "shows": [[numbers[transition], symbol] for transition, symbol in written_as(rule, machine)],
        }
        for rule in machine.rules
    ]
    labels = {
        "rules": rules,
        "nondeterministic": machine.nondeterministic,
        "transitions": [list(map(printable, _row(transition, machine))) for transition in numbers],
        "variables": list(original.symbols.items()) if original and is_grammar else None,
        "sets": [[name, list(map(printable, states))] for name, states in sets.items()],
        "states": list(map(printable, diagram.states)),
    }
    return labels, _svg(diagram, numbers) if drawn and diagram.is_small and not is_grammar else ""


def _row(transition: Transition, machine: AnyMachine) -> list[str]:
    """A transition's cells in the page's table: its state, what it reads, an arrow, its action, the next."""
    if isinstance(transition, Origin):
        reads, _, action = transition.label.replace(" -> ", " → ").partition(" → ")
    else:
        reads, action = rule_sides(transition, machine)
    # `shown` gives the name that the author knows a state by, and None for a grammar's states.
    state, following = (machine.lowering.shown(each) or "" for each in (transition.state, transition.next))
    return [state, reads, "→", action, following]


def _svg(diagram: Diagram, numbers: dict[Transition, int]) -> str:
    """The diagram as an SVG element, with its arrows under its states. `numbers` numbers the transitions."""
    layout = lay_out(diagram)

    def classes(labels: Iterable[Label]) -> str:
        """The class `tn` for each transition n that these labels stand for."""
        return " ".join(f"t{numbers[each]}" for label in labels for each in label.transitions)

    # The first arrow points at the start state. Each other has the key (source, target), under which
    # `diagram.arrows` has its labels.
    parts = [_arrow(list(layout.entry_curve), "")]
    for pair, arrow in layout.arrows.items():
        parts.append(_arrow(list(arrow.curve), classes(diagram.arrows[pair])))
        parts += (_text(point, line.text, f"label {classes([line])}") for point, line in arrow.lines_at())
    for number, (state, node) in enumerate(layout.nodes.items()):
        state_classes = f"s{number}" + " rejects" * (state in diagram.reject)
        # `rings` gives a state's outlines, of which an accepting one has two.
        for reach, radius in node.rings(accepts=state in diagram.accept):
            size = f'width="{2 * reach.real:.1f}" height="{2 * reach.imag:.1f}" rx="{radius}"'
            parts.append(f'<rect class="{state_classes}" {_at(node.middle - reach)} {size}/>')
        parts.append(_text(node.middle, node.text, f"s{number}"))
    size = f"--width: {layout.size.real:.0f}; --height: {layout.size.imag:.0f}"
    return f'<svg viewBox="{_points(layout.corner, layout.size)}" style="{size}">{"".join(parts)}</svg>'


def _arrow(curve: list[complex], classes: str) -> str:
    """An SVG path: the Bézier curve of these four points, and an open arrowhead at its end."""
    # `back` is the unit vector from the tip back along the curve. Each barb ends 5 back and 2.5 to one side.
    tip, back = curve[3], (curve[2] - curve[3]) / abs(curve[2] - curve[3])
    head = _points(tip + back * (5 + 2.5j), tip, tip + back * (5 - 2.5j))
    return f'<path class="{classes}" d="M{_points(curve[0])}C{_points(*curve[1:])}M{head}"/>'


def _text(middle: complex, text: str, classes: str) -> str:
    return f'<text class="{classes}" {_at(middle)}>{escape(text)}</text>'


def _at(point: complex) -> str:
    return f'x="{point.real:.1f}" y="{point.imag:.1f}"'


def _points(*points: complex) -> str:
    """Complex points as SVG's list of coordinates, `x y x y`."""
    return " ".join(f"{point.real:.1f} {point.imag:.1f}" for point in points)
