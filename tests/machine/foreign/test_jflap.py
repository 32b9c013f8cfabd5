import pytest

import tmnn
from tests.machine.samples import FLIP, outcome, refusal, warnings


def jff(*parts, kind="turing"):
    return "\n".join([f"<structure><type>{kind}</type><automaton>", *parts, "</automaton></structure>"])


def state(number, marks="", name="", tag=""):
    element, inside = ("block", f"<tag>{tag}</tag>") if tag else ("state", "")
    flags = "".join(f"<{mark}/>" for mark in marks.split())
    return f'<{element} id="{number}" name="{name}">{inside}{flags}</{element}>'


def rule(start, read, write, move, end):
    fields = {"from": start, "to": end, "read": read, "write": write, "move": move}
    return f"<transition>{''.join(f'<{tag}>{text}</{tag}>' for tag, text in fields.items())}</transition>"


def block(tag, *parts):
    return "\n".join([f"<{tag}>", *parts, f"</{tag}>"])


START, END = state(0, "initial"), state(1, "final")


def test_version_4_has_no_wrapper_and_parts_may_be_missing():
    text = '<structure><type>turing</type><state id="3"><initial/></state><state id="4"/>'
    text += "<transition><from>3</from><to>4</to></transition></structure>"
    assert outcome(text) == ("reject", "q4", 1, "")
    assert tmnn.parse_machine(text).rules[0].moves == ("R",)


def test_version_7_0_has_an_empty_block_for_each_state():
    states = state(0, "initial", tag="Machine0"), state(1, "final", tag="Machine1")
    text = jff(*states, rule(0, "□", "x", "S", 1), "<Machine0/><Machine1/>")
    assert outcome(text) == ("accept", "q1", 1, "x")


def test_only_version_8_runs_on_through_a_final_state():
    text = jff(START, END, rule(0, "a", "a", "R", 1), rule(1, "", "x", "R", 0))
    assert outcome(text, "a") == ("accept", "q1", 1, "a")
    assert warnings(text) == [(5, "this rule can never fire")]
    final_start = FLIP["jflap8"].replace(
        '"final_states"><state><name>done</name><id>1', '"final_states"><state><id>0'
    )
    assert outcome(final_start, "01") == ("reject", "done", 3, "10")


def test_tapes_count_from_1():
    both = '<read tape="2"/><write tape="2">y</write><read tape="1">a</read><write tape="1">~</write>'
    text = jff(START, END, f"<transition><from>0</from><to>1</to>{both}</transition>")
    machine = tmnn.parse_machine(text.replace("<automaton>", "<tapes>2</tapes><automaton>"))
    assert tmnn.run(machine, "a").tapes == ("a", "y")
    assert "`2` is not a tape here" in refusal(text)


def test_not_and_any_cover_the_input():
    rules = (
        rule(0, "!#", "~", "R", 0),
        rule(0, "#", " ", "R", 2),
        rule(2, "!", "~", "R", 3),
        rule(3, "~", "_", "S", 1),
    )
    text = jff(START, END, state(2), state(3), *rules)
    assert outcome(text, "B_#zz") == ("accept", "q1", 5, "B_ z_")
    assert outcome(text, "#")[:2] == ("reject", "q2")


def on_two_tapes(*reads):
    rules = (rule(0, read, "x", "R", 1) for read in reads)
    return jff(START, END, *rules).replace("<automaton>", "<tapes>2</tapes><automaton>")


@pytest.mark.parametrize("read", ["!a", "!"])
def test_on_several_tapes_not_is_a_plain_symbol(read):
    text = on_two_tapes(read)
    assert [outcome(text, word)[0] for word in ("b", "a", "", "!")] == ["reject"] * 3 + ["accept"]
    assert warnings(text) == [
        (4, f"on several tapes, JFLAP reads `{read}` as the symbol `!`, and so does tmnn")
    ]


def test_on_several_tapes_not_overlaps_no_other_symbol():
    assert outcome(on_two_tapes("!a", "b"), "b")[0] == "accept"


def test_overlapping_rules_all_apply():
    once = rule(0, "a", "b", "R", 0)
    assert not tmnn.parse_machine(jff(START, once, once)).nondeterministic
    assert outcome(jff(START, END, once, rule(0, "!", "~", "L", 1)), "aa") == ("accept", "q1", 1, "aa")


def test_a_choice_that_is_never_reached_needs_no_search():
    text = jff(
        START, END, state(2), rule(0, "", "", "R", 1), rule(2, "a", "a", "R", 1), rule(2, "a", "a", "L", 1)
    )
    machine = tmnn.parse_machine(text)
    assert not tmnn.parse_machine(tmnn.convert(machine, "tm").text).nondeterministic


def test_inner_rules_come_first_even_where_others_are_a_choice():
    inner = block("inner", state(0, "initial"), rule(0, "a", "x", "R", 0), rule(0, "a", "y", "R", 0))
    text = jff(state(0, "initial", "one", "inner"), END, rule(0, "~", "!", "S", 1), inner, kind="turingbb")
    assert outcome(text, "abc") == ("accept", "q1", 2, "x!c")
    assert tmnn.run(tmnn.parse_machine(text), "abc", guesses="2").output == "y!c"


@pytest.mark.parametrize(("kind", "tag"), [("turing", "Machine0"), ("turingbb", "")], ids=["7.0", "blocks"])
@pytest.mark.parametrize("wildcard", ["~", "!c", "a,b}v"])
def test_version_7_0_and_machines_with_blocks_take_the_first_match(kind, tag, wildcard):
    states = state(0, "initial", tag=tag), END, state(2)
    specific, general = rule(0, "a", "x", "R", 2), rule(0, wildcard, "y", "R", 1)
    text = jff(*states, specific, general, kind=kind)
    assert not tmnn.parse_machine(text).nondeterministic
    assert (outcome(text, "a"), outcome(text, "b")) == (("reject", "q2", 1, "x"), ("accept", "q1", 1, "y"))
    hidden = jff(*states, general, specific, kind=kind)
    assert outcome(hidden, "a") == ("accept", "q1", 1, "y")
    assert (6, "this rule can never fire") in warnings(hidden)


@pytest.mark.parametrize("sign", "~!")
def test_version_8_has_no_wildcards(sign):
    text = FLIP["jflap8"].replace("<read0>0<", f"<read0>{sign}<").replace("<write0>0<", f"<write0>{sign}<")
    assert outcome(text, f"{sign}1") == ("accept", "done", 3, f"1{sign}")
    assert outcome(text, "0") == ("reject", "flip", 0, "0")
    assert "`!` is an ordinary symbol" in refusal(FLIP["jflap8"].replace("<read0>0<", "<read0>!1<"))


def test_blocks_nest_and_their_rules_are_tried_outwards():
    inner = block("inner", state(0, "initial final"), rule(0, "a", "1", "R", 0))
    middle = block(
        "middle",
        state(0, "initial", "in", "inner"),
        rule(0, "a", "!", "L", 0),
        rule(0, "b", "2", "R", 0),
        inner,
    )
    leave = '<transition block="true"><from>0</from><to>2</to><read>~</read></transition>'
    states = state(0, "initial", "one", "middle"), state(2, "", "two", "inner"), END
    text = jff(*states, leave, rule(2, "c", "3", "R", 1), middle, kind="turingbb")
    assert outcome(text, "abac") == ("accept", "q1", 5, "1213")
    assert outcome(text, "a") == ("reject", "two/q0", 2, "1")
    machine = tmnn.parse_machine(text)
    assert (machine.start, machine.warnings) == ("one/in/q0", ())
    assert tmnn.parse_machine(tmnn.convert(machine, "tm").text) == machine


def test_a_blocks_rule_takes_the_symbols_that_its_state_leaves():
    inner = block("inner", state(0, "initial"), rule(0, "a", "x", "R", 0))
    text = jff(state(0, "initial", "one", "inner"), END, rule(0, "~", "y", "S", 1), inner)
    machine = tmnn.parse_machine(text)
    assert not machine.nondeterministic
    assert outcome(text, "aab") == ("accept", "q1", 3, "xxy")
    assert tmnn.parse_machine(tmnn.convert(machine, "tm").text) == machine


def test_states_that_share_a_name_stay_apart():
    text = jff(state(0, "initial", "q"), state(1, "final", "q&#10;"), rule(0, "", "", "R", 1))
    assert outcome(text) == ("accept", "q(2)", 1, "")


def _doubling(levels):
    return [
        block(f"b{n}", state(0, "initial", tag=f"b{n + 1}"), state(1, tag=f"b{n + 1}")) for n in range(levels)
    ]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('<structure type="grammar"/>', "of type `grammar`"),
        ('<?xml version="1.0"?><svg/>', "not a JFLAP file"),
        (jff(START, rule(0, "~}v", "v", "R", 0)), "m:3:37: error: `~}v` cannot set a variable"),
        (jff(START, rule(0, "!a}v", "v", "R", 0)), "cannot set a variable"),
        (jff(START, rule(0, "a,}v", "v", "R", 0)), "cannot set a variable"),
        (jff(START, rule(0, "a}vw", "v", "R", 0)), "cannot set a variable"),
        (jff(START, rule(0, "a", "a}v", "R", 0)), "cannot set a variable"),
        (jff(START, rule(0, "ab", "a", "R", 0)), "a symbol is one character"),
        (jff(START, rule(0, "\n", "a", "R", 0)), "a line end cannot"),
        (jff(START, rule(0, "a", "a", "U", 0)), "`U` is not a move"),
        (jff(START, rule(0, "a", "a", "R", 7)), "no state with the id `7`"),
        (jff(START, state(0)), "two states have the id `0`"),
        (jff(END), "the machine has 0 initial states"),
        (jff(START, rule(0, "<", "a", "R", 0)), "m:3:44: error: this is not valid XML"),
        (jff(state(0, "initial", tag="b"), block("b", state(0, "initial", tag="b"))), "`b` contains itself"),
        (jff(state(0, "initial", tag="b0"), *_doubling(60)), "once building blocks are flattened"),
        (jff(state(0, "initial", tag="b0"), *_doubling(500)), "levels of nesting"),
        (jff("<a>" * 100_000), "levels of nesting"),
        ('<!DOCTYPE s [<!ENTITY a "aa">]>' + jff(state(0, "initial", "&a;")), "DOCTYPE"),
    ],
    ids=lambda value: value[-30:],
)
def test_refusals(text, says):
    assert says in refusal(text)
