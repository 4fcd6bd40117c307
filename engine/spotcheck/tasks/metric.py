"""Predictions, and metrics that are computed for many weightings of the same rows at once.

One row of weights is an ordinary score, and hundreds are a bootstrap, so both use the same code.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np

from spotcheck.errors import SpotcheckError

Needs = Literal["values", "scores", "probabilities", "decisions"]
RowLoss = Callable[[np.ndarray, np.ndarray], np.ndarray]
T = TypeVar("T")
NON_NEGATIVE, UP_TO_ONE, UNBOUNDED = (0.0, np.inf), (-np.inf, 1.0), (-np.inf, np.inf)

METRIC_WORDS = {
    **{word: word.upper() for word in ("roc", "auc", "f1", "f2", "f0.5", "mcc")},
    **{
        word: word.upper()
        for word in ("rmse", "mae", "mse", "mape", "mase", "msle", "rmsle", "rmsse", "wape")
    },
    **{
        word: word.title()
        for word in ("brier", "jaccard", "hamming", "rand", "fowlkes", "mallows", "v", "poisson", "tweedie")
    },
    "r2": "R²",
}
SHARES_OF_ROWS = ("accuracy", "balanced_accuracy", "precision", "recall", "specificity", "exact_match")
LACKING = {
    "values": "the test rows do not allow this score",
    "scores": "the model gives neither probabilities nor decision scores",
    "probabilities": "the model gives no probabilities",
    "decisions": "the model gives no decision scores",
}


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's outputs for some rows.

    `probabilities` and `decisions` have a column for every class of the table, seen in training or not.
    """

    values: np.ndarray  # class codes or numbers, from `predict`
    probabilities: np.ndarray | None = None
    decisions: np.ndarray | None = None
    has_threshold: bool = False  # `values` follow the model's threshold; stored ones never do

    @property
    def scores(self) -> np.ndarray | None:
        """The scores that rank the rows.

        For two classes, decisions are preferred, since probabilities tie once they round to 0 or 1.
        """
        two_classes = self.decisions is not None and self.decisions.shape[1] == 2
        return self.decisions if two_classes or self.probabilities is None else self.probabilities

    @property
    def arrays(self) -> tuple[np.ndarray | None, ...]:
        return self.values, self.probabilities, self.decisions

    def take(self, positions: np.ndarray) -> "Prediction":
        probabilities, decisions = (None if array is None else array[positions] for array in self.arrays[1:])
        return Prediction(self.values[positions], probabilities, decisions, self.has_threshold)


def concatenate(predictions: Sequence[Prediction]) -> Prediction:
    """Join the predictions of several folds. An output that any fold lacks is left out."""

    def joined(name: str) -> np.ndarray | None:
        parts = [getattr(prediction, name) for prediction in predictions]
        return None if any(part is None for part in parts) else np.concatenate(parts)

    values = np.concatenate([prediction.values for prediction in predictions])
    has_threshold = all(prediction.has_threshold for prediction in predictions)
    return Prediction(values, joined("probabilities"), joined("decisions"), has_threshold)


@dataclass(eq=False)
class Outcome:
    """The input of a metric: true values, predictions and `weights` of shape (draws, rows)."""

    y_true: np.ndarray
    prediction: Prediction
    weights: np.ndarray
    n_classes: int = 0
    costs: tuple[float, float] | None = None  # of a false alarm and of a miss
    by_row: Mapping[str, np.ndarray] = field(default_factory=dict)  # as in `Rows`, for these rows
    labels: Sequence[Any] = ()  # of the class codes, for a scorer of the user's
    _shared: dict[Any, Any] = field(default_factory=dict)

    def mean(self, by_row: np.ndarray) -> np.ndarray:
        """Return the weighted mean of a value for each row, once for each draw."""
        return self.weights @ by_row / self.shared(_total_weight)

    def shared(self, function: Callable[["Outcome"], T]) -> T:
        """Return `function(self)`, cached, so that what several metrics need is computed once."""
        if function not in self._shared:
            self._shared[function] = function(self)
        return self._shared[function]


def _total_weight(outcome: Outcome) -> np.ndarray:
    return outcome.weights.sum(axis=1)


@dataclass(frozen=True)
class Metric:
    """A score or loss by which models are compared.

    Attributes
    ----------
    name, description : str
        The value of `--metric`, and what it measures.
    compute : callable
        ``compute(outcome)`` returns an array with one score for each row of `outcome.weights`.
    greater_is_better : bool, default=True
        Whether it is a score, as opposed to a loss.
    needs : {"values", "scores", "probabilities", "decisions"}, default="values"
        The attribute of a `Prediction` that it reads.
    unit_scale : bool, default=True
        Whether 1 is its best or worst value, so that a difference of 0.01 means the same on every table.
    uses_positive : bool, default=False
        Whether it depends on which class is the positive one.
    ranks_rows : bool, default=False
        Whether it compares the rows of one fit with each other, so that folds are never pooled.
    needs_many_rows : bool, default=False
        Whether it is biased on few rows, as R² is by dividing by their variance.
    min_rows : int, default=1
        The fewest rows that a fold needs to be scored alone.
    refusal : callable
        ``refusal(target)`` returns why the metric cannot be used with this target, or None.
    aliases : tuple of str
        The other names that are accepted for it.
    is_from_plugin : bool, default=False
        Whether `add_metric` added it.
    is_unloaded : bool, default=False
        Whether it stands in for a plugin's metric whose scores a run holds, but whose plugin was not named.
    takes_weights : bool, default=True
        Whether it supports sample weights.
    bounds : tuple of float, default=(0.0, 1.0)
        Its lowest and highest possible values.
    row_loss : callable, optional
        ``row_loss(y_true, y_pred)`` returns the loss of each row that a blend minimises, where the squared
        error would not serve. For classes, `y_pred` is the probability of the true class.
    scaled_by : str, default=""
        The key in `Outcome.by_row` of the values by which it divides each row's loss.
    is_signed : bool, default=False
        Whether it is best at 0 and worse on either side, so that it cannot rank models.
    """

    name: str
    description: str
    compute: Callable[[Outcome], np.ndarray]
    greater_is_better: bool = True
    needs: Needs = "values"
    unit_scale: bool = True
    uses_positive: bool = False
    ranks_rows: bool = False
    needs_many_rows: bool = False
    min_rows: int = 1
    refusal: Callable[[np.ndarray], str | None] = lambda target: None
    aliases: tuple[str, ...] = ()
    is_from_plugin: bool = False
    is_unloaded: bool = False
    takes_weights: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    row_loss: RowLoss | None = None
    scaled_by: str = ""
    is_signed: bool = False

    @property
    def title(self) -> str:
        """The metric's name as it is written in a sentence."""
        return " ".join(METRIC_WORDS.get(word, word) for word in self.name.split("_"))

    @property
    def is_share_of_rows(self) -> bool:
        """True for a metric that is usually read as a percentage, such as accuracy."""
        return self.name in SHARES_OF_ROWS

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def lacking(self) -> str:
        """The reason why a model may have no score under this metric."""
        return LACKING[self.needs]

    def check_can_rank(self) -> None:
        if self.is_signed:
            raise SpotcheckError(f"{self.name} has a sign, so it is shown but cannot rank models.")

    def can_score(self, prediction: Prediction) -> bool:
        return getattr(prediction, self.needs) is not None

    def draws(self, outcome: Outcome) -> np.ndarray:
        """Return one score for each row of weights, with NaN where the rows do not define it."""
        with np.errstate(all="ignore"):
            scores = np.asarray(self.compute(outcome), dtype=float)
        return np.where(np.isfinite(scores), scores, np.nan)

    def negligible(self, best: float) -> float:
        """Return the difference below which two scores are practically equal."""
        return 0.01 if self.unit_scale else 0.01 * abs(best)


def across_folds(metric: str, scores: np.ndarray) -> np.ndarray:
    """Return a metric's one value from those of the folds, along the first axis. NaN is left out.

    This is the mean, as with `cross_val_score`, except that the largest error is the largest of any fold.
    """
    if metric == "max_error":
        return np.fmax.reduce(scores, axis=0)
    with np.errstate(invalid="ignore"):
        return np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0)


def over_folds(metric: str, scores: Iterable[float | None]) -> float | None:
    """Return `across_folds` of the scores that are defined, or None if none is."""
    defined = [score for score in scores if score is not None]
    return float(across_folds(metric, np.array(defined))) if defined else None


def ratio(part: float, whole: float) -> float | None:
    """Return `part / whole`, or None if `whole` is 0."""
    return float(part / whole) if whole else None


def pick(metrics: tuple[Metric, ...], *names: str) -> tuple[Metric, ...]:
    """Return the metrics with these names, in the order of the names."""
    by_name = {metric.name: metric for metric in metrics}
    return tuple(by_name[name] for name in names)
