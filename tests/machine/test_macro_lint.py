"""Typical mistakes with loops and routines are named at their place, and what only looks like one works."""

from pathlib import Path

import pytest

import tmnn
from tests.machine.test_macros import SEEK, errors, output
from tmnn.machine.bundled import bundled_libraries

TOOLS = 'import "tools"\n'
FOUR_LETTERS = "for a in a..z, b in a..z, c in a..z, d in a..z"


def marked(fault):
    return fault.span.text[fault.span.column - 1 :][: fault.span.width]


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("q ab -> * R q", "ab", "a symbol is one character"),
        ("q *!ab -> * R q", "ab", "a symbol is one character"),
        ("input: ab\nq a -> * R q", "ab", "a symbol is one character"),
        ("for c in a|'bc':\n q {c} -> * R q", "'bc'", "a symbol is one character"),
        ("stacks: s\nq ab -> pop q", "ab", "a symbol is one character"),
        ("q digit -> * R q", "digit", "no set `digit`"),
        ("q a-z -> * R q", "a-z", "write `a..z`"),
        ("for bit in 0|1:\n q bit -> * R q", "bit", "write `{bit}`"),
        ("for d in 0..9:\n q {d + 1} -> * R q", "{d + 1}", "must come to a single symbol"),
        ("for c in a:\n q {c} -> * R p\np {c} -> * R q", "{c}", "indented under a `for`"),
        ("for c in 1:\n q {c} -> * R p\np 1 -> {c + 1} R q", "R", "indented under a `for`"),
        ("for c in a..z: q {c} -> * R q", "q", "with its rules indented below"),
        ("for c in a if c != '\\n':\n q {c} -> * R q", "c != '\\n'", "unknown escape"),
        ("for c in a:\n q {c} -> {chr(8491)} R q", "{chr(8491)}", "normalisation replaces"),
        ("q Ѐ..ӿ|一..儀 -> * R q", "一..儀", "limit of 1,000 symbols"),
        (f"q a -> * R seek(x q)\n{SEEK}", "seek(x q)", "cannot be read"),
        (f"q a -> * R seek((, q)\n{SEEK}", "seek((, q)", "goes in single quotes"),
        (f"q a -> * R seek(#, q)\n{SEEK}", "seek(", "goes in single quotes"),
        (f"q a -> * R seek(x, q\n{SEEK}", ",", "a call is `name(a, b)`"),
        (f"q a -> * R {'seek(x, ' * 11}q{')' * 11}\n{SEEK}", ",", "at most 10 brackets deep"),
        (f'q a -> * R seek(x, q)\n"seek(x,q)" b -> * R q\n{SEEK}', '"seek(x,q)"', "a routine's state"),
        (f"stacks: s\n{TOOLS}q a -> pop erase(R, q)", "erase(R, q)", "those of a .tm file"),
        (
            f"{FOUR_LETTERS} if {'ord(a) + ' * 20}1:\n q a -> * R q",
            f"{'ord(a) + ' * 20}1",
            "counted at each turn",
        ),
        (
            "set big: 一..儀\nfor a in big, b in 0..9:\n q{a}{b} big|{b} -> * R q",
            "big|{b}",
            "symbols in reads",
        ),
    ],
)
def test_an_error_has_its_place_and_names_its_cause(text, place, words):
    (fault,) = errors(text)
    assert marked(fault) == place
    assert words in f"{fault.message} {fault.hint}"


def test_a_bad_read_does_not_hide_other_faults():
    faults = errors("import tools\nq letter -> * R q\nq ab -> * R q\nq a -> * X q")
    assert [fault.span.line for fault in faults] == [1, 2, 3, 4]


def test_a_bad_range_or_expression_does_not_hide_other_faults():
    faults = errors("q z..a -> * R q\nfor c in a|b:\n q {c} -> {c + 1} R q\nq c -> * X q")
    assert [fault.span.line for fault in faults] == [1, 3, 4]


@pytest.mark.parametrize(
    ("text", "hints"),
    [
        ("for c in a..z:\n q {c} -> c R q", ["write `{c}` for the variable, or `'c'` for the symbol"]),
        ("for c in a..z:\n q {c} -> * R p(c)\np(c) _ -> * S q", ["write `{c}`"]),
        ("stacks: s\nfor c in a|b:\n q {c} -> push c end", ["write `{c}`"]),
        ("start: f(end)\nroutine f(then):\n go a -> * R then", ["write `{then}`"]),
        (f"start: f(end)\nroutine f(then):\n go a -> * R seek(x, then)\n{SEEK}", ["write `{then}`"]),
        ("for c in a..z:\n q {c} -> 'c' R q", []),
        ("for digit in 0..9:\n digit {digit} -> * R digit", []),
        (f"q a -> * R seek(*, q)\n{SEEK}", ["write `'*'`"]),
        (f"q a -> * R seek('*', seek('(', q))\n{SEEK}", []),
        (f"q a -> * R seek(x, rewind(q0))\n{SEEK}", ["define or import `rewind`"]),
        (f"q a -> * R find(x)\n{SEEK}", ["define or import `find`"]),
        (f"accept: end(x, y)\nq a -> * R seek(x, end(x, y))\n{SEEK}", []),
        ("start: f(done)\nroutine f(then):\n go a -> * R {then}", []),
    ],
)
def test_a_likely_slip_gets_a_warning(text, hints):
    found = [warning.hint for warning in tmnn.parse_machine(text).warnings]
    assert len(found) == len(hints)
    assert all(map(str.startswith, found, hints))


def test_many_warnings_make_no_error():
    text = "for c in a:\n" + "".join(f" q{n} {{c}} -> c R q{n + 1}\n" for n in range(250))
    assert len(tmnn.parse_machine(text).rules) == 250


def test_a_state_with_commas_can_accept_or_reject_unless_the_file_is_plain():
    text = "accept: p(0,1), p(1, 1)\nreject: p(1,0)\nfor a in 0|1, b in 0|1, c in 0|1:\n"
    machine = tmnn.parse_machine(text + " p({a},{b}) {c} -> * R p({b},{c})")
    assert (machine.accept, machine.reject) == ({"p(0,1)", "p(1,1)"}, {"p(1,0)"})
    assert tmnn.parse_machine("accept: p(0,1)\np(0 a -> * R 1)").accept == {"p(0", "1)"}
    assert tmnn.parse_machine("stacks: s\nstart: q,\naccept: p(0,1)\nq a -> pop 1)").accept == {"p(0", "1)"}


def test_a_range_may_compute_with_a_variable_of_its_own_line():
    short = tmnn.parse_machine("for a in 0|1, b in 0..{a + 1}:\n q{a} {b} -> * R q1")
    assert short == tmnn.parse_machine("for a in 0|1:\n for b in 0..{a + 1}:\n  q{a} {b} -> * R q1")
    assert len(short.rules) == 5


def test_a_pda_may_pass_a_quoted_symbol():
    text = "stacks: s\nq a -> pop put('#')\nroutine put(c):\n go * -> push {c} end"
    assert output(text, "a") == "#"


def test_a_stack_may_have_a_bracket_in_its_name():
    assert output("stacks: s(\nq a -> push s(.top end", "a") == "aa"


def test_calls_nest_ten_deep():
    assert len(tmnn.parse_machine(f"start: {'seek(x, ' * 10}end{')' * 10}\n{SEEK}").rules) == 20


def test_a_range_reads_back_from_its_plain_rules():
    greek = tmnn.parse_machine("q \u0370..\u03ff -> * R q")
    assert tmnn.parse_machine(tmnn.convert(greek, "tm").text) == greek


@pytest.mark.parametrize(
    ("call", "word", "tape"),
    [
        ("copy(A, z, end)", "Hi", "Hi_Hi"),
        ("shift(Z, b, R, -, end)", "Zb", "-Zb"),
        ("compare(a, z, x, end, different)", "ab_ab", "xx_xx"),
    ],
)
def test_the_librarys_ranges_may_take_in_the_blank_and_the_mark(call, word, tape):
    result = tmnn.run(tmnn.parse_machine(f"{TOOLS}start: {call}"), word, direct=True)
    assert (result.state, result.output) == ("end", tape)


def test_the_library_has_no_warnings():
    assert not tmnn.parse_machine(bundled_libraries()["tools"].read_text(encoding="utf-8")).warnings


class TestImports:
    @pytest.fixture(autouse=True)
    def library(self, cli):
        Path("mine.tm").write_text("routine outer():\n go a -> * R helper(a)\n")

    def test_sets_carry_over_between_the_languages(self):
        assert output(f"stacks: s\n{TOOLS}q letter -> pop q", "ab") == ""
        Path("some.pda").write_text("stacks: s\nset some: a|b\nq a -> pop q\n")
        assert output('import "some.pda"\nq some -> x R q', "ab") == "xx"

    def test_a_stacks_header_makes_an_import_a_pda_whatever_its_name(self):
        Path("mine.tm").write_text("stacks: s\nroutine drop():\n go a -> pop go\n")
        assert output('import "mine.tm"\nstacks: s\nsymbols: b\nstart: drop()', "aab") == "b"

    def test_a_slip_in_an_imported_file_is_not_taken_for_the_other_language(self):
        Path("mine.tm").write_text("routine outer():\n go a -> R go\n")
        assert errors('import "mine.tm"\nstart: outer()')[0].span.path == "mine.tm"

    def test_a_missing_suffix_is_guessed(self):
        assert errors('import "mine"\nstart: outer()')[0].hint == "did you mean `mine.tm`?"

    def test_an_imported_routine_does_not_see_the_machines(self):
        text = 'import "mine.tm"\nstart: outer()\nroutine helper(c):\n go {c} -> * R go'
        assert "only what its own file defines" in tmnn.parse_machine(text).warnings[0].hint

    def test_running_a_library_says_what_it_is(self, cli):
        code, _, err = cli("run", "mine.tm")
        assert code == 2
        assert "holds sets or routines, but no rules of its own" in err
