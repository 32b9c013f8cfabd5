"""Each equation against values worked by hand. A memory's columns here are the paper's rows."""

from math import atanh, exp, log, tanh

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

from tmnn.ntm import cell
from tmnn.ntm.cell import Config
from tmnn.ntm.model import TrainedModel, initial_parameters, score
from tmnn.ntm.tasks import Copy, Minibatch, Size

A = np.array
MEMORY = A([[1.0, 2], [3, 4], [5, 6]]).T


def test_read():
    assert cell.read(MEMORY, A([[0.5, 0.25, 0.25], [0, 0, 1]])).tolist() == [[2.5, 3.5], [5, 6]]


def test_write_erases_and_then_adds():
    written = cell.write(MEMORY, A([[1, 0.5, 0]]), erase=A([[1, 0.5]]), add=A([[10, 20]]))
    assert written.T.tolist() == [[10, 21], [6.5, 13], [5, 6]]


def test_no_head_erases_what_another_adds():
    written = cell.write(MEMORY, A([[1, 0, 0], [1, 0, 0]]), np.full((2, 2), 0.5), A([[8, 8], [16, 16]]))
    assert written.T[0].tolist() == [24.25, 24.5]


def test_content_goes_by_the_angle_alone():
    memory = A([[30.0, 40], [-4, 3], [-6, -8]]).T  # cosines 1, 0 and -1
    found = cell.by_content(np, memory, A([[3.0, 4]]), A([[log(2)]]))
    assert found[0] == approx([4 / 7, 2 / 7, 1 / 7], abs=1e-5)


def test_an_empty_memory_and_key_give_a_flat_weighting():
    assert cell.by_content(np, np.zeros((2, 4)), np.zeros((1, 2)), A([[50.0]]))[0] == approx([0.25] * 4)


def test_interpolation():
    assert cell.interpolate(A([1, 0]), A([0, 1]), 0.25).tolist() == [0.25, 0.75]


def test_shift_goes_round():
    shifted = cell.shift(np, A([[0.5, 0, 0, 0.5]]), A([[0.1, 0.2, 0.7]]))
    assert shifted[0] == approx([0.45, 0.35, 0.05, 0.15])


def test_sharpening():
    assert cell.sharpen(np, A([0.5, 0.25, 0.25, 0]), 2) == approx([2 / 3, 1 / 6, 1 / 6, 0])


def test_sharpening_survives_underflow():
    assert cell.sharpen(np, np.full(128, 1 / 128, np.float32), 100) == approx([1 / 128] * 128)


def test_lstm():
    output, kept = cell.lstm(np, A([0, log(3), -log(3), atanh(0.5)]), A([2.0]))
    assert (kept[0], output[0]) == approx((0.75 * 2 + 0.5 * 0.5, 0.25 * tanh(1.75)))


def test_a_whole_step():
    config = Config(inputs=1, outputs=1, units=1, width=1)
    parameters = {name: np.zeros(shape) for name, shape in config.shapes.items()}
    parameters["controller.weight"][:] = [[atanh(0.5) - 1], [0.5]]  # of the input 1 and the read 2
    parameters["output.weight"][:] = [[4], [1]]
    forward, two = [-40, -40, 40], log(exp(1) - 1)  # a sharpness of 2
    halves = [-40, 0, 0]
    parameters["heads.bias"][:] = [0, 0, 0, 0, -40, -40, *forward, *halves, two, two, 0, 0]
    parameters["heads.weight"][0, -1] = 2 * atanh(0.25)
    state = cell.start(np, config, A([[1.0, 3, 5]]), A([[2.0]]))
    state, logits = cell.step(np, config, parameters, state, A([1.0]))
    assert state.weightings == approx(A([[0, 1, 0], [0.5, 0.5, 0]]))
    assert state.memory[0] == approx([1, 3 / 2 + 0.25, 5])
    assert logits == approx([4 * 0.5 + (1 + 1.75) / 2])  # the read sees this step's write


@given(st.sampled_from(["feedforward", "lstm"]), st.integers(1, 3), st.booleans(), st.integers(1, 6))
def test_weightings_sum_to_one_and_sequences_do_not_mix(controller, heads, shared, rows):
    config, rng = Config(2, 3, controller, 5, heads, 4, shared), np.random.default_rng(rows)
    model = TrainedModel(config, initial_parameters(config, rng), rows)
    inputs = rng.normal(size=(4, 2, 2)).astype(np.float32)
    for state, _ in model.unroll(inputs):
        assert state.weightings.shape == (2, heads if shared else 2 * heads, rows)
        assert state.weightings.sum(axis=-1) == approx(1, abs=1e-5)
    both, second = (model.logits(Minibatch(part, None, None)) for part in (inputs, inputs[:, 1:]))
    assert both[:, 1:] == approx(second, abs=1e-3)


def test_with_keys_a_head_finds_the_closest_whatever_the_rows_hold_beside_them():
    config = Config(inputs=1, outputs=1, units=1, width=3, shared=True, key_width=2)
    parameters = {name: np.zeros(shape) for name, shape in config.shapes.items()}
    biases = cell.named_controls(config, parameters["heads.bias"])
    biases["key"][:], biases["strength"][:], biases["gate"][:], biases["shift"][:] = (
        (0, 9),
        12,
        99,
        (0, 99, 0),
    )
    memory = A([[1, 1, 1], [0.5, 0.501, 0.499], [0, 9, 0]])
    state, _ = cell.step(
        np, config, parameters, cell.start(np, config, memory, np.zeros((1, 3))), np.zeros(1)
    )
    assert state.weightings == approx(A([[0, 1, 0]]), abs=1e-6)


def test_the_gradient_is_that_of_finite_differences_in_numpy(jax):
    from tmnn.ntm.training import cost_and_gradient

    config, rng = Config(9, 8, "lstm", 4, 2, 3), np.random.default_rng(0)
    parameters, batch = initial_parameters(config, rng), Copy(3).sample(rng, 2, Size(3))
    cost, gradient = jax.jit(cost_and_gradient, static_argnums=(0, 1))(config, 5, parameters, batch, 6)

    def cost_with(name, change):
        precise = {key: values.astype(float) for key, values in parameters.items()}
        changed = TrainedModel(config, precise | {name: precise[name] + change}, 5)
        return score(Copy(3), [Minibatch(*(part[:6] for part in batch))], changed.logits)["cost_bits"]

    assert float(cost) == approx(cost_with("output.bias", 0), rel=1e-4)
    for name, shape in config.shapes.items():
        nudge = 1e-6 * rng.normal(size=shape)
        slope = (cost_with(name, nudge) - cost_with(name, -nudge)) / 2
        assert (np.asarray(gradient[name]) * nudge).sum() == approx(slope, rel=0.02), name
