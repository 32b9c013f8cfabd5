"""Writing a machine in another format."""

from pkgutil import resolve_name

from tmnn.api.targets import require_machine
from tmnn.diagnostics import TmnnError, quoted
from tmnn.machine.detection import WRITABLE
from tmnn.machine.foreign.common import LOST_TAPES, Conversion
from tmnn.machine.pda import Pda
from tmnn.machine.translations import to_pda
from tmnn.machine.turing import Machine
from tmnn.model.tapes import nfc


def convert(machine: Machine | Pda, to: str, *, symbols: str = "") -> Conversion:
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
    written: Conversion | str = resolve_name(f"{WRITABLE[to].module}:write_{to}")(machine)
    if isinstance(written, Conversion):
        return written
    # Our own languages have room for everything else.
    loses_tapes = to == "tm" and machine.tapes > 1 and not machine.rules
    return Conversion(written, (LOST_TAPES.format(machine.tapes),) if loses_tapes else ())
