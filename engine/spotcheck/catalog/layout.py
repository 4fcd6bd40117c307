"""How each input column will be turned into numbers, and how wide the result is."""

from dataclasses import dataclass, replace
from math import ceil

from spotcheck.catalog.keys import fitted_view, learns_unlabelled
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.catalog.shape import SUPERVISED, Shape, learner_of
from spotcheck.catalog.views import ENCODINGS, IMPUTE, Stage, Step, is_setting, parse_view
from spotcheck.data.schema import Input

# A category with more levels than the limit is target-encoded. Many categories lower the limit.
LEVEL_LIMITS = (50, 20, 10, 5, 3)
MOST_FLAGS = 500
TEXT_TOPICS = 24
TEXT_WORDS = 40


@dataclass(frozen=True)
class Layout:
    numbers: tuple[str, ...]
    onehot: tuple[str, ...]
    coded: tuple[str, ...]  # categories that become codes or mean targets
    texts: tuple[Input, ...]
    imputer: str
    coding: str  # "ordinal" or "target"
    most_levels: int
    gaps: int  # number columns with gaps
    stages: tuple[Stage, ...]  # the view's own steps
    shapes: tuple[Shape, ...]  # before each stage, and after the last


_remembered: dict[tuple, tuple[tuple[Input, ...], Layout]] = {}


def layout_of(recipe: Recipe, problem: Problem) -> Layout:
    # Keyed by the inputs' identity: hashing 5,000 of them for every candidate would cost more than it saves.
    view = fitted_view(recipe)
    guided = is_guided(recipe, problem)
    if learns_unlabelled(recipe):
        problem = replace(problem, rows=problem.rows + problem.unlabelled)
    key = (view, guided, recipe.dropped, id(problem.inputs), replace(problem, inputs=()))
    found = _remembered.get(key)
    if found is None:
        if len(_remembered) > 256:
            _remembered.clear()
        found = _remembered[key] = (problem.inputs, _lay_out(view, set(recipe.dropped), problem, guided))
    return found[1]


def is_guided(recipe: Recipe, problem: Problem) -> bool:
    """Whether the preparation has one whole target to go by."""
    return learner_of(problem.task) in SUPERVISED and problem.targets == 1 and not learns_unlabelled(recipe)


def shape_after(stage: Stage, shape: Shape) -> Shape:
    width = sum(max(1, ceil(step.view.width(step.arguments, shape))) for step in stage)
    only_scales = all(step.view.pure_scaling for step in stage)
    flags, numbers = (shape.flags, shape.numbers) if only_scales else (0, width)
    return replace(shape, width=min(width, 10**15), flags=flags, numbers=numbers)


def _lay_out(view: str, dropped: set[str], problem: Problem, guided: bool) -> Layout:
    learner, chain = learner_of(problem.task), parse_view(view)
    settings = {stage[0].name: stage[0] for stage in chain if is_setting(stage)}
    encoding = next((settings[name] for name in ENCODINGS if name in settings), None)
    inputs = [item for item in problem.inputs if item.source not in dropped]
    numbers, categories, texts = (
        [i for i in inputs if i.kind == kind] for kind in ("number", "category", "text")
    )
    onehot, coded, most_levels = _divide_categories(categories, encoding, guided)
    coding = "ordinal" if encoding and encoding.name == "ordinal" else "target"

    gaps = sum(item.gaps for item in numbers)
    flags = gaps + sum(min(max(1, item.levels + item.gaps), most_levels) for item in onehot)
    per_coded = problem.classes if coding == "target" and problem.classes > 2 else 1
    width = len(numbers) + flags + per_coded * len(coded) + (TEXT_TOPICS + TEXT_WORDS) * len(texts)
    shapes = [
        Shape(
            learner,
            max(1, problem.rows),
            max(1, width),
            problem.classes,
            problem.seed,
            flags,
            guided,
            len(numbers),
        )
    ]
    stages = tuple(stage for stage in chain if not is_setting(stage))
    for stage in stages:
        shapes.append(shape_after(stage, shapes[-1]))

    imputer = settings.get(IMPUTE, Step(IMPUTE)).arguments["method"]
    return Layout(
        _names(numbers),
        _names(onehot),
        _names(coded),
        tuple(texts),
        imputer,
        coding,
        most_levels,
        gaps,
        stages,
        tuple(shapes),
    )


def _divide_categories(
    categories: list[Input], encoding: Step | None, guided: bool
) -> tuple[list[Input], list[Input], int]:
    """Those to one-hot encode, the others, and the most columns that one of the first may take."""
    if encoding:
        return (
            (categories, [], encoding.arguments["levels"])
            if encoding.name == "onehot"
            else ([], categories, 0)
        )
    counts = [item.levels for item in categories]
    fitting = (limit for limit in LEVEL_LIMITS if sum(n for n in counts if n <= limit) <= MOST_FLAGS)
    limit = next(fitting, LEVEL_LIMITS[-1])
    if not guided:
        return categories, [], limit
    few = [item for item in categories if item.levels <= limit]
    return few, [item for item in categories if item.levels > limit], limit + 2  # room for gaps


def _names(inputs: list[Input]) -> tuple[str, ...]:
    return tuple(item.name for item in inputs)
