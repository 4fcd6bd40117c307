"""The columns of a table of predictions that give each row's main reasons."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.schema import Input
from spotcheck.data.values import as_text
from spotcheck.delivery.card import ModelCard
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.background import as_inputs
from spotcheck.explaining.response import Quantity, Response
from spotcheck.runtime.parsing.cells import Cells
from spotcheck.system.limits import usable_cores

MIN_ROWS_FOR_ETA = 50
BASE = "base value"  # the column of base values, if the rows do not share one
SIGNS = {"up": 1, "down": -1}
ROUNDING = 1e-9  # as a share of a row's largest effect
MAX_TEXT_SHOWN = 60


class ReasonsWanted(NamedTuple):
    """How many reasons to give, for which class or target, and in which direction."""

    number: int
    label: str | None = None
    toward: str | None = None  # a class, "up" or "down"

    def resolved(self, response: Response) -> tuple[str | None, int]:
        """Return the class or target to explain, and the sign that effects must have, or 0 for either."""
        label, toward, sign = self.label, self.toward, 0
        if toward is not None and any(each.label and toward in each.names for each in response.quantities):
            if label not in (None, toward):
                raise SpotcheckError("--toward and --class name different classes. Leave one out.")
            label, sign = toward, 1
        elif toward is not None and not (sign := SIGNS.get(toward.lower(), 0)):
            classes = (
                " a class, such as " + f"{response.quantities[-1].label!r}, or"
                if response.quantities[-1].label
                else ""
            )
            raise SpotcheckError(f"--toward takes{classes} up or down, not {toward!r}.")
        response.candidates(label)
        return label, sign


def reasons_table(
    card: ModelCard,
    parts: Sequence[tuple[Response, np.ndarray]],
    inputs: pd.DataFrame,
    written: Mapping[str, Cells],
    wanted: ReasonsWanted,
    tell: Callable[[str], None],
) -> tuple[pd.DataFrame, dict[Quantity, float]]:
    """Return a table of each row's largest Shapley values, and the base values.

    `written` has the cells of the columns that the new table holds itself.
    """
    from spotcheck.explaining.reasons import reasons_in_batches

    assert card.reference is not None
    began, total, (label, sign) = time.monotonic(), len(inputs), wanted.resolved(parts[0][0])
    background, features = as_inputs(card.reference.background, card.schema), card.schema.features
    firsts = {item.source: item for item in reversed(card.schema.inputs)}
    batches, done = [], 0
    for response, rows in parts:
        remaining = inputs[rows]
        for batch in reasons_in_batches(response, remaining, background, label, usable_cores()):
            own, remaining = remaining.iloc[: len(batch.base)], remaining.iloc[len(batch.base) :]
            largest, effects = _largest(batch.effects, wanted.number, sign)
            words = _words(
                response, own, [firsts[name] for name in features], batch.quantities, largest, effects
            )
            batches.append((batch.quantities, batch.base, largest, effects, words))
            done += len(largest)
            left = f", about {(time.monotonic() - began) * (total - done) / done:,.0f} s left"
            tell(f"Finding the reasons: {done:,} of {total:,} rows{left if done > MIN_ROWS_FOR_ETA else ''}")
    quantities, bases, largest, effects, values = map(np.concatenate, zip(*batches, strict=True))
    positions = np.concatenate([np.flatnonzero(rows) for _, rows in parts])
    for at in np.unique(largest[largest >= 0]):
        rows, places = np.nonzero((largest == at) & pd.isna(values))
        values[rows, places] = cells_as_text(firsts[features[at]], inputs, written)[positions[rows]]
    columns: dict[str, np.ndarray] = {}
    for at in range(largest.shape[1]):
        columns[f"reason({at + 1})"] = np.array([*features, None], object)[largest[:, at]]
        columns[f"value({at + 1})"], columns[f"effect({at + 1})"] = values[:, at], effects[:, at] + 0.0
    base_values = {
        parts[0][0].quantities[at]: float(bases[quantities == at][0]) for at in np.unique(quantities)
    }
    if len(parts) > 1 or not card.delivery.predicts_each_row:  # each fit, or step, has its own base value
        columns, base_values = {BASE: bases} | columns, {}
    return pd.DataFrame(columns, positions), base_values


def _largest(effects: np.ndarray, count: int, sign: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and sizes of each row's largest effects; -1 and NaN where too few have the sign."""
    sizes = sign * effects if sign else np.abs(effects)
    largest = np.argsort(-sizes, axis=1, kind="stable")[:, :count]
    chosen = np.take_along_axis(effects, largest, 1)
    is_kept = (sign * chosen > ROUNDING * np.abs(effects).max(axis=1, keepdims=True)) | (sign == 0)
    return np.where(is_kept, largest, -1), np.where(is_kept, chosen, np.nan)


def _words(
    response: Response,
    inputs: pd.DataFrame,
    items: Sequence[Input],
    quantities: np.ndarray,
    largest: np.ndarray,
    effects: np.ndarray,
) -> np.ndarray:
    """Return the deciding words wherever a reason is a text that has some, and elsewhere None."""
    from spotcheck.explaining.words import deciding_words

    found = np.full(largest.shape, None, object)
    for at in (at for at, item in enumerate(items) if item.kind == "text"):
        rows, places = np.nonzero(largest == at)
        words = deciding_words(
            response, inputs.iloc[rows], items[at].name, quantities[rows], effects[rows, places]
        )
        found[rows, places] = [", ".join(each) or None for each in words]
    return found


def cells_as_text(item: Input, inputs: pd.DataFrame, written: Mapping[str, Cells]) -> np.ndarray:
    """Return a column's cells as text: as the table has them, or else as they were computed."""
    if item.source in written:
        cells = pd.Series(written[item.source].as_written(), dtype=object)
    elif item.kind == "number":
        numbers = inputs[item.name] * item.scale + item.offset
        cells = as_text(pd.to_datetime(numbers, unit="D").dt.round("s") if item.part else numbers.round(6))
    else:
        cells = inputs[item.name]
    cut = [
        text if len(text) <= MAX_TEXT_SHOWN else text[:MAX_TEXT_SHOWN] + "…"
        for text in cells.astype(object).fillna("")
    ]
    return np.array([text or None for text in cut], object)
