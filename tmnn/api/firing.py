"""Which of a machine's rules fires at each step, and which neurons stand for each rule.

A weight file holds no rules, so all of this needs the machine. Rules are numbered from 0, in its order.
"""

import re
from collections.abc import Iterator
from typing import Any

from tmnn.diagnostics import printable
from tmnn.levels.automaton import Automaton, BaseRule, Execution
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import Stacks
from tmnn.lowering.disjoint import disjoint_cases
from tmnn.lowering.symbols import Digits
from tmnn.lowering.to_pda import to_pda

NO_RULE = -1

# After the `]` that ends its symbols, a rule's neuron may name where they come from, and may be a repeat.
_ENDING = re.compile(r"(\.from-[^\]]*)?(~\d+)?$")
# `Circuit.neuron` cuts the middle out of a long name, after this many characters.
_CUT_AT = 50


class RuleNumbers:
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
