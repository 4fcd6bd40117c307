"""A run, as Python code sees it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.analysis.listing import score_columns
from spotcheck.api import deliver, using
from spotcheck.api.deliver import Evaluation
from spotcheck.api.inspection import Inspection, Numbers, PlotRequest
from spotcheck.api.keywords import MODEL_KEYWORDS, errors_in_keywords, in_keywords
from spotcheck.api.refit import Refit, scored_row
from spotcheck.api.run import Run
from spotcheck.data.finding import Finding
from spotcheck.data.read import Data
from spotcheck.delivery.table_schema import typed_labels
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Holdout, Interval, WinnersThreshold
from spotcheck.store.results import HOLDOUT
from spotcheck.tasks.metric import concatenate
from spotcheck.tasks.registry import TASKS

ROWS_SHOWN = 10


class Comparison:
    """Reads the run's file on each use, so it also follows a run that is still going.

    Where a method takes a `name`, it is a model's, or a family's for its best; the winner by default.
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def path(self) -> Path:
        """The run's file, which every command takes."""
        return self._run.path

    @property
    def state(self) -> str:
        """running, stopped or finished."""
        return self._run.leaderboard().state

    @property
    def metric(self) -> str:
        return self._run.plan.metric

    @property
    def winner(self) -> str | None:
        winner = self._run.leaderboard().winner
        return winner.name if winner else None

    @property
    def expected(self) -> Interval | None:
        """The score to expect on new rows, corrected for choosing the winner: `score`, `low`, `high`."""
        return self._run.leaderboard().expected

    @property
    def threshold(self) -> WinnersThreshold | None:
        """The winner's: its `value` and `goal`, and its cross-fitted `precision` and `recall`."""
        return self._run.leaderboard().threshold

    @property
    def holdout(self) -> Holdout | None:
        return self._run.leaderboard().holdout

    @property
    def findings(self) -> list[Finding]:
        """What the checks noticed, each with a `code`, its `columns` and a `message`."""
        return list(map(_reworded, self._run.leaderboard().findings))

    @property
    def board(self) -> pd.DataFrame:
        """One row a model, best first, by name. `mean`, `std` and `scores` are under the run's metric."""
        board = self._run.leaderboard()
        first = (
            "rank",
            "mean",
            "std",
            "standing",
            "tied",
            "family",
            "view",
            "params",
            "status",
            "reason",
            "fit_seconds",
            "title",
            "description",
        )
        records = [
            {name: getattr(row, name) for name in first}
            | {"reason": row.reason and in_keywords(row.reason), "scores": list(row.scores)}
            | {metric: row.means.get(metric) for metric in board.metrics}
            for row in board.rows
        ]
        frame = pd.DataFrame(records, index=pd.Index([row.name for row in board.rows], name="model"))
        numbers = dict.fromkeys(("mean", "std", "fit_seconds", *board.metrics), "float64")
        return frame.astype(numbers | {"rank": "Int64"})

    @errors_in_keywords(MODEL_KEYWORDS)
    def out_of_fold(self, name: str | None = None) -> pd.DataFrame:
        """Each row's `split`, `actual`, `predicted`, and `p(LABEL)` or, lacking those, `score(LABEL)`.

        The index is the row's position in the table. A row appears once for each split that tested it.
        """
        run, plan = self._run, self._run.plan
        entry = run.entries([scored_row(run, run.leaderboard(), name).name])[0]
        rows, folds = run.rows, run.with_threshold(entry).folds
        folds.pop(HOLDOUT, None)
        tested = [rows.splits[split].test for split in folds]
        positions, prediction = np.concatenate(tested), concatenate(list(folds.values()))
        columns: dict[str, Any] = {"split": np.repeat(list(folds), list(map(len, tested)))}
        columns |= TASKS[plan.task].to_columns(
            plan.schema, plan.targets, rows.target[positions], prediction.values
        )
        if TASKS[plan.task].has_classes:
            labels = pd.Series(typed_labels(plan.labels, plan.schema, plan.targets[0])).to_numpy()
            columns |= {key: labels[columns[key].codes] for key in ("actual", "predicted")}
        columns |= score_columns(plan, prediction)
        return pd.DataFrame(columns, index=pd.Index(positions, name="row")).sort_index(kind="stable")

    @errors_in_keywords(MODEL_KEYWORDS)
    def model(self, name: str | None = None, *, threshold: float | str | None = None) -> Any:
        """A scikit-learn estimator, fitted on all rows, from a raw DataFrame to your labels."""
        refit = self._refit(name, threshold)
        using.warn(refit.notes)
        return refit.fit().estimator

    @errors_in_keywords(MODEL_KEYWORDS)
    def predict(
        self,
        data: Data | None = None,
        name: str | None = None,
        *,
        threshold: float | str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """What `spotcheck predict` writes, with the index of a DataFrame.

        `options` are `id`, `probabilities`, `interval`, `reasons` and `label`, and those for reading a file,
        such as `sep=";"`. With `reasons`, the result's `attrs["base_values"]` has the base values.
        """
        return using.predict(self._refit(name, threshold), data, options)

    @errors_in_keywords(MODEL_KEYWORDS)
    def evaluate(self, data: Data, name: str | None = None, **reading: Any) -> Evaluation:
        """What `spotcheck evaluate` finds: `score`, `expected`, `as_expected` and `drift`."""
        return using.evaluate(self._refit(name, None), data, reading)

    @errors_in_keywords(MODEL_KEYWORDS)
    def effects(
        self, column: str | None = None, name: str | None = None, *, label: Any = None
    ) -> pd.DataFrame:
        """The mean prediction, and its range over the folds, at each value of one or every important column.

        `attrs["in_words"]` has a sentence for each column. `label` is a class or one of several targets.
        """
        found = self._inspect("effect", name, label, by=column)["effects"]
        records = [{"column": each["column"]} | point for each in found for point in each["points"]]
        frame = pd.DataFrame(records, columns=["column", "label", "x", "rows", "mean", "low", "high"])
        frame.attrs["in_words"] = {each["column"]: each["in_words"] for each in found}
        return frame

    @errors_in_keywords(MODEL_KEYWORDS)
    def reasons(self, row: int, name: str | None = None, *, label: Any = None) -> pd.DataFrame:
        """Each column's `value` and `effect` for the row at this position, as `out_of_fold` counts them.

        The effects add up to `attrs["prediction"]`, from `attrs["base"]`.
        """
        if not 0 <= row < len(self._run.rows.target):
            raise SpotcheckError(
                f"The table has the positions 0 to {len(self._run.rows.target) - 1:,}, not {row}."
            )
        found = self._inspect("reasons", name, label, row=int(row) + 1)
        frame = pd.DataFrame(found["reasons"]).set_index("column")[["value", "effect"]]
        frame.attrs = {key: found[key] for key in ("of", "base", "prediction")}
        return frame

    @errors_in_keywords(MODEL_KEYWORDS)
    def report(
        self, path: str | os.PathLike[str], name: str | None = None, *, overwrite: bool = False
    ) -> None:
        """Write what `spotcheck report` does."""
        from spotcheck_tui.reports import write_report  # drawing belongs to the front end

        write_report(self._run, os.fspath(path), [name] if name else [], overwrite=overwrite)

    @errors_in_keywords(MODEL_KEYWORDS)
    def export(
        self,
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        threshold: float | str | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write a .skops, .joblib or .py file."""
        using.warn(deliver.export(self._refit(name, threshold), Path(path), overwrite).notes)

    @errors_in_keywords()
    def resume(self) -> "Comparison":
        """Go on with a stopped run, or wait for one that is going."""
        is_ours = not self._run.is_live
        if is_ours:
            self._run.resume()
        return wait_for(self._run, is_ours)

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self._leaders().to_string()}"

    def _repr_html_(self) -> str:
        from html import escape

        return f"<pre>{escape(self._headline())}</pre>{self._leaders().to_html(escape=True)}"

    def _inspect(self, plot: str, name: str | None, label: Any, **settings: Any) -> Numbers:
        question = PlotRequest(
            plot, (name,) if name else (), label=None if label is None else str(label), **settings
        )
        return Inspection(self._run).answer_with_fits(question).numbers

    def _refit(self, name: str | None, threshold: float | str | None) -> Refit:
        return Refit(self._run, name, None if threshold is None else str(threshold))

    def _leaders(self) -> pd.DataFrame:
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


def wait_for(run: Run, is_ours: bool = True) -> Comparison:
    """Ctrl-C stops a run of ours, and is raised again with the way back to it."""
    try:
        board = run.wait()
    except KeyboardInterrupt as interrupt:
        if is_ours:
            run.stop_and_wait()
        interrupt.add_note(
            f"Every finished fold is saved. To go on: spotcheck.open_run({run.reference!r}).resume()"
        )
        raise
    if board.failure:
        raise SpotcheckError(board.failure)
    return Comparison(run)


def _reworded(finding: Finding) -> Finding:
    texts = (finding.seen, finding.done, finding.undo)
    seen, done, undo = (in_keywords(text, columns=finding.columns) for text in texts)
    return replace(finding, seen=seen, done=done, undo=undo)
