"""Putting the markup, the style, the scripts and a net into one file.

The page is given the weights, their interface and an input. It computes the run by itself.
"""

import html
import json
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

from tmnn.clip.constructions.universal import SIGNALS, Op
from tmnn.clip.interface import Rational, Readout
from tmnn.clip.model import Network
from tmnn.clip.ports import Lines, Memory
from tmnn.clip.roles import Role, grouped
from tmnn.diagnostics import printable
from tmnn.limits import PAGE_SYMBOLS
from tmnn.machine.cases import ANY
from tmnn.machine.pda import Pda, PdaRule
from tmnn.machine.turing import Machine, Rule
from tmnn.model.advice import advice_stack
from tmnn.model.guesses import SearchResult
from tmnn.model.tapes import Stacks, Stop, stack_names
from tmnn.show.rules import rule_sides

_STYLES = ("theme", "layout", "tapes", "control", "stacks", "chunks", "neurons", "equation")
# The scripts are joined in this order. The first five compute a run, and the others show it.
_SCRIPTS = (
    "numbers network decoding timeline search text playback input outcome tapes control stacks neurons main"
)

# A guard neuron holds its count divided by this.
_GUARD_UNITS = 16


def assemble_page(data: dict[str, Any]) -> str:
    return Template(_source("page.html")).substitute(
        title=html.escape(data["title"]),
        style="\n".join(_source(f"styles/{name}.css") for name in _STYLES),
        # Without a `<`, no name can end the element or open a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script="\n".join(_source(f"scripts/{name}.js") for name in _SCRIPTS.split()),
    )


def _source(path: str) -> str:
    return files("tmnn.show.page").joinpath(path).read_text(encoding="utf-8")


class PageStart(NamedTuple):
    """The stacks that the page opens on, and the `search` that chose their guesses, if one did.

    A word that is typed in the page starts with the head on the cell `typed_head`.
    """

    stacks: Stacks
    search: SearchResult | None
    typed_head: int


class _NumberTable(dict[Rational, int]):
    """A net has few distinct numbers, so each is written once and then referred to by its place."""

    def __missing__(self, number: Rational) -> int:
        return self.setdefault(number, len(self))


def page_data(net: Network, start: PageStart, source: Machine | Pda | None, title: str) -> dict[str, Any]:
    """The JSON that becomes the scripts' `net`. The `source`, if there is one, only supplies labels."""
    numbers = _NumberTable()
    data = {
        "title": printable(title),
        "target": printable(net.target),
        **_weights(net, numbers),
        "groups": [[printable(name), neurons] for name, neurons in grouped(net.names).items()],
        "base": net.encoding.base,
        "codes": [[symbol, net.encoding.codes[symbol]] for symbol in net.encoding.alphabet],
        "bits": net.bits,
        "stacks": net.stacks,
        "stackNames": list(map(_name, source.stacks if source else stack_names(net.tapes))),
        "pad": net.pad,
        "halts": [halt._replace(state=_name(halt.state))._asdict() for halt in net.halts],
        "pace": {"perStep": net.pace.per_step, "extra": net.pace.extra},
        "readout": net.readout and _readout(net.readout, numbers),
        "lines": net.lines and _lines(net.lines),
        "memory": net.memory and _memory(net, net.memory, numbers),
        "guesses": net.guesses and {"symbols": net.guesses.symbols, "stuck": _name(net.guesses.stuck)},
        "adviceStack": net.advice and advice_stack(net.advice.tape),
        "instructions": _instructions() if net.readout and net.readout.counter else None,
        "rules": source and [_rule_label(rule, source) for rule in source.rules],
        "reserved": _reserved(source) if source else {},
        "loaded": start.stacks,
        "searched": start.search and _searched(start.search),
        "typedHead": start.typed_head,
        "mostSymbols": PAGE_SYMBOLS.most,
    }
    # In hexadecimal, since JSON's numbers are floats in a browser.
    return data | {"numbers": [[f"{n.numerator:x}", f"{n.denominator:x}"] for n in numbers]}


def _weights(net: Network, numbers: _NumberTable) -> dict[str, Any]:
    """Input lines are numbered on from the neurons."""
    rows = net.port.rows(net)
    return {
        "names": [printable(name) for name in [*net.names, *net.port.input_names]],
        "sources": [sorted(row) for row in rows],
        "weights": [[numbers[row[source]] for source in sorted(row)] for row in rows],
        "biases": [numbers[bias] for bias in net.biases],
        "initial": [numbers[value] for value in net.initial],
    }


def _searched(search: SearchResult) -> dict[str, str | None]:
    """The result in the form that search.js gives its own."""
    return {"verdict": "undecided" if search.verdict is Stop.LIMIT else search.verdict, "path": search.path}


def _reserved(source: Machine | Pda) -> dict[str, str]:
    """Why `run` refuses a symbol that is in the alphabet. Only the blank can be such a symbol."""
    return {symbol: why for symbol, why in source.reserved.items() if symbol == source.blank}


def _name(name: str | None) -> str | None:
    return name and printable(name)


def _readout(readout: Readout, numbers: _NumberTable) -> dict[str, Any]:
    return {
        "states": [[neuron, _name(state)] for neuron, state in sorted(readout.states.items())],
        "held": [
            [stack, [[neuron, numbers[weight]] for neuron, weight in sorted(weights.items())]]
            for stack, weights in sorted(readout.held.items())
        ],
        "counter": readout.counter and readout.counter._asdict(),
    }


def _lines(lines: Lines) -> dict[str, Any]:
    data = sorted(lines.data.items())
    return {"symbols": lines.symbols, "valid": lines.valid, "data": data, "done": lines.done}


def _memory(net: Network, memory: Memory, numbers: _NumberTable) -> dict[str, Any]:
    """The engine needs only `push`, `pop` and `blanks`. The rest is for showing chunks on the move."""

    def feeding(target: int, stack: int) -> list[int]:
        """The neurons that hold one of this stack's chunks just before `target` does."""
        sources = sorted(source for source, weight in net.rows[target].items() if weight > 0)
        return [n for n in sources if n != target and net.roles[n] == Role("chunk", stack)]

    guards = {role.stack: neuron for neuron, role in enumerate(net.roles) if role.kind == "guard"}
    modules = [
        {
            "push": push,
            "pop": pop,
            "blanks": numbers[memory.blank_chunk(net, stack)],
            "guard": guards.get(stack),
            "towardsPush": feeding(push, stack),
            "towardsPop": feeding(pop, stack),
            "takers": [neuron for neuron in net.stacks[stack] if pop in net.rows[neuron]],
        }
        for stack, (push, pop) in enumerate(memory.modules)
    ]
    return {"chunk": memory.chunk, "guardUnits": _GUARD_UNITS, "modules": modules}


def _instructions() -> dict[str, dict[int, str]]:
    """What each digit of the universal net's program means: by itself, and just after a mark."""
    return {
        "plain": {2 * op + 1: op.name.lower() for op in Op},
        "signals": {2 * op + 1: f"signal {name}" for name, op in SIGNALS.items()},
    }


def _rule_label(rule: Rule | PdaRule, source: Machine | Pda) -> dict[str, Any]:
    """A rule as text, and the cases that it labels: for each stack that it reads, the tops that match."""
    reads = [(stack, read) for stack, read in enumerate(rule.stack_reads) if read != ANY]
    return {
        "text": [printable(text) for text in (rule.state, *rule_sides(rule, source), rule.next)],
        "reads": [[stack, sorted(read.symbols), read.wildcard] for stack, read in reads],
    }
