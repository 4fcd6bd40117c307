"""Numbers as people write them."""

import re
import unicodedata
from typing import NamedTuple

MARKERS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"})
# These are gaps among numbers or dates, and labels anywhere else.
GAP_WORD = re.compile(r"[-–—.?*]+|n\.?[ad]\.?|n/[ad]|na[nt]|none|null|nil|missing|unknown|#.+[!?]", re.I)

_WHOLE = r" *-?(?:0|[1-9][0-9]{0,14})"
PLAIN = {
    "": re.compile(_WHOLE + " *"),
    ".": re.compile(_WHOLE + r"(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)? *"),
    ",": re.compile(_WHOLE + r"(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)? *"),
}
_DRESSED = re.compile(
    r"([-+]?)(?:[$€£¥₹] ?)?([-+]?)([0-9.,](?:[0-9.,' ]*[0-9.,])?)([eE][-+]?[0-9]+)?"
    r" ?(?:[$€£¥₹]|(%)|((?:[^\W\d_]|°)[\w/°]{0,11}))?"
)
_DIGITS = {
    ".": re.compile(
        r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]*)?"
    ),
    ",": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)(?:,[0-9]+)?"),
}
_INFINITE = re.compile(r"[-+]?inf(inity)?", re.I)
_SIGNS = str.maketrans("−’", "-'")


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. At least one is there."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""

    @property
    def proves(self) -> str:
        """The decimal mark that this cell alone settles."""
        return "." if self.with_comma is None else "," if self.with_point is None else ""

    @property
    def doubtful(self) -> bool:
        return not self.proves and self.with_point != self.with_comma

    def value(self, mark: str) -> float | None:
        return self.with_point if mark == "." else self.with_comma


def parse_number(word: str) -> Number | None:
    if PLAIN[""].fullmatch(word) or _INFINITE.fullmatch(word):
        return Number(float(word), float(word))
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).translate(_SIGNS)
    if word.startswith("(") and word.endswith(")"):  # an accountant's minus
        word = "-" + word[1:-1]
    dressed = _DRESSED.fullmatch(word)
    if not dressed:
        return None
    before, after, digits, exponent, percent, unit = dressed.groups("")
    if (before and after) or digits in ".," or (exponent and percent):
        return None
    ending = "e-2" if percent else exponent
    point, comma = (
        float(before + after + re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".") + ending)
        if _DIGITS[mark].fullmatch(digits)
        else None
        for mark in ".,"
    )
    return None if point is None and comma is None else Number(point, comma, unit)


def is_bare_number(word: str) -> bool:
    number = parse_number(word.strip())
    return number is not None and not number.unit


def plain_mark(cells: list[str]) -> str | None:
    """The mark under which a column's first cells are nearly all plain numbers, if that is beyond doubt."""
    words = [word for cell in cells if (word := cell.strip()) not in MARKERS]
    for mark, plain in PLAIN.items():
        matching = [word for word in words if plain.fullmatch(word)]
        if not mark and words and len(matching) == len(words):
            return ""
        if mark and len(matching) > 0.9 * len(words):
            numbers = (parse_number(word) for word in matching if mark in word)
            if any(number and number.proves for number in numbers):
                return mark
    return None
