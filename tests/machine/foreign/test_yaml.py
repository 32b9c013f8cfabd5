import json
import subprocess
import sys

import pytest

from tests.machine.samples import FLIP, outcome, refusal, warnings

HEAD = "blank: ' '\nstart state: a\ntable:\n"


def test_scalars_are_taken_as_written():
    text = "input: 0011\nblank: _\nstart state: on\ntable:\n  on:\n    0: {write: 1, R}\n    1: {L: 0}\n  0:"
    assert outcome(text) == ("halt", "0", 3, "1111")


@pytest.mark.parametrize("key", ["[0, ',', _]", "0,,,_", "'0,,,_'", "['0,_', ',']"])
def test_ways_to_list_symbols(key):
    assert outcome(f"{HEAD}  a:\n    {key}: {{write: x, R}}", "0,_") == ("halt", "a", 3, "xxx")


@pytest.mark.parametrize("key", ["[,x,y]", "[ , x, y]", "[x,,y]", "[x, y,,]", "[x, '', y]", "x,y,"])
def test_an_empty_item_is_skipped_with_a_warning(key):
    text = f"{HEAD}  a:\n    {key}: {{write: z, R}}"
    assert outcome(text, "xy,") == ("halt", "a", 2, "zz,")
    assert warnings(text) == [(5, "an empty item of this list is skipped")]


def test_two_empty_items_are_a_comma_as_on_the_site():
    assert outcome(f"{HEAD}  a:\n    [x,,,y]: {{write: z, R}}", "x,y")[3] == "zzz"


@pytest.mark.parametrize(
    "rule",
    [
        "1: {write: x, R:}",
        "1: {R:, write: x}",
        "1:\t{write:\tx,\tR}\t# tabs",
        "1\t: {write: x, R:\ta\t}",
        "1: {write: x,\n\t\tR}",
        "1:\n      write:\tx\t\n      R:\t",
        "1: {write: x\n      , R}",
        "1:\n      write: |-# a comment\n        x\n      R:",
        "1: {?write: x, R}",
        "[1, ?]: {write: x, R}",
        "1: &über.all {write: x, R}\n    0: *über.all",
    ],
)
def test_lenient_spellings(rule):
    assert outcome(f"{HEAD}  a:\n    {rule}", "11") == ("halt", "a", 2, "xx")


@pytest.mark.parametrize("name", ["done?", "?done", "is it ?", "a\tb"])
def test_a_plain_name_keeps_its_question_marks_and_tabs(name):
    assert outcome(f"{HEAD}  a: {{1: {{R: {name}}}}}\n  {name}:", "1")[1] == name


@pytest.mark.parametrize("tab", ["'\t'", '"\t"', '"\\\t"'])
def test_a_quoted_tab_is_a_symbol(tab):
    assert outcome(f"{HEAD}  a: {{1: {{write: {tab}, R}}}}", "1")[3] == "\t"


def test_pyyaml_may_be_built_without_c():
    script = (
        "import sys; sys.modules['yaml._yaml'] = None; from tmnn.cli.main import main; main(sys.argv[1:])"
    )
    text = f"{HEAD}  a:\n    1:\t{{write: x, R:}}"
    command = [sys.executable, "-c", script, "run", "-", "--input", "11"]
    assert subprocess.check_output(command, input=text, text=True) == "xx\n"


def test_digit_keys_come_first_and_the_last_key_wins():
    text = f"{HEAD}  a:\n    [0, b]: {{write: x, R}}\n    0: {{write: y, R}}\n    b: {{write: z, R}}"
    assert outcome(text, "0b")[3] == "xz"
    assert warnings(text) == [
        (5, "two rules for state `a` reading `0`"),
        (7, "two rules for state `a` reading `b`"),
    ]


def test_anchors_and_merges():
    text = f"base: &base {{x: R, y: R}}\n{HEAD}  a:\n    <<: *base\n    y: {{write: z, N: b}}\n  b: {{z: L}}"
    assert outcome(text, "xy") == ("halt", "b", 3, "xz")


def test_a_later_anchor_takes_the_name_of_an_earlier_one():
    text = f"{HEAD}  a:\n    x: &go {{write: 1, R}}\n    y: &go {{write: 2, R}}\n    z: *go"
    assert outcome(text, "xyz")[3] == "122"


def test_verdicts_go_by_name():
    text = f"{HEAD}  a: {{y: {{R: Accept}}, n: {{R: reject}}}}\n  Accept:\n  reject: {{}}"
    assert [outcome(text, word)[0] for word in ("y", "n", "")] == ["accept", "reject", "reject"]


def test_a_fault_inside_an_export_has_its_place_in_the_file():
    assert refusal(FLIP["yaml"].replace("R: flip", "R: flop")) == (
        """\
m:11:24: error: state `flop` is not in the table
   11 |       1: {write: 0, R: flop}
      |                        ^^^^
  hint: did you mean `flip`?"""
    )


def test_an_export_may_quote_its_source():
    assert outcome("source code: " + json.dumps(f"{HEAD}  a: {{1: R}}"), "11")[2] == 2
    assert "m (source code):4:10: error" in refusal("source code: " + json.dumps(f"{HEAD}  a: {{1: X}}"))


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("  a:\n    ‘ ’: R", "curly quotes"),
        ("  a:\n    10: R", "m:5:5: error: a symbol is one character"),
        ("  a:\n    1: R\n    '1': L", "m:6:5: error: the key `1` is given twice"),
        ("  a:\n  a:", "the key `a` is given twice"),
        ("  a:\n  1: {R: a}", "indent each rule"),
        ("  a:\n    1:", "an instruction is missing"),
        ("  a:\n    1: {write: 0}", "needs one move"),
        ("  a:\n    1: {L, R}", "needs one move"),
        ("  a:\n    1: {wrte: 0, R}", "did you mean `write`?"),
        ("  a:\n    1: {R:a}", "a space after the colon"),
        ("  a:\n    1: {write: 00, R}", "a symbol is one character"),
        ("  a:\n\t1: R", "not tabs"),
        ("  a:\n    0: R\n    \t1: R", "not tabs"),
        ("  a:\n    [,]: R", "m:5:5: error: a symbol is one character"),
        ("  a:\n    1: {,R}", "needs one move"),
        ("  a:\xa0{1: R}\n  b:\xa0\n  c:", "no-break spaces"),
        ("  a:\n```", "remove the ``` lines"),
        ("  a:\n    *x : R", "undefined alias"),
        ('  a:\n  "b\\nc":', "holds a line end"),
        ("  a: R", "a state maps symbols"),
        ("  b:", "m:2:14: error: state `a` is not in the table"),
        ("  a:\n---\ntable:", "second YAML document"),
        ("  a: &a {<<: *a}", "inside itself"),
        ("  a: " + "[" * 200 + "]" * 200, "100 levels of nesting"),
        ("  a: " + "[" * 100_000, "nesting"),
    ],
    ids=lambda value: value[:30],
)
def test_faults(table, says):
    assert says in refusal(HEAD + table)


def test_a_misspelled_key():
    assert "did you mean `start state`?" in refusal("blank: _\nstart_state: a\ntable:\n  a:")


def test_aliases_that_multiply_are_refused():
    laughs = "".join(f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]\n" for n in range(30))
    assert "aliases written out" in refusal(f"l0: &l0 x\n{laughs}{HEAD}  a:\n    ? *l30\n    : R")


def test_one_run_reports_each_bad_rule():
    assert refusal(f"{HEAD}  a:\n    0: X\n    1: {{R: c}}\n  b: R").count("error:") == 3
