"""What a notebook is given to show: a machine's diagram or its rules, and a plot's figure."""

import base64
import io
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tmnn
from tests.stock.trained.nets import flip_flop
from tmnn.api.plotting import KINDS

matplotlib = pytest.importorskip("matplotlib")


@pytest.mark.parametrize(("name", "state"), [("increment", "carry"), ("brackets", "scan")])
def test_a_machine_shows_as_its_diagram(tmp_path, name, state):
    machine = tmnn.load_machine(name)
    shown = machine._repr_mimebundle_(include=None, exclude=None)
    tmnn.plot(machine, tmp_path / "states.svg", kind="states")
    assert shown["image/svg+xml"] == (tmp_path / "states.svg").read_text(encoding="utf-8")
    assert state in [
        text.text for text in ElementTree.fromstring(shown["image/svg+xml"]).findall(".//{*}text")
    ]


def test_a_large_machine_shows_as_its_first_rules():
    machine = tmnn.parse_machine("".join(f"s{state} 1 -> 0 R s{state + 1}\n" for state in range(99)))
    ((kind, text),) = machine._repr_mimebundle_().items()
    lines = text.splitlines()
    assert (kind, lines[1], lines[-2]) == ("text/plain", "  s0 1 -> 0 R s1", "  and 79 more")
    assert lines[-1].startswith("No diagram: the machine is large")


def test_without_matplotlib_it_says_what_to_install(monkeypatch):
    from tmnn.show.plots import states, style

    for module in (states, style):
        monkeypatch.delitem(sys.modules, module.__name__)
        monkeypatch.delattr(module.__name__)
    for name in [name for name in sys.modules if name.partition(".")[0] == "matplotlib"]:
        monkeypatch.setitem(sys.modules, name, None)
    machine = tmnn.load_machine("increment")
    ((kind, text),) = machine._repr_mimebundle_().items()
    assert (kind, "carry 1 -> 0 L carry" in text, "pip install" in text) == ("text/plain", True, True)
    with pytest.raises(tmnn.TmnnError, match="pip install"):
        tmnn.plot(machine)


@pytest.mark.parametrize("kind", KINDS)
def test_with_no_path_each_kind_is_a_figure_that_can_be_bare_and_sized(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tmnn.stock.trained.refuting.LONGEST", 50)
    subject = flip_flop(0.5) if kind == "hidden" else tmnn.parse_machine("a _ -> 1 R b")
    figure = tmnn.plot(subject, kind=kind, bare=True, size="15x10cm")
    assert figure.canvas.manager is None, "pyplot would show it a second time"
    assert (bool(figure.axes), figure.texts, list(Path().iterdir())) == (True, [], [])
    assert figure.get_size_inches() == pytest.approx([15 / 2.54, 10 / 2.54])


@pytest.mark.parametrize("subject", [tmnn.load_machine("bb2"), flip_flop(0.5)], ids=["run", "hidden"])
def test_a_figure_shows_itself(subject, monkeypatch):
    from matplotlib.image import imread

    monkeypatch.setattr("tmnn.stock.trained.refuting.LONGEST", 50)
    shown, _ = tmnn.plot(subject, size="4x3")._repr_mimebundle_()
    assert imread(io.BytesIO(base64.b64decode(shown["image/png"]))).std() > 0.05


def test_a_figure_keeps_names_as_text_when_its_caller_saves_it():
    figure = tmnn.plot(tmnn.parse_machine('"$x^$" 1 -> 0 R "$x^$"'), input="1", kind="neurons")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := io.BytesIO(), format="svg")
    assert "halt.$x^$" in file.getvalue().decode()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"kind": "tape"}, "unknown kind"),
        ({"kind": "weights", "input": "1"}, "shows no run"),
        ({"kind": "states"}, "no rules"),
    ],
)
def test_a_figure_is_refused_as_a_file_is(options, reason):
    with pytest.raises(tmnn.TmnnError, match=reason):
        tmnn.plot(tmnn.compile(tmnn.load_machine("increment")), **options)
