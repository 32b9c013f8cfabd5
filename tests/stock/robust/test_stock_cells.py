"""PyTorch's and ONNX's own cells run a robust net, also after the harm that its benchmark does."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from safetensors import safe_open

import tmnn
from tmnn.stock.cells import CELLS, Weights

WORDS = ["", "1", "1011", "111", "0_1", "1" * 9]
each_cell = pytest.mark.parametrize("cell", CELLS)
each_machine = pytest.mark.parametrize(
    "name", ["increment", "chomsky/parity-check", "chomsky/reverse-string"]
)


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def robust(name="increment"):
    return tmnn.compile(tmnn.load_machine(name), target="robust", cells=8)


def unsaturated(net, cell):
    """Random weights, with which a gate in the wrong place would show."""
    chance, arrays = np.random.default_rng(0), net.weights.as_cell(CELLS[cell]).state_dict.values()
    return net.with_weights(
        Weights(CELLS[cell], *(chance.normal(0, 0.3, a.shape).astype("f") for a in arrays))
    )


def in_numpy(net, word, ticks):
    state, lines = net.weights.zeros(), net.layout.lines(word).tolist()
    return [(state := net.weights.tick(state, line)).h for line in lines + [None] * (ticks - len(lines))]


@each_cell
@each_machine
def test_onnxruntime_runs_the_stock_node(tmp_path, name, cell):
    net, path = robust(name), tmp_path / "net.onnx"
    exported = tmnn.export(net, path, layout=f"torch-{cell}")
    onnx.checker.check_model(model := onnx.load(path), full_check=True)
    assert [node.op_type for node in model.graph.node] == [cell.upper(), "Squeeze", "Identity"]
    outputs = onnxruntime.InferenceSession(path).run(None, exported.feed(WORDS, 70))
    assert exported.results(outputs) == list(tmnn.run_each(net, WORDS))


@each_cell
def test_onnx_and_numpy_compute_the_same_cell(tmp_path, cell):
    net, path = unsaturated(robust("chomsky/parity-check"), cell), tmp_path / "net.onnx"
    feed = tmnn.export(net, path).feed(["101"], 6)
    hidden, _ = onnxruntime.InferenceSession(path).run(None, feed)
    np.testing.assert_allclose(hidden[:, 0], in_numpy(net, "101", 6), atol=1e-5)


@each_cell
def test_pytorch_and_numpy_compute_the_same_cell(torch, cell):
    net = unsaturated(robust("chomsky/parity-check"), cell)
    module = tmnn.to_torch(net, cell=cell)
    hidden = module(module.encode(["101"], 6)).detach()
    np.testing.assert_allclose(hidden[:, 0], in_numpy(net, "101", 6), atol=1e-5)


def test_too_few_ticks_give_no_answer(tmp_path):
    exported = tmnn.export(robust(), tmp_path / "net.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    found = [exported.results(session.run(None, exported.feed(["1011"], ticks)))[0] for ticks in (5, 20, 42)]
    assert [(each.verdict, each.steps) for each in found] == [("limit", None), ("limit", 3), ("accept", 8)]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda exported: exported.feed(["1011"], 4), "the input alone takes 5 ticks"),
        (lambda exported: exported.feed(["12"], 9), "not in the alphabet"),
        (lambda exported: exported.feed([], 9), "at least one word"),
        (lambda exported: exported.feed(["1"], 10**9), "lower max_ticks"),
        (lambda exported: exported.results([np.zeros((3, 1, 2))] * 2), "of the shapes"),
        (
            lambda exported: exported.results(
                [np.zeros((3, 1, exported.facts["neurons"])), np.zeros((3, 1, 4))]
            ),
            "not the one-hot",
        ),
        (
            lambda exported: exported.results(
                [np.zeros((3, 1, exported.facts["neurons"])), 5 * exported.feed(["1"], 3)["u"]]
            ),
            "not the one-hot",
        ),
    ],
)
def test_a_wrong_use_of_an_export_is_refused(use, message):
    with pytest.raises(tmnn.TmnnError, match=message):
        use(tmnn.export(robust()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target robust -o net.onnx --dtype float64", "float32 only"),
        ("--as torch-gru -o net.safetensors", "has no export as torch-gru; use robust"),
    ],
)
def test_an_export_that_cannot_be_is_refused(cli, arguments, message):
    ran = cli("export", "increment", *arguments.split())
    assert (ran.code, message in ran.err, list(Path().iterdir())) == (2, True, [])


@each_cell
def test_a_state_dict_runs_without_tmnn_and_comes_back_after_rounding(torch, cli, cell):
    from safetensors.torch import load_file, save_file

    options = "--target", "robust", "--cells", 8, "--as", f"torch-{cell}", "-o", "net.safetensors", "--json"
    facts = cli("export", "increment", *options).json
    with safe_open("net.safetensors", "np") as file:
        metadata = file.metadata()
    meta, rnn = (
        json.loads(metadata["meta"]),
        getattr(torch.nn, cell.upper())(facts["inputs"], facts["neurons"]),
    )
    rnn.load_state_dict(load_file("net.safetensors"))
    lines = torch.eye(4)[[3, *map(meta["alphabet"].index, "1011")]]
    on = (rnn(torch.cat([lines, torch.zeros(60, 4)]))[0][-1] > 0).tolist()
    codes = [
        sum(any(on[n] for n in slots if n >= 0) << bit for bit, slots in enumerate(cell))
        for cell in meta["holders"][0]
    ]
    assert (
        "".join(meta["alphabet"][max(code - 1, 0)] for code in codes[-1:] + codes[:-1]).strip("_") == "1100"
    )
    assert [halt["verdict"] for halt in meta["halts"] if on[halt["neuron"]]] == ["accept"]

    save_file(rnn.bfloat16().state_dict(), "rounded.safetensors", metadata)
    assert (
        cli("check", "increment", "rounded.safetensors", "--max-length", 2, "--random", 0).out[:6] == "proved"
    )


@each_cell
@each_machine
def test_a_stock_cell_survives_each_harm(torch, name, cell):
    from benchmarks import noise

    machine = tmnn.load_machine(name)
    module = tmnn.to_torch(machine, target="robust", cells=8, cell=cell)
    assert type(module.rnn) is getattr(torch.nn, cell.upper())
    assert module.run(WORDS) == list(tmnn.run_each(robust(name), WORDS))
    trained, words = noise.trained(module, machine, steps=3, batch=2, longest=3), noise.words(6, 6)
    assert noise.furthest_move(module, trained) > 1e-4
    for harmed in noise.in_bfloat16(module), noise.in_int8(module), noise.with_noise(module, 0.01), trained:
        assert noise.accuracy(harmed, machine, words) == 1
    assert noise.accuracy(noise.with_noise(module, 4), machine, words) < 0.5


def test_the_module_holds_only_the_cell_and_goes_back_to_a_net(torch):
    machine, seed = tmnn.load_machine("increment"), torch.get_rng_state()
    module = tmnn.to_torch(machine, target="robust", cells=8, cell="lstm")
    assert torch.equal(seed, torch.get_rng_state())
    assert list(module.state_dict()) == [f"rnn.{name}" for name in module.rnn.state_dict()]
    inputs = module.encode(["1011"], ticks=50)
    hidden = module(inputs)
    assert module.results(inputs, hidden)[0].output == "1100"
    assert "".join(module.alphabet[i] for i in module.logits(hidden)[-1, 0].argmax(-1)) == "1100_____"
    assert tmnn.check(machine, module, max_length=1, random=0).result == "proved"
    with torch.no_grad():
        module.rnn.weight_hh_l0[:, module.names.index("state.carry")] = 0
    assert module.run(["1"])[0].verdict == "undecodable"
    assert tmnn.check(machine, module, max_length=1, random=0).result == "differs"


@each_cell
def test_a_loss_on_the_right_symbols_pushes_no_neuron_towards_its_other_sign(torch, cell):
    """Adam takes a full step on the faintest gradient, so such a push would break the net in the end."""
    module = tmnn.to_torch(robust(), cell=cell)
    hidden = module(module.encode(["1011"], 50))[:, 0].detach().requires_grad_()
    logits = module.logits(hidden).flatten(0, 1)
    torch.nn.functional.cross_entropy(logits, logits.argmax(-1)).backward()
    pushes = -hidden.grad * hidden
    assert pushes.min() == 0 < pushes.max()
    with pytest.raises(tmnn.TmnnError, match="of the shape"):
        module.logits(torch.zeros(3, 500))


def test_a_net_keeps_its_cell_unless_another_is_asked_for(torch):
    net = tmnn.to_torch(robust(), cell="gru").to_net()
    assert type(tmnn.to_torch(net).rnn) is torch.nn.GRU
    with pytest.raises(tmnn.TmnnError, match="weights of the cell `gru`"):
        tmnn.to_torch(net, cell="rnn")


def with_relu(torch, module):
    relu = torch.nn.RNN(module.rnn.input_size, module.rnn.hidden_size, nonlinearity="relu")
    relu.load_state_dict(module.rnn.state_dict())
    module.rnn = relu


def pruned(torch, module):
    from torch.nn.utils import prune

    prune.l1_unstructured(module.rnn, "weight_hh_l0", 0.5)


@pytest.mark.parametrize("change", [with_relu, pruned])
def test_a_cell_that_its_parameters_do_not_describe_is_not_proved(torch, change):
    change(torch, module := tmnn.to_torch(robust()))
    with pytest.raises(tmnn.TmnnError, match="no longer a plain RNN"):
        tmnn.check(tmnn.load_machine("increment"), module)


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        (lambda _, module: module.rnn.bias_hh_l0.data.add_(0.01), "parameters have changed"),
        (lambda _, module: module.bfloat16(), "rounding of bfloat16"),
        (lambda _, module: module.rnn.register_forward_hook(lambda *_: None), "a hook"),
        (with_relu, "the cell has been changed"),
    ],
)
def test_a_result_that_may_be_wrong_is_not_called_exact(torch, change, doubt):
    module = tmnn.to_torch(robust())

    def results():
        inputs = module.encode(["1011"], 50)
        return module.run(["1011"]) + module.results(inputs, module(inputs))

    assert [result.exact for result in results()] == [True, True]
    with torch.autocast("cpu"):
        assert "lower precision" in module.run(["1"])[0].doubt
    change(torch, module)
    assert [(result.exact, doubt in result.doubt) for result in results()] == [(False, True)] * 2


def test_a_graph_s_results_are_exact_only_if_the_margin_covers_float32(tmp_path):
    path = tmp_path / "net.onnx"
    for net, is_exact in [(robust(), True), (unsaturated(robust(), "rnn"), False)]:
        exported = tmnn.export(net, path)
        outputs = onnxruntime.InferenceSession(path).run(None, exported.feed(["1"], 30))
        assert exported.results(outputs)[0].exact == is_exact


def test_rounding_can_break_a_net_with_many_rules_and_check_says_so(torch):
    from benchmarks import noise

    machine = tmnn.load_machine("decimal-addition")
    module = noise.in_int8(tmnn.to_torch(machine, target="robust", cells=8))
    assert tmnn.check(machine, module, max_length=1, random=0).result == "differs"
