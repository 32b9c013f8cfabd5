"""`--engine auto` beside `literal`, on work that suits it badly: short runs, several heads, many symbols."""

import random
import string
from collections.abc import Iterator

import tmnn
from benchmarks.measure import best, call, require_same
from benchmarks.table import Row

_LETTERS = string.ascii_lowercase
_CAESAR = "\n".join(f"shift {a} -> {b} R shift" for a, b in zip(_LETTERS, _LETTERS[3:] + "abc", strict=True))


def rows() -> Iterator[Row]:
    chance = random.Random(0)

    def word(symbols: str, length: int) -> str:
        return "".join(chance.choices(symbols, k=length))

    half = word("ab", 1_000)
    cases = {
        "`sort`, 100 letters": (tmnn.load_machine("sort"), word("abc", 100)),
        "`palindrome2`, 2,000 letters": (tmnn.load_machine("palindrome2"), half + half[::-1]),
        "`addition3`, 1,500 bits each": (
            tmnn.load_machine("addition3"),
            f"{word('01', 1_500)}+{word('01', 1_500)}",
        ),
        "a Caesar cipher, 1,000 letters": (tmnn.parse_machine(_CAESAR), word(_LETTERS, 1_000)),
    }
    for target in ("realtime", "classic"):
        for work, (machine, tape) in cases.items():
            net = tmnn.compile(machine, target=target)
            auto, literal = best(*(call(tmnn.run, net, tape, engine=name) for name in ("auto", "literal")))
            require_same(work, auto.answer, literal.answer)
            costs = (cost.seconds / cost.answer.ticks * 1e6 for cost in (auto, literal))
            yield Row(f"{work}, `{target}`", "µs/tick", *costs, "`literal`", at_most=2)
