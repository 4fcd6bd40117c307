"""Checks for numeric columns that are linear functions of one another.

A linear model may give such columns huge weights that cancel out. They no longer do once the median stands
in for a missing value in one of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.data.findings import sentences
from spotcheck.data.schema import Column, Input
from spotcheck.planning.checks.table import AuditedTable, CheckInput, CheckResult
from spotcheck.planning.names import typed
from spotcheck.runtime.words import listed

MIN_ROWS, MAX_ROWS = 20, 1000
COLUMNS_AT_ONCE = 200  # a wider table is searched in blocks of neighbouring columns
MIN_DISTINCT = 3
MIN_CORRELATION_OF_COPIES = 0.999
MAX_Z_OF_ROUNDING = 4  # of its correlation with the target
MAX_DECIMALS = 25
MIN_R2_TO_FILL = 0.9
MAX_MISSING_TO_FILL = 4  # from more, a model learns what a missing value means
MAX_TERMS = 10
MIN_GAIN = 0.1  # of the variance that is left, for one more term


def repeated_columns(context: CheckInput) -> CheckResult | None:
    """Exclude numeric columns that repeat another in a different unit."""
    if context.only_trees:  # repeats cannot mislead trees, whose scores then match scikit-learn's
        return None
    table, rows = context.table, context.table.sample(context.rows, MAX_ROWS)
    columns = [c for c in table.features if c.kind == "number" == c.stored and c.distinct >= MIN_DISTINCT]
    facts: dict[str, str] = {}
    for block in _blocks(columns):
        block = sorted(block, key=lambda column: column.missing)  # the fullest is kept
        values = table.numbers(block, rows)
        correlations = pd.DataFrame(_standardized(values)).corr(min_periods=MIN_ROWS).to_numpy()
        for first, second in np.argwhere(np.triu(np.abs(correlations) >= MIN_CORRELATION_OF_COPIES, 1)):
            kept, name = block[first].name, block[second].name
            is_wanted = name in table.choices.keep or name == context.resampling.time or name in table.derived
            adds_rows = (table.frame[kept].isna() & table.frame[name].notna()).any()
            if is_wanted or adds_rows or kept in facts:
                continue
            if _is_conversion(values[:, first], values[:, second], context.target.values[rows]):
                facts.setdefault(name, f"repeats {kept}, apart from its unit and rounding")
    if not facts:
        return None
    finding = Finding(
        "repeated-column",
        tuple(facts),
        f"Excluded as a repeat of another column: {listed(list(facts))}",
        sentences(facts),
        "It is excluded: it adds nothing, and a missing value in either would mislead a linear model.",
        f"To use it anyway: {typed('--keep', *facts)}.",
    )
    return CheckResult(finding, tuple(facts), "repeats another column")


def _is_conversion(x: np.ndarray, y: np.ndarray, target: np.ndarray) -> bool:
    """Return whether y is linear in x but for rounding, with residuals unrelated to the target."""
    both = ~np.isnan(x + y)
    x, y, target = x[both], y[both], target[both].reshape(both.sum(), -1).astype(float)
    slope = np.cov(x, y, ddof=0)[0, 1] / x.var()
    residuals = y - y.mean() - slope * (x - x.mean())
    if np.abs(residuals).max() <= 1e-7 * y.std():
        return True
    # In the same unit, two columns that differ a little are two measurements, such as a bid and an ask.
    is_same_unit = abs(abs(slope) - 1) < 0.01
    if is_same_unit or np.abs(residuals).max() > 0.6 * (abs(slope) * _last_digit(x) + _last_digit(y)):
        return False
    with np.errstate(all="ignore"):
        z = np.abs(np.corrcoef(residuals, target.T)[0, 1:]) * np.sqrt(len(residuals))
        return not (z > MAX_Z_OF_ROUNDING).any()


def _last_digit(values: np.ndarray) -> float:
    steps = (10.0**-decimals for decimals in range(MAX_DECIMALS))
    return next((s for s in steps if np.allclose(values / s, np.round(values / s), rtol=1e-12, atol=0)), 0.0)


def with_fills(inputs: Sequence[Input], table: AuditedTable, rows: np.ndarray) -> tuple[Input, ...]:
    """Give a linear imputation to each number that is rarely missing and that others nearly determine."""
    numbers = (table.columns[item.source] for item in inputs if item.kind == "number" and not item.part)
    columns = [c for c in numbers if c.stored == "number" and c.missing <= MAX_MISSING_TO_FILL]
    rows, fills = table.sample(rows, MAX_ROWS), {}
    for block in _blocks(columns):
        values = table.numbers(block, rows)
        values = values[~np.isnan(values).any(axis=1)]
        if len(values) < MIN_ROWS:
            continue
        standard, medians, stds = np.nan_to_num(_standardized(values)), np.median(values, 0), values.std(0)
        correlations = standard.T @ standard / len(values)
        for at in _nearly_determined(correlations, len(values)):
            if terms := _select_terms(correlations, at, len(values)):
                coefficients = np.linalg.lstsq(standard[:, terms], standard[:, at])[0]
                weights = coefficients * stds[at] / stds[terms]
                intercept = float((values[:, at] - (values[:, terms] - medians[terms]) @ weights).mean())
                names = [block[term].name for term in terms]
                parts = tuple(zip(names, weights.tolist(), medians[terms].tolist(), strict=True))
                fills[block[at].name] = {"intercept": intercept, "terms": parts, "missing": False}
    return tuple(replace(item, **fills.get(item.name, {})) for item in inputs)  # type: ignore[arg-type]


def _nearly_determined(correlations: np.ndarray, rows: int) -> np.ndarray:
    """Return the positions of the columns that the others nearly determine.

    With too few rows to fit each column from all the others, only a close neighbour counts.
    """
    identity = np.eye(len(correlations))
    if rows < 2 * len(correlations):
        return np.flatnonzero(np.abs(correlations - identity * correlations).max(axis=0) >= MIN_R2_TO_FILL)
    unexplained = 1 / np.diag(np.linalg.inv(correlations + 1e-9 * identity))
    return np.flatnonzero((unexplained <= 1 - MIN_R2_TO_FILL) & (np.diag(correlations) > 0))


def _select_terms(correlations: np.ndarray, at: int, rows: int) -> list[int]:
    """Choose the columns that explain one by forward selection, or none if they explain too little."""
    residual = correlations
    terms: list[int] = []
    while len(terms) < min(MAX_TERMS, rows // 5) and residual[at, at] > 1e-9:
        variances = np.diag(residual)
        gains = np.where(variances > 1e-9, residual[at] ** 2 / np.maximum(variances, 1e-9), 0)
        gains[at] = 0
        if gains[best := int(gains.argmax())] < MIN_GAIN * residual[at, at]:
            break
        residual = residual - np.outer(residual[best], residual[best]) / variances[best]
        terms.append(best)
    return terms if residual[at, at] * rows / (rows - 2 * len(terms)) <= 1 - MIN_R2_TO_FILL else []


def _blocks(columns: list[Column]) -> Iterator[list[Column]]:
    for start in range(0, len(columns) - 1, COLUMNS_AT_ONCE):
        yield columns[start : start + COLUMNS_AT_ONCE]


def _standardized(values: np.ndarray) -> np.ndarray:
    frame = pd.DataFrame(values)
    return ((frame - frame.mean()) / frame.std(ddof=0).where(frame.min() < frame.max())).to_numpy()
