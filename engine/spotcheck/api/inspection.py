"""The plots of a run's models, and the thresholds kept from them, for the app, `inspect` and the report."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from spotcheck.analysis.errors import usual_group_columns
from spotcheck.analysis.listing import all_predictions, as_frame
from spotcheck.analysis.plot_data import (
    Numbers,
    PlotData,
    PlotRequest,
    as_json,
)
from spotcheck.analysis.plots import PLOTS, Plot, plot_named, plots_by_question, plots_of
from spotcheck.analysis.summary import key_metrics
from spotcheck.api.extra_fits import ExtraFits
from spotcheck.api.plot_inputs import FitsNeeded, PlotInputs, rows_to_plot
from spotcheck.api.run import Run
from spotcheck.catalog.recipe import Recipe
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Leaderboard, Progress, Row
from spotcheck.ranking.rank import CONFIDENCE
from spotcheck.store.opening import open_file
from spotcheck.store.requests import CountTestSetUse, SetValues, apply_edit
from spotcheck.store.results import (
    kept_goal,
    kept_number,
    read_test_set_uses,
)
from spotcheck.store.specs import InspectSpec
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import Threshold, parse_threshold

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
        self._inputs = PlotInputs(run)

    def answer(self, question: PlotRequest) -> PlotResult:
        plot = plot_named(question.plot, self.run.plan)
        data = self._inputs.for_request(plot, question)
        numbers = _about(data) | plot.numbers(data)
        return PlotResult(
            plot, question, as_json(numbers | {"looks": self._count_test_set_use(data)}), data.board
        )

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
                data = self._inputs.for_request(plot, asked)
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

    def listing(self, question: PlotRequest) -> tuple[str, pd.DataFrame]:
        """The user's rows behind a plot, and a few words on which they are."""
        plot = plot_named(question.plot, self.run.plan)
        plot.check_lists_rows()
        assert plot.listing is not None
        data = self._inputs.for_request(plot, question)
        rows = plot.listing(data)
        self._count_test_set_use(data)
        return rows.title, as_frame(data, rows)

    def predictions(self, question: PlotRequest) -> pd.DataFrame:
        """Every out-of-fold prediction of one model, with the identifiers."""
        if not TASKS[self.run.plan.task].predicts:
            raise SpotcheckError(
                "A clustering makes no out-of-fold predictions. The plot `clusters` lists every row with its "
                "cluster, to read or save: --plot clusters --save-rows FILE."
            )
        question = PlotRequest("mistakes", question.models, question.on_holdout, question.metric)
        data = self._inputs.for_request(plot_named(question.plot, self.run.plan), question)
        self._count_test_set_use(data)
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
        model = rows_to_plot(plot, question, self.run.leaderboard(question.metric))[0].name
        apply_edit(self.run.path, SetValues(kept_number(model, None) | kept_goal(None)))

    def usual_plot(self, models: int, lists_rows: bool = False) -> str:
        """For this many models, where none is named."""
        if models > 1:
            return "difference" if models == 2 else "time"
        if lists_rows:
            return TASKS[self.run.plan.task].rows_plot
        return "summary"

    def plots_for(self, names: Sequence[str]) -> list[Plot]:
        """Those of one model, or those that compare several or the whole leaderboard."""
        plots = plots_of(len(names), self.run.plan.task)
        recipes = [entry.recipe for entry in self.run.entries(names)]
        return [plot for plot in plots if all(_suits(plot, recipe) for recipe in recipes)]

    def _count_test_set_use(self, data: PlotData) -> int | None:
        """Seeing the same thing again tells nothing new, so it counts once."""
        question = data.question
        if not question.on_holdout:
            return None
        seen: list[Any] = [question.plot, *(model.name for model in data.models)]
        seen += [question.label, question.by, question.threshold]
        apply_edit(self.run.path, CountTestSetUse(" ".join(filter(None, seen))))
        with open_file(self.run.path) as file:
            return read_test_set_uses(file)


def with_own_settings(question: PlotRequest) -> PlotRequest:
    """Without the settings that belong to other plots."""
    plot = PLOTS[question.plot]
    unused: dict[str, Any] = dict.fromkeys(SETTINGS - set(plot.settings))
    return replace(question, on_holdout=question.on_holdout and plot.takes_holdout, **unused)


def _suits(plot: Plot, recipe: Recipe) -> bool:
    try:
        return plot.suits(recipe)
    except SpotcheckError:  # it comes from a plugin that is not loaded
        return False


def _about(data: PlotData) -> Numbers:
    model, question = data.model, data.question
    return {
        "plot": question.plot,
        "models": [model.name for model in data.models],
        "titles": [model.row.full_title for model in data.models],
        "metric": data.board.metric,
        "greater_is_better": data.board.greater_is_better,
        "on": "holdout" if question.on_holdout else f"{data.task.wording.split}s",
        "rows": len(model.once.y_true) if model.folds else None,
        "predictions": len(model.every.y_true) if model.folds else None,
        "folds_done": min(model.row.folds_done for model in data.models),
        "folds_planned": data.plan.scheme.count,
        "weight": data.plan.weight,
        "threshold": model.threshold and asdict(model.threshold),
    }
