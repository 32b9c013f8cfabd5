"""The 15 tasks of Delétang and others (arXiv:2207.02098), in plain Python and with no machine in sight.

For `task = TASKS[name]`, `task.word(random, length)` draws an input for the machine `chomsky/NAME`, and
`task.answer(word)` is what that must write. Where a task has no input of the length asked for, the word has
the next shorter length that it can have, or failing that the shortest. docs/research.md describes the tasks.
"""

import ast
import operator
from collections.abc import Callable
from itertools import pairwise
from math import isqrt
from random import Random
from typing import NamedTuple

__all__ = ["TASKS", "Task"]

DIGITS = "01234"
OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.USub: operator.neg}


class Task(NamedTuple):
    word: Callable[[Random, int], str]
    answer: Callable[[str], str]


def over(symbols):
    return lambda random, length: "".join(random.choices(symbols, k=length))


bits = over("01")


def flat_expression(random, length):
    rest = (random.choice("+-*") + random.choice(DIGITS) for _ in range((length - 1) // 2))
    return random.choice(DIGITS) + "".join(rest)


def term(random, length, operators="+-*"):
    if length <= 4:
        return ("{}", "-{}", "({})", "(-{})")[length - 1].format(random.choice(DIGITS))
    left = random.randint(1, length - 4)
    sides = (term(random, size, operators) for size in (left, length - 3 - left))
    return f"({random.choice(operators).join(sides)})"


def value(expression):
    """Python's parser knows the precedence, so this shares no idea with the machines."""

    def of(node):
        match node:
            case ast.BinOp(left, operation, right):
                return OPERATIONS[type(operation)](of(left), of(right))
            case ast.UnaryOp(operation, operand):
                return OPERATIONS[type(operation)](of(operand))
        return node.value

    return str(of(ast.parse(expression, mode="eval").body) % 5)


def with_one_digit_hidden(random, word, mark):
    place = random.choice([place for place, symbol in enumerate(word) if symbol.isdigit()])
    return word[:place] + mark + word[place + 1 :]


def equation(random, length):
    left = term(random, max(length - 2, 1), "+-")
    return f"{with_one_digit_hidden(random, left, 'x')}={value(left)}"


def solution(word):
    left, right = word.split("=")
    (x,) = (digit for digit in DIGITS if value(left.replace("x", digit)) == right)
    return x


def stack_and_actions(random, length):
    depth = random.randint(1, max(length - 1, 1))
    return bits(random, depth) + over("234")(random, length - depth)


def final_stack(word):
    stack = ""
    for symbol in word:
        stack = stack[1:] if symbol == "2" else {"3": "0", "4": "1"}.get(symbol, symbol) + stack
    return stack


def twice_with_a_gap(random, length):
    length = max(length, 2)
    return with_one_digit_hidden(random, bits(random, length // 2) * 2, "2") + "3" * (length % 2)


def missing_bit(word):
    half = len(word) // 2
    return word[(word.index("2") + half) % (2 * half)]


def arithmetic(sign, operation):
    def word(random, length):
        length = max(length, 3)
        left = random.randint(1, length - 2)
        return bits(random, left) + sign + bits(random, length - 1 - left)

    def answer(word):
        left, right = (int(number[::-1], 2) for number in word.split(sign))
        return f"{operation(left, right):b}"[::-1]

    return Task(word, answer)


TASKS: dict[str, Task] = {
    "even-pairs": Task(bits, lambda word: str(sum(a != b for a, b in pairwise(word)) % 2)),
    "parity-check": Task(bits, lambda word: str(word.count("1") % 2)),
    "cycle-navigation": Task(over("01-"), lambda word: str((word.count("1") - word.count("-")) % 5)),
    "modular-arithmetic": Task(flat_expression, value),
    "stack-manipulation": Task(stack_and_actions, final_stack),
    "reverse-string": Task(bits, lambda word: word[::-1]),
    "modular-arithmetic-brackets": Task(term, value),
    "solve-equation": Task(equation, solution),
    "duplicate-string": Task(bits, lambda word: word * 2),
    "missing-duplicate-string": Task(twice_with_a_gap, missing_bit),
    "odds-first": Task(bits, lambda word: word[1::2] + word[::2]),
    "binary-addition": arithmetic("+", operator.add),
    "binary-multiplication": arithmetic("*", operator.mul),
    "compute-sqrt": Task(bits, lambda word: f"{isqrt(int(word, 2)):b}".zfill((len(word) + 1) // 2)),
    "bucket-sort": Task(over(DIGITS), lambda word: "".join(sorted(word))),
}
