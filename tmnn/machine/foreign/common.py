"""What the readers and writers of other simulators' files share.

Every reader ends in `finish_foreign`. Every writer works through a `Converter`, because a written file must
take the same steps as its machine: what would break that is refused, and what only changes a spelling, or
loses something besides the steps, goes into a note.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, product
from math import prod
from typing import Any, NamedTuple, NoReturn

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, counted, listed, quoted, shorten
from tmnn.machine.automaton import Automaton
from tmnn.machine.cases import ANY_OTHER, Box, box_of, first_match_boxes
from tmnn.machine.language.lint import Check, finish_reading
from tmnn.machine.turing import Machine, Rule

_VERDICT_NAME = re.compile(r"(?:halt[-_])?(accept|reject)")


def named_verdict(state: str) -> str | None:
    """ "accept" or "reject" for a state named like `accept` or `halt-reject`, and otherwise None.

    That is the custom in formats that have no way to say which states accept.
    """
    match = _VERDICT_NAME.fullmatch(state.lower())
    return match[1] if match else None


def with_named_verdicts(machine: Machine, states: Collection[str]) -> Machine:
    """The machine, with those of these states accepting or rejecting whose names say so."""
    accept = frozenset(state for state in states if named_verdict(state) == "accept")
    reject = frozenset(state for state in states if named_verdict(state) == "reject")
    return replace(machine, accept=accept or None, reject=reject)


def not_a_symbol(text: str, span: Span, hint: str = "") -> Diagnostic:
    """The error for a text that should be one character."""
    message = f"a symbol is one character, but {quoted(text)} has {counted(len(text), 'code point')}"
    return Diagnostic(message, span, hint)


def finish_foreign(
    machine: Machine,
    faults: Sequence[Diagnostic],
    declared: Mapping[str, Span],
    *checks: Check,
    default_input: str = "",
    symbols: Iterable[str] = (),
) -> Machine:
    """Check a machine that was read, as `finish_reading` does, and let it take any symbol in an input.

    `declared` has the place of each state that the file declares. `symbols` are those that it names, perhaps
    in rules that the reader dropped as unable to fire.
    """
    machine = machine.with_symbols([*symbols, *default_input])
    machine = replace(machine, default_input=default_input, open_alphabet=True)
    return finish_reading(machine, faults, declared, *checks)


_LONGEST_NAME = 100
_CASES = limits.Limit(limits.RULES.most, "rules, once sets and `*` are spelled out", "convert to tm")
_INHERITED = re.compile(
    "constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf"
    "|__(proto|(define|lookup)[GS]etter)__"
)


def suits_javascript(name: str) -> bool:
    """Whether the websites can have a state of this name.

    They keep states in JavaScript objects, and break on a name that every object has already.
    """
    return not _INHERITED.fullmatch(name)


class Conversion(NamedTuple):
    """A file's text, and how it differs from the machine that it was made from."""

    text: str
    notes: tuple[str, ...] = ()


def notes_on_lost_tapes(machine: Automaton[Any], written_rules: Sequence[object]) -> tuple[str, ...]:
    """A note, if one is due, for a format in which only the rules tell the number of tapes."""
    note = f"the file has no rule to tell that there are {machine.tapes} tapes, so it has only one"
    return (note,) if machine.tapes > 1 and not written_rules else ()


class Converter:
    """Helps to write one machine in another format: checks that it fits, renames, and collects notes.

    `blank` is how that format spells the blank.
    """

    def __init__(self, machine: Machine, format: str, blank: str) -> None:
        self.machine, self._format, self._blank = machine, format, blank
        self.alphabet = frozenset([*machine.alphabet, ANY_OTHER])
        # The notes are the keys of a dict, which keeps them in order and without repeats.
        self._notes: dict[str, None] = {}
        # This counts the rules that `combinations` has spelled out so far.
        self._cases = 0
        self._written_symbols = {machine.blank}

    def result(self, text: str) -> Conversion:
        """The file, with notes on what else the machine had that did not get into it."""
        machine = self.machine
        if lost := [symbol for symbol in machine.alphabet if symbol not in self._written_symbols]:
            self.note(f"symbols that the file has no use for are left out: {listed(lost)}")
        if machine.input_symbols is not None:
            self.note("the `input:` header is left out")
        if machine.tests:
            self.note("the `test` lines are left out")
        return Conversion(text, tuple(self._notes))

    def mark_written(self, symbols: Iterable[str]) -> None:
        """Record that the file names these symbols."""
        self._written_symbols.update(symbols)

    def note(self, text: str) -> None:
        self._notes[text] = None

    def refuse(self, what: str, rule: Rule | None = None, hint: str = "") -> NoReturn:
        """Raise because the format cannot express `what`, which this rule has."""
        span = rule.span if rule else None
        raise TmnnError([Diagnostic(f"{self._format} cannot express {what}", span, hint)])

    def require_tapes(self, most: int) -> None:
        if self.machine.tapes > most:
            self.refuse(counted(self.machine.tapes, "tape"), hint=f"it has room for {most}; tmsim takes more")

    def require_motion(self) -> None:
        """Raise if a rule leaves a head where it is."""
        if rule := next((rule for rule in self.machine.rules if "S" in rule.moves), None):
            self.refuse("a rule that stays put", rule, "its moves are L and R; morphett and jflap can stay")

    def require_symbols(self, fits: Callable[[str], object], hint: str) -> None:
        """Raise unless every symbol `fits` the format. The `hint` says which ones do not.

        Every simulator counts in UTF-16, so a character past U+FFFF never fits.
        """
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

    def drop_default_input(self) -> None:
        """Note that the machine's default input, if it has one, is not written."""
        if self.machine.default_input:
            self.note(f"the default input {quoted(self.machine.default_input)} is left out")

    def spell(self, symbol: str) -> str:
        """The symbol as the format writes it. Only the blank changes."""
        return self._blank if symbol == self.machine.blank else symbol

    def pieces(self, state: str) -> list[tuple[Rule, Box]]:
        """A state's rules, each with a box of the symbols on which it fires. A rule may need several.

        In a deterministic machine the boxes do not overlap, so their order in the file does not matter. Only
        a wildcard's boxes hold `ANY_OTHER`.
        """
        rules = self.machine.rules_by_state[state]
        whole = [box_of(rule.reads, self.alphabet) for rule in rules]
        boxes = [[box] for box in whole] if self.machine.nondeterministic else first_match_boxes(whole)
        if not all(boxes):
            self.note("rules that can never fire are left out")
        return [(rule, box) for rule, pieces in zip(rules, boxes, strict=True) for box in pieces]

    def without_wildcard(self, symbols: frozenset[str]) -> list[str]:
        """The symbols in order, without `ANY_OTHER`. If that was among them, the loss is noted."""
        if ANY_OTHER in symbols:
            self.note("a wildcard is spelled out, so it now reads only the machine's own symbols")
        return sorted(symbols - {ANY_OTHER})

    def combinations(self, columns: list[list[str]]) -> Iterator[tuple[str, ...]]:
        """Each way to take one symbol from every column. Raises if the file would get too many rules."""
        self._cases += prod(map(len, columns))
        _CASES.enforce(self._cases)
        return product(*columns)

    def cases(self, state: str) -> Iterator[tuple[Rule, tuple[str, ...], tuple[str, ...]]]:
        """A state's rules with nothing left open: each with the symbols that it reads and writes.

        A rule comes once for every combination of symbols that it reads, with one symbol for each tape.
        """
        for rule, box in self.pieces(state):
            for reads in self.combinations(list(map(self.without_wildcard, box))):
                writes = (write or read for read, write in zip(reads, rule.writes, strict=True))
                self.mark_written([*reads, *rule.written()])
                yield rule, tuple(map(self.spell, reads)), tuple(map(self.spell, writes))

    def state_names(self, fits: Callable[[str], object], fixed: Mapping[str, str] = {}) -> dict[str, str]:
        """A name for each state: the `fixed` one, its own if that fits, or else a new one."""

        def free(name: str) -> bool:
            plain = 0 < len(name) <= _LONGEST_NAME and name.isprintable()
            return plain and name not in taken and bool(fits(name))

        taken, states = set(fixed.values()), self.machine.states
        names = {state: state for state in states if state not in fixed and free(state)} | dict(fixed)
        taken.update(names.values())
        # A state that is still unnamed gets its name without punctuation, or else `q0`, `q1` and so on.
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
        """New names for the accept and reject states, in a format that tells them by name.

        States with no rules may share a name. If the simulator halts at certain names, `stops` says which: a
        state then gets such a name exactly if it has no rules.
        """
        machine, rules_of = self.machine, self.machine.rules_by_state

        def suits(name: str, state: str) -> bool:
            right_kind = stops is None or stops(name) != bool(rules_of[state])
            return right_kind and named_verdict(name) == machine.verdict(state)

        names = {state: state for state in machine.states if suits(state, state)}
        # `names` maps states to their names, and `owners` maps each name in use back to a state.
        owners = dict(names)
        for state in machine.states:
            if state in names or not self.needs_verdict_name(state):
                continue
            verdict = machine.verdict(state)
            for name in (verdict, verdict.title(), verdict.upper(), f"halt-{verdict}"):
                is_taken = name in owners and (rules_of[state] or rules_of[owners[name]])
                if suits(name, state) and not is_taken:
                    names[state], owners[name] = name, state
                    break
            else:
                self.refuse(f"so many {verdict} states that have rules", hint="it tells them by name")
        return names

    def needs_verdict_name(self, state: str) -> bool:
        """Whether this state's verdict must show in its name.

        If the machine has accept states, only those need it, since stopping in any other rejects.
        """
        return state in (self.machine.reject if self.machine.accept is None else self.machine.accept)

    @property
    def never_accepts(self) -> bool:
        """Whether the machine decides, yet no rule leads to an accept state."""
        return self.machine.accept is not None and self.machine.accept.isdisjoint(self.machine.states)

    def _refuse_symbol(self, symbol: str, hint: str) -> NoReturn:
        """Raise because the format cannot have this symbol, at the first rule that names it."""
        for rule in self.machine.rules:
            if symbol in rule.writes or any(symbol in read.symbols for read in rule.reads):
                self.refuse(f"the symbol {quoted(symbol)}", rule, hint)
        self.refuse(f"the symbol {quoted(symbol)}", hint=hint)
