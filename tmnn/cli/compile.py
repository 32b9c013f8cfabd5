"""`tmnn compile`"""

import sys

import click

from tmnn.api.compiling import compile, emit_pda, emit_program, prepared
from tmnn.cli import arguments
from tmnn.cli.terminal import note, say, say_json
from tmnn.diagnostics import TmnnError, counted
from tmnn.formats.files import decode, read_file, read_stream, write_file
from tmnn.formats.sources import Source


@click.command("compile")
@click.argument("name", metavar="MACHINE")
@click.option(
    "-o", "--output", metavar="FILE", help="Where to write, or `-`. Default: the machine's name, .npz."
)
@arguments.target_option
@click.option(
    "--io",
    type=click.Choice(["stacks", "lines"]),
    default="stacks",
    help="With lines, input and output go a symbol a tick.",
)
@click.option("--advice", metavar="FILE", help="Put these digits into the advice weight.")
@click.option(
    "--emit",
    type=click.Choice(["pda", "program"]),
    help="Print the pushdown automaton instead, or the program for the universal net.",
)
@click.option("--symbols", metavar="CHARS", default="", help="Add symbols to the alphabet, for `*` to match.")
@arguments.reading_options
@arguments.json_option
def command(
    name: str,
    output: str | None,
    target: str,
    io: str,
    advice: str | None,
    emit: str | None,
    symbols: str,
    as_json: bool,
) -> None:
    """Compile a machine into a weight file."""
    arguments.only_one_stdin(name, advice)
    source = arguments.open_source(name)
    machine = prepared(arguments.read_machine(source), symbols, None if advice is None else _text(advice))
    if emit and io == "lines":
        raise click.UsageError("--emit prints no net, so --io does not apply")
    if emit == "program" and arguments.was_given("target") and target != "universal":
        raise click.UsageError("only the target universal has a program")
    if as_json and (emit or output == "-"):
        raise click.UsageError("--json cannot go with --emit or `-o -`")
    if output == "":
        raise click.UsageError("-o needs the name of a file, or `-`")
    arguments.spare_the_source(name, output)
    arguments.spare_the_source(advice, output)
    if emit:
        text = emit_pda(machine) if emit == "pda" else emit_program(machine)
        if output in (None, "-"):
            for line in text.removesuffix("\n").split("\n"):
                say(line)
        else:
            write_file(output, text.encode())
        return

    from tmnn.formats.weights import write_net

    output = _destination(output, source)
    net = compile(machine, target=target, io=io)
    if output == "-":
        sys.stdout.buffer.write(write_net(net))
    else:
        write_file(output, write_net(net))
    if as_json:
        say_json({"target": target, "neurons": len(net.names), "weights": net.weight_count, "path": output})
    else:
        sizes = f"{counted(len(net.names), 'neuron')}, {counted(net.weight_count, 'weight')}"
        note(f"wrote {'stdout' if output == '-' else output}: {target}, {sizes}")


def _text(path: str) -> str:
    return decode(read_stream(sys.stdin.buffer, "<stdin>") if path == "-" else read_file(path), path)


def _destination(output: str | None, source: Source) -> str:
    if output == "-" and sys.stdout.isatty():
        raise TmnnError("a weight file is not text, and stdout is a terminal", "pipe it, or name a file")
    if output is None and source.stem is None:
        raise TmnnError("this machine has no file to name the output after", "add -o net.npz")
    return f"{source.stem}.npz" if output is None else output
