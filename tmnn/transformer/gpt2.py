"""GPT-2 in numpy and float32. Nothing here knows of machines.

The parameters have the names and shapes that transformers gives them, so a matrix multiplies from the right.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tmnn.transformer.scores import KeyBlocks

Floats = NDArray[np.float32]
F = TypeVar("F", np.float32, np.float64)

LAYERS = 2
EPSILON = 1e-5
OVERFLOW = -1  # In place of a token, where a logit is not finite
_VANISHING = 105  # A score that trails the greatest by so much has the weight 0 in float32.


class Shape(NamedTuple):
    """The numbers of tokens and positions, the stream's width, and each layer's heads and MLP units."""

    tokens: int
    context: int
    width: int
    heads: int
    units: int

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def parameters(self) -> dict[str, tuple[int, ...]]:
        """The name and the shape of each of GPT-2's arrays."""
        width, units = self.width, self.units
        layer = {
            "ln_1": (width,),
            "attn.c_attn": (width, 3 * width),
            "attn.c_proj": (width, width),
            "ln_2": (width,),
            "mlp.c_fc": (width, units),
            "mlp.c_proj": (units, width),
        }
        modules = {f"h.{number}.{name}": shape for number in range(LAYERS) for name, shape in layer.items()}
        shapes: dict[str, tuple[int, ...]] = {
            "wte.weight": (self.tokens, width),
            "wpe.weight": (self.context, width),
        }
        for name, shape in (modules | {"ln_f": (width,)}).items():
            shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
        return shapes

    @property
    def size(self) -> int:
        return sum(int(np.prod(shape)) for shape in self.parameters.values())


class Gpt2:
    """The weights. `passed` has the coordinates that the last LayerNorm lets through to the logits.

    Its operations take a row for each token. They multiply each row by itself, since a product of matrices
    adds in another order, and then a token's rounding would depend on how many go with it.
    """

    def __init__(self, shape: Shape, parameters: Mapping[str, Floats]) -> None:
        """Keep the parameters, and find the coordinates that have any weight or bias other than 0."""
        self.shape, self.parameters = shape, parameters
        # Most coordinates of a compiled head, and most that reach the logits, are always 0. Leaving them out
        # changes no sum, and is several times as fast. `used` is [layers, query key and value, heads, width].
        projections = (np.vstack(self.module(f"h.{layer}.attn.c_attn")) for layer in range(LAYERS))
        self.used = np.reshape([each.any(axis=0) for each in projections], (LAYERS, 3, shape.heads, -1))
        self.passed = np.flatnonzero(np.any(self.module("ln_f"), axis=0))
        self.unembedding = parameters["wte.weight"][:, self.passed]
        # `KeyBlocks(keys, capacity)` gives dot products with its keys, and skips blocks of keys that cannot
        # reach a floor. The tokens' embeddings serve as keys, so that `choices` need not work out every
        # logit.
        self._tokens = KeyBlocks(self.unembedding, shape.tokens)

    def module(self, name: str) -> tuple[Floats, Floats]:
        """The weight and the bias of the module with this name."""
        return self.parameters[f"{name}.weight"], self.parameters[f"{name}.bias"]

    def linear(self, name: str, x: Floats) -> Floats:
        """Apply the linear module of this name to each row of `x`, one row at a time."""
        weight, bias = self.module(name)
        return np.asarray((x[:, None] @ weight)[:, 0] + bias)

    def normed(self, name: str, x: Floats) -> Floats:
        """Apply the LayerNorm of this name to each row of `x`."""
        (gain, bias), size = self.module(name), np.float32(self.shape.width)
        centred = x - x.sum(axis=1, keepdims=True) / size
        # This is each row's dot product with itself, over its length.
        variance = (centred[:, None] @ centred[:, :, None])[:, 0] / size
        return np.asarray(centred / np.sqrt(variance + np.float32(EPSILON)) * gain + bias)

    def mlp(self, layer: int, x: Floats) -> tuple[Floats, Floats]:
        """Apply a layer's MLP to the streams `x`, and give the units' activations and the new streams."""
        units = gelu(self.linear(f"h.{layer}.mlp.c_fc", self.normed(f"h.{layer}.ln_2", x)))
        return units, x + self.linear(f"h.{layer}.mlp.c_proj", units)

    @np.errstate(all="ignore")
    def choices(self, x: Floats) -> list[int]:
        """For each row of `x`, a stream after the last layer, the token with the greatest logit.

        A tie goes to the lowest token, and a logit that is not finite gives `OVERFLOW`. The logits come a
        block of tokens at a time, and `best` has each row's greatest so far, by which hopeless blocks are
        skipped.
        """
        best, chosen = np.full(len(x), -np.inf, np.float32), np.zeros(len(x), np.int64)
        # Each item has the `logits` of some `rows` of `x` for a block of tokens, which begins at `start`.
        for rows, start, logits in self._tokens.scores(self.normed("ln_f", x)[:, self.passed], best):
            top, token = logits.max(axis=1), start + logits.argmax(axis=1)
            wins = (top > best[rows]) | ((top == best[rows]) & (token < chosen[rows]))
            best[rows[wins]], chosen[rows[wins]] = top[wins], token[wins]
            overflowing = rows[~np.isfinite(logits).all(axis=1)]
            best[overflowing], chosen[overflowing] = np.inf, OVERFLOW
        return list(chosen.tolist())


def gelu(x: NDArray[F]) -> NDArray[F]:
    """GELU in the approximation by tanh, which GPT-2 uses."""
    smooth: NDArray[F] = 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))
    return smooth


class LayerPass(NamedTuple):
    """What a layer computed for some tokens. `projected` is [query key and value, heads, tokens, width]."""

    projected: Floats
    before_mlp: Floats
    units: Floats
    stream: Floats


class Decoder:
    """Takes tokens, and keeps their keys and values. Lowering `length` takes the last of them back."""

    def __init__(self, gpt: Gpt2) -> None:
        """Start with no tokens. `_heads[layer][head]` is that head's cache of keys and values."""
        self._gpt, self.length = gpt, 0
        # `gpt.used` is [layers, query key and value, heads, width], and each head gets its own masks.
        self._heads = [[_Head(gpt.shape, used) for used in layer.swapaxes(0, 1)] for layer in gpt.used]

    # Edited weights may overflow. Then the logits are not finite, which a run reports.
    @np.errstate(all="ignore")
    def feed(self, tokens: Sequence[int]) -> list[LayerPass]:
        """Run these further tokens through both layers, all at once, and give what each layer computed."""
        gpt, start, passes = self._gpt, self.length, []
        self.length += len(tokens)
        x = gpt.parameters["wte.weight"][list(tokens)] + gpt.parameters["wpe.weight"][start : self.length]
        for layer, heads in enumerate(self._heads):
            projected = gpt.linear(f"h.{layer}.attn.c_attn", gpt.normed(f"h.{layer}.ln_1", x))
            # The layout becomes [query key and value, heads, tokens, a head's width].
            projected = projected.reshape(len(x), 3, len(heads), gpt.shape.head_width).transpose(1, 2, 0, 3)
            mixed = [head.attend(start, *projected[:, number]) for number, head in enumerate(heads)]
            before_mlp = x + gpt.linear(f"h.{layer}.attn.c_proj", np.hstack(mixed))
            units, x = gpt.mlp(layer, before_mlp)
            passes.append(LayerPass(projected, before_mlp, units, x))
        return passes


class _Head:
    """One head's cache of keys and values. It stores only the coordinates that can be other than 0."""

    def __init__(self, shape: Shape, used: NDArray[np.bool_]) -> None:
        """`used` is a mask of those coordinates, with a row each for the query, the key and the value."""
        # The first coordinate is always kept, so that a key has room for a NaN.
        self._key_coords, self._value_coords = np.union1d(0, np.flatnonzero(used[1])), np.flatnonzero(used[2])
        self._keys = KeyBlocks(np.empty((0, len(self._key_coords)), np.float32), shape.context)
        self._values = np.empty((shape.context, len(self._value_coords)), np.float32)

    def attend(self, start: int, queries: Floats, keys: Floats, values: Floats) -> Floats:
        """Keep the keys and values of the tokens from position `start` on, and give each token's output.

        All the arrays are [tokens, a head's width].
        """
        mixed, scale = np.zeros_like(values), values.shape[1] ** -0.5
        keys, values = keys[:, self._key_coords], values[:, self._value_coords]
        # A value that overflows spoils every later output, even with a weight of 0, but no earlier one.
        overflowing = ~np.isfinite(values).all(axis=1)
        keys[overflowing], values[overflowing] = np.nan, 0
        self._keys.put(start, keys)
        self._values[start : start + len(values)] = values
        # Softmax goes block by block. When the greatest score rises, what was added before is scaled down.
        # For each query, `best` is the greatest score so far, and a score below `floor` would get no weight.
        # `sums` adds up the weighted values, and `totals` the weights.
        best, floor = np.full((2, len(keys)), np.finfo(np.float32).min)
        sums, totals = np.zeros_like(values), np.zeros_like(best)
        # Each item has the `scores` of the queries `rows` on a block of keys, which starts at key `first`.
        # The generator rereads `floor` as it is raised below, and skips blocks that cannot reach it.
        for rows, first, scores in self._keys.scores(queries[:, self._key_coords], floor, causal=True):
            top = np.maximum(best[rows], scores.max(axis=1) * scale)
            weights, kept = np.exp(scores * scale - top[:, None]), np.exp(best[rows] - top)
            sums[rows] = sums[rows] * kept[:, None] + weights @ self._values[first : first + scores.shape[1]]
            totals[rows] = totals[rows] * kept + weights.sum(axis=1)
            best[rows], floor[rows] = top, (top - _VANISHING) / scale
        mixed[:, self._value_coords] = sums / totals[:, None]
        return mixed
