"""The readers of other simulators' files share these customs, faults and last steps."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from tmnn.diagnostics import Diagnostic, Span, counted, quoted
from tmnn.formats.lint import Check, finish_reading
from tmnn.levels.machine import Machine

_VERDICT_NAME = re.compile(r"(?:halt[-_])?(accept|reject)")


def named_verdict(state: str) -> str | None:
    """Where a format has no acceptance, custom gives it to states named `accept` or `halt-reject`."""
    match = _VERDICT_NAME.fullmatch(state.lower())
    return match[1] if match else None


def with_named_verdicts(machine: Machine, states: Collection[str]) -> Machine:
    accept, reject = (
        frozenset(state for state in states if named_verdict(state) == verdict)
        for verdict in ("accept", "reject")
    )
    return replace(machine, accept=accept or None, reject=reject)


def not_a_symbol(text: str, span: Span, hint: str = "") -> Diagnostic:
    message = f"a symbol is one character, but {quoted(text)} has {counted(len(text), 'code point')}"
    return Diagnostic(message, span, hint)


def finish(
    machine: Machine,
    faults: Sequence[Diagnostic],
    declared: Mapping[str, Span],
    *checks: Check,
    default_input: str = "",
    symbols: Iterable[str] = (),
) -> Machine:
    """Like `finish_reading`, but the alphabet is open: the other simulators take any input.

    `symbols` are those that the file names, perhaps in rules that the reader dropped as unable to fire.
    """
    machine = machine.with_symbols([*symbols, *default_input])
    machine = replace(machine, default_input=default_input, open_alphabet=True)
    return finish_reading(machine, faults, declared, *checks)
