"""The published universal machines repeat their published runs, and `universal` runs any tag system."""

import re
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tmnn

# Machine, tape, head, steps and final tape. The published counts are one more, for the halt.
PUBLISHED = [
    (
        "minsky",
        "110101110000010011011yyAyyAyy",
        21,
        1_869,
        "11010111000001001101100000000000000000000000000yAAAA",
    ),
    (
        "rogozhin",
        "<bb1b1bbb1c1c11111",
        9,
        517,
        "<>>1>1>>>11111111111c1c11111",
    ),
    (
        "rogozhin",
        "<bb1b11111111111111111bbb1b1bb11111111111111111bb111111b1b111111111111111111111bb1bb111111"
        + "11111bb11111111111111111bb1111111111111111b11111111111c1c1",
        133,
        124_767,
        "<>>1>11111111111111111>>>1>1>>11111111111111111>>111111>1>111111111111111111111>>1>>111111"
        + "11111>>11111111111111111>>1111111111111111>"
        + "1" * 143
        + "c11111111111111111c11111111111111111c11111111111111111c11111111111111111c11111111111111111"
        + "c1c111111111111111111111",
    ),
]
_, EXAMPLE, EXAMPLE_HEAD, EXAMPLE_STEPS, EXAMPLE_RESULT = PUBLISHED[0]


@pytest.fixture(scope="module")
def page():
    """What the Python of docs/universal.md defines."""
    text = (Path(__file__).parents[2] / "docs" / "universal.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)[1], names)
    return names


@pytest.fixture(scope="module")
def universal():
    return tmnn.compile(tmnn.load_machine("universal"))


@pytest.mark.parametrize("published", PUBLISHED, ids=lambda run: f"{run[0]}-{run[3]}")
def test_repeats_a_published_run(cli, target, published):
    name, tape, head, steps, final_tape = published
    result = cli("run", name, "--target", target, "--input", tape, "--head", head, "--json").json
    assert (result["verdict"], result["steps"], result["output"]) == ("halt", steps, final_tape)


@pytest.mark.parametrize("published", PUBLISHED[:2], ids=lambda run: run[0])
def test_a_bare_run_is_a_published_one(cli, published):
    name, tape, _, steps, final_tape = published
    result = cli("run", name, "--json").json
    assert (result["input"], result["steps"], result["output"]) == (tape, steps, final_tape)


def test_universal_is_minsky_after_a_walk_to_the_word(cli, target):
    def table(name):
        return {(r.state, r.reads, r.writes, r.moves, r.next) for r in tmnn.load_machine(name).rules}

    assert {rule for rule in table("universal") if rule[0] != "seek"} == table("minsky")
    result = cli("run", "universal", "--target", target, "--json").json
    assert (result["steps"], result["output"]) == (EXAMPLE_HEAD + 1 + EXAMPLE_STEPS, EXAMPLE_RESULT)


def test_the_paper_s_kind_of_net_has_at_most_886_neurons_and_runs_from_its_lines(cli):
    compiled = cli("compile", "universal", "--target", "classic", "--io", "lines", "--json").json
    assert compiled["neurons"] <= 886
    result = cli("run", "universal.npz", "--input", EXAMPLE, "--json").json
    assert (result["verdict"], result["output"]) == ("halt", EXAMPLE_RESULT)


def test_the_page_s_encoder_gives_the_published_tape(page):
    assert page["encode"]({"a": "a", "b": "bc", "c": "HHH"}, "bbb") == EXAMPLE


def last_word(productions, word):
    """The word on which a tag system halts, or None if it gets too short or takes too long."""
    for _ in range(12):
        if len(word) < 2:
            return None
        if word[0] == "H":
            return word
        word = word[2:] + productions[word[0]]
    return None


@st.composite
def tag_systems(draw):
    letters = "abcd"[: draw(st.integers(1, 4))]
    words = st.text(letters + "H", min_size=1, max_size=4)
    return {letter: draw(words) for letter in letters}, draw(st.sampled_from(letters)) + draw(words)


@settings(max_examples=25)
@given(system=tag_systems())
def test_universal_ends_on_the_word_that_the_tag_system_ends_on(page, universal, system):
    productions, word = system
    expected = last_word(productions, word)
    assume(expected)
    result = tmnn.run(universal, page["encode"](productions, word))
    assert (result.verdict, page["decode"](productions, result.output)) == ("halt", expected)


def test_universal_runs_on_while_the_tag_system_does(page, universal):
    assert tmnn.run(universal, page["encode"]({"a": "aa"}, "aaaH"), max_steps=20_000).verdict == "limit"
