"""Putting the markup, the style, the scripts and a net into one file.

The page is given the weights, their interface and an input. It computes the run by itself.
"""

import html
import json
from collections import defaultdict
from importlib.resources import files
from string import Template
from typing import Any

from tmnn.clip.constructions.universal import SIGNALS, Op
from tmnn.clip.interface import Rational, Readout
from tmnn.clip.model import Network
from tmnn.clip.ports import Lines, Memory
from tmnn.clip.roles import Role, grouped
from tmnn.diagnostics import printable
from tmnn.limits import PAGE_SYMBOLS
from tmnn.machine.pda import Pda
from tmnn.machine.translations import to_guessing
from tmnn.machine.turing import Machine
from tmnn.model.advice import advice_stack
from tmnn.model.guesses import SearchResult
from tmnn.model.tapes import Stacks, stack_names
from tmnn.show.page.labels import source_labels

_STYLES = ("theme", "layout", "tapes", "control", "stacks", "chunks", "neurons", "equation")
# The scripts are joined in this order: those that compute a run, and then those that show it.
_COMPUTING = ("numbers", "network", "decoding", "timeline", "search")
_SHOWING = ("text", "playback", "input", "outcome", "tapes", "control", "stacks", "neurons", "main")

# A net has few distinct numbers, so each is written once and then referred to by its index in this table.
_NumberTable = dict[Rational, int]

# A guard neuron holds its count divided by this.
_GUARD_UNITS = 16
# What each digit of the universal net's program means: by itself, and just after a mark.
_INSTRUCTIONS = {
    "plain": {2 * op + 1: op.name.lower() for op in Op},
    "signals": {2 * op + 1: f"signal {name}" for name, op in SIGNALS.items()},
}


def assemble_page(data: dict[str, Any]) -> str:
    """The whole HTML file: the template, filled with the styles, the scripts and the `page_data`."""
    return Template(_source("page.html")).substitute(
        title=html.escape(data["title"]),
        style="\n".join(_source(f"styles/{name}.css") for name in _STYLES),
        # Without a `<`, no name can end the element or open a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script="\n".join(_source(f"scripts/{name}.js") for name in _COMPUTING + _SHOWING),
    )


def _source(path: str) -> str:
    """The text of one of this package's own files."""
    return files("tmnn.show.page").joinpath(path).read_text(encoding="utf-8")


def page_data(
    net: Network, stacks: Stacks, search: SearchResult | None, source: Machine | Pda | None, title: str
) -> dict[str, Any]:
    """The JSON that becomes the scripts' `net`. It opens on the `stacks`. A `search` chose any guesses.

    The `source`, if there is one, only supplies labels, and says whether the net is a pushdown automaton's.
    """
    # A number that is looked up for the first time gets the next index.
    numbers: _NumberTable = defaultdict(lambda: len(numbers))
    names = to_guessing(source).stacks if source else stack_names(net.tapes)
    states = {*(net.readout.states.values() if net.readout else ()), *(halt.state for halt in net.halts)}
    own_stacks = source.own_stacks if isinstance(source, Pda) else None
    # An automaton's net also has symbols for the stack and the guesses, which its author would not type.
    typeable = source.input_alphabet if source and source.original else net.encoding.alphabet
    data = {
        "title": printable(title),
        "target": printable(net.target),
        **_weights(net, numbers),
        "groups": [[printable(name), neurons] for name, neurons in grouped(net.names).items()],
        "base": net.encoding.base,
        "codes": [[symbol, net.encoding.codes[symbol]] for symbol in net.encoding.alphabet],
        "bits": net.bits,
        "stacks": net.stacks,
        "stackNames": [name and printable(name) for name in names],
        "pad": net.pad,
        "halts": [halt._asdict() for halt in net.halts],
        "pace": {"perStep": net.step_pace.per_step, "extra": net.step_pace.extra, "perSymbol": net.delay},
        "inner": sorted(net.lowering.inner),
        "shown": [[s, printable(net.lowering.shown(s) or "")] for s in sorted(filter(None, states))],
        "readout": net.readout and _readout(net.readout, numbers),
        "lines": net.lines and _lines(net.lines),
        "memory": net.memory and _memory(net, net.memory, numbers),
        "guesses": net.guesses and net.guesses._asdict(),
        "adviceStack": net.advice and advice_stack(net.advice.tape),
        "instructions": _INSTRUCTIONS if net.readout and net.readout.counter else None,
        "source": source and source_labels(source, drawn=net.tells_states),
        # Only the blank can be in the alphabet and yet be refused in a word.
        "whyNoBlank": (source or net).reserved.get(net.encoding.blank),
        "typeable": [symbol for symbol in typeable if symbol not in (source or net).reserved],
        # The only stack that a pushdown automaton looks at beside its input, which lets the search end.
        "pushdownStack": min(own_stacks) if own_stacks and len(own_stacks) == 1 else None,
        "loaded": stacks,
        "searched": search and {"verdict": search.verdict, "path": search.path},
        "mostSymbols": PAGE_SYMBOLS.most,
    }
    # In hexadecimal, since JSON's numbers are floats in a browser.
    return data | {"numbers": [[f"{n.numerator:x}", f"{n.denominator:x}"] for n in numbers]}


def _weights(net: Network, numbers: _NumberTable) -> dict[str, Any]:
    """The net as sparse rows: for each neuron its sources, and their weights as indices into `numbers`.

    Input lines are numbered on from the neurons.
    """
    rows = net.port.rows(net)
    return {
        "names": [printable(name) for name in [*net.names, *net.port.input_names]],
        "sources": [sorted(row) for row in rows],
        "weights": [[numbers[row[source]] for source in sorted(row)] for row in rows],
        "biases": [numbers[bias] for bias in net.biases],
        "initial": [numbers[value] for value in net.initial],
    }


def _readout(readout: Readout, numbers: _NumberTable) -> dict[str, Any]:
    """The net's `Readout` as JSON. Its mappings become lists of pairs, and its weights indices."""
    return {
        "states": sorted(readout.states.items()),
        "held": [
            [stack, [[neuron, numbers[weight]] for neuron, weight in sorted(weights.items())]]
            for stack, weights in sorted(readout.held.items())
        ],
        "counter": readout.counter and readout.counter._asdict(),
    }


def _lines(lines: Lines) -> dict[str, Any]:
    """The net's input and output lines as JSON. The mapping `data` becomes a list of pairs."""
    return {"symbols": lines.symbols, "valid": lines.valid, "data": [*lines.data.items()], "done": lines.done}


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
