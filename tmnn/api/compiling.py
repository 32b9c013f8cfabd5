"""`load_machine`, `compile`, `inspect`, `save_net` and `load_net`: getting machines and models."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tmnn.api.importing import Snap, imported, read_weights
from tmnn.api.targets import (
    Build,
    Subject,
    read_folder,
    require_deterministic,
    require_machine,
    require_model,
)
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError, printable
from tmnn.machine.sources import find_source
from tmnn.model.advice import digits_in
from tmnn.model.files import StrPath, read_file, write_file
from tmnn.model.folders import is_model_folder
from tmnn.model.model import Model
from tmnn.model.tapes import nfc

if TYPE_CHECKING:
    from tmnn.machine.pda import Pda
    from tmnn.machine.turing import Machine


def load_machine(
    source: StrPath, *, format: str | None = None, accept_by: str | None = None
) -> "Machine | Pda":
    """Read a file, a bundled machine such as "increment", or a string such as "1RB1LB_1LA1RZ"."""
    return find_source(source).machine(format, accept_by)


def load_net(path: StrPath, *, snap: Snap = None) -> Network | Any:
    """Read a model of any target: a weight file, or an exported `.safetensors` file or folder.

    `snap`, such as "1/64", rounds the weights to its multiples.
    """
    if is_model_folder(path):
        return imported(read_folder(os.fspath(path)), snap)
    return imported(read_weights(read_file(path), os.fspath(path), snap), snap)


def save_net(net: Model, path: StrPath) -> None:
    """Write a weight file. If that fails, what was at `path` stays whole."""
    require_model(net)
    write_file(path, net.to_bytes())


def compile(
    machine: "Machine | Pda",
    *,
    target: str | None = None,
    symbols: str = "",
    io: str = "stacks",
    advice: str | None = None,
    **options: int,
) -> Network | Any:
    """The model that runs a machine: by default a `Network` for `realtime`. `options` are the target's own.

    `symbols` are added to the alphabet, for `*` to match. With `io="lines"` the network takes its input and
    gives its output a symbol a tick. `advice` is the digits for the machine's advice tape, which go into one
    weight.
    """
    return Build(target, options).compile(with_symbols_and_advice(machine, symbols, advice), io)


def inspect(
    subject: Subject, *, equations: bool = False, target: str | None = None, **options: int
) -> dict[str, Any]:
    """What `tmnn inspect --json` prints."""
    if not equations:
        return Build(target, options).model_of(subject).facts()

    from tmnn.clip import summary

    net = Build(target, options).model_with(subject, Network)
    return net.facts() | {"equations": summary.equations(net)}


def with_symbols_and_advice(machine: "Machine | Pda", symbols: str, advice: str | None) -> "Machine | Pda":
    """The machine with these symbols added to its alphabet, and with any digits given as its advice."""
    require_machine(machine)
    machine = machine.with_symbols(nfc(symbols))
    if advice is None:
        return machine
    if not machine.advice:
        raise TmnnError("this machine has no advice tape", "declare one with a header such as `advice: 2`")
    return replace(machine, advice=machine.advice._replace(digits=digits_in(advice)))


def program_of(machine: "Machine | Pda", build: Build) -> str:
    """The listing of the program that the universal net interprets for this machine."""
    from tmnn.clip.constructions.universal import program_listing
    from tmnn.machine.translations import to_pda

    if build.name:
        build.require_trait(machine, "program")
    require_deterministic(machine, "write a program for")
    return program_listing(to_pda(machine))


def automaton_of(machine: "Machine | Pda") -> str:
    """The text of the automaton of bits that `classic` builds its layers from, under a key to its codes."""
    from tmnn.machine.binary import bit_codes, to_bits
    from tmnn.machine.language.pda import write_pda
    from tmnn.machine.language.words import write_symbol
    from tmnn.machine.translations import to_guessing, to_pda

    if machine.bits:
        return write_pda(to_pda(machine))
    pda = to_pda(to_guessing(machine))
    codes = [f"  {printable(write_symbol(symbol))} = {code}" for symbol, code in bit_codes(pda).items()]
    notes = ["Each symbol is a block of bits, in the input and in the output:", *codes]
    if pda.advice:
        notes.append(f"Tape {pda.advice.tape} is a plain one here. Give it the advice, in bits, with --tape.")
    if pda.guesses:
        notes.append(f"Tape {pda.tapes} holds the guesses. Give them, in bits, with --tape.")
    return "".join(f"# {note}\n" for note in notes) + write_pda(to_bits(pda))
