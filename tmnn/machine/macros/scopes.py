"""The sets and routines that a file defines, and those that it imports.

A file's own definition hides an imported one. An imported routine still uses the names of its own file.

A set names some symbols, as in `set digit: 0..9`. A routine is a block of rules with parameters, as under
`routine seek(c, then):`. A `Statement` is a parsed line (see `blocks.py`): `tree.data` is its kind, such as
"set", and an error that is raised inside its `locating(token)` is reported at that token.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path

from lark import Token

from tmnn import limits
from tmnn.diagnostics import TmnnError, did_you_mean, quoted
from tmnn.machine.bundled import bundled_libraries, bundled_machines
from tmnn.machine.language.words import content_lines, first_token, subtrees, tokens
from tmnn.machine.macros.blocks import Statement, read_blocks
from tmnn.machine.macros.expressions import KEYWORDS, RoutineCall, call_in, range_in
from tmnn.model.files import decode, read_file

_LANGUAGES = {".tm": "tm", ".pda": "pda"}


def require_variable(name: str, taken: Collection[str]) -> None:
    """Raise unless this can be the name of a new variable."""
    if not name.isidentifier() or name in KEYWORDS:
        raise TmnnError(f"{quoted(name)} cannot be a variable", "use a letter, then letters, digits and `_`")
    if name in taken:
        raise TmnnError(f"there is already a variable {quoted(name)} here", "give one of them another name")


@dataclass(eq=False)
class Definition:
    """A routine with its `parameters`, or a set with its `symbols`, once those have been worked out."""

    line: Statement
    scope: "Scope"
    parameters: tuple[str, ...]
    symbols: list[str] | None = None

    def members(self, outer: tuple["Definition", ...] = ()) -> list[str]:
        """The symbols of a set, which are worked out once.

        One set may name another. `outer` has the sets whose definitions led here, so that a cycle is noticed.
        The line's first token is the set's name with its colon, and its first subtree is the list of symbols.
        """
        if self in outer:
            raise TmnnError(f"the set {quoted(first_token(self.line.tree)[:-1])} holds itself")
        limits.NESTING.enforce(len(outer))
        if self.symbols is None:
            self.symbols = self.scope.symbols(self.line, tokens(subtrees(self.line.tree)[0]), (*outer, self))
        return self.symbols


class Scope:
    """The sets and routines that one file can use.

    `visible["set"]` and `visible["routine"]` have, under each name, the file's own definition, or else those
    of all the imported files that have one.
    """

    def __init__(self, statements: Sequence[Statement], language: str, imported: Sequence["Scope"]) -> None:
        """Take over all that the `imported` scopes can use, and add the statements' definitions as `own`."""
        self.language = language
        self.visible: dict[str, dict[str, list[Definition]]] = {"set": {}, "routine": {}}
        for kind, visible in self.visible.items():
            for name, definitions in (entry for other in imported for entry in other.visible[kind].items()):
                visible[name] = list(dict.fromkeys(visible.get(name, []) + definitions))
        self.own = [self._define(line) for line in statements if line.tree.data in self.visible]

    def _define(self, line: Statement) -> Definition:
        """Add the set or the routine that this statement defines."""
        kind, token = line.tree.data, first_token(line.tree)
        with line.locating(token):
            # A set's token is its name with the colon, as in `digit:`.
            name, parameters = _signature(token) if kind == "routine" else (token[:-1], ())
        # In a list of symbols, one character would be a symbol, and `..` would look like a range.
        if kind == "set" and (len(name) < 2 or ".." in name):
            raise line.error(token, "a set's name has two characters or more, and no `..`")
        if (earlier := self.visible[kind].get(name)) and earlier[0].scope is self:
            hint = f"it is first defined on line {earlier[0].line.number}"
            raise line.error(token, f"the {kind} {quoted(name)} is defined twice", hint)
        self.visible[kind][name] = [Definition(line, self, parameters)]
        return self.visible[kind][name][0]

    def find(self, kind: str, name: str) -> Definition | None:
        """The file's own definition, or else the imported one, or None. Two imported ones are an error."""
        found = self.visible[kind].get(name, [])
        if len(found) > 1:
            message = f"{found[0].line.path} and {found[1].line.path} both define the {kind} {quoted(name)}"
            raise TmnnError(message, "define it here, or import only one")
        return found[0] if found else None

    def symbols(
        self, line: Statement, choices: Sequence[Token], outer: tuple[Definition, ...] = ()
    ) -> list[str]:
        """What a list such as `a..z | digit | _` comes to, in order and without repeats.

        If the list defines a set, `outer` ends with that set, as `Definition.members` explains.
        """
        found: dict[str, None] = {}
        for token in choices:
            with line.locating(token):
                found |= dict.fromkeys(self._choice(line, token, outer))
                limits.SYMBOLS.enforce(len(found))
        return list(found)

    def _choice(self, line: Statement, token: Token, outer: tuple[Definition, ...]) -> Sequence[str]:
        """The symbols of one word in a list such as `a..z | digit | _`: a set, a range, or else one symbol.

        One symbol comes as a string of one character. `outer` is passed on to `Definition.members`.
        `line.variables` is None outside loops and routines. Inside, `line.symbol` computes a word like `{c}`.
        """
        if token.type == "WORD" and len(word := str(token)) > 1:
            if definition := self.find("set", word):
                return definition.members(outer)
            if (symbols := range_in(word, line.variables)) is not None:
                return symbols
            if line.variables is None or not word.startswith("{"):
                self._refuse_if_misspelled(word, line.variables or {})
        return line.symbol(token)

    def _refuse_if_misspelled(self, word: str, variables: Collection[str]) -> None:
        """Raise if the word looks like a try at a range, a variable or a set."""
        if ".." in word or re.fullmatch(r"\[?.-.\]?", word):
            raise TmnnError(f"{quoted(word)} is not a range", "write `a..z`, with one symbol at each end")
        if word in variables:
            raise TmnnError(f"there is no set {quoted(word)}", f"write `{{{word}}}` for the variable")
        if (guess := did_you_mean(word, self.visible["set"])) or (len(word) > 2 and word.isidentifier()):
            hint = guess or "define or import the set, or write `a|b` to read either symbol"
            raise TmnnError(f"a symbol is one character, and there is no set {quoted(word)}", hint)


def _signature(token: Token) -> tuple[str, tuple[str, ...]]:
    """The name and the parameters in a routine's heading, such as `seek(c, then)`."""
    # A heading is parsed as a call. An argument that is itself a call, as in `f(g(x))`, is no parameter.
    if not (call := call_in(token)) or any(isinstance(each, RoutineCall) for each in call.arguments):
        raise TmnnError("a routine's name is followed by its parameters", "as in `routine seek(c, then):`")
    parameters = tuple(map(str, call.arguments))
    for position, parameter in enumerate(parameters):
        require_variable(parameter, parameters[:position])
    return call.name, parameters


def scope_of(statements: Sequence[Statement], path: str, language: str) -> Scope:
    """Collect what a file defines, and read what it imports. Each file is read once."""
    # This has the scope of each file that has been read, under its real path.
    scopes: dict[str, Scope] = {}

    def collect(lines: Sequence[Statement], language: str, chain: Mapping[str, str]) -> Scope:
        """The scope of the last file in this chain of imports, which maps real paths to those in messages."""
        imports = [line for line in lines if line.tree.data == "import"]
        return Scope(lines, language, [imported(line, language, chain) for line in imports])

    def imported(line: Statement, language: str, chain: Mapping[str, str]) -> Scope:
        """The scope of the file that an `import` line names.

        `language` is the importing file's. `chain` has the files whose imports led here, as in `collect`.
        """
        with line.locating(token := first_token(line.tree)):
            path, library = _located(line.word(token), line.path)
            if (key := os.path.realpath(path)) in chain:
                cycle = " imports ".join([*list(chain.values())[list(chain).index(key) :], path])
                hint = "move what they share into a file of its own"
                raise TmnnError(f"these imports go round in a circle: {cycle}", hint)
            if key not in scopes:
                limits.IMPORTS.enforce(len(scopes) + len(chain))
                text = decode(library.read_bytes() if library else read_file(path), path)
                # A file of the other language still has sets to offer. One with neither ending is in ours.
                named = "tm" if library else _LANGUAGES.get(Path(path).suffix.lower(), language)
                # A `stacks:` header marks a PDA, whatever the file's ending is.
                language = "pda" if re.search(r"(?im)^[ \t]*stacks:", text) else named
                # "#" begins a comment. The file's faults are added to the importing line's list.
                lines = read_blocks(content_lines(text, path, "#", line.faults), language, line.faults)
                scopes[key] = collect(lines, language, {**chain, key: path})
        return scopes[key]

    return collect(statements, language, {os.path.realpath(path): path})


def _located(name: str, importer: str) -> tuple[str, Traversable | None]:
    """The file that `import "name"` means in the file `importer`: one beside it, or else a bundled library.

    Gives its path and None for the first, and a label such as `<tools>` and the file for the second.
    """
    libraries, stem = bundled_libraries(), name.removesuffix(".tm")
    beside = str(Path(importer).parent / name.replace("\\", "/"))
    # A bundled file has no folder of its own, and must not pick up whatever lies in the user's.
    is_bundled = importer in (f"<{each}>" for each in (*libraries, *bundled_machines()))
    if not is_bundled and os.path.isfile(beside):  # noqa: PTH113 (this never raises)
        return beside, None
    if stem in libraries:
        return f"<{stem}>", libraries[stem]
    hint = f"the path is relative to this file, or names a bundled library: {', '.join(libraries)}"
    for suffix in _LANGUAGES:
        if os.path.isfile(beside + suffix):  # noqa: PTH113
            hint = f"did you mean {quoted(name + suffix)}?"
    raise TmnnError(f"there is no file {quoted(name)} to import", hint)
