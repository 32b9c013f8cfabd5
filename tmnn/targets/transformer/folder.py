"""A transformer as a Hugging Face folder, and back.

What the tokens mean goes into `config.json`, under `tmnn`. transformers keeps that key when it saves a model,
so a folder that was edited there can still be run and checked.
"""

import json
from collections.abc import Mapping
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
        "generation_config.json": {**_IDS, "do_sample": False, "max_length": shape.context},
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
        model = from_checkpoint(Checkpoint(config[KEY], arrays))
        settings = {key: config.get(key, usual) for key, usual in _STOCK.items()}
        settings |= {key: config[key] for key in _sizes(model.gpt.shape)}
        for key, wanted in (_STOCK | _sizes(model.gpt.shape)).items():
            if settings[key].value != wanted:
                raise TmnnError(
                    f"`{settings[key].place}` is not {json.dumps(wanted)}", "only weights may change"
                )
        if not np.array_equal(arrays.pop("lm_head.weight", arrays["wte.weight"]), arrays["wte.weight"]):
            raise TmnnError("`lm_head.weight` is not tied to `wte.weight`", "make the same edit in both")
    if (folder / _TOKENIZER).exists():
        _require_same_tokens(model, folder / _TOKENIZER)
    model.warnings = _warnings(model, config, arrays)
    return model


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
    with needs_extra("export"):
        from tmnn.exports.tensor_reading import read_arrays

    return read_arrays(read_file(path), str(path))


def _require_same_tokens(model: Transformer, path: Path) -> None:
    tokenizer = read_json(path)
    with blamed_on(str(path.parent)):
        if tokenizer["model"]["vocab"].value != {text: n for n, text in enumerate(model.vocabulary.texts)}:
            raise TmnnError(f"{path.name} has other tokens than {CONFIG} describes", "export it again")


def _warnings(model: Transformer, config: Meta, arrays: Mapping[str, np.ndarray]) -> tuple[Diagnostic, ...]:
    messages = [f"tmnn does not use the tensor {quoted(n)}" for n in arrays if n not in model.gpt.parameters]
    types = {str(array.dtype) for array in arrays.values()}
    types.update(str(config.get(key, "float32").value) for key in ("dtype", "torch_dtype"))
    if others := sorted(types - {"float32"}):
        messages.append(f"tmnn runs and checks it in float32, but transformers may use {quoted(others[0])}")
    return tuple(Diagnostic(message, severity="warning") for message in messages)
