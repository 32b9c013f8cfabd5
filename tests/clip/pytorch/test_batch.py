"""A module's results are those of exact arithmetic, or are marked as not exact."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.machine.chomsky_tasks import TASKS
from tests.strategies import edited, machines, pdas, words

torch = pytest.importorskip("torch")
torch.set_num_threads(1)

KINDS = [
    {"target": "bounded"},
    {"target": "realtime"},
    {"target": "classic"},
    {"target": "realtime", "io": "lines"},
    {"target": "classic", "io": "lines"},
]
subjects = machines(most_tapes=2) | pdas(most_tapes=1)


def compiled(name, **options):
    return tmnn.compile(tmnn.load_machine(name), **options)


def in_each_way(module, inputs, **options):
    """The results without gradients, with them, and with a hook, which each tick in their own way."""
    yield module.run(inputs, **options)
    yield module(inputs, **options).results()
    with module.tick.register_forward_hook(lambda *_: None):
        yield module.run(inputs, **options)


@pytest.mark.parametrize("name", TASKS)
def test_each_chomsky_task_is_exact_in_float32(name):
    """`python -m benchmarks pytorch` runs every task at every length up to 500."""
    task, random = TASKS[name], Random(0)
    longest = 500 if name in ("parity-check", "reverse-string") else 20
    inputs = [task.word(random, length) for length in (1, 2, 3, longest, 7, 13)]
    machine = tmnn.load_machine(f"chomsky/{name}")
    results = tmnn.to_torch(machine).run(inputs)
    assert [result.output for result in results] == list(map(task.answer, inputs))
    assert results == list(tmnn.run_each(tmnn.compile(machine, target="bounded"), inputs))
    assert all(result.exact for result in results)


@settings(max_examples=12)
@given(subjects, st.integers(0, 60), st.data())
def test_bounded_is_always_exact(subject, max_steps, data):
    net = tmnn.compile(subject, target="bounded")
    inputs = data.draw(st.lists(words(subject, 40), min_size=1, max_size=4))
    truth = list(tmnn.run_each(net, inputs, max_steps=max_steps))
    for results in in_each_way(tmnn.to_torch(net), inputs, max_steps=max_steps):
        assert results == truth
        assert all(result.exact for result in results)


@settings(max_examples=30)
@given(
    subjects,
    st.sampled_from(KINDS),
    st.sampled_from([torch.float16, torch.bfloat16, torch.float32, torch.float64]),
    st.integers(0, 15),
    st.booleans(),
    st.data(),
)
def test_a_result_that_is_marked_exact_is_so(subject, kind, dtype, max_steps, edit, data):
    net = tmnn.compile(subject, **kind)
    net = data.draw(edited(net)) if edit else net
    inputs = data.draw(st.lists(words(subject, 10), min_size=1, max_size=4))
    results = tmnn.to_torch(net, dtype=dtype).run(inputs, max_steps=max_steps, patience=50)
    for result, truth in zip(results, tmnn.run_each(net, inputs, max_steps=max_steps), strict=True):
        assert result == truth if result.exact else result.doubt


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_each_kind_of_net_is_exact_on_short_words(kind):
    net, inputs = compiled("increment", **kind), ["1011", "", "0", "111"]
    for results in in_each_way(tmnn.to_torch(net, dtype=torch.float64), inputs):
        assert results == list(tmnn.run_each(net, inputs))
        assert all(result.exact for result in results)


@pytest.mark.parametrize("max_steps", [0, 9, 10, 19, 46, 47, 65])
def test_the_tapes_at_a_limit_are_those_of_that_step(max_steps):
    """The batch runs on past the limit, and by then has popped and overwritten some chunks."""
    net = compiled("palindrome", target="bounded")
    inputs = [word + word[::-1] for word in ("abbabaabbaababba", "abbabaabbab", "abbabaabbaababbabaababbaa")]
    for results in in_each_way(tmnn.to_torch(net), inputs, max_steps=max_steps):
        assert results == list(tmnn.run_each(net, inputs, max_steps=max_steps))


def test_the_memory_grows_with_the_tape():
    net = tmnn.compile(tmnn.parse_machine("a _ -> 1 R b\nb _ -> 0 R c\nc _ -> 0 R a"), target="bounded")
    for results in in_each_way(tmnn.to_torch(net), [""], max_steps=240):
        assert (results[0].output, results[0].exact) == ("100" * 80, True)


def test_it_says_which_rows_may_have_rounded():
    module = tmnn.to_torch(tmnn.load_machine("chomsky/duplicate-string"), target="realtime")
    short, grows, long = module.run(["10", "10110", "10" * 20], patience=100)
    assert (short.output, short.exact) == ("1010", True)
    assert "float32 may have rounded from tick" in grows.doubt
    assert "so long an input" in long.doubt
    assert [result.exact for result in module.double().run(["10110", "10" * 20], patience=9)] == [True, False]


def test_a_sum_that_outgrows_float32_is_noticed():
    """Each pair of weights cancels, so only the sizes of the terms that are active show the danger."""
    net = compiled("chomsky/parity-check", target="bounded")
    names, size = (*net.names, "twin.1", "twin.2"), len(net.names)
    rows = [*net.rows, {}, {}]
    rows[net.index("right.shift")] = rows[net.index("right.shift")] | {size: 64, size + 1: -64}
    for level in (0, 1):
        twins = replace(
            net,
            names=names,
            rows=tuple(rows),
            biases=(*net.biases, level, level),
            initial=(*net.initial, 0, 0),
        )
        (result,) = tmnn.to_torch(twins).run(["1" * 20], patience=100)
        assert result.exact == (level == 0)


def test_a_narrower_product_is_not_called_exact():
    module, before = tmnn.to_torch(tmnn.load_machine("increment")), torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        assert "bf16" in module.run(["1"], patience=20)[0].doubt
    finally:
        torch.set_float32_matmul_precision(before)
    with torch.autocast("cpu"):
        (result,) = module.run(["1" * 30])
    assert (result.output, result.exact) == ("1" + "0" * 30, True)


def test_a_universal_program_and_advice_are_exact_only_if_they_fit():
    universal = tmnn.to_torch(tmnn.load_machine("increment"), target="universal", dtype=torch.float64)
    assert "cannot hold" in universal.run(["1"], patience=20)[0].doubt
    net = compiled("lookup", advice="0110")
    (result,) = tmnn.to_torch(net, dtype=torch.float64).run(["11"])
    assert (result, result.exact) == (tmnn.run(net, "11"), True)


def test_further_tapes_can_be_filled():
    net = tmnn.compile(tmnn.parse_machine("go _,0|1 -> 1,* R,R go\ngo _,_ -> *,* S,S end"), target="bounded")
    second = ["01" * 15, "1"]
    results = tmnn.to_torch(net).run(["", ""], tapes={2: second})
    assert results == [tmnn.run(net, "", tapes={2: word}) for word in second]
    assert results[0].output == "1" * 30


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("lookup", {"advice": "01"}, "holds the advice"),
        ("palindrome2", {"io": "lines"}, "only the first tape"),
    ],
)
def test_a_tape_that_is_not_the_callers_to_fill_is_refused(name, options, message):
    with pytest.raises(tmnn.TmnnError, match=message):
        tmnn.to_torch(compiled(name, **options)).run([""], tapes={2: [""]})


def test_output_lines_that_are_done_at_the_halt_give_no_exact_word():
    net = tmnn.compile(tmnn.load_machine("increment"), io="lines").with_bias("out.end", 1)
    assert tmnn.run(net, "11").verdict == "undecodable"
    assert not tmnn.to_torch(net).run(["11"])[0].exact
