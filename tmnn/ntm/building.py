"""A one-tape machine as the weights of a feed-forward NTM with one head.

The head moves before it writes. So a step writes the row that it arrives on: the new state, that cell's
symbol as the last row had it for a neighbour, and the symbol just written as the neighbour behind.

Each unit of the controller is an AND over the row last read. Every logit is so large that tanh, the sigmoid
and the softmax give exactly 0 or 1 in float32. Addressing by content is gated off.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tmnn.diagnostics import TmnnError
from tmnn.machine.pda import Pda
from tmnn.machine.turing import Machine
from tmnn.ntm.cell import SHIFTS, Config, Parameters
from tmnn.ntm.compiled import APPLIED, COLLIDED, CompiledNtm, Fields, config_for

CELLS = 1024

_SATURATED = 20  # tanh gives exactly 1 here, and the sigmoid at twice this
_SHIFT_GAP = 200  # exp gives exactly 0 this far down
_SHARPNESS = 9
_MOVES = {"L": -1, "S": 0, "R": 1}


class Unit(NamedTuple):
    """An AND unit of the controller. It is on if `sum(weights * row) == needed`, the most that sum can be.

    While on, it has the write head `erase` and `add` those places of a row, and shift by `move` if that is
    set.
    """

    weights: dict[int, int]
    needed: int
    add: list[int]
    erase: list[int]
    move: int | None = None


def compile_ntm(machine: Machine | Pda, cells: int = CELLS) -> CompiledNtm:
    """An NTM that runs this machine, with a row of memory for each of `cells` cells of tape."""
    if not isinstance(machine, Machine) or machine.tapes > 1:
        raise TmnnError("the target `ntm` takes a Turing machine with one tape", "use --target realtime")
    states, symbols = len(machine.states), len(machine.alphabet)
    config, units = config_for(states, symbols, 1, cells), []
    for unit in _units(machine, Fields.of(states, symbols)):
        units.append(unit)
        config = config_for(states, symbols, len(units), cells)  # as they come, to refuse a huge one early
    verdicts = {state: machine.verdict(state) for state in machine.states}
    parameters, default = _parameters(config, units), (machine.default_input, machine.default_head)
    return CompiledNtm(config, parameters, cells, verdicts, machine.start, machine.alphabet, *default)


def _units(machine: Machine, row: Fields) -> Iterator[Unit]:
    """A unit for each state and symbol with a rule, and units that fetch the next cell's symbol."""
    numbers = {state: number for number, state in enumerate(machine.states)}
    symbols = range(len(machine.alphabet))
    # For each move: the field of the new row that faces the cell just left, and the field of the old row
    # that holds the cell moved to.
    behind, ahead = {-1: row.right, 0: row.own, 1: row.left}, {-1: row.left, 1: row.right}
    for state, number in numbers.items():
        # For each move, this lists the places in a row of the symbols on which this state makes it.
        moving = defaultdict(list)
        for read, symbol in enumerate(machine.alphabet):
            if rule := machine.rule_for(state, (symbol,)):
                move, written = _MOVES[rule.moves[0]], machine.alphabet.index(rule.writes[0] or symbol)
                # The state and the own symbol lie before `row.left`. They and the neighbour behind are
                # erased.
                erase = [*range(row.left), *(behind[move] + each for each in symbols)]
                add = [numbers[rule.next], behind[move] + written]
                yield Unit({number: 1, row.own + read: 1}, 2, add, erase, move)
                moving[move].append(row.own + read)
        for move, field in ahead.items():
            if moving[move]:
                # The neighbour's symbol becomes the new row's own. With no neighbour, it is a new blank cell.
                moves_there = dict.fromkeys([number, *moving[move]], 1)
                yield from (
                    Unit(moves_there | {field + each: 1}, 3, [row.own + each], []) for each in symbols
                )
                yield Unit(moves_there | {field + each: -1 for each in symbols}, 2, [row.own, row.visits], [])


def _parameters(config: Config, units: list[Unit]) -> Parameters:
    """Turn the units into the NTM's three layers: controller, heads and output."""
    parameters = {name: np.zeros(shape, np.float32) for name, shape in config.shapes.items()}
    # What each unit adds to the logits while it is on, and the logits while none is.
    active = {name: np.zeros((config.units, size)) for name, (_, size) in config.controls.items()}
    idle = {name: np.zeros(size) for name, (_, size) in config.controls.items()}
    idle["gate"][:] = idle["erase"][:] = -2 * _SATURATED
    idle["shift"][SHIFTS.index(0)] = _SHIFT_GAP
    idle["sharpness"][:] = _SHARPNESS
    # This is what each unit adds to the logit of the output APPLIED. Only the units of rules move the
    # head.
    applied = np.zeros(config.units)
    for number, unit in enumerate(units):
        for source, weight in unit.weights.items():
            parameters["controller.weight"][source, number] = 2 * _SATURATED * weight
        # The unit's input is then `_SATURATED` if the sum is `needed`, and at most -`_SATURATED` if not.
        parameters["controller.bias"][number] = _SATURATED * (1 - 2 * unit.needed)
        active["add"][number, unit.add] = _SATURATED
        active["erase"][number, unit.erase] = 4 * _SATURATED
        if unit.move is not None:
            active["shift"][number, SHIFTS.index(unit.move)] = 2 * _SHIFT_GAP
            applied[number] = 2 * _SATURATED

    # A unit is -1 or 1, so "on" is half of it, plus a half.
    head_weights = np.concatenate(list(active.values()), axis=1) / 2
    parameters["heads.weight"][:] = head_weights
    parameters["heads.bias"][:] = np.concatenate(list(idle.values())) + head_weights.sum(axis=0)
    parameters["output.weight"][: config.units, APPLIED] = applied / 2
    parameters["output.bias"][APPLIED] = applied.sum() / 2 - _SATURATED
    parameters["output.weight"][-1, COLLIDED] = 2 * _SATURATED  # the count of visits, in the row just read
    parameters["output.bias"][COLLIDED] = -3 * _SATURATED
    return parameters
