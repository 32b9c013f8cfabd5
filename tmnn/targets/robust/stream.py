"""A machine that never moves left is a finite automaton with output, and needs no cells.

It has a neuron for each case of its rules, which comes on when the last such neuron led to its state and the
input line shows one of its symbols (Omlin and Giles, 1996). A tick later, other neurons show the state
reached and the symbol written. The input cannot wait, so the head may stay in place only for a last step.
"""

from tmnn.levels.machine import Machine, Rule
from tmnn.lowering.circuit import Linear, sums, total
from tmnn.targets.robust.cells import Weights
from tmnn.targets.robust.layout import BitLayout
from tmnn.targets.robust.wiring import BitWiring, cases_of


def can_stream(machine: Machine) -> bool:
    def is_last(rule: Rule) -> bool:
        left_behind = rule.writes[0] or rule.reads[0].within(frozenset(machine.alphabet))
        return not any(machine.rule_for(rule.next, (symbol,)) for symbol in left_behind)

    return machine.tapes == 1 and all(
        rule.moves == ("R",) or (rule.moves == ("S",) and is_last(rule)) for rule in machine.rules
    )


def to_stream(machine: Machine) -> tuple[Weights, BitLayout]:
    net = BitWiring(machine)
    # Past the end of the word no line is on, and that reads as a blank.
    shown = {symbol: line for symbol, line in net.lines.items() if symbol != machine.blank}
    shown[machine.blank] = 1 - total(shown.values())

    begin = net.neuron("begin", initial=1)
    cases = [(case, net.neuron(net.case_name(case))) for case in cases_of(machine, 1)]
    rules: list[tuple[Rule, Linear]] = [(case.rule, neuron) for case, neuron in cases if case.rule]
    moved = sums([(machine.start, begin), *((r.next, neuron) for r, neuron in rules if r.moves == ("R",))])
    stayed = sums((rule.next, neuron) for rule, neuron in rules if rule.moves == ("S",))
    for case, neuron in cases:
        applies = moved[case.state] + total(shown[symbol] for symbol in sorted(case.reads[0])) - 1
        net.define(neuron, applies if case.rule else applies + 2 * stayed[case.state])

    writing = sums((symbol, neuron) for rule, neuron in rules for symbol in rule.written())
    keeping = total(neuron for rule, neuron in rules if rule.writes == (None,))
    cell = []
    for bit in net.bits:
        written = net.neuron(f"written.bit{bit}.put", net.with_bit(writing, bit))
        if keeping:
            seen = net.neuron(f"read.bit{bit}", net.with_bit(shown, bit))
            written += net.neuron(f"written.bit{bit}.kept", keeping + seen - 1)
        cell.append(written)

    return net.finished(
        "stream",
        {state: net.neuron(f"state.{state}", moved[state] + stayed[state]) for state in machine.states},
        net.halts(sums((case.state, neuron) for case, neuron in cases if not case.rule)),
        [[cell]],
        step=net.neuron("step", begin + total(neuron for _, neuron in rules)),
        stayed=net.neuron("stayed", total(stayed.values())),
    )
