"""Automata beside automata-lib, and grammars beside Lark. Our times include lifting the net."""

import random
import re
from collections.abc import Iterator, Sequence

from automata.fa.nfa import NFA
from automata.pda.npda import NPDA
from lark import Lark

import tmnn
from benchmarks.measure import best, call, require_same
from benchmarks.table import Row

_STATES, _LETTERS = 1_000, 200
# Each has ten rules.
_GRAMMARS = {
    "a left-recursive": "E -> E + T | E - T | T\nT -> T * F | T / F | F\nF -> ( E ) | - F | n | x",
    "an ambiguous": "E -> E + E | E - E | E * E | E / E | ( E ) | - E | n | x | y | z",
}
Transitions = dict[int, dict[str, set[int]]]


def rows() -> Iterator[Row | str]:
    chance = random.Random(0)
    # A run of one letter keeps every guess of the middle alive. Every other word is no palindrome.
    halves = ["a" * place + "b" + "a" * (_LETTERS // 2 - 1 - place) for place in range(20)]
    words = [half + half[:: -1 if place % 2 else 1] for place, half in enumerate(halves)]
    net = tmnn.compile(tmnn.load_machine("mirror"))
    yield _row(
        f"{len(words)} words of {_LETTERS} letters, for palindromes", net, _palindromes(), words, rounds=3
    )

    word = "-" + "".join(chance.choice("nx") + chance.choice("+-*/") for _ in range(_LETTERS // 2))[:-1]
    for name, grammar in _GRAMMARS.items():
        yield _grammar_row(f"{_LETTERS} symbols on {name} grammar", grammar, word)

    chance = random.Random(0)
    for name, transitions, lengths in [
        ("few subsets", _chain(), [5_000]),
        ("too many subsets", _sparse(chance), [5_000, 100_000]),
    ]:
        final = {_STATES - 1}
        (built,) = best(call(_compiled, _jflap(transitions, final)), rounds=1)
        theirs = NFA(
            states=set(transitions),
            input_symbols=set("ab"),
            transitions=transitions,
            initial_state=0,
            final_states=final,
        )
        for length in lengths:
            word = "".join(chance.choices("ab", k=length))
            yield _row(f"{_STATES:,} states with {name}, {length:,} letters", built.answer, theirs, [word])
        how = "is searched" if built.answer.guesses else "needs no search"
        yield f"With {name}, the net takes {built.seconds:.1f} s to read and compile, and {how}."


def _row(work: str, net: tmnn.Network, theirs: NFA | NPDA, words: Sequence[str], rounds: int = 1) -> Row:
    ours, baseline = best(
        call(lambda: [result.verdict for result in tmnn.run_each(net, words)]),
        call(lambda: ["accept" if theirs.accepts_input(word) else "reject" for word in words]),
        rounds=rounds,
    )
    require_same(work, ours.answer, baseline.answer)
    return Row(work, "s", ours.seconds, baseline.seconds, "automata-lib", at_most=0.333)


def _grammar_row(work: str, grammar: str, word: str) -> Row:
    net = tmnn.compile(tmnn.parse_machine(grammar))
    rules = re.sub(r"[^\sA-Z|:]", r'"\g<0>"', grammar.replace(" ->", ":")).lower()
    parser = Lark(rules, start="e", ambiguity="forest")
    ours, baseline = best(
        call(lambda: tmnn.run(net, word).verdict == "accept"),
        call(lambda: bool(parser.parse(word))),
        rounds=1,
    )
    require_same(work, ours.answer, baseline.answer)
    return Row(work, "s", ours.seconds, baseline.seconds, "Lark's Earley parser")


def _palindromes() -> NPDA:
    """The bundled `mirror`, in automata-lib's terms."""
    first = {c: {top: {("first", (c, top)), ("second", (top,))} for top in "abZ"} for c in "ab"}
    first[""] = {top: {("second", (top,))} for top in "abZ"}
    second = {c: {c: {("second", "")}} for c in "ab"} | {"": {"Z": {("yes", ("Z",))}}}
    return NPDA(
        states={"first", "second", "yes"},
        input_symbols=set("ab"),
        stack_symbols=set("abZ"),
        transitions={"first": first, "second": second},
        initial_state="first",
        initial_stack_symbol="Z",
        final_states={"yes"},
        acceptance_mode="final_state",
    )


def _chain() -> Transitions:
    """Each letter may take it one state on, or leave it where it is."""
    return {q: {letter: {q, min(q + 1, _STATES - 1)} for letter in "ab"} for q in range(_STATES)}


def _sparse(chance: random.Random) -> Transitions:
    """Each state has one or two random successors for each letter."""
    return {
        q: {letter: set(chance.sample(range(_STATES), chance.randint(1, 2))) for letter in "ab"}
        for q in range(_STATES)
    }


def _jflap(transitions: Transitions, final: set[int]) -> str:
    states = (
        f'<state id="{q}">{"<initial/>" * (q == 0)}{"<final/>" * (q in final)}</state>' for q in transitions
    )
    arrows = (
        f"<transition><from>{q}</from><to>{to}</to><read>{letter}</read></transition>"
        for q, row in transitions.items()
        for letter, targets in row.items()
        for to in sorted(targets)
    )
    return f"<structure><type>fa</type><automaton>{''.join(states)}{''.join(arrows)}</automaton></structure>"


def _compiled(text: str) -> tmnn.Network:
    return tmnn.compile(tmnn.parse_machine(text))
