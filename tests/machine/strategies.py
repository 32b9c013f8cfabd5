"""Random machines whose symbols and state names mean something in one format or another.

Hypothesis draws the names and a seed, and the rules come from that seed. Drawing each part of each rule would
take several times as long as the tests themselves.
"""

from random import Random

from hypothesis import strategies as st

from tests.strategies import deterministic
from tmnn.machine.automaton import Effect, Top
from tmnn.machine.cases import ANY, Read
from tmnn.machine.machine import Machine, Pda, PdaRule, Rule
from tmnn.model.tapes import nfc, stack_names

SYMBOLS = "_0123aRl #*,|'\":;\\/-<>&~!}[{?%@□é\t\x00\x85\u0338\u2028\ufeff😀"
NAMES = [
    *(
        "0",
        "1",
        "007",
        "A",
        "H",
        "L",
        "*",
        "",
        " ",
        "a b",
        "a,b",
        "a->b",
        "a;b",
        "a//b",
        "#",
        "<<",
        "~",
        "'",
        '"',
    ),
    *(
        "halt",
        "Halting",
        "accept",
        "Accept",
        "reject",
        "halt-accept",
        "halt_reject",
        "q0",
        "null",
        "no",
        "1e3",
    ),
    *(
        "start",
        "test",
        "name:",
        "init",
        "init:",
        "table",
        "stacks:",
        "pop",
        "<a&b>",
        "état",
        "\\",
        "\x01",
        "x" * 1100,
    ),
]

_names = st.sampled_from(NAMES) | st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), max_size=3)
_states = st.lists(_names.map(nfc), min_size=4, max_size=4, unique=True).map(tuple)


seeded = st.integers(0, 2**32).map(Random)


def _read(random, alphabet):
    symbols = frozenset(random.sample(alphabet, random.randint(1, len(alphabet))))
    return random.choice([ANY, Read(symbols), Read(symbols)])


def _shared_fields(random, states, alphabet, columns, rule):
    """`rule` makes a rule of its state, reads and next state. The last state has no rules."""
    rules = [
        rule(
            state=random.choice(states[:-1]),
            reads=tuple(_read(random, alphabet) for _ in range(columns)),
            next=random.choice(states),
        )
        for _ in range(random.randint(4, 12))
    ]
    return {
        "rules": deterministic(rules, alphabet),
        "start": rules[0].state,
        "blank": alphabet[0],
        "extra_symbols": frozenset(alphabet[1:]),
        "accept": random.choice([None, frozenset(), frozenset(states[-1:])]),
    }


@st.composite
def awkward_machines(draw, most_tapes=2, pool=SYMBOLS):
    random = draw(seeded)
    alphabet, tapes = random.sample(pool, random.randint(2, 4)), random.randint(1, most_tapes)

    def rule(**fields):
        writes, moves = random.choices([None, *alphabet], k=tapes), random.choices("LRS", k=tapes)
        return Rule(writes=tuple(writes), moves=tuple(moves), **fields)

    return Machine(tapes=tapes, **_shared_fields(random, draw(_states), alphabet, tapes, rule))


@st.composite
def awkward_pdas(draw):
    random = draw(seeded)
    alphabet, tapes = random.sample(SYMBOLS, random.randint(2, 4)), random.randint(1, 2)
    stacks = stack_names(tapes)
    items = [*alphabet, *map(Top, range(len(stacks)))]

    def rule(**fields):
        pops = random.choices([False, True], k=len(stacks))
        effects = (Effect(pop, tuple(random.choices(items, k=random.randint(0, 1 + pop)))) for pop in pops)
        return PdaRule(effects=tuple(effects), **fields)

    return Pda(
        tapes=tapes, stacks=stacks, **_shared_fields(random, draw(_states), alphabet, len(stacks), rule)
    )
