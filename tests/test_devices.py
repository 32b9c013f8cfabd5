"""The PyTorch modules on each device that this computer has: the CPU, and a GPU if there is one."""

from contextlib import contextmanager
from random import Random

import pytest

import tmnn

torch = pytest.importorskip("torch")
torch.set_num_threads(1)

INCREMENT = tmnn.load_machine("increment")
WORDS = ["", "0", "1011", "1" * 7]


@pytest.fixture(params=["cpu", *["cuda"] * torch.cuda.is_available()])
def device(request):
    return request.param


@contextmanager
def precision(operation, name):
    before, operation.fp32_precision = operation.fp32_precision, name
    try:
        yield
    finally:
        operation.fp32_precision = before


@pytest.fixture
def without_tf32():
    """cuDNN shortens the numbers in a stock cell's products unless it is told not to."""
    with precision(torch.backends.cudnn.rnn, "ieee"):
        yield


def assert_exact(results, net, words):
    assert results == [tmnn.run(net, word) for word in words]
    assert [result.doubt for result in results] == [None] * len(words)


def test_a_bounded_module_is_exact_on_long_words(device):
    net = tmnn.compile(tmnn.load_machine("chomsky/reverse-string"), target="bounded")
    words = ["".join(Random(length).choices("01", k=length)) for length in (0, 1, 9, 40, 120)]
    assert_exact(tmnn.to_torch(net).to(device).run(words), net, words)


@pytest.mark.parametrize("how", [{}, {"target": "classic"}, {"io": "lines"}], ids=str)
def test_a_clip_module_is_exact_or_says_that_it_is_not(device, how):
    net = tmnn.compile(INCREMENT, **how)
    module = tmnn.to_torch(net, dtype=torch.float64).to(device)
    assert_exact(module.run(WORDS), net, WORDS)
    assert not module.run(["1" * 40], patience=20)[0].exact


def test_ids_hooks_and_gradients_stay_on_the_device(device):
    module, seen = tmnn.to_torch(INCREMENT).to(device), set()
    module.tick.register_forward_hook(lambda _, arguments, x: seen.update([x.device, arguments[2].device]))
    output = module(module.encode(["1011", "1" * 25]))
    output.loss(["0", "1"]).backward()
    assert module.decode(output.tokens) == ["1100", "1" + "0" * 25]
    tensors = [output.tokens, output.lengths, output.logits, output.verdicts, output.halted, module.W.grad]
    assert seen | {each.device for each in tensors} == {module.W.device}
    assert module.W.grad.any()


def test_autocast_does_not_reach_a_clip_module(device):
    net = tmnn.compile(INCREMENT, target="bounded")
    with torch.autocast(device):
        assert_exact(tmnn.to_torch(net).to(device).run(WORDS), net, WORDS)


def test_a_clip_module_is_not_called_exact_under_tf32(device):
    products = torch.backends.cuda if device == "cuda" else torch.backends.mkldnn
    with precision(products.matmul, "tf32"):
        assert not tmnn.to_torch(INCREMENT).to(device).run(["1011"], patience=20)[0].exact


@pytest.mark.usefixtures("without_tf32")
@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_a_robust_module_is_exact(device, cell):
    net = tmnn.compile(INCREMENT, target="robust", cells=10)
    module = tmnn.to_torch(net, cell=cell).to(device)
    assert_exact(module.run(WORDS), net, WORDS)
    hidden = module(inputs := module.encode(WORDS, 100))
    assert_exact(module.results(inputs, hidden), net, WORDS)
    assert module.logits(hidden).device == hidden.device


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_a_robust_module_is_right_with_the_default_settings(device, dtype):
    module = tmnn.to_torch(INCREMENT, target="robust", cells=10).to(device, getattr(torch, dtype))
    assert [result.output for result in module.run(WORDS)] == ["1", "1", "1100", "10000000"]


@pytest.mark.parametrize("how", [{}, {"target": "robust", "cells": 4}], ids=str)
def test_a_module_comes_back_to_be_proved(device, how):
    assert tmnn.check(INCREMENT, tmnn.to_torch(INCREMENT, **how).to(device)).result == "proved"


@pytest.mark.usefixtures("without_tf32")
@pytest.mark.parametrize("cell", ["RNN", "GRU", "LSTM"])
def test_a_trained_net_is_copied_with_its_answers(device, cell):
    torch.manual_seed(3)
    embedding, rnn = torch.nn.Embedding(2, 3).to(device), getattr(torch.nn, cell)(3, 8, 2).to(device)
    readout, bits = torch.nn.Linear(8, 1).to(device), torch.randint(2, (12, 20)).to(device)
    with torch.no_grad():
        last = rnn(embedding(bits))[0][-1]
        readout.bias -= readout(last).mean()  # Half of the words are then accepted, or nearly.
    net = tmnn.from_torch(rnn, readout, "01", embedding=embedding)
    found = [tmnn.run(net, "".join(map(str, word))).verdict == "accept" for word in bits.T.tolist()]
    assert found == (readout(last)[:, 0] > 0).tolist()
