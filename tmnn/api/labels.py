"""A label says what a machine is doing at a step: its state, where its heads are, and the symbols there."""

from typing import NamedTuple

from tmnn.api.subjects import Subject
from tmnn.levels.activations import Activations
from tmnn.levels.automaton import Execution
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.ports import Memory
from tmnn.levels.tapes import Configuration, Stacks, halves

_MOVES = {"L": -1, "S": 0, "R": 1}


class Label(NamedTuple):
    """For each tape, the head's cell, and the symbols to its left, under it and to its right."""

    state: str
    heads: list[int]
    symbols: list[tuple[str, ...]]


class Executing:
    """Labels from the machine itself, which owe nothing to the network."""

    def __init__(self, machine: Machine, stacks: Stacks) -> None:
        self._execution, self._heads = Execution(machine, stacks), _first_heads(stacks)

    def watch(self, x: Activations) -> None:
        """A tick within a step tells nothing that the machine does not know."""

    def next_label(self, x: Activations) -> Label:
        execution = self._execution
        around = Configuration(execution.state, execution.tops(2))
        label = _label(around, self._heads, execution.automaton.blank)
        if rule := execution.next_rule():
            self._heads = [head + _MOVES[move] for head, move in zip(self._heads, rule.moves, strict=True)]
            execution.step()
        return label


class Decoding:
    """Labels read from the activations. Blanks have digits too, so a move lengthens the stack behind it."""

    def __init__(self, net: Network, stacks: Stacks) -> None:
        self._net, self._heads = net, _first_heads(stacks)
        self._lengths: list[tuple[int, int]] | None = None

    def watch(self, x: Activations) -> None:
        """A tick within a step tells nothing that the next step's stacks do not."""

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


class DecodingWithMemory:
    """Labels read from a net whose modules have endless blanks, so that a stack has no length to go by.

    A move is seen as it happens instead. It pushes a symbol on the stack behind the head, and that symbol
    enters through one of the stack's neurons that take nothing from what the stack held before.
    """

    def __init__(self, net: Network, memory: Memory, stacks: Stacks) -> None:
        self._net, self._heads, self._loading = net, _first_heads(stacks), True
        self._entrances = [
            {neuron for neuron in neurons if net.rows[neuron].keys().isdisjoint([*neurons, module.pop])}
            for neurons, module in zip(net.stacks, memory.modules, strict=True)
        ]

    def watch(self, x: Activations) -> None:
        if not self._loading:
            pushed = [not neurons.isdisjoint(x.numerators) for neurons in self._entrances]
            moves = [left - right for left, right in halves(pushed)]
            self._heads = [head + move for head, move in zip(self._heads, moves, strict=True)]

    def next_label(self, x: Activations) -> Label:
        self._loading = False
        # The symbols around a head are all in neurons, so the modules need not be decoded.
        near = self._net.read_step(x._replace(stored=((),) * len(self._net.stacks)))
        return _label(near, self._heads, self._net.encoding.blank)


def labeller_for(subject: Subject, net: Network, stacks: Stacks) -> Executing | Decoding | DecodingWithMemory:
    """It gives the `next_label` at each tick that begins a step, and must `watch` every other tick."""
    if isinstance(subject, Machine):
        return Executing(subject, stacks)
    return DecodingWithMemory(net, net.memory, stacks) if net.memory else Decoding(net, stacks)


def _first_heads(stacks: Stacks) -> list[int]:
    return list(map(len, stacks[::2]))


def _label(configuration: Configuration, heads: list[int], blank: str) -> Label:
    around = [(left[:1] or blank, *right[:2].ljust(2, blank)) for left, right in halves(configuration.stacks)]
    return Label(configuration.state or "", heads, around)
