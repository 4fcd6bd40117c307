"""The check for rows that are in time order."""

import re

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.data.identifiers import BIRTH_NAME, name_words
from spotcheck.data.schema import Column
from spotcheck.data.values import category_codes
from spotcheck.errors import SpotcheckError
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.names import format_option, vocabulary, words
from spotcheck.resampling.resampling import Resampling
from spotcheck.runtime.parsing.cells import Cells, Style, parse
from spotcheck.runtime.words import counted, listed

MIN_SHARE_IN_ORDER = 0.95  # of the steps from row to row: a few late entries do not undo an order
MIN_ROWS, MIN_TIMES = 6, 3
MIN_STEPS_WITHIN = 12  # fewer could run one way by chance
MIN_DATED = 0.8  # rows without a date cannot be placed, and would be lost
MAX_CATEGORIES = 30
YEAR_WORDS = vocabulary("year yr")
_PERIOD = re.compile(r"\d{4}\D")  # 2024-W07 and the like sort as text


def date_columns(table: AuditedTable) -> list[str]:
    """Return the date columns that could say when a row happened."""
    return [
        column.name
        for column in table.columns.values()
        if column.kind == "date"
        and column.role not in ("target", "group", "fold")
        and column.distinct > 1
        and column.name not in table.joined
        and not BIRTH_NAME.search(name_words(column.name))
    ]


def find_time_order(table: AuditedTable) -> tuple[str, str] | None:
    """Return the date column that the rows follow and how, such as "oldest first within each store"."""
    rows = len(table.frame)
    dated = [
        name
        for name in date_columns(table)
        if table.columns[name].distinct >= MIN_TIMES
        and rows - table.columns[name].missing >= max(MIN_ROWS, MIN_DATED * rows)
    ]
    for name in dated:
        steps = time_ranks(table, name)
        if direction := _direction(np.diff(steps[steps >= 0]), MIN_TIMES - 1):
            return name, direction
    for category in _categories(table) if dated else ():
        members = table.codes(category.name)
        order = np.argsort(members, kind="stable")
        for name in dated:
            steps = time_ranks(table, name)
            present = order[steps[order] >= 0]
            within = np.diff(steps[present])[np.diff(members[present]) == 0]
            if direction := _direction(within, MIN_STEPS_WITHIN):
                return name, f"{direction} within each {category.name}"
    return None


def time_ranks(table: AuditedTable, name: str) -> np.ndarray:
    """Return the dense rank of each row's time, with -1 where it is missing."""
    column = table.columns[name]
    if column.kind == "date" != column.stored:  # by --kind
        dates = parse(Cells.of(table.frame[name]), table.styles.get(name, Style()), "date")
        return pd.factorize(dates, sort=True)[0]
    if column.stored == "text":
        labels = category_codes(table.frame[name])[1]
        is_period = all(_PERIOD.match(label) and len(label) == len(labels[0]) for label in labels)
        if not is_period and not all(label.isdigit() for label in labels):
            raise SpotcheckError(
                f"--time needs dates or numbers, but {name!r} holds text such as {labels[0]!r}. "
                "If those are dates, say how they are written with --date-format."
            )
    return table.codes(name)


def _direction(changes: np.ndarray, min_steps: int) -> str:
    forward, backward = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    if max(forward, backward) < max(min_steps, MIN_SHARE_IN_ORDER * (forward + backward)):
        return ""
    return "oldest first" if forward > backward else "newest first"


def _categories(table: AuditedTable) -> list[Column]:
    rows = len(table.frame)
    columns = [
        column
        for column in table.columns.values()
        if column.role != "target" and column.kind != "date" and 2 <= column.distinct <= rows / 2
    ]
    # Keys come early in a file, so a wide one need not be searched to its end.
    return sorted(columns, key=lambda column: column.name != table.choices.group)[:MAX_CATEGORIES]


def sorted_years(table: AuditedTable) -> list[str]:
    """Return the numeric columns that are named as years, and by which the rows are sorted."""
    return [
        column.name
        for column in table.columns.values()
        if column.kind == "number" == column.stored
        and column.role in ("feature", "ignored")
        and column.distinct >= MIN_TIMES
        and YEAR_WORDS.intersection(words(column.name))
        and _are_sorted_years(table.frame[column.name].dropna().to_numpy())
    ]


def _are_sorted_years(values: np.ndarray) -> bool:
    return bool(((values >= 1000) & (values <= 2200)).all() and _direction(np.diff(values), MIN_TIMES - 1))


def time_finding(name: str, how: str, resampling: Resampling, override: str) -> Finding:
    seen = f"The rows follow {name}, {how}."
    if resampling.time:
        return Finding(
            "time-order",
            (name,),
            f"Folds follow {name}: models train on the past only",
            seen,
            "Each fold trains on earlier rows and tests on later ones, and a last-value baseline is added.",
            "If the order means nothing, --time none gives ordinary folds.",
        )
    return Finding(
        "time-order",
        (name,),
        f"Rows follow {name}, but the folds do not",
        seen,
        f"With {override}, models train on rows later than those they are tested on, "
        "so the scores may be too good.",
        f"Leave out {override} to train on the past only.",
    )


def possible_time_finding(names: list[str], seen: str) -> Finding:
    return Finding(
        "possible-time",
        tuple(names),
        f"The folds ignore the dates in {listed(names)}",
        seen,
        "The folds mix earlier and later rows.",
        f"If the model is to predict later rows, use {format_option('--time', names[0])}.",
    )


def undated_finding(name: str, count: int) -> Finding:
    return Finding(
        "missing-time",
        (name,),
        f"{counted(count, 'row')} without {name} left out",
        f"{name} is blank in {counted(count, 'row')}, and such a row has no place in time.",
        "It is in no fold.",
        "Fill the times in, or use --time none.",
    )
