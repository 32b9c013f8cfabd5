"""Input and output lines in linear time. Tick by tick they are quadratic, as each number holds a whole word.

*Lines* carry a word into the net and the tape out of it, a symbol a tick. On the way out, `valid` is 1 with
the symbol's `data` line, and `done` ends the output (see `clip.ports`).

**Input.** After a symbol, suppose that each neuron is 0 or 1, or the value `read` of the n symbols before it,
or a multiple of `place`, which is shrink^n. A push multiplies a stack's value by `shrink`. `read` and `place`
add up to at most 1, so all words with the same last symbol lie in one triangle. If no neuron's input crosses
0 or 1 between its three corners, a tick is affine on the triangle, and what it does to the corners it does to
every word.

**Output.** Each pass over the tape pops one neuron and pushes on another. So the net is *lifted* afresh to a
stack automaton (see `lifting`), with a stack for every neuron that holds symbols at the time, and one more
for what the lines have shown. Between two passes a whole value changes neurons. No transition does that, and
the literal engine takes those few ticks.

Both work on the weights as they are. Where an edit spoils either, every tick is computed.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, pairwise

from tmnn.clip.encoding import Activations, Rational, combine, numerators
from tmnn.clip.engines.endings import most_output_ticks
from tmnn.clip.engines.fast import Lifted
from tmnn.clip.engines.literal import Literal
from tmnn.clip.engines.wiring import Wiring
from tmnn.clip.lifting.lifter import Lifter
from tmnn.clip.lifting.patterns import Pattern
from tmnn.clip.network import ClipNet
from tmnn.clip.ports import ByNeuron, Lines, Port
from tmnn.kernel.table import MOST_STACKS
from tmnn.kernel.transitions import Look, Rewrite, Transition
from tmnn.model.tapes import UndecodableError

_LEFT, _RIGHT = 0, 1
# These are the corners of the triangle, as pairs of `read` and `place`.
_CORNERS = (0, 0), (1, 0), (0, 1)


def after_input(
    wiring: Wiring, x: Activations, word: str, lines: Sequence[Activations]
) -> Activations | None:
    """The activations once the whole word is in, from `x`, those after its first two symbols.

    `lines` has the values of the input lines for each symbol of the word. The function guesses how each
    neuron depends on `read` and `place`, checks the guess on the triangle's corners, and evaluates it for the
    whole word. It gives None if the check fails.
    """
    net, encoding, shrink = wiring.net, wiring.net.encoding, wiring.net.encoding.shrink
    # `carried` has the input lines that are on for each distinct symbol.
    carried = {symbol: on.numerators for symbol, on in dict(zip(word, lines, strict=True)).items()}
    start = {neuron: Fraction(value, x.denominator) for neuron, value in x.numerators.items()}
    # What a third symbol would leave is the guess for every later one.
    samples = {symbol: _affine_tick(wiring, [start], on)[0] for symbol, on in carried.items()}
    # These are `read` and `place` for n = 2. The word is loaded as the right stack, first symbol on top.
    sample_read, sample_place = encoding.value(word[:2], _RIGHT), shrink**2
    # No neuron may signal while the word comes in, and none may pass 1 at a corner.
    for sample in samples.values():
        fits = all(value in (1, sample_read) or value <= sample_place for value in sample.values())
        if not fits or net.halt_among(sample) or net.begins_step(sample):
            return None

    def guessed(last: str, read: Rational, place: Rational, denominator: int = 1) -> ByNeuron:
        """The guessed activations after a word that ends in `last`, as numerators over `denominator`."""
        # A neuron's sampled value tells its role: 1 is a constant, and `sample_read` means that it holds
        # `read`. Any other is taken to be a multiple of `place`.
        known = {1: denominator, sample_read: read}
        values = ((n, known.get(value, value / sample_place * place)) for n, value in samples[last].items())
        return {neuron: value for neuron, value in values if value}

    # By induction the guess holds at every tick, if it survives each two neighbours in the word.
    for last, following in set(pairwise(word[2:])):
        # When `following` arrives, `last` joins `read` at the bottom, where it is worth its value times
        # `place`.
        head = encoding.value(last, _RIGHT)
        found = _affine_tick(wiring, [guessed(last, *corner) for corner in _CORNERS], carried[following])
        if found != [guessed(following, read + head * place, shrink * place) for read, place in _CORNERS]:
            return None
    # `read` is a numerator over `one`. Over that denominator, the numerator of `place` is 1.
    (read,), one = numerators([encoding.digits(word[:-1], _RIGHT)], encoding.base)
    # The guessed numerators may be fractions themselves, so `combine` brings them to one denominator.
    x = combine(guessed(word[-1], read, 1, one), {}, 1)
    return x._replace(denominator=x.denominator * one)


def _affine_tick(wiring: Wiring, corners: Sequence[ByNeuron], lines: ByNeuron) -> list[ByNeuron]:
    """Each corner's activations a tick later, with these values on the input `lines`.

    The list is empty if some neuron's input crosses 0 or 1 between the corners, since σ is then not affine.
    """
    # Only the `awake` neurons can be above 0 next. Their inputs come multiplied by the weights' `scale`.
    awake, one = wiring.awake(chain(lines, *corners)), wiring.scale
    inputs = [wiring.inputs({**corner, **lines}, awake) for corner in corners]
    for totals in ([each[neuron] for each in inputs] for neuron in awake):
        if min(totals) < 0 < max(totals) or min(totals) < one < max(totals):
            return []
    return [{n: Fraction(min(total, one), one) for n, total in each.items() if total > 0} for each in inputs]


def after_halt(wiring: Wiring, x: Activations, bits_worth_lifting: float) -> Iterator[Activations]:
    """Yield the activations at each tick after the halt `x`, until the output lines are done or overdue.

    If the numbers have `bits_worth_lifting` bits or more, the lifted automaton takes most ticks. Those give
    only the lines' neurons. It records the symbols shown but not when, so its ticks that show nothing are
    yielded first. The caller needs only the symbols and the number of ticks.
    """
    lines, engine, wait = wiring.net.lines, Literal(wiring, x, through_halt=True), 4
    assert lines
    # Engines reduce their fractions at different times, so only lowest terms give all of them the same limit.
    bits = max(denominator for _, denominator in x.ratios().values()).bit_length()
    left = most_output_ticks(bits)
    # `left` counts down the ticks allowed, and lifting is tried when it reaches `lift_at`. Each try waits
    # twice as long as the last, so a net that cannot be lifted gets only a few.
    lift_at = left - wait
    while left and not x.is_one(lines.done):
        engine.advance(1, 1)  # at most (ticks, steps), so this is one tick
        x, left = engine.activations(), left - 1
        if left == lift_at and bits >= bits_worth_lifting:
            shown, x = _lifted_output(wiring.net, lines, x, left)
            yield from shown
            engine, left, wait = Literal(wiring, x, through_halt=True), left - len(shown), 2 * wait
            lift_at = left - wait
        yield x


def _lifted_output(
    net: ClipNet, lines: Lines, x: Activations, ticks: int
) -> tuple[list[Activations], Activations]:
    """What the lines show at each tick from `x` that can be lifted, and the activations after those.

    At most `ticks` are taken. If nothing can be lifted, the list is empty and `x` is returned as it is.
    """
    # A neuron that decodes gets a tape of its own, on whose other side is nothing. The last tape has no
    # neurons, and its right stack collects the symbols shown.
    stacks = list(net.stacks)
    for neuron in sorted(x.numerators.keys() - set(chain(*stacks))):
        for side in (_RIGHT, _LEFT):
            with suppress(UndecodableError):
                net.encoding.decode(x.numerators[neuron], x.denominator, side)
                stacks += [(neuron,) * (side == _LEFT), (neuron,) * (side == _RIGHT)]
                break
    # Lifting needs the lines' neurons to be no stacks, and each stack's value to show where it ends.
    are_apart = set(lines.neurons).isdisjoint(chain(*stacks))
    # The kernel, which runs the automaton, must also have room for the two stacks of the last tape.
    if len(stacks) >= MOST_STACKS or not (are_apart and net.encoding.shows_depth):
        return [], x
    # `plain` has the same weights, but these stacks, and no halts or marks to end a transition early.
    plain = replace(net, stacks=(*stacks, (), ()), pad=0, halts=(), readout=None, port=Port())
    shows = {symbol: Activations({lines.valid: 1, neuron: 1}, 1) for neuron, symbol in lines.data.items()}
    lifter = Lifter(Wiring(plain))
    # `pushes` maps each set of lines that shows a symbol to that symbol's number, as a push of one item.
    pushes = {frozenset(shows[s].numerators): (n,) for s, n in lifter.numbering.numbers.items() if s in shows}

    def decide(pattern: Pattern, look: Look) -> Transition | None:
        """A single tick, which also pushes the symbol that the lines show, if they are on.

        This is the automaton's transition function. `pattern.forms` has each neuron as a function of the
        stacks, and `look` reads their symbols. None stops the automaton, and the literal engine goes on.
        """
        values = {n: lifter.forms.value(pattern.forms[n], look) for n in lines.neurons if n in pattern.forms}
        on = frozenset(neuron for neuron, value in values.items() if value)
        # The lines show a symbol only if exactly its neurons are on, and each of them is fully 1.
        is_clear = on in pushes and lines.done not in on and all(values[n] == lifter.forms.unit for n in on)
        if (on and not is_clear) or not (tick := lifter.decide(pattern, look)) or tick.ticks > 1:
            return None
        # A transition has a `Rewrite(pops, pushes)` for each stack. The last stack's is replaced by the push.
        return tick._replace(rewrites=(*tick.rewrites[:-1], Rewrite(0, pushes.get(on, ()))))

    # `engine_at` gives an engine that starts from these activations, or None if they cannot be lifted.
    if not (engine := Lifted(lifter, decide).engine_at(x)):
        return [], x
    left = ticks
    while left and not engine.stuck:
        # `advance` takes budgets of (ticks, steps) and returns what is left. `plain` never begins a step.
        left = engine.advance(left, 1)[0]
    # The last stack has the latest symbol on top.
    shown = list(map(shows.__getitem__, reversed(engine.read_stacks()[-1])))
    # When each symbol was shown is not known, so the ticks that showed nothing, all zeros, are put first.
    return [Activations({}, 1)] * (ticks - left - len(shown)) + shown, engine.activations()
