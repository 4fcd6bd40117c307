"""The background of Shapley values: synthetic rows of typical values, with which a row is compared.

Each column is sampled at even quantiles and shuffled on its own, so a saved model can carry them without
carrying anyone's row.
"""

from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.schema import Schema
from spotcheck.explaining.common_words import typical_texts
from spotcheck.explaining.response import inputs_by_column

ROWS = 40
MAX_ROWS_READ = 20_000

Background = dict[str, list[Any]]  # by input, as JSON values


def typical_values(inputs: pd.DataFrame, schema: Schema, weights: np.ndarray) -> Background:
    """Return each input's weighted quantiles. A text keeps only words that cannot give a row away."""
    generator, kinds = np.random.default_rng(0), {item.name: item.kind for item in schema.inputs}
    quantiles, background = (np.arange(ROWS) + 0.5) * weights.sum() / ROWS, {}
    for names in inputs_by_column(schema).values():
        first = inputs[names[0]]
        keys = first.to_numpy() if kinds[names[0]] == "number" else pd.factorize(first)[0]
        order = np.argsort(keys, kind="stable")
        ranks = np.searchsorted(weights[order].cumsum()[:-1], quantiles, "right")
        chosen = generator.permutation(order[ranks])
        for name in names:
            is_text = kinds[name] == "text"
            cells = (
                typical_texts(inputs[name], ROWS, generator)
                if is_text
                else inputs[name].to_numpy()[chosen].tolist()
            )
            background[name] = [cell if cell == cell else None for cell in cells]
    return background


def as_inputs(background: Background, schema: Schema) -> pd.DataFrame:
    """Convert a stored background to a frame of the pipeline's inputs."""
    columns = {}
    for item in schema.inputs:
        cells = [np.nan if cell is None else cell for cell in background[item.name]]
        columns[item.name] = pd.Series(cells, dtype=float if item.kind == "number" else object)
    return pd.DataFrame(columns)
