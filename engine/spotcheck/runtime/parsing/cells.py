"""A column's raw cells, their style, and `parse`, which converts them."""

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
    dates_from_counts,
    days_since_1970,
    parse_dates,
    utc_offsets,
)
from spotcheck.runtime.parsing.labels import BOOLEANS
from spotcheck.runtime.parsing.numbers import Number, number_text, parse_number

# These include every marker that pandas reads as missing, except the word None.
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
    """The conventions by which one column writes its numbers, dates and missing values."""

    markers: tuple[str, ...] = ()  # for missing values, beside the usual ones
    na_is_label: bool = False  # `NA` is Namibia or North America here
    value_labels: Mapping[str, str] = {}  # by code, from a Stata, SPSS or SAS file
    decimal: str = "."
    unit: str = ""  # the unit that most cells carry
    currency: str = ""
    factors: Mapping[str, float] = {"": 1, "%": 0.01}  # for each unit that can be read; "" is a bare number
    negative_brackets: bool = True  # (12) is -12
    sentinels: tuple[float, ...] = ()  # numbers that stand for a missing value, such as -999
    reads_truth: bool = False  # `yes` and `True` are 1 here, and their opposites 0
    date_format: str = ISO
    first_year: int = FIRST_TWO_DIGIT_YEAR  # two-digit years fall in the hundred years from this one
    local_clock: bool = True  # whether the hour and weekday of a time with an offset are its own, or UTC's
    timezone: str = ""  # the zone in which such a time is read instead, if the user has named one
    lacks_utc: bool = False  # all its times were on one local clock, which was never UTC's


@dataclass(eq=False)
class Cells:
    """The cells of one column, before parsing.

    Each cell is a code into the distinct strings in `written`, or else a ready (already typed) number or date
    in `values`, or else blank.
    """

    codes: np.ndarray
    written: list[str]
    values: np.ndarray | None = None
    decimal: str = ""  # the mark with which the file wrote ready numbers
    offsets: np.ndarray | None = None  # the minutes by which the clock of each ready date is ahead of UTC
    _parsed: dict[tuple, Any] = field(
        default_factory=dict
    )  # a cache, since inferring a style parses many times

    @classmethod
    def from_values(cls, values: np.ndarray, offsets: np.ndarray | None = None) -> "Cells":
        """Return cells that hold numbers or dates that need no parsing."""
        return cls(np.broadcast_to(np.int32(-1), len(values)), [], values, offsets=offsets)

    @classmethod
    def of_words(cls, words: Any, numbers: np.ndarray | None = None) -> "Cells":
        """Return the cells of an array of text, which is missing where a cell is blank or in `numbers`."""
        codes, distinct = pd.factorize(words)
        return cls(codes, list(map(str, distinct.tolist())), numbers)

    @classmethod
    def of(cls, series: pd.Series) -> "Cells":
        """Return the cells of a Series of any dtype."""
        series = _with_plain_dtype(series)
        if series.dtype.kind in "fiu":
            numbers = series.to_numpy(dtype="float64", na_value=np.nan)
            if series.dtype.kind == "f" or not (np.abs(numbers) >= MAX_EXACT_INTEGER).any():
                return cls.from_values(numbers)
        elif series.dtype.kind == "M":
            days = (series.dt.tz_convert(None) if series.dt.tz else series).to_numpy().astype("datetime64[D]")
            series = series.mask((days <= FIRST_DAY) | (days >= LAST_DAY))
            local = series.dt.tz_localize(None).to_numpy(dtype="datetime64[us]")
            if series.dt.tz is None:
                return cls.from_values(local)
            utc = series.dt.tz_convert(None).to_numpy(dtype="datetime64[us]")
            return cls.from_values(utc, (local - utc) / np.timedelta64(1, "m"))
        try:
            codes, distinct = pd.factorize(series)
        except (TypeError, NotImplementedError):  # lists and the like
            codes, distinct = pd.factorize(series.astype(object).map(_text, na_action="ignore"))
        cells = distinct.tolist()
        if isinstance(series.dtype, pd.StringDtype):
            return cls(codes, cells)
        # In a mixed column, as from a workbook, numbers must not be parsed in the style of the text.
        ready = [_number(cell) for cell in cells]
        written = [_text(cell) if number is None else "" for cell, number in zip(cells, ready, strict=True)]
        if ready.count(None) == len(ready):
            return cls(codes, written)
        values = spread(np.array(ready, dtype=float), codes, np.nan, float)
        if not any(written):
            return cls.from_values(values)
        return cls(np.where(np.isnan(values), codes, -1), written, values)

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def distinct(self) -> "Cells":
        """The cells with each word once, if all are words. They parse faster where counts do not matter."""
        if self.values is not None:
            return self
        cells = Cells(np.arange(len(self.written)), self.written, _parsed=self._parsed)
        vars(cells).update(words=self.words, numbers=self.numbers)
        return cells

    def take(self, rows: np.ndarray) -> "Cells":
        """Return the cells at these positions, without the words that they do not use."""
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes + 1)[1:])
        values, offsets = (None if array is None else array[rows] for array in (self.values, self.offsets))
        written = [self.written[code] for code in used]
        codes = np.where(codes < 0, -1, np.searchsorted(used, codes))
        return Cells(codes, written, values, self.decimal, offsets)

    @cached_property
    def words(self) -> list[str]:
        """The strings in `written`, without invisible differences such as surrounding spaces."""
        return [tidy(word) for word in self.written]

    @cached_property
    def counts(self) -> list[int]:
        """The number of cells that hold each word."""
        if not self.written:
            return []
        return np.bincount(self.codes + 1, minlength=len(self.written) + 1)[1:].tolist()

    @cached_property
    def numbers(self) -> list[Number | None]:
        """Each word parsed as a number, or None where it is not one."""
        return [parse_number(word) for word in self.words]

    @property
    def holds_dates(self) -> bool:
        return self.values is not None and self.values.dtype.kind == "M"

    @cached_property
    def typed_count(self) -> int:
        """The number of cells that hold a ready number or date."""
        return 0 if self.values is None else int(np.count_nonzero(self.values == self.values))

    @cached_property
    def decimal_votes(self) -> Counter[str]:
        """The number of cells that can only be read with each decimal mark."""
        votes = Counter({self.decimal: self.typed_count} if self.decimal else {})
        for number, count in zip(self.numbers, self.counts, strict=True):
            if number and number.implied_mark:
                votes[number.implied_mark] += count
        return +votes

    def dates(self, date_format: str, first_year: int = FIRST_TWO_DIGIT_YEAR) -> np.ndarray:
        """Return each distinct word parsed as a date."""
        key = (date_format, first_year if "%y" in date_format else 0)
        if key not in self._parsed:
            self._parsed[key] = parse_dates(self.words, date_format, first_year)
        return np.asarray(self._parsed[key])

    def floats(self, style: Style) -> np.ndarray:
        """Return each distinct word parsed as a float."""
        key = (*style.markers, style.decimal, style.currency, style.negative_brackets, *style.factors.items())
        if (key := (*key, style.reads_truth)) not in self._parsed:
            numbers = self.numbers
            if style.reads_truth:
                pairs = zip(self.words, numbers, strict=True)
                numbers = [number or parse_number(BOOLEANS.get(word.lower(), "")) for word, number in pairs]
            pairs = zip(self.words, numbers, strict=True)
            values = [np.nan if word in style.markers else value_of(number, style) for word, number in pairs]
            self._parsed[key] = np.array(values)
        return np.asarray(self._parsed[key])

    def present(self, markers: Sequence[str] = ()) -> list[int]:
        """Return the codes of the words that are not markers for a missing value."""
        if (key := ("present", *markers)) not in self._parsed:
            missing = MARKERS.union(markers)
            self._parsed[key] = [code for code, word in enumerate(self.words) if word not in missing]
        return list(self._parsed[key])

    def utc_offsets(self) -> np.ndarray:
        """Return each cell's offset from UTC in minutes, or NaN where it names no time zone."""
        if self.offsets is not None:
            return self.offsets
        return spread(utc_offsets(self.words), self.codes, np.nan, float)

    def as_written(self) -> np.ndarray:
        """Return each cell's text, including any markers for a missing value."""
        cells = self.with_values_as_text(self.decimal or ".")
        return spread([word.strip() for word in cells.written], cells.codes, "", object)

    def with_values_as_text(self, decimal: str = ".", only: np.ndarray | None = None) -> "Cells":
        """Return the cells with their ready values formatted as words.

        If the mask `only` is given, the ready values outside it become blank.
        """
        if not self.typed_count or self.values is None:
            return self
        codes, distinct = pd.factorize(self.values if only is None else pd.Series(self.values).where(only))
        if self.holds_dates:
            words = [str(date).removesuffix(" 00:00:00") for date in pd.DatetimeIndex(distinct)]
        else:
            words = [number_text(value).replace(".", decimal) for value in distinct.tolist()]
        return Cells(np.where(codes < 0, self.codes, codes + len(self.written)), self.written + words)


def _with_plain_dtype(series: pd.Series) -> pd.Series:
    """Convert durations to seconds, periods to their starts, and Arrow's times to NumPy's."""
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
    """Return the value of an object that is a number in any style, unless a float would lose digits."""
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
    """A column's cells, with the style in which to parse them."""

    cells: Cells
    style: Style = Style()


def parse(cells: Cells, style: Style, cell_type: CellType) -> Any:
    """Convert cells to floats, a Categorical, or datetimes in UTC or on the local clock.

    A cell that cannot be read becomes missing.
    """
    if cell_type == "text":
        return _parse_text(cells.with_values_as_text(style.decimal), style)
    if cell_type == "number":
        return days_since_1970(cells.values) if cells.holds_dates else _parse_numbers(cells, style)
    dates = _parse_dates(cells, style)
    if cell_type == "local date" and style.local_clock:
        return dates + np.nan_to_num(local_offsets(cells, style)).astype("timedelta64[m]")
    return dates


def local_offsets(cells: Cells, style: Style) -> np.ndarray:
    """Return each time's local offset from UTC in minutes, or NaN where a cell names no zone."""
    minutes = cells.utc_offsets()
    if not style.timezone:
        return minutes
    zoned = pd.Series(_parse_dates(cells, style)).dt.tz_localize("UTC").dt.tz_convert(style.timezone)
    return np.where(np.isnan(minutes), np.nan, Cells.of(zoned).utc_offsets())


def _parse_dates(cells: Cells, style: Style) -> Any:
    if cells.holds_dates:
        return cells.values
    if style.date_format in COUNTS:
        dates = dates_from_counts(_parse_numbers(cells, style), style.date_format)
        return np.where(np.isnat(dates), spread(cells.dates(ISO), cells.codes, NO_DATE), dates)
    cells = cells.with_values_as_text()
    dates = spread(cells.dates(style.date_format, style.first_year), cells.codes, NO_DATE)
    return np.where(_parse_text(cells, style).isna(), NO_DATE, dates) if style.markers else dates


def _parse_text(cells: Cells, style: Style) -> pd.Categorical:
    missing = (MARKERS - {"NA"} if style.na_is_label else MARKERS).union(style.markers)
    marked = set(_numeric_markers(style))
    is_marked = [n and not n.unit and value_of(n, style) in marked for n in cells.numbers] if marked else []
    labels = [
        None if word in missing else word for word in _apply_value_labels(cells.words, style.value_labels)
    ]
    for code in np.flatnonzero(np.array(is_marked, dtype=bool)):
        labels[code] = None
    return categorical(cells.codes, labels)


def _apply_value_labels(words: list[str], value_labels: Mapping[str, str]) -> list[str]:
    """Replace codes with their value labels.

    A label that looks like a code is taken for one only if the column has nothing but codes.
    """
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
        from_words = spread(cells.floats(style), cells.codes, np.nan, float)
        values = from_words if values is None else np.where(cells.codes < 0, values, from_words)
    missing = np.multiply([*style.sentinels, *_numeric_markers(style)], style.factors[""])
    return np.where(np.isin(values, missing), np.nan, values) if len(missing) else values


def _numeric_markers(style: Style) -> list[float]:
    numbers = (parse_number(marker) for marker in style.markers)
    return [float(number.digits(style.decimal)) for number in numbers if number and not number.unit]


def value_of(number: Number | None, style: Style) -> float:
    """Return a number's value in this style, or NaN if its unit or currency is not the column's."""
    if number is None or (unit := number.unit_among(style.factors)) not in style.factors:
        return np.nan
    if number.currency and style.currency and number.currency != style.currency:
        return np.nan
    digits, factor = number.digits(style.decimal), style.factors[unit]
    if not unit or factor == 1:  # as for a ready value
        value = float(digits) * factor
    else:  # so that 12.3% gives exactly the same float as 0.123
        value = float(Decimal(digits) * Decimal(repr(factor)))
    return -abs(value) if number.in_brackets and style.negative_brackets else value


def tidy(word: str) -> str:
    """Normalize a word's Unicode and line ends, and strip its invisible characters and outer spaces."""
    if not word.isascii():
        word = unicodedata.normalize("NFC", word).replace("\xa0", " ").replace("\ufeff", "")
    return word.replace("\0", "").replace("\r\n", "\n").strip()


def spread(values: Any, codes: np.ndarray, missing: Any, dtype: Any = "datetime64[us]") -> np.ndarray:
    """Return `values[codes]`, with `missing` where a code is -1."""
    table = np.empty(len(values) + 1, dtype)
    table[:-1], table[-1] = values, missing
    return table.take(codes)


def categorical(codes: np.ndarray, words: Sequence[str | None]) -> pd.Categorical:
    """Build a Categorical from codes into words, which may repeat, go unused, or be None for missing."""
    used = np.bincount(codes + 1, minlength=len(words) + 1)[1:] > 0
    merged, distinct = pd.factorize(np.where(used, np.array(words, dtype=object), None))  # type: ignore[call-overload]
    return pd.Categorical.from_codes(spread(merged, codes, -1, np.int32), pd.Index(distinct, dtype="str"))
