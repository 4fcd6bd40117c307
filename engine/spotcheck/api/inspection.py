"""Computing plots of a run's models and saving thresholds, for the app, `inspect` and the report."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from spotcheck.analysis.errors import default_group_columns
from spotcheck.analysis.listing import all_predictions, as_frame, mistakes
from spotcheck.analysis.plot_data import Numbers, PlotData, PlotRequest, as_json
from spotcheck.analysis.plots import PLOTS, Plot, applicable_plots, plot_named, plots_by_question
from spotcheck.analysis.reasons import requested_position
from spotcheck.analysis.summary import key_metrics
from spotcheck.api.extra_fits import ExtraFits
from spotcheck.api.monitor import Monitor
from spotcheck.api.plot_inputs import FitsNeeded, PlotInputs, rows_to_plot
from spotcheck.api.refit import Refit
from spotcheck.api.run import Run
from spotcheck.catalog.recipe import Recipe
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Leaderboard, Progress, Row
from spotcheck.ranking.rank import CONFIDENCE
from spotcheck.store.opening import open_file
from spotcheck.store.requests import CountTestSetUse, SetValues, apply_edit
from spotcheck.store.results import goal_meta, read_test_set_uses, threshold_meta
from spotcheck.store.specs import FinalFitSpec, InspectSpec
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.task import Task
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
    "applicable_plots",
    "key_metrics",
    "plot_named",
    "plots_by_question",
    "without_unused_settings",
]

OVERVIEW_PARTS = (
    "future",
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
QUICK_SECONDS = 20  # an overview fits and predicts for up to this long without asking


@dataclass(frozen=True)
class PlotResult:
    """The numbers of one plot, with the request and the leaderboard that they come from."""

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
        """The titles of the plot's models, by name. Full titles are used only where short ones collide."""
        rows = self.rows
        titles = [row.title for row in rows]
        return {row.name: row.title if titles.count(row.title) == 1 else row.full_title for row in rows}


class Inspection:
    """The plots of one run. Methods raise FitsNeeded if the run lacks the fits that a request needs."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._inputs = PlotInputs(run)

    def answer(self, request: PlotRequest, watch: Monitor | None = None) -> PlotResult:
        """Compute one plot. If it shows the test set, that counts as a use of it."""
        plot = plot_named(request.plot, self.run.plan)
        if request.changes or request.flip:
            return self._what_if(plot, request, watch)
        data = self._inputs.for_request(plot, request)
        numbers = _metadata(data) | plot.numbers(data)
        numbers["looks"] = self._count_test_set_use(data)
        return PlotResult(plot, request, as_json(numbers), data.board)

    def answer_with_fits(
        self, request: PlotRequest, on_progress: Callable[[Progress], None] = lambda progress: None
    ) -> PlotResult:
        """Compute one plot, after making any new fits that it needs."""
        try:
            return self.answer(request, Monitor(lambda stage: on_progress(Progress(stage=stage))))
        except FitsNeeded as needed:
            ExtraFits(self.run, needed.wanted).wait(on_progress)
        return self.answer(request)

    def page(self, request: PlotRequest, result: PlotResult | None = None) -> PlotResult:
        """Compute a plot, unless its `result` is given, and add the related plots that need no new fit.

        These are an overview's plots, the effects beside importance and reasons, or the score by several
        columns where none is named.
        """
        result, plan = result or self.answer(request), self.run.plan
        parts: dict[str, PlotRequest] = {}
        if request.plot == "summary":
            unwanted = set(Task.report_fits) - set(TASKS[plan.task].report_fits)
            parts = {
                name: replace(request, plot=name, top=1) for name in OVERVIEW_PARTS if name not in unwanted
            }
        elif (
            request.plot in ("importance", "reasons")
            and len(result.rows) == 1
            and "flips" not in result.numbers
        ):
            parts = {"effect": replace(request, plot="effect", row=None)}
        elif request.plot == "groups" and not (request.by or request.on_holdout):
            columns = default_group_columns(plan)[: min(MAX_GROUP_COLUMNS, MAX_GROUPED_CELLS // plan.rows)]
            parts = {name: replace(request, by=name) for name in columns}
        for name, part in parts.items():
            try:
                plot = plot_named(part.plot, plan)
                data = self._inputs.for_request(plot, part)
                numbers = _metadata(data) | plot.numbers(data)
                result.parts[name] = PlotResult(plot, part, as_json(numbers), data.board)
            except FitsNeeded as needed:
                result.wanted.update({repr(spec): spec for spec in needed.wanted})
            except SpotcheckError:  # it has no meaning for this task or model
                pass
        return result

    def overview_fits(self, result: PlotResult) -> tuple[list[InspectSpec], bool]:
        """Return the fits that an overview lacks, and whether they are quick enough to make unasked."""
        row, board = result.rows[0], result.board
        if result.plot.name != "summary" or not result.wanted or not row.rank:
            return [], False
        if all(isinstance(spec, FinalFitSpec) for spec in result.wanted.values()):
            return list(result.wanted.values()), row.seconds < QUICK_SECONDS and board.state == "finished"
        if row.baseline:
            return [], False
        fold_seconds = row.seconds + (row.predict_seconds or 0.0) * len(board.plan.schema.features)
        # A stack's times are those of its base models' stored fits, or none at all.
        is_quick = fold_seconds * board.plan.scheme.count < QUICK_SECONDS and not row.origin
        return list(result.wanted.values()), is_quick and board.state == "finished"

    def listing(self, request: PlotRequest) -> tuple[str, pd.DataFrame]:
        """Return a title for the table's rows behind a plot, and those rows."""
        plot = plot_named(request.plot, self.run.plan)
        plot.check_lists_rows()
        assert plot.listing is not None
        data = self._inputs.for_request(plot, request)
        rows = plot.listing(data)
        self._count_test_set_use(data)
        return rows.title, as_frame(data, rows)

    def predictions(self, request: PlotRequest, with_features: bool = False) -> pd.DataFrame:
        """Return every out-of-fold prediction of one model, with the identifier columns."""
        if not TASKS[self.run.plan.task].predicts:
            raise SpotcheckError(
                "A clustering makes no out-of-fold predictions. The plot `clusters` lists every row with its "
                "cluster, to read or save: --plot clusters --save-rows FILE."
            )
        request = PlotRequest("mistakes", request.models, request.on_holdout, request.metric)
        data = self._inputs.for_request(plot_named(request.plot, self.run.plan), request)
        self._count_test_set_use(data)
        return as_frame(data, all_predictions(data), most_columns=None if with_features else 0)

    def keep_threshold(self, result: PlotResult) -> None:
        """Save the threshold of a threshold plot in the run.

        A goal is saved for every model, so it still holds if the winner changes. A number is saved for this
        model alone.
        """
        numbers = result.numbers
        if not result.can_keep_threshold:
            raise SpotcheckError("A threshold can be kept only for the positive one of two classes.")
        model = numbers["models"][0]
        if parse_threshold(numbers["typed"]).kind == "value":
            values = threshold_meta(model, Threshold(numbers["threshold"], numbers["scores"]))
        else:
            values = threshold_meta(model, None) | goal_meta(numbers["typed"])
        apply_edit(self.run.path, SetValues(values))

    def forget_threshold(self, request: PlotRequest) -> None:
        """Remove the saved threshold of the request's model, and the run's saved goal."""
        plot = plot_named("threshold", self.run.plan)
        model = rows_to_plot(plot, request, self.run.leaderboard(request.metric))[0].name
        apply_edit(self.run.path, SetValues(threshold_meta(model, None) | goal_meta(None)))

    def default_plot(self, n_models: int, lists_rows: bool = False) -> str:
        """Return the name of the default plot for this number of models."""
        if n_models > 1:
            return "difference" if n_models == 2 else "time"
        if lists_rows:
            return TASKS[self.run.plan.task].rows_plot
        return "summary"

    def plots_for(self, names: Sequence[str]) -> list[Plot]:
        """Return the plots that apply to one model, to several, or with no names to the whole leaderboard."""
        plots = applicable_plots(len(names), self.run.plan.task)
        recipes = [entry.recipe for entry in self.run.entries(names)]
        return [plot for plot in plots if all(_applies_to(plot, recipe) for recipe in recipes)]

    def rows_to_explain(self, request: PlotRequest) -> list[int]:
        """Return the numbers of the model's mistakes, the worst first, after any row that is requested."""
        data = self._inputs.for_request(PLOTS["mistakes"], replace(request, on_holdout=False, cell=None))
        first, others = requested_position(data), mistakes(data).positions
        return [first + 1, *(others[others != first] + 1).tolist()]

    def _what_if(self, plot: Plot, request: PlotRequest, watch: Monitor | None) -> PlotResult:
        """Explain a changed row. That needs the fitted model here, and not in a worker."""
        from spotcheck.api.what_if import RunRows

        if request.on_holdout:
            raise SpotcheckError("A row is explained by the fit that had not seen it. Leave out --on.")
        data = self._inputs.for_request(replace(plot, spec=None, models="one"), request)
        rows = RunRows(Refit(self.run, data.model.name))
        row = rows.open(requested_position(data) + 1, data.explained, watch)
        answer = row.answer(changes := row.read_changes(request.changes))
        words = row.words(changes, answer)
        answer["reasons"] = [each | {"words": words.get(each["column"])} for each in answer["reasons"]]
        numbers = (
            _metadata(data) | answer | row.sweep(changes) | {"is_worst": request.row is None, "looks": None}
        )
        return PlotResult(plot, request, as_json(numbers), data.board)

    def _count_test_set_use(self, data: PlotData) -> int | None:
        """Record any use of the test set, and return the total. Repeating the same view counts once."""
        request = data.question
        if not request.on_holdout:
            return None
        occasion: list[Any] = [request.plot, *(model.name for model in data.models)]
        occasion += [request.label, request.by, request.threshold]
        apply_edit(self.run.path, CountTestSetUse(" ".join(filter(None, occasion))))
        with open_file(self.run.path) as file:
            return read_test_set_uses(file)


def without_unused_settings(request: PlotRequest) -> PlotRequest:
    """Return the request without the settings that belong to other plots."""
    plot = PLOTS[request.plot]
    unused: dict[str, Any] = dict.fromkeys(SETTINGS - set(plot.settings))
    return replace(request, on_holdout=request.on_holdout and plot.supports_holdout, **unused)


def _applies_to(plot: Plot, recipe: Recipe) -> bool:
    try:
        return plot.suits(recipe)
    except SpotcheckError:  # it comes from a plugin that is not loaded
        return False


def _metadata(data: PlotData) -> Numbers:
    model, request = data.model, data.question
    return {
        "plot": request.plot,
        "models": [model.name for model in data.models],
        "titles": [model.row.full_title for model in data.models],
        "metric": data.board.metric,
        "greater_is_better": data.board.greater_is_better,
        "on": "holdout" if request.on_holdout else f"{data.task.wording.split}s",
        "rows": len(model.once.y_true) if model.folds else None,
        "predictions": len(model.every.y_true) if model.folds else None,
        "folds_done": min(model.row.folds_done for model in data.models),
        "folds_planned": data.plan.scheme.count,
        "weight": data.plan.weight,
        "threshold": model.threshold and asdict(model.threshold),
    }
