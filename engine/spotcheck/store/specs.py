"""What each kind of step is asked to do, and what it finds. Both are saved with the run."""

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
    points: tuple[CurvePoint, ...]
    folds: int
    param: str = ""


@stored("quantity mean low high")
class EffectCurve(NamedTuple):
    quantity: Quantity
    mean: list[float]  # at each point
    low: list[float]  # these two are the lowest and highest of the folds
    high: list[float]


@stored("rows counts deciles curves")
class Effect(NamedTuple):
    """A column's partial dependence. Its values are given by the positions of rows that have them."""

    rows: list[int]
    counts: list[int]
    deciles: list[int]
    curves: list[EffectCurve]  # the one that moves most comes first


@stored("folds drops own_kind own effects")
class Importances(NamedTuple):
    folds: int
    drops: dict[str, list[Score]]  # for each column, what shuffling it costs in each fold
    own_kind: str | None  # of the model's own weights, such as "coefficient"
    own: list[list[tuple[str, str | None, float]]]  # for each fold: a label, its column and its weight
    effects: dict[str, Effect] | None = None  # of the columns that matter most; format 1 has none


@stored("split quantity base effects")
class RowReasons(NamedTuple):
    split: int  # whose fit they explain
    quantity: Quantity
    base: float
    effects: dict[str, float]


@stored("kept variance")
class SelectedColumns(NamedTuple):
    kept: list[str] | None
    variance: list[float] | None  # each principal component's share


@stored("folds")
class Selection(NamedTuple):
    folds: list[SelectedColumns]


@stored("name is_share mean overall")
class Trait(NamedTuple):
    name: str
    is_share: bool
    mean: float
    overall: float


@stored("axes x y variance clusters")
class ClusterMap(NamedTuple):
    axes: list[str]
    x: list[float]
    y: list[float]
    variance: float | None
    clusters: list[int]


@stored("fitted_rows traits map", clusters="packed")
class Clusters(NamedTuple):
    packed: str
    fitted_rows: int
    traits: dict[str, list[Trait]]  # by cluster
    map: ClusterMap

    @staticmethod
    def pack(clusters: np.ndarray) -> str:
        return base64.b64encode(zlib.compress(pack(clusters))).decode()

    @property
    def of_rows(self) -> np.ndarray:
        return unpack(zlib.decompress(base64.b64decode(self.packed)))


@stored("token budget then_stop")
@dataclass(frozen=True, kw_only=True)
class StepSpec:
    """Two specs with the same `repr` ask for the same work. `==` would take 1 for 1.0."""

    kind: ClassVar[str]
    gives: ClassVar[Any] = bool  # the type of its result
    token: str | None = field(default=None, repr=False)  # by which a viewer follows or cancels it
    budget: float | None = field(default=None, repr=False)
    then_stop: bool = field(default=False, repr=False)  # the run was stopped, and is to stay so


@stored("candidates race")
@dataclass(frozen=True)
class CompareSpec(StepSpec):
    kind = "compare"
    candidates: tuple[Candidate, ...]
    race: bool


@stored("")
@dataclass(frozen=True)
class BestSpec(CompareSpec):
    kind, gives = "best", NewModels


@stored("outer inner")
class Nesting(NamedTuple):
    outer: int | None  # None for the run's own folds
    inner: int


@stored("searches nested")
@dataclass(frozen=True)
class TuneSpec(StepSpec):
    kind, gives = "tune", NewModels
    searches: tuple[Search, ...]
    nested: Nesting | None


@stored("models params", **{"with": "top"})
@dataclass(frozen=True)
class StackSpec(StepSpec):
    kind, gives = "stack", NewModels
    top: str
    models: tuple[str, ...] = ()
    params: Params = field(default_factory=dict)


@stored("model metric param values")
@dataclass(frozen=True)
class InspectSpec(StepSpec):
    """Fits that explain one model. They leave the leaderboard alone, and do not wait for other steps."""

    model: str
    metric: str = ""
    param: str = ""  # what these two mean depends on the kind
    values: tuple[Any, ...] = ()

    @property
    def stage(self) -> str:
        """What the run's progress says meanwhile."""
        return "making new fits for a plot"


@stored("")
class LearningSpec(InspectSpec):
    kind, gives = "learning", Curve


@stored("")
class ValidationSpec(InspectSpec):
    """The hyperparameter `param` takes the `values`."""

    kind, gives = "validation", Curve


@stored("")
class ImportanceSpec(InspectSpec):
    """Any `values` are the only columns to measure, and any `param` is the class of their effects."""

    kind, gives = "importance", Importances


@stored("")
class ReasonsSpec(InspectSpec):
    """`values` holds the row's position, and any `param` is the class to explain."""

    kind, gives = "reasons", RowReasons


@stored("")
class SelectionSpec(InspectSpec):
    kind, gives = "selection", Selection


@stored("")
class ClustersSpec(InspectSpec):
    kind, gives = "clusters", Clusters


@stored("")
class HoldoutSpec(InspectSpec):
    kind = "holdout-fit"
