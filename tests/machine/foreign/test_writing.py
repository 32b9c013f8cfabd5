import re
from dataclasses import replace
from itertools import combinations, islice
from math import dist

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tmnn
from tests.machine.samples import FLIP
from tests.machine.strategies import SYMBOLS, awkward_machines, seeded
from tests.strategies import deterministic, words
from tmnn.diagnostics import listed
from tmnn.machine.automaton import Execution
from tmnn.machine.cases import Read
from tmnn.machine.detection import detect_format
from tmnn.model.tapes import load_stacks

# For each format: the most tapes, and symbols that it can hold whichever of them is the blank.
ROOM = {
    "yaml": (1, SYMBOLS.replace("😀", "")),
    "jflap": (3, "_01a #*,|'\":;\\-<>&é"),
    "morphett": (1, "01aRl#,|'\":\\/-<>~!□é"),
    "tmsim": (3, "01aRl#*|'\":;\\/-<>~!□é"),
    "bbchallenge": (1, "12359"),
}


def history(machine, word):
    """The tapes and the heads at each step, with one spelling for the blank, and then the verdict."""
    alphabet = machine.with_symbols(word).alphabet
    execution = Execution(machine, load_stacks({1: word}, 0, machine.tapes, alphabet))
    while True:
        yield [stack.replace(machine.blank, "\n") for stack in execution.configuration().stacks]
        if not execution.step():
            yield machine.verdict(execution.state)
            return


@st.composite
def expressible(draw, to):
    """A machine that fits the format, but for what its start state does."""
    machine, random = draw(awkward_machines(*ROOM[to])), draw(seeded)
    rules = [
        replace(
            rule,
            moves=tuple(move.replace("S", "R") for move in rule.moves)
            if to in ("yaml", "bbchallenge")
            else rule.moves,
            reads=tuple(Read(read.symbols, read.wildcard or random.random() < 1 / 6) for read in rule.reads),
        )
        for rule in machine.rules
    ]
    machine = replace(machine, rules=deterministic(rules, machine.alphabet))
    others = [state for state in machine.states[1:] if to != "jflap" or not machine.rules_by_state[state]]
    marked = draw(st.sets(st.sampled_from(others))) if others else set()
    return replace(
        machine, **draw(st.sampled_from([{}, {"accept": marked}, {"accept": None, "reject": marked}]))
    )


@pytest.mark.parametrize("to", ROOM)
@given(data=st.data())
def test_a_written_machine_takes_the_same_steps(to, data):
    machine = data.draw(expressible(to))
    try:
        text, notes = tmnn.convert(machine, to)
    except tmnn.TmnnError as error:
        text, reason = None, str(error)
    if text is None:
        assert "morphett cannot express a start state that has no rules" in reason
        return
    assert detect_format(text, "m") == to
    written = tmnn.parse_machine(text)
    keeps_verdicts = not any(re.search("verdicts|no final state|no `accept:`", note) for note in notes)
    for word in data.draw(st.lists(words(machine), min_size=3, max_size=3)):
        expected = list(islice(history(machine, word), 12))
        found = list(islice(history(written, word.replace(machine.blank, written.blank)), 12))
        if isinstance(expected[-1], str) and not keeps_verdicts:
            found[-1:] = expected[-1:] if isinstance(found[-1], str) else []
        if written.tapes == machine.tapes:
            assert found == expected
    assert (written.tapes != machine.tapes) == any("tapes" in note for note in notes)
    lost = set(machine.alphabet[1:]) - set(written.alphabet)
    assert [note.partition(": ")[2] for note in notes if "no use" in note] == [listed(sorted(lost))] * bool(
        lost
    )


@given(awkward_machines(3))
def test_tm_reads_back_equal(machine):
    assert tmnn.parse_machine(tmnn.convert(machine, "tm").text) == machine


@pytest.mark.parametrize("to", ["tm", "yaml", "jflap", "morphett", "tmsim"])
@pytest.mark.parametrize("sample", sorted(FLIP.keys() - {"pda"}))
def test_from_each_format_to_each(sample, to):
    written = tmnn.parse_machine(tmnn.convert(tmnn.parse_machine(FLIP[sample]), to).text)
    result = tmnn.run(written, "0010", direct=True)
    assert (result.verdict, result.steps, result.output, written.warnings) == ("accept", 5, "1101", ())


@pytest.mark.parametrize("to", ["tm", "jflap", "morphett"])
def test_wildcards_survive_where_the_format_has_them(to):
    machine = tmnn.parse_machine("a _ -> * L b\na * -> x R a\nb * -> * L c")
    assert tmnn.run(tmnn.parse_machine(tmnn.convert(machine, to).text), "new", direct=True).output == "xxx"


@pytest.mark.parametrize("to", ["tm", "morphett"])
def test_the_default_input_and_head_survive(to):
    machine = tmnn.parse_machine('tape: "a_bc"\nhead: 2\nq * -> x R end')
    assert tmnn.run(tmnn.parse_machine(tmnn.convert(machine, to).text), direct=True).output == "a_xc"


@pytest.mark.parametrize(
    ("text", "to", "says"),
    [
        ("a 0,0 -> 0,0 R,R a", "yaml", "2 tapes"),
        ("a 0 -> 0 S a", "yaml", "a rule that stays put"),
        ("a ; -> 0 R a", "morphett", "the symbol `;`"),
        ("blank: 0\na _ -> 0 R a", "morphett", "the symbol `_`"),
        ("accept: a\na 0 -> 0 R a", "morphett", "a start state that accepts"),
        ("a ',' -> 0 R a", "tmsim", "the symbol `,`"),
        ("a 😀 -> 0 R a", "tmsim", "the symbol `😀`"),
        ("a ~ -> 0 R a", "jflap", "the symbol `~`"),
        ("accept: a\na 0 -> 0 R a", "jflap", "a rule that leaves the accept state `a`"),
        ("a 0 -> 1 R a", "bbchallenge", "the symbol `0`"),
        ("".join(f"s{n} 1 -> 1 R s{n + 1}\n" for n in range(26)), "bbchallenge", "27 states"),
        (FLIP["pda"], "tm", "a pushdown automaton"),
    ],
)
def test_what_a_format_cannot_express(text, to, says):
    with pytest.raises(tmnn.TmnnError, match=re.escape(f"{to} cannot express {says}")):
        tmnn.convert(tmnn.parse_machine(text), to)


@pytest.mark.parametrize("name", ["_1", "__0", "-_1", "1_0", "007", "0x1F", "._", "2001-1-1", "null", "True"])
def test_yaml_quotes_a_name_that_the_site_would_not_take_as_text(name):
    text = tmnn.convert(tmnn.parse_machine(f"{name} a -> a R b\nb a -> a R {name}"), "yaml").text
    assert text.count(f"'{name}'") == 3


@pytest.mark.parametrize("to", ["yaml", "morphett", "tmsim"])
@pytest.mark.parametrize("name", ["constructor", "__proto__", "toString", "valueOf", "__defineGetter__"])
def test_a_name_that_javascript_has_taken_is_changed(name, to):
    text, notes = tmnn.convert(tmnn.parse_machine(f"a 1 -> 1 R {name}\n{name} 1 -> x R a"), to)
    assert name not in text
    assert any(f"`{name}` is `q0`" in note for note in notes)
    assert tmnn.run(tmnn.parse_machine(text), "1111", direct=True).output == "1x1x"


@pytest.mark.parametrize("to", ["yaml", "jflap", "morphett", "tmsim"])
@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("symbols: y x a\nq a -> a R q", "symbols that the file has no use for are left out: x y"),
        ("q * -> a R q\nq a -> a L q", "rules that can never fire are left out"),
        ("input: a\nq a -> a R q", "the `input:` header is left out"),
        ('q a -> a R q\ntest "a" -> "a"', "the `test` lines are left out"),
    ],
)
def test_what_is_left_out_is_noted(text, note, to):
    assert note in tmnn.convert(tmnn.parse_machine(text), to).notes
    assert not any("left out" in note for note in tmnn.convert(tmnn.parse_machine("q a -> b R q"), to).notes)


def test_tapes_that_no_written_rule_uses_are_noted():
    notes = tmnn.convert(tmnn.parse_machine("q *!_,_ -> *,* R,R q"), "tmsim").notes
    assert "the file has no rule to tell that there are 2 tapes, so it has only one" in notes


def test_morphett_must_be_given_its_input_by_hand():
    notes = tmnn.convert(tmnn.parse_machine('tape: "ab"\nhead: 1\n0 * -> x R halt'), "morphett").notes
    assert notes == ("morphett.info ignores `$INITIAL_TAPE` in pasted text: enter `a*b` as the input there",)


def test_spelling_out_wildcards_is_bounded():
    stars = ",".join("*" * 20)
    machine = tmnn.parse_machine(f"symbols: 0 1\na {stars} -> {stars} {stars.replace('*', 'R')} a")
    with pytest.raises(tmnn.TmnnError, match="spelled out"):
        tmnn.convert(machine, "tmsim")


def test_jflap_states_are_laid_out_apart():
    chain = "".join(f"s{n} 0 -> 0 R s{n + 1}\n" for n in range(14))
    fan = "".join(f"s0 {letter} -> 0 R {letter}\n" for letter in "abcdefghi")
    text = tmnn.convert(tmnn.parse_machine(chain + fan + "lost 0 -> 0 R s0"), "jflap").text
    points = [tuple(map(float, point)) for point in re.findall(r"<x>(.*?)</x>\s*<y>(.*?)</y>", text)]
    assert len(points) == 25
    assert min(dist(*pair) for pair in combinations(points, 2)) >= 150
    assert all(0 < x < 1300 and y > 0 for x, y in points)
