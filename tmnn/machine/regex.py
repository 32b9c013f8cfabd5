"""Regular expressions as machines, in Python's notation or in JFLAP's. `grammars/regex.lark` has both.

The syntax tree becomes a finite automaton with empty transitions, as in Thompson's construction. If that has
few enough subsets, they are merged into the minimal deterministic automaton by Hopcroft's algorithm.

An *atom* is a literal, an escape, `.` or a class. One letter, `_OTHER`, stands for all the symbols that no
atom names. In the finished machine it becomes a wildcard, so `.` reads any symbol that an input brings.
"""

import re
import warnings
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import count, islice, product
from string import printable
from typing import NamedTuple, Self, cast

from lark import Token, Tree, UnexpectedInput

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, quoted
from tmnn.machine.automaton import Kind, breadth_first
from tmnn.machine.bundled import parser
from tmnn.machine.cases import Read
from tmnn.machine.detection import REGEX_PREFIX
from tmnn.machine.foreign.jflap_automata import RESERVED_BLANK
from tmnn.machine.foreign.jflap_document import BLANK
from tmnn.machine.foreign.one_way import OneWay, OneWayTransition, finite_machine
from tmnn.machine.language.words import tokens
from tmnn.machine.turing import Machine, Rule
from tmnn.model.files import split_lines
from tmnn.model.tapes import is_symbol, nfc

# Unicode's last code point, which is set aside never to be a character.
_OTHER = "\U0010ffff"
# An expression may have this many subsets, and a few for each of its atoms, before they are merged.
_SPARE_SETS = 4_096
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


class _Edge(NamedTuple):
    """From one numbered state to another, reading a part of the expression, or nothing."""

    source: int
    part: Token | Tree[Token] | None
    target: int


@dataclass(frozen=True, kw_only=True)
class _RegexMachine(Machine):
    """Beyond ASCII, too many symbols match `\\d`, `\\s` and `\\w` to list. So a new one needs new rules."""

    expression: "Expression" = field(compare=False, repr=False)

    def with_symbols(self, symbols: Iterable[str]) -> Self:
        """The same machine over a larger alphabet. It is built anew if a new symbol is not in `_PLAIN`."""
        wider = super().with_symbols(symbols)
        # With guesses, its rules are no longer those that the expression gives.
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
    """The test for `--only`. Unlike `re`, which backtracks, it takes linear time on any pattern."""
    machine = read_regex(pattern, "--only")

    def matches(word: str) -> bool:
        """Follow all paths at once, over the word and the blank that ends it, and see if one accepts."""
        wider = machine if _PLAIN.issuperset(word) else machine.with_symbols(word)
        arrived = [wider.start]
        for symbol in word + BLANK:
            states, arrived = list(dict.fromkeys(arrived)), []
            # A rule that stays on the symbol adds to the states that are being gone through.
            for state in states:
                rules = [rule for rule in wider.rules_by_state[state] if symbol in rule.reads[0]]
                arrived += [rule.next for rule in rules if "R" in rule.moves]
                states += {rule.next for rule in rules if "S" in rule.moves}.difference(states)
        return any(wider.verdict(state) == "accept" for state in states)

    return matches


def matches_some(machine: Machine, symbols: Iterable[str], wanted: set[str]) -> bool:
    """Whether an expression's machine accepts a word of these symbols that has a `wanted` one in it."""
    machine = machine.with_symbols(symbols)

    def following(node: tuple[str, bool]) -> Iterator[tuple[str, bool]]:
        """A node is a state, and whether the path to it has read a wanted symbol."""
        state, has_wanted = node
        for rule, symbol in product(machine.rules_by_state[state], [*symbols, BLANK]):
            if symbol in rule.reads[0]:
                yield rule.next, has_wanted or (symbol in wanted and "R" in rule.moves)

    reached = breadth_first([(machine.start, False)], following)
    return any(has_wanted and machine.verdict(state) == "accept" for state, has_wanted in reached)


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
        """Start with an edge for the whole tree, and replace each by smaller ones until atoms are left."""
        edges, fresh = [_Edge(0, tree, 1)], count(2)
        # The loop also visits the edges that it appends. `fresh` numbers the new states.
        for source, part, target in edges:
            limits.RULES.enforce(len(edges), str(self._place))
            if not isinstance(part, Tree):
                yield source, part, target
            elif part.data == "union":
                edges += [_Edge(source, choice, target) for choice in part.children]
            elif part.data == "sequence":
                edges += _chain(source, part.children, target, fresh, len(part.children))
            else:
                # `x{2,4}` is four copies, of which two are needed. `x{2,}` is two, and the last is a loop.
                times = tokens(part)[-1]
                bounds = _TIMES.get(times, times[1:-1]).split(",")
                least = int(bounds[0] or 0)
                copies = int(bounds[-1] or least or 1)
                limits.RULES.enforce(copies, str(self._span(times.start_pos)))
                parts = part.children[:1] * copies
                edges += _chain(source, parts, target, fresh, least, loops=not bounds[-1])

    def machine(self, symbols: Iterable[str] = ()) -> Machine:
        """The machine. Its rules tell apart these symbols, as well as those that the atoms name.

        Each edge becomes a transition for each letter that its atom matches. If the subset construction
        succeeds on those, the result is minimised. Last, `_OTHER` is replaced by a wildcard.
        """
        atoms = dict.fromkeys(atom for _, atom, _ in self._edges if atom)
        named = frozenset(symbols).union(*map(self._named_by, atoms))
        limits.SYMBOLS.enforce(len(named), str(self._place))
        letters = {atom: list(filter(self._test(atom).fullmatch, [*sorted(named), _OTHER])) for atom in atoms}
        transitions = []
        for source, atom, target in self._edges:
            span, label = (self._span(atom.start_pos, len(atom)), str(atom)) if atom else (self._place, "λ")
            for letter in letters[atom] if atom else [""]:
                transitions.append(OneWayTransition(f"q{source}", letter, "", "", f"q{target}", span, label))
            limits.RULES.enforce(len(transitions), str(span))
        machine = finite_machine(self._automaton(transitions, {"q1"}), _SPARE_SETS)
        if not machine.nondeterministic:
            machine = finite_machine(self._automaton(*_minimal(machine, named)))
        copied = {each.name: getattr(machine, each.name) for each in fields(Machine)}
        return replace(
            _RegexMachine(**copied, expression=self),
            rules=tuple(_with_wildcard(rule, named) for rule in machine.rules),
            input_symbols=named,
            name=self._pattern,
            kind=Kind("nfa", "it is a regular expression", is_automaton=False),
            open_alphabet=True,
            reserved=RESERVED_BLANK,
            warnings=tuple(self._warnings(atoms)),
        )

    def _warnings(self, atoms: Iterable[Token]) -> Iterator[Diagnostic]:
        """A warning for each atom that is an ordinary symbol, but was probably meant as something else."""
        for atom in atoms:
            if hint := _SUSPECTS[self._notation].get(atom):
                message = f"{quoted(atom)} is an ordinary symbol here"
                yield Diagnostic(message, self._span(atom.start_pos), hint, "warning")

    def _automaton(self, transitions: list[OneWayTransition], final: set[str]) -> OneWay:
        """The finite automaton with these transitions and final states, which starts in `q0`."""
        states = ["q0", *(state for each in transitions for state in (each.state, each.next))]
        return OneWay(dict.fromkeys(states, self._place), "q0", frozenset(final), transitions, BLANK)

    def _test(self, atom: Token, flags: int = 0) -> re.Pattern[str]:
        """What tells whether the atom matches a symbol."""
        pattern = {"ATOM": str(atom), "LETTER": re.escape(atom), "NOTHING": "(?!)"}[atom.type]
        return _compiled(pattern, flags | re.DOTALL)

    def _named_by(self, atom: Token) -> set[str]:
        """The symbols that the atom treats otherwise than `_OTHER`, going by ASCII for `\\d` and the like."""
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


def _chain(
    source: int,
    parts: Sequence[Token | Tree[Token]],
    target: int,
    fresh: Iterator[int],
    least: int,
    *,
    loops: bool = False,
) -> list[_Edge]:
    """Edges that read the parts in turn, and may skip to the target once they have read the first `least`.

    With `loops`, the last part may be read again and again. The chain then needs ends of its own, because
    other edges share the source and the target, and must not enter the loop or leave it half-way.
    """
    first, last = (next(fresh), next(fresh)) if loops else (source, target)
    states = [first, *islice(fresh, len(parts[1:])), last]
    edges = list(map(_Edge, states, parts, states[1:])) or [_Edge(first, None, last)]
    edges += [_Edge(state, None, target) for state in states[least:] if state != target]
    return edges + ([_Edge(source, None, first), _Edge(last, None, states[-2])] if loops else [])


def _compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    with warnings.catch_warnings(action="ignore"):  # `re` warns of classes that a later Python may read anew.
        return re.compile(pattern, flags)


def _with_wildcard(rule: Rule, named: frozenset[str]) -> Rule:
    """The rule, with a wildcard in place of any `_OTHER` that it reads."""
    if _OTHER not in (read := rule.reads[0].symbols):
        return rule
    origins = tuple(each._replace(symbol="") if each.symbol == _OTHER else each for each in rule.origins)
    return replace(rule, reads=(Read(named - read | {BLANK}, wildcard=True),), origins=origins)


def _minimal(machine: Machine, named: frozenset[str]) -> tuple[list[OneWayTransition], set[str]]:
    """The minimal automaton's transitions and final states. Its states are numbered breadth first.

    Each block of equivalent states becomes one state, with the rules of the first member that is reached. A
    state that can never accept is in no block, and the arrows to it are dropped.
    """
    block_of = _blocks(machine)
    queue, names = [machine.start], {block_of.get(machine.start): "q0"}
    transitions, final = [], set()
    for state in queue:
        # For each next state, `arrows` has the letters that lead to it, each with its rule's place.
        name, arrows = names[block_of.get(state)], defaultdict(list)
        reads = ((letter, rule) for rule in machine.rules_by_state[state] for letter in rule.reads[0].symbols)
        for letter, rule in sorted(reads):
            if letter == BLANK:
                final.add(name)
            elif (block := block_of.get(rule.next)) is not None:
                if block not in names:
                    names[block] = f"q{len(names)}"
                    queue.append(rule.next)
                arrows[names[block]].append((letter, rule.span))
        for following, letters in arrows.items():
            unread = "".join(sorted(named.difference(letter for letter, _ in letters)))
            # `_OTHER` sorts last. An arrow that reads it is labelled with what it does not read.
            wildcard = (f"[^{unread}]" if unread else ".") if letters[-1][0] == _OTHER else ""
            for letter, span in letters:
                label = wildcard or letter.replace(".", r"\.")
                transitions.append(OneWayTransition(name, letter, "", "", following, span, label))
    return transitions, final


def _blocks(machine: Machine) -> dict[str, int]:
    """A number for each state that can lead to acceptance. States that accept the same words share one.

    The blank counts as a letter, which leads from a final state to an accept state. A block is split wherever
    some letter leads only a part of it into another block, the splitter.
    """
    entering: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for rule in machine.rules:
        entering[rule.next] += [(letter, rule.state) for letter in rule.reads[0].symbols]
    accept = set(machine.accept or ())
    # Searching backwards finds the states that can accept. Block 0 has the accept states, and 1 the rest.
    live, block_of = list(accept), dict.fromkeys(accept, 0)
    for state in live:
        new = {source: 1 for _, source in entering[state] if source not in block_of}
        block_of |= new
        live += new
    blocks = [accept, set(live) - accept]
    # A block that is split keeps its larger part. The smaller is appended, and so gets a turn of its own.
    for splitter in blocks:
        sources = defaultdict(list)
        for letter, source in (entry for state in splitter for entry in entering[state]):
            sources[letter].append(source)
        for states in sources.values():
            parts = defaultdict(set)
            for state in states:
                parts[block_of[state]].add(state)
            for number, part in parts.items():
                if smaller := part if 2 * len(part) <= len(blocks[number]) else blocks[number] - part:
                    blocks[number] -= smaller
                    block_of |= dict.fromkeys(smaller, len(blocks))
                    blocks.append(smaller)
    return block_of
