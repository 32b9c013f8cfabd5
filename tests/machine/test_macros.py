"""Ranges, sets, loops, expressions, routines and imports mean the plain rules that one would write out."""

import re
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tmnn
from tmnn.machine.bundled import bundled_libraries, bundled_machines
from tmnn.machine.macros.expressions import expression

SEEK = "routine seek(c, then):\n  go {c} -> * S {then}\n  go * -> * R go\n"


def errors(text, path="m.tm"):
    with pytest.raises(tmnn.TmnnError) as caught:
        tmnn.parse_machine(text, path)
    return [fault for fault in caught.value.diagnostics if fault.severity == "error"]


def output(text, word):
    return tmnn.run(tmnn.parse_machine(text), word, direct=True).output


@pytest.mark.parametrize(
    ("short", "plain"),
    [
        ("q a..c|x -> * R q", "q a|b|c|x -> * R q"),
        ("q *!a..c -> * R q", "q *!a|b|c -> * R q"),
        ("q ' '..'#' -> * R q", "q ' '|!|'\"'|'#' -> * R q"),
        ("q ...0 -> * R q", "q .|/|0 -> * R q"),
        ("q α..γ,0..1 -> *,* R,R q", "q α|β|γ,0|1 -> *,* R,R q"),
        ("q both -> * R q\nset both: ab | 0\nset ab: a..b", "q a|b|0 -> * R q"),
        ("set ab: a|b\ninput: ab|0..1, x\nq * -> * R q", "input: a b 0 1 x\nq * -> * R q"),
        ("symbols: x..z\nq * -> * R q", "symbols: x y z\nq * -> * R q"),
        ("set letter: a\nfor letters in letter:\n q {letters} -> * R q", "q a -> * R q"),
        ("for c in b|a:\n q {c} -> {c} R s{c}", "q b -> b R sb\nq a -> a R sa"),
        (
            "for a in 0|1, b in 0|1 if a != b:\n q{a} {b} -> {a} {L if a else R} q{b}",
            "q0 1 -> 0 R q1\nq1 0 -> 1 L q0",
        ),
        (
            "for a in 0..1:\n  for b in 0..{a}:\n    q{a} {b} -> * R q1\n  q{a} x -> * R q1\nq0 y -> * S z",
            "q0 0 -> * R q1\nq0 x -> * R q1\nq1 0 -> * R q1\nq1 1 -> * R q1\nq1 x -> * R q1\nq0 y -> * S z",
        ),
        ("for c in '#'|'*'|',':\n q {c} -> {c} R q", "q '#' -> '#' R q\nq '*' -> '*' R q\nq ',' -> ',' R q"),
        ("for c in a:\n q '{' -> '}' R q\n q {c} -> {':'} R q", "q { -> } R q\nq a -> ':' R q"),
        ("for c in 1:\n p({c}, {c + 9}) a -> * R p(1,10)", '"p(1,10)" a -> * R "p(1,10)"'),
        ('for c in a:\n "at {c}" a -> * R "at {c}"', '"at a" a -> * R "at a"'),
        (
            f"start: seek(x, done)\n{SEEK}",
            '"seek(x,done)" x -> * S done\n"seek(x,done)" * -> * R "seek(x,done)"',
        ),
        (
            "stacks: in, work\ninput: a..b, c\nfor c in a|b:\n q {c},* -> pop, push {c} q",
            "stacks: in, work\ninput: a b c\nq a,* -> pop, push a q\nq b,* -> pop, push b q",
        ),
        (
            "stacks: in\nstart: drop(a, done)\nroutine drop(c, then):\n q {c} -> pop q\n q * -> keep {then}",
            'stacks: in\n"drop(a,done)" a -> pop "drop(a,done)"\n"drop(a,done)" * -> keep done',
        ),
    ],
)
def test_expands_to_the_plain_rules(short, plain):
    assert tmnn.parse_machine(short) == tmnn.parse_machine(plain)


@pytest.mark.parametrize(
    ("text", "states", "symbols"),
    [
        ("for a -> b R set\nset a -> b R import\nimport a -> b R routine", "for set import routine", "ab"),
        ("{q} { -> } R q{1+1}", "{q} q{1+1}", "{}"),
        ("q . -> . R a..z\n    a..z . -> . R f(x)", "q a..z f(x)", "."),
        ("f( ( -> ) R )", "f( )", "()"),
        ("stacks: in\ninput: a, b\nstart: for,\nfor a -> pop in", "for in", "ab"),
    ],
)
def test_a_plain_file_has_no_keywords_and_no_expressions(text, states, symbols):
    machine = tmnn.parse_machine(text)
    assert (machine.states, machine.alphabet) == (tuple(states.split()), ("_", *symbols))


@pytest.mark.parametrize("name", bundled_machines())
def test_the_emitted_rules_are_plain_and_read_back(cli, name):
    machine = tmnn.load_machine(name)
    text = cli("compile", name, "--emit", "pda" if isinstance(machine, tmnn.Pda) else "tm").out
    assert tmnn.parse_machine(text) == machine
    assert not re.search(r"^\s|^(for|set|import|routine) .*[:\"]$", text.replace("\n\n", "\n"), re.MULTILINE)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("    ", "\t"),
        lambda text: text.replace("\n", "  \n\n# note\n"),
        lambda text: re.sub(r"(?m)^(for|import|set) | in ", lambda word: word[0].upper(), text),
        lambda text: text.replace("\n", "\n  ").rstrip(),
    ],
)
@pytest.mark.parametrize("name", ["reverse", "decimal-addition"])
def test_a_file_as_people_save_it(name, saved):
    text = bundled_machines()[name].read_text(encoding="utf-8")
    assert tmnn.parse_machine(saved(text)) == tmnn.load_machine(name)


def _binary(operands):
    signs = st.sampled_from(["+", "-", "*", "//", "%", "==", "!=", "<", "<=", ">", ">="])
    return st.one_of(
        st.builds("{} {} {}".format, operands, signs, operands),
        st.builds("(-{})".format, operands),
        st.builds("({} if {} else {})".format, operands, operands, operands),
        st.builds("(not {})".format, operands),
        st.builds("({} > 0 {} {} > 0)".format, operands, st.sampled_from(["and", "or"]), operands),
    )


@given(st.recursive(st.sampled_from(["a", "b", "0", "3", "17"]), _binary, max_leaves=8), st.integers(0, 9))
def test_arithmetic_agrees_with_pythons(text, a):
    try:
        expected = eval(text, {"a": a, "b": 7})
    except ZeroDivisionError:
        with pytest.raises(tmnn.TmnnError, match="divides by zero"):
            expression(text)({"a": str(a), "b": "7"})
    else:
        assert int(expression(text)({"a": str(a), "b": "7"})) == expected


def test_a_routine_is_made_once_for_each_list_of_arguments_and_costs_no_step():
    machine = tmnn.parse_machine(f"q a -> * R seek(x, seek(y, end))\nq b -> * R seek(y,end)\n{SEEK}")
    assert machine.states == ("q", "seek(x,seek(y,end))", "seek(y,end)", "end")
    assert tmnn.run(machine, "axy").steps == 4


def test_a_routines_states_are_its_own_and_a_state_passed_to_it_is_the_callers():
    text = """
        start: outer()
        routine outer():
            first a -> 1 R inner(go)
            go a -> 3 R last
        routine inner(then):
            first a -> 2 R go
            go a -> 2 R {then}
        go a -> ! R wrong
        last a -> 4 R end
    """
    assert output(text, "aaaaa") == "12234"


def test_a_routine_may_call_itself_while_its_arguments_repeat():
    text = "start: count(0)\nroutine count(n):\n go a -> _ R count({(n + 1) % 7})\n go _ -> {n} S done"
    assert output(text, "a" * 24) == "3"


EFFECTS = st.tuples(st.booleans(), st.lists(st.sampled_from(["x", "y", "p.top", "q.top"])))


@given(st.tuples(EFFECTS, EFFECTS))
def test_a_long_push_pushes_each_symbol_in_order(effects):
    written = [" ".join(["pop"] * pop + [f"push {item}" for item in push]) or "keep" for pop, push in effects]
    pda = tmnn.parse_machine(f"stacks: p, q\nsymbols: b d\ngo a,c -> {', '.join(written)} done")
    pushed = [[{"p.top": "a", "q.top": "c"}.get(item, item) for item in push] for _, push in effects]
    expected = ["".join(pushed[at][::-1]) + was[effects[at][0] :] for at, was in enumerate(["ab", "cd"])]
    result = tmnn.run(pda, "ab", tapes={2: "cd"}, direct=True)
    assert (result.state, list(result.tapes)) == ("done", expected)


def test_long_pushes_keep_the_order_of_overlapping_rules_and_are_proved():
    pda = tmnn.parse_machine("stacks: s\ngo a -> pop push 3 push 2 push 1 end\ngo * -> push 5 push 4 end")
    assert [result.output for result in tmnn.run_each(pda, ["a", "1"])] == ["123", "451"]
    assert tmnn.check(pda).result == "proved"


@pytest.mark.parametrize(
    ("text", "marked", "message"),
    [
        ("q z..a -> * R q", "z..a", "runs backwards"),
        ("q 1..10 -> * R q", "1..10", "is not a range"),
        ("q !..\U0010ffff -> * R q", "!..\U0010ffff", "limit"),
        ("set letter: a..z\nq leter -> * R q", "leter", "no set `leter`"),
        ("set a: b|c\nq a -> * R q", "a:", "two characters or more"),
        ("set aa: bb\nset bb: aa\nq a -> * R q", "aa", "holds itself"),
        ("set aa: a\nset aa: b\nq a -> * R q", "aa:", "defined twice"),
        ("for c in a..z\n q {c} -> * R q", "", "ends too early"),
        ("for c in a:\nq a -> * R q", "c in a", "no rules"),
        ("for c in a:\n accept: q", "accept: q", "only rules and loops"),
        ("for c in a, c in b:\n q a -> * R q", "c", "already a variable"),
        ("for c in a:\n q {d} -> * R q", "{d}", "no variable `d`"),
        ("for c in a:\n q a -> {c + 1} R q", "{c + 1}", "`a` is not a number"),
        ("for c in a:\n q a -> {c +} R q", "{c +}", "not an expression"),
        ("for c in a:\n q a -> {len(c)} R q", "{len(c)}", "no function `len`"),
        ("for c in a:\n q a -> {chr(10)} R q", "{chr(10)}", "not the code point of a symbol"),
        ("for c in a:\n q a -> * {c} q", "{c}", "`a` is not a move"),
        ("for c in 0 if 1 // c:\n q a -> * R q", "1 // c", "divides by zero"),
        ("for c in a:\n\tq a -> * R q\n\tfor d in a:\n    q b -> * R q", "    ", "tabs and spaces"),
        (f"q a -> * R seek(x)\n{SEEK}", "seek(x)", "takes 2 arguments, not 1"),
        ("q a -> * R idle()\nroutine idle():", "idle()", "has no rules"),
        ('import "nowhere.tm"\nq a -> * R q', '"nowhere.tm"', "no file `nowhere.tm`"),
        ("for c in 9:\n q a -> * R q{" + "9" * 300 + "}", "q{" + "9" * 300 + "}", "limit"),
        ("start: f(9)\nroutine f(n):\n q a -> * R f({n * n})", "f({n * n})", "limit"),
        ("start: f(0)\nroutine f(n):\n q a -> * R f({n + 1})", "f({n + 1})", "limit"),
        ("start: f(a)\nroutine f(n):\n q a -> * R f(f({n}))", "f(f({n}))", "limit"),
        ("for a in a..z, b in a..z, c in a..z, d in a..z, e in a..z if 0:\n q a -> * R q", "e", "limit"),
        ("for a in a..z, b in a..z, c in a..z, d in a..z:\n q{a}{b}{c} {d} -> * R q", "q{a}{b}{c}", "limit"),
    ],
)
def test_a_fault_is_refused_at_its_place(text, marked, message):
    (fault,) = errors(text)
    span = fault.span
    assert span.text[span.column - 1 :][: span.width] == marked
    assert message in fault.message


@pytest.mark.parametrize(
    ("rules", "hint"),
    [
        (f"q a -> * R sek(x, q)\n{SEEK}", "did you mean `seek`?"),
        (f"q a -> * R seek(x, sek(y, q))\n{SEEK}", "did you mean `seek`?"),
        (f"q a -> * R seek\n{SEEK}", "a call has brackets, as in `seek(…)`"),
        ("q a -> * R seek(x, q)", "define or import `seek`, or write the state in double quotes"),
        ('q a -> * R "seek(x,q)"\nq b -> * R seek(x)', None),
        (f"q a -> * R seek(x, done(1))\n{SEEK}", None),
    ],
)
def test_a_call_that_misses_its_routine_gets_a_warning(rules, hint):
    assert [warning.hint for warning in tmnn.parse_machine(rules).warnings] == [hint] * bool(hint)


def test_a_fault_is_shown_once_with_its_variables_and_calls():
    text = "q a -> * R f(2)\nroutine f(n):\n go a -> * R g({n * 2})\n"
    text += "routine g(m):\n for d in 0..9:\n  go {d} -> {d * m} R go"
    (fault,) = errors(text)
    assert str(fault.span) == "m.tm:6:13"
    assert "where: m = 4, d = 3; in g(4), called at m.tm:3; in f(2), called at m.tm:1" in str(fault)


def test_a_conflict_names_both_turns():
    (fault,) = errors("for d in 0..2:\n q {d % 2} -> {d} R q")
    assert (fault.span.context, fault.other.context) == ("d = 2", "d = 0")


class TestImports:
    @pytest.fixture(autouse=True)
    def files(self, cli):
        Path("work/lib").mkdir(parents=True)
        Path("work/lib/sets.tm").write_bytes(b"\xef\xbb\xbfset some: a..b\r\nignored a -> * R ignored\r\n")
        skip = 'import "sets.tm"\nroutine skip(then):\n go some -> x R go\n go * -> * S {then}\n'
        Path("work/lib/skip.tm").write_text(skip)
        machine = 'import "lib/skip.tm"\nset some: c\nstart: skip(rest)\nrest some -> y R rest\n'
        Path("work/m.tm").write_text(machine)

    def test_a_path_is_relative_to_its_file_and_a_routine_keeps_its_own_files_sets(self, cli):
        assert cli("run", "work/m.tm", "--input", "abcc", "--strict")[:2] == (0, "xxyy\n")

    def test_a_file_beats_the_library_except_for_a_bundled_machine(self, cli):
        Path("tools").write_text("set letter: q")
        assert tmnn.parse_machine('import "tools"\ngo letter -> * R go').alphabet == ("_", "q")
        assert cli("run", "reverse", "--input", "abc").out == "cba\n"

    def test_a_cycle_is_refused_where_it_closes(self, cli):
        Path("work/lib/sets.tm").write_text('\nimport "../m.tm"')
        code, _, err = cli("run", "work/m.tm")
        assert code == 2
        assert err.startswith(f"{Path('work/lib/sets.tm')}:2:8: error: these imports go round")

    def test_one_name_from_two_files_is_refused_where_it_is_used(self):
        Path("other.tm").write_text("set some: z")
        imports = 'import "other.tm"\nimport "work/lib/sets.tm"\n'
        assert "both define the set `some`" in errors(imports + "q some -> * R q")[0].message
        assert tmnn.parse_machine(imports.replace("other.tm", "work/lib/skip.tm") + "q some -> * R q")

    def test_a_trace_points_at_the_lines_that_were_written(self, cli):
        rules = [step["rule"] for step in cli("trace", "work/m.tm", "--input", "ac", "--json").lines]
        where = "then = rest; in skip(rest), called at work/m.tm:3"
        inner = {"path": str(Path("work/lib/skip.tm")), "where": where}
        outer = {"path": "work/m.tm", "line": 4, "where": ""}
        texts = [rule.pop("text") for rule in rules[:-1]]
        assert texts[0] == "skip(rest) a|b -> x R skip(rest)"
        assert rules == [{**inner, "line": 3}, {**inner, "line": 4}, outer, None]
        assert f"skip.tm:3, where {where}\n" in cli("trace", "work/m.tm", "--input", "ac").out

    def test_a_counterexample_points_there_too(self, cli):
        cli("compile", "work/m.tm", "-o", "old.npz", "--symbols", "z")
        library = Path("work/lib/skip.tm")
        library.write_text(library.read_text().replace("-> x", "-> z"))
        Path("work/m.tm").write_text(Path("work/m.tm").read_text() + "symbols: x\n")
        assert (
            "skip.tm:3, where then = rest; in skip(rest), called at"
            in cli("check", "work/m.tm", "old.npz").out
        )
        found = cli("check", "work/m.tm", "old.npz", "--json").json["counterexample"]
        assert (found["path"], found["line"], found["where"][:11]) == (str(library), 3, "then = rest")


def call_tool(call, word, head=0):
    """The state, and the tape with a `^` before the head."""
    machine = tmnn.parse_machine(f'import "tools"\nstart: {call}\nsymbols: a..c')
    *_, step = tmnn.trace(machine, word, head=head)
    return step.state, f"{step.stacks[0][::-1].lstrip('_')}^{step.stacks[1].rstrip('_')}"


@pytest.mark.parametrize(
    ("call", "word", "head", "tape"),
    [
        ("seek(b, R, end)", "aabab", 0, "aa^bab"),
        ("seek(_, L, end)", "aab", 2, "^_aab"),
        ("erase(R, end)", "abc_a", 1, "a__^_a"),
        ("shift(a, c, R, -, end)", "abc", 1, "a-bc^"),
        ("shift(a, c, L, -, end)", "abc", 1, "^_ab-c"),
        ("shift(a, c, R, -, end)", "", 0, "-^"),
        ("copy(a, c, end)", "abc", 0, "abc^_abc"),
        ("copy(a, c, end)", "", 0, "^"),
    ],
)
def test_the_library(call, word, head, tape):
    assert call_tool(call, word, head) == ("end", tape)


def test_the_library_compares_words():
    machine = tmnn.parse_machine('import "tools"\nstart: compare(a, b, x, same, different)')
    words = ["".join(word) for length in range(4) for word in product("ab", repeat=length)]
    pairs = list(product(words, repeat=2))
    states = [result.state for result in tmnn.run_each(machine, map("_".join, pairs))]
    assert states == ["same" if one == other else "different" for one, other in pairs]


def test_the_library_has_what_the_manual_lists():
    pages = "".join(
        page.read_text(encoding="utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md")
    )
    table = pages.partition("| Routine |")[2].partition("\n\n")[0]
    listed = re.findall(r"(?m)^\| `(.*?)` \|", table)
    assert listed == re.findall(r"(?m)^routine (.*):", bundled_libraries()["tools"].read_text())
