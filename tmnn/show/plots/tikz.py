"""A pen that writes TikZ. Its file compiles by itself, and can also be read into a document by `\\input`.

The text that it writes is ASCII, needs no package, and looks the same in every engine. Whatever a user has
written goes through `escaped`, so it can never be taken for a command.

A *pen* draws boxes, arrows and words. `Sheet`, in `style.py`, is the one for matplotlib. Lengths are in
points, which TeX calls `bp`. A point or a size is a complex number, x + yi, and y grows downwards.
"""

import re
import unicodedata
from collections.abc import Sequence

from tmnn import limits
from tmnn.diagnostics import printable, shorten
from tmnn.show.plots.options import NOTE_HEIGHT, Frame
from tmnn.show.plots.style import GREY, INK, Ink, Sheet, Side

_ANCHORS = {"left": "mid west", "center": "mid", "right": "mid east"}

# `\@nodocument` becomes `\relax` at `\begin{document}`, which tells the two uses apart.
_OPENING = r"""%% Drawn by tmnn. Compile this file as it is, or \input it in a document that loads tikz.
%s\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\tmnnEnd{}%%
\else
  \documentclass{article}
  \usepackage[papersize={%.2fbp,%.2fbp}, margin=0pt]{geometry}
  \usepackage{amssymb, tikz}
  \usetikzlibrary{automata}
  \pagestyle{empty}
  \def\tmnnEnd{\end{document}}
  \begin{document}\noindent
\fi
\begin{tikzpicture}[x=1bp, y=-1bp, >=stealth, inner sep=0pt, font=\normalfont\fontsize{10}{12}\selectfont]
\providecommand{\square}{\mbox{\fboxsep=0pt \fbox{\rule{0pt}{1.3ex}\rule{1.3ex}{0pt}}}}"""
_CLOSING = [r"\end{scope}", r"\end{tikzpicture}%", r"\tmnnEnd", ""]

# Each word is a character, followed by the name of its command.
_IN_FORMULAS = r"""
αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho
σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi
ΩOmega □square ␣sqcup ⊔sqcup →to ←gets ×times ·cdot ≈approx ≥geq ≤leq ⊢vdash ⊣dashv ▷triangleright ⊥bot
◁triangleleft •bullet *ast |vert \backslash {{ }}
"""
_IN_TEXT = "ßss æae ÆAE œoe ŒOE øo ØO łl ŁL …dots"
# Each combining accent is mapped to the name of its command.
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvc", strict=True))
_SET_AS = {
    **{char: f"\\{char}" for char in "#%&_ "},
    # The text font has other signs in these places, and the typewriter font has these.
    **{char: f"\\texttt{{\\char{ord(char)}}}" for char in '"$^~'},
    # Braces keep these from joining their neighbours into a dash, a quotation mark or an upturned sign.
    **{char: f"{char}{{}}" for char in "-`',!?"},
    **{char: f"${char}$" for char in "<>"},
    **{word[0]: f"$\\{word[1:]}$" for word in _IN_FORMULAS.split()},
    **{word[0]: f"\\{word[1:]}{{}}" for word in _IN_TEXT.split()},
    **{chr(ord("₀") + digit): f"$_{digit}$" for digit in range(10)},
    "−": "$-$",
    "–": "{--}",
}
_NUMBERED = re.compile(r"([A-Za-z])(?:_?([0-9]+)|_([A-Za-z0-9]+))?('*)")


class TikzPen:
    """A pen that collects `lines` of TikZ. Its methods do what those of a `Sheet` do."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        # Each colour's hexadecimal code is mapped to its name in the file.
        self._colours: dict[str, str] = {}

    def text(self, text: str, most: int = 40) -> str:
        return spelled(shorten(text, most))

    def begin_diagram(self, size: complex, title: str, notes: Sequence[str], shrink: float = 1) -> None:
        """Write the caption, and open a scope for a drawing of this `size`. This must precede any drawing.

        The drawing is scaled by `shrink`, unless the frame has a size that the user asked for. A `bare` frame
        shows no title and no notes.
        """
        limits.TIKZ_SIDE.enforce(round(max(size.real, size.imag)))
        # A page has a `heading` of title and notes, and below it the drawing's `room`. Both are heights.
        page = self._frame.page(size * shrink, title, notes, self.text)
        limits.TIKZ_SIDE.enforce(round(height := page.heading + page.room))
        # This is the scale at which the drawing fits that room, and its top left corner when centred.
        self.scale, corner = page.fit(size)
        # What a bare picture leaves out goes into comments, ready for a caption.
        hidden = filter(None, [title, *notes] if self._frame.bare else [])
        comments = "".join(f"% {escaped(shorten(line, 400))}\n" for line in hidden)
        # The paper is a hair larger than the picture, so that rounding cannot push that onto a second page.
        self._opening = _OPENING % (comments, page.width + 0.1, height + 0.1)
        self.lines = [rf"\useasboundingbox (0,0) rectangle {_point(complex(page.width, height))};"]
        # The title is set at size 12, and cut to the page's width at about 6.5 points a letter.
        if page.heading:
            self.write(6 + 14j, self.text(title, int(page.width / 6.5)), 12, "left")
        for number, line in enumerate(page.notes):
            self.write(complex(6, 31 + NOTE_HEIGHT * number), line, 9, "left", GREY)
        placing = f"shift={{{_point(corner)}}}, scale={self.scale:.4g}, transform shape"
        self.lines.append(rf"\begin{{scope}}[{placing}]")

    def write(self, at: complex, text: str, size: float, side: Side = "center", ink: str = INK) -> None:
        self.write_latex(at, escaped(text), size, side, ink)

    def write_latex(self, at: complex, latex: str, size: float, side: Side, ink: str = INK) -> None:
        """Like `write`, for text that is LaTeX already. The picture's font has size 10, and is scaled."""
        look = f"anchor={_ANCHORS[side]}, scale={size / 10:.3g}, text={self._colour(ink)}"
        self.lines.append(rf"\node[{look}] at {_point(at)} {{{latex}}};")

    def box(self, at: complex, size: complex, radius: float, fill: Ink, edge: Ink) -> None:
        """A rectangle whose top left is `at`, with corners rounded by `radius`. An ink may be None."""
        look = [f"fill={self._colour(fill)}"] if fill else []
        look += [self._stroke(edge, 0.8)] if edge else []
        look += [f"rounded corners={radius * self.scale:.2f}bp"] if radius else []
        self.lines.append(rf"\path[{', '.join(look)}] {_point(at)} rectangle +{_point(size)};")

    def arrow(self, points: list[complex], ink: str, weight: float = 0.8, *, dashed: bool = False) -> None:
        """After the first point come three for each piece of a Bézier curve: two that steer, and its end."""
        curve = ("{}" + " .. controls {} and {} .. {}" * (len(points) // 3)).format(*map(_point, points))
        self.lines.append(rf"\path[->, {self._stroke(ink, weight)}{', densely dashed' * dashed}] {curve};")

    def file(self) -> bytes:
        """The whole document. Each colour is defined once, at the top, where it can be changed."""
        colours = [rf"\definecolor{{{name}}}{{HTML}}{{{code}}}" for code, name in self._colours.items()]
        return "\n".join([self._opening, *colours, *self.lines, *_CLOSING]).encode()

    def _colour(self, colour: str) -> str:
        """The file's name for a colour such as `#1b1f27`. A new colour gets the next number."""
        return self._colours.setdefault(colour[1:].upper(), f"tmnn{len(self._colours) + 1}")

    def _stroke(self, ink: str, weight: float) -> str:
        return f"draw={self._colour(ink)}, line width={0.75 * weight * self.scale:.2f}bp"


# What a diagram is drawn with.
Pen = Sheet | TikzPen


def _point(point: complex) -> str:
    return f"({round(point.real, 2):g},{round(point.imag, 2):g})"


def spelled(text: str) -> str:
    """The text with each character that LaTeX's own fonts lack spelled out, such as \\u5b57."""
    return "".join(char if _latex_for(char) else ascii(char)[1:-1] for char in printable(text))


def escaped(text: str) -> str:
    """The LaTeX that sets this text as it stands."""
    # TeX drops a repeated or a final space, so only those stay escaped.
    latex = "".join(_latex_for(char) or "" for char in spelled(text))
    return re.sub(r"\\ (?=.)(?!\\ )", " ", latex).replace(",{} ", ", ")


def state_name(name: str) -> str:
    """`q0` and `q_accept` get subscripts, as in a textbook."""
    if not (found := _NUMBERED.fullmatch(name)):
        return escaped(name)
    letter, number, word, primes = found.groups()
    subscript = number or (word and f"\\mathrm{{{word}}}")
    return f"${letter}{f'_{{{subscript}}}' if subscript else ''}{primes}$"


def names_of_states(names: Sequence[str]) -> list[str]:
    """The LaTeX for each name. None gets a subscript if two would then look alike, as `q1` and `q_1` do."""
    with_subscripts = list(map(state_name, names))
    return with_subscripts if len(set(with_subscripts)) == len(set(names)) else list(map(escaped, names))


def _latex_for(char: str) -> str | None:
    """The LaTeX that sets this character, or None if its standard fonts lack it."""
    if char in _SET_AS or char.isascii():
        return _SET_AS.get(char, char)
    # An ASCII letter with one accent is set with LaTeX's command for that accent.
    parts = unicodedata.normalize("NFD", char)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return f"\\{_ACCENTS[mark]}{{{letter}}}"
    return None
