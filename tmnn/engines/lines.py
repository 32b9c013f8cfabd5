"""Listening to a network's output lines."""

from collections.abc import Iterable, Iterator

from tmnn.engines.literal import Literal
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.interface import Lines
from tmnn.levels.network import Activations
from tmnn.levels.wiring import Wiring


def most_output_ticks(bits: int) -> int:
    """Three passes over two stacks of so many bits, whose cells take two at the least, and some to spare."""
    return 3 * bits + 32


def after_halt(wiring: Wiring, x: Activations) -> Iterator[Activations]:
    """Each tick from the halt until the output is done, or overdue."""
    lines, engine = wiring.net.lines, Literal(wiring, x)
    # Engines reduce their fractions at different times, so only lowest terms give all of them the same limit.
    bits = max(denominator for _, denominator in x.ratios().values()).bit_length()
    for _ in range(most_output_ticks(bits)):
        if lines is None or x.is_one(lines.done):
            return
        engine.advance(1, 1, through_halt=True)
        yield (x := engine.activations())


def listen(lines: Lines, ticks: Iterable[Activations]) -> tuple[str, int]:
    """The output, and the ticks that it took."""
    output: list[str] = []
    for count, x in enumerate(ticks, 1):
        if x.is_one(lines.done):
            return "".join(output), count
        if lines.valid in x.numerators:
            active = [neuron for neuron in x.numerators if neuron in lines.data]
            if len(active) != 1 or not all(map(x.is_one, [lines.valid, *active])):
                raise UndecodableError(
                    f"the output lines carry no clear symbol after {len(output):,} that they did"
                )
            output.append(lines.data[active[0]])
    raise UndecodableError("the output lines never signal their end")
