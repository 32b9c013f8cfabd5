"""This module writes a machine as a `.jff` file for JFLAP 7.

JFLAP draws each state where the file says, so the states are laid out in columns, by distance from the start.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tmnn.diagnostics import quoted
from tmnn.formats.foreign.jflap_document import BLANK
from tmnn.formats.foreign.writing import Conversion, Draft
from tmnn.levels.cases import ANY_OTHER
from tmnn.levels.machine import Machine

_MOST_TAPES = 5
_MARGIN, _ACROSS, _DOWN = 120, 200, 160
_COLUMNS_IN_A_BAND, _STATES_IN_A_COLUMN = 6, 5


def write_jflap(machine: Machine) -> Conversion:
    draft = Draft(machine, "jflap", BLANK)
    draft.require_tapes(_MOST_TAPES)
    hint = "there `~`, `!` and `}` have meanings of their own, and a symbol must be printable"
    draft.require_symbols(lambda symbol: symbol not in "~!}" and symbol.isprintable(), hint)
    for rule in machine.rules:
        if rule.state in (machine.accept or ()):
            hint = "JFLAP stops on entering a final state; tmsim runs on"
            draft.refuse(f"a rule that leaves the accept state {quoted(rule.state)}", rule, hint)
    if machine.accept is None:
        draft.note("the file has no final state, so it rejects where the machine halts")
    draft.lose_default_input()
    ids = {state: str(number) for number, state in enumerate(machine.states)}
    root = Element("structure")
    SubElement(root, "type").text = "turing"
    if machine.tapes > 1:
        SubElement(root, "tapes").text = str(machine.tapes)
    transitions = (element for state in ids for element in _transitions(draft, state, ids))
    SubElement(root, "automaton").extend([*_states(draft, ids), *transitions])
    indent(root)
    return draft.done(tostring(root, "UTF-8", xml_declaration=True).decode() + "\n")


def _states(draft: Draft, ids: dict[str, str]) -> Iterator[Element]:
    machine = draft.machine
    names, points = draft.names(lambda name: name == " ".join(name.split())), dict(_layout(machine))
    for state, id_ in ids.items():
        element = Element("state", id=id_, name=names[state])
        for axis, position in zip("xy", points[state], strict=True):
            SubElement(element, axis).text = str(float(position))
        if state == machine.start:
            SubElement(element, "initial")
        if state in (machine.accept or ()):
            SubElement(element, "final")
        yield element


def _transitions(draft: Draft, state: str, ids: dict[str, str]) -> Iterator[Element]:
    for rule, box in draft.pieces(state):
        for reads in draft.combinations([_reads(draft, symbols) for symbols in box]):
            draft.keep([*(read.removeprefix("!") for read in reads), *rule.written()])
            element = Element("transition")
            SubElement(element, "from").text = ids[state]
            SubElement(element, "to").text = ids[rule.next]
            for tape, (read, write, move) in enumerate(zip(reads, rule.writes, rule.moves, strict=True), 1):
                kept = read if len(read) == 1 else "~"
                written = kept if write is None else draft.spell(write)
                number = {"tape": str(tape)} if len(reads) > 1 else {}
                for tag, text in [("read", read), ("write", written), ("move", move)]:
                    SubElement(element, tag, number).text = None if text == BLANK else text
            yield element


def _reads(draft: Draft, symbols: frozenset[str]) -> list[str]:
    """`~` or `!x` where one says just this. JFLAP understands `!` only on a single tape."""
    if ANY_OTHER in symbols:
        missing = draft.alphabet - symbols
        if not missing:
            return ["~"]
        if len(missing) == 1 and draft.machine.tapes == 1:
            return [f"!{draft.spell(*missing)}"]
    return list(map(draft.spell, draft.listed(symbols)))


def _layout(machine: Machine) -> Iterator[tuple[str, tuple[int, int]]]:
    """Every other column sits lower, so that an arrow which skips one does not run through a state."""
    columns = [
        layer[at : at + _STATES_IN_A_COLUMN]
        for layer in _layers(machine)
        for at in range(0, len(layer), _STATES_IN_A_COLUMN)
    ]
    top = _MARGIN
    for band, at in enumerate(range(0, len(columns), _COLUMNS_IN_A_BAND)):
        in_band = columns[at : at + _COLUMNS_IN_A_BAND]
        for index, column in enumerate(in_band):
            across = _COLUMNS_IN_A_BAND - 1 - index if band % 2 else index  # bands run to and fro
            for row, state in enumerate(column):
                yield state, (_MARGIN + across * _ACROSS, top + row * _DOWN + index % 2 * _DOWN // 2)
        top += (max(map(len, in_band)) + 1) * _DOWN


def _layers(machine: Machine) -> Iterator[list[str]]:
    """The states by distance from the start, and last those that cannot be reached."""
    layer, seen = [machine.start], {machine.start}
    while layer:
        yield layer
        targets = (rule.next for state in layer for rule in machine.rules_by_state[state])
        layer = [state for state in dict.fromkeys(targets) if state not in seen]
        seen.update(layer)
    yield [state for state in machine.states if state not in seen]
