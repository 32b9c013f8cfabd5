"""transformers, TransformerLens and llama.cpp run what `export` writes, with no settings of ours."""

import re
import shutil
import subprocess
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pytest

import tmnn
from benchmarks.decoding import deterministic_machines, llama_cpp, shows, steps_of
from tests.transformer.test_proof import logits_after

RUN = "1011<run>1R:right 0R:right 1R:right 1R:right _L:carry 0L:carry 0L:carry 1L:done <accept>1100_"
# Symbols and names that mean something to a tokenizer, or look like one of the model's own tokens.
AWKWARD = r"""
accept: "<reject>"
"⟨end⟩" ' '|'*'|':'|','|'\''|'\\'|<|>|é|Ġ|語|🙂|⟩|.|0 -> * R "a b"
"a b" _ -> * S "<reject>"
"a b" * -> * R übertrag
übertrag * -> * S "⟨end⟩"
"""
AWKWARD_WORDS = ["  *:,'\\<> .", "éĠ語🙂⟩", "0", ""]

needs_llama = pytest.mark.skipif(not shutil.which("llama-server"), reason="llama.cpp is not installed")


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers")


@pytest.fixture
def export(tmp_path):
    def write(machine, name="hf", context=256):
        machine = tmnn.load_machine(machine) if isinstance(machine, str) else machine
        model = tmnn.compile(machine, target="transformer", context=context)
        tmnn.export(model, tmp_path / name, layout="hf" if name == "hf" else None)
        return str(tmp_path / name)

    return write


@pytest.fixture
def pipeline(transformers):
    def load(folder):
        run = transformers.pipeline("text-generation", model=folder)
        return lambda word: run(f"{word}<run>")[0]["generated_text"]

    return load


def test_the_pipeline_prints_the_run_the_verdict_and_the_tape(export, pipeline):
    run = pipeline(export("increment", context=512))
    assert run("1011") == RUN
    # That is more tokens than a pipeline generates by default.
    assert run("1" * 50).endswith("<accept>1" + "0" * 50 + "_")
    assert run("1x1") == "1x1<run><unknown>"


def test_a_batch_gives_each_word_its_own_run(transformers, export):
    run = transformers.pipeline("text-generation", model=export("increment"), batch_size=2)
    (short,), (long,) = run(["1<run>", "1011<run>"])
    assert (short["generated_text"].endswith("<accept>10_"), long["generated_text"]) == (True, RUN)


def call_of_the_card(folder):
    """The model card's Python, run as it stands but for the folder's name and the prompt."""
    code = Path(folder, "README.md").read_text(encoding="utf-8").split("```")[1].removeprefix("python")
    *setup, call = code.replace('"path/to/this/folder"', repr(folder)).splitlines()
    exec("\n".join(setup), names := {})
    options = re.search(r"<run>', (.*)\)\[0\]", call)[1]
    return eval(f"lambda prompt, **more: run(prompt, {options}, **more)", names)


def test_a_tape_that_does_not_fit_ends_with_limit(export, pipeline):
    folder = export("increment", context=64)
    assert pipeline(folder)("1" * 8).endswith("<accept>10000<limit>")
    # The first prompt is padded, so transformers stops it before the model's last position.
    batch = call_of_the_card(folder)(["1" * 8 + "<run>", "0" * 16 + "<run>"], batch_size=2)
    assert [text["generated_text"].endswith("<limit>") for [text] in batch] == [True, True]


@pytest.mark.usefixtures("transformers")
def test_the_call_of_the_model_card_keeps_the_spaces_in_a_tape(export):
    run = call_of_the_card(export(tmnn.parse_machine("p a|' '|.|!|?|',' -> * R p")))
    assert run("a . a ! a ? a ,<run>")[0]["generated_text"].endswith("<halt>a . a ! a ? a ,")


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=pytest.mark.slow) if "chomsky/" in n else n for n in deterministic_machines()],
)
def test_every_bundled_machine_is_right_in_transformers(export, pipeline, name):
    machine = tmnn.load_machine(name)
    words = sorted(["", *machine.alphabet, *(test.input for test in machine.tests)], key=len, reverse=True)
    results = ((word, tmnn.run(machine, word, direct=True, max_steps=25)) for word in words)
    if halting := next((each for each in results if each[1].verdict != "limit"), None):
        assert shows(pipeline(export(machine, context=512))(halting[0]), halting[1])
    else:
        steps = "".join(word for _, word in islice(steps_of(machine), 30))
        assert pipeline(export(machine, context=64))("") == f"<run>{steps}<limit>"


def test_generation_ends_with_the_context(transformers, export):
    folder = export("bb5", context=301)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    (tokens,) = model.generate(**tokenizer("<run>", return_tensors="pt"))
    wanted = chain(["⟨begin⟩", "<run>"], *islice(steps_of(tmnn.load_machine("bb5")), 150))
    assert (type(model).__name__, tokenizer.convert_ids_to_tokens(tokens)) == (
        "GPT2LMHeadModel",
        [*islice(wanted, 300), "<limit>"],
    )


def test_awkward_symbols_and_names_survive_the_tokenizer(export, pipeline):
    machine = tmnn.parse_machine(AWKWARD + "symbols: r u n ▁")
    run = pipeline(export(machine))
    for word in [*AWKWARD_WORDS, "0<run>▁"]:
        assert shows(text := run(word), tmnn.run(machine, word, direct=True)), text
        assert text.count("<accept>") + text.count("<reject>") == 1


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_folder_that_transformers_edited_and_saved_comes_back(cli, transformers, export, dtype):
    model = transformers.AutoModelForCausalLM.from_pretrained(export("increment", context=64), dtype=dtype)
    model.save_pretrained("same")
    outcome = cli("check", "increment", "same")
    assert (outcome.code, "may use `bfloat16`" in outcome.out) == (
        (3, True) if dtype == "bfloat16" else (0, False)
    )
    model.transformer.h[0].attn.c_proj.weight.data.zero_()
    model.save_pretrained("ablated")
    assert cli("check", "increment", "ablated").out.startswith("differs")


def test_a_pipeline_that_was_used_and_saved_comes_back_with_no_warning(cli, transformers, export):
    run = transformers.pipeline("text-generation", model=str(export("increment", context=64)))
    texts = run(["1<run>", "1" * 12 + "<run>"], batch_size=2, skip_special_tokens=False)
    assert ["⟨end⟩" in text["generated_text"] for [text] in texts] == [True, False]
    run.save_pretrained("saved")
    assert cli("check", "increment", "saved", "--strict", "--require-proof").code == 0


@pytest.mark.parametrize(("name", "word"), [("increment", "1011"), ("palindrome2", "aba")])
def test_the_logits_agree_in_numpy_transformers_and_transformer_lens(transformers, export, name, word):
    bridge = pytest.importorskip("transformer_lens").TransformerBridge
    folder = export(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    lens = bridge.boot_transformers(folder, device="cpu")
    tokens = model.generate(lens.to_tokens(f"{word}<run>"))
    ours = logits_after(tmnn.load_net(folder).gpt, tokens[0].tolist())
    logits, cache = lens.run_with_cache(tokens)
    for theirs in (model(tokens).logits, logits):
        np.testing.assert_allclose(theirs[0].detach(), ours, atol=0.05)
    assert cache["pattern", 0][0, 0].argmax(-1).tolist() == [0, *range(len(ours) - 1)]


@needs_llama
def test_llama_cpp_s_command_prints_the_run(export):
    command = [
        "llama-completion",
        "-m",
        export("increment", "x.gguf"),
        "-p",
        "1011<run>",
        "--temp",
        "0",
        "-t",
        "1",
    ]
    # On a busy machine it may exit before it has printed all.
    for _ in range(20):
        printed = subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True
        )
        if "[end of text]" in printed:
            break
    assert printed.strip() == f"{RUN} [end of text]"


@needs_llama
@pytest.mark.parametrize(
    ("machine", "words"),
    [
        ("addition3", ["11+1", "101+11"]),
        ("brackets", ["(())", "(()"]),
        (tmnn.parse_machine(AWKWARD), AWKWARD_WORDS),
    ],
)
def test_llama_cpp_runs_tapes_stacks_and_awkward_symbols(export, machine, words):
    machine = tmnn.load_machine(machine) if isinstance(machine, str) else machine
    with llama_cpp(export(machine, "x.gguf")) as complete:
        for word in words:
            assert shows(complete(f"{word}<run>")["content"], tmnn.run(machine, word, direct=True))
        assert complete("Z<run>")["content"] == "<unknown>"


@needs_llama
@pytest.mark.parametrize("context", [64, 256])
def test_llama_cpp_ends_with_limit_whether_or_not_it_rounds_the_context_up(export, context):
    with llama_cpp(export("bb5", "x.gguf", context)) as complete:
        answer = complete("<run>")
    steps = "".join(word for _, word in islice(steps_of(tmnn.load_machine("bb5")), context // 2 - 2))
    assert answer["content"] == f"{steps}<limit>"
