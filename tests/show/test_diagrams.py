"""The labels and the layout that every form of a state diagram shares."""

import re
import string
from itertools import combinations, product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tmnn.show.plots.graph import diagram_of
from tmnn.show.plots.layout import ARTICLE_WIDTH, lay_out


def jflap(kind, places, *transitions):
    """A transition is its two states, its read, and for a pushdown automaton its pop and its push."""
    states = "".join(
        f'<state id="{n}" name="q{n}"><x>{x}</x><y>{y}</y>{"<initial/><final/>" * (n == 0)}</state>'
        for n, (x, y) in enumerate(places)
    )
    parts = (zip(["from", "to", "read", "pop", "push"], each, strict=False) for each in transitions)
    body = "".join(f"<transition>{''.join(f'<{t}>{x}</{t}>' for t, x in p)}</transition>" for p in parts)
    return tmnn.parse_machine(
        f"<structure><type>{kind}</type><automaton>{states}{body}</automaton></structure>"
    )


def labels(machine):
    return [label.text for arrow in diagram_of(machine).arrows.values() for label in arrow]


@pytest.mark.parametrize(
    ("kind", "reads", "expected"),
    [
        ("fa", string.ascii_lowercase, ["a–z"]),
        ("fa", "0123456789:;ABCabd, ", ["␣, ',', 0–9, :, ';', A–C, a, b, d"]),
        ("fa", ["a", "b", "a, b", "[c-f]", "ab"], ["a, b", "'a, b'", "[c-f]", "ab"]),
        ("pda", ["a", "b", "c", "ab"], ["a–c, λ ; λ", "ab, λ ; λ"]),
    ],
)
def test_an_automatons_symbols_join_in_ranges(kind, reads, expected):
    assert labels(jflap(kind, [(0, 0)], *((0, 0, read) for read in reads))) == expected


def test_a_sweep_over_many_symbols_is_one_label():
    machine = tmnn.parse_machine("".join(f"go {s} -> {s} R go\n" for s in "abcd_") + "go e -> a L go")
    assert labels(machine) == ["a–d|□ → R", "e → a, L"]


def test_a_long_push_is_one_arrow():
    machine = tmnn.parse_machine("stacks: in, out\nq a,* -> pop, push x push y push z r")
    assert list(diagram_of(machine).states) == ["q", "r"]
    assert labels(machine) == ["a,* → pop, push x push y push z"]


@settings(max_examples=40)
@given(st.dictionaries(st.tuples(*[st.sampled_from("abcde")] * 2), st.sampled_from("LR"), min_size=1))
def test_the_labels_spell_out_every_rule_and_no_other(moves):
    rules = "".join(f"q {a},{b} -> *,* {move},S q\n" for (a, b), move in moves.items())
    spelled = []
    for label in labels(tmnn.parse_machine(rules)):
        reads, action = label.split(" → ")
        columns = (
            [chr(code) for part in read.split("|") for code in range(ord(part[0]), ord(part[-1]) + 1)]
            for read in reads.split(",")
        )
        spelled += [(case, action[0]) for case in product(*columns)]
    assert sorted(spelled) == sorted(moves.items())


def test_no_label_is_cut_short():
    letters = string.ascii_letters[::2]
    rules = "".join(f"q {s} -> * R q\nq {chr(0x3B1 + n)} -> {s} L r\n" for n, s in enumerate(letters))
    diagram = diagram_of(tmnn.parse_machine(rules))
    for pair, arrow in lay_out(diagram).arrows.items():
        drawn, meant = ("".join(x.text for x in each) for each in (arrow.lines, diagram.arrows[pair]))
        assert drawn.replace(" ", "") == meant.replace(" ", "")


@pytest.mark.parametrize("kind", ["fa", "turing"])
def test_states_stand_where_they_were_drawn(kind):
    places = [(400, 300), (100, 80), (250, 500), (90, 310)]
    nodes = lay_out(diagram_of(jflap(kind, places, (0, 1, "a"), (1, 2, "a")))).nodes
    for axis, part in enumerate(["real", "imag"]):
        drawn = [getattr(nodes[f"q{n}"].middle - nodes["q0"].middle, part) for n in (1, 2, 3)]
        scales = [new / (place[axis] - places[0][axis]) for new, place in zip(drawn, places[1:], strict=True)]
        assert scales == pytest.approx([abs(scales[0])] * 3)


def test_a_file_for_jflap_keeps_the_positions_or_gets_the_diagrams():
    machine = jflap("turing", [(400, 300), (100, 80)], (1, 0, "a"))
    assert tmnn.parse_machine(tmnn.convert(machine, "jflap").text).positions == {
        "q0": 400 + 300j,
        "q1": 100 + 80j,
    }
    converted = tmnn.parse_machine(tmnn.convert(tmnn.load_machine("palindrome"), "jflap").text)
    assert len(set(converted.positions.values())) == len(converted.states)


@pytest.mark.parametrize(
    "places", [[(0, 0)] * 3, [(0, 0), (9, 0), (1e300, 5)], [(0, 0), ("", 1), ("nan", 2)]]
)
def test_useless_positions_give_way_to_the_grid(places):
    layout = lay_out(diagram_of(jflap("fa", places, (0, 1, "a"), (1, 2, "b"))))
    assert (layout.has_overlaps, layout.size.real < ARTICLE_WIDTH) == (False, True)


@settings(max_examples=12, deadline=None)
@given(
    st.lists(st.tuples(*[st.sampled_from(["a", "b", "c", "d", "a_long_name"])] * 2), min_size=1, max_size=12)
)
def test_no_state_or_label_covers_another_or_leaves_the_picture(arrows):
    rules = "".join(f"{start} {'0123456789xy'[n]} -> z L {end}\n" for n, (start, end) in enumerate(arrows))
    layout = lay_out(diagram_of(tmnn.parse_machine(rules)))
    boxes = [
        (x.middle - x.reach, x.middle + x.reach) for x in [*layout.nodes.values(), *layout.arrows.values()]
    ]

    def precedes(one, other):
        return one.real < other.real and one.imag < other.imag

    assert not [(a, b) for a, b in combinations(boxes, 2) if precedes(a[0], b[1]) and precedes(b[0], a[1])]
    assert all(
        precedes(layout.corner, low) and precedes(high, layout.corner + layout.size) for low, high in boxes
    )


def test_a_long_chain_folds_to_the_width_of_an_article():
    chain = tmnn.parse_machine("".join(f"q{n} 0 -> 1 R q{n + 1}\n" for n in range(15)))
    assert lay_out(diagram_of(chain)).size.real <= 1.1 * ARTICLE_WIDTH


def test_a_literal_dot_does_not_look_like_any_symbol(cli):
    cli("plot", r"regex:.\.", "--kind", "states", "-o", "dots.dot")
    assert re.findall(r'-> \d \[label="(.*)"', Path("dots.dot").read_text()) == [".", r"\\."]


def test_a_grammars_diagram_names_no_state(cli):
    Path("g.cfg").write_text("S -> a S b | c")
    done = cli("plot", "g.cfg", "--kind", "states", "--bare", "-o", "g.svg")
    assert "derive" not in Path("g.svg").read_text()
    assert "\n2 rules, as" in done.err


def test_the_plot_of_a_rejected_word_says_that_no_path_accepts(cli):
    def caption(*more):
        return cli("plot", "mirror", "--input", "ab", "--bare", "-o", "run.tex", *more).err

    assert re.search("reject: no path accepts.* This one gets furthest", caption())
    assert "another path may accept" in caption("--guesses", "3")
