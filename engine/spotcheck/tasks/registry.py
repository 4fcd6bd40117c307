"""Every task, by name."""

from spotcheck.tasks.classification import Binary, Multiclass
from spotcheck.tasks.regression import Regression
from spotcheck.tasks.task import Task

TASKS: dict[str, Task] = {task.name: task for task in (Binary(), Multiclass(), Regression())}
