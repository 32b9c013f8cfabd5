"""Each kernel against the plain step function, on runs long enough for macro steps and trials of widths."""

import csv
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from benchmarks.machines import cipher, mirrored, word
from tests.strategies import machines, pdas, words
from tmnn import limits
from tmnn.kernel import chosen_kernel, table, walk
from tmnn.kernel.direct import Direct
from tmnn.machine.automaton import Execution

pytestmark = pytest.mark.usefixtures("kernel")

TARGETS = ["realtime", "classic", "bounded"]
with (Path(__file__).parents[2] / "benchmarks" / "long_beavers.tsv").open() as lines:
    BEAVERS = list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))


@st.composite
def beavers(draw):
    """One-tape machines with a rule for every case, which go on for ever and make patterns."""
    states, symbols = "ABCD"[: draw(st.integers(2, 4))], "012"[: draw(st.integers(2, 3))]
    rule = st.tuples(*map(st.sampled_from, (symbols, "LR", states))).map("".join)
    return tmnn.load_machine("_".join("".join(draw(rule) for _ in symbols) for _ in states))


@pytest.fixture
def hasty(monkeypatch):
    """Widths change every few dozen steps, and the kernel takes over from the first."""
    monkeypatch.setattr(walk, "_FIRST_TRIAL", 32)
    monkeypatch.setattr(walk, "_TRIALS_FOR_THE_BEST", 4)
    monkeypatch.setattr("tmnn.kernel.direct._STEPS_WITHOUT_THE_KERNEL", 0)


@pytest.mark.usefixtures("hasty")
@settings(max_examples=80)
@given(beavers() | machines() | pdas(most_tapes=1) | pdas(), st.integers(0, 6_000), st.data())
def test_a_direct_run_is_that_of_the_step_function(machine, steps, data):
    stacks = data.draw(st.tuples(*[words(machine, longest=20)] * 2 * machine.tapes))
    assert Direct(machine).start(stacks).finish(steps) == Execution(machine, stacks).finish(steps)


@pytest.mark.usefixtures("hasty")
@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=10)
@given(beavers(), st.integers(500, 1_500))
def test_a_budget_may_end_inside_a_block_or_a_stretch(target, machine, steps):
    net = tmnn.compile(machine, target=target)
    fast = tmnn.run(net, max_steps=steps, engine="fast")
    assert fast == tmnn.run(net, max_steps=steps, engine="literal")
    assert replace(fast, ticks=None) == Execution(machine, ("", "")).finish(steps)


@pytest.mark.parametrize("target", TARGETS)
def test_long_beavers_give_their_published_results(kernel, target):
    for published in BEAVERS[: 2 if kernel == "native" else 1]:
        net = tmnn.compile(tmnn.load_machine(published["machine"]), target=target)
        result = tmnn.run(net, max_steps=10**30)
        assert (result.verdict, result.steps) == ("halt", int(published["steps"]))
        assert len(result.output.replace("0", "")) == int(published["nonblank"])


@pytest.mark.parametrize("steps", [2_301, 2_999, 3_003, 9_000])
def test_a_sweep_ends_with_its_budget_or_its_tape(steps):
    machine, stacks = tmnn.parse_machine(cipher("abcde", sweeping=True)), ("", word("abcde", 3_000))
    assert Direct(machine).start(stacks).finish(steps) == Execution(machine, stacks).finish(steps)


@st.composite
def two_sweeping_heads(draw):
    """Each state moves its heads in its own way, and seldom leads to a state that moves them otherwise."""
    rules, ways = [], draw(st.tuples(*[st.sampled_from(["R,R", "R,L", "L,R", "L,L", "R,S"])] * 2))
    for way, state, first, second in product(range(2), "pq", "_01", "_01"):
        written = ",".join(draw(st.sampled_from("01*")) for _ in range(2))
        following = f"{draw(st.sampled_from('pq'))}{1 - way if first == '_' else way}"
        rules.append(f"{state}{way} {first},{second} -> {written} {ways[way]} {following}")
    return tmnn.parse_machine("\n".join(rules))


@settings(max_examples=12)
@given(two_sweeping_heads(), st.integers(8_000, 12_000))
def test_two_heads_sweep_as_the_step_function_moves_them(machine, steps):
    stacks = word("01", 900), "0110" * 300, "011" * 500, "1" * 700
    assert Direct(machine).start(stacks).finish(steps) == Execution(machine, stacks).finish(steps)


def test_a_net_sweeps_two_tapes_as_its_machine_does():
    machine = tmnn.parse_machine(mirrored("rule30"))
    result = tmnn.run(tmnn.compile(machine), max_steps=100_003)
    assert replace(result, ticks=None) == Execution(machine, ("",) * 4).finish(100_003)


def test_a_full_table_is_started_afresh(monkeypatch):
    monkeypatch.setattr(table, "_MOST_NODES", 6)
    machine, stacks = tmnn.load_machine("palindrome2"), ("", "abb" * 400 + "bba" * 400, "", "")
    expected = Execution(machine, stacks).finish(10_000)
    assert Direct(machine).start(stacks).finish(10_000) == expected
    assert replace(tmnn.run(machine, stacks[1], engine="fast"), ticks=None) == expected


def test_counts_that_outgrow_the_kernel_s_integers_are_handed_over_in_parts(monkeypatch):
    monkeypatch.setattr("tmnn.kernel.walk._LARGEST_BUDGET", 1_000)
    net = tmnn.compile(tmnn.load_machine("bb5"), target="classic")
    assert tmnn.run(net, max_steps=3_000, engine="fast") == tmnn.run(net, max_steps=3_000, engine="literal")


@pytest.mark.parametrize("options", [[], ["--direct"]])
def test_a_tape_that_outgrows_the_limit_is_refused(cli, monkeypatch, options):
    monkeypatch.setattr(limits, "TAPE_CELLS", limits.TAPE_CELLS._replace(most=50_000))
    outcome = cli("run", "1RA1RA", "--max-steps", 10**18, *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert "50,000 cells on the tapes" in outcome.err


@settings(max_examples=100)
@given(st.text("\1\2\3", max_size=60), st.integers(0, 32), st.integers(0, 70))
def test_cutting_a_stack_into_blocks_leaves_it_as_it_is(symbols, width, depth):
    kernel = chosen_kernel()(["", symbols], 2, width)
    assert kernel.top(1, depth) == symbols[:depth].ljust(depth, "\0")
    assert [kernel.height(1, ignored) for ignored in (0, 1)] == [len(symbols), len(symbols.rstrip("\1"))]
    assert kernel.height(0, 0) == 0


def test_the_version_names_the_kernel(cli, kernel):
    first, second = cli("--version").out.splitlines()
    assert first.startswith("tmnn, version ")
    assert second == f"kernel: {kernel}"
