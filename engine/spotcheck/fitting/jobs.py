"""The jobs that are sent to a worker, and their results."""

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
from spotcheck.fitting.texts import WorkerTextCache
from spotcheck.fitting.threads import takes_threads
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.text.cache import sharing_texts
from spotcheck.store.models import storable_bytes
from spotcheck.store.results import Fold, FoldResult
from spotcheck.tasks.metric import Prediction
from spotcheck.tasks.registry import TASKS

MAX_REASON_LENGTH = 200
MAX_KEPT_MODEL_BYTES = 20_000_000


class Job(Protocol):
    """Protocol for a unit of work that a `Pool` runs in a worker process.

    A job and its result must be picklable. It may be killed at any moment, and is run again if its worker
    crashes.
    """

    def run(self, cache: FoldCache) -> Any:
        """Do the work, in a worker process.

        Parameters
        ----------
        cache : FoldCache
            The run's plan, rows and inputs, with the folds that have been preprocessed.

        Returns
        -------
        object
            The job's result. If this raises, the pool returns a `Failure` instead.
        """


@dataclass(frozen=True)
class Failure:
    """The result of a job or a fit that failed, with a one-line reason and any traceback."""

    cause: Literal["error", "crash", "timeout", "memory"]
    reason: str
    error: str | None = None

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        trace = "".join(traceback.format_exception(error))
        if isinstance(error, MemoryError):
            return cls("memory", "ran out of memory", trace)
        first_line = next((line.strip() for line in str(error).splitlines() if line.strip()), "")
        return cls("error", first_line[:MAX_REASON_LENGTH] or type(error).__name__, trace)

    @classmethod
    def timeout(cls, seconds: float) -> "Failure":
        return cls("timeout", f"one fit took over {seconds:g} s; --timeout raises the limit")


class FitOutput:
    """Base class for what a `FitJob` computes from each model that it fits.

    A subclass implements `compute`. It is sent to a worker, so it must be picklable.

    Attributes
    ----------
    needs_pipeline : bool
        Whether `compute` needs the fitted preprocessing as well as the estimator. If not, the model may use a
        cached fold and share its fit with others, and can predict the test rows alone.
    """

    @property
    def needs_pipeline(self) -> bool:
        return True

    def compute(self, model: FittedModel) -> Any:
        """Compute the output of one model, in the worker that fitted it.

        Parameters
        ----------
        model : FittedModel
            The model, with its training rows and the worker's cache.

        Returns
        -------
        object
            A picklable result. If this raises, the job returns a `Failure` for this model.
        """
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class FitJob:
    """A job that returns an output or a `Failure` for each recipe. Recipes share a fit where they can."""

    recipes: tuple[Recipe, ...]
    split: Fold | Split
    output: FitOutput
    threads: int = 1

    @property
    def takes_threads(self) -> bool:
        return len(self.recipes) == 1 and takes_threads(self.recipes[0])

    def run(self, cache: FoldCache) -> list[Any]:
        units: dict[str, dict[str, Recipe]] = {}
        for recipe in self.recipes:
            units.setdefault(job_key(recipe), {})[fit_key(recipe)] = recipe
        outputs: dict[str, Any] = {}
        with warnings.catch_warnings(action="ignore"), sharing_texts(WorkerTextCache(cache.texts)):
            for unit in units.values():
                outputs |= zip(unit, self._fit(list(unit.values()), cache), strict=True)
        return [outputs[fit_key(recipe)] for recipe in self.recipes]

    def _fit(self, recipes: list[Recipe], cache: FoldCache) -> list[Any]:
        try:
            models = fit(recipes, self.split, cache, self.output.needs_pipeline, self.threads)
            return [self.output.compute(model) for model in models]
        except Exception as error:  # any library's; it must not cost the other recipes their results
            return [Failure.of(error)] if len(recipes) == 1 else [self._fit([r], cache)[0] for r in recipes]

    def by_recipe(self, result: list[Any] | Failure) -> list[Any]:
        """Return a result for each recipe. A failure of the whole job, such as a timeout, counts for each."""
        return [result] * len(self.recipes) if isinstance(result, Failure) else result


class Scored(NamedTuple):
    result: FoldResult
    prediction: Prediction
    model: bytes | None = None


@dataclass(frozen=True)
class Scores(FitOutput):
    """The predictions for the test rows, and their scores."""

    metrics: tuple[str, ...]
    keeps_model: bool = False

    @property
    def needs_pipeline(self) -> bool:
        return self.keeps_model

    def compute(self, model: FittedModel) -> Scored:
        plan, test, task = model.cache.plan, model.train.split.test, TASKS[model.cache.plan.task]
        with caught_warnings() as messages:
            started = time.perf_counter()
            prediction = model.predict()
            seconds = time.perf_counter() - started
            prediction = task.measured(prediction, lambda: model.cache.to_cluster_space(test))
        rows = model.cache.rows
        scores = plan.score(self.metrics, rows, test, prediction) | plan.score_targets(rows, test, prediction)
        all_warnings = list(dict.fromkeys(model.warnings + messages))
        result = FoldResult(scores, model.seconds, seconds, all_warnings, model.rounds_for_all_rows)
        is_kept = self.keeps_model and len(PickledPipeline().compute(model)) <= MAX_KEPT_MODEL_BYTES
        return Scored(result, prediction, storable_bytes(model.pipeline) if is_kept else None)


class Storable(FitOutput):
    """The pipeline as the bytes that a run file stores, or None if it cannot be stored."""

    def compute(self, model: FittedModel) -> bytes | None:
        return storable_bytes(model.pipeline)


class PickledPipeline(FitOutput):
    """The pipeline, pickled for another spotcheck process.

    A plugin's may hold functions that have no name, which need cloudpickle.
    """

    def compute(self, model: FittedModel) -> bytes:
        return cloudpickle.dumps(model.pipeline)
