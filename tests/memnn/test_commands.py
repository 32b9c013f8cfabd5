import json
import re
from pathlib import Path
from random import Random

import numpy as np
import pytest

MILK = (
    "Joe went to the kitchen. Fred went to the kitchen. Joe picked up the milk. "
    "Joe travelled to the office. Joe left the milk. Joe went to the bathroom."
)
ROOMS = ["kitchen", "office", "garden"]


def world(cli, *options):
    return cli("memnn", "world", "--questions", 600, *options).out


def accuracy(cli, training, test, *options):
    assert cli("memnn", "train", "-", "-o", "m.npz", "--updates", 500, *options, stdin=training).code == 0
    return cli("memnn", "eval", "m.npz", "-", "--json", stdin=test).json["accuracy"]


def without_supports(text):
    return re.sub(r"\t[\d ]+\n", "\n", text)


@pytest.mark.parametrize(
    ("question", "answer", "supports"),
    [
        ("Where is the milk?", "office", [5, 4]),
        ("Where is Joe?", "bathroom", [6]),
        ("Where was Joe before the office?", "kitchen", [4, 1]),
    ],
)
@pytest.mark.parametrize(
    "retell",
    [str, str.upper, lambda text: re.sub("[.?]", "", text), lambda text: text.replace(". ", ", and then ")],
)
def test_the_milk_story(cli, trained, retell, question, answer, supports):
    reply = cli("memnn", "ask", trained, retell(MILK), retell(question), "--json").json
    assert (reply["answer"], [each["number"] for each in reply["supports"]]) == (answer, supports)


def test_a_story_in_a_file_or_on_stdin(cli, trained):
    lines = [f"{number} {line}" for number, line in enumerate(re.split(r"(?<=\.) ", MILK), 1)]
    Path("my story").write_text("\r\n".join([*lines, "7 Where is Joe?\tbathroom\t6"]), encoding="utf-8-sig")
    expected = (0, "office\n   5  Joe left the milk.\n   4  Joe travelled to the office.\n", "")
    assert cli("memnn", "ask", trained, "my story", "Where is the milk?") == expected
    assert cli("memnn", "ask", trained, "-", "Where is the milk?", stdin=MILK) == expected


@pytest.mark.parametrize(
    "story",
    [
        "Joe went to the kitchen. Where is Fred? Fred went to the office. Where is Joe?",
        "Joe went to the kitchen\rWhere is Fred?\rFred went to the office",
        "1 Joe went to the kitchen\n2 Where is Joe\tkitchen\t1\n3 Fred went to the office",
    ],
)
def test_questions_in_a_story_are_not_statements(cli, trained, story):
    reply = cli("memnn", "ask", trained, story, "Where is Fred?", "--json").json
    assert (reply["answer"], [each["number"] for each in reply["supports"]]) == ("office", [2])


@pytest.mark.parametrize("ending", ["once again", "Dan"])
def test_the_end_of_a_sentence_is_not_cut_off(cli, trained, ending):
    told = f"Fred went to the office {ending}."
    result = cli("memnn", "ask", trained, f"Joe went to the kitchen {ending}. {told}", "Where is Fred?")
    assert result.out == f"office\n   2  {told}\n"


def test_unseen_words_are_named_and_still_match(cli, trained):
    result = cli("memnn", "ask", trained, f"Bilbo went to the garden. {MILK}", "Where is Bilbo?")
    assert result.out.startswith("garden\n")
    assert result.err == "warning: the model never saw 1 word: bilbo\n"


@pytest.mark.parametrize(
    ("story", "question"),
    [
        (MILK, "Where is Dan?"),
        (MILK, "Where is Bilbo?"),
        (MILK, "Where is the apple?"),
        (MILK, "Where was Fred before the kitchen?"),
        (MILK, "What colour is the milk?"),
        ("Dan went to the garden. Joe picked up the milk.", "Where is the milk?"),
        ("Joe picked up the milk.", "Where is Joe?"),
        ("Joe went to the attic.", "Where is Joe?"),
    ],
)
def test_a_story_that_does_not_hold_the_answer(cli, trained, story, question):
    result = cli("memnn", "ask", trained, story, question)
    assert (result.code, result.out, "no answer" in result.err) == (3, "", True)
    assert cli("memnn", "ask", trained, story, question, "--json").json["answer"] is None


@pytest.mark.slow
def test_the_defaults_learn_the_world(cli):
    cli("memnn", "train", "-", "-o", "m.npz", stdin=cli("memnn", "world").out)
    test = world(cli, "--seed", 1)
    assert cli("memnn", "eval", "m.npz", "-", "--json", stdin=test).json["accuracy"] >= 0.99


def test_the_world_is_learned_and_eval_reads_no_supports(cli, trained):
    test = without_supports(world(cli, "--seed", 1))
    assert cli("memnn", "eval", trained, "-", "--json", stdin=test).json["accuracy"] >= 0.99
    wrong = re.sub(r"\t\w+", "\tattic", test)
    expected = (0, "accuracy 0.0%: 0 of 600\n", "warning: the model never saw 1 answer: `attic`\n")
    assert cli("memnn", "eval", trained, "-", stdin=wrong) == expected


@pytest.mark.slow
def test_streams_need_two_hops_and_time(cli):
    training, test = world(cli, "--stream"), world(cli, "--stream", "--seed", 1)
    none, one, two = (
        accuracy(cli, training, test, "--hops", *options) for options in ([1, "--no-time"], [1], [2])
    )
    assert none + 0.1 < one < 0.9 < 0.97 < two
    moved = re.sub(r" (\w+) \.\.\.\n(\d+) ", r" ...\n\2 \1 ", test)
    assert cli("memnn", "eval", "m.npz", "-", "--json", stdin=moved).json["accuracy"] == two


def test_questions_without_supports(cli):
    training, test = (world(cli, "--no-objects", "--no-before", "--seed", seed) for seed in (0, 1))
    assert accuracy(cli, without_supports(training), test) > 0.97
    result = cli("memnn", "train", "-", "-o", "m.npz", "--updates", 1, stdin="1 Who?\tme\n2 Hi.\n3 Who?\tyou")
    assert (result.code, "no supporting facts are given for 2 questions" in result.err) == (0, True)


def yes_or_no(random):
    joe, dan, asked = random.choices(ROOMS, k=3)
    answer = "yes" if joe == asked else "no"
    return f"1 Joe went to the {joe}.\n2 Dan went to the {dan}.\n3 Is Joe in the {asked}?\t{answer}\t1\n"


def things_carried(random):
    people, things = random.choices(["Joe", "Dan"], k=2), random.sample(["milk", "tea", "jam"], 2)
    told = "".join(f"{at + 1} {people[at]} got the {things[at]}.\n" for at in range(2))
    held = [at for at in range(2) if people[at] == people[0]]
    answer, supports = ",".join(things[at] for at in held), " ".join(str(at + 1) for at in held)
    return f"{told}3 What does {people[0]} carry?\t{answer}\t{supports}\n"


def things_counted(random):
    people = random.choices(["Joe", "Dan"], k=3)
    told = "".join(f"{at} {person} got a coin.\n" for at, person in enumerate(people, 1))
    held = [str(at) for at, person in enumerate(people, 1) if person == people[0]]
    return f"{told}4 How many has {people[0]}?\t{len(held)}\t{' '.join(held)}\n"


def who_gave(random):
    giver, taker, third = random.sample(["Joe", "Dan", "Ann", "Sue"], 3)
    told = f"1 {giver} gave it to {taker}.\n2 {taker} gave it to {third}.\n"
    return told + random.choice(
        [f"3 Who gave it to {taker}?\t{giver}\t1\n", f"3 Who did {taker} give it to?\t{third}\t2\n"]
    )


@pytest.mark.slow
@pytest.mark.parametrize("story", [yes_or_no, things_carried, things_counted, who_gave])
def test_other_kinds_of_answer(cli, story):
    random = Random(0)
    training, test = ("".join(story(random) for _ in range(200)) for _ in range(2))
    assert accuracy(cli, training, test) > 0.97


def test_an_answer_keeps_its_sign_but_not_its_case_or_full_stop(cli):
    story = "1 It is cold.\n2 Low?\t{}\t1\n3 High?\t{}\t1\n4 Wear?\t{}\t1\n".format
    assert accuracy(cli, story(-1, 1, "hat,coat"), story(-1, 1, "Hat, coat."), "--updates", 100) == 1
    assert cli("memnn", "eval", "m.npz", "-", "--json", stdin=story(1, -1, "coat,hat")).json["correct"] == 0


def test_a_seed_fixes_the_world_and_the_model(cli):
    assert world(cli) == world(cli) != world(cli, "--seed", 1)
    for name, seed in [("a", 0), ("b", 0), ("c", 1)]:
        cli("memnn", "train", "-", "-o", name, "--updates", 5, "--seed", seed, stdin=world(cli))
    a, b, c = (np.load(name)["u_o"] for name in "abc")
    assert (a == b).all()
    assert (a != c).any()


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_still_answers(cli, samples, version):
    result = cli("memnn", "ask", samples / f"memnn-{version}.npz", MILK, "Where is the milk?")
    assert result.out == "office\n   5  Joe left the milk.\n   4  Joe travelled to the office.\n"


def test_a_model_of_format_1_answers_as_it_did_even_where_it_is_wrong(cli, samples):
    for line in (samples / "memnn-1.tsv").read_text().splitlines():
        story, question, released = line.split("\t")
        assert cli("memnn", "ask", samples / "memnn-1.npz", story, question, "--json").json == json.loads(
            released
        )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"format": 3}, "format 3"),
        ({"format": 2}, "`u_o` has the shape"),
        ({"hops": 3}, "`u_o` has the shape"),
        ({"answers": ["attic"]}, "has words that"),
        ({"answers": []}, "is empty"),
        ({"stop": "never"}, "not one of"),
    ],
)
def test_an_edited_model_is_refused(cli, samples, edit, message):
    with np.load(samples / "memnn-1.npz") as file:
        np.savez("m.npz", **{**file, "meta": json.dumps(json.loads(file["meta"].item()) | edit)})
    result = cli("memnn", "ask", "m.npz", MILK, "Where is Joe?")
    assert (result.code, message in result.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "bad.txt", "-o", "old.npz"], "bad.txt:2:1: error"),
        (["train", "bad.txt", "-o", "bad.txt"], "the input's own file"),
        (["train", "bad.txt", "-o", "nowhere/m.npz"], "cannot write"),
        (["train", "-", "-o", "old.npz"], "has no questions"),
        (["eval", "bad.txt", "bad.txt"], "not a checkpoint"),
        (["ask", "old.npz", "stroy.txt", "Where?"], "cannot read stroy.txt"),
        (["ask", "old.npz", "my stroy.md", "Where?"], "cannot read my stroy.md"),
        (["ask", "old.npz", "1 Joe left.\n\n1 Dan left.", "Where?"], "a second story starts on line 3"),
        (["ask", "old.npz", "1. Joe left\n1) Dan left", "Where?"], "a second story starts on line 2"),
        (["ask", "old.npz", "", "Where?"], "no statements"),
        (["ask", "old.npz", MILK, "?"], "no words"),
        (["ask", "old.npz", "Joe left. " * 10_001, "Where?"], "limit of 10,000"),
        (["lookup", "old.npz", "Where?"], "not a trained model of `memnn-facts`"),
        (["world", "--questions", 10**9], "limit of 200,000"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_lost(cli, samples, arguments, message):
    Path("bad.txt").write_text("1 Joe left.\nWhere is Joe?\n")
    Path("old.npz").write_bytes(old := (samples / "memnn-1.npz").read_bytes())
    result = cli("memnn", *arguments)
    assert (result.code, message in result.err) == (2, True)
    assert Path("old.npz").read_bytes() == old
