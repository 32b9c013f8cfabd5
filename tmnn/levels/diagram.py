"""A diagram is an automaton as it is drawn: states, and arrows with labels."""

from collections.abc import Mapping
from typing import NamedTuple


class Diagram(NamedTuple):
    """`states` gives each state's label, with the start first. `key` says how to read an arrow's label."""

    states: Mapping[str, str]
    arrows: Mapping[tuple[str, str], list[str]]
    rules: int
    accept: frozenset[str]
    reject: frozenset[str]
    key: str
    notes: tuple[str, ...] = ()
