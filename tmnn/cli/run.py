"""`tmnn run`"""

import re
from collections.abc import Callable

import click

from tmnn.api.running import MAX_STEPS, Runner
from tmnn.cli import arguments, streams
from tmnn.cli.terminal import VERDICT_EXITS, Exit, note, say, say_json, watch
from tmnn.diagnostics import TmnnError
from tmnn.engines.run import ENGINES
from tmnn.views.results import result_json, result_line

# Bytes that did not decode, and the NULs of UTF-16.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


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
    direct: bool,
    target: str,
    as_json: bool,
) -> Exit:
    """Run a net and print its first tape.

    The verdict and the counts go to stderr. A machine is compiled first.
    """
    if inputs is not None and (word is not None or 1 in tapes):
        raise click.UsageError("give the first tape by --input or by --inputs, not both")
    if direct and (arguments.was_given("engine") or arguments.was_given("target")):
        raise click.UsageError("--direct runs no net, so --engine and --target do not apply")
    arguments.only_one_stdin(name, inputs, advice)
    subject, chunks = arguments.open_subject(name, target), None if advice is None else streams.chunks(advice)
    runner = Runner(subject, target=target, engine=engine, direct=direct, advice=chunks)

    def run_one(word: str | None, place: str = "") -> Exit:
        with watch() as progress:
            result = runner.finish(runner.load(word, head, tapes), max_steps, progress)
        if as_json:
            say_json(
                result_json(tapes.get(1, runner.subject.default_input) if word is None else word, result)
            )
        elif result.output is not None or place:
            say(result.output or "")
        if not as_json or result.error:
            note(place + result_line(result))
        return VERDICT_EXITS[result.verdict]

    if inputs is None:
        arguments.note_default_input(runner.subject, word, tapes)
        return run_one(word)
    runner.load("", head, tapes)  # a fault in the options is not a fault of every line
    return _run_lines(inputs, run_one, as_json)


def _run_lines(path: str, run_one: Callable[[str, str], Exit], as_json: bool) -> Exit:
    highest = Exit.OK
    for number, line in enumerate(streams.lines(path), 1):
        place = f"{'<stdin>' if path == '-' else path}:{number}: "
        try:
            if _NOT_TEXT.search(line):
                raise TmnnError("this line is not UTF-8 text", "save the file as UTF-8")
            code = run_one(line, place)
        except TmnnError as error:
            code = Exit.BAD_INPUT
            if as_json:
                say_json({"input": _NOT_TEXT.sub("\ufffd", line), "verdict": "error", "error": error.summary})
            else:
                say("")  # so that line n of the output stays the result of line n
                note(f"{place}error: {error.summary}")
        highest = max(highest, code)
    return highest
