from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lark import Lark

import tmnn
from tests.machine.samples import outcome, refusal, warnings
from tmnn import limits
from tmnn.machine.bundled import grammar
from tmnn.machine.language import lint
from tmnn.machine.macros import blocks


@pytest.mark.parametrize("name", ["tm", "pda", "bbchallenge", "morphett", "tmsim", "cfg"])
def test_grammars_have_no_conflicts(name):
    assert Lark(grammar(name), parser="lalr", strict=True).rules


@pytest.mark.parametrize("names", [["tm", "macros"], ["pda", "macros"], ["terms"], ["regex"]])
def test_the_other_grammars_have_no_conflicts(names):
    start = {"terms": ["term", "expression"], "regex": ["python", "jflap"]}.get(names[0], "start")
    assert Lark("".join(map(grammar, names)), parser="lalr", strict=True, start=start).rules


def test_every_fault_is_reported_in_one_run():
    text = "strat: a\na 0 -> 1 right a\na 10 -> 1 R a\na 1 1 R a\nb 0 -> 0 L b\nb 0|1 -> 1 L b\n"
    assert refusal(text, "m.tm") == (
        """\
m.tm:1:1: error: unknown header `strat:`
    1 | strat: a
      | ^^^^^^
  hint: did you mean `start:`?
m.tm:2:10: error: `right` is not a move
    2 | a 0 -> 1 right a
      |          ^^^^^
  hint: did you mean `R`?
m.tm:3:3: error: a symbol is one character, but `10` has 2 code points
    3 | a 10 -> 1 R a
      |   ^^
  hint: write `a|b` to read either symbol, and `a,b` for two tapes
m.tm:4:5: error: unexpected `1`
    4 | a 1 1 R a
      |     ^
  hint: `->` goes between the read and the write; for a morphett file, add --format morphett
m.tm:6:1: error: two rules for state `b` reading `0`
    6 | b 0|1 -> 1 L b
      | ^^^^^
m.tm:5:1: note: the other rule is here
    5 | b 0 -> 0 L b
      | ^^^
  hint: remove one, or change what it reads; if both are to apply, add the header `nondeterministic: yes`"""
    )


def test_a_misspelled_target_is_a_warning_and_strict_makes_it_an_error(cli):
    text = "go 1 -> 1 R carry\ncarry 1 -> 0 L cary\n"
    report = """\
<stdin>:2:16: warning: state `cary` has no rules, so the machine stops there
    2 | carry 1 -> 0 L cary
      |                ^^^^
  hint: did you mean `carry`?
"""
    lenient = cli("run", "-", "--input", "11", stdin=text)
    assert (lenient.code, lenient.out) == (0, "10\n")
    assert lenient.err.startswith(report)
    assert cli("run", "-", "--strict", stdin=text) == (2, "", report.replace("warning", "error"))


@pytest.mark.parametrize(
    ("line", "place", "says"),
    [
        ("a 0 -> 1 R", "2:11", "ends too early"),
        ("a # -> 1 R a", "2:2", "write `'#'`"),
        ("a 0 => 1 R a", "2:5", "write `->`"),
        ("a ' -> 1 R a", "2:3", "not closed"),
        ('a 0 -> "1" R a', "2:8", "single quotes"),
        ("a 0 -> ‘ ’ R a", "2:14", "curly quotes"),
        (r"a '\n' -> 1 R a", "2:4", "unknown escape"),
        ("a 0,1 -> 1,1 R,R a", "2:3", "has 1 tape"),
        ("start : a", "2:7", "touches its colon"),
        ("start: a b", "2:10", "takes one value"),
        ("blank:", "2:1", "takes one value"),
        ("name: x\nNAME: y", "3:1", "given twice"),
        ("accept: a\nreject: a", "3:9", "both accepts and rejects"),
        ('test "1" accept', "2:10", "did you mean `accepts`?"),
        ('test "2" accepts', "2:6", "no rule names the symbol `2`"),
        ("// a comment", "2:6", "starts with `#`"),
    ],
)
def test_faults_have_a_place_and_a_cause(line, place, says):
    report = refusal(f"a 1 -> 1 R a\n{line}\n")
    assert f"m:{place}: error" in report
    assert says in report


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a * -> * R b\na 1 -> 1 R b", [(2, "this rule can never fire")]),
        ("a 1|_ -> * R b\na * -> 1 R b", []),
        ("accept: a\na 1 -> 1 R b", [(2, "this rule leaves the accept state `a`")]),
        ("accept: a\na * -> * R a", [(2, "this rule leaves the accept state `a`")]),
        ("accept: a\na 1 -> 1 S a", [(2, "this rule leaves the accept state `a`")]),
        ("accept: a\na _ -> * L b\nb 1 -> * R a", [(2, "this rule leaves the accept state `a`")]),
        ("accept: a\nreject: b\na 1 -> 1 R b", []),
        ("accept: a\na 1 -> * R trap\ntrap 0|1 -> * R trap", []),
        ("accept: a b\na _ -> * L b", []),
        ("accept: a\na 1 -> 0 S a", []),
        ("a 1 -> 1 R a\nb 1 -> 1 R a", [(2, "state `b` is unreachable")]),
        ("accept: dne\na 1 -> 1 R x", [(1, "state `dne` is unreachable")]),
        ("start: x\na 1 -> 1 R a", [(1, "the start state `x` has no rules")]),
        ("state1 1 -> 1 R state2", []),
    ],
)
def test_warnings(text, expected):
    assert warnings(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "accept: even\neven 0 -> * R even\neven 1 -> * R odd\nodd 0 -> * R odd\nodd 1 -> * R even",
        "stacks: in\naccept: e\ne 0 -> pop e\ne 1 -> pop o\no 0 -> pop o\no 1 -> pop e",
        "init: e\naccept: e\ne,0\ne,0,>\ne,1\no,1,>\no,0\no,0,>\no,1\ne,1,>",
    ],
    ids=["tm", "pda", "tmsim"],
)
def test_the_parity_machine_leaves_its_accept_state_without_a_warning(cli, text):
    assert [cli("run", "-", "--strict", "--input", word, stdin=text).code for word in ("101", "10")] == [0, 1]


@pytest.mark.parametrize("symbol", [*'#*,|": ', r"\'", r"\\", r"\""])
def test_quoted_symbols(symbol):
    assert outcome(f"a '{symbol}' -> '{symbol}' R b # note", symbol[-1]) == ("halt", "b", 1, symbol[-1])


@pytest.mark.parametrize("name", ["start", "test", "name", "L", "0", "halt-accept", "übertrag", '"a: #b"'])
def test_no_state_name_is_reserved(name):
    assert outcome(f"{name} 0 -> 1 r {name}", "00") == ("halt", name.strip('"'), 2, "11")


def test_punctuation_needs_no_spaces():
    assert outcome("a -|>->- R a", "->") == ("halt", "a", 2, "--")


def test_text_is_read_in_nfc():
    assert outcome("e\u0301tat e\u0301 -> x R \u00e9tat", "\u00e9e\u0301") == ("halt", "\u00e9tat", 2, "xx")


def test_headers():
    machine = tmnn.parse_machine(
        'a _ -> 1 S b\nName: Bob\'s #1\nstart: a\naccept: b, c d\nreject: e\nblank: 0\ninput: x y\ntape: "x_"'
    )
    assert (machine.name, machine.accept, machine.reject) == ("Bob's", {"b", "c", "d"}, {"e"})
    assert (machine.alphabet, machine.input_alphabet) == (tuple("01_xy"), ("x", "y"))
    assert machine.default_input == "x_"


@pytest.mark.parametrize(
    ("header", "verdict"),
    [("", "halt"), ("accept:", "reject"), ("accept: b", "accept"), ("reject: b", "reject")],
)
def test_verdicts(header, verdict):
    assert outcome(f"{header}\na _ -> _ S b")[0] == verdict


def test_the_earlier_rule_wins_where_wildcards_overlap():
    assert outcome("a 1,* -> x,* R,S a\na *,_ -> y,* R,S b", "110") == ("halt", "b", 3, "xxy")


def test_all_but_reads_symbols_that_only_the_input_has():
    assert outcome("a *!!|_ -> x R a", "pq!r") == ("halt", "a", 2, "xx!r")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a 0 -> 0 R a\n" * (limits.RULES.most + 1), "100,000 rules"),
        ('test "" accepts\n' * (limits.STATEMENTS.most + 1), "rules and tests"),
        ("a" * (limits.LINE_LENGTH.most + 1), "characters in a line"),
    ],
    ids=["rules", "tests", "line"],
)
def test_limits_are_refused_before_any_parsing(text, says, monkeypatch):
    monkeypatch.setattr(blocks, "parser", None)
    assert says in refusal(text, format="tm")


def test_limits_on_tapes_and_symbols():
    assert "32 tapes" in refusal("a {0} -> {0} {1} a".format(",".join("0" * 33), ",".join("R" * 33)))
    assert "1,000 symbols" in refusal(f"a {'|'.join(map(chr, range(0x4E00, 0x5200)))} -> * R a")


def test_a_file_of_prose_is_given_up_on():
    assert refusal("not a machine at all, this\n" * 5000).endswith("... and 180 more")


def test_guessing_at_typos_is_not_quadratic(monkeypatch):
    compared = []
    monkeypatch.setattr(lint, "did_you_mean", lambda word, choices: compared.append(len(choices)) or "")
    states = 3000
    tmnn.parse_machine("".join(f"from{n} 0 -> 0 R to{n}\n" for n in range(states)))
    assert 0 < sum(compared) < 20 * states


_PIECES = [
    "a",
    "b|-",
    "*",
    "*!a",
    "a,b",
    "*,>",
    "(",
    "{",
    "'a'",
    "ab",
    "a..c",
    "R",
    "L,S",
    "r",
    "->",
    "f(a,b)",
    "#",
]
_USUAL_LINES = st.tuples(
    *map(
        st.sampled_from,
        [["p", " for", "q-"], _PIECES, ["->"], _PIECES[:7], _PIECES[-6:], ["p", "q # x", *_PIECES[-3:]]],
    )
)


@given(
    st.sampled_from(["p _ -> _ R p", "p _,_ -> _,_ R,R p"]), st.lists(_USUAL_LINES.map(" ".join), max_size=4)
)
def test_simple_rules_are_read_as_the_grammar_reads_them(first, lines):
    def read():
        try:
            machine = tmnn.parse_machine("\n".join([first, *lines]), format="tm")
        except tmnn.TmnnError as error:
            return error.diagnostics
        return machine, machine.warnings, [(rule.span, rule.next_span) for rule in machine.rules]

    quick = read()
    with patch("tmnn.machine.language.tm._without_simple_rules", lambda _, lines: lines):
        assert read() == quick
