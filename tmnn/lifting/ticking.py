"""A tick of the network takes activations that are forms, and gives forms again."""

from functools import cache

from tmnn.levels.wiring import Wiring
from tmnn.lifting.forms import FIXED, ZERO, Form, Forms, FormVector, Variation, quotient

# The neurons that are not constant, and their variations.
_Varying = tuple[tuple[int, Variation], ...]


class FormTicker:
    """A tick is split in two, the forms' constants and their variations.

    Over a large alphabet the variations are most of the work, but they are the same from one rule to the
    next. So what they add to each neuron's input is remembered.
    """

    def __init__(self, wiring: Wiring, forms: Forms) -> None:
        self._wiring, self._forms = wiring, forms
        self._inputs: dict[_Varying, dict[int, Variation]] = {}
        self._activation = cache(self._activate)

    def tick(self, x: FormVector) -> FormVector:
        """No form of `x` may be open."""
        wiring, unit = self._wiring, self._forms.unit
        awake = wiring.awake(x)
        totals = wiring.inputs({source: form[0] for source, form in x.items() if form[0]}, awake, unit)

        varying = {source: variation for source, (_, variation) in x.items() if variation is not FIXED}
        inputs = self._inputs.setdefault(tuple(varying.items()), {})
        for neuron in awake.difference(inputs):
            row = wiring.rows[neuron]
            sources = sorted(row.keys() & varying.keys())
            weights = tuple(map(row.__getitem__, sources))
            inputs[neuron] = self._forms.sum(weights, tuple(map(varying.__getitem__, sources)))
            self._forms.numbers += 1

        following = {}
        for neuron, total in totals.items():
            if total + inputs[neuron].high > 0 and (form := self._activation(total, inputs[neuron])) != ZERO:
                following[neuron] = form
        return following

    def _activate(self, total: int, variation: Variation) -> Form:
        forms, scale = self._forms, self._wiring.scale
        if total + variation.low >= scale * forms.unit:
            return forms.one
        return forms.clip(quotient(total, scale), forms.divided(variation, scale))
