"""`tmnn run`, for one input, for each line of --inputs, or for each machine of --machines.

The decorators from `arguments.py` gather options: `given` is the input with its head, further tapes and
guesses, and `build` is the target that a machine is compiled for. `how` holds `engine`, `ablate`, `direct`
and `dtype`, for the `Runner`. An `Outcome` is a run's `Result`, or the `TmnnError` for a bad input.
"""

import json
from collections.abc import Iterable
from typing import Any

import click

from tmnn.api.runner import MAX_STEPS, Runner
from tmnn.api.running import run
from tmnn.api.targets import Build
from tmnn.cli import arguments, opening, streams
from tmnn.cli.terminal import VERDICT_EXITS, Exit, say_all, watch
from tmnn.clip.floats import DTYPES
from tmnn.diagnostics import TmnnError
from tmnn.model.inputs import UNDECODED, Input
from tmnn.model.runs import Outcome
from tmnn.model.tapes import Result
from tmnn.model.text import result_json, result_line

_FOR_ONE_MACHINE = (
    "--inputs --head --tape --guesses --advice --symbols "
    "--dtype --ablate --snap --format --accept-by --strict"
)


@click.command("run")
@click.argument("name", metavar="NET|MACHINE", required=False)
@arguments.input_options
@click.option("--inputs", metavar="FILE", help="Run each line of this file, or of stdin for `-`.")
@arguments.running_options
@arguments.max_steps_option(MAX_STEPS)
@click.option(
    "--dtype",
    type=arguments.choice(DTYPES),
    help="Compute in floating point, for as long as that is certainly exact.",
)
@arguments.snap_option
@arguments.machine_options()
@click.option("--machines", metavar="FILE", help="Run each one-line machine in this file, or stdin for `-`.")
@click.option("--resume", metavar="FILE", help="Add the results of --machines to those in this file.")
@arguments.workers_options
@arguments.csv_option
@arguments.json_option
def command(
    name: str | None,
    given: Input,
    inputs: str | None,
    advice: str | None,
    max_steps: int,
    build: Build,
    machines: str | None,
    resume: str | None,
    jobs: int | None,
    cluster: str | None,
    as_csv: bool,
    as_json: bool,
    **how: Any,
) -> Exit:
    """Run a net and print its first tape.

    The verdict and the counts go to stderr. A machine is compiled first.
    """
    if machines is not None:
        from tmnn.api.sweeping import Sweep
        from tmnn.cli.sweep import sweep_list

        if name is not None:
            raise click.UsageError("give a machine or --machines, not both")
        arguments.refuse(_FOR_ONE_MACHINE, "to --machines")
        # Reading this property checks the target's options.
        build.target  # noqa: B018 (a wrong option should end the command, and not be an error of every line)
        sweep = Sweep(build, how["engine"], how["direct"], given.word or "", max_steps)
        return sweep_list(machines, sweep, arguments.style(as_csv, as_json), resume, jobs, cluster)
    if name is None:
        raise click.MissingParameter(param_hint="'NET|MACHINE'", param_type="argument")
    arguments.refuse("--resume --jobs --cluster --csv", "without --machines")
    subject, given = opening.open_subject(name, build), opening.with_advice(given, advice)
    if inputs is not None:
        return _run_lines(Runner(subject, build, **how), given, inputs, max_steps, as_json)
    opening.note_default_input(subject, given)
    with watch() as progress:
        result = run(subject, given, max_steps=max_steps, progress=progress, **how, **build.keywords)
    say_all([_report(given.word_for(subject), result, "", as_json)])
    # A machine's file format may have a remark on the state in which the run halted.
    opening.note_remarks(subject, [result])
    return _exit(result)


def _run_lines(runner: Runner, given: Input, inputs: str, max_steps: int, as_json: bool) -> Exit:
    """Run each line of the file `inputs` as a word, as it arrives, and give the highest exit code.

    `given` has the rest of the input. Unlike in `tmnn.run_each`, a bad line does not end the others.
    """
    # A fault that every line would share, such as a tape that does not exist, is raised once, here.
    runner.require_usable(given)
    arriving: Iterable[list[str]] = streams.lines(inputs)
    # `done` counts the lines answered. `halts` keeps one result for each state in which a run halted, since
    # `note_remarks` prints what the machine's file format has to say about those states.
    highest, done, halts = Exit.OK, 0, dict[str | None, Result]()
    # In floats, the lines that have arrived run as one batch. Otherwise each is answered by itself.
    for lines in arriving if runner.dtype else ([line] for some in arriving for line in some):
        with watch() as progress:
            outcomes = runner.run_each(given, lines, max_steps, progress)
        say_all(
            _report(line, outcome, streams.place(inputs, number), as_json)
            for number, (line, outcome) in enumerate(zip(lines, outcomes, strict=True), done + 1)
        )
        highest, done = max(highest, *map(_exit, outcomes)), done + len(lines)
        halts |= {one.state: one for one in outcomes if isinstance(one, Result) and one.verdict == "halt"}
    opening.note_remarks(runner.subject, halts.values())
    return highest


def _exit(outcome: Outcome) -> Exit:
    return Exit.BAD_INPUT if isinstance(outcome, TmnnError) else VERDICT_EXITS[outcome.verdict]


def _report(word: str, outcome: Outcome, place: str, as_json: bool) -> tuple[str | None, str | None]:
    """What to print for one input: a line for stdout and one for stderr, either of which may be None.

    `place` is a prefix such as `words.txt:3: ` for a line of --inputs, and is otherwise empty. With a place,
    line n of stdout must answer line n of the file, so a run with no output gets an empty line.
    """
    if isinstance(outcome, TmnnError):
        if not as_json:
            return "", f"{place}error: {outcome.summary}"
        # Bytes that were not UTF-8 are lone surrogates here, which a reader of the JSON may refuse.
        word = UNDECODED.sub("\ufffd", word)
        return json.dumps({"input": word, "verdict": "error", "error": outcome.summary}), None
    remark = place + result_line(outcome) if outcome.error or not as_json else None
    if as_json:
        return json.dumps(result_json(word, outcome)), remark
    return (outcome.output or "") if place else outcome.output, remark
