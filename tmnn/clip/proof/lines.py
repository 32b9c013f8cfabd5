"""The input and output lines are further cases of the induction, of one tick each.

*Lines* carry a word into the net and the tape out of it, a symbol a tick (see `clip.ports`). Activations are
functions of *slots*, the unknowns of the proof (see `functions`). A slot is a *string* of symbols, a *pick*
of one symbol, or a *share*, one of some numbers that add up to at most 1. A *mask* is a function that is 0 or
1, and a *case* has the activations wherever its mask is 1. `NewSlot(value, way)` gives a slot's value and the
number of its top symbol after a tick, in terms of the slots before. A *body* is the slot of one of the
machine's stacks.

`Placeholder(slot, depth)` is the symbol that lies so deep in a slot. `algebra.sum` adds up pairs of a weight
and a function. `algebra.branch(slot, functions)` is the function whose index is the slot's *way*: the number
of its top symbol, or one past the last if it is empty. `network.pooled` adds up the activations of neurons
whose outgoing weights are the same, and keeps the sum in the first, their *leader*. No later tick changes.

**Input.** After a word of n symbols, the `hand` has the last, `read` is the value of those before it, and
`place` is shrink^(n-1), where `shrink` is the factor by which a push scales a stack's value. No n symbols
have a value above 1 - shrink^n, so `read` and `place` are shares. There are two cases: before any symbol, and
after some. From each, a further symbol must lead to the second, and the end of the input must lead to the
case of loading, with the word on the first tape.

**Output.** From the halt on, the net must keep time with the little program in `_next`. That takes copies of
the first tape's stacks, and makes three passes: `joining` moves the right onto the left; `returning` moves
all that back, after `trimming the end` has dropped the blanks that come first; `writing` shows each symbol,
after `trimming the start` has done the same. So it shows the tape without the blanks at its ends.
A phase that repeats takes a symbol off a string each time, so the program reaches `done`, and stays there.
"""

from collections.abc import Iterable, Mapping

from tmnn.clip.network import ClipNet
from tmnn.clip.proof.cases import Cases, LinesCase, NewSlot, NewSlots
from tmnn.clip.proof.functions import Function
from tmnn.clip.proof.guesses import OutputGuesser, guess_loaded, guess_reading
from tmnn.clip.proof.symbolic import Items, Placeholder, SymbolicNet, Vector, body_slot
from tmnn.diagnostics import quoted
from tmnn.machine.machine import AnyMachine

_INPUT_PHASES = "before the input", "reading"
_LEFT, _RIGHT = 0, 1
# What can be on top of a slot, as far as the program cares.
_WRITTEN, _BLANK, _EMPTY = range(3)


class SymbolicLines:
    """Makes and checks the cases of the lines.

    `signals` are the neurons that mark a step or halt. `initial` has the activations, apart from the stacks,
    that the case of loading starts from.
    """

    def __init__(
        self, machine: AnyMachine, net: ClipNet, network: SymbolicNet, cases: Cases, signals: set[int]
    ) -> None:
        """Add the slots that the lines need, and make the two cases of the input (see the module)."""
        assert net.lines
        algebra, tapes = cases.algebra, cases.tapes
        self._net, self._lines, self._alphabet, self._signals = net, net.lines, machine.alphabet, signals
        self._algebra, self._tapes, self._network, self._cases = algebra, tapes, network, cases
        # `_left` and `_right` are the output's copies of the first tape's stacks.
        # `heads[stack]` has the value of each symbol alone on that stack.
        self._left = algebra.new_string(tapes.heads[_LEFT])
        self._right = algebra.new_string(tapes.heads[_RIGHT])
        # `_hand` is the symbol last read or popped, and `_arriving` is the one now on the input lines.
        self._hand = algebra.new_pick(tapes.heads[_RIGHT])
        self._arriving = algebra.new_pick(tapes.heads[_RIGHT])
        self._read, self._place = algebra.new_share(), algebra.new_share()
        self._guesser = OutputGuesser(net, network.leader, algebra, [self._left, self._right])

        # The lines are inputs, numbered on from the neurons. `_driven` has what they carry while a symbol
        # arrives: the first is 1, and so is that symbol's own line. Only `relevant` lines and neurons are
        # kept, which are those that the checked neurons depend on.
        data = [tapes.is_symbol(Placeholder(self._arriving, 0), symbol) for symbol in net.lines.symbols]
        carried = enumerate([algebra.one, *data], len(net.names))
        self._driven = {line: on for line, on in carried if line in network.relevant}
        start = {n: algebra.constant(net.initial[n]) for n in net.initially_active if n in network.relevant}
        # These two are guesses, which `_settle_input` checks.
        slots = self._hand, self._arriving, self._read, self._place
        self._reading = guess_reading(net, network, algebra, start, self._driven, slots)
        self.initial = guess_loaded(net, network, algebra, start)
        self.input_cases = [
            LinesCase(phase, algebra.one, x)
            for phase, x in zip(_INPUT_PHASES, [start, self._reading], strict=True)
        ]

    def settle(self, case: LinesCase, loading: Vector) -> None:
        """Check one case. `loading` has the activations that the end of the input must lead to."""
        if case.phase in _INPUT_PHASES:
            self._settle_input(case, loading)
        else:
            self._settle_output(case)

    def require_output_off(self, x: Vector, now: Function, also: Iterable[int] = ()) -> None:
        """Require the output lines, and the neurons in `also`, to be 0 wherever the mask `now` is 1.

        That must hold at every tick until the halt.
        """
        for neuron in sorted(x.keys() & {*self._lines.neurons, *also}):
            self._require(x, neuron, self._algebra.zero, now, "is on too soon")

    def _settle_input(self, case: LinesCase, loading: Vector) -> None:
        """Check that a further symbol leads to `_reading`, and that the input's end leads to `loading`."""
        algebra, tapes, everywhere = self._algebra, self._tapes, case.mask
        # `word` is the value of all the symbols so far, and `place` is the factor for the next one.
        word, place = algebra.zero, algebra.one
        if case.phase == "reading":
            read, last = algebra.value(self._read), algebra.value(self._place)
            words = (algebra.sum(((1, read), (head, last))) for head in tapes.heads[_RIGHT])
            word, place = algebra.branch(self._hand, tuple(words)), algebra.sum(((algebra.shrink, last),))

        # Either another symbol arrives.
        hand = NewSlot(None, tapes.index_of(Placeholder(self._arriving, 0)))
        slots = {self._hand: hand, self._read: NewSlot(word), self._place: NewSlot(place)}
        x = self._network.tick(self._network.pooled(case.x | self._driven), everywhere)
        self._check_all(x, self._reading, slots, "as a symbol is read")

        # Or the input has ended, and `latency` ticks later the word must be on the first tape's right stack.
        x = case.x
        for _ in range(self._lines.latency):
            self.require_output_off(x, everywhere, self._signals)
            x = self._network.tick(self._network.pooled(x), everywhere)
        stacks = range(len(self._net.stacks))
        slots = {body_slot(stack): NewSlot(word if stack == _RIGHT else algebra.zero) for stack in stacks}
        self._check_all(x, loading, slots, "as the word is loaded")

    def _check_all(self, x: Vector, wanted: Vector, slots: NewSlots, when: str) -> None:
        """Every neuron must hold what is `wanted`, which is given as functions of the new slots."""
        zero, everywhere = self._algebra.zero, self._algebra.one
        for neuron in sorted(x.keys() | wanted.keys()):
            value = self._cases.in_old_slots(wanted.get(neuron, zero), slots)
            self._require(x, neuron, value, everywhere, f"is wrong {when}")

    def begin_output(self, x: Vector, now: Function, bodies: NewSlots) -> None:
        """Add the first cases of the output, for a halt with the activations `x` on the tapes of `now`.

        At the halt the bodies become the strings that the stacks' neurons hold, and stay so.
        """
        self._cover("halted", (self._network.pooled(x), now, bodies))

    def _next(self, phase: str, tops: Mapping[int, int]) -> tuple[str, dict[int, Items]]:
        """One tick of the reference program: the next phase, and what the slots that it uses then hold.

        `tops` says whether each slot in use begins with a written symbol or a blank, or is empty. A slot's
        new content is a tuple of placeholders for the old contents, top first.
        """
        left, right, hand = self._left, self._right, self._hand
        left_top, below_left, right_top, below_right, held = (
            Placeholder(*place) for place in [(left, 0), (left, 1), (right, 0), (right, 1), (hand, 0)]
        )
        # The last placeholder of a string stands for itself and all below it.
        same_left: dict[int, Items] = {left: (left_top,)}
        same_right: dict[int, Items] = {right: (right_top,)}
        match phase:
            case "halted":
                return "copying", {right: (Placeholder(body_slot(_RIGHT), 0),)}
            case "copying":
                # A net with no neuron for its left stack never has anything on it.
                behind = (Placeholder(body_slot(_LEFT), 0),) if self._net.stacks[_LEFT] else ()
                return "joining", {left: behind, **same_right}
            case "joining" if tops[right] != _EMPTY:
                return "joining", {left: (right_top, left_top), right: (below_right,)}
            case "joining":
                return "joined", same_left
            case "joined":
                return "trimming the end", same_left
            case "trimming the end" if tops[left] == _BLANK:
                return "trimming the end", {left: (below_left,)}
            case "trimming the end" if tops[left] == _WRITTEN:
                return "returning", {left: (below_left,), hand: (left_top,), right: ()}
            case "trimming the end":
                return "returned", {right: ()}
            case "returning" if tops[left] != _EMPTY:
                return "returning", {left: (below_left,), hand: (left_top,), right: (held, right_top)}
            case "returning":
                return "returned", {right: (held, right_top)}
            case "returned":
                return "turning", same_right
            case "turning":
                return "trimming the start", same_right
            case "trimming the start" if tops[right] == _BLANK:
                return "trimming the start", {right: (below_right,)}
            case "trimming the start" | "writing" if tops[right] != _EMPTY:
                return "writing", {right: (below_right,), hand: (right_top,)}
            case "trimming the start" | "writing":
                return "written", {}
            case _:
                return "done", {}

    def _settle_output(self, case: LinesCase) -> None:
        """Tick the net and the reference program once, and compare what the output lines show."""
        algebra, tapes, lines, now = self._algebra, self._tapes, self._lines, case.mask
        phase, contents = self._next(case.phase, case.tops)
        # The machine has halted, so its own stacks keep their values.
        bodies = map(body_slot, range(len(self._net.stacks)))
        slots = {body: NewSlot(algebra.value(body)) for body in bodies}
        # A `classic` net, whose stacks hold bits, passes them round its four layers even after the halt. Its
        # neurons thus depend on the tops, so each new slot is given its way too.
        if self._net.bits:
            slots = {
                body: NewSlot(slots[body].value, tapes.way_of((Placeholder(body, 0),))) for body in slots
            }
        for slot, items in contents.items():
            if slot == self._hand:
                slots[slot] = NewSlot(None, tapes.index_of(items[0]))
            else:
                value = tapes.value_of(items, _LEFT if slot == self._left else _RIGHT)
                slots[slot] = NewSlot(value, tapes.way_of(items))
        # `_cover` was given these activations pooled (see `symbolic`), so they can be ticked as they are.
        x = self._network.tick(case.x, now)
        # While it writes, `valid` and the data line of the symbol in hand must be 1, and no other line.
        shown = contents[self._hand][0] if phase == "writing" else None
        wanted = [(n, tapes.is_symbol(shown, s) if shown else algebra.zero) for n, s in lines.data.items()]
        wanted += [(lines.valid, algebra.one if shown else algebra.zero)]
        wanted += [(lines.done, algebra.one if phase == "done" else algebra.zero)]
        for neuron, value in wanted:
            self._require(x, neuron, value, now, "is wrong")
        self._cover(phase, (self._network.pooled(x), now, slots))

    def _cover(self, phase: str, arrival: tuple[Vector, Function, NewSlots]) -> None:
        """Add the cases of this phase that cover an arrival: its activations, its mask and its new slots.

        Each case knows what kind of symbol is on top of the slots in use. Those kinds are the digits of
        `choice` in base 3.
        """
        used = [slot for slot in (self._left, self._right, self._hand) if slot in arrival[2]]
        choice = self._algebra.sum(tuple((3**n, self._top(slot)) for n, slot in enumerate(used)))

        def new_case(number: int, mask: Function, x: Vector) -> LinesCase:
            return LinesCase(phase, mask, x, {slot: number // 3**n % 3 for n, slot in enumerate(used)})

        # `cover` calls `new_case` with each value of `choice` that can occur. `_guesser` proposes the
        # functions of the new slots that the neurons hold, and `cover` checks those.
        self._cases.cover((phase, *used), choice, arrival, self._guesser, new_case)

    def _top(self, slot: int) -> Function:
        """A function that is `_WRITTEN`, `_BLANK` or `_EMPTY`, for what is on top of the slot."""
        # Stacks of bits hold no blanks, so there the way of the blank stands for an empty slot.
        blank = _EMPTY if self._net.bits else _BLANK
        # The ways are the blank, the other symbols, and the empty slot, which a pick does not have.
        kinds = [blank, *[_WRITTEN] * (len(self._alphabet) - 1), _EMPTY][: self._algebra.ways(slot)]
        return self._algebra.branch(slot, tuple(map(self._algebra.constant, kinds)))

    def _require(self, x: Vector, neuron: int, value: Function, now: Function, fault: str) -> None:
        """The neuron must hold `value` wherever the mask `now` is 1. `fault` follows its name if not."""
        reason = f"{quoted(self._net.names[neuron])} {fault}"
        self._cases.require_same(x.get(neuron, self._algebra.zero), value, now, reason)
