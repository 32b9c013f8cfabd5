"""Regular expressions as machines, against Python's `re`."""

import pickle
import random
import re
from itertools import product
from pathlib import Path

import pytest

import tmnn
from tests.machine.samples import refusal
from tmnn.machine.regex import matcher

WORDS = ["".join(word) for length in range(5) for word in product("abc", repeat=length)]
ATOMS = ["a", "a", "b", "b", ".", "[ab]", "[^a]", "[b-b]", r"\x61", "()"]
TIMES = ["*", "+", "?", "*?", "{2}", "{0}", "{1,2}", "{2,}", "{,2}"]


def regex(pattern):
    return tmnn.load_machine(f"regex:{pattern}")


def jflap(expression):
    return f"<structure><type>re</type>\n<expression>{expression}</expression></structure>"


def accepted(machine, words=WORDS):
    return [word for word in words if tmnn.run(machine, word, direct=True).verdict == "accept"]


def random_pattern(chance, depth=3):
    if not depth or chance.random() < 0.1:
        return chance.choice(ATOMS)
    one, other = random_pattern(chance, depth - 1), random_pattern(chance, depth - 1)
    return chance.choice([one + other, one + other, f"(?:{one}|{other})", f"({one}){chance.choice(TIMES)}"])


def distinct_futures(machine):
    """How many states Moore's refinement leaves, without the one from which nothing is accepted."""
    states = [None, *machine.states]

    def following(state, symbol):
        rule = state and machine.rule_for(state, (symbol,))
        return rule and rule.next

    classes = {state: state in machine.accept for state in states}
    for _ in states:
        rows = {s: (classes[s], *(classes[following(s, c)] for c in "abc□")) for s in states}
        classes = {state: [*rows.values()].index(row) for state, row in rows.items()}
    return len({classes[state] for state in machine.original.states} - {classes[None]})


def test_a_random_pattern_gives_the_minimal_automaton_for_what_re_matches():
    chance = random.Random(0)
    for _ in range(30):
        machine = regex(pattern := random_pattern(chance)).with_symbols("abc")
        assert accepted(machine) == list(filter(re.compile(pattern).fullmatch, WORDS)), pattern
        assert len(machine.original.states) == distinct_futures(machine), pattern


@pytest.mark.parametrize(
    "pattern",
    [
        *["", "a|", "^a$|^b", r"a{\{}", "a{1", "[]a]", "[^]a]", r"[\]\\-]", r"\.\|", "_ ", "(?P<x>a)+"],
        *[r"\d+", r"\D", r"\w\s", r"[^\W\d]", r"\141", r"\u00e9", "[α-ω]", r"\N{DIGIT ONE}", r"[^\n]", "#"],
    ],
)
def test_pythons_notation_is_read_as_python_reads_it(pattern):
    words = ["", *"ab]\\-1٣éβ_ #", "a{{}", "a{1", ".|", "_ ", "é\xa0", "aa", "1٣", "a\x1c"]
    matched = list(filter(re.compile(pattern).fullmatch, words))
    assert accepted(regex(pattern), words) == list(filter(matcher(pattern), words)) == matched != []


def test_a_pattern_with_too_many_subsets_is_searched():
    machine, words = regex(".*a.{30}"), ["a" * 30, "a" * 31, "ba" + "c" * 30, "ab" + "c" * 30]
    assert machine.nondeterministic
    assert [result.verdict == "accept" for result in tmnn.run_each(machine, words)] == [
        False,
        True,
        True,
        False,
    ]
    assert list(filter(matcher(".*a.{30}"), words)) == words[1:3]
    assert len(regex("[ab]*a[ab]{8}").original.states) == 512


def test_it_compiles_and_is_proved_like_any_machine(cli):
    assert cli("compile", "regex:a.*[^a]", "--symbols", "b", "-o", "net.npz").code == 0
    assert [cli("run", "net.npz", "--input", word).code for word in ("abb", "aba", "ac")] == [0, 1, 2]
    assert cli("check", "regex:a.*[^a]", "net.npz", "--json").json["result"] == "proved"
    assert cli("plot", "regex:a.*[^a]", "--kind", "states", "-o", "m.dot").code == 0
    assert '1 -> 2 [label="[^a]"]' in Path("m.dot").read_text(encoding="utf-8")
    assert accepted(pickle.loads(pickle.dumps(regex(r"\w"))), ["é", "§"]) == ["é"]


@pytest.mark.parametrize(
    ("expression", "pattern"),
    [
        ("(a+b)*c", "[ab]*c"),
        ("a(b+!)", "ab?"),
        ("λ+a**", "a*"),
        ("a+bø+∅*", "a?"),
        ("a.+c", r"a\.|c"),
        ("ø", "x"),
    ],
)
def test_jflaps_notation(expression, pattern):
    assert accepted(tmnn.parse_machine(jflap(expression))) == list(
        filter(re.compile(pattern).fullmatch, WORDS)
    )


@pytest.mark.parametrize(("text", "column"), [("regex:a|ε", 9), (jflap("a|b"), 14), (jflap("a +b"), 14)])
def test_a_sign_of_another_notation_gets_a_warning(text, column):
    assert [warning.span.column for warning in tmnn.parse_machine(text).warnings] == [column]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("regex:a(b", "1:8: error: missing )"),
        ("regex:a**", "1:9: error: multiple repeat"),
        ("regex:[b-a]", "1:8: error: bad character range"),
        (r"regex:(a)\1", r"1:10: error: unexpected `\1`"),
        ("regex:a(?=b)", "1:8: error: unexpected `(?=b)`"),
        ("regex:a*+", "1:9: error: unexpected `+`"),
        ("regex:a^", "1:8: error: unexpected `^`"),
        ("regex:a□", "1:8: error: `□` cannot be a symbol"),
        (r"regex:[a-\u2000]", "1:7: over the limit of 1,000 symbols"),
        ("regex:a{999999999}", "1:8: over the limit of 100,000 rules"),
        ("regex:(a{999}){999}", "over the limit of 100,000 rules"),
        ("regex:a{99999999999999999999}", "too large"),
        ("regex:" + "(" * 5000 + ")" * 5000, "nested too deeply"),
        ("regex:a\nb", "several lines"),
        (jflap("a+"), "2:15: error: the expression ends too early"),
        (jflap("a+*b"), "2:15: error: unexpected `*b`"),
        (jflap(""), "this needs an expression"),
    ],
    ids=range(17),
)
def test_faults(text, says):
    assert says in refusal(text)
