"""Validation of --weight, --costs and --threshold against the table and the task."""

import numpy as np
import pandas as pd

from spotcheck.data.values import stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.options import Fact, Options, flag, inapplicable
from spotcheck.runtime.words import counted
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.task import Task
from spotcheck.tasks.threshold import RARE_F1, parse_costs, parse_threshold

USUAL_MEANS = (0.1, 100)  # weights of this size go to the models as they are


def read_weights(frame: pd.DataFrame, name: str | None, is_used: np.ndarray) -> np.ndarray | None:
    """Return the validated sample weights in a column, or None if no column is named.

    A row that is not used, because it has no target, needs no weight.
    """
    if name is None:
        return None
    if stored_as(frame[name]) != "number" and frame[name].notna().any():
        raise SpotcheckError(
            f"--weight needs a column of numbers, and {name!r} is a {stored_as(frame[name])} column."
        )
    weights = np.where(is_used, pd.to_numeric(frame[name].astype(object)).to_numpy(float), 1.0)
    for fault, is_wrong in (("blank or no number", ~np.isfinite(weights)), ("negative", weights < 0)):
        if is_wrong.any():
            raise SpotcheckError(
                f"The weight {name!r} is {fault} in {counted(int(is_wrong.sum()), 'row')}, first in row "
                f"{frame.index[is_wrong][0] + 1:,}. Give every row a weight of 0 or more, "
                "or leave such rows out with --where."
            )
    if is_used.any() and not weights[is_used].any():
        raise SpotcheckError(f"The weight {name!r} is 0 in every row, so there is nothing to learn from.")
    return weights


def weight_scale(weights: np.ndarray | None, rows: np.ndarray) -> float:
    """Return the number by which the weights are divided before fitting.

    A model treats a weight as a count of rows: huge ones undo its penalty, and tiny ones inflate it.
    """
    mean = 0.0 if weights is None or not len(rows) else float(weights[rows].mean())
    return mean if mean and not USUAL_MEANS[0] <= mean <= USUAL_MEANS[1] else 1.0


def read_costs(options: Options, task: Task) -> tuple[float, float] | None:
    """Return the parsed --costs, and validate --threshold, which also needs two classes."""
    for name in inapplicable({Fact.THRESHOLD: task.takes_threshold}):
        if getattr(options, name) is not None:
            raise SpotcheckError(
                f"{flag(name)} is for a classifier of two classes, and this task is {task.public_name}."
            )
    if options.threshold is not None:
        goal = parse_threshold(options.threshold)
        if goal.kind == "value" and not 0 <= goal.values[0] <= 1:
            raise SpotcheckError(f"The threshold of a whole run runs from 0 to 1, not {goal.typed}.")
    return None if options.costs is None else parse_costs(options.costs)


def default_threshold(task: Task, metric: Metric, imbalanced: bool) -> str:
    """Return the default threshold goal as it would be typed, or "" for none.

    A metric that ignores the threshold can pick a model that never predicts the rare class at 0.5.
    """
    return RARE_F1.typed if task.takes_threshold and imbalanced and metric.needs != "values" else ""
