"""Opening the machine or the net that an argument names."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from tmnn.cli.arguments import refuse, was_given
from tmnn.cli.terminal import complain, note
from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.files import read_stream
from tmnn.formats.sources import Source, find_source
from tmnn.levels.tapes import nfc

if TYPE_CHECKING:
    from tmnn.api.subjects import Subject
    from tmnn.learned.compiled.layout import CompiledNtm
    from tmnn.levels.machine import Machine
    from tmnn.levels.network import Network
    from tmnn.levels.pda import Pda


def open_source(name: str) -> Source:
    return Source(read_stream(sys.stdin.buffer, "<stdin>"), "<stdin>") if name == "-" else find_source(name)


def open_subject(name: str, target: str) -> "Subject":
    return read_subject(open_source(name), target)


def read_subject(source: Source, target: str) -> "Subject":
    if not source.is_net:
        return read_machine(source)
    refuse("--format", "to a weight file")
    return read_net(source, target)


def read_machine(source: Source) -> "Machine | Pda":
    options = click.get_current_context().meta
    machine = source.machine(options["tmnn.format"])
    if options["tmnn.strict"] and machine.warnings:
        raise TmnnError([replace(warning, severity="error") for warning in machine.warnings])
    complain(machine.warnings)
    return machine


def read_net(source: Source, target: str) -> "Network":
    net = source.net()
    _require_target(source, net.target, target)
    return net


def read_ntm(source: Source, target: str, word: str = "") -> "CompiledNtm":
    """The compiled NTM in a file, or that of a machine, whose wildcards then cover the word."""
    from tmnn.learned.compiled import building, files

    if not source.is_net:
        return building.compile_ntm(read_machine(source).covering(nfc(word)))
    _require_target(source, "ntm" if source.is_ntm else source.net().target, target)
    return files.read_ntm(source.data, source.label)


def _require_target(source: Source, found: str, wanted: str) -> None:
    if was_given("--target") and found != wanted:
        raise TmnnError(f"{source.label} is already compiled, for {quoted(found)}", "leave out --target")


def note_default_input(subject: "Subject | CompiledNtm", word: str | None, tapes: dict[int, str]) -> None:
    if word is not None or 1 in tapes:
        return
    if subject.default_input:
        note(f"no --input, so using the machine's own: {quoted(subject.default_input)}")
    elif sys.stderr.isatty():  # a person may have forgotten it; a script means it
        note("no --input, so the tape starts blank")
