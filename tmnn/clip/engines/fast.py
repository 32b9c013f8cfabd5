"""The fast engine: the network, lifted to the stack automaton that it is, and run in the kernel.

The engine holds no activations while it runs, only a pattern and the stacks' symbols. The pattern gives every
neuron as a function of the stacks, so the exact activations can be written out whenever they are wanted. For
a tick in the middle of a transition, the literal engine goes on from there.

A *form* is one neuron's function, and a pattern's `signals` are the forms that may mark a step or a halt. A
*seat* says which neuron holds a stack's value, and whether the top symbol is `held` in other neurons instead
(see `lifting.patterns`). A `Walk` is the kernel's run of the automaton. It keeps a stack as a string with
each symbol's number as a character, and shows EMPTY below the bottom. *Memory modules* store a stack outside
the net, in *chunks* of a few symbols (see `clip.ports`).
"""

from fractions import Fraction
from functools import cache

from tmnn.clip.encoding import Activations, Rational, lowest_terms
from tmnn.clip.engines.literal import Literal, literal_engine
from tmnn.clip.lifting.forms import FormVector, LiftingError
from tmnn.clip.lifting.lifter import Lifter
from tmnn.clip.lifting.patterns import SPELLED_OUT, Pattern
from tmnn.kernel.table import EdgeTable
from tmnn.kernel.transitions import BLANK, EMPTY, Decide, Place, Rewrite
from tmnn.kernel.walk import Pause, Walk
from tmnn.model.tapes import Halt, Stacks, UndecodableError

# The pace comes from a weight file, which could claim any number of ticks for a step.
_MOST_TICKS_IN_A_CYCLE = 10**8


class Lifted:
    """What has been lifted of one network so far. All of its runs share this."""

    def __init__(self, lifter: Lifter, decide: Decide | None = None) -> None:
        """The `table` caches the automaton's transitions. They come from `decide`, or else the lifter."""
        self.net, self.lifter = lifter.net, lifter
        self.table = EdgeTable(decide or lifter.decide, len(self.net.stacks), len(self.net.alphabet))

    def engine_at(self, x: Activations) -> "Fast | None":
        """An engine that goes on from these activations, if they are stacks of symbols and constants."""
        # An `obstacle` is a reason why no part of this net can be lifted.
        if self.lifter.obstacle:
            return None
        try:
            pattern, stacks = self._pattern_of(x)
        except (LiftingError, UndecodableError):
            return None
        if self.table.is_full:
            self.table = self.table.emptied()
        engine = Fast(self.lifter, Walk(self.table, pattern, stacks))
        # Decoding is lenient, and an edited net may hold anything. So make sure that nothing was lost.
        return engine if self.net.are_same(engine.activations(), x) else None

    def _pattern_of(self, x: Activations) -> tuple[Pattern, list[str]]:
        """The pattern and the stacks' contents that together would give these activations.

        The neurons of each stack are decoded into symbols, and give its `Seat`. All other neurons become
        constants. A stack is returned top first, with each symbol's number as one character.
        """
        net, lifter = self.net, self.lifter
        # `marked` says that a step begins at this tick. `x.numerators` is keyed by the active neurons.
        marked = net.shows_state(filter(x.is_one, x.numerators))
        # The neurons that hold stacks are taken out of `rest` as they are found.
        rest, seats, stacks = dict(x.numerators), [], []
        for stack, (neurons, symbols) in enumerate(zip(net.stacks, net.read_stacks(x), strict=True)):
            active = [neuron for neuron in neurons if rest.pop(neuron, 0)]
            # With memory modules, `size` counts the symbols in the stack's own neuron.
            size = 0
            if net.memory:
                rest.pop(net.memory.modules[stack].pop, 0)
                size = len(net.encoding.decode(x.sum(active), x.denominator, stack))
            seats.append(lifter.patterns.seat(stack, active, size, marked=marked))
            cell = net.read_cell(x, stack) if seats[-1].held else ""
            stacks.append(lifter.numbering.encode(cell + symbols))
        values = {neuron: Fraction(*lowest_terms(value, x.denominator)) for neuron, value in rest.items()}
        # `restated` is told that the top symbols have just been pushed, after 0 pops and with no reads
        # (`{}`). A neuron whose constant only shows such a symbol then becomes a function of that place, as
        # in the patterns that lifting finds. Forms look at a held symbol and at the `SPELLED_OUT` below it.
        tops = [symbols[: 1 + SPELLED_OUT].ljust(1 + SPELLED_OUT, chr(EMPTY)) for symbols in stacks]
        known = [Rewrite(0, tuple(map(ord, top))) for top in tops]
        forms = lifter.ticker.constants(values)
        return lifter.patterns.restated(forms, seats, known, {}, marked=marked), stacks


class Fast:
    """An engine that walks the lifted automaton, whose state is the present pattern.

    It is `stuck` where lifting finds no transition.
    """

    def __init__(self, lifter: Lifter, walk: Walk) -> None:
        """Stand at the first tick of the walk's next transition."""
        self._net, self._lifter, self._walk = lifter.net, lifter, walk
        self.stuck = False
        # The walk stands at the start of a transition. The engine may be some ticks further, inside it.
        self._ticks_inside = 0
        self._arrive()

    def _arrive(self) -> None:
        """Note whether the pattern that the walk has reached signals a halt, or marks a step."""
        values = self._values(self._walk.state.signals)
        ones = [neuron for neuron, value in values.items() if value == self._lifter.forms.unit]
        self.halt: Halt | None = self._net.halt_among(ones)
        self._marked = self._net.begins_step(ones)
        # For each depth asked for, a literal engine that has gone into the transition, the ticks that it has
        # gone, and how many symbols were cut off each of its stacks.
        self._inside: dict[int | None, tuple[Literal, int, tuple[int, ...]]] = {}

    @property
    def begins_step(self) -> bool:
        return self._marked and not self._ticks_inside

    def advance(self, ticks: int, steps: int) -> tuple[int, int]:
        """Run until it halts, or `ticks` have passed, or `steps` have begun. Return what is left of both.

        It may return sooner, if it is stuck or has been at work for a while. The walk takes only whole
        transitions. If the ticks run out within one, the rest of them are only counted, in `_ticks_inside`.
        """
        if self.halt or not (ticks and steps):
            return ticks, steps
        # The walk counts a step as it leaves the tick at which that begins, and a run as it arrives there.
        # So the budget is corrected by `_marked`, which counts as 1, for the tick left and the tick reached.
        ticks += self._ticks_inside
        took, steps_walked, pause = self._walk.advance(ticks, steps - 1 + self._marked)
        if took:
            steps += self._marked - steps_walked
            self._arrive()
            steps -= self._marked
        self.stuck = pause is Pause.STOPPED and not self.halt
        self._ticks_inside = ticks - took if pause is Pause.OVER_BUDGET and steps else 0
        return ticks - took - self._ticks_inside, steps

    def cycles(self, ticks: int) -> bool:
        """Whether the automaton, and so the net, is seen to repeat for ever with a period of up to `ticks`.

        The walk moves on to find out, so the engine cannot be used afterwards.
        """
        return self._walk.cycles(min(ticks, _MOST_TICKS_IN_A_CYCLE))

    def activations(self, depth: int | None = None) -> Activations:
        """The present activations. Writing out a deep stack's value takes time, which a `depth` saves.

        They are then those of shorter stacks: each cut off somewhere below that depth, with one more symbol
        to stand for the rest, which is a blank only if all the rest is.

        Inside a transition, a literal engine ticks on from its start. That engine is kept, so asking at every
        tick of a long transition computes each tick only once.
        """
        if not self._ticks_inside:
            return self._activations_at_the_start(depth)
        if depth not in self._inside:
            x = self._activations_at_the_start(depth)
            self._inside[depth] = literal_engine(self._lifter.wiring, x), 0, x.omitted
        engine, ticks, omitted = self._inside[depth]
        # The budgets are (ticks, steps). No step begins inside a transition, so only the ticks run out.
        engine.advance(self._ticks_inside - ticks, 1)
        self._inside[depth] = engine, self._ticks_inside, omitted
        return engine.activations()._replace(omitted=omitted)

    def read_stacks(self) -> Stacks:
        """The symbols in each stack's value, top first. Between transitions no number has to be decoded."""
        if self._ticks_inside:
            return self._net.read_stacks(self.activations())
        # In some nets a stack's value does not show the blanks at its bottom, so they are stripped here too.
        # For any other net `padding` is empty.
        decode, padding = self._lifter.numbering.decode, self._net.alphabet[0] * self._net.has_endless_stacks
        seats = enumerate(self._walk.state.seats)
        # A top symbol that is `held` outside the stack's neuron is no part of its value, and is left out.
        return tuple(decode(self._walk.top(stack)[seat.held :]).rstrip(padding) for stack, seat in seats)

    def _values(self, forms: FormVector) -> dict[int, int]:
        """Each form's value on the walk's present stacks, as an integer in which the forms' `unit` is 1."""

        @cache
        def look(place: Place) -> int:
            """The number of the symbol at a place, or EMPTY if the stack is not so deep."""
            return ord(self._walk.top(place.stack, place.depth + 1)[place.depth :] or chr(EMPTY))

        return {neuron: self._lifter.forms.value(form, look) for neuron, form in forms.items()}

    def _activations_at_the_start(self, depth: int | None) -> Activations:
        """Write out the pattern and the stacks, at the first tick of the walk's next transition."""
        net, pattern, unit = self._net, self._walk.state, self._lifter.forms.unit
        # `small` has the active neurons that hold no stack, whose values are short numbers.
        small: dict[int, Rational] = {
            neuron: 1 if value == unit else Fraction(value, unit)
            for neuron, value in self._values(pattern.forms).items()
            if value
        }
        if depth is not None and net.memory:  # The cut must lie below all the chunks that are in neurons.
            depth = max(depth, 4 * net.memory.chunk)
        cut = [self._cut(stack, depth) for stack in range(len(net.stacks))]
        omitted = tuple([self._walk.height(stack) - len(symbols) for stack, symbols in enumerate(cut)])
        # Each stack's value, less any top symbol that is held apart, goes in the neuron that its seat names.
        # With memory modules that neuron takes only `seat.size` symbols, and the rest are cut into chunks.
        bodies = [symbols[seat.held :] for symbols, seat in zip(cut, pattern.seats, strict=True)]
        tops = [(seat.neuron, seat.size) for seat in pattern.seats]
        return net.port.holding(net, small, bodies, tops)._replace(omitted=omitted)

    def _cut(self, stack: int, depth: int | None) -> str:
        """A stack's symbols, top first. With a `depth`, one symbol stands for all those below it."""
        if depth is None or self._walk.height(stack) <= depth + 1:
            return self._lifter.numbering.decode(self._walk.top(stack))
        # That is a blank if they are all blanks, or else the symbol numbered after the blank. `height(stack,
        # BLANK)` does not count the blanks at the bottom.
        numbers = self._walk.top(stack, depth) + chr(BLANK + (self._walk.height(stack, BLANK) > depth))
        return self._lifter.numbering.decode(numbers)
