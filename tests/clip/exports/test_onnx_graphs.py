import json
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import edited, machines, words
from tmnn.clip.engines.run import Simulator
from tmnn.model.inputs import Input

each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])

# Walks out over its input's length again and erases it all, so its last state shows nothing deep.
THERE_AND_BACK = """
accept: done
out 1 -> 1 R out
out _ -> 1 R more1
more1 _ -> 1 R more2
more2 _ -> 1 R more3
more3 _ -> 1 R more4
more4 _ -> 1 S back
back 1 -> _ L back
back _ -> _ S done
"""


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    path, options = tmp_path_factory.mktemp("onnx") / "net.onnx", onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1

    def export(net, dtype):
        exported = tmnn.export(net, path, dtype=dtype)
        onnx.checker.check_model(path, full_check=True)
        return exported, onnxruntime.InferenceSession(path, options)

    return export


def compiled(name, **options):
    return tmnn.compile(tmnn.load_machine(name), **options)


def loop(session, rows, max_ticks=10_000):
    (x,) = session.run(None, {"x0": np.stack(rows), "max_ticks": np.array(max_ticks)})
    return x


def exact_state(net, word, **options):
    *_, (_, active) = tmnn.trace_neurons(net, word, **options)
    return [active.get(name, 0) for name in net.names]


def answer(result):
    return result.verdict, result.state, result.tapes


@pytest.mark.parametrize(
    ("name", "dtype", "inputs"),
    [
        ("increment", "float32", ["", "0", "11", "101"]),
        ("increment", "float64", ["", "1", "1011", "111111111"]),
        ("palindrome2", "float32", ["", "ab", "aba"]),
        ("palindrome2", "float64", ["", "abba", "abbb", "ababbaba"]),
        ("brackets", "float64", ["", "(())", "(()"]),
        ("flip", "float32", ["", "0", "1011"]),
        ("bb4", "float64", [""]),
    ],
)
def test_each_row_ends_as_the_exact_engine_does(opened, name, dtype, inputs, target):
    exported, session = opened(net := compiled(name, target=target), dtype)
    x = loop(session, [exported.x0(word) for word in inputs])
    assert x.dtype == dtype
    for word, row in zip(inputs, x, strict=True):
        assert row.tolist() == exact_state(net, word)
        assert answer(exported.result(row)) == answer(tmnn.run(net, word))


def test_the_head_and_further_tapes_are_loaded(opened, target):
    exported, session = opened(net := compiled("palindrome2", target=target), "float64")
    options = {"head": 1, "tapes": {2: "ba"}}
    (x,) = loop(session, [exported.x0("abb", **options)])
    assert x.tolist() == exact_state(net, "abb", **options)


def test_advice_in_a_weight_is_exported(opened):
    exported, session = opened(net := compiled("lookup", advice="0110100"), "float64")
    result, exact = exported.result(loop(session, [exported.x0("1")])[0]), tmnn.run(net, "1")
    assert (answer(result), result.advice_digits) == (answer(exact), exact.advice_digits)


def test_the_universal_net_is_frozen_at_its_halt(opened):
    stops_at_once = tmnn.parse_machine("start: a\nb 1 -> 1 R b")  # no longer program fits in a float
    net = tmnn.compile(stops_at_once, target="universal")
    exported, session = opened(net, "float64")
    early = exported.x0("")
    late = loop(session, [early], 2)[0]
    halted = exact_state(net, "")
    assert net.tick(halted) != halted
    assert loop(session, [early, late]).tolist() == [halted, halted]


def test_a_halt_that_lasts_one_tick_is_kept(opened):
    net = compiled("increment").with_weight(source="halt.done", target="halt.done", value=0)
    exported, session = opened(net, "float64")
    x = loop(session, [exported.x0("1"), exported.x0("1011")])
    assert [exported.result(row).output for row in x] == ["10", "1100"]


def test_max_ticks_ends_a_run_which_can_then_go_on(opened):
    exported, session = opened(net := compiled("increment"), "float64")
    x0, ticks = exported.x0("1011"), tmnn.run(net, "1011").ticks
    assert (loop(session, [x0], 0) == x0).all()
    (nearly,) = loop(session, [x0], ticks - 1)
    assert exported.result(nearly).verdict == "limit"
    assert exported.result(loop(session, [nearly], 1)[0]).output == "1100"


def test_a_run_that_goes_too_deep_gives_nan_in_its_own_row(opened, target):
    exported, session = opened(tmnn.compile(tmnn.parse_machine(THERE_AND_BACK), target=target), "float32")
    shallow, deep = loop(session, [exported.x0("1"), exported.x0("1" * exported.safe_depth)])
    assert answer(exported.result(shallow)) == ("accept", "done", ("",))
    assert np.isnan(deep).all()
    assert exported.result(deep).verdict == "precision"


@each_dtype
def test_the_busy_beaver_gives_nan_and_does_not_run_on(opened, dtype):
    exported, session = opened(compiled("bb5"), dtype)
    assert np.isnan(loop(session, [exported.x0()], 2**62)).all()


@pytest.mark.parametrize("value", [1 / 3, 2, -1, np.nan, np.inf])
def test_a_start_that_is_no_exact_state_gives_nan(opened, value):
    exported, session = opened(net := compiled("increment"), "float64")
    x0 = exported.x0("1")
    x0[net.index("right.pop")] = value
    assert np.isnan(loop(session, [x0])).all()


@each_dtype
def test_lines_give_the_exact_result(opened, dtype, target):
    exported, session = opened(net := compiled("increment", target=target, io="lines"), dtype)
    inputs = ["", "0", "10"] + ["1011", "1111111"] * (dtype == "float64")
    (x,) = session.run(None, {"u": np.stack([exported.u(word, 500) for word in inputs], axis=1)})
    for row, word in enumerate(inputs):
        assert exported.result_of_run(x[:, row]) == tmnn.run(net, word)
    assert exported.result_of_run(x[: tmnn.run(net, "").ticks - 1, 0]).verdict == "limit"


@each_dtype
def test_lines_give_nan_from_the_tick_that_is_too_deep(opened, dtype):
    exported, session = opened(compiled("bb5", io="lines"), dtype)
    u = np.stack([exported.u("", 1000)] * 2, axis=1)
    u[3, 1, 0] = 0.5
    (x,) = session.run(None, {"u": u})
    result = exported.result_of_run(x[:, 0])
    assert result.verdict == "precision"
    assert np.isnan(x[result.ticks - 1 :, 0]).all()
    assert np.isnan(x[:, 1, 0]).tolist() == [False] * 3 + [True] * 997


def test_lines_in_float32_are_a_stock_rnn_with_pinned_versions(tmp_path):
    net = compiled("increment", io="lines")
    exported = tmnn.export(net, tmp_path / "net.onnx", dtype="float32")
    model = onnx.load(tmp_path / "net.onnx")
    assert [node.op_type for node in model.graph.node if node.op_type in ("RNN", "Scan", "Loop")] == ["RNN"]
    assert (model.ir_version, [(each.domain, each.version) for each in model.opset_import]) == (8, [("", 17)])
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    assert int(metadata["safe_depth"]) == exported.safe_depth
    assert json.loads(metadata["names"]) == list(net.names)


@settings(max_examples=15)
@given(
    st.data(),
    machines(most_tapes=2),
    st.sampled_from(["realtime", "classic"]),
    st.sampled_from(["float32", "float64"]),
)
def test_random_machines_are_exact_or_nan_and_exact_within_the_safe_depth(
    opened, data, machine, target, dtype
):
    exported, session = opened(net := tmnn.compile(machine, target=target), dtype)
    word = data.draw(words(machine, exported.safe_depth))
    steps = list(tmnn.trace(net, word, last=30))
    deepest = max(len(stack) for step in steps for stack in step.stacks)
    ticks = Simulator(net).start_whole(Input(word).stacks_for(net)).each_tick(0, 29, 30)
    *_, (tick, exact) = ticks
    (x,) = loop(session, [exported.x0(word)], tick)
    if deepest <= exported.safe_depth or not np.isnan(x).all():
        assert {n: value.as_integer_ratio() for n, value in enumerate(x.tolist()) if value} == exact.ratios()


@settings(max_examples=15)
@given(edited(compiled("increment")))
def test_an_edited_net_is_refused_or_exact_or_nan(opened, net):
    try:
        exported, session = opened(net, "float32")
        x0 = exported.x0("")
    except tmnn.TmnnError:
        assume(False)
    (x,) = loop(session, [x0], 12)
    exact = list(map(Fraction, x0.tolist()))
    for _ in range(12):
        if not any(exact[halt.neuron] == 1 for halt in net.halts):
            exact = net.tick(exact)
    assume(not np.isnan(x).all())  # so that a graph that always gives NaN cannot pass
    assert x.tolist() == exact
