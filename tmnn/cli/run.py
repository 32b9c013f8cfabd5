"""`tmnn run`"""

import json
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import TYPE_CHECKING

import click

from tmnn.api.running import MAX_STEPS, Runner
from tmnn.cli import arguments, opening, streams
from tmnn.cli.terminal import VERDICT_EXITS, Exit, say_all, watch
from tmnn.diagnostics import TmnnError
from tmnn.floats import DTYPES
from tmnn.formats.sources import Source
from tmnn.levels.tapes import Result
from tmnn.views.results import result_json, result_line

if TYPE_CHECKING:
    from tmnn.learned.compiled.running import NtmRunner

Outcome = Result | TmnnError


@click.command("run")
@arguments.subject_argument
@arguments.tape_options
@click.option("--inputs", metavar="FILE", help="Run each line of this file, or of stdin for `-`.")
@click.option(
    "--advice", metavar="FILE", help="Read advice from this file, or stdin, as far as it is needed."
)
@arguments.max_steps_option(MAX_STEPS)
@arguments.engine_option
@click.option(
    "--dtype",
    type=arguments.choice(DTYPES),
    help="Compute in floating point, for as long as that is certainly exact.",
)
@click.option("--ablate", metavar="NEURON", multiple=True, help="Hold this neuron at 0. May be repeated.")
@click.option("--direct", is_flag=True, help="Run the machine itself, with no net.")
@arguments.target_option(arguments.TARGETS)
@arguments.reading_options
@arguments.json_option
def command(
    name: str,
    word: str | None,
    inputs: str | None,
    head: int | None,
    tapes: dict[int, str],
    advice: str | None,
    max_steps: int,
    engine: str,
    dtype: str | None,
    ablate: tuple[str, ...],
    direct: bool,
    target: str,
    as_json: bool,
) -> Exit:
    """Run a net and print its first tape.

    The verdict and the counts go to stderr. A machine is compiled first.
    """
    if inputs is not None and (word is not None or 1 in tapes):
        raise click.UsageError("give the first tape by --input or by --inputs, not both")
    if direct:
        arguments.refuse("--engine --target --dtype --ablate", "to --direct, which runs no net")
    if dtype and engine != "auto":
        arguments.refuse("--engine", "to --dtype: the engines are exact")
    arguments.only_one_stdin(name, inputs, advice)
    source = opening.open_source(name)
    runner: Runner | NtmRunner
    if target == "ntm" or source.is_ntm:
        runner = _ntm_runner(source, target, word or tapes.get(1, ""))
    else:
        subject = opening.read_subject(source, target)
        chunks = None if advice is None else streams.chunks(advice)
        runner = Runner(
            subject, target=target, engine=engine, direct=direct, advice=chunks, dtype=dtype, ablate=ablate
        )
        for neuron in ablate:
            runner.net.index(neuron)  # a wrong name is not a fault of every input
    if inputs is None:
        opening.note_default_input(runner.subject, word, tapes)
        with watch() as progress:
            result = runner.finish(runner.load(word, head, tapes), max_steps, progress)
        word = tapes.get(1, runner.subject.default_input) if word is None else word
        say_all([_report(word, result, "", as_json)])
        return _exit(result)

    def run_batch(words: Sequence[str]) -> list[Outcome]:
        with watch() as progress:
            return runner.finish_each(words, max_steps, head, tapes, progress)

    runner.load("", head, tapes)  # a fault in the options is not a fault of every line
    arriving: Iterable[list[str]] = streams.lines(inputs)
    batches = arriving if dtype else ([line] for lines in arriving for line in lines)
    highest, done = Exit.OK, 0
    for lines in batches:
        outcomes = _outcomes(lines, run_batch)
        say_all(
            _report(line, outcome, streams.place(inputs, number), as_json)
            for number, line, outcome in zip(count(done + 1), lines, outcomes, strict=False)
        )
        highest, done = max(highest, *map(_exit, outcomes)), done + len(lines)
    return highest


def _ntm_runner(source: Source, target: str, word: str) -> "NtmRunner":
    from tmnn.learned.compiled.running import NtmRunner

    arguments.refuse("--engine --dtype --ablate --advice --direct" + " --format" * source.is_net, "to an NTM")
    return NtmRunner(opening.read_ntm(source, target, word))


def _outcomes(lines: list[str], run_batch: Callable[[Sequence[str]], list[Outcome]]) -> list[Outcome]:
    faults = list(map(streams.fault_in, lines))
    outcomes = iter(run_batch([line for line, fault in zip(lines, faults, strict=True) if not fault]))
    return [fault or next(outcomes) for fault in faults]


def _exit(outcome: Outcome) -> Exit:
    return Exit.BAD_INPUT if isinstance(outcome, TmnnError) else VERDICT_EXITS[outcome.verdict]


def _report(word: str, outcome: Outcome, place: str, as_json: bool) -> tuple[str | None, str | None]:
    """A line for stdout and one for stderr. With a `place`, line n of stdout must answer line n."""
    if isinstance(outcome, TmnnError):
        if not as_json:
            return "", f"{place}error: {outcome.summary}"
        word = streams.NOT_TEXT.sub("\ufffd", word)
        return json.dumps({"input": word, "verdict": "error", "error": outcome.summary}), None
    remark = place + result_line(outcome) if outcome.error or not as_json else None
    if as_json:
        return json.dumps(result_json(word, outcome)), remark
    return (outcome.output or "") if place else outcome.output, remark
