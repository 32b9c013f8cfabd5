"""Families of Boolean circuits, two built in, as advice for the bundled machine `circuit`."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count

from tmnn.formats.circuits import BooleanCircuit, Gate


def parity(length: int) -> BooleanCircuit:
    """Whether an odd number of the bits are 1."""
    inputs = _inputs(length)
    return BooleanCircuit(inputs, (Gate("odd", "xor" if inputs else "0", inputs),), "odd")


def majority(length: int) -> BooleanCircuit:
    """Whether more than half of the bits are 1, in a number of gates linear in the length.

    Adders sum the bits, a binary column at a time, together with a constant that makes the least
    majority come to a power of two. The answer is the carry into that power's column.
    """
    if not length:
        return BooleanCircuit((), (Gate("most", "0"),), "most")
    gates: list[Gate] = []

    def gate(role: str, kind: str, *operands: str) -> str:
        gates.append(Gate(f"{role}{len(gates) + 1}", kind, operands))
        return gates[-1].name

    def add(a: str, b: str) -> tuple[str, str]:
        return gate("sum", "xor", a, b), gate("carry", "and", a, b)

    least = length // 2 + 1
    columns = (least - 1).bit_length()
    constant = 2**columns - least
    bits = list(_inputs(length))
    for column in range(columns):
        if constant >> column & 1:
            bits.append(gate("one", "1"))
        total, carries = bits.pop(), []
        while bits:
            total, carry = add(total, bits.pop())
            if bits:  # a third bit: at most one of the two carries is 1
                total, second = add(total, bits.pop())
                carry = gate("carry", "or", carry, second)
            carries.append(carry)
        bits = carries
    output = gate("most", "or", *bits)
    return BooleanCircuit(_inputs(length), tuple(gates), output)


FAMILIES: dict[str, Callable[[int], BooleanCircuit]] = {"parity": parity, "majority": majority}


def built_in(name: str, max_length: int | None) -> Iterator[BooleanCircuit]:
    return map(FAMILIES[name], count() if max_length is None else range(max_length + 1))


def by_length(circuits: Iterable[BooleanCircuit], max_length: int | None) -> list[BooleanCircuit | None]:
    """The circuit for each length from 0 to the longest, or None where there is none."""
    known = {len(circuit.inputs): circuit for circuit in circuits}
    longest = max(known) if max_length is None else min(max(known), max_length)
    return [known.get(length) for length in range(longest + 1)]


def _inputs(length: int) -> tuple[str, ...]:
    return tuple(f"x{place}" for place in range(1, length + 1))
