"""The labels of a recording: what the machine is doing at each step.

A step's label is its state, where the heads are, and the symbols around them. It comes from the machine if
there is one, and is otherwise decoded from the net. Rules are numbered from 0, in the machine's order; a
weight file holds none.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from tmnn.api.targets import Subject
from tmnn.clip.interface import Activations
from tmnn.clip.model import Network
from tmnn.clip.ports import Memory
from tmnn.machine.automaton import Automaton, Execution, R
from tmnn.machine.turing import Machine
from tmnn.model.tapes import Configuration, Stacks, halves

_MOVES = {"L": -1, "S": 0, "R": 1}

NO_RULE = -1


class Label(NamedTuple):
    """For each tape, the head's cell, and the symbols to its left, under it and to its right."""

    state: str
    heads: list[int]
    symbols: list[tuple[str, ...]]


class Labeller(ABC):
    """Follows one run. It gives the `next_label` at each tick with a state, and must `watch` the rest."""

    def watch(self, x: Activations) -> None:  # noqa: B027
        """Most labellers learn nothing from a tick within a step."""

    @abstractmethod
    def next_label(self, x: Activations) -> Label: ...


class MachineLabeller(Labeller):
    """Labels from the machine itself, which owe nothing to the network."""

    def __init__(self, machine: Machine, net: Network, stacks: Stacks) -> None:
        self._net, self._execution, self._heads = net, Execution(machine, stacks), _first_heads(stacks)

    def next_label(self, x: Activations) -> Label:
        execution = self._execution
        around = Configuration(execution.state, execution.tops(2))
        label = _label(around, self._heads, execution.automaton.blank)
        for rule in _advance(execution, self._net):
            self._heads = [head + _MOVES[move] for head, move in zip(self._heads, rule.moves, strict=True)]
        return label


class NetLabeller(Labeller):
    """Labels read from the activations. Blanks have digits too, so a move lengthens the stack behind it."""

    def __init__(self, net: Network, stacks: Stacks) -> None:
        self._net, self._heads = net, _first_heads(stacks)
        self._lengths: list[tuple[int, int]] | None = None

    def next_label(self, x: Activations) -> Label:
        configuration = self._net.read_step(x)
        omitted = x.omitted or [0] * len(configuration.stacks)
        depths = [len(stack) + rest for stack, rest in zip(configuration.stacks, omitted, strict=True)]
        lengths = [(left, max(right, 1)) for left, right in halves(depths)]
        moves = (
            (left > old_left) - (right > old_right)
            for (left, right), (old_left, old_right) in zip(lengths, self._lengths or lengths, strict=True)
        )
        self._heads = [head + move for head, move in zip(self._heads, moves, strict=True)]
        self._lengths = lengths
        return _label(configuration, self._heads, self._net.encoding.blank)


class MemoryLabeller(Labeller):
    """Labels read from a net whose modules have endless blanks, so that a stack has no length to go by.

    A move is seen as it happens instead. It pushes a symbol on the stack behind the head, and that symbol
    enters through one of the stack's neurons that take nothing from what the stack held before.
    """

    def __init__(self, net: Network, memory: Memory, stacks: Stacks) -> None:
        self._net, self._heads, self._loading = net, _first_heads(stacks), True
        self._pushing_neurons = [
            {neuron for neuron in neurons if net.rows[neuron].keys().isdisjoint([*neurons, module.pop])}
            for neurons, module in zip(net.stacks, memory.modules, strict=True)
        ]

    def watch(self, x: Activations) -> None:
        if not self._loading:
            pushed = [not neurons.isdisjoint(x.numerators) for neurons in self._pushing_neurons]
            moves = [left - right for left, right in halves(pushed)]
            self._heads = [head + move for head, move in zip(self._heads, moves, strict=True)]

    def next_label(self, x: Activations) -> Label:
        self._loading = False
        # The symbols around a head are all in neurons, so the modules need not be decoded.
        near = self._net.read_step(x._replace(stored=((),) * len(self._net.stacks)))
        return _label(near, self._heads, self._net.encoding.blank)


def labeller_for(subject: Subject, net: Network, stacks: Stacks) -> Labeller:
    if isinstance(subject, Machine):
        return MachineLabeller(subject, net, stacks)
    return MemoryLabeller(net, net.memory, stacks) if net.memory else NetLabeller(net, stacks)


def _first_heads(stacks: Stacks) -> list[int]:
    return list(map(len, stacks[::2]))


def _label(configuration: Configuration, heads: list[int], blank: str) -> Label:
    around = [(left[:1] or blank, *right[:2].ljust(2, blank)) for left, right in halves(configuration.stacks)]
    return Label(configuration.state or "", heads, around)


def rules_fired(machine: Automaton[Any], net: Network, stacks: Stacks) -> Iterator[int]:
    """The number of the rule that applies each time that the net shows a configuration."""
    execution, numbers = Execution(machine, stacks), machine.rule_numbers
    while True:
        yield numbers.get(id(execution.next_rule()), NO_RULE)
        _advance(execution, net)


def _advance(execution: Execution[R], net: Network) -> list[R]:
    """Apply the rules up to the net's next configuration. One that tells no states shows no inner ones."""
    if not net.tells_states:
        return execution.take_step()[0]
    rule = execution.next_rule()
    return [rule] if rule and execution.step() else []
