"""A floating-point run gives the exact result or `precision`, and within the safe depth the exact result."""

from dataclasses import replace
from itertools import islice, product

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import edited, machines, pdas, words
from tmnn.clip.floats import DTYPES
from tmnn.clip.floats.exactness import ANY_DEPTH, safe_depth

KINDS = [
    {"target": "realtime"},
    {"target": "classic"},
    {"target": "bounded"},
    {"target": "realtime", "io": "lines"},
    {"target": "classic", "io": "lines"},
]
kinds, dtypes = st.sampled_from(KINDS), st.sampled_from(DTYPES)
subjects = machines(most_tapes=2) | pdas(most_tapes=1)


def compiled(name, **options):
    return tmnn.compile(tmnn.load_machine(name), **options)


def depth_reached(machine, word, steps, whole_tape):
    """The most cells on one side of a head, counting all that were loaded or visited."""
    spans = [[0, 0, max(len(word), 1) if tape == 0 else 1] for tape in range(machine.tapes)]
    deepest = spans[0][2]
    for step in list(tmnn.trace(machine, word, last=steps)):
        rule = machine.rule_for(step.state, tuple(right[:1] or machine.blank for right in step.stacks[1::2]))
        for span, move in zip(spans, rule.moves if rule else (), strict=False):
            head = span[1] + {"L": -1, "S": 0, "R": 1}[move]
            start, _, end = span[:] = min(span[0], head), head, max(span[2], head + 1)
            deepest = max(deepest, end - start if whole_tape else max(head - start, end - head))
    return deepest


@settings(max_examples=25)
@given(subjects, kinds, dtypes, st.integers(0, 25), st.booleans(), st.data())
def test_a_batch_is_exact_or_says_precision(subject, kind, dtype, max_steps, edit, data):
    net = tmnn.compile(subject, **kind)
    net = data.draw(edited(net)) if edit else net
    inputs = data.draw(st.lists(words(subject, 10), min_size=1, max_size=4))
    exact = tmnn.run_each(net, inputs, max_steps=max_steps)
    for result, truth in zip(
        tmnn.run_each(net, inputs, max_steps=max_steps, dtype=dtype), exact, strict=True
    ):
        assert result == truth or (result.verdict, result.tapes) == ("precision", ())


@settings(max_examples=25)
@given(machines(most_tapes=2), kinds, dtypes, st.integers(0, 15), st.data())
def test_within_the_safe_depth_it_answers(machine, kind, dtype, max_steps, data):
    net = tmnn.compile(machine, **kind)
    depth = safe_depth(net, dtype)
    word = data.draw(words(machine, min(depth, 25)))
    assume(depth_reached(machine, word, max_steps, whole_tape="io" in kind) <= depth)
    assert tmnn.run(net, word, max_steps=max_steps, dtype=dtype) == tmnn.run(net, word, max_steps=max_steps)


@pytest.mark.parametrize("kind", KINDS[:2] + KINDS[3:], ids=str)
@pytest.mark.parametrize(
    ("name", "dtype"), [("increment", "float64"), ("palindrome", "float32"), ("sort", "float32")]
)
def test_it_answers_at_the_very_edge_of_the_safe_depth(name, dtype, kind):
    machine, net = tmnn.load_machine(name), compiled(name, **kind)
    depth = safe_depth(net, dtype)
    symbols = machine.input_alphabet
    inputs = [
        (a + b * depth)[:length]
        for a, b in product(symbols, repeat=2)
        for length in range(depth - 2, depth + 1)
    ]
    inputs = [word for word in inputs if depth_reached(machine, word, 10_000, "io" in kind) <= depth]
    assert inputs
    assert list(tmnn.run_each(net, inputs, dtype=dtype)) == list(tmnn.run_each(net, inputs))


def test_blanks_that_pile_up_use_up_the_precision():
    net = tmnn.compile(tmnn.parse_machine("walk _ -> _ R walk\nwalk 1 -> 1 R walk"))
    result = tmnn.run(net, dtype="float32")
    assert result.verdict == "precision"
    assert safe_depth(net, "float32") <= result.steps <= 12


@pytest.mark.parametrize("value", ["1/3", "1e-400", "-1/7"])
def test_a_weight_that_the_type_cannot_hold_matters_only_when_it_acts(value):
    net = compiled("increment").with_weight(
        source="rule.carry[1].from-left.top", target="right.push", value=value
    )
    assert safe_depth(net, "float64") == 0
    assert tmnn.run(net, "10", dtype="float64") == tmnn.run(net, "10")
    leaking = compiled("increment").with_weight(
        source="load.2", target="right.final", value=f"{10**30 + 1}/{10**30}"
    )
    assert tmnn.run(leaking, "01", dtype="float64").verdict == "precision"


def test_rounding_in_a_neuron_that_is_gated_off_is_harmless():
    net = compiled("increment").with_weight(source="right.pop", target="load.1", value="-1/3")
    assert tmnn.run(net, "1011", dtype="float32").output == "1100"


@pytest.mark.parametrize(
    ("value", "dtype"), [(70_000, "float16"), (10**39, "float32"), (-(10**400), "float64")], ids=DTYPES
)
def test_a_number_past_the_range_is_precision(value, dtype):
    net = compiled("increment")
    for large in (net.with_bias("load.2", value), replace(net, initial=(value, *net.initial[1:]))):
        result = tmnn.run(large, "1", dtype=dtype)
        assert (result.verdict, result.ticks) == ("precision", 0)


def test_a_program_or_long_advice_does_not_fit():
    assert "program" in tmnn.run(compiled("bb2", target="universal"), dtype="float64").error
    lookup = tmnn.load_machine("lookup")
    assert tmnn.run(lookup, "1", dtype="float32").verdict == "precision"
    short = tmnn.run(lookup, "1", dtype="float64", advice=["0110"])
    assert short.advice_digits
    assert short == tmnn.run(lookup, "1", advice=["0110"])


@pytest.mark.parametrize("steps", [0, 1, 777, 5_000])
def test_the_bounded_target_goes_on_in_float32(steps):
    net = compiled("bb5", target="bounded")
    assert (safe_depth(net, "float32"), safe_depth(net, "float16")) == (ANY_DEPTH, 0)
    direct = tmnn.run(tmnn.load_machine("bb5"), max_steps=steps, direct=True)
    assert replace(tmnn.run(net, max_steps=steps, dtype="float32"), ticks=None) == direct


def test_each_run_of_a_batch_has_its_own_memory():
    net, inputs = compiled("palindrome", target="bounded"), ["ab" * n + "ba" * n for n in (0, 1, 2, 4, 5, 8)]
    for steps in (150, 10_000):
        results = tmnn.run_each(net, inputs, max_steps=steps, dtype="float32")
        assert list(results) == list(tmnn.run_each(net, inputs, max_steps=steps))


def test_a_large_net_stays_sparse():
    net, spare = compiled("increment"), 20_000
    large = replace(
        net,
        names=(*net.names, *map(str, range(spare))),
        rows=(*net.rows, *({neuron % len(net.names): 1} for neuron in range(spare))),
        biases=net.biases + (0,) * spare,
        initial=net.initial + (0,) * spare,
    )
    assert tmnn.run(large, "1011", dtype="float32").output == "1100"


def test_endless_inputs_come_in_order_and_a_bad_one_raises_in_its_turn():
    net = compiled("increment")
    endless = (f"{number % 8:b}" for number in range(10**12))
    results = islice(tmnn.run_each(net, endless, dtype="float32"), 5_000)
    assert [int(result.output, 2) for result in results] == [number % 8 + 1 for number in range(5_000)]
    results = tmnn.run_each(net, ["1", "x"], dtype="float32")
    assert next(results).output == "10"
    with pytest.raises(tmnn.TmnnError, match="alphabet"):
        next(results)


def test_wildcards_take_each_inputs_own_symbols():
    machine = tmnn.parse_machine("go _ -> _ S end\ngo * -> * R go")
    inputs = ["a", "bc", "a", ""]
    assert [result.output for result in tmnn.run_each(machine, inputs, dtype="float32")] == inputs


@pytest.mark.parametrize(
    "options",
    [{"dtype": "int8"}, {"dtype": "float32", "direct": True}, {"dtype": "float32", "engine": "fast"}],
)
def test_options_that_make_no_sense_are_refused(options):
    with pytest.raises(tmnn.TmnnError):
        tmnn.run(tmnn.load_machine("increment"), "1", **options)


def test_a_tick_of_the_output_that_may_round_is_precision():
    net = compiled("increment", io="lines")
    valid, (data, *_) = net.names[net.lines.valid], net.lines.data
    leaking = net.with_weight(source=valid, target=net.names[data], value="1/3")
    result = tmnn.run(leaking, "11", dtype="float64")
    assert (result.verdict, result.steps) == ("precision", tmnn.run(net, "11").steps)
    assert f"may round the neuron {net.names[data]}" in result.error
