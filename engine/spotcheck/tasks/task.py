"""What every kind of question must say about itself."""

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
    rows_plot = "mistakes"  # the plot that lists a model's rows
    report_fits: tuple[str, ...] = ("importance", "effect")  # the plots for which a report makes new fits
    is_guessed = True  # from the target; otherwise only --task chooses it
    # With no held-out target to predict there are no folds, ties, expected score or race, and no need of a
    # target.
    predicts = True
    has_several_targets = False
    by_target: tuple[Metric, ...] = ()  # the scores of one of them alone; the leaderboard keeps the first
    one_per_target = ""  # the class that makes a copy of a model for each target
    uses_unlabelled = False
    can_stack = True
    takes_threshold = False
    has_constant_baseline = True  # so that over pooled folds, `baseline_prediction` stands for the fitted one
    output = "column"  # the form of what `predict` writes
    skipped_checks: tuple[str, ...] = ()  # findings that would be untrue of it
    minor_metrics: tuple[str, ...] = ()  # that a short list of scores leaves out

    def __init__(self) -> None:
        self._from_runs: dict[str, Metric] = {}

    @property
    def called(self) -> str:
        return self.variant_of or self.name

    @property
    def title(self) -> str:
        """For a sentence: "binary classification"."""
        noun = NOUNS.get(self.learner, "") if self.called not in NOUNS.values() else ""
        return f"{self.called} {noun}".strip()

    @property
    def why_not_stack(self) -> str | None:
        if self.can_stack:
            return None
        return f"Stacking is for binary, multiclass and regression runs, and this one is {self.called}."

    @abstractmethod
    def default_metric(self, imbalanced: bool) -> str: ...

    @abstractmethod
    def second_metric(self, first: str, imbalanced: bool) -> str:
        """The score worth showing beside `first`."""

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
        """The target as one fit is given it, and the classes that its codes stand for."""
        return target, None

    @abstractmethod
    def predict(self, model: Any, inputs: Any, classes: np.ndarray | None, n_classes: int) -> Prediction: ...

    def measured(self, prediction: Prediction, space: Callable[[], np.ndarray]) -> Prediction:
        """Adds whatever its metrics need to know of the distances between the rows."""
        return prediction

    @abstractmethod
    def baseline_prediction(
        self, target: np.ndarray, weights: np.ndarray, rows: int, n_classes: int
    ) -> Prediction:
        """The best prediction that looks at no feature."""

    def to_columns(self, schema: Schema, targets: Sequence[str], y_true: Any, y_pred: Any) -> dict[str, Any]:
        """The target beside its prediction, in the user's own labels."""
        labels = schema.labels.get(targets[0])
        return {"actual": in_labels(y_true, labels), "predicted": in_labels(y_pred, labels)}

    @property
    def all_metrics(self) -> tuple[Metric, ...]:
        return (*self.metrics, *self.further_metrics)

    def metric(self, name: str) -> Metric:
        wanted = name.strip().lower().removeprefix("neg_")
        for metric in self.all_metrics:
            if wanted == metric.name or wanted in metric.aliases:
                return metric
        if wanted in self._from_runs:
            return self._from_runs[wanted]
        raise unknown_name("metric", name, [metric.name for metric in self.metrics], f"a {self.called} task")

    def register_cached_metric(self, name: str, greater_is_better: bool) -> None:
        """A run's cached scores under a plugin's metric can be shown without the plugin."""

        def refuse(outcome: Outcome) -> np.ndarray:
            raise SpotcheckError(f"The metric {name} comes from a plugin. Name its file with --plugin.")

        self._from_runs[name] = Metric(
            name,
            "From a plugin",
            refuse,
            greater_is_better,
            unit_scale=False,
            bounds=UNBOUNDED,
            is_unloaded=True,
        )

    def score_targets(self, names: Sequence[str], outcome: Outcome) -> Scores:
        """Where there are several targets, one score for each, under keys that begin with OF_TARGET."""
        return {}


def in_labels(values: np.ndarray, labels: tuple[str, ...] | None) -> Any:
    return pd.Categorical.from_codes(values.astype(int), pd.Index(labels, dtype="str")) if labels else values
