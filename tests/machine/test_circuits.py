"""The text form of circuits, their digits, and `tmnn circuits`."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lark import Lark

from tmnn import TmnnError, limits
from tmnn.machine.bundled import grammar
from tmnn.machine.circuits import (
    BooleanCircuit,
    Gate,
    majority,
    parity,
    read_circuits,
    write_circuit,
    write_digits,
)

NAND = "inputs: a b\nboth = and a b\nout = not both\noutput: out\n"
OPERATIONS = {
    "and": all,
    "or": any,
    "xor": lambda bits: sum(bits) % 2 == 1,
    "not": lambda bits: not bits[0],
    "0": lambda bits: False,
    "1": lambda bits: True,
}


def evaluate(circuit, word):
    values = {name: bit == "1" for name, bit in zip(circuit.inputs, word, strict=True)}
    for name, kind, operands in circuit.gates:
        values[name] = OPERATIONS[kind]([values[operand] for operand in operands])
    return values[circuit.output]


def words(length):
    return ["".join(bits) for bits in product("01", repeat=length)]


@st.composite
def circuits(draw, length):
    """Operands may repeat, and the output may be any wire."""
    inputs = tuple(f"x{place}" for place in range(length))
    wires, gates = list(inputs), []
    for number in range(draw(st.integers(0 if length else 1, 7))):
        kind = draw(st.sampled_from(list(OPERATIONS) if wires else "01"))
        most = {"0": 0, "1": 0, "not": 1}.get(kind, 4)
        operands = draw(st.lists(st.sampled_from(wires), min_size=1, max_size=most)) if most else ()
        gates.append(Gate(f"g{number}", kind, tuple(operands)))
        wires.append(f"g{number}")
    return BooleanCircuit(inputs, tuple(gates), draw(st.sampled_from(wires[::-1])))


def text_of(*family):
    return "\n".join(line for circuit in family for line in write_circuit(circuit))


def test_the_grammar_has_no_conflicts():
    assert Lark(grammar("circuit"), parser="lalr", strict=True).rules


@given(st.integers(0, 4).flatmap(circuits))
def test_a_circuit_reads_back_equal(circuit):
    assert read_circuits(text_of(circuit), "f") == {len(circuit.inputs): circuit}


@pytest.mark.parametrize(
    "text",
    [
        NAND,
        "\ufeff" + NAND.replace("\n", "\r\n").replace(" ", "\t"),
        "# nand\n\nINPUTS: a, b\nboth=AND(a, b)  # comment\nout = Not both\nOutput:out",
        "inputs: é 入力\nand = and e\u0301 入力\nnot = not and\noutput: not",
    ],
)
def test_spellings_give_the_same_digits(cli, text):
    outcome = cli("circuits", "-", stdin=text)
    assert (outcome.code, outcome.out) == (0, "6\n6\n211 51 6\n")
    assert "length 0, 1 have no circuit" in outcome.err


@pytest.mark.parametrize(
    ("body", "digits"),
    [
        ("g = xor a c\noutput: g", "4101 6"),
        ("g = or c\noutput: g", "31 6"),
        ("g = xor a b a\noutput: g", "401 6"),
        ("g = and a a\noutput: g", "2001 6"),
        ("g = 0\nh = 1\noutput: h", "3 2 6"),
        ("g = 1\noutput: b", "2 3001 6"),
        ("output: c", "31 6"),
    ],
)
def test_digits(body, digits):
    assert write_digits(*read_circuits(f"inputs: a b c\n{body}", "f").values()) == digits


@pytest.mark.parametrize(
    ("text", "place", "message", "hint"),
    [
        ("inputs: a\ng = nand a a\noutput: g", "2:5", "`nand` is not a kind of gate", "and, or, xor"),
        ("inputs: a b\ng = a and b\noutput: g", "2:5", "`a` is not a kind of gate", "the kind comes first"),
        ("inputs: left\ng = not lefft\noutput: g", "2:9", "no wire named `lefft`", "did you mean `left`?"),
        ("inputs: a\ng = or a g\noutput: g", "2:10", "no wire named `g`", "earlier line"),
        ("inputs: a\ng = or a 1\noutput: g", "2:10", "no wire named `1`", "`c = 1`"),
        ("inputs: a\noutput: z", "2:9", "no wire named `z`", "earlier line"),
        ("inputs: a b\ng = not a b\noutput: g", "2:5", "`not` cannot read 2 wires", "`not` reads one"),
        ("inputs: a\ng = and\noutput: g", "2:5", "`and` cannot read 0 wires", "one or more"),
        ("inputs: a\ng = 1 a\noutput: g", "2:5", "`1` cannot read 1 wire", "a constant reads none"),
        ("inputs: a\na = not a\noutput: a", "2:1", "two wires named `a`", "rename"),
        ("inputs: 3\noutput: 3", "1:9", "cannot be a number", "name each wire"),
        ("inputs: a\noutput: a\ninputs: b\noutput: b", "3:1", "two circuits with 1 input", "each length"),
        ("inputs: a b\noutput: a b", "2:1", "one output, not 2", "1 accepts"),
        ("inputs: a\ng = not a", "1:1", "has no output", "`output:`"),
        ("inputs: a\ninputs: a b\noutput: a", "1:1", "has no output", "`output:`"),
        ("inputs: a\noutput: a\ng = not a", "3:1", "outside any circuit", "`inputs:`"),
        ("input: a", "1:1", "unknown header `input:`", "did you mean `inputs:`?"),
        ("inputs: a\ng =\noutput: a", "2:4", "ends too early", "c = and a b"),
        ("inputs: a\ng = not (not(a))\noutput: a", "2:13", "unexpected `(a))`", "c = and a b"),
        ("inputs : a", "1:8", "unexpected `:`", "`inputs: a b`"),
    ],
)
def test_a_fault_has_a_place_and_a_hint(text, place, message, hint):
    with pytest.raises(TmnnError) as caught:
        read_circuits(text, "f")
    (fault,) = caught.value.diagnostics
    assert (str(fault.span), message in fault.message, hint in fault.hint) == (f"f:{place}", True, True)


def test_every_fault_is_reported_and_no_digit_is_printed(cli):
    outcome = cli("circuits", "-", stdin=NAND + "inputs: a\ng = nor a\nh = not z\noutput: h")
    assert (outcome.code, outcome.out, outcome.err.count("error:")) == (2, "", 2)


@given(st.lists(st.sampled_from([*NAND.split(), *"\n\n\n (),:#=1\0"]), max_size=12).map(" ".join))
def test_any_text_is_read_or_refused(text):
    try:
        family = read_circuits(f"inputs: a b\n{text}\noutput: a", "f")
    except TmnnError as error:
        assert {fault.span.path for fault in error.diagnostics} == {"f"}  # noqa: PT017 (either may happen)
        return
    assert all(write_digits(circuit).endswith(" 6") for circuit in family.values())


@pytest.mark.parametrize(
    ("name", "stdin", "message"),
    [
        ("-", "# nothing\n", "holds no circuit"),
        ("-", b"\xff", "not UTF-8"),
        ("-", "inputs: " + " ".join(f"x{n}" for n in range(20_001)) + "\noutput: x0", limits.WIRES.what),
        ("-", "x\n" * (limits.CIRCUIT_LINES.most + 1), limits.CIRCUIT_LINES.what),
        ("partiy", "", "did you mean `parity`?"),
        (".", "", "is a folder"),
    ],
    ids=range(6),
)
def test_refusals(cli, name, stdin, message):
    outcome = cli("circuits", name, stdin=stdin)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_circuits_come_out_by_length_and_a_file_beats_a_built_in_family(cli, tmp_path):
    (tmp_path / "parity").write_text(NAND + "inputs: a\noutput: a\ninputs:\nc = 1\noutput: c")
    assert cli("circuits", "parity") == (0, "2 6\n31 6\n211 51 6\n", "")
    assert cli("circuits", "parity", "--max-length", 1).out == "2 6\n31 6\n"


@pytest.mark.parametrize("family", ["parity", "majority"])
def test_a_built_in_family_s_text_gives_its_digits(cli, family):
    digits = cli("circuits", family, "--max-length", 12)
    assert len(digits.out.splitlines()) == 13
    assert cli("circuits", "-", stdin=cli("circuits", family, "--max-length", 12, "--text").out) == digits


@pytest.mark.parametrize("length", [*range(10), 16, 17, 31, 32, 33, 100])
def test_the_built_in_families_compute_their_functions(length):
    counts = [("1" * ones).zfill(length) for ones in range(length + 1)] if length else []
    odd, most = parity(length), majority(length)
    for word in words(length) if length < 10 else counts + [word[::-1] for word in counts]:
        assert evaluate(odd, word) == (word.count("1") % 2 == 1), word
        assert evaluate(most, word) == (2 * word.count("1") > length), word


@pytest.mark.parametrize("length", [1, 2, 9, 64, 65, 300])
def test_majority_has_linearly_many_gates(length):
    assert len(majority(length).gates) <= 6 * length
