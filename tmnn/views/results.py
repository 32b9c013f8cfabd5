"""How a run ended, in words and as JSON."""

from tmnn.diagnostics import counted, printable, shorten
from tmnn.levels.tapes import Result


def result_json(word: str, result: Result) -> dict[str, object]:
    fields: dict[str, object] = {"input": word}
    for name in ("verdict", "state", "steps", "ticks", "output", "tapes", "blank", "score", "cycles"):
        fields[name] = getattr(result, name)
    optional = {"error": result.error, "advice_digits": result.advice_digits}
    optional |= {"guesses": result.guesses, "configurations": result.configurations}
    return fields | {name: value for name, value in optional.items() if value is not None}


def counts(steps: int | None, ticks: int | None) -> str:
    known = [counted(count, noun) for count, noun in [(steps, "step"), (ticks, "tick")] if count is not None]
    return ", ".join(known)


def result_line(result: Result) -> str:
    if result.error:
        hint = "; give more with --advice" if result.verdict == "advice" else ""
        return f"{result.verdict}: {result.error}{hint}"
    if result.configurations is not None and result.guesses is None:
        return _search_line(result, result.configurations)
    state = "" if result.state is None else f"state {printable(shorten(result.state))}, "
    parts = [f"{result.verdict}: {state}{counts(result.steps, result.ticks)}"]
    if result.advice_digits is not None:
        parts.append(f"{counted(result.advice_digits, 'digit')} of advice mattered")
    if result.guesses is not None:
        path = f"guesses {printable(shorten(result.guesses, 200))}" if result.guesses else "no guesses"
        parts.append(path + ", and another path may accept" * (result.verdict == "reject"))
    if result.cycles:
        parts.append("it cycles, so it never halts")
    elif result.verdict == "limit" and result.tapes:
        parts.append("raise --max-steps to go on")
    elif result.verdict == "limit":
        parts.append("the net has not halted, and marks no steps")
    return "; ".join(parts)


def _search_line(result: Result, configurations: int) -> str:
    searched = f"{counted(configurations, 'configuration')}, within {counted(result.steps or 0, 'step')}"
    if result.verdict == "reject":
        return f"reject: no path accepts; searched all {searched}"
    return f"limit: no path accepts yet; searched {searched}; raise --max-steps to go on"
