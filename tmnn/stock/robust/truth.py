"""The ground truth of a robust net: what its neurons are for, what they do in a run, and its rules.

Each neuron is a bit, which is on if its hidden value is positive, and a *tick* updates them all. The `layout`
(see `layout.py`) gives the neurons that a run reads: `step`, which is on as a step of the machine begins, the
`states`, the `halts`, and the `holders`, which are [register, cell, bit, slot]. A *register* is the cells of
one stack, or of one tape, which is stored as a *ring* that turns under the head at cell 0. A cell holds a
binary *code*: `FRESH` = 0 if it is not in use, and from `BLANK` = 1 on for the symbols. A bit is set if one
of its *slots* is on. A *stream* is a net without registers, which reads each symbol as it arrives on its
input *line*, and has one cell for the symbol last written. `building` gives the neurons their names.
`weights.tick(x, line)` is the state that follows x with that input line on, or with none for None, and
`layout.held(on)` decodes the neurons that are on into a code for each [register, cell].

A `Response` (see `model/dissection.py`) is what the net does in one step: a verdict, an `UndecodableError`,
or a pair of the actions and the next state. An action is one register's (move, written, pushed).
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from tmnn.clip.roles import Role, RoleKind
from tmnn.diagnostics import printable
from tmnn.model.dissection import Probe, Response, Watched
from tmnn.model.tapes import Stacks, UndecodableError
from tmnn.stock.cells import CANDIDATE, GAIN, Bits, CellState, Weights
from tmnn.stock.robust.layout import BLANK, FRESH, NO_NEURON, TICKS_PER_STEP, BitLayout
from tmnn.stock.robust.running import hidden_states

# The kinds that a word of a name tells: its first, or that after the name of a register.
_KINDS: dict[str, RoleKind] = {"rule": "rule", "stop": "stopping", "next": "entering", "read": "read"}
_KINDS |= {"written": "write", "pushed": "write", "move": "move", "pointer": "load", "loading": "load"}


def roles_of(layout: BitLayout) -> tuple[Role, ...]:
    """Each neuron's role. The layout tells it for those that a run reads, and the name for the others."""
    # A role names a stack by its number. Tape t is the stacks 2t and 2t + 1, and goes by the second.
    stacks = [at if layout.memory == "stacks" else 2 * at + 1 for at in range(len(layout.holders))]
    # `layout.cells` is None for a stream, whose one cell is only the symbol last written.
    of_register = dict(zip(_registers(layout), stacks, strict=True)) if layout.cells else {}
    # Names spell states and symbols in their printable forms, and these map those back.
    states, symbols = ({printable(one): one for one in each} for each in (layout.states, layout.alphabet))

    def role(name: str) -> Role:
        """The role that a name suggests, such as `next.STATE`, `rule.STATE.READS` or `tape1.read.SYMBOL`."""
        # A name that was taken has `~2` or the like added to it.
        first, _, rest = re.sub(r"~\d+$", "", name).partition(".")
        if (stack := of_register.get(first)) is not None:
            first, _, rest = rest.partition(".")
            symbol = symbols.get(rest) if first == "read" else None
            return Role(_KINDS.get(first, "control"), stack, symbol=symbol)
        # In `rule.STATE.READS` both parts may have dots, so each dot is tried as the state's end, last first.
        ends = [at for at, each in enumerate(rest) if each == "."] if first in ("rule", "stop") else []
        named = [rest] if first in ("next", "ready") else [rest[:end] for end in reversed(ends)]
        return Role(_KINDS.get(first, "control"), state=next(filter(None, map(states.get, named)), None))

    roles = dict(enumerate(map(role, layout.names)))
    for stack, holders in zip(stacks, layout.holders, strict=True):
        kind: RoleKind = "stack" if layout.cells else "write"
        roles |= dict.fromkeys(holders[holders != NO_NEURON].tolist(), Role(kind, stack))
    roles |= {neuron: Role("state", state=state) for state, neuron in layout.states.items()}
    roles |= {halt.neuron: Role("halt", state=halt.state) for halt in layout.halts}
    return tuple(roles.values())


def _registers(layout: BitLayout) -> list[str]:
    """The first word in the names of each register's neurons."""
    return [layout.names[neuron].partition(".")[0] for neuron in layout.holders[:, 0, 0, 0]]


def ablated(weights: Weights, held: Collection[int]) -> Weights:
    """A copy of the weights in which the `held` neurons stay off, which is a negative hidden value.

    A parameter has a block of rows for the candidate and for each gate. The held neurons' rows become 0 in
    all of them. Then the last parameter, `bias_hh`, makes their candidates negative, and holds each gate open
    (its role is +1) or shut (−1) as usual.
    """
    arrays = [array.copy() for array in weights.state_dict.values()]
    for block, role in enumerate(weights.cell.blocks):
        rows = [block * weights.neurons + neuron for neuron in held]
        for array in arrays:
            array[rows] = 0
        arrays[-1][rows] = -GAIN if role == CANDIDATE else 2 * GAIN * role
    return Weights(weights.cell, *arrays)


def watch(weights: Weights, layout: BitLayout, stacks: Stacks, ticks: int) -> Watched:
    """The hidden values at the first ticks of a run, and each head's place at each of them.

    A head's place is the sum of its moves so far. A stream moves right at each step, unless its neuron
    `stayed` is on. The run starts from `stacks`, and both arrays have a row for each of the `ticks`.
    """
    hidden = np.fromiter(hidden_states(weights, layout, stacks), (float, weights.neurons), ticks)
    on, names = hidden > 0, np.array(layout.names)
    if layout.memory == "stream":
        moves = [on[:, layout.step] > on[:, layout.stayed]]
    else:
        # For each register, this is 1 at the neuron of its move R, -1 at that of L, and otherwise 0.
        signs = [(names == f"{each}.move.R") * 1 - (names == f"{each}.move.L") for each in _registers(layout)]
        moves = [on[:, sign != 0] @ sign[sign != 0] for sign in signs]
    return Watched(hidden, np.cumsum(moves, axis=1).T, {})


def probe(weights: Weights, layout: BitLayout) -> Probe:
    """A function that, given a state, yields each choice of symbols under the heads with the net's response.

    It sets the neurons as a step would begin, ticks through that step, and decodes the writes and moves from
    the cells. A stream's state cannot be set like that, so its table comes from running it.
    """
    if layout.memory == "stream":
        table = _stream_table(weights, layout)
        return lambda state: table[state].items()
    registers, size, bits, _ = layout.holders.shape
    # Below a stack's top all is fresh, so the used cells show how it has grown. A ring is all used, so that
    # no cell is freed, and its last cell is marked, so that it shows which way it has turned.
    # The mark is the code after the blank, or the blank itself if the alphabet has nothing else.
    rest = [BLANK] * (size - 2) + [min(BLANK + 1, len(layout.alphabet))]
    codes = np.array([[FRESH, *(rest if layout.memory == "rings" else [FRESH] * len(rest))]] * registers)

    def action(cells: list[int]) -> tuple[str, int, int]:
        """From a register's codes after the step: its move, and the codes that were written and pushed."""
        if layout.memory == "stacks":
            # Two used cells mean a push, one a stay, and none a pop.
            return ("L", cells[1], cells[0]) if cells[1] else ("S" if cells[0] else "R", cells[0], FRESH)
        # Turn the ring back by each possible move, until the cells other than the head's are as they were.
        for move, turn in [("S", 0), ("R", -1), ("L", 1)]:
            if (cells[turn:] + cells[:turn])[1:] == rest:
                return move, cells[turn], FRESH
        raise UndecodableError("a step changes a cell that is not under a head")

    def respond(state: str) -> Iterator[tuple[Sequence[str], Response]]:
        """A step begins with `step`, the state's neuron and each set bit's first slot on, and no other."""
        for symbols in product(layout.alphabet, repeat=registers):
            on = np.zeros(weights.neurons, bool)
            on[[layout.step, layout.states[state]]] = True
            codes[:, 0] = layout.codes("".join(symbols))
            on[layout.holders[..., 0]] = codes[..., None] >> np.arange(bits) & 1
            # A bit is a hidden value of ±level, and in an LSTM also a cell value of ±1.
            x = CellState((2.0 * on - 1) * weights.cell.level, 2.0 * on - 1)
            for _ in range(TICKS_PER_STEP):
                x = weights.tick(x, None)
            try:
                yield symbols, _response(layout, x.h > 0, map(action, layout.held(x.h > 0).tolist()))
            except UndecodableError as fault:
                yield symbols, fault

    return respond


def _stream_table(weights: Weights, layout: BitLayout) -> dict[str, dict[Sequence[str], Response]]:
    """For each state of a stream that can be reached, its response to each symbol.

    A stream's state is held by the neuron of whichever rule led to it, so it is found by feeding words in.
    The search is breadth first: `pending` has hidden states, and grows while the loop goes through it.
    """
    table: dict[str, dict[Sequence[str], Response]] = defaultdict(dict)

    def shown(x: CellState) -> Response:
        """The response to the line that led to the hidden state `x`. It shows one tick after `x`."""
        on = weights.tick(x, None).h > 0
        try:
            return _response(layout, on, [("S" if on[layout.stayed] else "R", layout.held(on).item(), FRESH)])
        except UndecodableError as fault:
            return fault

    # A run begins with one tick on `start_line`, an input line that stands for no symbol.
    pending, entered = [weights.tick(weights.zeros(), layout.start_line)], set()
    for x in pending:
        # A response that is no tuple is a verdict or an error, and no step follows it.
        if not isinstance(step := shown(x), tuple):
            continue
        ((move, written, _),), state = step
        if move == "S":
            # The lines are now ahead of the head, so only the symbol that was just written can be read.
            table[state].setdefault(written or "", shown(weights.tick(x, None)))
        elif state not in entered:
            entered.add(state)
            pending += (after := [weights.tick(x, line) for line in range(len(layout.alphabet))])
            table[state] |= zip(layout.alphabet, map(shown, after), strict=True)
    return table


def _response(layout: BitLayout, on: Bits, actions: Iterable[tuple[str, int, int]]) -> Response:
    """The response that the neurons `on` show at the end of a step.

    It is a verdict if a halt neuron is on. Otherwise it is the `actions`, with their codes turned into
    symbols, and the next state. `actions` may be lazy, and is not read after a halt, where decoding it could
    fail.
    """
    if halts := layout.halts_on(on):
        return halts[0].verdict
    states = [state for state, neuron in layout.states.items() if on[neuron]]
    if not on[layout.step] or len(states) != 1:
        raise UndecodableError("the net neither halts nor begins a step in one state")
    # This is indexed by code. That of a fresh cell, 0, means that there is no symbol.
    symbols = (None, *layout.alphabet)
    try:
        return [(move, symbols[written], symbols[pushed]) for move, written, pushed in actions], states[0]
    except IndexError:
        raise UndecodableError("a cell holds the code of no symbol") from None
