import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import tmnn
from tmnn.clip.engines.run import Simulator
from tmnn.model.text import short
from tmnn.show.trace import trace_table

BB5 = "1RB1LC_1RC1RB_1RD0LE_1LA1LD_1RZ0LA"


def test_the_table(cli):
    assert cli("trace", "increment", "--input", "10") == (
        0,
        "step  tick  state  tape   left  value  right  value\n"
        "   0     2  right  [1]0         0      [1]0   3/8\n"
        "   1     3  right  1[0]   1     5/8    [0]    0\n"
        "   2     4  right  10[_]  01    29/64  [_]    0\n"
        "   3     5  carry  1[0]   1     5/8    [0]_   1/8\n"
        "   4     6  done   [1]1         0      [1]1_  41/64\n",
        "accept: state done, 4 steps, 7 ticks\n",
    )


def test_each_tape_has_a_row_and_deep_values_are_marked_as_rounded(cli, samples):
    rows = cli("trace", samples / "split.tm", "--input", "a" * 40, "--from", 20, "--to", 20).out.splitlines()
    assert len(rows) == 4
    assert rows[2].split() == ["2:", f"…{'a' * 14}[_]", "aaaaaaa…", "≈0.3333333", "[_]", "0"]


def test_json(cli):
    line = cli("trace", "increment", "--input", "1011", "--json").lines[2]
    assert line.pop("rule") == {
        "text": "right 0|1 -> * R right",
        "path": "<increment>",
        "line": 7,
        "where": "",
    }
    assert line == {"step": 2, "tick": 4, "state": "right", "stacks": [{"left": "01", "right": "11"}]}


@pytest.mark.parametrize(
    ("options", "steps", "code"),
    [
        ("", range(9), 0),
        ("--from 3 --to 5", range(3, 6), 0),
        ("--to 0", [0], 0),
        ("--from 8", [8], 0),
        ("--from 7 --to 99", [7, 8], 0),
        ("--from 9", [], 0),
        ("--max-steps 8", range(9), 0),
        ("--max-steps 7", range(8), 3),
        ("--max-steps 2 --to 5", range(3), 3),
        ("--max-steps 2 --from 5", [], 3),
        ("--from 2 --to 1", [], 2),
    ],
)
def test_choosing_steps(cli, target, options, steps, code):
    arguments = ["trace", "increment", "--input", "1011", "--target", target, "--json", *options.split()]
    by_step, by_tick = cli(*arguments), cli(*arguments, "--neurons")
    ticks = [line["tick"] for line in by_tick.lines]

    assert [line["step"] for line in by_step.lines] == list(steps)
    assert (by_step.code, by_tick.code, by_tick.err) == (code, code, by_step.err)
    assert {line["tick"] for line in by_step.lines} <= set(ticks)
    assert ticks == (list(range(ticks[0], ticks[-1] + 1)) if steps else [])


def test_a_rejection_exits_1(cli, samples):
    assert cli("trace", samples / "split.tm", "--input", "c").code == 1


def test_neurons_are_the_definition_s_activations_by_name(cli, net_file, target):
    net = tmnn.load_net(net_file(target=target))
    lines = cli("trace", "net.npz", "--input", "1", "--neurons", "--json").lines
    xs = [[Fraction(line["active"].get(name, 0)) for name in net.names] for line in lines]
    assert len(xs) == tmnn.run(net, "1").ticks + 1
    assert xs[1:] == [net.tick(x) for x in xs[:-1]]

    rows = cli("trace", "net.npz", "--input", "1", "--neurons").out.splitlines()[1:]
    assert all(name in row for row, line in zip(rows, lines, strict=True) for name in line["active"])


def test_a_step_past_the_default_limit(cli):
    line = cli("trace", BB5, "--from", 2_000_000, "--to", 2_000_000, "--json").json
    result = tmnn.run(tmnn.load_machine(BB5), max_steps=2_000_000)
    (stacks,) = line["stacks"]
    assert (line["step"], line["state"]) == (2_000_000, result.state)
    assert (stacks["left"][::-1] + stacks["right"]).strip("0") == result.output


def test_the_first_row_of_a_long_tape_does_not_wait_for_later_ones():
    net = tmnn.compile(tmnn.load_machine("increment"))
    steps = tmnn.trace(net, "1" * 20_000)
    next(trace_table(None, Simulator(net), steps))
    assert next(steps).step == 1


def test_values_of_more_than_4300_digits_are_exact(cli):
    first, *_ = cli("trace", "increment", "--input", "1" * 9000, "--to", 0, "--neurons", "--json").lines
    value = Fraction(1, 8) + Fraction(5, 7) * (1 - Fraction(1, 8**9000)) / 8  # a blank of padding, then 1s
    longest = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        assert str(value) in first["active"].values()
    finally:
        sys.set_int_max_str_digits(longest)


@pytest.mark.parametrize("word", ["[/x]", ":x:", "[b]x", "日本語"])
def test_awkward_symbols_and_names_stay_text(cli, word):
    source = f'name: "{word}"\n"{word}" * -> * S "{word}!"'
    header, row, _ = cli("trace", "-", "--input", word, stdin=source).out.splitlines()
    assert row.split()[2:4] == [word, f"[{word[0]}]{word[1:]}"]
    wide = 3 * 3 * (word == "日本語")  # it stands in three columns, with three characters of two cells
    assert row.rindex(" ") + wide == header.rindex(" ")
    assert f"rule.{word}" in cli("trace", "-", "--neurons", stdin=source).out
    assert word in cli("inspect", "-", stdin=source).out


@pytest.mark.parametrize(
    ("ratio", "text"),
    [
        ((-5, 8), "-5/8"),
        ((4**9000 - 1, 4**9000), "≈1.000000"),
        ((1, 2**4_000_000), "≈1.040744e-1204120"),
        ((-(2**4_000_000), 3), "≈-3.202836e+1204119"),
    ],
    ids=range(4),
)
def test_a_value_of_any_size_is_shown_briefly(ratio, text):
    assert short(*ratio) == text


@pytest.mark.parametrize("name", ["realtime", "classic", "bounded"])
@pytest.mark.parametrize("options", [[], ["--neurons", "--to", 12]], ids=["steps", "neurons"])
def test_rows_that_are_read_off_the_tops_of_deep_stacks_are_those_of_the_whole_stacks(cli, name, options):
    """The stacks get long stretches of blanks, with and without a symbol below."""
    Path("wipe.tm").write_text("go 1 -> _ R go\ngo 0 -> 0 R go")
    arguments = (
        "trace",
        "wipe.tm",
        "--target",
        name,
        "--input",
        "1" * 150 + "0" + "1" * 150 + "_" * 140,
        *options,
    )
    assert cli(*arguments, "--engine", "fast") == cli(*arguments, "--engine", "literal")


def test_a_recording_of_deep_stacks_is_the_same_from_either_engine(cli, target):
    cli("compile", "increment", "--target", target)
    for engine in ("fast", "literal"):
        cli("trace", "increment.npz", "--input", "10" * 90 + "111", "--engine", engine, "-o", f"{engine}.npz")
    with np.load("fast.npz") as fast, np.load("literal.npz") as literal:
        assert fast["head"].max() == 183
        assert all(np.array_equal(fast[name], literal[name]) for name in literal)


def test_too_many_ticks_are_refused_before_any_is_recorded(cli, monkeypatch):
    monkeypatch.setattr(
        "tmnn.api.activations.Recording.arrays", lambda *_: pytest.fail("a tick was recorded")
    )
    outcome = cli("trace", "bb5", "--max-steps", 50_000_000, "-o", "t.npz")
    assert (outcome.code, Path("t.npz").exists()) == (2, False)
    assert "1,000,000 ticks" in outcome.err
