"""The weights of a clip net: x(t+1) = clip(W x(t) + b, 0, 1), in exact rationals, with named neurons.

Only the weights that are not 0 are kept. `dense` writes all of them out, for numpy.

A *tick* is one such update. The machine's tapes are held as stacks, two for each tape, and `encoding` says
how a stack is one number. *Loading* writes the input's stacks into x(0).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from tmnn import limits
from tmnn.clip.encoding import Encoding, Rational
from tmnn.diagnostics import TmnnError, did_you_mean, quoted, shorten
from tmnn.model.tapes import Stacks, stack_names

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")

_DENSE_TYPES = ("float16", "float32", "float64", "object")


@dataclass(frozen=True, kw_only=True)
class ClipWeights:
    """`rows[i][j]` is the weight from neuron j to neuron i, and `initial` is x(0) before loading.

    `stacks[s]` lists the neurons whose sum is the value of stack s. Loading puts `pad` blanks on top of each,
    for a net that must know its first tops without reading them. The net pops those itself as it starts.
    """

    names: tuple[str, ...] = field(repr=False)
    rows: tuple[Mapping[int, Rational], ...] = field(repr=False)
    biases: tuple[Rational, ...] = field(repr=False)
    initial: tuple[Rational, ...] = field(repr=False)
    encoding: Encoding
    stacks: tuple[tuple[int, ...], ...] = field(repr=False)
    pad: int = 0

    @cached_property
    def tapes(self) -> int:
        return len(self.stacks) // 2

    @property
    def stack_names(self) -> tuple[str, ...]:
        return stack_names(self.tapes)

    @cached_property
    def alphabet(self) -> tuple[str, ...]:
        return self.encoding.alphabet

    @cached_property
    def bits(self) -> bool:
        return self.encoding.is_bits

    @property
    def weight_count(self) -> int:
        return sum(map(len, self.rows))

    @cached_property
    def initially_active(self) -> dict[int, Rational]:
        return {neuron: value for neuron, value in enumerate(self.initial) if value}

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def index(self, neuron: str) -> int:
        if neuron not in self._indices:
            raise TmnnError(
                f"no neuron is named {quoted(neuron)}",
                did_you_mean(neuron, self.names) or "`tmnn inspect --equations` lists them",
            )
        return self._indices[neuron]

    def weight(self, *, source: str, target: str) -> Fraction:
        return Fraction(self.rows[self.index(target)].get(self.index(source), 0))

    def bias(self, neuron: str) -> Fraction:
        return Fraction(self.biases[self.index(neuron)])

    def with_weight(self, *, source: str, target: str, value: Rational | float | str) -> Self:
        """A copy with one weight changed. The value is anything that `Fraction` takes, such as "1/3"."""
        row = {**self.rows[self.index(target)], self.index(source): _exact(value)}
        row = {column: weight for column, weight in row.items() if weight}
        return replace(self, rows=_with(self.rows, self.index(target), row))

    def with_bias(self, neuron: str, value: Rational | float | str) -> Self:
        return replace(self, biases=_with(self.biases, self.index(neuron), _exact(value)))

    def tick(self, x: Sequence[Rational]) -> list[Rational]:
        """One update, as the definition has it. The engines compute the same, much faster."""
        return [
            min(max(bias + sum(weight * x[column] for column, weight in row.items()), 0), 1)
            for row, bias in zip(self.rows, self.biases, strict=True)
        ]

    def padded(self, stacks: Stacks) -> list[str]:
        """Each stack's symbols with `pad` blanks added on top. A stack that has no neuron must be empty."""
        for neurons, symbols, name in zip(self.stacks, stacks, self.stack_names, strict=True):
            if symbols and not neurons:
                raise TmnnError(f"the network has no neuron for the stack `{name}`, so it must start empty")
        return [self.encoding.blank * self.pad + symbols for symbols in stacks]

    def dense(self, dtype: "DTypeLike" = "float64") -> "tuple[NDArray[Any], NDArray[Any]]":
        """W[target, source] and b. A number that the type would round is refused; `object` holds any."""
        import numpy as np

        kind, size = _float_type(dtype), len(self.names)
        limits.DENSE_NEURONS.enforce(size)

        @cache
        def held(value: Rational) -> Fraction | float | None:
            """The value as the type holds it, or None if the type would round it or overflow."""
            if kind.name == "object":
                return Fraction(value)
            largest = float(np.finfo(kind).max)
            fits = -largest <= value <= largest and float(kind.type(float(value))) == value
            return float(value) if fits else None

        def checked(value: Rational, target: int, source: int | None = None) -> Fraction | float:
            """The weight from `source`, or else the bias, as the type holds it. Raises if it cannot."""
            if (number := held(value)) is None:
                what = "the bias of" if source is None else f"the weight from {quoted(self.names[source])} to"
                message = f"{kind.name} cannot hold {what} {quoted(self.names[target])} exactly"
                raise TmnnError(message, "dtype=object gives exact fractions")
            return number

        w, b = np.full((size, size), held(0), kind), np.empty(size, kind)
        for target, (row, bias) in enumerate(zip(self.rows, self.biases, strict=True)):
            b[target] = checked(bias, target)
            w[target, list(row)] = [checked(weight, target, source) for source, weight in row.items()]
        return w, b


def _exact(value: Rational | float | str) -> Fraction:
    """A number or a string that a user gave, as a `Fraction`."""
    # A scalar of numpy's or PyTorch's would bring its fixed size into the arithmetic, so take its plain
    # value.
    try:
        return Fraction(getattr(value, "item", lambda: value)())
    except TypeError:
        raise TypeError(f"expected a number, or a string such as '3/4', not {shorten(repr(value))}") from None
    except (ValueError, ArithmeticError):
        raise TmnnError(f"{quoted(str(value))} is not a rational number", "write it like 3/4") from None


def _with(items: tuple[T, ...], position: int, item: T) -> tuple[T, ...]:
    """A copy of the tuple, with this item in place of the one at the position."""
    return (*items[:position], item, *items[position + 1 :])


def _float_type(dtype: "DTypeLike") -> "np.dtype[Any]":
    """The numpy type that `dtype` names, which must be one of `_DENSE_TYPES`."""
    import numpy as np

    try:
        if (kind := np.dtype(dtype)).name in _DENSE_TYPES:
            return kind
    except TypeError:
        pass
    raise TmnnError(f"unknown type {quoted(str(dtype))}", f"the types are {', '.join(_DENSE_TYPES)}")
