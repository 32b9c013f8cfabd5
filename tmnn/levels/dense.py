"""A network keeps only the weights that are not 0. This module writes all of W and b out, for numpy."""

from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tmnn import limits
from tmnn.diagnostics import TmnnError, quoted
from tmnn.levels.interface import Rational

if TYPE_CHECKING:
    from tmnn.levels.network import Network

_TYPES = ("float16", "float32", "float64", "object")


def dense_arrays(net: "Network", dtype: DTypeLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """W[target, source] and b, in a type that must hold each of their numbers exactly."""
    kind, size = _type_named(dtype), len(net.names)
    limits.DENSE_NEURONS.enforce(size)

    @cache
    def held(value: Rational) -> Fraction | float | None:
        if kind.name == "object":
            return Fraction(value)
        largest = float(np.finfo(kind).max)
        if not -largest <= value <= largest:
            return None
        nearest = float(kind.type(float(value)))
        return nearest if nearest == value else None

    def refusal(what: str) -> TmnnError:
        return TmnnError(f"{kind.name} cannot hold {what} exactly", "dtype=object gives exact fractions")

    w, b = np.full((size, size), held(0), kind), np.empty(size, kind)
    for target, (name, row, bias) in enumerate(zip(net.names, net.rows, net.biases, strict=True)):
        if held(bias) is None:
            raise refusal(f"the bias of {quoted(name)}")
        b[target] = held(bias)
        for source, weight in row.items():
            if (number := held(weight)) is None:
                raise refusal(f"the weight from {quoted(net.names[source])} to {quoted(name)}")
            w[target, source] = number
    return w, b


def _type_named(dtype: DTypeLike) -> np.dtype[Any]:
    try:
        if (kind := np.dtype(dtype)).name in _TYPES:
            return kind
    except TypeError:
        pass
    raise TmnnError(f"unknown type {quoted(str(dtype))}", f"the types are {', '.join(_TYPES)}")
