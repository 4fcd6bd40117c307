"""How well a model ranks one class above the rest, and whether its probabilities can be believed."""

from collections.abc import Callable

import numpy as np

from spotcheck.analysis.plot_data import InspectedModel, Numbers, PlotData, mean_of, spread_of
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
    data.refuse_pooling()
    models = []
    for model in data.models:
        folds = _fold_cuts(model, data.positive)
        caught = sum(
            np.interp(GRID, _from_zero(c.flagged / c.flagged[-1]), _from_zero(c.hits)) for c in folds
        )
        positives = sum(cuts.hits[-1] for cuts in folds)
        if not positives:
            raise _no_fold(data)
        curve = np.asarray(caught) / positives
        top = [{"percent": at, "caught": curve[at], "lift": curve[at] / GRID[at]} for at in TOP_PERCENTS]
        models.append({"name": model.name, "mean": curve, "top": top})
    return _about_class(data) | {"x": GRID, "curves": models}


def calibration(data: PlotData) -> Numbers:
    models = []
    for model in data.models:
        tested = model.once
        assert tested.prediction.probabilities is not None
        said, happened = (
            tested.prediction.probabilities[:, data.positive].astype(float),
            tested.y_true == data.positive,
        )
        places = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], said)
        sizes, predicted, observed = (
            np.bincount(places, tested.weights * each) for each in (1, said, happened)
        )
        bins = [
            {
                "predicted": predicted[at] / sizes[at],
                "observed": observed[at] / sizes[at],
                "rows": (places == at).sum(),
            }
            for at in np.flatnonzero(sizes)
        ]
        gap = np.abs(predicted - observed).sum() / sizes.sum()
        models.append(
            {
                "name": model.name,
                "bins": bins,
                "gap": gap,
                "brier": np.average((said - happened) ** 2, weights=tested.weights),
            }
        )
    return _about_class(data) | {"curves": models}


def _roc(cuts: ThresholdCounts) -> tuple[np.ndarray, float]:
    across, up = _from_zero(cuts.false_alarms / cuts.false_alarms[-1]), _from_zero(cuts.recall)
    return np.interp(GRID, across, up), float(np.trapezoid(up, across))


def _precision_recall(cuts: ThresholdCounts) -> tuple[np.ndarray, float]:
    reached = np.searchsorted(cuts.recall, np.maximum(GRID - 1e-12, 1e-12))
    return cuts.precision[reached], float(np.diff(_from_zero(cuts.recall)) @ cuts.precision)


def _by_fold(data: PlotData, curve: Curve) -> Numbers:
    """Scores from different fits do not compare, so each fold has a curve of its own."""
    data.refuse_pooling()

    def drawn(model: InspectedModel, code: int) -> list[tuple[np.ndarray, float]]:
        return [curve(cuts) for cuts in _fold_cuts(model, code) if cuts.hits[-1] and cuts.false_alarms[-1]]

    models = []
    for model in data.models:
        if not (folds := drawn(model, data.positive)):
            raise _no_fold(data)
        heights, areas = [heights for heights, _ in folds], [area for _, area in folds]
        models.append(
            {"name": model.name, "area": mean_of(areas), "area_std": spread_of(areas), "areas": areas}
            | {"mean": np.mean(heights, axis=0), "folds": heights}
        )
    numbers = _about_class(data) | {"x": GRID, "curves": models}
    if len(data.plan.labels) > 2 and len(models) == 1:
        numbers["classes"] = [
            {"label": label, "area": mean_of([area for _, area in drawn(data.model, code)])}
            for code, label in enumerate(data.plan.labels)
        ]
    return numbers


def _fold_cuts(model: InspectedModel, code: int) -> list[ThresholdCounts]:
    scored = [(fold, fold.prediction.scores) for fold in model.folds if fold.weights.any()]
    return [
        ThresholdCounts.of(fold.y_true == code, scores[:, code], fold.weights)
        for fold, scores in scored
        if scores is not None
    ]


def _about_class(data: PlotData) -> Numbers:
    share = np.average(data.model.once.y_true == data.positive, weights=data.model.once.weights)
    return {"class": data.plan.labels[data.positive], "class_share": share}


def _no_fold(data: PlotData) -> SpotcheckError:
    label = data.plan.labels[data.positive]
    return SpotcheckError(f"No test fold holds both {label!r} and another class, so there is no curve.")


def _from_zero(values: np.ndarray) -> np.ndarray:
    return np.append(0, values)
