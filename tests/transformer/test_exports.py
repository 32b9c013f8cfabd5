"""What `export` writes for a transformer, and the folder's way back. No other program is needed here."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import tmnn

SMALL = "--context", 64
WEIGHTS = "hf/model.safetensors"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformer") / "hf"
    model = tmnn.compile(tmnn.load_machine("increment"), target="transformer", context=64)
    tmnn.export(model, folder, layout="hf")
    return folder


@pytest.fixture
def exported(cli, original):
    shutil.copytree(original, "hf")


def edit_weights(edit):
    tensors = load_file(WEIGHTS)
    edit(tensors)
    save_file(tensors, WEIGHTS)


def edit_json(name, edit):
    document = json.loads(Path("hf", name).read_text())
    edit(document)
    Path("hf", name).write_text(json.dumps(document))


@pytest.mark.usefixtures("exported")
def test_a_folder_is_the_same_model_as_its_weight_file(cli):
    assert cli("run", "hf", "--input", "1011")[:2] == (0, "1100\n")
    assert cli("check", "increment", "hf/", "--require-proof").code == 0
    assert cli("compare", "increment", "hf", "--max-length", 2, "--json").json["result"] == "agreed"
    model = tmnn.compile(tmnn.load_machine("increment"), target="transformer", context=64)
    assert tmnn.load_net("hf").to_bytes() == model.to_bytes()
    assert "The context is 64 tokens" in Path("hf/README.md").read_text(encoding="utf-8")


@pytest.mark.usefixtures("exported")
def test_an_edited_folder_is_judged_by_its_weights(cli):
    edit_weights(lambda tensors: tensors["transformer.h.1.mlp.c_proj.weight"].__imul__(0.75))
    fields = cli("check", "increment", "hf", "--json").json
    assert (fields["result"], 30 < fields["margin"] < 48) == ("proved", True)
    edit_weights(lambda tensors: tensors["transformer.h.1.attn.c_proj.weight"].fill(0))
    assert cli("check", "increment", "hf", "--json").json["result"] == "differs"
    assert cli("run", "hf", "--input", "1011").out != "1100\n"


@pytest.mark.usefixtures("exported")
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: Path(WEIGHTS).unlink(), "cannot read hf/model.safetensors"),
        (lambda: Path(WEIGHTS).write_bytes(Path(WEIGHTS).read_bytes()[:-9]), "cut short"),
        (lambda: Path(WEIGHTS).write_bytes(Path(WEIGHTS).read_bytes()[:-1000] + bytes(1000)), "damaged"),
        (lambda: Path("hf/config.json").write_text("{"), "is not JSON"),
        (lambda: Path("hf/config.json").write_text("[]"), "hf"),
        (lambda: edit_json("config.json", lambda config: config.pop("tmnn")), "only the folders that"),
        (
            lambda: edit_json("config.json", lambda config: config["tmnn"].update(target="x")),
            "reads no folder",
        ),
        (
            lambda: edit_json("config.json", lambda config: config.update(n_head=2)),
            "n_head` in config.json is not 1",
        ),
        (lambda: edit_json("config.json", lambda c: c.update(activation_function="relu")), "only weights"),
        (
            lambda: edit_json("tokenizer.json", lambda t: t["model"]["vocab"].update({"0": 6})),
            "is not what tmnn wrote",
        ),
        (lambda: edit_json("config.json", lambda c: c.update(num_attention_heads=2)), "may change"),
        (lambda: edit_json("config.json", lambda c: c.update(scale_attn_weights=None)), "is not true"),
        (lambda: edit_json("config.json", lambda c: c.update(is_causal=False)), "may change"),
        (lambda: edit_json("tokenizer.json", lambda t: t.update(post_processor=None)), "`post_processor`"),
        (lambda: edit_json("tokenizer.json", lambda t: t["added_tokens"].pop()), "`added_tokens`"),
        (lambda: edit_weights(lambda t: t.update({"ln_f.bias": t["transformer.ln_f.bias"]})), "keep one"),
        (lambda: Path("hf/adapter_config.json").write_text("{}"), "merge the adapter"),
        (lambda: Path(WEIGHTS).rename(f"{WEIGHTS}.index.json"), "in shards"),
        (lambda: Path("hf/generation_config.json").write_text("[]"), "is not an object"),
        (lambda: edit_weights(lambda t: t.pop("transformer.wpe.weight")), "`wpe.weight` is missing"),
        (lambda: edit_weights(lambda t: t.update({"lm_head.weight": np.ones(3)})), "is not tied"),
        (lambda: edit_weights(lambda t: t.update({"score.weight": np.ones(3)})), "has no tensor"),
        (lambda: Path("hf/tokenizer_config.json").unlink(), "another tokenizer"),
        (lambda: Path("hf/tokenizer.json").unlink(), "another tokenizer"),
        (lambda: Path("hf/special_tokens_map.json").write_text('{"pad_token": "0"}'), "`pad_token`"),
        (lambda: Path("hf/added_tokens.json").write_text("{}"), "the file `added_tokens.json`"),
        (lambda: Path("hf/merges.txt").touch(), "the file `merges.txt`"),
        (lambda: Path("hf/custom_generate").mkdir(), "the file `custom_generate`"),
        (lambda: edit_json("generation_config.json", lambda g: g.pop("max_length")), "is not 64"),
        (lambda: edit_json("tokenizer_config.json", lambda t: t.pop("tokenizer_class")), "is not"),
    ],
)
def test_a_folder_that_transformers_would_run_differently_is_refused(cli, damage, message):
    damage()
    outcome = cli("run", "hf", "--input", "1")
    assert (outcome.code, message in outcome.err) == (2, True)


@pytest.mark.usefixtures("exported")
@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("config.json", "sliding_window", 4),
        ("config.json", "attention_chunk_size", 4),
        ("config.json", "layer_types", ["sliding_attention"] * 2),
        ("config.json", "prefix", "1"),
        ("config.json", "eos_token_id", 5),
        ("config.json", "a_key_of_a_later_version", None),
        ("generation_config.json", "repetition_penalty", 9.0),
        ("generation_config.json", "max_length", 20),
        ("generation_config.json", "eos_token_id", 5),
        ("generation_config.json", "do_sample", True),
        ("tokenizer_config.json", "pad_token", "0"),
        ("tokenizer_config.json", "unk_token", "1"),
        ("tokenizer_config.json", "extra_special_tokens", ["1"]),
        ("tokenizer_config.json", "tokenizer_class", "GPT2Tokenizer"),
        ("tokenizer_config.json", "clean_up_tokenization_spaces", True),
    ],
)
def test_a_setting_that_is_not_known_to_be_harmless_is_refused(cli, name, key, value):
    edit_json(name, lambda settings: settings.update({key: value}))
    outcome = cli("check", "increment", "hf")
    assert (outcome.code, f"`{key}` in {name}" in outcome.err) == (2, True)


@pytest.mark.usefixtures("exported")
def test_what_older_versions_of_transformers_save_is_read_and_so_are_a_user_s_notes(cli):
    token = {"content": "⟨end⟩", "lstrip": False, "normalized": False, "rstrip": False, "single_word": False}
    Path("hf/special_tokens_map.json").write_text(json.dumps({"eos_token": token, "pad_token": "⟨end⟩"}))
    edit_json("config.json", lambda config: config.update(torch_dtype="float32", _name_or_path="hf"))
    edit_json("generation_config.json", lambda settings: settings.pop("do_sample"))
    for name in (".gitattributes", "LICENSE", "increment.tm"):
        Path("hf", name).touch()
    assert cli("check", "increment", "hf", "--strict").code == 0


@pytest.mark.usefixtures("exported")
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: Path("hf/generation_config.json").unlink(), "generation_config.json is missing"),
        (lambda: edit_json("config.json", lambda config: config.update(dtype="float16")), "`float16`"),
    ],
)
def test_a_folder_that_transformers_runs_outside_the_proof_opens_but_is_not_proved(cli, edit, message):
    edit()
    ran, checked = cli("run", "hf", "--input", "1"), cli("check", "increment", "hf")
    assert (ran.out, message in ran.err) == ("10\n", True)
    assert (checked.code, message in checked.out) == (3, True)


@pytest.mark.usefixtures("exported")
def test_a_configuration_saved_on_windows_is_read(cli):
    path = Path("hf/config.json")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("run", "hf", "--input", "1").out == "10\n"


def test_a_folder_beats_a_bundled_machine_only_where_a_net_may_stand(cli):
    Path("increment").mkdir()
    Path("increment/config.json").write_text("{}")
    assert cli("inspect", "increment", "--json").json["target"] == "realtime"
    assert "that tmnn did not write" in cli("export", "increment", "--as", "hf", "-o", "./increment").err
    Path("increment/config.json").unlink()
    assert cli("export", "increment", "--as", "hf", *SMALL, "-o", "increment").code == 0
    assert cli("inspect", "increment", "--json").json["target"] == "transformer"
    assert cli("check", "increment", "increment").out.startswith("proved: greedy decoding")
    assert "is the input itself" in cli("export", "increment", "--as", "hf", "-o", "increment").err


@pytest.mark.usefixtures("exported")
def test_a_second_export_replaces_its_own_files_and_no_others(cli):
    Path("hf/notes.txt").write_text("mine")
    fields = cli("export", "bb2", "--as", "hf", *SMALL, "-o", "hf", "--json").json
    assert [fields[key] for key in ("target", "format", "context")] == ["transformer", "hf", 64]
    assert (cli("run", "hf").out, Path("hf/notes.txt").read_text()) == ("1111\n", "mine")
    assert [path.name for path in Path().iterdir()] == ["hf"]


@pytest.mark.usefixtures("exported")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("export increment --as hf -o x.gguf", "hf is a folder"),
        ("export increment --as hf -o x.tm", "named like a file"),
        ("export increment --as hf -o -", "cannot go to stdout"),
        ("export hf --as hf -o no/such", "cannot write no/such"),
        ("export increment -o folder", "or add --as hf"),
        ("export increment --as hf --target classic -o x", "has no export as hf; use transformer"),
        ("export increment --target robust -o x.gguf", "has no export as .gguf; use transformer"),
        ("export hf -o x.onnx", "has no export as .onnx"),
        ("export hf --as torch-rnn -o x.gguf", "has no export as torch-rnn"),
        ("export hf --dtype float64 -o x.gguf", "are float32"),
        ("run x.gguf", "which tmnn cannot read"),
        ("run hf --target transformer --context 99", "already compiled"),
        ("compile hf", "a model's folder, but a machine is needed"),
        ("run hf --ablate mlp2.0", "no neuron is named"),
    ],
)
def test_what_cannot_work_is_refused_and_writes_nothing(cli, arguments, message):
    outcome = cli(*arguments.split())
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
    assert [path.name for path in Path().iterdir()] == ["hf"]


@pytest.mark.parametrize(
    ("symbols", "path", "message"),
    [
        ("⟨", "hf", "begins every special token"),
        ("⟨", "x.gguf", "begins every special token"),
        ("▁", "x.gguf", "stands for a space"),
        ("< r u n >", "x.gguf", "could spell `<run>`"),
    ],
)
def test_a_symbol_that_would_not_survive_is_refused_with_its_reason(tmp_path, symbols, path, message):
    machine = tmnn.parse_machine(f"symbols: {symbols}\np * -> * S q")
    model = tmnn.compile(machine, target="transformer", context=16)
    with pytest.raises(tmnn.TmnnError, match=message):
        tmnn.export(model, tmp_path / path, layout="hf" if path == "hf" else None)
