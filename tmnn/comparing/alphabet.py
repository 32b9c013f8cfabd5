"""Which symbols inputs are made of, where the reference does not say.

Many machines mark cells with symbols that no input is meant to have, and on such an input two right machines
can differ. Leaving out a real input symbol would be worse, so a symbol is left out only on good evidence.
"""

from collections.abc import Iterable

from tmnn.comparing.unknowns import Explorer
from tmnn.levels.pda import Pda, PdaRule

_MOST_WORK, _MOST_STEPS, _LONGEST = 100_000, 1_000, 16
_INPUT_STACK = 1


def input_symbols(pda: Pda, examples: Iterable[str]) -> list[str]:
    """A mark is no digit and in no example, the machine writes it, and each state that names it gets to.

    The blank counts if an example has it between other symbols, as one with two arguments may.
    """
    shown = set("".join(example.strip(pda.blank) for example in examples))
    read = set(pda.input_alphabet)
    if pda.input_symbols is not None:
        return sorted(read)
    candidates = {symbol for symbol in read & written_symbols(pda) - shown if not symbol.isdigit()}
    # A `*` may be how the machine reads a real input symbol, unless examples show what inputs are like.
    if not candidates or candidates == read or (pda.has_wildcard and not shown):
        return sorted(read | shown)
    met = _met(pda, frozenset(read - candidates | shown))
    unmet = {
        symbol
        for rule in pda.rules
        for symbol in rule.reads[_INPUT_STACK].symbols
        if (rule.state, symbol) not in met
    }
    return sorted(read - (candidates - unmet) | shown)


def written_symbols(pda: Pda) -> set[str]:
    return {symbol for rule in pda.rules for symbol in rule.written() if symbol not in _kept(rule)}


def given_symbols(pda: Pda) -> set[str]:
    """Those that a rule names for the input's tape, and that only an input can have put there."""
    named = {symbol for rule in pda.rules for symbol in rule.reads[_INPUT_STACK].symbols}
    return named - written_symbols(pda) - {pda.blank}


def _kept(rule: PdaRule) -> frozenset[str]:
    """A rule that reads one symbol and writes it back has not written it."""
    symbols = rule.reads[_INPUT_STACK].symbols
    return symbols if len(symbols) == 1 else frozenset()


def _met(pda: Pda, symbols: frozenset[str]) -> set[tuple[str, str]]:
    explorer = Explorer(pda)
    paths = (path for length in range(_LONGEST) for path in explorer.paths([symbols] * length, _MOST_STEPS))
    for _ in paths:
        if explorer.work > _MOST_WORK:
            break
    return explorer.met(_INPUT_STACK)
