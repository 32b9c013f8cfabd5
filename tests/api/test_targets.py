"""The table of targets is true, and a new row is all that a new target needs."""

import ast
import json
import runpy
import subprocess
import sys
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

import tmnn
from tests.api import toy
from tmnn import Network
from tmnn.api.targets import TARGETS
from tmnn.model.dissection import Dissectable
from tmnn.model.inputs import Input
from tmnn.model.model import Exportable

ROOT = Path(__file__).parents[2]
MANUAL = runpy.run_path(ROOT / "docs" / "write_targets.py")
# A machine small enough for every target to export.
TINY = "p * -> * S q\nsymbols: 1"

each_target = pytest.mark.parametrize("name", TARGETS)


@each_target
@pytest.mark.parametrize(
    ("needs", "lacking", "command"),
    [
        ([Network], "clip neurons to round or show", "trace m.tm --neurons"),
        ([Network], "clip neurons to round or show", "inspect m.tm --equations"),
        ([Network], "clip neurons to round or show", "run m.tm --engine literal"),
        ([Network | Dissectable], "named neurons to ablate or record", "trace m.tm -o a.npz"),
        ([Network], "page", "view m.tm"),
        ([object, "lines"], "input and output lines", "compile m.tm --io lines"),
        ([object, "advice"], "advice", "compile lookup"),
        ([object, "program"], "program", "compile m.tm --emit program"),
    ],
)
def test_a_command_works_if_the_table_says_so_and_is_refused_if_not(cli, name, needs, lacking, command):
    Path("m.tm").write_text(TINY)
    outcome = cli(*command.split(), "--target", name)
    if MANUAL["has"](TARGETS[name], *needs):
        assert outcome.code == 0
    else:
        assert (outcome.code, f"the target `{name}` has no {lacking}; use " in outcome.err) == (2, True)


@each_target
def test_the_table_is_right_about_the_kernel_decompiling_and_exports(name):
    model = tmnn.compile(tmnn.parse_machine(TINY), target=name)
    lifts = isinstance(model, Network)
    (run := model.start(Input("1" * 600).stacks_for(model))).seek(1, 1)
    assert getattr(run, "is_lifted", False) == lifts
    for works, use in [
        ("rules" in TARGETS[name].traits, tmnn.decompile),
        (lifts, lambda model: tmnn.run(model, engine="fast")),
        (isinstance(model, Exportable), tmnn.export),
    ]:
        if works:
            with (
                suppress(tmnn.TmnnError) if name == "universal" else nullcontext()
            ):  # No float holds a program.
                use(model)
        else:
            with pytest.raises(tmnn.TmnnError, match=f"the target `{name}` has no"):
                use(model)


@pytest.mark.parametrize(
    "arguments",
    ["--emit pda --target bounded", "--emit pda --cells 8", "--cells 8", "--emit program --io lines"],
)
def test_an_option_that_would_do_nothing_is_refused(cli, arguments):
    assert cli("compile", "increment", *arguments.split())[:2] == (2, "")


@pytest.mark.parametrize(
    "command",
    [
        "run increment --direct --cells 8",
        "trace increment --direct --context 64",
        "run --machines - --cells 8",
        "plot increment --kind states --cells 8 -o states.dot",
        "check increment --no-proof --timeout 3",
    ],
)
def test_other_commands_refuse_an_idle_option_too(cli, command):
    assert cli(*command.split(), stdin="1RB1LB_1LA1RZ")[:2] == (2, "")


def test_a_target_s_options_are_taken_wherever_it_is_named(cli):
    options = "increment", "--target", "ntm", "--cells", 4
    assert cli("run", *options, "--input", "1111", "--json").json["verdict"] == "memory"
    assert cli("trace", *options, "--input", "1111").err.startswith("memory: after 3 steps")
    assert cli("inspect", *options, "--json").json["cells"] == 4
    assert cli("check", *options, "--json").json["outgrown"] > 0
    cli("compile", *options)
    assert "already compiled" in cli("run", "increment.npz", "--target", "ntm", "--cells", 9).err


def test_the_manual_has_the_table_as_it_is():
    page = MANUAL["PAGE"].read_text(encoding="utf-8")
    assert MANUAL["with_table"](page) == page, "run docs/write_targets.py"


def test_a_toy_target_needs_only_its_row(tmp_path, monkeypatch):
    def call(*arguments):
        command = [sys.executable, "-m", "tests.api.toy", *map(str, arguments)]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)

    net = tmp_path / "net.npz"
    assert call("compile", "increment", "--target", "toy", "--reach", 40, "-o", net).returncode == 0
    assert call("run", net, "--input", "1011").stdout == "1100\n"
    assert "1[0]11" in call("trace", net, "--input", "1011").stdout
    assert json.loads(call("inspect", net, "--json").stdout)["reach"] == 40
    assert call("check", "increment", net).stdout.startswith("undecided")
    assert call("check", "bb2", net).stdout.startswith("differs")
    assert "the target `toy` has no page" in call("view", net, "-o", tmp_path / "page.html").stderr
    help = " ".join(call("compile", "--help").stdout.split())
    assert (toy.ROW.summary in help, "--reach N For toy." in help) == (True, True)
    monkeypatch.setitem(TARGETS, "toy", toy.ROW)
    assert "`--reach`" in MANUAL["table"]()


def trees(*folders):
    return {
        path: ast.parse(path.read_text(encoding="utf-8")) for folder in folders for path in ROOT.glob(folder)
    }


def test_no_general_command_names_a_target():
    """`main` lists the command `ntm`, which trains one, and is not the target of that name.

    `to_torch` and a plot of attention have defaults of their own.
    """
    strings = {
        (path.name, node.value)
        for path, tree in trees("tmnn/cli/*.py", "tmnn/api/*.py").items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node.value in TARGETS and path.stem not in ("targets", "ntm")
    }
    assert strings == {("main.py", "ntm"), ("exporting.py", "bounded"), ("plotting.py", "transformer")}


def test_no_class_name_has_two_meanings():
    classes = (
        node
        for tree in trees("tmnn/**/*.py").values()
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in Counter(node.name for node in classes).items() if count > 1] == []
