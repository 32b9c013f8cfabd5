"""A label says what a machine is doing at a step: its state, where its heads are, and the symbols there."""

from typing import NamedTuple

from tmnn.levels.activations import Activations
from tmnn.levels.automaton import Execution
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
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


def _first_heads(stacks: Stacks) -> list[int]:
    return list(map(len, stacks[::2]))


def _label(configuration: Configuration, heads: list[int], blank: str) -> Label:
    around = [(left[:1] or blank, *right[:2].ljust(2, blank)) for left, right in halves(configuration.stacks)]
    return Label(configuration.state or "", heads, around)
