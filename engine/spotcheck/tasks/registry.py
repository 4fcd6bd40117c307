"""Every task, by name."""

from spotcheck.tasks.classification import (
    Binary,
    Multiclass,
    Novelty,
    SemiSupervisedBinary,
    SemiSupervisedMulticlass,
)
from spotcheck.tasks.clustering import Clustering
from spotcheck.tasks.forecasting import Forecasting
from spotcheck.tasks.multioutput import Multilabel, SeveralClasses, SeveralNumbers
from spotcheck.tasks.regression import Regression
from spotcheck.tasks.task import Task

TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        Binary(),
        Multiclass(),
        Regression(),
        Forecasting(),
        SeveralNumbers(),
        SeveralClasses(),
        Multilabel(),
        SemiSupervisedBinary(),
        SemiSupervisedMulticlass(),
        Novelty(),
        Clustering(),
    )
}
# What --task takes. The target settles which variant is meant.
CHOICES: dict[str, Task] = {name: task for name, task in TASKS.items() if not task.variant_of}


def asked_task(text: str | None) -> Task | None:
    """The task that --task names, if it names one."""
    return CHOICES.get((text or "").strip().casefold())
