"""What the API's functions take: a machine or a network."""

from typing import TYPE_CHECKING, TypeAlias

from tmnn.diagnostics import TmnnError, quoted, shorten
from tmnn.levels.network import Network

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda

Subject: TypeAlias = "Network | Machine | Pda"


def require_subject(value: object) -> None:
    if not isinstance(value, Network):
        require_machine(value, "tmnn.load_machine or tmnn.load_net")


def require_machine(value: object, maker: str = "tmnn.load_machine") -> None:
    from tmnn.levels.automaton import Automaton

    if not isinstance(value, Automaton):
        raise _wrong_type(value, maker)


def require_net(value: object) -> None:
    if not isinstance(value, Network):
        raise _wrong_type(value, "tmnn.compile or tmnn.load_net")


def target_for(subject: Subject, target: str | None) -> str:
    """The target asked for, which cannot change that of a network."""
    if isinstance(subject, Network) and target not in (None, subject.target):
        raise TmnnError(f"the net is already compiled, for {quoted(subject.target)}", "leave out the target")
    return target or "realtime"


def as_network(subject: Subject, target: str = "realtime") -> Network:
    require_subject(subject)
    if isinstance(subject, Network):
        return subject

    from tmnn.lowering.targets import to_network

    return to_network(subject, target)


def _wrong_type(value: object, maker: str) -> TypeError:
    return TypeError(f"expected what {maker} returns, not {shorten(repr(value))}")
