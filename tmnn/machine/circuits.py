"""A family of Boolean circuits, one for each length of input, can be the advice of `circuit.tm`.

Advice is a read-only tape of digits that is the same for every input. That bundled machine finds the circuit
for its input's length there, and evaluates it. A *wire* is an input or a gate's value.

This module reads and writes the circuits' text (`grammars/circuit.lark`), and writes the digits for that
machine. Two families are built in.

A `Line` has its parse `tree`, whose `tokens` are its words: a header's key comes first, and a gate's `=` is
left out. `line.error(where, message, hint)` makes an error that points at a token or a tree.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lark import Token

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, counted, did_you_mean, quoted
from tmnn.machine.bundled import parser
from tmnn.machine.language.lint import stop_on_errors
from tmnn.machine.language.words import Line, attempt_each, content_lines, tokens

# How many wires a gate reads, where that is fixed.
_OPERANDS = {"0": 0, "1": 0, "not": 1}
# A constant is an `or` or an `and` of no wires.
_DIGITS = {"and": "2", "or": "3", "xor": "4", "not": "5", "0": "3", "1": "2"}
_END = "6"
_HEADERS = ("inputs:", "output:")
_SHAPES = "a line is `inputs: a b`, a gate such as `c = and a b`, or `output: c`"
_MOST_SUGGESTED = 100


class Gate(NamedTuple):
    name: str
    kind: str
    operands: tuple[str, ...] = ()


class BooleanCircuit(NamedTuple):
    """A gate's operands are inputs and earlier gates."""

    inputs: tuple[str, ...]
    gates: tuple[Gate, ...]
    output: str


def read_circuits(text: str, path: str) -> dict[int, BooleanCircuit]:
    """The circuits of a file, by their number of inputs."""
    faults: list[Diagnostic] = []
    # Each group is one circuit's lines. A new one begins at `inputs:`, or after `output:`.
    groups: list[list[Line]] = []
    for line in content_lines(text, path, "#", faults, limits.CIRCUIT_LINES):
        # This sets `line.tree`, or raises with `_SHAPES` as the hint.
        line.parsed(parser("circuit"), _SHAPES)
        if _key(line) == "inputs:" or not groups or _key(groups[-1][-1]) == "output:":
            groups.append([])
        groups[-1].append(line)
    if not groups:
        raise TmnnError(f"{path} holds no circuit", _SHAPES)
    circuits: dict[int, BooleanCircuit] = {}
    for first, *rest in groups:
        circuit = _circuit(first, rest)
        if circuits.setdefault(len(circuit.inputs), circuit) is not circuit:
            message = f"two circuits with {counted(len(circuit.inputs), 'input')}"
            raise first.error(first.tree, message, "a family has one circuit for each length")
    stop_on_errors(faults)
    return circuits


def _key(line: Line) -> str:
    """The key of a header, "inputs:" or "output:", or "" for a gate. Raises for any other header."""
    key = tokens(line.tree)[0].lower() if line.tree.data == "header" else ""
    if key and key not in _HEADERS:
        raise line.error(line.tree, f"unknown header {quoted(key)}", did_you_mean(key, _HEADERS) or _SHAPES)
    return key


def _circuit(first: Line, rest: list[Line]) -> BooleanCircuit:
    """The circuit of the lines from an `inputs:` to an `output:`. A gate with an error is left out."""
    if _key(first) != "inputs:" or not rest or not _key(last := rest[-1]):
        message = "this circuit has no output" if _key(first) == "inputs:" else "this is outside any circuit"
        raise first.error(first.tree, message, "a circuit begins with `inputs:` and ends with `output:`")
    inputs, outputs = tokens(first.tree)[1:], tokens(last.tree)[1:]
    limits.WIRES.enforce(len(inputs) + len(rest) - 1, f"{first.path}:{first.number}")
    wires: set[str] = set()
    for name in inputs:
        _define(first, name, wires)
    # `attempt_each` collects errors in `faults`, a list that all lines share, and `read_circuits` raises
    # them.
    gates = attempt_each(lambda line: _gate(line, wires), rest[:-1], first.faults)
    if len(outputs) != 1:
        raise last.error(last.tree, f"a circuit has one output, not {len(outputs):,}", "1 accepts")
    return BooleanCircuit(tuple(map(str, inputs)), tuple(gates), _wire(last, outputs[0], wires))


def _gate(line: Line, wires: set[str]) -> Gate:
    """The gate of a line such as `c = and a b`. Its name joins the `wires`, even if it has an error."""
    name, word, *operands = tokens(line.tree)
    try:
        if (kind := word.lower()) not in _DIGITS:
            hint = "the kind comes first, as in `c = and a b`: and, or, xor, not, 0 or 1"
            raise line.error(word, f"{quoted(word)} is not a kind of gate", hint)
        if len(operands) != _OPERANDS.get(kind, max(1, len(operands))):
            hint = "a constant reads none, `not` reads one, and the other gates one or more"
            raise line.error(word, f"`{kind}` cannot read {counted(len(operands), 'wire')}", hint)
        return Gate(str(name), kind, tuple(_wire(line, operand, wires) for operand in operands))
    finally:
        _define(line, name, wires)


def _define(line: Line, name: Token, wires: set[str]) -> None:
    """Add a name to the circuit's `wires`. Raises if it cannot be a new wire's."""
    if name.isdecimal():  # Otherwise `inputs: 3` would silently mean one input, named 3.
        raise line.error(name, "a wire's name cannot be a number", "name each wire, as in `inputs: x1 x2 x3`")
    if name in wires:
        raise line.error(name, f"two wires named {quoted(name)}", "a wire is set once; rename one")
    wires.add(name)


def _wire(line: Line, name: Token, wires: set[str]) -> str:
    """The name, which must be among the `wires` so far."""
    if name not in wires:
        nearest = len(wires) <= _MOST_SUGGESTED and did_you_mean(name, sorted(wires))
        hint = nearest or "a wire is an input, or a gate on an earlier line, such as `c = 1`"
        raise line.error(name, f"no wire named {quoted(name)} so far", hint)
    return str(name)


def write_circuit(circuit: BooleanCircuit) -> Iterator[str]:
    """The lines of a circuit's text."""
    yield " ".join(("inputs:", *circuit.inputs))
    for gate in circuit.gates:
        yield " ".join((gate.name, "=", gate.kind, *gate.operands))
    yield f"output: {circuit.output}"


def write_digits(circuit: BooleanCircuit | None) -> str:
    """The circuit as advice: for each gate, the digit of its kind and its `_mask`, and then the end mark.

    The `and` of three inputs is `2111 6`. None gives the mark alone, which says that a length has no circuit.
    """
    if circuit is None:
        return _END
    gates = circuit.gates
    if not gates or gates[-1].name != circuit.output:
        gates += (Gate("", "or", (circuit.output,)),)  # the machine answers with its last wire
    places = {name: place for place, name in enumerate(circuit.inputs)}
    digits = []
    for gate in gates:
        digits.append(_DIGITS[gate.kind] + _mask(gate, places))
        places[gate.name] = len(places)
    return " ".join((*digits, _END))


def _mask(gate: Gate, places: dict[str, int]) -> str:
    """A digit for each wire so far, from the newest back: 1 if the gate reads it. Final zeros are cut.

    `places` numbers the wires so far from 0, oldest first. For `xor`, a wire that is read twice cancels out.
    """
    mask = 0
    for operand in gate.operands:
        bit = 1 << (len(places) - 1 - places[operand])
        mask = mask ^ bit if gate.kind == "xor" else mask | bit
    return f"{mask:b}"[::-1].rstrip("0")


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
        """Add a gate, named after its role and its number, and give that name."""
        gates.append(Gate(f"{role}{len(gates) + 1}", kind, operands))
        return gates[-1].name

    def add(a: str, b: str) -> tuple[str, str]:
        """A half adder: the wires of the sum and of the carry."""
        return gate("sum", "xor", a, b), gate("carry", "and", a, b)

    least = length // 2 + 1
    columns = (least - 1).bit_length()
    constant = 2**columns - least
    # `bits` has the wires to be summed in the present column. Its carries are those of the next column.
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


def _inputs(length: int) -> tuple[str, ...]:
    return tuple(f"x{place}" for place in range(1, length + 1))
