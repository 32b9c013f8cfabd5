"""This module reads JFLAP's `.jff` files, of versions 4 to 8, and writes Turing machines for version 7.

`jflap_document.py` parses the XML and finds the states. Here a Turing machine's transitions become rules, and
`jflap_blocks.py` then removes its building blocks and variables. Other automata go to `jflap_automata.py`.

A *building block* is a state that holds a whole machine of its own. A *variable* remembers a symbol that was
read, for a later write. The parsed `JflapFile` collects what is wrong: its `fault` records an error and reads
on, `refuse` raises at once, and `warn` records a warning. A `Read` is a set of symbols, or as a wildcard
every symbol but those.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from string import digits
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tmnn import limits
from tmnn.diagnostics import Diagnostic, counted, quoted
from tmnn.machine.automaton import Kind
from tmnn.machine.cases import ANY, Read
from tmnn.machine.foreign.common import Conversion, Converter, finish_foreign
from tmnn.machine.foreign.jflap_automata import AUTOMATON_KINDS, AutomatonReader
from tmnn.machine.foreign.jflap_blocks import StoringRule, flattened, narrowed, without_variables
from tmnn.machine.foreign.jflap_document import BLANK, Graph, JflapFile, XmlNode, field_of, text_of
from tmnn.machine.foreign.one_way import deterministic_if_possible
from tmnn.machine.language.lint import stop_on_errors
from tmnn.machine.language.words import not_a_symbol
from tmnn.machine.machine import MOVES, AnyMachine, Machine, Move, Pda, Rule
from tmnn.model.tapes import is_symbol, nfc

# The read `a,b}v` matches a or b, and stores the symbol in the variable v.
_STORING = re.compile(r"(?P<symbols>[^,!~}](?:,[^,!~}])*)\}(?P<variable>[^!~}])")


def read_jflap(text: str, path: str, accept_by: str | None = None) -> AnyMachine:
    """Read a JFLAP file of any type. `accept_by` is for a pushdown automaton, whose file does not say how."""
    file = JflapFile(text, path)
    if accept_by and file.kind != "pda":
        hint = "leave out --accept-by"
        file.refuse(file.kind_place, "only a pushdown automaton can accept in two ways", hint)
    if file.kind in AUTOMATON_KINDS:
        return AutomatonReader(file).machine(accept_by)
    if file.kind in ("re", "grammar") and not file.is_version_8:
        return _read_expression(file) if file.kind == "re" else _read_grammar(file, path)
    if file.kind not in ("turing", "turingbb"):
        hint = "grammars, expressions and building blocks are read from JFLAP 7 and earlier"
        message = f"this JFLAP file holds a structure of type {quoted(file.kind)}, which tmnn does not read"
        file.refuse(file.kind_place, message, hint if file.is_version_8 else "")
    return _TuringReader(file).machine()


def _read_expression(file: JflapFile) -> Machine:
    """The finite automaton of the regular expression in the file's `<expression>`."""
    from tmnn.machine.regex import Expression

    element = next(file.structure.iterfind("expression"), file.structure)
    if not (pattern := text_of(file.structure.find("expression"))) or not all(map(is_symbol, pattern)):
        file.refuse(element, "this needs an expression, on one line", "`!` is the empty word")
    tag = file.span(element)
    # The pattern's place in the file is just past the `>` of its opening tag.
    return Expression(pattern, tag._replace(column=tag.column + tag.width + 1), "jflap").machine()


def _read_grammar(file: JflapFile, path: str) -> Pda:
    """The PDA of a context-free grammar, in which each character is a symbol and capitals are variables."""
    from tmnn.machine.cfg import GrammarSymbol, Production, grammar_machine

    productions = []
    for element in file.structure.iterfind("production"):
        left, right = field_of(element, "left"), text_of(element.find("right"))
        if not (len(left) == 1 and left.isupper()):
            hint = "the left side of each rule must be one capital letter"
            file.fault(element, f"with {quoted(left)} on the left, this grammar is not context-free", hint)
        if suspects := re.search("[| λεϵ]", right):
            hint = (
                "give each alternative a row of its own, with no spaces; for the empty word, leave it empty"
            )
            file.warn(element, f"{quoted(suspects[0])} is an ordinary symbol here, as in JFLAP", hint)
        symbols = tuple(GrammarSymbol(char, char.isupper()) for char in right)
        productions.append(Production(nfc(left), symbols, file.span(element)))
    return grammar_machine(productions, file.errors + file.warnings, path)


class _TuringReader:
    """Reads a Turing machine, with its building blocks, from a file of any version."""

    def __init__(self, file: JflapFile) -> None:
        """Read the number of tapes and the blank, and index the elements that may hold building blocks."""
        self._file, self._tapes = file, 1
        if (tapes := file.structure.find("tapes")) is not None:
            self._tapes = self._number(tapes, tapes.text or "", limits.TAPES.most, "number of tapes")
        # `_symbol` falls back on this default if the file names no blank.
        self._blank = BLANK
        blank = file.section("blank_symbol").find("value")
        self._blank = self._symbol(blank, text_of(blank))
        # This has the first element with each tag.
        self._by_tag = {element.tag: element for element in reversed(list(file.structure.iter()))}
        # Version 7.0 writes every state as a block, so this holds for all of its files.
        self._takes_first_match = file.kind == "turingbb" or "block" in self._by_tag
        # Each block's graph is read once. It is None while that goes on, which shows a block inside itself.
        self._graphs: dict[Element, Graph | None] = {}

    def machine(self) -> Machine:
        """Read the graph, turn its blocks and variables into plain states, and check the result."""
        graph = self._graph(self._file.automaton, level=1)
        stop_on_errors(self._file.errors)
        # `declared` maps each state to the place in the file that declares it.
        machine, declared = without_variables(*flattened(graph, self._tapes, self._blank))
        # So far the machine counts as nondeterministic. It stays so only if a reachable state has a choice.
        machine = deterministic_if_possible(machine)
        machine = replace(machine, positions=graph.positions, kind=Kind("tm", "it is a Turing machine"))
        return finish_foreign(machine, self._file.warnings, declared, symbols=self._named_symbols())

    def _graph(self, parent: Element, level: int) -> Graph:
        """The states and rules of the machine, at level 1, or of a building block that deep inside it."""
        file, place = self._file, str(self._file.span(parent))
        limits.NESTING.enforce(level, place)
        graph = file.graph(parent)
        # A block's contents lie in the element that its `<tag>` names. Of equal tags, the first counts.
        siblings = {child.tag: child for child in reversed(parent)}
        for node in graph.nodes.values():
            # A block's own final states are ignored, and a final block accepts before it runs.
            node.final &= level == 1
            node.inner = None if node.final else self._block(node.element, siblings, level)
        for element, source, target in file.transitions(parent, graph):
            graph.nodes[source].rules.append(self._rule(element, source, target))
        # `size` counts the states with all blocks flattened. `depth` can exceed what `level` has shown, as a
        # block that was read before is not entered again.
        limits.BLOCK_STATES.enforce(graph.size, place)
        limits.NESTING.enforce(graph.depth, place)
        if not file.errors:
            for node in graph.nodes.values():
                node.rules = list(self._rules_that_fire(node))
        return graph

    def _block(self, state: Element, siblings: dict[str, Element], level: int) -> Graph | None:
        """The graph inside a state that is a building block, or None for an ordinary state.

        The state's `<tag>` names the element that holds the graph. That is sought among the state's
        `siblings`, by tag, and then in the whole file. `level` is how deep the state itself lies.
        """
        tag = field_of(state, "tag")
        inside = siblings.get(tag, self._by_tag.get(tag))
        if inside is None or (inside.find("state") is None and inside.find("block") is None):
            return None
        if inside not in self._graphs:
            self._graphs[inside] = None
            self._graphs[inside] = self._graph(inside, level + 1)
        if self._graphs[inside] is None:
            self._file.refuse(state, f"the block {quoted(tag)} contains itself")
        return self._graphs[inside]

    def _rules_that_fire(self, node: XmlNode) -> Iterator[Rule]:
        """The node's rules without repeats, each narrowed to the cases in which JFLAP would take it."""
        rules = list(dict.fromkeys(node.rules))
        if rules and node.final and not self._file.is_version_8:
            self._never_fires(rules[0], f"JFLAP stops on entering the final state {quoted(node.name)}")
        elif self._takes_first_match:
            # Two rules that name exactly the same symbols are a choice that the author drew, so both apply.
            # `narrowed` asks the lambda whether a later rule i gives way to an earlier j that overlaps it,
            # and `left` has the pieces that remain of each rule.
            left = narrowed(rules, lambda i, j: rules[i].has_wildcard or rules[i].reads != rules[j].reads)
            for rule, pieces in zip(rules, left, strict=True):
                if not pieces:
                    self._never_fires(rule, "JFLAP takes the first transition in the file that matches")
                yield from pieces
        else:
            yield from rules

    def _never_fires(self, rule: Rule, reason: str) -> None:
        self._file.warnings.append(Diagnostic("this rule can never fire", rule.span, reason, "warning"))

    def _rule(self, transition: Element, source: str, target: str) -> Rule:
        """A transition's rule. One with `block="true"` only reads: it writes nothing and stays."""
        parts, tapes = self._parts(transition), range(self._tapes)
        only_reads = transition.get("block") == "true"
        rule = Rule(
            state=source,
            reads=tuple(self._read(parts.get(f"read{tape}")) for tape in tapes),
            writes=tuple(None if only_reads else self._write(parts.get(f"write{tape}")) for tape in tapes),
            moves=tuple("S" if only_reads else self._move(parts.get(f"move{tape}")) for tape in tapes),
            next=target,
            span=self._file.span(parts.get("read0", transition)),
        )
        storing = self._tapes == 1 and _STORING.fullmatch(text_of(parts.get("read0")))
        return StoringRule(**vars(rule), variable=storing["variable"]) if storing else rule

    def _parts(self, transition: Element) -> dict[str, Element]:
        """A transition's children under the names that version 8 gives them: `read0`, `write0`, `move0`..."""
        if self._file.is_version_8:
            if (extra := transition.find(f"read{self._tapes}")) is not None:
                self._file.fault(extra, f"the machine has only {counted(self._tapes, 'tape')}")
            return {part.tag: part for part in transition}
        return {
            f"{part.tag}{self._number(part, part.get('tape') or '1', self._tapes, 'tape') - 1}": part
            for part in transition
            if part.tag in ("read", "write", "move")
        }

    def _read(self, element: Element | None) -> Read:
        """What a `<read>` matches. Before version 8, `~` is any symbol, and `!x` any but x."""
        text = text_of(element)
        storing = _STORING.fullmatch(text)
        if storing and self._tapes == 1:
            # `[::2]` skips the commas of `a,b`.
            return Read.of(self._symbol(element, symbol) for symbol in storing["symbols"][::2])
        if self._file.is_version_8 or element is None:
            return Read.of([self._symbol(element, text)])
        negated = text.startswith("!")
        if self._tapes > 1 and (negated or storing):
            reading = f"JFLAP reads {quoted(text)} as the symbol `{text[0]}`"
            hint = "`!` and variables work only on a single tape: write a transition for each symbol"
            self._file.warn(element, f"on several tapes, {reading}, and so does tmnn", hint)
            return Read.of(self._symbol(element, text[0]))
        return ANY if text == "~" else Read(frozenset([self._symbol(element, text[negated:])]), negated)

    def _write(self, element: Element | None) -> str | None:
        """What a `<write>` puts in the cell. Before version 8, `~` keeps the symbol, which is None here."""
        text = text_of(element)
        return None if text == "~" and not self._file.is_version_8 else self._symbol(element, text)

    def _symbol(self, element: Element | None, text: str) -> str:
        """The text as a symbol, or the blank if it is empty. Any error is recorded at the element."""
        if element is None or not text:
            return self._blank
        if len(text) > 1 and "}" in text:
            hint = "on a single tape, a read such as `a,b}v` does; it cannot hold `~` or `!`"
            self._file.fault(element, f"{quoted(text)} cannot set a variable", hint)
        elif len(text) > 1:
            hint = "a space is a symbol too"
            if text.startswith("!") and self._file.is_version_8:
                hint = "in version 8, `!` is an ordinary symbol: write a transition for each symbol"
            self._file.errors.append(not_a_symbol(text, self._file.span(element), hint))
        elif text in "\r\n":
            hint = "for the blank, leave the element empty"
            self._file.fault(element, "a line end cannot be a symbol", hint)
        return text

    def _move(self, element: Element | None) -> Move:
        """What a `<move>` says. A missing one is R, and after an error it is S."""
        if element is None:
            return "R"
        # The path "." is the element itself, so this is its own text, without the space around it.
        if (spelling := field_of(element, ".")).upper() not in MOVES:
            self._file.fault(element, f"{quoted(spelling)} is not a move", "the moves are L, R and S (stay)")
        return MOVES.get(spelling.upper(), "S")

    def _number(self, element: Element, text: str, most: int, what: str) -> int:
        """The text as a number from 1 to `most`. The error for any other text calls it a `what`."""
        if (text := text.strip()) not in map(str, range(1, most + 1)):
            self._file.refuse(element, f"{quoted(text)} is not a {what} here", f"it runs from 1 to {most}")
        return int(text)

    def _named_symbols(self) -> Iterator[str]:
        """The symbols of every transition, even one that can never fire or lies in a block never run."""
        reads, writes = set(), set()
        for transition in self._file.structure.iter("transition"):
            for part in transition:
                if (verb := part.tag.rstrip(digits)) == "read":
                    reads.add(text_of(part))
                elif verb == "write" and transition.get("block") != "true":
                    writes.add(text_of(part))
        # A read such as `a,b}v` names the symbols a and b, and a write of v names no symbol.
        for storing in list(filter(None, map(_STORING.fullmatch, reads))):
            reads.update(storing["symbols"][::2])
            writes.discard(storing["variable"])
        if not self._file.is_version_8:
            reads, writes = {read.removeprefix("!") for read in reads - {"~"}}, writes - {"~"}
        return filter(is_symbol, reads | writes)


_MOST_TAPES = 5
# These are the pixels around the grid of states, between its columns, and between its rows.
_MARGIN, _ACROSS, _DOWN = 120, 200, 160
_COLUMNS = 6


def write_jflap(machine: Machine) -> Conversion:
    """The machine as a file for JFLAP 7.

    JFLAP draws each state where the file says, so the states are placed as in any other diagram.
    """
    converter = Converter(machine, "jflap", BLANK, tapes=_MOST_TAPES)
    hint = "there `~`, `!` and `}` have meanings of their own, and a symbol must be printable"
    converter.require_symbols(lambda symbol: symbol not in "~!}" and symbol.isprintable(), hint)
    for rule in machine.rules:
        if rule.state in (machine.accept or ()):
            hint = "JFLAP stops on entering a final state; tmsim runs on"
            converter.refuse(f"a rule that leaves the accept state {quoted(rule.state)}", rule, hint)
    if machine.accept is None:
        converter.note("the file has no final state, so it rejects where the machine halts")
    ids = {state: str(number) for number, state in enumerate(machine.states)}
    root = Element("structure")
    SubElement(root, "type").text = "turing"
    if machine.tapes > 1:
        SubElement(root, "tapes").text = str(machine.tapes)
    transitions = (element for state in ids for element in _transition_elements(converter, state, ids))
    SubElement(root, "automaton").extend([*_state_elements(converter, ids), *transitions])
    indent(root)
    return converter.result(tostring(root, "UTF-8", xml_declaration=True).decode() + "\n")


def _state_elements(converter: Converter, ids: dict[str, str]) -> Iterator[Element]:
    """A `<state>` for each state, with its name, its position, and whether it is initial or final.

    `ids` maps each state to its id in the file. A name is kept only if reading it back would keep its spaces.
    """
    machine = converter.machine
    names, points = converter.state_names(lambda name: name == " ".join(name.split())), _positions(machine)
    for state, id_ in ids.items():
        element = Element("state", id=id_, name=names[state])
        for axis, position in [("x", points[state].real), ("y", points[state].imag)]:
            SubElement(element, axis).text = str(position)
        if state == machine.start:
            SubElement(element, "initial")
        if state in (machine.accept or ()):
            SubElement(element, "final")
        yield element


def _transition_elements(converter: Converter, state: str, ids: dict[str, str]) -> Iterator[Element]:
    """A `<transition>` for each combination of symbols that the state's rules read.

    `ids` maps each state to its id in the file. The blank is written as an empty element.
    """

    def wildcard(but: frozenset[str]) -> str | None:
        """The read for all `but` these symbols, or None: `~` for all, or on one tape `!x` for all but x."""
        if len(but) == converter.machine.tapes == 1:
            return f"!{converter.spell(*but)}"
        return None if but else "~"

    # `cases` gives one read and one write for each tape. Where `wildcard` is None, it lists the symbols.
    for rule, reads, writes in converter.cases(state, wildcard):
        element = Element("transition")
        SubElement(element, "from").text = ids[state]
        SubElement(element, "to").text = ids[rule.next]
        for tape, (read, write, move) in enumerate(zip(reads, writes, rule.moves, strict=True), 1):
            number = {"tape": str(tape)} if len(reads) > 1 else {}
            # A rule that keeps its symbol has its read as its write. For the read `!x`, that must be `~`.
            for tag, text in [("read", read), ("write", write if len(write) == 1 else "~"), ("move", move)]:
                SubElement(element, tag, number).text = None if text == BLANK else text
        yield element


def _positions(machine: Machine) -> Mapping[str, complex]:
    """Where to draw each state, as x + yj: where its own file had it, or on a grid if any is missing."""
    if machine.positions.keys() >= set(machine.states):
        return machine.positions
    from tmnn.machine.placement import grid_cells  # It needs numpy, which reading a file does not.

    arrows = ((rule.state, rule.next) for rule in machine.rules)
    cells = grid_cells(machine.states, arrows, _COLUMNS)
    return {s: complex(_MARGIN + _ACROSS * at.real, _MARGIN + _DOWN * at.imag) for s, at in cells.items()}
