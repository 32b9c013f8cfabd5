"""Drafts and skipped blocks save time, and change no token that any weights give."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.transformer.test_proof import edited, mutants
from tmnn.checking.provable import Deadline
from tmnn.transformer import running, scores
from tmnn.transformer.gpt2 import OVERFLOW, Decoder, gelu
from tmnn.transformer.proof.intervals import Boxes


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    """So that a short context has many blocks to skip."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scores, "BLOCK", 8)
        patch.setattr(running, "_MOST_AT_ONCE", 12)
        yield


def plain_logits(gpt, tokens):
    """GPT-2 as it is usually written, with every product worked out."""

    def linear(name, x):
        return x @ gpt.parameters[f"{name}.weight"] + gpt.parameters[f"{name}.bias"]

    def normed(name, x):
        gain, bias = gpt.module(name)
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gain + bias

    x = gpt.parameters["wte.weight"][tokens] + gpt.parameters["wpe.weight"][: len(tokens)]
    for layer in ("h.0", "h.1"):
        projected = linear(f"{layer}.attn.c_attn", normed(f"{layer}.ln_1", x))
        queries, keys, values = projected.reshape(len(x), 3, gpt.shape.heads, -1).transpose(1, 2, 0, 3)
        products = np.where(np.tri(len(x)), queries @ keys.swapaxes(1, 2) * keys.shape[2] ** -0.5, -np.inf)
        weights = np.exp(products - products.max(2, keepdims=True))
        x = x + linear(f"{layer}.attn.c_proj", np.hstack(weights / weights.sum(2, keepdims=True) @ values))
        x = x + linear(f"{layer}.mlp.c_proj", gelu(linear(f"{layer}.mlp.c_fc", normed(f"{layer}.ln_2", x))))
    return normed("ln_f", x) @ gpt.parameters["wte.weight"].T


def noisy(model, deviation):
    def shake(parameters):
        for array in parameters.values():
            array += np.random.default_rng(0).normal(0, deviation, array.shape)

    return edited(model, shake)


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(("name", "word"), [("bb4", ""), ("palindrome2", "abba"), ("brackets", "([])" * 4)])
def test_each_token_of_a_mutant_has_the_greatest_logit(name, word, soft):
    model = tmnn.compile(tmnn.load_machine(name), target="transformer", context=96, soft=soft)
    transcripts = set()
    for mutant in [*mutants(model, 8, least_exponent=0), *(noisy(model, 10.0**-n) for n in range(2, 9, 2))]:
        run = mutant.start(("", word, *[""] * (2 * model.tapes - 2)))
        prompt = len(run.tokens)
        run.finish(1000)
        logits = plain_logits(mutant.gpt, run.tokens)[prompt - 1 : -1]
        # Only where two logits all but tie may the order of adding decide.
        assert np.allclose(logits[range(len(logits)), run.tokens[prompt:]], logits.max(axis=1), rtol=1e-5)
        transcripts.add(tuple(run.tokens))
    assert len(transcripts) > 1


def test_a_model_that_changes_its_ways_late_is_followed_and_not_the_draft():
    model = tmnn.compile(tmnn.parse_machine("p _ -> 1 R p"), target="transformer", context=128)

    def misread(parameters):
        parameters["wpe.weight"][100, model.stream["read1"]] = 1

    assert (tmnn.run(model).steps, tmnn.run(edited(model, misread)).ticks) == (62, 102)


def test_a_run_takes_few_passes(monkeypatch):
    passes, feed = [], Decoder.feed
    monkeypatch.setattr(Decoder, "feed", lambda *arguments: passes.append(1) or feed(*arguments))
    result = tmnn.run(tmnn.compile(tmnn.load_machine("bb5"), target="transformer", context=1024))
    assert (result.steps, len(passes) < 1024 // 10) == (510, True)


@pytest.mark.parametrize("layer", [0, 1])
def test_a_value_that_overflows_spoils_all_later_tokens_and_no_earlier_one(layer):
    model = tmnn.compile(tmnn.load_machine("bb4"), target="transformer", context=64)
    (run := model.start(("", ""))).finish(1000)
    spare = model.gpt.shape.width - 1

    def overflow(parameters):
        parameters["wpe.weight"][20, spare] = 100
        parameters[f"h.{layer}.attn.c_attn.weight"][spare, -1] = 1e37

    gpt = edited(model, overflow).gpt
    assert gpt.choices(Decoder(gpt).feed(run.tokens)[-1].stream)[1:] == run.tokens[2:21] + [OVERFLOW] * 44


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(2, 70), st.booleans())
def test_the_best_rival_is_that_among_all_the_keys(seed, count, causal):
    chance = np.random.default_rng(seed)
    # Keys that drift, so that a block's box is tight and many are skipped
    keys, queries = chance.normal(size=(count, 3)).cumsum(axis=0), chance.normal(size=(count, 3))
    own, products = chance.integers(-1, count, count), queries @ keys.T
    is_rival = (np.tri(count, dtype=bool) | (not causal)) & (own[:, None] != range(count))
    found = Boxes.exactly(queries).best_rivals(Boxes.exactly(keys), own, Deadline(60), causal)
    assert np.allclose(found, products.max(axis=1, where=is_rival, initial=np.finfo(float).min))
