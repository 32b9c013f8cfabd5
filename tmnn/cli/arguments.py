"""The arguments and options that several commands take, and opening what they name."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
from click.core import ParameterSource

from tmnn.cli.terminal import complain, note
from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.files import read_stream
from tmnn.formats.sources import FORMATS, Source, find_source

if TYPE_CHECKING:
    from tmnn.api.subjects import Subject
    from tmnn.learned.compiled.layout import CompiledNtm
    from tmnn.levels.machine import Machine
    from tmnn.levels.network import Network
    from tmnn.levels.pda import Pda

F = TypeVar("F", bound=Callable[..., object])


class _WholeNumber(click.IntRange):
    name = "whole number"


COUNT = _WholeNumber(min=0)
POSITIVE = _WholeNumber(1, 10**12)


def _numbered_tapes(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[int, str]:
    tapes = {}
    for value in values:
        number, equals, word = value.partition("=")
        if not (equals and number.isdecimal() and len(number) < 10):
            raise click.BadParameter("write a tape's number and its content, as in 2=abc")
        if int(number) in tapes:
            raise click.BadParameter(f"tape {number} is given twice")
        tapes[int(number)] = word
    return tapes


subject_argument = click.argument("name", metavar="NET|MACHINE")
target_option = click.option(
    "--target",
    type=click.Choice(["realtime", "classic", "universal", "bounded", "ntm"], case_sensitive=False),
    default="realtime",
    help="The construction. Default: realtime, a tick for each step.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
seed_option = click.option(
    "--seed", type=_WholeNumber(0, 2**32 - 1), default=0, metavar="N", help="For random choices. Default: 0."
)
input_option = click.option("--input", "word", metavar="WORD", help="What is on the first tape.")
head_option = click.option(
    "--head", type=COUNT, metavar="N", help="The cell that the head starts on, from 0."
)
tape_option = click.option(
    "--tape", "tapes", metavar="N=WORD", multiple=True, callback=_numbered_tapes, help="Fill another tape."
)


def reading_options(command: F) -> F:
    """How a machine's file is read. `read_machine` picks these up, so commands need not pass them on."""

    def remember(context: click.Context, option: click.Parameter, value: object) -> None:
        context.meta[f"tmnn.{option.name}"] = value

    option = partial(click.option, expose_value=False, callback=remember)
    strict = option("--strict", is_flag=True, help="Make warnings about the machine errors.")
    format_ = option(
        "--format",
        type=click.Choice(FORMATS, case_sensitive=False),
        help="How to read the machine. Default: tell by its content.",
    )
    return format_(strict(command))


def was_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT


def only_one_stdin(*names: str | None) -> None:
    if names.count("-") > 1:
        raise click.UsageError("only one argument may be `-`")


def open_source(name: str) -> Source:
    return Source(read_stream(sys.stdin.buffer, "<stdin>"), "<stdin>") if name == "-" else find_source(name)


def read_machine(source: Source) -> "Machine | Pda":
    options = click.get_current_context().meta
    machine = source.machine(options["tmnn.format"])
    if options["tmnn.strict"] and machine.warnings:
        raise TmnnError([replace(warning, severity="error") for warning in machine.warnings])
    complain(machine.warnings)
    return machine


def spare_the_source(name: str | None, output: str | None) -> None:
    with suppress(OSError):  # one of them is not there
        if output not in (None, "-") and name not in (None, "-") and Path(output).samefile(name):
            raise TmnnError(f"{output} is the input's own file", "name another with -o")


def read_net(source: Source, target: str) -> "Network":
    net = source.net()
    if was_given("target") and target != net.target:
        raise TmnnError(f"{source.label} is already compiled, for {quoted(net.target)}", "leave out --target")
    return net


def read_ntm(source: Source, target: str) -> "CompiledNtm":
    """The compiled NTM in a file, or that of a machine."""
    from tmnn.learned.compiled import building, files

    if not source.is_net:
        return building.compile_ntm(read_machine(source))
    if not source.is_ntm:
        read_net(source, target)  # which refuses it, for `--target ntm`
    if was_given("target") and target != "ntm":
        raise TmnnError(f"{source.label} is already compiled, for `ntm`", "leave out --target")
    return files.read_ntm(source.data, source.label)


def open_subject(name: str, target: str) -> "Subject":
    return read_subject(open_source(name), target)


def read_subject(source: Source, target: str) -> "Subject":
    if source.is_net and click.get_current_context().meta["tmnn.format"]:
        raise TmnnError(f"{source.label} is a weight file, not a machine", "leave out --format")
    return read_net(source, target) if source.is_net else read_machine(source)


def note_default_input(subject: "Subject | CompiledNtm", word: str | None, tapes: dict[int, str]) -> None:
    if word is None and 1 not in tapes and subject.default_input:
        note(f"no --input, so using the machine's own: {quoted(subject.default_input)}")
