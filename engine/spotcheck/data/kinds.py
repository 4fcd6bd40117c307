"""Inferring the type of each column."""

from collections.abc import Iterable
from typing import get_args

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.identifiers import identifier_evidence, is_code_name, is_prose
from spotcheck.data.schema import Column, Kind
from spotcheck.data.values import factorize_as_text, resolve_columns, stored_as
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.runtime.parsing.cells import parse

KINDS: tuple[Kind, ...] = get_args(Kind)
MAX_PHRASES_AS_CATEGORY = 30
DISTINCT_TEXT = "is short text that differs in nearly every row"
NEARLY_ALL = 0.95
MIN_TICKS = 2  # a column that is ticked or left blank is no constant


def describe_columns(dataset: Dataset, kinds: dict[str, Kind] | None = None) -> tuple[Column, ...]:
    """Describe every column as a feature, or as ignored with a reason. `kinds` overrides inferred types."""
    # An aggregate is no code or key, whatever the name of its source suggests.
    aggregates = dataset.frame.columns.intersection(dataset.aggregates)
    numbers: dict[str, Kind] = {
        name: "number" for name in aggregates if stored_as(dataset.frame[name]) == "number"
    }
    kinds = numbers | (kinds or {})
    return tuple(_describe(dataset, name, kinds.get(name)) for name in dataset.frame.columns)


def parse_kinds(settings: Iterable[str], dataset: Dataset) -> dict[str, Kind]:
    """Parse settings such as `--kind zip=category` into types by column name."""
    kinds: dict[str, Kind] = {}
    pieces: list[str] = []
    for setting in settings:
        name, equals, word = setting.rpartition("=")
        pieces.append(name if equals else setting)
        if not equals:
            continue
        kind = next((kind for kind in KINDS if kind == word.strip().lower()), None)
        if kind is None:
            raise unknown_name("column type", word, KINDS)
        kinds |= dict.fromkeys(resolve_columns(pieces, dataset), kind)
        pieces = []
    if pieces:
        raise SpotcheckError(f"--kind needs COLUMN=TYPE, such as {pieces[-1]}=category.")
    return kinds


def natural_kind(series: pd.Series) -> Kind:
    """Infer a column's type from its values, even if it looks like an identifier or a constant."""
    stored = stored_as(series)
    if stored == "number":
        is_category = _holds_codes(series) and series.nunique() < NEARLY_ALL * series.count()
        return "category" if is_category else "number"
    if stored == "date":
        return "date"
    labels = factorize_as_text(series)[1]
    varied = len(labels) > min(MAX_PHRASES_AS_CATEGORY, 0.9 * series.count())
    return "text" if varied and len(labels) > 0.02 * series.count() and is_prose(labels) else "category"


def _holds_codes(numbers: pd.Series) -> bool:
    return is_code_name(str(numbers.name)) and bool((numbers.dropna() % 1 == 0).all())


def _describe(dataset: Dataset, name: str, chosen: Kind | None) -> Column:
    series = dataset.frame[name]
    stored = stored_as(series)
    missing, distinct = _count(series)
    if chosen is None:
        kind, reason = _infer_kind(dataset, series, missing, distinct)
    else:
        kind, reason = chosen, "was given this type by you" if chosen in ("identifier", "constant") else ""
        if chosen in ("number", "date") and chosen != stored and distinct:
            _check_readable(dataset, name, chosen)
    return Column(name, kind, "ignored" if reason else "feature", missing, distinct, reason, stored)


def _check_readable(dataset: Dataset, name: str, kind: Kind) -> None:
    if pd.isna(parse(*dataset.styled([name])[name], "date" if kind == "date" else "number")).all():
        advice = "Say how they are written with --date-format." if kind == "date" else "Make it a category."
        example = factorize_as_text(dataset.frame[name])[1][0]
        raise SpotcheckError(f"Column {name!r} has no {kind}s: it holds {example!r}. {advice}")


def _count(series: pd.Series) -> tuple[int, int]:
    """Return the numbers of missing cells and of distinct values."""
    if stored_as(series) == "number":
        values = series.to_numpy()
        present = values[~np.isnan(values)]
        return len(values) - len(present), len(np.unique(present))
    if stored_as(series) == "date":
        return int(series.isna().sum()), int(series.nunique())
    codes, words = factorize_as_text(series)
    return int((codes < 0).sum()), len(words)


def _infer_kind(dataset: Dataset, series: pd.Series, missing: int, distinct: int) -> tuple[Kind, str]:
    if distinct == 0:
        return "constant", "is empty"
    if distinct == 1:
        is_flag = min(missing, len(series) - missing) >= MIN_TICKS
        return ("category", "") if is_flag else ("constant", "has one value")
    kind = natural_kind(series)
    present = len(series) - missing
    reason = ""
    if stored_as(series) == "number":
        values = series.to_numpy()
        is_first = series.name == dataset.frame.columns[0]
        share = len(series) / (dataset.sampled_from or len(series))
        reason = identifier_evidence(str(series.name), values[~np.isnan(values)], distinct, is_first, share)
    if not reason and distinct >= NEARLY_ALL * present and (distinct >= 10 or not missing) and distinct > 4:
        if kind == "category":
            reason = DISTINCT_TEXT
        elif kind == "number" and _holds_codes(series):
            reason = "is a code that differs in nearly every row"
    return ("identifier" if reason else kind), reason
