"""The base class for learning tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.schema import Schema
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.resampling.resampling import Rows
from spotcheck.runtime.targets import TargetEncoding
from spotcheck.tasks.metric import UNBOUNDED, Metric, Outcome, Prediction

Scores = dict[str, float | None]
OF_TARGET = "target:"


NOUNS = {"classifier": "classification", "regressor": "regression", "detector": "detection"}


class Wording(NamedTuple):
    """The words in which pages speak of a task. `{scope}` is what its folds test, such as "later dates"."""

    question: str = "How well can {targets} be predicted?"
    expected_on: str = "on new rows"
    scope: str = "The scores are for {scope}."
    split: str = "fold"
    main_columns: str = "Columns that matter"
    about_explanations: str = ""


class Task(ABC):
    """Base class for learning tasks.

    A task defines its metrics, its baseline and the form of its predictions. The layers above
    are named by dotted paths, which are loaded when they are needed.

    Attributes
    ----------
    name, description : str
        The value of `--task`, and what it means.
    learner : {"classifier", "regressor", "detector", "clusterer"}
        Which of a family's estimators it uses.
    has_classes : bool
        Whether a prediction is one class of the target.
    is_ordered : bool
        Whether those classes go from low to high, in the order of their codes.
    metrics, further_metrics : tuple of Metric
        The metrics that are always scored, and those that are scored only when they are named.
    variant_of : str
        The task that users and JSON know it as, if that is another.
    extends : str
        The task whose plots and added metrics it has too.
    planner : str
        The subclass of `Planner` that audits a table and cuts its splits.
    delivery : str
        The subclass of `TableDelivery` that predicts, evaluates and exports.
    wording : Wording
        The phrases with which pages describe it.
    rows_plot : str
        The plot that lists a model's rows.
    report_fits : tuple of str
        The plots for which a report makes new fits.
    is_guessed : bool
        Whether it can be inferred from the target. Otherwise only `--task` chooses it.
    predicts : bool
        Whether it predicts a held-out target. If not, it needs no target, and has no folds, ties, expected
        score or racing.
    has_several_targets : bool
        Whether `y_true` and the predictions have a column for each target.
    by_target : tuple of Metric
        The metrics of each of several targets alone. The leaderboard keeps the first.
    one_per_target : str
        The meta-estimator that fits a copy of a model for each target.
    uses_unlabelled, can_stack, takes_threshold : bool
        Whether it supports rows with a blank target, stacking, and a decision threshold.
    has_constant_baseline : bool
        Whether `baseline_prediction` can stand for the fitted baseline over pooled folds.
    combination : str
        The meta-model of a stack that ends every run of a preset and wins ties, if there is to be one.
    uses_best_baseline : bool
        Whether a baseline that no model beats is the one to predict with.
    expects_one_fold : bool
        Whether the range of its expected score is that of a single fold, and not of the folds' mean.
    output : str
        The form of the table of predictions that is written.
    skipped_checks : tuple of str
        The codes of the data warnings that do not apply to it.
    minor_metrics : tuple of str
        The metrics that a short list of scores leaves out.
    """

    name: str
    description: str
    learner: str
    has_classes: bool
    metrics: tuple[Metric, ...]
    further_metrics: tuple[Metric, ...] = ()
    variant_of = extends = ""
    planner = "spotcheck.planning.planner.Planner"
    delivery = "spotcheck.delivery.tables.TableDelivery"
    wording = Wording()
    rows_plot = "mistakes"
    report_fits: tuple[str, ...] = ("importance", "effect")
    is_ordered = False
    is_guessed = True
    predicts = True
    has_several_targets = False
    by_target: tuple[Metric, ...] = ()
    one_per_target = ""
    uses_unlabelled = False
    can_stack = True
    takes_threshold = False
    has_constant_baseline = True
    combination = ""
    uses_best_baseline = expects_one_fold = False
    output = "column"
    skipped_checks: tuple[str, ...] = ()
    minor_metrics: tuple[str, ...] = ()

    def __init__(self) -> None:
        self._cached_metrics: dict[str, Metric] = {}

    @property
    def public_name(self) -> str:
        """The name by which users and JSON know the task."""
        return self.variant_of or self.name

    @property
    def title(self) -> str:
        """The task's name as it is written in a sentence, such as "binary classification"."""
        noun = NOUNS.get(self.learner, "") if self.public_name not in NOUNS.values() else ""
        return f"{self.public_name} {noun}".strip()

    @property
    def why_not_stack(self) -> str | None:
        if self.can_stack:
            return None
        return f"Stacking is for binary, multiclass and regression runs, and this one is {self.public_name}."

    @abstractmethod
    def default_metric(self, imbalanced: bool) -> str:
        """Return the name of the metric that ranks the models unless the user chooses one."""

    @abstractmethod
    def second_metric(self, first: str, imbalanced: bool) -> str:
        """Return the name of the metric to show beside `first`."""

    def training_rows(self, rows: Rows, train: np.ndarray, schema: Schema) -> np.ndarray:
        """Return those of a split's training rows that a fit is given."""
        return train

    def final_rows(self, rows: Rows, compares_all_pairs: bool) -> np.ndarray:
        """Return the training rows of a final model, which may need memory for all their pairs."""
        return rows.labelled

    def target_encoding(
        self, schema: Schema, targets: Sequence[str], rows: Rows, family: str = ""
    ) -> TargetEncoding:
        """Return the encoding of the table's numeric targets under which a model of this family learns."""
        return schema.scalings(targets)

    def encode(self, target: np.ndarray) -> tuple[np.ndarray, Any]:
        """Encode the target for one fit.

        Parameters
        ----------
        target : ndarray
            The target of the training rows, as numbers or as the table's class codes.

        Returns
        -------
        y : ndarray
            The target that the estimator is fitted on.
        classes : ndarray, tuple of ndarray or None
            The table's class code for each code in `y`, or None if `y` holds no classes.
        """
        return target, None

    @abstractmethod
    def predict(self, model: Any, inputs: Any, classes: np.ndarray | None, n_classes: int) -> Prediction:
        """Collect a fitted model's outputs.

        Parameters
        ----------
        model : estimator
            The fitted model.
        inputs : array-like
            The rows to predict, in the form that the model takes.
        classes : ndarray or None
            The classes that `encode` returned for this fit.
        n_classes : int
            The number of classes in the whole table, or 0.

        Returns
        -------
        Prediction
            The outputs, in the table's class codes.
        """

    def measured(self, prediction: Prediction, space: Callable[[], np.ndarray]) -> Prediction:
        """Return the prediction with whatever the metrics need from the distances between rows.

        `space()` gives the array in which distances are measured. By default, nothing is added.
        """
        return prediction

    @abstractmethod
    def baseline_prediction(
        self, target: np.ndarray, weights: np.ndarray, rows: int, n_classes: int
    ) -> Prediction:
        """Return the best prediction that uses no feature.

        Parameters
        ----------
        target, weights : ndarray
            The target and the sample weights from which it is derived.
        rows : int
            The number of rows to predict.
        n_classes : int
            The number of classes in the whole table, or 0.

        Returns
        -------
        Prediction
            The same prediction for each row.
        """

    def to_columns(self, schema: Schema, targets: Sequence[str], y_true: Any, y_pred: Any) -> dict[str, Any]:
        """Return the columns of actual and predicted values, by name, with classes as their labels."""
        labels = schema.labels.get(targets[0])
        return {"actual": in_labels(y_true, labels), "predicted": in_labels(y_pred, labels)}

    @property
    def all_metrics(self) -> tuple[Metric, ...]:
        return (*self.metrics, *self.further_metrics)

    def metric(self, name: str) -> Metric:
        """Return the metric with this name or alias. A `neg_` prefix, as in scikit-learn, is ignored."""
        key = name.strip().lower().removeprefix("neg_")
        for metric in self.all_metrics:
            if key == metric.name or key in metric.aliases:
                return metric
        if key in self._cached_metrics:
            return self._cached_metrics[key]
        raise unknown_name(
            "metric", name, [metric.name for metric in self.metrics], f"a {self.public_name} task"
        )

    def register_cached_metric(self, name: str, greater_is_better: bool) -> None:
        """Register a stand-in for a plugin's metric, so that cached scores can be shown without it."""

        def refuse(outcome: Outcome) -> np.ndarray:
            raise SpotcheckError(
                f"The metric {name} comes from a plugin. Name its file with --plugin. "
                "If it is a function from Python, give it to spotcheck.open_run there."
            )

        self._cached_metrics[name] = Metric(
            name,
            "From a plugin",
            refuse,
            greater_is_better,
            unit_scale=False,
            bounds=UNBOUNDED,
            is_unloaded=True,
        )

    def score_targets(self, names: Sequence[str], outcome: Outcome) -> Scores:
        """Return a score for each of several targets, under keys that begin with `OF_TARGET`."""
        return {}


def in_labels(values: np.ndarray, labels: tuple[str, ...] | None) -> Any:
    """Return class codes as a Categorical of their labels. With no labels, return the values unchanged."""
    return pd.Categorical.from_codes(values.astype(int), pd.Index(labels, dtype="str")) if labels else values
