"""The prover's own test: no edited network that misbehaves may be proved.

The proof runs alone here, without the tests that `check` puts before it. Each mutant that it accepts is
then run hard against its machine. `make mutants` tries many more than CI does.
"""

import os
import random
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest

import tmnn
from tests.verify.mutants import mutant
from tmnn.engines.run import Simulator
from tmnn.verify.lockstep import Agreement, Lockstep
from tmnn.verify.proof.induction import Induction
from tmnn.verify.proof.prove import why_not_covered

MUTANTS = int(os.environ.get("TMNN_MUTANTS", "40"))
STEPS = 60

# Every rule of these is reached within a few steps from some small tape.
SOURCES = {
    "increment": "increment",
    "beaver": "bb3",
    "stays and sets": """
        accept: yes
        p  a|b -> * R p
        p  _   -> c S q
        p  c   -> * S q
        q  c   -> * L r
        r  a   -> b L r
        r  *   -> * S yes
    """,
    "two tapes": """
        copy  a,* -> a,a R,R copy
        copy  b,_ -> *,b R,L copy
        copy  *,* -> *,* L,S back
        back  a|b,a|b -> *,_ L,L back
    """,
    "pda": "brackets",
}


def is_proved(machine, net):
    same_symbols = net.encoding.alphabet == machine.alphabet
    if not same_symbols or why_not_covered(net):
        return False
    return next(Induction(machine, Simulator(net).wiring, lambda: None).gaps(), None) is None


def assert_behaves(machine, net, chance):
    def word(longest):
        return "".join(chance.choices(machine.alphabet, k=chance.randint(0, longest)))

    lockstep = Lockstep(machine, Simulator(net, "literal"))
    longest = 3 if len(machine.alphabet) < 5 else 2
    for length in range(longest + 1):
        for symbols in product(machine.alphabet, repeat=length):
            assert isinstance(lockstep.compare("".join(symbols), STEPS), Agreement)
    for longest in [2, 2, 3, 4, 6, 9, 70, 300]:
        start = {
            "input": word(longest),
            "head": chance.randint(0, longest),
            "tapes": {tape: word(longest) for tape in range(2, machine.tapes + 1)},
            "max_steps": STEPS,
        }
        found = tmnn.run(net, **start, engine="literal")
        assert replace(found, ticks=None) == tmnn.run(machine, **start, direct=True)


@pytest.mark.parametrize("target", ["realtime", "classic"])
@pytest.mark.parametrize("name", SOURCES)
def test_no_mutant_that_misbehaves_is_proved(name, target):
    source = SOURCES[name]
    machine = tmnn.parse_machine(source) if "->" in source else tmnn.load_machine(source)
    net = tmnn.compile(machine, target=target)
    assert is_proved(machine, net)

    outcomes = Counter()
    for seed in range(MUTANTS):
        chance = random.Random(f"{name} {target} {seed}")
        edited = mutant(net, chance)
        outcomes[proved := is_proved(machine, edited)] += 1
        if proved:
            assert_behaves(machine, edited, chance)

    print(f"\n{name}, {target}: {outcomes[True]} proved and right, {outcomes[False]} not proved")  # noqa: T201
    assert outcomes[True], "harmless edits should be proved, or nothing was tested"
    assert outcomes[False]
