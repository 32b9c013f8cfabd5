"""A family of Boolean circuits, one for each length of input, can be the advice of `circuit.tm`.

This module reads and writes their text (`grammars/circuit.lark`), and writes the digits for that machine.

Families of Boolean circuits, two built in, as advice for the bundled machine `circuit`.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import NamedTuple

from lark import Token, UnexpectedInput, UnexpectedToken

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, counted, did_you_mean, quoted
from tmnn.machine.bundled import parser
from tmnn.machine.language.words import Line, content_lines, stop_if_too_many, subtrees, tokens

_CONSTANTS = ("0", "1")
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


def read_circuits(text: str, path: str) -> list[BooleanCircuit]:
    """The circuits of a file, shortest input first. No two are for one length."""
    faults: list[Diagnostic] = []
    reader = _CircuitReader(faults)
    for line in content_lines(text, path, "#", faults, limits.CIRCUIT_LINES):
        reader.read(line)
        stop_if_too_many(faults)
    reader.require_output()
    if faults:
        raise TmnnError(faults)
    if not reader.circuits:
        raise TmnnError(f"{path} holds no circuit", _SHAPES)
    return sorted(reader.circuits, key=lambda circuit: len(circuit.inputs))


def write_circuit(circuit: BooleanCircuit) -> Iterator[str]:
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
    words = []
    for gate in gates:
        words.append(_DIGITS[gate.kind] + _mask(gate, places))
        places[gate.name] = len(places)
    return " ".join((*words, _END))


def _mask(gate: Gate, places: dict[str, int]) -> str:
    """Which wires the gate reads, from the newest back to the oldest that it needs."""
    mask = 0
    for operand in gate.operands:
        bit = 1 << (len(places) - 1 - places[operand])
        mask = mask ^ bit if gate.kind == "xor" else mask | bit
    return f"{mask:b}"[::-1].rstrip("0")


class _CircuitReader:
    """Takes a file a line at a time. A circuit is open from its `inputs:` to its `output:`."""

    def __init__(self, faults: list[Diagnostic]) -> None:
        self.circuits: list[BooleanCircuit] = []
        self._faults = faults
        self._lengths: dict[int, Span] = {}
        self._opened: Span | None = None
        self._inputs: tuple[str, ...] = ()
        self._gates: list[Gate] = []
        self._wires: dict[str, Span] = {}

    def read(self, line: Line) -> None:
        try:
            (tree,) = subtrees(parser("circuit").parse(line.text))
        except UnexpectedInput as error:
            self._faults.append(_explain(line, error))
            return
        first, *rest = tokens(tree)
        key = first.lower() if tree.data == "header" else None
        if key == "inputs:":
            self._open(line, first, rest)
        elif key not in (None, "output:"):
            hint = did_you_mean(first, ["inputs:", "output:"]) or _SHAPES
            line.fault(first, f"unknown header {quoted(first)}", hint)
        elif self._opened is None:
            hint = "a circuit begins with `inputs:` and ends with `output:`"
            line.fault(first, "this line is outside any circuit", hint)
        elif key:
            self._close(line, first, rest)
        else:
            self._gate(line, first, rest[0], rest[1:])

    def require_output(self) -> None:
        if self._opened:
            hint = "end it with `output:` and the name of a wire"
            self._faults.append(Diagnostic("this circuit has no output", self._opened, hint))

    def _open(self, line: Line, key: Token, names: list[Token]) -> None:
        self.require_output()
        self._opened, self._inputs, self._gates, self._wires = line.span(key), tuple(map(str, names)), [], {}
        if (first := self._lengths.setdefault(len(names), self._opened)) != self._opened:
            message = f"two circuits with {counted(len(names), 'input')}"
            self._conflict(message, self._opened, first, "a family has one circuit for each length")
        for name in names:
            self._define(line, name)

    def _close(self, line: Line, key: Token, names: list[Token]) -> None:
        if len(names) == 1:
            self._use(line, names[0])
            self.circuits.append(BooleanCircuit(self._inputs, tuple(self._gates), str(names[0])))
        else:
            line.fault(key, f"a circuit has one output, not {len(names):,}", "1 accepts and 0 rejects")
        self._opened = None

    def _gate(self, line: Line, name: Token, word: Token, operands: list[Token]) -> None:
        kind = word.lower()
        if kind not in _DIGITS:
            hint = "the kind comes first, as in `c = and a b`: and, or, xor, not, 0 or 1"
            line.fault(word, f"{quoted(word)} is not a kind of gate", hint)
        elif kind in _CONSTANTS and operands:
            line.fault(operands[0], "a constant reads no wire", f"write `{kind}` alone")
        elif kind == "not" and len(operands) != 1:
            line.fault(word, f"`not` reads one wire, not {len(operands):,}", "give each step its own gate")
        elif kind not in _CONSTANTS and not operands:
            line.fault(word, f"`{kind}` reads no wire", f"list them after it, as in `{kind} a b`")
        else:
            for operand in operands:
                self._use(line, operand)
        self._define(line, name)
        self._gates.append(Gate(str(name), kind, tuple(map(str, operands))))

    def _define(self, line: Line, name: Token) -> None:
        span = line.span(name)
        if name.isdecimal():  # otherwise `inputs: 3` would silently mean one input, named 3
            hint = "name each wire, as in `inputs: x1 x2 x3`"
            line.fault(name, f"a wire's name cannot be a number, like {quoted(name)}", hint)
        if (first := self._wires.setdefault(str(name), span)) != span:
            self._conflict(f"two wires named {quoted(name)}", span, first, "a wire is set once; rename one")
        limits.WIRES.enforce(len(self._wires), str(span))

    def _use(self, line: Line, name: Token) -> None:
        if name in self._wires:
            return
        hint = "a wire is an input, or a gate on an earlier line of this circuit"
        if name in _CONSTANTS:
            hint = f"a constant is a gate too: name it first, as in `c = {name}`"
        elif len(self._wires) <= _MOST_SUGGESTED:
            hint = did_you_mean(name, self._wires) or hint
        line.fault(name, f"no wire named {quoted(name)} so far", hint)
        stop_if_too_many(self._faults)

    def _conflict(self, message: str, span: Span, other: Span, hint: str) -> None:
        self._faults.append(Diagnostic(message, span, hint, other=other, other_label="the first is here"))
        stop_if_too_many(self._faults)


def _explain(line: Line, error: UnexpectedInput) -> Diagnostic:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return Diagnostic("the line ends too early", line.span_at(error.token.end_pos or 0, 1), _SHAPES)
    start = error.pos_in_stream or 0
    word = error.token if isinstance(error, UnexpectedToken) else line.text[start]
    return Diagnostic(f"unexpected {quoted(word)}", line.span_at(start, len(word)), _SHAPES)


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
