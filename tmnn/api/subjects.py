"""A *subject* is what the API's functions take: a machine, or something compiled from one.

A clip net is handed about as a plain `Network`, which users can edit. Any other compiled thing is a `Model`.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypeGuard

from tmnn.diagnostics import TmnnError, quoted, shorten
from tmnn.levels.network import Network
from tmnn.targets.clip import ClipModel
from tmnn.targets.model import Model
from tmnn.targets.table import Build, Feature, require

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda

Compiled: TypeAlias = Network | Model
Subject: TypeAlias = "Compiled | Machine | Pda"


class NetModule(Protocol):
    """What `tmnn.to_torch` gives. It is known by its method, so that PyTorch need not be imported."""

    def to_net(self) -> Network: ...


def is_module(value: object) -> TypeGuard[NetModule]:
    """From Python 3.12 on, `isinstance` would miss a method that is passed through, as by `torch.compile`."""
    return hasattr(value, "to_net")


def require_subject(value: object) -> None:
    if not isinstance(value, Compiled):
        require_machine(value, "tmnn.load_machine or tmnn.load_net")


def require_machine(value: object, maker: str = "tmnn.load_machine") -> None:
    from tmnn.levels.automaton import Automaton

    if not isinstance(value, Automaton):
        raise _wrong_type(value, maker)


def require_compiled(value: object) -> None:
    if not isinstance(value, Compiled):
        raise _wrong_type(value, "tmnn.compile or tmnn.load_net")


def runnable_form(subject: Subject) -> Subject:
    """A nondeterministic machine with its tape of guesses, and anything else as it is."""
    if isinstance(subject, Compiled) or not subject.nondeterministic:
        return subject

    from tmnn.lowering.to_guessing import to_guessing

    return to_guessing(subject)


def require_deterministic(subject: Subject, verb: str, hint: str = "") -> None:
    if subject.guesses or (not isinstance(subject, Compiled) and subject.nondeterministic):
        hint = hint or "its answer takes a search over its guesses, which `tmnn run` does"
        raise TmnnError(f"cannot {verb} a nondeterministic machine or its net", hint)


def build_for(subject: Subject, target: str | None, options: Mapping[str, int] | None = None) -> Build:
    """The build asked for, which cannot change what is already compiled."""
    if not isinstance(subject, Compiled):
        return Build(target, options)
    if target not in (None, subject.target) or options:
        hint = "leave out the target and its options"
        raise TmnnError(f"the net is already compiled, for {quoted(subject.target)}", hint)
    return Build()


def target_of(subject: Subject, build: Build) -> str:
    return subject.target if isinstance(subject, Compiled) else build.target.name


def as_model(subject: Subject, build: Build) -> Model:
    require_subject(subject)
    compiled = subject if isinstance(subject, Compiled) else build.compile(subject)
    return ClipModel(compiled) if isinstance(compiled, Network) else compiled


def as_network(subject: Subject, build: Build, feature: Feature = Feature.NEURONS) -> Network:
    """The clip net, for a feature that only clip nets have."""
    require_subject(subject)
    require(target_of(subject, build), feature)
    if feature is Feature.EXPORT:
        require_deterministic(subject, "export")
    model = as_model(subject, build)
    assert isinstance(model, ClipModel)
    return model.net


def _wrong_type(value: object, maker: str) -> TypeError:
    found = "a PyTorch module; its `to_net()` gives a net" if is_module(value) else shorten(repr(value))
    return TypeError(f"expected what {maker} returns, not {found}")
