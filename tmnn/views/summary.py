"""A network described: its sizes, its encoding and its equations."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from tmnn.diagnostics import counted, printable, shorten
from tmnn.levels.network import Network, Rational
from tmnn.views.numbers import exact

_MOST_LISTED = 16


def inspect(net: Network, *, equations: bool = False) -> dict[str, Any]:
    """What `tmnn inspect --json` prints."""
    summary: dict[str, Any] = {
        "name": net.name,
        "target": net.target,
        "neurons": len(net.names),
        "weights": net.weight_count,
        "groups": dict(Counter(name.partition(".")[0] for name in net.names)),
        "tapes": net.tapes,
        "ticks_per_step": net.pace.per_step,
        "extra_ticks": net.pace.extra,
        "base": net.encoding.base,
        "codes": {symbol: list(code) for symbol, code in net.encoding.codes.items()},
        "blank": net.encoding.blank,
        "halts": [{"state": halt.state, "verdict": halt.verdict} for halt in net.halts],
    }
    if equations:
        summary["equations"] = {
            name: {"bias": _number(bias), "weights": {net.names[j]: _number(row[j]) for j in sorted(row)}}
            for name, row, bias in zip(net.names, net.rows, net.biases, strict=True)
        }
    return summary


def summary_lines(net: Network) -> Iterator[str]:
    facts = inspect(net)
    groups = [f"{group} {count:,}" for group, count in facts["groups"].items()]
    codes = [f"{symbol!r} = {' '.join(map(str, code))}" for symbol, code in facts["codes"].items()]
    halts = [f"{halt.state} ({halt.verdict})" if halt.state else halt.verdict for halt in net.halts]
    bound = "" if net.pace.per_step == 1 else "at most "
    pace = f"{bound}{counted(net.pace.per_step, 'tick')} a step, and {net.pace.extra:,} more to load and halt"
    for label, text in [
        ("name", net.name),
        ("target", net.target),
        ("neurons", f"{len(net.names):,} ({_listed(groups)})"),
        ("weights", f"{net.weight_count:,} that are not zero"),
        ("tapes", f"{net.tapes}, each as two stacks"),
        ("pace", pace),
        ("encoding", f"base {net.encoding.base}, blank {net.encoding.blank!r}: {_listed(codes)}"),
        ("halts", _listed(halts) or "never"),
    ]:
        if text:
            yield f"{label:<9} {printable(text)}"


def equation_lines(net: Network) -> Iterator[str]:
    for name, row, bias in zip(net.names, net.rows, net.biases, strict=True):
        terms = [_term(row[source], net.names[source]) for source in sorted(row)]
        if bias or not terms:
            terms.append(_term(bias, ""))
        total = " ".join(terms)
        yield printable(f"{name} ← σ({'-' * total.startswith('-')}{total[2:]})")


def _term(weight: Rational, name: str) -> str:
    size = "" if weight in (1, -1) and name else _number(weight).removeprefix("-")
    return f"{'-' if weight < 0 else '+'} {'·'.join(filter(None, (size, name)))}"


def _number(value: Rational) -> str:
    return exact(value.numerator, value.denominator)


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(map(shorten, items[:_MOST_LISTED])) + more
