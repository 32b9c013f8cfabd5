"""Both engines give the bits of `Network.tick`, which is the definition."""

import random
import string
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.clip.proof.mutants import mutant, with_neuron
from tests.strategies import edited, machines, pdas, words
from tmnn.clip.encoding import Encoding
from tmnn.clip.engines.literal import Literal
from tmnn.clip.engines.run import NEAR_THE_TOP, Simulator
from tmnn.clip.engines.wiring import Wiring
from tmnn.clip.model import Network
from tmnn.clip.network import Pace, Readout
from tmnn.machine.automaton import Execution
from tmnn.model.inputs import Input
from tmnn.model.tapes import Halt

# Most of what is tested here is lifting, which is the same on either kernel. The tests that take the kernel a
# long way run on both.
on_both_kernels = pytest.mark.usefixtures("kernel")

ENGINES = ["literal", "fast", "auto"]
KINDS = [
    {"target": "realtime"},
    {"target": "classic"},
    {"target": "bounded"},
    {"target": "realtime", "io": "lines"},
    {"target": "classic", "io": "lines"},
]
BB5 = "1RB1LC_1RC1RB_1RD0LE_1LA1LD_1RZ0LA"


def start(net, word, engine):
    return Simulator(net, engine).start_whole(Input(word).stacks_for(net))


def vector(run):
    x = run.moment().activations
    return [Fraction(x.numerators.get(neuron, 0), x.denominator) for neuron in range(len(run.net.names))]


def by_ticks(net):
    """The same weights with no steps marked, so that a limit of n steps is a limit of n ticks."""
    return replace(net, readout=None, pace=Pace(per_step=1, extra=0))


def assert_follows_the_definition(net, word, ticks):
    """Compare the whole vector at each of these ticks. An engine crosses each gap in one go."""
    runs = [start(by_ticks(net), word, engine) for engine in ("literal", "fast")]
    x, now = vector(runs[0]), 0
    for tick in ticks:
        while now < tick and not any(x[halt.neuron] == 1 for halt in net.halts):
            x, now = net.tick(x), now + 1
        for run in runs:
            run.seek(1, max_steps=tick)
            assert (run.tick, vector(run)) == (now, x)


def with_extra_neuron(net, row, bias, initial):
    """A neuron that nothing reads. In its `row`, -1 stands for itself."""
    row = {column % (len(net.names) + 1): Fraction(weight) for column, weight in row.items()}
    return replace(
        net,
        names=(*net.names, "extra"),
        rows=(*net.rows, row),
        biases=(*net.biases, Fraction(bias)),
        initial=(*net.initial, Fraction(initial)),
    )


@pytest.mark.parametrize("target", ["realtime", "classic"])
@settings(max_examples=20)
@given(machines(most_tapes=2, symbols="_01") | pdas(most_tapes=1), st.booleans(), st.data())
def test_random_nets_tick_by_tick_and_then_in_leaps(target, machine, edit, data):
    net = tmnn.compile(machine, target=target)
    net = data.draw(edited(net)) if edit else net
    assert_follows_the_definition(net, data.draw(words(machine, longest=14)), [*range(10), 17, 40])


def assert_engines_agree(net, word, steps):
    """Compare every neuron and module at each tick of some steps, then further on, and then the results."""
    literal, fast = runs = [start(net, word, engine) for engine in ("literal", "fast")]
    for first, last in [(0, 5), (23, 25), (steps - 1, steps)]:
        ticks = [list(islice(run.each_tick(first, last, steps), 300)) for run in runs]
        assert [tick for tick, _ in ticks[0]] == [tick for tick, _ in ticks[1]]
        assert all(net.are_same(x, y) for (_, x), (_, y) in zip(*ticks, strict=True))
    assert fast.finish(steps) == literal.finish(steps)
    return fast


@pytest.mark.parametrize("options", KINDS, ids=lambda options: " ".join(options.values()))
@settings(max_examples=12)
@given(machines(most_tapes=2) | pdas(), st.data())
def test_a_compiled_net_is_lifted_and_stays_so(options, machine, data):
    net = tmnn.compile(machine, **options)
    fast = assert_engines_agree(net, data.draw(words(machine, longest=30)), 120)
    assert fast.is_lifted


@pytest.mark.parametrize("options", KINDS, ids=lambda options: " ".join(options.values()))
@settings(max_examples=25)
@given(machines(most_tapes=2, symbols="_01") | pdas(most_tapes=1), st.data())
def test_an_edited_net_of_any_kind_runs_alike(options, machine, data):
    net = data.draw(edited(tmnn.compile(machine, **options)))
    assert_engines_agree(net, data.draw(words(machine, longest=30)), 60)


@settings(max_examples=15)
@given(machines(most_tapes=1) | pdas(most_tapes=1), st.booleans(), st.data())
def test_a_universal_net_is_lifted_and_runs_alike_if_edited(machine, edit, data):
    net = tmnn.compile(machine, target="universal")
    net = mutant(net, data.draw(st.randoms(use_true_random=True))) if edit else net
    word = data.draw(st.text(net.alphabet, max_size=12))
    assert assert_engines_agree(net, word, 30).is_lifted or edit


def assert_lines_agree(net, word):
    """Compare every neuron as the first step begins, and then the results with their ticks."""
    literal, fast = runs = [start(net, word, engine) for engine in ("literal", "fast")]
    assert literal.seek(0, 0) == fast.seek(0, 0)
    assert (fast.tick, vector(fast)) == (literal.tick, vector(literal))
    assert len({run.finish(200) for run in runs}) == 1


@pytest.mark.parametrize("target", ["realtime", "classic"])
@settings(max_examples=20)
@given(st.text("01_", max_size=30), st.randoms(use_true_random=True))
def test_edited_lines_give_the_same_when_they_are_lifted(target, word, chance):
    net = tmnn.compile(tmnn.load_machine("increment"), target=target, io="lines")
    assert_lines_agree(mutant(net, chance), word)


def test_an_input_line_that_fails_only_on_a_long_run_of_one_symbol():
    """A neuron wakes when the word is within 8^-12 of 111..., and then stays on."""
    net = tmnn.compile(tmnn.load_machine("increment"), io="lines")
    net = with_neuron(net, "deep", {"in.word": 8**12, "deep": 8**12}, bias=1 - 8**12 * Fraction(5, 7))
    assert_lines_agree(net, "1" * 20)


@on_both_kernels
@pytest.mark.parametrize(
    ("source", "target"), [("increment", "realtime"), ("flip", "classic"), ("sort", "classic")]
)
def test_few_ticks_of_a_long_word_on_the_lines_are_literal(source, target, monkeypatch):
    machine = tmnn.load_machine(source)
    blanks = "" if machine.bits else "__"
    word = blanks + "".join(sorted(Random(0).choices(machine.input_alphabet, k=1_200))) + blanks
    net, calls, advance = tmnn.compile(machine, target=target, io="lines"), [], Literal.advance
    expected = tmnn.run(net, word, engine="literal")
    monkeypatch.setattr(Literal, "advance", lambda *given: calls.append(given) or advance(*given))
    assert tmnn.run(net, word) == expected
    assert len(calls) < 300


def test_the_universal_net_runs_a_busy_beaver_to_its_halt():
    result = tmnn.run(tmnn.load_machine(BB5), target="universal", max_steps=10**8)
    assert (result.verdict, result.steps, result.output.count("1")) == ("halt", 47_176_870, 4_098)


@pytest.mark.parametrize("name", ["realtime", "classic"])
def test_a_net_with_advice_is_lifted(name):
    net = tmnn.compile(tmnn.load_machine("lookup"), target=name, advice="01" * 40)
    assert assert_engines_agree(net, "1" * 70, 100).is_lifted


def test_an_edit_that_leaves_an_automaton_is_lifted():
    """The last 1 that `increment` writes becomes a 0, which has the digit 3 where 1 has 5."""
    net = tmnn.compile(tmnn.parse_machine("go 0|_ -> 1 R go\ngo 1 -> * R go"))
    rules = [name for name in net.names if name.startswith("rule.go[0|_]")]
    for rule in rules:
        weight = net.weight(source=rule, target="left.push") - Fraction(2, 8)
        net = net.with_weight(source=rule, target="left.push", value=weight)
    assert assert_engines_agree(net, "0101", 100).is_lifted
    assert tmnn.run(net, "0101", max_steps=6, engine="fast").output == "010100"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_neuron_that_decays_and_feeds_nothing_does_not_slow_a_run(engine):
    """The numbers would otherwise gain a bit at every tick."""
    net = with_extra_neuron(tmnn.compile(tmnn.parse_machine("spin * -> * S spin")), {-1: "1/2"}, 0, 1)
    run = Simulator(net, engine).start(("", ""))
    assert run.finish(5_000).steps == 5_000
    assert run.moment().activations.denominator.bit_length() < 200
    assert dict(tmnn.trace_neurons(net, first=100, last=100))[102]["extra"] == Fraction(1, 2**102)


@pytest.mark.parametrize("name", ["realtime", "classic", "bounded"])
def test_a_large_alphabet_costs_a_lifting_for_each_rule_and_no_more(name):
    letters = string.ascii_lowercase
    rules = [f"carry{a} {b} -> {a} R carry{b}" for a in letters[:6] for b in letters[:6]]
    rules += [f"carry{a} _ -> {a} L back" for a in letters[:6]]
    rules += ["back _ -> * R carrya", "back * -> * L back", f"symbols: {' '.join(letters)}"]
    machine, word = tmnn.parse_machine("\n".join(rules)), "".join(Random(0).choices(letters[:6], k=600))
    simulator = Simulator(tmnn.compile(machine, target=name), "fast")
    result = simulator.start(("", word)).finish(10_000)
    assert replace(result, ticks=None) == Execution(machine, ("", word)).finish(10_000)
    assert len(simulator.lifted.table.node_states) <= 3 * 2 * len(machine.states)


@settings(max_examples=50)
@given(edited(tmnn.compile(tmnn.load_machine(BB5))))
def test_edited_weights_end_alike_and_within_the_limit(net):
    literal, *others = [tmnn.run(net, max_steps=1200, engine=engine) for engine in ENGINES]
    assert others == [literal, literal]
    assert literal.ticks <= 1200 + 5


@pytest.mark.parametrize(
    ("row", "bias", "initial"),
    [
        pytest.param({}, "1/3", 0, id="a constant fraction"),
        pytest.param({-1: -1}, 1, "2/7", id="an oscillator"),
        pytest.param({-1: "1/2"}, 0, 1, id="a decay"),
        pytest.param({-1: 1}, "1/100", 0, id="a ramp that saturates"),
        pytest.param({-1: 1}, "1e-30", 0, id="a tiny leak"),
        pytest.param({-1: "-1/4"}, 0, -3, id="x0 below 0"),
        pytest.param({-1: "1/3"}, "1/2", 7, id="x0 above 1"),
        pytest.param(dict.fromkeys(range(20), "1/23"), 0, 0, id="a probe of other neurons"),
    ],
)
def test_a_neuron_that_nothing_reads_is_still_exact(row, bias, initial):
    net = with_extra_neuron(tmnn.compile(tmnn.load_machine(BB5)), row, bias, initial)
    assert_follows_the_definition(net, "", [0, 1, 2, 3, 50, 300])


@pytest.mark.parametrize("base", [3, 10, 16])
def test_a_net_made_by_hand_in_another_base(base):
    """It pushes a symbol on the left for ever, and keeps its input."""
    net = Network(
        names=("left", "right", "halt"),
        rows=({0: Fraction(1, base)}, {1: 1}, {}),
        biases=(Fraction(2, base), 0, 0),
        initial=(0, 0, 0),
        target="by hand",
        encoding=Encoding(base, {"_": (1,), "a": (2,)}, "_"),
        stacks=((0,), (1,)),
        pad=0,
        halts=(Halt(2, None, "halt"),),
        pace=Pace(per_step=1, extra=0),
    )
    assert_follows_the_definition(net, "_a", [1, 2, 3, 500])
    marked = replace(
        net, biases=(*net.biases[:2], 1), halts=(), readout=Readout({2: "on"}, {}), pace=Pace(1, 2)
    )
    assert tmnn.run(marked, "_a", max_steps=2000).output == "a" * 2001 + "_a"
    assert tmnn.run(net, "_a", max_steps=2000).output is None, "between steps, the stacks are not the tapes"


@on_both_kernels
@pytest.mark.parametrize(
    ("machine", "word", "target", "ticks"),
    [
        (BB5, "", "realtime", 30_000),
        (BB5, "", "classic", 30_000),
        ("rule30", None, "realtime", 25_000),
        ("palindrome2", "abb" * 500 + "bba" * 500, "realtime", 8_000),
        ("sort", "cab" * 60, "classic", 25_000),
    ],
    ids=["bb5", "bb5 classic", "chaos", "two tapes", "wide codes"],
)
def test_long_runs_in_the_fast_engine(machine, word, target, ticks):
    net = by_ticks(tmnn.compile(tmnn.load_machine(machine), target=target))
    literal, fast = start(net, word, "literal"), start(net, word, "fast")
    for tick in (ticks // 7, ticks - 1, ticks):
        before = vector(fast)
        for run in (literal, fast):
            run.seek(1, max_steps=tick)
        assert (fast.tick, vector(fast)) == (literal.tick, vector(literal))
    assert (fast.tick, vector(fast)) == (ticks, net.tick(before))
    assert fast.is_lifted  # or this compared the literal engine with itself


@on_both_kernels
@pytest.mark.parametrize("engine", ["fast", "auto"])
@pytest.mark.parametrize("spare", [-1, 0])
def test_the_limit_is_exact_at_the_end_of_a_long_run(target, engine, spare):
    machine, word = tmnn.load_machine("increment"), "1" * 1500
    expected = tmnn.run(machine, word, max_steps=3002 + spare, direct=True)
    result = tmnn.run(tmnn.compile(machine, target=target), word, max_steps=3002 + spare, engine=engine)
    assert expected.verdict == ("limit" if spare else "accept")
    assert replace(result, ticks=None) == expected


@pytest.mark.parametrize("engine", ENGINES)
def test_a_net_that_stops_marking_its_steps_stops_at_the_limit_in_ticks(target, engine):
    net = tmnn.compile(tmnn.load_machine("increment"), target=target)
    dead = replace(net, rows=({},) * len(net.names))
    result = tmnn.run(dead, "1", max_steps=100, engine=engine)
    assert (result.verdict, result.state, result.steps) == ("limit", None, None)
    assert result.ticks == net.pace.ticks_for(100)


@on_both_kernels
def test_what_one_input_taught_the_engine_does_not_change_the_next(target):
    net = tmnn.compile(tmnn.load_machine("increment"), target=target)
    numbers = [2**200 - 1, 0, 3**150, 2**200 - 1, 5, 3**150 + 1]
    results = tmnn.run_each(net, map("{:b}".format, numbers), engine="fast")
    assert [int(result.output, 2) - 1 for result in results] == numbers


@pytest.mark.parametrize("name", ["realtime", "classic", "bounded"])
def test_the_tapes_are_whole_at_every_depth_around_where_stacks_are_cut(name):
    net = tmnn.compile(tmnn.parse_machine("go * -> * R go\nsymbols: a b"), target=name)
    for length in range(NEAR_THE_TOP - 2, NEAR_THE_TOP + 5):
        word = "b" + "a" * (2 * length - 2) + "b"
        assert tmnn.run(net, word, max_steps=length, engine="fast").output == word


def test_runs_of_equal_activations_give_the_inputs_that_the_weights_do():
    shift = "\n".join(f"go {chr(0x4E00 + n)} -> {chr(0x4E01 + n)} R go" for n in range(40))
    net, chance = tmnn.compile(tmnn.parse_machine(shift)), random.Random(0)
    wiring, neurons = Wiring(net), range(len(net.names))
    for _ in range(5):
        x = {neuron: chance.choice([1] * 9 + [2]) for neuron in neurons if chance.random() < 0.9}
        sums = (
            bias + sum(w * x.get(j, 0) for j, w in row.items())
            for row, bias in zip(net.rows, net.biases, strict=True)
        )
        assert wiring.inputs(x, set(neurons)) == {n: total * wiring.scale for n, total in enumerate(sums)}
