"""What a machine means, by itself and through each target."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tmnn
from tests.strategies import machines
from tmnn.machine.machine import Pda, PdaRule


@pytest.fixture(params=["direct", "realtime", "classic"])
def run(request):
    def run(text, word, **options):
        machine = tmnn.parse_machine(text)
        if request.param == "direct":
            return tmnn.run(machine, word, direct=True, **options)
        return tmnn.run(tmnn.compile(machine, target=request.param), word, **options)

    return run


@pytest.mark.parametrize(
    ("headers", "verdict"),
    [
        ("", "halt"),
        ("accept: q", "accept"),
        ("reject: q", "reject"),
        ("reject: p", "halt"),
        ("accept: p", "reject"),
        ("accept:", "reject"),
    ],
)
def test_the_verdict(run, headers, verdict):
    result = run(f"{headers}\np a -> b R q", "a")
    assert (result.verdict, result.state, result.steps, result.output) == (verdict, "q", 1, "b")


@pytest.mark.parametrize(
    ("text", "word", "steps", "output"),
    [
        pytest.param("p a -> b R q", "b", 0, "b", id="stopping is not a step"),
        pytest.param("p a -> b L q\nq _ -> _ L r\nr _ -> c S s", "a", 3, "c_b", id="endless to the left"),
        pytest.param("p a -> b S q\nq b -> c R r", "aa", 2, "ca", id="stay"),
        pytest.param("p * -> x R q\np a -> y R q", "a", 1, "x", id="the earlier rule wins"),
        pytest.param("blank: 0\np _ -> 0 R q\nq _ -> 0 R r", "___0_", 2, "_0_", id="another blank"),
        pytest.param("p _ -> a R q\nq a -> * R q", "_a_a_", 2, "aa_a", id="blanks in the input"),
        pytest.param("accept: p\np a -> b R p", "aa", 2, "bb", id="rules leave an accept state"),
        pytest.param("p é -> e R p", "e\u0301", 1, "e", id="input is normalised"),
    ],
)
def test_steps_and_output(run, text, word, steps, output):
    result = run(text, word)
    assert (result.steps, result.output) == (steps, output)


@pytest.mark.parametrize(
    ("max_steps", "verdict", "steps", "output"),
    [(0, "limit", 0, "aaa"), (2, "limit", 2, "bba"), (3, "halt", 3, "bbb"), (4, "halt", 3, "bbb")],
)
def test_the_limit_is_one_step_more_than_allowed(run, max_steps, verdict, steps, output):
    result = run("p a -> b R p", "aaa", max_steps=max_steps)
    assert (result.verdict, result.state, result.steps, result.output) == (verdict, "p", steps, output)


@pytest.mark.parametrize(("head", "output"), [(0, "xbc"), (2, "abx"), (3, "abcx"), (5, "abc__x")])
def test_the_head_starts_on_any_cell(run, head, output):
    assert run("p a|b|c|_ -> x S q", "abc", head=head).output == output


@given(machines(), st.data())
def test_a_rule_s_effects_on_stacks_are_its_step_on_the_tapes(machine, data):
    stack = st.lists(st.sampled_from(machine.alphabet), min_size=2, max_size=3)
    before = data.draw(st.tuples(*[stack] * 2 * machine.tapes))
    pda = Pda(rules=(), start="p", tapes=machine.tapes, stacks=machine.stacks)
    for rule in machine.rules:
        on_tapes, on_stacks = ([list(stack) for stack in before] for _ in range(2))
        machine.apply(rule, on_tapes)
        pda.apply(PdaRule(state="p", reads=rule.stack_reads, effects=rule.stack_effects, next="p"), on_stacks)
        assert on_tapes == on_stacks
