"""The table of a model that computes in floats, found by trying it in each state on every reading.

Its rules cannot be derived from its weights by exact algebra, as a clip net's are. But it has few states and
symbols, and one step shows what it does on each.

A *reading* is a choice of the symbols under the heads. The table has, for each state, its *pieces*: parts of
rules, with the symbols that they read, a rewrite for each stack, and what comes next (see `pieces`). A model
is `on_stacks` if it runs a PDA. Otherwise tape t is the stacks 2t, left of the head, and 2t + 1. It
`spells_writes` if it tells keeping a symbol from writing the same one again.
"""

from collections.abc import Iterator, Sequence

from tmnn import limits
from tmnn.clip.decompiling.exploring import Fault, FoundState, Table
from tmnn.clip.decompiling.pieces import Piece, merged, piece
from tmnn.kernel.transitions import Numbering, Place, Rewrite, SymbolOrPlace
from tmnn.model.advice import Advice, advice_stack
from tmnn.model.dissection import Actions, Dissectable, Response
from tmnn.model.tapes import Halt, UndecodableError


def probed(net: Dissectable) -> Table:
    """What the model does in the states that it can reach. It raises if not even the first step begins."""
    # A run on empty stacks shows the start state, and any advice: a fixed tape that the weights hold.
    # `rule_by_rule` makes every rule count as a step, and `seek(0, 0)` runs to where step 0 begins.
    run, numbering = net.rule_by_rule().start(("",) * 2 * net.tapes), Numbering(net.alphabet)
    if not run.seek(0, 0):
        raise UndecodableError("the first step never begins")
    start, stacks = run.configuration()
    advice = Advice(net.advice_tape, stacks[advice_stack(net.advice_tape)]) if net.advice_tape else None
    table = Table({}, numbering, advice, on_stacks=net.on_stacks, spells_writes=net.spells_writes)

    def may_copy(place: Place, stack: int, is_lowest: bool) -> bool:
        """Whether pieces may be merged by pushing a copy of `place` on `stack`, as its lowest push or not.

        So "read a, push a" and "read b, push b" may become one piece. A Turing machine copies only within a
        tape. If the model spells its writes, writing the symbol that was read must not become keeping it,
        which on a PDA is a lowest push of the stack's own top. The first tape is the exception, as all its
        writes are spelled.
        """
        if net.on_stacks:
            return not (net.spells_writes and is_lowest and place.stack == stack)
        return place.stack // 2 == stack // 2 and not (net.spells_writes and stack // 2)

    # The states are visited breadth first: `pending` grows while the loop goes over it.
    probe, pending, seen = net.probe(), [start or ""], {start}
    for state in pending:
        # A reading has a symbol for each tape, or two on a PDA, which reads both of a tape's stacks.
        limits.PROBED_CASES.enforce(len(pending) * len(net.alphabet) ** (net.tapes * (1 + net.on_stacks)))
        # `probe` yields each reading with the model's response to it. `merged` joins pieces that act alike,
        # and `table.anything` is the set of all symbols.
        found = (_piece(table, state, *each) for each in probe(state))
        table.states[state] = FoundState(state, pieces := merged(found, table.anything, may_copy))
        # A piece's `next` is a state's name, or else a `Halt` or a `Fault`, which leads nowhere.
        following = dict.fromkeys(each.next for each in pieces)
        pending += [each for each in following if isinstance(each, str) and each not in seen]
        seen.update(pending[len(seen) :])
    return table


def _piece(table: Table, state: str, symbols: Sequence[str], response: Response) -> Piece:
    """The piece for one reading. `symbols` has the top of each stack, or of each tape's right stack."""
    # A tape is two stacks, and only its right one, which has an odd number, is read.
    stacks = range(len(symbols) * (2 - table.on_stacks))
    read = zip(stacks if table.on_stacks else stacks[1::2], symbols, strict=True)
    conditions = frozenset((Place(stack, 0), frozenset([table.numbering.numbers[s]])) for stack, s in read)
    # `piece` gets no conditions, `{}`, since it would turn keeping a known symbol into writing it. A response
    # is a pair of the actions and the next state, or a verdict as a string, or else an error.
    if isinstance(response, tuple):
        found = piece({}, _rewrites(table, response[0]), response[1])
    else:
        # No neuron signals this halt, so it gets the number -1.
        ending = Halt(-1, state, response) if isinstance(response, str) else Fault(str(response))
        found = piece({}, [Rewrite() for _ in stacks], ending)
    return found._replace(conditions=conditions)


def _rewrites(table: Table, actions: Actions) -> Iterator[Rewrite]:
    """What these actions do to each stack. Each pops its top, and then pushes two items, one or none.

    There is an action for each tape, or each stack of a PDA: a move, the symbol written (None keeps it), and
    what a PDA's stack pushes on L. Pushes are listed top first, and the move's index says how many of the two
    are left off. So a PDA's stack or a tape's right stack grows on L, and a tape's left stack on R.
    """

    def item(symbol: str | None, stack: int) -> SymbolOrPlace:
        return Place(stack, 0) if symbol is None else table.numbering.numbers[symbol]

    for column, (move, written, pushed) in enumerate(actions):
        if table.on_stacks:
            yield Rewrite(1, (item(pushed, column), item(written, column))["LSR".index(move) :])
        else:
            left, cell = Place(2 * column, 0), item(written, 2 * column + 1)
            yield Rewrite(1, (cell, left)["RSL".index(move) :])
            yield Rewrite(1, (left, cell)["LSR".index(move) :])
