"""`tmnn trace`, which shows a run by steps or by ticks, or with -o saves a *recording* of its activations.

A *step* is one transition of the machine, and a *tick* is one update of all neurons. `api/running.py` makes
the `Trace`, and `api/activations.py` the recording. An edited net may reach activations that stand for no
configuration, which raises `UndecodableError`.

The decorators from `arguments.py` gather options: `given` is the input, `build` is the target that a machine
is compiled for, and `how` holds `engine`, `ablate` and `direct`.
"""

import sys
from collections.abc import Iterator
from itertools import chain
from math import inf
from typing import Any

import click

from tmnn.api.runner import MAX_STEPS, NoPathError, Runner
from tmnn.api.running import Trace, require_steps, trace
from tmnn.api.targets import Build
from tmnn.cli import arguments, opening, streams
from tmnn.cli.terminal import VERDICT_EXITS, Exit, is_terminal, line_width, note, say_json, say_styled, watch
from tmnn.clip.engines.run import NEAR_THE_TOP
from tmnn.diagnostics import TmnnError, counted
from tmnn.machine.automaton import Automaton
from tmnn.model.inputs import Input
from tmnn.model.runs import Step
from tmnn.model.tapes import UndecodableError
from tmnn.model.text import result_line
from tmnn.show.trace import step_json, tick_json, tick_table, trace_table


@click.command("trace")
@arguments.subject_argument
@arguments.input_options
@click.option("--inputs", metavar="FILE", help="With -o, trace each line of this file, or of stdin for `-`.")
@arguments.output_option(help="Save every tick's activations and labels, as an .npz.")
@arguments.step_option("--from", "first", default=0, help="The first step to show.")
@arguments.step_option("--to", "last", help="The last step to show.")
@click.option("--neurons", is_flag=True, help="Show every tick's active neurons instead.")
@arguments.count_option(
    "--max-steps", "Stop after N steps. Default: enough for --to, or 1,000,000 past --from; with -o, 10,000."
)
@arguments.running_options
@arguments.machine_options()
@arguments.json_option
def command(
    name: str,
    given: Input,
    inputs: str | None,
    output: str | None,
    first: int,
    last: int | None,
    neurons: bool,
    max_steps: int | None,
    advice: str | None,
    build: Build,
    as_json: bool,
    **how: Any,
) -> Exit:
    """Show a run step by step, decoded from the net's activations.

    Stacks are shown top first. A top in brackets is held by neurons of its own, outside the stack's value.
    """
    if last is not None and last < first:
        raise click.UsageError("--to is before --from")
    if inputs is not None and output is None:
        raise click.UsageError("--inputs needs -o FILE")
    if output is not None:
        arguments.refuse("--from --to --neurons --json", "to -o, which saves every tick of whole runs")
        arguments.check_output(output, [".npz"], name, inputs, advice)
    subject, given = opening.open_subject(name, build), opening.with_advice(given, advice)
    if inputs is None:
        opening.note_default_input(subject, given)
    if output is not None:
        return _record(Runner(subject, build, **how), given, inputs, max_steps, output)

    limit = max(first + MAX_STEPS, last or 0) if max_steps is None else max_steps
    # Once rows reach a terminal, perhaps through a pager, a line of progress would tangle with them. So
    # unless they go to a file, `watch` shows that line only until step `first`.
    to_file = sys.stdout.seekable() and not is_terminal(sys.stdout)
    try:
        with watch(until=inf if to_file else first) as progress:
            how |= {"max_steps": limit, "progress": progress, **build.keywords}
            traced = trace(subject, given, first=first, last=last, **how)
            # Only a nondeterministic machine has a `search`, which chose the path that is shown.
            if traced.job.search and traced.job.search.verdict == "reject":
                note("no path accepts, so this is one that gets furthest")
            if last is not None:
                # This refuses a net that does not mark where its steps begin, since --to counts steps.
                require_steps(traced.job.runner.runnable)
            (_show_ticks if neurons else _show_steps)(traced, as_json)
            # The steps that were asked for are all shown, so the run need not go on to its end.
            if last is not None and last <= limit and traced.reached_last:
                return Exit.OK
            result = traced.result()
    except NoPathError as error:
        # The search found no path to show, but its verdict is still the answer.
        result = error.result
    except UndecodableError as error:
        note(f"undecodable: {error}")
        return Exit.NO_ANSWER
    note(result_line(result))
    opening.note_remarks(subject, [result])
    return VERDICT_EXITS[result.verdict]


def _show_steps(traced: Trace, as_json: bool) -> None:
    """Print the steps as a table or as JSON. If one cannot be decoded, raise after those before it."""
    # A table has room only for the tops of the stacks, whereas JSON gives them whole.
    subject, steps = traced.job.subject, traced.steps(tops_only=not as_json)
    if as_json:
        for step in steps:
            say_json(step_json(step, has_source=isinstance(subject, Automaton)))
        return
    faults: list[UndecodableError] = []

    def while_decodable() -> Iterator[Step]:
        """Yield the steps, and keep an error for later.

        The table reads some rows ahead to lay out its columns, and an error among them would lose them all.
        """
        try:
            yield from steps
        except UndecodableError as error:
            faults.append(error)

    say_styled(trace_table(subject, traced.job.runner.runnable, while_decodable(), line_width()))
    if faults:
        raise faults[0]


def _show_ticks(traced: Trace, as_json: bool) -> None:
    """Print each tick's active neurons, as a table or as JSON."""
    net = traced.job.runner.net
    if as_json:
        for moment in traced.ticks():
            say_json(tick_json(net, moment))
    else:
        # The table shows rounded values, for which the symbols near the top of each stack are enough.
        say_styled(tick_table(net, traced.ticks(NEAR_THE_TOP), line_width()))


def _record(runner: Runner, given: Input, inputs: str | None, max_steps: int | None, output: str) -> Exit:
    """Save a recording of the input, or of each line of `inputs`, and give the highest exit code.

    A bad input ends it with nothing written: a data set with a gap would mislead.
    """
    from tmnn.api.activations import MOST_STEPS_RECORDED, Recording

    codes, limit = [], MOST_STEPS_RECORDED if max_steps is None else max_steps
    lines = [given.word_for(runner.subject)] if inputs is None else chain.from_iterable(streams.lines(inputs))
    with watch() as progress:
        # This job only says which net is recorded, so it is loaded with a limit of 0 steps.
        job = runner.load(given if inputs is None else given.with_word(""), 0, progress)
        recording = Recording(job, limit)
        for number, line in enumerate(lines, 1):
            place = "" if inputs is None else streams.place(inputs, number)
            try:
                each = given if inputs is None else given.with_word(line)
                # `load_to_watch` is `load`, but raises if a search for guesses leaves no path to record.
                result = recording.add(runner.load_to_watch(each, progress=progress))
            except TmnnError as error:
                raise TmnnError(place + error.summary) from None
            codes.append(VERDICT_EXITS[result.verdict])
            if codes[-1] == Exit.NO_ANSWER:
                note(place + result_line(result))
        recording.save(output)
    note(f"wrote {output}: {counted(len(codes), 'input')}, {counted(recording.ticks, 'tick')}")
    return max(codes, default=Exit.OK)
