"""The table of a forecast, and its check against later rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from spotcheck.data.derive import evaluate_limited
from spotcheck.data.reading.convert import refusing
from spotcheck.data.reading.table import FileTable
from spotcheck.delivery.evaluate import Evaluation, ScoredRows, compare_with_expected
from spotcheck.delivery.final_model import FinalModel
from spotcheck.delivery.later_rows import checked_weights, condition_of
from spotcheck.delivery.predict import (
    Extras,
    PredictionTable,
    check_extras,
    explaining_model_errors,
    reasons_table,
)
from spotcheck.errors import SpotcheckError
from spotcheck.tasks.metric import Prediction

if TYPE_CHECKING:
    from spotcheck.runtime.forecaster import Cases


def next_steps(model: FinalModel, table: FileTable | None, extras: Extras) -> "tuple[Cases, list[str]]":
    """Needs no fitted model, so that a mistake is refused before the fit."""
    check_extras(model, extras)
    with refusing():
        cases, notes = model.forecaster.next_steps(
            table and _filtered(model, table, keeps_blank=True), evaluate_limited
        )
    return cases, [*(table.notes if table else ()), *notes]


def _filtered(model: FinalModel, table: FileTable, keeps_blank: bool) -> FileTable:
    """As the history was, by the run's --where. A row to come may be blank in the columns that this reads."""
    if (met := condition_of(model.card, table)) is None:
        return table
    if not len(rows := np.flatnonzero(met != 0 if keeps_blank else met == 1)):
        raise SpotcheckError(f"No row of {table.name} meets the run's filter, {model.card.schema.where}.")
    return replace(table, columns={name: cells.take(rows) for name, cells in table.columns.items()})


def forecast_table(
    model: FinalModel, cases: "Cases", extras: Extras, tell: Callable[[str], None]
) -> PredictionTable:
    card = model.card
    with explaining_model_errors(card, "its forecast"):
        frame = model.forecaster.forecasts(cases)
        if extras.interval and card.reference:
            intervals, y_pred = card.reference.intervals[card.target], frame[card.target].to_numpy()
            ends = intervals.around(y_pred, extras.interval, cases.ahead, cases.noise)
            frame[f"low({card.target})"], frame[f"high({card.target})"] = ends
        if extras.reasons:
            parts = [(replace(model.response, anchors=cases.anchors), np.ones(len(frame), bool))]
            frame = pd.concat([frame, reasons_table(card, parts, cases.inputs, extras, tell)[0]], axis=1)
    return PredictionTable(frame, (), {})


def later_steps(model: FinalModel, table: FileTable) -> "tuple[Cases, list[str]]":
    with refusing():
        cases, notes = model.forecaster.later_rows(
            _filtered(model, table, keeps_blank=False), evaluate_limited
        )
    return cases, [*table.notes, *notes]


def evaluate_forecasts(model: FinalModel, cases: "Cases", name: str) -> Evaluation:
    """A series that is new to the model counts once it has some history."""
    card, known = model.card, np.flatnonzero(cases.anchors.history > 0)
    found = Evaluation(
        card, name, len(cases.rows), why_no_verdict=f"No series of {name} has a history to forecast from."
    )
    if not len(known):
        return found
    with explaining_model_errors(card, name):
        y_pred = model.forecaster.forecasts(cases)[card.target].to_numpy()[known]
    y_true, weights = cases.rows[card.target].to_numpy()[known], np.ones(len(known))
    notes: list[str] = []
    for column in card.schema.named("weight"):
        weights = checked_weights(cases.rows[column].to_numpy(float)[known], column, name, notes)
    scored = ScoredRows(card, y_true, Prediction(y_pred), weights, None, cases.naive_errors[known])
    return replace(compare_with_expected(found, scored), notes=tuple(notes))
