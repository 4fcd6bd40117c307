"""The score from which a row is called positive: set by hand, or found for a goal."""

import math
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from spotcheck.analysis.curves import ThresholdCounts
from spotcheck.analysis.plot_data import Numbers, PlotData, TestedRows, ratio
from spotcheck.errors import SpotcheckError

USUAL = {"probabilities": 0.5, "decisions": 0.0}
POINTS = 101
FORMS = "a number, f1, precision=0.9, recall=0.9 or costs=1:5 (a false alarm, then a miss)"


@dataclass(frozen=True)
class Goal:
    kind: str  # f1, precision, recall or costs
    values: tuple[float, ...] = ()

    def __str__(self) -> str:
        if self.kind == "costs":
            return f"the least cost (false alarm {self.values[0]:g}, miss {self.values[1]:g})"
        return f"a {self.kind} of at least {self.values[0]:g}" if self.values else "the best F1"

    def merit(self, cuts: ThresholdCounts) -> np.ndarray:
        """Where a required precision is out of reach, the nearest to it is best."""
        if self.kind == "f1":
            return 2 * cuts.hits / (cuts.flagged + cuts.hits[-1])
        if self.kind == "costs":
            return self.values[1] * cuts.hits - self.values[0] * cuts.false_alarms
        required, other = (cuts.precision, cuts.recall)[:: 1 if self.kind == "precision" else -1]
        return np.where(required >= self.values[0] - 1e-12, 1 + other, required - 1)

    def find(self, is_positive: np.ndarray, scores: np.ndarray) -> float:
        """Halfway to the next lower score, so that no row sits on the edge."""
        cuts = ThresholdCounts.of(is_positive, scores)
        merit = self.merit(cuts)
        best = int(merit.argmax())
        if self.kind == "costs" and merit[best] < 0:
            return math.nextafter(cuts.scores[0], math.inf)  # flagging nothing is cheapest
        below = cuts.scores[min(best + 1, len(merit) - 1)]
        halfway = float((cuts.scores[best] + below) / 2)
        return halfway if halfway > below else float(cuts.scores[best])


def parse_threshold(text: str) -> float | Goal:
    kind, _, rest = text.strip().lower().partition("=")
    kind = {"cost": "costs"}.get(kind.strip(), kind.strip())
    try:
        if not rest and kind != "f1" and math.isfinite(value := _number(kind)):
            return value
        values = tuple(map(_number, re.split("[:,]", rest) if kind == "costs" else [rest])) if rest else ()
    except ValueError:
        values = (math.nan,)
    is_share = kind in ("precision", "recall") and len(values) == 1 and 0 < values[0] <= 1
    is_costs = kind == "costs" and len(values) == 2 and all(0 < value < 1e15 for value in values)
    if is_share or is_costs or (kind == "f1" and not values):
        return Goal(kind, values)
    raise SpotcheckError(f"Cannot read the threshold {text!r}. Give {FORMS}.")


def threshold(data: PlotData) -> Numbers:
    model, code = data.model, data.positive
    on, scores = _scores(model.once, code)
    is_positive = model.once.y_true == code
    kept = model.kept if code == 1 else None
    typed = data.question.threshold
    wanted = parse_threshold(typed) if typed is not None else kept.value if kept else USUAL[on]
    goal = wanted if isinstance(wanted, Goal) else None
    value = _found(data, wanted) if isinstance(wanted, Goal) else wanted
    if on == "probabilities" and not goal and not 0 <= value <= 1:
        raise SpotcheckError(f"{model.name} gives probabilities, so its threshold lies between 0 and 1.")
    at_value = _outcome(is_positive, scores >= value, goal)
    is_refound = goal is not None and not data.question.on_holdout
    low, high = (0.0, 1.0) if on == "probabilities" else (scores.min(), scores.max())
    grid = np.linspace(low, high, POINTS)
    along = [_outcome(is_positive, scores >= cut, None) for cut in grid]
    return {
        "class": data.plan.labels[code],
        "scores": on,
        "threshold": value,
        "goal": goal and str(goal),
        "kept": kept and asdict(kept),
        "usual": _outcome(is_positive, scores >= USUAL[on], goal) | {"threshold": USUAL[on]},
        "expected": _refound(data, goal, is_positive, scores) if goal and is_refound else at_value,
        "where_found": at_value if is_refound else None,
        "curve": {"threshold": grid} | {key: [at[key] for at in along] for key in ("precision", "recall")},
    }


def _found(data: PlotData, goal: Goal) -> float:
    """Always on the folds' rows, so the holdout stays a test."""
    tested = (data.model.cross_validated or data.model).once
    is_positive, (_, scores) = tested.y_true == data.positive, _scores(tested, data.positive)
    if not is_positive.any():
        raise SpotcheckError("No tested row is of this class, so no threshold can be found.")
    best = ThresholdCounts.of(is_positive, scores).precision.max()
    if goal.kind == "precision" and best < goal.values[0] - 1e-12:
        raise SpotcheckError(
            f"No threshold gives {data.model.name} a precision of {goal.values[0]:g}. The most is {best:.3f}."
        )
    return goal.find(is_positive, scores)


def _refound(data: PlotData, goal: Goal, is_positive: np.ndarray, scores: np.ndarray) -> Numbers:
    """Each fold is judged at a threshold that was found without its rows."""
    flagged, judged = np.zeros(len(scores), bool), np.zeros(len(scores), bool)
    for block, others in _blocks(data):
        if is_positive[others].any():
            flagged[block] = scores[block] >= goal.find(is_positive[others], scores[others])
            judged |= block
    if not judged.any():
        raise SpotcheckError("Too few rows are of this class to find a threshold and also test it.")
    return _outcome(is_positive[judged], flagged[judged], goal)


def _blocks(data: PlotData) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Which of the model's rows to judge together, and which to find their threshold on."""
    rows, once = data.rows, data.model.once
    split_of = np.repeat(np.arange(len(rows.splits)), [len(split.test) for split in rows.splits])
    first_split = np.full(len(rows.target), -1)
    first_split[once.positions] = once.splits
    is_first = first_split[rows.tested] == split_of
    for split in rows.cross_fit(by_fold=data.plan.scheme.has_scorable_folds):
        if len(judged := split.test[is_first[split.test]]):
            yield (
                np.isin(once.positions, rows.tested[judged]),
                np.isin(once.positions, rows.tested[split.train]),
            )


def _scores(tested: TestedRows, code: int) -> tuple[Literal["probabilities", "decisions"], np.ndarray]:
    if tested.prediction.probabilities is not None:
        return "probabilities", tested.prediction.probabilities[:, code]
    assert tested.prediction.decisions is not None
    return "decisions", tested.prediction.decisions[:, code]


def _outcome(is_positive: np.ndarray, flagged: np.ndarray, goal: Goal | None) -> Numbers:
    hits = int((is_positive & flagged).sum())
    alarms, misses = int(flagged.sum()) - hits, int(is_positive.sum()) - hits
    outcome = {
        "matrix": [[len(flagged) - hits - alarms - misses, alarms], [misses, hits]],
        "precision": ratio(hits, hits + alarms),
        "recall": ratio(hits, hits + misses),
        "f1": ratio(2 * hits, 2 * hits + alarms + misses),
    }
    if goal and goal.kind == "costs":
        outcome["cost_per_row"] = (goal.values[0] * alarms + goal.values[1] * misses) / len(flagged)
    return outcome


def _number(text: str) -> float:
    text = text.strip()
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)
