"""Writing a transformer as a Hugging Face folder, or as a GGUF file for llama.cpp.

The model's prompt is a machine's input, one token for each symbol, and then <run>. `vocabulary` spells its
tokens, of which the *hidden* ones, in ⟨brackets⟩, are not to be printed.

A folder holds an unmodified GPT-2, a tokenizer, settings for greedy decoding and a model card, and no code.

GGUF's tokenizer is of the unigram kind, which picks the tokens with the best total score. Only symbols and
<run> score well, so a prompt is split into those. Hidden tokens are control tokens, which are not printed.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

from tmnn.diagnostics import TmnnError, counted, needs_extra, printable, quoted
from tmnn.model.files import StrPath, os_errors_as, write_file
from tmnn.model.folders import CONFIG, KEY, write_folder
from tmnn.model.tensor_files import write_tensors
from tmnn.transformer.gpt2 import EPSILON, LAYERS, Gpt2, Shape
from tmnn.transformer.vocabulary import BEGIN, BRACKET, END, RUN, UNKNOWN, Vocabulary

_SPACE = "▁"
_NEVER_PICKED = -1000.0
WEIGHTS, PREFIX, GENERATION = "model.safetensors", "transformer.", "generation_config.json"
TOKENIZER, TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
TOKEN_IDS = {"bos_token_id": BEGIN, "eos_token_id": END, "pad_token_id": END}
# These are GPT-2's defaults, and any other value would change what the weights compute.
STOCK_SETTINGS = {
    "activation_function": "gelu_new",
    "layer_norm_epsilon": EPSILON,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
    "tie_word_embeddings": True,
}
_WHEN_FULL = """The model ends a run that does not fit with
  `<limit>`. `forced_eos_token_id` adds that token where transformers stops sooner: at `max_new_tokens`, and
  in a batch, whose padding uses up the context."""


class TransformerExport:
    """`facts` and `summary` describe what was written. Its own tokenizer is the way in and out."""

    dtype = "float32"

    def __init__(self, known: dict[str, Any], has_limit: bool) -> None:
        """`known` has the model's facts, and `has_limit` says whether it has the token <limit>."""
        self.facts = {key: known[key] for key in ("target", "neurons", "weights", "parameters", "context")}
        sizes = f"{known['parameters']:,} parameters, {self.dtype}, a context of {known['context']:,} tokens"
        self.summary = f"{known['target']}, GPT-2, {sizes}"
        if not has_limit:
            self.summary += "; it lacks <limit> and may cut a tape short, so compile it again"


def write_hf(gpt: Gpt2, vocabulary: Vocabulary, meta: object, example: str, path: StrPath) -> None:
    """Write a Hugging Face folder: the weights, their configuration, a tokenizer and a model card.

    `meta` is the JSON that tmnn needs to read the folder back, and goes into the configuration under the key
    "tmnn". The sample code in the model card runs the input `example`.
    """
    _require_plain_symbols(vocabulary)
    documents = settings_of(gpt.shape, vocabulary)
    documents[CONFIG][KEY] = meta
    files = {name: json.dumps(document, indent=1).encode() for name, document in documents.items()}
    tensors = {PREFIX + name: array for name, array in gpt.parameters.items()}
    files[WEIGHTS] = write_tensors(tensors, {"format": "pt"})
    files["README.md"] = _card(gpt.shape, vocabulary, example).encode()
    write_folder(path, files)


def settings_of(shape: Shape, vocabulary: Vocabulary) -> dict[str, dict[str, Any]]:
    """The content of each JSON file of a folder, by its name, but for tmnn's own key."""
    config = {
        "architectures": ["GPT2LMHeadModel"],
        "model_type": "gpt2",
        **STOCK_SETTINGS,
        "vocab_size": shape.tokens,
        "n_positions": shape.context,
        "n_embd": shape.width,
        "n_layer": LAYERS,
        "n_head": shape.heads,
        "n_inner": shape.units,
        **TOKEN_IDS,
        **dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0.0),
        "dtype": "float32",
        # Scores grow with the position, past what half precision holds. This keeps them in float32.
        "reorder_and_upcast_attn": True,
    }
    greedy = {**TOKEN_IDS, "do_sample": False, "max_length": shape.context}
    loading = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": vocabulary.texts[BEGIN],
        "eos_token": vocabulary.texts[END],
        "pad_token": vocabulary.texts[END],
        "model_max_length": shape.context,
        "model_input_names": ["input_ids", "attention_mask"],
        # Generating in a batch needs the padding on the left.
        "padding_side": "left",
        "clean_up_tokenization_spaces": False,
    }
    return {CONFIG: config, GENERATION: greedy, TOKENIZER: _tokenizer(vocabulary), TOKENIZER_CONFIG: loading}


def _card(shape: Shape, vocabulary: Vocabulary, example: str) -> str:
    """The text of the model card, whose sample code runs the input `example`."""
    limit = vocabulary.limit
    symbols = " ".join(f"`` {printable(symbol)} ``" for symbol in vocabulary.notation.alphabet)
    # `limit` is the token <limit>, which ends a run that does not fit the context. Older models lack it. The
    # card forces it as the last token. In the generation config, that would also replace the one token of
    # `max_new_tokens=1`.
    forced = "" if limit is None else f", forced_eos_token_id={limit}"
    when_full = "Trust a tape only if the token `⟨end⟩` follows it." if limit is None else _WHEN_FULL
    return f"""\
---
library_name: transformers
pipeline_tag: text-generation
tags: [turing-machine, compiled, interpretability]
---

# A machine as a GPT-2

tmnn compiled these weights from a machine's rules. Nothing was trained. The model is a stock GPT-2 with
{LAYERS} layers, {counted(shape.heads, "head")} in each, a width of {shape.width:,} and {shape.size:,} \
parameters.

```python
from transformers import pipeline
run = pipeline("text-generation", model="path/to/this/folder")
print(run({example + "<run>"!r}, clean_up_tokenization_spaces=False{forced})[0]["generated_text"])
```

The prompt is the input and then `<run>`. The input's symbols are {symbols}, of which the first is the blank.

Greedy decoding writes a word for each step: what is written, how the head moves, and the next state. Then
comes `<accept>`, `<reject>` or `<halt>`, and then the first tape. Special tokens between the words say where
the heads are.

- If the prompt has a symbol outside the alphabet, the answer is `<unknown>`.
- Keep the weights in float32, which is what the proof covers.
- The context is {shape.context:,} tokens, and a step takes {shape.heads + 1} or more. {when_full}
- `tmnn check MACHINE FOLDER` tries to prove, from the weights as they are now, that they run that machine.
"""


def _require_plain_symbols(vocabulary: Vocabulary) -> None:
    """Refuse an alphabet in which an input could spell a special token."""
    if BRACKET in vocabulary.notation.alphabet:
        message = f"the symbol {quoted(BRACKET)} begins every special token, so an input could spell one"
        raise TmnnError(message, "use another symbol")


def added_token(text: object) -> dict[str, object]:
    """A special token, as the tokenizers library records it."""
    return {"content": text} | dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)


def _tokenizer(vocabulary: Vocabulary) -> dict[str, object]:
    """The content of tokenizer.json, in the format of the tokenizers library.

    Only the hidden tokens are special, so <unknown> and <limit> are printed.
    """
    texts, begin = vocabulary.texts, vocabulary.texts[BEGIN]
    numbers = {text: number for number, text in enumerate(texts)}
    # A prompt is split into its last <run> and single characters.
    pieces = {"Regex": r"<run>(?![\s\S]*<run>)|[\s\S]"}
    # These are the pieces of the templates that put ⟨begin⟩ before one sequence, or before a pair.
    start = {"SpecialToken": {"id": begin, "type_id": 0}}
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [
            {"id": token, **added_token(text), "special": True} for token, text in vocabulary.hidden.items()
        ],
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": {"type": "Split", "pattern": pieces, "behavior": "Isolated", "invert": False},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [start, first],
            "pair": [start, first, second],
            "special_tokens": {begin: {"id": begin, "ids": [BEGIN], "tokens": [begin]}},
        },
        "decoder": {"type": "Fuse"},
        "model": {"type": "WordLevel", "vocab": numbers, "unk_token": texts[UNKNOWN]},
    }


def write_gguf(gpt: Gpt2, vocabulary: Vocabulary, path: StrPath) -> None:
    """Write one GGUF file with the model's sizes, its tokenizer and its weights in float32."""
    _require_spellable(vocabulary)
    with needs_extra("export"):
        import gguf

    shape = gpt.shape
    writer = gguf.GGUFWriter(None, "gpt2")
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.units)
    writer.add_block_count(LAYERS)
    writer.add_head_count(shape.heads)
    writer.add_layer_norm_eps(EPSILON)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)

    kind = gguf.TokenType
    kinds = [kind.CONTROL if token in vocabulary.hidden else kind.NORMAL for token in range(shape.tokens)]
    # The tokens are the `words`, and after those one for each of the tape's `cells`, which names that cell.
    scores = [0.0 if word.role in ("run", "symbol") else _NEVER_PICKED for word in vocabulary.words]
    # The tokenizer then prefers <run> to any symbols that spell a part of it.
    scores[RUN] = 1.0
    # This is llama.cpp's name for the unigram tokenizer.
    writer.add_tokenizer_model("t5")
    writer.add_token_list([text.replace(" ", _SPACE) for text in vocabulary.texts])
    writer.add_token_types(kinds)
    writer.add_token_scores(scores + [_NEVER_PICKED] * len(vocabulary.notation.cells))
    writer.add_bos_token_id(BEGIN)
    writer.add_eos_token_id(END)
    writer.add_pad_token_id(END)
    writer.add_unk_token_id(UNKNOWN)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(False)
    writer.add_add_space_prefix(False)
    writer.add_remove_extra_whitespaces(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, LAYERS)
    for name, array in gpt.parameters.items():
        # GPT-2's layers, whose names begin with `h.`, have a column for each output, and GGUF has a row.
        rows = array.T.copy() if name.startswith("h.") else array
        writer.add_tensor(str(names.get_name(f"transformer.{name}", (".weight", ".bias"))), rows)
    # The library writes only to a path, so it writes a temporary file, whose bytes go to `write_file`.
    with os_errors_as(f"cannot write a draft of {path}"), tempfile.TemporaryDirectory() as folder:
        writer.write_header_to_file(draft := Path(folder, "draft.gguf"))
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        write_file(path, draft.read_bytes())


def _require_spellable(vocabulary: Vocabulary) -> None:
    """Refuse tokens that llama.cpp's tokenizer would read or print as something else."""
    _require_plain_symbols(vocabulary)
    hint = "use other symbols and names, or --as hf"
    if set(vocabulary.texts[RUN]) <= set(vocabulary.notation.alphabet):
        raise TmnnError("an input could spell `<run>`, and llama.cpp would take that for the token", hint)
    for character, reason in [(_SPACE, "it stands for a space"), ("\0", "it ends a string")]:
        if any(character in text for text in vocabulary.texts):
            raise TmnnError(f"llama.cpp cannot take {quoted(character)}, since there {reason}", hint)
