"""A pen that writes TikZ. Its file compiles by itself, and can also be read into a document by `\\input`.

The text that it writes is ASCII, needs no package, and looks the same in every engine. Whatever a user has
written goes through `escaped`, so it can never be taken for a command.
"""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from tmnn import limits
from tmnn.diagnostics import printable, shorten
from tmnn.show.plots.layout import ARTICLE_HEIGHT, ARTICLE_WIDTH
from tmnn.show.plots.options import POINTS_IN_AN_INCH, Frame
from tmnn.show.plots.style import GREY, INK, NARROWEST_TITLED, Ink, Point, SheetPen, Side

_TITLE_SIZE, _NOTE_SIZE, _LINE, _INDENT = 12, 9, 12, 6
_ANCHORS = {"left": "mid west", "center": "mid", "right": "mid east"}

# `\@nodocument` becomes `\relax` at `\begin{document}`, which tells the two uses apart.
_FILE = r"""%% Drawn by tmnn. Compile this file as it is, or \input it in a document that loads tikz.
%(caption)s\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\tmnnEnd{}%%
\else
  \documentclass{article}
  \usepackage[paperwidth=%(width)sbp, paperheight=%(height)sbp, margin=0pt]{geometry}
  \usepackage{amssymb, tikz}
  \usetikzlibrary{automata}
  \pagestyle{empty}
  \def\tmnnEnd{\end{document}}
  \begin{document}\noindent
\fi
\begin{tikzpicture}[x=1bp, y=-1bp, >=stealth, inner sep=0pt, font=\normalfont\fontsize{10}{12}\selectfont]
\providecommand{\square}{\mbox{\fboxsep=0pt \fbox{\rule{0pt}{1.3ex}\rule{1.3ex}{0pt}}}}
%(colours)s\useasboundingbox (0,0) rectangle (%(box)s);
%(heading)s\begin{scope}[shift={(%(corner)s)}, scale=%(scale)s, transform shape]
%(body)s\end{scope}
\end{tikzpicture}%%
\tmnnEnd
"""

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
    """A pen that collects TikZ commands. `file` gives the whole document."""

    def __init__(self, frame: Frame) -> None:
        """Start with an empty drawing. `begin` must be called before anything is drawn."""
        self._frame = frame
        # Each colour's hexadecimal code is mapped to its name in the file.
        self._colours: dict[str, str] = {}
        self.lines: list[str] = []
        # `begin` puts here what is to fill the template `_FILE`.
        self._fields: dict[str, str] = {}

    def text(self, text: str, most: int = 40) -> str:
        return spelled(shorten(text, most))

    def begin(
        self, width: float, height: float, title: str, notes: Sequence[str], *, fit: bool = False
    ) -> None:
        """Start a drawing of this size, in points: write its caption, and work out its scale and its page.

        With `fit`, the drawing shrinks to the text of an article's page, unless a size was asked for. `wide`
        is the drawing's width with any room for its title. After scaling, it has `across` by `down` points on
        the page, below a caption that is `top` high.
        """
        limits.TIKZ_SIDE.enforce(round(max(width, height)))
        frame, caption = self._frame, self._frame.caption(title, notes)
        shrink = min(1, ARTICLE_WIDTH / width, ARTICLE_HEIGHT / height) if fit else 1
        wide = width if frame.bare or frame.width else max(NARROWEST_TITLED / shrink, width)
        across = POINTS_IN_AN_INCH * frame.width if frame.width else wide * shrink
        top = self._write_caption(caption, across)
        down = height * across / wide
        if frame.height:
            down = POINTS_IN_AN_INCH * frame.drawing_height(wide, height, top / POINTS_IN_AN_INCH)
        limits.TIKZ_SIDE.enforce(round(top + down))
        self.scale = scale = min(across / wide, down / height)
        # What a bare picture leaves out goes into comments, ready for a caption.
        hidden = [escaped(shorten(line, 400)) for line in (title, *notes) if line and frame.bare]
        self._fields = {
            "caption": "".join(f"% {line}\n" for line in hidden),
            # The page is a hair larger than the picture, so that rounding cannot push that onto a second one.
            "width": _number(across + 0.1),
            "height": _number(top + down + 0.1),
            "box": _pair((across, top + down)),
            "heading": "".join(self.lines),
            "corner": _pair(((across - scale * width) / 2, top + (down - scale * height) / 2)),
            "scale": f"{scale:.4g}",
        }
        self.lines = []

    def _write_caption(self, caption: Sequence[str], across: float) -> float:
        """Write the title and the notes, and give the height that they take."""
        if not caption:
            return 0
        self.write((_INDENT, _LINE), self.text(caption[0], int(across / 6.5)), _TITLE_SIZE, "left")
        letters = int(across / 4.8)  # about so many fit on a line
        lines = [line for note in caption[1:] for line in textwrap.wrap(self.text(note, 400), letters)]
        for number, line in enumerate(lines):
            self.write((_INDENT, _LINE * (2.3 + number)), line, _NOTE_SIZE, "left", GREY)
        return _LINE * (2 + len(lines))

    def write(self, at: Point, text: str, size: float, side: Side = "center", ink: str = INK) -> None:
        self.write_latex(at, escaped(text), size, side, ink)

    def write_latex(self, at: Point, latex: str, size: float, side: Side, ink: str = INK) -> None:
        """Like `write`, for text that is LaTeX already. The picture's font has size 10, and is scaled."""
        look = f"anchor={_ANCHORS[side]}, scale={size / 10:.3g}, text={self._colour(ink)}"
        self.lines.append(f"\\node[{look}] at ({_pair(at)}) {{{latex}}};\n")

    def box(self, middle: Point, size: Point, radius: float, fill: Ink, edge: Ink) -> None:
        """A rectangle around `middle` with rounded corners, or a circle if `radius` is half of each side."""
        look = [f"fill={self._colour(fill)}"] if fill else []
        look += [f"draw={self._colour(edge)}", self._thickness(0.8)] if edge else []
        if size == (2 * radius, 2 * radius):
            shape = f"({_pair(middle)}) circle ({_number(radius)})"
        else:
            look += [f"rounded corners={_number(radius * self.scale)}bp"] * bool(radius)
            corner = middle[0] - size[0] / 2, middle[1] - size[1] / 2
            shape = f"({_pair(corner)}) rectangle +({_pair(size)})"
        self.lines.append(f"\\path[{', '.join(look)}] {shape};\n")

    def arrow(self, points: Sequence[Point], ink: str, weight: float = 0.8, *, dashed: bool = False) -> None:
        """After the first point come three for each piece of a Bézier curve: two that steer, and its end."""
        start, *rest = (f"({_pair(point)})" for point in points)
        pieces = (" .. controls {} and {} .. {}".format(*rest[at : at + 3]) for at in range(0, len(rest), 3))
        look = ["->", self._colour(ink), self._thickness(weight), *["densely dashed"] * dashed]
        self.lines.append(f"\\draw[{', '.join(look)}] {start}{''.join(pieces)};\n")

    def file(self) -> bytes:
        """The whole document, with the definitions of the colours that were used."""
        colours = (f"\\definecolor{{{name}}}{{HTML}}{{{code}}}\n" for code, name in self._colours.items())
        return (_FILE % {**self._fields, "colours": "".join(colours), "body": "".join(self.lines)}).encode()

    def _colour(self, colour: str) -> str:
        """Each colour is defined once, at the top, where it can be changed."""
        return self._colours.setdefault(colour[1:].upper(), f"tmnn{len(self._colours) + 1}")

    def _thickness(self, weight: float) -> str:
        return f"line width={_number(0.75 * weight * self.scale)}bp"


# What a diagram is drawn with. Each method of `SheetPen` says what it does in both.
Pen = SheetPen | TikzPen


def _number(value: float) -> str:
    """The value to two decimal places, without trailing zeros."""
    return f"{value:.2f}".rstrip("0").rstrip(".")


def _pair(point: Point) -> str:
    return ",".join(map(_number, point))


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
    """The LaTeX for each name. They get subscripts only if those keep them apart, unlike `q1` and `q_1`."""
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
