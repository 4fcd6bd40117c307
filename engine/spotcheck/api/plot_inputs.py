"""Gathers from a run what one plot is drawn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from spotcheck.analysis.plot_data import (
    InspectedModel,
    PlotData,
    PlotRequest,
    TestedRows,
    class_code,
)
from spotcheck.analysis.plots import Plot
from spotcheck.api.leaderboard import family_leaders, named_rows
from spotcheck.api.run import Run
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.store.results import (
    HOLDOUT,
    Entry,
)
from spotcheck.store.specs import HoldoutSpec, InspectSpec
from spotcheck.tasks.metric import LACKING, Prediction
from spotcheck.tasks.threshold import COST, OWN

MAX_MODELS = {"one": 1, "two": 2, "several": 8, "board": 26}


class FitsNeeded(SpotcheckError):
    def __init__(self, wanted: Sequence[InspectSpec]) -> None:
        super().__init__("This needs new fits, which have not been made.")
        self.wanted = wanted


class PlotInputs:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._predictions = lru_cache(maxsize=4)(run.predictions)  # an entry that changes is a new one

    def for_request(self, plot: Plot, question: PlotRequest) -> PlotData:
        board = self.run.leaderboard(question.metric)
        if question.on_holdout and not board.plan.holdout_rows:
            raise SpotcheckError("This run has no test set. A new run can hold one out (--holdout).")
        if question.on_holdout and not plot.takes_holdout:
            raise SpotcheckError(
                f"{plot.title} is for choosing a model, so it uses the folds and never the test set."
            )
        rows = rows_to_plot(plot, question, board)
        entries = self.run.entries(row.name for row in rows)
        models = [self._model(plot, question, entry, row) for entry, row in zip(entries, rows, strict=True)]
        steps = self.run.steps() if plot.spec else []
        results = {repr(step.spec): step.result for step in steps if step.result}
        data = PlotData(
            question,
            board,
            self.run.rows,
            tuple(models),
            lambda names: self.run.dataset(names).frame,
            lambda spec: results.get(repr(spec)),
        )
        if plot.spec:
            return _with_refits(plot, data)
        if question.on_holdout:
            _refuse_unfinished(models)
            if lacking := [model for model in models if not model.entry.summary.holdout]:
                raise FitsNeeded([HoldoutSpec(model.name) for model in lacking])
        return data

    def _model(self, plot: Plot, question: PlotRequest, entry: Entry, row: Row) -> InspectedModel:
        if not plot.suits(entry.recipe):
            raise SpotcheckError(f"{entry.name} {plot.unsuited}.")
        model = InspectedModel(entry, row)
        is_decided = plot.describes_model and entry.status == "done" and self.run.goal(entry)[0] != OWN
        if plot.needs is None and not is_decided:
            return model
        code = 1 if plot.name != "threshold" else class_code(self.run.plan, question.label)
        typed = question.threshold if plot.name == "threshold" else None
        metric = self.run.metric(question.metric)
        if plot.name == "difference" and metric.needs == "values" and metric is not COST:
            typed = OWN.kind  # its rows must add up to the leaderboard's scores
        stored = self.run.with_threshold(entry, typed, code, self._predictions(entry))
        goal, origin = self.run.goal(entry)
        is_in_force = stored.goal == goal and code == 1
        model = replace(
            model, goal=stored.goal, threshold=stored.threshold, origin=origin if is_in_force else None
        )
        tested = {split: self._tested(split, fold) for split, fold in stored.folds.items()}
        holdout, folds = tested.pop(HOLDOUT, None), tuple(tested.values())
        if not folds:
            raise SpotcheckError(f"{entry.name} has no finished fold: {row.reason or 'it is ' + row.status}.")
        model = replace(model, folds=folds)
        if plot.needs and getattr(model.every.prediction, plot.needs) is None:
            raise SpotcheckError(
                f"There is no {plot.name} for {entry.name}: {LACKING[plot.needs]}."
                f" The model sigmoid({entry.recipe.family}) would give probabilities."
            )
        return replace(model, folds=(holdout,)) if question.on_holdout and holdout else model

    def _tested(self, number: int, prediction: Prediction) -> TestedRows:
        split = self.run.rows.holdout if number == HOLDOUT else self.run.rows.splits[number]
        assert split is not None
        return TestedRows(
            split.test,
            np.full(len(split.test), number),
            self.run.rows.target[split.test],
            prediction,
            self.run.rows.weights_of(split.test),
        )


def rows_to_plot(plot: Plot, question: PlotRequest, board: Leaderboard) -> list[Row]:
    rows, most = named_rows(board, question.models), MAX_MODELS[plot.models]
    if plot.models == "board" and not question.models:
        rows = family_leaders(board)[: min(question.top, most)]
    if plot.models == "two" and len(rows) == 1:
        rivals = (*family_leaders(board), *board.ranked)
        rows += [row for row in rivals if row.name != rows[0].name][:1]
    if len(rows) > most or (plot.models == "two" and len(rows) < 2):
        takes = {"one": "one model", "two": "two models"}.get(plot.models, f"up to {most} models")
        raise SpotcheckError(f"{plot.name} takes {takes}, not {len(rows)}.")
    return rows


def _with_refits(plot: Plot, data: PlotData) -> PlotData:
    assert plot.spec is not None
    _refuse_unfinished(data.models)
    wanted = [plot.spec(data, model) for model in data.models]
    if lacking := [spec for spec in wanted if data.result_of(spec) is None]:
        raise FitsNeeded(lacking)
    models = zip(data.models, map(data.result_of, wanted), strict=True)
    return replace(data, models=tuple(replace(model, refits=result) for model, result in models))


def _refuse_unfinished(models: Sequence[InspectedModel]) -> None:
    for model in models:
        if model.entry.status != "done":
            raise SpotcheckError(
                f"This needs a model that has finished every fold, and {model.name} has not"
                f" ({model.row.reason or model.row.status})."
            )
