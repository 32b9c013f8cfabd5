"""A compiled network can be started by other neurons, in place of being loaded.

Left at zero, both constructions stay at zero. So extra neurons can do their own work first, and then in one
tick give the network the activations that loading would have given it.
"""

from collections.abc import Mapping

from tmnn.levels.network import Network
from tmnn.lowering.circuit import ZERO, Circuit, Linear


def waiting(core: Network) -> Circuit:
    """A circuit of the network's neurons, with their numbers, all at zero."""
    circuit = Circuit()
    for name, row, bias in zip(core.names, core.rows, core.biases, strict=True):
        circuit.neuron(name, Linear(row, bias))
    return circuit


def hand_over(circuit: Circuit, core: Network, go: Linear, stacks: Mapping[int, Linear]) -> None:
    """Load the core in the one tick at which `go` is 1. At every other tick `stacks` must be zero.

    The stacks' values include the padding. Each loaded neuron's bias is cancelled for that tick.
    """
    values = {neuron: value * go for neuron, value in enumerate(core.initial) if value}
    values |= {neurons[0]: stacks.get(stack, ZERO) for stack, neurons in enumerate(core.stacks) if neurons}
    for neuron, value in values.items():
        bias = core.biases[neuron]
        circuit.define(Linear({neuron: 1}), Linear(core.rows[neuron], bias) + value - bias * go)
