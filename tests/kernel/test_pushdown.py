"""The table that decides pushdown automata, against the breadth-first search and against their languages."""

import random
from itertools import product
from pathlib import Path

import pytest

import tmnn
from tests.machine.foreign.test_jflap_automata import accepts, drawn
from tmnn import limits
from tmnn.kernel import search

WORDS = ["".join(word) for length in range(5) for word in product("ab", repeat=length)]
# The textbook's automaton for S → S a | b, which can push `S a` for ever.
LEFT_RECURSIVE = drawn(
    "pda",
    [(0, "", "Z", "S", 0), (0, "", "S", "Sa", 0), (0, "", "S", "b", 0), *((0, c, c, "", 0) for c in "ab")],
    (),
    1,
)


@pytest.fixture
def always_the_table(monkeypatch):
    monkeypatch.setattr(search, "_QUICK_SPARE", -(10**9))


def random_moves(chance):
    pops, pushes = ["", "", "Z", "X", "X", "Y", "XZ"], ["", "", "X", "Y", "XZ", "XY", "XXZ"]
    return [
        (
            chance.randrange(3),
            chance.choice(["", "a", "b"]),
            *map(chance.choice, (pops, pushes)),
            chance.randrange(3),
        )
        for _ in range(chance.randint(5, 10))
    ]


@pytest.mark.parametrize(("target", "count"), [(None, 25), ("realtime", 12), ("classic", 3), ("bounded", 2)])
def test_the_table_gives_the_searchs_path_or_else_rejects(monkeypatch, target, count):
    chance, verdicts = random.Random(count), set()
    for _ in range(count):
        moves = random_moves(chance)
        machine = tmnn.parse_machine(drawn("pda", moves, {2})).with_symbols("ab")
        subject, how = (tmnn.compile(machine, target=target), {}) if target else (machine, {"direct": True})
        words = chance.sample(WORDS, 4) if machine.nondeterministic else []
        searched = [tmnn.run(machine, word, direct=True) for word in words]
        with monkeypatch.context() as patch:
            patch.setattr(search, "_QUICK_SPARE", -(10**9))
            decided = [tmnn.run(subject, word, **how) for word in words]
        for word, expected, found in zip(words, searched, decided, strict=True):
            verdicts.add(found.verdict)
            assert (found.verdict, found.guesses) == (expected.verdict, expected.guesses)
            assert accepts(moves, {2}, word) in (found.verdict == "accept", None)
    assert verdicts <= {"accept", "reject"}
    assert len(verdicts) == 2 or count < 10


@pytest.mark.parametrize("how", ["", "--direct", "--target classic", "--target bounded"])
def test_a_pushing_cycle_does_not_keep_it_from_rejecting(cli, how):
    Path("m.jff").write_text(LEFT_RECURSIVE)
    outcome = cli("run", "m.jff", "--inputs", "-", "--json", *how.split(), stdin="baa\nbab\na\n")
    assert [line["verdict"] for line in outcome.lines] == ["accept", "reject", "reject"]


def test_the_answer_comes_from_the_weights(always_the_table):
    net = tmnn.compile(tmnn.load_machine("mirror"))
    assert tmnn.run(net, "abba").verdict == "accept"
    assert tmnn.run(net, "abba", ablate=[name for name in net.names if "yes" in name]).verdict != "accept"


def test_the_limit_allows_just_so_many_steps(always_the_table):
    machine = tmnn.parse_machine(LEFT_RECURSIVE)
    steps = tmnn.run(machine, "baaa").steps
    assert [tmnn.run(machine, "baaa", max_steps=steps - less).verdict for less in (0, 1)] == [
        "accept",
        "limit",
    ]
    assert tmnn.run(machine, "baab", max_steps=1).verdict == "reject"


def test_a_path_that_is_exponentially_long_is_not_spelled_out():
    letters = [chr(0x4E00 + number) for number in range(30)]
    moves = [(0, "", top, 2 * below, 0) for top, below in zip(["Z", *letters], [*letters, ""], strict=True)]
    moves += [(0, "a", letter, "", 0) for letter in letters]
    assert tmnn.run(tmnn.parse_machine(drawn("pda", moves, (), 1)), "", direct=True).verdict == "limit"


def test_the_table_keeps_to_the_limit_on_memory(monkeypatch, always_the_table):
    monkeypatch.setattr(limits, "SEARCH_BYTES", limits.SEARCH_BYTES._replace(most=50_000))
    result = tmnn.run(tmnn.parse_machine(LEFT_RECURSIVE), "b" + "a" * 999, direct=True)
    assert (result.verdict, result.error) == ("limit", limits.SEARCH_BYTES.message)


def test_a_stack_may_start_with_symbols_on_it(always_the_table):
    results = [tmnn.run(tmnn.load_machine("mirror"), "ab", tapes={2: start}) for start in ("ab", "ba")]
    assert [result.verdict for result in results] == ["accept", "reject"]


def test_a_rejection_is_traced_as_far_as_any_path_reads():
    steps = list(tmnn.trace(tmnn.parse_machine(LEFT_RECURSIVE), "baaba"))
    assert steps[-1].stacks[1] == "ba"


PUSHES_ON_B = "stacks: input, s\naccept: y\ngo a,* -> pop, keep go\ngo _,* -> keep, keep y\n"
PUSHES_ON_B += "go b,* -> keep, push X go\n"


@pytest.mark.parametrize("subject", ["m.pda", "m.pda --direct", "m.npz"])
def test_a_deterministic_automaton_that_pushes_for_ever_rejects(cli, subject):
    Path("m.pda").write_text(PUSHES_ON_B)
    cli("compile", "m.pda", "-o", "m.npz")
    options = [*subject.split(), "--max-steps", "9", "--strict"]
    outcome = cli("run", *options, "--inputs", "-", "--json", stdin="aa\nab\n" + "a" * 20)
    assert [line["verdict"] for line in outcome.lines] == ["accept", "reject", "limit"]
    assert [cli(command, *options, "--input", "ab").code for command in ("run", "trace")] == [1, 1]


@pytest.mark.parametrize(("verdict", "result"), [("rejects", "proved"), ("accepts", "failed")])
def test_a_test_line_sees_a_cycle_as_a_run_does(verdict, result):
    machine = tmnn.parse_machine(f'{PUSHES_ON_B}test "ab" {verdict}')
    assert tmnn.check(machine, max_length=1, random=0, max_steps=20).result == result


def test_a_net_that_is_edited_to_reject_by_cycling_is_not_proved():
    net = tmnn.compile(machine := tmnn.parse_machine("accept: y\ngo a -> * S y\ngo _ -> * S go"))
    net.annotations["cycles_reject"] = True
    assert [tmnn.run(each, "", max_steps=9).verdict for each in (machine, net)] == ["limit", "reject"]
    assert tmnn.check(machine, net, max_length=1, random=0).result == "undecided"


def test_only_a_pushdown_automaton_rejects_by_cycling():
    walks = tmnn.parse_machine("accept: y\ngo a -> * S y\ngo * -> * R go")
    for machine in (walks, tmnn.parse_machine(tmnn.convert(walks, "pda").text)):
        assert tmnn.run(machine, "b", max_steps=9).verdict == "limit"
    assert tmnn.compare(tmnn.load_machine("regex:a*"), tmnn.parse_machine(PUSHES_ON_B)).passed
