"""The table of formats for machines, and how a text's format is told from its content.

Each line votes for the format whose shape it has. `.tm` is the default, and its lines weigh the most, so that
a mistake in a `.tm` file is reported as one. Reading, writing and the commands' options all follow from the
table. A row names its module and does not import it, since each parser takes a while to load.
"""

import re
from collections import Counter
from itertools import islice
from math import inf
from typing import NamedTuple

from tmnn.diagnostics import TmnnError


class Format(NamedTuple):
    """The `module` of a format NAME has `read_NAME(text, path)`, and if `WRITABLE`, `write_NAME(machine)`.

    `endings` are those that name this format alone, and `generic` is one that it shares with other files.
    """

    module: str
    endings: tuple[str, ...] = ()
    generic: str = ".txt"


WRITABLE = {
    "tm": Format("tmnn.machine.language.tm", (".tm",)),
    "pda": Format("tmnn.machine.language.pda", (".pda",)),
    "yaml": Format("tmnn.machine.foreign.yaml", (".yaml", ".yml")),
    "jflap": Format("tmnn.machine.foreign.jflap", (".jff", ".jflap"), ".xml"),
    "tmsim": Format("tmnn.machine.foreign.tmsim"),
    "morphett": Format("tmnn.machine.foreign.morphett"),
    "bbchallenge": Format("tmnn.machine.foreign.bbchallenge"),
}
FORMATS = WRITABLE | {"cfg": Format("tmnn.machine.cfg", (".cfg",)), "regex": Format("tmnn.machine.regex")}
BY_ENDING = {ending: name for name, format in FORMATS.items() for ending in format.endings}
REGEX_PREFIX = "regex:"
# The ways in which a pushdown automaton of JFLAP's may accept.
ACCEPT_BY = ("final-state", "empty-stack")

# An entry of the one-line notation for busy beavers. Lists write "no rule" as `---` or as `...`.
_ENTRY = r"(?:[0-9][LRlr][A-Za-z]|---|\.\.\.)"
_REST_OF_WORD = r"(?>(?:[\w-]|\.\.\.)*)"
# This also takes in mistyped entries, so that the reader reports them and does not run half a machine.
_ENTRIES = rf"(?>{_ENTRY}{_REST_OF_WORD}(?: +_?(?:{_ENTRY}|[0-9][A-Z]|\w[LR][A-Z]\b){_REST_OF_WORD})*)"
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
    "production": r"[^\s:]+?\s*(->|→|::=)",
    "key": r".*:(\s|$)",
}
_TYPICAL_OF_MORPHETT = re.compile(r"(^|[\r\n])[ \t]*0[ \t]|[ \t][lr*][ \t]+\S+[ \t]*([\r\n]|$)")
_STACKS_HEADER = re.compile(r"(^|[\r\n])[^\S\r\n]*stacks:", re.IGNORECASE)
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
    line = line.partition("#")[0]
    found = list(_ENTRIES_IN_A_LINE.finditer(line))
    # Dashes or dots alone are a table's border or an empty column.
    if not (first := next((each for each in found if each[0].strip("-. ")), None)):
        return None
    # Without `_`, further entries in the line may be further rows, so they must not be cut off.
    end = first.end() if "_" in first[0] else found[-1].end()
    # A tab becomes a wide gap, since the widest gaps may be what ends the rows.
    return standard_one_line(line[first.start() : end].replace("\t", "   "))


def standard_one_line(machine: str) -> str:
    """The machine in capitals, with `_` between its rows, no spaces, and `---` for no rule.

    Rows end at each `_`, or else at the widest spaces. Where nothing marks their ends, as in the older
    notation, a row has an entry for each symbol up to the highest that the machine writes.
    """
    # The entries are at the odd positions, between the gaps. A text of any other shape is left as it is.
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
    # `ends_a_row` has a flag for each gap, and a `_` goes where it is set.
    return entries[0] + "".join("_" * end + entry for end, entry in zip(ends_a_row, entries[1:], strict=True))


def detect_format(text: str, path: str) -> str:
    """The name of the format with the highest score. Of equal scores, the earlier one's wins.

    Raises if the text looks like the file of a program that tmnn knows of but cannot read.
    """
    for look, (what, hint) in _OTHER_PROGRAMS.items():
        if re.match(look, text, re.IGNORECASE | re.DOTALL):
            raise TmnnError(f"{path} is {what}, which tmnn cannot read", hint)
    if text.startswith(REGEX_PREFIX):
        return "regex"
    # `votes` counts lines by the names in `_SHAPES`. "rule" and "header" are those of a `.tm` or `.pda` file.
    votes, path = _votes(text), path.lower()
    tm = _TM_WEIGHT * votes["rule"]
    says_pda = _STACKS_HEADER.search(text) or path.endswith(".pda")
    is_xml = _XML.match(text) and (not tm or "</structure>" in text)
    # A morphett rule is a `.tm` rule less the arrow, so with no `;` anywhere, one sign of `.tm` settles it.
    says_tm = tm or votes["header"] or (path.endswith(".tm") and not _TYPICAL_OF_MORPHETT.search(text))
    # A list of busy beavers counts too, so that their reader can say what to do with one.
    is_list = 2 * votes["one_line"] > votes.total() - votes["comment"]
    is_grammar = path.endswith(".cfg") and (votes["production"] or not tm)
    # A score is about the number of lines in that format. It is `inf` where the format is certain.
    scores = {
        "tm": tm,
        "pda": tm + (0.5 if says_pda else -1),  # Its rules have the same shape as those of `.tm`.
        # Other formats have `key: value` lines too, so those count only beside a key that is YAML's own.
        "yaml": votes["yaml_key"] and votes["yaml_key"] + votes["key"],
        "jflap": inf if is_xml else 0,
        # Without an `init:`, a single line with commas is too little to go by.
        "tmsim": votes["init"] + votes["tmsim"] if votes["init"] or votes["tmsim"] > 1 else 0,
        "morphett": votes["morphett"] - _TM_WEIGHT * votes["header"] if ";" in text or not says_tm else 0,
        "bbchallenge": inf if is_list or ONE_LINE.fullmatch(text) else 0,
        "cfg": inf if is_grammar else 0 if says_tm or says_pda else votes["production"],
    }
    return max(scores, key=scores.__getitem__)


def _votes(text: str) -> Counter[str | None]:
    """How many of the text's first lines have each of the `_SHAPES`.

    A line counts for the first shape that fits it, and not at all if none does.
    """
    shapes = re.compile("|".join(f"(?P<{name}>{shape})" for name, shape in _SHAPES.items()))
    lines = islice(re.finditer(r"\S[^\r\n]*", text), _MOST_LINES)
    matches = (shapes.match(line[0][:_MOST_COLUMNS]) for line in lines)
    return Counter(match.lastgroup for match in matches if match)
