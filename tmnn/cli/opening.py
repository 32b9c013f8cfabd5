"""Opening the machine or the compiled model that an argument names."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from glob import glob
from typing import TYPE_CHECKING

import click

from tmnn.cli.arguments import refuse, was_given
from tmnn.cli.terminal import complain, is_terminal, note
from tmnn.diagnostics import Diagnostic, TmnnError, quoted
from tmnn.formats.files import read_stream
from tmnn.formats.sources import Source, find_source
from tmnn.levels.tapes import nfc
from tmnn.targets.table import Build, Feature, read_folder, require

if TYPE_CHECKING:
    from tmnn.api.subjects import Compiled, Subject
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda


def expanded(names: Iterable[str]) -> list[str]:
    """The names, with the files that any wildcards match. Windows' shells leave that to the program."""
    return [match for name in names for match in (not os.path.lexists(name) and sorted(glob(name))) or [name]]  # noqa: PTH207


def open_source(name: str, *, or_net: bool = False) -> Source:
    if name == "-":
        return Source(read_stream(sys.stdin.buffer, "<stdin>"), "<stdin>")
    only, *others = expanded([name])
    if others:
        raise TmnnError(f"{name} matches {len(others) + 1:,} files", "name one")
    return find_source(only, or_net=or_net)


def open_subject(name: str, build: Build, symbols: str = "") -> "Subject":
    source = open_source(name, or_net=True)
    subject: Subject
    if source.is_net:
        refuse("--format --accept-by --symbols", "to a weight file")
        subject = read_net(source, build)
    else:
        refuse("--snap", "to a machine, which has no weights yet")
        subject = read_machine(source).with_symbols(nfc(symbols))
    if was_given("--engine"):
        require(getattr(subject, "target", build.target.name), Feature.NEURONS)
    return subject


def heed(warnings: Sequence[Diagnostic]) -> None:
    if click.get_current_context().meta["tmnn.strict"] and warnings:
        raise TmnnError([replace(warning, severity="error") for warning in warnings])
    complain(warnings)


def read_machine(source: Source) -> "Machine | Pda":
    options = click.get_current_context().meta
    machine = source.machine(options["tmnn.format"], options["tmnn.accept_by"])
    heed(machine.warnings)
    return machine


def read_net(source: Source, build: Build) -> "Compiled":
    from tmnn.api.returning import read_weights, returned, step_of, what_snapping_does
    from tmnn.levels.network import Network

    step = step_of(click.get_current_context().meta.get("tmnn.snap"))
    as_saved = (
        read_folder(source.label) if source.is_folder else read_weights(source.data, source.label, step)
    )
    net = returned(as_saved, step)
    if build.options or (was_given("--target") and net.target != build.target.name):
        hint = "leave out --target and its options"
        raise TmnnError(f"{source.label} is already compiled, for {quoted(net.target)}", hint)
    heed([replace(warning, message=f"{source.label}: {warning.message}") for warning in net.warnings])
    if step and isinstance(as_saved, Network):
        note(what_snapping_does(as_saved, step))
    return net


def note_remarks(subject: "Subject", states: Iterable[str | None]) -> None:
    """Pass on what a machine's format has to say about halting in these states."""
    remarks = getattr(subject, "remarks", {})
    for remark in {remarks[state] for state in states if state in remarks}:
        note(f"note: {remark}")


def note_default_input(subject: "Subject", word: str | None, tapes: dict[int, str]) -> None:
    if word is not None or 1 in tapes:
        return
    if subject.default_input:
        note(f"no --input, so using the machine's own: {quoted(subject.default_input)}")
    elif is_terminal(sys.stderr):
        # A person may have forgotten the input, whereas a script means it.
        note("no --input, so the tape starts blank")
