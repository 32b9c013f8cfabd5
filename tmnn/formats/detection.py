"""This module tells a machine's format by its content.

Each line votes for the format whose shape it has. `.tm` is the default, and its lines weigh the most,
so that a slip in a `.tm` file is reported as one.
"""

import re
from collections import Counter
from itertools import islice
from math import inf

from tmnn.diagnostics import TmnnError

# An entry of the one-line notation for busy beavers. Lists write "no rule" as `---` or as `...`.
_ENTRY = r"(?:[0-9][LRlr][A-Za-z]|---|\.\.\.)"
# This also takes in mistyped entries, so that the reader reports them and does not run half a machine.
_REST_OF_WORD = r"(?>(?:[\w-]|\.\.\.)*)"
_ENTRIES = rf"(?>{_ENTRY}{_REST_OF_WORD}(?: +(?:{_ENTRY}|[0-9][A-Z]|\w[LR][A-Z]\b){_REST_OF_WORD})*)"
_ENTRIES_IN_A_LINE = re.compile(rf"(?<![\w.-]){_ENTRIES}")
# A whole text that is one such machine, or a link to it on bbchallenge.org.
ONE_LINE = re.compile(rf"\s*(?:(?:https?://)?(?:www\.)?bbchallenge\.org/)?({_ENTRIES})(?:[&?]\S*)?\s*")

_MOST_LINES, _MOST_COLUMNS = 20_000, 400
_TM_WEIGHT = 3

# The first shape that fits a line is its vote.
_SHAPES = {
    "comment": r"#|//|;",
    "one_line": rf"{_ENTRY}(?:[_ ]*{_ENTRY})+\s*([,&#]|$)",
    "yaml_key": r"""(\{[^#]*?)?["']?(?i:table|source code|start state)["']?\s*:(?![^#]*\s->)""",
    "init": r"(?i:init\s*:)",
    "header": r'(?i:(start|accept|reject|blank):|test\s*"(\\.|[^"])*+")|(name|input|tape|symbols|head):',
    "morphett": r'[^\s;"][^\s;]*\s+[^\s;]\s+[^\s;]\s+[lrLR*]\s+(?!->|[|,])[^\s;]+(\s+!)?\s*(;|$)',
    "tmsim": r'(?!")((?!->)[^,])++(,\s*[^\s,]\s*)++(//|$)',
    "rule": r"""("(\\.|[^"])*+"|((?!->)[^\s:#])++\s)\s*+('\\?.'|(?!->)[^:#;]|;(?=\s*(->|[|,])))++(?<!-)->""",
    "key": r".*:(\s|$)",
}
_MORPHETT_HABITS = re.compile(r"(^|[\r\n])[ \t]*0[ \t]|[ \t][lr*][ \t]+\S+[ \t]*([\r\n]|$)")
_XML = re.compile(r"\s*<(\?xml|!--|!DOCTYPE|structure)")
_C_COMMENTS = r"(?:\s|(?://|#)[^\r\n]*|/\*.*?\*/)*"
_OTHER_PROGRAMS = {
    # What follows the brace tells a graph from a `.tm` rule such as `graph { -> } R graph`.
    rf'(?>{_C_COMMENTS})(strict\s+)?(di)?graph\b\s*+("[^"]*"|\w*)\s*\{{\s*+(?!->|[|,])': (
        "a Graphviz drawing",
        "write its arrows as the rules of a .tm file, or draw it in JFLAP",
    ),
    r'\s*\{(?=.*"projectType"\s*:)(?=.*"transitions"\s*:)': (
        "an Automatarium project",
        "export it from Automatarium as a JFLAP file",
    ),
}


def find_one_line(line: str) -> str | None:
    """The busy beaver in a line of a list, as in `1RB1LB_1LA---`, or None if the line holds none.

    The line may have other columns, a link and a `#` comment. A mistyped machine is returned as it was
    written, so that `read_bbchallenge` can say what is wrong with it.
    """
    found = _ENTRIES_IN_A_LINE.findall(line.partition("#")[0])
    # Dashes or dots alone are a table's border or an empty column.
    return next((standard_one_line(each) for each in found if each.strip("-. ")), None)


def standard_one_line(machine: str) -> str:
    """The machine in capitals, with `_` between its rows, no spaces, and `---` for no rule.

    Rows end at each `_`, or else at the widest spaces. Where nothing marks their ends, as in the older
    notation, a row has an entry for each symbol up to the highest that the machine writes.
    """
    parts = re.split(f"({_ENTRY})", machine)
    entries, gaps = [entry.upper().replace(".", "-") for entry in parts[1::2]], parts[2:-1:2]
    if parts[0] or parts[-1] or any(gap.strip(" ") not in ("", "_") for gap in gaps):
        return machine
    if "_" in machine:
        ends_a_row = ["_" in gap for gap in gaps]
    elif len(set(gaps)) > 1:
        widest = max(gaps)
        ends_a_row = [gap == widest for gap in gaps]
    else:
        symbols = 1 + int(max("1", *(entry[0] for entry in entries)))
        ends_a_row = [count % symbols == 0 for count in range(1, len(entries))]
    return entries[0] + "".join("_" * end + entry for end, entry in zip(ends_a_row, entries[1:], strict=True))


def refuse_other_programs(text: str, path: str) -> None:
    """Name the program whose file this is, where tmnn knows the look of the file but cannot read it."""
    for look, (what, hint) in _OTHER_PROGRAMS.items():
        if re.match(look, text, re.IGNORECASE | re.DOTALL):
            raise TmnnError(f"{path} is {what}, which tmnn cannot read", hint)


class Clues:
    """What a text shows of its format. Each method gives one format's score."""

    def __init__(self, text: str, path: str) -> None:
        self._text, self._path, self._votes = text, path.lower(), _votes(text)

    def for_tm(self) -> float:
        return _TM_WEIGHT * self._votes["rule"]

    def for_pda(self) -> float:
        """Its rules have the shape of `.tm`'s, so it wins wherever that would, given a sign of its own."""
        return self.for_tm() + (0.5 if _has_stacks(self._text) or self._path.endswith(".pda") else -1)

    def for_yaml(self) -> float:
        return self._votes["yaml_key"] and self._votes["yaml_key"] + self._votes["key"]

    def for_jflap(self) -> float:
        return (
            inf if _XML.match(self._text) and (not self._votes["rule"] or "</structure>" in self._text) else 0
        )

    def for_tmsim(self) -> float:
        votes = self._votes
        return votes["init"] + votes["tmsim"] if votes["init"] or votes["tmsim"] > 1 else 0

    def for_morphett(self) -> float:
        """Its rule is a `.tm` rule less the arrow, so with no `;` anywhere, one sign of `.tm` settles it."""
        named_tm = self._path.endswith(".tm") and not _MORPHETT_HABITS.search(self._text)
        doubt = self._votes["rule"] or self._votes["header"] or named_tm
        return (
            self._votes["morphett"] - _TM_WEIGHT * self._votes["header"]
            if ";" in self._text or not doubt
            else 0
        )

    def for_bbchallenge(self) -> float:
        """A list of such machines counts too, so that the reader can say what to do with one."""
        is_list = (
            self._votes["one_line"] > self._votes.total() - self._votes["one_line"] - self._votes["comment"]
        )
        return inf if is_list or ONE_LINE.fullmatch(self._text) else 0


def _votes(text: str) -> Counter[str | None]:
    shapes = re.compile("|".join(f"(?P<{name}>{shape})" for name, shape in _SHAPES.items()))
    lines = islice(re.finditer(r"\S[^\r\n]*", text), _MOST_LINES)
    matches = (shapes.match(line[0][:_MOST_COLUMNS]) for line in lines)
    return Counter(match.lastgroup for match in matches if match)


def _has_stacks(text: str) -> bool:
    return bool(re.search(r"(^|[\r\n])[^\S\r\n]*stacks:", text, re.IGNORECASE))
