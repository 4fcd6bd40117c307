"""The declaration of a model family, its search domains and its input's shape. It imports no ML library."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any

from spotcheck.serialization import stored

if TYPE_CHECKING:
    from spotcheck.tasks.task import Task

SUPERVISED = ("classifier", "regressor")
COEFFICIENTS = "coef_"  # as `Family.monotone`, for a linear model
GIVEN_FAMILY = re.compile(r"(\w+)__[0-9a-f]{12}")  # the name of an estimator from Python, and its digest
AUTO_ROUNDS = "auto"  # in place of a number of rounds or epochs: early stopping chooses it


@dataclass(frozen=True)
class Shape:
    """The size and make-up of the array that a step or model is fitted on, as known before any fit."""

    learner: str
    rows: int
    width: int
    n_classes: int = 0
    seed: int = 0
    indicators: int = 0  # how many of the columns hold only 0 and 1, which trees split cheaply
    supervised: bool = True  # whether the preprocessing has a single target with no blanks
    numbers: int = 0  # how many of the first columns are numbers, as against encoded categories and text
    dependent_rows: bool = False
    categories: int = 0  # how many columns after the numbers hold the codes of the view `native`
    is_ordered: bool = False  # the classes have an order
    metric: str = ""
    is_before_format_3: bool = False  # see `Plan`
    sparse_zeros: int = 0  # further columns in each row, which a sparse matrix does not store

    @property
    def cells(self) -> int:
        return self.rows * self.width

    @property
    def outputs(self) -> int:
        """The number of scores that a one-vs-rest model has to learn."""
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def target_kind(self) -> str:
        """What an encoder should take the target for. Ordered classes count as numbers."""
        return "classes" if self.learner == "classifier" and not self.is_ordered else "numbers"


def task_named(task: str) -> "Task":
    from spotcheck.tasks.registry import TASKS  # brings numpy, which listing the catalog does not need

    return TASKS[task]


def learner_of(task: str) -> str:
    """Return the kind of estimator that a task needs, such as "classifier"."""
    return task_named(task).learner


Params = dict[str, Any]
Growth = Callable[[Shape, Params], float]


@stored("low high log integer")
@dataclass(frozen=True)
class Range:
    """The numbers that a search may try, ends included."""

    low: float
    high: float
    log: bool = False
    integer: bool = False

    def __contains__(self, value: Any) -> bool:
        return type(value) in ((int,) if self.integer else (int, float)) and self.low <= value <= self.high


@stored("values")
@dataclass(frozen=True)
class Choices:
    """The listed values that a search may try."""

    values: tuple[Any, ...]

    def __contains__(self, value: Any) -> bool:
        return any(same_value(value, known) for known in self.values)


Domain = Range | Choices


@dataclass(frozen=True)
class Sharing:
    """A way to serve recipes that differ only in `varying` with one call of the function at `path`."""

    varying: tuple[str, ...]
    path: str


@dataclass(frozen=True)
class Family:
    """A kind of model, such as random forest, with its estimators, hyperparameters and capabilities.

    Attributes
    ----------
    name : str
        The name in `--models`.
    title, group, description : str
        The name for display, the heading under which it is listed, and what it is good for.
    estimators : dict of str to str or callable
        For each kind of learner, the dotted path of a class, or a callable that takes the hyperparameters as
        keywords.
    cost : callable
        ``cost(shape, params)`` estimates the seconds for one fit and its predictions.
    prior : float, default=0.3
        How often it is among the best, from 0 to 1.
    view : str, default="standardize"
        The preprocessing that `auto` stands for.
    scale_free : bool, default=False
        Whether it is invariant to shifting and scaling a column.
    grid : dict of str to tuple
        The hyperparameter values that are tried when the family is named.
    defaults : dict
        The library's defaults for the other hyperparameters that are worth editing.
    fixed : dict
        The values that replace the library's defaults, unless a recipe sets them.
    named_by : tuple of str
        The hyperparameters that a model's name gives by position, as in `knn-7`.
    space : dict of str to Range or Choices
        The search space for tuning.
    memory : callable, optional
        ``memory(shape, params)`` estimates the bytes that a fit needs beyond a few copies of the table.
    sharing : Sharing, optional
        How one fit can serve several candidates.
    adapt : callable, optional
        ``adapt(params, shape)`` translates the hyperparameters into those of the installed library version.
    meta_estimator : callable, optional
        ``meta_estimator(estimator)`` wraps an estimator that needs a fitting procedure of its own.
    earlier_defaults : dict
        The defaults with which runs of formats 1 and 2 are continued.
    aliases : tuple of str
        The hyperparameter names that are accepted beyond the estimator's, as `adapt` translates them.
    why_unfit : callable, optional
        ``why_unfit(shape, params)`` returns why it cannot be fitted on such a table, or None.
    rounds : str
        The hyperparameter that may be `AUTO_ROUNDS`, for early stopping.
    native_codes : type, optional
        The type in which it takes category codes, if it supports categories natively.
    takes_ngrams : bool, default=False
        Whether it suits a wide sparse matrix, so that `auto` gives it every n-gram of a text.
    monotone : str
        The hyperparameter that takes monotonic constraints, or `COEFFICIENTS` for a linear model.
    class_weights : bool, default=False
        Whether it supports `class_weight`.
    row_weights : bool, default=True
        Whether it supports `sample_weight`.
    scaled_target : bool, default=False
        Whether its hyperparameters assume a target of about unit scale.
    tasks : tuple of str
        The tasks that it is limited to. If empty, it supports every task of its learners.
    unlabelled : bool, default=False
        Whether it also learns from rows with a blank target.
    reads : str
        The one added input that it takes, in place of the preprocessed features.
    given_name : str
        The user's name for an estimator that was given from Python. Such a family takes the table as it is.
    """

    name: str
    title: str
    group: str
    description: str
    estimators: dict[str, str | Callable[..., Any]]
    cost: Growth
    prior: float = 0.3
    view: str = "standardize"
    scale_free: bool = False
    grid: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    defaults: Params = field(default_factory=dict)
    fixed: Params = field(default_factory=dict)
    named_by: tuple[str, ...] = ()
    space: dict[str, Domain] = field(default_factory=dict)
    memory: Growth | None = None
    sharing: Sharing | None = None
    adapt: Callable[[Params, Shape], Params] | None = None
    meta_estimator: Callable[[Any], Any] | None = None
    earlier_defaults: Params = field(default_factory=dict)
    aliases: tuple[str, ...] = ()
    why_unfit: Callable[[Shape, Params], str | None] | None = None
    rounds: str = ""
    native_codes: type | None = None
    takes_ngrams: bool = False
    monotone: str = ""
    class_weights: bool = False
    row_weights: bool = True
    scaled_target: bool = False
    tasks: tuple[str, ...] = ()
    unlabelled: bool = False
    reads: str = ""
    given_name: str = ""

    @property
    def parameters(self) -> dict[str, tuple[Any, ...]]:
        """The parameters worth editing, each with the values that naming the family tries."""
        return self.grid | {
            name: (value,)
            for name, value in (self.defaults | self.fixed).items()
            if name in self.defaults and name not in self.grid
        }

    def settings(self, params: Params) -> Params:
        """Return a recipe's parameters with the known defaults filled in."""
        return self.defaults | self.fixed | params

    def library_params(self, params: Params, shape: Shape) -> Params:
        """Return a recipe's parameters as the installed library takes them."""
        params = {k: tuple(v) if isinstance(v, list) else v for k, v in (self.fixed | params).items()}
        return self.adapt(params, shape) if self.adapt else params

    def stops_early(self, params: Params) -> bool:
        return self.settings(params).get(self.rounds) == AUTO_ROUNDS

    def auto_view(self, params: Params, has_text: bool = False) -> str:
        """Return the view that `auto` stands for. A booster that stops early gets `native`."""
        if has_text and self.takes_ngrams:
            return "ngrams"
        return "native" if self.native_codes and self.stops_early(params) else self.view

    def learner_for(self, task: str) -> str:
        """Return which of its estimators a task uses. For ordered classes, a regressor will do."""
        wanted = task_named(task)
        return "regressor" if wanted.is_ordered and wanted.learner not in self.estimators else wanted.learner


def same_value(one: Any, other: Any) -> bool:
    # To scikit-learn, max_features=1 is one column and max_features=1.0 is all of them.
    return type(one) is type(other) and one == other


def expand_grid(grid: dict[str, tuple[Any, ...]]) -> list[Params]:
    """Return every combination of a grid's values."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def both(stem: str, classifier: str = "Classifier", regressor: str = "Regressor") -> dict[str, Any]:
    """Return the dotted paths of a classifier and a regressor whose names share a stem."""
    return {"classifier": stem + classifier, "regressor": stem + regressor}


def linear_range(low: float, high: float) -> Domain:
    return Range(low, high)


def log_range(low: float, high: float) -> Domain:
    return Range(low, high, log=True)


def count_range(low: int, high: int) -> Domain:
    """Return a range of integers, on a log scale if it is wide."""
    return Range(low, high, log=high > 20 * low, integer=True)


def one_of(*values: Any) -> Domain:
    return Choices(values)
