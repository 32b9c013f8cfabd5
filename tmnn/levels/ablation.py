"""Holding neurons at 0. It is an edit of the network, so every engine sees the same thing."""

from collections.abc import Iterable
from dataclasses import replace

from tmnn.diagnostics import TmnnError, quoted
from tmnn.levels.network import Network, unique_names


def ablated(net: Network, names: Iterable[str]) -> Network:
    """The network with these neurons at 0 from tick 0 on."""
    if not (held := set(map(net.index, names))):
        return net
    for module in net.memory.modules if net.memory else ():
        if module.pop in held:
            raise TmnnError(
                f"{quoted(net.names[module.pop])} cannot be held at 0, since a memory module fills it",
                "ablate the neurons that read it",
            )
    rows, biases, initial = list(net.rows), list(net.biases), list(net.initial)
    for neuron in held:
        rows[neuron], biases[neuron], initial[neuron] = {}, 0, 0
    stacks = list(net.stacks)
    for stack, neurons in enumerate(net.stacks):
        if neurons and neurons[0] in held:  # what is loaded goes to a new neuron, which nothing reads
            stacks[stack] = (len(rows), *neurons)
            rows, biases, initial = [*rows, {}], [*biases, 0], [*initial, 0]
    lines = net.lines and net.lines._replace(
        weights={neuron: weights for neuron, weights in net.lines.weights.items() if neuron not in held}
    )
    return replace(
        net,
        names=unique_names([*net.names, *["discarded"] * (len(rows) - len(net.rows))]),
        rows=tuple(rows),
        biases=tuple(biases),
        initial=tuple(initial),
        stacks=tuple(stacks),
        lines=lines,
    )
