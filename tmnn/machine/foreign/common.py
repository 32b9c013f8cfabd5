"""What the readers and writers of other simulators' files share.

Every reader ends in `finish_foreign`. Every writer works through a `Converter`, because a written file must
take the same steps as its machine: what would break that is refused, and what only changes a spelling, or
loses something besides the steps, goes into a note.

A *case* is one symbol for each tape, and a *box* is a set of symbols for each (see `cases.py`). In such a
set, `ANY_OTHER` stands for all the symbols that the machine does not name, which only a wildcard reads. A
state's *verdict* is what it means to stop there: "accept", "reject", or just "halt".
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, product
from math import prod
from typing import NamedTuple, NoReturn

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, counted, listed, quoted, shorten
from tmnn.machine.cases import ANY_OTHER, Read, box_of, first_match_boxes
from tmnn.machine.language.lint import Check, finish_reading
from tmnn.machine.machine import Machine, Move, Rule

_VERDICT_NAME = re.compile(r"(?:halt[-_])?(accept|reject)")


def named_verdict(state: str) -> str | None:
    """The verdict "accept" or "reject" of a state named like `accept` or `halt-reject`, and otherwise None.

    That is the custom in formats that have no way to say which states accept.
    """
    match = _VERDICT_NAME.fullmatch(state.lower())
    return match[1] if match else None


def with_named_verdicts(machine: Machine, states: Collection[str]) -> Machine:
    """The machine, with those of these states accepting or rejecting whose names say so."""
    accept = frozenset(state for state in states if named_verdict(state) == "accept")
    reject = frozenset(state for state in states if named_verdict(state) == "reject")
    # With `accept` None the machine decides nothing. An empty set would make every stop a rejection.
    return replace(machine, accept=accept or None, reject=reject)


def one_tape_rule(state: str, read: Read, write: str | None, move: Move, next: str, span: Span) -> Rule:
    return Rule(state=state, reads=(read,), writes=(write,), moves=(move,), next=next, span=span)


def overriding(state: str, symbol: str, span: Span, unused: Span | None, site: str) -> Diagnostic:
    """The warning that the rule at `span` overrides the one at `unused`, as on the simulator `site`."""
    message = f"two rules for state {quoted(state)} reading {quoted(symbol)}"
    return Diagnostic(message, span, f"this one is used, as on {site}", "warning", unused, "this one is not")


def finish_foreign(
    machine: Machine,
    faults: Sequence[Diagnostic],
    declared: Mapping[str, Span],
    *checks: Check,
    default_input: str = "",
    symbols: Iterable[str] = (),
) -> Machine:
    """The machine that a reader built, with its warnings, and open to any symbol in an input.

    `faults` are the errors and warnings that the reader found, and `checks` look for more. Raises if any is
    an error. `declared` has the place of each state that the file declares. `symbols` are those that it
    names, perhaps in rules that the reader dropped as unable to fire.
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


def is_plain_name(name: str) -> bool:
    """Whether a state of this name means nothing special on a site that tells verdicts by name."""
    return suits_javascript(name) and not named_verdict(name)


class Conversion(NamedTuple):
    """A file's text, and how it differs from the machine that it was made from."""

    text: str
    notes: tuple[str, ...] = ()


# Only the rules of a `.tm` or a tmsim file tell the number of tapes.
LOST_TAPES = "the file has no rule to tell that there are {} tapes, so it has only one"

# How a format writes a read of any symbol but these, or None if it cannot.
Wildcard = Callable[[frozenset[str]], str | None]
# A rule for one case, with what it then reads and writes on each tape, as the format spells that.
Case = tuple[Rule, Sequence[str], Sequence[str]]


class Converter:
    """Helps to write one machine in another format: checks that it fits, renames, and collects notes."""

    def __init__(
        self, machine: Machine, format: str, blank: str, *, tapes: int = 1, can_stay: bool = True
    ) -> None:
        """Raise if the machine needs what the format lacks.

        `format` is the format's name, and `blank` its blank. `tapes` is the most tapes that it allows, and
        `can_stay` says whether it has a move that leaves the head in place.
        """
        self.machine, self._format, self._blank = machine, format, blank
        self.alphabet = frozenset([*machine.alphabet, ANY_OTHER])
        # The notes are the keys of a dict, which keeps them in order and without repeats.
        self._notes: dict[str, None] = {}
        # This counts the rules that `cases` has spelled out so far.
        self._cases = 0
        # These are the symbols that the file names. The others get a note.
        self.written_symbols = {machine.blank}
        if machine.advice:
            self.refuse("an advice tape", hint="use tm or pda")
        if machine.nondeterministic and format != "jflap":
            self.refuse("a nondeterministic machine", hint="use tm, pda or jflap")
        if machine.tapes > tapes:
            self.refuse(counted(machine.tapes, "tape"), hint=f"it has room for {tapes}; tmsim takes more")
        if not can_stay and (rule := next((rule for rule in machine.rules if "S" in rule.moves), None)):
            self.refuse("a rule that stays put", rule, "its moves are L and R; morphett and jflap can stay")

    def result(self, text: str, *, has_default_input: bool = False) -> Conversion:
        """The file, with notes on what it lacks. `has_default_input` says that `text` includes that input."""
        machine = self.machine
        if has_default_input:
            self.written_symbols.update(machine.default_input)
        elif machine.default_input:
            self.note(f"the default input {quoted(machine.default_input)} is left out")
        if lost := [symbol for symbol in machine.alphabet if symbol not in self.written_symbols]:
            self.note(f"symbols that the file has no use for are left out: {listed(lost)}")
        if machine.input_symbols is not None:
            self.note("the `input:` header is left out")
        if machine.tests:
            self.note("the `test` lines are left out")
        return Conversion(text, tuple(self._notes))

    def note(self, text: str) -> None:
        self._notes[text] = None

    def refuse(self, what: str, rule: Rule | None = None, hint: str = "") -> NoReturn:
        """Raise because the format cannot express `what`, which this rule has."""
        span = rule.span if rule else None
        raise TmnnError([Diagnostic(f"{self._format} cannot express {what}", span, hint)])

    def require_symbols(self, fits: Callable[[str], object], hint: str) -> None:
        """Raise unless every symbol `fits` the format, at the first rule that names one that does not.

        The `hint` says which those are. Every simulator counts in UTF-16, so none past U+FFFF ever fits.
        """
        rules, blank = self.machine.rules, self.machine.blank
        for symbol in self.machine.alphabet:
            if symbol != blank and symbol == self._blank:
                hint = "there it is the blank"
            elif self.spell(symbol) > "\uffff":
                hint = "there it counts as two characters"
            elif symbol == blank or fits(symbol):
                continue
            naming = (rule for rule in rules if symbol in rule.symbols())
            self.refuse(f"the symbol {quoted(symbol)}", next(naming, None), hint)
        if blank != self._blank:
            self.note(f"the blank {quoted(blank)} is written {quoted(self._blank)}")

    def spell(self, symbol: str) -> str:
        """The symbol as the format writes it. Only the blank changes."""
        return self._blank if symbol == self.machine.blank else symbol

    def pieces(self, state: str, wildcard: Wildcard | None = None) -> Iterator[tuple[Rule, list[list[str]]]]:
        """A state's rules, each with a list for every tape of what it reads there, as the format writes that.

        For example, a rule on two tapes may come with `[["a", "b"], ["_"]]`. In a deterministic machine, each
        rule is cut down to the cases that earlier ones leave, which may take several such pieces. They then
        do not overlap, so their order in the file does not matter.
        """
        rules = self.machine.rules_by_state[state]
        whole = [box_of(rule.reads, self.alphabet) for rule in rules]
        # For each rule, `boxes` has the parts of its box on which it fires. A rule that earlier ones cover
        # has none.
        boxes = [[box] for box in whole] if self.machine.nondeterministic else first_match_boxes(whole)
        if not all(boxes):
            self.note("rules that can never fire are left out")
        for rule, pieces in zip(rules, boxes, strict=True):
            for box in pieces:
                # A tape has no reads if only unnamed symbols are left there and no wildcard can say so.
                if all(columns := [self._reads(symbols, wildcard) for symbols in box]):
                    # Every character of the reads counts as written, so JFLAP's `!x` names x. The `!` does no
                    # harm, since no format has it both as a sign and a symbol.
                    self.written_symbols.update(*map("".join, columns), rule.written())
                    yield rule, columns

    def _reads(self, symbols: frozenset[str], wildcard: Wildcard | None) -> list[str]:
        """The reads that together match these symbols: a wildcard if one says just this, or else each."""
        if ANY_OTHER in symbols:
            if spelling := wildcard and wildcard(self.alphabet - symbols):
                return [spelling]
            self.note("a wildcard is spelled out, so it now reads only the machine's own symbols")
        return list(map(self.spell, sorted(symbols - {ANY_OTHER})))

    def cases(self, state: str, wildcard: Wildcard | None = None) -> Iterator[Case]:
        """The `pieces`, once for each combination of their reads, each with one read and one write a tape.

        Where a rule keeps the symbol, it writes what it reads. Raises if the file would get too many rules.
        """
        for rule, columns in self.pieces(state, wildcard):
            self._cases += prod(map(len, columns))
            _CASES.enforce(self._cases)
            for reads in product(*columns):
                pairs = zip(reads, rule.writes, strict=True)
                yield rule, reads, [self.spell(write) if write else read for read, write in pairs]

    def state_names(self, fits: Callable[[str], object], fixed: Mapping[str, str] = {}) -> dict[str, str]:
        """A name for each state: the one in `fixed`, its own if the format allows it, or else a new one.

        `fits` tells whether the format allows a name. Any change gets a note.
        """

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

        States with no rules may share a name. Some simulators halt at certain names, and `stops` then tells
        whether a name is one of those. A state gets such a name exactly if it has no rules.
        """
        machine, rules_of = self.machine, self.machine.rules_by_state

        def suits(name: str, state: str) -> bool:
            """Whether the name shows the state's verdict, and is a halting one just if it has no rules."""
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
