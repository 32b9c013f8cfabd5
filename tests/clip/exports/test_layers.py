import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open

import tmnn
from tests.strategies import machines, words

torch = pytest.importorskip("torch")
load_file = pytest.importorskip("safetensors.torch").load_file

each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])
SCAN = "accept: done\nright 0|1 -> * R right\nright _ -> _ L left\nleft 0|1 -> * L left\nleft _ -> _ R done"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    torch.set_num_threads(1)
    return tmp_path_factory.mktemp("torch") / "net.safetensors"


def as_rnn(net, path, dtype):
    exported, weights = tmnn.export(net, path, dtype=dtype, layout="torch-rnn"), load_file(path)
    units, inputs = weights["weight_ih_l0"].shape
    assert units == 2 * len(net.names)
    rnn = torch.nn.RNN(inputs, units, nonlinearity="relu", dtype=getattr(torch, dtype))
    rnn.load_state_dict(weights)
    return exported, rnn.requires_grad_(False)


def states(rnn, x0, ticks):
    h0 = torch.from_numpy(x0)[None]
    return rnn(h0.new_zeros(ticks, 1), h0)[0]


def exact_states(net, word, last=None):
    ticks = tmnn.trace_neurons(net, word, last=last)
    return [[active.get(name, 0) for name in net.names] for _, active in ticks][1:]


def activations(h):
    return torch.sub(*h.chunk(2, dim=-1)).tolist()


@pytest.mark.parametrize(("name", "word"), [("increment", "1011"), ("palindrome2", "abba"), ("bb4", "")])
def test_plain_matrices_and_the_rnn_follow_every_tick(path, name, word, target):
    net = tmnn.compile(tmnn.load_machine(name), target=target)
    exact = exact_states(net, word)
    exported, file = tmnn.export(net, path), load_file(path)
    assert file["x0"].tolist() == list(net.initial)
    x = torch.from_numpy(exported.x0(word))
    assert [(x := (file["W"] @ x + file["b"]).clamp(0, 1)).tolist() for _ in exact] == exact
    assert exported.result(x).tapes == tmnn.run(net, word).tapes

    exported, rnn = as_rnn(net, path, "float64")
    h = states(rnn, exported.x0(word), len(exact) + 5)
    assert activations(h[:-5]) == exact
    assert exported.result_of_run(h) == tmnn.run(net, word)
    assert exported.result(h[-1]).tapes == tmnn.run(net, word).tapes


def test_lines_are_the_rnns_input(path, target):
    net = tmnn.compile(tmnn.load_machine("increment"), target=target, io="lines")
    exported, rnn = as_rnn(net, path, "float64")
    for word in ["", "1011"]:
        assert exported.result_of_run(rnn(torch.from_numpy(exported.u(word, 400)))[0]) == tmnn.run(net, word)

    exported, file = tmnn.export(net, path), load_file(path)
    x, exact = file["x0"], exact_states(net, "10")
    u = torch.from_numpy(exported.u("10", len(exact)))
    assert [(x := (file["W"] @ x + file["U"] @ now + file["b"]).clamp(0, 1)).tolist() for now in u] == exact


@each_dtype
def test_relu_is_exact_at_its_own_safe_depth_which_is_smaller(path, dtype, target):
    net = tmnn.compile(tmnn.parse_machine(SCAN), target=target)
    exported, rnn = as_rnn(net, path, dtype)
    assert 2 <= exported.safe_depth < tmnn.export(net, dtype=dtype).safe_depth
    with safe_open(path, "np") as file:
        assert int(file.metadata()["safe_depth"]) == exported.safe_depth
        assert json.loads(file.metadata()["h0"]) == [*net.initial, *[0] * len(net.names)]
    for pattern in ["1", "0", "10"]:
        word = (pattern * 30)[: exported.safe_depth - 2]  # the head also visits a blank at each end
        exact = exact_states(net, word)
        h = states(rnn, exported.x0(word), len(exact))
        assert activations(h) == exact
        assert exported.result_of_run(h).output == word


@each_dtype
def test_a_run_that_goes_too_deep_is_caught_before_it_goes_wrong(path, dtype):
    net = tmnn.compile(tmnn.load_machine("bb5"))
    exported, rnn = as_rnn(net, path, dtype)
    exact = exact_states(net, "", last=1000)
    h = states(rnn, exported.x0(), len(exact))
    result = exported.result_of_run(h)
    assert result.verdict == "precision"
    assert activations(h[: result.ticks]) == exact[: result.ticks]
    assert activations(h) != exact


@settings(max_examples=15)
@given(
    st.data(),
    machines(most_tapes=2),
    st.sampled_from(["realtime", "classic"]),
    st.sampled_from(["float32", "float64"]),
)
def test_random_machines_are_exact_until_caught_and_not_caught_within_the_safe_depth(
    path, data, machine, target, dtype
):
    net = tmnn.compile(machine, target=target)
    exported, rnn = as_rnn(net, path, dtype)
    word = data.draw(words(machine, exported.safe_depth))
    exact = exact_states(net, word, last=20)
    h = states(rnn, exported.x0(word), len(exact))
    result = exported.result_of_run(h)
    assert activations(h[: result.ticks]) == exact[: result.ticks]
    if result.verdict == "precision":
        stacks = [stack for step in tmnn.trace(net, word, last=21) for stack in step.stacks]
        assert max(map(len, stacks)) > exported.safe_depth
    elif result.verdict != "limit":
        assert result == tmnn.run(net, word)
