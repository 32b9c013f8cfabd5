"""`tmnn trace -o`"""

from itertools import chain

from tmnn.api.activations import Recording
from tmnn.api.runner import Runner
from tmnn.cli import streams
from tmnn.cli.terminal import VERDICT_EXITS, Exit, note, watch
from tmnn.diagnostics import TmnnError, counted
from tmnn.targets.clip import ClipModel
from tmnn.views.results import result_line


def record(
    runner: Runner[ClipModel],
    inputs: str | None,
    word: str | None,
    head: int | None,
    tapes: dict[int, str],
    max_steps: int,
    output: str,
) -> Exit:
    """A bad input ends it with nothing written: a data set with a gap would mislead."""
    recording, codes = Recording(runner.begin(word if inputs is None else "", head, tapes, max_steps=0)), []
    lines = [word] if inputs is None else chain.from_iterable(streams.lines(inputs))
    for number, line in enumerate(lines, 1):
        place = "" if inputs is None else streams.place(inputs, number)
        try:
            if fault := streams.fault_in(line or ""):
                raise fault
            with watch() as progress:
                result = recording.add(
                    runner.with_advice(runner.load(line, head, tapes), max_steps), max_steps, progress
                )
        except TmnnError as error:
            raise TmnnError(place + error.summary) from None
        codes.append(VERDICT_EXITS[result.verdict])
        if codes[-1] == Exit.NO_ANSWER:
            note(place + result_line(result))
    with watch() as progress:
        recording.save(output, progress)
    note(f"wrote {output}: {counted(len(codes), 'input')}, {counted(recording.ticks, 'tick')}")
    return max(codes, default=Exit.OK)
