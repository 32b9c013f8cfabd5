"""Making a Turing machine from a Python function, for machines whose rules are easier to compute than list.

The function is asked about every symbol in every state that can be reached, and each answer becomes a rule.
The machine does not keep the function, so it compiles, converts and is proved like any other.
"""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from itertools import product
from typing import Any

from tmnn import limits
from tmnn.diagnostics import TmnnError, quoted, shorten
from tmnn.machine.cases import Read
from tmnn.machine.machine import Machine, Rule
from tmnn.model.tapes import is_symbol, nfc, unique_names, whole

# What `step` gave for a state and the symbols under the heads: the next state, the writes and the moves.
_Answer = tuple[Hashable, tuple[Any, ...], tuple[Any, ...]]


def build_machine(
    step: Callable[[Any, Any], tuple[Any, Any, Any] | None],
    *,
    start: Hashable,
    alphabet: Iterable[str],
    accept: Iterable[Hashable] = (),
    reject: Iterable[Hashable] = (),
    tapes: int = 1,
    blank: str = "_",
) -> Machine:
    """The machine whose rules are `step(state, read) -> (next, write, move)`, or None where it stops.

    A state is any hashable value, and is named after its text. Inputs are made of `alphabet`, and any other
    symbol that is written is then read too. With several tapes, `read`, `write` and `move` are tuples.
    """
    limits.TAPES.enforce(tapes := whole(tapes, "tapes"))
    inputs = list(dict.fromkeys(map(nfc, alphabet)))
    if tapes < 1 or not all(map(is_symbol, [blank, *inputs])):
        raise TmnnError("a machine needs a tape, and symbols of one character each")
    answers = _reachable_answers(step, start, list(dict.fromkeys([blank, *inputs])), tapes)
    states = dict.fromkeys([start, *(following for following, _, _ in answers.values())])
    names = dict(zip(states, unique_names(map(_name, states)), strict=True))
    rules = tuple(
        Rule(state=names[state], reads=tuple(map(Read.of, read)), writes=writes, moves=moves, next=names[to])
        for (state, read), (to, writes, moves) in answers.items()
    )
    return Machine(
        rules=rules,
        start=names[start],
        tapes=tapes,
        blank=blank,
        # None makes a machine that only halts, where an empty set would make it reject every word.
        accept=_named(accept, names, "accept") or None,
        reject=_named(reject, names, "reject"),
        input_symbols=frozenset(inputs) - {blank},
    )


def _reachable_answers(
    step: Callable[[Any, Any], Any], start: Hashable, symbols: list[str], tapes: int
) -> dict[tuple[Hashable, tuple[str, ...]], _Answer]:
    """What `step` answers for each state that can be reached and each tuple of symbols under the heads.

    Each pair is asked about once, until no answer brings a new state or symbol. A pair at which `step` gives
    None is left out. `symbols` grows in place as new ones are written. `tapes` is the number of tapes.
    """
    answers: dict[tuple[Hashable, tuple[str, ...]], _Answer] = {}
    # For each state that is known, how many of the symbols it has been asked about.
    asked: dict[Hashable, int] = {start: 0}
    pending = deque(asked)
    while pending:
        state = pending.popleft()
        # A read made only of `old` symbols was asked about on an earlier visit to this state.
        old, asked[state] = set(symbols[: asked[state]]), len(symbols)
        limits.BUILT_CASES.enforce(len(asked) * len(symbols) ** tapes)
        for read in product(symbols, repeat=tapes):
            if old.issuperset(read) or (given := step(state, read if tapes > 1 else read[0])) is None:
                continue
            following, writes, _ = answers[state, read] = _checked(given, state, read)
            if following not in asked:
                limits.STATE_TEXT.enforce(len(str(following)))
                asked[following] = 0
                pending.append(following)
            symbols += [symbol for symbol in dict.fromkeys(writes) if symbol not in symbols]
        limits.RULES._replace(hint=limits.BUILT_CASES.hint).enforce(len(answers))
        limits.SYMBOLS.enforce(len(symbols))
        # Symbols that were written since a state's last visit call for another one.
        if not pending:
            pending.extend(each for each, count in asked.items() if count < len(symbols))
    return answers


def _checked(given: Any, state: Hashable, read: tuple[str, ...]) -> _Answer:
    """What `step` gave for this state and read, as the next state, a tuple of writes and a tuple of moves.

    Raises, with the call that was made, if it has any other shape.
    """
    tapes = len(read)
    with suppress(TypeError, ValueError):  # These say that it is no triple, or its parts of the wrong kind.
        following, writes, moves = given
        writes, moves = ((each,) if tapes == 1 else tuple(each) for each in (writes, moves))
        hash(following)
        are_symbols = all(isinstance(write, str) and is_symbol(write) for write in writes)
        if are_symbols and len(writes) == len(moves) == tapes and set(moves) <= {"L", "R", "S"}:
            return following, writes, moves
    call = f"step({shorten(repr(state))}, {read if tapes > 1 else read[0]!r})"
    each_tape = f", the last two as tuples of {tapes}" if tapes > 1 else ""
    hint = f'return None, or a hashable state, a symbol and "L", "R" or "S"{each_tape}'
    raise TmnnError(f"{call} gave {shorten(repr(given), 80)}", hint)


def _name(state: Hashable) -> str:
    """A state's text, as a name that needs no quotes: `(0, 'a')` gives `0_a`."""
    return re.sub(r"[^\w.-]+", "_", str(state)).strip("_")[:60] or "state"


def _named(states: Iterable[Hashable], names: dict[Hashable, str], keyword: str) -> frozenset[str]:
    """The names of those of these states that can be reached, which are the keys of `names`.

    A lone string is one state. Raises if there are states but none is reached, and the message then cites the
    `keyword`, "accept" or "reject".
    """
    listed = [states] if isinstance(states, str) else list(states)
    if listed and names.keys().isdisjoint(listed):
        hint = f"`{keyword}` is a collection of states, so write a single one as [state]"
        raise TmnnError(f"no state of `{keyword}` is reached, such as {quoted(repr(listed[0]))}", hint)
    return frozenset(names[state] for state in listed if state in names)
