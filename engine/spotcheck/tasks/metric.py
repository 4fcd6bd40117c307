"""A score, computed for many weightings of the same rows at once.

One row of weights is an ordinary score, and hundreds are a bootstrap, so both use the same code.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np

from spotcheck.tasks.prediction import Prediction

Needs = Literal["values", "scores", "probabilities", "decisions"]
T = TypeVar("T")

LACKING = {
    "values": "the test rows do not allow this score",
    "scores": "the model gives neither probabilities nor decision scores",
    "probabilities": "the model gives no probabilities",
    "decisions": "the model gives no decision scores",
}


@dataclass(eq=False)
class Outcome:
    """True values beside predictions. `weights` has a row for each draw and a column for each table row."""

    truth: np.ndarray
    prediction: Prediction
    weights: np.ndarray
    classes: int = 0
    _shared: dict[Any, Any] = field(default_factory=dict)

    def mean(self, by_row: np.ndarray) -> np.ndarray:
        return self.weights @ by_row / self.shared(_total_weight)

    def shared(self, work: Callable[["Outcome"], T]) -> T:
        """Work that several metrics need is done once."""
        if work not in self._shared:
            self._shared[work] = work(self)
        return self._shared[work]


def _total_weight(outcome: Outcome) -> np.ndarray:
    return outcome.weights.sum(axis=1)


@dataclass(frozen=True)
class Metric:
    name: str
    description: str
    compute: Callable[[Outcome], np.ndarray]
    greater_is_better: bool = True
    needs: Needs = "values"
    unit_scale: bool = True  # 1 is perfect or worst, so a difference of 0.01 means the same everywhere
    uses_positive: bool = False
    ranks_rows: bool = False  # compares rows of one fit with each other, so it is never pooled
    least_rows: int = 1  # in a fold that is scored alone
    refusal: Callable[[np.ndarray], str | None] = lambda target: None
    aliases: tuple[str, ...] = ()
    is_own: bool = False  # from a plugin

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def lacking(self) -> str:
        """Why a model may have no such score."""
        return LACKING[self.needs]

    def can_score(self, prediction: Prediction) -> bool:
        return getattr(prediction, self.needs) is not None

    def draws(self, outcome: Outcome) -> np.ndarray:
        """One score for each row of weights; NaN where the rows do not define it."""
        with np.errstate(all="ignore"):
            scores = np.asarray(self.compute(outcome), dtype=float)
        return np.where(np.isfinite(scores), scores, np.nan)

    def negligible(self, best: float) -> float:
        """The difference below which two scores are practically equal."""
        return 0.01 if self.unit_scale else 0.01 * abs(best)


def unweighted(truth: np.ndarray, prediction: Prediction, classes: int) -> Outcome:
    return Outcome(truth, prediction, np.ones((1, len(truth))), classes)
