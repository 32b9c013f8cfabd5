"""The `tmnn` command: finding the subcommand, and wording click's errors as our own."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import cast

import click

from tmnn.cli.arguments import Commands
from tmnn.cli.process import exit_code_of
from tmnn.cli.terminal import Exit, complain, say
from tmnn.diagnostics import Diagnostic

_PURPOSES = {
    "Compile and run": ("examples", "compile", "run", "trace"),
    "Check a net": ("check", "inspect", "decompile", "precision"),
    "Grade machines": ("compare",),
    "Show it": ("view", "plot"),
    "Exchange files": ("convert", "export", "circuits"),
    "Train a model instead": ("ntm", "memnn"),
}
_COMMANDS = [name for names in _PURPOSES.values() for name in names]


class _Commands(Commands):
    """Imports a command's module only when that command is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _imported(cmd_name) if cmd_name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """In the help, list the commands under their purposes."""
        width = max(map(len, _COMMANDS))
        for purpose, names in _PURPOSES.items():
            rows = [(name.ljust(width), _imported(name).get_short_help_str(80)) for name in names]
            with formatter.section(purpose):
                formatter.write_dl(rows)


def _imported(name: str) -> click.Command:
    return cast(click.Command, import_module(f"tmnn.cli.{name}").command)


def _show_version(context: click.Context, option: click.Parameter, wanted: bool) -> None:
    """The callback of --version. click calls it even when the option is not `wanted`."""
    if wanted:
        from importlib.metadata import version

        from tmnn.kernel import kernel_name

        say(f"tmnn, version {version('tmnn')}")
        say(f"kernel: {kernel_name()}")
        context.exit()


_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
_VERSION_HELP = "Show the version and the kernel, and exit."


@click.group(cls=_Commands, context_settings=_SETTINGS)
@click.option("--version", is_flag=True, expose_value=False, callback=_show_version, help=_VERSION_HELP)
def cli() -> None:
    """Compile a Turing machine into a neural net that runs it exactly, and prove that from the weights.

    The net may be the recurrent net of Siegelmann and Sontag, a stock RNN, GRU or LSTM, a transformer, or a
    Neural Turing Machine: see --target in `tmnn compile --help`.

    MACHINE is a Turing machine, a pushdown automaton or a finite automaton. Give a .tm or .pda file, a file
    of JFLAP or another simulator, a bundled machine such as `increment`, or a string such as 1RB1LB_1LA1RZ.

    NET is a weight file (.npz), an exported .safetensors file, or a transformer's folder. For either, `-`
    reads a file from stdin.

    Exit codes: 0 accepted, halted, proved or equivalent; 1 rejected or different; 2 bad usage or input, or
    any other failure; 3 no answer.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, by default `sys.argv`'s, and give its exit code."""
    # Compiling and proving make millions of objects and next to no cycles, so garbage is collected seldom.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # Nor need they be freed one by one as the process ends.
    return int(exit_code_of(lambda: _dispatch(list(sys.argv[1:] if arguments is None else arguments))))


def _dispatch(arguments: list[str]) -> int:
    """Parse the arguments, run the command, and give its exit code.

    click's own `main` is not used, since it exits 1 on Ctrl-C and on a closed pipe.
    """
    try:
        with cli.make_context("tmnn", arguments) as context:
            return int(cli.invoke(context) or Exit.OK)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.UsageError as error:
        complain([_in_our_words(error)])
    return Exit.BAD_INPUT


def _in_our_words(error: click.UsageError) -> Diagnostic:
    """Reword one of click's errors like ours: one line, with no capital and no full stop.

    It gets a hint, unless click's message already asks "Did you mean …?".
    """
    message = " ".join(error.format_message().split()).removesuffix(".")
    command = error.ctx.command_path if error.ctx else "tmnn"
    hint = "" if "?" in message else f"see `{command} --help`"
    return Diagnostic(message[:1].lower() + message[1:], hint=hint)
