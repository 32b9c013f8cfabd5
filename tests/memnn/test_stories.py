import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tmnn.diagnostics import TmnnError
from tmnn.memnn import stories as reading
from tmnn.memnn.stories import Question
from tmnn.memnn.text import word_spans, words_of
from tmnn.memnn.world import World
from tmnn.model.files import split_lines

CLEAN = "1 Joe went home.\n2 Where is Joe? \thome\t1\n3 Joe got tea.\n4 Where is the tea?\thome\t3 1\n"


def parse_stories(text, path):
    return reading.parse_stories(split_lines(text), path)


def test_supports_count_statements():
    (story,) = parse_stories(CLEAN, "f")
    assert story.questions[1] == Question(("where", "is", "the", "tea"), 2, "home", (1, 0))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "\t\t\n\n  "),
        ("\t", "    "),
        ("\t", "\t\t"),
        ("Joe", "JOE"),
        (".", ""),
        ("?", ""),
        ("3 1", "3, 1"),
        ("3 Joe", "3\tJoe"),
        ("Joe ", "Joe\xa0"),
        ("4 Where is the tea?\thome\t3 1", '"4 Where is the ""tea""?"\t"home"\t"3,1"'),
    ],
)
def test_a_file_as_people_save_it(old, new):
    assert parse_stories(CLEAN.replace(old, new), "f") == parse_stories(CLEAN, "f")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Joe left.", "expected a number"),
        ("4 Joe left.", "the number 4 follows 4"),
        ("5 !", "no words"),
        ("5 Where is Joe?", "no answer"),
        ("5 Where is Joe?\t\t1", "no answer"),
        ("5 Where is Joe?\thome\tone", "`one` is not the number"),
        ("5 Where is Joe?\thome\t2", "support 2 is not an earlier statement"),
        ("5 Where is Joe?\thome\t6", "support 6 is not an earlier statement"),
        ("5 Where is Joe?\thome\t" + "1 " * 33, "limit of 32"),
        ("5 " + "so " * 101, "limit of 100"),
    ],
)
def test_a_malformed_line_is_reported_by_number(line, message):
    with pytest.raises(TmnnError, match=f"f:6:1: error: .*{message}"):
        parse_stories(f"{CLEAN}\n{line}", "f")


def test_one_bad_line_does_not_hide_the_next():
    with pytest.raises(TmnnError) as caught:
        parse_stories(f"title\n{CLEAN}end", "f")
    assert [fault.span.line for fault in caught.value.diagnostics] == [1, 6]


def test_words_of_other_scripts():
    assert words_of("Zoe\u0308, STRAßE; रसोई।") == ("zoë", "strasse", "रसोई")


@given(st.text())
def test_each_word_has_its_span(text):
    assert [words_of(text[start:end]) for start, end in word_spans(text)] == [(w,) for w in words_of(text)]


@settings(max_examples=30)
@given(st.builds(World, st.booleans(), st.integers(1, 5), st.booleans(), st.booleans()), st.integers(0, 99))
def test_the_world_s_answers_follow_from_its_stories(world, seed):
    stories = parse_stories("\n".join(world.lines(40, seed)), "world")
    assert sum(len(story.questions) for story in stories) == 40
    for story in stories:
        for question in story.questions:
            told = [statement.words for statement in story.statements[: question.heard]]
            subject, answer = replay(told, question.words)
            assert question.answer == answer
            assert any(subject in words for words in told[-world.difficulty :])
            assert world.before or "before" not in question.words
            assert world.objects or subject in PEOPLE


PEOPLE = {"joe", "fred", "bill", "dan"}


def replay(statements, question):
    """What the question is about, and its answer, worked out from the words alone."""
    visited, carried = {}, {}
    for words in statements:
        (person,), noun = PEOPLE.intersection(words), words[-1]
        if "to" in words:
            for mover in (person, *(thing for thing in carried if carried[thing] == person)):
                visited.setdefault(mover, []).append(noun)
        elif {"picked", "got", "grabbed", "took"}.intersection(words):
            assert visited.setdefault(noun, visited[person][-1:])[-1] == visited[person][-1]
            carried[noun] = person
        else:
            assert carried.pop(noun) == person
    subject = next(word for word in question if word in visited)
    back = visited[subject][::-1]
    return subject, back[back.index(question[-1]) + 1] if "before" in question else back[0]
