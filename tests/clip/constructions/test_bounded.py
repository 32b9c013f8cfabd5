import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import machines, pdas, words
from tmnn.clip.floats.exactness import ANY_DEPTH, safe_depth


def bounded(name):
    return tmnn.compile(tmnn.load_machine(name), target="bounded")


@settings(max_examples=30)
@given(machine=machines() | pdas(), data=st.data())
def test_random_machines(machine, data):
    start = {
        "input": data.draw(words(machine, longest=30)),
        "head": data.draw(st.integers(0, 20)),
        "tapes": {tape: data.draw(words(machine)) for tape in range(2, machine.tapes + 1)},
        "max_steps": 40,
    }
    result = tmnn.run(tmnn.compile(machine, target="bounded"), **start)
    assert replace(result, ticks=None) == tmnn.run(machine, **start, direct=True)
    assert result.ticks == 2 * result.steps + (3 if result.verdict == "limit" else 5)


@pytest.mark.parametrize("symbols", [2, 30, 130])
def test_no_activation_needs_more_than_a_float32_has(symbols):
    alphabet = "".join(chr(0x4E00 + number) for number in range(symbols))
    machine = tmnn.parse_machine("on _ -> _ L back\non * -> * R on\nback _ -> _ R done\nback * -> * L back")
    net = tmnn.compile(machine, target="bounded", symbols=alphabet)
    word = (alphabet[::-1] * 30)[:40]
    assert tmnn.run(net, word).output == word
    assert max(x.denominator for _, active in tmnn.trace_neurons(net, word) for x in active.values()) <= 2**18


def test_the_file_and_the_two_rules_of_a_module_are_enough(tmp_path):
    """In float32, with nothing of tmnn's."""
    tmnn.save_net(bounded("bb5"), tmp_path / "net.npz")
    file = np.load(tmp_path / "net.npz")
    meta, names = json.loads(file["meta"].item()), file["names"].tolist()
    w = np.zeros((len(names), len(names)), np.float32)
    w[file["w_row"], file["w_col"]] = file["w_num"] / file["w_den"]
    b, x = ((file[f"{name}_num"] / file[f"{name}_den"]).astype(np.float32) for name in ("b", "x0"))
    blanks = sum(4.0**-place for place in range(1, meta["memory"]["chunk"] + 1))
    modules = {}
    for side, module in meta["memory"]["modules"][0].items():
        modules[side] = names.index(module["push"]), names.index(module["pop"]), []
        x[[meta["tapes"][0][side][0], modules[side][1]]] = blanks

    for _ in range(2 * 4146 + 3):
        x = np.clip(w @ x + b, 0, 1)
        for push, pop, stored in modules.values():
            if x[push] > 0:
                stored.append(x[push])
                x[push] = 0
            if x[pop] == 0:
                x[pop] = stored.pop() if stored else blanks

    _, pop, stored = modules["left"]
    left = ""
    for value in [x[meta["tapes"][0]["left"]].sum(), x[pop], *reversed(stored)]:
        while value:
            digit, value = divmod(value * 4, 1)
            left += {1: "0", 3: "1"}[digit]
    expected = next(tmnn.trace(tmnn.load_machine("bb5"), first=4146)).stacks[0].rstrip("0")
    assert (x.dtype, left.rstrip("0")) == (np.float32, expected)
    assert len(expected) > 3 * meta["memory"]["chunk"]


def test_it_holds_still_from_its_halt():
    net = bounded("increment")
    ticks = tmnn.run(net, "1" * 12).ticks
    at_halt, later = islice(tmnn.trace_neurons(replace(net, halts=()), "1" * 12), ticks, ticks + 2)
    assert at_halt[1] == later[1]


def test_the_commands(cli):
    assert cli("compile", "addition3", "--target", "bounded", "-o", "net.npz").code == 0
    checked = cli("check", "addition3", "net.npz", "--json", "--max-length", 2).json
    assert (checked["result"], checked["exact_in_float32"]) == ("proved", True)
    assert cli("check", "increment", "net.npz").code == 1
    assert cli("inspect", "net.npz", "--json").json["chunk"] == 6
    steps = cli("trace", "increment", "--target", "bounded", "--input", "1" * 20, "--json").lines
    assert steps[20]["stacks"] == [{"left": "1" * 20, "right": "_"}]


@pytest.mark.parametrize("symbols", [1, 3, 7, 15, 31, 63, 127, 128])
def test_float32_is_safe_at_any_depth_in_every_base(symbols):
    alphabet = "".join(chr(0x4E00 + number) for number in range(symbols))
    net = tmnn.compile(
        tmnn.parse_machine("on _ -> _ L done\non * -> * R on"), target="bounded", symbols=alphabet
    )
    assert safe_depth(net, "float32") == ANY_DEPTH
