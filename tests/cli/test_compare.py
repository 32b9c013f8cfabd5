import csv
import re
from html.parser import HTMLParser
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
        ("11 accept 10 reject\n", "tests.txt:1:1: error: this line has a verdict, but is not one test"),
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


def test_the_references_tests_say_what_must_be_the_same(cli):
    done = cli("compare", "increment", "chomsky/reverse-string")
    assert (done.code, "by verdict and output" in done.err) == (1, True)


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
    assert compare("class/a.tm", "--tests", "tests.txt", "--strict").code == 2


def jflap(name, kind, final, *arrows):
    """A JFLAP file. An arrow is `from to read`, then any output, or any write and move. `_` is empty."""
    tags = ["from", "to", "read", *{"fa": [], "mealy": ["transout"], "turing": ["write", "move"]}[kind]]
    rows = [arrow.replace("_", "").split(" ") for arrow in arrows]
    states = [
        f'<state id="{n}" name="q{n}">{"<initial/>" * (n == "0")}{"<final/>" * (n == final)}</state>'
        for n in sorted({n for row in rows for n in row[:2]})
    ]
    fields = ("".join(f"<{tag}>{text}</{tag}>" for tag, text in zip(tags, row, strict=True)) for row in rows)
    body = "".join([*states, *(f"<transition>{each}</transition>" for each in fields)])
    Path(name).write_text(f"<structure><type>{kind}</type><automaton>{body}</automaton></structure>")
    return name


def results(cli, *arguments):
    done = cli("compare", *arguments, "--json")
    return done.code, [row["result"] for row in done.lines]


def test_mealy_machines_are_compared_by_output(cli):
    reference = jflap("a.jff", "mealy", None, "0 1 0 1", "0 0 1 0", "1 1 0 0", "1 1 1 1")
    flipped = jflap("b.jff", "mealy", None, "0 1 0 0", "0 0 1 1", "1 1 0 1", "1 1 1 0")
    # Where this one gets stuck, the input that it leaves is just what the reference writes.
    stuck = jflap("c.jff", "mealy", None, "0 1 0 1", "0 0 1 0")
    assert results(cli, reference, flipped, stuck, reference) == (1, ["differs", "differs", "equivalent"])


def test_a_mealy_machine_must_get_stuck_just_where_the_reference_does(cli):
    partial = jflap("a.jff", "mealy", None, "0 0 0 0")
    total = jflap("b.jff", "mealy", None, "0 0 0 0", "0 0 1 1")
    assert 'on "1" it gets stuck, but the reference gives "1"' in cli("compare", total, partial).out
    done = cli("compare", partial, total, partial)
    assert 'on "1" it gives "1", but the reference gets stuck' in done.out
    assert "inputs made of some or all of 0 1" in done.err


def test_a_mealy_machine_that_goes_wrong_late(cli):
    reference = jflap("a.jff", "mealy", None, "0 0 a x")
    late = jflap("b.jff", "mealy", None, *(f"{n} {n + 1} a x" for n in range(60)), "60 60 a y")
    assert cli("compare", reference, late, "--json").lines[0]["counterexample"]["input"] == "a" * 61


def test_an_adder_with_a_final_state_needs_by(cli):
    adds = jflap("a.jff", "turing", "3", "0 0 1 1 R", "0 1 + 1 R", "1 1 1 1 R", "1 2 _ _ L", "2 3 1 _ S")
    wipes = jflap("b.jff", "turing", "2", "0 0 1 _ R", "0 1 + _ R", "1 1 1 _ R", "1 2 _ _ L")
    right = jflap("c.jff", "turing", "2", "0 1 1 _ R", "0 2 + _ R", "1 1 1 1 R", "1 2 + 1 R")
    assert results(cli, adds, wipes, right, "--max-length", 5) == (3, ["undecided", "undecided"])
    assert "--by" in cli("compare", adds, wipes, "--max-length", 5).out
    assert results(cli, adds, wipes, right, "--max-length", 5, "--by", "output") == (1, ["differs", "agreed"])


def test_a_batch_line_has_an_input_an_output_and_a_verdict(cli):
    flip = jflap("a.jff", "turing", "1", "0 0 0 1 R", "0 0 1 0 R", "0 1 _ _ S")
    wrong = jflap("b.jff", "turing", "1", "0 0 0 1 R", "0 0 1 1 R", "0 1 _ _ S")
    Path("tests.txt").write_text("01 10 accept\r\n111\t000\tAccept\r\n", newline="")
    assert results(cli, flip, wrong, flip, "--tests", "tests.txt") == (1, ["differs", "equivalent"])
    Path("tests.txt").write_text("01 11 accept\n")
    assert "the reference fails this test" in cli("compare", flip, wrong, "--tests", "tests.txt").err


def test_an_automaton_is_tried_on_what_either_side_reads(cli):
    reference = jflap("a.jff", "fa", "1", "0 0 x", "0 1 y")
    (row,) = cli("compare", reference, jflap("b.jff", "fa", "1", "0 0 x", "0 1 y", "1 1 z"), "--json").lines
    assert (row["counterexample"]["input"], row["alphabet"]) == ("yz", ["x", "y", "z"])


def test_a_submissions_warnings_reach_every_report(cli):
    names = jflap("a.jff", "fa", "1", "0 1 0", "0 1 1"), jflap("b.jff", "fa", "1", "0 1 0,1")
    says = "`0,1` is read as one string"
    done = cli("compare", *names, "--json", "--junit", "report.xml")
    assert (says in done.lines[0]["warnings"][0], done.err.count(says)) == (True, 1)
    assert says in Path("report.xml").read_text()
    assert says in next(csv.DictReader(cli("compare", *names, "--csv").out.splitlines()))["warnings"]
    assert results(cli, *names, "--strict") == (2, ["error"])


def test_a_gradebook_that_is_not_ascii_starts_with_a_byte_order_mark(compare):
    assert compare("class/a.tm", "--csv").out.startswith("path,")
    Path("class/a.tm").rename("José.tm")
    assert compare("José.tm", "--csv").out.startswith("\ufeffpath,")


def test_kind_sees_the_choice_that_the_subset_construction_hides(cli):
    dfa = jflap("dfa.jff", "fa", "2", "0 1 0", "0 0 1", "1 1 0", "1 2 1", "2 1 0", "2 0 1")
    nfa = jflap("nfa.jff", "fa", "2", "0 0 0", "0 0 1", "0 1 0", "1 2 1")
    turing = jflap("tm.jff", "turing", "1", "0 1 0 0 R")
    rows = cli("compare", "regex:(0|1)*01", dfa, nfa, "--json").lines
    assert [(row["result"], row["kind"], row["score"]) for row in rows] == [
        ("equivalent", "dfa", 1),
        ("equivalent", "nfa", 1),
    ]
    done = cli("compare", dfa, nfa, turing, "--kind", "dfa", "--csv")
    rows = list(csv.DictReader(done.out.splitlines()))
    assert [(row["result"], row["kind"], row["score"]) for row in rows] == [
        ("differs", "nfa", "0.0"),
        ("differs", "tm", "0.0"),
    ]
    assert (done.code, rows[0]["note"]) == (1, "it is no DFA: the state `q0` has a choice of transitions")


def test_only_leaves_out_malformed_sums(cli):
    adds = jflap("a.jff", "turing", "3", "0 0 1 1 R", "0 1 + 1 R", "1 1 1 1 R", "1 2 _ _ L", "2 3 1 _ S")
    right = jflap("c.jff", "turing", "2", "0 1 1 _ R", "0 2 + _ R", "1 1 1 1 R", "1 2 + 1 R")
    assert results(cli, adds, right, "--by", "both") == (1, ["differs"])
    assert results(cli, adds, right, "--by", "both", "--only", r"1+\+1+") == (0, ["agreed"])
    refused = cli("compare", adds, right, "--only", "1+(")
    assert (refused.code, refused.out) == (2, "")


def test_jflaps_output_passes_scratch_and_fails_a_misplaced_head(cli):
    answer = jflap("a.jff", "turing", "1", "0 1 a b S")
    scratch = jflap("b.jff", "turing", "3", "0 1 a b L", "1 3 _ X R")
    moved = jflap("c.jff", "turing", "1", "0 1 a b R")
    Path("tests.txt").write_text("a b accept\n")
    for more in ([], ["--tests", "tests.txt"]):
        assert results(cli, answer, scratch, moved, "--by", "jflap-output", *more) == (
            1,
            ["agreed", "differs"],
        )
    assert results(cli, scratch, answer, "--by", "jflap-output", "--tests", "tests.txt") == (0, ["agreed"])


class PageReader(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_feedback_has_the_mistakes_and_a_run_but_nothing_of_the_reference(cli, compare):
    Path("secret.tm").write_text(FILES["even.tm"].replace("odd", "secret"))
    Path("secret.txt").write_text("11 accept\nsecret\n")
    cli(
        "compare", "secret.tm", "class", "--tests", "secret.txt", "--feedback", "out/pages", "--max-length", 4
    )
    pages = {path.name: PageReader(path).text for path in Path("out/pages").iterdir()}
    assert sorted(pages) == [f"{name}.tm.html" for name in "abcde"]
    assert not any("secret" in page or "step for step" in page for page in pages.values())
    assert re.search(r"Wrongly accepted\s+10\s.*Wrongly rejected\s+101\s", pages["b.tm.html"], re.DOTALL)
    assert re.search(r"Your machine on 10.*\n +1 +odd +1\[0\]", pages["b.tm.html"], re.DOTALL)
    assert "1: it runs for ever, where a right machine rejects" in pages["c.tm.html"]
    assert "even 1 -> R" in pages["d.tm.html"]


def test_feedback_keeps_hostile_text_as_text_and_gives_each_file_a_page(cli):
    names = ["<img src=x> $body.jff", "<img src=x>_$BODY.jff"]
    for name in names:
        text = Path(jflap(name, "fa", "1", "0 1 &lt;b&gt;,", "1 1 &amp;")).read_text()
        Path(name).write_text(text.replace("q0", "&lt;script&gt;"))
    assert cli("compare", "regex:a&", *names, "--feedback", "pages").code == 1
    pages = [PageReader(path) for path in sorted(Path("pages").iterdir())]
    assert len({path.name.lower() for path in Path("pages").iterdir()}) == 2
    for page in pages:
        assert page.tags.isdisjoint(["img", "script", "b", "link"])
        assert all(
            text in page.text for text in ["<img src=x>", "<script>", "<b>,&", "is read as one string"]
        )
    assert cli("compare", "regex:a", names[0], "--feedback", f"{names[1]}/pages").code == 2
