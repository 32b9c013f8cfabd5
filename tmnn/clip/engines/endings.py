"""From a clip net's last activations to the result of its run, whether exact, in floats or in an export."""

from tmnn.clip.network import ClipNet
from tmnn.clip.ports import FinalState
from tmnn.model.tapes import Configuration, Result, Stop, UndecodableError


def read_result(net: ClipNet, final: FinalState) -> Result:
    """The result of a run that has ended in this `final` state.

    The tapes are decoded if the run stands where the step at its limit begins, or at a halt. Anywhere else
    the result has no tapes. Stacks that do not decode give an undecodable result, not an exception.

    `final.x` has the last activations, as `numerators` keyed by neuron, so the filter yields the neurons that
    are 1. `final.read_stacks`, if given, is an engine's quicker way to the stacks.
    """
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
            # A net with no `readout` marks no steps, so it may simply have stopped in the middle of one. Its
            # stacks are blamed only if the run `ran_away`: it was ended because its numbers kept growing.
            if net.readout or final.ran_away:
                read_stacks()  # This is called only for the `UndecodableError` that it may raise.
            return Result(Stop.LIMIT, None, None, tick, (), blank)
        # `named` gives the state the name that its author wrote. The net's port, its way of taking input and
        # giving output, may then amend the result: output lines write the tape only after the halt.
        return net.port.concluded(net, net.lowering.named(result), reached.stacks, final)
    except UndecodableError as error:
        return Result.undecodable(error.at(tick), tick, blank)


def most_output_ticks(bits: int) -> int:
    """A bound on the ticks that output lines need, if no stack's value takes more than `bits` bits.

    The lines write the tape a symbol a tick. To trim its blanks they make three passes over two stacks, a
    cell a tick, and a cell takes two bits or more. The constant covers the ticks between the passes.
    """
    return 3 * bits + 32
