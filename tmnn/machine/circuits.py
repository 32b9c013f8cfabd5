"""A family of Boolean circuits, one for each length of input, can be the advice of `circuit.tm`.

This module reads and writes their text (`grammars/circuit.lark`), and writes the digits for that machine.
Two families are built in.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lark import Token, UnexpectedInput

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, counted, did_you_mean, quoted
from tmnn.machine.bundled import parser
from tmnn.machine.language import words
from tmnn.machine.language.lint import stop_on_errors
from tmnn.machine.language.words import Line, Statement, stop_if_too_many, subtrees, tokens

# How many wires a gate reads, where that is fixed.
_OPERANDS = {"0": 0, "1": 0, "not": 1}
# A constant is an `or` or an `and` of no wires.
_DIGITS = {"and": "2", "or": "3", "xor": "4", "not": "5", "0": "3", "1": "2"}
_END = "6"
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
    # Each group is one circuit's statements. A new one begins at `inputs:`, or after `output:`.
    groups: list[list[Statement]] = []
    for line in words.content_lines(text, path, "#", faults, limits.CIRCUIT_LINES):
        statement = _parsed(line)
        if not groups or _key(statement) == "inputs:" or _key(groups[-1][-1]) == "output:":
            groups.append([])
        groups[-1].append(statement)
    if not groups:
        raise TmnnError(f"{path} holds no circuit", _SHAPES)
    circuits: dict[int, BooleanCircuit] = {}
    for group in groups:
        circuit, (line, tree) = _circuit(group), group[0]
        if circuits.setdefault(len(circuit.inputs), circuit) is not circuit:
            message = f"two circuits with {counted(len(circuit.inputs), 'input')}"
            line.fault(tree, message, "a family has one circuit for each length")
    stop_on_errors(faults)
    return circuits


def _parsed(line: Line) -> Statement:
    """A line with its syntax tree. Raises unless it is `inputs:`, `output:` or a gate."""
    try:
        (tree,) = subtrees(parser("circuit").parse(line.text))
    except UnexpectedInput as error:
        raise TmnnError([words.explain(line, error, "tm", _SHAPES)]) from None
    if (key := _key(Statement(line, tree))) not in ("", "inputs:", "output:"):
        hint = did_you_mean(key, ["inputs:", "output:"]) or _SHAPES
        raise line.error(tree, f"unknown header {quoted(key)}", hint)
    return Statement(line, tree)


def _key(statement: Statement) -> str:
    """A header's name with its colon, or "" for a gate."""
    return tokens(statement.tree)[0].lower() if statement.tree.data == "header" else ""


def _circuit(statements: list[Statement]) -> BooleanCircuit:
    """The circuit of the statements from an `inputs:` to an `output:`."""
    first, last = statements[0], statements[-1]
    if _key(first) != "inputs:" or _key(last) != "output:":
        message = "this circuit has no output" if _key(first) == "inputs:" else "this is outside any circuit"
        raise first.line.error(first.tree, message, "a circuit begins with `inputs:` and ends with `output:`")
    inputs, outputs = tokens(first.tree)[1:], tokens(last.tree)[1:]
    wires: set[str] = set()
    for name in inputs:
        _define(first.line, name, wires)
    gates = [_gate(statement, wires) for statement in statements[1:-1]]
    if len(outputs) != 1:
        raise last.line.error(last.tree, f"a circuit has one output, not {len(outputs):,}", "1 accepts")
    _use(last.line, outputs[0], wires)
    return BooleanCircuit(tuple(map(str, inputs)), tuple(gates), str(outputs[0]))


def _gate(statement: Statement, wires: set[str]) -> Gate:
    """The gate of a line such as `c = and a b`. Its name is added to the `wires`."""
    line, (name, word, *operands) = statement.line, tokens(statement.tree)
    if (kind := word.lower()) not in _DIGITS:
        hint = "the kind comes first, as in `c = and a b`: and, or, xor, not, 0 or 1"
        line.fault(word, f"{quoted(word)} is not a kind of gate", hint)
    elif len(operands) != _OPERANDS.get(kind, max(1, len(operands))):
        hint = "a constant reads none, `not` reads one, and the other gates one or more"
        line.fault(word, f"`{kind}` cannot read {counted(len(operands), 'wire')}", hint)
    else:
        for operand in operands:
            _use(line, operand, wires)
    _define(line, name, wires)
    return Gate(str(name), kind, tuple(map(str, operands)))


def _define(line: Line, name: Token, wires: set[str]) -> None:
    """Add a name to the circuit's `wires`, and record an error if it cannot be a new wire's."""
    if name.isdecimal():  # Otherwise `inputs: 3` would silently mean one input, named 3.
        line.fault(name, "a wire's name cannot be a number", "name each wire, as in `inputs: x1 x2 x3`")
    elif name in wires:
        line.fault(name, f"two wires named {quoted(name)}", "a wire is set once; rename one")
    wires.add(name)
    limits.WIRES.enforce(len(wires), f"{line.path}:{line.number}")
    stop_if_too_many(line.faults)


def _use(line: Line, name: Token, wires: set[str]) -> None:
    """Record an error unless this name is among the `wires` so far."""
    if name not in wires:
        nearest = len(wires) <= _MOST_SUGGESTED and did_you_mean(name, sorted(wires))
        hint = nearest or "a wire is an input, or a gate on an earlier line, such as `c = 1`"
        line.fault(name, f"no wire named {quoted(name)} so far", hint)
        stop_if_too_many(line.faults)


def write_circuit(circuit: BooleanCircuit) -> Iterator[str]:
    """The lines of a circuit's text."""
    yield " ".join(("inputs:", *circuit.inputs))
    for gate in circuit.gates:
        yield " ".join((gate.name, "=", gate.kind, *gate.operands))
    yield f"output: {circuit.output}"


def write_digits(circuit: BooleanCircuit | None) -> str:
    """A word for each gate, and the end mark. The mark alone says that a length has no circuit."""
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
    """Which wires the gate reads, from the newest back to the oldest that it needs.

    There is a digit for each wire, 1 if it is read. For `xor`, a wire that is read twice cancels out.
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
