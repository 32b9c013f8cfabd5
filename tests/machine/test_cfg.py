"""Context-free grammars as machines, against Lark's own Earley parser."""

import random
from itertools import product
from pathlib import Path

import pytest
from lark import Lark, UnexpectedInput

import tmnn
from tests.machine.samples import refusal

WORDS = ["".join(word) for length in range(5) for word in product("ab", repeat=length)]
SUMS = """\
Sum     -> Sum + Product | Sum - Product | Product
Product -> Product * Factor | Product / Factor | Factor
Factor  -> ( Sum ) | - Factor | n | id
"""


def jflap(*rules):
    productions = (
        f"<production><left>{left}</left><right>{right}</right></production>" for left, right in rules
    )
    return f"<structure><type>grammar</type>{''.join(productions)}</structure>"


def accepted(subject, words=WORDS):
    verdicts = [result.verdict for result in tmnn.run_each(subject, words)]
    assert set(verdicts) <= {"accept", "reject"}
    return [word for word, verdict in zip(words, verdicts, strict=True) if verdict == "accept"]


def parsed_by_lark(rules):
    spelled = {"a": '"a"', "b": '"b"', "S": "start", "A": "one", "B": "other"}
    text = "\n".join(
        f"{spelled[variable]}: "
        + " | ".join(" ".join(map(spelled.get, r)) for v, r in rules if v == variable)
        for variable in "SAB"
    )
    parser = Lark(text, ambiguity="forest")
    for word in WORDS:
        try:
            parser.parse(word)
        except UnexpectedInput:
            continue
        yield word


def test_a_random_grammar_accepts_what_lark_parses():
    chance, sizes = random.Random(0), set()
    for turn in range(10):
        rules = {
            (variable, "".join(chance.choices("SABaabb", k=chance.randrange(4)))): None
            for variable in "SABSABS"
        }
        text = jflap(*rules) if turn % 2 else "\n".join(f"{left} -> {right or 'ε'}" for left, right in rules)
        language = accepted(tmnn.compile(tmnn.parse_machine(text), symbols="ab"))
        assert language == list(parsed_by_lark(rules)), text
        sizes.add(len(language))
    assert len(sizes) > 3


def test_a_left_recursive_grammar_decides_long_words_and_is_proved(cli):
    Path("sums.cfg").write_text(SUMS)
    word = "(n+id)*-n/" * 20
    assert accepted(tmnn.load_machine("sums.cfg"), [word, word + "n"]) == [word + "n"]
    Path("small.cfg").write_text("S -> S a | b")
    assert cli("check", "small.cfg", "--max-length", 2, "--random", 2, "--json").json["result"] == "proved"


@pytest.mark.parametrize(
    "text",
    [
        "S -> a S b | ε",
        "S→aSb|λ",
        "\ufeff# Comment\r\n\r\n\tS ::= 'a' S \"b\"  # wraps the word\r\n  | ϵ\r\n",
        "S -> aSb\nS -> ''\nS -> aSb",
        "<word> -> a<word>b | ε",
        "S' -> S'' | ε\nS'' -> aS'b",
        "start -> a rest | ε\nrest -> start b",
        "a1 -> 'a' a | ε\na -> a1 b",
        "S -> aSb | Λ",
        "S -> aSb | 𝜀",
        "// Comment\nS -> aSb // wraps the word\n | ε // comment",
    ],
    ids=range(11),
)
def test_a_grammar_may_be_spelled_in_many_ways(text):
    machine = tmnn.parse_machine(text)
    assert (accepted(machine), machine.warnings) == (["", "ab", "aabb"], ())


def test_quotes_make_terminals_of_variables_and_signs():
    machine = tmnn.parse_machine("S -> 'S' S | '#|ε' | a#b")
    assert accepted(machine, ["S#|ε", "a#b", "S", "#|"]) == ["S#|ε", "a#b"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("S -> a A", "1:8: warning: `A` is read as 1 terminal"),
        ("expr -> a exrp | a", "did you mean `expr`?"),
        ("s -> asb | ε", "`asb` is read as 3 terminals"),
        ("S -> a | epsilon", "the empty word is `ε`"),
        ("S -> a | S # S", "1:12: warning: this comment"),
        ("S -> a S", "no word can be derived from `S`"),
        (jflap(("S", "aA"), ("S", "")), "no word can be derived from `A`"),
        (jflap(("S", "a|b")), "`|` is an ordinary symbol"),
        ("S -> aSb | ε % comment", "1:12: warning: the empty word has symbols beside it"),
        ("S -> a | a /* comment */", "`/*` is read as 2 terminals"),
        ("S -> a | S // S", "1:12: warning: this comment"),
    ],
    ids=range(11),
)
def test_a_likely_mistake_gets_a_warning(text, says):
    (warning,) = tmnn.parse_machine(text, "m.cfg").warnings
    assert says in str(warning)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("S -> a |", "1:9: error: the line ends too early"),
        ("S -> a\nS = b", "2:3: error: unexpected `=`"),
        ("S -> a\na S -> b", "with one name on the left"),
        ("S -> #", "write `'#'`"),
        ("S -> 'a", "1:6: error: unexpected `'`"),
        ("| a", "belong to no variable"),
        ("S -> □", "`□` cannot be a symbol"),
        ("# nothing", "has no rules"),
        (jflap(("S", "a"), ("aS", "b")), "is not context-free"),
        (jflap(), "has no rules"),
    ],
    ids=range(10),
)
def test_faults(text, says):
    assert says in refusal(text, "m.cfg")
