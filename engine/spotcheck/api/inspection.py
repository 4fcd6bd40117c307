"""Looking into a run's models: the one way, for the app, `inspect` and the report."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.analysis.comparing import family_leaders
from spotcheck.analysis.errors import usual_group_columns
from spotcheck.analysis.listing import all_predictions, as_frame
from spotcheck.analysis.plot_data import (
    InspectedModel,
    Numbers,
    PlotData,
    PlotRequest,
    TestedRows,
    as_json,
    class_code,
)
from spotcheck.analysis.plots import PLOTS, Plot, plot_named, plots_by_question, plots_of
from spotcheck.analysis.summary import key_metrics
from spotcheck.api.extra_fits import ExtraFits
from spotcheck.api.run import Run
from spotcheck.catalog.recipe import Recipe
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.ranking.leaderboard import Leaderboard, Progress, Row
from spotcheck.ranking.rank import CONFIDENCE
from spotcheck.store.opening import open_file
from spotcheck.store.requests import CountLook, SetValues, apply_edit
from spotcheck.store.results import (
    HOLDOUT,
    Entry,
    kept_goal,
    kept_number,
    read_looks,
)
from spotcheck.store.specs import HoldoutSpec, InspectSpec
from spotcheck.tasks.metric import LACKING, Prediction
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import COST, OWN, Threshold, parse_threshold

__all__ = [
    "CONFIDENCE",
    "PLOTS",
    "FitsNeeded",
    "Inspection",
    "Numbers",
    "Plot",
    "PlotRequest",
    "PlotResult",
    "key_metrics",
    "named_rows",
    "plot_named",
    "plots_by_question",
    "plots_of",
    "with_own_settings",
]

OVERVIEW_PARTS = (
    "forecast",
    "horizon",
    "confusion",
    "residuals",
    "targets",
    "stability",
    "clusters",
    "map",
    "importance",
    "effect",
    "roc",
    "precision-recall",
)
SETTINGS = {"label", "by", "row", "series", "param", "threshold", "cell"}
MAX_GROUP_COLUMNS, MAX_GROUPED_CELLS = 18, 500_000
QUICK_SECONDS = 20  # of fitting and predicting, for which an overview does not ask first
MAX_MODELS = {"one": 1, "two": 2, "several": 8, "board": 26}


@dataclass(frozen=True)
class PlotResult:
    plot: Plot
    question: PlotRequest
    numbers: Numbers  # plain JSON values
    board: Leaderboard
    parts: dict[str, "PlotResult"] = field(default_factory=dict)  # of a page, by plot or by column
    wanted: dict[str, InspectSpec] = field(default_factory=dict)  # the new fits that its parts lack

    @property
    def rows(self) -> list[Row]:
        by_name = {row.name: row for row in self.board.rows}
        return [by_name[name] for name in self.numbers["models"]]

    @property
    def can_keep_threshold(self) -> bool:
        return self.numbers["class"] == self.board.plan.positive

    @property
    def titles(self) -> dict[str, str]:
        """Of its models, by name. They are in full only where that tells them apart."""
        rows = self.rows
        titles = [row.title for row in rows]
        return {row.name: row.title if titles.count(row.title) == 1 else row.full_title for row in rows}


class Inspection:
    """Its methods raise FitsNeeded where the run lacks the fits that a question needs."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._predictions = lru_cache(maxsize=4)(run.predictions)  # an entry that changes is a new one

    def answer(self, question: PlotRequest) -> PlotResult:
        plot = plot_named(question.plot, self.run.plan)
        data = self._plot_data(plot, question)
        numbers = _about(data) | plot.numbers(data)
        return PlotResult(plot, question, as_json(numbers | {"looks": self._count_look(data)}), data.board)

    def answer_with_fits(
        self, question: PlotRequest, watch: Callable[[Progress], None] = lambda progress: None
    ) -> PlotResult:
        """Makes any new fits first, and tells `watch` of their progress."""
        try:
            return self.answer(question)
        except FitsNeeded as needed:
            ExtraFits(self.run, needed.wanted).wait(watch)
        return self.answer(question)

    def page(self, question: PlotRequest, answer: PlotResult | None = None) -> PlotResult:
        """As `answer`, with the parts that fill a page and need no new fit: an overview's plots, the
        effects beside importance and reasons, or the score by several columns where none is named."""
        answer, plan = answer or self.answer(question), self.run.plan
        parts: dict[str, PlotRequest] = {}
        if question.plot == "summary":
            parts = {name: replace(question, plot=name, top=1) for name in OVERVIEW_PARTS}
        elif question.plot in ("importance", "reasons") and len(answer.rows) == 1:
            parts = {"effect": replace(question, plot="effect", row=None)}
        elif question.plot == "groups" and not (question.by or question.on_holdout):
            columns = usual_group_columns(plan)[: min(MAX_GROUP_COLUMNS, MAX_GROUPED_CELLS // plan.rows)]
            parts = {name: replace(question, by=name) for name in columns}
        for name, asked in parts.items():
            try:
                plot = plot_named(asked.plot, plan)
                data = self._plot_data(plot, asked)
                answer.parts[name] = PlotResult(
                    plot, asked, as_json(_about(data) | plot.numbers(data)), data.board
                )
            except FitsNeeded as needed:
                answer.wanted.update({repr(spec): spec for spec in needed.wanted})
            except SpotcheckError:  # it has no meaning for this task or model
                pass
        return answer

    def overview_fits(self, answer: PlotResult) -> tuple[list[InspectSpec], bool]:
        """The new fits that would complete an overview, and whether they are quick enough to make unasked."""
        row, board = answer.rows[0], answer.board
        if answer.plot.name != "summary" or not answer.wanted or not row.rank or row.baseline:
            return [], False
        for_a_fold = row.seconds + (row.predict_seconds or 0.0) * len(board.plan.schema.features)
        # A stack's times are those of its base models' stored fits, or none at all.
        is_quick = for_a_fold * board.plan.scheme.count < QUICK_SECONDS and not row.origin
        return list(answer.wanted.values()), is_quick and board.state == "finished"

    def listing(self, question: PlotRequest, most_columns: int | None = None) -> tuple[str, pd.DataFrame]:
        """The user's rows behind a plot, and a few words on which they are."""
        plot = plot_named(question.plot, self.run.plan)
        plot.check_lists_rows()
        assert plot.listing is not None
        data = self._plot_data(plot, question)
        rows = plot.listing(data)
        self._count_look(data)
        return rows.title, as_frame(data, rows, most_columns)

    def predictions(self, question: PlotRequest) -> pd.DataFrame:
        """Every out-of-fold prediction of one model, with the identifiers."""
        if not TASKS[self.run.plan.task].predicts:
            raise SpotcheckError(
                "A clustering makes no out-of-fold predictions. The plot `clusters` lists every row with its "
                "cluster, to read or save: --plot clusters --save-rows FILE."
            )
        question = PlotRequest("mistakes", question.models, question.on_holdout, question.metric)
        data = self._plot_data(plot_named(question.plot, self.run.plan), question)
        self._count_look(data)
        return as_frame(data, all_predictions(data), most_columns=0)

    def keep_threshold(self, answer: PlotResult) -> None:
        """A goal is kept for every model, and so outlasts the winner. A number suits this model alone."""
        numbers = answer.numbers
        if not answer.can_keep_threshold:
            raise SpotcheckError("A threshold can be kept only for the positive one of two classes.")
        model = numbers["models"][0]
        if parse_threshold(numbers["typed"]).kind == "value":
            kept = kept_number(model, Threshold(numbers["threshold"], numbers["scores"]))
        else:
            kept = kept_number(model, None) | kept_goal(numbers["typed"])
        apply_edit(self.run.path, SetValues(kept))

    def forget_threshold(self, question: PlotRequest) -> None:
        plot = plot_named("threshold", self.run.plan)
        model = _rows(plot, question, self.run.board(question.metric))[0].name
        apply_edit(self.run.path, SetValues(kept_number(model, None) | kept_goal(None)))

    def usual_plot(self, models: int, lists_rows: bool = False) -> str:
        """For this many models, where none is named."""
        if models > 1:
            return "difference" if models == 2 else "time"
        if lists_rows:
            return "mistakes" if TASKS[self.run.plan.task].predicts else "clusters"
        return "summary"

    def plots_for(self, names: Sequence[str]) -> list[Plot]:
        """Those of one model, or those that compare several or the whole board."""
        plots = plots_of(len(names), self.run.plan.task, self.run.plan.horizon)
        recipes = [entry.recipe for entry in self.run.entries(names)]
        return [plot for plot in plots if all(_suits(plot, recipe) for recipe in recipes)]

    def _plot_data(self, plot: Plot, question: PlotRequest) -> PlotData:
        board = self.run.board(question.metric)
        if question.on_holdout and not board.plan.holdout_rows:
            raise SpotcheckError("This run has no test set. A new run can hold one out (--holdout).")
        if question.on_holdout and not plot.takes_holdout:
            raise SpotcheckError(
                f"{plot.title} is for choosing a model, so it uses the folds and never the test set."
            )
        rows = _rows(plot, question, board)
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
            typed = OWN.typed  # its rows must add up to the leaderboard's scores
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

    def _count_look(self, data: PlotData) -> int | None:
        """Seeing the same thing again tells nothing new, so it counts once."""
        question = data.question
        if not question.on_holdout:
            return None
        seen: list[Any] = [question.plot, *(model.name for model in data.models)]
        seen += [question.label, question.by, question.threshold]
        apply_edit(self.run.path, CountLook(" ".join(filter(None, seen))))
        with open_file(self.run.path) as file:
            return read_looks(file)


def with_own_settings(question: PlotRequest) -> PlotRequest:
    """Without the settings that belong to other plots."""
    plot = PLOTS[question.plot]
    unused: dict[str, Any] = dict.fromkeys(SETTINGS - set(plot.settings))
    return replace(question, on_holdout=question.on_holdout and plot.takes_holdout, **unused)


def named_rows(board: Leaderboard, names: Sequence[str]) -> list[Row]:
    """A family's name means its best model, and no name the winner."""
    if not names and board.winner is None:
        raise SpotcheckError("No model is ranked yet. Name one with --models, or wait for the run.")
    known = {row.family: row for row in reversed(board.rows)} | {row.name: row for row in board.rows}
    for name in names:
        if name not in known:
            raise unknown_name("model", name, known, "this run")
    rows = [known[name] for name in names] if names else [board.winner]
    return list({row.name: row for row in rows if row}.values())


def _rows(plot: Plot, question: PlotRequest, board: Leaderboard) -> list[Row]:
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


def _suits(plot: Plot, recipe: Recipe) -> bool:
    try:
        return plot.suits(recipe)
    except SpotcheckError:  # it comes from a plugin that is not loaded
        return False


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


def _about(data: PlotData) -> Numbers:
    model, question = data.model, data.question
    return {
        "plot": question.plot,
        "models": [model.name for model in data.models],
        "titles": [model.row.full_title for model in data.models],
        "metric": data.board.metric,
        "greater_is_better": data.board.greater_is_better,
        "on": "holdout" if question.on_holdout else "folds" if data.task.predicts else "resamples",
        "rows": len(model.once.y_true) if model.folds else None,
        "predictions": len(model.every.y_true) if model.folds else None,
        "folds_done": min(model.row.folds_done for model in data.models),
        "folds_planned": data.plan.scheme.count,
        "weight": data.plan.weight,
        "threshold": model.threshold and asdict(model.threshold),
    }


class FitsNeeded(SpotcheckError):
    def __init__(self, wanted: Sequence[InspectSpec]) -> None:
        super().__init__("This needs new fits, which have not been made.")
        self.wanted = wanted
