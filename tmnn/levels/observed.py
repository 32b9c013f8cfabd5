"""The part of a network that a run's result depends on.

People add neurons that only watch the others, such as probes. Those cannot change a result, but one that
decays gains bits at every tick, and would make every tick slower than the last.
"""

from dataclasses import replace

from tmnn.levels.network import Network


def observed_neurons(net: Network) -> set[int]:
    """The neurons that the interface names, and all that feed them."""
    found = {halt.neuron for halt in net.halts}.union(*net.stacks)
    if readout := net.readout:
        found.update(readout.states, *readout.held.values())
        found.update([readout.counter.whole, *readout.counter.rest] if readout.counter else ())
    found.update([net.lines.valid, net.lines.done, *net.lines.data] if net.lines else ())
    found.update([net.advice.source, net.advice.target] if net.advice else ())
    found.update(*(net.memory.modules if net.memory else ()))
    pending = list(found)
    while pending and len(found) < len(net.names):
        new = net.rows[pending.pop()].keys() - found
        found |= new
        pending += new
    return found


def observed_part(net: Network) -> Network:
    """The network with all other neurons held at 0."""
    kept = observed_neurons(net)
    if len(kept) == len(net.names):
        return net
    lines = net.lines and net.lines._replace(
        weights={neuron: weights for neuron, weights in net.lines.weights.items() if neuron in kept}
    )
    return replace(
        net,
        rows=tuple(row if neuron in kept else {} for neuron, row in enumerate(net.rows)),
        biases=tuple(bias if neuron in kept else 0 for neuron, bias in enumerate(net.biases)),
        initial=tuple(value if neuron in kept else 0 for neuron, value in enumerate(net.initial)),
        lines=lines,
    )
