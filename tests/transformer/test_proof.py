"""The proof goes through for what the compiler makes, and never for weights that go wrong."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from benchmarks.decoding import deterministic_machines
from tests import strategies
from tmnn.checking.provable import Deadline, UnprovedError
from tmnn.transformer.gpt2 import Decoder, Gpt2, gelu
from tmnn.transformer.proof import rounding
from tmnn.transformer.proof.intervals import Boxes, Residuals, TableSum
from tmnn.transformer.proof.theorem import prove
from tmnn.transformer.vocabulary import RUN

INCREMENT = tmnn.load_machine("increment")
TARGET = "--target", "transformer"


def compiled(machine=INCREMENT, context=48):
    return tmnn.compile(machine, target="transformer", context=context)


def edited(model, edit):
    parameters = {name: array.copy() for name, array in model.gpt.parameters.items()}
    edit(parameters)
    return type(model)(Gpt2(model.gpt.shape, parameters), model.vocabulary, model.stream)


def mutants(model, count, least_exponent=-4):
    chance = np.random.default_rng(0)

    def mutate(parameters):
        array = parameters[chance.choice(list(parameters))].reshape(-1)
        size, places = 10 ** chance.uniform(least_exponent, 1), np.flatnonzero(array)
        match chance.integers(4) if places.size else 0:
            case 0:
                array[chance.integers(array.size)] += size * chance.choice([-1, 1])
            case 1:
                array += chance.normal(0, size / 100, array.size)
            case 2:
                array[chance.choice(places)] *= 1 + size * chance.choice([-1, 1])
            case 3:
                array[chance.choice(places)] = 0

    return (edited(model, mutate) for _ in range(count))


def proved_margin(machine, model):
    """The proof alone, with no test before it to catch a fault."""
    try:
        return prove(machine, model.gpt, model.vocabulary, Deadline(60)).decoding.margin
    except UnprovedError:
        return None


def transcripts(model, starts):
    runs = list(map(model.start, starts))
    for run in runs:
        run.finish(10**6)
    return [run.tokens for run in runs]


def logits_after(gpt, tokens):
    return gpt.normed("ln_f", Decoder(gpt).feed(tokens)[-1].stream) @ gpt.parameters["wte.weight"].T


def least_margin(model, transcripts):
    """Over these right transcripts, in float32. It is negative if the model departs from one."""
    margins = []
    for tokens in transcripts:
        start = tokens.index(RUN)
        for logits, following in zip(
            logits_after(model.gpt, tokens)[start:], tokens[start + 1 :], strict=False
        ):
            margins.append(logits[following] - np.delete(logits, following).max())
    return np.min(margins)


@pytest.mark.parametrize("name", deterministic_machines())
def test_every_bundled_machine_is_proved(name):
    machine = tmnn.load_machine(name)
    assert proved_margin(machine, compiled(machine, 200 if machine.advice else 40)) > 20


@settings(max_examples=12)
@given(strategies.machines() | strategies.pdas(), st.integers(16, 70))
def test_a_random_machine_is_proved(machine, context):
    assert proved_margin(machine, compiled(machine, context)) > 20


@pytest.mark.parametrize("context", [256, pytest.param(4096, marks=pytest.mark.slow)])
def test_check_reports_the_bounds(cli, context):
    fields = cli("check", "bb5", *TARGET, "--context", context, "--max-steps", 20, "--json").json
    assert (fields["result"], fields["context"]) == ("proved", context)
    assert (40 < fields["margin"] < 64, fields["leak"] < 1e-9) == (True, True)


INCREMENT_WORDS = ["", "1", "_0", "1011", "1" * 6, "0" * 30]


@pytest.mark.parametrize(
    ("name", "words", "count"),
    [
        ("increment", INCREMENT_WORDS, 16),
        pytest.param("increment", INCREMENT_WORDS, 140, marks=pytest.mark.slow),
        pytest.param("palindrome2", ["", "ab", "aa", "b"], 60, marks=pytest.mark.slow),
    ],
)
def test_a_mutant_that_is_proved_keeps_the_margin_that_was_proved(name, words, count):
    machine = tmnn.load_machine(name)
    model = compiled(machine)
    right = transcripts(model, [("", word, *[""] * (2 * machine.tapes - 2)) for word in words])

    proved = wrong = 0
    for mutant in mutants(model, count):
        claimed, seen = proved_margin(machine, mutant), least_margin(mutant, right)
        assert claimed is None or 0 < claimed <= seen
        proved, wrong = proved + (claimed is not None), wrong + (not seen > 0)
    assert min(proved, wrong) >= count // 10


def test_a_fault_at_any_one_token_or_position_stops_the_proof():
    model = compiled(context=24)
    stream, texts = model.stream, model.vocabulary.texts
    places = [
        *(("wpe.weight", position, part) for position in range(8, 24, 3) for part in ("time", "time-1")),
        *(("wte.weight", texts.index(f"⟨{cell}⟩"), "cell") for cell in (-8, -1, 0, 23)),
        *(
            ("wte.weight", texts.index(text), "keep1")
            for text in ("⟨begin⟩", "0", "<run>", "⟨7⟩", "0L:carry ")
        ),
        *(("wte.weight", texts.index("1L:done "), part) for part in ("write1", "move1", "next", "word")),
    ]
    for name, row, part in places:

        def flip(parameters, name=name, row=row, part=part):
            parameters[name][row, stream[part]] = 1 - parameters[name][row, stream[part]]

        assert proved_margin(INCREMENT, edited(model, flip)) is None, (name, row, part)


@pytest.mark.parametrize("position", [0, 11, 21, 22])
def test_a_limit_that_comes_early_or_not_at_all_stops_the_proof(position):
    def flip(parameters):
        flags = parameters["wpe.weight"][:, model.stream["at_limit"].start]
        flags[position] = 1 - flags[position]

    model = compiled(context=24)
    assert proved_margin(INCREMENT, edited(model, flip)) is None


def test_a_head_that_does_not_prefer_the_latest_writer_is_not_proved():
    def forget_time(parameters):
        parameters["h.1.ln_1.weight"][model.stream["time"]] = 0
        keys = parameters["h.1.attn.c_attn.weight"]
        keys[model.stream["zero"]] += keys[model.stream["time"]].sum(axis=0)

    model = compiled()
    with pytest.raises(UnprovedError, match="latest token"):
        prove(INCREMENT, edited(model, forget_time).gpt, model.vocabulary, Deadline(60))


def test_a_coordinate_that_overflows_stops_the_proof_although_nothing_reads_it():
    def magnify(parameters):
        parameters["h.0.ln_2.weight"][0] = 3e38

    model = edited(compiled(), magnify)
    assert (proved_margin(INCREMENT, model), tmnn.run(model, "1").verdict) == (None, "undecodable")


def test_a_fault_late_in_the_context_is_found_by_a_long_word():
    def blur(parameters):
        parameters["wpe.weight"][80, model.stream["time-1"]] = 0

    model = compiled(context=96)
    assert tmnn.check(INCREMENT, edited(model, blur)).result == "differs"


def test_a_proof_that_fails_where_no_test_does_is_undecided_with_its_reason(cli):
    def blur(parameters):
        # No run depends on what ⟨begin⟩ predicts, but the proof's bounds cover every position.
        parameters["wpe.weight"][0, model.stream["at_limit"]] = 1

    model = compiled(context=32)
    tmnn.save_net(edited(model, blur), "net.npz")
    outcome = cli("check", "increment", "net.npz")
    assert (outcome.code, outcome.out[:9]) == (3, "undecided")
    assert "may not be the greatest" in outcome.out


@pytest.mark.parametrize(
    "rules",
    ["p 0 -> 1 R p\np 1 -> 0 R q", "p 0 -> 1 R q\np 1 -> 0 R p\nq 0 -> 1 R p", "accept: p\np 0 -> 1 R q"],
)
def test_the_weights_of_another_machine_are_not_proved(rules):
    model = compiled(tmnn.parse_machine("p 0 -> 1 R q\np 1 -> 0 R p"))
    assert proved_margin(tmnn.parse_machine(rules), model) is None
    assert tmnn.check(tmnn.parse_machine(rules), model).result == "differs"


def test_the_same_machine_in_other_rules_is_proved():
    spelled = "\n".join(f"p {a},{b} -> 1,0 R,L p" for a, b in product("01", "_01"))
    model = compiled(tmnn.parse_machine(spelled))
    assert proved_margin(tmnn.parse_machine("p 0|1,* -> 1,0 R,L p"), model) > 20


def test_a_proof_that_runs_out_of_time_is_undecided(cli):
    outcome = cli("check", "increment", *TARGET, "--context", 32, "--timeout", 0)
    assert (outcome.code, "raise --timeout" in outcome.out) == (3, True)


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([0, 1e-3, 1]))
def test_the_bounds_hold_what_float32_gives_for_dense_weights(seed, offset):
    chance, width = np.random.default_rng(seed), 24

    def floats(*shape, scale=1.0):
        return chance.normal(0, scale, shape).astype(np.float32)

    tokens, places = floats(5, width) + np.float32(offset), floats(4, width)
    places[:, :2] = np.float32([1, -1]) * (anchor := 10 ** chance.uniform(1.5, 5))
    norm = floats(width, scale=anchor), floats(width)
    first, second = (floats(width, 16, scale=0.1), floats(16)), (floats(16, width), floats(width))
    if seed % 2:  # With no choice left, the bounds are only as wide as the rounding.
        tokens, places = tokens[:1], places[:1]
    tables = TableSum.of(Boxes.exactly(tokens), "token"), TableSum.of(Boxes.exactly(places), "place")
    x = rounding.stored(Residuals.plus(*map(Residuals.of, tables)))
    bounds = rounding.mlp(x, norm, first, second).by("token")
    alone = rounding.normed_rows(x, "token", norm, np.arange(width))
    for (row, token), place in product(enumerate(tokens), places):
        centred = token + place - (token + place).mean()
        normed = centred / np.sqrt((centred * centred).mean() + np.float32(1e-5)) * norm[0] + norm[1]
        found = gelu(normed @ first[0] + first[1]) @ second[0] + second[1]
        assert found.dtype == np.float32
        assert (np.abs(found - bounds.middle[row]) <= bounds.radius[row]).all()
        assert (np.abs(normed - alone.middle[row]) <= alone.radius[row]).all()
