"""`tmnn run`"""

import json
from collections.abc import Callable, Iterable, Sequence
from itertools import count

import click

from tmnn.api.runner import Runner
from tmnn.api.running import MAX_STEPS, finisher
from tmnn.cli import arguments, opening, streams
from tmnn.cli.terminal import VERDICT_EXITS, Exit, say_all, watch
from tmnn.diagnostics import TmnnError
from tmnn.floats import DTYPES
from tmnn.levels.runs import Outcome
from tmnn.levels.tapes import Result
from tmnn.targets.table import Build
from tmnn.views.results import result_json, result_line

_FOR_ONE_MACHINE = (
    "--inputs --head --tape --guesses --advice --symbols "
    "--dtype --ablate --snap --format --accept-by --strict"
)


@click.command("run")
@click.argument("name", metavar="NET|MACHINE", required=False)
@arguments.tape_options
@click.option("--inputs", metavar="FILE", help="Run each line of this file, or of stdin for `-`.")
@arguments.advice_option
@arguments.symbols_option
@arguments.max_steps_option(MAX_STEPS)
@arguments.engine_option
@click.option(
    "--dtype",
    type=arguments.choice(DTYPES),
    help="Compute in floating point, for as long as that is certainly exact.",
)
@arguments.ablate_option
@arguments.snap_option
@arguments.direct_option
@arguments.target_options()
@arguments.reading_options
@click.option("--machines", metavar="FILE", help="Run each one-line machine in this file, or stdin for `-`.")
@click.option("--resume", metavar="FILE", help="Add the results of --machines to those in this file.")
@arguments.workers_options
@arguments.csv_option
@arguments.json_option
def command(
    name: str | None,
    word: str | None,
    inputs: str | None,
    head: int | None,
    tapes: dict[int, str],
    advice: str | None,
    symbols: str,
    max_steps: int,
    engine: str,
    dtype: str | None,
    ablate: tuple[str, ...],
    direct: bool,
    build: Build,
    machines: str | None,
    resume: str | None,
    jobs: int | None,
    cluster: str | None,
    as_csv: bool,
    as_json: bool,
) -> Exit:
    """Run a net and print its first tape.

    The verdict and the counts go to stderr. A machine is compiled first.
    """
    if inputs is not None and (word is not None or 1 in tapes):
        raise click.UsageError("give the first tape by --input or by --inputs, not both")
    if direct:
        arguments.refuse("--engine --target --dtype --ablate --snap", "to --direct, which runs no net")
    if dtype and engine != "auto":
        arguments.refuse("--engine", "to --dtype: the engines are exact")
    if machines is not None:
        from tmnn.api.sweeping import Sweep
        from tmnn.cli.sweep import sweep_list

        if name is not None:
            raise click.UsageError("give a machine or --machines, not both")
        arguments.refuse(_FOR_ONE_MACHINE, "to --machines")
        sweep = Sweep(build, engine, direct, word or "", max_steps)
        return sweep_list(machines, sweep, arguments.style(as_csv, as_json), resume, jobs, cluster)
    if name is None:
        raise click.MissingParameter(param_hint="'NET|MACHINE'", param_type="argument")
    arguments.refuse("--resume --jobs --cluster --csv", "without --machines")
    arguments.only_one_stdin(name, inputs, advice)
    chunks = None if advice is None else streams.chunks(advice)
    runner = Runner(
        opening.open_subject(name, build, symbols),
        finisher(build, engine, ablate, direct=direct, dtype=dtype),
        chunks,
    )
    if inputs is None:
        opening.note_default_input(runner.subject, word, tapes)
        with watch() as progress:
            job = runner.begin(word, head, tapes, max_steps, progress)
            result = runner.finish(job, max_steps, progress)
        say_all([_report(job.word, result, "", as_json)])
        opening.note_remarks(runner.subject, [result.state] * (result.verdict == "halt"))
        return _exit(result)

    def run_batch(words: Sequence[str]) -> list[Outcome]:
        with watch() as progress:
            return runner.finish_each(words, max_steps, head, tapes, progress)

    # A wrong option or neuron's name should end the command, and not be reported for every line.
    runner.begin("", head, tapes, max_steps=0).prepared()
    arriving: Iterable[list[str]] = streams.lines(inputs)
    batches = arriving if dtype else ([line] for lines in arriving for line in lines)
    highest, done, halts = Exit.OK, 0, set[str | None]()
    for lines in batches:
        outcomes = _outcomes(lines, run_batch)
        say_all(
            _report(line, outcome, streams.place(inputs, number), as_json)
            for number, line, outcome in zip(count(done + 1), lines, outcomes, strict=False)
        )
        highest, done = max(highest, *map(_exit, outcomes)), done + len(lines)
        halts.update(each.state for each in outcomes if isinstance(each, Result) and each.verdict == "halt")
    opening.note_remarks(runner.subject, halts)
    return highest


def _outcomes(lines: list[str], run_batch: Callable[[Sequence[str]], list[Outcome]]) -> list[Outcome]:
    faults = list(map(streams.fault_in, lines))
    outcomes = iter(run_batch([line for line, fault in zip(lines, faults, strict=True) if not fault]))
    return [fault or next(outcomes) for fault in faults]


def _exit(outcome: Outcome) -> Exit:
    return Exit.BAD_INPUT if isinstance(outcome, TmnnError) else VERDICT_EXITS[outcome.verdict]


def _report(word: str, outcome: Outcome, place: str, as_json: bool) -> tuple[str | None, str | None]:
    """A line for stdout and one for stderr, either of which may be missing.

    A `place` names a line of --inputs. Line n of stdout must then answer line n, so even no result gets a
    line.
    """
    if isinstance(outcome, TmnnError):
        if not as_json:
            return "", f"{place}error: {outcome.summary}"
        word = streams.NOT_TEXT.sub("\ufffd", word)
        return json.dumps({"input": word, "verdict": "error", "error": outcome.summary}), None
    remark = place + result_line(outcome) if outcome.error or not as_json else None
    if as_json:
        return json.dumps(result_json(word, outcome)), remark
    return (outcome.output or "") if place else outcome.output, remark
