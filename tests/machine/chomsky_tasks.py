"""The answers to the 15 tasks of Delétang and others (arXiv:2207.02098), with no machine in sight.

For `task = TASKS[name]`, `task.word(random, length)` is the package's sampler for `chomsky/NAME`, and
`task.answer(word)` is what that must write. docs/research.md describes the tasks.
"""

import ast
import operator
from collections.abc import Callable
from itertools import pairwise
from math import isqrt, prod
from random import Random
from typing import NamedTuple

from tmnn.machine.chomsky import FORMS

__all__ = ["TASKS", "Task"]

DIGITS = "01234"
OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.USub: operator.neg}


class Task(NamedTuple):
    word: Callable[[Random, int], str]
    answer: Callable[[str], str]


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


def solution(word):
    if len(word) <= 2:
        return "0"
    left, right = word.split("=")
    (x,) = (digit for digit in DIGITS if value(left.replace("x", digit)) == right)
    return x


def final_stack(word):
    stack = ""
    for symbol in word:
        stack = stack[1:] if symbol == "2" else {"3": "0", "4": "1"}.get(symbol, symbol) + stack
    return stack


def missing_bit(word):
    if word == "1":
        return "1"
    half = len(word) // 2
    return word[(word.index("2") + half) % (2 * half)]


def numbers(word, sign):
    return [int(number[::-1], 2) for number in word.split(sign)]


def product(word):
    return f"{prod(numbers(word, '*')):b}"[::-1] if "*" in word else "0" * (len(word) - 1)


ANSWERS = {
    "even-pairs": lambda word: str(sum(a != b for a, b in pairwise(word)) % 2),
    "parity-check": lambda word: str(word.count("1") % 2),
    "cycle-navigation": lambda word: str((word.count("1") - word.count("-")) % 5),
    "modular-arithmetic": value,
    "stack-manipulation": final_stack,
    "reverse-string": lambda word: word[::-1],
    "modular-arithmetic-brackets": value,
    "solve-equation": solution,
    "duplicate-string": lambda word: word * 2,
    "missing-duplicate-string": missing_bit,
    "odds-first": lambda word: word[1::2] + word[::2],
    "binary-addition": lambda word: f"{sum(numbers(word, '+')):b}"[::-1],
    "binary-multiplication": product,
    "compute-sqrt": lambda word: f"{isqrt(int(word, 2)):b}".zfill((len(word) + 1) // 2),
    "bucket-sort": lambda word: "".join(sorted(word)),
}
TASKS = {name: Task(FORMS[name].draw, answer) for name, answer in ANSWERS.items()}
