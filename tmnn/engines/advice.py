"""Advice on its way into a run, as the value of one weight."""

from tmnn.diagnostics import TmnnError
from tmnn.levels.advice import advice_stack
from tmnn.levels.encoding import ZERO_DIGIT, numerators
from tmnn.levels.network import Activations, combine
from tmnn.levels.tapes import Stacks
from tmnn.levels.wiring import Wiring


def advice_apart(wiring: Wiring, stacks: Stacks) -> tuple[Stacks, Activations | None]:
    """The stacks to load, and the input for the first tick. Digits on the advice tape become the weight."""
    net, encoding = wiring.net, wiring.net.encoding
    if not net.advice:
        return stacks, None
    stack = advice_stack(net.advice.tape)
    if wiring.advice is None:
        if stacks[stack]:
            raise TmnnError(
                "this net's advice weight acts after the first tick too, so no stream can replace it"
            )
        return stacks, None
    if not stacks[stack]:
        weight = net.rows[net.advice.target].get(net.advice.source, 0)
        return stacks, combine({wiring.advice: weight}, {}, 1)
    under_padding = ZERO_DIGIT * (net.pad * encoding.width) + encoding.digits(stacks[stack], stack)
    (value,), denominator = numerators([under_padding], encoding.base)
    return (*stacks[:stack], "", *stacks[stack + 1 :]), Activations({wiring.advice: value}, denominator)
