"""One tick for all tapes at once.

σ is piecewise linear. So take activations in which one neuron holds each stack and the others are known
constants: a *region*. Given the first few digits of a stack, its value is known up to an interval. If over
those intervals no neuron's input crosses 0 or 1, the tick is one affine map, whatever lies deeper. If that
map leads to another region, it does no more than pop those digits and push others.

Nothing here knows how the network was built. The stacks' neurons and the base are only where to look:
if they are wrong, or the weights do something else, the answer is "no region", never a wrong one.
"""

from fractions import Fraction
from typing import NamedTuple

from tmnn.engines.wiring import Wiring
from tmnn.levels.encoding import ZERO_DIGIT, expansion, lowest_terms, numerators, whole_number
from tmnn.levels.interface import Rational
from tmnn.levels.network import Activations, Network, combine

# Seen in place of a digit, this says that the stack ends here.
END = ZERO_DIGIT

_MOST_DIGITS_SEEN = 6
# Constants finer than this belong to a leak that will never repeat.
_FINEST = 2**64


class Region(NamedTuple):
    """`holders` has the neuron that holds each stack, or None for a stack that has no neurons."""

    ones: frozenset[int]
    fractions: tuple[tuple[int, Rational], ...]
    holders: tuple[int | None, ...]


class Look(NamedTuple):
    """The tick depends on one more digit of this stack."""

    stack: int


class Tick(NamedTuple):
    """The digits seen are gone, and `pushed` lie on the stacks, top first."""

    region: Region
    pushed: tuple[str, ...]


class _Range(NamedTuple):
    """An activation, from `least` on an empty tail to `least + width` on a full one, in some unit."""

    least: Rational
    width: int


def to_region(net: Network, x: Activations) -> tuple[Region, list[str]] | None:
    """The region that holds these activations, and each stack's digits."""
    others = dict(x.numerators)
    holders, stacks = [], []
    for neurons in net.stacks:
        active = [neuron for neuron in neurons if neuron in others]
        digits = expansion(x.sum(active), x.denominator, net.encoding.base)
        if len(active) > 1 or digits is None or ZERO_DIGIT in digits:
            return None
        holders.append(next(iter(active or neurons), None))
        stacks.append(digits)
        for neuron in active:
            del others[neuron]
    ratios = {neuron: lowest_terms(value, x.denominator) for neuron, value in others.items()}
    if not all(0 < value <= denominator <= _FINEST for value, denominator in ratios.values()):
        return None
    ones = frozenset(neuron for neuron, ratio in ratios.items() if ratio == (1, 1))
    fractions = tuple((neuron, Fraction(*ratios[neuron])) for neuron in sorted(ratios.keys() - ones))
    return Region(ones, fractions, tuple(holders)), stacks


def to_activations(net: Network, region: Region, stacks: list[str]) -> Activations:
    values, denominator = numerators(stacks, net.encoding.base)
    held = {holder: value for holder, value in zip(region.holders, values, strict=True) if holder is not None}
    return combine({**dict.fromkeys(region.ones, 1), **dict(region.fractions)}, held, denominator)


def tick(wiring: Wiring, region: Region, seen: tuple[str, ...]) -> Tick | Look | None:
    """The tick from this region, given these digits on top of the stacks. None if it leads to no region."""
    outcome = _tick(wiring, region, seen)
    if isinstance(outcome, Look):
        digits = seen[outcome.stack]
        if digits.endswith(END) or len(digits) >= _MOST_DIGITS_SEEN:
            return None
    return outcome


def _tick(wiring: Wiring, region: Region, seen: tuple[str, ...]) -> Tick | Look | None:
    net = wiring.net
    base = net.encoding.base
    unit = base ** max(map(len, seen))
    one = unit * wiring.scale

    stack_held_by = {holder: stack for stack, holder in enumerate(region.holders) if holder is not None}
    before = {neuron: _Range(value * unit, 0) for neuron, value in region.fractions}
    for holder, stack in stack_held_by.items():
        step = unit // base ** len(seen[stack])
        before[holder] = _Range(
            whole_number(seen[stack], base) * step, 0 if seen[stack].endswith(END) else step
        )
    plan = wiring.plan(region.ones, tuple(before))
    slots = list(before.values())

    ones = set(plan.rising)
    after: dict[int, _Range] = {}
    for neuron, (constant, terms) in zip(plan.open, plan.inputs, strict=True):
        least: Rational = constant * unit
        slopes = {}
        for slot, weight in terms:
            least += weight * slots[slot].least
            if slots[slot].width:
                slopes[stack_held_by[plan.between[slot]]] = weight * slots[slot].width
        most = least + sum([slope for slope in slopes.values() if slope > 0])
        lowest = least + sum([slope for slope in slopes.values() if slope < 0])
        if most <= 0:
            continue
        if lowest >= one:
            ones.add(neuron)
        elif not slopes:
            after[neuron] = _Range(least, 0)
        else:
            steepest = max(slopes, key=lambda stack: abs(slopes[stack]))
            if len(slopes) > 1 or not 0 <= least < most <= one or neuron not in net.stacks[steepest]:
                return Look(steepest)
            after[neuron] = _Range(least, slopes[steepest])

    holders, pushed = [], []
    for stack, neurons in enumerate(net.stacks):
        active = [neuron for neuron in neurons if neuron in after]
        if len(active) > 1 or not ones.isdisjoint(neurons):
            return Look(stack)
        value = after.pop(active[0]) if active else _Range(0, 0)
        digits = _digits_over_tail(value, one, base, ended=not neurons or seen[stack].endswith(END))
        if digits is None:
            return Look(stack) if neurons else None
        holders.append(next(iter(active or neurons), None))
        pushed.append(digits)
    fractions = tuple((neuron, Fraction(value.least, one)) for neuron, value in after.items())
    if any(value.denominator > _FINEST for _, value in fractions):
        return None
    return Tick(Region(frozenset(ones), fractions, tuple(holders)), tuple(pushed))


def _digits_over_tail(value: _Range, one: int, base: int, *, ended: bool) -> str | None:
    """The digits that, put on the unseen tail, give this value."""
    digits = expansion(value.least.numerator, value.least.denominator * one, base)
    if digits is None or ZERO_DIGIT in digits:
        return None
    return digits if ended or value.width * base ** len(digits) == one else None
