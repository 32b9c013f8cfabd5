"""Numbers, tapes and the results of runs, as text and as JSON. Every command prints them in these ways.

A *step* is one move of the machine, and a *tick* is one update of a net. A nondeterministic machine is
searched for a *path*: a string of guesses, each of which picks one of the rules that apply. `Result`, in
`tapes`, explains the fields that are printed.
"""

from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from fractions import Fraction

from tmnn.diagnostics import counted, printable, shorten
from tmnn.model.tapes import Result, Stacks, Stop, halves

_LONGEST_DENOMINATOR = 10**7
_BITS_CONVERTED_AT_ONCE = 2**13
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX)
_ROUGH = Context(prec=20, Emax=MAX_EMAX, Emin=MIN_EMIN)


def exact(numerator: int, denominator: int) -> str:
    """The fraction with all its digits, however long it is."""
    # `str` refuses an integer of more than 4,300 digits, and `Decimal` does not.
    return f"{_decimal(numerator)}" + ("" if denominator == 1 else f"/{_decimal(denominator)}")


def short(numerator: int, denominator: int) -> str:
    """The fraction if it is brief, or else a decimal of seven digits, marked with ≈."""
    if max(abs(numerator), denominator) < _LONGEST_DENOMINATOR:
        return exact(numerator, denominator)
    quotient = _ROUGH.divide(_rounded(numerator), _rounded(denominator))
    return f"≈{Decimal(f'{quotient:.6e}'):g}"  # seven digits, even where the last are zeros


def typeset(value: int | Fraction) -> str:
    """The `short` form for a picture, with a true minus sign."""
    return short(value.numerator, value.denominator).replace("-", "−")


def _decimal(number: int) -> Decimal:
    """The integer as an exact `Decimal`.

    A long one is converted in a high and a low half, since `Decimal(number)` takes quadratic time.
    """
    if number.bit_length() <= _BITS_CONVERTED_AT_ONCE:
        return Decimal(number)
    half = number.bit_length() // 2
    high, low = number >> half, number & ((1 << half) - 1)
    return _EXACT.fma(_decimal(high), _EXACT.power(2, half), _decimal(low))


def _rounded(number: int) -> Decimal:
    """The number to its leading 64 bits, which takes no longer for a long one."""
    dropped = max(0, number.bit_length() - 64)
    return _ROUGH.multiply(number >> dropped, _ROUGH.power(2, dropped))


def around_head(left: str, right: str, blank: str, reach: int) -> tuple[str, str, str]:
    """The cells before the head, under it and after it, up to `reach` on each side.

    `left` and `right` are the tape's stacks, top first. A side that is cut short gets an ellipsis.
    """
    before, after = left.rstrip(blank), right[1:].rstrip(blank)
    return (
        "…" * (len(before) > reach) + printable(before[:reach][::-1]),
        f"[{printable(right[:1] or blank)}]",
        printable(after[:reach]) + "…" * (len(after) > reach),
    )


def stacks_json(stacks: Stacks) -> list[dict[str, str]]:
    return [{"left": left, "right": right} for left, right in halves(stacks)]


def result_json(word: str, result: Result) -> dict[str, object]:
    """A result as `--json` prints it. The optional keys are left out where they are None."""
    fields: dict[str, object] = {"input": word}
    for name in ("verdict", "state", "steps", "ticks", "output", "tapes", "blank", "score", "cycles"):
        fields[name] = getattr(result, name)
    optional = {"error": result.error, "advice_digits": result.advice_digits}
    optional |= {"guesses": result.guesses, "configurations": result.configurations}
    return fields | {name: value for name, value in optional.items() if value is not None}


def counts(steps: int | None, ticks: int | None) -> str:
    """Such as `8 steps, 11 ticks`, without a count that is unknown."""
    known = [counted(count, noun) for count, noun in [(steps, "step"), (ticks, "tick")] if count is not None]
    return ", ".join(known)


def result_line(result: Result) -> str:
    """The verdict and the counts, and what to do next if the run gave no answer."""
    if result.error:
        hint = "; give more with --advice" if result.verdict is Stop.ADVICE else ""
        return f"{result.verdict}: {result.error}{hint}"
    # A search was made, and found no path.
    if result.configurations is not None and result.guesses is None:
        return _search_line(result, result.configurations)
    state = "" if result.state is None else f"state {printable(shorten(result.state))}, "
    parts = [f"{result.verdict}: {state}{counts(result.steps, result.ticks)}"]
    if result.advice_digits is not None:
        parts.append(f"{counted(result.advice_digits, 'digit')} of advice mattered")
    if result.guesses is not None:
        path = f"guesses {printable(shorten(result.guesses, 200))}" if result.guesses else "no guesses"
        parts.append(f"{path}, and another path may accept" if result.verdict == "reject" else path)
    if result.cycles:
        parts.append("it cycles, so it never halts")
    # A result at the limit lacks tapes only if a net never showed the start of a step, where they are read.
    elif result.verdict is Stop.LIMIT and result.tapes:
        parts.append("raise --max-steps to go on")
    elif result.verdict is Stop.LIMIT:
        parts.append("the net has not halted, and marks no steps")
    return "; ".join(parts)


def _search_line(result: Result, configurations: int) -> str:
    """The line for a search of a nondeterministic machine that found no accepting path."""
    # A pushdown automaton is decided by a table that covers paths of any length, and gives no steps.
    if result.verdict == "reject" and result.steps is None:
        return "reject: no path accepts, however long"
    searched = f"{counted(configurations, 'configuration')}, within {counted(result.steps or 0, 'step')}"
    if result.verdict == "reject":
        return f"reject: no path accepts; searched all {searched}"
    return f"limit: no path accepts yet; searched {searched}; raise --max-steps to go on"
