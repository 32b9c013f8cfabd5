"""The targets: each way to turn a machine into weights that run it. This is the only place that lists them.

A *model* is what a target gives, and a *subject* is a machine or a model. A target's *row* in `TARGETS` gives
its *family*: its construction, and its models' class. What a model can do follows from the protocols that it
implements, and so do the refusals and the manual's table. A row imports its family only when it is used,
since a command should not pay for the targets that it does not touch.

A *clip net* (`Network`) updates by x ← clip(W·x + b, 0, 1), once a *tick*. *Lines* are wires that carry its
input and output, a symbol a tick. *Advice* is a read-only tape that is the same for every input. *Guesses*
are a further tape, whose symbols pick among the rules of a nondeterministic machine.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypeVar

from tmnn.diagnostics import TmnnError, one_of, quoted, shorten
from tmnn.model.model import Model, is_module
from tmnn.model.tapes import CYCLES_REJECT, NO_BLANK, whole

if TYPE_CHECKING:
    from tmnn.machine.machine import Machine, Pda

A = TypeVar("A")
AnyMachine: TypeAlias = "Machine | Pda"
# What the public functions take: a machine, or a model that was compiled from one.
Subject: TypeAlias = "Model | Machine | Pda"
# The class of a target's models, and the construction that gives one from a machine and the options.
Family = tuple[type[Model], Callable[..., Model]]
# What tells the constructions of one family apart. Each value ends the sentence "the target has no …".
Trait = Literal["lines", "advice", "guesses", "rules", "program"]
_TRAITS: dict[Trait, str] = {
    "lines": "input and output lines",
    "advice": "advice",
    "guesses": "search for a nondeterministic machine's guesses",
    "rules": "rules to decompile",
    "program": "program",
}
_FROM_TORCH = "`tmnn.from_torch(rnn, readout, alphabet)` takes a net that you trained"
NEURONS = "clip neurons to round or show"


class Option(NamedTuple):
    """A keyword of a target's construction: a whole number from `least` up, or a flag if that is None."""

    name: str
    least: int | None
    help: str


def _clip(name: str) -> Family:
    from tmnn.clip.model import Network

    return Network, partial(Network.compile, name)


class Target(NamedTuple):
    """One row of the table. `family` is given the target's name, and imports what it returns.

    `formats` are the endings of the files that it can be exported as, and `layouts` the stock architectures
    that an export can imitate. A name that is in both is a kind of folder.
    """

    name: str
    summary: str
    traits: tuple[Trait, ...] = ()
    family: Callable[[str], Family] = _clip
    options: tuple[Option, ...] = ()
    layouts: tuple[str, ...] = ("torch-rnn",)
    formats: tuple[str, ...] = ("onnx", "safetensors")

    @property
    def model(self) -> type[Model]:
        return self.family(self.name)[0]


def _ntm(name: str) -> Family:
    from tmnn.ntm.building import compile_ntm
    from tmnn.ntm.compiled import CompiledNtm

    return CompiledNtm, compile_ntm


def _robust(name: str) -> Family:
    from tmnn.stock.robust.building import compile_robust
    from tmnn.stock.robust.model import RobustNet

    return RobustNet, compile_robust


def _transformer(name: str) -> Family:
    from tmnn.transformer.building import compile_transformer
    from tmnn.transformer.model import Transformer

    return Transformer, compile_transformer


def _trained(name: str) -> Family:
    from tmnn.stock.trained.model import TrainedNet

    return TrainedNet, NotImplemented


# Nothing is compiled for this one, so it is not among the `TARGETS`.
TRAINED = Target("trained", "a stock cell", (), _trained, layouts=(), formats=())
_SOFT = Option("soft", None, "Less saturated weights, which gradients can read.")
DEFAULT = Target("realtime", "a tick for each step", ("lines", "advice", "guesses", "rules"))
TARGETS = {
    target.name: target
    for target in [
        DEFAULT,
        Target("classic", "the paper's four layers", DEFAULT.traits),
        Target("universal", "the same 23 neurons for every one-tape machine", ("program",)),
        Target("bounded", "any length of tape in float32", ("guesses", "rules")),
        Target(
            "ntm",
            "a Neural Turing Machine, for one tape",
            family=_ntm,
            options=(Option("cells", 3, "The rows of memory. Default: 1,024."),),
            layouts=(),
            formats=(),
        ),
        Target(
            "robust",
            "a stock tanh RNN, GRU or LSTM that survives noise",
            ("rules",),
            family=_robust,
            options=(Option("cells", 2, "The cells of each tape. Default: 64."), _SOFT),
            layouts=("torch-rnn", "torch-gru", "torch-lstm"),
        ),
        Target(
            "transformer",
            "two layers of a stock GPT-2",
            ("advice", "rules"),
            family=_transformer,
            options=(Option("context", 16, "The most tokens in a run. Default: 4,096."), _SOFT),
            layouts=("hf",),
            formats=("gguf", "hf"),
        ),
    ]
}


@dataclass(frozen=True)
class Build:
    """A target, if one was named, with its options: all that says how to compile a machine."""

    name: str | None = None
    options: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.name not in (None, *TARGETS):
            hint = _FROM_TORCH if self.name == TRAINED.name else f"the targets are {', '.join(TARGETS)}"
            raise TmnnError(f"unknown target {quoted(str(self.name))}", hint)
        for option in self.options:
            # The public functions take the options among their keywords, so a misspelt keyword comes here.
            if not _targets_with_option(option):
                raise TypeError(f"unexpected keyword argument {option!r}")

    @property
    def target(self) -> Target:
        """The target for a machine. Its options are checked only here, since a default may yet be set."""
        target = TARGETS[self.name or DEFAULT.name]
        for name, value in self.options.items():
            _checked(target, name, value)
        return target

    @property
    def keywords(self) -> dict[str, Any]:
        """The target's name and its options, as keywords for the public functions."""
        return {"target": self.name, **self.options}

    def by_default(self, subject: Subject, name: str | None) -> "Build":
        """This build with the target `name`, if it names none itself and the subject is still a machine."""
        return self if isinstance(subject, Model) else Build(self.name or name, self.options)

    def target_of(self, subject: Subject) -> Target:
        """The target that a machine is compiled for, or that a model was. That of a model cannot change."""
        require_subject(subject)
        if not isinstance(subject, Model):
            return self.target
        if self.name not in (None, subject.target) or self.options:
            hint = "leave out the target and its options"
            raise TmnnError(f"the net is already compiled, for {quoted(subject.target)}", hint)
        return target_named(subject.target)

    def require_that(self, subject: Subject, holds: Callable[[Target], bool], lacking: str) -> None:
        """Refuse a subject whose target fails the test `holds`, and name the targets that pass it.

        `lacking` ends the message "the target has no …".
        """
        if not holds(target := self.target_of(subject)):
            others = one_of([each.name for each in TARGETS.values() if holds(each)])
            hint = "" if target is TRAINED else f"use {others}"
            raise TmnnError(f"the target {quoted(target.name)} has no {lacking}", hint)

    def require(self, subject: Subject, ability: type | UnionType, lacking: str = NEURONS) -> None:
        """Refuse a subject whose models are no instances of this class or protocol."""
        self.require_that(subject, lambda target: issubclass(target.model, ability), lacking)

    def require_trait(self, subject: Subject, trait: Trait) -> None:
        """Refuse a subject whose target's row does not list this trait."""
        self.require_that(subject, lambda target: trait in target.traits, _TRAITS[trait])

    def model_of(self, subject: Subject) -> Model:
        """A machine compiled, or a model as it is. `target_of` refuses a target that does not fit a model."""
        self.target_of(subject)
        return subject if isinstance(subject, Model) else self.compile(subject)

    def model_with(self, subject: Subject, ability: type[A], lacking: str = NEURONS) -> A:
        """Like `model_of`, but a target without the ability is refused, before anything is compiled."""
        self.require(subject, ability, lacking)
        model = self.model_of(subject)
        assert isinstance(model, ability)
        return model

    def compile(self, machine: AnyMachine, io: str = "stacks") -> Model:
        """Compile a machine, after refusing what the target cannot do.

        With `io="stacks"`, the input is loaded straight into the net's state, and with "lines" it is fed in.
        A nondeterministic machine first gets its tape of guesses, unless it has `guesses` already.

        The model's annotations, which are saved with it, then record what the weights do not say: which plain
        rules together are one step (the *lowering*), whether an input may hold the blank, and whether a run
        that is shown never to halt counts as rejecting, as a pushdown automaton's does.
        """
        target, has_guesses = self.target_of(machine), machine.nondeterministic or machine.guesses
        options = {name: _checked(target, name, value) for name, value in self.options.items()}
        if io not in ("stacks", "lines"):
            raise TmnnError(f"unknown kind of input and output {quoted(io)}", "use stacks or lines")
        if io == "lines":
            if machine.advice or has_guesses:
                kind = "a machine with advice" if machine.advice else "a nondeterministic machine"
                raise TmnnError(f"{kind} cannot have lines", "leave out --io")
            self.require_trait(machine, "lines")
            options["lines"] = True
        if machine.advice or has_guesses:
            self.require_trait(machine, "advice" if machine.advice else "guesses")
        if has_guesses:
            from tmnn.machine.translations import to_guessing

            machine = to_guessing(machine)
        _, construction = target.family(target.name)
        model = construction(machine, **options)
        model.annotations.update(machine.lowering.annotations())
        # `reserved` maps each symbol that no input may hold to a hint for the user.
        if machine.blank in machine.reserved:
            model.annotations[NO_BLANK] = machine.reserved[machine.blank]
        if machine.cycles_reject:
            model.annotations[CYCLES_REJECT] = True
        return model


def target_named(name: object) -> Target:
    """A model's target. A clip net that was made by hand, under a name of its own, gets the default."""
    return TRAINED if name == TRAINED.name else TARGETS.get(str(name), DEFAULT)


def _targets_with_option(name: str) -> list[str]:
    return [target.name for target in TARGETS.values() if any(each.name == name for each in target.options)]


def _checked(target: Target, name: str, value: int) -> int:
    """The value of an option, which the target must have: a bool for a flag, or else a whole number."""
    least = {option.name: option.least for option in target.options}
    if name not in least:
        hint = f"it is for {one_of(_targets_with_option(name))}"
        raise TmnnError(f"the target {quoted(target.name)} has no option {quoted(name)}", hint)
    if (lowest := least[name]) is None:
        if not isinstance(value, bool):
            raise TypeError(f"expected True or False for `{name}`, not {shorten(repr(value))}")
        return value
    if (number := whole(value, name)) < lowest:
        raise TmnnError(f"{quoted(name)} must be a whole number from {lowest} up")
    return number


def read_compiled(data: bytes, label: str) -> Model:
    """The model in a weight file of any target."""
    from tmnn.model.archives import COMPILED, open_archive

    with open_archive(data, label, COMPILED) as file:
        return target_named(file.meta.get("target", "").value).model.from_file(file)


def read_folder(path: str) -> Model:
    """The transformer in a Hugging Face folder that `tmnn export` wrote."""
    from tmnn.transformer.folder import read_hf

    return read_hf(path)


def require_subject(value: object) -> None:
    if not isinstance(value, Model):
        require_machine(value, "tmnn.load_machine or tmnn.load_net")


def require_machine(value: object, maker: str = "tmnn.load_machine") -> None:
    from tmnn.machine.automaton import Automaton

    if not isinstance(value, Automaton):
        raise _wrong_type(value, maker)


def require_model(value: object) -> None:
    if not isinstance(value, Model):
        raise _wrong_type(value, "tmnn.compile or tmnn.load_net")


def require_deterministic(subject: Subject, verb: str, hint: str = "") -> None:
    """Refuse what needs guesses. `verb` is what was asked for, as in "cannot export …"."""
    if subject.guesses or subject.nondeterministic:
        hint = hint or "its answer takes a search over its guesses, which `tmnn run` does"
        raise TmnnError(f"cannot {verb} a nondeterministic machine or its net", hint)


def _wrong_type(value: object, maker: str) -> TypeError:
    """The error for an argument that is not what the function `maker` returns, with a hint for PyTorch.

    `is_module` knows only the modules that `tmnn.to_torch` gives. Any other module, or a state dict, is
    probably a net that the user trained.
    """
    found = "a PyTorch module; its `to_net()` gives a net" if is_module(value) else shorten(repr(value))
    is_weights = hasattr(value, "state_dict") or isinstance(value, Mapping)
    hint = f"; {_FROM_TORCH}" if is_weights and not is_module(value) else ""
    return TypeError(f"expected what {maker} returns, not {found}{hint}")
