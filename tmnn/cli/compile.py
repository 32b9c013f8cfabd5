"""`tmnn compile`, which writes a machine's weight file, or with --emit the text of a stage on the way.

`build` is the construction that --target names, with its options. *Advice* is the digits on a machine's
read-only tape, which are compiled into one weight.

`arguments.refuse` raises if the user typed any of the flags that it is given. `arguments.check_output` takes
the output's path, the endings that it may have, and then the input files, which it must not replace.
"""

import sys

import click

from tmnn.api.compiling import with_advice
from tmnn.api.converting import automaton_of, convert, program_of
from tmnn.api.targets import Build
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import is_terminal, note, say_json, say_or_write
from tmnn.diagnostics import TmnnError, counted
from tmnn.machine.sources import Source
from tmnn.model.files import decode, read_file, read_stream, write_file

_ENDINGS = {"tm": [".tm"], "pda": [".pda"], "automaton": [".pda"], "program": []}


@click.command("compile")
@click.argument("name", metavar="MACHINE")
@arguments.output_option(help="Where to write, or `-`. Default: MACHINE's name with .npz, here.")
@arguments.machine_options(listed=True)
@click.option(
    "--io",
    type=arguments.choice(["stacks", "lines"]),
    default="stacks",
    help="With lines, input and output go a symbol a tick. Default: stacks.",
)
@click.option("--advice", metavar="FILE", help="Put these digits into the advice weight.")
@click.option(
    "--emit",
    type=arguments.choice(list(_ENDINGS)),
    help="Print instead the plain rules, the stack machine, its automaton of bits, or a target's program.",
)
@arguments.symbols_option
@arguments.json_option
def command(
    name: str, output: str | None, build: Build, io: str, advice: str | None, emit: str | None, as_json: bool
) -> None:
    """Compile a machine into a weight file."""
    arguments.only_one_stdin(name, advice)
    source = opening.open_source(name)
    machine = with_advice(opening.read_machine(source), None if advice is None else _text(advice))
    if emit:
        # These options have no effect on a text that is emitted. Only a program depends on --target.
        idle = "--io --json --cells --context --soft"
        arguments.refuse(idle if emit == "program" else f"--target {idle}", f"to --emit {emit}")
        output = "-" if output is None else output
        arguments.check_output(output, [*_ENDINGS[emit], ".txt"], name, advice, stdout=True)
        if emit == "program":
            text = program_of(machine, build)
        else:
            text = automaton_of(machine) if emit == "automaton" else convert(machine, emit).text
        say_or_write(text, output)
        return

    if output == "-":
        arguments.refuse("--json", "to `-o -`")
    output = _destination(output, source)
    arguments.check_output(output, [".npz"], name, advice, stdout=True)
    model = build.compile(machine, io)
    data, facts = model.to_bytes(), model.quick_facts()
    target, neurons, weights = facts["target"], facts["neurons"], facts["weights"]
    if output == "-":
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    else:
        write_file(output, data)
    if as_json:
        say_json({"target": target, "neurons": neurons, "weights": weights, "path": output})
    else:
        sizes = f"{counted(neurons, 'neuron')}, {counted(weights, 'weight')}"
        note(f"wrote {'stdout' if output == '-' else output}: {target}, {sizes}")


def _text(path: str) -> str:
    """The text of a file, or of stdin for `-`."""
    return decode(read_stream(sys.stdin.buffer, "<stdin>") if path == "-" else read_file(path), path)


def _destination(output: str | None, source: Source) -> str:
    """Where the weight file goes: to -o, or else under the machine's name in the current folder."""
    if output == "-" and is_terminal(sys.stdout):
        raise TmnnError("a weight file is not text, and stdout is a terminal", "pipe it, or name a file")
    if output is None and source.stem is None:
        raise TmnnError("this machine has no file to name the output after", "add -o net.npz")
    return f"{source.stem}.npz" if output is None else output
