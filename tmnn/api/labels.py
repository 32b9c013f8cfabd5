"""The labels of a recording: what the machine is doing at each step, and which neurons stand for each rule.

A step's label is its state, where the heads are, and the symbols around them. It comes from the machine if
there is one, and is otherwise decoded from the net. Rules are numbered from 0, in the machine's order; a
weight file holds none.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from tmnn.api.targets import Subject
from tmnn.clip.constructions.registers import Digits
from tmnn.clip.interface import Activations
from tmnn.clip.model import Network
from tmnn.clip.ports import Memory
from tmnn.diagnostics import printable
from tmnn.machine.automaton import Automaton, BaseRule, Execution
from tmnn.machine.pda import Pda
from tmnn.machine.translations import disjoint_cases, to_pda
from tmnn.machine.turing import Machine
from tmnn.model.tapes import Configuration, Stacks, halves

_MOVES = {"L": -1, "S": 0, "R": 1}

NO_RULE = -1

# After the `]` that ends its symbols, a rule's neuron may name where they come from, and may be a repeat.
_ENDING = re.compile(r"(\.from-[^\]]*)?(~\d+)?$")
# `Circuit.neuron` cuts the middle out of a long name, after this many characters.
_CUT_AT = 50


class Label(NamedTuple):
    """For each tape, the head's cell, and the symbols to its left, under it and to its right."""

    state: str
    heads: list[int]
    symbols: list[tuple[str, ...]]


class Labeller(ABC):
    """Follows one run. It gives the `next_label` at each step's first tick, and must `watch` the rest."""

    def watch(self, x: Activations) -> None:  # noqa: B027
        """Most labellers learn nothing from a tick within a step."""

    @abstractmethod
    def next_label(self, x: Activations) -> Label: ...


class MachineLabeller(Labeller):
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
        return MachineLabeller(subject, stacks)
    return MemoryLabeller(net, net.memory, stacks) if net.memory else NetLabeller(net, stacks)


def _first_heads(stacks: Stacks) -> list[int]:
    return list(map(len, stacks[::2]))


def _label(configuration: Configuration, heads: list[int], blank: str) -> Label:
    around = [(left[:1] or blank, *right[:2].ljust(2, blank)) for left, right in halves(configuration.stacks)]
    return Label(configuration.state or "", heads, around)


class RuleNumbers:
    """The position of each rule in its machine."""

    def __init__(self, machine: Machine | Pda) -> None:
        self._machine: Automaton[Any] = machine
        # Two rules may be equal, so they are told apart by identity.
        self._numbers = {id(rule): number for number, rule in enumerate(machine.rules)}

    def of(self, rule: BaseRule | None) -> int:
        return NO_RULE if rule is None else self._numbers[id(rule)]

    def fired(self, stacks: Stacks) -> Iterator[int]:
        """The rule of each step of a run. Once the machine has stopped, there is none for ever."""
        execution = Execution(self._machine, stacks)
        while True:
            yield self.of(execution.next_rule())
            execution.step()


def rules_of_neurons(machine: Machine | Pda, net: Network) -> list[int]:
    """For each neuron of the net that this machine compiles to, the rule that it stands for, if any.

    A rule's neuron is named for its state and its symbols, so it is found among the names that the machine's
    rules would get. If a name was cut so short that it fits several rules, it is given none.
    """
    if not any(role.kind == "rule" for role in net.roles):
        return [NO_RULE] * len(net.names)
    names = _names_of_rules(to_pda(machine), net)
    return [
        _rule_named(name, names[role.state]) if role.kind == "rule" and role.state is not None else NO_RULE
        for name, role in zip(net.names, net.roles, strict=True)
    ]


def _names_of_rules(pda: Pda, net: Network) -> dict[str, dict[str, int]]:
    """For each state, the name of each piece of each of its rules, with the number of that rule."""
    assert net.readout
    digits, numbers, held = Digits(pda.alphabet), RuleNumbers(pda), sorted(net.readout.held)
    names: dict[str, dict[str, int]] = {}
    for state, cases in disjoint_cases(pda).items():
        names[state] = {}
        for case in cases:
            name = printable(f"rule.{state}[{digits.describe([case.reads[stack] for stack in held])}]")
            names[state][name] = numbers.of(pda.rule_for(state, tuple(map(min, case.reads))))
    return names


def _rule_named(name: str, numbers: dict[str, int]) -> int:
    if (whole := _ENDING.sub("", name, count=1)) in numbers:
        return numbers[whole]
    start, end = name[:_CUT_AT], _ENDING.sub("", name[_CUT_AT + 1 :], count=1)
    # If the ending has taken all of what follows the cut, only the start is left to go by.
    end = end if end.endswith("]") else ""
    fitting = {number for full, number in numbers.items() if full.startswith(start) and full.endswith(end)}
    return fitting.pop() if len(fitting) == 1 else NO_RULE
