"""A transformer as a Hugging Face folder, and back.

What the tokens mean goes into `config.json`, under `tmnn`. transformers keeps that key when it saves a model,
so a folder whose weights were edited there can still be run and checked.

Many settings change what transformers prints from the same weights, and each version adds more. So a folder
is read only if all its files, keys and values are known to be harmless: those that we or `save_pretrained`
write.
"""

import json
from collections.abc import Collection, Mapping
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from tmnn.diagnostics import Diagnostic, TmnnError, printable, quoted
from tmnn.extras import needs_extra
from tmnn.formats.archives import Arrays, blamed_on
from tmnn.formats.checkpoints import Checkpoint
from tmnn.formats.files import StrPath, read_file
from tmnn.formats.folders import CONFIG, KEY, read_json, write_folder
from tmnn.formats.json_values import Meta
from tmnn.targets.transformer.gpt2 import EPSILON, LAYERS, Shape
from tmnn.targets.transformer.model import Transformer, from_checkpoint
from tmnn.targets.transformer.tokenizer import (
    added_token,
    require_plain_symbols,
    tokenizer_config,
    tokenizer_json,
)
from tmnn.targets.transformer.vocabulary import BEGIN, END

_WEIGHTS, _PREFIX, _GENERATION = "model.safetensors", "transformer.", "generation_config.json"
_TOKENIZER, _TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
_SPECIAL_TOKENS = "special_tokens_map.json"
_IDS = {"bos_token_id": BEGIN, "eos_token_id": END, "pad_token_id": END}
# These are GPT-2's defaults, and any other value would change what the weights compute.
_STOCK = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "layer_norm_epsilon": EPSILON,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
    "tie_word_embeddings": True,
}

# transformers loads none of these files, except for the two tokenizer files that end in .txt.
_IGNORED_FILES = ".* *.md *.txt *.tm *.pda *.png *.svg license thumbs.db desktop.ini training_args.bin"
_OTHER_TOKENIZERS = ("merges.txt", "vocab.txt")
# `save_pretrained` may write these keys, and no value of theirs changes a generated token.
_FREE_IN_MODEL = "transformers_version use_cache output_attentions output_hidden_states"
_FREE_KEYS = {
    CONFIG: f"""{_FREE_IN_MODEL} {KEY} dtype torch_dtype _name_or_path _attn_implementation_autoset
        attn_pdrop embd_pdrop resid_pdrop initializer_range reorder_and_upcast_attn summary_activation
        summary_first_dropout summary_proj_to_labels summary_type summary_use_proj""",
    _GENERATION: f"{_FREE_IN_MODEL} _from_model_config",
    # transformers sets padding and truncation anew for each call.
    _TOKENIZER: "version padding truncation",
    _TOKENIZER_CONFIG: """is_local local_files_only max_length pad_to_multiple_of pad_token_type_id stride
        truncation_side truncation_strategy""",
    _SPECIAL_TOKENS: "",
}
_LONGEST_VALUE_SHOWN = 40
_ONLY_WEIGHTS = "only weights may change; undo that, or export it again"

_CARD = """\
---
library_name: transformers
pipeline_tag: text-generation
tags: [turing-machine, compiled, interpretability]
---

# A machine as a GPT-2

tmnn compiled these weights from a machine's rules. Nothing was trained. The model is a stock GPT-2 with
{layers} layers, {heads} in each, a width of {width:,} and {size:,} parameters.

```python
from transformers import pipeline
run = pipeline("text-generation", model="path/to/this/folder")
print(run({prompt}, clean_up_tokenization_spaces=False{forced})[0]["generated_text"])
```

The prompt is the input and then `<run>`. The input's symbols are {symbols}, of which the first is the blank.

Greedy decoding writes a word for each step: what is written, how the head moves, and the next state. Then
comes `<accept>`, `<reject>` or `<halt>`, and then the first tape. Special tokens between the words say where
the heads are.

- If the prompt has a symbol outside the alphabet, the answer is `<unknown>`.
- Keep the weights in float32, which is what the proof covers.
- The context is {context:,} tokens, and a step takes {round} or more. {when_full}
- `tmnn check MACHINE FOLDER` tries to prove, from the weights as they are now, that they run that machine.
"""
_WHEN_FULL = """The model ends a run that does not fit with
  `<limit>`. `forced_eos_token_id` adds that token where transformers stops sooner: at `max_new_tokens`, and
  in a batch, whose padding uses up the context."""


def write_hf(model: Transformer, path: StrPath) -> None:
    require_plain_symbols(model.vocabulary)
    with needs_extra("export"):
        from safetensors.numpy import save

    shape = model.gpt.shape
    config = {
        "architectures": ["GPT2LMHeadModel"],
        **_STOCK,
        **_sizes(shape),
        **_IDS,
        **dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0.0),
        "dtype": "float32",
        KEY: model.to_meta(),
    }
    documents = {
        CONFIG: config,
        _GENERATION: _generation(shape),
        _TOKENIZER: tokenizer_json(model.vocabulary),
        _TOKENIZER_CONFIG: tokenizer_config(model.vocabulary),
    }
    files = {name: json.dumps(document, indent=1).encode() for name, document in documents.items()}
    tensors = {_PREFIX + name: array for name, array in model.gpt.parameters.items()}
    write_folder(
        path, files | {_WEIGHTS: save(tensors, {"format": "pt"}), "README.md": _card(model).encode()}
    )


def read_hf(path: StrPath) -> Transformer:
    folder = Path(path)
    documents = {name: read_json(folder / name) for name in _FREE_KEYS if (folder / name).exists()}
    config, tensors = documents[CONFIG], _read_tensors(folder / _WEIGHTS)
    arrays = {name.removeprefix(_PREFIX): array for name, array in tensors.items()}
    with blamed_on(str(path)):
        _require_harmless_files(folder)
        if len(arrays) < len(tensors):
            message = f"a tensor is there both with `{_PREFIX}` before its name and without"
            raise TmnnError(message, "keep one")
        model = from_checkpoint(Checkpoint(config[KEY], arrays))
        if not np.array_equal(arrays.pop("lm_head.weight", arrays["wte.weight"]), arrays["wte.weight"]):
            raise TmnnError("`lm_head.weight` is not tied to `wte.weight`", "make the same edit in both")
        if unused := sorted(arrays.keys() - model.gpt.parameters.keys()):
            raise TmnnError(f"a stock GPT-2 has no tensor {quoted(unused[0])}", "remove it")
        _require_harmless_settings(model, documents)
    types = {str(array.dtype) for array in arrays.values()}
    types.update(str(config.get(key, "float32").value) for key in ("dtype", "torch_dtype"))
    if others := sorted(types - {"float32"}):
        model.outside_proof = f"tmnn runs it in float32, but transformers may use {quoted(others[0])}"
    elif _GENERATION not in documents:
        model.outside_proof = f"{_GENERATION} is missing, so transformers may stop before the run ends"
    if model.outside_proof:
        model.warnings = (Diagnostic(model.outside_proof, severity="warning"),)
    return model


def _generation(shape: Shape) -> dict[str, object]:
    return {**_IDS, "do_sample": False, "max_length": shape.context}


def _sizes(shape: Shape) -> dict[str, object]:
    return {
        "vocab_size": shape.tokens,
        "n_positions": shape.context,
        "n_embd": shape.width,
        "n_layer": LAYERS,
        "n_head": shape.heads,
        "n_inner": shape.units,
    }


def _card(model: Transformer) -> str:
    shape, limit = model.gpt.shape, model.vocabulary.limit
    return _CARD.format(
        layers=LAYERS,
        heads="1 head" if shape.heads == 1 else f"{shape.heads} heads",
        width=shape.width,
        size=shape.size,
        prompt=repr(f"{'' if model.default_head else model.default_input}<run>"),
        symbols=" ".join(f"`` {printable(symbol)} ``" for symbol in model.alphabet),
        context=shape.context,
        round=shape.heads + 1,
        # This is not in the generation config, where it would also replace the token of `max_new_tokens=1`.
        forced="" if limit is None else f", forced_eos_token_id={limit}",
        when_full="Trust a tape only if the token `⟨end⟩` follows it." if limit is None else _WHEN_FULL,
    )


def _read_tensors(path: Path) -> Arrays:
    if not path.exists() and path.with_name(f"{_WEIGHTS}.index.json").exists():
        raise TmnnError(f"the weights in {path.parent} are in shards", "save them without `max_shard_size`")
    with needs_extra("export"):
        from tmnn.exports.tensor_reading import read_arrays

    return read_arrays(read_file(path), str(path))


def _require_harmless_files(folder: Path) -> None:
    names = {path.name for path in folder.iterdir()}
    for name in sorted(names - {_WEIGHTS, *_FREE_KEYS}):
        is_ignored = any(fnmatch(name.lower(), pattern) for pattern in _IGNORED_FILES.split())
        if not is_ignored or name.lower() in _OTHER_TOKENIZERS:
            hint = "merge the adapter into the weights" if "adapter" in name else "move it out of the folder"
            raise TmnnError(f"the file {quoted(name)} may change what transformers prints", hint)
    # `model.save_pretrained` writes no tokenizer. With half of one, transformers fills in GPT-2's own.
    if names & {_TOKENIZER, _TOKENIZER_CONFIG, _SPECIAL_TOKENS}:
        for name in sorted({_TOKENIZER, _TOKENIZER_CONFIG} - names):
            raise TmnnError(f"{name} is missing, so transformers would use another tokenizer", _ONLY_WEIGHTS)


def _require_harmless_settings(model: Transformer, documents: Mapping[str, Meta]) -> None:
    shape, vocabulary = model.gpt.shape, model.vocabulary
    tokenizer, settings = tokenizer_json(vocabulary), tokenizer_config(vocabulary)
    special = {key: settings[key] for key in ("bos_token", "eos_token", "pad_token")}
    # These keys must be there, with the values that we write.
    required: dict[str, Mapping[str, object]] = {
        CONFIG: {"model_type": "gpt2", **_sizes(shape)},
        _GENERATION: {"eos_token_id": END, "pad_token_id": END, "max_length": shape.context},
        _TOKENIZER: tokenizer,
        _TOKENIZER_CONFIG: settings,
        _SPECIAL_TOKENS: {},
    }
    # These keys and values may be there too. `save_pretrained` spells some of ours differently.
    added = {str(token): added_token(text) | {"special": True} for token, text in vocabulary.hidden.items()}
    optional: dict[str, list[tuple[str, object]]] = {
        CONFIG: [
            *(_STOCK | _IDS).items(),
            *(("architectures", [name]) for name in ("GPT2LMHeadModel", "GPT2Model")),
        ],
        _GENERATION: [*_generation(shape).items(), ("eos_token_id", [END])],
        _TOKENIZER: [],
        _TOKENIZER_CONFIG: [
            ("tokenizer_class", "TokenizersBackend"),
            ("backend", "tokenizers"),
            ("extra_special_tokens", {}),
            ("added_tokens_decoder", added),
        ],
        _SPECIAL_TOKENS: [*special.items(), *((key, added_token(text)) for key, text in special.items())],
    }
    for name, document in documents.items():
        _require_only(name, document, required[name], [*required[name].items(), *optional[name]])


def _require_only(
    name: str, document: Meta, required: Collection[str], allowed: list[tuple[str, object]]
) -> None:
    """Refuse a JSON file that lacks a required key, or has a key and value that are not allowed."""
    found, free = document.members(), _FREE_KEYS[name].split()
    for key in (key for key in dict.fromkeys([*found, *required]) if key not in free):
        values = [value for known, value in allowed if known == key]
        if not values:
            message = f"{quoted(key)} in {name} may change what transformers prints"
            raise TmnnError(message, "remove that key")
        if key not in found or found[key].value not in values:
            wanted = json.dumps(values[0], ensure_ascii=False)
            wanted = wanted if len(wanted) < _LONGEST_VALUE_SHOWN else "what tmnn wrote"
            raise TmnnError(f"`{key}` in {name} is not {wanted}", _ONLY_WEIGHTS)
