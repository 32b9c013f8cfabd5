from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.clip.proof.mutants import TINY, with_neuron
from tests.strategies import machines, pdas
from tmnn.checking.explorer import rule_words
from tmnn.checking.provable import Deadline
from tmnn.clip.network import Pace, Readout
from tmnn.machine.translations import to_guessing

TARGETS = ["realtime", "classic"]
# Leaves the finding to the proof: the only input tested is the empty one.
UNTESTED = {"max_length": 0, "random": 0, "max_steps": 0}
PASSWORD = "110100111010001011100101001101"
STRINGS = """<structure><type>fa</type><automaton>
<state id="0" name="p"><initial/></state><state id="1" name="q"><final/></state>
<transition><from>0</from><to>1</to><read>abc</read></transition>
<transition><from>1</from><to>0</to><read>ba</read></transition>
</automaton></structure>"""


def without_tests(machine):
    return replace(machine, tests=())


def increment():
    return without_tests(tmnn.load_machine("increment"))


def permuted(net, order):
    new = {old: position for position, old in enumerate(order)}

    def renumbered(mapping):
        return {new[neuron]: value for neuron, value in mapping.items()}

    held = {stack: renumbered(weights) for stack, weights in net.readout.held.items()}
    return replace(
        net,
        names=tuple(net.names[old] for old in order),
        rows=tuple(renumbered(net.rows[old]) for old in order),
        biases=tuple(net.biases[old] for old in order),
        initial=tuple(net.initial[old] for old in order),
        stacks=tuple(tuple(map(new.get, stack)) for stack in net.stacks),
        halts=tuple(halt._replace(neuron=new[halt.neuron]) for halt in net.halts),
        readout=Readout(renumbered(net.readout.states), held),
    )


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("sources", [machines(), pdas()], ids=["tm", "pda"])
@given(data=st.data())
def test_random_machines_are_proved(sources, target, data):
    assert tmnn.check(data.draw(sources), target=target, **UNTESTED).result == "proved"


@pytest.mark.parametrize("target", TARGETS)
def test_a_machine_that_never_halts_is_proved(target):
    report = tmnn.check(tmnn.parse_machine("on * -> 1 R on"), target=target, max_steps=20)
    assert (report.result, report.unfinished) == ("proved", report.inputs)


def test_six_tapes_of_twenty_symbols_take_a_case_for_each_rule():
    symbols = "abcdefghijklmnopqrs"
    rules = [
        f"q {','.join(symbols[tape + 2 * n] if tape == n else '*' for tape in range(6))} "
        f"-> {symbols[n]},*,*,*,*,* R,L,S,R,L,R q"
        for n in range(6)
    ]
    report = tmnn.check(tmnn.parse_machine("\n".join([f"input: {' '.join(symbols)}", *rules])), **UNTESTED)
    assert report.result == "proved"
    assert report.cases < 20


@pytest.mark.parametrize("target", TARGETS)
def test_added_symbols_are_part_of_the_alphabet(target):
    machine = tmnn.parse_machine("q _ -> _ S done\nq * -> * R q")
    wider = tmnn.compile(machine, target=target, symbols="xy")
    assert tmnn.check(machine, wider).result == "proved"

    other = tmnn.compile(tmnn.parse_machine("q _ -> _ S done\nq y -> x R q\nq * -> * R q"), target=target)
    assert tmnn.check(machine, other, **UNTESTED).counterexample.input == "y"


def test_a_symbol_that_the_net_lacks_is_a_counterexample():
    machine = tmnn.parse_machine("input: a\nsymbols: b\nq a -> a R q")
    report = tmnn.check(machine, tmnn.compile(tmnn.parse_machine("q a -> a R q")))
    assert (report.result, report.counterexample.input) == ("differs", "b")


class TestHarmlessEdits:
    @pytest.mark.parametrize("target", TARGETS)
    @settings(max_examples=10)
    @given(data=st.data())
    def test_permuted_neurons(self, target, data):
        net = tmnn.compile(increment(), target=target)
        order = data.draw(st.permutations(range(len(net.names))))
        assert tmnn.check(increment(), permuted(net, order), **UNTESTED).result == "proved"

    def test_a_dead_neuron_that_never_repeats(self):
        net = with_neuron(
            tmnn.compile(increment()), "dead", {"dead": Fraction(1, 3), "right.pop": Fraction(1, 7)}
        )
        assert tmnn.check(increment(), net, **UNTESTED).result == "proved"

    @pytest.mark.parametrize("target", TARGETS)
    def test_every_bit_made_steeper(self, target):
        machine = without_tests(tmnn.load_machine("palindrome2"))
        net = tmnn.compile(machine, target=target)
        analog = {neuron for stack in net.stacks for neuron in stack}
        factors = [1 if neuron in analog else 5 for neuron in range(len(net.names))]
        rows = tuple(
            {j: w * factor for j, w in row.items()} for row, factor in zip(net.rows, factors, strict=True)
        )
        biases = tuple(bias * factor for bias, factor in zip(net.biases, factors, strict=True))
        assert tmnn.check(machine, replace(net, rows=rows, biases=biases), **UNTESTED).result == "proved"

    def test_a_stack_gate_made_steeper(self):
        net = tmnn.compile(increment())
        for source in net.rows[net.index("left.pop")]:
            if (name := net.names[source]).startswith(("rule.", "load.")):
                net = net.with_weight(source=name, target="left.pop", value=100)
        net = net.with_bias("left.pop", -101)
        assert tmnn.check(increment(), net, **UNTESTED).result == "proved"

    def test_labels_decide_nothing(self):
        net = tmnn.compile(increment())
        relabelled = replace(net, names=net.names[::-1], target="classic", name="other")
        assert tmnn.check(increment(), relabelled, **UNTESTED).result == "proved"


class TestHiddenFaults:
    @pytest.mark.parametrize("target", TARGETS)
    @pytest.mark.parametrize("change", [TINY, -TINY])
    def test_a_weight_on_a_stack_that_is_slightly_off(self, target, change):
        net = tmnn.compile(increment(), target=target)
        source, neuron = (
            ("left.push.right.cell", "left.pop") if target == "realtime" else ("F3.left", "F2.left.pop")
        )
        edited = net.with_weight(
            source=source, target=neuron, value=net.weight(source=source, target=neuron) + change
        )
        report = tmnn.check(increment(), edited, **UNTESTED)
        assert report.result == "differs"
        assert report.counterexample.neuron.name == neuron

    @pytest.mark.parametrize(("leak", "result"), [(Fraction(1, 200), "differs"), (TINY, "undecided")])
    def test_a_leak_that_grows_each_step(self, leak, result, monkeypatch):
        monkeypatch.setattr("tmnn.clip.proof.induction._SPARE_CASES", 1_000)
        monkeypatch.setattr("tmnn.clip.proof.search._MOST_STEPS", 20_000)
        net = with_neuron(tmnn.compile(increment()), "leak", {"leak": 1}, bias=leak)
        net = with_neuron(net, "full", {"leak": 1 / leak}, bias=1 - 1 / leak)
        net = net.with_weight(source="full", target="halt.done", value=1)
        assert tmnn.check(increment(), net, proof=False).result == "agreed"
        assert tmnn.check(increment(), net).result == result

    def test_a_fault_that_only_a_deep_stack_shows(self):
        """A neuron that wakes when the left stack is within 8^-12 of 111..., so after twelve 1s."""
        net = tmnn.compile(increment())
        steep, all_ones = 8**12, Fraction(5, 7)
        left = dict.fromkeys((net.names[neuron] for neuron in net.stacks[0]), steep)
        net = with_neuron(net, "deep", left, bias=1 - steep * all_ones).with_weight(
            source="deep", target="halt.done", value=8
        )
        assert tmnn.run(net, "1" * 14).output != tmnn.run(increment(), "1" * 14).output
        assert tmnn.check(increment(), net, proof=False, random=0).result == "agreed"
        assert tmnn.check(increment(), net, random=0).counterexample.input == "1" * 12

    def test_a_fault_that_an_earlier_rule_arms(self):
        machine = tmnn.parse_machine(
            "p a -> a R p\np b -> b R p\np _ -> _ L q\nq a|b -> * L q\nq _ -> _ R done"
        )
        net = tmnn.compile(machine)
        net = with_neuron(net, "armed", {"armed": 1, "rule.p[b].from-right.top": 1})
        net = with_neuron(net, "fired", {"armed": 1, "rule.q[_].from-left.top": 1}, bias=-1)
        net = net.with_weight(source="fired", target="halt.done", value=-1)
        assert tmnn.check(machine, net, **UNTESTED).counterexample.input == "b"

    def test_a_fault_in_a_rule_that_no_input_reaches_is_undecided(self):
        text = "p * -> 1 R q\nq * -> * L r\nr 1 -> 1 R done\nr 0 -> {} R done"
        report = tmnn.check(
            tmnn.parse_machine(text.format(0)), tmnn.compile(tmnn.parse_machine(text.format(1)))
        )
        assert (report.result, report.counterexample) == ("undecided", None)
        assert report.open_case.configuration.state == "r"
        assert report.open_case.configuration.stacks[1][0] == "0"
        assert report.open_case.rule.line == 4


def _matching(move, word, otherwise):
    for position, symbol in enumerate(word):
        yield f"m{position} {symbol} -> * {move} m{position + 1}"
        if otherwise:
            yield f"m{position} {1 - int(symbol)} -> * {move} {otherwise}"


LOCKS = {
    "stops at a wrong symbol": [*_matching("R", PASSWORD, None)],
    "starts over": [*_matching("R", PASSWORD, "m0")],
    "scans on": [*_matching("R", PASSWORD, "sink"), "sink 0 -> 0 R sink", "sink 1 -> 1 R sink"],
    "reads backwards": [
        "go 0 -> 0 R go",
        "go 1 -> 1 R go",
        "go _ -> _ L m0",
        *_matching("L", PASSWORD[::-1], None),
    ],
    "inverts first": [
        "go 0 -> 1 R go",
        "go 1 -> 0 R go",
        "go _ -> _ L m0",
        *_matching("L", PASSWORD.translate(str.maketrans("01", "10"))[::-1], None),
    ],
}


def locked(lock, written):
    return tmnn.parse_machine("\n".join([*LOCKS[lock], f"m30 _ -> {written} S open"]))


@pytest.mark.parametrize("lock", LOCKS)
def test_the_explorer_reaches_a_rule_behind_one_word_of_thirty_symbols(lock):
    machine = locked(lock, 1)
    assert {rule for rule, _, _ in rule_words(machine, "01")} == set(machine.rules)


@pytest.mark.parametrize("target", ["realtime", pytest.param("classic", marks=pytest.mark.slow)])
@pytest.mark.parametrize("lock", LOCKS)
def test_the_search_finds_one_word_of_thirty_symbols(lock, target):
    found = tmnn.check(
        locked(lock, 1), tmnn.compile(locked(lock, 0), target=target), **UNTESTED
    ).counterexample
    assert found.input == PASSWORD
    assert found.rule.line == len(LOCKS[lock]) + 1


def test_a_proof_that_runs_out_of_time_is_undecided():
    report = tmnn.check(increment(), timeout=0, **UNTESTED)
    assert (report.result, report.cases) == ("undecided", None)
    assert "time" in report.reason


def test_a_net_without_a_readout_is_undecided():
    report = tmnn.check(increment(), replace(tmnn.compile(increment()), readout=None), **UNTESTED)
    assert report.result == "undecided"
    assert "readout" in report.reason


@pytest.mark.parametrize("pace", [Pace(256, 256), Pace(2, 3)])
def test_a_slacker_pace_is_still_kept(pace):
    assert (
        tmnn.check(increment(), replace(tmnn.compile(increment()), pace=pace), **UNTESTED).result == "proved"
    )


def test_a_fault_in_loading_that_no_input_shows_is_undecided():
    """It drops what lies left of the head at the start, which only `--head` puts there."""
    net = tmnn.compile(increment()).with_weight(source="load.1", target="left.keep", value=0)
    report = tmnn.check(increment(), net)
    assert (report.result, report.open_case.configuration.state) == ("undecided", None)


def test_a_net_without_a_readout_may_not_halt_where_the_machine_runs_on():
    machine = tmnn.parse_machine("on * -> 1 R on")
    net = replace(tmnn.compile(tmnn.parse_machine("on * -> 1 R off")), readout=None)
    assert tmnn.check(machine, net).result == "differs"


@pytest.mark.parametrize(
    ("text", "format", "states"), [(STRINGS, "jflap", {"p", "q"}), ("S -> a b S | ε", "cfg", {None})]
)
def test_an_open_case_shows_only_the_states_of_the_author(text, format, states):
    machine = to_guessing(tmnn.parse_machine(text, format=format))
    net, shown = tmnn.compile(machine), set()
    for rule in (name for name in net.names if name.startswith("rule.")):
        edited = net.with_weight(source=rule, target=net.names[net.stacks[1][0]], value=TINY)
        if case := getattr(edited.prove(machine, Deadline(60)), "case", None):
            assert not case.is_loading
            shown.add(case.configuration.state)
    assert shown == states
