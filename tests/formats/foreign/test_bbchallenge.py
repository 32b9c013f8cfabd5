import pytest

import tmnn
from tests.formats.samples import outcome, refusal


def test_a_letter_past_the_last_row_halts():
    assert outcome("1RB1LB_1LA1RZ") == ("halt", "Z", 6, "1111")
    assert outcome("1rb1lb_1la1rc") == ("halt", "C", 6, "1111")


def test_h_is_an_ordinary_state_among_eight():
    assert outcome("_".join(f"1R{target}---" for target in "BCDEFGHZ")) == ("halt", "Z", 8, "1" * 8)


def test_meeting_no_rule_is_not_a_step():
    assert outcome("1RB1LB_1LA---") == ("halt", "B", 5, "1111")


@pytest.mark.parametrize("text", ["1RB1LB_1LA1RH", "1RB2LB1RZ_2LA2RB1LB", "1RB---_------_1LA0RC"])
def test_it_is_written_as_it_was_read(text):
    assert tmnn.convert(tmnn.parse_machine(text), "bbchallenge") == (text + "\n", ())


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("1RB1LB_1LA", "m:1:8: error: row B covers 1 symbol"),
        ("1RB1LB_1LA1R", "m:1:13: error: the machine ends too early"),
        ("\n  1RB1XB", "m:2:7: error: unexpected `X`"),
        ("1RB2LB_1LA1RZ", "no entry reads the symbol 2"),
        ("1RA_" * 26 + "1RA", "26 states"),
        ("1RB1LB\n1LA1RZ", "more than one line"),
    ],
)
def test_faults(text, says):
    assert says in refusal(text, format="bbchallenge")
