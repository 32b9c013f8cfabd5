"""A transformer is exported as a Hugging Face folder, or as a GGUF file."""

from tmnn.diagnostics import TmnnError
from tmnn.formats.files import StrPath
from tmnn.targets.transformer.folder import write_hf
from tmnn.targets.transformer.gguf_file import write_gguf
from tmnn.targets.transformer.model import Transformer


class TransformerExport:
    """`facts` and `summary` describe what was written. Its own tokenizer is the way in and out."""

    dtype = "float32"

    def __init__(self, model: Transformer) -> None:
        known = model.facts()
        self.facts = {key: known[key] for key in ("target", "neurons", "weights", "parameters", "context")}
        sizes = f"{known['parameters']:,} parameters, {self.dtype}, a context of {known['context']:,} tokens"
        self.summary = f"{model.target}, GPT-2, {sizes}"
        if model.vocabulary.limit is None:
            self.summary += "; it lacks <limit> and may cut a tape short, so compile it again"


def export_transformer(
    model: Transformer, path: StrPath | None, dtype: str | None, layout: str | None
) -> TransformerExport:
    if dtype not in (None, TransformerExport.dtype):
        raise TmnnError("a transformer's weights are float32", "leave out --dtype")
    if path is not None:
        (write_hf if layout else write_gguf)(model, path)
    return TransformerExport(model)
