"""Parsing numbers with separators, units, currencies, limits and footnotes, and times as seconds."""

import re
import unicodedata
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

WHOLE_NUMBER = r" *-?(?:0|[1-9][0-9]{0,14})"
PLAIN = {  # by decimal mark
    "": re.compile(WHOLE_NUMBER + " *"),
    ".": re.compile(WHOLE_NUMBER + r"(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,4})? *"),
    ",": re.compile(WHOLE_NUMBER + r"(?:,[0-9]+)?(?:[eE][-+]?[0-9]{1,4})? *"),
}
NUMBER = re.compile(
    r"(?P<limit>[<>]=? ?|[≤≥~≈] ?)?(?P<sign>[-+]?)(?:(?P<currency>[$€£¥₹]) ?)?(?P<inner_sign>[-+]?)"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?)(?P<exponent>[eE][-+]?[0-9]{1,4})?"
    r" ?(?P<unit>%|(?:[^\W\d_]|°)[\w/°]{0,11})?(?: ?(?P<last_currency>[$€£¥₹]))?(?P<last_sign>[-+])?"
)
DIGITS = {  # by decimal mark, with any separators of thousands
    ".": re.compile(
        r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]*)?"
    ),
    ",": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)(?:,[0-9]+)?"),
}
CLOCK = re.compile(
    r"(?P<sign>-?)(?:(?P<days>[0-9]+) days?,? )?(?P<parts>[0-9]+(?::[0-5][0-9]){1,2})"
    r"(?P<fraction>[.,][0-9]+)?(?: ?(?P<half>[ap])\.?m\.?)?",
    re.I,
)
DURATION = re.compile(
    r"P?(?:([0-9]+) ?d(?:ays?)? ?)?T?(?:([0-9]+) ?h(?:ou)?r?s? ?)?"
    r"(?:([0-9]+) ?m(?:in)?s? ?)?(?:([0-9]+) ?s(?:ec)?s?)?",
    re.I,
)
# The letters are Eurostat's flags, such as p for provisional.
FOOTNOTE = re.compile(
    r"(?<=[0-9%)])(?: ?([*#†‡§]+|[⁰¹²³⁴-⁹]+\)?|\[\w{1,2}\]|\([a-z]\))| ([bcdefnprsuz]|[bdepu]{2,3}))$"
)
INFINITY = re.compile(r"[-+]?inf(inity)?")
MAX_NUMBER_LENGTH = 400

# The units of `1:02:03`, in seconds, and of `14:30`, in sixtieths of its first part.
TIME, SHORT_TIME = "h:mm:ss", "h:mm"
TIME_FACTORS = {TIME: 1, SHORT_TIME: 60, "d": 86_400, "h": 3600, "min": 60, "m": 60, "s": 1}
MULTIPLIERS = {
    **dict.fromkeys(("k", "K", "thousand"), 1e3),
    **dict.fromkeys(("M", "MM", "mn", "mio", "million"), 1e6),
    **dict.fromkeys(("bn", "mrd", "billion"), 1e9),
}
# Alone, the added ones are as likely metres, bytes or part of a code.
ALL_MULTIPLIERS = MULTIPLIERS | {"m": 1e6, "B": 1e9, "b": 1e9, "T": 1e12}


class Number(NamedTuple):
    """A parsed number, with its digits under each decimal mark. At least one of the two is not None."""

    with_point: str | None
    with_comma: str | None
    unit: str = ""
    currency: str = ""
    is_limit: bool = False  # as in <3 or 90+
    in_brackets: bool = False
    footnote: str = ""  # as in 12* or 12 p. Letters are the `unit` too, since they may be one

    def unit_among(self, units: Container[str]) -> str:
        """Return the unit, or "" if it may be a footnote and is not one of `units`."""
        return "" if self.unit == self.footnote and self.unit not in units else self.unit

    @property
    def implied_mark(self) -> str:
        """The only decimal mark under which this cell can be read, or "" if it can be read under both."""
        return "." if self.with_comma is None else "," if self.with_point is None else ""

    @property
    def is_ambiguous(self) -> bool:
        """True if the value depends on the decimal mark, as that of 1,234 does."""
        return not self.implied_mark and self.with_point != self.with_comma

    def digits(self, decimal: str) -> str:
        """Return the digits as text for `float`, with `decimal` as the mark if the cell allows both."""
        return str(self.with_point if (self.implied_mark or decimal) == "." else self.with_comma)


@lru_cache(maxsize=4096)
def parse_number(word: str) -> Number | None:
    """Parse a word as a number or a time, or return None if it is neither."""
    if PLAIN[""].fullmatch(word) or INFINITY.fullmatch(word.lower()):
        return Number(word.strip(), word.strip())
    if len(word) > MAX_NUMBER_LENGTH:
        return None
    if (mark := FOOTNOTE.search(word)) and mark[1]:
        number = parse_number(word[: mark.start()])
        return number and number._replace(footnote=mark[1])
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace("−", "-").replace("’", "'")
    in_brackets = word.startswith("(") and word.endswith(")")
    found = NUMBER.fullmatch(word[1:-1] if in_brackets else word)
    if not found:
        return _parse_time(word)
    limit, sign, currency, inner_sign, digits, exponent, unit, last_currency, last_sign = found.groups("")
    sign += inner_sign + last_sign.strip("+")  # 2.27- is negative in accounting, but 90+ is a limit
    if len(sign) > 1 or digits in ".,":
        return None
    if unit and not unit.isalpha() and (time := _parse_time(word)):  # 1h30m
        return time
    point, comma = (
        sign + re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".") + exponent
        if DIGITS[mark].fullmatch(digits)
        else None
        for mark in ".,"
    )
    if point is None and comma is None:
        return None
    is_limit = bool(limit) or last_sign == "+"
    footnote = mark[2] if mark else ""
    return Number(point, comma, normal_unit(unit), currency or last_currency, is_limit, in_brackets, footnote)


def normal_unit(written: str) -> str:
    """Normalize a unit's case and plural: `Kg` is `kg` and `lbs` is `lb`, but `M` and `MW` are kept."""
    if len(written) > 1 and (written.istitle() or len(written) > 2 or written == "KG"):
        written = written.lower()
    return written.removesuffix("s") if len(written) > 2 and written.isalpha() else written


def _parse_time(word: str) -> Number | None:
    """Parse a time of day or a duration, such as 14:30 or 1h30m."""
    if found := CLOCK.fullmatch(word):
        sign, days, clock, fraction, half = found.groups("")
        parts = [int(part) for part in clock.split(":")]
        if half:
            parts = [parts[0] % 12 + (12 if half in "pP" else 0), *parts[1:], 0][:3]
        count = sum(part * 60**place for place, part in enumerate(reversed(parts))) + 86_400 * int(days or 0)
        digits = f"{sign}{count}{fraction.replace(',', '.')}"
        return Number(digits, digits, SHORT_TIME if len(parts) == 2 and not fraction else TIME)
    found = DURATION.fullmatch(word)
    min_parts = 1 if word.startswith("P") else 2  # a lone 5m could be metres
    if found and sum(part is not None for part in found.groups()) >= min_parts:
        sizes = zip(found.groups("0"), (86_400, 3600, 60, 1), strict=True)
        digits = str(sum(int(part) * seconds for part, seconds in sizes))
        return Number(digits, digits, TIME)
    return None


def number_text(value: float) -> str:
    """Return the shortest text for a number, with no trailing ".0"."""
    return repr(float(value) + 0.0).removesuffix(".0")
