"""Checks of the counts of rows, classes, columns and blank cells."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.data.schema import Input
from spotcheck.planning.checks.table import CheckInput, CheckResult
from spotcheck.planning.target import Target
from spotcheck.runtime.parsing.cells import BLANK_TO_PANDAS
from spotcheck.runtime.parsing.labels import label_key
from spotcheck.runtime.words import counted, listed

IMBALANCE = 3  # the largest class over the smallest
RARE_ROWS = 10  # fewer cannot reach each of ten folds
MIN_Z_TO_KEEP_APART = 4


def is_imbalanced(target: Target, rows: np.ndarray, weights: np.ndarray | None) -> bool:
    if target.parts:
        return any(is_imbalanced(part, rows, weights) for part in target.parts)
    sizes = target.class_sizes(rows, weights)
    return bool(sizes.any() and sizes.max() > IMBALANCE * sizes[sizes > 0].min())


def missing_target(context: CheckInput) -> CheckResult | None:
    target = context.target
    count = int((~target.known).sum())
    if not count:
        return None
    which = f"One of {target.name}" if len(target.columns) > 1 else target.name
    return CheckResult(
        Finding(
            "missing-target",
            target.columns,
            f"{counted(count, 'row')} without a target left out",
            f"{which} is blank or infinite in {count:,} of {len(target.known):,} rows.",
            "Those rows are left out: a missing target is never a class and is never filled in.",
            "If a blank has a meaning, write it out in the file.",
        )
    )


def rare_classes(context: CheckInput) -> CheckResult | None:
    target = context.target
    sizes = target.class_sizes(context.rows)
    rarest_first = np.argsort(sizes, kind="stable")
    rare = [code for code in rarest_first if sizes[code] < min(RARE_ROWS, sizes.max() / 2)]
    if not rare:
        return None
    counts = listed([f"{target.labels[code]} ({counted(sizes[code], 'row')})" for code in rare], most=10)
    return CheckResult(
        Finding(
            "rare-class",
            (target.name,),
            f"Rare {'class' if len(rare) == 1 else 'classes'}: {listed([target.labels[c] for c in rare])}",
            f"{target.name} has few rows of {counts}.",
            "No row is copied or dropped. Some folds lack these classes, so their scores are rough.",
            "Collect more of them, or merge them with another class in the file.",
        )
    )


def imbalanced_classes(context: CheckInput) -> CheckResult | None:
    target = context.target
    if target.parts or not is_imbalanced(target, context.rows, context.weights):
        return None
    sizes = target.class_sizes(context.rows, context.weights)
    unit = "rows" if context.weights is None else "weight"
    largest, smallest = sizes.argmax(), np.where(sizes > 0, sizes, sizes.max()).argmin()
    share = sizes / sizes.sum()
    return CheckResult(
        Finding(
            "imbalanced",
            (target.name,),
            f"Imbalanced classes: {target.labels[smallest]} is {100 * share[smallest]:.3g}% of the {unit}",
            f"{target.labels[largest]} has {share[largest]:.1%} of the {unit}, "
            "so always predicting it has that accuracy.",
            "Accuracy is not the default metric here, and the standard preset adds models that suit that.",
            "--metric accuracy ranks by it anyway.",
        )
    )


def wide_table(context: CheckInput) -> CheckResult | None:
    features, rows = len(context.table.features), len(context.rows)
    if features <= rows:
        return None
    return CheckResult(
        Finding(
            "wide-table",
            (),
            f"More columns ({features:,}) than rows ({rows:,})",
            f"{features:,} features for {rows:,} rows: some will match the target by chance.",
            "The standard preset adds sparse and shrunken models, and columns are selected inside each fold.",
            "--views select:20 tries fewer columns, and --features names your own.",
        )
    )


def with_blanks_as_labels(
    inputs: Sequence[Input], frame: pd.DataFrame, target: Target | None, rows: np.ndarray
) -> Iterator[Input]:
    """Merge a column's blanks with a label such as "NA", unless the target tells them apart.

    `pd.read_csv` reads both as missing, and then loses nothing.
    """
    for item in inputs:
        has_blank_level = item.kind == "category" and item.missing and item.levels > 1
        if has_blank_level and frame[item.source].dtype == "category":
            cells = frame[item.source]
            lost = [label for label in BLANK_TO_PANDAS if label in cells.cat.categories]
            if len(lost) == 1 and not (target and _differ(target, rows, cells.isna(), cells == lost[0])):
                item = replace(item, missing=False, blank=label_key(lost[0], item.cased))
        yield item


def _differ(target: Target, rows: np.ndarray, first: pd.Series, second: pd.Series) -> bool:
    """Return whether the target differs significantly between the rows of two masks."""
    one, other = (np.flatnonzero(chosen.to_numpy()[rows]) for chosen in (first, second))
    for part in target.parts or (target,):
        y = part.values[rows[np.append(one, other)]]
        columns = y[:, None] == np.unique(y) if part.labels else pd.Series(y).rank().to_numpy()[:, None]
        with np.errstate(all="ignore"):
            correlations = np.corrcoef(np.arange(len(y)) < len(one), columns.T)[0, 1:] if len(y) > 2 else 0
        if np.any(np.abs(correlations) * np.sqrt(len(y)) > MIN_Z_TO_KEEP_APART):
            return True
    return False
