"""The delivery of a forecast: its next steps, its intervals, and its check against later rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.catalog.recipe import BASELINES
from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import evaluate_limited
from spotcheck.data.reading.convert import reraise_unreadable
from spotcheck.data.reading.table import FileTable
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.evaluate import Evaluation, ScoredRows, compare_with_expected
from spotcheck.delivery.final_model import FinalModel, ModelSource, ProgressCallback
from spotcheck.delivery.later_rows import checked_weights
from spotcheck.delivery.predict import (
    Extras,
    PredictionTable,
    check_extras,
    wrap_model_errors,
)
from spotcheck.delivery.reasons import reasons_table
from spotcheck.delivery.reference import Reference, expectation_of, intervals_from
from spotcheck.delivery.table_schema import table_schema
from spotcheck.delivery.tables import TableDelivery
from spotcheck.errors import SpotcheckError
from spotcheck.fitting.fit import TrainSet
from spotcheck.planning.lagged import history_frame
from spotcheck.ranking.bootstrap import join_folds
from spotcheck.ranking.reader import RunReader
from spotcheck.resampling.resampling import Rows
from spotcheck.runtime.features.derive import ancestry
from spotcheck.runtime.features.history import Forecast, recent_history
from spotcheck.runtime.forecaster import ForecastSchema, ForecastScript, Samples, TableForecaster
from spotcheck.runtime.targets import Anchors
from spotcheck.store.results import Entry
from spotcheck.tasks.forecasting import NAIVE_ERRORS, STEP_AHEAD
from spotcheck.tasks.metric import Prediction

ROWS_TO_CALIBRATE = 600  # the latest folds are used for intervals, until they have so many


class ForecastDelivery(TableDelivery):
    """The delivery of a model that carries the history of its series, and writes their next steps."""

    predicts_each_row = False
    script_usage = "[NEWER.csv] FORECAST.csv [--train TRAINING.csv]"
    script_predict = "def predict(model, newer=None):\n    return model.predict(newer)"

    def complete_card(self, card: ModelCard, dataset: Dataset, train: TrainSet) -> ModelCard:
        history = recent_history(history_frame(dataset, _forecast(card)), _forecast(card))
        # The range of a sum says nothing about the rows of a newer log.
        spans = {} if _forecast(card).rules.combine else card.spans
        return replace(card, rows=len(train.split.train), history=history, spans=spans)

    def complete_reference(
        self, reference: Reference, run: RunReader, entry: Entry, threshold: str | None
    ) -> Reference:
        rows, folds, [target] = run.rows, run.with_threshold(entry).folds, run.plan.targets
        assert rows.anchors
        # Early folds have little history and err more. A constant series says nothing of the others' errors.
        later = np.cumsum([len(split.test) for split in rows.splits[::-1]])
        first = len(rows.tested) - later[np.searchsorted(later[:-1], ROWS_TO_CALIBRATE)]
        is_used = (np.arange(len(rows.tested)) >= first) & (rows.anchors.scale[rows.tested] > 0)
        tested, y_pred = rows.tested[is_used], join_folds(folds, rows).values[is_used]
        steps, growth = rows.by_row[STEP_AHEAD][tested], _error_growth(rows, rows.anchors)
        errors = (rows.target[tested] - y_pred) / (rows.anchors.scale[tested] * steps**growth)
        intervals = {target: intervals_from(run, target, tested, errors, steps, growth)}
        return replace(reference, intervals=intervals, expectation=expectation_of(run, entry, folds, True))

    def schema(self, card: ModelCard) -> ForecastSchema:
        family, forecast = card.recipe["family"], _forecast(card)
        fields: dict[str, Any] = {
            "forecast": forecast,
            "baseline": family if family in BASELINES else "",
            "history": card.history,
        }
        return ForecastSchema(**vars(table_schema(card, forecast.types)) | fields)

    def estimator_class(self, card: ModelCard) -> Any:
        return TableForecaster

    def script(self, card: ModelCard, **settings: Any) -> ForecastScript:
        return ForecastScript(self.schema(replace(card, history=None)), **settings)

    def script_rows(self, card: ModelCard, dataset: Dataset, train: TrainSet) -> np.ndarray:
        return history_frame(dataset, _forecast(card)).index.to_numpy()

    def required_columns(self, card: ModelCard) -> Sequence[str]:
        timeline = _forecast(card).timeline
        times = [] if _forecast(card).rules.is_wide else [timeline.time]
        keys = ancestry([*times, *timeline.series], card.schema.derived)
        return [name for name in card.schema.needed if name in keys]

    def predict(
        self,
        source: ModelSource,
        table: FileTable | None,
        ids: Sequence[str],
        extras: Extras,
        as_written: bool,
        tell: ProgressCallback,
    ) -> tuple[ModelCard, PredictionTable]:
        if ids:
            raise SpotcheckError(
                "A forecast's rows are named by their series and time, so it copies no column (--id)."
            )
        check_extras(model := source.preview(extras.needs_reference), extras)
        with reraise_unreadable():
            samples, notes = _forecaster(model).next_steps(table, evaluate_limited)
        frame = _forecast_table(model := source.fit(tell), samples, extras, tell)
        warnings = (*source.notes, *(table.notes if table else ()), *notes)
        return model.card, PredictionTable(frame, warnings, {})

    def evaluate(self, source: ModelSource, table: FileTable, tell: ProgressCallback) -> Evaluation:
        with reraise_unreadable():
            forecaster = _forecaster(source.preview(with_reference=True))
            samples, notes = forecaster.later_rows(table, evaluate_limited)
        evaluation = _evaluate(source.fit(tell), samples, table.name)
        return replace(evaluation, notes=(*source.notes, *evaluation.notes, *table.notes, *notes))


def _forecast(card: ModelCard) -> Forecast:
    assert card.schema.forecast
    return card.schema.forecast


def _forecaster(model: FinalModel) -> TableForecaster:
    assert isinstance(model.estimator, TableForecaster)
    return model.estimator


def _error_growth(rows: Rows, anchors: Anchors) -> float:
    """Return the power of the step with which errors grow. All rows count, since a few folds show little."""
    known = rows.outside_holdout[anchors.history[rows.outside_holdout] > 0]
    errors = pd.Series(np.abs(anchors.take(known).encode(rows.target[known])))
    if len(sizes := errors.groupby(rows.by_row[STEP_AHEAD][known]).mean()) < 2:
        return 0.0
    return float(np.clip(np.polyfit(np.log(sizes.index), np.log(sizes + 1e-9), 1)[0], 0, 1))


def _forecast_table(
    model: FinalModel, samples: Samples, extras: Extras, tell: ProgressCallback
) -> pd.DataFrame:
    card = model.card
    with wrap_model_errors(card, "the next steps"):
        frame = _forecaster(model).forecasts(samples)
        if extras.interval and card.reference:
            intervals, y_pred = card.reference.intervals[card.target], frame[card.target].to_numpy()
            ends = intervals.around(y_pred, extras.interval, samples.ahead, samples.noise)
            frame[f"low({card.target})"], frame[f"high({card.target})"] = ends
        if extras.reasons:
            parts = [(replace(model.response, encoding=samples.anchors), np.ones(len(frame), bool))]
            reasons = reasons_table(card, parts, samples.inputs, {}, extras.reasons, tell)[0]
            frame = pd.concat([frame, reasons], axis=1)
    return frame


def _evaluate(model: FinalModel, samples: Samples, name: str) -> Evaluation:
    """Score the forecasts of later rows. A new series counts once it has some history."""
    card, known = model.card, np.flatnonzero(samples.anchors.history > 0)
    why_no_verdict = f"No series of {name} has a history to forecast from."
    evaluation = Evaluation(card, name, len(samples.rows), why_no_verdict=why_no_verdict)
    if not len(known):
        return evaluation
    with wrap_model_errors(card, f"the rows of {name}"):
        y_pred = _forecaster(model).forecasts(samples)[card.target].to_numpy()[known]
    y_true, weights = samples.rows[card.target].to_numpy()[known], np.ones(len(known))
    notes: list[str] = []
    for column in card.schema.named("weight"):
        weights = checked_weights(samples.rows[column].to_numpy(float)[known], column, name, notes)
    by_row = {name: errors[known] for name, errors in zip(NAIVE_ERRORS, samples.naive_errors, strict=True)}
    scored = ScoredRows(card, y_true, Prediction(y_pred), weights, None, by_row)
    return replace(compare_with_expected(evaluation, scored), notes=tuple(notes))
