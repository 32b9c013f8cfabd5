"""How a run ended, in words and as JSON."""

from tmnn.diagnostics import counted, printable, shorten
from tmnn.levels.tapes import Result


def result_json(word: str, result: Result) -> dict[str, object]:
    fields: dict[str, object] = {"input": word}
    for name in ("verdict", "state", "steps", "ticks", "output", "tapes", "blank"):
        fields[name] = getattr(result, name)
    return fields | ({"error": result.error} if result.error else {})


def counts(steps: int | None, ticks: int | None) -> str:
    known = [counted(count, noun) for count, noun in [(steps, "step"), (ticks, "tick")] if count is not None]
    return ", ".join(known)


def result_line(result: Result) -> str:
    if result.error:
        return f"undecodable: {result.error}"
    state = "" if result.state is None else f"state {printable(shorten(result.state))}, "
    hint = "; raise --max-steps to go on" if result.verdict == "limit" else ""
    return f"{result.verdict}: {state}{counts(result.steps, result.ticks)}{hint}"
