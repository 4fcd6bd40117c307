"""The registry of tasks."""

from spotcheck.tasks.classification import (
    Binary,
    Multiclass,
    Novelty,
    Ordinal,
    SemiSupervisedBinary,
    SemiSupervisedMulticlass,
)
from spotcheck.tasks.clustering import Clustering
from spotcheck.tasks.forecasting import Forecasting
from spotcheck.tasks.multioutput import Multilabel, MultioutputClassification, MultioutputRegression
from spotcheck.tasks.regression import Regression
from spotcheck.tasks.task import Task

TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        Binary(),
        Multiclass(),
        Ordinal(),
        Regression(),
        Forecasting(),
        MultioutputRegression(),
        MultioutputClassification(),
        Multilabel(),
        SemiSupervisedBinary(),
        SemiSupervisedMulticlass(),
        Novelty(),
        Clustering(),
    )
}
# The values of --task. The target decides which variant is meant.
CHOICES: dict[str, Task] = {name: task for name, task in TASKS.items() if not task.variant_of}


def requested_task(text: str | None) -> Task | None:
    """Return the task that --task names, or None if it names none."""
    return CHOICES.get((text or "").strip().casefold())
