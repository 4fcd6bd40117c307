"""The parsing, tuning and cross-fitting of binary decision thresholds, and the cost metric."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from spotcheck.errors import SpotcheckError
from spotcheck.runtime.targets import ScoreKind, Threshold
from spotcheck.serialization import stored
from spotcheck.tasks.metric import NON_NEGATIVE, Metric, Outcome, Prediction, ratio
from spotcheck.tasks.task import Task

USUAL: dict[ScoreKind, float] = {"probabilities": 0.5, "decisions": 0.0}
FORMS = "a number, own, f1, rare-f1, precision=0.9, recall=0.9 or costs=1:5 (a false alarm, then a miss)"
N_INNER_PARTS = 5

stored("value on")(Threshold)


@dataclass(frozen=True, eq=False)
class ThresholdCounts:
    """The weight that is flagged at each distinct score, from the highest down."""

    scores: np.ndarray
    hits: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> "ThresholdCounts":
        order = np.argsort(-scores, kind="stable")
        order = order[weights[order] > 0] if weights.any() else order
        ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
        hits, alarms = (np.cumsum((weights * side)[order])[ends] for side in (is_positive, ~is_positive))
        return cls(scores[order][ends], hits, alarms)

    @property
    def flagged(self) -> np.ndarray:
        return self.hits + self.false_alarms

    @property
    def precision(self) -> np.ndarray:
        return self.hits / self.flagged

    @property
    def recall(self) -> np.ndarray:
        return self.hits / (self.hits[-1] or 1)


@dataclass(frozen=True)
class Goal:
    """The rule by which a threshold is chosen. `own` leaves the decision to the model's `predict`."""

    kind: Literal["own", "value", "f1", "rare-f1", "precision", "recall", "costs"]
    values: tuple[float, ...] = ()

    @property
    def is_searched(self) -> bool:
        return self.kind not in ("own", "value")

    @property
    def typed(self) -> str:
        """The text that `parse_threshold` reads back as this goal."""
        numbers = ":".join(repr(value).removesuffix(".0") for value in self.values)
        if self.kind == "own":
            return "0.5"
        if self.kind == "value":
            return numbers
        return f"{self.kind}={numbers}" if numbers else self.kind

    def __str__(self) -> str:
        if self.kind == "costs":
            return f"the least cost (false alarm {self.values[0]:g}, miss {self.values[1]:g})"
        if self.kind in ("precision", "recall"):
            return f"a {self.kind} of at least {self.values[0]:g}"
        return {"f1": "the best F1", "rare-f1": "the best F1 of the rarer class"}.get(self.kind, self.typed)

    def find(self, is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray, on: ScoreKind) -> float:
        """Return the threshold that best meets the goal. Both classes must have weight.

        It lies halfway to the next lower score, so that no row is exactly on it.
        """
        cuts = ThresholdCounts.of(is_positive, scores, weights)
        objective = self._objective(cuts)
        best = int(objective.argmax())
        if self.kind == "costs" and objective[best] <= 0:  # flagging nothing is cheapest
            return max(math.nextafter(cuts.scores[0], math.inf), 1.0 if on == "probabilities" else -math.inf)
        if best == len(objective) - 1:
            return 0.0 if on == "probabilities" else float(cuts.scores[best])
        halfway = float((cuts.scores[best] + cuts.scores[best + 1]) / 2)
        return halfway if halfway > cuts.scores[best + 1] else float(cuts.scores[best])

    def _objective(self, cuts: ThresholdCounts) -> np.ndarray:
        """Return the objective at each cut. If a required precision is out of reach, the nearest is best."""
        positives, negatives = cuts.hits[-1], cuts.false_alarms[-1]
        if self.kind == "rare-f1" and negatives < positives:
            return 2 * (negatives - cuts.false_alarms) / (positives + 2 * negatives - cuts.flagged)
        if self.kind in ("f1", "rare-f1"):
            return 2 * cuts.hits / (cuts.flagged + positives)
        if self.kind == "costs":
            return self.values[1] * cuts.hits - self.values[0] * cuts.false_alarms
        required, other = cuts.precision, cuts.recall
        if self.kind != "precision":
            required, other = other, required
        return np.where(required >= self.values[0] - 1e-12, 1 + other, required - 1)


OWN, RARE_F1 = Goal("own"), Goal("rare-f1")


def parse_threshold(text: str, decides_at_half: bool = True) -> Goal:
    """Read a threshold as it is typed.

    0.5 is the model's own decision, also where it gives decision scores, or a probability of just 0.5. That
    does not hold unless it `decides_at_half`, which a model with class weights does not.
    """
    kind, _, rest = text.strip().lower().partition("=")
    kind = {"cost": "costs"}.get(kind.strip(), kind.strip())
    if kind in ("f1", "rare-f1") and not rest:
        return Goal("f1") if kind == "f1" else RARE_F1
    if kind == OWN.kind and not rest:
        return OWN
    if kind == "costs":
        return Goal("costs", parse_costs(rest))
    value = _parse_number(rest or kind)
    if not rest and math.isfinite(value):
        return OWN if value == USUAL["probabilities"] and decides_at_half else Goal("value", (value,))
    if kind in ("precision", "recall") and 0 < value <= 1:
        return Goal("precision" if kind == "precision" else "recall", (value,))
    raise SpotcheckError(f"Cannot read the threshold {text!r}. Give {FORMS}.")


def parse_costs(text: str) -> tuple[float, float]:
    costs = [_parse_number(part) for part in (text.split(":") if ":" in text else text.split(","))]
    if len(costs) != 2 or not all(0 < cost < 1e15 for cost in costs):
        raise SpotcheckError(
            f"Cannot read the costs {text!r}. Give two numbers above 0, for a false alarm and a miss: 1:5."
        )
    return costs[0], costs[1]


def _parse_number(text: str) -> float:
    text = re.sub(r"^(-?0),", r"\1.", text.strip())  # 0,3 can only be a decimal comma
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return math.nan


def score_kind_of(prediction: Prediction) -> ScoreKind | None:
    """Return the kind of score that a threshold is compared with, or None if the model gives neither."""
    return next((name for name in USUAL if getattr(prediction, name) is not None), None)


def has_both_classes(is_positive: np.ndarray, weights: np.ndarray) -> bool:
    return bool(weights[is_positive].any() and weights[~is_positive].any())


def cross_fit(
    goal: Goal,
    is_positive: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
    on: ScoreKind,
    parts: Iterable[tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    """Return a threshold for each row, chosen on other rows.

    Each part is a mask of the rows to choose on, and the rows to which that threshold is applied.
    """
    order = np.argsort(-scores, kind="stable")  # once, since sorted rows are quick to sort again
    thresholds = np.full(len(scores), USUAL[on])
    for train_mask, test_rows in parts:
        rows = order[train_mask[order]]
        if has_both_classes(is_positive[rows], weights[rows]):
            thresholds[test_rows] = goal.find(is_positive[rows], scores[rows], weights[rows], on)
    return thresholds


def apply_threshold(prediction: Prediction, threshold: Threshold, code: int = 1) -> Prediction:
    """Return the prediction in which the class `code` is flagged, with a 1, from this threshold up."""
    is_flagged = threshold.is_reached(getattr(prediction, threshold.on)[:, code])
    return replace(prediction, values=is_flagged.astype(np.uint8), has_threshold=True)


def check_takes_threshold(task: Task) -> None:
    if not task.takes_threshold:
        raise SpotcheckError(
            f"A threshold is for a target with two classes, and this is a {task.public_name} model."
        )


def check_range(threshold: Threshold, model: str) -> None:
    if threshold.on == "probabilities" and not 0 <= threshold.value <= 1:
        raise SpotcheckError(
            f"{model} gives probabilities, so its threshold runs from 0 to 1, not {threshold.value:g}."
        )


def count_outcomes(
    is_positive: np.ndarray, is_flagged: np.ndarray, weights: np.ndarray, costs: tuple[float, ...] | None
) -> dict[str, Any]:
    """Return the confusion matrix, which counts rows, and the rates and cost, which use their weights."""
    cells = 2 * is_positive + is_flagged
    _, alarms, misses, hits = np.bincount(cells, weights, 4).tolist()
    outcome = {
        "matrix": np.bincount(cells, minlength=4).reshape(2, 2).tolist(),
        "precision": ratio(hits, hits + alarms),
        "recall": ratio(hits, hits + misses),
        "f1": ratio(2 * hits, 2 * hits + alarms + misses),
    }
    if costs:
        outcome["cost_per_row"] = ratio(costs[0] * alarms + costs[1] * misses, weights.sum())
    return outcome


def _cost(outcome: Outcome) -> np.ndarray:
    """Return the mean cost of the errors.

    For a fold that is scored alone, as in racing or a learning curve, the threshold is cross-fitted among the
    fold's own rows.
    """
    assert outcome.costs is not None
    prediction, is_positive = outcome.prediction, outcome.y_true == 1
    is_flagged = prediction.values == 1
    if not prediction.has_threshold and (on := score_kind_of(prediction)):
        scores = getattr(prediction, on)[:, 1].astype(float)
        part = np.argsort(np.argsort(is_positive, kind="stable")) % N_INNER_PARTS
        parts = ((part != number, part == number) for number in range(N_INNER_PARTS))
        goal, weights = Goal("costs", outcome.costs), outcome.weights.mean(axis=0)
        is_flagged = scores >= cross_fit(goal, is_positive, scores, weights, on, parts)
    error_costs = np.where(is_positive, outcome.costs[1], outcome.costs[0])
    return outcome.mean(error_costs * (is_flagged != is_positive))


COST = Metric(
    "cost",
    "The mean cost of the mistakes for each row, at the threshold of least cost",
    _cost,
    greater_is_better=False,
    unit_scale=False,
    bounds=NON_NEGATIVE,
)
