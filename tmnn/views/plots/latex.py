"""Text as LaTeX sets it. The result is ASCII, needs no package, and looks the same in every engine.

Whatever a user has written goes through `escaped`, so it can never be taken for a command.
"""

import re
import unicodedata
from collections.abc import Iterable

from tmnn.diagnostics import printable

# Each word is a character, followed by the name of its command.
_IN_FORMULAS = r"""
αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho
σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi
ΩOmega □square ␣sqcup ⊔sqcup →to ←gets ×times ·cdot ≈approx ≥geq ≤leq ⊢vdash ⊣dashv ▷triangleright ⊥bot
◁triangleleft •bullet *ast |vert \backslash {{ }}
"""
_IN_TEXT = "ßss æae ÆAE œoe ŒOE øo ØO łl ŁL …dots"
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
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
}
_NUMBERED = re.compile(r"([A-Za-z])(?:_?([0-9]+)|_([A-Za-z0-9]+))?('*)")


def spelled(text: str) -> str:
    """The text with each character that LaTeX's own fonts lack spelled out, such as \\u5b57."""
    return "".join(char if _set(char) else ascii(char)[1:-1] for char in printable(text))


def escaped(text: str) -> str:
    # A plain space may end a line, and a second one would be lost.
    return re.sub(r"\\ (?=.)(?!\\ )", " ", "".join(_set(char) or "" for char in spelled(text)))


def state_name(name: str) -> str:
    """`q0` and `q_accept` get subscripts, as in a textbook."""
    if not (found := _NUMBERED.fullmatch(name)):
        return escaped(name)
    letter, number, word, primes = found.groups()
    subscript = number or (word and f"\\mathrm{{{word}}}")
    return f"${letter}{f'_{{{subscript}}}' if subscript else ''}{primes}$"


def stay_distinct(names: Iterable[str]) -> bool:
    """Whether subscripts keep these states apart, which they do not for `q1` and `q_1`."""
    distinct = set(names)
    return len(set(map(state_name, distinct))) == len(distinct)


def _set(char: str) -> str | None:
    if char in _SET_AS or char.isascii():
        return _SET_AS.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return f"\\{_ACCENTS[mark]}{{{letter}}}"
    return None
