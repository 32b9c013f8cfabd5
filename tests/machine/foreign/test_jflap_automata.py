"""JFLAP's finite, pushdown, Mealy and Moore automata, against an interpreter of their transitions."""

from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.machine.foreign.test_jflap import END, START, jff, state
from tests.machine.samples import refusal

WORDS = ["".join(word) for length in range(5) for word in product("ab", repeat=length)]


def arrow(start, end, read, **fields):
    fields = {"from": start, "to": end, "read": read, **fields}
    return f"<transition>{''.join(f'<{tag}>{text}</{tag}>' for tag, text in fields.items())}</transition>"


def drawn(kind, moves, final, count=3):
    states = [state(n, "initial " * (n == 0) + "final" * (n in final)) for n in range(count)]
    arrows = [arrow(a, b, read, pop=pop, push=push) for a, read, pop, push, b in moves]
    return jff(*states, *arrows, kind=kind)


def version_8(kind, transitions, *sections):
    tag = "fsa_trans" if kind == "fsa" else "transition"
    p, q = "<name>p</name><id>0</id>", "<name>q</name><id>1</id>"
    arrows = "".join(
        f"<{tag}><to>{(p, q)[b]}</to><from>{(p, q)[a]}</from>{rest}</{tag}>" for a, b, rest in transitions
    )
    parts = [
        ("transition_set", arrows),
        ("state_set", f"<state>{p}</state><state>{q}</state>"),
        ("start_state", f"<state>{p}</state>"),
        *([("final_states", f"<state>{q}</state>")] if kind in ("fsa", "pda") else []),
        *sections,
    ]
    inside = "".join(f'<structure type="{name}">{content}</structure>' for name, content in parts)
    return f'<structure type="editor_panel"><structure type="{kind}">{inside}</structure></structure>'


def accepts(moves, final, word, by_empty_stack=False):
    """None if it has not accepted, but some stack grew too deep to follow."""
    seen, pending, answer = set(), [(0, word, "Z")], False
    while pending:
        at, rest, stack = configuration = pending.pop()
        if not rest and (not stack if by_empty_stack else at in final):
            return True
        if len(stack) > 7:
            answer = None
        elif configuration not in seen:
            seen.add(configuration)
            for start, read, pop, push, end in moves:
                if start == at and rest.startswith(read) and stack.startswith(pop):
                    pending.append((end, rest[len(read) :], push + stack[len(pop) :]))
    return answer


def language(machine, words=WORDS, **options):
    results = tmnn.run_each(machine, words, **options)
    return [word for word, result in zip(words, results, strict=True) if result.verdict == "accept"]


def moves_of(stack_strings):
    states, reads = st.integers(0, 2), st.sampled_from(["", "a", "b", "a", "b", "ab", "aa", "aba"])
    return st.lists(st.tuples(states, reads, stack_strings, stack_strings, states), min_size=3, max_size=7)


FINALS = st.sets(st.integers(0, 2), min_size=1)


@settings(max_examples=50)
@given(moves_of(st.just("")), FINALS)
def test_a_finite_automaton_needs_no_search(moves, final):
    net = tmnn.compile(tmnn.parse_machine(drawn("fa", moves, final)), symbols="ab")
    assert net.guesses is None
    assert language(net) == [word for word in WORDS if accepts(moves, final, word)]


@settings(max_examples=40)
@given(moves_of(st.sampled_from(["", "", "Z", "X", "XZ", "XX", "XXZ"])), FINALS, st.booleans())
def test_a_pushdown_automaton_accepts_what_its_transitions_do(moves, final, by_empty_stack):
    accept_by = "empty-stack" if by_empty_stack else "final-state"
    machine = tmnn.parse_machine(drawn("pda", moves, final), accept_by=accept_by)
    answers = {word: accepts(moves, final, word, by_empty_stack) for word in WORDS[:15]}
    if None not in answers.values():
        results = tmnn.run_each(tmnn.compile(machine, symbols="ab"), answers, max_steps=16)
        for (word, answer), result in zip(answers.items(), results, strict=True):
            assert result.verdict in ("accept" if answer else "reject", "limit"), word


def test_a_finite_automaton_with_too_many_subsets_is_searched():
    count = 40
    moves = [(0, "a", "", "", 0), (0, "b", "", "", 0), (0, "a", "", "", 1), (1, "", "", "", 1)]
    moves += [(n, letter, "", "", n + 1) for n in range(1, count) for letter in "ab"]
    machine = tmnn.parse_machine(drawn("fa", moves, {count}, count + 1))
    words = ["a" * 39, "a" * 40, "a" * 90, "a" * 50 + "b" + "a" * 39, "bba" + "b" * 39]
    assert machine.nondeterministic
    assert language(machine, words) == [word for word in words if word[-count:-39] == "a"]
    assert tmnn.run(machine, "a" * 90).guesses == tmnn.run(machine, "a" * 90, direct=True).guesses


def test_strings_that_exclude_one_another_leave_a_pda_deterministic():
    moves = [(0, "ab", "", "XY", 1), (0, "aa", "Z", "XXZ", 1), (1, "", "XY", "", 2), (1, "b", "XX", "", 2)]
    moves += [(2, "", "Z", "", 0)]
    machine = tmnn.parse_machine(drawn("pda", moves, {2}))
    assert tmnn.compile(machine).guesses is None
    assert language(machine) == [word for word in WORDS if accepts(moves, {2}, word)] == ["ab", "aab", "abab"]
    assert tmnn.check(machine, max_length=2, random=0).result == "proved"


def test_a_deterministic_pda_with_an_empty_circle_still_rejects():
    machine = tmnn.parse_machine(drawn("pda", [(0, "", "", "X", 1), (1, "", "X", "", 0)], {2}))
    assert tmnn.run(machine, "a").verdict == "reject"


def test_a_pda_with_no_final_state_accepts_by_empty_stack(cli):
    Path("m.jff").write_text(
        drawn("pda", [(0, "a", "", "X", 0), (0, "b", "X", "", 0), (0, "", "Z", "", 0)], (), 1)
    )
    assert [cli("run", "m.jff", "--input", word).code for word in ("ab", "aab")] == [0, 1]
    assert "note: m.jff has no final state, so it accepts by empty stack" in cli("run", "m.jff").err
    assert tmnn.load_machine("m.jff", accept_by="empty-stack").notes == ()
    by_state = cli("run", "m.jff", "--input", "ab", "--accept-by", "final-state")
    assert (by_state.code, "every input is rejected" in by_state.err) == (1, True)
    assert cli("compile", "m.jff", "--strict").code == 0
    assert [cli("run", "m.npz", "--input", word).code for word in ("ab", "aab")] == [0, 1]
    assert cli("check", "m.jff", "m.npz", "--accept-by", "empty-stack", "--max-length", 2).code == 0
    Path("fa.jff").write_text(drawn("fa", [], {0}))
    for other in ("m.npz", "fa.jff", "brackets"):
        assert cli("run", other, "--accept-by", "empty-stack").code == 2


@pytest.mark.parametrize("kind", ["fa", "pda", "mealy", "moore"])
def test_a_blank_does_not_end_an_input_early(kind):
    machine = tmnn.parse_machine(drawn(kind, [(0, "a", "", "", 1)], {1}))
    with pytest.raises(tmnn.TmnnError, match="marks the end of the input"):
        tmnn.run(machine, "a□a")


@pytest.mark.parametrize(("read", "words"), [("[0,1]", "01"), ("[01]", "012Z["), ("[a-zA-Z]", "az")])
def test_any_label_with_a_bracket_is_a_range(read, words):
    machine = tmnn.parse_machine(jff(START, END, arrow(0, 1, read), kind="fa"))
    assert language(machine, [*",012Z[az", read]) == list(words)
    assert ["as the range" in warning.message for warning in machine.warnings] == [True]


def test_a_range_reads_one_of_its_characters():
    machine = tmnn.parse_machine(jff(START, END, arrow(0, 1, "[b-d]"), kind="fa"))
    assert (language(machine, [*"abcde", "bb", "[b-d]"]), machine.warnings) == (["b", "c", "d"], ())


@pytest.mark.parametrize(
    ("read", "word", "says"),
    [
        ("0,1", "0,1", "one string of 3 symbols"),
        ("x[a-c]", "b", "as the range `[a-c]`"),
        ("[]", "[]", "cannot run"),
        ("λ", "λ", "ordinary symbol"),
    ],
)
def test_a_label_that_may_not_mean_what_it_seems_gets_a_warning(read, word, says):
    machine = tmnn.parse_machine(jff(START, END, arrow(0, 1, read), kind="fa"))
    assert language(machine, ["", "0", word]) == [word]
    assert [says in warning.message for warning in machine.warnings] == [True]


MEALY = jff(
    START,
    state(1),
    arrow(0, 1, "a", transout="one"),
    arrow(1, 0, "ab", transout=""),
    arrow(1, 1, "aa", transout="2"),
    kind="mealy",
)
MOORE = jff(
    '<state id="0" name="p"><initial/><output>even </output></state>',
    '<state id="1" name="q"><output>odd</output></state>',
    arrow(0, 1, "a", transout="stale"),
    arrow(1, 0, "a"),
    kind="moore",
)
OUTPUT = "<output_func><state><id>{}</id></state>{}<output>{}</output></output_func>"
TO_AND_FRO = [(0, 1, "<input>a</input>"), (1, 0, "<input>a</input>")]
MEALY_8 = version_8("mealy_machine", TO_AND_FRO, ("output_set", OUTPUT.format(0, "<input>a</input>", "xy")))
MOORE_8 = version_8(
    "moore_machine", TO_AND_FRO, ("output_set", OUTPUT.format(0, "", "0") + OUTPUT.format(1, "", "1"))
)


@pytest.mark.parametrize(
    ("text", "word", "output"),
    [
        (MEALY, "", ""),
        (MEALY, "aaaaba", "one2one"),
        (MOORE, "", "even "),
        (MOORE, "aa", "even oddeven "),
        (MEALY_8, "aaa", "xyxy"),
        (MOORE_8, "aaa", "0101"),
    ],
    ids=range(6),
)
def test_a_transducer_leaves_its_output_on_the_tape(text, word, output):
    machine = tmnn.parse_machine(text)
    result = tmnn.run(machine, word)
    assert (result.verdict, result.output, result.guesses, machine.warnings) == ("accept", output, None, ())
    assert tmnn.run(machine, word + "c").verdict == "reject"


def test_a_transducer_with_choices_warns():
    text = jff(START, arrow(0, 0, "a", transout="x"), arrow(0, 0, "a", transout="y"), kind="mealy")
    machine = tmnn.parse_machine(text)
    assert (tmnn.run(machine, "aa").output, "several outputs" in machine.warnings[0].message) == ("xx", True)


def test_version_8_has_its_own_tags_and_bottom_symbol():
    finite = version_8("fsa", [(0, 0, "<input>ab</input>"), (0, 1, "<input/>")])
    assert language(tmnn.parse_machine(finite)) == ["", "ab", "abab"]
    moves = [(0, 0, "<input>a</input><pop/><push>X</push>"), (0, 1, "<input>b</input><pop>X$</pop><push/>")]
    pushdown = version_8("pda", moves, ("BOS_symbol", "<value>$</value>"))
    assert language(tmnn.parse_machine(pushdown)) == ["ab"]


def test_the_diagram_is_the_authors(cli):
    Path("m.jff").write_text(drawn("pda", [(0, "ab", "", "XY", 1), (0, "", "Z", "", 1)], {1}, 2))
    assert cli("plot", "m.jff", "--kind", "states", "-o", "m.dot").code == 0
    assert Path("m.dot").read_text(encoding="utf-8").splitlines()[5:-1] == [
        '  0 [label="q0"];',
        '  1 [label="q1", peripheries=2];',
        '  0 -> 1 [label="ab, λ ; XY\\nλ, Z ; λ"];',
    ]
    Path("m.jff").write_text(MOORE)
    assert cli("plot", "m.jff", "--kind", "states", "-o", "m.svg").code == 0
    assert "q / odd" in Path("m.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (jff(END, kind="fa"), "has 0 initial states"),
        (jff(START, arrow(0, 7, "a"), kind="pda"), "m:3:27: error: there is no state with the id `7`"),
        (jff(START, arrow(0, 0, "□"), kind="fa"), "marks the end of the input"),
        (jff(START, arrow(0, 0, "a", push="&#10;"), kind="pda"), "a line end cannot be a symbol"),
        (jff(START, arrow(0, 0, "[a-\u4e00]"), kind="fa"), "over the limit of 1,000 symbols"),
        (version_8("fsa", [], ("input_alph", "<symbol>if</symbol>")), "a symbol is one character"),
        (jff(kind="lsystem"), "a structure of type `lsystem`"),
        (version_8("grammar", []), "from JFLAP 7 and earlier"),
    ],
    ids=range(8),
)
def test_faults(text, says):
    assert says in refusal(text)
