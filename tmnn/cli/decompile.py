"""`tmnn decompile`, which prints the machine that `api/decompiling.py` reads from a net's weights.

A *doubt* is a sentence on why that machine is not proved equal to the net. A *trained* net was never
compiled, so what is read from it is a finite automaton, written as a Turing machine.
"""

import click

from tmnn.api.decompiling import NoMachineError, changed_rules, decompile, doubt_about, text_of
from tmnn.api.targets import TRAINED, AnyMachine, Build
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import Exit, note, say_json, say_lines, say_or_write
from tmnn.diagnostics import TmnnError, counted
from tmnn.model.model import Model
from tmnn.show.changes import change_json, change_lines


@click.command("decompile")
@click.argument("name", metavar="NET")
@arguments.output_option(help="Where to write the machine. Default: stdout.")
@click.option(
    "--against", metavar="MACHINE", help="Show the rules of this machine that the net departs from."
)
@arguments.snap_option
@arguments.reading_options
@arguments.json_option
def command(name: str, output: str | None, against: str | None, as_json: bool) -> Exit:
    """Print the machine that a net computes, proved equal to it.

    It is read from the weights alone, so an edited net gives the edited machine. A trained net gives the
    minimal automaton of its answers.
    """
    arguments.only_one_stdin(name, against)
    # `refuse` raises only if the user typed one of its flags. `check_output` refuses, among other things, an
    # output that would overwrite `name` or `against`.
    if against is None:
        arguments.refuse("--format", "without --against")
    if output == "-":
        arguments.refuse("--json --against", "to `-o -`")
    elif output is not None:
        arguments.check_output(output, [".tm", ".pda", ".txt"], name, against)
    source = opening.open_source(name, or_net=True)
    if not source.is_net:
        raise TmnnError(f"{source.label} is not a weight file", "`tmnn compile` makes one")
    net = opening.read_net(source, Build())
    original = None if against is None else opening.read_machine(opening.open_source(against))
    try:
        doubt = doubt_about(found := decompile(net))
        machine: AnyMachine | None = found
    except NoMachineError as error:
        machine, doubt = error.machine, error.diagnostics[0].message
    # `doubt` is None only if the machine is proved. A net that is no machine may leave `machine` None, and
    # `changed_rules` gives None if not even the net's first step can be read.
    text = None if machine is None else text_of(machine)
    changes = None if original is None else changed_rules(net, original, is_proved=not doubt)

    # With --json or --against, stdout has the report, so the machine is written only if -o is given.
    if text is not None and (output is not None or not (as_json or against)):
        # Only now is it known whether the machine is a .tm or a .pda, so the ending is checked again.
        own, other = (".tm", ".pda") if machine and machine.language == "tm" else (".pda", ".tm")
        if (output or "").lower().endswith(other):
            raise TmnnError(f"{output} is named like another kind of file", f"end its name in {own}")
        say_or_write(text, output)
    if as_json:
        fields = None if changes is None else list(map(change_json, changes))
        listed = {} if against is None else {"changes": fields}
        say_json({"result": "undecided" if doubt else "proved", "text": text, "reason": doubt, **listed})
    else:
        say_lines(change_lines(changes or ()))
        note(f"proved: {_what_is_proved(net, machine)}" if machine and not doubt else f"undecided: {doubt}")
        if changes is not None:
            caveat = ", in what could be read" if doubt else ""
            note(f"{counted(len(changes), 'change')} against {against}{caveat}")
    return Exit.NO_ANSWER if doubt else Exit.NO if changes else Exit.OK


def _what_is_proved(net: Model, machine: AnyMachine) -> str:
    """The claim that has been proved of a net and the machine that was read from it."""
    if net.target == TRAINED.name:
        # A state with a `-` in its name only writes an output, and is no state of the automaton.
        states = counted(len({rule.state for rule in machine.rules if "-" not in rule.state}), "state")
        return f"in float32, the net answers as this automaton of {states} does, on every word"
    sizes = f"{counted(len(machine.states), 'state')} and {counted(len(machine.rules), 'rule')}"
    # A net has a `room` if not every input fits: its tapes have few `cells`, or it is a transformer.
    within_room = f"at every step that fits in its {'cells' if net.cells else 'context'}"
    reach = within_room if net.room else "on every input and at every step"
    return f"the net runs a machine of {sizes} exactly, {reach}"
