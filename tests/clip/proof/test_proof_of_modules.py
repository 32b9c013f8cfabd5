"""The proof of a net with memory modules, and of its claim about float32."""

from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.clip.proof.float32 import rounds
from tests.clip.proof.mutants import TINY, with_neuron
from tests.clip.proof.test_proof import UNTESTED, increment
from tests.strategies import machines, pdas
from tmnn.clip.ports import Module


def bounded():
    return tmnn.compile(increment(), target="bounded")


def steeper(net, name, factor):
    for source, weight in net.rows[net.index(name)].items():
        net = net.with_weight(source=net.names[source], target=name, value=weight * factor)
    return net.with_bias(name, net.bias(name) * factor)


@pytest.mark.parametrize("sources", [machines(), pdas()], ids=["tm", "pda"])
@settings(max_examples=15)
@given(data=st.data())
def test_random_machines_are_proved_and_never_round(sources, data):
    report = tmnn.check(data.draw(sources), target="bounded", **UNTESTED)
    assert (report.result, report.exact_in_float32) == ("proved", True)


@pytest.mark.parametrize(
    "source", ["p _ -> _ R q\nq _ -> _ L r", "p * -> 1 R p"], ids=["blanks alone", "a stack only shrinks"]
)
def test_a_degenerate_machine(source):
    assert tmnn.check(tmnn.parse_machine(source), target="bounded", **UNTESTED).result == "proved"


def test_a_chunk_of_one_symbol(monkeypatch):
    monkeypatch.setattr("tmnn.clip.constructions.bounded._CHUNK_BITS", 3)
    assert bounded().memory.chunk == 1
    assert tmnn.check(increment(), bounded(), **UNTESTED).result == "proved"


def test_no_claim_about_float32_is_made_without_modules_or_without_a_proof():
    assert tmnn.check(increment(), **UNTESTED).exact_in_float32 is None
    assert tmnn.check(increment(), bounded(), proof=False, **UNTESTED).exact_in_float32 is None


class TestHiddenFaults:
    def assert_found_by_the_proof_alone(self, net):
        assert tmnn.check(increment(), net, proof=False, **UNTESTED).result == "agreed"
        found = tmnn.check(increment(), net, **UNTESTED).counterexample
        assert tmnn.check(increment(), net, input=found.input).result == "differs"

    @pytest.mark.parametrize(
        ("source", "target"),
        [("left.evict", "left.store"), ("left.spill", "left.waiting"), ("right.waiting", "right.refill")],
    )
    def test_a_chunk_that_is_slightly_changed_on_its_way(self, source, target):
        net = bounded().with_weight(source=source, target=target, value=1 - TINY)
        self.assert_found_by_the_proof_alone(net)

    def test_a_chunk_that_is_dropped(self):
        """Only the third chunk to spill pushes out one that is not blank."""
        net = bounded().with_weight(source="left.evict", target="left.store", value=0)
        assert tmnn.check(increment(), net, proof=False, random=0).result == "agreed"
        assert len(tmnn.check(increment(), net, random=0).counterexample.input) > net.memory.chunk

    def test_a_chunk_that_is_stored_in_two_halves(self):
        """What is stored adds up to the right value."""
        net = bounded()
        for source, weight in net.rows[net.index("left.evict")].items():
            net = net.with_weight(source=net.names[source], target="left.store", value=Fraction(weight, 2))
        net = net.with_bias("left.store", net.bias("left.evict") / 2)
        net = net.with_weight(source="left.evict", target="left.store", value=Fraction(1, 2))
        self.assert_found_by_the_proof_alone(net)

    def test_a_fault_at_one_filling_of_the_chunk(self):
        net = with_neuron(bounded(), "three", {"left.guard": 16}, bias=-2)
        net = with_neuron(net, "four", {"left.guard": 16}, bias=-3)
        net = with_neuron(net, "fault", {"three": 1, "four": -1})
        self.assert_found_by_the_proof_alone(net.with_weight(source="fault", target="halt.done", value=1))

    def test_a_file_that_states_another_size_of_chunk(self):
        net = bounded()
        net = replace(net, port=replace(net.memory, chunk=net.memory.chunk + 1))
        assert tmnn.check(increment(), net, **UNTESTED).result == "differs"


def test_a_module_that_shares_a_neuron_is_undecided():
    machine = tmnn.parse_machine("q _ -> _ S done")
    net = tmnn.compile(machine, target="bounded")
    left, right = net.memory.modules
    net = replace(net, port=replace(net.memory, modules=(left, Module(left.push, right.pop))))
    report = tmnn.check(machine, net)
    assert (report.result, "shares a neuron" in report.reason) == ("undecided", True)


class TestRounding:
    """Each of these nets is right in exact arithmetic, and does round in float32."""

    def assert_rounds(self, net, reason):
        report = tmnn.check(increment(), net, **UNTESTED)
        assert (report.result, report.exact_in_float32) == ("proved", False)
        assert reason in report.rounding
        assert rounds(net, "1011" * 8, 100)

    def test_the_compiled_net_does_not(self):
        assert not rounds(bounded(), "1011" * 8, 100)

    def test_a_weight(self):
        self.assert_rounds(steeper(bounded(), "state.done", 1 + TINY), "the bias of `state.done`")

    def test_a_sum(self):
        self.assert_rounds(steeper(bounded(), "right.top>=1", 2**10 + 1), "the sum for `right.top>=1`")

    def test_a_chunk_that_is_too_long(self, monkeypatch):
        monkeypatch.setattr("tmnn.clip.constructions.bounded._CHUNK_BITS", 27)
        monkeypatch.setattr("tmnn.clip.constructions.bounded._CHUNK_AND_SYMBOL_BITS", 30)
        self.assert_rounds(bounded(), "the value of")

    def test_a_neuron_that_the_proof_leaves_out(self):
        self.assert_rounds(with_neuron(bounded(), "idle", {"idle": Fraction(1, 2)}, Fraction(1, 4)), "`idle`")

    def test_the_command_says_so(self, cli):
        tmnn.save_net(steeper(bounded(), "state.done", 1 + TINY), "net.npz")
        arguments = "check", "increment", "net.npz", "--max-length", 1
        outcome = cli(*arguments)
        assert (outcome.code, "float32 may round" in outcome.out.splitlines()[0]) == (0, True)
        required = cli(*arguments, "--require-proof", "--json")
        assert (required.code, required.json["exact_in_float32"]) == (3, False)
