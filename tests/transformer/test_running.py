"""A compiled transformer runs its machine in numpy, and its file is read with care."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests import strategies
from tests.test_released import digest_of

TARGET = "--target", "transformer"


def compiled(machine, context=128):
    machine = tmnn.load_machine(machine) if isinstance(machine, str) else machine
    return tmnn.compile(machine, target="transformer", context=context)


def essence(result):
    return result.verdict, result.state, result.steps, result.tapes, result.advice_digits


@settings(max_examples=25)
@given(strategies.machines() | strategies.pdas(), st.data())
def test_a_random_machine_runs_from_any_tapes_and_head(machine, data):
    tapes = {tape + 1: data.draw(strategies.words(machine, 3)) for tape in range(machine.tapes)}
    start = {"tapes": tapes, "head": data.draw(st.integers(0, 4)), "max_steps": 8}
    result = tmnn.run(compiled(machine, 400), **start)
    assert essence(result) == essence(tmnn.run(machine, direct=True, **start))


def test_the_busy_beaver_has_under_3_million_parameters_in_2_layers(cli):
    facts = cli("inspect", "bb5", *TARGET, "--json").json
    assert (facts["context"], facts["layers"], facts["heads"]) == (4096, 2, 1)
    assert facts["parameters"] < 3_000_000
    assert "time-1" in cli("inspect", "bb5", *TARGET, "--context", 16).out


def test_a_trace_is_the_machine_s(cli):
    def rows(*options):
        lines = cli("trace", "addition3", "--input", "11+1", "--json", *options).lines
        return [(line["step"], line["state"], line["stacks"]) for line in lines]

    assert rows(*TARGET, "--context", 128) == rows("--direct") != []


@pytest.mark.parametrize("move", "LR")
def test_a_head_that_runs_away_fills_the_context_and_never_wraps(cli, move):
    outcome = cli("run", "-", *TARGET, "--context", 64, "--json", stdin=f"p _ -> 1 {move} p")
    assert (outcome.code, outcome.json["verdict"], outcome.json["ticks"]) == (3, "limit", 64)
    assert outcome.json["output"] == "1" * outcome.json["steps"] == "1" * 30
    assert "compile with a larger --context" in outcome.err


def test_a_run_gets_its_verdict_only_if_it_ends_before_the_last_token():
    results = {context: tmnn.run(compiled("increment", context), "1011") for context in (16, 25, 38, 39)}
    assert [result.verdict for result in results.values()] == ["limit", "limit", "limit", "accept"]
    assert ["before the tape is printed" in results[n].error for n in (16, 25, 38)] == [False, True, True]
    too_long = tmnn.run(compiled("increment", 16), "1" * 13)
    assert (too_long.verdict, too_long.output) == ("limit", None)


@pytest.mark.parametrize(("name", "word"), [("increment", "11"), ("palindrome2", "a"), ("brackets", "()")])
def test_wherever_the_context_ends_its_last_token_is_limit(name, word):
    def transcript(context):
        model = compiled(name, context)
        run = model.start(("", word, *[""] * (2 * model.tapes - 2)))
        return run.finish(100).verdict, [model.vocabulary.texts[token] for token in run.tokens]

    _, whole = transcript(200)
    for context in {*range(16, 22), *range(len(whole) - 8, len(whole) + 1)} - {*range(16)}:
        assert transcript(context) == ("limit", [*whole[: context - 1], "<limit>"])
    assert transcript(len(whole) + 1) == ("accept", whole)


@pytest.mark.parametrize(("position", "message"), [(10, "while the context has room"), (30, "belongs")])
def test_a_limit_that_comes_early_or_not_at_all_is_a_fault(position, message):
    model = compiled("bb5", 32)
    flags = model.gpt.parameters["wpe.weight"][:, model.stream["at_limit"].start]
    flags[position] = 1 - flags[position]
    result = tmnn.run(model)
    assert (result.verdict, message in result.error) == ("undecodable", True)


def test_a_stored_model_without_limit_gives_no_cut_tape_as_an_answer(cli, samples):
    stored = tmnn.load_net(samples / "transformer-1.npz")
    results = [tmnn.run(stored, "1" * length) for length in range(1, 12)]
    assert {result.verdict for result in results} == {"accept", "limit"}
    for length, result in enumerate(results, 1):
        assert result.verdict == "limit" or result.output == "1" + "0" * length
    assert any("before the tape is printed" in (result.error or "") for result in results)
    assert "compile it again" in cli("export", samples / "transformer-1.npz", "--as", "hf", "-o", "hf").err


@pytest.mark.parametrize("max_steps", [0, 7, 8])
def test_the_limit_on_steps_is_the_machine_s(max_steps):
    machine = tmnn.load_machine("increment")
    result = tmnn.run(compiled(machine), "1011", max_steps=max_steps)
    assert essence(result) == essence(tmnn.run(machine, "1011", max_steps=max_steps, direct=True))


def test_advice_is_in_the_weights_or_in_the_prompt(cli):
    def answer(word, *options):
        fields = cli("run", "lookup", "--input", word, "--json", *options, stdin="0110").json
        return fields["verdict"], fields["advice_digits"]

    for word, advice in [("111", ()), ("1111", ()), ("11", ("--advice", "-")), ("11111", ("--advice", "-"))]:
        assert answer(word, *advice, *TARGET, "--context", 300) == answer(word, *advice, "--direct")
    assert "64 digits of advice takes 197 tokens" in cli("compile", "lookup", *TARGET, "--context", 99).err


def test_the_answer_needs_the_weights():
    model = compiled("increment")
    model.gpt.parameters["h.1.mlp.c_proj.weight"][:] = 0
    assert tmnn.run(model).verdict == "undecodable"


def test_an_overflow_is_reported():
    model = compiled("increment")
    model.gpt.parameters["h.0.mlp.c_proj.weight"][:] = 1e38
    assert "overflow" in tmnn.run(model, "1").error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("--context 15", "from 16 up"), ("--context 40000", "over the limit of 32,768 tokens")],
)
def test_a_context_out_of_range_is_refused(cli, arguments, message):
    outcome = cli("compile", "increment", *TARGET, *arguments.split())
    assert (outcome.code, message in outcome.err) == (2, True)


def test_a_stored_file_runs_and_is_proved(cli, samples):
    assert cli("run", samples / "transformer-1.npz", "--input", "1011")[:2] == (0, "1100\n")
    assert cli("check", samples / "fef9c7a/increment.tm", samples / "transformer-1.npz").out[:6] == "proved"


def test_a_compile_gives_the_pinned_bytes(cli):
    cli("compile", "increment", *TARGET, "--context", 48, "-o", "net.npz")
    assert digest_of("net.npz") == "0b34726e26d0d64c085ef85219e29dbf900490c4d9616442323d0503d1a6607b"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file, _: file.pop("wpe.weight"), "`wpe.weight` is missing"),
        (lambda file, _: file.update({"ln_f.weight": file["ln_f.weight"] * np.nan}), "finite"),
        (lambda file, _: file.update({"ln_f.weight": file["ln_f.weight"] * np.float64(1e99)}), "too large"),
        (lambda file, _: file["meta"].update(format=2), "upgrade tmnn"),
        (lambda _, notation: notation.update(context=49), "has the shape"),
        (lambda _, notation: notation.update(alphabet=["_", "_"]), "different symbols"),
        (lambda _, notation: notation["words"].reverse(), "the words of a prompt"),
        (lambda _, notation: notation["words"].append(notation["words"][-1]), "the same text"),
        (lambda _, notation: notation["words"][-1].update(moves="LL"), "for each column"),
        (lambda _, notation: notation["words"][-1].update(writes=["x"]), "is not one of"),
        (lambda _, notation: notation["words"][-1].update(next=None), "leads to no state"),
    ],
)
def test_a_damaged_file_is_refused(cli, samples, edit, message):
    with np.load(samples / "transformer-1.npz") as archive:
        file = {**archive, "meta": json.loads(archive["meta"].item())}
    edit(file, file["meta"]["vocabulary"])
    np.savez("net.npz", **file | {"meta": json.dumps(file["meta"])})
    outcome = cli("run", "net.npz", "--input", "1")
    assert (outcome.code, message in outcome.err, "net.npz" in outcome.err) == (2, True, True)


def test_the_plot_shows_a_previous_token_head_and_an_induction_head(cli):
    attention = compiled("increment").attention(("", "1011"), 100)
    ((back,), (induction,)), tokens = attention.layers, attention.tokens
    assert list(back.weights.argmax(axis=1)) == [0, *range(len(tokens) - 1)]
    first, second = np.flatnonzero(np.array(tokens) == "⟨4⟩")[:2]
    assert (induction.weights[first, 4], induction.weights[second, first + 1]) == (1, 1)

    cli("compile", "palindrome2", *TARGET, "--context", 64)
    assert cli("plot", "palindrome2.npz", "--input", "aa", "-o", "two.svg").code == 0
    assert cli("plot", "bb4", "--kind", "attention", "--context", 256, "-o", "long.svg").code == 0
    assert b"head 1: 2 tokens back" in Path("two.svg").read_bytes()
    assert b"The first 200 tokens" in Path("long.svg").read_bytes()
    refused = cli("plot", "bb2", "--kind", "attention", "--target", "classic", "-o", "no.svg")
    assert "has no attention to plot; use transformer" in refused.err
