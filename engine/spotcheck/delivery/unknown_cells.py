"""How far a prediction could be off because its row lacks a value that the training rows nearly always had.

The out-of-fold errors cannot show that, so it is measured by putting typical values in the gap.
"""

import numpy as np
import pandas as pd

from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.reference import Reference
from spotcheck.explaining.background import as_inputs
from spotcheck.explaining.response import Response
from spotcheck.explaining.sampling import mixed
from spotcheck.runtime.model import ROWS_AT_ONCE

MAX_SHARE_IN_TRAINING = 0.1  # of rows with such a cell; beyond it, the out-of-fold errors allow for them


def unknown_cells(card: ModelCard, reference: Reference, inputs: pd.DataFrame) -> pd.DataFrame:
    """Mark the missing values and new categories in the inputs that seldom had one in training."""
    missing, marks = {column.name: column.missing for column in card.schema.columns}, {}
    for item in card.schema.inputs:
        cells, vocabulary = inputs[item.name], reference.histograms.vocabularies.get(item.source)
        marks[item.name] = cells.isna() & (missing[item.source] < MAX_SHARE_IN_TRAINING * card.rows)
        if item.kind == "category" and vocabulary and vocabulary.mean < MAX_SHARE_IN_TRAINING:
            marks[item.name] |= cells.notna() & ~cells.isin(card.levels[item.name])
    return pd.DataFrame(marks)


def reach_of_unknown_cells(
    response: Response, reference: Reference, inputs: pd.DataFrame, is_unknown: np.ndarray, level: float
) -> np.ndarray:
    """Return, for each row and target, that quantile of how far typical values move the prediction."""
    typical = as_inputs(reference.background, response.schema)
    reach, rows = np.zeros((len(inputs), len(response.quantities))), np.flatnonzero(is_unknown.any(axis=1))
    for start in range(0, len(rows), at_once := ROWS_AT_ONCE // len(typical)):
        batch = rows[start : start + at_once]
        own, donors = np.repeat(batch, len(typical)), np.tile(np.arange(len(typical)), len(batch))
        filled = response(mixed(inputs, own, typical, donors, ~is_unknown[own]))
        changes = filled.reshape(len(batch), len(typical), -1) - response(inputs.take(batch))[:, None]
        reach[batch] = np.quantile(np.abs(changes), level, axis=1, method="higher")
    return reach
