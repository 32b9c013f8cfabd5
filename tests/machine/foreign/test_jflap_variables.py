from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tmnn
from tests.machine.foreign.test_jflap import END, START, block, jff, on_two_tapes, rule, state
from tests.machine.samples import FLIP, outcome, refusal, warnings
from tmnn.machine.foreign import jflap_blocks

SWAP = jff(
    START,
    END,
    *map(state, (2, 3)),
    rule(0, "0,1}u", "~", "R", 2),
    rule(2, "0,1,□}v", "u", "L", 3),
    rule(3, "~", "v", "S", 1),
)


def test_a_write_of_a_variable_writes_what_it_holds():
    assert [outcome(SWAP, word)[3] for word in ("01", "10", "11", "1")] == ["10", "01", "11", "1"]
    assert outcome(SWAP, "01")[:3] == ("accept", "q1", 3)
    assert outcome(SWAP, "x1") == ("reject", "q0", 0, "x1")


def test_a_state_remembers_only_what_it_may_yet_write():
    machine = tmnn.parse_machine(SWAP)
    assert set(machine.states) == {"q0", "q1", "q2[u=0]", "q2[u=1]", "q3[v=0]", "q3[v=1]", "q3[v=□]"}
    assert (machine.alphabet, machine.warnings) == (("□", "0", "1"), ())
    assert tmnn.check(machine).result == "proved"


def test_only_the_states_and_transitions_that_were_drawn_are_shown(cli):
    Path("swap.jff").write_text(SWAP, encoding="utf-8")
    steps = cli("trace", "swap.jff", "--input", "01", "--json").lines
    assert [step["state"] for step in steps] == ["q0", "q2", "q3", "q1"]
    assert steps[0]["rule"]["text"] == "q0 → q2: 0,1}u → *, R"
    cli("compile", "swap.jff", "-o", "swap.npz")
    assert cli("run", "swap.npz", "--input", "01", "--max-steps", 1, "--json").json["state"] == "q2"
    cli("plot", "swap.jff", "--kind", "states", "-o", "swap.dot")
    dot = Path("swap.dot").read_text(encoding="utf-8")
    assert ("=0]" in dot, dot.count("→")) == (False, 3)


def test_a_variable_is_a_plain_symbol_in_a_read_and_until_it_is_set():
    text = jff(START, rule(0, "a,b}v", "v", "R", 0), rule(0, "c", "v", "R", 0), rule(0, "v", "!", "R", 0))
    assert outcome(text, "cacbcv")[3] == "vaabb!"


def test_blocks_share_their_variables():
    inner = block("b", state(0, "initial"), rule(0, "a}v", "-", "R", 0))
    rules = rule(0, "a,b}v", "+", "R", 0), rule(0, "", "v", "S", 1)
    text = jff(state(0, "initial", tag="b"), END, *rules, inner)
    assert [outcome(text, word)[3] for word in ("ab", "ba")] == ["-+b", "+-a"]
    machine = tmnn.parse_machine(text)
    assert tmnn.parse_machine(tmnn.convert(machine, "tm").text) == machine


def test_a_copy_does_not_take_the_name_of_another_state():
    states = START, state(1, name="q"), state(2, "final", "q[v=a]")
    text = jff(*states, rule(0, "a}v", "-", "R", 1), rule(1, "b", "v", "R", 2))
    assert [outcome(text, word)[0] for word in ("a", "ab")] == ["reject", "accept"]


def test_an_unreachable_state_still_gets_its_warning():
    text = jff(START, state(1), rule(0, "a}v", "v", "R", 0), rule(1, "a", "v", "R", 0))
    assert warnings(text) == [(5, "state `q1` is unreachable")]


def test_version_8_has_them_too():
    text = FLIP["jflap8"].replace("<read0>0<", "<read0>0,2}v<").replace("<write0>□<", "<write0>v<")
    assert outcome(text, "021") == ("accept", "done", 4, "1102")


@pytest.mark.parametrize(("word", "verdict"), [("a", "accept"), ("b", "reject")])
def test_on_several_tapes_only_the_first_character_counts(word, verdict):
    text = on_two_tapes("a,b}v")
    assert outcome(text, word)[0] == verdict
    assert "reads `a,b}v` as the symbol `a`" in warnings(text)[0][1]


def test_too_many_copies_are_refused(monkeypatch):
    monkeypatch.setattr(jflap_blocks, "_RULES", jflap_blocks._RULES._replace(most=2_000))
    names = "stuvwxyz"
    stores = (rule(n, f"0,1,2,3,4,5,6,7,8,9}}{name}", "~", "R", n + 1) for n, name in enumerate(names))
    writes = (rule(n, "", name, "R", n + 1) for n, name in enumerate(names, len(names)))
    assert "once variables are spelled out" in refusal(
        jff(START, *map(state, range(1, 17)), *stores, *writes)
    )


_action = st.tuples(st.sampled_from(["", "}u", "}v"]), st.sampled_from("abuv"), st.integers(0, 2))


@given(st.lists(_action, min_size=6, max_size=6), st.text("abcd", max_size=10))
def test_it_agrees_with_a_machine_that_keeps_its_variables_aside(actions, word):
    table = dict(zip([(at, pair) for at in range(3) for pair in ("ab", "cd")], actions, strict=True))
    rules = (
        rule(at, read, write, "R", to)
        for (at, pair), (store, write, to) in table.items()
        for read in ([",".join(pair) + store] if store else pair)
    )
    at, values, expected = 0, {}, ""
    for symbol in word:
        store, write, at = table[at, "ab" if symbol in "ab" else "cd"]
        values[store[1:]] = symbol
        expected += values.get(write, write)
    assert outcome(jff(START, state(1), state(2), *rules), word)[2:] == (len(word), expected)
