"""Opening the machine or the compiled model that an argument names."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from tmnn.cli.arguments import refuse, was_given
from tmnn.cli.terminal import complain, note
from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.files import read_stream
from tmnn.formats.sources import Source, find_source
from tmnn.targets.table import Build, Feature, read_compiled, require

if TYPE_CHECKING:
    from tmnn.api.subjects import Compiled, Subject
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda


def open_source(name: str) -> Source:
    return Source(read_stream(sys.stdin.buffer, "<stdin>"), "<stdin>") if name == "-" else find_source(name)


def open_subject(name: str, build: Build) -> "Subject":
    source = open_source(name)
    subject: Subject
    if source.is_net:
        refuse("--format", "to a weight file")
        subject = read_net(source, build)
    else:
        subject = read_machine(source)
    if was_given("--engine"):
        require(getattr(subject, "target", build.target.name), Feature.NEURONS)
    return subject


def read_machine(source: Source) -> "Machine | Pda":
    options = click.get_current_context().meta
    machine = source.machine(options["tmnn.format"])
    if options["tmnn.strict"] and machine.warnings:
        raise TmnnError([replace(warning, severity="error") for warning in machine.warnings])
    complain(machine.warnings)
    return machine


def read_net(source: Source, build: Build) -> "Compiled":
    net = read_compiled(source.data, source.label)
    if build.options or (was_given("--target") and net.target != build.target.name):
        hint = "leave out --target and its options"
        raise TmnnError(f"{source.label} is already compiled, for {quoted(net.target)}", hint)
    return net


def note_default_input(subject: "Subject", word: str | None, tapes: dict[int, str]) -> None:
    if word is not None or 1 in tapes:
        return
    if subject.default_input:
        note(f"no --input, so using the machine's own: {quoted(subject.default_input)}")
    elif sys.stderr.isatty():
        # A person may have forgotten the input, whereas a script means it.
        note("no --input, so the tape starts blank")
