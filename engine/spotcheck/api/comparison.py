"""The class `Comparison`, through which Python reads and uses a run."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spotcheck.analysis.listing import score_columns
from spotcheck.api import deliver, results, using
from spotcheck.api.deliver import Evaluation
from spotcheck.api.display import Result, drawing
from spotcheck.api.from_python import models_to_add
from spotcheck.api.inspection import Inspection, Numbers, PlotRequest
from spotcheck.api.keyword_types import (
    PlotSettings,
    PredictOptions,
    ReadingOptions,
    ResumeOptions,
    StackOptions,
    TuneOptions,
)
from spotcheck.api.keywords import (
    MODEL_KEYWORDS,
    SEVERAL_MODELS_KEYWORDS,
    Models,
    errors_in_keywords,
    in_keywords,
    with_keywords_in_signature,
)
from spotcheck.api.next_steps import next_steps
from spotcheck.api.refit import Refit, scored_row
from spotcheck.api.run import Run
from spotcheck.api.runs import open_run
from spotcheck.data.finding import Finding
from spotcheck.data.read import Data
from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, Options, split_list
from spotcheck.ranking.leaderboard import Holdout, Interval, WinnersThreshold
from spotcheck.store.results import HOLDOUT
from spotcheck.tasks.metric import concatenate
from spotcheck.tasks.registry import TASKS

ROWS_SHOWN = 10


class Comparison:
    """A run that compares models on a table, as `compare` and `open_run` return it.

    It reads the run's file on each use, so it also follows a run that is still in progress. Where a method
    takes a `name`, a name in the index of `board` means that model, and a family's name means its best model.

    Attributes
    ----------
    board : pandas.DataFrame
        The leaderboard, indexed by model name, best first.
    winner : str or None
        The name of the best model.
    metric : str
        The metric that ranks the models.
    expected : Interval or None
        The score to expect from the winner on new rows.
    threshold : WinnersThreshold or None
        The winner's decision threshold.
    holdout : Holdout or None
        The result on the test set.
    findings : list of Finding
        The data warnings.
    next_steps : pandas.DataFrame
        The steps that the run's evidence supports.
    state : {"running", "stopped", "finished"}
        The state of the run.
    path : pathlib.Path
        The run's file.
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def path(self) -> Path:
        """The path of the run's file, which every command accepts."""
        return self._run.path

    @property
    def state(self) -> str:
        """The state of the run: "running", "stopped" or "finished"."""
        return self._run.leaderboard().state

    @property
    def metric(self) -> str:
        """The name of the metric that ranks the models."""
        return self._run.plan.metric

    @property
    def winner(self) -> str | None:
        """The name of the best model, or None if no model is ranked."""
        winner = self._run.leaderboard().winner
        return winner.name if winner else None

    @property
    def expected(self) -> Interval | None:
        """The score to expect on new rows, corrected for choosing the winner: `score`, `low`, `high`."""
        return self._run.leaderboard().expected

    @property
    def threshold(self) -> WinnersThreshold | None:
        """The winner's threshold, or None: its `value`, `goal`, and cross-fitted `precision` and `recall`."""
        return self._run.leaderboard().threshold

    @property
    def holdout(self) -> Holdout | None:
        """The result on the test set, or None: its `score`, its `rows`, and its number of uses, `looks`."""
        return self._run.leaderboard().holdout

    @property
    def findings(self) -> list[Finding]:
        """The data warnings, each with a `code`, its `columns` and a `message`."""
        return list(map(_finding_in_keywords, self._run.leaderboard().findings))

    @property
    def next_steps(self) -> pd.DataFrame:
        """The steps that the run's evidence supports: `title`, `reason`, likely `seconds` and `command`."""
        steps = [step.as_json for step in next_steps(self._run, self._run.leaderboard())]
        return pd.DataFrame(steps, columns=["code", "title", "reason", "seconds", "command"]).set_index(
            "code"
        )

    @property
    def board(self) -> pd.DataFrame:
        """The leaderboard, indexed by model name, best first.

        `mean`, `std` and the folds' `scores` are those of the run's metric. Each metric also has a column.
        """
        board = self._run.leaderboard()
        ranking = ("rank", "mean", "std", "standing", "tied")
        details = ("family", "view", "params", "status", "reason", "fit_seconds", "title", "description")
        records = [
            {name: getattr(row, name) for name in (*ranking, *details)}
            | {"reason": row.reason and in_keywords(row.reason), "scores": list(row.scores)}
            | {metric: row.means.get(metric) for metric in board.metrics}
            for row in board.rows
        ]
        frame = pd.DataFrame(records, index=pd.Index([row.name for row in board.rows], name="model"))
        numbers = dict.fromkeys(("mean", "std", "fit_seconds", *board.metrics), "float64")
        return frame.astype(numbers | {"rank": "Int64"})

    @errors_in_keywords(MODEL_KEYWORDS)
    def out_of_fold(self, name: str | None = None) -> pd.DataFrame:
        """Return a model's out-of-fold predictions.

        Parameters
        ----------
        name : str, optional
            A model, or a family for its best model. The default is the winner.

        Returns
        -------
        pandas.DataFrame
            The columns `split`, `actual`, `predicted`, and `p(LABEL)` or, without probabilities,
            `score(LABEL)`. The index is the row's position in the table. A row appears once for each split
            that tested it.
        """
        run, plan = self._run, self._run.plan
        entry = run.entries([scored_row(run, run.leaderboard(), name).name])[0]
        rows, folds = run.rows, run.with_threshold(entry).folds
        folds.pop(HOLDOUT, None)
        tested = [rows.splits[split].test for split in folds]
        positions, prediction = np.concatenate(tested), concatenate(list(folds.values()))
        columns: dict[str, Any] = {"split": np.repeat(list(folds), list(map(len, tested)))}
        task = TASKS[plan.task]
        columns |= task.to_columns(plan.schema, plan.targets, rows.target[positions], prediction.values)
        if task.has_classes:
            labels = pd.Series(plan.typed_labels).to_numpy()
            columns |= {key: labels[columns[key].codes] for key in ("actual", "predicted")}
        columns |= score_columns(plan, prediction)
        return pd.DataFrame(columns, index=pd.Index(positions, name="row")).sort_index(kind="stable")

    @errors_in_keywords(MODEL_KEYWORDS)
    def model(self, name: str | None = None, *, threshold: float | str | None = None) -> Any:
        """Return a model as a scikit-learn estimator, fitted on all rows.

        Parameters
        ----------
        name : str, optional
            A model, or a family for its best model. The default is the winner.
        threshold : float or str, optional
            The decision threshold, or a goal such as "recall=0.9". The default is the run's.

        Returns
        -------
        estimator
            It takes a table like the one that was given, and predicts in the target's labels or units.
        """
        refit = self._refit(name, threshold)
        using.warn(refit.notes)
        return refit.fit().estimator

    @with_keywords_in_signature
    @errors_in_keywords(MODEL_KEYWORDS)
    def predict(
        self,
        data: Data | ArrayLike | None = None,
        name: str | None = None,
        *,
        threshold: float | str | None = None,
        **options: Unpack[PredictOptions],
    ) -> pd.DataFrame:
        """Predict new rows with a model fitted on all rows, as `spotcheck predict` does.

        Parameters
        ----------
        data : pandas.DataFrame, array-like, str or path-like, optional
            The rows to predict. Only a forecast needs none.
        name : str, optional
            A model, or a family for its best model. The default is the winner.
        threshold : float or str, optional
            The decision threshold, or a goal such as "recall=0.9". The default is the run's.
        **options
            Options for reading a file, such as `sep=";"`, and any of these:

            - `id`: columns of `data` to copy to the result.
            - `probabilities`: whether to add the probability of each class.
            - `interval`: the coverage of a prediction interval to add, such as 0.9.
            - `reasons`: how many of the columns that moved each prediction most to add.
            - `label`: the class or target to give reasons for.
            - `toward`: a class, "up" or "down", to keep only the reasons that push that way.
            - `join`: the current related tables, as `compare` takes them, and `allow_unmatched`.

        Returns
        -------
        pandas.DataFrame
            The predictions, with the index of `data` if that is a DataFrame and each of its rows is
            predicted. With `reasons`, `attrs["base_values"]` has the base values.
        """
        return using.predict(self._refit(name, threshold), data, dict(options))

    @with_keywords_in_signature
    @errors_in_keywords(MODEL_KEYWORDS)
    def evaluate(
        self,
        data: Data | ArrayLike,
        name: str | None = None,
        *,
        y: ArrayLike | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Evaluation:
        """Score a model on new rows and check them for drift, as `spotcheck evaluate` does.

        Parameters
        ----------
        data : pandas.DataFrame, str or path-like
            The new rows.
        name : str, optional
            A model, or a family for its best model. The default is the winner.
        y : array-like, optional
            The target of the new rows, unless it is a column of `data`.
        **reading
            Options for reading a file, such as `sep=";"`, and `join` for the related tables.

        Returns
        -------
        Evaluation
            The `score`, the `expected` score, whether it is `as_expected`, and the columns' `drift`.
        """
        return using.evaluate(self._refit(name, None), data, y, dict(reading))

    @errors_in_keywords(MODEL_KEYWORDS)
    def importance(self, name: str | None = None, *, metric: str | None = None) -> pd.DataFrame:
        """Return each column's permutation importance on the test folds, the largest first.

        Parameters
        ----------
        name : str, optional
            A model, or a family for its best model. The default is the winner.
        metric : str, optional
            The metric whose worsening is measured. The default is the run's.

        Returns
        -------
        pandas.DataFrame
            The `importance` and its `std` over the folds, indexed by column.
        """
        columns = self._inspect("importance", name, None, metric=metric)["columns"]
        return pd.DataFrame(columns).set_index("column")[["importance", "std"]].astype(float)

    @errors_in_keywords(MODEL_KEYWORDS)
    def effects(
        self, column: str | None = None, name: str | None = None, *, label: Any = None
    ) -> pd.DataFrame:
        """Return the partial dependence of the prediction on one column, or on every important one.

        Parameters
        ----------
        column : str, optional
            The column to vary. The default is every important column.
        name : str, optional
            A model, or a family for its best model. The default is the winner.
        label : object, optional
            The class, or the one of several targets, to explain.

        Returns
        -------
        pandas.DataFrame
            A row for each value of each column: `column`, `label`, `x`, `rows`, the `mean` prediction, and
            its `low` and `high` over the folds. `attrs["in_words"]` has a sentence for each column.
        """
        effects = self._inspect("effect", name, label, by=column)["effects"]
        records = [{"column": effect["column"]} | point for effect in effects for point in effect["points"]]
        frame = pd.DataFrame(records, columns=["column", "label", "x", "rows", "mean", "low", "high"])
        frame.attrs["in_words"] = {effect["column"]: effect["in_words"] for effect in effects}
        return frame

    @errors_in_keywords(MODEL_KEYWORDS)
    def reasons(self, row: int, name: str | None = None, *, label: Any = None) -> pd.DataFrame:
        """Return what each column added to one row's prediction, as Shapley values.

        Parameters
        ----------
        row : int
            The row's position in the table, counted from 0 as in `out_of_fold`.
        name : str, optional
            A model, or a family for its best model. The default is the winner.
        label : object, optional
            The class, or the one of several targets, to explain.

        Returns
        -------
        pandas.DataFrame
            Each column's `value` and `effect`, and a text's deciding `words`. The effects and
            `attrs["base"]` add up to `attrs["prediction"]`.
        """
        n_rows = len(self._run.rows.target)
        if not 0 <= row < n_rows:
            raise SpotcheckError(f"The table has the positions 0 to {n_rows - 1:,}, not {row}.")
        explanation = self._inspect("reasons", name, label, row=int(row) + 1)
        frame = pd.DataFrame(explanation["reasons"]).set_index("column")[["value", "words", "effect"]]
        frame.attrs = {key: explanation[key] for key in ("of", "base", "prediction")}
        return frame

    @with_keywords_in_signature
    @errors_in_keywords(SEVERAL_MODELS_KEYWORDS)
    def plot(
        self,
        plot: str | None = None,
        models: str | Sequence[str] = (),
        *,
        metric: str | None = None,
        on: Literal["folds", "holdout"] = "folds",
        **settings: Unpack[PlotSettings],
    ) -> Result:
        """Draw one of the plots of `spotcheck inspect`, making any new fits that it needs.

        Parameters
        ----------
        plot : str, optional
            Its name, such as "roc", "confusion" or "learning". The default is an overview.
        models : str or sequence of str, default=()
            Models, or families for their best. The default is the winner.
        metric : str, optional
            The metric to plot. The default is the run's.
        on : {"folds", "holdout"}, default="folds"
            Which rows to score. Each use of the test set is counted.
        **settings
            The plot's own options, such as `by="region"`. A `row` is counted from 1, as the plots show it.
            `changes={"age": 30}` explains it as if it had other values.

        Returns
        -------
        Result
            The plot. Its `table` has the rows that it lists, if any.
        """
        return results.plot(self._run, plot, self._names(models), metric, on, dict(settings))

    @with_keywords_in_signature
    @errors_in_keywords(SEVERAL_MODELS_KEYWORDS)
    def tune(self, models: str | Sequence[str] = (), **options: Unpack[TuneOptions]) -> Result:
        """Search hyperparameters on the same folds, as `spotcheck tune` does. The best join the leaderboard.

        Parameters
        ----------
        models : str or sequence of str, default=()
            The models or families to tune. The default is the best single model.
        **options
            The options of `spotcheck tune`, such as `trials=50`. For one model, `param` may be a dict of the
            values to try, as `GridSearchCV` takes it. The default is the usual ranges of the model's class.

        Returns
        -------
        Result
            The best trial, and whether its gain is more than noise. Its `table` has every trial.
        """
        return results.tune(self._run, self._names(models), dict(options))

    @with_keywords_in_signature
    @errors_in_keywords(SEVERAL_MODELS_KEYWORDS)
    def stack(self, models: str | Sequence[str] = (), **options: Unpack[StackOptions]) -> Result:
        """Combine models from their out-of-fold predictions, as `spotcheck stack` does.

        Parameters
        ----------
        models : str or sequence of str, default=()
            The models or families to combine. The default is good models of several families.
        **options
            The options of `spotcheck stack`, such as `meta_model="linear"`.

        Returns
        -------
        Result
            The stack, which joins the leaderboard. Its `table` has the base models and their weights.
        """
        return results.stack(self._run, self._names(models), dict(options))

    @errors_in_keywords()
    def diff(self, later: "Comparison | str | os.PathLike[str]", *, metric: str | None = None) -> Result:
        """Show what changed from this run to another, paired by fold, as `spotcheck diff` does.

        Parameters
        ----------
        later : Comparison, str or path-like
            The other run, or its name or path.
        metric : str, optional
            The metric to compare. The default is the other run's.

        Returns
        -------
        Result
            The changed settings and scores. Its `table` has each model's change.
        """
        return results.diff(
            self._run, later._run if isinstance(later, Comparison) else open_run(os.fspath(later)), metric
        )

    @errors_in_keywords(MODEL_KEYWORDS)
    def report(
        self,
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        series: str | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write a report of the run, as `spotcheck report` does.

        Parameters
        ----------
        path : str or path-like
            The file to write. Its suffix sets the format.
        name : str, optional
            A model, or a family for its best model. The default is the winner.
        series : str, optional
            The series of a forecast to draw. The default is the largest.
        overwrite : bool, default=False
            Whether to replace an existing file.
        """
        from spotcheck_tui.reports import write_report  # drawing belongs to the front end

        write_report(self._run, os.fspath(path), [name] if name else [], overwrite=overwrite, series=series)

    @errors_in_keywords(MODEL_KEYWORDS)
    def export(
        self,
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        threshold: float | str | None = None,
        overwrite: bool = False,
    ) -> None:
        """Export a model to a file, as `spotcheck export` does.

        Parameters
        ----------
        path : str or path-like
            The file to write, whose name ends in .skops, .joblib or .py.
        name : str, optional
            A model, or a family for its best model. The default is the winner.
        threshold : float or str, optional
            The decision threshold, or a goal such as "recall=0.9". The default is the run's.
        overwrite : bool, default=False
            Whether to replace an existing file.
        """
        using.warn(deliver.export(self._refit(name, threshold), Path(path), overwrite).notes)

    @with_keywords_in_signature
    @errors_in_keywords()
    def resume(
        self, models: Models | None = None, *, complete: bool = False, **options: Unpack[ResumeOptions]
    ) -> "Comparison":
        """Resume a stopped run, wait for one that is in progress, or add models, as `spotcheck resume` does.

        Parameters
        ----------
        models : str, estimator, list or dict, optional
            The models to add, as `compare` takes them. Only a run that began with estimators takes more.
        complete : bool, default=False
            Whether to finish cross-validating the models that were eliminated early.
        **options
            The options of `spotcheck resume`, such as `preset="standard"` or `budget=60`.

        Returns
        -------
        Comparison
            The run, once it has ended.
        """
        run, known = self._run, ResumeOptions.__annotations__
        chosen = Options.from_keywords(None, dict(options), known)
        chosen = replace(chosen, models=models_to_add(run, () if models is None else models))
        was_stopped = not run.is_live
        run.set_limits(chosen)
        if was_stopped or complete or chosen != DEFAULTS:
            run.go_on(chosen, complete)
        results.wait_for(run, was_stopped)
        return self

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self._top_rows().to_string()}"

    def _repr_html_(self) -> str:
        return drawing().page_html(drawing().run_page(self._run.leaderboard()))

    def _names(self, models: str | Sequence[str]) -> tuple[str, ...]:
        if not isinstance(models, str):
            return tuple(models)
        return (models,) if models in self._run.all_entries() else split_list(models)

    def _inspect(self, plot: str, name: str | None, label: Any, **settings: Any) -> Numbers:
        label = None if label is None else str(label)
        request = PlotRequest(plot, (name,) if name else (), label=label, **settings)
        return Inspection(self._run).answer_with_fits(request).numbers

    def _refit(self, name: str | None, threshold: float | str | None) -> Refit:
        return Refit(self._run, name, None if threshold is None else str(threshold))

    def _top_rows(self) -> pd.DataFrame:
        board = self.board
        shown = board[["title", "rank", "mean", "std", "standing", "status"]].head(ROWS_SHOWN)
        return shown.rename(columns={"mean": self.metric})

    def _headline(self) -> str:
        board = self._run.leaderboard()
        plan, expected = board.plan, board.expected
        lines = [f"{board.name} ({board.state}): {', '.join(plan.targets)}, {plan.scheme.description}"]
        if baseline := board.winning_baseline:
            lines.append(f"No model beats the baseline, which is named {baseline.name!r}.")
        if plan.suspected_leaks:
            lines.append(f"Doubt these scores: {', '.join(plan.suspected_leaks)} may leak the target.")
        if expected:
            lines.append(
                f"Expect {board.metric} of about {expected.score:.3g} from the best model on new rows "
                f"({expected.low:.3g} to {expected.high:.3g})."
            )
        lines += [f"! {finding.headline}" for finding in board.findings]
        return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _finding_in_keywords(finding: Finding) -> Finding:
    texts = (finding.seen, finding.done, finding.undo)
    seen, done, undo = (in_keywords(text, columns=finding.columns) for text in texts)
    return replace(finding, seen=seen, done=done, undo=undo)
