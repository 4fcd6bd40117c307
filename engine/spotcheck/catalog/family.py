"""What a family declares, and the shape of the table that it is given. No library is imported here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any

from spotcheck.serialization import stored

if TYPE_CHECKING:
    from spotcheck.tasks.task import Task

SUPERVISED = ("classifier", "regressor")
AUTO_ROUNDS = "auto"  # in place of a number of rounds or epochs: early stopping chooses it


@dataclass(frozen=True)
class Shape:
    learner: str
    rows: int
    width: int
    n_classes: int = 0
    seed: int = 0
    indicators: int = 0  # how many of the columns hold only 0 and 1, which trees split cheaply
    supervised: bool = True  # whether the preprocessing has one whole target to go by
    numbers: int = 0  # how many of the first columns are numbers, as against encoded categories and text
    dependent_rows: bool = False
    categories: int = 0  # how many columns after the numbers hold the codes of the view `native`
    sparse_zeros: int = 0  # further columns in each row, which a sparse matrix does not store

    @property
    def cells(self) -> int:
        return self.rows * self.width

    @property
    def outputs(self) -> int:
        """How many scores a model that works class by class has to learn."""
        return self.n_classes if self.n_classes > 2 else 1


def task_named(task: str) -> "Task":
    from spotcheck.tasks.registry import TASKS  # brings numpy, which listing the catalog does not need

    return TASKS[task]


def learner_of(task: str) -> str:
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
    values: tuple[Any, ...]

    def __contains__(self, value: Any) -> bool:
        return any(same_value(value, known) for known in self.values)


Domain = Range | Choices


@dataclass(frozen=True)
class Sharing:
    """Recipes that differ only in `varying` can be served by one call of the function at `path`."""

    varying: tuple[str, ...]
    path: str


@dataclass(frozen=True)
class Family:
    name: str  # as it is typed
    title: str
    group: str
    description: str  # what it is good for
    # By learner kind: a class's dotted path, or anything that takes the parameters as keywords.
    estimators: dict[str, str | Callable[..., Any]]
    cost: Growth  # seconds for one fit and its predictions
    prior: float = 0.3  # how often it is among the best, from 0 to 1
    view: str = "standardize"  # what `auto` means for it
    scale_free: bool = False  # shifting or stretching a column changes nothing
    grid: dict[str, tuple[Any, ...]] = field(default_factory=dict)  # tried when the family is named
    defaults: Params = field(default_factory=dict)  # the library's own, for other parameters worth editing
    fixed: Params = field(default_factory=dict)  # ours, where a recipe says nothing
    named_by: tuple[str, ...] = ()  # the parameters that a name gives by position: knn-7
    space: dict[str, Domain] = field(default_factory=dict)
    memory: Growth | None = None  # bytes beyond a few copies of the table
    sharing: Sharing | None = None
    adapt: Callable[[Params, Shape], Params] | None = None  # our parameters -> this library version's
    meta_estimator: Callable[[Any], Any] | None = None  # wraps the estimator, if we fit it in our own way
    earlier_defaults: Params = field(default_factory=dict)  # with which runs of formats 1 and 2 go on
    aliases: tuple[str, ...] = ()  # the parameter names that `adapt` translates
    why_unfit: Callable[[Shape, Params], str | None] | None = None  # why it cannot fit such a table
    rounds: str = ""  # the parameter that may be AUTO_ROUNDS
    native_codes: type | None = None  # what it takes the codes of categories as, if it knows categories
    class_weights: bool = False
    row_weights: bool = True
    scaled_target: bool = False  # its settings assume a target of about unit size
    tasks: tuple[str, ...] = ()  # where it is not for every task of its learner
    unlabelled: bool = False  # it learns from rows with a blank target too

    @property
    def parameters(self) -> dict[str, tuple[Any, ...]]:
        """The parameters worth editing, each with the values that naming the family tries."""
        return self.grid | {
            name: (value,)
            for name, value in (self.defaults | self.fixed).items()
            if name in self.defaults and name not in self.grid
        }

    def settings(self, params: Params) -> Params:
        """A recipe's parameters with the known defaults filled in."""
        return self.defaults | self.fixed | params

    def stops_early(self, params: Params) -> bool:
        return self.settings(params).get(self.rounds) == AUTO_ROUNDS

    def auto_view(self, params: Params) -> str:
        """A booster that stops early takes categories and missing values as they are."""
        return "native" if self.native_codes and self.stops_early(params) else self.view


def same_value(one: Any, other: Any) -> bool:
    # To scikit-learn, max_features=1 is one column and max_features=1.0 is all of them.
    return type(one) is type(other) and one == other


def multiply(grid: dict[str, tuple[Any, ...]]) -> list[Params]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def both(stem: str, classifier: str = "Classifier", regressor: str = "Regressor") -> dict[str, Any]:
    return {"classifier": stem + classifier, "regressor": stem + regressor}


def linear_range(low: float, high: float) -> Domain:
    return Range(low, high)


def log_range(low: float, high: float) -> Domain:
    return Range(low, high, log=True)


def count_range(low: int, high: int) -> Domain:
    return Range(low, high, log=high > 20 * low, integer=True)


def one_of(*values: Any) -> Domain:
    return Choices(values)
