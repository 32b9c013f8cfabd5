"""The literal engine with memory modules, which act after each tick."""

from fractions import Fraction
from math import gcd

from tmnn.engines.engine import Engine
from tmnn.engines.literal import Literal
from tmnn.levels.activations import Activations, combine
from tmnn.levels.interface import Halt, Rational
from tmnn.levels.tapes import Stacks
from tmnn.levels.wiring import Wiring


def literal_engine(wiring: Wiring, x: Activations) -> Engine:
    return WithMemory(wiring, x) if wiring.net.memory else Literal(wiring, x)


class WithMemory:
    stuck = False

    def __init__(self, wiring: Wiring, x: Activations) -> None:
        assert wiring.net.memory
        self._wiring, self._engine = wiring, Literal(wiring, x)
        self._memory, self._modules = wiring.net.memory, wiring.net.memory.modules
        self._stored = [list(chunks) for chunks in x.stored]

    @property
    def halt(self) -> Halt | None:
        return self._engine.halt

    @property
    def begins_step(self) -> bool:
        return self._engine.begins_step

    def activations(self, depth: int | None = None) -> Activations:
        return self._engine.activations()._replace(stored=tuple(map(tuple, self._stored)))

    def read_stacks(self) -> Stacks:
        return self._wiring.net.read_stacks(self.activations())

    def advance(self, ticks: int, steps: int) -> tuple[int, int]:
        while ticks and steps and not self.halt:
            self._engine.advance(1, 1)
            active = self._engine.active
            if any(push in active or pop not in active for push, pop in self._modules):
                self._exchange()
            ticks -= 1
            steps -= self.begins_step
        return ticks, steps

    def _exchange(self) -> None:
        numerators, denominator, *_ = self._engine.activations()
        refills: dict[int, Rational] = {}
        for stack, ((push, pop), stored) in enumerate(zip(self._modules, self._stored, strict=True)):
            if push in numerators:
                stored.append(Fraction(numerators.pop(push), denominator))
            if pop not in numerators:
                refills[pop] = stored.pop() if stored else self._memory.blank_chunk(self._wiring.net, stack)
        numerators, denominator, *_ = combine(refills, numerators, denominator)
        common = gcd(denominator, *numerators.values())
        reduced = Activations(
            {neuron: value // common for neuron, value in numerators.items()}, denominator // common
        )
        self._engine = Literal(self._wiring, reduced)
