"""Holding neurons at 0. It is an edit of the network, so every engine sees the same thing.

A user does that to see what a neuron is for. A run does it to the neurons that its result cannot depend on,
such as probes: one that decays gains bits at every tick, and would make every tick slower than the last.
"""

from collections.abc import Collection
from dataclasses import replace

from tmnn.levels.network import Network, unique_names


def ablated(net: Network, held: Collection[int]) -> Network:
    """The network with these neurons at 0 from tick 0 on."""
    if not held:
        return net
    rows, biases, initial, stacks = list(net.rows), list(net.biases), list(net.initial), list(net.stacks)
    for neuron in held:
        rows[neuron], biases[neuron], initial[neuron] = {}, 0, 0
    for stack, neurons in enumerate(net.stacks):
        # Loading writes to a stack's first neuron. If that is held, a new, unread one takes its place.
        if neurons and neurons[0] in held:
            stacks[stack] = (len(rows), *neurons)
            rows, biases, initial = [*rows, {}], [*biases, 0], [*initial, 0]
    return replace(
        net,
        names=unique_names([*net.names, *["discarded"] * (len(rows) - len(net.rows))]),
        rows=tuple(rows),
        biases=tuple(biases),
        initial=tuple(initial),
        stacks=tuple(stacks),
        port=net.port.sparing(net, held),
    )


def observed_part(net: Network) -> Network:
    """The network with only the neurons that its interface names, and those that feed them."""
    found = {halt.neuron for halt in net.halts}.union(*net.stacks, net.port.neurons)
    if readout := net.readout:
        found.update(readout.states, *readout.held.values())
        found.update([readout.counter.whole, *readout.counter.rest] if readout.counter else ())
    pending = list(found)
    while pending and len(found) < len(net.names):
        new = net.rows[pending.pop()].keys() - found
        found |= new
        pending += new
    return ablated(net, set(range(len(net.names))) - found)
