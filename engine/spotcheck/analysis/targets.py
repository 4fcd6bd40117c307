"""Several targets, one at a time."""

from typing import Any

import numpy as np
import pandas as pd

from spotcheck.analysis.plot_data import Numbers, PlotData, TestedRows, mean_of
from spotcheck.planning.plan import Plan
from spotcheck.tasks.multioutput import SeveralTargets


def by_target(data: PlotData) -> Numbers:
    task, model = data.task, data.model
    assert isinstance(task, SeveralTargets)
    metrics = [metric for metric in task.by_target if metric.can_score(model.every.prediction)]
    parts = [model.every] if data.plan.scheme.pooled else model.folds
    scores = {
        metric.name: zip(
            *(task.score_each(metric, part.y_true, part.prediction) for part in parts), strict=True
        )
        for metric in metrics
    }
    targets = [
        {"name": name, "scores": {metric: mean_of(next(by_fold)) for metric, by_fold in scores.items()}}
        for name in data.plan.outputs
    ]
    return {"targets": targets, "metrics": list(scores), "overall": mean_of(list(map(data.score, parts)))}


def worst_first(tested: TestedRows) -> np.ndarray:
    """The places of the rows with a mistake. A number's error counts in its own target's spread."""
    errors = np.abs(tested.y_true - tested.prediction.values)
    if tested.y_true.dtype.kind == "f":
        sizes = (errors / np.maximum(tested.y_true.std(axis=0), np.finfo(float).eps)).sum(axis=1)
    else:
        sizes = (errors > 0).sum(axis=1)
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]


def side_by_side(plan: Plan, y_true: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """Columns in the user's own labels."""
    schema, both = plan.schema, {"actual": y_true, "predicted": predicted}
    if schema.tags:
        tags = np.array(schema.tags, dtype=object)
        return {
            side: pd.Categorical([schema.separator.join(tags[row == 1]) for row in flags])
            for side, flags in both.items()
        }
    columns: dict[str, Any] = {}
    for at, name in enumerate(plan.targets):
        labels = pd.Index(schema.labels.get(name, ()), dtype="str")
        for side, values in both.items():
            cells = values[:, at]
            columns[f"{side} {name}"] = pd.Categorical.from_codes(cells, labels) if len(labels) else cells
    return columns
