"""`tmnn decompile`"""

import click

from tmnn.api.decompiling import Decompiler
from tmnn.cli import arguments, opening
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import Exit, note, say, say_json, say_or_write
from tmnn.diagnostics import TmnnError, counted
from tmnn.levels.machine import Machine
from tmnn.targets.table import Build
from tmnn.views.changes import change_json, change_lines


@click.command("decompile")
@click.argument("name", metavar="NET")
@click.option("-o", "--output", metavar="FILE", help="Where to write the machine. Default: stdout.")
@click.option(
    "--against", metavar="MACHINE", help="Show the rules of this machine that the net departs from."
)
@arguments.snap_option
@arguments.reading_options
@arguments.json_option
def command(name: str, output: str | None, against: str | None, as_json: bool) -> Exit:
    """Print the machine that a net computes, proved equal to it.

    It is read from the weights alone, so an edited net gives the edited machine.
    """
    arguments.only_one_stdin(name, against)
    if against is None:
        arguments.refuse("--format", "without --against")
    if output == "-":
        arguments.refuse("--json --against", "to `-o -`")
    elif output is not None:
        check_output(output, [".tm", ".pda", ".txt"], name, against)
    source = opening.open_source(name, or_net=True)
    if not source.is_net:
        raise TmnnError(f"{source.label} is not a weight file", "`tmnn compile` makes one")
    decompiler = Decompiler(opening.read_net(source, Build()))
    changes = (
        None if against is None else decompiler.changes(opening.read_machine(opening.open_source(against)))
    )
    found = decompiler.decompiled

    if found.text is not None and (output is not None or not (as_json or against)):
        own, other = (".tm", ".pda") if isinstance(found.machine, Machine) else (".pda", ".tm")
        if (output or "").lower().endswith(other):
            raise TmnnError(f"{output} is named like another kind of file", f"end its name in {own}")
        say_or_write(found.text, output)
    if as_json:
        fields = None if changes is None else list(map(change_json, changes))
        listed = {} if against is None else {"changes": fields}
        result = "undecided" if found.doubt else "proved"
        say_json({"result": result, "text": found.text, "reason": found.doubt, **listed})
    else:
        for line in change_lines(changes or ()):
            say(line)
        if found.machine and not found.doubt:
            states, rules = len(found.machine.states), len(found.machine.rules)
            sizes = f"{counted(states, 'state')} and {counted(rules, 'rule')}"
            note(f"proved: the net runs a machine of {sizes} exactly, on every input and at every step")
        else:
            note(f"undecided: {found.doubt}")
        if changes is not None:
            note(
                f"{counted(len(changes), 'change')} against {against}"
                + ", in what could be read" * bool(found.doubt)
            )
    return Exit.NO_ANSWER if found.doubt else Exit.NO if changes else Exit.OK
