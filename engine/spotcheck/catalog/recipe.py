"""Recipes, which describe models as plain data, and the description of the problem that they are for."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from spotcheck.catalog.family import Domain
from spotcheck.data.schema import Input
from spotcheck.layout import Layout
from spotcheck.runtime.time_steps import TimeStep
from spotcheck.serialization import dump, stored

BASELINE = "baseline"
LAST_VALUE = "last-value"
SEASONAL = "seasonal"
BASELINES = (BASELINE, LAST_VALUE, SEASONAL)
STACK = "stack"
XGB = "xgb"
SKEWED, COUNT, ZERO_HEAVY = "skewed", "count", "zero-heavy"  # the forms of a numeric target
META_MODELS = {
    "greedy": "A weighted average that keeps adding the base model that helps most",
    "vote": "A plain average",
    "linear": "A weighted average, with the weights of least loss",
    XGB: "XGBoost learns from the predictions; slow, since each base model is refitted",
}
# The meta-model sees only a few highly correlated columns, so it is kept small.
XGB_META_PARAMS = {"n_estimators": 100, "learning_rate": 0.05, "max_depth": 2, "subsample": 0.8}


@stored("family params view dropped wrappers members search keeps_scaling without_text")
@dataclass(frozen=True)
class Recipe:
    """The full specification of a model. It holds only JSON values, so that it can be stored and sent."""

    family: str
    params: dict[str, Any] = field(default_factory=dict)
    view: str = "none"  # never "auto": that is resolved when candidates are chosen
    dropped: tuple[str, ...] = ()  # the table's columns that this candidate does not use
    wrappers: tuple[str, ...] = ()  # innermost first
    members: tuple["Recipe", ...] = ()  # of a stack
    search: "Search | None" = None  # repeated inside each scored fold; `params` are its choice on all rows
    keeps_scaling: bool = False  # a tree family fits its view's scaling, which it would otherwise leave out
    without_text: tuple[str, ...] = ()  # the columns whose words it does not read

    @property
    def key(self) -> str:
        return json.dumps(dump(self, defaults=False), sort_keys=True)


@stored("name recipe skipped is_optional")
@dataclass(frozen=True)
class Candidate:
    """A named recipe in a run."""

    name: str
    recipe: Recipe
    skipped: str | None = None  # why it will not be fitted unless the user asks
    is_optional: bool = False  # it is tried, and shown, only if its preset has time left


@dataclass(frozen=True)
class Problem:
    """The task and the shape of the table. No field depends on measured time."""

    task: str
    inputs: tuple[Input, ...]
    rows: int  # in the largest training fold
    n_classes: int = 0
    seed: int = 0
    imbalanced: bool = False  # the largest class is over three times the smallest
    time_ordered: bool = False  # training rows arrive oldest first
    targets: int = 1
    unlabelled: int = 0  # further rows, for the families that learn from them
    bounds: tuple[float | None, float | None] = (None, None)  # to which predictions are clipped
    dependent_rows: bool = False  # they come in groups or in time order
    step: TimeStep | None = None  # between the rows, where a baseline finds the row to repeat by its time
    season: int = 1  # in steps
    has_series: bool = False
    is_before_format_3: bool = False  # see `Plan`
    is_intermittent: bool = False  # some series of a forecast may be
    metric: str = ""
    target_forms: tuple[str, ...] = ()
    exposure: str = ""  # the name of its input
    is_monotone: bool = False  # some inputs have a direction
    embeddings: str = ""  # the embedding model, if there is one
    embeds_by_default: bool = False
    folds: int = 5  # with their repeats
    layout: Layout | None = None
    labels: tuple[Any, ...] = ()  # as they are in Python

    @property
    def has_text(self) -> bool:
        return any(item.has_words for item in self.inputs)


def has_meta_model(recipe: Recipe) -> bool:
    """Return whether this is a stack whose meta-model learns from inner refits of its members."""
    return bool(recipe.members) and recipe.params.get("with") == XGB


def is_weighted_stack(recipe: Recipe) -> bool:
    """Return whether this is a blend: a stack that takes a weighted average of its members."""
    return bool(recipe.members) and not has_meta_model(recipe)


def members_of(recipe: Recipe) -> list[Recipe]:
    """Return a stack's members, each also without the columns that the stack drops."""
    return [
        replace(member, dropped=tuple(dict.fromkeys(member.dropped + recipe.dropped)))
        for member in recipe.members
    ]


@stored("model base space method trials inner")
@dataclass(frozen=True)
class Search:
    """The hyperparameter search of one model, as a step stores it."""

    model: str
    base: Recipe  # supplies the parameters that are not in the space
    space: dict[str, Domain]
    method: str
    trials: int
    inner: int = 0  # its inner folds, where it is nested
