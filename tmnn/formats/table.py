"""The table of formats for machines. Reading, writing, detecting and the commands' options all follow from
it.

A row names its functions and does not import them, since each parser takes a while to load.
"""

from collections.abc import Callable
from typing import NamedTuple

from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.detection import Clues


class Format(NamedTuple):
    """`reader` takes a text and its name. `writer` takes a machine, and gives a text or a `Conversion`.

    `endings` are those that name this format alone, and `generic` is one that it shares with other files.
    `score` says how much a text looks like this format. Of equal scores, the earlier row's wins.
    """

    name: str
    reader: str
    writer: str
    score: Callable[[Clues], float]
    endings: tuple[str, ...] = ()
    generic: str = ".txt"
    has_advice: bool = False
    has_nondeterminism: bool = False
    # Whether its reader also takes `accept_by`.
    leaves_acceptance_open: bool = False


ACCEPT_BY = ("final-state", "empty-stack")

_OURS, _FOREIGN = "tmnn.formats", "tmnn.formats.foreign"
FORMATS = {
    format.name: format
    for format in [
        Format(
            "tm",
            f"{_OURS}.tm:read_tm",
            f"{_FOREIGN}.writing:convert_to_tm",
            Clues.for_tm,
            (".tm",),
            has_nondeterminism=True,
            has_advice=True,
        ),
        Format(
            "pda",
            f"{_OURS}.pda:read_pda",
            f"{_OURS}.pda:write_pda",
            Clues.for_pda,
            (".pda",),
            has_nondeterminism=True,
            has_advice=True,
        ),
        Format(
            "yaml",
            f"{_FOREIGN}.yaml:read_yaml",
            f"{_FOREIGN}.yaml_writer:write_yaml",
            Clues.for_yaml,
            (".yaml", ".yml"),
        ),
        Format(
            "jflap",
            f"{_FOREIGN}.jflap:read_jflap",
            f"{_FOREIGN}.jflap_writer:write_jflap",
            Clues.for_jflap,
            (".jff", ".jflap"),
            ".xml",
            leaves_acceptance_open=True,
            has_nondeterminism=True,
        ),
        Format("tmsim", f"{_FOREIGN}.tmsim:read_tmsim", f"{_FOREIGN}.tmsim:write_tmsim", Clues.for_tmsim),
        Format(
            "morphett",
            f"{_FOREIGN}.morphett:read_morphett",
            f"{_FOREIGN}.morphett:write_morphett",
            Clues.for_morphett,
        ),
        Format(
            "bbchallenge",
            f"{_FOREIGN}.bbchallenge:read_bbchallenge",
            f"{_FOREIGN}.bbchallenge:write_bbchallenge",
            Clues.for_bbchallenge,
        ),
    ]
}
BY_ENDING = {ending: format.name for format in FORMATS.values() for ending in format.endings}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise TmnnError(f"{quoted(name)} is not a format", f"the formats are {', '.join(FORMATS)}")
    return FORMATS[name]


def detect_format(text: str, path: str) -> str:
    clues = Clues(text, path)
    return max(FORMATS.values(), key=lambda format: format.score(clues)).name
