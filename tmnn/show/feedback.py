"""A page that tells one student how their machine did. It has no scripts, and needs no other file.

The student's machine was compared with the *reference*, which is the teacher's. The page must not give that
away, and shows only its answers on a few words. So it leaves out how a proof went, and the warnings about the
teacher's own files.
"""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from tmnn.checking.comparing.judging import Comparison, Disagreement
from tmnn.diagnostics import printable, shorten
from tmnn.show.batch import Row
from tmnn.show.comparison import behaviours, headline

_WRONG = "Your machine is wrong on some inputs."
_SUMMARIES = {
    "equivalent": "Your machine is right on every input. That is proved.",
    "agreed": "Your machine was right on every input that was tried.",
    "undecided": "Your machine could not be marked automatically. That need not mean that it is wrong.",
    "error": "Your file could not be read or run.",
}


def page(name: str, row: Row) -> bytes:
    """The whole HTML file. `row.feedback` is what `body` gave, or empty if `row.details` has an error."""
    template = Template(files(__package__).joinpath("feedback.html").read_text(encoding="utf-8"))
    body = row.feedback or _tag("p", _SUMMARIES["error"]) + _lines(row.details)
    return template.substitute(name=escape(printable(name)), result=row.result, body=body).encode()


def body(report: Comparison, warnings: Sequence[str], run: Sequence[str]) -> str:
    """The page's text: the result, the warnings, the mistakes by their sort, and the run.

    `run` has the lines of the machine's trace on the first mistake, if there is one.
    """
    # `fault` is used only for the result `differs`. The machine then has `mistakes`, which are inputs that it
    # gets wrong, or else it is of a kind of automaton that the teacher did not allow.
    fault = _WRONG if report.mistakes else f"Not allowed: {headline(report)}."
    parts = [_tag("p", _SUMMARIES.get(report.result, fault))]
    if report.score is not None:
        parts.append(_tag("p", f"Score: {report.score:g} out of 1."))
    if warnings:
        parts += ["<h2>Warnings</h2><ul>", *(_tag("li", warning) for warning in warnings), "</ul>"]
    groups: dict[str, list[str]] = {}
    for mistake in report.mistakes:
        # These are phrases such as "accepts", for what the reference did and what the student's machine did.
        # `report.by` says whether verdicts or outputs were compared, or both.
        expected, found = behaviours(mistake, report.by)
        heading = {"accepts": "Wrongly accepted", "rejects": "Wrongly rejected"}.get(found)
        detail = "" if heading else _tag("span", f": it {found}, where a right machine {expected}")
        groups.setdefault(heading or "Wrong results", []).append(f"<li>{_word(mistake)}{detail}</li>")
    for heading, items in groups.items():
        parts += [_tag("h2", heading), "<ul>", *items, "</ul>"]
    if run:
        parts.append(f"<h2>Your machine on {_word(report.mistakes[0])}</h2>{_lines(run)}")
    return "\n".join(parts)


def _word(mistake: Disagreement) -> str:
    return _tag("code", shorten(mistake.input, 2_000)) if mistake.input else "<em>the empty word</em>"


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(printable(text))}</{name}>"


def _lines(lines: Iterable[str]) -> str:
    return '<pre tabindex="0">' + "\n".join(escape(printable(line)) for line in lines) + "</pre>"
