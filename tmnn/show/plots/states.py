"""The state diagram, drawn with a pen or written for TikZ's `automata` library. Both follow `layout`.

`graph.diagram_of` gives the states and the labels, and `layout.lay_out` places them. A point is a complex
number, x + yi, in points, and y grows downwards. A `reach` is half of a box's width + half of its height × i.
"""

import re

from tmnn.machine.machine import AnyMachine
from tmnn.show.plots import layout as measures
from tmnn.show.plots.graph import diagram_of
from tmnn.show.plots.layout import ARTICLE_HEIGHT, ARTICLE_WIDTH, LOOP_SPREAD, SIDES, lay_out
from tmnn.show.plots.style import BLUE, GREY, INK, Sheet
from tmnn.show.plots.tikz import TikzPen, escaped, names_of_states, spelled

_FILL, _REJECTING_FILL = "#e4eef9", "#fdebcf"

# `\usetikzlibrary` would hold only until the end of the figure, and then refuse to load the library for the
# next. So a document that lacks the library has its file read each time, without the others that it asks for.
_LIBRARY = r"""\pgfkeysifdefined{/tikz/state/.@cmd}{}{%
  \makeatletter\def\usetikzlibrary#1{}\input tikzlibraryautomata.code.tex }
% To move a state, change its (x,y), where y grows downwards. Its arrows and their labels follow."""
_STYLES = rf"""\tikzset{{initial text=, initial distance={measures.ENTRY}bp,
  every loop/.style={{distance={measures.LOOP}bp}}, long/.style={{rectangle, rounded corners=%.1fbp}},
  every state/.append style={{minimum size={2 * measures.RADIUS}bp,
    font=\fontsize{{{measures.NAME_SIZE}}}{{12}}\selectfont}},
  rules/.style={{align=center, inner sep={measures.PADDING}bp,
    font=\fontsize{{{measures.LABEL_SIZE}}}{{{measures.LINE}}}\selectfont}}}}"""


def draw(sheet: Sheet, machine: AnyMachine) -> None:
    """Draw the start's arrow, then the labelled arrows, and then the states over them."""
    diagram = diagram_of(machine)
    # `sheet.text` escapes what the font lacks. It is given the whole length, so that it cuts nothing.
    layout = lay_out(diagram, lambda text: sheet.text(text, len(text)))
    sheet.begin_diagram(layout.size, machine.name or "The states", diagram.notes)
    # The pen's points count from the layout's corner.
    sheet.arrow(list(layout.entry_curve - layout.corner), INK)
    for arrow in layout.arrows.values():
        sheet.arrow(list(arrow.curve - layout.corner), GREY)
        for point, line in arrow.lines_at():
            sheet.write(point - layout.corner, line.text, measures.LABEL_SIZE)
    for state, node in layout.nodes.items():
        fill, edge = (_REJECTING_FILL, "--") if state in diagram.reject else (_FILL, "-")
        # A state has one outline, or two if it accepts, and `radius` rounds their corners.
        for reach, radius in node.rings(accepts=state in diagram.accept):
            sheet.box(node.middle - reach - layout.corner, 2 * reach, radius, fill, BLUE, edge)
        sheet.write(node.middle - layout.corner, node.text, measures.NAME_SIZE)


def write_tikz(pen: TikzPen, machine: AnyMachine) -> None:
    """Write a TikZ node for each state, and an edge with its label for each arrow.

    A node has its state's name, if TikZ can take that, and otherwise a number. `look` collects the options of
    a node. An option is multiplied by a condition, so that it is left out where that is false.
    """
    diagram = diagram_of(machine)
    layout = lay_out(diagram, spelled)
    shrink = min(1, ARTICLE_WIDTH / layout.size.real, ARTICLE_HEIGHT / layout.size.imag)
    pen.begin_diagram(layout.size, machine.name or "The states", diagram.notes, shrink)
    pen.lines += [_LIBRARY, _STYLES % (measures.CORNER * pen.scale)]
    names = {s: s if re.fullmatch(r"\w+", s, re.ASCII) else f"state {n}" for n, s in enumerate(layout.nodes)}
    # These are the states' texts in LaTeX, in the order of the nodes.
    texts = names_of_states([node.text for node in layout.nodes.values()])
    # The first node is the start. Its arrow comes from the side `entry`, which `SIDES` names for TikZ.
    for number, (state, node) in enumerate(layout.nodes.items()):
        look = ["state", *[f"initial {SIDES[layout.entry]}"] * (number == 0)]
        look += ["accepting"] * (state in diagram.accept) + ["dashed"] * (state in diagram.reject)
        size = f"minimum width={2 * node.reach.real:.0f}bp, minimum height={2 * node.reach.imag:.0f}bp"
        look += ["long", size] * (not node.is_round)
        at = f"{(node.middle - layout.corner).real:.0f},{(node.middle - layout.corner).imag:.0f}"
        pen.lines.append(f"\\node[{', '.join(look)}] ({names[state]}) at ({at}) {{{texts[number]}}};")
    # An arrow bends left by `angle` degrees, or loops in that direction. Its label lies on one `side` of
    # the point `place`, which runs from 0 to 1 along it. TikZ's default for that is 0.5.
    for (start, end), arrow in layout.arrows.items():
        shape = f"[bend {'left' if arrow.angle > 0 else 'right'}={abs(arrow.angle)}]" * bool(arrow.angle)
        if start == end:
            shape = f"[out={arrow.angle + LOOP_SPREAD}, in={arrow.angle - LOOP_SPREAD}, loop]"
        look = ["rules", SIDES[arrow.side], *[f"pos={arrow.place}"] * int(arrow.place != 0.5)]
        # The braces keep a line that begins with `[` or `*` from being taken for an option of `\\`.
        label = " \\\\{}".join(escaped(line.text) for line in arrow.lines)
        edge = f"edge{shape} node[{', '.join(look)}] {{{label}}}"
        pen.lines.append(f"\\path[->] ({names[start]}) {edge} ({names[end]});")
