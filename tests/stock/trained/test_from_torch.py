import numpy as np
import pytest

import tmnn
from tests.stock.trained import nets

torch = pytest.importorskip("torch")
nn = torch.nn


@pytest.mark.parametrize(
    ("cell", "options"),
    [("RNN", {}), ("RNN", {"nonlinearity": "relu"}), ("GRU", {"bias": False}), ("LSTM", {"dropout": 0.5})],
)
def test_a_saved_net_computes_what_the_modules_do(cell, options, tmp_path):
    torch.manual_seed(0)
    rnn, readout, embedding = (
        getattr(nn, cell)(4, 5, 3, **options).eval(),
        nn.Linear(5, 3),
        nn.Embedding(4, 4),
    )
    initial = tuple(torch.randn(2, 3, 5)) if cell == "LSTM" else torch.randn(3, 5)
    copy = tmnn.from_torch(rnn, readout, "cab", embedding=embedding, initial=initial, classes="xyz")
    word = torch.randint(3, (6,))
    expected = readout(rnn(embedding(word), initial)[0][-1]).detach()
    nn.init.zeros_(rnn.weight_hh_l0)  # Training on does not change the copy.
    tmnn.save_net(copy, tmp_path / "net.npz")
    net = tmnn.load_net(tmp_path / "net.npz")
    assert np.allclose(net.recurrent.logits(net.recurrent.after(word.tolist())), expected, atol=1e-6)
    assert tmnn.run(net, "".join("cab"[line] for line in word)).output == "xyz"[expected.argmax()]


@pytest.mark.parametrize(
    ("bias", "classes", "verdict"),
    [
        ([1], None, "accept"),
        ([0], None, "reject"),
        ([1], ["reject"], "reject"),
        ([1], ["accept"], "accept"),
        ([1, 2], None, "accept"),
        ([1, 2], ["accept", "reject"], "reject"),
    ],
)
def test_the_classes_of_the_logits(bias, classes, verdict):
    readout = nn.Linear(2, len(bias))
    readout.bias.data = torch.tensor(bias).float()
    assert tmnn.run(tmnn.from_torch(nn.GRU(2, 2), readout, "01", classes=classes), "").verdict == verdict


class Doubling(nn.GRU):
    def forward(self, x):
        return super().forward(2 * x)


class Negating(nn.Linear):
    def __call__(self, x):
        return -super().__call__(x)


def hooked(module):
    module.register_forward_hook(lambda *_: None)
    return module


def with_nan(module):
    nn.init.constant_(module.weight, torch.nan)
    return module


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"rnn": nn.GRU(2, 3, bidirectional=True)}, "backwards"),
        ({"rnn": nn.LSTM(2, 4, proj_size=3)}, "proj_size"),
        ({"rnn": nn.GRUCell(2, 3)}, "not GRUCell"),
        ({"rnn": Doubling(2, 3)}, "of its own"),
        ({"rnn": nn.GRU(2, 3).double()}, "float64"),
        ({"readout": Negating(3, 1)}, "`__call__` of its own"),
        ({"readout": hooked(nn.Linear(3, 1))}, "hooks"),
        ({"readout": nn.Sequential(nn.Linear(3, 1))}, "nn.Linear"),
        ({"readout": nn.Linear(4, 1)}, "takes 4 values"),
        ({"readout": nn.Linear(3, 5)}, "5 classes"),
        ({"readout": with_nan(nn.Linear(3, 1))}, "finite"),
        ({"alphabet": "012"}, "2 input lines"),
        ({"alphabet": "00"}, "different character"),
        ({"alphabet": ["one", "two"]}, "different character"),
        ({"embedding": nn.Embedding(2, 2, max_norm=1)}, "max_norm"),
        ({"embedding": nn.Embedding(2, 7)}, "takes 2 inputs"),
        ({"initial": torch.zeros(1, 2, 3)}, "shape"),
        ({"classes": ["a", "a"]}, "name of its own"),
    ],
)
def test_what_cannot_be_taken_is_refused_with_the_reason(changes, reason):
    with pytest.raises(tmnn.TmnnError, match=reason):
        tmnn.from_torch(**{"rnn": nn.GRU(2, 3), "readout": nn.Linear(3, 1), "alphabet": "01"} | changes)


@pytest.mark.parametrize("argument", ["alphabet", "classes"])
@pytest.mark.parametrize("value", [[0, 1], range(2), 2, b"01", {"0", "1"}, {"0": 1, "1": 0}])
def test_names_must_be_strings_in_order(argument, value):
    with pytest.raises(TypeError, match=f"`{argument}` must be a list of strings"):
        tmnn.from_torch(nn.GRU(2, 3), nn.Linear(3, 2), **{"alphabet": "01", argument: value})


def test_a_saved_state_dict_gets_the_hint(cli):
    torch.save(nn.GRU(2, 3).state_dict(), "net.pt")
    assert "tmnn.from_torch" in cli("run", "net.pt").err


@pytest.mark.parametrize("count", [3, pytest.param(10, marks=pytest.mark.slow)])
def test_a_mutants_counterexample_is_one_in_pytorch_and_its_proof_is_true(count, monkeypatch):
    monkeypatch.setattr("tmnn.stock.trained.boxes._MOST_WORK", 1.5e7)
    net, machine, results = tmnn.load_net(nets.STORED), nets.regex("(10)*"), []
    for seed, noise in enumerate(np.geomspace(0.001, 0.6, count)):
        changed = nets.mutant(net, noise, seed)
        results.append((report := tmnn.check(machine, changed, only=".+")).result)
        if found := report.counterexample:
            assert nets.in_torch(changed)(found.input)[-1] != (found.expected.verdict == "accept")
        elif report and tmnn.run(changed, "").verdict == "accept":
            assert not nets.is_wrong_somewhere(changed.recurrent, nets.TOMITA_2)
    assert {"proved", "differs"} <= set(results)
