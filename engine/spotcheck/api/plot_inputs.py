"""Gathering the models, predictions and refits of a run that a plot is computed from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from spotcheck.analysis.forecast import BAND_LEVEL
from spotcheck.analysis.plot_data import InspectedModel, PlotData, PlotRequest, TestedRows, class_code
from spotcheck.analysis.plots import Plot
from spotcheck.api.leaderboard import family_leaders, named_rows
from spotcheck.api.refit import Refit
from spotcheck.api.run import Run
from spotcheck.delivery.predict import Extras
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.store.results import HOLDOUT, Entry
from spotcheck.store.specs import HoldoutSpec, InspectSpec
from spotcheck.tasks.metric import LACKING, Prediction
from spotcheck.tasks.threshold import COST, OWN

MAX_MODELS = {"one": 1, "two": 2, "several": 8, "board": 26}


class FitsNeeded(SpotcheckError):
    """Raised when a plot needs fits that the run has not made. `wanted` holds their specs."""

    def __init__(self, wanted: Sequence[InspectSpec]) -> None:
        super().__init__("This needs new fits, which have not been made.")
        self.wanted = wanted


class PlotInputs:
    """A reader of the data for a run's plots, which caches recent predictions."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._predictions = lru_cache(maxsize=4)(run.predictions)  # a changed entry is a new cache key
        self._next_steps = lru_cache(maxsize=2)(self._forecast)

    def for_request(self, plot: Plot, request: PlotRequest) -> PlotData:
        """Return the data for one plot, or raise FitsNeeded."""
        board = self.run.leaderboard(request.metric)
        if request.on_holdout and not board.plan.holdout_rows:
            raise SpotcheckError("This run has no test set. A new run can hold one out (--holdout).")
        if request.on_holdout and not plot.supports_holdout:
            raise SpotcheckError(
                f"{plot.title} is for choosing a model, so it uses the folds and never the test set."
            )
        rows = rows_to_plot(plot, request, board)
        entries = self.run.entries(row.name for row in rows)
        models = [
            self._inspected_model(plot, request, entry, row) for entry, row in zip(entries, rows, strict=True)
        ]
        steps = self.run.steps() if plot.spec else []
        results = {repr(step.spec): step.result for step in steps if step.result}
        data = PlotData(
            request,
            board,
            self.run.rows,
            tuple(models),
            self.run.dataset,
            lambda spec: results.get(repr(spec)),
            self._next_steps,
        )
        if plot.spec:
            return _with_refits(plot, data)
        if request.on_holdout:
            _refuse_unfinished(models)
            if missing := [model for model in models if not model.entry.summary.holdout]:
                raise FitsNeeded([HoldoutSpec(model.name) for model in missing])
        return data

    def _forecast(self, name: str) -> pd.DataFrame:
        """Return a model's next steps, with an interval if its folds tested enough rows for one."""
        source = Refit(self.run, name)
        card = source.preview(with_reference=True).card
        levels = card.reference.intervals[card.target].levels if card.reference else []
        extras = Extras(interval=BAND_LEVEL if levels and levels[-1].level >= BAND_LEVEL else None)
        return card.delivery.predict(source, None, (), extras, False, lambda stage: None)[1].frame

    def _inspected_model(self, plot: Plot, request: PlotRequest, entry: Entry, row: Row) -> InspectedModel:
        if not plot.suits(entry.recipe):
            raise SpotcheckError(f"{entry.name} {plot.unsuited}.")
        model = InspectedModel(entry, row)
        uses_threshold = plot.describes_model and entry.status == "done" and self.run.goal(entry)[0] != OWN
        if plot.needs is None and not uses_threshold:
            return model
        positive_code = 1 if plot.name != "threshold" else class_code(self.run.plan, request.label)
        threshold = request.threshold if plot.name == "threshold" else None
        metric = self.run.metric(request.metric)
        if plot.name == "difference" and metric.needs == "values" and metric is not COST:
            threshold = OWN.kind  # its rows must add up to the leaderboard's scores
        stored = self.run.with_threshold(entry, threshold, positive_code, self._predictions(entry))
        goal, origin = self.run.goal(entry)
        is_in_force = stored.goal == goal and positive_code == 1
        origin_shown = origin if is_in_force else None
        model = replace(model, goal=stored.goal, threshold=stored.threshold, origin=origin_shown)
        tested = {split: self._tested_rows(split, fold) for split, fold in stored.folds.items()}
        holdout, folds = tested.pop(HOLDOUT, None), tuple(tested.values())
        if not folds:
            raise SpotcheckError(f"{entry.name} has no finished fold: {row.reason or 'it is ' + row.status}.")
        model = replace(model, folds=folds)
        if plot.needs and getattr(model.every.prediction, plot.needs) is None:
            raise SpotcheckError(
                f"There is no {plot.name} for {entry.name}: {LACKING[plot.needs]}."
                f" The model sigmoid({entry.recipe.family}) would give probabilities."
            )
        return replace(model, folds=(holdout,)) if request.on_holdout and holdout else model

    def _tested_rows(self, number: int, prediction: Prediction) -> TestedRows:
        rows = self.run.rows
        split = rows.holdout if number == HOLDOUT else rows.splits[number]
        assert split is not None
        y_true, weights = rows.target[split.test], rows.weights_of(split.test)
        return TestedRows(split.test, np.full(len(split.test), number), y_true, prediction, weights)


def rows_to_plot(plot: Plot, request: PlotRequest, board: Leaderboard) -> list[Row]:
    """Return the leaderboard's rows that a plot shows: those requested, completed by its defaults."""
    rows, max_models = named_rows(board, request.models), MAX_MODELS[plot.models]
    if plot.name == "future" and board.predictor and not request.models:
        rows = [board.predictor]
    if plot.models == "board" and not request.models:
        rows = family_leaders(board)[: min(request.top, max_models)]
    if plot.models == "two" and len(rows) == 1:
        rivals = (*family_leaders(board), *board.ranked)
        rows += [row for row in rivals if row.name != rows[0].name][:1]
    if len(rows) > max_models or (plot.models == "two" and len(rows) < 2):
        expected = {"one": "one model", "two": "two models"}.get(plot.models, f"up to {max_models} models")
        raise SpotcheckError(f"{plot.name} takes {expected}, not {len(rows)}.")
    return rows


def _with_refits(plot: Plot, data: PlotData) -> PlotData:
    assert plot.spec is not None
    _refuse_unfinished(data.models)
    wanted = [plot.spec(data, model) for model in data.models]
    if missing := [spec for spec in wanted if data.result_of(spec) is None]:
        raise FitsNeeded(missing)
    models = zip(data.models, map(data.result_of, wanted), strict=True)
    return replace(data, models=tuple(replace(model, refits=result) for model, result in models))


def _refuse_unfinished(models: Sequence[InspectedModel]) -> None:
    for model in models:
        if model.entry.status != "done":
            raise SpotcheckError(
                f"This needs a model that has finished every fold, and {model.name} has not"
                f" ({model.row.reason or model.row.status})."
            )
