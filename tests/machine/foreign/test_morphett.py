from itertools import permutations

import pytest

from tests.machine.samples import outcome, refusal, warnings
from tmnn import limits


def test_the_order_of_look_up_is_not_the_order_of_lines():
    lines = ["0 a 1 r *", "0 * 2 r next", "* a 3 r *", "* * 4 * Halted"]
    for order in permutations(lines):
        assert outcome("\n".join(order), "abac") == ("halt", "Halted", 4, "1234")


def test_nothing_fires_in_a_halting_state():
    text = "0 _ x * HALT1\nHALT1 x y * 0\n* * z * 0"
    assert outcome(text) == ("halt", "HALT1", 1, "x")
    assert warnings(text) == [(2, "this rule can never fire")]


@pytest.mark.parametrize(
    ("word", "verdict"), [("a", "accept"), ("b", "accept"), ("c", "reject"), ("d", "reject"), ("", "reject")]
)
def test_verdicts_go_by_name(word, verdict):
    text = "0 a * r halt-accept\n0 b * r HALT_Accept\n0 c * r halt-reject\n0 d * r halt"
    assert outcome(text, word)[0] == verdict
    assert warnings(text) == []


def test_bad_lines_are_skipped_and_the_last_duplicate_wins():
    text = (
        "0 a 1 r 0\n-----\n0 ab 1 r 0\n0 b 1 up 0\n0 c 1 r 0 ?\n0 d 1 r 0 ! more\n0 a 2 R 0;note\n0 b 3 r 0!"
    )
    assert outcome(text, "aab") == ("halt", "0!", 3, "223")
    assert warnings(text) == [
        (2, "this line is skipped: it has too few fields"),
        (3, "this line is skipped: `ab` is not one character"),
        (4, "this line is skipped: `up` is not `l`, `r` or `*`"),
        (5, "this line is skipped: `?` is not `!`"),
        (6, "this line is skipped: it has too many fields"),
        (7, "two rules for state `0` reading `a`"),
    ]


def test_the_start_is_state_0_or_else_the_first():
    assert outcome("b _ y r halt\n0 _ x r b")[3] == "xy"
    assert outcome("* _ x r b\nb _ y r halt")[3] == "xy"
    assert warnings("q0 _ x r halt") == [(1, "there is no state `0`, so the machine starts in `q0`")]


def test_the_initial_tape_has_blanks_and_a_head(cli):
    text = "0 * x r halt\n; Try this. $INITIAL_TAPE: ab *cd \r\n"
    done = cli("run", "-", stdin=text)
    assert done.out == "ab_xd\n"
    assert "no --input" in done.err
    assert cli("run", "-", "--input", "zz", stdin=text).out == "xz\n"


def test_a_file_with_no_rules():
    assert "holds no rules" in refusal("; nothing\njunk", format="morphett")


def test_rules_for_every_state_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "RULES", limits.Limit(50, "rules"))
    assert "50 rules" in refusal("\n".join(f"* {digit} * r s{digit}" for digit in range(10)))


@pytest.mark.parametrize(("word", "hint"), [("ab cd", "write `_`"), ("a*b", "--head")])
def test_a_wildcard_does_not_take_what_the_site_reads_otherwise(cli, word, hint):
    outcome = cli("run", "-", "--input", word, stdin="0 _ _ * halt\n0 * x r 0\n")
    assert outcome.code == 2
    assert hint in outcome.err


def test_a_state_named_test_that_reads_a_quote(cli):
    assert cli("run", "-", "--input", '""', stdin='0 " x r test\ntest " x r halt\n').out == "xx\n"
