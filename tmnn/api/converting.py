"""Writing a machine in another format."""

from collections.abc import Callable

from tmnn.api.subjects import require_machine
from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.foreign.bbchallenge import write_bbchallenge
from tmnn.formats.foreign.jflap_writer import write_jflap
from tmnn.formats.foreign.morphett import write_morphett
from tmnn.formats.foreign.tmsim import write_tmsim
from tmnn.formats.foreign.writing import Conversion
from tmnn.formats.foreign.yaml_writer import write_yaml
from tmnn.formats.pda import write_pda
from tmnn.formats.sources import FORMATS
from tmnn.formats.tm import write_tm
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import nfc
from tmnn.lowering.to_pda import to_pda

WRITERS: dict[str, Callable[[Machine], Conversion]] = {
    "tm": lambda machine: Conversion(write_tm(machine)),
    "yaml": write_yaml,
    "jflap": write_jflap,
    "morphett": write_morphett,
    "tmsim": write_tmsim,
    "bbchallenge": write_bbchallenge,
}


def convert(machine: Machine | Pda, to: str, *, symbols: str = "") -> Conversion:
    """The `text` of a file that takes the same steps, with `notes` on what was respelled or left out.

    Raises if the format cannot express the machine. `symbols` are added for `*` to match.
    """
    require_machine(machine)
    if to not in FORMATS:
        raise TmnnError(f"cannot convert to {quoted(to)}", f"the formats are {', '.join(FORMATS)}")
    machine = machine.with_symbols(nfc(symbols))
    if to == "pda":
        return Conversion(write_pda(to_pda(machine)))
    if not isinstance(machine, Machine):
        raise TmnnError(f"{to} cannot express a pushdown automaton", "it holds Turing machines")
    if machine.advice and to != "tm":
        raise TmnnError(f"{to} cannot express an advice tape", "only tm and pda can")
    return WRITERS[to](machine)
