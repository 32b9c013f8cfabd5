"""Putting the markup, the style, the scripts and a net into one file.

The page is given the weights, their interface and an input. It computes the run by itself.

The net is a clip net (`clip/network.py`): x ← clip(Wx + b, 0, 1), with each stack encoded as one number. Tape
t is stack 2t, left of the head, and stack 2t + 1. The *interface* says which neurons hold the stacks and mark
halts, and its `readout` how to read the steps and states. A net may also have:

- `guesses`: a last tape, whose symbols choose among the rules of a nondeterministic machine.
- `advice`: a read-only tape whose contents are stored in one weight.
- `lines`: inputs and outputs that carry a word, one symbol at each tick.
- `memory`: a module for each stack, which stores all but its top, in *chunks* of a fixed number of symbols.
- a program, with `readout.counter`: the universal net holds its machine as digits in one neuron.
"""

import html
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any

from tmnn.clip.constructions.universal import SIGNALS, Op
from tmnn.clip.encoding import Encoding, Rational
from tmnn.clip.model import Network
from tmnn.clip.network import Readout
from tmnn.clip.ports import Lines, Memory
from tmnn.clip.roles import Role, grouped
from tmnn.diagnostics import counted, printable
from tmnn.limits import PAGE_SYMBOLS
from tmnn.machine.machine import AnyMachine, Pda
from tmnn.machine.translations import to_guessing
from tmnn.model.advice import advice_stack
from tmnn.model.runs import SearchResult
from tmnn.model.tapes import Stacks
from tmnn.model.text import exact
from tmnn.show.page.labels import source_labels

_STYLES = ("theme", "layout", "tapes", "control", "stacks", "chunks", "neurons", "equation")
# The scripts are joined in this order: those that compute a run, and then those that show it.
_COMPUTING = ("numbers", "network", "decoding", "timeline", "search")
_SHOWING = ("text", "player", "controls", "input", "outcome", "tapes", "state", "stacks", "neurons", "main")

_TAPE = """<div class="tape {}" role="img">
<bdi class="tape-name">{}</bdi><div class="window"><div class="strip"></div></div></div>"""
# A net this small leaves room for a larger tape and stacks.
_FEW_NEURONS = 400
# Names that share no first parts would make a group each.
_MOST_GROUPS = 80
# An address and the longest instruction take about so many letters.
_PROGRAM_LETTERS = 18
# A Cantor set's pieces are drawn down to about this share of its width.
_FINEST_PIECE = 1 / 1100

# A net has few distinct numbers, so each is written once and then referred to by its index in this table.
_NumberTable = dict[Rational, int]

# A guard neuron holds its count divided by this.
_GUARD_UNITS = 16
# What each digit of the universal net's program means: by itself, and just after a mark.
_INSTRUCTIONS = {
    "plain": {2 * op + 1: op.name.lower() for op in Op},
    "signals": {2 * op + 1: f"signal {name}" for name, op in SIGNALS.items()},
}


def assemble_page(
    net: Network,
    stacks: Stacks,
    search: SearchResult | None,
    source: AnyMachine | None,
    title: str,
    head: int,
) -> bytes:
    """The whole HTML file, whose run starts from the `stacks`. Any guesses on them came from the `search`.

    The `source` is the machine that the net was compiled from, if that is at hand. It only supplies labels,
    and says whether the net is a pushdown automaton's. When the reader types another word into the page, the
    head starts on its cell number `head`.
    """
    # `to_guessing` adds the tape of guesses if the machine needs one, so that every stack has an entry.
    given_names = to_guessing(source).stacks if source else net.stack_names
    names = [name and printable(name) for name in given_names]
    labels, diagram = source_labels(source, drawn=net.tells_states) if source else (None, "")
    # These are the stacks that a PDA looks at besides its input, or None if it pushes onto its input.
    own_stacks = source.own_stacks if isinstance(source, Pda) else None
    # A machine with an `original` was translated from another kind of automaton. Its net also has symbols for
    # the stack and the guesses, which the author would not type.
    typeable = source.input_alphabet if source and source.original else net.encoding.alphabet
    data = _net_json(net) | {
        "stackNames": names,
        "source": labels,
        # `reserved` maps each character that a word may not contain to the reason. Of the alphabet's symbols,
        # only the blank can be among them.
        "whyNoBlank": (source or net).reserved.get(net.encoding.blank),
        "typeable": [symbol for symbol in typeable if symbol not in (source or net).reserved],
        # The only stack that a pushdown automaton looks at beside its input, which lets the search end.
        "pushdownStack": min(own_stacks) if own_stacks and len(own_stacks) == 1 else None,
        "loaded": stacks,
        "searched": search and {"verdict": search.verdict, "path": search.path},
        "typedHead": head,
        "mostSymbols": PAGE_SYMBOLS.most,
    }
    page = Template(_source("page.html")).substitute(
        _markup(net, names, labels),
        title=html.escape(printable(title)),
        diagram=diagram,
        style="\n".join(_source(f"styles/{name}.css") for name in _STYLES),
        # Without a `<`, no name can end the element or open a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script="\n".join(_source(f"scripts/{name}.js") for name in _COMPUTING + _SHOWING),
    )
    return page.encode()


def _source(path: str) -> str:
    """The text of one of this package's own files."""
    return files("tmnn.show.page").joinpath(path).read_text(encoding="utf-8")


def _markup(net: Network, names: Sequence[str | None], labels: dict[str, Any] | None) -> dict[str, object]:
    """The values for those placeholders of page.html that do not depend on the input.

    `names` has each stack's name, or None if it is not used. `labels` is the JSON from `source_labels`, or
    None without a source. `letters` is the width of the listing of rules or instructions, in characters.
    """
    # The author wrote no tape of guesses, so that shows only among the net's stacks.
    count, rows = net.tapes - bool(net.guesses), []
    for tape in range(count):
        # A stack machine may leave a tape's left half out. Its right stack's name then stands for the number.
        left, right = names[2 * tape : 2 * tape + 2]
        name = f"{tape + 1}" * (count > 1) if left else right or ""
        name = "advice" if net.advice and advice_stack(net.advice.tape) == 2 * tape + 1 else name
        rows.append(_TAPE.format("" if left else "one-sided", html.escape(name)))
    has_program = net.readout and net.readout.counter
    # Only a grammar has variables.
    is_grammar = labels and labels["variables"]
    # The styles look for these classes on the body.
    traits = {
        "has-memory": net.memory,
        # A `held` stack has its top symbol in neurons of its own, outside the stack's value.
        "holds-cells": net.readout and net.readout.held,
        "many-stacks": len([*filter(None, names)]) > 2,
        "several-tapes": count > 1,
        "roomy": net.tapes == 1 and len(net.names) <= _FEW_NEURONS,
        "no-listing": not (labels or has_program),
    }
    sizes = counted(len(net.names), "neuron"), counted(net.weight_count, "weight")
    # Each of the `transitions` is a row of the listing, as a list of texts.
    widths = (max(map(len, column)) for column in zip(*labels["transitions"] if labels else (), strict=True))
    return {
        "traits": " ".join(trait for trait, holds in traits.items() if holds),
        "letters": _PROGRAM_LETTERS if has_program else sum(widths),
        "summary": html.escape(" · ".join([f"{printable(net.target)} net", *sizes])),
        "tapes": "".join(rows),
        "tapes_title": "Contents" if None in names[: 2 * count] else "Tapes" if count > 1 else "Tape",
        "control_title": "Program" if has_program else "Derivation" if is_grammar else "State",
        "grouping": "layer" if net.target == "classic" else "role",
        "base": net.encoding.base,
        "cantor_set": "".join(_cantor_set(net.encoding)),
    }


def _cantor_set(encoding: Encoding) -> Iterator[str]:
    """An SVG path for each level of the Cantor set, which is the values in [0, 1] that a stack can have.

    A stack's value is d1/base + d2/base² + ..., and only some digits occur. Level n has a rectangle for each
    choice of the first n digits. The paths are translucent, so the set darkens where they pile up.
    """
    # A symbol's code is its digits. The blank comes first, and is left out if the stacks hold only bits.
    codes = [encoding.codes[symbol] for symbol in encoding.alphabet[1 if encoding.is_bits else 0 :]]
    digits = sorted({digit for code in codes for digit in code})
    starts, size = [0.0], 1.0
    while size == 1 or size / encoding.base >= _FINEST_PIECE:
        size /= encoding.base
        starts = [start + digit * size for start in starts for digit in digits]
        yield '<path d="' + "".join(f"M{start:g} 0h{size:g}v1h{-size:g}z" for start in starts) + '"/>'


def _net_json(net: Network) -> dict[str, Any]:
    """The net as `Network` in scripts/network.js takes it. A mapping becomes a list of pairs.

    A row has a neuron's sources and their weights. Input lines are numbered on from the neurons. A weight, a
    bias or an initial value is given as its index in `numbers`.
    """
    # A number that is looked up for the first time gets the next index.
    numbers: _NumberTable = defaultdict(lambda: len(numbers))

    def pairs(values: Mapping[int, Rational]) -> list[tuple[int, int]]:
        return [(neuron, numbers[value]) for neuron, value in sorted(values.items()) if value]

    # `groups` has the neurons by their names up to the first dot. `net.port` supplies any input lines.
    readout, groups = net.readout or Readout({}, {}), grouped(net.names)
    groups = groups if len(groups) <= _MOST_GROUPS else {"": list(range(len(net.names)))}
    states = filter(None, {*readout.states.values(), *(halt.state for halt in net.halts)})
    return {
        "names": [printable(name) for name in [*net.names, *net.port.input_names]],
        "groups": [[printable(name), neurons] for name, neurons in groups.items()],
        "rows": list(map(pairs, net.port.rows(net))),
        "biases": [numbers[bias] for bias in net.biases],
        "initial": pairs(dict(enumerate(net.initial))),
        "base": net.encoding.base,
        "codes": [[symbol, net.encoding.codes[symbol]] for symbol in net.encoding.alphabet],
        "bits": net.bits,
        "stacks": net.stacks,
        # So many blanks are loaded on top of each stack.
        "pad": net.pad,
        "halts": [halt._asdict() for halt in net.halts],
        # A run may take so many ticks for each step, once in all, and for each symbol of the input.
        "pace": {"perStep": net.step_pace.per_step, "extra": net.step_pace.extra, "perSymbol": net.delay},
        # An inner state lies within one of the author's steps. `shown` has the name to display for a state.
        "inner": sorted(net.lowering.inner),
        "shown": [[state, printable(net.lowering.shown(state) or "")] for state in sorted(states)],
        "marksSteps": bool(net.readout),
        "states": sorted(readout.states.items()),
        "held": [[stack, pairs(weights)] for stack, weights in sorted(readout.held.items())],
        "counter": readout.counter and readout.counter._asdict() | _INSTRUCTIONS,
        "lines": net.lines and _lines(net.lines),
        "memory": net.memory and _memory(net, net.memory, numbers),
        "guesses": net.guesses and net.guesses._asdict(),
        "adviceStack": net.advice and advice_stack(net.advice.tape),
        # This comes last, when the table is full. `exact(n, 1)` writes an integer as text, since JSON's
        # numbers are floats in a browser.
        "numbers": [[exact(n.numerator, 1), exact(n.denominator, 1)] for n in numbers],
    }


def _lines(lines: Lines) -> dict[str, Any]:
    return {"symbols": lines.symbols, "valid": lines.valid, "data": [*lines.data.items()], "done": lines.done}


def _memory(net: Network, memory: Memory, numbers: _NumberTable) -> dict[str, Any]:
    """The memory modules as JSON. A module stores what its `push` neuron holds, and refills its `pop`.

    To run the net, the page needs only those two and `blanks`, the value of a chunk of blanks. The rest is
    for showing chunks on the move: the `guard` neuron counts the symbols in the stack's own neurons, and the
    `takers` are those of them that read `pop`. See `clip/constructions/bounded.py`.
    """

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
