"""A transformer as a Hugging Face folder, and back.

What the tokens mean goes into `config.json`, under `tmnn`. transformers keeps that key when it saves a model,
so a folder that was edited there can still be run and checked.
"""

import json
from collections.abc import Iterator, Mapping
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
from tmnn.targets.transformer.tokenizer import require_plain_symbols, tokenizer_config, tokenizer_json
from tmnn.targets.transformer.vocabulary import BEGIN, END

_WEIGHTS, _TOKENIZER, _PREFIX = "model.safetensors", "tokenizer.json", "transformer."
_GENERATION, _ADAPTER = "generation_config.json", "adapter_config.json"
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
# An export leaves these out. With another value, transformers would mask or load something else.
_UNSTATED = {"is_causal": True, "transformers_weights": _WEIGHTS, "quantization_config": None}
# transformers also takes a size under a second name, which then wins.
_ALIASES = {
    "hidden_size": "n_embd",
    "max_position_embeddings": "n_positions",
    "num_attention_heads": "n_head",
    "num_hidden_layers": "n_layer",
}
# These settings of generation have no say in which tokens come.
_HARMLESS = {
    "transformers_version",
    "_from_model_config",
    "use_cache",
    "output_attentions",
    "output_hidden_states",
}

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
print(run({prompt})[0]["generated_text"])
```

The prompt is the input and then `<run>`. The input's symbols are {symbols}, of which the first is the blank.

Greedy decoding writes a word for each step: what is written, how the head moves, and the next state. Then
comes `<accept>`, `<reject>` or `<halt>`, and then the first tape. Special tokens between the words say where
the heads are.

- If the prompt has a symbol outside the alphabet, the answer is `<unknown>`.
- The proof is for float32. In bfloat16 or float16 it may go wrong, with no warning.
- The context is {context:,} tokens, and a step takes {round} or more. If the text does not end with the token
  `⟨end⟩`, the run did not fit, and the tape may be cut short.
- `tmnn check MACHINE FOLDER` tries to prove, from the weights as they are now, that they run that machine.
"""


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
        "tokenizer_config.json": tokenizer_config(model.vocabulary),
    }
    files = {name: json.dumps(document, indent=1).encode() for name, document in documents.items()}
    tensors = {_PREFIX + name: array for name, array in model.gpt.parameters.items()}
    write_folder(
        path, files | {_WEIGHTS: save(tensors, {"format": "pt"}), "README.md": _card(model).encode()}
    )


def read_hf(path: StrPath) -> Transformer:
    folder = Path(path)
    config, tensors = read_json(folder / CONFIG), _read_tensors(folder / _WEIGHTS)
    arrays = {name.removeprefix(_PREFIX): array for name, array in tensors.items()}
    with blamed_on(str(path)):
        if len(arrays) < len(tensors):
            raise TmnnError(
                f"a tensor is there both with `{_PREFIX}` before its name and without", "keep one"
            )
        if (folder / _ADAPTER).exists():
            raise TmnnError(f"transformers would apply its {_ADAPTER}", "merge the adapter into the weights")
        model = from_checkpoint(Checkpoint(config[KEY], arrays))
        _require_stock(config, model.gpt.shape)
        if not np.array_equal(arrays.pop("lm_head.weight", arrays["wte.weight"]), arrays["wte.weight"]):
            raise TmnnError("`lm_head.weight` is not tied to `wte.weight`", "make the same edit in both")
    if (folder / _TOKENIZER).exists():
        _require_same_tokenizer(model, folder / _TOKENIZER)
    messages = [*_tensor_warnings(model, config, arrays), *_generation_warnings(model, folder / _GENERATION)]
    model.warnings = tuple(Diagnostic(message, severity="warning") for message in messages)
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
    shape = model.gpt.shape
    return _CARD.format(
        layers=LAYERS,
        heads="1 head" if shape.heads == 1 else f"{shape.heads} heads",
        width=shape.width,
        size=shape.size,
        prompt=repr(f"{'' if model.default_head else model.default_input}<run>"),
        symbols=" ".join(f"`` {printable(symbol)} ``" for symbol in model.alphabet),
        context=shape.context,
        round=shape.heads + 1,
    )


def _read_tensors(path: Path) -> Arrays:
    if not path.exists() and path.with_name(f"{_WEIGHTS}.index.json").exists():
        raise TmnnError(f"the weights in {path.parent} are in shards", "save them without `max_shard_size`")
    with needs_extra("export"):
        from tmnn.exports.tensor_reading import read_arrays

    return read_arrays(read_file(path), str(path))


def _require_stock(config: Meta, shape: Shape) -> None:
    """A null is not the default here, since transformers takes it for false."""
    sizes = _sizes(shape)
    settings = config.members() | {key: config[key] for key in sizes}
    wanted = _STOCK | _UNSTATED | sizes | {alias: sizes[key] for alias, key in _ALIASES.items()}
    for key, value in wanted.items():
        if key in settings and settings[key].value != value:
            raise TmnnError(f"`{settings[key].place}` is not {json.dumps(value)}", "only weights may change")


def _require_same_tokenizer(model: Transformer, path: Path) -> None:
    """Padding and truncation may differ, since transformers sets them anew for each call."""
    tokenizer = read_json(path)
    with blamed_on(str(path.parent)):
        for key, wanted in tokenizer_json(model.vocabulary).items():
            if key not in ("version", "padding", "truncation") and tokenizer[key].value != wanted:
                message = f"`{key}` in {path.name} has other tokens or rules than {CONFIG} describes"
                raise TmnnError(message, "export it again, or remove that file")


def _tensor_warnings(model: Transformer, config: Meta, arrays: Mapping[str, np.ndarray]) -> Iterator[str]:
    yield from (f"tmnn does not use the tensor {quoted(n)}" for n in arrays if n not in model.gpt.parameters)
    types = {str(array.dtype) for array in arrays.values()}
    types.update(str(config.get(key, "float32").value) for key in ("dtype", "torch_dtype"))
    if others := sorted(types - {"float32"}):
        yield f"tmnn runs and checks it in float32, but transformers may use {quoted(others[0])}"


def _generation_warnings(model: Transformer, path: Path) -> Iterator[str]:
    greedy = "tmnn decodes greedily until the context is full, but transformers may not"
    if not path.exists():
        yield f"{greedy}, since {path.name} is missing"
        return
    document, wanted = read_json(path), _generation(model.gpt.shape)
    with blamed_on(str(path.parent)):
        found = {key: member.value for key, member in document.members().items() if key not in _HARMLESS}
    if changed := [key for key in wanted | found if found.get(key) != wanted.get(key)]:
        yield f"{greedy}, since {path.name} changes {quoted(changed[0])}"
