"""The TextMate grammar gives each part of a machine its scope, in the engine of the editor babi."""

import json
import re
import shutil
from pathlib import Path

import pytest
from babi.highlight import Grammars, highlight_line

import tmnn
from tmnn.machine.bundled import bundled_libraries, bundled_machines

EDITORS = Path(__file__).parent.parent / "editors"
FILES = bundled_machines() | bundled_libraries()
KINDS = {
    "comment.line.number-sign": "comment",
    "constant.character.quoted": "quoted",
    "constant.character.symbol": "symbol",
    "constant.language.wildcard": "any",
    "constant.numeric": "number",
    "entity.name.function.state": "state",
    "keyword.control": "keyword",
    "keyword.operator": "operator",
    "keyword.operator.arrow": "arrow",
    "keyword.operator.choice": "choice",
    "keyword.other.effect": "effect",
    "keyword.other.header": "header",
    "keyword.other.test": "test",
    "punctuation.definition.template-expression": "brace",
    "punctuation.section.arguments": "bracket",
    "string.quoted.double": "string",
    "string.unquoted": "text",
    "support.constant.move": "move",
    "support.function": "function",
    "variable.other": "variable",
    "variable.other.loop": "variable",
    "variable.other.set": "set",
    "variable.parameter": "argument",
}


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    """Gives the pieces of each line, with their kinds. Spaces, commas and colons are left out."""
    folder = tmp_path_factory.mktemp("grammars")
    shutil.copy(EDITORS / "tmnn.tmLanguage.json", folder / "source.tmnn.json")
    compiler = Grammars(str(folder)).compiler_for_scope("source.tmnn")

    def pieces(text):
        state, lines = compiler.root_state, []
        for line in text.splitlines():
            state, regions = highlight_line(compiler, state, line + "\n", first_line=not lines)
            found = ((KINDS.get(r.scope[-1].removesuffix(".tmnn")), line[r.start : r.end]) for r in regions)
            lines.append([(kind, piece) for kind, piece in found if piece.strip(None if kind else " \t,:")])
        return lines

    return pieces


def of_kind(line, *kinds):
    return [piece for kind, piece in line if kind in kinds]


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("go '#' -> * R go # it's \"so\"", "state quoted arrow any move state comment"),
        (r"go '\''|':' -> '\"' s go", "state quoted choice quoted arrow quoted move state"),
        ('"a # b" *!a|b -> _ S "c -> d"', "string any symbol choice symbol arrow symbol move string"),
        ("L L,R->R,L L,R R", "state symbol symbol arrow symbol symbol move move state"),
        ("go a..z|digit -> . R go", "state symbol choice symbol choice set arrow symbol move state"),
        ("go - -> > R go", "state symbol arrow symbol move state"),
        ("name: for x in y # z", "header text comment"),
        (
            "START: seek(_, R, f(a))",
            "header state bracket argument argument state bracket argument bracket bracket",
        ),
        ("accept: a, done", "header state state"),
        ("input: 0..4 '*' digit", "header symbol choice symbol quoted set"),
        ('test "a#" -> "\\""', "test string arrow string"),
        ('test "" accepts', "test string test"),
        ('import "tools"', "keyword string"),
        ("set sign: +|-", "keyword set symbol choice symbol"),
        ("routine go(c, then): # c", "keyword state bracket argument argument bracket comment"),
        (
            "for a in 0|1, b in {|} if a != ':': # c",
            "keyword variable keyword symbol choice symbol variable keyword symbol choice symbol "
            "keyword variable operator quoted comment",
        ),
        ("pop (,* -> pop push L, keep push", "state symbol any arrow effect effect symbol effect state"),
        ("go {,} -> },{ R,R {q}", "state symbol symbol arrow symbol symbol move move state"),
        (
            "for c in a:\n  go {c} -> {chr(ord(c) + 1) if c else '}'} R go",
            "state brace variable brace arrow brace function ? function ? variable ? operator number ? "
            "keyword variable keyword quoted brace move state",
        ),
        (
            "routine f(c):\n\n# The block goes on.\n  q{c} * -> L {c} f({c})",
            "state brace variable brace any arrow symbol brace variable brace "
            "state bracket brace variable brace bracket",
        ),
        ("for c in a:\n  go * -> * R go\n{c} * -> * R {c}", "state any arrow any move state"),
    ],
)
def test_the_last_line_has_these_kinds(scan, text, kinds):
    assert " ".join(kind or "?" for kind, _ in scan(text)[-1]) == kinds


@pytest.mark.parametrize("word", ["for", "set", "routine", "import", "test", "in", "if", "name", "push"])
@pytest.mark.parametrize("before", ["", "for c in a:\n  "])
def test_a_state_may_have_a_keywords_name(scan, word, before):
    text = f"{before}{word} ':' -> i R {word} # in (a): b"
    assert tmnn.parse_machine(text).states == (word,)
    line = scan(text)[-1]
    assert [kind for kind, _ in line] == ["state", "quoted", "arrow", "symbol", "move", "state", "comment"]


@pytest.mark.parametrize("name", FILES)
def test_colours_every_line_of_a_bundled_file(scan, name):
    text = FILES[name].read_text(encoding="utf-8")
    for source, line in zip(text.splitlines(), scan(text), strict=True):
        code, comment = re.fullmatch(r"""((?:'\\?.'|"[^"]*"|[^#])*)(.*)""", source).groups()
        assert of_kind(line, "comment") == [comment] * bool(comment), source
        assert not "".join(of_kind(line, None)).strip("() "), source
        if not code.strip():
            continue
        kind, first = line[0]
        if re.match(r"\w+:", code):
            assert kind == "header", source
        elif code.startswith('test "'):
            assert kind == "test", source
            assert of_kind(line, "string") == re.findall(r'"[^"]*"', code), source
        elif "->" not in code:
            assert (kind, first) in [("keyword", word) for word in ("for", "set", "routine", "import")], (
                source
            )
        else:
            assert kind == "state", source
            assert of_kind(line, "arrow") == ["->"], source
            assert len(of_kind(line, "brace")) == 2 * code.count("{") * code.startswith(" "), source
            if FILES[name].name.endswith(".pda"):
                assert of_kind(line, "effect") == re.findall(r"\b(?:keep|pop|push)\b", code), source
            elif "{" not in code:
                assert ",".join(of_kind(line, "move")) in code.split(), source
                assert of_kind(line, "state", "bracket")[-1] in (code.split()[-1], ")"), source


def test_the_extension_names_the_grammar_and_both_kinds_of_file():
    contributes = json.loads((EDITORS / "package.json").read_text(encoding="utf-8"))["contributes"]
    (language,), (entry,) = contributes["languages"], contributes["grammars"]
    grammar = json.loads((EDITORS / entry["path"]).read_text(encoding="utf-8"))
    assert (entry["language"], entry["scopeName"]) == (language["id"], grammar["scopeName"])
    assert language["extensions"] == [f".{suffix}" for suffix in grammar["fileTypes"]] == [".tm", ".pda"]
