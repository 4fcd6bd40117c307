"""Inferring how a column writes its numbers, its dates and its missing values."""

import re
from collections import Counter
from datetime import date

import numpy as np
import pandas as pd

from spotcheck.data.identifiers import BIRTH_NAME, ID_NAME, MEASUREMENT_NAME, is_code_name, name_words
from spotcheck.runtime.parsing.cells import MAX_EXACT_INTEGER, MISSING_WORD, Cells, Style, parse
from spotcheck.runtime.parsing.dates import COMPACT, numeric_format
from spotcheck.runtime.parsing.numbers import ALL_MULTIPLIERS, SHORT_TIME, TIME, Number, number_text
from spotcheck.runtime.parsing.styles import MAX_STRAY_SHARE, RawTable, Unreadable
from spotcheck.runtime.parsing.units import (
    SENTINELS,
    Span,
    conversions,
    known_factors,
    resolve_units,
    unit_counts,
    with_unit,
)

FEW_VALUES = 10  # beside so few numbers, a word that repeats is one more label: 1, 2, 3+
MANY_WORDS = 100
MAX_VERSIONS = 40
PADDED = re.compile(r"0[0-9]+")
# 207a and C536379, but not 207g.
LETTERED = re.compile(r"[0-9]+-?(?![ghklmst])[a-zA-Z]|[A-Za-z]{1,2}-?[0-9]+")
KELVIN_NAME = re.compile(r"\b(temp|temperature|kelvin)\b")
PRICE_NAME = re.compile(r"\b(price|cost|fee|fare|msrp)s?\b")
DATE_NAME = re.compile(
    r"\b(date|dated|datetime|timestamp|datum|fecha|dob|birthday|(start|end|birth|order|ship|due)date)\b"
    r"|^(day|week|month|period|when|dt|born|created|updated|modified|joined|opened|closed|hired|deadline)$"
    r"|ed (at|on)$| dt$"
)
AMOUNT_NAME = re.compile(r"\b(to date|per)\b")
SENTINEL_DISTANCE = 2  # in widths of the range of the other values
TYPICAL_AGE_OF_DATES = 25  # in years; of two centuries, the one that comes nearer to this is taken
REGION = re.compile(
    "EMEA|APAC|APJ?|LATAM|LAC|MENA|ANZ|AMER|EU|ROW"
    "|Europe|Asia( Pacific)?|Africa|Oceania|(South|Latin) America|Middle East",
    re.I,
)
REGION_NAME = re.compile(r"\b(region|continent|territory|market)\b")
COMMON_LABEL = re.compile(
    "YES|NO|TRUE|FALSE|MALE|FEMALE|LOW|HIGH|GOOD|BAD|PASS|FAIL|POS|NEG|ON|OFF|UP|DOWN|OK"
)


def holds_numbers(table: RawTable, name: str) -> bool:
    """Return whether a column should be read as numbers, in spite of any stray words."""
    cells = table.columns[name]
    if len(cells.written) > MANY_WORDS and not table.may_be_numbers(name):
        return False
    present = cells.present(table.markers)
    if not present:
        return True
    style = _infer_units(cells, name)
    distinct = len(np.unique(cells.values[cells.values == cells.values])) if cells.values is not None else 0
    distinct += sum(cells.numbers[code] is not None for code in present)
    filled = cells.typed_count + sum(cells.counts[code] for code in present)
    # Among a few values that repeat, <3, 4K and 1:20 are labels. So are limits that stand by themselves.
    is_few = distinct <= FEW_VALUES and filled >= 1.5 * distinct
    is_few |= not cells.typed_count and all(number.is_limit for number in cells.numbers if number)
    unread = [code for code in present if not _is_readable(cells.numbers[code], style, is_few)]
    strays = {cells.words[c]: cells.counts[c] for c in unread if not MISSING_WORD.fullmatch(cells.words[c])}
    numbers = filled - sum(cells.counts[code] for code in unread)
    if not numbers or _are_codes(cells, name, present, strays):
        return False
    if not strays or (sum(strays.values()) == 1 and numbers > 3):
        return True
    share = sum(strays.values()) / (numbers + sum(strays.values()))
    if distinct - sum(cells.numbers[code] is not None for code in unread) <= FEW_VALUES:
        return share <= MAX_STRAY_SHARE / 2 and max(strays.values()) == 1
    return share <= (0.5 if len(strays) <= 2 else MAX_STRAY_SHARE)


def _is_readable(number: Number | None, style: Style, only_ordinary: bool) -> bool:
    if number is None or number.currency not in ("", style.currency):
        return False
    if only_ordinary:
        return number.unit in ("", "%") and not (number.is_limit or number.footnote)
    return number.unit_among(style.factors) in style.factors


def _are_codes(cells: Cells, name: str, present: list[int], strays: dict[str, int]) -> bool:
    """Return whether a column's numbers are really codes.

    They are if floats would alter them, as with 007 or 1.10 beside 1.1, or if they stand beside codes such as
    207a.
    """
    words, is_measured = name_words(name), bool(MEASUREMENT_NAME.search(name_words(name)))
    is_named = is_code_name(name) or bool(ID_NAME.search(words))
    if is_named and any(re.search("[0-9]", word) for word in strays):
        return True
    if cells.decimal_votes:
        return (is_named or not is_measured) and _are_versions(cells, present, is_named)
    if not is_measured and sum(count for word, count in strays.items() if LETTERED.fullmatch(word)) > 1:
        return True
    digits = {cells.words[code]: cells.counts[code] for code in present if cells.words[code].isdecimal()}
    if any(len(word) > 17 or (len(word) > 15 and int(word) > MAX_EXACT_INTEGER) for word in digits):
        return True
    padded = sum(count for word, count in digits.items() if PADDED.fullmatch(word))
    if not padded:
        return False
    written = cells.with_values_as_text().words
    return len({len(word) for word in written if word.isdecimal()}) == 1 or padded >= 0.05 * len(cells)


def _are_versions(cells: Cells, present: list[int], is_named: bool) -> bool:
    """Return whether a trailing zero tells values apart, as in 1.1 and 1.10, and is not just formatting."""
    if len(present) > MAX_VERSIONS and not is_named:
        return False
    by_value: dict[str, Counter[str]] = {}
    for code in present:
        if re.fullmatch(r"\d+\.\d*[1-9]\d*", word := cells.words[code]):
            by_value.setdefault(word.rstrip("0"), Counter())[word] += cells.counts[code]
    duplicates = {value: sorted(counts.values()) for value, counts in by_value.items() if len(counts) > 1}
    spellings = {word for counts in by_value.values() for word in counts}
    ten_follows_nine = any(word.endswith(".9") and f"{word[:-1]}10" in spellings for word in spellings)
    if ten_follows_nine and len(present) <= FEW_VALUES:
        return True
    if is_named or not duplicates:
        return bool(duplicates)
    are_round_versions = all(value[-2:] in (".1", ".2") for value in duplicates)  # as 1.10 and 1.20 are
    are_exceptions = len(duplicates) <= max(1, len(by_value) / 2) or are_round_versions
    least_share = 0 if len(present) <= FEW_VALUES else 0.2
    are_common = all(counts[-2] >= max(2, least_share * counts[-1]) for counts in duplicates.values())
    return are_exceptions and are_common


def _infer_units(cells: Cells, name: str) -> Style:
    """Return a style with the unit, the currency and the conversion factors that a column's cells show."""
    if not cells.written:
        return Style()
    numbers, units = [number for number in cells.numbers if number], unit_counts(cells)
    factors = {**Style().factors, **({} if KELVIN_NAME.search(name_words(name)) else known_factors(cells))}
    unit = TIME if TIME in units else max(units, key=units.__getitem__, default="")
    if unit in ALL_MULTIPLIERS and unit in factors and len(units) > 1:
        unit = ""  # beside 1.2k and 3M, a bare 950 has no multiplier
    elif unit not in factors:  # among few values, 4G and 5G are labels
        convertible = conversions(unit)
        is_majority = 2 * sum(units[other] for other in convertible) > units.total()
        is_unit = is_majority and sum(number.unit in convertible for number in numbers) > FEW_VALUES
        factors, unit = (factors | convertible, unit) if is_unit else (factors, "")
    currencies = Counter(number.currency for number in numbers if number.currency)
    currency = max(currencies, key=currencies.__getitem__, default="")
    are_bracketed = bool(numbers) and not cells.typed_count and all(number.in_brackets for number in numbers)
    negative_brackets = bool(currency) or not are_bracketed
    return Style(unit=unit, currency=currency, factors=factors, negative_brackets=negative_brackets)


def number_style(table: RawTable, name: str, is_used: bool) -> Style:
    """Infer the style of a column of numbers. An ambiguity raises an error only if the column `is_used`."""
    cells, mark = table.columns[name], table.decimal_mark(name)
    word = "" if mark else str(table.ambiguous_word(name))
    # Between commas, "1,234" has thousands. Semicolons suggest a locale in which 1.234 may have.
    if word and is_used and (table.separator != "," if "," in word else table.separator == ";"):
        raise Unreadable(
            f"{word!r} in column {name!r} of {table.name} could be a decimal or a number in "
            "the thousands. Name the decimal mark: --decimal '.' or --decimal ','."
        )
    style = _infer_units(cells, name)._replace(markers=table.markers, decimal=mark or ".")
    units = unit_counts(cells)
    if SHORT_TIME in units and _are_minutes_and_seconds(cells, style):
        style = style._replace(factors={**style.factors, SHORT_TIME: 1})
    style = style._replace(sentinels=_sentinels(cells, style, name))
    if len(units) > 1 and is_used:
        return resolve_units(table, name, style, Span.of(with_unit(cells, style, style.unit)))
    return style


def _are_minutes_and_seconds(cells: Cells, style: Style) -> bool:
    """Return whether two-part times are minutes and seconds.

    45:30 is, and so is 14:30 beside 1:02:03, but not beside 14:02:10.
    """
    short, long = (with_unit(cells, style, unit) / 3600 for unit in (SHORT_TIME, TIME))
    return bool(np.nanmax(short, initial=0) > 25 or (len(long) and np.median(long) < 3))


def _sentinels(cells: Cells, style: Style, name: str) -> tuple[float, ...]:
    """Return the markers for a missing value, such as -999, that repeat far outside all other values."""
    values = parse(cells.distinct, style, "number")
    ends = (np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan))
    if not any(float(end) in SENTINELS for end in ends):
        return ()
    is_marker = np.isin(values, SENTINELS)
    span = Span.of(values[~is_marker])
    if span is None or span.low == span.high:
        return ()
    bare = with_unit(cells, style, "")
    markers, counts = np.unique(bare[np.isin(bare, SENTINELS)], return_counts=True)
    is_far = span.outside(markers, SENTINEL_DISTANCE) | ((markers <= -99) & (span.low >= 0))
    others = np.unique(values[~is_marker & np.isfinite(values)])[:: len(values) // 1000 + 1]
    is_named_price = PRICE_NAME.search(name_words(name))
    are_prices = is_named_price or np.mean([number_text(value)[-1] == "9" for value in others]) > 0.4
    # In most rows, 999 is a state such as "never", which a model can use as it is.
    may_be_real = (markers > 0) & ((counts > len(cells) / 2) | bool(are_prices))
    return tuple(markers[is_far & (counts > 1) & ~may_be_real].tolist())


def date_style(table: RawTable, name: str, date_format: str = "") -> Style:
    """Return the style of a column of dates, with the century of any two-digit years."""
    style = Style(table.markers, date_format=date_format or table.one_date_format(name))
    if "%y" not in style.date_format:
        return style
    years = pd.DatetimeIndex(table.columns[name].dates(style.date_format)).dropna().year
    is_birth = bool(BIRTH_NAME.search(name_words(name)))
    return style._replace(first_year=_first_year(np.unique(years % 100), is_birth)) if len(years) else style


def _first_year(years: np.ndarray, is_birth: bool) -> int:
    """Return the start of the hundred years that keep these two-digit years together."""
    this_year, gaps = date.today().year, np.diff(years, append=years[0] + 100)
    start, length = int(years[(gaps.argmax() + 1) % len(years)]), 100 - int(gaps.max())
    if length > 90:  # no clear gap
        return this_year - 99
    if is_birth:
        return min(start + (this_year - start - length) // 100 * 100, this_year - 99)
    start += round((this_year - TYPICAL_AGE_OF_DATES - start - length / 2) / 100) * 100
    return start - (100 - length) // 2


def numeric_date_style(name: str, cells: Cells, style: Style) -> Style | None:
    """Return a date style if a column's numbers are dates, and otherwise None.

    They may spell dates, as 20240131 does, or count days or seconds in a column with a date's name.
    """
    cells = cells.distinct
    numbers = parse(cells, style, "number")
    if not (date_format := numeric_format(numbers)):
        return None
    dated = style._replace(date_format=date_format)
    if date_format == COMPACT:
        return dated if (np.isnat(parse(cells, dated, "date")) == np.isnan(numbers)).all() else None
    return dated if DATE_NAME.search(words := name_words(name)) and not AMOUNT_NAME.search(words) else None


def is_na_a_label(table: RawTable, name: str) -> bool:
    """Return whether `NA` is a label, as it is among two-letter codes, regions or other abbreviations."""
    if "NA" not in table.columns[name].words or "NA" in table.markers or not (words := table.words(name)):
        return False
    are_abbreviations = all(re.fullmatch("[A-Z]{2,5}", word) for word in words)
    if are_abbreviations and len(words) > 1 and max(map(len, words)) == 2:
        return True
    if 2 * sum(bool(REGION.fullmatch(word)) for word in words) >= len(words):
        return True
    if not are_abbreviations or any(map(COMMON_LABEL.fullmatch, words)):
        return False
    # R writes NA for every missing value, among numbers too.
    marks_numbers = any(
        "NA" in cells.written and table.may_be_numbers(other) for other, cells in table.columns.items()
    )
    return not marks_numbers or bool(REGION_NAME.search(name_words(name)))
