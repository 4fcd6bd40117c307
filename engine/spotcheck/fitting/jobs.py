"""The work that is sent to a worker, and what comes back."""

import time
import traceback
import warnings
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import cloudpickle

from spotcheck.catalog.keys import fit_key, job_key
from spotcheck.catalog.recipe import Recipe
from spotcheck.fitting.cache import FoldCache
from spotcheck.fitting.fit import FittedModel, caught_warnings, fit
from spotcheck.resampling.splitters import Split
from spotcheck.store.models import storable_bytes
from spotcheck.store.results import Fold, FoldResult
from spotcheck.tasks.metric import Prediction
from spotcheck.tasks.registry import TASKS

MAX_REASON_LENGTH = 200
MAX_BYTES_KEPT_UNASKED = 20_000_000


class Job(Protocol):
    def run(self, cache: FoldCache) -> Any:
        """Called in a worker."""


@dataclass(frozen=True)
class Failure:
    cause: Literal["error", "crash", "timeout", "memory"]
    reason: str
    error: str | None = None

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        whole = "".join(traceback.format_exception(error))
        if isinstance(error, MemoryError):
            return cls("memory", "ran out of memory", whole)
        first_line = next((line.strip() for line in str(error).splitlines() if line.strip()), "")
        return cls("error", first_line[:MAX_REASON_LENGTH] or type(error).__name__, whole)

    @classmethod
    def timeout(cls, seconds: float) -> "Failure":
        return cls("timeout", f"one fit took over {seconds:g} s; --timeout raises the limit")


class Output:
    """What a job takes from each model that it fits."""

    @property
    def needs_whole_model(self) -> bool:
        return True

    def of(self, model: FittedModel) -> Any:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class FitJob:
    """Gives an output or a Failure for each recipe. Recipes that can share a fit do."""

    recipes: tuple[Recipe, ...]
    split: Fold | Split
    output: Output

    def run(self, cache: FoldCache) -> list[Any]:
        units: dict[str, dict[str, Recipe]] = {}
        for recipe in self.recipes:
            units.setdefault(job_key(recipe), {})[fit_key(recipe)] = recipe
        outputs: dict[str, Any] = {}
        with warnings.catch_warnings(action="ignore"):
            for unit in units.values():
                outputs |= zip(unit, self._fit(list(unit.values()), cache), strict=True)
        return [outputs[fit_key(recipe)] for recipe in self.recipes]

    def _fit(self, recipes: list[Recipe], cache: FoldCache) -> list[Any]:
        try:
            return [self.output.of(m) for m in fit(recipes, self.split, cache, self.output.needs_whole_model)]
        except Exception as error:  # any library's; it must not cost the other recipes their results
            return [Failure.of(error)] if len(recipes) == 1 else [self._fit([r], cache)[0] for r in recipes]

    def by_recipe(self, result: list[Any] | Failure) -> list[Any]:
        """A Failure of the whole job, such as a timeout, counts for each recipe."""
        return [result] * len(self.recipes) if isinstance(result, Failure) else result


class Scored(NamedTuple):
    result: FoldResult
    prediction: Prediction
    model: bytes | None = None


@dataclass(frozen=True)
class Scores(Output):
    """The predictions for the test rows, and their scores."""

    metrics: tuple[str, ...]
    keeps_model: bool = False

    @property
    def needs_whole_model(self) -> bool:
        return self.keeps_model

    def of(self, model: FittedModel) -> Scored:
        plan, test, task = model.cache.plan, model.train.split.test, TASKS[model.cache.plan.task]
        with caught_warnings() as texts:
            started = time.perf_counter()
            prediction = model.predict()
            seconds = time.perf_counter() - started
            prediction = task.measured(prediction, lambda: model.cache.in_space(test))
        rows = model.cache.rows
        scores = plan.score(self.metrics, rows, test, prediction) | plan.score_targets(rows, test, prediction)
        warned = list(dict.fromkeys(model.warnings + texts))
        result = FoldResult(scores, model.seconds, seconds, warned, model.rounds_for_all_rows)
        is_kept = self.keeps_model and len(Pickled().of(model)) <= MAX_BYTES_KEPT_UNASKED
        return Scored(result, prediction, storable_bytes(model.pipeline) if is_kept else None)


class Storable(Output):
    """The model as a run file holds it, if it can."""

    def of(self, model: FittedModel) -> bytes | None:
        return storable_bytes(model.pipeline)


class Pickled(Output):
    """The model itself, for another process of ours. A plugin's may hold functions that have no name."""

    def of(self, model: FittedModel) -> bytes:
        return cloudpickle.dumps(model.pipeline)
