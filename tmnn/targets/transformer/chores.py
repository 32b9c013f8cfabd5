"""The rounds of a transcript that are not the machine's own steps: writing advice, and printing the tape.

These tables are part of what a transcript is, so the compiler and the proof share them.

On a Turing machine's first tape every step writes. So the cells that are not fresh lie in one stretch, and
the head is in it or next to it. Printing rewinds to a fresh cell, skips blanks, and goes on to the next fresh
cell. A PDA instead moves its first left stack onto the right one, and prints that.
"""

from typing import Any

from tmnn.levels.advice import advice_stack
from tmnn.levels.automaton import Automaton
from tmnn.levels.tapes import Verdict
from tmnn.targets.transformer.words import FRESH, Control, Notation, Word

# The column that a state reads, and the word for each symbol there.
Table = tuple[int, dict[str, Word]]


def opening(machine: Automaton[Any]) -> Control:
    """The state after `<run>`."""
    return _before_digit(machine, len(machine.advice.digits) if machine.advice else 0)


def verdict_word(notation: Notation, verdict: Verdict) -> Word:
    if notation.stacks:
        return notation.word(verdict, Control("gather"))
    return notation.word(verdict, Control("rewind"), move="L")


def chore(notation: Notation, machine: Automaton[Any], state: Control) -> Table:
    blank, still = notation.alphabet[0], "S" * notation.columns
    end = notation.word("end", None)
    printing = {symbol: notation.symbol(symbol) for symbol in notation.alphabet} | {FRESH: end}
    skip = notation.word("chore", Control("skip"), move="R")

    def always(word: Word) -> dict[str, Word]:
        return dict.fromkeys(notation.readable, word)

    match state.task:
        case "advice":
            return 0, always(_advice_word(notation, machine, int(state.name)))
        case "push":
            return 0, always(Word("chore", state.pushes, still, Control("machine", state.name)))
        case "rewind":
            turn = notation.word("chore", Control("turn"), move="R")
            return 0, always(notation.word("chore", state, move="L")) | {FRESH: turn}
        case "turn":  # The head may have halted on a fresh cell just left of the stretch, and be there again.
            return 0, printing | {blank: skip, FRESH: skip}
        case "skip":
            return 0, printing | {blank: skip}
        case "gather":
            across = notation.word("chore", None)._replace(moves="LR" + still[2:])
            carrying = {
                symbol: across._replace(next=Control("carry", symbol)) for symbol in notation.alphabet
            }
            return 1, carrying | {FRESH: notation.word("chore", Control("skip"))}
        case "carry":
            return 0, always(notation.word("chore", Control("gather"), write=state.name))
    return 0, printing


def _before_digit(machine: Automaton[Any], number: int) -> Control:
    return Control("advice", str(number)) if number else Control("machine", machine.start)


def _advice_word(notation: Notation, machine: Automaton[Any], number: int) -> Word:
    """The digits are written from the last to the first, which leaves the head on the first."""
    assert machine.advice
    tape, digits = machine.advice
    column, move = notation.column_of(advice_stack(tape)), "L" if number > 1 else "S"
    return notation.word("chore", _before_digit(machine, number - 1), column, digits[number - 1], move)
