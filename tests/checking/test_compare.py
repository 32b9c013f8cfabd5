from dataclasses import replace
from itertools import product

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tmnn
from tests import strategies
from tests.strategies import all_words
from tmnn import limits
from tmnn.checking.explorer import Explorer
from tmnn.machine.translations import to_pda

EVEN = """accept: yes
even 1 -> * R odd
even 0 -> * R even
even _ -> * S yes
odd 1 -> * R even
odd 0 -> * R odd
"""
ENDS_IN_A = """accept: yes
input: a b c
go a|b|c -> * R go
go _ -> * L last
last a -> * S yes
"""


@pytest.fixture(autouse=True)
def less_work_after_a_counterexample(monkeypatch):
    """Trying all shorter inputs, and working out the score, would be most of these tests' time."""
    monkeypatch.setattr("tmnn.checking.comparing.search._WORK_ON_SHRINKING", 50_000)
    monkeypatch.setattr("tmnn.checking.comparing.words._WORK_ON_A_SCORE", 1_000)


def machine(text):
    return tmnn.parse_machine(text, format="tm")


def behaviour(subject, word, by):
    result = tmnn.run(subject, word, max_steps=300, direct=True)
    if result.verdict == "limit":
        return None
    return (result.verdict if by != "output" else "", result.output if by != "verdict" else "")


def test_renamed_states_marks_and_blank_are_proved_equivalent():
    ours = "accept: y\ninput: a b\ns a -> X R s\ns b -> b L t\nt X -> X S y\n"
    theirs = "accept: fine\nblank: .\none a -> Y R one\none b -> b L two\ntwo Y -> Y S fine\n"
    report = tmnn.compare(machine(ours), machine(theirs), by="verdict")
    assert (report.result, report.by, report.reason) == ("equivalent", "verdict", "they match step for step")
    assert tmnn.compare(machine(ours), machine(theirs), by="both").counterexample.input == "ab"


def test_finite_automata_are_proved_or_parted_at_any_length():
    def counter(modulus, accepted):
        rules = [f"s{n} 1 -> * R s{(n + 1) % modulus}" for n in range(modulus)]
        return machine("\n".join(["accept: y", *rules, *(f"s{n} _ -> * S y" for n in accepted)]))

    slow = machine("accept: y\na 1 -> * S a2\na2 1 -> * R b\nb 1 -> * R a\na _ -> * S y\n")
    assert tmnn.compare(counter(2, [0]), slow).reason == "both are finite automata, and end alike"
    found = tmnn.compare(counter(2, [0]), counter(60, range(0, 58, 2))).counterexample
    assert (found.input, found.expected.verdict, found.found.verdict) == ("1" * 58, "accept", "reject")


def test_another_algorithm_on_more_tapes_is_only_agreed():
    report = tmnn.compare(tmnn.load_machine("palindrome"), tmnn.load_machine("palindrome2"))
    assert report.result == "agreed"
    assert 6 <= report.covered < 30 <= report.longest


@pytest.mark.parametrize("trap", ["bcabbacbaccbab", "cccccccccccccc"])
def test_a_fault_on_one_word_of_14_letters(trap):
    """It checks for the word on its way back, so that it is no finite automaton."""
    rules = ["go a|b|c -> * R go", "go _ -> * L back14"]
    rules += [f"back{at + 1} {symbol} -> * L back{at}" for at, symbol in enumerate(trap)]
    faulty = machine("\n".join(["accept: yes", *rules, "back14 a -> * S yes", "back0 _ -> * S yes"]))
    found = tmnn.compare(machine(ENDS_IN_A), faulty).counterexample
    assert (found.input, found.expected.verdict, found.found.verdict) == (trap, "reject", "accept")


def test_a_fault_in_a_long_word_of_a_narrow_language():
    reference = tmnn.load_machine("anbncn")
    # It counts the first letters, and gives up at the ninth.
    counting = [f"n{n} a -> * R n{n + 1}\nn{n} *!a -> * L home" for n in range(9)]
    lines = [
        *counting,
        "n9 *!a -> * S no",
        "n9 a -> * L home",
        "home a -> * L home",
        f"home _ -> * R {reference.start}",
    ]
    added = machine("\n".join(lines))
    faulty = replace(reference, rules=reference.rules + added.rules, start="n0")
    assert tmnn.compare(reference, faulty).counterexample.input == "a" * 9 + "b" * 9 + "c" * 9


@pytest.mark.parametrize(
    ("rule", "cycles"),
    [
        ("even _ -> * R even", True),
        (
            "even _ -> 1 L l\nl * -> * L l2\nl2 0|1 -> * L l2\nl2 _ -> 1 R r\nr 0|1 -> * R r\nr _ -> 1 L l2",
            False,
        ),
    ],
)
def test_not_stopping_is_a_difference(rule, cycles):
    found = tmnn.compare(
        machine(EVEN), machine(EVEN.replace("even _ -> * S yes", rule)), max_steps=5_000
    ).counterexample
    assert (found.input, found.expected.verdict) == ("", "accept")
    assert (found.found.verdict, found.found.cycles) == ("limit", cycles)


def test_a_symbol_that_a_submission_never_mentions_has_no_rule():
    other = machine("accept: yes\ngo a|b -> * R go\ngo _ -> * L last\nlast a -> * S yes\n")
    for subject in (other, tmnn.compile(other)):
        found = tmnn.compare(machine(ENDS_IN_A), subject).counterexample
        assert (found.input, found.found.verdict) == ("ca", "reject")


def test_a_reference_without_verdicts_is_compared_by_output():
    flip = machine("f 0 -> 1 R f\nf 1 -> 0 R f\n")
    back_again = machine("blank: B\nf 0 -> 1 R f\nf 1 -> 0 R f\nf B -> B L b\nb 0|1 -> * L b\n")
    assert (tmnn.compare(flip, back_again).result, tmnn.compare(flip, back_again).by) == ("agreed", "output")
    found = tmnn.compare(flip, machine("f 0 -> 1 R f\nf 1 -> 0 R g\ng 0|1 -> 0 R f")).counterexample
    assert (found.input, found.expected.output, found.found.output) == ("10", "01", "00")
    with pytest.raises(tmnn.TmnnError, match="neither accepts nor rejects"):
        tmnn.compare(flip, flip, by="verdict")


def test_a_net_answers_from_its_weights():
    reference = tmnn.load_machine("increment")
    net = tmnn.compile(reference)
    assert tmnn.compare(reference, net, by="both").result == "equivalent"
    assert tmnn.compare(net, reference, by="both").result == "equivalent"
    assert tmnn.compare(reference, net.with_bias("halt.done", -5), max_steps=500).result == "differs"
    other = tmnn.compile(reference, target="universal")
    assert tmnn.compare(reference, other, by="output", max_length=3).result == "agreed"


def test_a_nondeterministic_machine_is_searched():
    guessing = "nondeterministic: yes\naccept: yes\ngo a|b|c -> * R go\ngo a -> * R end\nend _ -> * S yes\n"
    assert tmnn.compare(machine(ENDS_IN_A), machine(guessing), max_length=4).result == "agreed"
    wrong = machine(guessing.replace("end _", "end _|c"))
    assert tmnn.compare(machine(ENDS_IN_A), wrong).counterexample.input == "ac"
    assert tmnn.compare(wrong, machine(ENDS_IN_A)).counterexample.input == "ac"


def test_a_nondeterministic_machine_that_writes_for_ever_is_not_proved_to_reject():
    stops = machine("nondeterministic: yes\naccept: yes\ngo a -> * S yes\ngo b -> * R stuck\n")
    writes = machine(
        "nondeterministic: yes\naccept: yes\ngo a -> * S yes\ngo b|_ -> x R on\non _ -> x R on\n"
    )
    assert tmnn.run(writes, "", direct=True, max_steps=100).verdict == "limit"
    assert tmnn.compare(stops, writes, by="verdict", only="a|", max_steps=100).result == "differs"


@st.composite
def finite_automata(draw):
    """With empty moves, which may go in a circle."""
    states = st.sampled_from("pqr")
    arrows = st.tuples(states, st.sampled_from(["a -> * R", "b -> * R", "* -> * S"]), states)
    rules = [*map(" ".join, draw(st.lists(arrows, max_size=8))), f"{draw(states)} _ -> * S yes"]
    return machine("\n".join(["nondeterministic: yes", "accept: yes", "start: s", "s * -> * S p", *rules]))


@settings(max_examples=15)
@given(finite_automata(), finite_automata(), st.booleans())
def test_nondeterministic_finite_automata_are_always_decided(one, other, alike):
    other = replace(one, rules=one.rules[::-1]) if alike else other
    report = tmnn.compare(one, other, alphabet="ab")
    words = all_words("ab", 4)
    wider = [each.with_symbols("ab") for each in (one, other)]
    verdicts = [[tmnn.run(each, word, direct=True) for word in words] for each in wider]
    showing = [word for word, a, b in zip(words, *verdicts, strict=True) if a.verdict != b.verdict]
    if report.result != "equivalent" or showing:
        assert len(report.counterexample.input) == min(map(len, showing), default=5)


def test_a_reference_that_never_stops_vouches_for_nothing():
    with pytest.raises(tmnn.TmnnError, match="stopped on none"):
        tmnn.compare(machine("a * -> 1 R a"), machine("a 1 -> 1 R a"), max_steps=100)


@settings(max_examples=30)
@given(strategies.machines(symbols="_01a") | strategies.pdas())
def test_the_paths_on_unknown_cells_are_the_runs_of_all_inputs(subject):
    symbols, seen = subject.alphabet[1:], []
    for cells, ending in Explorer(to_pda(subject)).paths([frozenset(symbols)] * 3, 50):
        for word in map("".join, product(*cells)):
            seen.append(word)
            result = tmnn.run(subject, word, max_steps=50, direct=True)
            assert result.verdict == (ending.verdict if ending else "limit")
            if ending:
                tape = "".join(word[item] if isinstance(item, int) else item for item in ending.tape)
                assert tape.strip("_") == result.output
    assert sorted(seen) == sorted(map("".join, product(symbols, repeat=3)))


@settings(max_examples=30)
@given(
    st.data(),
    strategies.machines(most_tapes=2, symbols="_01"),
    st.sampled_from(["verdict", "output", "both"]),
)
def test_a_changed_rule_is_found_unless_no_short_input_shows_it(data, reference, by):
    reference = replace(reference, accept=frozenset(["done"]))
    at = data.draw(st.integers(0, len(reference.rules) - 1))
    each_tape = lambda values: st.tuples(*[st.sampled_from(values)] * reference.tapes)  # noqa: E731
    changes = {
        "next": st.sampled_from(strategies.STATES),
        "moves": each_tape("RLS"),
        "writes": each_tape(reference.alphabet),
    }
    field = data.draw(st.sampled_from(sorted(changes)))
    rule = replace(reference.rules[at], **{field: data.draw(changes[field])})
    other = replace(reference, rules=(*reference.rules[:at], rule, *reference.rules[at + 1 :]))
    symbols = "".join(reference.alphabet[1:])

    def shows(word):
        expected, found = behaviour(reference, word, by), behaviour(other, word, by)
        if behaviour(reference, word, "verdict") == ("reject", "") and found:
            return by != "output" and found[0] != "reject"
        return expected is not None and found != expected

    assume(any(behaviour(reference, word, by) for word in all_words(symbols, 3)))
    report = tmnn.compare(reference, other, by=by, alphabet=symbols, max_length=3, max_steps=300)
    showing = list(filter(shows, all_words(symbols, 5 if report.result == "equivalent" else 3)))
    if found := report.counterexample:
        assert shows(found.input) or found.expected.cycles
        assert len(found.input) <= min(map(len, showing), default=len(found.input))
    else:
        assert not showing


ADDS = "go 1 -> * R go\ngo _ -> 1 R on\non 1 -> * R on\non _ -> * L cut\ncut 1 -> _ S done\n"


@pytest.mark.parametrize("header", ['tape: "11_1"\n', 'input: 1\ntest "11_1" -> "111"\n'])
def test_a_blank_between_two_arguments_is_tried_in_each_machines_spelling(header):
    reference, respelled = machine(header + ADDS), "blank: B\n" + ADDS.replace("_", "B")
    assert tmnn.compare(reference, machine(respelled)).result == "equivalent"
    slower = machine(respelled + "done * -> * L away\n")
    assert tmnn.compare(reference, slower).result == "agreed"
    assert tmnn.compare(reference, tmnn.compile(slower, target="universal"), max_length=4).result == "agreed"
    found = tmnn.compare(reference, machine("go 1 -> * R go\n")).counterexample
    assert (found.input.lstrip("1"), found.expected.output) == ("_1", found.input.replace("_", ""))


def test_finite_automata_read_a_blank_inside_an_input():
    reference = machine('accept: y\ntape: "a_a"\np a -> * R p\np _ -> * R q\nq a -> * S y\n')
    other = "accept: y\nblank: B\np a -> * R p\np B -> * S r\nr B -> * R q\nq a -> * S y\n"
    assert tmnn.compare(reference, machine(other)).reason == "both are finite automata, and end alike"
    assert (
        tmnn.compare(reference, machine(other + "q B -> * R s\ns a -> * S y")).counterexample.input == "__a"
    )


def test_the_references_own_tests_are_run_however_long():
    counting = "".join(f"n{n} a -> * R n{n + 1}\nn{n} _ -> * L last\n" for n in range(60))
    reference = machine(f'{ENDS_IN_A}test "{"a" * 70}" accepts\n'.replace("input: a b c", "input: a"))
    other = machine(f"accept: yes\n{counting}last a -> * S yes\n")
    assert tmnn.compare(reference, other).counterexample.input == "a" * 60
    assert tmnn.compare(reference, other, max_length=5).result == "agreed"


def test_the_tapes_of_a_reference_with_no_final_state_are_its_answers():
    flip = "accept:\nf 0 -> 1 R f\nf 1 -> 0 R f\n"
    reference, wrong = machine(flip), machine(flip.replace("1 -> 0", "1 -> 1"))
    assert tmnn.compare(reference, wrong).counterexample.input == "1"


@pytest.mark.parametrize(
    "text",
    [
        'tape: "ab"\ngo a|b -> * R go\ngo _ -> * S show\nshow * -> ! S yes\n',
        "nondeterministic: yes\ngo a -> X R go\ngo b -> * L back\nback X -> * S yes\n",
    ],
)
def test_marks_are_no_input_symbols_with_wildcards_or_guesses(text):
    reference = machine("accept: yes\n" + text)
    report = tmnn.compare(reference, machine("accept: yes\ngo a -> * S no"), by="verdict")
    assert (report.result, report.alphabet) == ("differs", ("a", "b"))


FLIP = "f 0 -> 1 R f\nf 1 -> 0 R f\nf _ -> * S y\n"
WRONG_FLIP = FLIP.replace("1 -> 0", "1 -> 1")


@pytest.mark.parametrize(
    ("ours", "theirs", "result", "by"),
    [
        (FLIP, WRONG_FLIP, "undecided", "output"),
        (FLIP, FLIP.replace("* S y", "* S n"), "undecided", "verdict"),
        (FLIP, WRONG_FLIP.replace("* S y", "* S n"), "differs", "verdict"),
        (FLIP, FLIP, "equivalent", "both"),
        (FLIP, FLIP + "y _ -> * L z\nz * -> * R w\nw * -> * S v", "undecided", "verdict"),
        (FLIP, FLIP.replace("* S y", "* L z\nz * -> * L w\nw * -> * S y"), "agreed", "both"),
        (FLIP + 'test "0" -> "1"', WRONG_FLIP, "differs", "output"),
        (FLIP + 'test "0" -> "1"\ntest "" accepts', FLIP, "equivalent", "both"),
        (
            FLIP + 'test "0" accepts',
            WRONG_FLIP.replace("* S y", "* L z\nz * -> * S y"),
            "undecided",
            "verdict",
        ),
        ("f 0|1 -> * R f\nf _ -> * S y", WRONG_FLIP, "undecided", "output"),
    ],
)
def test_what_must_be_the_same_is_never_guessed(ours, theirs, result, by):
    report = tmnn.compare(machine("accept: y\n" + ours), machine("accept: y\n" + theirs))
    assert (report.result, report.by) == (result, by)
    assert ("--by" in (report.reason or "")) == (result == "undecided")


@pytest.mark.parametrize(
    ("ours", "theirs", "word"),
    [
        ("s a -> b S s\ns b -> b R s\ns _ -> * S y", "s a -> b R s\ns b -> a R s\ns _ -> * S y", "b"),
        ("f a|X -> X S y", "f a -> X S y", "X"),
        ('tape: "a"\nf a|X -> X S y', "f a -> X S y\nf X -> X S n", "X"),
        ("f 1 -> 0 R g\ng 0|_ -> * S y", "f 1 -> 0 R g\ng _ -> * S y", "10"),
        ("f _ -> * S no\nf * -> * S y", "f _ -> * S no", "a"),
        ("f a -> * S y", "f a -> X S f\nf X -> a S y", "X"),
    ],
)
def test_a_difference_on_what_may_be_a_mark_is_undecided(ours, theirs, word):
    pair = machine("accept: y\n" + ours), machine("accept: y\n" + theirs)
    report = tmnn.compare(*pair, by="both")
    assert (report.result, report.counterexample, report.suspect.input) == ("undecided", None, word)
    assert "--alphabet" in report.reason
    assert tmnn.compare(*pair, by="both", alphabet="".join(report.alphabet)).counterexample.input == word


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("accept: y\nf a -> * S y", "accept: y\nf a|b -> * S y"),
        ("f a|b -> b R f", "f a -> b R f\nf b -> a R f"),
    ],
)
def test_a_symbol_that_only_an_input_can_bring_decides(ours, theirs):
    assert tmnn.compare(machine(ours), machine(theirs)).counterexample.input == "b"


GROWS = "nondeterministic: yes\naccept: yes\ns * -> 0 R s\ns * -> 1 R s\ns a -> * S yes\n"
ACCEPTS_ALL = "accept: yes\ninput: a\ns * -> * L t\nt * -> * R u\nu * -> * S yes\n"


@pytest.mark.parametrize("texts", [(GROWS, ACCEPTS_ALL), (ACCEPTS_ALL, GROWS)])
def test_a_search_that_runs_out_of_memory_is_undecided(texts, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_BYTES", limits.SEARCH_BYTES._replace(most=50_000))
    report = tmnn.compare(*map(machine, texts), by="verdict", alphabet="a")
    assert (report.result, report.suspect.input) == ("undecided", "")


def test_a_net_that_runs_out_of_cells_is_undecided():
    reference = machine(ENDS_IN_A)
    assert tmnn.compare(reference, tmnn.compile(reference, target="robust", cells=3)).result == "undecided"


def test_only_a_limit_on_steps_that_the_user_set_decides(monkeypatch):
    monkeypatch.setattr("tmnn.checking.comparing.search.DEFAULT_STEPS", 100)
    waiting = "".join(f"w{n} * -> * S w{n + 1}\n" for n in range(150))
    slow = machine(ENDS_IN_A.replace("S yes", "S w0") + waiting + "w150 * -> * S yes")
    for pair in ((machine(ENDS_IN_A), slow), (slow, machine(ENDS_IN_A))):
        report = tmnn.compare(*pair)
        assert (report.result, "--max-steps" in report.reason) == ("undecided", True)
    assert tmnn.compare(machine(ENDS_IN_A), slow, max_steps=100).result == "differs"
    assert tmnn.compare(machine(ENDS_IN_A), slow, max_steps=200, max_length=3).result == "agreed"


def test_a_search_that_never_saw_the_reference_accept_passes_nobody():
    never = machine(ENDS_IN_A.replace("last a", "last X"))
    assert "rejected every input" in tmnn.compare(never, machine("accept: y\ns a -> * S n")).reason
    assert tmnn.compare(never, never) == tmnn.compare(never, never, max_length=1)
    assert (tmnn.compare(never, never).result, tmnn.compare(never, never).warnings) == ("equivalent", ())
