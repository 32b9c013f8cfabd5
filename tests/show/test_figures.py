"""Figures for lecture notes: the net's diagram, a picture's frame, parts of a run, and TikZ."""

import re
import shutil
import string
import subprocess
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import tmnn
from tmnn.show.plots.options import parse_size

pytest.importorskip("matplotlib")

from tmnn.show.plots.net import columns_of
from tmnn.show.plots.tikz import escaped, state_name

pytestmark = pytest.mark.filterwarnings("error")
needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext"
)

FLIP, INCREMENT = tmnn.load_machine("flip"), tmnn.load_machine("increment")
ODD = r"""name: "50% of $x^2$ & \\input{x} #1 ~ ^^M über 状态"
accept: q_accept
reject: q_r
q0 '#' -> $ R q1
q0 _ -> * L q_accept
q1 '\\'|%|& -> { R "a--b <c> \\end{document}"
q1 _ -> λ L q10
q10 * -> ^ S q_r
"a--b <c> \\end{document}" ~|字|' ' -> '"' L q0
"""


def words(figure):
    return [text.get_text() for axes in figure.axes for text in axes.texts]


def typeset(name):
    """The text, and the size in points, of the one page that pdfLaTeX makes of a file."""
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", name]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120).stdout
    assert "(1 page," in log.replace("\n", ""), log
    assert not re.search("Overfull|Missing character|Warning", Path(f"{name}.log").read_text("latin-1"))
    text, facts = (
        subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
        for command in (["pdftotext", "-layout", f"{name}.pdf", "-"], ["pdfinfo", f"{name}.pdf"])
    )
    return text, tuple(map(float, re.search(r"Page size: +([\d.]+) x ([\d.]+)", facts).groups()))


@pytest.mark.parametrize(
    ("machine", "options", "headings"),
    [
        (FLIP, {"target": "classic"}, ["F1", "F4", "F3", "F2", "F1"]),
        (tmnn.load_machine("bb2"), {"target": "classic"}, ["F1", "F4", "F3", "F2", "F1"]),
        (FLIP, {"target": "classic", "io": "lines"}, ["tick t", "tick t + 1"]),
        (INCREMENT, {}, ["tick t", "tick t + 1"]),
        (INCREMENT, {"target": "universal"}, ["tick t", "tick t + 1"]),
    ],
)
def test_the_net_has_each_weight_as_one_arrow_and_groups_count_them_all(machine, options, headings):
    net = tmnn.compile(machine, **options)
    weights = [(j, i, weight) for i, row in enumerate(net.port.rows(net)) for j, weight in row.items()]
    found, columns = columns_of(net, None, by_groups=False)
    arrows = [(arrow, node) for column in columns for node in column for arrow in node.arrows]
    drawn = [(*a.source.neurons, *node.neurons, Fraction(a.label.replace("−", "-"))) for a, node in arrows]
    assert (found, sorted(drawn)) == (headings, sorted(weights))
    groups = [node for column in columns_of(net, None, by_groups=True)[1][1:] for node in column]
    assert sum(int(arrow.label) for node in groups for arrow in node.arrows) == len(weights)
    assert sorted(neuron for node in groups for neuron in node.neurons) == list(range(len(net.names)))


def test_a_run_of_an_automaton_names_its_transitions_and_hides_the_guesses():
    figure = tmnn.plot(tmnn.parse_machine("S -> a S b | ε", format="cfg"), input="ab", state=True)
    assert [axes.get_title("left") for axes in figure.axes] == ["input", "rule", "stack"]
    assert {"S → a S b", "S → ε"} <= set(words(figure))


def test_a_tick_shows_the_values_that_trace_does():
    figure = tmnn.plot(tmnn.compile(FLIP, target="classic"), input="1011", kind="net", tick=3)
    values = [word for word in words(figure) if " = " in word and not word.startswith("b = ")]
    assert values == ["state.go = 1", "out.push0 = 1/4", "in.pop = 31/64"]


@pytest.mark.parametrize(("tick", "bits"), [(0, ""), (2, "0"), (3, "")])
def test_a_tick_shows_what_the_input_lines_brought(tick, bits):
    figure = tmnn.plot(tmnn.compile(FLIP, target="classic", io="lines"), input="10", kind="net", tick=tick)
    shown = [word for word in words(figure) if word.startswith("line.") and " = " in word]
    assert shown == [label for bit in bits for label in ("line.valid = 1", f"line.data[{bit}] = 1")]


def test_a_large_net_is_drawn_by_groups_and_says_so():
    figure = tmnn.plot(tmnn.load_machine("rogozhin"), kind="net", tick=5)
    assert any("group of neurons" in text.get_text() for text in figure.texts)
    assert words(figure).count("1 of 39 neurons") == 2


def test_a_width_alone_keeps_the_shape_and_a_title_lies_within_a_height():
    natural, narrow = (tmnn.plot(INCREMENT, kind="states", bare=True, size=size) for size in (None, "3"))
    assert narrow.get_size_inches() == pytest.approx(natural.get_size_inches() * 3 / natural.get_figwidth())
    titled = tmnn.plot(INCREMENT, size="6x4")
    assert (list(titled.get_size_inches()), bool(titled.texts)) == ([6, 4], True)
    assert parse_size(" 72PT × 50.8 mm") == pytest.approx((1, 2))


def test_a_bare_picture_still_tells_what_is_sampled(cli):
    assert "Sampled: one step in 9" in cli("plot", "bb5", "--max-steps", 5000, "--bare", "-o", "x.svg").err
    assert "Sampled" not in Path("x.svg").read_text()


def test_a_run_from_a_later_step_is_the_end_of_the_whole_run():
    whole, end = (tmnn.plot(INCREMENT, input="111", state=True, first=first) for first in (0, 3))
    assert np.array_equal(whole.axes[0].images[0].get_array()[3:], end.axes[0].images[0].get_array())
    boxes = [[box.get_xy() for box in figure.axes[0].patches] for figure in (whole, end)]
    assert boxes[0][6:] == boxes[1]
    states = [step.state for step in tmnn.trace(INCREMENT, "111")]
    assert [text.get_text() for text in end.axes[1].texts] == states[3:]


def test_on_a_logarithmic_axis_each_dot_lies_at_its_step_and_in_its_state():
    machine = tmnn.load_machine("bb5")
    tape, states = tmnn.plot(machine, max_steps=3000, log_time=True, state=True).axes
    assert [label.get_text() for label in tape.get_yticklabels()] == ["0", "1", "10", "100", "1,000"]
    assert tape.get_yticks() == pytest.approx(np.log1p([0, 1, 10, 100, 1000]))
    names, (dots,) = [label.get_text() for label in states.get_xticklabels()], states.lines
    early = list(zip(dots.get_xdata(), dots.get_ydata(), strict=True))[:60]
    expected = [(step.state, step.step) for step in islice(tmnn.trace(machine), 60)]
    assert [(names[x], round(np.expm1(y))) for x, y in early] == expected
    assert len(dots.get_xdata()) < 600


def test_the_head_of_a_net_of_bits_is_the_top_of_its_right_stack():
    (axes,) = tmnn.plot(tmnn.compile(FLIP, target="classic"), input="101", first=1).axes
    assert [box.get_x() + 0.5 for box in axes.patches[::2]] == [1, 2, 3, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--size wide", "is not a size"),
        ("--size 500", "from 1 to 100 inches"),
        ("--size 1x1", "no room"),
        ("--size 1x1 --bare", "no room"),
        ("--from 99", "its last is 2"),
        ("--kind net --tick 99", "its last is 5"),
        ("--from 2 --max-steps 1", "raise --max-steps"),
        ("--kind net --tick 5 --max-steps 1", "raise --max-steps"),
        ("--tick 1", "use --kind net"),
        ("--kind net --state", "only for --kind spacetime"),
        ("--kind net --max-steps 5", "does not apply"),
        ("--state --target universal", "does not show the machine's state"),
        ("--kind stacks -o x.tex", "end its name in .svg"),
        ("--target transformer -o x.tex", "end its name in .svg"),
        ("--kind states --size 5 -o x.dot", "has no size"),
    ],
)
def test_what_cannot_be_drawn_is_refused_and_writes_nothing(cli, tmp_path, options, message):
    outcome = cli("plot", "increment", "-o", "x.svg", *options.split())
    assert (outcome.code, message in outcome.err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_diagram_too_long_for_tex_is_refused(cli):
    symbols = [chr(0x100 + number) for number in range(42)]
    rules = "".join(f"q {a},{b} -> {b},{a} R,R q\n" for a in symbols for b in symbols)
    done = cli("plot", "-", "--kind", "states", "-o", "x.tex", stdin=rules)
    assert "16,000 points" in done.err


def test_labels_are_a_textbooks(cli):
    cli("plot", "-", "--kind", "states", "-o", "x.tex", stdin="q0 _ -> 1 R q_12\nq0 0|1 -> * L q0")
    labels = re.findall(r"[])] \{(.*)\}(?:;| \()", Path("x.tex").read_text("ascii"))
    assert {"$q_{0}$", "$q_{12}$", r"$\square$ $\to$ 1, R", r"0$\vert$1 $\to$ L"} <= set(labels)
    assert [state_name(name) for name in ("q_accept", "p'", "a_b%")] == [
        r"$q_{\mathrm{accept}}$",
        "$p'$",
        r"a\_b\%",
    ]


@pytest.mark.parametrize("option", ["--kind=states", "--state"])
def test_states_that_subscripts_would_confuse_keep_their_names(cli, option):
    cli("plot", "-", option, "-o", "x.tex", stdin="q1 _ -> 1 R q_1")
    assert {"q1", r"q\_1"} <= set(re.findall(r"[])] \{(.*)\}(?:;| \()", Path("x.tex").read_text("ascii")))


@needs_latex
@pytest.mark.usefixtures("cli")
def test_latex_sets_every_character_that_is_not_spelled_out():
    everything = "".join(map(chr, range(0x2600)))
    kept = [char for char in everything if not escaped(char).startswith("$\\backslash$") or char == "\\"]
    assert set(string.punctuation + "éüßλ□") <= set(kept)
    body = " ".join(map(escaped, kept))
    Path("all.tex").write_text(
        r"\documentclass{article}\usepackage{amssymb}\begin{document}\raggedright "
        rf"{body}\end{{document}}",
        "ascii",
    )
    # The text font draws `_` as a rule, and quotation marks curled.
    assert set(string.punctuation) - set(typeset("all")[0]) <= set("_`'*")


@needs_latex
def test_a_users_text_is_set_as_it_stands(cli):
    cli("plot", "-", "--kind", "states", "-o", "odd.tex", stdin=ODD)
    text = "".join(typeset("odd")[0].split())
    for piece in [r"50%of$x^2$&\input{x}#1~^^M", r"\u72b6\u6001", r"a--b<c>\end{document}", "#→$,R", "→λ,L"]:
        assert piece in text
    cli("plot", "-", "--input", "#%~", "--state", "--bare", "-o", "run.tex", stdin=ODD)
    assert r"\end{document}" in typeset("run")[0]


@needs_latex
@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("flip --kind net --target classic --input 1011 --tick 3", "in.pop = 31/64"),
        ("rogozhin --kind net", "39 neurons"),
        ("brackets --kind states", "push input.top"),
        ("addition3 --input 1+1 --state", "carry1"),
        ("bb5 --max-steps 3000 --log-time", "A column blends"),
    ],
)
def test_each_kind_compiles_to_one_page_of_the_size_asked_for(cli, options, shown):
    assert cli("plot", *options.split(), "--size", "7x6", "-o", "figure.tex").code == 0
    text, size = typeset("figure")
    assert shown in text
    assert size == pytest.approx((7 * 72, 6 * 72), abs=0.5)


@needs_latex
def test_diagrams_fit_an_article_and_a_state_can_be_moved_by_hand(cli):
    """Each figure is a group of its own, and the document does not load the library."""
    ring = "".join(
        f"state{n} a|b -> * R state{(n + 1) % 16}\nstate{n} _ -> 1 L state{n}\n" for n in range(16)
    )
    cli("plot", "-", "--kind", "states", "--bare", "-o", "ring.tex", stdin=ring)
    cli("plot", "palindrome", "--kind", "states", "-o", "titled.tex")
    code = Path("ring.tex").read_text("ascii")
    assert len(re.findall(r"\\node\[state.*\] \(state\d+\) at", code)) == 16
    assert len(re.findall(r"\\path\[->\] \(state\d+\) edge[^()]*\(state\d+\);", code)) == 32
    Path("moved.tex").write_text(re.sub(r"\(state3\) at \(.*?\)", "(state3) at (150,-40)", code))
    figures = "".join(
        rf"\begin{{center}}\input{{{name}}}\end{{center}}" for name in ("ring", "titled", "moved")
    )
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{tikz}\textheight=200cm\paperheight=210cm\pdfpageheight=210cm"
        rf"\begin{{document}}{figures}\end{{document}}"
    )
    assert typeset("paper")[0].count("state15") == 2


@needs_latex
def test_figures_can_be_read_into_a_document_that_loads_only_tikz(cli):
    cli("plot", "increment", "--kind", "states", "--bare", "--size", "8cm", "-o", "states.tex")
    cli("plot", "increment", "--input", "10", "--state", "--bare", "-o", "run.tex")
    Path("notes.tex").write_text(
        r"\documentclass{article}\usepackage{tikz}\begin{document}"
        r"Before\par\input{states}\par\input{run}\par After\end{document}"
    )
    text, _ = typeset("notes")
    assert re.search(r"Before.*0\|1 → R.*step +state.*3 +carry +1 +0.*After", text, re.DOTALL)
    assert "realtime" not in text


def test_a_bare_diagram_may_shrink_to_less_than_a_words_width(cli):
    symbols = [chr(0x100 + number) for number in range(30)]
    rules = "".join(f"q {a},{b} -> {b},{a} R,R q\n" for a in symbols for b in symbols)
    assert cli("plot", "-", "--kind", "states", "--bare", "-o", "x.tex", stdin=rules).code == 0
