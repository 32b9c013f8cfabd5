"""What each kind of plot shows, and the files that `tmnn plot` writes."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import tmnn
from tests.stock.trained.nets import last_symbol
from tmnn.api.plotting import KINDS
from tmnn.clip.engines.run import Simulator
from tmnn.clip.floats.exactness import safe_depth
from tmnn.model.inputs import Input
from tmnn.show.plots.sampling import PlottedRun

matplotlib = pytest.importorskip("matplotlib")

from tmnn.show.plots import neurons, precision, spacetime, stacks, style  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error")

ODD = """name: "$x^$ </script>"
blank: .
"$a$"       $ -> '\\\\' R "[/x] & 状态"
"[/x] & 状态" _ -> 字 R "_b\x1b\\"\\\\N"
"""


def scene(machine, word="", steps=1000, **options):
    net = tmnn.compile(tmnn.load_machine(machine), **options)
    return PlottedRun(Simulator(net), Input.of(word).stacks_for(net), steps)


def drawn(draw, shown):
    draw(sheet := style.Sheet("svg"), shown)
    return sheet.figure


def notes(figure):
    return " ".join(text.get_text() for text in figure.texts)


def texts(path):
    return [text.text for text in ElementTree.parse(path).findall(".//{*}text")]


def by_id(axes, name):
    (artist,) = axes.findobj(lambda artist: artist.get_gid() == name)
    return artist


def test_spacetime_paints_each_cell_in_its_legends_colour_and_boxes_the_head():
    figure = drawn(spacetime.draw, scene("increment", "11"))
    (axes,), (legend,) = figure.axes, figure.legends
    keys = zip(legend.legend_handles[1:], legend.get_texts()[1:], strict=True)
    symbols = {patch.get_facecolor()[:3]: text.get_text()[0] for patch, text in keys}
    rows = ["".join(symbols[tuple(pixel)] for pixel in row) for row in axes.images[0].get_array()]
    assert rows == ["___11__"] * 4 + ["___10__", "___00__", "__100__"]
    assert [box.get_x() + 0.5 for box in axes.patches[::2]] == [0, 1, 2, 1, 0, -1, -2]
    assert "Sampled" not in notes(figure)


def test_spacetime_says_when_it_samples_blends_and_meets_the_limit():
    figure = drawn(spacetime.draw, scene("1RA1RA", steps=3000))
    for phrase in ["limit of 3,000 steps", "one step in 6", "blends 4 cells"]:
        assert phrase in notes(figure)
    head = by_id(figure.axes[0], "head")
    assert list(head.get_xdata()) == list(head.get_ydata()) == list(range(0, 3001, 6))


def test_stacks_are_the_numbers_that_a_classic_net_holds():
    shown = scene("increment", "10", target="classic")
    held = [[n / d for n, d in step.values] for step in tmnn.trace(shown.net, "10")]
    assert drawn(stacks.draw, shown).axes[0].collections[-1].get_offsets().tolist() == held


def test_neurons_has_each_activation_in_its_row():
    shown = scene("increment", "1")
    axes = drawn(neurons.draw_activations, shown).axes[0]
    names, image = [label.get_text() for label in axes.get_yticklabels()], axes.images[0].get_array()
    columns = [{n: v for n, v in zip(names, column.filled(0), strict=True) if v} for column in image.T]
    assert columns == [active for _, active in tmnn.trace_neurons(shown.net, "1")]


def test_neurons_says_what_it_leaves_out():
    said = notes(drawn(neurons.draw_activations, scene("bb5", target="classic")))
    assert "Only the first 400 ticks" in said
    assert "neurons that stayed at 0" in said


def test_weights_stand_at_their_source_and_target():
    net = tmnn.compile(tmnn.load_machine("bb2"), target="universal")
    axes = drawn(neurons.draw_weights, net).axes[0]
    names = {label.get_position()[0]: label.get_text() for label in axes.get_xticklabels()}
    found = {tuple(names[at] for at in text.get_position()): text.get_text() for text in axes.texts}
    assert len(found) == net.weight_count
    for (source, target), number in found.items():
        assert number.replace("−", "-") == str(net.weight(source=source, target=target))
    assert len(by_id(axes, "negative").get_offsets()) == sum(number[0] == "−" for number in found.values())


def test_a_large_matrix_is_labelled_by_groups():
    net = tmnn.compile(tmnn.load_machine("addition3"), target="classic")
    labels = [label.get_text() for label in drawn(neurons.draw_weights, net).axes[0].get_yticklabels()]
    assert labels == [f"{group} ({count:,})" for group, count in tmnn.inspect(net)["groups"].items()]


def test_floats_are_exact_within_their_safe_depth_and_fail_in_order():
    shown = scene("bb5")
    depths, logs, _ = precision.measure(shown)
    firsts = [np.isfinite(errors).argmax() for errors in logs.values()]
    assert 0 < firsts[0] < firsts[1] < firsts[2]
    for dtype, first in zip(logs, firsts, strict=True):
        assert max(depths[: first + 1]) > safe_depth(shown.net, dtype)
        assert max(logs[dtype]) == 0
    legend = [text.get_text() for text in drawn(precision.draw, shown).legends[0].get_texts()]
    assert legend == [f"{dtype}: rounds at step {first}" for dtype, first in zip(logs, firsts, strict=True)]


@pytest.mark.parametrize(
    "shown",
    [("bb4", "", {"target": "bounded"}), ("increment", "10", {"io": "lines"})],
    ids=["bounded", "lines"],
)
def test_precision_drives_modules_and_lines(shown):
    machine, word, options = shown
    _, logs, _ = precision.measure(scene(machine, word, **options))
    assert set(logs["float64"]) == {-np.inf}


def test_states_shows_every_state_and_rule(cli):
    assert cli("plot", "increment", "--kind", "states", "-o", "s.svg").code == 0
    rules = ["0|1 → R", "□ → L", "1 → 0, L", "0|□ → 1, L"]
    assert {"right", "carry", "done", *rules} <= set(texts("s.svg"))


@pytest.mark.parametrize("count", [1, 2, 5, 30])
def test_colours_differ_in_grey(count):
    greys = [*map(style.lightness, style.palette(count)), 0.96]
    assert np.diff(greys).min() > 0.5 / max(count, 4)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "hidden"])
def test_odd_names_stay_text_and_settings_neither_count_nor_change(cli, kind):
    Path("odd.tm").write_text(ODD, encoding="utf-8")
    run = [] if kind in ("states", "weights") else ["--input", "$_"]
    # Each step adds tokens to every head's panel, and the first has the odd ones.
    run += ["--max-steps", 1] * (kind == "attention")
    with matplotlib.rc_context({"text.usetex": True}):
        before = dict(matplotlib.rcParams)
        assert cli("plot", "odd.tm", "--kind", kind, "-o", "odd.svg", *run) == (0, "", "wrote odd.svg\n")
        assert dict(matplotlib.rcParams) == before
    shown = texts("odd.svg")
    assert any(text.startswith("$x^$ </script>") for text in shown)
    wanted = {"spacetime": ["字", "\\", "_", "$"], "states": ["$a$", "[/x] & 状态", '_b\\x1b"\\N']}
    assert set(wanted.get(kind, [])) <= set(shown)


def test_a_trained_nets_odd_classes_stay_text_and_settings_neither_count_nor_change(cli, monkeypatch):
    monkeypatch.setattr("tmnn.stock.trained.refuting.LONGEST", 50)
    tmnn.save_net(last_symbol(["$x^$", "</b>&字"]), "odd.npz")
    with matplotlib.rc_context({"text.usetex": True}):
        before = dict(matplotlib.rcParams)
        assert cli("plot", "odd.npz", "--input", "01", "-o", "odd.svg") == (0, "", "wrote odd.svg\n")
        assert dict(matplotlib.rcParams) == before
    assert {"q0 answers $x^$", "q1 answers </b>&字", "input"} <= set(texts("odd.svg"))


def test_a_glyph_that_the_font_lacks_is_spelled_out():
    assert [style.Sheet(format).text("é字") for format in ("svg", "png")] == ["é字", "é\\u5b57"]


@pytest.mark.parametrize(("name", "magic"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_command_and_the_function_write_the_same_bytes(cli, name, magic):
    assert cli("plot", "increment", "--input", "1", "--head", 1, "-o", name).code == 0
    tmnn.plot(tmnn.compile(tmnn.load_machine("increment")), f"again-{name}", "1", head=1)
    data = Path(name).read_bytes()
    assert data.startswith(magic)
    assert data == Path(f"again-{name}").read_bytes()
    assert not re.search(rb"CreationDate|dc:date", data)


def test_dot_needs_no_matplotlib_and_the_rest_say_how_to_get_it(tmp_path):
    (tmp_path / "odd.tm").write_text(ODD, encoding="utf-8")
    script = """import sys; sys.modules["matplotlib"] = None
from tmnn.cli.main import main
print([main(["plot", "odd.tm", "--kind", "states", "-o", name]) for name in ("a.dot", "a.svg")])"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "[0, 2]\n"
    assert 'pip install "matplotlib>=' in done.stderr
    dot = (tmp_path / "a.dot").read_text(encoding="utf-8")
    for line in ['1 [label="[/x] &amp; 状态"]', r'2 [label="_b\\x1b\"\\N"]', '1 -> 2 [label="_ → 字, R"]']:
        assert f"  {line};\n" in dot


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("increment -o old.jpg", "end its name in .svg"),
        ("increment -o old.dot", "end its name in .svg, .png, .pdf or .tex"),
        ("increment --input 2", "not in the alphabet"),
        ("increment --kind weights --input 1", "shows no run"),
        ("lines.npz --kind states", "holds no rules"),
        ("lines.npz", "only one tape's head"),
        ("chain.tm --kind states", "write a .dot file"),
    ],
)
def test_a_refusal_leaves_the_old_file(cli, arguments, message):
    if "lines.npz" in arguments:
        cli("compile", "palindrome2", "--io", "lines", "-o", "lines.npz")
    Path("chain.tm").write_text("".join(f"{n} 1 -> 1 R {n + 1}\n" for n in range(500)))
    Path("old.svg").write_text("old")
    code, _, err = cli("plot", "-o", "old.svg", *arguments.split())
    assert (code, Path("old.svg").read_text()) == (2, "old")
    assert message in err


def test_an_edited_net_that_does_not_decode_still_shows_its_neurons(cli):
    net = tmnn.compile(tmnn.load_machine("increment"))
    tmnn.save_net(net.with_weight(source="right.push", target="right.push", value="1/5"), "bad.npz")
    code, _, err = cli("plot", "bad.npz", "--input", "111", "-o", "a.svg")
    assert (code, Path("a.svg").exists()) == (3, False)
    assert "no longer decodes" in err
    assert cli("plot", "bad.npz", "--input", "111", "--kind", "neurons", "-o", "a.svg").code == 0
