"""Machines that several topics use, as text."""

import random
import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase

import tmnn

# With the blank, 256 symbols.
IDEOGRAPHS = [chr(0x4E00 + number) for number in range(255)]


def word(symbols: Sequence[str], length: int) -> str:
    return "".join(random.Random(0).choices(symbols, k=length))


def cipher(letters: Sequence[str], *, sweeping: bool = False) -> str:
    """Replaces each letter by another, once, or else back and forth for ever."""
    chance, rules = random.Random(0), []
    for state, move in [("east", "R"), ("west", "L")][: 1 + sweeping]:
        replaced = zip(letters, chance.sample(letters, len(letters)), strict=True)
        rules += [f"{state} {old} -> {new} {move} {state}" for old, new in replaced]
    return "\n".join(rules + ["east _ -> _ L west", "west _ -> _ R east"] * sweeping)


def mirrored(name: str) -> str:
    """A bundled machine on two tapes.

    The second head reads and writes as the first does, and moves against it.
    """
    opposite = {"L": "R", "R": "L", "S": "S"}
    text = tmnn.convert(tmnn.load_machine(name), "tm").text
    return "\n".join(
        f"{state} {read},{read} -> {write},{write} {move},{opposite[move]} {following}"
        for state, read, write, move, following in re.findall(r"(\S+) +(\S+) +-> (\S) (\S) (\S+)", text)
    )


def random_lines(count: int, states: int, chance: random.Random) -> Iterator[str]:
    """Machines over two symbols in the one-line notation. Each has one rule that halts, but not its first."""
    names = ascii_uppercase[:states]
    for _ in range(count):
        rules = ["".join(map(chance.choice, ["01", "LR", names])) for _ in range(2 * states)]
        rules[chance.randrange(1, len(rules))] = "1RZ"
        yield "_".join(map("".join, zip(rules[::2], rules[1::2], strict=True)))
