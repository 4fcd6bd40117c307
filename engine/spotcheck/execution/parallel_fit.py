"""One fit of a weighted stack, with its members spread over the workers."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spotcheck.catalog.cost import estimate_seconds
from spotcheck.catalog.recipe import Problem, is_weighted_stack
from spotcheck.fitting.cache import FoldCache
from spotcheck.fitting.fit import FittedModel, TrainSet
from spotcheck.fitting.jobs import Failure, FitJob, Job, PickledPipeline

AsCompleted = Callable[[Sequence[Job]], Iterable[tuple[int, Any]]]


@dataclass(frozen=True, eq=False)
class JoinJob:
    """A job that assembles a stack from fitted members, and returns what `original` would have."""

    original: FitJob
    members: tuple[bytes, ...]  # each fitted as a stack of one

    def run(self, cache: FoldCache) -> list[Any]:
        from spotcheck.catalog.build import build_model

        [recipe] = self.original.recipes
        train = TrainSet.of(recipe, self.original.split, cache.plan, cache.rows)
        fitted = [pickle.loads(member)["model"].estimators_[0] for member in self.members]
        stack = build_model(recipe, cache.problem).assemble(fitted, train.y)
        return [self.original.output.compute(FittedModel(cache, train, "passthrough", stack, None, 0.0, []))]


def fit_in_parallel(job: FitJob, problem: Problem, as_completed: AsCompleted) -> Any:
    """Return the output of the job's one recipe, or a `Failure`. A blend's members are fitted in parallel."""
    [recipe] = job.recipes
    last: Job = job
    if is_weighted_stack(recipe) and len(recipe.members) > 1:
        params = recipe.params | {"weights": [1]}
        stacks = [replace(recipe, params=params, members=(member,)) for member in recipe.members]
        longest_first = sorted(range(len(stacks)), key=lambda n: -estimate_seconds(stacks[n], problem))
        parts, fitted = [FitJob((stacks[n],), job.split, PickledPipeline()) for n in longest_first], {}
        for position, result in as_completed(parts):
            [member] = job.by_recipe(result)
            if isinstance(member, Failure):
                return member
            fitted[longest_first[position]] = member
        last = JoinJob(job, tuple(fitted[n] for n in sorted(fitted)))
    [(_, result)] = as_completed([last])
    return job.by_recipe(result)[0]
