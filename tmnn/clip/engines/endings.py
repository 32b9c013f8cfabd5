"""From a clip net's last activations to the result of its run, whether exact, in floats or in an export."""

from tmnn.clip.network import ClipNet
from tmnn.clip.ports import FinalState
from tmnn.model.tapes import Configuration, Result, Stop, UndecodableError


def read_result(net: ClipNet, final: FinalState) -> Result:
    """Decode the tapes as the limit's step begins, or at the halt. Anywhere else there are none."""
    x, tick, blank = final.x, final.tick, net.encoding.blank
    read_stacks = final.read_stacks or (lambda: net.read_stacks(x))
    try:
        if final.at_limit:
            reached = net.read_step(x, read_stacks)
            result = Result.reached(Stop.LIMIT, reached, final.steps, tick, blank)
        elif halt := net.halt_among(filter(x.is_one, x.numerators)):
            reached = Configuration(halt.state, read_stacks())
            result = Result.reached(halt.verdict, reached, final.steps, tick, blank)
        else:
            # Between steps the stacks are not the tapes. But if they do not even decode, that is the cause.
            if net.readout or final.ran_away:
                read_stacks()
            return Result(Stop.LIMIT, None, None, tick, (), blank)
        return net.port.concluded(net, net.lowering.named(result), reached.stacks, final)
    except UndecodableError as error:
        return Result.undecodable(error.at(tick), tick, blank)


def most_output_ticks(bits: int) -> int:
    """Output lines take three passes over two stacks of so many bits, at two bits or more a cell."""
    return 3 * bits + 32
