from dataclasses import replace

import pytest
from hypothesis import given

import tmnn
from tests.machine.samples import FLIP, outcome, refusal
from tests.machine.strategies import awkward_machines, awkward_pdas
from tmnn.machine.translations import to_pda

BRACKETS = """\
stacks: input, open
accept: yes
scan (,* -> pop, push ( scan
scan ),( -> pop, pop scan
scan _,_ -> keep, keep yes
"""


def test_a_handwritten_automaton():
    assert [outcome(BRACKETS, word)[0] for word in ("(())()", "(()", ")")] == ["accept", "reject", "reject"]
    automaton = tmnn.parse_machine(BRACKETS)
    assert tmnn.parse_machine(tmnn.convert(automaton, "pda").text) == automaton


def test_effects_are_not_keywords():
    text = "stacks: s\npop p -> pop push k keep\nkeep k -> pop push x pop"
    assert outcome(text, "p") == ("halt", "pop", 2, "x")


@given(awkward_pdas() | awkward_machines())
def test_what_is_emitted_reads_back_equal(automaton):
    assert tmnn.parse_machine(tmnn.convert(automaton, "pda").text) == to_pda(automaton)


@pytest.mark.parametrize(
    "text",
    [
        *FLIP.values(),
        "1RB1LB_1LA1RZ",
        'name: "#1"\ninput: a\ntape: "ab"\nhead: 1\nq *!a|_ -> * R q\ntest "c" -> "c"\ntest "" rejects',
        "0 a b r halt\n; $INITIAL_TAPE: x*yz",
    ],
    ids=[*FLIP, "one-line", "headers", "default input"],
)
def test_a_machine_of_any_format_reads_back_equal(text):
    machine = tmnn.parse_machine(text)
    assert tmnn.parse_machine(tmnn.convert(machine, "pda").text) == to_pda(machine)


def test_a_line_end_in_a_name_is_not_written():
    with pytest.raises(tmnn.TmnnError, match="holds a line end"):
        tmnn.convert(replace(tmnn.parse_machine(BRACKETS), start="a\nb"), "pda")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("q a -> pop q", "no `stacks:` header"),
        ("stacks: a a", "m.pda:1:11: error: each stack needs"),
        *((f"stacks:{names}", "one or two stacks") for names in ("", " a b c", " a,,b", " a,", " ,a")),
        ('stacks: a\nbits: yes\ninput: 2\ntest "3" accepts\ntest "4" accepts', "`4` is not a bit"),
        ("stacks: a, b\nq x -> pop, pop q", "m.pda:2:3: error: 1 read, but the automaton has 2 stacks"),
        ("stacks: a, b\nq x,y -> pop q", "1 effect, but"),
        ("stacks: a\nq x -> push x pop q", "`push x pop` is not an effect"),
        ("stacks: left right\nq x,y -> pop, push lft.top q", "did you mean `left.top`?"),
    ],
)
def test_faults(text, says):
    assert says in refusal(text, "m.pda")
