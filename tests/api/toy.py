"""A toy target, to show that a new one is a module and a row. Its "weights" are a table of the machine's
rules.

`python -m tests.api.toy` is `tmnn` with that row added.
"""

import sys

import numpy as np

from tmnn.api.targets import TARGETS, Option, Target
from tmnn.model.archives import pack
from tmnn.model.model import Model
from tmnn.model.runs import Run
from tmnn.model.tapes import Configuration, Result, Stop

ROW = Target(
    "toy",
    "a table on a tape of a few cells",
    family=lambda name: (Toy, compile_toy),
    options=(Option("reach", 1, "The cells on each side of the start."),),
)


def compile_toy(machine, reach=50):
    states, symbols = machine.states, machine.alphabet
    table = np.full((len(states), len(symbols), 3), -1)
    for state, symbol in np.ndindex(table.shape[:2]):
        if rule := machine.rule_for(states[state], (symbols[symbol],)):
            written = symbols.index(rule.writes[0] or symbols[symbol])
            table[state, symbol] = written, "LSR".index(rule.moves[0]), states.index(rule.next)
    verdicts = {state: machine.verdict(state) for state in states}
    return Toy(table, {"target": "toy", "reach": reach, "alphabet": symbols, "verdicts": verdicts})


class Toy(Model):
    target, tapes = "toy", 1

    def __init__(self, table, meta):
        self.annotations = {}
        self.table, self.meta, self.alphabet = table, meta, tuple(meta["alphabet"])

    def start(self, stacks, progress=None):
        return ToyRun(self, stacks)

    @classmethod
    def from_file(cls, file):
        return cls(file.raw("table"), file.meta.value)

    def to_bytes(self):
        return pack({"table": self.table}, self.meta)

    def facts(self):
        return {
            "target": "toy",
            "neurons": len(self.table),
            "weights": self.table.size,
            "reach": self.meta["reach"],
        }


class ToyRun(Run):
    steps = tick = 0

    def __init__(self, toy, stacks):
        self.toy, self.state, reach = toy, 0, toy.meta["reach"]
        self.tape = list(
            stacks[0].ljust(reach, toy.alphabet[0])[::-1] + stacks[1].ljust(reach, toy.alphabet[0])
        )
        self.head = max(reach, len(stacks[0]))

    def rule(self):
        return self.toy.table[self.state, self.toy.alphabet.index(self.tape[self.head])].tolist()

    def seek(self, step, max_steps):
        while self.steps < step and not self.stop:
            written, move, following = self.rule()
            if following < 0:
                self.stop = Stop.HALT
            elif not 0 <= self.head + move - 1 < len(self.tape):
                self.stop = Stop.MEMORY
            else:
                self.tape[self.head], self.head, self.state = (
                    self.toy.alphabet[written],
                    self.head + move - 1,
                    following,
                )
                self.steps = self.tick = self.steps + 1
        return not self.stop

    def configuration(self):
        tape = "".join(self.tape)
        return Configuration(
            list(self.toy.meta["verdicts"])[self.state], (tape[: self.head][::-1], tape[self.head :])
        )

    def verdict(self):
        return self.toy.meta["verdicts"][self.configuration().state]

    def finish(self, max_steps):
        self.seek(max_steps, max_steps)
        verdict = "limit" if self.rule()[2] >= 0 else self.verdict()
        return Result.reached(verdict, self.configuration(), self.steps, self.tick, self.toy.alphabet[0])


if __name__ == "__main__":
    TARGETS[ROW.name] = ROW

    from tmnn.cli.main import main

    sys.exit(main())
