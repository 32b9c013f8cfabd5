from fractions import Fraction

import numpy as np
import pytest

import tmnn
from tmnn.clip.exports.importing import finest_step, snapped, with_arrays
from tmnn.clip.exports.layers import Layer

INCREMENT = tmnn.load_machine("increment")
NETS = {
    "realtime": tmnn.compile(INCREMENT),
    "classic with lines": tmnn.compile(INCREMENT, target="classic", io="lines"),
    "wide": tmnn.compile(INCREMENT.with_symbols(map(chr, range(0x100, 0x120)))),
}
each_net = pytest.mark.parametrize("net", NETS.values(), ids=NETS)


def arrays(net):
    layer = Layer(net, "float64", relu=False)
    return [layer.w, layer.b, layer.x0, layer.u]


@each_net
def test_the_arrays_of_a_net_give_that_net(net):
    assert with_arrays(net, *arrays(net)) == net


@each_net
def test_noise_is_kept_exactly_until_it_is_snapped_away(net):
    random = np.random.default_rng(0)
    noisy = [each + random.uniform(-1e-3, 1e-3, each.shape) for each in arrays(net)]
    returned = with_arrays(net, *noisy)
    assert returned.rows[1][2] == Fraction(noisy[0][1, 2])
    assert snapped(returned, finest_step(net)) == net


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_what_is_no_number_is_refused(value):
    w, *others = arrays(net := NETS["realtime"])
    w[3, 4] = value
    with pytest.raises(tmnn.TmnnError, match=rf"`W\[3, 4\]` is {value}"):
        with_arrays(net, w, *others)


@pytest.mark.parametrize("target", ["realtime", "classic", "bounded", "universal"])
@pytest.mark.parametrize("name", ["bb4", "sort", "addition"])
def test_the_finest_step_changes_no_compiled_net(name, target):
    net = tmnn.compile(tmnn.load_machine(name), target=target)
    assert snapped(net, finest_step(net)) == net


def test_advice_is_not_snapped():
    net = tmnn.compile(tmnn.load_machine("lookup"), advice="0110100")
    assert snapped(net, Fraction(1, 64)) == net


def test_a_step_that_is_too_coarse_is_refused():
    with pytest.raises(tmnn.TmnnError, match="snap to 1/128"):
        snapped(NETS["wide"], Fraction(1, 64))
