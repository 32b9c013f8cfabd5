"""Random machines whose symbols and state names mean something in one format or another."""

from hypothesis import strategies as st

from tests.strategies import machines, pdas
from tmnn.levels.tapes import nfc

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


def _symbols(pool):
    return st.lists(st.sampled_from(pool), min_size=4, max_size=4, unique=True).map("".join)


@st.composite
def awkward_machines(draw, most_tapes=2, pool=SYMBOLS):
    return draw(machines(most_tapes, draw(_symbols(pool)), draw(_states)))


@st.composite
def awkward_pdas(draw):
    return draw(pdas(2, draw(_symbols(SYMBOLS)), draw(_states)))
