"""JSON from a file that anyone may have edited."""

from dataclasses import dataclass, field
from typing import TypeVar

from tmnn import limits
from tmnn.diagnostics import TmnnError

T = TypeVar("T")
S = TypeVar("S", bound=str)


@dataclass(frozen=True)
class Meta:
    """A JSON value that knows where it stands, and is taken only as the type asked for.

    `place` is its path for error messages, such as `meta.alphabet[2]`. All the parts of one document share
    `unasked`, from which a reader can warn of the keys that it never used.
    """

    value: object
    place: str
    # For each object that has been asked for a key, by its place, the members that have not been asked for.
    unasked: dict[str, dict[str, object]] = field(default_factory=dict, compare=False, repr=False)

    def __getitem__(self, key: str) -> "Meta":
        if key not in self._as(dict, "an object"):
            raise TmnnError(f"`{self.place}` lacks `{key}`")
        return self.get(key, None)

    def get(self, key: str, default: object) -> "Meta":
        """A member of this object, or `default` if it is missing or null. This marks the key as asked."""
        members = self._as(dict, "an object")
        if self.place not in self.unasked:
            self.unasked[self.place] = dict(members)
        self.unasked[self.place].pop(key, None)
        return self._part(default if members.get(key) is None else members[key], f".{key}")

    def annotations(self) -> dict[str, object]:
        """The members of this object that have not been asked for. A model keeps them, to save them again."""
        return dict(self.unasked[self.place])

    def unasked_keys(self) -> list[tuple[str, str]]:
        """The place and the name of every key, at any depth, that has a value and has not been asked for."""
        objects = self.unasked.items()
        return [(place, key) for place, members in objects for key in members if members[key] is not None]

    def members(self) -> dict[str, "Meta"]:
        return {key: self._part(value, f".{key}") for key, value in self._as(dict, "an object").items()}

    def items(self) -> list["Meta"]:
        return [self._part(value, f"[{at}]") for at, value in enumerate(self._as(list, "a list"))]

    def text(self) -> str:
        return self._as(str, "a string")

    def optional_text(self) -> str | None:
        return None if self.value is None else self.text()

    def choice(self, *choices: S) -> S:
        if self.value not in choices:
            raise self._not(f"one of {', '.join(choices)}")
        return choices[choices.index(self.value)]

    def integer(self, least: int = 0, below: int = 2**63) -> int:
        number = self._as(int, "an integer")
        if not least <= number < below:
            raise TmnnError(f"`{self.place}` is out of range: it must be from {least:,} to {below - 1:,}")
        return number

    def hexadecimal(self) -> int:
        """The integer that this string spells in base 16."""
        # Each digit is four bits, but the first may stand for only one.
        limits.NUMBER_BITS.enforce(4 * len(self.text().removeprefix("0x")) - 3)
        try:
            return int(self.text(), 16)
        except ValueError:
            raise self._not("a hexadecimal number") from None

    def _part(self, value: object, step: str) -> "Meta":
        return Meta(value, self.place + step, self.unasked)

    def _as(self, kind: type[T], description: str) -> T:
        """The value, which must be of this type. A bool is refused, although Python takes it for an int."""
        if not isinstance(self.value, kind) or isinstance(self.value, bool):
            raise self._not(description)
        return self.value

    def _not(self, description: str) -> TmnnError:
        return TmnnError(f"`{self.place}` is not {description}")
