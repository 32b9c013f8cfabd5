"""Context-free grammars as machines, from a `.cfg` file (see `grammars/cfg.lark`) or from JFLAP's.

A grammar becomes the textbook's pushdown automaton, whose stack holds what is still to be derived. A step
replaces the variable on top by one of its alternatives, and then matches terminals against the input for as
long as they lie on top. So a path is a leftmost derivation.

The automaton has two states, `derive` and `match`. It is described as a `OneWay`, whose transitions are
(state, read, pop, push, next state), and `foreign/one_way.py` turns that into plain rules. A stack symbol is
one character, so a variable with a longer name gets a character as its *stand-in*.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from string import ascii_uppercase
from typing import NamedTuple

from lark import Token

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, counted, quoted
from tmnn.machine.automaton import Kind
from tmnn.machine.bundled import parser
from tmnn.machine.foreign.jflap_document import BLANK
from tmnn.machine.foreign.one_way import OneWay, OneWayTransition, pushdown_machine
from tmnn.machine.language.lint import in_file_order, stop_on_errors, suggest_state
from tmnn.machine.language.words import Line, attempt_each, content_lines, subtrees, tokens
from tmnn.machine.machine import Pda
from tmnn.model.tapes import is_symbol

# Textbooks, word processors and formulas pasted from a PDF each have their own form of the two letters.
_EMPTY_SIGNS = tuple("ελϵΛɛ∊𝜀𝜖𝜆")
_SHAPE = "a rule is `S -> a S b | ε`, with one name on the left; write `'#'` and `'|'` for those symbols"
# Unquoted terminals that were probably meant as a variable, a quotation, a bar, a comment or the empty word.
_UNLIKE_TERMINALS = re.compile(rf"[A-Z'\"∣{''.join(_EMPTY_SIGNS)}]|/\*|^(eps|epsilon|lambda|empty|<\w+>)$")
_IF_TERMINALS = "quote terminals that look like this; a variable needs a rule, and the empty word is `ε`"
# Spare stand-ins for variables come from here on. They are printable, and NFC leaves them alone.
_FURTHER_STAND_INS = 0x4E00


class GrammarSymbol(NamedTuple):
    """A variable, or else a terminal, which is one character."""

    name: str
    is_variable: bool


class Production(NamedTuple):
    variable: str
    symbols: tuple[GrammarSymbol, ...]
    span: Span


def grammar_machine(productions: Sequence[Production], faults: list[Diagnostic], path: str) -> Pda:
    """The automaton for these productions. The first one's variable is the start variable.

    `faults` has the errors and warnings that reading the file has found so far. Raises if any is an error.
    """
    for production in productions:
        for name, is_variable in production.symbols:
            if not is_variable and (name == BLANK or not is_symbol(name)):
                faults.append(Diagnostic(f"{quoted(name)} cannot be a symbol here", production.span))
    stop_on_errors(faults)
    if not productions:
        raise TmnnError(f"{path} has no rules", _SHAPE)
    start, _, place = productions[0]
    lefts = (GrammarSymbol(each.variable, is_variable=True) for each in productions)
    on_stack = _stand_ins(list(dict.fromkeys(chain(lefts, *(each.symbols for each in productions)))), path)
    variables = {symbol.name: char for symbol, char in on_stack.items() if symbol.is_variable}
    terminals = [symbol.name for symbol in on_stack if not symbol.is_variable]
    # Matching ends when a variable is on top, or when the stack is empty and so shows the blank.
    transitions = [OneWayTransition("match", "", char, char, "derive") for char in variables.values()]
    transitions.append(OneWayTransition("match", "", BLANK, "", "derive"))
    transitions += [OneWayTransition("match", char, char, "", "match") for char in terminals]
    for variable, symbols, span in productions:
        label = f"{variable} → {' '.join(symbol.name for symbol in symbols) or 'ε'}"
        push = "".join(on_stack[symbol] for symbol in symbols)
        transitions.append(OneWayTransition("derive", "", variables[variable], push, "match", span, label))
    states, distinct = dict.fromkeys(["derive", "match"], place), list(dict.fromkeys(transitions))
    # It starts in `derive` with the start variable on its stack, and has no final states. `match` is an inner
    # state, so a production and the matching after it count as one step.
    automaton = OneWay(states, "derive", frozenset(), distinct, variables[start], {"match": "derive"})
    machine = pushdown_machine(automaton, by_empty_stack=True)
    assert machine.original
    # `original` is what diagrams and traces show: the grammar, with names in place of stand-ins, and a `key`
    # that says how to read a label. `kind` is the machine's class, with the reason for it.
    names = {char: symbol.name for symbol, char in on_stack.items() if char != symbol.name}
    notes = (f"A derivation starts from {start}.",)
    original = machine.original._replace(form="grammar", key="variable → symbols", notes=notes, symbols=names)
    kind, warnings = Kind("pda", "it is a grammar", is_automaton=False), [*faults, *_useless(productions)]
    return replace(machine, original=original, kind=kind, warnings=tuple(in_file_order(warnings)))


def _stand_ins(symbols: list[GrammarSymbol], path: str) -> dict[GrammarSymbol, str]:
    """A distinct character on the stack for each symbol.

    A name of one character stands for itself, unless the blank or a terminal has that character. Any other
    gets its first letter (`S` for `Sum` or `<Sum>`) if that is free, and otherwise a spare character.
    """
    limits.SYMBOLS.enforce(len(symbols), path)
    # Where a variable and a terminal have the same name, the terminal comes last here, and keeps it.
    owners = {symbol.name: symbol for symbol in sorted(symbols, key=lambda symbol: not symbol.is_variable)}
    taken, chars = {BLANK, *owners}, {}
    for symbol in symbols:
        spares = chain(symbol.name.lstrip("<")[:1], ascii_uppercase, map(chr, count(_FURTHER_STAND_INS)))
        is_own = len(symbol.name) == 1 and symbol.name != BLANK and owners[symbol.name] == symbol
        chars[symbol] = symbol.name if is_own else next(char for char in spares if char not in taken)
        taken.add(chars[symbol])
    return chars


def _useless(productions: Sequence[Production]) -> Iterator[Diagnostic]:
    """A warning for each variable from which no word can be derived, as when it lacks a base case."""
    # Each production needs the variables on its right. A variable is productive once one of its productions
    # needs only productive ones.
    needs = [(each, {name for name, is_variable in each.symbols if is_variable}) for each in productions]
    productive: set[str] = set()
    while new := {each.variable for each, needed in needs if needed <= productive} - productive:
        productive |= new
    # A warning points at the variable's first production, or at its first use if it has none.
    # The last entry for a key wins, so the productions are taken in reverse.
    places = {name: each.span for each, needed in reversed(needs) for name in sorted(needed)}
    for name, span in (places | {each.variable: each.span for each in reversed(productions)}).items():
        if name not in productive:
            hint = "it needs a rule that leads to terminals alone"
            yield Diagnostic(f"no word can be derived from {quoted(name)}", span, hint, "warning")


def read_cfg(text: str, path: str) -> Pda:
    """Read a grammar. The names on the left of its arrows are needed before any alternative can be split."""
    faults: list[Diagnostic] = []
    # Empty lines and comment lines are dropped. Each line that does not parse adds its error to `faults`.
    lines = content_lines(text, path, ("#", "//"), faults)
    lines = attempt_each(lambda line: line.parsed(parser("cfg"), _SHAPE), lines, faults)
    stop_on_errors(faults)
    # The only WORD directly in a line's tree is the name on the left. The alternatives are its subtrees.
    variables = {str(word) for line in lines for word in tokens(line.tree) if word.type == "WORD"}
    limits.SYMBOLS.enforce(len(variables), path)
    # A name in lower case counts only as a whole word, or `else` would hold the variable `e`.
    longest_first = sorted(variables, key=lambda name: -len(name))
    choices = (rf"(?<!\w){re.escape(n)}(?!\w)" if n[0].islower() else re.escape(n) for n in longest_first)
    names, productions, variable = re.compile(f"({'|'.join(choices)})"), [], ""
    for line in lines:
        # A line that starts with `|` goes on with the variable before it.
        if not (variable := next((str(word) for word in tokens(line.tree) if word.type == "WORD"), variable)):
            raise line.error(line.tree, "these alternatives belong to no variable", _SHAPE)
        for alternative in subtrees(line.tree):
            symbols = tuple(chain(*(_symbols(line, word, variables, names) for word in tokens(alternative))))
            productions.append(Production(variable, symbols, line.span(alternative)))
            for word in tokens(alternative):
                if symbols and word in _EMPTY_SIGNS and word not in variables:
                    line.warn(word, "the empty word has symbols beside it", "a comment begins with `#`")
    # Textbooks use `#` as a terminal, as they may `//`. The rest of such a rule must not be lost in silence.
    terminals = {symbol.name for each in productions for symbol in each.symbols if not symbol.is_variable}
    for line in lines:
        for comment in (token for token in tokens(line.tree) if token.type == "COMMENT"):
            # A comment is suspect if, without its variables, it has only single characters and terminals.
            rest = names.sub(" ", comment.lstrip("#/")).split()
            if all(len(word) == 1 or terminals.issuperset(word) for word in rest):
                hint = "write `'#'` or `'//'` for the symbols"
                line.warn(comment, "this comment looks like a part of the rule", hint)
    return grammar_machine(productions, faults, path)


def _symbols(line: Line, word: Token, variables: set[str], names: re.Pattern[str]) -> Iterator[GrammarSymbol]:
    """The variables in a word and the terminals between them, so that `aSb` means `a S b`.

    `names` matches each of the `variables`. A quoted word has only terminals. Unquoted terminals that look
    like a mistake, such as a misspelled variable, get a warning on the line.
    """
    if word.type == "QUOTED":
        yield from (GrammarSymbol(char, is_variable=False) for char in line.word(word))
        return
    # The pattern has a group, so `split` puts the variables at the odd positions.
    for place, part in enumerate(names.split(word)):
        if place % 2:
            yield GrammarSymbol(part, is_variable=True)
        elif part and part not in _EMPTY_SIGNS:
            yield from (GrammarSymbol(char, is_variable=False) for char in part)
            # `guess` is a hint that names the variable spelled most like the part, if one is near. A part of
            # one or two characters resembles almost any name, so it gets none.
            guess = suggest_state(part, variables) if len(part) > 2 else ""
            if guess or _UNLIKE_TERMINALS.search(part) or any(name in part for name in variables):
                message = f"{quoted(part)} is read as {counted(len(part), 'terminal')}"
                line.warn(word, message, guess or _IF_TERMINALS)
