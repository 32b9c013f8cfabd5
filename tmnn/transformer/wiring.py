"""Heads and units over a residual stream of named parts, and their translation into GPT-2's matrices.

A *unit* is a neuron of an MLP. Three devices let a construction ignore LayerNorm and GELU:

- The variance is held steady, so LayerNorm only subtracts the mean. Two *anchors* at ±2¹⁵ do that by
  outweighing all else. A *soft* stream has none. There, a *filler* tops up every token's embedding to one sum
  and one length, another does so for the positions, and what the layers add is too small to change that much.
- Every read is taken against a coordinate that stays 0, which cancels that mean.
- A unit's input is about 16 or more from zero, and out there GELU is ReLU.

A coordinate is *on* or 0. Heads and units count on as 1, whatever its *level*: the number that stands for it.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import ceil, log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmnn import limits
from tmnn.transformer.gpt2 import Floats, Gpt2, Shape

# A weighted sum of coordinates. The weight of ONE is a constant term.
Form = Mapping[int, float]
ONE = -1
# One layer's parameters, by their names within the layer.
_Arrays = Mapping[str, Floats]

_ANCHOR = 2.0**15  # The greatest power of two in float16
_UNIT_GAIN = 16  # GELU is within 1e-30 of ReLU from here on.
_VETO = 128  # More than twice the `needs` of any unit
_FILLER = 16  # Coordinates in a filler. Fewer would have to be larger, and stand out.
# Positions make up so much of the variance that in every model, and not only in most, the values of
# attention 0 need them for their scale. So all soft models have the same circuit.
_POSITION_EXCESS = 1.5
_SOFT_LOGITS = 1 / 8  # This scales a soft model's logits, so that a loss has a gradient.
_BLOCK = 16  # Widths are multiples of this, as fast kernels like them.


class ScoreTerm(NamedTuple):
    """It adds weight × query × key to a score. Each of the two forms is read from its own token's stream."""

    weight: float
    query: Form
    key: Form


class AttentionHead(NamedTuple):
    """A score is the sum of the `terms`, in logits or a little more.

    `copies` pairs a coordinate of the token that wins with the coordinate that it is added to.
    """

    terms: Sequence[ScoreTerm]
    copies: Sequence[tuple[int, int]]


class AndUnit(NamedTuple):
    """It adds `output` to the stream if all of `needs` are 1 and all of `bars` are 0.

    A `veto` is a bar with a weight so large that it turns the unit off even if other inputs exceed 1.
    """

    needs: Sequence[int]
    bars: Sequence[int]
    output: Form
    veto: int | None = None


class Code(NamedTuple):
    """A number in binary, with two *rails* for each bit: one is 1 if the bit is 0, and the other if it is 1.

    All rails at 0 stand for no number. A negative number is in two's complement.
    """

    rails: range

    @property
    def bits(self) -> int:
        return len(self.rails) // 2

    def rail(self, bit: int, value: int) -> int:
        """The coordinate that is on if this bit has this value. A bit's two rails lie side by side."""
        return self.rails[2 * bit + value]

    def of(self, number: int) -> list[int]:
        """The coordinates that are on for this number, from its lowest bit to its highest."""
        return [self.rail(bit, number >> bit & 1) for bit in range(self.bits)]


class Residual:
    """Hands out the coordinates of the residual stream. Unless it is `soft`, all their `levels` are 1."""

    def __init__(self, soft: bool) -> None:
        """Begin with the coordinates that hold the variance steady, and with the one that stays 0."""
        self.parts: dict[str, range] = {}
        self.levels: list[float] = []
        self.soft = soft
        self.steadying = self.part("fillers", 2 * _FILLER) if soft else self.part("anchors", 2)
        self.zero = self.flag("zero")

    def part(self, name: str, size: int, level: float = 1) -> range:
        """Allot the next `size` coordinates, under this name."""
        self.parts[name] = range(len(self.levels), len(self.levels) + size)
        self.levels += [level if self.soft else 1] * size
        return self.parts[name]

    def flag(self, name: str, level: float = 1) -> int:
        return self.part(name, 1, level)[0]

    def code(self, name: str, bits: int, level: float = 1) -> Code:
        return Code(self.part(name, 2 * bits, level))


def assemble(
    stream: Residual,
    tokens: Sequence[Iterable[int]],
    positions: Sequence[Iterable[int]],
    layers: Sequence[tuple[Sequence[AttentionHead], Sequence[AndUnit]]],
    output: Sequence[int],
    usual: Sequence[int],
) -> Gpt2:
    """Build the GPT-2 whose layers each have these heads and these units.

    `tokens` and `positions` have an entry for each token or position, which lists the coordinates that are on
    in its embedding. Only the coordinates in `output` reach the logits. `usual` has those that the first
    layer's attention ("attention 0") turns on at a typical token, to estimate a soft stream's variance.
    """
    count, most_units = len(layers[0][0]), max(len(units) for _, units in layers)
    # Each of a layer's `count` heads needs a coordinate for each term of its score, and for each copy.
    needed = (max(len(head.terms), len(head.copies)) for heads, _ in layers for head in heads)
    width = count * _in_blocks(max(*needed, ceil(len(stream.levels) / count)))
    shape = Shape(len(tokens), len(positions), width, count, _in_blocks(most_units))
    limits.TRANSFORMER_PARAMETERS.enforce(shape.size)
    parameters = {name: np.zeros(sizes, np.float32) for name, sizes in shape.parameters.items()}
    levels, embeddings = np.array(stream.levels), (parameters["wte.weight"], parameters["wpe.weight"])
    for table, rows in zip(embeddings, (tokens, positions), strict=True):
        for row, ones in zip(table, map(list, rows), strict=True):
            row[ones] = levels[ones]
    # LayerNorm divides by the stream's standard deviation, so its gain is set to that, to undo it.
    # `deviation_0` is the deviation before attention 0, and `deviation` the one from then on.
    if stream.soft:
        # The first filler is for the tokens' embeddings, and the second for the positions'.
        fillers = np.split(np.array(stream.steadying), 2)
        for table, filler, excess in zip(embeddings, fillers, (1, _POSITION_EXCESS), strict=True):
            table[:, filler] = _filling(table.astype(np.float64), excess)
        # With the fillers, any token at any position has the same deviation, so the first will do.
        typical = embeddings[0][0] + embeddings[1][0]
        deviation_0 = typical.std()
        typical[list(usual)] += levels[list(usual)]
        deviation = typical.std()
    else:
        embeddings[1][:, stream.steadying] = _ANCHOR, -_ANCHOR
        deviation_0 = deviation = _ANCHOR * (2 / width) ** 0.5
    # A logit multiplies two coordinates, of the stream and of a token's embedding, so it has the level twice.
    logits = _SOFT_LOGITS if stream.soft else 1
    parameters["ln_f.weight"][list(output)] = deviation * logits / levels[list(output)] ** 2
    for number, (heads, units) in enumerate(layers):
        arrays = {name.removeprefix(f"h.{number}."): array for name, array in parameters.items()}
        # The anchors or fillers lie before `zero`. Nothing reads them, so their gain stays 0.
        arrays["ln_1.weight"][stream.zero :] = deviation if number else deviation_0
        arrays["ln_2.weight"][stream.zero :] = deviation
        _write_heads(arrays, heads, shape, stream)
        _write_units(arrays, units, stream)
    return Gpt2(shape, parameters)


def _filling(table: NDArray[np.float64], excess: float) -> NDArray[np.float64]:
    """For each row, the further coordinates that give all rows one sum and one sum of squares.

    They share equally what the row's sum lacks. Then half of them go up and half down, which keeps that sum.
    The sum of squares is `excess` times the least that all rows could share.
    """
    sums = table.sum(axis=1, keepdims=True)
    share = ((sums.min() + sums.max()) / 2 - sums) / _FILLER
    squares = (table**2).sum(axis=1, keepdims=True) + _FILLER * share**2
    spread = np.sqrt((squares.max() * excess - squares) / _FILLER)
    return np.asarray(share + spread * (-1) ** np.arange(_FILLER))


def _write_heads(arrays: _Arrays, heads: Sequence[AttentionHead], shape: Shape, stream: Residual) -> None:
    """Fill in one layer's attention. Each term of a score, and each copy, takes one column of its head.

    `arrays` has the layer's parameters, under names such as "attn.c_attn.weight".
    """
    # GPT-2 divides scores by the root of a head's width, and `boost` makes up for that. It is rounded up to a
    # power of two, which keeps queries and keys exact in a float16 cache. In a soft model it is not, since
    # there the scores must be no greater than they are asked to be.
    boost = shape.head_width**0.5 if stream.soft else 2 ** ceil(log2(shape.head_width) / 2)
    # The outputs of `c_attn` are all the queries, then the keys, then the values: `width` of each.
    for start, head in zip(range(0, shape.width, shape.head_width), heads, strict=True):
        for column, (weight, query, key) in enumerate(head.terms, start):
            # The key takes about the root of the weight and the query the rest, so both fit in float16.
            share = 2 ** int(log2(abs(weight) * boost) / 2)
            _read(arrays, "attn.c_attn", column, query, weight * boost / share, stream)
            _read(arrays, "attn.c_attn", shape.width + column, key, share, stream)
        for column, (source, target) in enumerate(head.copies, start):
            # The value reads the source, and `c_proj` adds the head's output to the target.
            _read(arrays, "attn.c_attn", 2 * shape.width + column, {source: 1}, 1, stream)
            arrays["attn.c_proj.weight"][column, target] = stream.levels[target]


def _write_units(arrays: _Arrays, units: Sequence[AndUnit], stream: Residual) -> None:
    """Fill in one layer's MLP. A unit's input is +16 if its condition holds, and otherwise -16 or less."""
    for column, (needs, bars, output, veto) in enumerate(units):
        # This sum is 1 if the condition holds, and falls by 2 for each need that is off and each bar that is
        # on.
        form = dict.fromkeys(needs, 2) | dict.fromkeys(bars, -2) | {ONE: 1 - 2 * len(needs)}
        if veto is not None:
            form[veto] = -_VETO
        _read(arrays, "mlp.c_fc", column, form, _UNIT_GAIN, stream)
        for target, value in output.items():
            arrays["mlp.c_proj.weight"][column, target] = value * stream.levels[target] / _UNIT_GAIN


def _read(arrays: _Arrays, module: str, column: int, form: Form, scale: float, stream: Residual) -> None:
    """Make one output of a linear module compute `scale` times a form.

    The weight on `zero` makes the column sum to 0, so the mean that LayerNorm subtracts has no effect.
    """
    arrays[f"{module}.bias"][column] += scale * form.get(ONE, 0)  # Adding to 0 leaves no -0 in the file.
    weights = {index: scale * weight / stream.levels[index] for index, weight in form.items() if index != ONE}
    weights[stream.zero] = 0 - sum(weights.values())
    arrays[f"{module}.weight"][list(weights), column] = list(weights.values())


def _in_blocks(size: int) -> int:
    """Round a size up to a multiple of `_BLOCK`."""
    return ceil(size / _BLOCK) * _BLOCK
