"""The arguments and options that several commands take, and the checks on them that come before any work.

Most are decorators. Some wrap the command, to hand it several options as one value. Others pass nothing on,
and keep the value in click's `context.meta["tmnn.NAME"]`, where `opening.py` looks it up.

A *target* is a construction that turns a machine into a net, and a `Build` is one with its options (see
`api/targets.py`).
"""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial, wraps
from glob import glob
from math import inf
from pathlib import Path
from typing import Any, Literal, TypeVar

import click
from click.core import ParameterSource
from click.types import FloatParamType, IntParamType

from tmnn.api.targets import DEFAULT, TARGETS, Build
from tmnn.cli.terminal import warn
from tmnn.clip.engines import ENGINES
from tmnn.diagnostics import TmnnError, did_you_mean, quoted
from tmnn.machine.detection import ACCEPT_BY, BY_ENDING, FORMATS
from tmnn.model.files import require_writable
from tmnn.model.inputs import Input

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# The endings of the files that tmnn reads or writes.
_NETS = (".npz", ".onnx", ".safetensors", ".gguf")
_PICTURES = (".svg", ".png", ".pdf", ".dot", ".tex")
_ENDINGS = {*BY_ENDING, *_NETS, *_PICTURES, ".txt", ".html", ".xml"}
_MOST_DIGITS = 4_000
_SNAP_HELP = "First round the net's weights to multiples of this, such as 1/64."


class Commands(click.Group):
    """Lists its commands in the order given, which is the order of use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """As click's, but an unknown name gets a suggestion."""
        if args[0] not in (names := self.list_commands(ctx)):
            hint = did_you_mean(args[0], names) or f"the commands are {', '.join(names)}"
            raise TmnnError(f"no such command {quoted(args[0])}", hint)
        return super().resolve_command(ctx, args)


class Whole(IntParamType):
    """A whole number from `least` to `most`. Unlike click's own range, this stays out of the help."""

    def __init__(self, least: int, most: float = inf) -> None:
        self._least, self._most = least, most

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        """The number in an option's text. click calls this, and reports the error as bad usage."""
        if (number := _whole_number(str(value))) is not None and self._least <= number <= self._most:
            return number
        most = "up" if self._most == inf else f"to {self._most:,}"
        raise click.BadParameter(f"{quoted(str(value))} is not a whole number from {self._least} {most}")


def _whole_number(text: str) -> int | None:
    """Read 4000000, 4,000,000, 4_000_000 or 4e6, or give None. Commas must mark thousands."""
    with suppress(ArithmeticError, ValueError):
        number = Decimal(text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text.strip()) else text)
        # `adjusted` is the exponent of the leading digit. Bounding it keeps 1e999999999 from being expanded.
        if number.adjusted() < _MOST_DIGITS and number == number.to_integral_value():
            return int(number)
    return None


class _Amount(FloatParamType):
    """A finite number from 0 up. The range of click's would take `nan`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        with suppress(ValueError):
            if 0 <= float(value) < inf:
                return float(value)
        raise click.BadParameter(f"{quoted(str(value))} is not a number from 0 up")


COUNT, POSITIVE, AMOUNT = Whole(0), Whole(1, 10**12), _Amount()


def choice(names: Iterable[str]) -> click.Choice[str]:
    return click.Choice(list(names), case_sensitive=False)


def number_option(
    flag: str, help: str, type: Whole = POSITIVE, default: int | None = None, metavar: str = "N"
) -> Callable[[F], F]:
    """An option that takes a whole number. Its help ends with the default, if it has one."""
    if default is not None:
        help += f" Default: {default:,}."
    return click.option(flag, type=type, default=default, metavar=metavar, help=help)


def _numbered_tapes(values: Iterable[str]) -> dict[int, str]:
    """The contents of the tapes, from the values of --tape."""
    tapes = {}
    for value in values:
        number, equals, word = value.partition("=")
        # No tape has a number of ten digits, and `int` would raise on one of thousands.
        if not (equals and number.isdecimal() and len(number) < 10):
            raise click.UsageError("--tape takes a tape's number and its content, as in 2=abc")
        if int(number) in tapes:
            raise click.UsageError(f"tape {number} is given twice")
        tapes[int(number)] = word
    return tapes


count_option = partial(number_option, type=COUNT)
step_option = partial(click.option, type=COUNT, metavar="STEP")
output_option = partial(click.option, "-o", "--output", metavar="FILE")
subject_argument = click.argument("name", metavar="NET|MACHINE")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print a row of CSV for each machine.")
seed_option = number_option("--seed", "For random choices.", Whole(0, 2**32 - 1), default=0)


def machine_options(*, listed: bool = False, own: bool = True) -> Decorator:
    """A decorator that adds the options by which a machine is read and compiled.

    They are `reading_options`, `--target` and, if `own`, the targets' own options, such as --cells. The
    command gets the target and its options as one `build`. With `listed`, the help says what each target is.
    """
    options = [(target.name, option) for target in TARGETS.values() for option in target.options if own]
    names = dict.fromkeys(option.name for _, option in options)

    def decorate(command: Callable[..., T]) -> Callable[..., T]:
        """Wrap the command so that it gets a `build`, and declare the options on the wrapper."""

        @reading_options
        @wraps(command)
        def with_build(target: str | None, **others: Any) -> T:
            values = {name: value for name in names if (value := others.pop(name)) is not None}
            return command(build=Build(target, values), **others)

        for name in names:
            # Targets may share an option's name, and each then has its own meaning and least value.
            takers = {target: option for target, option in options if option.name == name}
            help = " ".join(f"For {target}. {option.help}" for target, option in takers.items())
            # An option with a least value takes a whole number, and any other is a flag.
            if leasts := [option.least for option in takers.values() if option.least is not None]:
                click.option(f"--{name}", type=Whole(min(leasts)), metavar="N", help=help)(with_build)
            else:
                help = f"For {' and '.join(takers)}. {takers.popitem()[1].help}"
                click.option(f"--{name}", is_flag=True, default=None, help=help)(with_build)
        summaries = "; ".join(f"{target.name}: {target.summary}" for target in TARGETS.values())
        brief = "The kind of net to compile a machine into; `compile --help` lists them"
        help = f"{summaries if listed else brief}. Default: {DEFAULT.name}."
        return click.option("--target", type=choice(TARGETS), metavar="NAME", help=help)(with_build)

    return decorate


def max_steps_option(default: int) -> Callable[[F], F]:
    return count_option("--max-steps", "Stop after N steps of the machine.", default=default)


def input_options(command: Callable[..., T]) -> Callable[..., T]:
    """Add the options that say what a run starts from. The command gets them as one `Input`, named `given`.

    `stray` catches any further arguments, so that an input without --input gets a helpful error.
    """

    @click.argument("stray", nargs=-1, metavar="")
    @click.option("--input", metavar="WORD", help="The first tape. Default: the machine's own, or blank.")
    @count_option("--head", "The cell that the head starts on, from 0.")
    @click.option("--tape", metavar="N=WORD", multiple=True, help="Fill tape N, from 1. May be repeated.")
    @click.option("--guesses", metavar="WORD", help="Follow this nondeterministic path. Default: search.")
    @wraps(command)
    def with_input(stray: Sequence[str], input: str | None, head: int | None, **others: Any) -> T:
        if stray:
            raise TmnnError(f"unexpected argument {quoted(stray[0])}", "an input goes after --input")
        given = Input.of(input, head, _numbered_tapes(others.pop("tape")), others.pop("guesses"))
        return command(given=given, **others)

    return with_input


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    """Keep an option's value in the context, for `opening` to look up."""
    context.meta[f"tmnn.{option.name}"] = value


_remembered = partial(click.option, expose_value=False, callback=_remember)
# `read_machine` picks up --symbols, and `read_net` --snap.
symbols_option = _remembered("--symbols", metavar="CHARS", help="Add symbols for `*` to match.")
snap_option = _remembered("--snap", metavar="FRACTION", help=_SNAP_HELP)


def reading_options(command: F) -> F:
    """Add --format, --accept-by and --strict. `opening.py` looks them up, so the command never gets them."""
    strict = _remembered("--strict", is_flag=True, help="Treat warnings as errors.")
    help = "How to read the machine. Default: tell by its content."
    format_ = _remembered("--format", type=choice(FORMATS), help=help)
    help = "For a pushdown automaton of JFLAP's. Default: final-state, if it has one."
    accept_by = _remembered("--accept-by", type=choice(ACCEPT_BY), help=help)
    return format_(accept_by(strict(command)))


def running_options(command: Callable[..., T]) -> Callable[..., T]:
    """Add the options that `run` and `trace` share. `engine`, `ablate` and `direct` are for a `Runner`."""

    @click.option("--advice", metavar="FILE", help="Read advice from this file or `-`, as needed.")
    @symbols_option
    @click.option("--engine", type=choice(ENGINES), default="auto", help="Affects only speed. Default: auto.")
    @click.option("--ablate", metavar="NEURON", multiple=True, help="Hold this neuron at 0. May be repeated.")
    @click.option("--direct", is_flag=True, help="Run the machine itself, with no net.")
    @wraps(command)
    def checked(**options: Any) -> T:
        """Refuse options that contradict each other.

        The command must itself declare `name` and `inputs`, and have `input_options` above this decorator,
        since that makes `given`.
        """
        if options["direct"]:
            refuse("--engine --target --dtype --ablate --snap --neurons -o", "to --direct, which runs no net")
        if options["inputs"] is not None and options["given"].word is not None:
            raise click.UsageError("give the first tape by --input or by --inputs, not both")
        only_one_stdin(options["name"], options["inputs"], options["advice"])
        return command(**options)

    return checked


def workers_options(command: F) -> F:
    """Add --jobs and --cluster, which say where the work on many machines is done."""
    cluster = click.option("--cluster", metavar="ADDRESS", help="Use the Dask scheduler at this address.")
    return number_option("--jobs", "Processes for many machines. Default: one a core.")(cluster(command))


def style(as_csv: bool, as_json: bool) -> Literal["text", "csv", "json"]:
    """The form of output that --csv and --json ask for. The two together are refused."""
    if as_csv and as_json:
        raise click.UsageError("give --csv or --json, not both")
    return "csv" if as_csv else "json" if as_json else "text"


def was_given(flag: str) -> bool:
    """Whether the user typed this option, even if with its default value."""
    context = click.get_current_context()
    names = (option.name or "" for option in context.command.params if flag in option.opts)
    return any(context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in names)


def refuse(flags: str, where: str) -> None:
    """Raise if the user typed any of these flags, as in `refuse("--jobs --cluster", "without --all")`.

    An option that would have no effect is an error, so that nobody believes that it had one.
    """
    for flag in filter(was_given, flags.split()):
        raise click.UsageError(f"{flag} does not apply {where}")


def only_one_stdin(*names: str | None) -> None:
    if names.count("-") > 1:
        raise click.UsageError("only one argument may be `-`")


def expanded(names: Iterable[str]) -> list[str]:
    """The names, with the files that any wildcards match. Windows' shells leave that to the program."""
    # A name stays as it is if a file has that very name, or if it matches nothing.
    return [match for name in names for match in (not os.path.lexists(name) and sorted(glob(name))) or [name]]  # noqa: PTH207


def check_output(output: str, endings: Sequence[str], *sources: str | None, stdout: bool = False) -> None:
    """Refuse an output that cannot be written, or that would replace one of the `sources`.

    Its name should have one of the `endings`. The ending of another of tmnn's kinds of file is refused, since
    that is a slip which might cost the user a machine. With `stdout`, the name `-` is allowed.

    `os.path` never raises here, as `Path` does on a name that is too long.
    """
    if output == "-" and stdout:
        return
    if output in ("", "-"):
        raise TmnnError("the output needs the name of a file", f"as in out{endings[0]}")
    for source in expanded(filter(None, sources)):
        if source != "-" and _is_same_file(source, output):
            raise TmnnError(f"{output} is the input's own file", "name another")
    if os.path.isdir(output):  # noqa: PTH112
        raise TmnnError(f"cannot write {output}: it is a folder", "name a file")
    if not os.path.isdir(folder := Path(output).parent):  # noqa: PTH112
        raise TmnnError(f"cannot write {output}: there is no folder {folder}")
    require_writable(output)
    if (ending := Path(output).suffix.lower()) in _ENDINGS.difference(endings):
        raise TmnnError(f"{output} is named like another kind of file", f"end its name in {endings[0]}")
    # An ending that does not begin with a letter, as in `run.1`, is not taken for a kind of file.
    if ending[1:2].isalpha() and ending not in endings:
        warn(f"{output} will be a {endings[0]} file, whatever its name says", f"end its name in {endings[0]}")


def check_folder(output: str, source: str) -> None:
    """Refuse an output folder that is `-`, is named like a file, or is the exported net `source` itself."""
    from tmnn.model.folders import is_exported_folder

    if output == "-":
        raise TmnnError("a folder cannot go to stdout", "name one")
    if is_exported_folder(source) and _is_same_file(source, output):
        raise TmnnError(f"{output} is the input itself", "name another folder")
    if Path(output).suffix.lower() in _ENDINGS:
        raise TmnnError(f"{output} is named like a file", "name a folder")


def _is_same_file(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and Path(one).samefile(other)  # noqa: PTH110
