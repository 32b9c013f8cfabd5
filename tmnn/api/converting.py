"""Writing a machine as text: in another format, or as what a construction starts from.

A *PDA* here may have any number of stacks, and `to_pda` turns each tape into two. `to_guessing` makes a
nondeterministic machine deterministic with a last tape of *guesses*, each of which picks one of the rules
that apply. *Advice* is a read-only tape that is the same for every input.
"""

from pkgutil import resolve_name

from tmnn.api.targets import Build, require_deterministic, require_machine
from tmnn.diagnostics import TmnnError, printable, quoted
from tmnn.machine.detection import WRITABLE
from tmnn.machine.foreign.common import LOST_TAPES, Conversion
from tmnn.machine.machine import AnyMachine, Machine
from tmnn.machine.translations import to_guessing, to_pda
from tmnn.model.tapes import nfc


def convert(machine: AnyMachine, to: str, *, symbols: str = "") -> Conversion:
    """The `text` of a file that takes the same steps, with `notes` on what was respelled or left out.

    Raises if the format cannot express the machine. `symbols` are added for `*` to match.
    """
    require_machine(machine)
    if to not in WRITABLE:
        raise TmnnError(f"cannot convert to {quoted(to)}", f"the formats are {', '.join(WRITABLE)}")
    machine = machine.with_symbols(nfc(symbols))
    if to == "pda":
        machine = to_pda(machine)
    elif not isinstance(machine, Machine):
        raise TmnnError(f"{to} cannot express a pushdown automaton", "tmnn writes only Turing machines in it")
    # A format's module has a function `write_FORMAT`. A foreign one's gives notes too, and ours only text.
    written: Conversion | str = resolve_name(f"{WRITABLE[to].module}:write_{to}")(machine)
    if isinstance(written, Conversion):
        return written
    # A .tm file shows its number of tapes only through its rules. Our own languages lose nothing else.
    loses_tapes = to == "tm" and machine.tapes > 1 and not machine.rules
    return Conversion(written, (LOST_TAPES.format(machine.tapes),) if loses_tapes else ())


def program_of(machine: AnyMachine, build: Build) -> str:
    """The listing of the program that the universal net interprets for this machine.

    That net is the same for all machines but for this program. If `build` names another target, it is
    refused.
    """
    from tmnn.clip.constructions.universal import program_listing

    if build.name:
        # Only a target that interprets a program has this trait.
        build.require_trait(machine, "program")
    require_deterministic(machine, "write a program for")
    return program_listing(to_pda(machine))


def automaton_of(machine: AnyMachine) -> str:
    """The text of the machine as a PDA whose stacks hold only bits, after comments that give the codes.

    That automaton is what the target `classic` builds its layers from. A machine with `bits` is one already.
    """
    from tmnn.machine.binary import bit_codes, to_bits
    from tmnn.machine.language.words import write_symbol

    if machine.bits:
        return convert(machine, "pda").text
    pda = to_pda(to_guessing(machine))
    codes = [f"  {printable(write_symbol(symbol))} = {code}" for symbol, code in bit_codes(pda).items()]
    notes = ["Each symbol is a block of bits, in the input and in the output:", *codes]
    if pda.advice:
        notes.append(f"Tape {pda.advice.tape} is a plain one here. Give it the advice, in bits, with --tape.")
    if pda.guesses:
        notes.append(f"Tape {pda.tapes} holds the guesses. Give them, in bits, with --tape.")
    return "".join(f"# {note}\n" for note in notes) + convert(to_bits(pda), "pda").text
