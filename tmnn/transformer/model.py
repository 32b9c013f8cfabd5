"""A transformer as a model: its facts, its attention, and its file.

The file is a checkpoint of format 1 (see docs/files.md). It holds GPT-2's parameters and the vocabulary, and
none of the machine's rules.

The model writes a machine's run as tokens (see `transcript`). A step is a *round*: a *cell* token for each
*column* (a tape, or a PDA's stack), which says where its head is, and then a *word*, which gives the writes,
the moves and the next state. Each layer has an attention head for each column. The *neurons* are the residual
stream's coordinates, followed by the *units* of both MLPs.

A run starts from `stacks`, which has two strings for each tape: what is left of the head, nearest first, and
then the rest.
"""

from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tmnn import limits
from tmnn.clip.roles import Role
from tmnn.diagnostics import TmnnError, counted, shorten
from tmnn.model.archives import ModelFile, pack_checkpoint
from tmnn.model.dissection import Dissectable, Probe, Watched
from tmnn.model.files import StrPath
from tmnn.model.json_values import Meta
from tmnn.model.model import Attention, HeadPattern
from tmnn.model.tapes import Progress, Stacks, Stop, halves
from tmnn.model.text import result_line
from tmnn.transformer import truth
from tmnn.transformer.exporting import TransformerExport, write_gguf, write_hf
from tmnn.transformer.gpt2 import LAYERS, Decoder, Gpt2, Shape
from tmnn.transformer.running import TransformerRun
from tmnn.transformer.vocabulary import Vocabulary, read_vocabulary

if TYPE_CHECKING:
    from tmnn.checking.provable import Deadline, Proof
    from tmnn.machine.machine import AnyMachine

_MODEL, _FORMAT = "transformer", 1
_LIMIT_FEATURE = "limit-token"  # A reader that does not know this feature asks for an upgrade.
_USUAL_WEIGHTS = 200_000  # A token costs about one step of a small clip net for so many weights.
_MOST_TOKENS = 200  # in a plot of attention


@dataclass(eq=False, repr=False)
class Transformer(Dissectable):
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
    rule_numbers: Mapping[str, int] = field(default_factory=dict)

    target, noun, spells_writes = "transformer", "transformer", True

    def __post_init__(self) -> None:
        # The notation's last field is the context, which the model's shape has too.
        self.alphabet, self.tapes, self.on_stacks, _ = self.vocabulary.notation

    def start(self, stacks: Stacks, progress: Progress | None = None) -> TransformerRun:
        return TransformerRun(self, self.gpt, self.vocabulary, stacks, progress)

    def facts(self) -> dict[str, Any]:
        """The model's sizes, as JSON. `weights` counts the parameters that are not zero."""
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
        """The facts for people to read, as pairs of a label and a text."""
        shape, facts, notation = self.gpt.shape, self.facts(), self.vocabulary.notation
        yield "target", self.target
        heads = counted(shape.heads, "head")
        yield "layers", f"{LAYERS} of GPT-2, each with {heads} and {shape.units:,} neurons"
        yield "weights", f"{facts['weights']:,} that are not zero, of {shape.size:,} parameters"
        yield "context", f"{shape.context:,} tokens, and a round takes {notation.columns + 1}"
        yield "tokens", f"{len(self.vocabulary.words):,} words and {len(notation.cells):,} cells"
        parts = ", ".join(f"{name} {part.start}:{part.stop}" for name, part in self.stream.items())
        yield "stream", f"{shape.width:,} wide: {parts}"

    @property
    def step_cost(self) -> int:
        """How many times as long a step takes as a small recurrent net's. `check` runs fewer tests for it."""
        shape = self.gpt.shape
        # These are the weights of one layer: four square matrices in attention, and two in the MLP.
        weights = shape.width * (4 * shape.width + 2 * shape.units)
        # A step takes a token for each head, and a word. A token has a fixed cost of 4, besides its weights.
        return (shape.heads + 1) * (4 + weights // _USUAL_WEIGHTS)

    @property
    def room(self) -> int:
        """An input of this length leaves the context room for a step on each of its symbols."""
        return self.gpt.shape.context // (self.gpt.shape.heads + 2)

    @property
    def circuit(self) -> list[truth.HookEdge]:
        """The edges that the algorithm uses, as it was compiled. Edits to the weights do not change them."""
        # A *soft* model, the variant through which gradients can pass, has no part named "anchors".
        return truth.circuit_of(self.gpt.shape.heads, soft="anchors" not in self.stream)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A coordinate is named for its part and its place in that, and a unit for its layer and number."""
        places, parts = range(self.gpt.shape.width), self.stream.items()
        named = {at: f"{name}.{at - part.start}" for name, part in parts for at in places if at in part}
        units = (f"mlp{layer}.{unit}" for layer in range(LAYERS) for unit in range(self.gpt.shape.units))
        return (*(named.get(at, f"unused.{at}") for at in places), *units)

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        return truth.roles_of(self.gpt, self.vocabulary, self.names)

    def ablated(self, held: Collection[int]) -> Self:
        """A copy of the model in which the neurons with the numbers in `held` are always 0.

        For a coordinate of the stream, the embeddings and each `c_proj` stop writing to it. For a unit, its
        input weights and its bias become 0.
        """
        shape, parameters = self.gpt.shape, deepcopy(self.gpt.parameters)
        for neuron, name in product(held, parameters):
            # The coordinates come first, so for those the layer is negative.
            layer, unit = divmod(neuron - shape.width, shape.units)
            if layer < 0 and (name in ("wte.weight", "wpe.weight") or "c_proj" in name):
                parameters[name][..., neuron] = 0
            elif name.startswith(f"h.{layer}.mlp.c_fc"):
                parameters[name][..., unit] = 0
        return replace(self, gpt=Gpt2(shape, parameters))

    def watch(self, stacks: Stacks, max_steps: int, ticks: int) -> Watched:
        """Run for up to `max_steps`, and record the neurons at the transcript's first `ticks` tokens.

        The result's arrays have a row for each token. `places` says where each of the machine's heads is, up
        to a constant, and has a meaning only at a round's last cell token. Cell tokens are numbered in the
        order of their cells, so the tokens themselves serve for that.
        """
        (run := self.start(stacks)).finish(max_steps)
        layers, order = Decoder(self.gpt).feed(tokens := run.tokens[:ticks]), self.vocabulary.notation.order
        # `order` has the column of each tape or stack. Rolling the tokens brings that column's cell to the
        # row of the round's last cell.
        places = np.transpose([np.roll(tokens, len(order) - 1 - column) for column in order])
        extras = {"tokens": np.array(tokens), "attends": truth.attends(self.vocabulary, tokens)}
        # The neurons are the stream as it enters the last MLP, and then each layer's units.
        return Watched(np.hstack([layers[-1].before_mlp, *(layer.units for layer in layers)]), places, extras)

    def probe(self) -> Probe:
        return truth.probe(self.gpt, self.vocabulary)

    def attention(self, stacks: Stacks, max_steps: int) -> Attention:
        """Each head's attention over the first tokens of a run, with the captions for a plot of it."""
        heads, notation = self.gpt.shape.heads, self.vocabulary.notation
        run = self.start(stacks)
        # So far `run.tokens` is the prompt, which is empty if the input does not fit the context.
        if not 0 < len(run.tokens) < _MOST_TOKENS:
            most = min(_MOST_TOKENS, notation.context)
            raise TmnnError(f"this input leaves no room for a step in {most:,} tokens", "give a shorter one")
        result = run.finish(min(max_steps, _MOST_TOKENS // (heads + 1)))
        tokens = run.tokens[:_MOST_TOKENS]
        # `weights` is [layers, heads, tokens, tokens]. Scores that overflow give NaN, which is drawn as 0.
        weights = np.nan_to_num(truth.patterns(self.gpt, tokens))
        # This is [tokens, layers, heads], and true where the algorithm needs the head to attend to one place.
        has_target = truth.attends(self.vocabulary, tokens) >= 0
        column = "stack" if notation.stacks else "tape"
        titles = (
            [f"Layer 0, head {h}: {counted(h + 1, 'token')} back" for h in range(heads)],
            [f"Layer 1, head {h}: the last to write that cell of its {column}" for h in range(heads)],
        )
        layers = [list(map(HeadPattern, titles[n], weights[n], has_target[:, n].T)) for n in range(LAYERS)]
        # A tape's left half is stored from the head outwards, so it is reversed to show the input.
        given = shorten(", ".join(filter(None, (left[::-1] + right for left, right in halves(stacks)))), 24)
        cut_short = len(tokens) < len(run.tokens) or (result.verdict is Stop.LIMIT and not result.error)
        shown = counted(len(tokens), "token")
        ending = f"The first {shown} of the run." if cut_short else result_line(result)
        texts = [self.vocabulary.texts[token] for token in tokens]
        return Attention(f"attention on {given or 'a blank tape'}", [ending], texts, layers)

    def prove(self, machine: "AnyMachine", deadline: "Deadline") -> "Proof":
        """Try to prove that greedy decoding writes this machine's run. See `Provable.prove`.

        `Open` is the answer for a model that the proof does not cover. A proof that fails raises
        `UnprovedError`.
        """
        from tmnn.checking.provable import Open
        from tmnn.transformer.proof.theorem import prove

        if self.outside_proof:
            return Open(self.outside_proof)
        return prove(machine, self.gpt, self.vocabulary, deadline)

    def to_meta(self) -> dict[str, object]:
        """All but the weights, as JSON. Wherever those are stored, this goes with them.

        "requires" lists the features that a reader must know, such as the token <limit>, which ends a full
        context and which older models lack. `annotations` are further keys, kept as they came.
        """
        meta = {
            "format": _FORMAT,
            "target": self.target,
            "requires": [self.target] if self.vocabulary.limit is None else [self.target, _LIMIT_FEATURE],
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
    def from_file(cls, file: ModelFile) -> Self:
        """The model in an .npz file or a folder. Its sizes follow from the arrays and the vocabulary."""
        file.require_target(cls.target, _FORMAT, _LIMIT_FEATURE)
        meta = file.meta
        vocabulary = read_vocabulary(meta["vocabulary"])
        # A size of None lets the array have any length there.
        notation, width = vocabulary.notation, len(file.array("ln_f.bias", None))
        if not width or width % notation.columns:
            raise TmnnError(f"a width of {width:,} cannot be shared by {counted(notation.columns, 'head')}")
        units = len(file.array("h.0.mlp.c_fc.bias", None))
        shape = Shape(len(vocabulary), notation.context, width, notation.columns, units)
        limits.TRANSFORMER_PARAMETERS.enforce(shape.size)
        with np.errstate(over="ignore"):
            arrays = {name: file.array(name, *s).astype(np.float32) for name, s in shape.parameters.items()}
        if overflowing := [name for name, array in arrays.items() if not np.isfinite(array).all()]:
            raise TmnnError(f"`{overflowing[0]}` holds a number too large for float32")
        advice = meta.get("advice", None)
        model = cls(
            Gpt2(shape, arrays),
            vocabulary,
            {name: _range(part) for name, part in meta["stream"].members().items()},
            meta["input"].text(),
            meta["head"].integer(),
            # The tape of advice (fixed digits that the machine reads) counts from 1, and is never the first.
            None if advice.value is None else advice.integer(2, notation.tapes + 1),
            meta.annotations(),
        )
        model.warnings = file.warnings()
        return model

    def export(self, path: StrPath | None, dtype: str | None, layout: str | None) -> TransformerExport:
        """Write a Hugging Face folder if any `layout` is given, and otherwise a GGUF file.

        The result describes the export. With no path, nothing is written.
        """
        if dtype not in (None, TransformerExport.dtype):
            raise TmnnError("a transformer's weights are float32", "leave out --dtype")
        if path is not None and layout:
            # The card's prompt is plain text, which cannot start the head anywhere but on the first symbol.
            example = "" if self.default_head else self.default_input
            write_hf(self.gpt, self.vocabulary, self.to_meta(), example, path)
        elif path is not None:
            write_gguf(self.gpt, self.vocabulary, path)
        return TransformerExport(self.facts(), has_limit=self.vocabulary.limit is not None)


def _range(meta: Meta) -> range:
    """Read a range that is stored as the list [start, stop]."""
    if len(ends := meta.items()) != 2:
        raise TmnnError(f"`{meta.place}` is not a start and a stop")
    return range(*(end.integer() for end in ends))
