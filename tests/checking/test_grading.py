"""The options that state an exercise, functions as references, and scores."""

import re
from fractions import Fraction
from itertools import product
from statistics import mean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.checking import pushdown_mutants as pdas


def machine(text):
    return tmnn.parse_machine(text, format="tm")


def regex(pattern):
    return tmnn.load_machine(f"regex:{pattern}")


ENDS_IN_A = "accept: y\nno a -> * R yes\nno b -> * R no\nyes a -> * R yes\nyes b -> * R no\nyes _ -> * S y\n"
GUESSES = "nondeterministic: yes\naccept: y\ns a|b -> * R s\ns a -> * R t\nt _ -> * S y\n"
LOOKS_BACK = "accept: y\ns a|b -> * R s\ns _ -> * L t\nt a -> * S y\n"
PUSHES = "s a . A t, s b . B s, t a . A t, t b . B s, t . A . f"
KINDS = {
    "dfa": machine(ENDS_IN_A),
    "nfa": machine(GUESSES),
    "dpda": pdas.machine(pdas.automaton("s a . A f, s b . B s, f a . A f, f b . B s")),
    "pda": pdas.machine(pdas.automaton(PUSHES)),
    "tm": machine(LOOKS_BACK),
}


@pytest.mark.parametrize(
    ("asked", "allowed"),
    [
        ("dfa", "dfa"),
        ("nfa", "dfa nfa"),
        ("dpda", "dfa dpda"),
        ("pda", "dfa nfa dpda pda"),
        ("tm", "dfa nfa dpda pda tm"),
    ],
)
def test_a_stronger_kind_differs_however_right_its_language(asked, allowed):
    for kind, other in KINDS.items():
        report = tmnn.compare(regex("[ab]*a"), other, kind=asked, max_length=3)
        assert (report.kind, report.passed, report.score) == (kind, *[kind in allowed.split()] * 2)
        assert report.passed or (report.result, report.reason[:9]) == ("differs", "it is no ")


@pytest.mark.parametrize(
    ("name", "kind"), [("brackets", "dpda"), ("palindrome2", "tm"), ("regex:a*", "nfa"), ("increment", "tm")]
)
def test_the_kinds_of_other_sources(name, kind):
    assert tmnn.compare(regex("a"), tmnn.load_machine(name), kind="dfa").kind == kind


def test_a_header_alone_makes_no_nfa_and_a_kind_must_exist():
    assert tmnn.compare(regex("[ab]*a"), machine("nondeterministic: yes\n" + ENDS_IN_A)).kind == "dfa"
    with pytest.raises(tmnn.TmnnError, match="no kind of machine"):
        tmnn.compare(regex("a"), regex("a"), kind="lba")


def test_only_narrows_a_proof_and_its_counterexample():
    reference, other = regex("[ab]*a"), regex("a[ab]*a")
    assert tmnn.compare(reference, other, only="a..*").result == "equivalent"
    assert tmnn.compare(reference, other, only=".b.{20}").counterexample.input == "bb" + "a" * 20


def test_only_leads_the_search_to_long_inputs_of_a_narrow_form():
    flip = "f 0 -> 1 R f\nf 1 -> 0 R f\n"
    reference, other = machine(flip + "f x -> * R f"), machine(flip + "f x -> * L b\nb * -> * R g")
    assert tmnn.compare(reference, other, only="[01]*x?").result == "agreed"
    word = tmnn.compare(reference, other, only="[01]{16}x[01]{16}").counterexample.input
    assert re.fullmatch("[01]{16}x[01]{16}", word)
    with pytest.raises(tmnn.TmnnError, match="no input that was tried matches"):
        tmnn.compare(reference, other, only="[a-c]0")


def test_only_on_pushdown_automata():
    reference, other = pdas.machine(pdas.ANBN), pdas.machine(pdas.BRACKETS)
    assert tmnn.compare(reference, other).counterexample.input == "abab"
    assert tmnn.compare(reference, other, only="a*b*").result == "agreed"


WRITES = "accept: y\ns a -> b {}"
SCRATCH = WRITES.format("R t\nt * -> _ R u\nu * -> X L v\nv * -> * L y")


def test_jflaps_output_runs_from_the_head_to_a_blank():
    reference, moved = machine(WRITES.format("S y")), machine(WRITES.format("R y"))
    options = {"by": "jflap-output", "max_length": 1}
    for subject in (machine(SCRATCH), tmnn.compile(machine(SCRATCH), target="universal")):
        assert tmnn.compare(reference, subject, **options).result == "agreed"
    assert tmnn.compare(reference, machine(SCRATCH), by="output").result == "differs"
    assert tmnn.compare(reference, moved, by="output").passed
    found = tmnn.compare(reference, moved, **options).counterexample
    assert (found.input, found.expected.output, found.found.output) == ("a", "b", "")
    assert tmnn.compare(reference, machine(SCRATCH), by="jflap-output").counterexample.input == "aa"


ELEVEN = "accept: y\ninput: 0 1\nstart: s(0)\nfor i in 0..9:\n    s({i}) 1 -> 1 R s({i+1})\ns(10) 1 -> % R y"


def test_a_turing_machine_that_writes_nothing_may_have_been_asked_not_to():
    keeps, writes = (machine(ELEVEN.replace("%", symbol)) for symbol in "10")
    for pair in ((keeps, writes), (writes, keeps)):
        report = tmnn.compare(*pair)
        assert (report.result, report.suspect.input, report.score) == ("undecided", "1" * 11, None)
        assert tmnn.compare(*pair, by="verdict").result == "equivalent"
    assert tmnn.compare(keeps, machine(ELEVEN.replace("% R y", "0 R n"))).result == "differs"


def test_a_machine_that_only_moves_its_head_or_writes_on_another_tape():
    walks = machine("go a -> * R go")
    assert tmnn.compare(walks, walks).result == "equivalent"
    assert tmnn.compare(walks, machine("go a -> * S stop")).result == "undecided"
    copy = "accept: y\ngo a,* -> *,a R,R go\ngo b,* -> *,b R,R go\ngo _,* -> *,* S,S y"
    assert tmnn.compare(machine(copy), machine(copy)).result == "equivalent"
    assert tmnn.compare(machine(copy), machine(copy.replace("*,b", "*,a"))).result == "undecided"


def test_a_function_decides():
    report = tmnn.compare(
        lambda word: np.bool_(word.endswith("a")), machine(LOOKS_BACK), alphabet="ab", max_length=6
    )
    assert (report.result, report.by, report.covered) == ("agreed", "verdict", 6)
    report = tmnn.compare(
        lambda word: word.endswith("a") and len(word) < 40, machine(ENDS_IN_A), alphabet="ab"
    )
    assert len(report.counterexample.input) == 40


def test_a_function_finds_the_late_fault_of_a_turing_machine():
    def is_right(word):
        return (n := len(word) // 3) < 9 and word == "a" * n + "b" * n + "c" * n

    found = tmnn.compare(is_right, tmnn.load_machine("anbncn"), alphabet="abc").counterexample
    assert found.input == "a" * 9 + "b" * 9 + "c" * 9


def test_a_function_computes_and_sees_only_what_only_allows():
    increment = tmnn.load_machine("increment")
    options = {"alphabet": "01", "only": "1[01]*", "max_length": 6}
    report = tmnn.compare(lambda word: f"{int(word, 2) + 1:b}", increment, **options)
    assert (report.result, report.by) == ("agreed", "output")
    found = tmnn.compare(lambda word: f"{int(word, 2) | 1:b}", increment, **options).counterexample
    assert (found.input, found.expected.output, found.found.output) == ("1", "1", "10")


def test_a_function_needs_an_alphabet_and_a_proper_answer():
    with pytest.raises(tmnn.TmnnError, match="what its inputs are made of"):
        tmnn.compare(str.isalpha, regex("a"))
    with pytest.raises(TypeError, match="a bool or a string for '', not None"):
        tmnn.compare(re.compile("a").fullmatch, regex("a"), alphabet="a")


@settings(max_examples=12)
@given(
    *[st.sampled_from(["(ab)*", "(ab)+", "[ab]*ab", "[ab]*b", "a*b*", "[ab]*", "([ab][ab])*", "b[ab]{3}"])]
    * 2
)
def test_the_score_of_finite_automata_is_what_the_manual_says(ours, theirs):
    averages = []
    for answer in (True, False):
        shares = []
        for length in range(13):
            words = map("".join, product("ab", repeat=length))
            pairs = [[bool(re.fullmatch(each, word)) for each in (ours, theirs)] for word in words]
            if either := sum(answer in pair for pair in pairs):
                shares.append(Fraction(pairs.count([answer] * 2), either))
        averages += [mean(shares)] if shares else []
    assert tmnn.compare(regex(ours), regex(theirs)).score == int(1000 * min(averages)) / 1000


def test_forgetting_the_empty_word_costs_little_and_nonsense_earns_little():
    reference = pdas.machine(pdas.ANBN)
    forgets = pdas.machine(pdas.automaton("s a . A s, s b A . q, q b A . q, q . Z . f"))
    scores = [tmnn.compare(reference, other).score for other in (forgets, regex("[ab]*"), regex("ba"))]
    assert scores == [0.857, 0, 0]
    assert tmnn.compare(regex("[ab]{20}"), regex("([ab]{20})?")).score == 0.5
    assert tmnn.compare(regex("[ab]{20}"), regex("a[ab]{19}|[ab]{19}a")).score == 0.75


def test_the_score_of_outputs_is_the_share_that_are_right():
    flip = "f 0 -> 1 R f\nf 1 -> 0 R f\n"
    report = tmnn.compare(machine(flip), machine(flip.replace("1 -> 0", "1 -> 1")), max_length=2)
    assert report.score == int(1000 * (1 + 1 / 2 + 1 / 4) / 3) / 1000


@pytest.mark.parametrize(
    ("rules", "result"),
    [
        ("input: a\ns a|b -> * R s\ns _ -> * S y", "differs"),
        ("s a -> * R s\ns *!a -> * S y", "undecided"),
        ("s _ -> * S y\ns * -> * R s", "undecided"),
    ],
)
def test_a_submission_cannot_narrow_the_alphabet(rules, result):
    other = machine("accept: y\n" + rules)
    for reference in (regex("a*"), machine("accept: y\ns a -> * R s\ns _ -> * S y")):
        assert tmnn.compare(reference, other).result == result
        assert tmnn.compare(reference, other, alphabet="a").result == "equivalent"


def test_a_report_is_true_only_for_a_pass_and_tests_may_be_words():
    reference, other = machine(LOOKS_BACK), regex("[ab]?a")
    assert tmnn.compare(reference, other, max_length=2)
    assert not tmnn.compare(reference, other, max_length=2, tests=["bba"])
    with pytest.raises(TypeError, match="several tests"):
        tmnn.compare(reference, other, tests="bba")


def grammar(text):
    return tmnn.parse_machine(text, format="cfg")


@pytest.mark.parametrize(
    ("ours", "theirs"), [(".*11.*", "1*11"), ("[^a]*", ""), ("[^a-z]*", ""), (r"\W?", ""), ("a*", ".*")]
)
def test_a_guess_at_what_a_dot_reads_decides_no_mark(ours, theirs):
    report = tmnn.compare(regex(ours), regex(theirs))
    assert (report.result, report.score) == ("undecided", None)
    assert "--alphabet" in report.reason


def test_a_dot_leaves_a_result_that_holds_either_way_or_that_an_option_settles():
    reference = regex(".*11.*")
    assert tmnn.compare(reference, regex("([^1]|1[^1])*11.*")).result == "equivalent"
    assert tmnn.compare(reference, regex(".*111.*")).counterexample.input == "11"
    for option in ({"alphabet": "01"}, {"only": "[01]*"}):
        assert tmnn.compare(reference, regex("1*11"), **option).counterexample.input == "011"
        assert tmnn.compare(reference, regex("[01]*11[01]*"), **option).result == "equivalent"


@pytest.mark.parametrize("option", [{"only": "[ab]*"}, {"alphabet": "ab"}])
def test_an_option_with_only_foreign_symbols_is_refused(option):
    pushes = tmnn.parse_machine("stacks: input, s\naccept: y\nq *,* -> keep, push X t\nt _|0,X -> pop, pop y")
    for reference in (regex("(0|1)*01"), regex("(01)*"), machine("f 0 -> 1 R f\nf 1 -> 0 R f"), pushes):
        with pytest.raises(tmnn.TmnnError, match="no symbol that the reference reads"):
            tmnn.compare(reference, regex("1"), **option)


@pytest.mark.parametrize(
    ("theirs", "option"),
    [("1", {"only": "0*"}), ("1", {"alphabet": "0"}), ("1", {"only": "[^01]*"}), ("[01]*", {"only": ".*01"})],
)
def test_a_proof_about_one_verdict_is_no_pass_if_an_option_ruled_out_the_other(theirs, option):
    report = tmnn.compare(regex("(0|1)*01"), regex(theirs), **option)
    assert report.result == "undecided"
    assert "--only or --alphabet" in report.reason


@pytest.mark.parametrize(
    "options",
    [
        {"only": "[^01]*"},
        {"only": ""},
        {"only": "[^01]*", "max_length": 4},
        {"only": "[^01]*", "alphabet": "01x"},
        {"only": "0*", "alphabet": "1"},
        {"alphabet": ""},
    ],
)
def test_options_that_leave_no_real_input_pass_nobody(options):
    flip = "f 0 -> 1 R f\nf 1 -> 0 R f\n"
    wrong = flip.replace("1 -> 0", "1 -> 1")
    # These are settled by a bisimulation, by the product of finite automata, and by a search.
    for other in (flip, wrong, wrong + "f _ -> * L b\nb 0|1 -> * L b"):
        report = tmnn.compare(machine(flip), machine(other), **options)
        assert (report.result, report.score, "--only or --alphabet" in report.reason) == (
            "undecided",
            None,
            True,
        )


def test_a_search_that_reaches_no_real_input_passes_nobody():
    assert tmnn.compare(regex("|[ab]*a"), machine(LOOKS_BACK), only="a{9}|b{9}").passed
    pair = tmnn.load_machine("palindrome"), tmnn.load_machine("palindrome2")
    assert tmnn.compare(*pair, only="(.{9})*", max_length=8).result == "undecided"
    assert tmnn.compare(lambda word: word, machine("f 0 -> 1 R f"), alphabet="").result == "undecided"


UP_TO_20 = [each for each in pdas.counting_in_states(20) if each != ("n20", "a", "", "A", "n20")]


def test_by_does_not_weaken_the_comparison_of_automata():
    anbn = grammar("S -> aSb | ε")
    assert len(tmnn.compare(anbn, pdas.machine(UP_TO_20), by="both").counterexample.input) == 42
    for reference, by in product([anbn, regex("a*"), KINDS["pda"]], ["output", "jflap-output"]):
        with pytest.raises(tmnn.TmnnError, match="has no output"):
            tmnn.compare(reference, anbn, by=by)


def test_a_later_fault_scores_no_less_however_the_reference_is_given():
    def is_anbn(word):
        return word == "a" * (len(word) // 2) + "b" * (len(word) // 2)

    others = [regex("|ab|aabb"), regex("|ab|aabb|a{3}b{3}|a{4}b{4}|a{5}b{5}"), pdas.machine(UP_TO_20)]
    for reference in (grammar("S -> aSb | ε"), is_anbn):
        assert [tmnn.compare(reference, each, alphabet="ab").score for each in others] == [
            0.428,
            0.857,
            0.999,
        ]


@pytest.mark.parametrize(
    ("function", "by"),
    [
        (lambda word: word and word[-1] == "a", None),
        (lambda word: word.endswith("a") and word, None),
        (str.upper, "verdict"),
        (str.isalpha, "output"),
    ],
)
def test_a_function_gives_only_bools_or_only_strings(function, by):
    with pytest.raises(TypeError, match="only bools"):
        tmnn.compare(function, machine(ENDS_IN_A), alphabet="ab", by=by)


@pytest.mark.parametrize("kind", ["nfa", "pda", "tm"])
def test_the_exercise_handed_back_is_no_automaton(kind):
    for exercise in (regex("a*b"), grammar("S -> aSb | ε")):
        report = tmnn.compare(exercise, exercise, kind=kind)
        assert (report.result, report.score) == ("differs", 0)
