import pytest

import tmnn
from tests.machine.samples import outcome, refusal
from tmnn.machine.detection import find_one_line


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
        ("1RB1LB_1LA1R", "m:1:13: error: the line ends too early"),
        ("\n  1RB1XB", "m:2:7: error: unexpected `XB`"),
        ("1RB2LB_1LA1RZ", "no entry reads the symbol 2"),
        ("1RA_" * 26 + "1RA", "26 states"),
        ("1RB1LB\n1LA1RZ", "more than one line"),
    ],
)
def test_faults(text, says):
    assert says in refusal(text, format="bbchallenge")


@pytest.mark.parametrize(
    "text",
    [
        "1RB1LB1LA---",
        "1RB 1LB  1LA ...",
        "1RB 1LB 1LA ---",
        "1rb1lb 1la...",
        "1RB1LB_1LA---&status=halt",
        "https://bbchallenge.org/1RB1LB1LA---&status=halt",
    ],
)
def test_other_spellings_are_the_same_machine(text):
    standard = "1RB1LB_1LA---"
    assert tmnn.load_machine(text) == tmnn.parse_machine(f"{text}\r\n") == tmnn.parse_machine(standard)
    for line in (text, f"17,{text},halt", f'"{text}"\t6', f"12 {text}  6 4  # not 1RA1RZ", f"--- | {text}"):
        assert find_one_line(line) == standard


def test_the_older_notation_has_a_column_for_each_symbol():
    assert outcome("1RB1LB1LA0LC1RZ1LD1RD0RA")[:3] == ("halt", "Z", 107)
    assert find_one_line("1RB2LB1RZ2LA2RB1LB") == "1RB2LB1RZ_2LA2RB1LB"


def test_a_single_long_row_is_written_so_that_it_reads_back():
    machine = tmnn.parse_machine("blank: 0\nA 0|1|2 -> 0 R A\nA 3 -> 1 R Z")
    assert outcome(tmnn.convert(machine, "bbchallenge").text, "1231") == ("halt", "Z", 3, "11")


@pytest.mark.parametrize("line", ["", "machine,status", "# 1RB1LB_1LA1RZ", "------", "... and 7 more"])
def test_a_line_may_hold_no_machine(line):
    assert find_one_line(line) is None


@pytest.mark.parametrize(
    "text", ["1RB1LB1LA", "1RB 1LB  1XA 1RZ", "1RB 1LB  lLA 1RZ", "1RB1LB,1LA1RZ", "1RB1LB_1LA1R"]
)
def test_half_a_machine_is_never_run(text):
    assert "error" in refusal(find_one_line(f"7,{text},halt"), format="bbchallenge")


def test_the_note_on_no_rule_gives_steps_and_score(cli):
    note = cli("run", "1RB1LB_1LA---", "--direct").err
    assert "steps are one higher" in note
    assert "score" in note


@pytest.mark.parametrize(
    "line", ["1RB 1LB\t1LA 1RZ\t6", "1RB\t1LB\t1LA\t1RZ", "1RB1LB _1LA1RZ", "1RB1LB_1LA1RZ\t---"]
)
def test_a_row_pasted_from_a_table_is_found_whole(line):
    assert find_one_line(line) == "1RB1LB_1LA1RZ"
