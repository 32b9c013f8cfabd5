"""The nets of the Chomsky-hierarchy machines solve their tasks, as fast and as small as the manual says."""

import re
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path
from random import Random

import pytest

import tmnn
from tests.machine.chomsky_tasks import TASKS
from tmnn.machine.bundled import bundled_machines

PAGE = (Path(__file__).parents[2] / "docs" / "research.md").read_text(encoding="utf-8")
EXAMPLES = {row[0]: row[1:] for row in re.findall(r"\| `([a-z-]+)` \| `(\S+)` → `(\S+)` \|", PAGE)}
TABLE = {name: row.split(" | ") for name, row in re.findall(r"^\| `([a-z-]+)` \| (\d.*) \|$", PAGE, re.M)}

every_task = pytest.mark.parametrize("name", TASKS)


def words(symbols, lengths):
    return ["".join(word) for length in lengths for word in product(symbols, repeat=length)]


def sums_or_products(sign):
    short, long = words("01", range(1, 5)), ["0" * 60, "1" * 60, "0" * 59 + "1", "1" + "0" * 59, "0", "1"]
    return [sign.join(pair) for numbers in (short, long) for pair in product(numbers, repeat=2)]


def nested(operator, middle):
    return [f"(3{operator}" * 30 + middle + ")" * 30, "(" * 30 + middle + f"{operator}-3)" * 30]


BITS = [*words("01", range(1, 9)), "0" * 99, "1" * 99, "1" * 100, "01" * 50]
TERMS = [shape.format(digit) for shape in ("{}", "-{}", "({})", "(-{})") for digit in "01234"]
UNKNOWNS = ["x", "-x", "(x)", "(-x)"]
EDGE_CASES = {
    "cycle-navigation": [*words("01-", range(1, 6)), "1" * 99, "-" * 99],
    "modular-arithmetic": [
        *map("".join, product("01234", "+-*", "01234", "+-*", "01234")),
        *(operator.join("3" * 99) for operator in "+-*"),
    ],
    "stack-manipulation": [
        *(stack + actions for stack in words("01", (1, 2)) for actions in words("234", range(5))),
        "1" * 99,
        "1" + "2" * 50 + "34",
    ],
    "modular-arithmetic-brackets": [
        *TERMS,
        *(f"({left}{operator}{right})" for left, operator, right in product(TERMS[::2], "+-*", TERMS)),
        *(word for operator in "+-*" for word in nested(operator, "-2")),
    ],
    "solve-equation": [
        f"{left}={digit}"
        for x, operator, digit in product(UNKNOWNS, "+-", "01234")
        for left in (x, f"(1{operator}({x}-2))", f"(1-(2{operator}{x}))", *nested(operator, x))
    ],
    "missing-duplicate-string": [
        f"{(half * 2)[:gap]}2{(half * 2)[gap + 1 :]}{padding}"
        for half, padding in product(words("01", range(1, 5)), ("", "3"))
        for gap in range(2 * len(half))
    ],
    "binary-addition": sums_or_products("+"),
    "binary-multiplication": sums_or_products("*"),
    "compute-sqrt": [
        *BITS,
        *(f"{root**2 - less:b}" for root in (2**40, 2**40 - 1, 3**30) for less in (0, 1)),
    ],
    "bucket-sort": [*words("01234", range(1, 4)), "0" * 99, "4" * 99, "43210" * 20],
}


load_machine = cache(tmnn.load_machine)


@cache
def network(name, target):
    return tmnn.compile(load_machine(f"chomsky/{name}"), target=target)


def most_steps(name, length):
    """The manual's bound, which is a sum of terms such as `n²/4`, `8n` and `3`."""
    terms = (re.fullmatch(r"(\d*)(n?²?)/?(\d*)", term).groups() for term in TABLE[name][-1].split(" + "))
    return sum(Fraction(int(times or 1), int(over or 1)) * length ** len(n) for times, n, over in terms)


def assert_solves(name, target, inputs):
    for word, result in zip(inputs, tmnn.run_each(network(name, target), inputs), strict=True):
        assert (result.verdict, result.output) == ("accept", TASKS[name].answer(word)), word
        assert result.steps <= most_steps(name, len(word)), word


def test_every_task_has_a_machine_and_a_place_in_the_manual():
    machines = {name.removeprefix("chomsky/") for name in bundled_machines() if name.startswith("chomsky/")}
    assert len(TASKS) == 15
    assert machines == set(TASKS) == set(EXAMPLES) == set(TABLE)


@every_task
def test_the_manuals_example_is_pythons_answer_and_a_test_line(name):
    word, answer = EXAMPLES[name]
    assert TASKS[name].answer(word) == answer
    assert f'test "{word}" -> "{answer}"' in bundled_machines()[f"chomsky/{name}"].read_text(encoding="utf-8")


@every_task
def test_words_are_seeded_and_as_long_as_asked(name):
    draw = TASKS[name].word
    for length in [*range(1, 41), 499, 500]:
        possible = length - 1 if name == "modular-arithmetic" and length % 2 == 0 else length
        assert len(draw(Random(length), length)) == possible
    assert draw(Random(1), 99) == draw(Random(1), 99) != draw(Random(2), 99)


@every_task
@pytest.mark.parametrize(
    ("target", "lengths"),
    [
        pytest.param("realtime", [*range(1, 25), 40, 61, 500], id="realtime"),
        pytest.param("classic", [1, 4, 7], id="classic"),
        pytest.param("bounded", [1, 2, 5, 10, 40], id="bounded"),
    ],
)
def test_is_right_on_random_inputs(name, target, lengths):
    random = Random(name)
    assert_solves(name, target, [TASKS[name].word(random, length) for length in lengths])


@every_task
def test_is_right_on_edge_cases(name):
    assert_solves(name, "realtime", EDGE_CASES.get(name, BITS))


@every_task
def test_only_multiplying_and_the_root_may_take_quadratic_time(name):
    assert ("²" in TABLE[name][-1]) == (name in ("binary-multiplication", "compute-sqrt"))


@every_task
def test_the_manuals_figures_are_true(name):
    text = bundled_machines()[f"chomsky/{name}"].read_text(encoding="utf-8")
    lines = re.findall(r"^(?! *(?:#|test |set |\w+:|$))", text, re.M)
    realtime, bounded = network(name, "realtime"), network(name, "bounded")
    steps = tmnn.run(realtime, TASKS[name].word(Random(0), 500)).steps
    figures = (len(lines), realtime.tapes, len(realtime.names), len(bounded.names), steps)
    assert TABLE[name][:-1] == [f"{figure:,}" for figure in figures]
