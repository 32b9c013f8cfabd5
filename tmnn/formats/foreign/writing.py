"""The writers of other simulators' files all work on a `Draft`, which checks, renames and takes notes.

A written file takes the same steps as its machine. What would break that is refused. What only changes
a spelling, or loses something besides the steps, goes into a note.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, product
from math import prod
from typing import NamedTuple, NoReturn

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, counted, listed, quoted, shorten
from tmnn.formats.foreign.reading import named_verdict
from tmnn.formats.tm import write_tm
from tmnn.levels.cases import ANY_OTHER, Box, box_of, first_match_boxes
from tmnn.levels.machine import Machine, Rule

_LONGEST_NAME = 100
_CASES = limits.Limit(limits.RULES.most, "rules, once sets and `*` are spelled out", "convert to tm")
_INHERITED = re.compile(
    "constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf"
    "|__(proto|(define|lookup)[GS]etter)__"
)


def suits_javascript(name: str) -> bool:
    """The sites keep states in JavaScript objects, and break on a name that every object has already."""
    return not _INHERITED.fullmatch(name)


class Conversion(NamedTuple):
    """A file's text, and how it differs from the machine that it was made from."""

    text: str
    notes: tuple[str, ...] = ()


def lost_tapes(machine: Machine) -> str:
    """The note for a file without rules, in a format where only the rules tell the number of tapes."""
    return f"the file has no rule to tell that there are {machine.tapes} tapes, so it has only one"


def convert_to_tm(machine: Machine) -> Conversion:
    notes = (lost_tapes(machine),) if machine.tapes > 1 and not machine.rules else ()
    return Conversion(write_tm(machine), notes)


class Draft:
    """A machine on its way into a format. `blank` is how that format spells the blank."""

    def __init__(self, machine: Machine, format: str, blank: str) -> None:
        self.machine, self._format, self._blank = machine, format, blank
        self.alphabet = frozenset([*machine.alphabet, ANY_OTHER])
        self._notes: dict[str, None] = {}
        self._cases = 0
        self._kept_symbols = {machine.blank}

    def done(self, text: str) -> Conversion:
        """The file, with notes on what else the machine had that did not get into it."""
        machine = self.machine
        if lost := [symbol for symbol in machine.alphabet if symbol not in self._kept_symbols]:
            self.note(f"symbols that the file has no use for are left out: {listed(lost)}")
        if machine.input_symbols is not None:
            self.note("the `input:` header is left out")
        if machine.tests:
            self.note("the `test` lines are left out")
        return Conversion(text, tuple(self._notes))

    def keep(self, symbols: Iterable[str]) -> None:
        """Record that the file names these symbols."""
        self._kept_symbols.update(symbols)

    def note(self, text: str) -> None:
        self._notes[text] = None

    def refuse(self, what: str, rule: Rule | None = None, hint: str = "") -> NoReturn:
        raise TmnnError(
            [Diagnostic(f"{self._format} cannot express {what}", rule.span if rule else None, hint)]
        )

    def require_tapes(self, most: int) -> None:
        if self.machine.tapes > most:
            self.refuse(counted(self.machine.tapes, "tape"), hint=f"it has room for {most}; tmsim takes more")

    def require_motion(self) -> None:
        for rule in self.machine.rules:
            if "S" in rule.moves:
                self.refuse(
                    "a rule that stays put", rule, "its moves are L and R; morphett and jflap can stay"
                )

    def require_symbols(self, fits: Callable[[str], object], hint: str) -> None:
        """Every simulator counts in UTF-16, where a character past U+FFFF is two."""
        for symbol in self.machine.alphabet:
            spelling = self.spell(symbol)
            if symbol != self.machine.blank and symbol == self._blank:
                self._refuse_symbol(symbol, "there it is the blank")
            elif spelling > "\uffff":
                self._refuse_symbol(symbol, "there it counts as two characters")
            elif spelling != self._blank and not fits(symbol):
                self._refuse_symbol(symbol, hint)
        if self.machine.blank != self._blank:
            self.note(f"the blank {quoted(self.machine.blank)} is written {quoted(self._blank)}")

    def lose_default_input(self) -> None:
        if self.machine.default_input:
            self.note(f"the default input {quoted(self.machine.default_input)} is left out")

    def spell(self, symbol: str) -> str:
        return self._blank if symbol == self.machine.blank else symbol

    def pieces(self, state: str) -> list[tuple[Rule, Box]]:
        """Where each rule of a state fires. Only a wildcard's pieces hold `ANY_OTHER`."""
        rules = self.machine.rules_by_state[state]
        whole = [box_of(rule.reads, self.alphabet) for rule in rules]
        boxes = [[box] for box in whole] if self.machine.nondeterministic else first_match_boxes(whole)
        if not all(boxes):
            self.note("rules that can never fire are left out")
        return [(rule, box) for rule, pieces in zip(rules, boxes, strict=True) for box in pieces]

    def listed(self, symbols: frozenset[str]) -> list[str]:
        if ANY_OTHER in symbols:
            self.note("a wildcard is spelled out, so it now reads only the machine's own symbols")
        return sorted(symbols - {ANY_OTHER})

    def combinations(self, columns: list[list[str]]) -> Iterator[tuple[str, ...]]:
        self._cases += prod(map(len, columns))
        _CASES.enforce(self._cases)
        return product(*columns)

    def cases(self, state: str) -> Iterator[tuple[Rule, tuple[str, ...], tuple[str, ...]]]:
        """A state's rules with nothing left open: each with the symbols that it reads and writes."""
        for rule, box in self.pieces(state):
            for reads in self.combinations(list(map(self.listed, box))):
                writes = (write or read for read, write in zip(reads, rule.writes, strict=True))
                self.keep([*reads, *rule.written()])
                yield rule, tuple(map(self.spell, reads)), tuple(map(self.spell, writes))

    def names(self, fits: Callable[[str], object], fixed: Mapping[str, str] = {}) -> dict[str, str]:
        """A name for each state: the `fixed` one, its own if that fits, or else a new one."""

        def free(name: str) -> bool:
            plain = 0 < len(name) <= _LONGEST_NAME and name.isprintable()
            return plain and name not in taken and bool(fits(name))

        taken, states = set(fixed.values()), self.machine.states
        names = {state: state for state in states if state not in fixed and free(state)} | dict(fixed)
        taken.update(names.values())
        spares = (f"q{number}" for number in count())
        for state in states:
            if state not in names:
                tidied = re.sub(r"\W+", "_", state)
                names[state] = tidied if free(tidied) else next(filter(free, spares))
                taken.add(names[state])
        if changes := [f"{quoted(old)} is {quoted(names[old])}" for old in states if names[old] != old]:
            self.note(f"states are renamed: {shorten(', '.join(changes), 200)}")
        return names

    def verdict_names(self, stops: Callable[[str], bool] | None = None) -> dict[str, str]:
        """Names for the states whose verdict must be told by name. Those with no rules may share one.

        `stops` tells the names at which the simulator halts, which just the states with no rules take.
        """
        machine, busy = self.machine, self.machine.rules_by_state

        def suits(name: str, state: str) -> bool:
            right_kind = stops is None or stops(name) != bool(busy[state])
            return right_kind and named_verdict(name) == machine.verdict(state)

        names = {state: state for state in machine.states if suits(state, state)}
        owners = dict(names)
        for state in machine.states:
            if state in names or not self.needs_verdict_name(state):
                continue
            verdict = machine.verdict(state)
            for name in (verdict, verdict.title(), verdict.upper(), f"halt-{verdict}"):
                if suits(name, state) and not (name in owners and (busy[state] or busy[owners[name]])):
                    names[state], owners[name] = name, state
                    break
            else:
                self.refuse(f"so many {verdict} states that have rules", hint="it tells them by name")
        return names

    def needs_verdict_name(self, state: str) -> bool:
        """Beside an accept state, any other state rejects without saying so."""
        return state in (self.machine.reject if self.machine.accept is None else self.machine.accept)

    @property
    def never_accepts(self) -> bool:
        """Whether the machine decides, yet no rule leads to an accept state."""
        return self.machine.accept is not None and self.machine.accept.isdisjoint(self.machine.states)

    def _refuse_symbol(self, symbol: str, hint: str) -> NoReturn:
        naming = (
            rule
            for rule in self.machine.rules
            if symbol in rule.writes or any(symbol in read.symbols for read in rule.reads)
        )
        self.refuse(f"the symbol {quoted(symbol)}", next(naming, None), hint)
