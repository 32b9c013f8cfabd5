"""`tmnn run`"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import click

from tmnn.api.running import MAX_STEPS, Runner
from tmnn.cli import arguments, streams
from tmnn.cli.terminal import VERDICT_EXITS, Exit, note, say, say_json, watch
from tmnn.diagnostics import TmnnError
from tmnn.engines.run import ENGINES
from tmnn.floats import DTYPES
from tmnn.levels.tapes import Result
from tmnn.views.results import result_json, result_line

Outcome = Result | TmnnError


@click.command("run")
@arguments.subject_argument
@arguments.input_option
@click.option("--inputs", metavar="FILE", help="Run each line of this file, or of stdin for `-`.")
@arguments.head_option
@arguments.tape_option
@click.option(
    "--advice", metavar="FILE", help="Read advice from this file, or stdin, as far as it is needed."
)
@click.option("--max-steps", type=arguments.COUNT, default=MAX_STEPS, metavar="N", help="Default: 1,000,000.")
@click.option("--engine", type=click.Choice(ENGINES), default="auto", help="All give the same bits.")
@click.option(
    "--dtype",
    type=click.Choice(DTYPES, case_sensitive=False),
    help="Compute in floating point, for as long as that is certainly exact.",
)
@click.option("--ablate", metavar="NEURON", multiple=True, help="Hold this neuron at 0. May be repeated.")
@click.option("--direct", is_flag=True, help="Run the machine itself, with no net.")
@arguments.target_option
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
    if direct and any(map(arguments.was_given, ["engine", "target", "dtype", "ablate"])):
        raise click.UsageError(
            "--direct runs no net, so --engine and --target do not apply, nor --dtype or --ablate"
        )
    if dtype and engine != "auto":
        raise click.UsageError("the engines are exact, so --engine does not go with --dtype")
    arguments.only_one_stdin(name, inputs, advice)
    subject, chunks = arguments.open_subject(name, target), None if advice is None else streams.chunks(advice)
    runner = Runner(
        subject, target=target, engine=engine, direct=direct, advice=chunks, dtype=dtype, ablate=ablate
    )
    if inputs is None:
        arguments.note_default_input(runner.subject, word, tapes)
        with watch() as progress:
            result = runner.finish(runner.load(word, head, tapes), max_steps, progress)
        return _report(tapes.get(1, subject.default_input) if word is None else word, result, "", as_json)

    def run_batch(words: Sequence[str]) -> list[Outcome]:
        with watch() as progress:
            return runner.finish_each(words, max_steps, head, tapes, progress)

    runner.load("", head, tapes)  # a fault in the options is not a fault of every line
    for neuron in ablate:
        runner.net.index(neuron)
    arriving: Iterable[list[str]] = streams.lines(inputs)
    batches = arriving if dtype else ([line] for lines in arriving for line in lines)
    codes = (
        _report(line, outcome, streams.place(inputs, number), as_json)
        for number, (line, outcome) in enumerate(_outcomes(batches, run_batch), 1)
    )
    return max(codes, default=Exit.OK)


def _outcomes(
    batches: Iterable[list[str]], run_batch: Callable[[Sequence[str]], list[Outcome]]
) -> Iterator[tuple[str, Outcome]]:
    for lines in batches:
        faults = list(map(streams.fault_in, lines))
        outcomes = iter(run_batch([line for line, fault in zip(lines, faults, strict=True) if not fault]))
        for line, fault in zip(lines, faults, strict=True):
            yield line, fault or next(outcomes)


def _report(word: str, outcome: Outcome, place: str, as_json: bool) -> Exit:
    """With a `place`, stdout gets a line whatever happened, so that line n stays the result of line n."""
    if isinstance(outcome, TmnnError):
        if as_json:
            word = streams.NOT_TEXT.sub("\ufffd", word)
            say_json({"input": word, "verdict": "error", "error": outcome.summary})
        else:
            say("")
            note(f"{place}error: {outcome.summary}")
        return Exit.BAD_INPUT
    if as_json:
        say_json(result_json(word, outcome))
    elif outcome.output is not None or place:
        say(outcome.output or "")
    if not as_json or outcome.error:
        note(place + result_line(outcome))
    return VERDICT_EXITS[outcome.verdict]
