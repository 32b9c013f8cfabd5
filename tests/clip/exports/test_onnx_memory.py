"""The graph of a `bounded` net in onnxruntime, and `feed` and `results` for every kind of graph."""

from dataclasses import replace
from fractions import Fraction
from random import Random

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

import tmnn
from tests.machine.chomsky_tasks import TASKS
from tests.strategies import edited, machines, words

INCREMENT = tmnn.load_machine("increment")
NET = tmnn.compile(INCREMENT, target="bounded")
LONG = "10" + "1" * 40


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    path, options = tmp_path_factory.mktemp("onnx") / "net.onnx", onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1

    def export(net, **keywords):
        exported = tmnn.export(net, path, **keywords)
        session = onnxruntime.InferenceSession(path, options)
        return exported, lambda feed: session.run(None, feed)

    usual = export(NET)  # Opening a graph costs far more than running it, so this one is shared.
    return lambda net, **keywords: usual if net is NET else export(net, **keywords)


def bounded(name):
    return tmnn.compile(tmnn.load_machine(name), target="bounded")


def exact_run(net, word, **options):
    """The graph does not count steps."""
    return replace(tmnn.run(net, word, **options), steps=None)


def by_definition(net, feed, row):
    """A row's last state, modules and ticks, in fractions."""
    x = list(map(Fraction, feed["x0"][row].tolist()))
    stored = [list(map(Fraction, values[values >= 0].tolist())) for values in feed["memory0"][row]]
    tick = 0
    while tick < feed["max_ticks"] and not any(x[halt.neuron] == 1 for halt in net.halts):
        x, tick = net.tick(x), tick + 1
        for stack, (push, pop) in enumerate(net.memory.modules):
            if x[push]:
                stored[stack].append(x[push])
                x[push] = 0
            if not x[pop]:
                x[pop] = stored[stack].pop() if stored[stack] else net.memory.blank_chunk(net, stack)
    return x, stored, tick


def row_of(outputs, row):
    x, memory, ticks = (each[row] for each in outputs)
    return x.tolist(), [values[values >= 0].tolist() for values in memory], ticks


def test_the_command_writes_a_valid_graph_in_float32(cli):
    fields = cli("export", "increment", "--target", "bounded", "-o", "net.onnx", "--json").json
    assert (fields["dtype"], fields["safe_depth"]) == ("float32", None)
    onnx.checker.check_model("net.onnx", full_check=True)
    assert "any length" in cli("export", "increment", "--target", "bounded", "-o", "net.safetensors").err
    assert set(load_file("net.safetensors")) == {"W", "b", "x0"}


@pytest.mark.parametrize("name", TASKS)
def test_the_chomsky_tasks_are_solved(opened, name):
    """`python -m benchmarks onnx` runs every length up to 500."""
    exported, run = opened(bounded(f"chomsky/{name}"))
    longest = 500 if name in ("parity-check", "reverse-string") else 20
    inputs = [TASKS[name].word(Random(length), length) for length in [1, 2, 7, longest]]
    results = exported.results(run(exported.feed(inputs, 10**6)))
    assert exported.dtype == "float32"
    assert [result.output for result in results] == list(map(TASKS[name].answer, inputs))


@pytest.mark.parametrize(("name", "dtype"), [("palindrome2", "float64"), ("reverse", "float32")])
def test_each_row_ends_as_the_exact_engine_does(opened, name, dtype):
    exported, run = opened(net := bounded(name), dtype=dtype)
    inputs = ["", "a", "ab" * 10, "ab" * 6 + "ba" * 6]
    assert exported.results(run(exported.feed(inputs, 10**5))) == [exact_run(net, word) for word in inputs]
    assert exported.results(run(exported.feed([""], 10**5))) == [exact_run(net, "")]


def test_the_head_and_further_tapes_are_loaded(opened):
    exported, run = opened(net := bounded("palindrome2"))
    options = {"head": 17, "tapes": {2: "ba" * 9}}
    assert exported.results(run(exported.feed(["abb" * 9], 999, **options))) == [
        exact_run(net, "abb" * 9, **options)
    ]


def test_a_large_alphabet_fits(opened):
    symbols = "".join(map(chr, range(0x4E00, 0x4E00 + 140)))
    machine = tmnn.parse_machine("go _ -> _ S end\ngo * -> * R go")
    exported, run = opened(tmnn.compile(machine, target="bounded", symbols=symbols))
    assert exported.results(run(exported.feed([symbols], 999)))[0].output == symbols


@pytest.mark.parametrize("ticks", [0, 1, 31, 32, 37, 100])
def test_max_ticks_ends_a_run_which_can_then_go_on(opened, ticks):
    exported, run = opened(NET)
    x, memory, taken = outputs = run(feed := exported.feed([LONG], ticks))
    assert row_of(outputs, 0) == by_definition(NET, feed, 0)
    assert (exported.results(outputs)[0].verdict, taken) == ("limit", ticks)
    (result,) = exported.results(run({"x0": x, "memory0": memory, "max_ticks": np.array(999)}))
    assert (result.output, result.ticks + ticks) == ("11" + "0" * 40, tmnn.run(NET, LONG).ticks)


@pytest.mark.parametrize("name", ["x0", "memory0"])
@pytest.mark.parametrize("value", [1 / 3, 2, -1, np.nan])
def test_a_start_that_is_no_exact_state_gives_nan_in_its_own_row(opened, name, value):
    exported, run = opened(NET)
    feed = exported.feed([LONG, LONG], 999)
    feed[name][(0, 1, 1) if name == "memory0" else (0, NET.index("right.keep"))] = value
    assert [result.verdict for result in exported.results(run(feed))] == ["precision", "accept"]


def test_a_sum_that_is_exact_only_for_one_rule_at_a_time_is_watched(opened):
    net = bounded("chomsky/compute-sqrt")
    crowd = [source for source, weight in net.rows[net.index("right1.shift")].items() if weight == 1]
    exported, run = opened(net)
    for ticks in [1, 64]:
        feed = exported.feed(["100101"] * 2, ticks)
        feed["x0"][0, crowd] = 1
        outputs = run(feed)
        assert (np.isnan(outputs[0]).all(axis=1).tolist(), outputs[2][0]) == ([True, False], 0)


def test_such_a_sum_is_watched_in_the_middle_of_a_block(opened):
    """At tick 1 both added weights act. The sum is clipped to 0 as before, but its terms are too large."""
    net = NET.with_weight(source="load.2", target="left.shift", value=16)
    net = net.with_weight(source="right.guard.full", target="left.shift", value=-64)
    exported, run = opened(net)
    (result,) = exported.results(run(exported.feed([LONG], 32)))
    assert (result.verdict, result.ticks) == ("precision", 1)


@settings(max_examples=6)
@given(st.data(), machines(most_tapes=2), st.integers(30, 110))
def test_random_machines_follow_the_definition(opened, data, machine, ticks):
    exported, run = opened(net := tmnn.compile(machine, target="bounded"))
    outputs = run(feed := exported.feed([data.draw(words(machine, 40)) for _ in range(2)], ticks))
    assert [row_of(outputs, row) for row in (0, 1)] == [by_definition(net, feed, row) for row in (0, 1)]


@settings(max_examples=8)
@given(edited(NET))
def test_an_edited_net_is_refused_or_exact_or_nan(opened, net):
    try:
        exported, run = opened(net)
        feed = exported.feed([LONG], 75)
    except tmnn.TmnnError:
        assume(False)
    outputs = run(feed)
    assume(not np.isnan(outputs[0]).all())  # so that a graph that always gives NaN cannot pass
    assert row_of(outputs, 0) == by_definition(net, feed, 0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("io", ["stacks", "lines"])
def test_feed_and_results_serve_the_other_graphs_too(opened, target, io, dtype):
    exported, run = opened(tmnn.compile(INCREMENT, target=target, io=io), dtype=dtype)
    results = exported.results(run(exported.feed(["", "0", "10"], 500)))
    assert [(result.verdict, result.output) for result in results] == [
        ("accept", w) for w in ["1", "1", "11"]
    ]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda exported: exported.feed([], 9), "at least one word"),
        (lambda exported: exported.feed(["1"], -1), "negative"),
        (lambda exported: exported.feed(["2"], 9), "not in the alphabet"),
        (lambda exported: exported.results([np.zeros((1, len(NET.names)))]), "not the outputs"),
        (lambda exported: exported.x0("1"), "use `feed`"),
        (lambda exported: tmnn.export(NET, layout="torch-rnn"), "has no place for"),
        (lambda exported: tmnn.export(INCREMENT).feed(["1" * 99], 9), "safe depth"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(tmnn.TmnnError, match=message):
        misuse(tmnn.export(NET))
