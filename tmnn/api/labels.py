"""The labels of a recording: what the machine is doing at each step.

A step's label is its state, where the heads are, and the symbols around them. It comes from the machine if
there is one, and is otherwise decoded from the net. Rules are numbered from 0, in the machine's order; a
weight file holds none. A PDA's head counts as moving away from a stack that grows.
"""

from collections.abc import Iterable, Iterator, Sequence
from operator import add
from typing import Any, NamedTuple

from tmnn.clip.interface import Activations
from tmnn.clip.model import Network
from tmnn.machine.automaton import Automaton, Execution
from tmnn.machine.turing import Rule
from tmnn.model.tapes import Stacks, halves

_MOVES = {"L": -1, "S": 0, "R": 1}

NO_RULE = -1


class RowLabel(NamedTuple):
    """For each tape, the head's cell, and the symbols to its left, under it and to its right."""

    state: str
    heads: list[int]
    symbols: list[tuple[str, ...]]
    rule: int


class Labeller:
    """Follows the heads through one run."""

    def __init__(self, stacks: Stacks, blank: str) -> None:
        """Each head starts on the cell whose number is the depth of its tape's left stack."""
        self._heads, self._blank = list(map(len, stacks[::2])), blank

    def move(self, moves: Iterable[int]) -> None:
        """Move each tape's head so many cells to the right."""
        self._heads = list(map(add, self._heads, moves))

    def grow(self, growths: Sequence[int]) -> None:
        """Move each head away from the stack that grows: right for the left stack, and left for the right."""
        self.move((left > 0) - (right > 0) for left, right in halves(growths))

    def label(self, state: str | None, stacks: Stacks, rule: int = NO_RULE) -> RowLabel:
        """The label for this state and these stacks, with the heads where they are now."""
        blank = self._blank
        around = [(left[:1] or blank, *right[:2].ljust(2, blank)) for left, right in halves(stacks)]
        return RowLabel(state or "", self._heads, around, rule)


def machine_labels(machine: Automaton[Any], stacks: Stacks, each_rule: bool) -> Iterator[RowLabel]:
    """Labels that owe nothing to the net, for each rule or else for each step. The last one repeats."""
    execution, labeller = Execution(machine, stacks), Labeller(stacks, machine.blank)
    numbers = machine.rule_numbers
    while True:
        rule = execution.next_rule()
        yield labeller.label(execution.state, execution.tops(2), numbers.get(id(rule), NO_RULE))
        # Take one rule, or all the rules of one step. After the halt there are none.
        for taken in ([rule] if execution.step() else []) if each_rule else execution.take_step()[0]:
            if isinstance(taken, Rule):
                labeller.move(map(_MOVES.__getitem__, taken.moves))
            elif taken:
                labeller.grow([effect.growth for effect in taken.effects])


class ClipLabeller(Labeller):
    """Labels read from a clip net's activations. Blanks have digits too, so a move lengthens a stack.

    Memory modules have endless blanks, so there a move is seen as it happens. It pushes a symbol, which
    enters through one of the stack's neurons that take nothing from what the stack held before.
    """

    def __init__(self, net: Network, stacks: Stacks) -> None:
        """`_depths` has each stack's depth at the last tick that showed a state, and is empty before that.

        `_pushing_neurons` has, for each stack with a memory module, the neurons through which a push
        enters.
        """
        super().__init__(stacks, net.encoding.blank)
        self._net, self._depths = net, list[int]()
        self._pushing_neurons = [
            {neuron for neuron in neurons if net.rows[neuron].keys().isdisjoint([*neurons, module.pop])}
            for neurons, module in zip(net.stacks, net.memory.modules if net.memory else (), strict=False)
        ]

    def watch(self, x: Activations) -> None:
        """Take in a tick that shows no state."""
        if self._depths and self._net.memory:
            self.grow([not neurons.isdisjoint(x.numerators) for neurons in self._pushing_neurons])

    def read(self, x: Activations) -> RowLabel:
        """The label of a tick that shows a state. An empty right stack counts as holding one blank."""
        net = self._net
        # The symbols around a head are all in neurons, so any modules need not be decoded.
        state, stacks = net.read_step(x._replace(stored=((),) * len(net.stacks)) if net.memory else x)
        # A depth includes the symbols that the engine left out. The odd stacks are the right ones.
        depths = list(map(add, map(len, stacks), x.omitted or [0] * len(stacks)))
        depths[1::2] = (max(depth, 1) for depth in depths[1::2])
        if self._depths and not net.memory:
            self.grow([new - old for new, old in zip(depths, self._depths, strict=True)])
        self._depths = depths
        return self.label(state, stacks)
