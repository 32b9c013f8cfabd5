import gc
import os
import re
import weakref
from functools import cache
from itertools import pairwise
from random import Random

import pytest

import tmnn
from tests.checking import pushdown_mutants as pdas
from tests.checking.pushdown_mutants import ANBN, AS_MANY, BRACKETS, PALINDROMES, automaton, machine
from tests.strategies import all_words
from tmnn.checking.comparing.pushdown import PushdownLanguage
from tmnn.checking.comparing.sampling import Sampler

# `make mutants` asks for 100 edits of each automaton.
MANY = int(os.environ.get("TMNN_MUTANTS", "200")) // 10


@pytest.fixture(autouse=True)
def less_scoring(monkeypatch):
    """Scores are tested elsewhere. They, and the last tries at a shorter word, would be most of the time."""
    monkeypatch.setattr("tmnn.checking.comparing.words._WORK_ON_A_SCORE", -1)
    monkeypatch.setattr("tmnn.checking.comparing.search._WORK_ON_SHRINKING", 100_000)


@pytest.fixture
def few_short_words(monkeypatch):
    """For faults that show only on long words, trying thousands of short ones first adds nothing."""
    monkeypatch.setattr("tmnn.checking.comparing.words._WORDS_IF_PUSHDOWN", 100)


def census(name, count):
    """How many edits were wrong, and how many of those were caught. No right one may be called wrong."""
    reference, answer = pdas.EXERCISES[name]
    symbols, random = "".join(sorted({each[1] for each in reference})), Random(name)
    words, truth = pdas.witnesses(symbols), cache(lambda word: pdas.accepts(reference, word))
    ours, wrong, caught = machine(reference), 0, 0
    for _ in range(count):
        edited = pdas.mutant(answer, random)
        report = tmnn.compare(ours, machine(edited))
        if found := report.counterexample:
            assert truth(found.input) != pdas.accepts(edited, found.input)
            assert 0 <= report.score < 1
        else:
            assert report.passed
        wrong += bool(found) or any(truth(word) != pdas.accepts(edited, word) for word in words)
        caught += bool(found)
    return wrong, caught


@pytest.mark.parametrize("name", pdas.EXERCISES)
@pytest.mark.parametrize("count", [2, pytest.param(MANY, marks=pytest.mark.slow)])
def test_every_wrong_edit_is_caught(name, count):
    wrong, caught = census(name, count)
    print(f"{name}: {count} edits, {wrong} wrong, {caught} caught")  # noqa: T201
    assert caught == wrong > 0


MODULO_9 = [(f"m{n}", "a", "", "", f"m{(n + 1) % 9}") for n in range(9)]
MODULO_9 += [(f"{side}{(n + 1) % 9}", "b", "", "", f"d{n}") for n in range(9) for side in "md"]
MODULO_9 += automaton("s . . . f, s a . . m1, d0 . . . f")
DEPTHS = [f"n{n}" if n else "s" for n in range(21)]


def up_to_20(*transitions):
    """In these, `lo` stands for the state of each count from 0 to 19, and `hi` for that of the next."""
    pairs = pairwise(DEPTHS)
    return [
        each
        for lo, hi in pairs
        for each in automaton(",".join(transitions).replace("lo", lo).replace("hi", hi))
    ]


@pytest.mark.parametrize(
    ("reference", "wrong", "shortest"),
    [
        (ANBN, MODULO_9, 11),
        (ANBN, [each for each in pdas.counting_in_states(20) if each != ("n20", "a", "", "A", "n20")], 42),
        (BRACKETS, up_to_20("lo a . . hi", "hi b . . lo") + automaton("s . . . f"), 42),
        (
            AS_MANY,
            up_to_20("lo a . . hi", "hi b . . lo")
            + automaton("s . . . f, s b . B t, t b . B t, t a B . t, t . Z Z s"),
            42,
        ),
        (
            PALINDROMES,
            up_to_20("lo a . A hi", "lo b . B hi", "hi . . . q", "hi a . . q", "hi b . . q")
            + PALINDROMES[2:],
            42,
        ),
    ],
)
def test_counting_only_to_20_or_modulo_9_is_caught(reference, wrong, shortest, few_short_words):
    for pair in ((reference, wrong), (wrong, reference)):
        word = tmnn.compare(*map(machine, pair)).counterexample.input
        assert pdas.accepts(reference, word) != pdas.accepts(wrong, word)
        assert shortest <= len(word) <= 60


def nesting_to(depth, level):
    """A grammar with a copy of `level` for each depth, in which `@` is that depth, and `~` the one below."""
    levels = [level.replace("@", f"{n:02}").replace("~", f"{n - 1:02}") for n in range(depth, -1, -1)]
    levels[-1] = re.sub(r"\|[^|]*-1[^|\n]*", "", levels[-1])
    return tmnn.parse_machine("\n".join(levels), format="cfg")


@pytest.mark.parametrize("depth", [8, 20])
def test_a_cycle_among_many_terminals_is_pumped(depth, few_short_words):
    sums = tmnn.parse_machine("E -> E+T | T\nT -> T*F | F\nF -> (E) | a | b | -F | 0 | 1", format="cfg")
    shallow = nesting_to(depth, "E@ -> E@ + F@ | E@ * F@ | F@\nF@ -> a | b | 0 | 1 | - F@ | ( E~ )")
    word = tmnn.compare(sums, shallow).counterexample.input
    assert (word.count("("), len(word)) == (depth + 1, 2 * depth + 3)


def test_a_difference_is_shortened(few_short_words):
    brackets = tmnn.parse_machine("S -> SS | (S) | [S] | ε", format="cfg")
    shallow = nesting_to(5, "S@ -> ε | ( S~ ) S@ | [ S~ ] S@")
    assert len(tmnn.compare(brackets, shallow).counterexample.input) == 12


def test_a_right_answer_is_tried_on_all_words_to_12_and_some_to_60():
    other = automaton("s . . S q, q . S aSa q, q . S bSb q, q . S a q, q . S b q, q . S . q, q . Z . f")
    report = tmnn.compare(machine(PALINDROMES), machine(other + automaton("q a a . q, q b b . q")))
    assert (report.result, report.covered, report.score) == ("agreed", 12, 1)
    assert report.longest >= 58


@pytest.mark.parametrize("name", pdas.EXERCISES)
def test_sampled_words_are_accepted_and_some_are_long(name):
    _, transitions = pdas.EXERCISES[name]
    pda = machine(transitions)
    sampler = Sampler(PushdownLanguage(pda), pda.input_alphabet)
    words = {sampler.word(seed, 30, 30) for seed in range(20)} - {None}
    assert all(pdas.accepts(transitions, word) for word in words)
    assert 28 <= max(map(len, words)) <= 30


def test_a_turing_machine_and_a_pushdown_automaton_either_way_round(few_short_words):
    crossing = tmnn.parse_machine(
        "accept: y\ninput: a b\ns _ -> * S y\ns a -> _ R r\nr a|b -> * R r\nr _ -> * L e\ne b -> _ L l\n"
        'l a|b -> * L l\nl _ -> * R s\ntest "ab" accepts'
    )
    bounded = machine([each for each in pdas.counting_in_states(15) if each[0] != each[4] or each[1] == "b"])
    for pair in ((crossing, bounded), (bounded, crossing)):
        assert tmnn.compare(*pair).counterexample.input == "a" * 16 + "b" * 16


@pytest.mark.parametrize("name", pdas.EXERCISES)
def test_the_shared_table_decides_as_the_independent_decider_does(name):
    random = Random(0)
    for _ in range(6):
        transitions = pdas.mutant(pdas.mutant(pdas.EXERCISES[name][0], random), random)
        symbols = (pda := machine(transitions)).input_alphabet
        words, language = all_words(symbols, 8 // max(len(symbols), 2) + 1), PushdownLanguage(pda)
        assert [language.accepts(word) for word in words] == [pdas.accepts(transitions, w) for w in words]


def test_the_independent_decider():
    for word in all_words("ab", 6):
        assert pdas.accepts(PALINDROMES, word) == (word == word[::-1])
        assert pdas.accepts(AS_MANY, word) == (word.count("a") == word.count("b"))
    assert [pdas.accepts(pdas.SUMS, word) for word in ("n+(n+n)+n", "n+", "")] == [True, False, False]


@pytest.mark.parametrize(
    "text",
    [
        "s . . AA p, p . . AA q, q . A . s, q a . . f",
        "s . . A p, p . . A q, q . A . s, q b . . q, s a . . f",
        "s . . A p, p . . A q, q . . A r, r . A . t, t . A . s, t a A . f",
    ],
)
def test_empty_moves_that_push_more_than_they_pop_are_decided(text):
    transitions, words = automaton(text), all_words("ab", 3)
    language = PushdownLanguage(machine(transitions).with_symbols("ab"))
    assert [language.accepts(word) for word in words] == [pdas.accepts(transitions, word) for word in words]


def test_the_tables_of_earlier_submissions_are_freed(monkeypatch):
    monkeypatch.setattr("tmnn.checking.comparing.pushdown._PREFIXES_KEPT", 160)
    gc.disable()
    try:
        earlier = weakref.ref(PushdownLanguage(machine(AS_MANY)))
        assert earlier()
        assert PushdownLanguage(machine(AS_MANY)).accepts("ab" * 10)
        assert not earlier()
    finally:
        gc.enable()
