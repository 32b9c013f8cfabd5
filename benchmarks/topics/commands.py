"""Hard commands as whole processes, against the time that the C loop takes for 10⁹ steps of rule 30.

`python -m benchmarks commands:TEXT` measures only the rows whose work contains the text.
"""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import tmnn
from benchmarks import machines
from benchmarks.baselines import c_loop
from benchmarks.measure import TMNN, process, scratch
from benchmarks.table import Row

_FOUR_TAPES = Path(__file__).parent.parent / "four_tapes.tm"
_LOOP = """for a in 0..9, b in 0..9, c in 0..9, d in 0..9, e in 0..9:
    q{a}{b}{c}{d} {e} -> {(a + b + e) % 10} {L if e % 2 else R} q{b}{c}{d}{e}
"""


class Command(NamedTuple):
    """`expected` holds fields of the JSON answer. The goals are `units` of time and `megabytes`."""

    work: str
    arguments: list[object]
    expected: dict[str, object]
    units: float
    megabytes: int | None = None


def rows(only: str = "") -> Iterator[Row | str]:
    with scratch() as folder:
        if not (loop := c_loop(tmnn.load_machine("rule30"), 10**9, folder)):
            yield "Skipped: there is no `cc`."
            return
        unit = loop().seconds
        for work, arguments, expected, units, megabytes in _commands(folder):
            if only not in work:
                continue
            cost = process(*TMNN, *arguments, "--json", exit_codes=(0, 3))()
            answer = json.loads(cost.answer)
            yield Row(work, "s", cost.seconds, unit, "C loop", at_most=units)
            if megabytes:
                yield Row(f"{work}, peak memory", "MB", cost.megabytes, megabytes, "the budget", at_most=1)
            if wrong := [field for field, value in expected.items() if answer[field] != value]:
                right = len(expected) - len(wrong)
                yield Row(
                    f"{work}, the right {' and '.join(wrong)}", "fields", right, len(expected), "all", 1
                )


def _commands(folder: Path) -> Iterator[Command]:
    def saved(name: str, text: str) -> Path:
        (folder / name).write_text(text, encoding="utf-8")
        return folder / name

    def run(work: str, machine: object, steps: int, *options: object, **goals: float) -> Command:
        """A run that must end as `--direct` does after so many steps."""
        direct = tmnn.run(tmnn.load_machine(machine), max_steps=steps, direct=True)
        state = None if "universal" in options else direct.state  # That net shows none.
        expected = {"steps": steps, "state": state, "tapes": list(direct.tapes)}
        return Command(work, ["run", machine, *options, "--max-steps", steps], expected, **goals)

    def check(work: str, *arguments: object, **goals: float) -> Command:
        return Command(work, ["check", *arguments], {"result": "proved"}, **goals)

    # Each step takes two tokens, and the prompt and the end take a few more.
    transformer = "--target", "transformer", "--context", 32_768
    yield run("`run bb5`, `transformer`, 32,768 tokens", "bb5", 16_380, *transformer, units=1.5)
    robust = "--target", "robust", "--cells", 512
    yield run("`run bb5`, `robust`, 512 cells, 20,000 steps", "bb5", 20_000, *robust, units=0.35)
    universal = "--target", "universal"
    yield run("`run bb5`, `universal`, 500,000 steps", "bb5", 500_000, *universal, units=1)

    tmnn.save_net(tmnn.compile(tmnn.load_machine("increment"), io="lines"), net := folder / "lines.npz")
    number = "1" + machines.word("01", 49_999)
    following = {"output": f"{int(number, 2) + 1:b}"}
    yield Command("`increment` with lines, 50,000 symbols", ["run", net, "--input", number], following, 0.25)

    written_out = "\n".join(
        f"q{a}{b}{c}{d} {e} -> {(a + b + e) % 10} {'RL'[e % 2]} q{b}{c}{d}{e}"
        for a, b, c, d, e in product(range(10), repeat=5)
    )
    for name, source, units in [("written out", written_out, 1), ("from a loop", _LOOP, 3)]:
        arguments = ["run", saved("rules.tm", source), "--direct", "--input", "7", "--max-steps", 1]
        expected = {"steps": 1, "state": "q0007", "output": "7"}
        yield Command(f"100,000 rules {name}, a step of `--direct`", arguments, expected, units)

    yield run("`run` on four tapes, 940 rules, 5 steps", _FOUR_TAPES, 5, units=2, megabytes=600)

    symbols = [chr(0x4E00 + number) for number in range(300)]
    shift = [f"a {old} -> {new} R a" for old, new in zip(symbols, symbols[1:] + symbols[:1], strict=True)]
    yield check("`check` with 300 symbols", saved("shift.tm", "\n".join([*shift, "a _ -> _ L b"])), units=1.5)
    robust = "increment", "--target", "robust", "--cells", 640
    yield check("`check increment`, `robust`, 640 cells", *robust, units=3, megabytes=500)
    yield check("`check bb5`, `transformer`, 32,768 tokens", "bb5", *transformer, units=8, megabytes=1000)
