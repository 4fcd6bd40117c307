"""The size of what a step is given, known before anything is fitted."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spotcheck.tasks.task import Task

SUPERVISED = ("classifier", "regressor")


@dataclass(frozen=True)
class Shape:
    learner: str
    rows: int
    width: int
    classes: int = 0
    seed: int = 0
    flags: int = 0  # how many of the columns hold only 0 and 1, which trees split cheaply
    guided: bool = True  # whether the preparation has one whole target to go by
    numbers: int = 0  # how many of the first columns are numbers, as against encoded categories and text

    @property
    def cells(self) -> int:
        return self.rows * self.width

    @property
    def outputs(self) -> int:
        """How many scores a model that works class by class has to learn."""
        return self.classes if self.classes > 2 else 1


def task_named(task: str) -> "Task":
    from spotcheck.tasks.registry import TASKS  # brings numpy, which listing the catalog does not need

    return TASKS[task]


def learner_of(task: str) -> str:
    return task_named(task).learner
