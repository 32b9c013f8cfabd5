"""The sets and routines that a file defines, and those that it imports.

A file's own definition hides an imported one. An imported routine still uses the names of its own file.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources.abc import Traversable
from pathlib import Path

from lark import Token

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, did_you_mean, quoted
from tmnn.machine.bundled import bundled_libraries, bundled_machines
from tmnn.machine.language.words import Line, content_lines, stop_if_too_many, subtrees, tokens
from tmnn.machine.macros.blocks import Block, read_blocks
from tmnn.machine.macros.expressions import KEYWORDS, RoutineCall, Variables, call_in, interpolated, range_in
from tmnn.model.files import decode, read_file

_LANGUAGES = {".tm": "tm", ".pda": "pda"}


def require_variable(name: str, taken: Sequence[str]) -> None:
    """Raise unless this can be the name of a new variable."""
    if not name.isidentifier() or name in KEYWORDS:
        raise TmnnError(f"{quoted(name)} cannot be a variable", "use a letter, then letters, digits and `_`")
    if name in taken:
        raise TmnnError(f"there is already a variable {quoted(name)} here", "give one of them another name")


@dataclass(eq=False)
class Definition:
    """A set or a routine, with the scope of its file."""

    name: Token
    block: Block
    scope: "Scope"
    parameters: tuple[str, ...] = ()


class Scope:
    """The sets and routines that one file can use, each under its kind ("set" or "routine") and its name."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.own: dict[tuple[str, str], Definition] = {}
        self.imported: dict[tuple[str, str], list[Definition]] = {}
        # A set is None while it is being worked out, which is how one that holds itself is noticed.
        self._sets: dict[str, list[str] | None] = {}

    def find(self, kind: str, name: str) -> Definition | None:
        """The file's own definition, or else the imported one, or None. Two imported ones are an error."""
        found = self.visible.get((kind, name), [])
        if len(found) > 1:
            message = f"{found[0].block.line.path} and {found[1].block.line.path} both define the {kind}"
            raise TmnnError(f"{message} {quoted(name)}", "define it here, or import only one")
        return found[0] if found else None

    @cached_property
    def visible(self) -> dict[tuple[str, str], list[Definition]]:
        """What each name may mean, once the whole file has been read."""
        return self.imported | {name: [definition] for name, definition in self.own.items()}

    @cached_property
    def has_routines(self) -> bool:
        """Whether the file defines or imports any. If not, a word such as `f(x)` is never a call."""
        return bool(self.names("routine"))

    def names(self, kind: str) -> list[str]:
        return [name for each, name in self.visible if each == kind]

    def symbols(self, line: Line, choices: Sequence[Token], variables: Variables | None) -> list[str]:
        """What symbols, ranges and sets come to, in order and without repeats."""
        found: dict[str, None] = {}
        for token in choices:
            with line.locating(token):
                found |= dict.fromkeys(self._choice(line, token, variables))
                limits.SYMBOLS.enforce(len(found))
        return list(found)

    def _choice(self, line: Line, token: Token, variables: Variables | None) -> Sequence[str]:
        """The symbols of one word in a list such as `a..z | digit | _`.

        If the word stands for none, an error is recorded on its line and the list is empty.
        """
        stop_if_too_many(line.faults)
        if token.type == "WORD" and len(token) > 1:
            if definition := self.find("set", token):
                return definition.scope.members(definition)
            if (symbols := range_in(token, variables)) is not None:
                return symbols
            if variables is not None and token.startswith("{"):
                token = Token.new_borrow_pos("VALUE", str(interpolated(str(token), variables)), token)
            elif fault := self._misspelled(token, variables or {}):
                line.fault(token, *fault)
                return []
        symbol = line.symbol(token)
        return [symbol] if len(symbol) == 1 else []

    def _misspelled(self, word: str, variables: Variables) -> tuple[str, str] | None:
        """A message and a hint, if the word looks like a try at a range, a variable or a set."""
        if ".." in word or re.fullmatch(r"\[?.-.\]?", word):
            return f"{quoted(word)} is not a range", "write `a..z`, with one symbol at each end"
        if word in variables:
            return f"there is no set {quoted(word)}", f"write `{{{word}}}` for the variable"
        if hint := did_you_mean(word, self.names("set")):
            return f"there is no set {quoted(word)}", hint
        if len(word) > 2 and word.isidentifier():
            message = f"a symbol is one character, and there is no set {quoted(word)}"
            return message, "define or import the set, or write `a|b` to read either symbol"
        return None

    def members(self, definition: Definition) -> list[str]:
        """The symbols of one of this file's sets. They are worked out once."""
        # A set's name is written with a colon, which is cut off.
        name, block = definition.name[:-1], definition.block
        if name not in self._sets and block.tree:
            # None marks a set that is being worked out, so their count is the depth of this recursion.
            limits.NESTING.enforce(list(self._sets.values()).count(None))
            self._sets[name] = None
            self._sets[name] = self.symbols(block.line, tokens(subtrees(block.tree)[0]), None)
        if (symbols := self._sets[name]) is None:
            raise TmnnError(f"the set {quoted(name)} holds itself")
        return symbols

    def define(self, block: Block) -> None:
        """Add the set or the routine that this statement defines."""
        assert block.tree
        line, token = block.line, tokens(block.tree)[0]
        with line.locating(token):
            name, parameters = _signature(token) if block.kind == "routine" else (token[:-1], ())
            if block.kind == "set" and (len(name) < 2 or ".." in name):
                raise TmnnError("a set's name has two characters or more, and no `..`")
        if earlier := self.own.get((block.kind, name)):
            hint = f"it is first defined on line {earlier.block.line.number}"
            line.fault(token, f"the {block.kind} {quoted(name)} is defined twice", hint)
        self.own[block.kind, name] = Definition(token, block, self, parameters)


def _signature(token: Token) -> tuple[str, tuple[str, ...]]:
    """The name and the parameters in a routine's heading, such as `seek(c, then)`."""
    if not (call := call_in(token)) or any(isinstance(each, RoutineCall) for each in call.arguments):
        raise TmnnError("a routine's name is followed by its parameters", "as in `routine seek(c, then):`")
    parameters = tuple(map(str, call.arguments))
    for position, parameter in enumerate(parameters):
        require_variable(parameter, parameters[:position])
    return call.name, parameters


class Importer:
    """Reads each file once, however many others import it."""

    def __init__(self, faults: list[Diagnostic]) -> None:
        self._faults = faults
        # Both are keyed by a file's real path. `_scopes` has the files that have been read. `_reading` has
        # the chain of imports in progress, outermost first, each with its path as messages give it.
        self._scopes: dict[str, Scope] = {}
        self._reading: dict[str, str] = {}

    def scope_of(self, blocks: Sequence[Block], path: str, language: str) -> Scope:
        """Collect what a file defines, and read the files that it imports."""
        scope, key = Scope(language), os.path.realpath(path)
        self._reading[key] = path
        for block in blocks:
            if block.kind in ("set", "routine"):
                scope.define(block)
            elif block.kind == "import" and block.tree:
                (token,) = tokens(block.tree)
                with block.line.locating(token):
                    other = self._imported(block.line.word(token), path, language)
                for name, definitions in other.visible.items():
                    known = scope.imported.setdefault(name, [])
                    known += [each for each in definitions if each not in known]
        del self._reading[key]
        self._scopes[key] = scope
        return scope

    def _imported(self, name: str, importer: str, language: str) -> Scope:
        """The scope of the file that `import "name"` means in the file at the path `importer`."""
        path, file = _located(name, importer)  # `file` is None unless it is a bundled library.
        if (key := os.path.realpath(path)) in self._reading:
            cycle = [*list(self._reading.values())[list(self._reading).index(key) :], path]
            message = f"these imports go round in a circle: {' imports '.join(cycle)}"
            raise TmnnError(message, "move what they share into a file of its own")
        if key not in self._scopes:
            limits.IMPORTS.enforce(len(self._scopes) + len(self._reading))
            text = decode(file.read_bytes() if file else read_file(path), path)
            # A file of the other language still has sets to offer. One with neither ending is in ours.
            named = "tm" if file else _LANGUAGES.get(Path(path).suffix.lower(), language)
            language = "pda" if re.search(r"(?im)^[ \t]*stacks:", text) else named
            self.scope_of(read_blocks(content_lines(text, path, "#", self._faults), language), path, language)
        return self._scopes[key]


def _located(name: str, importer: str) -> tuple[str, Traversable | None]:
    """What messages call the imported file, and the file itself if it is a bundled one."""
    libraries, stem = bundled_libraries(), name.removesuffix(".tm")
    beside = str(Path(importer).parent / name.replace("\\", "/"))
    # A bundled file has no folder of its own, and must not pick up whatever lies in the user's.
    is_bundled = importer in (f"<{each}>" for each in (*libraries, *bundled_machines()))
    if not is_bundled and os.path.isfile(beside):  # noqa: PTH113 (this never raises)
        return beside, None
    if stem in libraries:
        return f"<{stem}>", libraries[stem]
    hint = f"the path is relative to this file, or names a bundled library: {', '.join(libraries)}"
    for suffix in (".tm", ".pda"):
        if os.path.isfile(beside + suffix):  # noqa: PTH113
            hint = f"did you mean {quoted(name + suffix)}?"
    raise TmnnError(f"there is no file {quoted(name)} to import", hint)
