"""Regular expressions as machines, in Python's notation or in JFLAP's. `grammars/regex.lark` has both.

The syntax tree becomes a finite automaton with empty transitions, as in Thompson's construction. If that has
few enough subsets, they are merged into the minimal deterministic automaton.

An *atom* is a literal, an escape, `.` or a class. One letter, `_OTHER`, stands for all the symbols that no
atom names. In the finished machine it becomes a wildcard, so `.` reads any symbol that an input brings.

The machine is a Turing machine that only moves right, and accepts at the blank after its input (see
`foreign/finite.py`). A rule that stays in place is an empty transition, or the last step on that blank.
"""

import re
import warnings
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import count, islice, product
from string import printable
from typing import Self, cast

from lark import Token, Tree, UnexpectedInput

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, quoted
from tmnn.machine.automaton import Kind, breadth_first, grouped
from tmnn.machine.bundled import parser
from tmnn.machine.cases import Read
from tmnn.machine.detection import REGEX_PREFIX
from tmnn.machine.foreign.finite import finite_machine, minimal
from tmnn.machine.foreign.jflap_document import BLANK
from tmnn.machine.foreign.one_way import OneWay, OneWayTransition
from tmnn.machine.language.words import tokens
from tmnn.machine.machine import Machine, Rule
from tmnn.model.files import split_lines
from tmnn.model.tapes import is_symbol, nfc

# Unicode's last code point, which is set aside never to be a character.
_OTHER = "\U0010ffff"
# The symbols on which `\d`, `\s` and `\w` mean the same with `re.ASCII` as without.
_PLAIN = frozenset(printable)
# The repeats that have a sign of their own, as they would be written in braces.
_TIMES = {"*": "0,", "+": "1,", "?": "0,1"}
_HINTS = {
    "python": "tmnn takes literals, `\\` escapes, `.`, `[…]`, `( )`, `|`, `*`, `+`, `?` and `{m,n}`",
    "jflap": "JFLAP's expressions have `( )`, `*`, `+` between two choices, and `!` for the empty word",
}
# Symbols that their author probably meant as something else, with what to write for that.
_SUSPECTS = {
    "python": dict.fromkeys("λεϵ", "the empty word is `()`"),
    "jflap": {"|": "a choice is written with `+`", " ": "leave it out, unless inputs have spaces"},
}


@dataclass(frozen=True, kw_only=True)
class _RegexMachine(Machine):
    """Beyond ASCII, too many symbols match `\\d`, `\\s` and `\\w` to list. So a new one needs new rules."""

    expression: "Expression" = field(compare=False, repr=False)

    def with_symbols(self, symbols: Iterable[str]) -> Self:
        """The same machine over a larger alphabet. It is built anew if a new symbol is not in `_PLAIN`."""
        wider = super().with_symbols(symbols)
        # A machine with `guesses` was made deterministic by a further tape that picks among its rules.
        # Building it anew from the expression would undo that.
        if self.guesses or _PLAIN.issuperset({*wider.alphabet} - {*self.alphabet}):
            return wider
        rebuilt = self.expression.machine({*wider.alphabet} - _PLAIN - {BLANK})
        return cast("Self", rebuilt.with_symbols(wider.alphabet))


def read_regex(text: str, path: str) -> Machine:
    """Read one line, which is a pattern in Python's notation, perhaps after `regex:`."""
    line, *others = split_lines(nfc(text))
    if any(others):
        raise TmnnError(f"{path} has several lines, but a regular expression has only one")
    start = len(REGEX_PREFIX) if line.startswith(REGEX_PREFIX) else 0
    return Expression(line[start:], Span(path, 1, start + 1, len(line) - start, line), "python").machine()


def matcher(pattern: str) -> Callable[[str], bool]:
    """A function that tells whether a whole word matches the pattern, for the option `--only`.

    Unlike `re`, which backtracks, it takes linear time on any pattern. It asks whether the pattern's machine
    shares a word with an automaton that accepts only the given word.
    """
    machine = read_regex(pattern, "--only")

    def matches(word: str) -> bool:
        wider = machine if _PLAIN.issuperset(word) else machine.with_symbols(word)
        # The other automaton's state is the number of symbols that it has read.
        # Past the word's end it has only an arrow on the blank, which makes that state final.
        return BLANK not in word and _share_a_word(wider, lambda at: [(word[at : at + 1] or BLANK, at + 1)])

    return matches


def matches_some(machine: Machine, symbols: Sequence[str], wanted: set[str]) -> bool:
    """Whether an expression's machine accepts a word of these symbols that has a `wanted` one in it."""
    # The other automaton is in state 1 once it has read a wanted symbol, and only then may the word end.
    arrows = [[(each, int(each in wanted)) for each in symbols], [(each, 1) for each in (*symbols, BLANK)]]
    return _share_a_word(machine.with_symbols(symbols), arrows.__getitem__)


def _share_a_word(machine: Machine, arrows: Callable[[int], Iterable[tuple[str, int]]]) -> bool:
    """Whether an expression's machine and another automaton, which starts in state 0, accept a common word.

    `arrows(state)` gives the other's transitions as pairs (symbol, next state). A state of it is final if it
    has one on the blank. This searches the product of the two, whose states are (machine's, other's).
    """

    def following(pair: tuple[str, int]) -> Iterator[tuple[str, int]]:
        for rule, (symbol, after) in product(machine.rules_by_state[pair[0]], arrows(pair[1])):
            if symbol in rule.reads[0]:
                # A rule that does not move uses up no symbol, so the other automaton stays too.
                yield rule.next, after if "R" in rule.moves else pair[1]

    pairs = breadth_first([(machine.start, 0)], following)
    return any(machine.verdict(state) == "accept" for state, _ in pairs)


class Expression:
    """A pattern in the notation "python" or "jflap", whose first character is at `place`.

    `_edges` is its automaton, from state 0 to state 1. An edge reads an atom or nothing.
    """

    def __init__(self, pattern: str, place: Span, notation: str) -> None:
        self._pattern, self._place, self._notation = pattern, place, notation
        limits.RULES.enforce(len(pattern), str(place))
        self._edges = list(self._edges_of(self._parsed()))

    def _span(self, start: int | None, width: int = 1) -> Span:
        """The place in the file of `width` characters from the offset `start` in the pattern."""
        return self._place._replace(column=self._place.column + (start or 0), width=width)

    def _parsed(self) -> Tree[Token]:
        """The syntax tree. Python's `re` sees a pattern first, since its messages are the familiar ones."""
        pattern, hint = self._pattern, _HINTS[self._notation]
        try:
            if self._notation == "python":
                _compiled(pattern)
            # The grammar has a start rule for each notation, and `parse` is told which to use.
            return parser("regex", "python", "jflap").parse(pattern, self._notation)
        except re.error as error:
            fault = Diagnostic(error.msg, self._span(error.pos), "a `\\` before a sign makes it a symbol")
        except (OverflowError, RecursionError):
            fault = Diagnostic("this expression is too large, or nested too deeply", self._place)
        except UnexpectedInput as error:
            is_at_end = getattr(error, "token", None) == ""
            at = len(pattern) if is_at_end else error.pos_in_stream
            message = "the expression ends too early" if is_at_end else f"unexpected {quoted(pattern[at:])}"
            fault = Diagnostic(message, self._span(at), hint)
        raise TmnnError([fault])

    def _edges_of(self, tree: Tree[Token]) -> Iterator[tuple[int, Token | None, int]]:
        """Start with an edge for the whole tree, and replace each by smaller ones until atoms are left.

        An edge is a state, the part of the expression that it reads or None, and the next state.
        """
        edges: list[tuple[int, Token | Tree[Token] | None, int]] = [(0, tree, 1)]
        fresh = count(2)
        # The loop also visits the edges that it appends. `fresh` numbers the new states.
        for source, part, target in edges:
            limits.RULES.enforce(len(edges), str(self._place))
            if not isinstance(part, Tree):
                yield source, part, target
            elif part.data == "union":
                edges += [(source, choice, target) for choice in part.children]
            else:
                # A chain reads the parts in turn. Its states are its own, so no other edge enters its loop.
                parts, least, loops = self._chain(part)
                states = list(islice(fresh, len(parts) + 1))
                edges += [(source, None, states[0]), *zip(states, parts, states[1:], strict=False)]
                edges += [(state, None, target) for state in states[least:]]
                edges += [(states[-1], None, states[-2])] if loops else []

    def _chain(self, tree: Tree[Token]) -> tuple[list[Token | Tree[Token]], int, bool]:
        """What a sequence or a repeat reads in turn, how many of those it needs, and whether the last loops.

        `x{2,4}` is four copies, of which two are needed. `x{2,}` is two, and the last is a loop.
        """
        if tree.data == "sequence":
            return tree.children, len(tree.children), False
        # A repeat's children are the part that is repeated and its sign, such as `*` or `{2,4}`.
        times = tokens(tree)[-1]
        # `bounds` is ["2", "4"] for `{2,4}`, and ["3"] for `{3}`. An empty last one means no upper bound.
        bounds = _TIMES.get(times, times[1:-1]).split(",")
        least = int(bounds[0] or 0)
        limits.RULES.enforce(copies := int(bounds[-1] or least or 1), str(self._span(times.start_pos)))
        return tree.children[:1] * copies, least, not bounds[-1]

    def machine(self, symbols: Iterable[str] = ()) -> Machine:
        """The machine. Its rules tell apart these symbols, as well as those that the atoms name.

        Each edge becomes a transition for each letter that its atom matches. If the subset construction
        succeeds on those, the result is minimised. Last, `_OTHER` is replaced by a wildcard.
        """
        atoms = dict.fromkeys(atom for _, atom, _ in self._edges if atom)
        named = frozenset(symbols).union(*map(self._named_by, atoms))
        limits.SYMBOLS.enforce(len(named), str(self._place))
        letters = {atom: list(filter(self._test(atom).fullmatch, [*sorted(named), _OTHER])) for atom in atoms}
        # A transition here pops and pushes nothing, and a letter of "" makes it an empty one.
        transitions = []
        for source, atom, target in self._edges:
            span, label = (self._span(atom.start_pos, len(atom)), str(atom)) if atom else (self._place, "λ")
            for letter in letters[atom] if atom else [""]:
                transitions.append(OneWayTransition(f"q{source}", letter, "", "", f"q{target}", span, label))
            limits.RULES.enforce(len(transitions), str(span))
        states = ["q0", *(state for each in transitions for state in (each.state, each.next))]
        automaton = OneWay(dict.fromkeys(states, self._place), "q0", frozenset(["q1"]), transitions)
        # `minimal` gives None if the subsets are too many. Its transitions need new labels.
        if smallest := minimal(automaton):
            automaton = replace(smallest, transitions=list(_labelled(smallest.transitions, named)))
        machine = finite_machine(automaton)
        # The same machine is made again as a `_RegexMachine`, which keeps this expression.
        copied = {each.name: getattr(machine, each.name) for each in fields(Machine)}
        return replace(
            _RegexMachine(**copied, expression=self),
            rules=tuple(_with_wildcard(rule, named) for rule in machine.rules),
            input_symbols=named,
            name=self._pattern,
            kind=Kind("nfa", "it is a regular expression", is_automaton=False),
            warnings=tuple(self._warnings(atoms)),
        )

    def _warnings(self, atoms: Iterable[Token]) -> Iterator[Diagnostic]:
        """A warning for each atom that is an ordinary symbol, but was probably meant as something else."""
        for atom in atoms:
            if hint := _SUSPECTS[self._notation].get(atom):
                message = f"{quoted(atom)} is an ordinary symbol here"
                yield Diagnostic(message, self._span(atom.start_pos), hint, "warning")

    def _test(self, atom: Token, flags: int = 0) -> re.Pattern[str]:
        """A compiled pattern that matches the single symbols that the atom does.

        An ATOM is in Python's notation already. A LETTER is a literal of JFLAP's, and NOTHING is its `∅`.
        """
        pattern = {"ATOM": str(atom), "LETTER": re.escape(atom), "NOTHING": "(?!)"}[atom.type]
        return _compiled(pattern, flags | re.DOTALL)

    def _named_by(self, atom: Token) -> set[str]:
        """The symbols that the atom names: `a` and `b`, both for `[ab]` and for `[^ab]`.

        They are those that it matches if it does not match `_OTHER`, and otherwise those that it does not.
        `\\d` and the like are taken in their ASCII meaning. Raises if the blank is among them.
        """
        # Only an escape can name a character beyond those in the atom itself.
        last = _OTHER if re.search(r"\\[xuUN0-7]", atom) else max(atom + "\x7f")
        # This is every character up to the last, made far faster than by joining them.
        everything = array("I", range(ord(last) + 1)).tobytes().decode("utf-32", "surrogatepass")
        test = self._test(atom, re.ASCII)
        named = test.sub("", everything) if test.match(_OTHER) else "".join(test.findall(everything))
        span = self._span(atom.start_pos, len(atom))
        limits.SYMBOLS.enforce(len(named), str(span))
        if BLANK in named:
            raise TmnnError([Diagnostic(f"{quoted(BLANK)} cannot be a symbol here", span)])
        return set(filter(is_symbol, named))


def _compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    with warnings.catch_warnings(action="ignore"):  # `re` warns of classes that a later Python may read anew.
        return re.compile(pattern, flags)


def _with_wildcard(rule: Rule, named: frozenset[str]) -> Rule:
    """The rule, with a wildcard in place of any `_OTHER` that it reads.

    The wildcard lists what it does not match: the blank, and those `named` symbols that the rule does not
    read. Its `origins`, the transitions that traces show, are no longer tied to the symbol `_OTHER` either.
    """
    if _OTHER not in (read := rule.reads[0].symbols):
        return rule
    origins = tuple(each._replace(symbol="") if each.symbol == _OTHER else each for each in rule.origins)
    return replace(rule, reads=(Read(named - read | {BLANK}, wildcard=True),), origins=origins)


def _labelled(transitions: Iterable[OneWayTransition], named: frozenset[str]) -> Iterator[OneWayTransition]:
    """Each transition with its letter as its label.

    Where `_OTHER` leads from one state to another, all the letters that do so share a label such as `[^a]`.
    """
    for alike in grouped(transitions, lambda each: (each.state, each.next)).values():
        letters = {each.read for each in alike}
        unread = "".join(sorted(named - letters))
        wildcard = (f"[^{unread}]" if unread else ".") if _OTHER in letters else ""
        yield from (replace(each, label=wildcard or each.read.replace(".", r"\.")) for each in alike)
