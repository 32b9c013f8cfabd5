"""Machines that several topics use, as text."""

import random
import re
from collections.abc import Sequence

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
