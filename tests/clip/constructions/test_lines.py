import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import machines, pdas, words

IDLE = "start: stop\ninput: a b"


def with_lines(source, target="realtime"):
    return tmnn.compile(tmnn.parse_machine(source), target=target, io="lines")


@pytest.mark.parametrize("target", ["realtime", "classic"])
@settings(max_examples=15)
@given(data=st.data())
def test_random_machines_answer_on_their_lines(target, data):
    machine = data.draw(machines() | pdas())
    word = data.draw(words(machine))
    net = tmnn.compile(machine, target=target, io="lines")
    literal = tmnn.run(net, word, max_steps=20, engine="literal")
    assert replace(literal, ticks=None) == tmnn.run(machine, word, max_steps=20, direct=True)
    assert tmnn.run(net, word, max_steps=20, engine="fast") == literal


@pytest.mark.parametrize("word", ["", "_", "a", "__a_b__", "ab_"])
def test_the_output_has_no_blanks_at_its_ends(target, word):
    assert tmnn.run(with_lines(IDLE, target), word).output == word.strip("_")


def test_time_is_linear_in_input_and_output(target):
    net = with_lines(IDLE, target)
    short, middle, long = (tmnn.run(net, "ab" * length).ticks for length in (10, 20, 60))
    assert (middle - short, long - middle) == (4 * 20, 4 * 80)


def test_the_file_alone_says_how_to_drive_the_net(target, tmp_path):
    """Floats are exact on so short a tape."""
    tmnn.save_net(
        tmnn.compile(tmnn.load_machine("increment"), target=target, io="lines"), tmp_path / "net.npz"
    )
    file = np.load(tmp_path / "net.npz")
    meta, names = json.loads(file["meta"].item()), file["names"].tolist()
    lines = meta["lines"]
    w, u = np.zeros((len(names), len(names))), np.zeros((len(names), len(lines["symbols"]) + 1))
    for matrix, name in [(w, "w"), (u, "u")]:
        matrix[file[f"{name}_row"], file[f"{name}_col"]] = file[f"{name}_num"] / file[f"{name}_den"]
    assert meta["requires"] == ["lines"]
    assert not file["x0_num"].any()

    x, word, output = np.zeros(len(names)), list("1011"), ""
    for _ in range(400):
        signal = np.zeros(u.shape[1])
        if word:
            signal[[0, 1 + lines["symbols"].index(word.pop(0))]] = 1
        previous, x = x, np.clip(w @ x + u @ signal + file["b_num"] / file["b_den"], 0, 1)
        if x[names.index(lines["valid"])]:
            output += next(symbol for symbol, name in lines["data"].items() if x[names.index(name)])
    assert (output, x[names.index(lines["done"])]) == ("1100", 1)
    assert (x == previous).all()


def test_the_commands(cli, target):
    assert cli("compile", "increment", "--io", "lines", "--target", target, "-o", "net.npz").code == 0
    result = cli("run", "net.npz", "--input", "1011", "--json").json
    assert (result["output"], result["steps"]) == ("1100", 8)
    assert [line["step"] for line in cli("trace", "net.npz", "--input", "1011", "--json").lines] == [
        *range(9)
    ]
    ticks = cli("trace", "net.npz", "--input", "1011", "--neurons", "--json").lines
    assert (ticks[0]["active"], ticks[-1]["tick"]) == ({}, result["ticks"])
    assert sum("out.valid" in tick["active"] for tick in ticks) == 4
    assert "line.data[1]" in cli("inspect", "net.npz", "--equations").out

    checked = cli("check", "increment", "net.npz", "--require-proof", "--max-length", 3)
    assert (checked.code, checked.out.split(":")[0]) == (0, "proved")
    assert "cases cover the input lines" in checked.out
    assert cli("run", "net.npz", "--input", "1011", "--head", 2).code == 2


@pytest.mark.parametrize("neuron", ["in.data[1]", "out.data[1]", "out.done", "out.left"])
def test_broken_lines_are_noticed(neuron):
    machine = tmnn.load_machine("increment")
    net = tmnn.compile(machine, io="lines").with_bias(neuron, -5)
    assert tmnn.run(net, "1010", max_steps=50).output != "1011"
    assert tmnn.check(machine, net).result == "differs"


@pytest.mark.parametrize(
    "edit",
    [
        lambda file: file.pop("u_row"),
        lambda file: file.update(u_col=file["u_col"] + 9),
        lambda file: file["meta"]["lines"].update(done="nobody"),
        lambda file: file["meta"]["lines"]["symbols"].pop(),
    ],
)
def test_a_damaged_file_gets_one_line(cli, edit):
    cli("compile", "increment", "--io", "lines", "-o", "net.npz")
    file = dict(np.load("net.npz"))
    file["meta"] = json.loads(file["meta"].item())
    edit(file)
    np.savez("net.npz", **file | {"meta": json.dumps(file["meta"])})
    outcome = cli("run", "net.npz")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
