"""The specification and the result of each kind of step. Both are saved with the run."""

import base64
import zlib
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from spotcheck.catalog.family import Params
from spotcheck.catalog.recipe import Candidate, Search
from spotcheck.explaining.response import Quantity
from spotcheck.serialization import stored
from spotcheck.store.arrays import pack, unpack

Score = float | None


@stored("name params")
class TrialParams(NamedTuple):
    name: str
    params: Params


@stored("score inner_score params")
class OuterFold(NamedTuple):
    """The result of one outer fold of a nested search, with the hyperparameters that it chose."""

    score: Score
    inner_score: float
    params: Params


@stored("name inner folds problem")
class NestedResult(NamedTuple):
    name: str | None = None  # its entry, if the outer folds are the run's own
    inner: int = 0
    folds: tuple[OuterFold, ...] = ()
    problem: str | None = None


@stored("model complete best trials nested", search="method")
class SearchResult(NamedTuple):
    model: str
    method: str
    complete: bool  # False when a budget or the user ended it
    best: str | None
    trials: tuple[TrialParams, ...]
    nested: NestedResult | None = None


@stored("searches", model="stack")
class NewModels(NamedTuple):
    """The result of a step that tunes or stacks."""

    searches: tuple[SearchResult, ...] = ()
    stack: str | None = None


@stored("at training validation failure")
class CurvePoint(NamedTuple):
    at: Any  # a number of rows, or a hyperparameter's value
    training: tuple[Score, ...]
    validation: tuple[Score, ...]
    failure: str | None


@stored("points folds param")
class Curve(NamedTuple):
    """A learning curve or a validation curve."""

    points: tuple[CurvePoint, ...]
    folds: int
    param: str = ""


@stored("quantity mean low high")
class EffectCurve(NamedTuple):
    """The partial dependence of one predicted quantity on a column."""

    quantity: Quantity
    mean: list[float]  # at each point
    low: list[float]  # these two are the lowest and highest of the folds
    high: list[float]


@stored("rows counts deciles curves words")
class Effect(NamedTuple):
    """A column's partial dependence. Its values are given by the positions of rows that have them."""

    rows: list[int]
    counts: list[int]
    deciles: list[int]
    curves: list[EffectCurve]  # the one that moves most comes first
    words: tuple[str, ...] = ()  # for a text, in place of the rows; the first is empty


@stored("folds drops own_kind own effects")
class Importances(NamedTuple):
    """A model's permutation importances, with its own coefficients or importances, and its effects."""

    folds: int
    drops: dict[str, list[Score]]  # for each column, what shuffling it costs in each fold
    own_kind: str | None  # of the model's own weights, such as "coefficient"
    own: list[list[tuple[str, str | None, float]]]  # for each fold: a label, its column and its weight
    effects: dict[str, Effect] | None = None  # of the columns that matter most; format 1 has none


@stored("split quantity base effects words")
class RowReasons(NamedTuple):
    """The Shapley values of one row's prediction."""

    split: int  # whose fit they explain
    quantity: Quantity
    base: float
    effects: dict[str, float]
    words: dict[str, list[str]] | None = None  # the deciding ones of each text


@stored("kept variance")
class SelectedColumns(NamedTuple):
    kept: list[str] | None
    variance: list[float] | None  # each principal component's share


@stored("folds")
class Selection(NamedTuple):
    """The columns or components that a model's preprocessing kept in each fold."""

    folds: list[SelectedColumns]


@stored("name is_share mean overall")
class Trait(NamedTuple):
    """A feature's mean or share within a cluster, and in the whole table."""

    name: str
    is_share: bool
    mean: float
    overall: float


@stored("axes x y variance clusters")
class ClusterMap(NamedTuple):
    """A two-dimensional projection of the rows, with their clusters."""

    axes: list[str]
    x: list[float]
    y: list[float]
    variance: float | None
    clusters: list[int]


@stored("fitted_rows traits map", clusters="packed")
class Clusters(NamedTuple):
    """A clusterer's label for each row, with a description of each cluster."""

    packed: str
    fitted_rows: int
    traits: dict[str, list[Trait]]  # by cluster
    map: ClusterMap

    @staticmethod
    def pack(clusters: np.ndarray) -> str:
        return base64.b64encode(zlib.compress(pack(clusters))).decode()

    @property
    def of_rows(self) -> np.ndarray:
        """The cluster of each row."""
        return unpack(zlib.decompress(base64.b64decode(self.packed)))


@stored("token budget then_stop")
@dataclass(frozen=True, kw_only=True)
class StepSpec:
    """Base class for the specifications of steps.

    Two specs with the same `repr` ask for the same work. `==` would not do, since it takes 1 for 1.0.
    """

    kind: ClassVar[str]
    gives: ClassVar[Any] = bool  # the type of its result
    token: str | None = field(default=None, repr=False)  # a viewer follows or cancels it by this
    budget: float | None = field(default=None, repr=False)
    then_stop: bool = field(default=False, repr=False)  # the run was stopped, and is to stay so


@stored("candidates race combines")
@dataclass(frozen=True)
class CompareSpec(StepSpec):
    """A step that cross-validates candidates, with or without racing."""

    kind = "compare"
    candidates: tuple[Candidate, ...]
    race: bool
    combines: bool = field(default=False, repr=False)  # it ends with a blend


@stored("allowance")
@dataclass(frozen=True)
class BestSpec(CompareSpec):
    """The step of the presets `standard` and `best`, which follows the portfolio and ends with a blend."""

    kind, gives = "best", NewModels
    # For `standard`, the estimated seconds that its optional candidates may take in each fold.
    allowance: float | None = field(default=None, repr=False)


@stored("outer inner")
class Nesting(NamedTuple):
    """The numbers of folds for nested cross-validation."""

    outer: int | None  # None for the run's own folds
    inner: int


@stored("searches nested")
@dataclass(frozen=True)
class TuneSpec(StepSpec):
    """A step that runs hyperparameter searches."""

    kind, gives = "tune", NewModels
    searches: tuple[Search, ...]
    nested: Nesting | None


@stored("models params", **{"with": "top"})
@dataclass(frozen=True)
class StackSpec(StepSpec):
    """A step that fits a stack with the meta-model `top`."""

    kind, gives = "stack", NewModels
    top: str
    models: tuple[str, ...] = ()
    params: Params = field(default_factory=dict)


@stored("model metric param values")
@dataclass(frozen=True)
class InspectSpec(StepSpec):
    """Base class for steps whose fits explain one model.

    They leave the leaderboard alone, and do not wait for other steps.
    """

    model: str
    metric: str = ""
    param: str = ""  # what these two mean depends on the kind
    values: tuple[Any, ...] = ()

    @property
    def stage(self) -> str:
        """The stage that the run's progress shows during this step."""
        return "making new fits for a plot"


@stored("")
class LearningSpec(InspectSpec):
    """A step that computes a learning curve."""

    kind, gives = "learning", Curve


@stored("")
class ValidationSpec(InspectSpec):
    """A step that computes a validation curve, in which the hyperparameter `param` takes the `values`."""

    kind, gives = "validation", Curve


@stored("")
class ImportanceSpec(InspectSpec):
    """A step that measures permutation importances and effects.

    Any `values` are the only columns to measure, and any `param` is the class of their effects.
    """

    kind, gives = "importance", Importances


@stored("")
class ReasonsSpec(InspectSpec):
    """A step that computes one row's Shapley values.

    `values` holds the row's position, and any `param` is the class to explain.
    """

    kind, gives = "reasons", RowReasons


@stored("")
class SelectionSpec(InspectSpec):
    """A step that finds which columns a model's preprocessing keeps."""

    kind, gives = "selection", Selection


@stored("")
class ClustersSpec(InspectSpec):
    """A step that assigns every row to a cluster, and describes the clusters."""

    kind, gives = "clusters", Clusters


@stored("")
class HoldoutSpec(InspectSpec):
    """A step that scores a model on the test set."""

    kind = "holdout-fit"


@stored("")
class FinalFitSpec(InspectSpec):
    """A step that fits a model on all rows, and keeps it in the run file."""

    kind = "final-fit"
