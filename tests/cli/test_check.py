import shlex
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tmnn

FLIP = "flip 0 -> 1 R flip\nflip 1 -> 0 R flip\n"
FAILING = FLIP + 'test "01" -> "10"\ntest "0" -> "0"\ntest "1" accepts\n'


@pytest.fixture
def net(cli):
    return tmnn.compile(tmnn.load_machine("increment"))


@pytest.mark.parametrize(("flags", "result", "cases"), [([], "proved", 6), (["--no-proof"], "agreed", None)])
def test_a_compiled_net(cli, net, flags, result, cases):
    tmnn.save_net(net, "net.npz")
    outcome = cli("check", "increment", "net.npz", "--json", *flags)
    assert outcome.code == 0
    assert (outcome.json["result"], outcome.json["cases"]) == (result, cases)
    assert (outcome.json["max_length"], outcome.json["rules_fired"]) == (7, 4)


def test_testing_alone_is_not_called_a_proof(cli):
    assert "not a proof" in cli("check", "increment", "--no-proof").out


def test_either_argument_may_be_stdin(cli, net):
    tmnn.save_net(net, "net.npz")
    assert cli("check", "increment", "-", stdin=Path("net.npz").read_bytes()).code == 0
    assert cli("check", "-", "net.npz", stdin=FLIP).code == 1
    assert cli("check", "-", "-").code == 2


def test_an_edit_is_traced_to_its_neuron_and_rule_and_can_be_repeated(cli, net):
    neuron = "rule.carry[1].from-left.top"
    tmnn.save_net(net.with_bias(neuron, -5), "edited net.npz")
    outcome = cli("check", "increment", "edited net.npz", "--json")
    found = outcome.json["counterexample"]
    assert (outcome.code, outcome.json["result"]) == (1, "differs")
    assert (found["input"], found["neuron"]) == ("1", neuron)
    assert found["line"] == tmnn.load_machine("increment").rules[2].span.line

    again = cli(*shlex.split(found["repeat"])[1:], "--json")
    assert (again.code, again.json["counterexample"]) == (1, found)


def test_a_neuron_is_named_without_a_fresh_compile_to_go_by(cli, net):
    tmnn.save_net(replace(net.with_bias("right.push", "-9/10"), target="home-made"), "net.npz")
    assert (
        cli("check", "increment", "net.npz", "--json").json["counterexample"]["neuron"].startswith("right.")
    )


def test_failed_tests(cli):
    Path("m.tm").write_text(FAILING)
    outcome = cli("check", "m.tm", "--json")
    assert (outcome.code, outcome.json["result"]) == (1, "failed")
    assert [(test["input"], test["line"]) for test in outcome.json["failed_tests"]] == [("0", 4), ("1", 5)]
    assert 'm.tm:4:6: "0" should give "0", but gives "1"' in cli("check", "m.tm").out


def test_a_test_that_never_ends_is_undecided(cli, monkeypatch):
    monkeypatch.setattr("tmnn.checking.checker.STEPS_FOR_A_TEST", 100)
    outcome = cli("check", "-", "--json", stdin='p _ -> _ S p\ntest "" accepts')
    assert (outcome.code, outcome.json["result"], len(outcome.json["unfinished_tests"])) == (
        3,
        "undecided",
        1,
    )


def test_the_timeout(cli):
    outcome = cli("check", "increment", "--timeout", 0)
    assert outcome.code == 3
    assert outcome.out.startswith("undecided: not proved, since the proof ran out of time")


def test_a_kind_of_net_that_the_proof_does_not_cover(cli, net):
    tmnn.save_net(replace(net, readout=None), "net.npz")
    assert cli("check", "increment", "net.npz", "--no-proof").code == 0
    outcome = cli("check", "increment", "net.npz")
    assert (outcome.code, outcome.out[:9], "--no-proof" in outcome.out) == (3, "undecided", True)
    assert "does not say where steps begin" in outcome.out


@pytest.mark.parametrize(
    "arguments",
    [
        ["increment", "--no-proof", "--require-proof"],
        ["increment", "bb2", "bb3"],
        ["increment", "--jobs", 2],
        ["increment", "--max-length", 60],
        ["increment", "--input", "2"],
        ["--all", "."],
        ["--all", "-"],
    ],
)
def test_bad_usage(cli, arguments):
    outcome = cli("check", *arguments)
    assert (outcome.code, outcome.out) == (2, "")


class TestAll:
    @pytest.fixture(autouse=True)
    def folder(self, cli):
        files = {
            "a.tm": FLIP,
            "b <\x1b&>.tm": "flip 0 -> 1 X flip",
            "deep/c.TM": FAILING,
            "notes.md": "not a machine",
            ".hidden/d.tm": "nor this",
        }
        for name, text in files.items():
            Path("all", name).parent.mkdir(exist_ok=True, parents=True)
            Path("all", name).write_text(text)

    def test_a_bad_file_does_not_stop_the_rest(self, cli):
        outcome = cli("check", "--all", "all", "bb2", "missing.tm", "--json", "--jobs", 2)
        assert outcome.code == 2
        assert [(Path(line["path"]).name[0], line["result"]) for line in outcome.lines] == [
            ("a", "proved"),
            ("b", "error"),
            ("c", "failed"),
            ("b", "proved"),
            ("m", "error"),
        ]
        assert "`X` is not a move" in outcome.lines[1]["error"]

    def test_the_table_and_the_junit_file(self, cli):
        outcome = cli("check", "--all", "all", "--junit", "report.xml")
        assert [line.split()[0] for line in outcome.out.splitlines()] == [
            "result",
            "proved",
            "error",
            "failed",
        ]
        assert "\x1b" not in outcome.out
        counts = "1 that could not be checked, 1 failing its own test lines"
        assert f"3 machines: 1 with a net proved equal to the machine, {counts}." in outcome.err
        suite = ElementTree.parse("report.xml").find("testsuite")
        assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
        assert [case[0].tag for case in suite] == ["system-out", "error", "failure"]

    def test_options_reach_the_workers(self, cli):
        Path("warns.tm").write_text(FLIP + "lost 0 -> 0 R lost")
        assert cli("check", "--all", "warns.tm", "--json", "--no-proof").json["result"] == "agreed"
        assert cli("check", "--all", "warns.tm", "--json", "--strict").json["result"] == "error"


def test_wildcards_cover_the_one_input_as_they_do_in_run(cli):
    assert cli("check", "-", "--input", "abc", stdin="q _ -> * S h\nq * -> x R q").code == 0
