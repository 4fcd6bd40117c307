"""Reading the targets, weights and groups of a new table, which an evaluation needs besides the inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spotcheck.data.derive import evaluate_limited
from spotcheck.data.reading.convert import reraise_unreadable
from spotcheck.data.reading.table import FileTable
from spotcheck.data.schema import Input
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.drift import compared_inputs
from spotcheck.delivery.table_schema import table_filter, table_schema
from spotcheck.errors import SpotcheckError
from spotcheck.runtime.inner_folds import singletons_for_missing
from spotcheck.runtime.parsing.labels import cased_labels, match_labels
from spotcheck.runtime.words import counted, examples


@dataclass(frozen=True, eq=False)
class LaterRows:
    """The rows on which a model is evaluated. Each array has an entry for every row of the table."""

    features: pd.DataFrame  # as drift compares them
    is_kept: np.ndarray  # the rows that meet the run's --where
    y_true: np.ndarray | None  # a column for each target or tag, with NaN where it is not known
    weights: np.ndarray
    groups: np.ndarray | None
    notes: list[str]


def columns_as_written(card: ModelCard) -> list[str]:
    """Return the class, group and fold columns, which are no features and must not be read as numbers."""
    return [*card.schema.labels, *card.schema.named("group"), *card.schema.named("fold")]


def read_later_rows(card: ModelCard, table: FileTable) -> LaterRows:
    """Read a table's features, targets, weights and groups, and apply the run's filter."""
    notes: list[str] = []
    inputs = _read(card.with_inputs(compared_inputs(card.schema)), table)
    assert inputs is not None
    is_kept, y_true = _filter_mask(card, table, notes), _targets(card, table, notes)
    weights = np.ones(table.rows)
    if y_true is not None:
        weights = _weights(card, table, is_kept & ~np.isnan(y_true).any(axis=1), notes)
    rule = card.resampling
    group = (rule.fold_column or (rule.group if rule.grouped else None)) if rule else None
    ids = _read(card.with_inputs([Input(group, "category", group)]), table) if group else None
    groups = None if ids is None else singletons_for_missing(pd.factorize(ids.iloc[:, 0])[0])
    return LaterRows(inputs, is_kept, y_true, weights, groups, notes)


def _read(card: ModelCard, table: FileTable, notes: list[str] | None = None) -> pd.DataFrame | None:
    """Read the card's inputs, or return None if the table lacks one of their columns."""
    if not set(card.schema.needed) <= set(table.columns):
        return None
    with reraise_unreadable():
        frame, differences = table_schema(card).read(table, evaluate_limited)
    if notes is not None:
        notes += differences
    return frame


def _filter_mask(card: ModelCard, table: FileTable, notes: list[str]) -> np.ndarray:
    with reraise_unreadable():
        met = where.evaluate(table, evaluate_limited) if (where := table_filter(card)) else None
    if met is None:
        if card.schema.where:
            notes.append(f"Every row counts, though {card.model} learnt only where {card.schema.where}.")
        return np.ones(table.rows, bool)
    is_kept = met == 1
    if not is_kept.any():
        raise SpotcheckError(
            f"{card.model} learnt where {card.schema.where}, which no row of {table.name} meets."
        )
    if left_out := int((~is_kept).sum()):
        notes.append(f"The run's filter, {card.schema.where}, leaves out {counted(left_out, 'row')}.")
    return is_kept


def _targets(card: ModelCard, table: FileTable, notes: list[str]) -> np.ndarray | None:
    """Return the targets as numbers or codes, or None if no row has them all."""
    schema = card.schema
    inputs = [
        Input(name, "category", name, cased=cased_labels(schema.labels[name]))
        if name in schema.labels
        else Input(name, "text" if schema.tags else "number", name)
        for name in card.targets
    ]
    reading_notes: list[str] = []
    cells = _read(card.with_inputs(inputs), table, reading_notes) if inputs else None
    present = [name for name in card.targets if name in table.columns]
    if cells is not None and not schema.tags:
        present = [name for name in card.targets if cells[name].notna().any()]
    if present and (absent := [name for name in card.targets if name not in present]):
        raise SpotcheckError(
            f"{table.name} has values of {present[0]!r} but none of {absent[0]!r}. A score needs all."
        )
    if cells is None:
        return None
    if schema.tags:
        tags, separator = schema.tags, schema.separator
        row_tags = [match_labels(cell.split(separator), tags) if cell else None for cell in cells.iloc[:, 0]]
        y_true = np.array(
            [[np.nan if row is None else tag in row for tag in tags] for row in row_tags], float
        )
    else:
        columns = [_codes(card, cells[n], notes) if n in schema.labels else cells[n] for n in card.targets]
        y_true = np.column_stack(columns)
    if np.isnan(y_true).any(axis=1).all():
        return None
    notes += reading_notes
    return y_true


def _codes(card: ModelCard, cells: pd.Series, notes: list[str]) -> np.ndarray:
    """Encode a column of classes.

    In a multiclass target, a new class counts as one that the model misses. In a binary target it is more
    likely a typing error, so its rows are not scored.
    """
    labels = card.schema.labels[str(cells.name)]
    inverse, words = pd.factorize(cells)
    matched = match_labels(words.tolist(), labels)
    new = len(labels) if len(labels) > 2 else np.nan
    codes = np.array([*(new if label is None else labels.index(label) for label in matched), np.nan], float)
    if unknown := [word for word, label in zip(words, matched, strict=True) if label is None]:
        rows = int(cells.isin(unknown).sum())
        if rows > cells.count() / 2 or (len(labels) == 2 and not set(labels) <= set(matched)):
            raise SpotcheckError(
                f"{cells.name!r} holds {examples(unknown)}, but the model's classes are "
                f"{examples(list(labels))}. Write the classes as the training table did."
            )
        treated = "count as mistakes" if len(labels) > 2 else "are not scored"
        notes.append(
            f"{cells.name!r} has a new class in {counted(rows, 'row')} ({examples(unknown)}). "
            f"Such rows {treated}."
        )
    return codes[inverse]


def _weights(card: ModelCard, table: FileTable, is_scored: np.ndarray, notes: list[str]) -> np.ndarray:
    weights = np.ones(table.rows)
    for name in card.schema.named("weight"):
        cells = _read(card.with_inputs([Input(name, "number", name)]), table)
        given = np.full(table.rows, np.nan) if cells is None else cells[name].to_numpy()
        weights[is_scored] = checked_weights(given[is_scored], name, table.name, notes)
    return weights


def checked_weights(given: np.ndarray, name: str, table: str, notes: list[str]) -> np.ndarray:
    """Validate a column of sample weights. If it is entirely blank, add a note and return equal weights."""
    if len(given) and np.isnan(given).all():
        notes.append(f"{table} lacks {name!r}, by which the run weighted its rows. All count the same.")
        return np.ones(len(given))
    if not (given >= 0).all():
        raise SpotcheckError(
            f"In {table}, {name!r} has a missing or negative weight. Every row needs a weight of 0 or more."
        )
    if len(given) and not given.any():
        raise SpotcheckError(f"In {table}, the weight {name!r} is 0 in every row, so nothing can be scored.")
    return given
