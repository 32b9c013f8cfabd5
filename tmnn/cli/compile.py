"""`tmnn compile`"""

import sys
from pathlib import Path

import click

from tmnn.api.compiling import compile, emit_pda
from tmnn.cli import arguments
from tmnn.cli.terminal import note, say, say_json
from tmnn.diagnostics import TmnnError, counted
from tmnn.formats.files import write_file
from tmnn.formats.sources import Source


@click.command("compile")
@click.argument("name", metavar="MACHINE")
@click.option(
    "-o", "--output", metavar="FILE", help="Where to write, or `-`. Default: the machine's name, .npz."
)
@arguments.target_option
@click.option("--emit", type=click.Choice(["pda"]), help="Print the pushdown automaton instead.")
@click.option("--symbols", metavar="CHARS", default="", help="Add symbols to the alphabet, for `*` to match.")
@arguments.reading_options
@arguments.json_option
def command(
    name: str, output: str | None, target: str, emit: str | None, symbols: str, as_json: bool
) -> None:
    """Compile a machine into a weight file."""
    source = arguments.open_source(name)
    machine = arguments.read_machine(source)
    if as_json and (emit or output == "-"):
        raise click.UsageError("--json cannot go with --emit or `-o -`")
    if output == "":
        raise click.UsageError("-o needs the name of a file, or `-`")
    if output not in (None, "-") and name != "-" and _same_file(output, name):
        raise TmnnError(f"{output} is the machine's own file", "name another with -o")
    if emit:
        text = emit_pda(machine, symbols=symbols)
        if output in (None, "-"):
            for line in text.removesuffix("\n").split("\n"):
                say(line)
        else:
            write_file(output, text.encode())
        return

    from tmnn.formats.weights import write_net

    output = _destination(output, source)
    net = compile(machine, target=target, symbols=symbols)
    if output == "-":
        sys.stdout.buffer.write(write_net(net))
    else:
        write_file(output, write_net(net))
    if as_json:
        say_json({"target": target, "neurons": len(net.names), "weights": net.weight_count, "path": output})
    else:
        sizes = f"{counted(len(net.names), 'neuron')}, {counted(net.weight_count, 'weight')}"
        note(f"wrote {'stdout' if output == '-' else output}: {target}, {sizes}")


def _same_file(one: str, other: str) -> bool:
    try:
        return Path(one).samefile(other)
    except OSError:
        return False


def _destination(output: str | None, source: Source) -> str:
    if output == "-" and sys.stdout.isatty():
        raise TmnnError("a weight file is not text, and stdout is a terminal", "pipe it, or name a file")
    if output is None and source.stem is None:
        raise TmnnError("this machine has no file to name the output after", "add -o net.npz")
    return f"{source.stem}.npz" if output is None else output
