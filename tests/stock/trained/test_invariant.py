"""The trusted part, against plain evaluation: a false `proved` is the worst fault that there could be."""

import numpy as np
import pytest

import tmnn
from tests.stock.trained import nets
from tmnn.checking.provable import Deadline, UnprovedError
from tmnn.stock.cells import sigmoid
from tmnn.stock.trained import refuting
from tmnn.stock.trained.boxes import find_invariant
from tmnn.stock.trained.dfa import Dfa
from tmnn.stock.trained.enclosure import CURVE_ERROR, Enclosure
from tmnn.stock.trained.invariant import (
    CELL_BOUND,
    Cut,
    Invariant,
    divided,
    holds,
    is_right,
    successors,
)
from tmnn.stock.trained.recurrent import CellLayer, Recurrent

EVERYTHING = Dfa(np.array([[0, 0]]), np.array([1]))
each_cell = pytest.mark.parametrize("cell", nets.BLOCKS)


def random_net(cell, random):
    units, layers, scale = random.choice([1, 2, 5]), random.integers(1, 3), random.choice([0.1, 1, 4, 30])

    def drawn(*shape):
        return (scale * random.normal(size=shape)).astype(np.float32)

    rows = nets.BLOCKS[cell] * units
    stack = [
        CellLayer(drawn(rows, units if n else 3), drawn(rows, units), drawn(rows), drawn(rows))
        for n in range(layers)
    ]
    initial = np.zeros(units * layers * (1 + (cell == "lstm")), np.float32)
    return Recurrent(cell, tuple(stack), drawn(2, 3), initial, drawn(3, units), drawn(3))


def torch_step(net):
    torch = pytest.importorskip("torch")
    kind = {"gru": torch.nn.GRU, "lstm": torch.nn.LSTM}.get(net.cell, torch.nn.RNN)
    rnn = kind(3, net.units, len(net.layers), **{"nonlinearity": "relu"} if net.cell == "relu" else {})
    rnn.load_state_dict(
        dict(zip(rnn.state_dict(), (torch.tensor(a) for layer in net.layers for a in layer), strict=True))
    )

    @torch.no_grad()
    def step(states, symbols):
        parts = torch.tensor(states).view(len(states), -1, len(net.layers), net.units).permute(1, 2, 0, 3)
        parts = parts.contiguous().unbind()
        after = rnn(torch.tensor(net.embedding[symbols])[None], parts if net.cell == "lstm" else parts[0])[1]
        return torch.stack(after if net.cell == "lstm" else [after]).permute(2, 0, 1, 3).flatten(1).numpy()

    return step


def assert_enclosed(cell, seed, stepper):
    """Follow a box and points of it, corners among them, along a word."""
    random = np.random.default_rng(seed)
    net = random_net(cell, random)
    size, step = len(net.initial), stepper(net)
    middle, radius = (
        random.uniform(-1.1, 1.1, size),
        random.choice([0, 1e-4, 0.01, 0.1, 1]) * random.random(size),
    )
    low, high = (middle - radius).astype(np.float32), (middle + radius).astype(np.float32)
    if seed % 3 == 0:
        low, high = low.clip(-1, 1), high.clip(-1, 1)
        high[-1] = CELL_BOUND if cell == "lstm" else 1
    shares = np.vstack(
        [random.random((60, size)) ** 20, random.random((60, size)), random.integers(2, size=(60, size))]
    )
    points = (low + shares * (high - low)).astype(np.float32).clip(low, high)
    sets = Enclosure.box(low[:, None], high[:, None])
    for symbol in random.integers(2, size=5):
        sets, points = successors(net, sets).sets([symbol]), step(points, np.full(len(points), symbol))
        assert ((points >= sets.low.T) & (points <= sets.high.T)).all(), seed
        # The zonotope must hold them too, in every direction.
        directions = random.normal(size=(8, size))
        reach = np.abs(directions @ sets.generators).sum(axis=0) + np.abs(directions) @ sets.error
        assert (np.abs(directions @ (points.T - sets.centre)) <= reach).all(), seed
        for answer in np.flatnonzero(is_right(net, sets.sets([0] * 4), np.arange(4))):
            assert (net.answers(points) == answer).all(), seed


@each_cell
@pytest.mark.parametrize("stepper", [lambda net: net.step, torch_step], ids=["numpy", "torch"])
@pytest.mark.parametrize("seeds", [range(20), pytest.param(range(20, 150), marks=pytest.mark.slow)])
def test_a_set_holds_every_float32_result(cell, stepper, seeds):
    for seed in seeds:
        assert_enclosed(cell, seed, stepper)


@pytest.mark.parametrize("count", [7, 200_001])
def test_pytorchs_curves_are_as_exact_as_the_theorem_assumes(count):
    """An LSTM may go to another library than `torch.tanh` does, so its gates are read from its cell value."""
    torch = pytest.importorskip("torch")
    x, lstm = torch.linspace(-30, 30, count), torch.nn.LSTM(4, 1, bias=False).requires_grad_(False)
    lstm.weight_ih_l0.copy_(torch.eye(4))
    full = torch.full_like(x, 99)

    def cell_value(entry, candidate):
        return lstm(torch.stack([entry, -full, candidate, full], 1)[None])[1][1].flatten()

    for curve, gates, least in (torch.tanh, (full, x), -1), (torch.sigmoid, (x, full), 0):
        for found in (curve(x), cell_value(*gates)):
            assert (found - curve(x.double())).abs().max() < CURVE_ERROR / 4
            assert least <= found.min() <= found.max() <= 1


def test_cuts_lose_no_point():
    random = np.random.default_rng(0)
    values = [*random.uniform(-1.5, 1.5, 30), 1, -1, np.inf, -np.inf]
    cuts = [Cut(random.integers(n + 1), random.integers(3), value) for n, value in enumerate(values)]
    parts = np.vstack(divided([np.ones((1, 6))], cuts))
    points = np.vstack([random.uniform(-1, 1, (500, 3)), random.choice(np.clip(values, -1, 1), (500, 3))])
    assert (np.hstack([-points, points])[:, None] <= parts).all(axis=2).any(axis=1).all()
    assert (parts <= 1).all()


def test_a_grus_mixture_stays_within_one_in_both_forms():
    n, z = np.random.default_rng(0).uniform([-1, 0], 1, (200_000, 2)).astype(np.float32).T ** 3
    for gate in (z, 1 - z**8, np.ones_like(z)):
        assert max(((1 - n) * gate + n).max(), ((1 - gate) * n + gate).max()) <= 1


@pytest.fixture
def proof():
    net = tmnn.load_net(nets.STORED)
    reach = refuting.refute(net.recurrent, nets.TOMITA_2)
    return net, find_invariant(net.recurrent, nets.TOMITA_2, reach, Deadline(60))


def test_the_checker_takes_nothing_on_trust(proof):
    net, boxes = proof[0].recurrent, proof[1]

    def is_proved(dfa=nets.TOMITA_2, **changes):
        return holds(net, dfa, boxes._replace(**changes), Deadline(60))

    assert is_proved()
    sides, size = boxes.boxes, len(net.initial)
    middle = (sides[:, size:] - sides[:, :size]) / 2
    assert not is_proved(boxes=np.hstack([-middle, middle]))
    for side in (1, np.nan, np.inf, -np.inf):
        assert not is_proved(boxes=np.full_like(sides, side))
    for region in (0, -1):
        for side in (np.nan, -np.inf):
            assert not is_proved(boxes=np.where(sides == sides[region], side, sides))
    assert not is_proved(boxes=np.roll(sides, 1, axis=0))
    assert not is_proved(cuts=[cut._replace(value=np.nan) for cut in boxes.cuts])
    assert not is_proved(cuts=[cut._replace(value=cut.value + 1) for cut in boxes.cuts])
    for answers in ([0, 0, 0], [1, 1, 0], [1, 0, 1], [1, 0, 2]):
        assert not is_proved(nets.TOMITA_2._replace(answers=np.array(answers)))


@pytest.mark.parametrize("count", [8, pytest.param(30, marks=pytest.mark.slow)])
def test_an_invariant_never_passes_for_a_wrong_mutant(proof, count):
    net, boxes = proof
    outcomes = set()
    for seed, noise in enumerate(np.geomspace(1e-5, 1, count)):
        changed = nets.mutant(net, noise, seed).recurrent
        outcomes.add(
            (
                holds(changed, nets.TOMITA_2, boxes, Deadline(60)),
                nets.is_wrong_somewhere(changed, nets.TOMITA_2),
            )
        )
    assert {(True, False), (False, True)} <= outcomes
    assert (True, True) not in outcomes


@pytest.mark.slow
@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm", "relu"])
def test_no_boxes_prove_a_threshold_that_some_word_crosses(cell):
    """The readout's bias is set just short of, or well past, the least logit that a search can reach."""
    proved = 0
    for seed in range(5):
        random, rows = np.random.default_rng(seed), 3 * nets.BLOCKS[cell]
        parts = [random.normal(size=shape) for shape in [(rows, 2), (rows, 3), (rows,), (1, 3)]]
        parts[1] /= 2
        samples = refuting.refute(net := nets.net_of(cell, *parts, [1e30]).recurrent, EVERYTHING).samples
        least = (samples[:, :3] @ net.readout_weight[1]).min()
        for gap in (-1e-4, 0.3):
            net = nets.net_of(cell, *parts, [gap - least - (gap < 0) * 1e-5 * abs(least)]).recurrent
            try:
                reach = refuting.Reach(None, 0, samples[:9], np.zeros(9, int))
                boxes = find_invariant(net, EVERYTHING, reach, Deadline(60))
            except UnprovedError:
                continue
            if holds(net, EVERYTHING, boxes, Deadline(60)):
                assert gap > 0
                assert not nets.is_wrong_somewhere(net, EVERYTHING)
                proved += 1
    assert proved


@pytest.mark.parametrize("cell", ["relu", "gru", "lstm"])
def test_a_net_that_fails_after_a_million_symbols_is_undecided(cell):
    net = nets.late_failures()[cell]
    report = tmnn.check(nets.regex("[01]*"), net)
    assert (report.result, report.searched) == ("undecided", 200)
    # Nor do the widest boxes on which it is right pass.
    low = np.array({"relu": [[0]], "gru": [[-0.49]], "lstm": [[-0.4], [-0.4]]}[cell])
    high = np.array({"relu": [[1.4e6]], "gru": [[1]], "lstm": [[1], [CELL_BOUND]]}[cell])
    widest = Invariant([], np.vstack([-low, high]).T, np.inf)
    assert not holds(net.recurrent, EVERYTHING, widest, Deadline(60))


@pytest.mark.slow
@pytest.mark.parametrize("cell", ["relu", "gru", "lstm"])
def test_those_nets_do_fail_in_float32_and_no_sooner(cell):
    """Each state moves one way, so the run is followed by itself, with the gates that a 1 gives."""
    net = nets.late_failures()[cell].recurrent
    if cell == "gru":
        gate, state, states = sigmoid(net.layers[0].weight_ih[1, 1])[()], np.float32(1), []
        for _ in range(1_600_000):
            states.append(state := (state + 1) * gate - 1)
    else:
        states = net.initial[-1] + np.arange(1, 1_600_001) * (1 if cell == "relu" else -1)
    before = np.array(states, np.float32)[[0, 999_998, -2], None].repeat(len(net.initial), axis=1)
    after = net.step(before, 1)
    assert list(after[:, -1]) == [states[1], states[999_999], states[-1]]
    assert list(net.answers(after)) == [1, 1, 0]


def test_a_cell_value_that_grows_for_ever_is_proved():
    net = nets.net_of(
        "lstm", [[0, 0], [0, 0], [0, 30], [0, 0]], np.zeros((4, 1)), [30, 30, 0.5, 30], [[1]], [0.5]
    )
    assert tmnn.check(nets.regex("[01]*"), net).result == "proved"


def test_a_tie_is_not_proved_and_nor_is_an_overflow():
    tie = nets.net_of("relu", [[1, 1], [1, 1]], np.zeros((2, 2)), [0, 0], [[1e8, -1e8]], [1e-3])
    assert tmnn.check(nets.regex("[01]*"), tie).result != "proved"
    doubling = nets.net_of("relu", [[1, 1]], [[1.01]], [0], [[1]], [1])
    assert tmnn.check(nets.regex("[01]*"), doubling).result == "undecided"
    assert tmnn.run(doubling, "1" * 9000).verdict == "undecodable"
