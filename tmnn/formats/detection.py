"""This module tells a machine's format by its content.

Each line votes for the format whose shape it has. `.tm` is the default, and its lines weigh the most,
so that a slip in a `.tm` file is reported as one.
"""

import re
from collections import Counter
from itertools import islice
from math import inf

ONE_LINE = re.compile(r"\s*(\d[LR][A-Z]|---)[\w-]*\s*", re.IGNORECASE)

_MOST_LINES, _MOST_COLUMNS = 20_000, 400
_TM_WEIGHT = 3

# The first shape that fits a line is its vote.
_SHAPES = {
    "comment": r"#|//|;",
    "one_line": r"(?i:\d[LR][A-Z]|---)(?i:_?\d[LR][A-Z]|_?---)+\s*$",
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
