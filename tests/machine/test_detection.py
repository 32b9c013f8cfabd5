"""Every reader, reached as users reach it: by content, from files as people save and damage them."""

import subprocess
import sys

import pytest
from hypothesis import given

import tmnn
from tests.machine.samples import FLIP, format_of, outcome, refusal
from tests.machine.strategies import awkward_machines, seeded
from tmnn.machine.detection import detect_format

SAVED = {
    "as is": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "trailing space": lambda text: text.replace("\n", " \t\n"),
    "empty lines": lambda text: "\n" + text.replace("\n", "\n\t\n"),
    "no last line end": str.rstrip,
    "other script": lambda text: text.replace("flip", "翻转"),
}
_PIECES = [*"\n\r\t ,:;#*|'\"[]{}<>&!~-_0aL\\/\0\u2028é", "->", "<<: ", "*rules", "&rules ", "//", "</", "? "]


@pytest.mark.parametrize("save", SAVED)
@pytest.mark.parametrize("sample", FLIP)
def test_a_file_runs_however_it_is_saved_and_named(cli, tmp_path, sample, save):
    (tmp_path / "m.tm").write_bytes(SAVED[save](FLIP[sample]).encode())
    result = cli("run", "m.tm", "--input", "0010", "--direct", "--strict", "--json").json
    assert (result["verdict"], result["steps"], result["output"]) == ("accept", 5, "1101")


@pytest.mark.parametrize(
    "text",
    [
        "start: a\na 0 1 R a\na 1 0 R a",
        "a 0 -> 1 R a\na 1 0 R a\na _ _ L b",
        "; comment\na 0 -> 1 R a\na 1 0 R a",
        "a 0 1 R a",
        "init: a\naccept: b\na 0 -> 1 R b",
        "start state: a\nblank: _\na 0 -> 1 R b",
        "start state: a\ntable:\na 0 -> 1 R b",
        "a 0,1\n",
        "a 0 => 1 R a",
        "1RB 0 -> 1 R",
        "",
    ],
)
def test_a_tm_file_with_a_slip_is_still_tm(text):
    assert refusal(text, "m.tm") == refusal(text, "m.tm", format="tm")


@pytest.mark.parametrize(
    "text",
    [
        "; a -> b R ;",
        "// a -> b R //",
        "<!-- a -> b R <structure>",
        "<structure> '#' -> b R x",
        "q a | r ->; R x",
        "q a -> b R x # init: a,b\nq b -> b R x # a,b",
        "name: a b r c\naccept: a b r c\nq a -> a R q",
        "table ':' -> a R init",
    ],
)
def test_a_tm_file_that_looks_like_something_else(text):
    assert tmnn.parse_machine(text) == tmnn.parse_machine(text, format="tm")


@given(awkward_machines())
def test_bare_tm_rules_are_never_taken_for_another_format(machine):
    for line in tmnn.convert(machine, "tm").text.split("\n\n")[1].split("\n"):
        assert detect_format(line, "m") == "tm"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("q0 1 1 R halt", "morphett"),
        ("Input: a word\nwhat it does\n0 a b r 0->1\n0->1 a b r halt", "morphett"),
        ("0 a b r 1 ; q a -> b R q\n; q a -> b R q", "morphett"),
        ("q0,a\nq1,b,>", "tmsim"),
        ("INIT : q0", "tmsim"),
        ("blank: ' '\nstart state: a->b\ntable:\n  a->b:\n    1: R # a 1 -> 1 R a", "yaml"),
        ('{"blank": " ", "start state": "a", "table": {"a": null}}', "yaml"),
        ("<!-- a comment -->\n<structure>", "jflap"),
        (" 1RB---_1LA1RZ\r\n", "bbchallenge"),
    ],
)
def test_other_formats(text, expected):
    assert detect_format(text, "m.txt") == expected


def test_format_overrides(cli, tmp_path):
    text = "start: here\n0 _ x r halt"
    assert cli("run", "-", stdin=text).code == 2
    assert cli("run", "-", "--format", "morphett", stdin=text)[:2] == (0, "x\n")
    (tmp_path / "m").write_text(text)
    assert outcome(text, format="morphett")[3] == tmnn.run(tmnn.load_machine("m", format="morphett")).output
    assert "`json` is not a format" in refusal(text, format="json")
    cli("compile", "increment")
    assert "--format does not apply" in cli("run", "increment.npz", "--format", "tm").err


def test_running_a_net_loads_no_reader(cli):
    cli("compile", "increment")
    script = (
        "import sys; from tmnn.cli.main import main; main(['run', 'increment.npz', '--input', '1'])\n"
        "print(sorted({'lark', 'yaml', 'pyexpat', 'tmnn.machine.foreign'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["10", "[]"]


def damaged(text, random):
    for _ in range(random.randint(1, 3)):
        start = random.randint(0, len(text))
        end = start + random.choice([0, 1, 1, 3, 12, 60, len(text)])
        elsewhere = text[random.randint(0, len(text)) :][: random.randint(0, 40)]
        text = text[:start] + random.choice(["", elsewhere, *random.choices(_PIECES, k=2)]) + text[end:]
    return text


@pytest.mark.parametrize("sample", [*FLIP, "bbchallenge"])
@given(random=seeded)
def test_a_damaged_file_is_a_machine_or_a_diagnostic(sample, random):
    text = damaged(FLIP.get(sample, "1RB1LB_1LA---"), random)
    for format in (None, format_of(sample)):
        try:
            machine = tmnn.parse_machine(text, format=format)
        except tmnn.TmnnError as error:
            report = str(error)
        else:
            report = None
            assert all("warning" in str(warning) for warning in machine.warnings)
            assert tmnn.parse_machine(tmnn.convert(machine, "pda").text).states == machine.states
        assert report is None or "error: " in report


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ('digraph even {\n  p -> q [label="1"];\n}', "Graphviz"),
        ('// Drawn by hand.\n/* p is\nfinal */ strict digraph "a b"\n{p -> q}', "Graphviz"),
        ("digraph{a->b}", "Graphviz"),
        ('{"states": [], "transitions": [], "projectType": "FSA"}', "Automatarium"),
    ],
)
def test_other_programs_files_are_named(text, program):
    assert program in refusal(text)


@pytest.mark.parametrize("rule", ["graph { -> } R graph", "digraph {|} -> x R done"])
def test_a_state_may_be_named_like_a_graph(rule):
    assert len(tmnn.parse_machine(rule).rules) == 1
