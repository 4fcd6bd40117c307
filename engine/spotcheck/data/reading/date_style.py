"""How a column of dates writes them."""

import re
from datetime import date

import numpy as np
import pandas as pd

from spotcheck.data.identifiers import BIRTH_NAME, name_words
from spotcheck.runtime.cells import Cells, Style, parse
from spotcheck.runtime.dates import COMPACT, numeric_format
from spotcheck.runtime.styles import RawTable

USUAL_AGE_OF_DATES = 25  # in years; of two centuries, the one that comes nearer to this is taken


def date_style(table: RawTable, name: str, date_format: str = "") -> Style:
    style = Style(table.markers, date_format=date_format or table.one_date_format(name))
    if "%y" not in style.date_format:
        return style
    years = pd.DatetimeIndex(table.columns[name].dates(style.date_format)).dropna().year
    is_birth = bool(BIRTH_NAME.search(name_words(name)))
    return style._replace(first_year=_first_year(np.unique(years % 100), is_birth)) if len(years) else style


def _first_year(years: np.ndarray, is_birth: bool) -> int:
    """The start of the hundred years that keep these two-digit years together."""
    this_year, gaps = date.today().year, np.diff(years, append=years[0] + 100)
    start, length = int(years[(gaps.argmax() + 1) % len(years)]), 100 - int(gaps.max())
    if length > 90:  # no gap to speak of
        return this_year - 99
    if is_birth:
        return min(start + (this_year - start - length) // 100 * 100, this_year - 99)
    start += round((this_year - USUAL_AGE_OF_DATES - start - length / 2) / 100) * 100
    return start - (100 - length) // 2


def numeric_date_style(name: str, cells: Cells, style: Style) -> Style | None:
    """Where numbers spell dates, as 20240131 does, or count days or seconds under a name that says so."""
    cells = cells.distinct
    numbers = parse(cells, style, "number")
    if not (date_format := numeric_format(numbers)):
        return None
    dated = style._replace(date_format=date_format)
    if date_format == COMPACT:
        return dated if (np.isnat(parse(cells, dated, "date")) == np.isnan(numbers)).all() else None
    words = name_words(name)
    return dated if re.search(r"\b(date|datetime|timestamp)\b", words) and "to date" not in words else None
