"""Descriptions of a net for `tmnn inspect`: its sizes, its encoding and its equations.

The *target* is the construction that made the net. Its *pace* is how many ticks (updates of all neurons) a
step of the machine may take. The *encoding* gives each symbol a code of digits, by which a stack is one
number. A net may also have a *port* (see `ports`): *lines* that carry input and output a symbol a tick, an
*advice* tape held in a weight, or *memory* modules that store stacks in *chunks* of a few symbols. *Guesses*
are the symbols on an extra tape that choose among a nondeterministic machine's rules.
"""

from collections.abc import Iterator
from typing import Any

from tmnn.clip.encoding import Rational
from tmnn.clip.network import ClipNet
from tmnn.clip.roles import grouped
from tmnn.diagnostics import counted, printable, shorten
from tmnn.model.text import exact

_MOST_LISTED = 16


def summary(net: ClipNet) -> dict[str, Any]:
    """The net's sizes, encoding and interface, as plain values that JSON can hold."""
    return {
        "name": net.name,
        "target": net.target,
        "neurons": len(net.names),
        "weights": net.weight_count,
        "groups": {group: len(neurons) for group, neurons in grouped(net.names).items()},
        "tapes": net.tapes,
        "ticks_per_step": net.pace.per_step,
        "extra_ticks": net.pace.extra,
        "base": net.encoding.base,
        "codes": {symbol: list(code) for symbol, code in net.encoding.codes.items()},
        "blank": net.encoding.blank,
        "halts": [{"state": halt.state, "verdict": halt.verdict} for halt in net.halts],
        "io": "lines" if net.lines else "stacks",
        "advice_tape": net.advice_tape,
        "guesses": net.guesses and net.guesses.symbols,
        "chunk": net.memory and net.memory.chunk,
        "instructions": _program_length(net),
    }


def equations(net: ClipNet) -> dict[str, object]:
    """Each neuron's bias and incoming weights, by name, with the numbers as exact strings."""
    return {
        name: {"bias": _number(bias), "weights": {source: _number(weight) for source, weight in inputs}}
        for name, inputs, bias in _updates(net)
    }


def description(net: ClipNet) -> Iterator[tuple[str, object]]:
    """The rows that `tmnn inspect` prints, each a label and its text."""
    facts = summary(net)
    groups = [f"{group} {count:,}" for group, count in facts["groups"].items()]
    codes = [f"{symbol!r} = {' '.join(map(str, code))}" for symbol, code in facts["codes"].items()]
    halts = [f"{halt.state} ({halt.verdict})" if halt.state else halt.verdict for halt in net.halts]
    # The pace is exact for `realtime` (1 tick) and `bounded` (which has memory). Other targets' steps vary.
    bound = "" if net.pace.per_step == 1 or net.memory else "at most "
    pace = f"{bound}{counted(net.pace.per_step, 'tick')} a step, and {net.pace.extra:,} more to load and halt"
    for label, text in [
        ("name", net.name),
        ("target", net.target),
        ("neurons", f"{len(net.names):,} ({_listed(groups)})"),
        ("weights", f"{net.weight_count:,} that are not zero"),
        ("tapes", f"{net.tapes}, each as two stacks"),
        ("pace", pace),
        ("encoding", f"base {net.encoding.base}, blank {net.encoding.blank!r}: {_listed(codes)}"),
        # These are the rows about lines, advice or memory, if the net has any.
        *net.port.describe(net).items(),
        ("guesses", net.guesses and f"on tape {net.tapes}: {_listed(list(net.guesses.symbols))}"),
        ("program", facts["instructions"] and counted(facts["instructions"], "instruction")),
        ("halts", _listed(halts) or "never"),
    ]:
        if text:
            yield label, text


def equation_lines(net: ClipNet) -> Iterator[str]:
    """Each neuron's update as a line of text, such as `a ← σ(1/4·b - c + 1)`."""
    for name, inputs, bias in _updates(net):
        terms = [_term(weight, source) for source, weight in inputs]
        if bias or not terms:
            terms.append(_term(bias, ""))
        total = " ".join(terms)
        # Every term begins with a sign and a space. The first keeps only a minus.
        yield printable(f"{name} ← σ({'-' * total.startswith('-')}{total[2:]})")


def _updates(net: ClipNet) -> Iterator[tuple[str, list[tuple[str, Rational]], Rational]]:
    """Each neuron's name, its weights from neurons and from input lines, and its bias."""
    # A row maps the numbers of a neuron's sources to weights. Input lines are numbered after the neurons.
    sources = [*net.names, *net.port.input_names]
    for name, row, bias in zip(net.names, net.port.rows(net), net.biases, strict=True):
        yield name, [(sources[source], weight) for source, weight in sorted(row.items())], bias


def _program_length(net: ClipNet) -> int | None:
    """How many instructions the program of a `universal` net has, or None for any other net.

    `read_counter` gives the program's length less that of the part still to scan, which is empty at tick 0.
    """
    if not (net.readout and net.readout.counter):
        return None
    return net.read_counter(net.load(("",) * len(net.stacks)))


def _term(weight: Rational, name: str) -> str:
    """Such as `+ 1/4·left` or `- top`. With no name, it is the bias."""
    size = "" if weight in (1, -1) and name else _number(weight).removeprefix("-")
    return f"{'-' if weight < 0 else '+'} {'·'.join(filter(None, (size, name)))}"


def _number(value: Rational) -> str:
    return exact(value.numerator, value.denominator)


def _listed(items: list[str]) -> str:
    """The first few items, shortened and joined by commas, with a count of any others."""
    more = f", and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(map(shorten, items[:_MOST_LISTED])) + more
