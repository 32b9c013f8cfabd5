"""Runs count the author's steps, and name the author's states and transitions, on every target."""

import json
import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

import tmnn
from tmnn.machine.translations import to_guessing
from tmnn.model.lowering import Lowering


def jflap(kind, final, *transitions):
    """A JFLAP file. A transition is `from to read`, or `from to read pop push`, with `-` for nothing."""
    rows = [[part.strip("-") for part in each.split()] for each in transitions]
    text = f"<structure><type>{kind}</type><automaton>"
    for state in sorted({state for row in rows for state in row[:2]}):
        flags = "<initial/>" * (state == "0") + "<final/>" * (state in final)
        text += f'<state id="{state}" name="q{state}"><x>{state}0.5</x><y>7</y>{flags}</state>'
    tags = ["from", "to", "read", *(["transout"] if kind == "mealy" else ["pop", "push"])]
    for row in rows:
        fields = "".join(f"<{tag}>{part}</{tag}>" for tag, part in zip(tags, row, strict=False))
        text += f"<transition>{fields}</transition>"
    return text + "</automaton></structure>"


SOURCES = {
    "long.pda": """stacks: left input
accept: done
go *,a -> push x push y push z, pop go
go *,_ -> keep, keep done
""",
    "strings.jff": jflap("fa", "12", "0 1 ab", "1 2 [c-d]", "2 0 abc"),
    "nfa.jff": jflap("fa", "2", "0 0 a", "0 0 b", "0 1 a", "1 2 b"),
    "dpda.jff": jflap("pda", "2", "0 0 a - AAA", "0 1 bb AA -", "1 1 b A -", "1 2 - Z Z"),
    "guess.jff": jflap(
        "pda", "2", "0 1 - Z SZ", "1 1 - S aSb", "1 1 - S -", "1 1 a a -", "1 1 b b -", "1 2 - Z -"
    ),
    "sum.cfg": "Sum -> Sum + n | n\n",
    "mealy.jff": jflap("mealy", "", "0 1 a xyz", "1 0 b -"),
}
# The verdict, the last state and the steps, worked out on the automaton as it is written above.
RUNS = [
    ("long.pda", "aa", "accept", "done", 3),
    ("strings.jff", "ab", "accept", "q1", 1),
    ("strings.jff", "abd", "accept", "q2", 2),
    ("strings.jff", "abcab", "reject", "q2", 2),
    ("nfa.jff", "bab", "accept", "{q0,q2}", 3),
    ("dpda.jff", "abbb", "accept", "q2", 4),
    ("dpda.jff", "aba", "reject", "q0", 1),
    ("guess.jff", "ab", "accept", "q2", 6),
    ("sum.cfg", "n+n+n", "accept", None, 3),
    ("mealy.jff", "aba", "accept", "q1", 3),
]
WAYS = {
    "direct": {"direct": True},
    "realtime": {},
    "fast": {"engine": "fast"},
    "classic": {"target": "classic"},
    "bounded": {"target": "bounded"},
    "floats": {"target": "bounded", "dtype": "float32"},
    "universal": {"target": "universal"},
    "ntm": {"target": "ntm", "cells": 16},
    "robust": {"target": "robust", "cells": 10},
    "transformer": {"target": "transformer", "context": 256},
}
REFUSED = {
    "guess.jff": {"floats", "universal", "ntm", "robust", "transformer"},
    "sum.cfg": {"floats", "universal", "ntm", "robust", "transformer"},
    "dpda.jff": {"universal", "ntm"},
    "long.pda": {"ntm"},
    "mealy.jff": {"ntm"},
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(name):
        Path(name).write_text(SOURCES[name])
        return tmnn.load_machine(name)

    return load


@pytest.mark.parametrize(
    ("name", "way"), [(name, way) for name in SOURCES for way in WAYS if way not in REFUSED.get(name, ())]
)
def test_every_target_counts_the_authors_steps_from_its_own_file(load, name, way):
    subject = machine = load(name)
    how = dict(WAYS[way])
    if way != "direct":
        build = {key: how.pop(key) for key in ("target", "cells", "context") if key in how}
        tmnn.save_net(tmnn.compile(subject, **build), "net.npz")
        subject = tmnn.load_net("net.npz")
        assert not subject.warnings
    for _, word, verdict, state, steps in (run for run in RUNS if run[0] == name):
        result = tmnn.run(subject, word, max_steps=steps, **how)
        assert (result.verdict, result.steps) == (verdict, steps)
        assert result.state == (None if way == "universal" else state)
        short, direct = (
            tmnn.run(each, word, max_steps=steps - 1, **keywords)
            for each, keywords in [(subject, how), (machine, {"direct": True})]
        )
        assert (short.verdict, short.steps, short.tapes) == ("limit", steps - 1, direct.tapes)
        if way != "floats":
            assert [row.step for row in tmnn.trace(subject, word, **how)] == list(range(steps + 1))


@pytest.mark.parametrize("how", [{"direct": True}, {"engine": "fast"}])
def test_the_kernel_counts_the_authors_steps(load, how):
    assert tmnn.run(load("long.pda"), "a" * 9_000, **how).steps == 9_001
    result = tmnn.run(load("strings.jff"), "abcabc" * 4_000, max_steps=10_000, **how)
    assert (result.verdict, result.state, result.steps) == ("limit", "q1", 10_000)


def test_pytorch_counts_the_authors_steps(load):
    pytest.importorskip("torch")
    for target in ("bounded", "robust"):
        module = tmnn.to_torch(tmnn.compile(load("strings.jff"), target=target))
        results = module(["abd"]).results() if target == "bounded" else module.run(["abd"])
        assert (results[0].state, results[0].steps) == ("q2", 2)


def table(cli, name, word, *options):
    return [
        line.split() for line in cli("trace", name, "--input", word, "--direct", *options).out.splitlines()
    ]


def test_a_pushdown_automaton_shows_its_input_its_stack_and_its_transitions(cli, load):
    load("guess.jff")
    assert table(cli, "guess.jff", "ab")[:4] == [
        line.split()
        for line in [
            "step state input stack rule",
            "0 q0 ab Z q0 → q1: λ, Z ; SZ",
            "1 q1 ab SZ q1 → q1: λ, S ; aSb",
            "2 q1 ab aSbZ q1 → q1: a, a ; λ",
        ]
    ]
    assert table(cli, "guess.jff", "ab")[-1] == ["6", "q2", "λ", "λ"]
    assert table(cli, "guess.jff", "ab", "--guesses", "1")[-1] == ["3", "q1", "b", "SbZ"]


@pytest.mark.parametrize("seed", range(4))
def test_each_row_of_a_random_automaton_follows_from_the_last_by_its_transition(tmp_path, seed):
    chance, steps = Random(seed), 0
    parts = ["01", "012", ["-", "a", "a", "b", "ab"], ["-", "-", "A", "Z", "AZ"], ["-", "A", "AZ", "AAAZ"]]
    for _ in range(12):
        transitions = [" ".join(map(chance.choice, parts)) for _ in range(chance.randint(3, 7))]
        (path := tmp_path / "m.jff").write_text(jflap("pda", "12", "0 1 b - -", *transitions), "utf-8")
        machine = tmnn.load_machine(path)
        tape = to_guessing(machine).guesses
        for word in ("b", "ab", "aabb"):
            guesses = "".join(chance.choices(tape.symbols, k=6)) if tape else None
            rows = list(tmnn.trace(machine, word, guesses=guesses, last=12, direct=True))
            assert (rows[0].state, rows[0].parts) == ("q0", {"input": word, "stack": "Z"})
            for row, after in pairwise(rows):
                state, following, read, pop, push = (
                    x.strip("λ") for x in re.split(" → |: |, | ; ", row.rule.text)
                )
                assert (row.state, after.state) == (state, following)
                assert row.parts["input"] == read + after.parts["input"]
                assert row.parts["stack"].startswith(pop)
                assert after.parts["stack"] == push + row.parts["stack"][len(pop) :]
                steps += 1
    assert steps > 20


def test_a_finite_automaton_shows_its_set_of_states_and_every_transition_taken(load):
    rows = [(row.state, row.rule and row.rule.text) for row in tmnn.trace(load("nfa.jff"), "ab")]
    assert rows == [
        ("q0", "q0 → q0: a; q0 → q1: a"),
        ("{q0,q1}", "q0 → q0: b; q1 → q2: b"),
        ("{q0,q2}", None),
    ]


def test_a_grammar_shows_its_derivation(load):
    rows = [
        (row.parts["derivation"], row.rule and row.rule.text) for row in tmnn.trace(load("sum.cfg"), "n+n")
    ]
    assert rows == [("Sum", "Sum → Sum + n"), ("Sum + n", "Sum → n"), ("n + n", None)]


def test_matching_a_long_word_is_one_step_of_a_grammar(tmp_path):
    (path := tmp_path / "tail.cfg").write_text("S -> a S b | c")
    result = tmnn.run(tmnn.load_machine(path), "a" * 60 + "c" + "b" * 60, max_steps=61)
    assert (result.verdict, result.steps) == ("accept", 61)


def test_an_expression_names_the_transition_for_a_symbol_that_it_does_not_name():
    assert [row.rule and row.rule.text for row in tmnn.trace(tmnn.load_machine("regex:a."), "ax")] == [
        "q0 → q1: a",
        "q1 → q2: .",
        None,
    ]


def test_a_net_that_shows_no_state_still_gets_its_rules_from_the_source(load):
    rows = tmnn.trace(load("mealy.jff"), "aba", first=1, target="universal")
    assert [(row.rule and row.rule.text, row.parts["output"]) for row in rows] == [
        ("q1 → q0: b / λ", "xyz"),
        ("q0 → q1: a / xyz", "xyz"),
        (None, "xyzxyz"),
    ]


def test_a_row_has_its_rule_only_where_the_source_is_at_hand(cli, load):
    tmnn.save_net(tmnn.compile(load("long.pda")), "net.npz")
    with_source, alone = (
        json.loads(cli("trace", name, "--input", "a", "--json").out.splitlines()[0])
        for name in ("long.pda", "net.npz")
    )
    text = "go *,a -> push x push y push z, pop go"
    assert with_source.pop("rule") == {"text": text, "path": "long.pda", "line": 3, "where": ""}
    assert with_source == alone


def test_neurons_still_show_every_tick(load):
    ticks = [tick for tick, _ in tmnn.trace_neurons(load("dpda.jff"), "abbb")]
    assert ticks == list(range(tmnn.run(load("dpda.jff"), "abbb").ticks + 1))


def test_a_recording_counts_the_authors_steps_and_labels_every_rule(load):
    arrays = tmnn.record(load("long.pda"), ["aa"])
    assert arrays["step"].max() == 3 == arrays["begins_step"].sum() - 1
    assert [rule for rule in arrays["rule"][2:] if rule >= 0] == [0, 1, 2, 0, 1, 2, 3]


def test_the_original_has_the_positions_and_the_transitions_as_drawn(load):
    machine = load("strings.jff")
    original = machine.original
    assert list(machine.positions.values()) == [0.5 + 7j, 10.5 + 7j, 20.5 + 7j]
    assert [each[:3] for each in original.transitions] == [
        ("q0", "q1", "ab"),
        ("q1", "q2", "[c-d]"),
        ("q2", "q0", "abc"),
    ]


@pytest.mark.parametrize("edit", [{"inner": frozenset(["accept"])}, {"names": {}}, {"longest": 1}])
def test_a_net_that_would_count_otherwise_is_not_proved(load, edit):
    machine = load("strings.jff")
    net = tmnn.compile(machine)
    assert tmnn.check(machine, net, max_length=1, random=0).result == "proved"
    edited = replace(net, annotations=replace(net.lowering, **edit).annotations())
    assert tmnn.check(machine, edited).result == "differs"


def test_a_counterexample_names_the_authors_step_state_and_transition(load):
    machine = load("dpda.jff")
    net = tmnn.compile(machine)
    found = tmnn.check(machine, net.with_bias("stack.push", 1), input="a").counterexample
    assert found.expected.configuration.state == "q0"
    neuron = next(name for name in net.names if name.startswith("rule.q0~bA"))
    found = tmnn.check(machine, net.with_bias(neuron, -9), input="abbb").counterexample
    assert (found.step, found.expected.configuration.state) == (2, "q1")
    assert found.rule.text == "q0 → q1: bb, AA ; λ"


@pytest.mark.parametrize("target", ["ntm", "robust"])
def test_a_list_of_inner_states_that_never_end_cannot_outlast_the_limit(target):
    net = tmnn.compile(machine := tmnn.load_machine("1RB1RB_0LA0LA"), target=target, cells=4)
    net.annotations.update(Lowering(frozenset("AB")).annotations())
    assert tmnn.run(net, "", max_steps=5).verdict in ("limit", "memory")
    assert tmnn.check(machine, net).result == "differs"


def test_a_decompiled_machine_is_checked_with_its_nets_steps(load):
    net = tmnn.compile(load("strings.jff"))
    report = tmnn.check(tmnn.decompile(net), net, max_length=2, random=0)
    assert (report.result, report.counts_alike) == ("proved", False)
