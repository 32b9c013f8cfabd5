"""Reading back the Hugging Face folder that `exporting` writes.

What the tokens mean goes into `config.json`, under `tmnn`. transformers keeps that key when it saves a model,
so a folder whose weights were edited there can still be run and checked.

Many settings change what transformers prints from the same weights, and each version adds more. So a folder
is read only if all its files, keys and values are known to be harmless: those that we or `save_pretrained`
write.
"""

import json
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from tmnn.diagnostics import Diagnostic, TmnnError, quoted
from tmnn.model.archives import ModelFile, blamed_on
from tmnn.model.files import StrPath, read_file
from tmnn.model.folders import CONFIG, KEY, read_json
from tmnn.model.json_values import Meta
from tmnn.model.tensor_files import read_tensors
from tmnn.transformer import exporting
from tmnn.transformer.exporting import GENERATION, PREFIX, TOKENIZER, TOKENIZER_CONFIG, WEIGHTS, added_token
from tmnn.transformer.model import Transformer
from tmnn.transformer.vocabulary import END

_SPECIAL_TOKENS, _TOKEN_KEYS = "special_tokens_map.json", ("bos_token", "eos_token", "pad_token")
# transformers loads none of these files, except for the two tokenizer files that end in .txt.
_IGNORED_FILES = ".* *.md *.txt *.tm *.pda *.png *.svg license thumbs.db desktop.ini training_args.bin"
_OTHER_TOKENIZERS = ("merges.txt", "vocab.txt")
# `save_pretrained` may write these keys, and no value of theirs changes a generated token.
_FREE_IN_MODEL = "transformers_version use_cache output_attentions output_hidden_states"
_FREE_KEYS = {
    CONFIG: f"""{_FREE_IN_MODEL} {KEY} dtype torch_dtype _name_or_path _attn_implementation_autoset
        attn_pdrop embd_pdrop resid_pdrop initializer_range reorder_and_upcast_attn summary_activation
        summary_first_dropout summary_proj_to_labels summary_type summary_use_proj""",
    GENERATION: f"{_FREE_IN_MODEL} _from_model_config",
    # transformers sets padding and truncation anew for each call.
    TOKENIZER: "version padding truncation",
    TOKENIZER_CONFIG: """is_local local_files_only max_length pad_to_multiple_of pad_token_type_id stride
        truncation_side truncation_strategy""",
    _SPECIAL_TOKENS: "",
}
# A file may lack these keys. transformers then assumes the values that we write, or needs none.
_DISPENSABLE_KEYS = {
    CONFIG: ("architectures", *exporting.STOCK_SETTINGS, *exporting.TOKEN_IDS),
    GENERATION: ("bos_token_id", "do_sample"),
    _SPECIAL_TOKENS: _TOKEN_KEYS,
}
_LONGEST_VALUE_SHOWN = 40
_ONLY_WEIGHTS = "only weights may change; undo that, or export it again"


def read_hf(path: StrPath) -> Transformer:
    """Read a folder back as a model. Refuse it if transformers might compute something else from it.

    A folder that runs, but not as the proof of correctness assumes, gets a warning and `outside_proof`.
    """
    folder = Path(path)
    # `_FREE_KEYS` has an entry for each JSON file that a folder may hold. Each is read as a `Meta`, which
    # wraps a JSON `value`: `members()` and `text()` give that as a dict or a string, or raise.
    documents = {name: read_json(folder / name) for name in _FREE_KEYS if (folder / name).exists()}
    config = documents[CONFIG]
    with blamed_on(str(path)):
        if KEY not in config.members():
            hint = "tmnn takes back only the folders that `tmnn export` wrote"
            raise TmnnError(f"its {CONFIG} has no key `{KEY}`", hint)
        if (target := config[KEY]["target"].text()) != Transformer.target:
            raise TmnnError(f"this tmnn reads no folder of the target {quoted(target)}", "upgrade tmnn")
        _require_harmless_files({file.name for file in folder.iterdir()})
    tensors = read_tensors(read_file(folder / WEIGHTS), str(folder / WEIGHTS))
    # `GPT2LMHeadModel` saves its tensors with the prefix, and the bare `GPT2Model` without.
    arrays = {name.removeprefix(PREFIX): array for name, array in tensors.arrays.items()}
    with blamed_on(str(path)):
        if len(arrays) < len(tensors.arrays):
            raise TmnnError(f"a tensor is there both with `{PREFIX}` before its name and without", "keep one")
        model = Transformer.from_file(ModelFile(config[KEY], arrays))
        # GPT-2's output matrix is its token embedding, `wte`. A file may hold a copy of it, or leave that
        # out.
        if not np.array_equal(arrays.pop("lm_head.weight", arrays["wte.weight"]), arrays["wte.weight"]):
            raise TmnnError("`lm_head.weight` is not tied to `wte.weight`", "make the same edit in both")
        if unused := sorted(arrays.keys() - model.gpt.parameters.keys()):
            raise TmnnError(f"a stock GPT-2 has no tensor {quoted(unused[0])}", "remove it")
        _require_harmless_settings(model, documents)
    # The proof covers only float32. Both the tensors and the configuration may ask for another type.
    types = {str(array.dtype) for array in arrays.values()}
    types.update(str(config.get(key, "float32").value) for key in ("dtype", "torch_dtype"))
    if others := sorted(types - {"float32"}):
        model.outside_proof = f"tmnn runs it in float32, but transformers may use {quoted(others[0])}"
    elif GENERATION not in documents:
        model.outside_proof = f"{GENERATION} is missing, so transformers may stop before the run ends"
    model.warnings = tuple(tensors.warnings())
    if model.outside_proof:
        model.warnings += (Diagnostic(model.outside_proof, severity="warning"),)
    return model


def _require_harmless_files(names: set[str]) -> None:
    """Refuse a folder with these files if transformers might load any of them besides ours."""
    if f"{WEIGHTS}.index.json" in names:
        raise TmnnError("its weights are in shards", "save them without `max_shard_size`")
    for name in sorted(names - {WEIGHTS, *_FREE_KEYS}):
        is_ignored = any(fnmatch(name.lower(), pattern) for pattern in _IGNORED_FILES.split())
        if not is_ignored or name.lower() in _OTHER_TOKENIZERS:
            hint = "merge the adapter into the weights" if "adapter" in name else "move it out of the folder"
            raise TmnnError(f"the file {quoted(name)} may change what transformers prints", hint)
    # `model.save_pretrained` writes no tokenizer. With half of one, transformers fills in GPT-2's own.
    if names & {TOKENIZER, TOKENIZER_CONFIG, _SPECIAL_TOKENS}:
        for name in sorted({TOKENIZER, TOKENIZER_CONFIG} - names):
            raise TmnnError(f"{name} is missing, so transformers would use another tokenizer", _ONLY_WEIGHTS)


def _require_harmless_settings(model: Transformer, documents: Mapping[str, Meta]) -> None:
    """Refuse JSON files that differ from an export's by more than `save_pretrained` changes.

    `documents` has each file's JSON, by the file's name. A key in `_FREE_KEYS` may have any value. Any other
    must have the value that tmnn exports or its `resaved` one, and only `_DISPENSABLE_KEYS` may be missing.
    """
    # `exported` has what tmnn writes in each file. `hidden` has the special tokens' texts, by their numbers.
    exported, hidden = exporting.settings_of(model.gpt.shape, model.vocabulary), model.vocabulary.hidden
    exported[_SPECIAL_TOKENS] = {key: exported[TOKENIZER_CONFIG][key] for key in _TOKEN_KEYS}
    added = {str(token): added_token(text) | {"special": True} for token, text in hidden.items()}
    # `save_pretrained` may write these keys and values, in place of ours or besides them.
    resaved: dict[str, dict[str, object]] = {
        CONFIG: {"architectures": ["GPT2Model"]},
        GENERATION: {"eos_token_id": [END]},
        TOKENIZER_CONFIG: {
            "tokenizer_class": "TokenizersBackend",
            "backend": "tokenizers",
            "extra_special_tokens": {},
            "added_tokens_decoder": added,
        },
        _SPECIAL_TOKENS: {key: added_token(text) for key, text in exported[_SPECIAL_TOKENS].items()},
    }
    for name, document in documents.items():
        found, needed = document.members(), exported[name].keys() - _DISPENSABLE_KEYS.get(name, ())
        for key in sorted({*found, *needed}.difference(_FREE_KEYS[name].split())):
            allowed = [each[key] for each in (exported[name], resaved.get(name, {})) if key in each]
            if not allowed:
                raise TmnnError(f"{quoted(key)} in {name} may change what transformers prints", "remove it")
            if key not in found or found[key].value not in allowed:
                wanted = json.dumps(allowed[0], ensure_ascii=False)
                wanted = wanted if len(wanted) < _LONGEST_VALUE_SHOWN else "what tmnn wrote"
                raise TmnnError(f"`{key}` in {name} is not {wanted}", _ONLY_WEIGHTS)
