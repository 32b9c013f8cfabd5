"""Telling a machine's format by its content.

Each line votes for the format whose shape it has. `.tm` is the default, and its lines weigh the most,
so that a slip in a `.tm` file is reported as one.
"""

import re
from collections import Counter
from itertools import islice

ONE_LINE = re.compile(r"\s*(\d[LR][A-Z]|---)[\w-]*\s*", re.IGNORECASE)

_MOST_LINES, _MOST_COLUMNS = 20_000, 400
_TM_WEIGHT = 3

# The first shape that fits a line is its vote.
_SHAPES = {
    "comment": r"#|//|;",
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


def detect_format(text: str, path: str) -> str:
    if ONE_LINE.fullmatch(text):
        return "bbchallenge"
    votes = _votes(text)
    if _XML.match(text) and (not votes["rule"] or "</structure>" in text):
        return "jflap"
    # A morphett rule is a `.tm` rule less its arrow, so without a `;` anywhere, one sign of `.tm` settles it.
    named_tm = path.lower().endswith(".tm") and not _MORPHETT_HABITS.search(text)
    doubt = votes["rule"] or votes["header"] or named_tm
    scores = {
        "tm": _TM_WEIGHT * votes["rule"],
        "yaml": votes["yaml_key"] and votes["yaml_key"] + votes["key"],
        "tmsim": votes["init"] + votes["tmsim"] if votes["init"] or votes["tmsim"] > 1 else 0,
        "morphett": votes["morphett"] - _TM_WEIGHT * votes["header"] if ";" in text or not doubt else 0,
    }
    best = max(scores, key=scores.__getitem__)
    is_pda = best == "tm" and (_has_stacks(text) or path.lower().endswith(".pda"))
    return "pda" if is_pda else best


def _votes(text: str) -> Counter[str | None]:
    shapes = re.compile("|".join(f"(?P<{name}>{shape})" for name, shape in _SHAPES.items()))
    lines = islice(re.finditer(r"\S[^\r\n]*", text), _MOST_LINES)
    matches = (shapes.match(line[0][:_MOST_COLUMNS]) for line in lines)
    return Counter(match.lastgroup for match in matches if match)


def _has_stacks(text: str) -> bool:
    return bool(re.search(r"(^|[\r\n])[^\S\r\n]*stacks:", text, re.IGNORECASE))
