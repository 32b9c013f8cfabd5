"""A transformer as a model, and its file, which is a checkpoint of format 1 (see docs/files.md)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted
from tmnn.formats.archives import ModelFile, pack_checkpoint
from tmnn.formats.json_values import Meta
from tmnn.levels.tapes import Progress, Stacks
from tmnn.targets.model import Model
from tmnn.targets.transformer.gpt2 import LAYERS, Gpt2, Shape
from tmnn.targets.transformer.running import TransformerRun
from tmnn.targets.transformer.vocabulary import Vocabulary, read_vocabulary

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda
    from tmnn.verify.provable import Deadline, Proof
    from tmnn.views.attention import Attention

_MODEL, _FORMAT = "transformer", 1
_LIMIT = "limit-token"  # A reader that does not know this feature asks for an upgrade.
_USUAL_WEIGHTS = 50_000


@dataclass(eq=False, repr=False)
class Transformer(Model):
    """`stream` names the parts of the residual stream, for people. No run or proof depends on it.

    `outside_proof` says why transformers would run this model's folder in a way that the proof does not
    cover, if it would.
    """

    gpt: Gpt2
    vocabulary: Vocabulary
    stream: Mapping[str, range]
    default_input: str = ""
    default_head: int = 0
    advice_tape: int | None = None
    annotations: dict[str, object] = field(default_factory=dict)
    outside_proof: str | None = None

    target, noun = "transformer", "transformer"

    def __post_init__(self) -> None:
        self.alphabet, self.tapes = self.vocabulary.notation.alphabet, self.vocabulary.notation.tapes

    def start(self, stacks: Stacks, progress: Progress | None = None) -> TransformerRun:
        return TransformerRun(self.gpt, self.vocabulary, stacks, self.advice_tape, progress)

    def facts(self) -> dict[str, Any]:
        shape = self.gpt.shape
        return {
            "target": self.target,
            "neurons": LAYERS * shape.units,
            "weights": sum(int(np.count_nonzero(array)) for array in self.gpt.parameters.values()),
            "parameters": shape.size,
            "layers": LAYERS,
            "heads": shape.heads,
            "width": shape.width,
            "context": shape.context,
            "tokens": shape.tokens,
            "stream": {name: [part.start, part.stop] for name, part in self.stream.items()},
        }

    def description(self) -> Iterator[tuple[str, object]]:
        shape, facts, notation = self.gpt.shape, self.facts(), self.vocabulary.notation
        yield "target", self.target
        yield (
            "layers",
            f"{LAYERS} of GPT-2, each with {counted(shape.heads, 'head')} and {shape.units:,} neurons",
        )
        yield "weights", f"{facts['weights']:,} that are not zero, of {shape.size:,} parameters"
        yield "context", f"{shape.context:,} tokens, and a round takes {notation.columns + 1}"
        yield "tokens", f"{len(self.vocabulary.words):,} words and {len(notation.cells):,} cells"
        parts = ", ".join(f"{name} {part.start}:{part.stop}" for name, part in self.stream.items())
        yield "stream", f"{shape.width:,} wide: {parts}"

    @property
    def step_cost(self) -> int:
        shape = self.gpt.shape
        return (shape.heads + 1) * (
            4 + shape.width * (4 * shape.width + 2 * shape.units) // _USUAL_WEIGHTS // 4
        )

    @property
    def room(self) -> int:
        """An input of this length leaves the context room for a step on each of its symbols."""
        return self.gpt.shape.context // (self.gpt.shape.heads + 2)

    def attention(self, stacks: Stacks, max_steps: int) -> "Attention":
        from tmnn.targets.transformer.watching import attention_of

        return attention_of(self, stacks, max_steps)

    def prove(self, machine: "Machine | Pda", deadline: "Deadline") -> "Proof":
        from tmnn.targets.transformer.proof.theorem import prove
        from tmnn.verify.provable import Open

        if self.outside_proof:
            return Open(self.outside_proof)
        return prove(machine, self.gpt, self.vocabulary, deadline)

    def to_meta(self) -> dict[str, object]:
        """All but the weights. Wherever those are stored, this goes with them."""
        meta = {
            "format": _FORMAT,
            "target": self.target,
            "requires": [self.target] + [_LIMIT] * (self.vocabulary.limit is not None),
            "vocabulary": self.vocabulary.to_meta(),
            "stream": self.facts()["stream"],
            "input": self.default_input,
            "head": self.default_head,
            "advice": self.advice_tape,
        }
        return meta | self.annotations

    def to_bytes(self) -> bytes:
        return pack_checkpoint(_MODEL, _FORMAT, self.to_meta(), self.gpt.parameters)

    @classmethod
    def from_file(cls, file: ModelFile) -> "Transformer":
        model = from_checkpoint(file)
        model.warnings = file.warnings()
        return model

    def export(self, path: Any, dtype: str | None, layout: str | None) -> Any:
        from tmnn.targets.transformer.exporting import export_transformer

        return export_transformer(self, path, dtype, layout)


def from_checkpoint(checkpoint: ModelFile) -> Transformer:
    checkpoint.require_target(Transformer.target, _FORMAT, _LIMIT)
    meta = checkpoint.meta
    vocabulary = read_vocabulary(meta["vocabulary"])
    notation, width = vocabulary.notation, len(checkpoint.array("ln_f.bias", None))
    if not width or width % notation.columns:
        raise TmnnError(f"a width of {width:,} cannot be shared by {counted(notation.columns, 'head')}")
    units = len(checkpoint.array("h.0.mlp.c_fc.bias", None))
    shape = Shape(len(vocabulary), notation.context, width, notation.columns, units)
    limits.TRANSFORMER_PARAMETERS.enforce(shape.size)
    with np.errstate(over="ignore"):
        arrays = {name: checkpoint.array(name, *s).astype(np.float32) for name, s in shape.parameters.items()}
    if overflowing := [name for name, array in arrays.items() if not np.isfinite(array).all()]:
        raise TmnnError(f"`{overflowing[0]}` holds a number too large for float32")
    advice = meta.get("advice", None)
    return Transformer(
        Gpt2(shape, arrays),
        vocabulary,
        {name: _range(part) for name, part in meta["stream"].members().items()},
        meta["input"].text(),
        meta["head"].integer(),
        None if advice.value is None else advice.integer(2, notation.tapes + 1),
        meta.annotations(),
    )


def _range(meta: Meta) -> range:
    if len(ends := meta.items()) != 2:
        raise TmnnError(f"`{meta.place}` is not a start and a stop")
    return range(*(end.integer() for end in ends))
