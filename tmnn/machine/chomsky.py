"""Random inputs for the 15 tasks of Delétang and others (arXiv:2207.02098), and the ids of their symbols.

A `Draw` takes a source of random numbers and a length, and gives a word. Words have the distribution of the
benchmark's own generator, though not its random numbers. Where a task has no real input as short as 1 or 2,
that generator gives a dummy word with an arbitrary answer, and so do these.
"""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

BITS, DIGITS = "01", "01234"
TERMINATOR = "2"

Draw = Callable[[Random, int], str]


class TaskForm(NamedTuple):
    """A symbol's id is its place in `inputs` or `outputs`. An answer `is_class` if it is always one symbol.

    `unused_ids` counts the columns at the end of a one-hot input that stand for no symbol.
    """

    draw: Draw
    inputs: str
    outputs: str
    is_class: bool = False
    unused_ids: int = 0


def _over(symbols: str) -> Draw:
    """What draws a word whose symbols are chosen from these, uniformly and independently."""
    return lambda random, length: "".join(random.choices(symbols, k=length))


_bits = _over(BITS)


def _positive(random: Random, length: int) -> str:
    """A random number above 0, in binary, padded with zeros to this length."""
    return f"{random.randrange(1, 2**length):0{length}b}"


def _flat_expression(random: Random, length: int) -> str:
    """An expression without brackets, such as `1+2*3`. An even length gives a word that is one shorter."""
    rest = (random.choice("+-*") + random.choice(DIGITS) for _ in range((length - 1) // 2))
    return random.choice(DIGITS) + "".join(rest)


def _term(random: Random, length: int, operators: str = "+-*") -> str:
    """A random expression of exactly this length: a digit in one of four forms, or `(term op term)`."""
    if length <= 4:
        return ("{}", "-{}", "({})", "(-{})")[length - 1].format(random.choice(DIGITS))
    left = random.randint(1, length - 4)
    sides = (_term(random, size, operators) for size in (left, length - 3 - left))
    return f"({random.choice(operators).join(sides)})"


def _equation(random: Random, length: int) -> str:
    """A random equation such as `(x+2)=4`, of exactly this length. A length below 3 gives a dummy word.

    The unknown replaces the first digit from a random place on, wrapping round at the end. It occurs once,
    with a plus or a minus, so a uniform right side is the same as a uniform solution modulo 5.
    """
    if length <= 2:
        return "0" * length
    left = _term(random, length - 2, "+-")
    place = random.randrange(len(left))
    while not left[place].isdigit():
        place = (place + 1) % len(left)
    return f"{left[:place]}x{left[place + 1 :]}={random.choice(DIGITS)}"


def _stack_and_actions(random: Random, length: int) -> str:
    """The bits of a stack, and then the actions on it: 2 pops, and 3 and 4 each push a bit."""
    depth = random.randint(1, max(length - 1, 1))
    return _bits(random, depth) + _over("234")(random, length - depth)


def _twice_with_a_gap(random: Random, length: int) -> str:
    """A word of bits twice over, with a 2 in place of one bit. A 3 pads it to an odd length."""
    if length == 1:
        return "1"
    twice = _bits(random, length // 2) * 2
    gap = random.randrange(len(twice))
    return f"{twice[:gap]}2{twice[gap + 1 :]}" + "3" * (length % 2)


def _two_numbers(sign: str) -> TaskForm:
    """The task whose words are two binary numbers above 0 with this sign between them, such as `101+01`.

    A length below 3 has no room for that, and gives a dummy word: one number, of which some bit is 0.
    """

    def draw(random: Random, length: int) -> str:
        if length <= 2:
            return random.choice(["0"] if length == 1 else ["00", "10", "01"])
        left = random.randint(1, length - 2)
        return _positive(random, left) + sign + _positive(random, length - 1 - left)

    return TaskForm(draw, BITS + sign, BITS + TERMINATOR)


FORMS = {
    "even-pairs": TaskForm(_bits, BITS, BITS, is_class=True),
    "parity-check": TaskForm(_bits, BITS, BITS, is_class=True),
    "cycle-navigation": TaskForm(_over("01-"), "-01", DIGITS, is_class=True),
    "modular-arithmetic": TaskForm(_flat_expression, DIGITS + "+-*", DIGITS, is_class=True, unused_ids=1),
    "stack-manipulation": TaskForm(_stack_and_actions, DIGITS, BITS + TERMINATOR),
    "reverse-string": TaskForm(_bits, BITS, BITS),
    "modular-arithmetic-brackets": TaskForm(_term, DIGITS + "+-*()", DIGITS, is_class=True, unused_ids=1),
    "solve-equation": TaskForm(_equation, DIGITS + "+-()x=", DIGITS, is_class=True),
    "duplicate-string": TaskForm(_bits, BITS, BITS),
    "missing-duplicate-string": TaskForm(_twice_with_a_gap, "0123", BITS, is_class=True),
    "odds-first": TaskForm(_bits, BITS, BITS),
    "binary-addition": _two_numbers("+"),
    "binary-multiplication": _two_numbers("*"),
    "compute-sqrt": TaskForm(_positive, BITS, BITS),
    "bucket-sort": TaskForm(_over(DIGITS), DIGITS, DIGITS),
}
