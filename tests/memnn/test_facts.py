import json
from pathlib import Path

import numpy as np
import pytest

from tests.memnn.fact_base import generate
from tmnn import limits
from tmnn.cli.main import main
from tmnn.memnn import index as searching
from tmnn.memnn.fact_training import train_index
from tmnn.memnn.facts import SUBJECT, FactReader
from tmnn.memnn.index import COMMON, HASHES
from tmnn.memnn.text import words_of

FACTS = "Sheep\tfear\twolves\r\n\r\nsheep\teat\tgrass\r\nSHEEP\teat\tclover\r\ngrey wolves\teat\tsheep\r\n"
QUESTIONS = (
    "what scares lambs?\tsheep\tfear\nwhat do lambs eat?\tsheep\teat\nwhat do wolves eat?\tgrey wolves\teat\n"
)


SIGNS = "ice\tmelts at\t5\nsalt water\tmelts at\t-5\nplus\tis\t+\nC\tis\told\nC++\tis\tnewer\n"
SIGNS += "water, salt\tmelts at\t-6\n"
PEOPLE = "Kirk Douglas\tborn in\tAmsterdam\nRussia\tcapital\tMoscow\nPeru\tcapital\tLima\n"


def read(facts, questions):
    return FactReader().read((facts.splitlines(), "facts"), (questions.splitlines(), "questions"))


@pytest.fixture(scope="module")
def base():
    base = generate(0, facts=20_000, training=2_500, held_out=100)
    return train_index(*read(base.facts, base.training), 0), base.held_out


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """No training question is about the facts of SIGNS and PEOPLE, so only word match can find them."""
    folder = tmp_path_factory.mktemp("facts")
    facts, questions, index = (folder / name for name in ("facts", "questions", "index.npz"))
    facts.write_text(FACTS + SIGNS + PEOPLE, encoding="utf-8-sig")
    questions.write_text(QUESTIONS)
    assert main(["memnn", "index", str(facts), str(questions), "-o", str(index)]) == 0
    return index


def test_clusters_keep_the_paraphrases_that_words_lose(base):
    index, held_out = base
    right, scored = {}, {}
    for name in HASHES:
        found = [(index.look_up(words_of(question), name), facts) for question, facts in held_out]
        right[name] = sum(set(each.facts) == facts for each, facts in found)
        scored[name] = np.mean([each.candidates for each, _ in found])
    assert right["word"] < 80 < 90 < min(right["cluster"], right["none"])
    assert scored["word"] < scored["cluster"] < scored["none"] / 20


@pytest.mark.parametrize("name", ["word", "cluster"])
def test_the_candidates_are_the_facts_that_share_a_bucket(base, name):
    index, held_out = base
    bucket_of = index.clusters if name == "cluster" else np.arange(len(index.u))
    of_facts = bucket_of[index.facts.bags[SUBJECT].items[index.facts.pairs[SUBJECT]]]  # a subject is one word
    for question, _ in held_out[:10]:
        asked = index.vocabulary.asked(words_of(question))
        (expected,) = np.nonzero(
            np.isin(of_facts, bucket_of[[w for w in asked[:, 0] if index.spread[w] < COMMON]])
        )
        assert sorted(index.in_buckets(asked, name)) == expected.tolist()


def test_a_common_word_s_bucket_has_only_what_no_other_word_finds():
    facts, _ = read("the who\tis\ta band\nthe moon\tis\tround", "what is it\tthe moon\tis")
    buckets = searching.fill_buckets(
        facts, np.array([0, *(COMMON * (word != "moon") for word in facts.words)])
    )
    found = {word: buckets[[number]].items.tolist() for number, word in enumerate(facts.words, 1)}
    assert found == {"the": [0], "who": [0], "is": [], "moon": [1]}


@pytest.mark.parametrize("name", HASHES)
def test_index_and_lookup(cli, indexed, monkeypatch, name):
    monkeypatch.delattr(searching, "fill_buckets")  # They are in the file.
    result = cli("memnn", "lookup", indexed, "SHEEP eat what", "xyzzy", "--hash", name, "--json")
    assert [each["facts"] for each in result.lines] == [
        [["sheep", "eat", "grass"], ["SHEEP", "eat", "clover"]],
        [],
    ]
    assert (result.code, result.err) == (3, "warning: the model never saw 1 word: xyzzy\n")


@pytest.mark.parametrize(
    ("question", "unmatched"),
    [
        ("Kirk Douglas born in", []),
        ("Douglas born in", ["kirk"]),
        ("what scares lambs", ["sheep"]),
        ("Russian capital", ["russia", "russian"]),
        ("Peru Nebraska capital", ["nebraska"]),
    ],
)
def test_a_subject_that_matches_only_in_part_is_called_a_guess(cli, indexed, question, unmatched):
    assert cli("memnn", "lookup", indexed, question, "--json").json["unmatched"] == unmatched
    result = cli("memnn", "lookup", indexed, question)
    warning = f"is a guess, as these words do not match: {' '.join(unmatched)}"
    assert (result.code, warning in result.err) == (0, bool(unmatched))


def test_a_subject_s_relations_tell_it_from_its_namesake():
    facts = "Paris Hilton\tborn in\tNew York\nParis France\triver\tSeine\n"
    index = train_index(*read(FACTS + PEOPLE + facts, QUESTIONS), 0)
    for question, answer in [("Paris born in", "New York"), ("Paris river", "Seine")]:
        (fact,) = index.look_up(words_of(question), "word").facts
        assert index.facts.spelled(fact)[2] == answer


def test_a_mistyped_name_is_refused_before_the_facts_are_read(cli):
    result = cli("memnn", "index", "-", "qeustions", "-o", "m.npz", stdin="no fact")
    assert (result.code, "cannot read qeustions" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("what scares lambs", "wolves"),
        ("Where was Kirk Douglas born?", "Amsterdam"),
        ("the Russian capital", "Moscow"),
    ],
)
def test_a_subject_is_found_by_a_synonym_its_words_or_their_stems(cli, indexed, question, answer):
    assert cli("memnn", "lookup", indexed, question, "--json").json["facts"][0][2] == answer


@pytest.mark.parametrize("name", HASHES)
@pytest.mark.parametrize(
    "question",
    [
        "what do cats eat",
        "Where was Kirk Hammett born?",
        "capital of Chile",
        "sugar water melts at",
        "capital",
    ],
)
def test_the_nearest_fact_is_no_answer_if_the_memory_lacks_the_subject(cli, indexed, name, question):
    result = cli("memnn", "lookup", indexed, question, "--hash", name)
    assert (result.code, result.out, "no answer" in result.err) == (3, "", True)


@pytest.mark.parametrize("name", HASHES)
def test_facts_that_differ_only_in_signs_or_order_are_kept_as_written(cli, indexed, name):
    result = cli("memnn", "lookup", indexed, "salt water melts at", "plus is", "C is", "--hash", name)
    assert result.out.splitlines() == [
        "salt water | melts at | -5",
        "water, salt | melts at | -6",
        "plus | is | +",
        "C | is | old",
        "C++ | is | newer",
    ]


def test_a_spreadsheet_s_quotes():
    facts, _ = read('"Bowie, David"\t"sang ""live"""\t"Heroes" album', "who\tbowie david\tsang live")
    assert facts.spelled(0) == ["Bowie, David", 'sang "live"', '"Heroes" album']


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_index_still_answers(cli, samples, version):
    result = cli("memnn", "lookup", samples / f"memnn-facts-{version}.npz", "What scares lambs?")
    assert result.out == "Sheep | fear | wolves\n"


def test_an_index_of_format_1_answers_as_it_did_even_where_it_is_wrong(cli, samples):
    for line in (samples / "memnn-facts-1.tsv").read_text().splitlines():
        name, question, released = line.split("\t")
        result = cli("memnn", "lookup", samples / "memnn-facts-1.npz", question, "--hash", name, "--json")
        assert result.json == json.loads(released) | {"unmatched": result.json["unmatched"]}


def test_an_index_of_format_1_calls_the_nearest_subject_a_guess(cli, samples):
    result = cli("memnn", "lookup", samples / "memnn-facts-1.npz", "what do cats eat")
    assert "`Sheep` is a guess, as these words do not match: sheep" in result.err


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("buckets", lambda old: old + 99, "`buckets` must hold whole numbers from 0 to 3"),
        ("pairs", lambda old: old - 1, "`pairs` must hold"),
        ("text", lambda old: old[1:], "`text` has the shape"),
        ("subjects.lengths", lambda old: old * 0, "`subjects` has an empty list"),
        ("u", lambda old: old[1:], "`u` has the shape"),
    ],
)
def test_an_edited_index_is_refused(cli, samples, name, edit, message):
    with np.load(samples / "memnn-facts-2.npz") as file:
        np.savez("m.npz", **{**file, name: edit(file[name])})
    result = cli("memnn", "lookup", "m.npz", "what scares lambs")
    assert (result.code, message in result.err) == (2, True)


@pytest.mark.parametrize("source", ["facts", "-"])
def test_a_file_that_is_too_long_or_not_text(cli, monkeypatch, source):
    Path("questions").write_text(QUESTIONS)
    Path("facts").write_bytes(FACTS.encode() + b"caf\xe9\tis\topen")
    assert "facts:6: this is not UTF-8" in cli("memnn", "index", "facts", "questions", "-o", "m.npz").err
    monkeypatch.setattr(limits, "FACT_BYTES", limits.FACT_BYTES._replace(most=50))
    assert (
        "over the limit of 50" in cli("memnn", "index", source, "questions", "-o", "m.npz", stdin=FACTS).err
    )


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
