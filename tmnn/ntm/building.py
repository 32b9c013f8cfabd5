"""A one-tape machine as the weights of a feed-forward NTM with one head.

The memory has a *row* for each cell of the tape (see `compiled`). A row has one-hot *fields* for the `state`,
for the cell's `own` symbol, and for the symbols of its `left` and `right` neighbours, and a count of
`visits`. `Fields` gives their *places* in the row: `row.own["a"]` is the index that is 1 if the cell holds an
a.

The head moves before it writes. So a step writes the row that it arrives on: the new state, that cell's
symbol as the last row had it for a neighbour, and the symbol just written as the neighbour behind.

Each unit of the controller is an AND over the row last read. Every logit is so large that tanh, the sigmoid
and the softmax give exactly 0 or 1 in float32. Addressing by content is gated off.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tmnn.diagnostics import TmnnError
from tmnn.machine.machine import AnyMachine, Machine
from tmnn.model.tapes import OFFSETS
from tmnn.ntm.cell import SHIFTS, Config, Parameters, named_controls
from tmnn.ntm.compiled import APPLIED, COLLIDED, CompiledNtm, Fields

CELLS = 1024

_SATURATED = 20  # tanh gives exactly 1 here, and the sigmoid at twice this
_SHIFT_GAP = 200  # exp gives exactly 0 this far down
_SHARPNESS = 9  # the head's weighting is raised to 1 + softplus of this, which keeps it on one row


class Unit(NamedTuple):
    """An AND unit of the controller. It is on if `sum(weights * row) == needed`, the most that sum can be.

    While on, it has the head `erase` and `add` those places of a row. The unit of a rule also has a `move`.
    """

    weights: dict[int, int]
    needed: int
    add: list[int]
    erase: list[int]
    move: str | None = None


def compile_ntm(machine: AnyMachine, cells: int = CELLS) -> CompiledNtm:
    """An NTM that runs this machine, with a row of memory for each of `cells` cells of tape."""
    if not isinstance(machine, Machine) or machine.tapes > 1:
        raise TmnnError("the target `ntm` takes a Turing machine with one tape", "use --target realtime")
    row, units = Fields(machine.states, machine.alphabet), list[Unit]()
    for state in machine.states:
        units += _units(machine, state, row)
        # This gives the NTM's sizes, or raises if they are too large. In the loop, it does so early.
        config = row.config(len(units), cells)
    verdicts = {state: machine.verdict(state) for state in machine.states}
    parameters, default = _parameters(config, units), (machine.default_input, machine.default_head)
    return CompiledNtm(config, parameters, cells, verdicts, machine.start, machine.alphabet, *default)


def _units(machine: Machine, state: str, row: Fields) -> Iterator[Unit]:
    """For one state, a unit for each symbol with a rule, and units that fetch the next cell's symbol."""
    rules = {read: rule for read in machine.alphabet if (rule := machine.rule_for(state, (read,)))}
    for read, rule in rules.items():
        # This is the field of the new row that faces the cell just left.
        behind = {"L": row.right, "S": row.own, "R": row.left}[rule.moves[0]]
        # A write of None keeps the symbol that was read.
        add = [row.state[rule.next], behind[rule.writes[0] or read]]
        erase = [*row.state.values(), *row.own.values(), *behind.values()]
        # The unit is on in this state with this symbol under the head.
        yield Unit({row.state[state]: 1, row.own[read]: 1}, 2, add, erase, rule.moves[0])
    # `ahead` is the field of the old row that holds the cell moved to.
    for move, ahead in [("L", row.left), ("R", row.right)]:
        if moving := [row.own[read] for read, rule in rules.items() if rule.moves[0] == move]:
            # The neighbour's symbol becomes the new row's own. With no neighbour, it is a new blank cell,
            # which counts a visit. `moves_there` sums to 2 in this state on any symbol whose rule moves that
            # way.
            moves_there, blank = dict.fromkeys([row.state[state], *moving], 1), row.own[machine.blank]
            yield from (Unit(moves_there | {ahead[symbol]: 1}, 3, [row.own[symbol]], []) for symbol in ahead)
            yield Unit(moves_there | dict.fromkeys(ahead.values(), -1), 2, [blank, row.visits], [])


def _parameters(config: Config, units: list[Unit]) -> Parameters:
    """Turn the units into the NTM's three layers: controller, heads and output.

    `active` and `idle` are views of the weight and the bias of the heads' layer, by the control that they
    set. They are indexed as [unit, head, place] and [head, place]. The output `APPLIED` is positive if a
    rule's unit is on, and `COLLIDED` if the row just read has two visits, as the tape's ends have then met.
    """
    parameters = {name: np.zeros(shape, np.float32) for name, shape in config.shapes.items()}
    # At first a weight is what its unit adds to a logit while on, and a bias is the logit while none is.
    active, idle = (named_controls(config, parameters[name]) for name in ("heads.weight", "heads.bias"))
    # While no unit is on, the head ignores content, erases nothing and stays where it is.
    idle["gate"][:] = idle["erase"][:] = -2 * _SATURATED
    idle["shift"][0, SHIFTS.index(0)] = _SHIFT_GAP
    idle["sharpness"][:] = _SHARPNESS
    # The output layer reads the units and then the row. COLLIDED's logit is (2·visits - 3)·`_SATURATED`.
    parameters["output.bias"][[APPLIED, COLLIDED]] = -_SATURATED, -3 * _SATURATED
    parameters["output.weight"][-1, COLLIDED] = 2 * _SATURATED  # the count of visits, in the row just read
    for number, unit in enumerate(units):
        for source, weight in unit.weights.items():
            parameters["controller.weight"][source, number] = 2 * _SATURATED * weight
        # The unit's input is then `_SATURATED` if the sum is `needed`, and at most -`_SATURATED` if not.
        parameters["controller.bias"][number] = _SATURATED * (1 - 2 * unit.needed)
        active["add"][number, 0, unit.add] = _SATURATED
        active["erase"][number, 0, unit.erase] = 4 * _SATURATED
        if unit.move:
            active["shift"][number, 0, SHIFTS.index(OFFSETS[unit.move])] = 2 * _SHIFT_GAP
            parameters["output.weight"][number, APPLIED] = 2 * _SATURATED
    # So far a unit counted as 0 or 1, but tanh gives u = -1 or 1. Since "on" is u/2 + 1/2, each weight is
    # halved, and the other half goes into the bias.
    for layer in ("heads", "output"):
        parameters[f"{layer}.weight"][: config.units] /= 2
        parameters[f"{layer}.bias"] += parameters[f"{layer}.weight"][: config.units].sum(axis=0)
    return parameters
