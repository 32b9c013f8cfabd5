"""`tmnn circuits`, which writes a *family* of Boolean circuits, one for each length of input.

They are written as *advice*: digits for a read-only tape, from which the bundled machine `circuit` takes the
one for its input.
"""

import os
from collections.abc import Iterable
from itertools import count, islice

import click

from tmnn.cli import arguments, opening
from tmnn.cli.terminal import note, say, say_lines
from tmnn.diagnostics import TmnnError, did_you_mean, shorten
from tmnn.machine.circuits import FAMILIES, BooleanCircuit, read_circuits, write_circuit, write_digits
from tmnn.model.files import decode


@click.command("circuits")
@click.argument("name", metavar="FILE|parity|majority")
@arguments.count_option("--max-length", "Stop after the circuit for N inputs.")
@click.option("--text", "as_text", is_flag=True, help="Print the circuits as text, in place of digits.")
def command(name: str, max_length: int | None, as_text: bool) -> None:
    """Print Boolean circuits as advice digits.

    Each line is the circuit for one length of input, from 0, as the machine `circuit` takes it.
    The built-in families have no end unless --max-length gives one:

    \b
        tmnn circuits majority | tmnn run circuit --advice - --input 10110
    """
    # A length with no circuit comes as None. It still gets a line of digits, which says so, but no text.
    for circuit in _open_family(name, count() if max_length is None else range(max_length + 1)):
        if not as_text:
            say(write_digits(circuit))
        elif circuit:
            say_lines([*write_circuit(circuit), ""])


def _open_family(name: str, lengths: Iterable[int]) -> Iterable[BooleanCircuit | None]:
    """The circuit for each of the `lengths`, which count up from 0 and may be endless.

    A file's family ends at its largest circuit, and has None for a length that it skips. A file is preferred
    to a built-in family of the same name, and `-` is stdin.
    """
    if name in FAMILIES and not os.path.isfile(name):  # noqa: PTH113 (this never raises)
        return map(FAMILIES[name], lengths)
    if name != "-" and not os.path.exists(name):  # noqa: PTH110
        hint = did_you_mean(name, FAMILIES) or f"the built-in ones are {' and '.join(FAMILIES)}"
        raise TmnnError(f"{shorten(name, 200)}: no such file or family of circuits", hint)
    source = opening.open_source(name)
    circuits = read_circuits(decode(source.data, source.label), source.label)
    family = [circuits.get(length) for length in islice(lengths, max(circuits) + 1)]
    if missing := [str(length) for length, circuit in enumerate(family) if circuit is None]:
        note(f"note: inputs of length {shorten(', '.join(missing))} have no circuit, and will get no answer")
    return family
