"""GPT-2 in numpy and float32. Nothing here knows of machines.

The parameters have the names and shapes that transformers gives them, so a matrix multiplies from the right.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
F = TypeVar("F", np.float32, np.float64)

LAYERS = 2
EPSILON = 1e-5


class Shape(NamedTuple):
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
    """The weights. `passed` has the coordinates that the last LayerNorm lets through to the logits."""

    def __init__(self, shape: Shape, parameters: Mapping[str, Floats]) -> None:
        self.shape, self.parameters = shape, parameters
        # Most coordinates of a compiled head, and most that reach the logits, are always 0. Leaving them out
        # changes no sum, and is several times as fast.
        self.spans = [self._spans(layer) for layer in range(LAYERS)]
        self.passed = np.flatnonzero(np.any(self.module("ln_f"), axis=0))
        self.unembedding = np.ascontiguousarray(parameters["wte.weight"][:, self.passed])

    def module(self, name: str) -> tuple[Floats, Floats]:
        return self.parameters[f"{name}.weight"], self.parameters[f"{name}.bias"]

    def used(self, layer: int) -> NDArray[np.bool_]:
        """For queries, keys and values, and for each head, which coordinates can be other than 0."""
        return np.reshape(
            np.vstack(self.module(f"h.{layer}.attn.c_attn")).any(axis=0), (3, self.shape.heads, -1)
        )

    def _spans(self, layer: int) -> tuple[int, int]:
        """How many of a head's first coordinates hold all its keys, and all its values."""
        _, keys, values = (np.any(part, axis=0) for part in self.used(layer))
        return int(np.flatnonzero(keys).max(initial=0)) + 1, int(np.flatnonzero(values).max(initial=0)) + 1


def gelu(x: NDArray[F]) -> NDArray[F]:
    smooth: NDArray[F] = 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))
    return smooth


class Decoder:
    """Takes tokens one by one, and keeps their keys and values. `attention` is the last token's, by layer."""

    def __init__(self, gpt: Gpt2) -> None:
        self._gpt, self.length = gpt, 0
        self.attention: list[Floats] = []
        heads, context = gpt.shape.heads, gpt.shape.context
        self._caches = [[np.empty((heads, context, span), np.float32) for span in each] for each in gpt.spans]

    def feed(self, token: int) -> None:
        """Run one more token through both layers."""
        embeddings = self._gpt.parameters
        x = embeddings["wte.weight"][token] + embeddings["wpe.weight"][self.length]
        self.length += 1
        self.attention = []
        # Edited weights may overflow. Then the logits are not finite, which a run reports.
        with np.errstate(all="ignore"):
            for layer in range(LAYERS):
                x = x + self._attend(layer, self._norm(f"h.{layer}.ln_1", x))
                units = gelu(self._linear(f"h.{layer}.mlp.c_fc", self._norm(f"h.{layer}.ln_2", x)))
                x = x + self._linear(f"h.{layer}.mlp.c_proj", units)
        self._stream = x

    def logits(self) -> Floats:
        """The logits of the token after those fed so far."""
        with np.errstate(all="ignore"):
            return self._gpt.unembedding @ self._norm("ln_f", self._stream)[self._gpt.passed]

    def _linear(self, name: str, x: Floats) -> Floats:
        weight, bias = self._gpt.module(name)
        return x @ weight + bias

    def _norm(self, name: str, x: Floats) -> Floats:
        gain, bias = self._gpt.module(name)
        size = np.float32(len(x))
        centred = x - x.sum() / size
        normed: Floats = centred / np.sqrt(centred @ centred / size + np.float32(EPSILON)) * gain + bias
        return normed

    def _attend(self, layer: int, x: Floats) -> Floats:
        """Add the newest token's key and value to the cache, and return what the layer's heads add."""
        shape, (key_span, value_span) = self._gpt.shape, self._gpt.spans[layer]
        query, key, value = self._linear(f"h.{layer}.attn.c_attn", x).reshape(3, shape.heads, -1)
        keys, values = (cache[:, : self.length] for cache in self._caches[layer])
        keys[:, -1], values[:, -1] = key[:, :key_span], value[:, :value_span]
        scores = (keys @ query[:, :key_span, None])[:, :, 0] * shape.head_width**-0.5
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        self.attention.append(weights)
        mixed = np.zeros_like(value)
        mixed[:, :value_span] = (weights[:, None] @ values)[:, 0]
        return self._linear(f"h.{layer}.attn.c_proj", mixed.ravel())
