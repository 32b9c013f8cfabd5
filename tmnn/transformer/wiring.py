"""Heads and units over a residual stream of named parts, and their translation into GPT-2's matrices.

Three devices let a construction ignore LayerNorm and GELU:

- Two *anchors* at ±2¹⁵ fix the variance, so LayerNorm only subtracts the mean.
- Every read is taken against a coordinate that stays 0, which cancels that mean.
- A unit's input is never between −16 and 16, and out there GELU is ReLU.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import ceil, log2
from typing import NamedTuple

import numpy as np

from tmnn import limits
from tmnn.transformer.gpt2 import Floats, Gpt2, Shape

# A weighted sum of coordinates. The weight of ONE is a constant term.
Form = Mapping[int, float]
ONE = -1

_ANCHOR = 2.0**15
_UNIT_GAIN = 16
_VETO = 128
_BLOCK = 16  # Widths are multiples of this, as fast kernels like them.


class AttentionHead(NamedTuple):
    """A score is the sum of each term's weight × query × key, in logits or a little more.

    `copies` pairs a coordinate of the token that wins with the coordinate that it is added to.
    """

    terms: Sequence[tuple[float, Form, Form]]
    copies: Sequence[tuple[int, int]]


class AndUnit(NamedTuple):
    """It adds `output` to the stream if all of `needs` are 1 and all of `bars` are 0.

    A `veto` is a bar with a weight so large that it turns the unit off even if other inputs exceed 1.
    """

    needs: Sequence[int]
    bars: Sequence[int]
    output: Form
    veto: int | None = None


class GptLayer(NamedTuple):
    heads: Sequence[AttentionHead]
    units: Sequence[AndUnit]


class Code(NamedTuple):
    """A number in binary, with two *rails* for each bit: one is 1 if the bit is 0, and the other if it is 1.

    All rails at 0 stand for no number. A negative number is in two's complement.
    """

    rails: range

    @property
    def bits(self) -> int:
        return len(self.rails) // 2

    def rail(self, bit: int, value: int) -> int:
        return self.rails[2 * bit + value]

    def of(self, number: int) -> list[int]:
        return [self.rail(bit, number >> bit & 1) for bit in range(self.bits)]


class Residual:
    """Hands out the coordinates of the residual stream."""

    def __init__(self) -> None:
        self.parts: dict[str, range] = {}
        self.width = 0
        self.anchors, self.zero = self.part("anchors", 2), self.flag("zero")

    def part(self, name: str, size: int) -> range:
        """Allot the next `size` coordinates, under this name."""
        self.parts[name] = range(self.width, self.width + size)
        self.width += size
        return self.parts[name]

    def flag(self, name: str) -> int:
        return self.part(name, 1)[0]

    def code(self, name: str, bits: int) -> Code:
        return Code(self.part(name, 2 * bits))


def assemble(
    stream: Residual,
    tokens: Sequence[Iterable[int]],
    positions: Sequence[Iterable[int]],
    layers: Sequence[GptLayer],
    output: Sequence[int],
) -> Gpt2:
    """Build the GPT-2 that has these layers.

    Each of `tokens` and `positions` lists the coordinates that are 1 in its embedding. Only the coordinates
    in `output` reach the logits.
    """
    heads = len(layers[0].heads)
    needed = (max(len(head.terms), len(head.copies)) for layer in layers for head in layer.heads)
    width = heads * _in_blocks(max(*needed, ceil(stream.width / heads)))
    units = _in_blocks(max(len(layer.units) for layer in layers))
    shape = Shape(len(tokens), len(positions), width, heads, units)
    limits.TRANSFORMER_PARAMETERS.enforce(shape.size)
    parameters = {name: np.zeros(sizes, np.float32) for name, sizes in shape.parameters.items()}
    for name, rows in [("wte.weight", tokens), ("wpe.weight", positions)]:
        for row, ones in zip(parameters[name], rows, strict=True):
            row[list(ones)] = 1
    parameters["wpe.weight"][:, stream.anchors] = _ANCHOR, -_ANCHOR
    deviation = _ANCHOR * (2 / width) ** 0.5
    parameters["ln_f.weight"][list(output)] = deviation
    for number, layer in enumerate(layers):
        own = {name.removeprefix(f"h.{number}."): array for name, array in parameters.items()}
        own["ln_1.weight"][stream.zero :] = own["ln_2.weight"][stream.zero :] = deviation
        _write_heads(own, layer.heads, shape, stream.zero)
        _write_units(own, layer.units, stream.zero)
    return Gpt2(shape, parameters)


def _write_heads(own: Mapping[str, Floats], heads: Sequence[AttentionHead], shape: Shape, zero: int) -> None:
    """Fill in one layer's attention. Each term of a score, and each copy, takes one column of its head."""
    # Scores get divided by the root of a head's width. Making up for that with a power of two, and sharing
    # each weight between query and key, keeps both exact and in range in a float16 cache.
    boost = 2 ** ceil(log2(shape.head_width) / 2)
    for start, head in zip(range(0, shape.width, shape.head_width), heads, strict=True):
        for column, (weight, query, key) in enumerate(head.terms, start):
            share = 2 ** int(log2(abs(weight) * boost) / 2)
            _read(own, "attn.c_attn", column, query, weight * boost / share, zero)
            _read(own, "attn.c_attn", shape.width + column, key, share, zero)
        for column, (source, target) in enumerate(head.copies, start):
            _read(own, "attn.c_attn", 2 * shape.width + column, {source: 1}, 1, zero)
            own["attn.c_proj.weight"][column, target] = 1


def _write_units(own: Mapping[str, Floats], units: Sequence[AndUnit], zero: int) -> None:
    """Fill in one layer's MLP. A unit's input is +16 if its condition holds, and otherwise -16 or less."""
    for column, (needs, bars, output, veto) in enumerate(units):
        form = dict.fromkeys(needs, 2) | dict.fromkeys(bars, -2) | {ONE: 1 - 2 * len(needs)}
        if veto is not None:
            form[veto] = -_VETO
        _read(own, "mlp.c_fc", column, form, _UNIT_GAIN, zero)
        own["mlp.c_proj.weight"][column, list(output)] = [value / _UNIT_GAIN for value in output.values()]


def _read(own: Mapping[str, Floats], module: str, column: int, form: Form, scale: float, zero: int) -> None:
    """Make one output of a linear module compute `scale` times a form.

    The weight on `zero` makes the column sum to 0, so the mean that LayerNorm subtracts has no effect.
    """
    weights = {coordinate: scale * weight for coordinate, weight in form.items()}
    own[f"{module}.bias"][column] = weights.pop(ONE, 0)
    weights[zero] = -sum(weights.values())
    own[f"{module}.weight"][list(weights), column] = list(weights.values())


def _in_blocks(size: int) -> int:
    return ceil(size / _BLOCK) * _BLOCK
