import pytest

import tmnn
from tests.machine.samples import outcome, refusal


def test_position_tells_a_move_from_a_symbol():
    assert outcome("init: q\nq,<\nq,-,>\nq,>\nq,*,r\nq,*\nend,<,-", "<>*") == ("halt", "end", 3, "-*<")


def test_headers_stand_anywhere_and_white_space_is_dropped():
    text = "q 0 , a , _\n// between\n\nq 1, b, c, >, <\nACCEPT : x, q1,\nName: a, b // c\n Init:q0"
    machine = tmnn.parse_machine(text)
    assert (machine.name, machine.accept) == ("a, b", {"x", "q1"})
    assert tmnn.run(machine, "a").tapes == ("b", "c")


def test_it_runs_on_through_an_accept_state():
    text = "init: p\naccept: q\np,a\nq,a,>\nq,a\np,a,>"
    assert [outcome(text, word)[0] for word in ("a", "aa", "aaa")] == ["accept", "reject", "accept"]


def test_an_exact_repeat_is_fine():
    assert outcome("init: q\ninit: q\n" + "q,a\nq,b,>\n" * 2, "a") == ("halt", "q", 1, "b")


@pytest.mark.parametrize(
    ("rules", "says"),
    [
        ("q,a\nq,b,>\nq,a\nq,c,>", "m:4:1: error: two rules for state `q` reading `a`"),
        ("q,a\nq,b\nq,b,>", "m:2:1: error: this rule has no second line"),
        ("q,a\nq,b,>\nq,b,>", "m:4:1: error: this rule has no first line"),
        ("q,a\nq,b,>\nq,b", "m:4:1: error: this rule has no second line"),
        ("q,a\nq,b,>\nq,a,b,c\nq,b,>", "m:4:1: error: 4 fields, but rules for 1 tape have 2 and then 3"),
        ("q,a\nq,b,^", "m:3:5: error: `^` is not a move"),
        ("q,ab\nq,b,>", "m:2:3: error: a symbol is one character"),
        ("q,a\nq, ,>", "m:3:4: error: unexpected `,`"),
        ("init: p", "m:2:1: error: `init:` is given twice"),
    ],
)
def test_each_fault_is_reported_once(rules, says):
    report = refusal(f"init: q\n{rules}")
    assert says in report
    assert report.count("error:") == 1


def test_the_start_must_be_named():
    assert "no `init:` line" in refusal("q,a\nq,b,>")
