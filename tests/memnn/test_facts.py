from pathlib import Path

import numpy as np
import pytest

from benchmarks.memnn.fact_base import generate
from tmnn.memnn.fact_training import train_facts
from tmnn.memnn.facts import HASHES, Index, parse_facts, parse_questions
from tmnn.memnn.text import words_of

FACTS = "Sheep\tfear\twolves\r\n\r\nsheep\teat\tgrass\r\nSHEEP\teat\tclover\r\ngrey wolves\teat\tsheep\r\n"
QUESTIONS = (
    "what scares lambs?\tsheep\tfear\nwhat do lambs eat?\tsheep\teat\nwhat do wolves eat?\tgrey wolves\teat\n"
)


@pytest.fixture(scope="module")
def base():
    base = generate(0, facts=20_000, training=2_500, held_out=100)
    facts = parse_facts(base.facts, "facts")
    return train_facts(facts, parse_questions(base.training, "questions", facts), 0), base.held_out


def test_clusters_keep_the_paraphrases_that_words_lose(base):
    model, held_out = base
    right, scored = {}, {}
    for name in HASHES:
        index = Index(model, name)
        found = [(index.look_up(words_of(question)), facts) for question, facts in held_out]
        right[name] = sum(set(each.facts) == facts for each, facts in found)
        scored[name] = np.mean([each.candidates for each, _ in found])
    assert right["word"] < 80 < 90 < right["cluster"] <= right["none"]
    assert scored["word"] < scored["cluster"] < scored["none"] / 3


@pytest.mark.parametrize("name", ["word", "cluster"])
def test_the_candidates_are_the_facts_that_share_a_bucket(base, name):
    model, held_out = base
    index = Index(model, name)
    of_facts = index.bucket_of[model.bag_words[model.facts.keys.pairs.T]].reshape(20_000, -1)
    for question, _ in held_out[:10]:
        words = model.numbers(words_of(question))
        (expected,) = np.nonzero(np.isin(of_facts, index.bucket_of[words]).any(axis=1))
        assert index.candidates(words).tolist() == expected.tolist()


@pytest.mark.parametrize("name", HASHES)
def test_index_and_lookup(cli, name):
    Path("facts").write_text(FACTS, encoding="utf-8-sig")
    assert cli("memnn", "index", "facts", "-", "-o", "m.npz", stdin=QUESTIONS).code == 0
    result = cli("memnn", "lookup", "m.npz", "LAMBS eat what", "xyzzy", "--hash", name, "--json")
    assert [each["facts"] for each in result.lines] == [
        [["sheep", "eat", "grass"], ["SHEEP", "eat", "clover"]],
        [],
    ]
    assert (result.code, result.err) == (3, "warning: the model never saw 1 word: xyzzy\n")


@pytest.mark.parametrize("name", HASHES)
def test_facts_that_differ_only_in_signs_or_order_are_kept_as_written(cli, name):
    Path("facts").write_text(
        "ice\tmelts at\t5\nsalt water\tmelts at\t-5\n"
        "plus\tis\t+\nC\tis\told\nC++\tis\tnewer\nwater, salt\tmelts at\t-6\n"
    )
    assert cli("memnn", "index", "facts", "-", "-o", "m.npz", stdin="what is C\tc\tis").code == 0
    result = cli("memnn", "lookup", "m.npz", "salt water melts at", "plus is", "C is", "--hash", name)
    assert result.out.splitlines() == [
        "salt water | melts at | -5",
        "water, salt | melts at | -6",
        "plus | is | +",
        "C | is | old",
        "C++ | is | newer",
    ]


def test_a_spreadsheet_s_quotes():
    facts = parse_facts('"Bowie, David"\t"sang ""live"""\t"Heroes" album', "facts")
    assert facts.spelled(0) == ["Bowie, David", 'sang "live"', '"Heroes" album']


def test_a_model_of_format_1_still_answers(cli, samples):
    result = cli("memnn", "lookup", samples / "memnn-facts-1.npz", "What scares lambs?")
    assert result.out == "Sheep | fear | wolves\n"


@pytest.mark.parametrize(
    ("facts", "questions", "message"),
    [
        (FACTS + "cats,eat,fish", QUESTIONS, "facts:6:1: error: expected 3 fields, not 1"),
        (FACTS + "cats\t\tfish", QUESTIONS, "facts:6:1: error: the relation has no words"),
        (FACTS, QUESTIONS + "why\tgrass\teat", "<stdin>:4:1: error: no fact has"),
        ("", QUESTIONS, "has no facts"),
        (FACTS, "", "has no questions"),
    ],
)
def test_malformed_files(cli, facts, questions, message):
    Path("facts").write_text(facts)
    result = cli("memnn", "index", "facts", "-", "-o", "m.npz", stdin=questions)
    assert (result.code, message in result.err) == (2, True)
