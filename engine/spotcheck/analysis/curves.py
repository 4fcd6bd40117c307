"""ROC, precision-recall, gains and calibration curves of one class against the rest."""

from collections.abc import Callable

import numpy as np

from spotcheck.analysis.plot_data import InspectedModel, Numbers, PlotData, mean_of, std_of
from spotcheck.errors import SpotcheckError
from spotcheck.tasks.threshold import ThresholdCounts

GRID = np.linspace(0, 1, 101)
TOP_PERCENTS = (1, 5, 10, 20, 50)
BINS = 10


Curve = Callable[[ThresholdCounts], tuple[np.ndarray, float]]  # its heights over GRID, and its area


def roc(data: PlotData) -> Numbers:
    return _by_fold(data, _roc)


def precision_recall(data: PlotData) -> Numbers:
    return _by_fold(data, _precision_recall)


def gains(data: PlotData) -> Numbers:
    """Return each model's cumulative gains curve, and its lift among the highest-scored rows."""
    data.check_not_pooled()
    models = []
    for model in data.models:
        folds = _counts_by_fold(model, data.positive)
        caught = sum(
            np.interp(GRID, _from_zero(c.flagged / c.flagged[-1]), _from_zero(c.hits)) for c in folds
        )
        positives = sum(counts.hits[-1] for counts in folds)
        if not positives:
            raise _no_curve_error(data)
        curve = np.asarray(caught) / positives
        top = [{"percent": at, "caught": curve[at], "lift": curve[at] / GRID[at]} for at in TOP_PERCENTS]
        models.append({"name": model.name, "mean": curve, "top": top})
    return _class_info(data) | {"x": GRID, "curves": models}


def calibration(data: PlotData) -> Numbers:
    """Return each model's calibration curve, expected calibration error and Brier score."""
    models = []
    for model in data.models:
        tested = model.once
        assert tested.prediction.probabilities is not None
        y_prob = tested.prediction.probabilities[:, data.positive].astype(float)
        y_true = tested.y_true == data.positive
        bin_ids = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], y_prob)
        sizes, predicted, observed = (np.bincount(bin_ids, tested.weights * v) for v in (1, y_prob, y_true))
        bins = [
            {
                "predicted": predicted[at] / sizes[at],
                "observed": observed[at] / sizes[at],
                "rows": (bin_ids == at).sum(),
            }
            for at in np.flatnonzero(sizes)
        ]
        gap = np.abs(predicted - observed).sum() / sizes.sum()
        brier = np.average((y_prob - y_true) ** 2, weights=tested.weights)
        models.append({"name": model.name, "bins": bins, "gap": gap, "brier": brier})
    return _class_info(data) | {"curves": models}


def _roc(counts: ThresholdCounts) -> tuple[np.ndarray, float]:
    fpr, tpr = _from_zero(counts.false_alarms / counts.false_alarms[-1]), _from_zero(counts.recall)
    return np.interp(GRID, fpr, tpr), float(np.trapezoid(tpr, fpr))


def _precision_recall(counts: ThresholdCounts) -> tuple[np.ndarray, float]:
    reached = np.searchsorted(counts.recall, np.maximum(GRID - 1e-12, 1e-12))
    return counts.precision[reached], float(np.diff(_from_zero(counts.recall)) @ counts.precision)


def _by_fold(data: PlotData, curve: Curve) -> Numbers:
    """Compute a curve in each fold, and their mean, since scores from different fits do not compare."""
    data.check_not_pooled()

    def fold_curves(model: InspectedModel, code: int) -> list[tuple[np.ndarray, float]]:
        return [
            curve(counts)
            for counts in _counts_by_fold(model, code)
            if counts.hits[-1] and counts.false_alarms[-1]
        ]

    models = []
    for model in data.models:
        if not (folds := fold_curves(model, data.positive)):
            raise _no_curve_error(data)
        heights, areas = [heights for heights, _ in folds], [area for _, area in folds]
        models.append(
            {"name": model.name, "area": mean_of(areas), "area_std": std_of(areas), "areas": areas}
            | {"mean": np.mean(heights, axis=0), "folds": heights}
        )
    numbers = _class_info(data) | {"x": GRID, "curves": models}
    if len(data.plan.labels) > 2 and len(models) == 1:
        numbers["classes"] = [
            {"label": label, "area": mean_of([area for _, area in fold_curves(data.model, code)])}
            for code, label in enumerate(data.plan.labels)
        ]
    return numbers


def _counts_by_fold(model: InspectedModel, code: int) -> list[ThresholdCounts]:
    scored = [(fold, fold.prediction.scores) for fold in model.folds if fold.weights.any()]
    return [
        ThresholdCounts.of(fold.y_true == code, scores[:, code], fold.weights)
        for fold, scores in scored
        if scores is not None
    ]


def _class_info(data: PlotData) -> Numbers:
    share = np.average(data.model.once.y_true == data.positive, weights=data.model.once.weights)
    return {"class": data.plan.labels[data.positive], "class_share": share}


def _no_curve_error(data: PlotData) -> SpotcheckError:
    label = data.plan.labels[data.positive]
    return SpotcheckError(f"No test fold holds both {label!r} and another class, so there is no curve.")


def _from_zero(values: np.ndarray) -> np.ndarray:
    return np.append(0, values)
