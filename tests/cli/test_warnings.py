"""What tmnn leaves out, ignores or counts in its own way, it says."""

import json
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import tmnn
from tmnn.diagnostics import needs_extra

FLIP = "flip 0 -> 1 R flip\nflip 1 -> 0 R flip"


def meta_of(path):
    with np.load(path) as file:
        return json.loads(file["meta"].item())


def test_test_lines_for_other_advice_are_not_said_to_have_passed(cli):
    Path("ones.txt").write_text("1" * 40)
    cli("compile", "lookup", "--advice", "ones.txt", "-o", "a.npz")
    outcome = cli("check", "lookup", "a.npz")
    assert (outcome.code, "passed" in outcome.out, "tests:   not run on this net" in outcome.out) == (
        0,
        False,
        True,
    )
    assert outcome.err.startswith("warning: the `test` lines of lookup were not run on a.npz")
    assert cli("check", "lookup", "a.npz", "--json").json["tests_apply"] is False
    assert cli("check", "lookup", "a.npz", "--strict").code == 2
    cli("compile", "lookup", "-o", "own.npz")
    own = cli("check", "lookup", "own.npz")
    assert ("5 test lines passed" in own.out, own.err) == (True, "")


def without_a_state_s_neuron(file):
    file["meta"]["readout"]["states"]["done"] = ["gone"]


@pytest.mark.parametrize("command", [["run"], ["inspect"], ["check", "increment"], ["decompile"]])
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file["meta"].update(activation="sigmoid"), "does not use the key `activation`"),
        (lambda file: file["meta"].update(memory={"chunk": 1}), "does not use the key `memory`"),
        (lambda file: file.update(w_scale=np.ones(3)), "does not use the array `w_scale`"),
        (without_a_state_s_neuron, "names no neuron: `gone`"),
        (lambda file: file["meta"]["halts"][0].update(threshold=0.5), "`threshold` of `meta.halts[0]`"),
        (lambda file: file["meta"]["readout"].update(scale=2), "`scale` of `meta.readout`"),
    ],
    ids=["key", "port", "array", "readout", "key of a halt", "key of the readout"],
)
def test_what_a_weight_file_says_in_vain_gets_a_warning(cli, net_file, command, edit, message):
    first = cli(*command, net_file(edit)).err.splitlines()[0]
    assert (first.startswith("warning: "), message in first) == (True, True)
    assert cli(*command, net_file(edit), "--strict")[:2] == (2, "")


def test_a_compiled_ntm_warns_too(cli):
    cli("compile", "increment", "--target", "ntm", "--cells", 8)
    arrays, meta = dict(np.load("increment.npz")), meta_of("increment.npz")
    np.savez("odd.npz", **arrays | {"meta": json.dumps(meta | {"dropout": 0.5})})
    assert "does not use the key `dropout`" in cli("run", "odd.npz").err
    tmnn.save_net(tmnn.load_net("odd.npz"), "again.npz")
    assert meta_of("again.npz") == meta_of("odd.npz")
    np.savez("odd.npz", **arrays | {"meta": json.dumps(meta | {"requires": ["ntm", "noise"]})})
    assert "it requires `noise`" in cli("run", "odd.npz").err


@pytest.mark.parametrize(
    ("machine", "edit"),
    [
        ("lookup", lambda file: file["meta"].update(requires=["advice"], activation="sigmoid")),
        ("increment", lambda file: file["meta"].update(lines={"latency": 3})),
        ("increment", without_a_state_s_neuron),
    ],
)
def test_saving_keeps_all_of_the_metadata(net_file, tmp_path, machine, edit):
    net = tmnn.load_net(path := net_file(edit, machine))
    assert net.warnings
    tmnn.save_net(net, tmp_path / "again.npz")
    assert meta_of(tmp_path / "again.npz") == meta_of(path)


def test_check_all_takes_jflap_names_what_it_skips_and_says_what_it_proved(cli):
    Path("hand-in").mkdir()
    Path("hand-in/a.jflap").write_text(tmnn.convert(tmnn.parse_machine(FLIP), "jflap").text)
    for name in ("b.mt", "c.utm", "d.in", ".hidden", "__init__.py", "e.pyc"):
        Path("hand-in", name).write_text(FLIP)
    outcome = cli("check", "--all", "hand-in", "hand-in/d.in", "--json")
    assert [Path(row["path"]).name for row in outcome.lines] == ["a.jflap", "d.in"]
    warning, totals = outcome.err.splitlines()
    assert "skipped 2 files in hand-in: hand-in/b.mt, hand-in/c.utm;" in warning
    assert totals.startswith("2 machines: 2 with a net proved equal to the machine.")


@pytest.mark.parametrize("content", [None, b"\xff\xfe", b"PK\3\4", b"p 1 -> nonsense"], ids=range(4))
@pytest.mark.parametrize("many", [[], ["--all"]])
def test_junit_reports_a_lone_file_that_cannot_be_read(cli, content, many):
    if content is not None:
        Path("m.tm").write_bytes(content)
    assert cli("check", *many, "m.tm", "--junit", "report.xml").code == 2
    assert ElementTree.parse("report.xml").getroot().get("errors") == "1"


@pytest.mark.parametrize("count", ["1e3", "1E3", "1,000", "1_000", "0.1e4", "1000.0"])
def test_a_count_may_be_written_as_people_write_it(cli, count):
    assert cli("run", "bb5", "--max-steps", count, "--json").json["steps"] == 1000


@pytest.mark.parametrize("count", ["1,5", "10,00", "1.5", "1e-3", "-1e3", "1e999999999", "nan", "inf", ""])
def test_a_count_that_could_mean_something_else_is_refused(cli, count):
    outcome = cli("run", "bb5", "--max-steps", count)
    assert (outcome.code, "is not a whole number" in outcome.err) == (2, True)


def test_a_missing_extra_s_hint_names_packages_that_pip_finds_anywhere():
    with (
        pytest.raises(
            tmnn.TmnnError, match=r'pip install "gguf>=[\d.]+" "onnx>=[\d.]+" "safetensors>=[\d.]+"$'
        ),
        needs_extra("export"),
    ):
        import no_such_package  # noqa: F401


@pytest.mark.parametrize("command", [["run"], ["run", "--direct"], ["trace"], ["run", "--inputs", "-"]])
def test_stopping_at_a_gap_notes_that_published_counts_are_one_higher(cli, command):
    gap, explicit = (
        cli(*command, machine, stdin="\n\n").err for machine in ("1RB1LB_1LA---", "1RB1LB_1LA1RZ")
    )
    assert ("5 steps" in gap, gap.count("published")) == (True, 1)
    assert ("6 steps" in explicit, "published" in explicit) == (True, False)


@pytest.mark.parametrize("command", ["run", "trace"])
def test_symbols_adds_to_a_machine_s_alphabet_and_the_error_says_so(cli, command):
    Path("flip.tm").write_text(FLIP)
    assert "with --symbols" in cli(command, "flip.tm", "--input", "1x").err
    assert "halt: state flip, 1 step" in cli(command, "flip.tm", "--input", "1x", "--symbols", "x").err
    cli("compile", "flip.tm")
    assert "--symbols does not apply to a weight file" in cli(command, "flip.npz", "--symbols", "x").err


def test_a_trace_of_a_pda_has_its_stacks_names(cli):
    names = [name for name in tmnn.load_machine("brackets").stacks if name]
    heading, *rows = cli("trace", "brackets", "--input", "([])").out.splitlines()
    assert heading.split() == ["step", "tick", "state", names[0], "value", names[1], "value"]
    assert [cell for cell in rows[2].split() if cell.startswith("[")] == ["[]])", "[[](_"]


def test_trace_takes_advice_ablation_and_direct_as_run_does(cli):
    Path("digits.txt").write_text("1101")
    for options in (
        ["lookup", "--input", "11", "--advice", "digits.txt"],
        ["lookup", "--input", "11111", "--advice", "digits.txt"],
        ["lookup", "--input", "11", "--advice", "digits.txt", "--direct"],
        ["increment", "--input", "1", "--ablate", "rule.carry[1].from-left.top", "--max-steps", 20],
        ["increment", "--input", "1" * 300, "--direct"],
    ):
        ran, traced = cli("run", *options), cli("trace", *options)
        assert (traced.code, traced.err) == (ran.code, ran.err)
    steps = cli("trace", "lookup", "--input", "11", "--advice", "digits.txt", "--json").lines
    assert steps[0]["stacks"][1]["right"] == "1101"


def test_a_direct_trace_has_the_net_s_rows_without_ticks_and_values(cli):
    options = "bb5", "--from", 3_000_000, "--to", 3_000_002
    direct, net = (
        [row.split() for row in cli("trace", *options, *more).out.splitlines()] for more in (["--direct"], [])
    )
    assert direct[0] == ["step", "state", "tape", "left", "right"]
    assert [row[:3] for row in direct[1:]] == [[row[0], *row[2:4]] for row in net[1:]]
    assert len(direct) == 4


def test_values_that_look_equal_once_rounded_are_shown_with_their_difference(cli):
    net = tmnn.compile(tmnn.load_machine("increment"))
    tmnn.save_net(net.with_bias("left.keep", net.bias("left.keep") + Fraction(1, 2**40)), "net.npz")
    line = "is ≈0.1250000 at tick 1, where a fresh compile has 1/8, so it is ≈9.094947e-13 too high"
    assert line in cli("check", "increment", "net.npz").out


@pytest.mark.parametrize(
    "call",
    [
        lambda net: tmnn.run(net, ["0"]),
        lambda net: tmnn.run(net, 101),
        lambda net: tmnn.run(net, tapes={1: b"0"}),
        lambda net: list(tmnn.run_each(net, [["0"]])),
        lambda net: tmnn.trace(net, ("0",)),
        lambda net: tmnn.run(net, max_steps=1.5),
        lambda net: tmnn.run(net, head="1"),
        lambda net: net.with_bias("load.1", [1]),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named_at_once(call):
    with pytest.raises(TypeError, match=r"^expected a"):
        call(tmnn.compile(tmnn.load_machine("increment")))


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64, np.int8, np.int64, np.array])
def test_numpy_s_scalars_are_numbers(kind):
    net = tmnn.compile(tmnn.load_machine("increment"))
    edited = net.with_weight(source="load.1", target="load.2", value=kind(1)).with_bias("load.1", kind(0))
    assert edited == net
    assert tmnn.run(edited, "1" * 80, head=np.int64(1), max_steps=1e3).output == "1" + "0" * 80


def test_a_comparison_that_is_too_long_is_refused_before_any_work(cli, samples):
    outcome = cli("ntm", "compare", samples / "ntm-machine-1.npz", "--length", 3, "--length", 500)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)


def test_a_readout_that_is_left_out_gets_only_one_warning(net_file):
    assert len(tmnn.load_net(net_file(without_a_state_s_neuron)).warnings) == 1
