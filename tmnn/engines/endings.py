"""From a clip net's last activations to the result of its run, whether exact, in floats or in an export."""

from collections.abc import Callable
from typing import NamedTuple

from tmnn.levels.activations import Activations
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.network import Network
from tmnn.levels.ports import Onward
from tmnn.levels.tapes import Configuration, Result, Stacks


class FinalState(NamedTuple):
    """Where a run from the `loaded` stacks ended: as the step at its limit began, at a halt, or out of ticks.

    `onward` is for reading output lines. An engine may know a quicker way to `read_stacks` than from `x`.
    """

    x: Activations
    loaded: Stacks
    steps: int | None
    tick: int | None
    at_limit: bool = False
    onward: Onward | None = None
    read_stacks: Callable[[], Stacks] | None = None


def read_result(net: Network, final: FinalState) -> Result:
    x, loaded, steps, tick, at_limit, onward, _ = final
    blank, read_stacks = net.encoding.blank, final.read_stacks or (lambda: net.read_stacks(x))
    try:
        if at_limit:
            reached = net.read_step(x, read_stacks)
            result, onward = Result.reached("limit", reached, steps, tick, blank), None
        elif halt := net.halt_among(filter(x.is_one, x.numerators)):
            reached = Configuration(halt.state, read_stacks())
            result = Result.reached(halt.verdict, reached, steps, tick, blank)
        else:
            # Between steps the stacks are not the tapes. But if they do not even decode, that is the cause.
            if net.readout:
                read_stacks()
            return Result("limit", None, None, tick, (), blank)
        return net.port.concluded(net, result, loaded, reached.stacks, onward)
    except UndecodableError as error:
        return Result.undecodable(error.at(tick), tick, blank)


def most_output_ticks(bits: int) -> int:
    """Output lines take three passes over two stacks of so many bits, at two bits or more a cell."""
    return 3 * bits + 32
