"""`tmnn trace`"""

import sys
from collections.abc import Iterator
from math import inf

import click

from tmnn.api.runner import Runner
from tmnn.api.running import MAX_STEPS, clip_model, runnable
from tmnn.api.subjects import Subject
from tmnn.api.tracing import require_steps
from tmnn.cli import arguments, opening, streams
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import VERDICT_EXITS, Exit, is_terminal, line_width, note, say_json, say_styled, watch
from tmnn.engines.run import NEAR_THE_TOP, NetRun
from tmnn.levels.automaton import Automaton
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.pda import Pda
from tmnn.levels.runs import Run, Runnable, Step
from tmnn.targets.clip import ClipModel
from tmnn.targets.table import Build
from tmnn.views.results import result_line
from tmnn.views.trace import step_json, step_table, tick_json, tick_table


@click.command("trace")
@arguments.subject_argument
@arguments.tape_options
@click.option("--inputs", metavar="FILE", help="With -o, trace each line of this file, or of stdin for `-`.")
@click.option("-o", "--output", metavar="FILE", help="Save every tick's activations and labels, as an .npz.")
@click.option(
    "--from", "first", type=arguments.COUNT, default=0, metavar="STEP", help="The first step to show."
)
@click.option("--to", "last", type=arguments.COUNT, metavar="STEP", help="The last step to show.")
@click.option("--neurons", is_flag=True, help="Show every tick's active neurons instead.")
@click.option(
    "--max-steps",
    type=arguments.COUNT,
    metavar="N",
    help="Stop after N steps. Default: enough for --to, or 1,000,000 past --from; with -o, 10,000.",
)
@arguments.advice_option
@arguments.symbols_option
@arguments.engine_option
@arguments.ablate_option
@arguments.direct_option
@arguments.target_options()
@arguments.reading_options
@arguments.json_option
def command(
    name: str,
    word: str | None,
    inputs: str | None,
    output: str | None,
    head: int | None,
    tapes: dict[int, str],
    first: int,
    last: int | None,
    neurons: bool,
    max_steps: int | None,
    advice: str | None,
    symbols: str,
    engine: str,
    ablate: tuple[str, ...],
    direct: bool,
    build: Build,
    as_json: bool,
) -> Exit:
    """Show a run step by step, decoded from the net's activations.

    Stacks are shown top first. A top in brackets is held by neurons of its own, outside the stack's value.
    """
    if last is not None and last < first:
        raise click.UsageError("--to is before --from")
    if inputs is not None and (output is None or word is not None or 1 in tapes):
        raise click.UsageError("--inputs needs -o FILE, and takes the place of --input")
    if output is not None:
        arguments.refuse("--from --to --neurons --json", "to -o, which saves every tick of whole runs")
        check_output(output, [".npz"], name, inputs, advice)
    if direct:
        arguments.refuse("--engine --target --ablate --neurons -o", "to --direct, which runs no net")
    arguments.only_one_stdin(name, inputs, advice)
    limit = max(first + MAX_STEPS, last or 0) if max_steps is None else max_steps
    subject = opening.open_subject(name, build, symbols)
    chunks = None if advice is None else streams.chunks(advice)
    if inputs is None:
        opening.note_default_input(subject, word, tapes)
    if output is not None:
        from tmnn.api.activations import MOST_STEPS_RECORDED
        from tmnn.cli.recording import record

        limit = MOST_STEPS_RECORDED if max_steps is None else max_steps
        return record(
            Runner(subject, clip_model(build, engine, ablate), chunks),
            inputs,
            word,
            head,
            tapes,
            limit,
            output,
        )
    prepare = clip_model(build, engine, ablate) if neurons else runnable(build, engine, ablate, direct=direct)
    runner = Runner(subject, prepare, chunks)
    with watch() as progress:
        job = runner.begin(word, head, tapes, limit, progress)
    if not job.has_path:
        note(result_line(result := runner.finish(job, limit)))
        return VERDICT_EXITS[result.verdict]
    if job.finding and job.finding.verdict == "reject":
        note("no path accepts, so this is a longest one that halts")
    job = runner.with_advice(job, min(limit, limit if last is None else last))
    model, chosen = job.prepared(), (first, limit if last is None else last, limit)
    if first or last is not None or not neurons:
        require_steps(model)
    faults: list[UndecodableError] = []
    # Once rows reach a terminal, perhaps through a pager, a line of progress would tangle with them.
    to_file = sys.stdout.seekable() and not is_terminal(sys.stdout)
    with watch(until=inf if to_file else first) as progress:
        if neurons and isinstance(model, ClipModel):
            run: Run = _show_ticks(model.start_whole(job.stacks, progress), chosen, as_json)
        else:
            run = model.start(job.stacks, progress)
            steps = _while_decodable(run.each_step(*chosen, tops_only=not as_json), faults)
            _show_steps(job.subject, model, steps, as_json)
        if faults:
            note(f"undecodable: {faults[0]}")
            return Exit.NO_ANSWER
        if last is not None and last <= limit and not run.halted and (run.steps or 0) >= last:
            return Exit.OK
        result = job.concluded(run.conclude(limit))
    note(result_line(result))
    opening.note_remarks(subject, [result.state] * (result.verdict == "halt"))
    return VERDICT_EXITS[result.verdict]


def _show_steps(subject: Subject, model: Runnable, steps: Iterator[Step], as_json: bool) -> None:
    # In a plain machine, the state and the symbols lead straight to the rule's line.
    is_expanded = isinstance(subject, Automaton) and any(r.span and r.span.context for r in subject.rules)
    machine = subject if isinstance(subject, Automaton) and is_expanded else None
    if as_json:
        for step in steps:
            say_json(step_json(step, machine))
    else:
        names = subject.stacks if isinstance(subject, Pda) else ()
        say_styled(step_table(model, steps, line_width(), names, machine))


def _show_ticks(run: NetRun, chosen: tuple[int, int, int], as_json: bool) -> NetRun:
    if as_json:
        for moment in run.each_tick(*chosen):
            say_json(tick_json(run.net, moment))
    else:
        say_styled(tick_table(run.net, run.each_tick(*chosen, NEAR_THE_TOP), line_width()))
    return run


def _while_decodable(steps: Iterator[Step], faults: list[UndecodableError]) -> Iterator[Step]:
    """End early without an exception, so that the rows before the fault are still shown."""
    try:
        yield from steps
    except UndecodableError as error:
        faults.append(error)
