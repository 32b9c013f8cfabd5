"""A transformer as a GGUF file, for llama.cpp.

The tokenizer is of the unigram kind, which picks the tokens with the best total score. Only symbols and <run>
score well, so a prompt is split into those. Hidden tokens are control tokens, which llama.cpp does not print.
"""

import tempfile
from pathlib import Path

from tmnn.diagnostics import TmnnError, quoted
from tmnn.extras import needs_extra
from tmnn.formats.files import StrPath, write_file
from tmnn.targets.transformer.gpt2 import EPSILON, LAYERS
from tmnn.targets.transformer.model import Transformer
from tmnn.targets.transformer.tokenizer import require_plain_symbols
from tmnn.targets.transformer.vocabulary import BEGIN, END, RUN, UNKNOWN, Vocabulary

_SPACE = "▁"
_NEVER = -1000.0


def write_gguf(model: Transformer, path: StrPath) -> None:
    _require_spellable(model.vocabulary)
    with needs_extra("export"):
        import gguf

    shape, vocabulary = model.gpt.shape, model.vocabulary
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
    scores = [0.0 if word.role in ("run", "symbol") else _NEVER for word in vocabulary.words]
    scores[RUN] = 1.0
    writer.add_tokenizer_model("t5")
    writer.add_token_list([text.replace(" ", _SPACE) for text in vocabulary.texts])
    writer.add_token_types(kinds)
    writer.add_token_scores(scores + [_NEVER] * len(vocabulary.notation.cells))
    writer.add_bos_token_id(BEGIN)
    writer.add_eos_token_id(END)
    writer.add_pad_token_id(END)
    writer.add_unk_token_id(UNKNOWN)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(False)
    writer.add_add_space_prefix(False)
    writer.add_remove_extra_whitespaces(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, LAYERS)
    for name, array in model.gpt.parameters.items():
        # GGUF has a row for each output, and GPT-2's layers a column.
        rows = array.T.copy() if name.startswith("h.") else array
        writer.add_tensor(str(names.get_name(f"transformer.{name}", (".weight", ".bias"))), rows)
    try:
        with tempfile.TemporaryDirectory() as folder:
            writer.write_header_to_file(draft := Path(folder, "draft.gguf"))
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
            writer.close()
            data = draft.read_bytes()
    except OSError as error:
        raise TmnnError(f"cannot write a draft of {path}: {error.strerror}") from None
    write_file(path, data)


def _require_spellable(vocabulary: Vocabulary) -> None:
    require_plain_symbols(vocabulary)
    hint = "use other symbols and names, or --as hf"
    if set(vocabulary.texts[RUN]) <= set(vocabulary.notation.alphabet):
        raise TmnnError("an input could spell `<run>`, and llama.cpp would take that for the token", hint)
    for character, reason in [(_SPACE, "it stands for a space"), ("\0", "it ends a string")]:
        if any(character in text for text in vocabulary.texts):
            raise TmnnError(f"llama.cpp cannot take {quoted(character)}, since there {reason}", hint)
