"""A column's cells as they are written, and the one function that converts them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.dates import (
    COUNTS,
    FIRST_TWO_DIGIT_YEAR,
    ISO,
    NO_DATE,
    dates_of_counts,
    days_since_1970,
    parse_dates,
    utc_offsets,
)
from spotcheck.runtime.parsing.labels import TRUTH
from spotcheck.runtime.parsing.numbers import Number, number_text, parse_number

# All that pandas reads as missing is here, but for the word None.
MARKERS = frozenset(
    [
        *("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"),
        *("#NA", "#N/A N/A", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
    ]
)
BLANK_TO_PANDAS = ("None", "NA")  # labels that `pd.read_csv` takes for missing values
# These are missing values among numbers or dates, and labels anywhere else.
MISSING_WORD = re.compile(
    r"[-–—.?*]+|:( [a-z]+)?|n\.?[ad]\.?|n/[ad]|na[nt]|none|null|nil|missing|unknown|#.+[!?]"
    r"|-?infinity|(9999-12-31|0001-01-01|0000-00-00)([T ].+)?",  # how databases say that there is no date
    re.I,
)
MAX_EXACT_INTEGER = 2**53
FIRST_DAY, LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("9999-12-31")

CellType = Literal["number", "date", "local date", "text"]


class Style(NamedTuple):
    """How one column is written."""

    markers: tuple[str, ...] = ()  # for missing values, beside the usual ones
    na_is_label: bool = False  # `NA` is Namibia or North America here
    value_labels: Mapping[str, str] = {}  # by code, from a Stata, SPSS or SAS file
    decimal: str = "."
    unit: str = ""  # that most cells carry
    currency: str = ""
    factors: Mapping[str, float] = {"": 1, "%": 0.01}  # for each unit that can be read; "" is a bare number
    negative_brackets: bool = True  # (12) is -12
    sentinels: tuple[float, ...] = ()  # numbers that stand for a missing value, such as -999
    reads_truth: bool = False  # `yes` and `True` are 1 here, and their opposites 0
    date_format: str = ISO
    first_year: int = FIRST_TWO_DIGIT_YEAR  # of the hundred that two-digit years fall in
    local_clock: bool = True  # whether the hour and weekday of a time with an offset are its own, or UTC's
    timezone: str = ""  # whose clock such a time is read on instead, if the user has named one
    lacks_utc: bool = False  # all its times were on one local clock, which was never UTC's


@dataclass(eq=False)
class Cells:
    """Each cell is a code into `written`, or else a ready number or date in `values`, or else blank."""

    codes: np.ndarray
    written: list[str]
    values: np.ndarray | None = None
    decimal: str = ""  # the mark with which the file wrote ready numbers
    offsets: np.ndarray | None = None  # the minutes by which the clock of each ready date is ahead of UTC
    _parsed: dict[tuple, Any] = field(default_factory=dict)  # by word; judging a style parses many times

    @classmethod
    def ready(cls, values: np.ndarray, offsets: np.ndarray | None = None) -> "Cells":
        return cls(np.broadcast_to(np.int32(-1), len(values)), [], values, offsets=offsets)

    @classmethod
    def of_words(cls, words: Any, numbers: np.ndarray | None = None) -> "Cells":
        """From an array of text, which is missing where a cell is blank or among the `numbers`."""
        codes, distinct = pd.factorize(words)
        return cls(codes, list(map(str, distinct.tolist())), numbers)

    @classmethod
    def of(cls, series: pd.Series) -> "Cells":
        series = _with_plain_dtype(series)
        if series.dtype.kind in "fiu":
            numbers = series.to_numpy(dtype="float64", na_value=np.nan)
            if series.dtype.kind == "f" or not (np.abs(numbers) >= MAX_EXACT_INTEGER).any():
                return cls.ready(numbers)
        elif series.dtype.kind == "M":
            days = (series.dt.tz_convert(None) if series.dt.tz else series).to_numpy().astype("datetime64[D]")
            series = series.mask((days <= FIRST_DAY) | (days >= LAST_DAY))
            local = series.dt.tz_localize(None).to_numpy(dtype="datetime64[us]")
            if series.dt.tz is None:
                return cls.ready(local)
            utc = series.dt.tz_convert(None).to_numpy(dtype="datetime64[us]")
            return cls.ready(utc, (local - utc) / np.timedelta64(1, "m"))
        try:
            codes, distinct = pd.factorize(series)
        except (TypeError, NotImplementedError):  # lists and the like
            codes, distinct = pd.factorize(series.astype(object).map(_text, na_action="ignore"))
        cells = distinct.tolist()
        if isinstance(series.dtype, pd.StringDtype):
            return cls(codes, cells)
        # As from a workbook: its numbers must not be read again in the style of the text around them.
        ready = [_number(cell) for cell in cells]
        written = [_text(cell) if number is None else "" for cell, number in zip(cells, ready, strict=True)]
        if ready.count(None) == len(ready):
            return cls(codes, written)
        values = spread(np.array(ready, dtype=float), codes, np.nan, float)
        if not any(written):
            return cls.ready(values)
        return cls(np.where(np.isnan(values), codes, -1), written, values)

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def distinct(self) -> "Cells":
        """Each word once, if there are only words. That is quicker to parse where counts do not matter."""
        if self.values is not None:
            return self
        cells = Cells(np.arange(len(self.written)), self.written, _parsed=self._parsed)
        vars(cells).update(words=self.words, numbers=self.numbers)
        return cells

    def take(self, rows: np.ndarray) -> "Cells":
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes + 1)[1:])
        values, offsets = (None if array is None else array[rows] for array in (self.values, self.offsets))
        written = [self.written[code] for code in used]
        return Cells(
            np.where(codes < 0, -1, np.searchsorted(used, codes)), written, values, self.decimal, offsets
        )

    @cached_property
    def words(self) -> list[str]:
        """`written`, without the differences that nobody can see."""
        return [tidy(word) for word in self.written]

    @cached_property
    def counts(self) -> list[int]:
        return (
            np.bincount(self.codes + 1, minlength=len(self.written) + 1)[1:].tolist() if self.written else []
        )

    @cached_property
    def numbers(self) -> list[Number | None]:
        return [parse_number(word) for word in self.words]

    @property
    def holds_dates(self) -> bool:
        return self.values is not None and self.values.dtype.kind == "M"

    @cached_property
    def ready_count(self) -> int:
        return 0 if self.values is None else int(np.count_nonzero(self.values == self.values))

    @cached_property
    def decimal_votes(self) -> Counter[str]:
        """How many cells prove each decimal mark."""
        votes = Counter({self.decimal: self.ready_count} if self.decimal else {})
        for number, count in zip(self.numbers, self.counts, strict=True):
            if number and number.proves:
                votes[number.proves] += count
        return +votes

    def dates(self, date_format: str, first_year: int = FIRST_TWO_DIGIT_YEAR) -> np.ndarray:
        """One for each word."""
        key = (date_format, first_year if "%y" in date_format else 0)
        if key not in self._parsed:
            self._parsed[key] = parse_dates(self.words, date_format, first_year)
        return np.asarray(self._parsed[key])

    def floats(self, style: Style) -> np.ndarray:
        """One for each word."""
        key = (*style.markers, style.decimal, style.currency, style.negative_brackets, *style.factors.items())
        if (key := (*key, style.reads_truth)) not in self._parsed:
            numbers = self.numbers
            if style.reads_truth:
                numbers = [
                    n or parse_number(TRUTH.get(w.lower(), ""))
                    for w, n in zip(self.words, numbers, strict=True)
                ]
            pairs = zip(self.words, numbers, strict=True)
            self._parsed[key] = np.array(
                [np.nan if w in style.markers else value_of(n, style) for w, n in pairs]
            )
        return np.asarray(self._parsed[key])

    def present(self, markers: Sequence[str] = ()) -> list[int]:
        """The codes of the words that are not missing."""
        if (key := ("present", *markers)) not in self._parsed:
            missing = MARKERS.union(markers)
            self._parsed[key] = [code for code, word in enumerate(self.words) if word not in missing]
        return list(self._parsed[key])

    def utc_offsets(self) -> np.ndarray:
        """In minutes; NaN where a cell names no time zone."""
        return (
            spread(utc_offsets(self.words), self.codes, np.nan, float)
            if self.offsets is None
            else self.offsets
        )

    def as_written(self) -> np.ndarray:
        """Each cell's text, with no marker taken for a missing value."""
        cells = self.spelt_out(self.decimal or ".")
        return spread([word.strip() for word in cells.written], cells.codes, "", object)

    def spelt_out(self, decimal: str = ".", only: np.ndarray | None = None) -> "Cells":
        """With the ready values, or `only` some, as words too. The others become blank."""
        if not self.ready_count or self.values is None:
            return self
        codes, distinct = pd.factorize(self.values if only is None else pd.Series(self.values).where(only))
        if self.holds_dates:
            words = [str(date).removesuffix(" 00:00:00") for date in pd.DatetimeIndex(distinct)]
        else:
            words = [number_text(value).replace(".", decimal) for value in distinct.tolist()]
        return Cells(np.where(codes < 0, self.codes, codes + len(self.written)), self.written + words)


def _with_plain_dtype(series: pd.Series) -> pd.Series:
    """Durations become seconds, periods their starts, and Arrow's times NumPy's."""
    if series.dtype == object:
        try:
            inferred = series.infer_objects()
        except UnicodeError:  # Arrow's strings cannot hold the lone surrogates that Python's can
            inferred = series.map(
                lambda cell: _text(cell).encode(errors="replace").decode(), na_action="ignore"
            )
        is_rounded = inferred.dtype.kind == "f" and (inferred.abs() >= MAX_EXACT_INTEGER).any()
        series = series if is_rounded else inferred
    if isinstance(series.dtype, pd.PeriodDtype):
        return series.dt.to_timestamp()
    if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.kind == "M":
        zone = getattr(series.dtype.pyarrow_dtype, "tz", None)
        return series.astype(pd.DatetimeTZDtype("us", zone) if zone else "datetime64[us]")
    return series.dt.total_seconds() if series.dtype.kind == "m" else series


def _number(cell: object) -> float | None:
    """The value of an object that is a number whatever a table's style, unless a float would lose digits."""
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, pd.DateOffset) and cell.kwds.keys() == {"months", "days", "nanoseconds"}:
        return float(86_400 * (30 * cell.kwds["months"] + cell.kwds["days"]) + cell.kwds["nanoseconds"] / 1e9)
    if isinstance(cell, Decimal):
        is_long = MAX_EXACT_INTEGER <= abs(float(cell)) < np.inf and cell == int(cell)
        return None if is_long else float(cell)
    return cell if isinstance(cell, float) else None


def _text(cell: object) -> str:
    if isinstance(cell, list | np.ndarray):
        return f"[{', '.join(map(_text, cell))}]"
    if isinstance(cell, dict):
        return "{" + ", ".join(f"'{key}': {_text(value)}" for key, value in cell.items()) + "}"
    if isinstance(cell, bytes | memoryview):
        return bytes(cell).decode(errors="backslashreplace")
    return "NULL" if cell is None else str(cell)


class Styled(NamedTuple):
    cells: Cells
    style: Style = Style()


def parse(cells: Cells, style: Style, wanted: CellType) -> Any:
    """Floats, datetimes in UTC or on the local clock, or a Categorical. What cannot be read is missing."""
    if wanted == "text":
        return _parse_text(cells.spelt_out(style.decimal), style)
    if wanted == "number":
        return days_since_1970(cells.values) if cells.holds_dates else _parse_numbers(cells, style)
    dates = _parse_dates(cells, style)
    if wanted == "local date" and style.local_clock:
        return dates + np.nan_to_num(local_offsets(cells, style)).astype("timedelta64[m]")
    return dates


def local_offsets(cells: Cells, style: Style) -> np.ndarray:
    """The minutes by which each time's local clock is ahead of UTC; NaN where a cell names no zone."""
    minutes = cells.utc_offsets()
    if not style.timezone:
        return minutes
    zoned = pd.Series(_parse_dates(cells, style)).dt.tz_localize("UTC").dt.tz_convert(style.timezone)
    return np.where(np.isnan(minutes), np.nan, Cells.of(zoned).utc_offsets())


def _parse_dates(cells: Cells, style: Style) -> Any:
    if cells.holds_dates:
        return cells.values
    if style.date_format in COUNTS:
        dates = dates_of_counts(_parse_numbers(cells, style), style.date_format)
        return np.where(np.isnat(dates), spread(cells.dates(ISO), cells.codes, NO_DATE), dates)
    cells = cells.spelt_out()
    dates = spread(cells.dates(style.date_format, style.first_year), cells.codes, NO_DATE)
    return np.where(_parse_text(cells, style).isna(), NO_DATE, dates) if style.markers else dates


def _parse_text(cells: Cells, style: Style) -> pd.Categorical:
    missing = (MARKERS - {"NA"} if style.na_is_label else MARKERS).union(style.markers)
    marked = set(_marked_numbers(style))
    is_marked = [n and not n.unit and value_of(n, style) in marked for n in cells.numbers] if marked else []
    labels = [None if word in missing else word for word in _decoded(cells.words, style.value_labels)]
    for code in np.flatnonzero(np.array(is_marked, dtype=bool)):
        labels[code] = None
    return categorical(cells.codes, labels)


def _decoded(words: list[str], value_labels: Mapping[str, str]) -> list[str]:
    """Replace codes with their labels. A label that looks like a code is one only among nothing but codes."""
    if not value_labels:
        return words
    labels, found = set(value_labels.values()), set(words)
    are_codes = found & labels <= value_labels.keys() and bool((found - labels) & value_labels.keys())
    return [value_labels.get(word, word) if are_codes or word not in labels else word for word in words]


def _parse_numbers(cells: Cells, style: Style) -> np.ndarray:
    values = cells.values
    if values is not None and style.factors[""] != 1:
        values = values * style.factors[""]
    if cells.words or values is None:
        of_words = spread(cells.floats(style), cells.codes, np.nan, float)
        values = of_words if values is None else np.where(cells.codes < 0, values, of_words)
    missing = np.multiply([*style.sentinels, *_marked_numbers(style)], style.factors[""])
    return np.where(np.isin(values, missing), np.nan, values) if len(missing) else values


def _marked_numbers(style: Style) -> list[float]:
    numbers = (parse_number(marker) for marker in style.markers)
    return [float(number.digits(style.decimal)) for number in numbers if number and not number.unit]


def value_of(number: Number | None, style: Style) -> float:
    """NaN for a unit or a currency that is not the column's."""
    if number is None or (unit := number.unit_among(style.factors)) not in style.factors:
        return np.nan
    if number.currency and style.currency and number.currency != style.currency:
        return np.nan
    digits, factor = number.digits(style.decimal), style.factors[unit]
    if not unit or factor == 1:  # as for a ready value
        value = float(digits) * factor
    else:  # 12.3% is the very float that 0.123 is
        value = float(Decimal(digits) * Decimal(repr(factor)))
    return -abs(value) if number.in_brackets and style.negative_brackets else value


def tidy(word: str) -> str:
    if not word.isascii():
        word = unicodedata.normalize("NFC", word).replace("\xa0", " ").replace("\ufeff", "")
    return word.replace("\0", "").replace("\r\n", "\n").strip()


def spread(values: Any, codes: np.ndarray, missing: Any, dtype: Any = "datetime64[us]") -> np.ndarray:
    """One value for each cell, from one for each distinct cell."""
    table = np.empty(len(values) + 1, dtype)
    table[:-1], table[-1] = values, missing
    return table.take(codes)


def categorical(codes: np.ndarray, words: Sequence[str | None]) -> pd.Categorical:
    """Words may repeat or go unused, and None is missing."""
    used = np.bincount(codes + 1, minlength=len(words) + 1)[1:] > 0
    merged, distinct = pd.factorize(np.where(used, np.array(words, dtype=object), None))  # type: ignore[call-overload]
    return pd.Categorical.from_codes(spread(merged, codes, -1, np.int32), pd.Index(distinct, dtype="str"))
