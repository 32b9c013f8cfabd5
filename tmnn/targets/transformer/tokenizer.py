"""The tokenizer of an exported model. A prompt is split into single symbols, and its last <run>."""

from tmnn.diagnostics import TmnnError, quoted
from tmnn.targets.transformer.vocabulary import BEGIN, BRACKET, END, UNKNOWN, Vocabulary

_PIECES = r"<run>(?![\s\S]*<run>)|[\s\S]"


def require_plain_symbols(vocabulary: Vocabulary) -> None:
    if BRACKET in vocabulary.notation.alphabet:
        message = f"the symbol {quoted(BRACKET)} begins every special token, so an input could spell one"
        raise TmnnError(message, "use another symbol")


def added_token(text: object) -> dict[str, object]:
    return {"content": text} | dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)


def tokenizer_json(vocabulary: Vocabulary) -> dict[str, object]:
    """For the tokenizers library. <unknown> and <limit> are not special, so that they are printed."""
    texts, begin = vocabulary.texts, vocabulary.texts[BEGIN]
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
        "pre_tokenizer": {
            "type": "Split",
            "pattern": {"Regex": _PIECES},
            "behavior": "Isolated",
            "invert": False,
        },
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [start, first],
            "pair": [start, first, second],
            "special_tokens": {begin: {"id": begin, "ids": [BEGIN], "tokens": [begin]}},
        },
        "decoder": {"type": "Fuse"},
        "model": {
            "type": "WordLevel",
            "vocab": {t: n for n, t in enumerate(texts)},
            "unk_token": texts[UNKNOWN],
        },
    }


def tokenizer_config(vocabulary: Vocabulary) -> dict[str, object]:
    return {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": vocabulary.texts[BEGIN],
        "eos_token": vocabulary.texts[END],
        "pad_token": vocabulary.texts[END],
        "model_max_length": vocabulary.notation.context,
        "model_input_names": ["input_ids", "attention_mask"],
        "padding_side": "left",
        "clean_up_tokenization_spaces": False,
    }
