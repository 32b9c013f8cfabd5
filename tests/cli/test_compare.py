import csv
from pathlib import Path
from xml.etree import ElementTree

import pytest

EVEN = "even 1 -> * R odd\nodd 1 -> * R even\neven 0 -> * R even\nodd 0 -> * R odd\neven _ -> * S yes\n"
FILES = {
    "even.tm": "accept: yes\n" + EVEN,
    "class/a.tm": "accept: ok\n" + EVEN.replace("yes", "ok").replace("odd", "other"),
    "class/b.tm": "accept: yes\n" + EVEN.replace("odd 0 -> * R odd", "odd 0 -> * R even"),
    "class/c.tm": "accept: yes\n" + EVEN + "odd _ -> * R odd\n",
    "class/d.tm": "even 1 -> R\n",
    "class/e.tm": "accept: yes\n"
    + EVEN.replace("* S yes", "* L back\nback 0|1 -> * L back\nback _ -> * S yes"),
}
RESULTS = ["equivalent", "differs", "differs", "error", "agreed"]


@pytest.fixture
def compare(cli):
    Path("class").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    return lambda *arguments: cli("compare", "even.tm", *arguments)


def test_a_folder_gets_a_row_for_each_file_broken_or_not(compare):
    done = compare("class")
    rows = done.out.splitlines()[1:]
    assert [row.split()[0] for row in rows] == RESULTS
    assert 'on "10" it accepts, but the reference rejects' in rows[1]
    assert 'on "1" it runs for ever' in rows[2]
    assert "every input up to length" in rows[4]
    assert done.code == 2
    assert [compare(f"class/{name}.tm").code for name in "abe"] == [0, 1, 0]


def test_json(compare):
    rows = compare("class", "--json").lines
    assert [(row["path"], row["result"]) for row in rows] == list(zip(list(FILES)[1:], RESULTS, strict=True))
    found = rows[1]["counterexample"]
    assert (found["input"], found["expected"]["verdict"], found["found"]["verdict"]) == (
        "10",
        "reject",
        "accept",
    )


def test_a_gradebook_keeps_names_and_inputs_as_text(compare):
    Path("class/b.tm").rename('=SUM(1,2)".tm')
    first, second = csv.DictReader(compare('=SUM(1,2)".tm', "class/d.tm", "--csv").out.splitlines())
    assert list(first.values())[:5] == ["'=SUM(1,2)\".tm", "differs", '"10"', "rejects", "accepts"]
    assert (second["result"], bool(second["note"])) == ("error", True)


def test_junit(compare):
    compare("class", "--junit", "report.xml")
    cases = ElementTree.parse("report.xml").iter("testcase")
    problems = [[child.tag for child in case if child.tag in ("failure", "error")] for case in cases]
    assert problems == [[], ["failure"], ["failure"], ["error"], []]


def test_the_reference_in_the_folder_is_no_submission(cli, compare):
    Path("even.tm").rename("class/even.tm")
    assert len(cli("compare", "class/even.tm", "class", "--json").lines) == len(RESULTS)


def test_accept_names_states_for_files_that_have_none(compare):
    Path("plain.tm").write_text(EVEN)
    assert "name the accept states with --accept" in compare("plain.tm").out
    rows = compare("plain.tm", "class/a.tm", "--accept", "yes,fine", "--json").lines
    assert [row["result"] for row in rows] == ["equivalent"] * 2
    assert "no state `fine`" in compare("plain.tm", "--accept", "fine").out


@pytest.mark.parametrize(
    "text",
    [
        'test "11" accepts\ntest "100011" rejects\n',
        '\ufeffTEST "100011" rejects\r\n',
        "11\r\n\r\n100011 0\r\n",
        "λ accept\n100011\tReject\n",
    ],
)
def test_a_file_of_tests_reaches_past_the_search(compare, text):
    Path("tests.txt").write_text(text, encoding="utf-8", newline="")
    Path("other.tm").write_text(FILES["class/e.tm"].replace("odd 0 -> * R odd", "odd 0 -> * R even"))
    assert compare("other.tm", "--max-length", 1).code == 0
    found = compare("other.tm", "class/e.tm", "--max-length", 1, "--tests", "tests.txt", "--json").lines
    assert (found[0]["counterexample"]["input"], found[1]["result"]) == ("100011", "agreed")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('test "1" accepts\n', "tests.txt:1:"),
        ("\n", "holds no tests"),
        ('test "" accepts\n' + EVEN, "only `test` lines"),
    ],
)
def test_tests_that_cannot_serve(compare, text, says):
    Path("tests.txt").write_text(text)
    refused = compare("class", "--tests", "tests.txt")
    assert (refused.code, refused.out) == (2, "")
    assert says in refused.err


def test_other_formats_and_nets(cli, compare):
    names = ["even.jff", "even.txt"]
    for to, name in zip(["jflap", "morphett"], names, strict=True):
        assert cli("convert", "even.tm", "--to", to, "-o", name).code == 0
    cli("compile", "even.tm", "--target", "classic", "-o", "even.npz")
    rows = compare(*names, "even.npz", "--accept", "yes", "--json").lines
    assert {row["result"] for row in rows} <= {"equivalent", "agreed"}
    assert len(rows) == 3


def test_a_comparison_that_says_little_is_warned_of(cli):
    done = cli("compare", "increment", "chomsky/reverse-string")
    assert "try --by output" in done.err
    assert cli("compare", "increment", "chomsky/reverse-string", "--by", "output").code == 1


def test_a_student_whose_folder_has_no_machine_is_a_row(compare):
    Path("late").mkdir()
    rows = compare("late", "class/a.tm", "--json").lines
    assert [row["result"] for row in rows] == ["error", "equivalent"]
    assert rows[0]["error"] == "late holds no machines"


def test_a_line_of_tests_that_is_taken_for_inputs_is_warned_of(compare):
    Path("tests.txt").write_text("11 accept\n10,reject\n")
    assert (
        "tests.txt:2: `10,reject` is taken as an input" in compare("class/a.tm", "--tests", "tests.txt").err
    )
