"""A classifier's precision, recall and confusion counts at its threshold and at any other."""

from dataclasses import asdict

import numpy as np

from spotcheck.analysis.plot_data import Numbers, PlotData
from spotcheck.tasks.threshold import USUAL, count_outcomes, score_kind_of

POINTS = 101


def threshold(data: PlotData) -> Numbers:
    """Count the outcomes at the model's threshold, at the default one and along a grid.

    The model arrives with the requested threshold applied, or else with its own.
    """
    model, code, tested = data.model, data.positive, data.model.once
    goal, on = model.goal, score_kind_of(tested.prediction)
    assert on is not None
    scores, is_positive = getattr(tested.prediction, on)[:, code].astype(float), tested.y_true == code
    costs = goal.values if goal.kind == "costs" else data.plan.costs if code == 1 else None

    def outcome(is_flagged: np.ndarray) -> Numbers:
        return count_outcomes(is_positive, is_flagged, tested.weights, costs)

    is_flagged = tested.prediction.values == (1 if model.threshold else code)
    low, high = (0.0, 1.0) if on == "probabilities" else (scores.min(), scores.max())
    grid = np.linspace(low, high, POINTS)
    on_grid = [outcome(scores >= cut) for cut in grid]
    at_default = outcome(scores > USUAL[on])
    value, typed = model.threshold.value if model.threshold else USUAL[on], goal.typed
    has_no_threshold = model.threshold is None and len(data.plan.labels) == 2
    if has_no_threshold and on == "probabilities" and (is_flagged != (scores > value))[scores != value].any():
        # Class weights move a model's own decisions. This threshold flags as many rows as they do.
        value, typed = float(np.quantile(scores, 1 - is_flagged.mean())), goal.kind
    return {
        "class": data.plan.labels[code],
        "scores": on,
        "threshold": value,
        "goal": str(goal) if goal.is_searched else None,
        "typed": typed,
        "origin": model.origin,
        "kept": asdict(model.threshold) if model.threshold and model.origin == "kept" else None,
        "usual": at_default | {"threshold": USUAL[on]},
        "expected": outcome(is_flagged) if model.threshold or len(data.plan.labels) == 2 else at_default,
        "curve": {"threshold": grid} | {key: [at[key] for at in on_grid] for key in ("precision", "recall")},
    }
