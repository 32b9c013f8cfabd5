"""The table of targets is true, and a new row is all that a new target needs."""

import ast
import json
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import tmnn
from tests.targets import toy
from tmnn.api.runner import Runner
from tmnn.api.running import runnable
from tmnn.targets.table import TARGETS, Build, Feature

ROOT = Path(__file__).parents[2]
MANUAL = runpy.run_path(ROOT / "docs" / "write_targets.py")
# A machine small enough for every target to export.
TINY = "p * -> * S q\nsymbols: 1"

each_target = pytest.mark.parametrize("name", TARGETS)


@each_target
def test_every_target_runs_traces_checks_and_is_saved_from_python(name, tmp_path):
    machine = tmnn.load_machine("increment")
    tmnn.save_net(tmnn.compile(machine, target=name), tmp_path / "net.npz")
    model = tmnn.load_net(tmp_path / "net.npz")
    assert (model.target, tmnn.inspect(model)["target"]) == (name, name)
    assert [result.output for result in tmnn.run_each(model, ["1", "10"])] == ["10", "11"]
    assert [step.stacks[0].rstrip("_") for step in tmnn.trace(model, "10", last=2)] == ["", "1", "01"]
    proved = Feature.PROOF in TARGETS[name].features
    assert tmnn.check(machine, model, max_length=1, random=0).result == ("proved" if proved else "undecided")


@each_target
@pytest.mark.parametrize(
    ("feature", "command"),
    [
        (Feature.NEURONS, "trace m.tm --neurons"),
        (Feature.NEURONS, "inspect m.tm --equations"),
        (Feature.NEURONS, "run m.tm --engine literal"),
        (Feature.LINES, "compile m.tm --io lines"),
        (Feature.ADVICE, "compile lookup"),
        (Feature.PAGE, "view m.tm"),
        (Feature.PROGRAM, "compile m.tm --emit program"),
    ],
)
def test_a_feature_works_if_the_table_says_so_and_is_refused_if_not(cli, name, feature, command):
    Path("m.tm").write_text(TINY)
    outcome = cli(*command.split(), "--target", name)
    if feature in TARGETS[name].features:
        assert outcome.code == 0
    else:
        assert (outcome.code, f"the target `{name}` has no {feature.value}; use " in outcome.err) == (2, True)


@each_target
def test_the_table_is_right_about_the_kernel_decompiling_and_exports(name):
    model, features = tmnn.compile(tmnn.parse_machine(TINY), target=name), TARGETS[name].features
    job = Runner(model, runnable(Build())).load("1" * 600)
    (run := job.prepared().start(job.stacks)).seek(1, 1)
    assert getattr(run, "is_lifted", False) == (Feature.NATIVE in features)
    for feature, use in [(Feature.RULES, tmnn.decompile), (Feature.EXPORT, tmnn.export)]:
        try:
            use(model)
            refusal = ""
        except tmnn.TmnnError as error:
            refusal = str(error)
        assert (f"has no {feature.value}" in refusal) == (feature not in features)


@pytest.mark.parametrize(
    "arguments",
    ["--emit pda --target bounded", "--emit pda --cells 8", "--cells 8", "--emit program --io lines"],
)
def test_an_option_that_would_do_nothing_is_refused(cli, arguments):
    assert cli("compile", "increment", *arguments.split())[:2] == (2, "")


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
        command = [sys.executable, "-m", "tests.targets.toy", *map(str, arguments)]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)

    net = tmp_path / "net.npz"
    assert call("compile", "increment", "--target", "toy", "--reach", 40, "-o", net).returncode == 0
    assert call("run", net, "--input", "1011").stdout == "1100\n"
    assert "1[0]11" in call("trace", net, "--input", "1011").stdout
    assert json.loads(call("inspect", net, "--json").stdout)["reach"] == 40
    assert call("check", "increment", net).stdout.startswith("undecided")
    assert call("check", "palindrome", "--target", "toy").stdout.startswith("undecided")
    assert call("check", "bb2", net).stdout.startswith("differs")
    assert "the target `toy` has no page" in call("view", net, "-o", tmp_path / "page.html").stderr
    helps = [" ".join(call(command, "--help").stdout.split()) for command in ("run", "view")]
    assert (toy.ROW.summary in helps[0], "--reach N For toy." in helps[0], "toy" in helps[1]) == (
        True,
        True,
        False,
    )
    monkeypatch.setitem(TARGETS, "toy", toy.ROW)
    assert "`--reach`" in MANUAL["table"]()


def trees(*folders):
    return {
        path: ast.parse(path.read_text(encoding="utf-8")) for folder in folders for path in ROOT.glob(folder)
    }


def test_no_general_command_names_a_target():
    """`main` lists the command `ntm`, which trains one, and is not the target of that name.

    `to_torch` has a default of its own.
    """
    strings = {
        (path.name, node.value)
        for path, tree in trees("tmnn/cli/*.py", "tmnn/api/*.py").items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node.value in TARGETS
    }
    assert strings == {("main.py", "ntm"), ("pytorch.py", "bounded")}


def test_no_class_name_has_two_meanings():
    classes = (
        node
        for tree in trees("tmnn/**/*.py").values()
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in Counter(node.name for node in classes).items() if count > 1] == []
