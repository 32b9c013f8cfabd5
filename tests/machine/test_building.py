"""A machine that is built from a function does what the function says."""

from functools import reduce
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tmnn

SWAP, CYCLE, IDENTITY = (1, 0, 2, 3, 4), (1, 2, 3, 4, 0), (0, 1, 2, 3, 4)


def times(permutation, letter):
    return tuple({"s": SWAP, "c": CYCLE}[letter][place] for place in permutation)


def s5():
    def step(state, read):
        return None if read == "_" else (times(state, read), read, "R")

    return tmnn.build_machine(step, start=IDENTITY, alphabet="sc", accept=[IDENTITY])


def test_the_word_problem_of_s5_is_decided_and_proved():
    machine, words = s5(), ["".join(word) for n in range(9) for word in product("sc", repeat=n)]
    assert (len(machine.states), tmnn.check(machine).result) == (120, "proved")
    accepted = [result.verdict == "accept" for result in tmnn.run_each(machine, words)]
    assert accepted == [reduce(times, word, IDENTITY) == IDENTITY for word in words]


def test_it_can_be_written_as_a_file():
    again = tmnn.parse_machine(tmnn.convert(s5(), "tm").text)
    assert (again.start, tmnn.compare(s5(), again).result) == ("0_1_2_3_4", "equivalent")


def test_a_symbol_that_is_written_later_is_read_in_every_state():
    rules = {("go", "a"): ("back", "a", "R"), ("back", "_"): ("go", "X", "S"), ("go", "X"): ("yes", "Y", "S")}
    machine = tmnn.build_machine(lambda *case: rules.get(case), start="go", alphabet="a", accept="yes")
    result = tmnn.run(machine, "a")
    assert (result.verdict, result.output, machine.input_alphabet) == ("accept", "aY", ("a",))


def test_several_tapes_take_tuples():
    def copy(state, read):
        return None if read[0] == "_" else (state, (read[0], read[0]), ("R", "L"))

    result = tmnn.run(tmnn.build_machine(copy, start=0, alphabet="ab", tapes=2), "aab")
    assert (result.verdict, result.tapes) == ("halt", ("aab", "baa"))


def test_states_with_one_text_stay_apart():
    following = {1: "1", "1": (1,), (1,): "", "": None}

    def step(state, read):
        return None if state is None else (following[state], "x", "R")

    assert tmnn.run(tmnn.build_machine(step, start=1, alphabet=""), "").output == "xxxx"


ANSWERS = st.tuples(st.integers(0, 3), st.sampled_from("ab_X"), st.sampled_from("LRS"))


@given(
    st.dictionaries(st.tuples(st.integers(0, 3), st.sampled_from("ab_X")), ANSWERS), st.text("ab", max_size=5)
)
def test_it_takes_the_function_s_steps(table, word):
    state, tape, head, steps = 0, dict(enumerate(word)), 0, 0
    while steps < 20 and (answer := table.get((state, tape.get(head, "_")))):
        state, tape[head], move = answer
        head, steps = head + "LSR".index(move) - 1, steps + 1
    machine = tmnn.build_machine(lambda *case: table.get(case), start=0, alphabet="ab")
    result = tmnn.run(machine, word, max_steps=20)
    output = "".join(tape.get(cell, "_") for cell in range(-20, 25)).strip("_")
    assert (result.state, result.steps, result.output) == (str(state), steps, output)


@pytest.mark.parametrize(
    ("step", "keywords", "reason"),
    [
        (lambda state, read: (state + 1, read, "R"), {}, "finitely many"),
        (lambda state, read: (f"{state}{read}", read, "R") if read == "a" else None, {}, "finitely many"),
        (lambda state, read: (2 * state + 1, read, "R"), {}, "finitely many"),
        (lambda state, read: None, {"tapes": 30}, "cases to ask"),
        (lambda state, read: (state, read, "right"), {}, r"step\(0, '_'\) gave"),
        (lambda state, read: ([state], read, "R"), {}, "hashable"),
        (lambda state, read: (([state],), read, "R"), {}, "hashable"),
        (lambda state, read: (state, "ab", "R"), {}, "a symbol"),
        (lambda state, read: (state, "a", "R"), {"tapes": 2}, "tuples of 2"),
        (lambda state, read: None, {"start": (0, 1), "accept": (0, 1)}, r"as \[state\]"),
        (lambda state, read: None, {"alphabet": ["ab"]}, "one character"),
    ],
)
def test_a_function_that_is_no_machine_is_refused(step, keywords, reason):
    with pytest.raises(tmnn.TmnnError, match=reason):
        tmnn.build_machine(step, **{"start": 0, "alphabet": "a"} | keywords)
