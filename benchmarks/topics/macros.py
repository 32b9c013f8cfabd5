"""Reading a machine of 100,000 rules from loops and routines, beside the same rules written out."""

from collections.abc import Iterator

import tmnn
from benchmarks.measure import best, call, require_same
from benchmarks.table import Row

_RULE = "q{a}{b}{c}{d} {e} -> {(a + b + e) % 10} {L if e % 2 else R} q{b}{c}{d}{e}"
_SOURCES = {
    "a loop": f"for a in 0..9, b in 0..9, c in 0..9, d in 0..9, e in 0..9:\n    {_RULE}",
    "10,000 calls": """
        start: window(0, 0, 0, 0)
        routine window(a, b, c, d):
            for e in 0..9:
                go {e} -> {(a + b + e) % 10} R window({b}, {c}, {d}, {e})
    """,
}


def rows() -> Iterator[Row]:
    for work, source in _SOURCES.items():
        plain = tmnn.convert(tmnn.parse_machine(source), "tm").text
        expanded, parsed = best(call(tmnn.parse_machine, source), call(tmnn.parse_machine, plain), rounds=1)
        require_same(work, expanded.answer, parsed.answer)
        yield Row(
            f"100,000 rules from {work}", "s", expanded.seconds, parsed.seconds, "written out", at_most=1
        )
