"""Compiling a machine, into a model or into the text of a level on the way."""

from dataclasses import replace
from typing import Any

from tmnn.api.subjects import require_deterministic, require_machine
from tmnn.diagnostics import TmnnError, printable
from tmnn.extras import function
from tmnn.levels.advice import digits_in
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import nfc
from tmnn.lowering.to_pda import to_pda
from tmnn.targets.table import DEFAULT, Build, Feature, require, targets_with


def compile(
    machine: Machine | Pda,
    *,
    target: str = DEFAULT.name,
    symbols: str = "",
    io: str = "stacks",
    advice: str | None = None,
    **options: int,
) -> Network | Any:
    """The network that runs a machine, or another target's model. `options` are the target's own.

    `symbols` are added to the alphabet, for `*` to match. With `io="lines"` the network takes its input and
    gives its output a symbol a tick. `advice` is the digits for the machine's advice tape, which go into one
    weight.
    """
    return Build(target, options).compile(prepared(machine, symbols, advice), io)


def program_of(machine: Machine | Pda, target: str | None) -> str:
    """The listing of the program that a target interprets. By default that is the first that has one."""
    build = Build(target or targets_with(Feature.PROGRAM)[0].name)
    require(build.target.name, Feature.PROGRAM)
    require_deterministic(machine, "write a program for")
    return str(function(build.target.listing)(to_pda(machine)))


def automaton_of(machine: Machine | Pda) -> str:
    """The text of the automaton of bits that `classic` builds its layers from, under a key to its codes."""
    from tmnn.formats.pda import write_pda
    from tmnn.formats.words import write_symbol
    from tmnn.lowering.to_bits import bit_codes, to_bits
    from tmnn.lowering.to_guessing import to_guessing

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


def prepared(machine: Machine | Pda, symbols: str, advice: str | None = None) -> Machine | Pda:
    require_machine(machine)
    machine = machine.with_symbols(nfc(symbols))
    if advice is None:
        return machine
    if not machine.advice:
        raise TmnnError("this machine has no advice tape", "declare one with a header such as `advice: 2`")
    return replace(machine, advice=machine.advice._replace(digits=digits_in(advice)))
