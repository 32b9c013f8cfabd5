"""Opening the machine or the compiled model that an argument names.

A `Source` is the bytes that were read, with a `label` for messages. A `Build` is the --target that the user
named, with its options. --format, --accept-by, --strict, --symbols and --snap are not passed to a command:
`arguments.py` keeps them in click's `context.meta["tmnn.NAME"]`, and they are looked up here.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace

import click

from tmnn.api.targets import AnyMachine, Build, Subject, read_folder
from tmnn.cli import streams
from tmnn.cli.arguments import expanded, refuse
from tmnn.cli.terminal import complain, is_terminal, note
from tmnn.diagnostics import Diagnostic, TmnnError, quoted
from tmnn.machine.sources import Source, find_source
from tmnn.model.advice import AdviceStream
from tmnn.model.files import read_stream
from tmnn.model.inputs import Input
from tmnn.model.model import Model
from tmnn.model.tapes import Result, nfc


def open_source(name: str, *, or_net: bool = False) -> Source:
    """The bytes that an argument names: stdin, a file, a one-line machine or a bundled one.

    With `or_net`, an exported net's folder is preferred to a bundled machine of the same name.
    """
    if name == "-":
        return Source(read_stream(sys.stdin.buffer, "<stdin>"), "<stdin>")
    only, *others = expanded([name])  # Wildcards are matched here, since Windows' shells do not.
    if others:
        raise TmnnError(f"{name} matches {len(others) + 1:,} files", "name one")
    return find_source(only, or_net=or_net)


def open_subject(name: str, build: Build) -> Subject:
    """The net or the machine that an argument names. Options for the other kind are refused."""
    source = open_source(name, or_net=True)
    if source.is_net:
        refuse("--format --accept-by --symbols", "to a weight file")
        return read_net(source, build)
    refuse("--snap", "to a machine, which has no weights yet")
    return read_machine(source)


def with_advice(given: Input, name: str | None) -> Input:
    """The input with the advice in this file, or on stdin for `-`, to be read as a run needs it."""
    return given if name is None else replace(given, advice=AdviceStream(streams.chunks(name)))


def print_warnings(warnings: Sequence[Diagnostic]) -> None:
    """Print the warnings, or with --strict raise them as errors."""
    if click.get_current_context().meta["tmnn.strict"] and warnings:
        raise TmnnError([replace(warning, severity="error") for warning in warnings])
    complain(warnings)


def read_machine(source: Source) -> AnyMachine:
    """Parse a machine as the command's reading options say, and print its warnings and notes."""
    options = click.get_current_context().meta
    machine = source.machine(options["tmnn.format"], options["tmnn.accept_by"])
    print_warnings(machine.warnings)
    for line in machine.notes:
        note(f"note: {line}")
    return machine.with_symbols(nfc(options.get("tmnn.symbols") or ""))


def read_net(source: Source, build: Build) -> Model:
    """Load a weight file, an export or a folder, round it if --snap says so, and print its warnings."""
    from tmnn.api.importing import imported, read_weights, step_of, what_snapping_does
    from tmnn.clip.model import Network

    # `step` is the fraction, such as 1/64, to whose multiples `imported` rounds the weights, or None.
    step = step_of(click.get_current_context().meta.get("tmnn.snap"))
    label = source.label
    # `read_weights` does not round. It needs `step` only to see that an RNN's copies of a weight agree.
    as_saved = read_folder(label) if source.is_folder else read_weights(source.data, label, step)
    net = imported(as_saved, step)
    build.target_of(net)  # This refuses a --target that the net was not compiled for.
    print_warnings([replace(warning, message=f"{label}: {warning.message}") for warning in net.warnings])
    if step and isinstance(as_saved, Network):
        note(what_snapping_does(as_saved, step))
    return net


def note_remarks(subject: Subject, results: Iterable[Result]) -> None:
    """Pass on what a machine's format has to say about the states in which these runs halted."""
    # A machine's reader may have left a sentence under a state's name. A net has none.
    remarks = getattr(subject, "remarks", {})
    states = {each.state for each in results if each.verdict == "halt"}
    for remark in {remarks[state] for state in states if state in remarks}:
        note(f"note: {remark}")


def note_default_input(subject: Subject, given: Input) -> None:
    """If no input was given, say which one the run starts on."""
    if given.word is not None:
        return
    if subject.default_input:
        note(f"no --input, so using the machine's own: {quoted(subject.default_input)}")
    elif is_terminal(sys.stderr):
        # A person may have forgotten the input, whereas a script means it.
        note("no --input, so the tape starts blank")
