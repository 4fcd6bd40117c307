"""Prediction intervals for rows that lack a value which the training rows nearly always had.

The out-of-fold errors cannot show how far off such a row is, so typical values are substituted.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from spotcheck.data.schema import Input, ancestry
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.reference import Reference
from spotcheck.explaining.background import ROWS, as_inputs
from spotcheck.explaining.response import Response
from spotcheck.explaining.sampling import mixed
from spotcheck.runtime.schema import ROWS_AT_ONCE

MAX_SHARE_IN_TRAINING = 0.1  # of rows with such a cell; beyond it, the out-of-fold errors allow for them
ERROR_QUANTILES = (np.arange(20) + 0.5) / 20
MIN_TEXTS = 10


def find_unknown_cells(
    card: ModelCard, reference: Reference, inputs: pd.DataFrame, read: Callable[[list[Input]], pd.DataFrame]
) -> pd.DataFrame:
    """Mark the missing values and new categories in the inputs that seldom had one in training.

    `read` makes other inputs of the same rows.
    """
    schema, marks = card.schema, {}
    if any(item.terms for item in schema.inputs):
        inputs = read([replace(item, terms=()) for item in schema.inputs])
    typical, missing = as_inputs(reference.background, schema), {c.name: c.missing for c in schema.columns}
    for item in schema.inputs:
        cells, vocabulary = inputs[item.name], reference.histograms.vocabularies.get(item.source)
        is_blank = cells == "" if item.kind == "text" else cells.isna()
        share = missing[item.source] / card.rows
        if item.terms:  # it is imputed well enough, unless its predictors are missing too
            is_blank &= inputs[[name for name, *_ in item.terms]].isna().any(axis=1)
        elif item.kind != "text" and schema.named("weight"):
            share = typical[item.name].isna().mean()
        marks[item.name] = is_blank & (share < MAX_SHARE_IN_TRAINING)
        if item.kind == "category" and vocabulary and vocabulary.mean < MAX_SHARE_IN_TRAINING:
            marks[item.name] |= cells.notna() & ~cells.isin(card.levels[item.name])
    return pd.DataFrame(marks)


@dataclass(frozen=True, eq=False)
class UnknownCells:
    """The inputs of a new table, with the mask of their unknown cells from `find_unknown_cells`."""

    card: ModelCard
    reference: Reference
    inputs: pd.DataFrame
    marks: pd.DataFrame

    def widths(self, response: Response, is_wanted: np.ndarray, level: float) -> np.ndarray:
        """Return the least half-width of the wanted rows' intervals, for each target.

        That is 0 for a row with no unknown cell, and NaN where there is no typical value to try.
        """
        marks, widths = self.marks.to_numpy(), np.zeros((len(self.inputs), len(self.card.targets)))
        rows = np.flatnonzero(is_wanted & marks.any(axis=1))
        for start in range(0, len(rows), ROWS_AT_ONCE // ROWS):
            batch = rows[start : start + ROWS_AT_ONCE // ROWS]
            repeated, donors = np.repeat(batch, ROWS), np.tile(np.arange(ROWS), len(batch))
            y_pred = response(self.inputs.take(batch))
            filled = response(mixed(self.inputs, repeated, self._typical, donors, ~marks[repeated]))
            shifts = filled.reshape(len(batch), ROWS, -1) - y_pred[:, None]
            for at, name in enumerate(self.card.targets):
                sizes = self.reference.intervals[name].widths(y_pred[:, at], ERROR_QUANTILES).T
                errors = shifts[:, :, at, None] + np.hstack([-sizes, sizes])[:, None]
                widths[batch, at] = np.quantile(np.abs(errors), level, axis=(1, 2))
        widths[is_wanted & marks[:, (self._typical == "").all().to_numpy()].any(axis=1)] = np.nan
        return widths

    @cached_property
    def _typical(self) -> pd.DataFrame:
        schema = self.card.schema
        typical = as_inputs(self.reference.background, schema)
        related = ancestry([item.name for item in schema.replayed], schema.derived)
        for item in schema.inputs:
            if item.kind == "text":  # a model keeps only the commonest words, so the new table's stands in
                texts, typical[item.name] = self.inputs[item.name][self.inputs[item.name] != ""], ""
                if len(texts) >= MIN_TEXTS:
                    typical[item.name] = texts.sample(ROWS, replace=True, random_state=0).to_numpy()
            elif item.kind == "number" and not item.part and (item.terms or item.source in related):
                typical[item.name] = np.sort(typical[item.name])  # since these columns move together
        return typical
