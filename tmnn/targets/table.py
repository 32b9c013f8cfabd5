"""The table of targets. The options, the help, the refusals and the manual's table all follow from it.

A row names its functions and does not import them, since a command should load only the target that it uses.
"""

from collections.abc import Mapping
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from tmnn.diagnostics import TmnnError, one_of, quoted
from tmnn.extras import function
from tmnn.levels.tapes import whole

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.network import Network
    from tmnn.levels.pda import Pda
    from tmnn.targets.model import Model


class Feature(Enum):
    """What only some targets have. Each value ends the sentence "the target has no …"."""

    NEURONS = "clip neurons to round, ablate or show"
    NATIVE = "native engine"
    PROOF = "proof"
    LINES = "input and output lines"
    ADVICE = "advice"
    GUESSES = "search for a nondeterministic machine's guesses"
    RULES = "rules to decompile"
    ATTENTION = "attention to plot"
    PAGE = "page"
    EXPORT = "export"
    PROGRAM = "program"
    TORCH = "PyTorch module"


class Option(NamedTuple):
    """A whole number that a target's lowering takes as a keyword."""

    name: str
    least: int
    help: str


class Target(NamedTuple):
    """`lowering` takes a machine and gives a `Model`, which `reader` gets back from a file's bytes and name.

    A target with NEURONS needs no reader: its lowering takes a PDA and gives a `Network`. With a PROGRAM,
    `listing` takes a PDA and gives that as text. With TORCH, `module` takes what was compiled and a dtype,
    and gives a `torch.nn.Module`. If that has a choice of PyTorch's `stock_cells`, it may be given `cell`.
    """

    name: str
    summary: str
    lowering: str
    features: tuple[Feature, ...]
    options: tuple[Option, ...] = ()
    reader: str = "tmnn.formats.weights:read_net"
    listing: str = ""
    module: str = "tmnn.pytorch.module:TorchNet"
    stock_cells: tuple[str, ...] = ()
    # With EXPORT but no NEURONS, `exporter` takes the model, a path, a dtype and one of the `layouts`.
    exporter: str = ""
    layouts: tuple[str, ...] = ("torch-rnn",)
    # What it is exported to: files with these endings, or a folder if that is also one of its `layouts`.
    formats: tuple[str, ...] = ("onnx", "safetensors")
    # What takes such a folder's path, and gives the model.
    folder_reader: str = ""


_MOST_FEATURES = tuple(feature for feature in Feature if feature not in (Feature.PROGRAM, Feature.ATTENTION))
DEFAULT = Target("realtime", "a tick for each step", "tmnn.lowering.realtime:to_realtime", _MOST_FEATURES)
TARGETS = {
    target.name: target
    for target in [
        DEFAULT,
        Target("classic", "the paper's four layers", "tmnn.lowering.classic:to_classic", _MOST_FEATURES),
        Target(
            "universal",
            "the same 23 neurons for every one-tape machine",
            "tmnn.lowering.universal:to_universal",
            (Feature.NEURONS, Feature.PAGE, Feature.EXPORT, Feature.PROGRAM, Feature.TORCH),
            listing="tmnn.lowering.universal:program_listing",
        ),
        Target(
            "bounded",
            "any length of tape in float32",
            "tmnn.lowering.bounded:to_bounded",
            (
                Feature.NEURONS,
                Feature.NATIVE,
                Feature.PROOF,
                Feature.GUESSES,
                Feature.RULES,
                Feature.PAGE,
                Feature.EXPORT,
                Feature.TORCH,
            ),
        ),
        Target(
            "ntm",
            "a Neural Turing Machine, for one tape",
            "tmnn.targets.ntm.building:compile_ntm",
            features=(),
            options=(Option("cells", 3, "The rows of memory. Default: 1,024."),),
            reader="tmnn.targets.ntm.model:read_ntm",
        ),
        Target(
            "robust",
            "a stock tanh RNN, GRU or LSTM that survives noise",
            "tmnn.targets.robust.building:compile_robust",
            (Feature.PROOF, Feature.EXPORT, Feature.TORCH),
            options=(Option("cells", 2, "The cells of each tape. Default: 64."),),
            reader="tmnn.targets.robust.files:read_robust",
            module="tmnn.pytorch.stock:StockNet",
            stock_cells=("rnn", "gru", "lstm"),
            exporter="tmnn.targets.robust.exporting:export_robust",
            layouts=("torch-rnn", "torch-gru", "torch-lstm"),
        ),
        Target(
            "transformer",
            "two layers of a stock GPT-2",
            "tmnn.targets.transformer.building:compile_transformer",
            (Feature.PROOF, Feature.ADVICE, Feature.ATTENTION, Feature.EXPORT),
            options=(Option("context", 16, "The most tokens in a run. Default: 4,096."),),
            reader="tmnn.targets.transformer.model:read_transformer",
            exporter="tmnn.targets.transformer.exporting:export_transformer",
            layouts=("hf",),
            formats=("gguf", "hf"),
            folder_reader="tmnn.targets.transformer.folder:read_hf",
        ),
    ]
}


def target_named(name: str) -> Target:
    if name not in TARGETS:
        raise TmnnError(f"unknown target {quoted(name)}", f"the targets are {', '.join(TARGETS)}")
    return TARGETS[name]


def targets_with(feature: Feature | None) -> list[Target]:
    return [target for target in TARGETS.values() if feature is None or feature in target.features]


def require(name: str, feature: Feature) -> None:
    """Refuse a target that lacks a feature. A net made by hand, under a name of its own, may try anything."""
    if name in TARGETS and feature not in TARGETS[name].features:
        others = one_of([target.name for target in targets_with(feature)])
        raise TmnnError(f"the target {quoted(name)} has no {feature.value}", f"use {others}")


def read_compiled(data: bytes, label: str) -> "Network | Model":
    from tmnn.formats.kinds import target_of

    compiled: Network | Model = function(TARGETS.get(target_of(data, label), DEFAULT).reader)(data, label)
    return compiled


def read_folder(path: str) -> "Model":
    from tmnn.formats.folders import target_of_folder

    name = target_of_folder(path)
    if not (reader := TARGETS.get(name, DEFAULT).folder_reader):
        raise TmnnError(f"{path}: this tmnn reads no folder of the target {quoted(name)}", "upgrade tmnn")
    model: Model = function(reader)(path)
    return model


class Build:
    """A target with its options: all that says how to compile a machine."""

    def __init__(self, name: str | None = None, options: Mapping[str, int] | None = None) -> None:
        self.target = target_named(name) if name is not None else DEFAULT
        self.options = dict(options or {})
        least = {option.name: option.least for option in self.target.options}
        for option, value in self.options.items():
            if option not in least:
                others = [t.name for t in TARGETS.values() if any(each.name == option for each in t.options)]
                hint = f"it is for {one_of(others)}" if others else ""
                raise TmnnError(f"the target {quoted(self.target.name)} has no option {quoted(option)}", hint)
            self.options[option] = whole(value, option)
            if self.options[option] < least[option]:
                raise TmnnError(f"{quoted(option)} must be a whole number from {least[option]} up")

    def compile(self, machine: "Machine | Pda", io: str = "stacks") -> "Network | Model":
        if io not in ("stacks", "lines"):
            raise TmnnError(f"unknown kind of input and output {quoted(io)}", "use stacks or lines")
        if io == "lines" and machine.advice:
            raise TmnnError("a machine with advice cannot have lines", "leave out --io")
        if io == "lines" or machine.advice:
            require(self.target.name, Feature.ADVICE if machine.advice else Feature.LINES)
        if machine.nondeterministic or machine.guesses:
            from tmnn.lowering.to_guessing import to_guessing

            require(self.target.name, Feature.GUESSES)
            if io == "lines":
                raise TmnnError("a nondeterministic machine cannot have lines", "leave out --io")
            machine = to_guessing(machine)
        lower = function(self.target.lowering)
        if Feature.NEURONS not in self.target.features:
            model: Model = lower(machine, **self.options)
            return model

        from tmnn.lowering.advice import with_advice
        from tmnn.lowering.lines import with_lines
        from tmnn.lowering.to_pda import to_pda

        net: Network = lower(to_pda(machine), **self.options)
        if machine.advice:
            return with_advice(net, machine.advice)
        return with_lines(net) if io == "lines" else net
