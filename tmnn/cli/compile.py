"""`tmnn compile`"""

import sys

import click

from tmnn.api.compiling import compile, emitted, prepared
from tmnn.cli import arguments, opening
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import note, say_json, say_or_write
from tmnn.diagnostics import TmnnError, counted
from tmnn.formats.files import decode, read_file, read_stream, write_file
from tmnn.formats.sources import Source
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda


@click.command("compile")
@click.argument("name", metavar="MACHINE")
@click.option(
    "-o", "--output", metavar="FILE", help="Where to write, or `-`. Default: MACHINE's name with .npz, here."
)
@arguments.target_option(arguments.TARGETS)
@click.option(
    "--io",
    type=arguments.choice(["stacks", "lines"]),
    default="stacks",
    help="With lines, input and output go a symbol a tick. Default: stacks.",
)
@click.option(
    "--cells", type=arguments.Whole(3), metavar="N", help="The memory of --target ntm. Default: 1,024."
)
@click.option("--advice", metavar="FILE", help="Put these digits into the advice weight.")
@click.option(
    "--emit",
    type=arguments.choice(["pda", "program"]),
    help="Print the pushdown automaton instead, or the program for the universal net.",
)
@arguments.symbols_option
@arguments.reading_options
@arguments.json_option
def command(
    name: str,
    output: str | None,
    target: str,
    io: str,
    cells: int | None,
    advice: str | None,
    emit: str | None,
    symbols: str,
    as_json: bool,
) -> None:
    """Compile a machine into a weight file."""
    arguments.only_one_stdin(name, advice)
    source = opening.open_source(name)
    machine = prepared(opening.read_machine(source), symbols, None if advice is None else _text(advice))
    if emit:
        arguments.refuse("--io --cells --json", "to --emit")
        if emit == "program" and target != "universal":
            arguments.refuse("--target", "to --emit program: only the target universal has one")
        endings = [".pda", ".txt"] if emit == "pda" else [".txt"]
        check_output("-" if output is None else output, endings, name, advice, stdout=True)
        say_or_write(emitted(machine, emit), output)
        return

    if target != "ntm":
        arguments.refuse("--cells", "without --target ntm")
    elif io == "lines":
        arguments.refuse("--io", "to --target ntm")
    if output == "-":
        arguments.refuse("--json", "to `-o -`")
    output = _destination(output, source)
    check_output(output, [".npz"], name, advice, stdout=True)
    data, neurons, weights = _ntm(machine, cells) if target == "ntm" else _network(machine, target, io)
    if output == "-":
        sys.stdout.buffer.write(data)
    else:
        write_file(output, data)
    if as_json:
        say_json({"target": target, "neurons": neurons, "weights": weights, "path": output})
    else:
        sizes = f"{counted(neurons, 'neuron')}, {counted(weights, 'weight')}"
        note(f"wrote {'stdout' if output == '-' else output}: {target}, {sizes}")


def _network(machine: Machine | Pda, target: str, io: str) -> tuple[bytes, int, int]:
    """The file, and how many neurons and weights are in it."""
    from tmnn.formats.weights import write_net

    net = compile(machine, target=target, io=io)
    return write_net(net), len(net.names), net.weight_count


def _ntm(machine: Machine | Pda, cells: int | None) -> tuple[bytes, int, int]:
    from tmnn.learned.compiled.building import CELLS, compile_ntm
    from tmnn.learned.compiled.files import write_ntm

    ntm = compile_ntm(machine, cells or CELLS)
    return write_ntm(ntm), ntm.config.units, ntm.weight_count


def _text(path: str) -> str:
    return decode(read_stream(sys.stdin.buffer, "<stdin>") if path == "-" else read_file(path), path)


def _destination(output: str | None, source: Source) -> str:
    if output == "-" and sys.stdout.isatty():
        raise TmnnError("a weight file is not text, and stdout is a terminal", "pipe it, or name a file")
    if output is None and source.stem is None:
        raise TmnnError("this machine has no file to name the output after", "add -o net.npz")
    return f"{source.stem}.npz" if output is None else output
