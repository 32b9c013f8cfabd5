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
from tests.clip.proof.float32 import rounds
from tests.clip.proof.mutants import mutant
from tmnn.checking.lockstep import Agreement, Lockstep
from tmnn.clip.constructions.universal import entry_ticks
from tmnn.clip.engines.run import Simulator
from tmnn.clip.proof.induction import Induction
from tmnn.clip.proof.prove import why_not_covered
from tmnn.model.lowering import Lowering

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
# The universal net takes one tape. It does not mark inner states, which here are so named.
ONE_TAPE = {
    "beaver": "bb3",
    "increment": "increment",
    "inner states": """
        p       a -> b R inner1
        p       b -> * R p
        inner1  * -> * S inner2
        inner2  a -> * R p
        inner2  b -> a L p
    """,
}
NETS = {
    "realtime": {"target": "realtime"},
    "classic": {"target": "classic"},
    "bounded": {"target": "bounded"},
    "universal": {"target": "universal"},
    "realtime with lines": {"target": "realtime", "io": "lines"},
    "classic with lines": {"target": "classic", "io": "lines"},
}
# The lines depend on the alphabet and the codes, and not on the rules.
SUBJECTS = [
    *product(SOURCES, ["realtime", "classic", "bounded"]),
    *product(ONE_TAPE, ["universal"]),
    ("beaver", "realtime with lines"),
    ("two tapes", "realtime with lines"),
    ("increment", "classic with lines"),
]
QUICK = [
    ("increment", "realtime"),
    ("beaver", "classic"),
    ("beaver", "bounded"),
    ("beaver", "universal"),
    ("beaver", "realtime with lines"),
]
RUNS = [(*subject, 12) for subject in QUICK]
RUNS += [pytest.param(*subject, MUTANTS, marks=pytest.mark.slow) for subject in SUBJECTS]


def proof_of(machine, net):
    """The finished induction, or None if it has a gap."""
    same_symbols = net.encoding.alphabet == machine.alphabet
    if not same_symbols or why_not_covered(net):
        return None
    induction = Induction(machine, Simulator(net).wiring, lambda: None, entry_ticks(machine))
    return None if next(induction.gaps(), None) else induction


def random_word(machine, chance, longest):
    return "".join(chance.choices(machine.alphabet, k=chance.randint(0, longest)))


def assert_behaves(machine, net, chance):
    lockstep = Lockstep(machine, Simulator(net, "literal"))
    longest = 3 if len(machine.alphabet) < 5 else 2
    for length in range(longest + 1):
        for symbols in product(machine.alphabet, repeat=length):
            assert isinstance(lockstep.compare("".join(symbols), STEPS), Agreement)
    for longest in [2, 2, 3, 4, 6, 9, 70, 300]:
        start = {"input": random_word(machine, chance, longest), "max_steps": STEPS}
        if not net.lines:
            start["head"] = chance.randint(0, longest)
            start["tapes"] = {n: random_word(machine, chance, longest) for n in range(2, machine.tapes + 1)}
        found = tmnn.run(net, **start, engine="literal")
        expected = tmnn.run(machine, **start, direct=True)
        assert replace(found, ticks=None) == (expected if net.tells_states else replace(expected, state=None))
    # Random words end most runs early. Going far out and back is what empties a module again.
    for symbol in machine.alphabet if net.memory else ():
        assert isinstance(lockstep.compare(symbol * 3 * net.memory.chunk, 8 * net.memory.chunk), Agreement)


@pytest.mark.parametrize(("name", "kind", "count"), RUNS)
def test_no_mutant_that_misbehaves_is_proved(name, kind, count):
    source = (SOURCES | ONE_TAPE)[name]
    machine = tmnn.parse_machine(source) if "->" in source else tmnn.load_machine(source)
    if inner := [state for state in machine.states if state.startswith("inner")]:
        edges = [(rule.state, rule.next) for rule in machine.rules]
        machine = replace(machine, lowering=Lowering.of(edges, inner, {}))
    net = tmnn.compile(machine, **NETS[kind])
    assert proof_of(machine, net)

    outcomes = Counter()
    for seed in range(count):
        chance = random.Random(f"{name} {kind} {seed}")
        edited = mutant(net, chance)
        proof = proof_of(machine, edited)
        outcomes["proved and right" if proof else "not proved"] += 1
        if proof:
            assert_behaves(machine, edited, chance)
        if proof and proof.rounding and not proof.rounding.why_it_may_round():
            outcomes["of those proved, exact in float32"] += 1
            assert not any(rounds(edited, random_word(machine, chance, 30), STEPS) for _ in range(3))

    print(f"\n{name}, {kind}: {dict(outcomes)}")  # noqa: T201
    assert outcomes["proved and right"], "harmless edits should be proved, or nothing was tested"
    assert outcomes["not proved"]
