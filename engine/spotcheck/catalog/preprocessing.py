"""How each input column will be turned into numbers, and how wide the result is."""

from dataclasses import dataclass, replace
from math import ceil

from spotcheck.catalog.family import SUPERVISED, Shape, learner_of
from spotcheck.catalog.keys import fitted_view, learns_unlabelled
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.catalog.views import ENCODINGS, IMPUTE, Stage, ViewStep, is_setting, parse_view
from spotcheck.data.schema import Input

# A category with more levels than the limit is target-encoded. Many categories lower the limit.
LEVEL_LIMITS = (50, 20, 10, 5, 3)
MAX_INDICATORS = 500
TEXT_TOPICS = 24
TEXT_WORDS = 40


@dataclass(frozen=True)
class PreprocessingPlan:
    numbers: tuple[str, ...]
    onehot: tuple[str, ...]
    coded: tuple[str, ...]  # categories that become codes or mean targets
    texts: tuple[Input, ...]
    imputer: str
    coding: str  # "ordinal" or "target"
    max_categories: int
    missing: int  # number columns with missing values
    stages: tuple[Stage, ...]  # the view's own steps
    shapes: tuple[Shape, ...]  # before each stage, and after the last


_cache: dict[tuple, tuple[tuple[Input, ...], PreprocessingPlan]] = {}


def plan_preprocessing(recipe: Recipe, problem: Problem) -> PreprocessingPlan:
    # Keyed by the inputs' identity: hashing 5,000 of them for every candidate would cost more than it saves.
    view = fitted_view(recipe)
    supervised = is_supervised(recipe, problem)
    if learns_unlabelled(recipe):
        problem = replace(problem, rows=problem.rows + problem.unlabelled)
    key = (view, supervised, recipe.dropped, id(problem.inputs), replace(problem, inputs=()))
    found = _cache.get(key)
    if found is None:
        if len(_cache) > 256:
            _cache.clear()
        found = _cache[key] = (problem.inputs, _plan(view, set(recipe.dropped), problem, supervised))
    return found[1]


def is_supervised(recipe: Recipe, problem: Problem) -> bool:
    """Whether the preparation has one whole target to go by."""
    return learner_of(problem.task) in SUPERVISED and problem.targets == 1 and not learns_unlabelled(recipe)


def shape_after(stage: Stage, shape: Shape) -> Shape:
    width = sum(max(1, ceil(step.view.width(step.arguments, shape))) for step in stage)
    only_scales = all(step.view.pure_scaling for step in stage)
    indicators, numbers = (shape.indicators, shape.numbers) if only_scales else (0, width)
    return replace(shape, width=min(width, 10**15), indicators=indicators, numbers=numbers)


def _plan(view: str, dropped: set[str], problem: Problem, supervised: bool) -> PreprocessingPlan:
    learner, chain = learner_of(problem.task), parse_view(view)
    settings = {stage[0].name: stage[0] for stage in chain if is_setting(stage)}
    encoding = next((settings[name] for name in ENCODINGS if name in settings), None)
    inputs = [item for item in problem.inputs if item.source not in dropped]
    numbers, categories, texts = (
        [i for i in inputs if i.kind == kind] for kind in ("number", "category", "text")
    )
    onehot, coded, max_categories = _divide_categories(categories, encoding, supervised)
    coding = "ordinal" if encoding and encoding.name == "ordinal" else "target"

    missing = sum(item.missing for item in numbers)
    indicators = missing + sum(min(max(1, item.levels + item.missing), max_categories) for item in onehot)
    per_coded = problem.n_classes if coding == "target" and problem.n_classes > 2 else 1
    width = len(numbers) + indicators + per_coded * len(coded) + (TEXT_TOPICS + TEXT_WORDS) * len(texts)
    shapes = [
        Shape(
            learner,
            max(1, problem.rows),
            max(1, width),
            problem.n_classes,
            problem.seed,
            indicators,
            supervised,
            len(numbers),
            problem.dependent_rows,
        )
    ]
    stages = tuple(stage for stage in chain if not is_setting(stage))
    for stage in stages:
        shapes.append(shape_after(stage, shapes[-1]))

    imputer = settings.get(IMPUTE, ViewStep(IMPUTE)).arguments["method"]
    return PreprocessingPlan(
        _names(numbers),
        _names(onehot),
        _names(coded),
        tuple(texts),
        imputer,
        coding,
        max_categories,
        missing,
        stages,
        tuple(shapes),
    )


def _divide_categories(
    categories: list[Input], encoding: ViewStep | None, supervised: bool
) -> tuple[list[Input], list[Input], int]:
    """Those to one-hot encode, the others, and the most columns that one of the first may take."""
    if encoding:
        return (
            (categories, [], encoding.arguments["levels"])
            if encoding.name == "onehot"
            else ([], categories, 0)
        )
    counts = [item.levels for item in categories]
    fitting = (limit for limit in LEVEL_LIMITS if sum(n for n in counts if n <= limit) <= MAX_INDICATORS)
    limit = next(fitting, LEVEL_LIMITS[-1])
    if not supervised:
        return categories, [], limit
    few = [item for item in categories if item.levels <= limit]
    return few, [item for item in categories if item.levels > limit], limit + 2  # and missing


def _names(inputs: list[Input]) -> tuple[str, ...]:
    return tuple(item.name for item in inputs)
