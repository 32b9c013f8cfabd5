"""What tmnn says about bad input: a message, its place in the user's file, and a hint."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

MOST_SHOWN = 20
_CONTEXT = 60


class Span(NamedTuple):
    """A stretch of one line. Lines and columns count from 1; `text` is the whole line.

    A machine's file may have loops and routines, which expand one line many times. For such a line, `context`
    gives the variables' values and the calls that led there.
    """

    path: str
    line: int
    column: int
    width: int
    text: str
    context: str = ""

    def __str__(self) -> str:
        return f"{printable(self.path)}:{self.line}:{self.column}"

    @property
    def origin(self) -> str:
        """Where a rule comes from, as in `reverse.tm:15, where c = a`."""
        return f"{self.path}:{self.line}" + (f", where {self.context}" if self.context else "")


@dataclass(frozen=True)
class Diagnostic:
    """One fault. `other` is the second place of a conflict, and `other_label` says what is there."""

    message: str
    span: Span | None = None
    hint: str = ""
    severity: Literal["error", "warning"] = "error"
    other: Span | None = None
    other_label: str = ""

    def __str__(self) -> str:
        headline = f"{self.severity}: {printable(self.message)}"
        if self.span is None:
            return f"{headline}; {printable(self.hint)}" if self.hint else headline
        lines = [f"{self.span}: {headline}", *_excerpt(self.span)]
        if self.other:
            lines += [f"{self.other}: note: {printable(self.other_label)}", *_excerpt(self.other)]
        if self.hint:
            lines.append(f"  hint: {printable(self.hint)}")
        return "\n".join(lines)


class TmnnError(Exception):
    """Bad input. `diagnostics` lists every fault found, and `str()` gives the report."""

    def __init__(self, fault: str | Sequence[Diagnostic], hint: str = "") -> None:
        self.diagnostics = (Diagnostic(fault, hint=hint),) if isinstance(fault, str) else once_each(fault)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return report(self.diagnostics)

    @property
    def summary(self) -> str:
        """The first error in one line, without its excerpt."""
        first = next(fault for fault in self.diagnostics if fault.severity == "error")
        place = f"{first.span}: " if first.span else ""
        where = f" (where {first.span.context})" if first.span and first.span.context else ""
        return printable(place + first.message + where + (f"; {first.hint}" if first.hint else ""))


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around an import, turns a missing package into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.metadata import requires

        # The packages themselves are named, since that works wherever tmnn came from. A requirement of an
        # extra looks like `torch>=2; extra == "torch"`.
        lines = (line.partition(";") for line in requires("tmnn") or ())
        packages = " ".join(f'"{package.strip()}"' for package, _, marker in lines if f'"{extra}"' in marker)
        hint = f"it belongs to the extra `{extra}`; run: pip install {packages}"
        raise TmnnError(f"this needs the package {error.name}, which is not installed", hint) from None


def once_each(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Drop repeats. A fault in a loop or a routine comes up at every turn, and only the first is kept."""
    firsts: dict[object, Diagnostic] = {}
    for number, fault in enumerate(diagnostics):
        # Any other fault is keyed by its own number, and so is always kept.
        place = (str(fault.span), fault.severity) if fault.span and fault.span.context else number
        firsts.setdefault(place, fault)
    return tuple(firsts.values())


def report(diagnostics: Sequence[Diagnostic]) -> str:
    """Up to MOST_SHOWN diagnostics as text, in their order. Warnings are left out before any error is."""
    by_urgency = sorted(range(len(diagnostics)), key=lambda i: diagnostics[i].severity != "error")
    lines = [str(diagnostics[i]) for i in sorted(by_urgency[:MOST_SHOWN])]
    if len(diagnostics) > MOST_SHOWN:
        lines.append(f"... and {len(diagnostics) - MOST_SHOWN:,} more")
    return "\n".join(lines)


def printable(text: str) -> str:
    """The text with control and invisible characters spelled out, so that it cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(text: str, most: int = 40) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def quoted(text: str) -> str:
    """A user's word as messages cite it."""
    return f"`{shorten(text)}`"


def listed(symbols: Iterable[str]) -> str:
    return shorten(" ".join(f"'{symbol}'" if symbol.isspace() else symbol for symbol in symbols), 80)


def one_of(words: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    return f"{int(1000 * share + 1e-6) / 10}%"  # rounded down, so that 100% means all


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A hint that names the choice nearest to the word, or "" if none is near."""
    import difflib

    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), folded, n=1, cutoff=0.72)
    return f"did you mean {quoted(folded[nearest[0]])}?" if nearest else ""


def _excerpt(span: Span) -> list[str]:
    """The span's line, cut to what is near it, with carets below. A wide character gets two carets."""
    from rich.cells import cell_len

    start = span.column - 1
    end = start + min(span.width, _CONTEXT)
    before = "…" * (start > _CONTEXT) + span.text[max(0, start - _CONTEXT) : start]
    before, marked, after = (
        printable(part.replace("\t", "    "))
        for part in (before, span.text[start:end], shorten(span.text[end:], _CONTEXT))
    )
    return [
        f"{span.line:>5} | {before}{marked}{after}".rstrip(),
        f"{'':>5} | {' ' * cell_len(before)}{'^' * max(1, cell_len(marked))}",
        *([f"  where: {printable(span.context)}"] if span.context else []),
    ]
