"""The planning of how each input column is encoded, and of the shape of the result."""

from dataclasses import dataclass, replace
from math import ceil, inf

from spotcheck.catalog.family import SUPERVISED, Shape, learner_of, task_named
from spotcheck.catalog.keys import fitted_view, learns_unlabelled, needs_integer_codes
from spotcheck.catalog.portfolio import TableShape
from spotcheck.catalog.recipe import BASELINE, Problem, Recipe
from spotcheck.catalog.views import (
    EMBED,
    ENCODINGS,
    IMPUTE,
    NATIVE,
    NGRAMS,
    SPLINES,
    Stage,
    ViewStep,
    adds_no_step,
    parse_view,
)
from spotcheck.catalog.wrappers import ROUNDED
from spotcheck.data.schema import Input
from spotcheck.runtime.text.ridge import MAX_CLASSES

# A category with more levels than the limit is target-encoded. Many categories lower the limit.
LEVEL_LIMITS = (50, 20, 10, 5, 3)
MAX_INDICATORS = 500
MAX_NATIVE_LEVELS = 100  # beyond this, boosters do far better on a category's mean target
MAX_LEVELS = 50_000  # of one category, under the view `bsplines`
NGRAM_KNOTS = 6
# The topics of all of a table's texts, and the fewest of one. With no target, they are all that a text gives.
TOPICS, MIN_TOPICS, TOPICS_WITHOUT_TARGET = 16, 4, 24
CHARACTERS_FOR_A_NEW_NGRAM = 150  # roughly, for the cost of a sparse matrix
NGRAMS_PER_CHARACTER, EMBEDDING_WIDTH = 1.5, 384


@dataclass(frozen=True)
class PreprocessingPlan:
    """The encoding of each input column, the steps around it, and the shapes that they give."""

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
    knots: int = 0  # of the numbers' splines, if they have any
    native: tuple[str, ...] | None = None  # under that view, the categories that are left to the model
    features: tuple[ViewStep, ...] = ()  # the steps on named columns
    has_integer_codes: bool = False
    ngrams: str = ""  # under that view, how they are weighted
    topics: int = 0  # of each text, under any other view
    embeddings: str = ""
    directions: tuple[int, ...] = ()  # of the numbers, if any is monotonic


_cache: dict[tuple, tuple[tuple[Input, ...], PreprocessingPlan]] = {}


def plan_preprocessing(recipe: Recipe, problem: Problem) -> PreprocessingPlan:
    """Return the plan of a recipe's preprocessing. Plans are cached."""
    # Keyed by the inputs' identity: hashing 5,000 of them for every candidate would cost more than it saves.
    view = fitted_view(recipe)
    supervised = is_supervised(recipe, problem)
    if learns_unlabelled(recipe):
        problem = replace(problem, rows=problem.rows + problem.unlabelled)
    integers = needs_integer_codes(recipe)
    key = (
        view,
        supervised,
        integers,
        recipe.dropped,
        recipe.without_text,
        id(problem.inputs),
        replace(problem, inputs=()),
    )
    cached = _cache.get(key)
    if cached is None:
        if len(_cache) > 256:
            _cache.clear()
        plan = _plan(view, recipe, problem, supervised)
        cached = _cache[key] = (problem.inputs, replace(plan, has_integer_codes=integers and not plan.stages))
    return cached[1]


def model_shape(recipe: Recipe, problem: Problem) -> Shape:
    """Return the shape that a recipe's family is fitted on, which inside `rounded` is a regressor's."""
    shape = plan_preprocessing(recipe, problem).shapes[-1]
    return replace(shape, learner="regressor", n_classes=0) if ROUNDED in recipe.wrappers else shape


def table_shape(problem: Problem) -> TableShape:
    """Return the shape by which the portfolio chooses its order."""
    shape = plan_preprocessing(Recipe(BASELINE), problem).shapes[0]
    return TableShape(shape.learner, shape.rows, shape.numbers, shape.outputs)


def is_supervised(recipe: Recipe, problem: Problem) -> bool:
    """Return whether the preprocessing is given a single target with no blanks."""
    return learner_of(problem.task) in SUPERVISED and problem.targets == 1 and not learns_unlabelled(recipe)


def _shape_after(stage: Stage, shape: Shape) -> Shape:
    width = sum(max(1, ceil(step.view.width(step.arguments, shape))) for step in stage)
    only_scales = all(step.view.pure_scaling for step in stage)
    indicators, numbers = (shape.indicators, shape.numbers) if only_scales else (0, width)
    return replace(shape, width=min(width, 10**15), indicators=indicators, numbers=numbers, categories=0)


def _plan(view: str, recipe: Recipe, problem: Problem, supervised: bool) -> PreprocessingPlan:
    learner, chain = learner_of(problem.task), parse_view(view)
    settings = {stage[0].name: stage[0] for stage in chain if adds_no_step(stage)}
    encoding = next((settings[name] for name in ENCODINGS if name in settings), None)
    dropped = set(recipe.dropped)
    inputs = [item for item in problem.inputs if item.source not in dropped and not item.is_exposure]
    numbers = [item for item in inputs if item.kind == "number"]
    texts = [item for item in inputs if item.has_words and item.source not in recipe.without_text]
    ngrams = settings[NGRAMS].arguments["weights"] if NGRAMS in settings else ""
    # Among the n-grams of a text is the whole text, which is as good as a 0/1 column.
    categories = [item for item in inputs if item.kind == "category" and not (ngrams and item in texts)]
    onehot, coded, max_categories = _divide_categories(categories, encoding, supervised)
    coding = "ordinal" if encoding and encoding.name == "ordinal" else "target"
    native = None
    if NATIVE in settings:
        # XGBoost needs the width in advance, but that of a multiclass target encoding depends on the fold.
        limit = MAX_NATIVE_LEVELS if supervised and problem.n_classes <= 2 else inf
        native, coded = [c for c in coded if c.levels <= limit], [c for c in coded if c.levels > limit]
    knots = settings[SPLINES].arguments["knots"] if SPLINES in settings else NGRAM_KNOTS if ngrams else 0
    stages = tuple(stage for stage in chain if not adds_no_step(stage))

    missing = 0 if NATIVE in settings else sum(item.missing for item in numbers)
    indicators = missing + sum(min(max(1, item.levels + item.missing), max_categories) for item in onehot)
    is_sparse = bool(knots) and not stages and indicators > MAX_INDICATORS
    zeros = indicators - missing - len(onehot) if is_sparse else 0
    indicators -= zeros
    per_coded = problem.n_classes if coding == "target" and problem.n_classes > 2 else 1
    embeddings, topics = problem.embeddings if EMBED in settings else "", 0
    if ngrams:
        text_width = sum(ceil(ngrams_in_a_row(item, embeddings)) for item in texts)
        zeros += sum(ceil(problem.rows * max(1, item.length / CHARACTERS_FOR_A_NEW_NGRAM)) for item in texts)
    else:
        topics = max(TOPICS // max(len(texts), 1), MIN_TOPICS) if supervised else TOPICS_WITHOUT_TARGET
        text_width = len(texts) * (topics + 1 + supervised * text_scores(problem))
    width = len(numbers) + indicators + per_coded * len(coded) + text_width
    width += len(native or ()) + (len(numbers) * (knots + 1) if knots else 0)
    encoded = Shape(
        learner,
        rows=max(1, problem.rows),
        width=max(1, width),
        n_classes=problem.n_classes,
        seed=problem.seed,
        indicators=indicators,
        supervised=supervised,
        numbers=len(numbers),
        dependent_rows=problem.dependent_rows,
        categories=len(native or ()),
        is_ordered=task_named(problem.task).is_ordered,
        metric=problem.metric,
        is_before_format_3=problem.is_before_format_3,
        sparse_zeros=zeros,
    )
    features = tuple(stage[0] for stage in chain if stage[0].view.makes_features)
    for step in features:
        encoded = replace(encoded, width=ceil(step.view.width(step.arguments, encoded)))
    shapes = [encoded]
    for stage in stages:
        shapes.append(_shape_after(stage, shapes[-1]))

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
        knots,
        None if native is None else _names(native),
        features,
        ngrams=ngrams,
        topics=topics,
        embeddings=embeddings,
        directions=tuple(item.direction for item in numbers) if problem.is_monotone else (),
    )


def ngrams_in_a_row(item: Input, embeddings: str) -> float:
    """Estimate the values that a text stores in each row of a sparse matrix."""
    return 1 + NGRAMS_PER_CHARACTER * item.length + (EMBEDDING_WIDTH if embeddings else 0)


def text_scores(problem: Problem) -> int:
    """Return the number of scores that the ridge model of a text learns."""
    return (
        min(problem.n_classes, MAX_CLASSES)
        if problem.n_classes > 2 and not task_named(problem.task).is_ordered
        else 1
    )


def _divide_categories(
    categories: list[Input], encoding: ViewStep | None, supervised: bool
) -> tuple[list[Input], list[Input], int]:
    """Return the columns to one-hot encode, the other columns, and the encoder's `max_categories`."""
    if encoding and encoding.name in ("onehot", SPLINES, NGRAMS):
        return categories, [], encoding.arguments.get("levels", MAX_LEVELS)
    if encoding:
        return [], categories, 0
    counts = [item.levels for item in categories]
    fitting = (limit for limit in LEVEL_LIMITS if sum(n for n in counts if n <= limit) <= MAX_INDICATORS)
    limit = next(fitting, LEVEL_LIMITS[-1])
    if not supervised:
        return categories, [], limit
    few = [item for item in categories if item.levels <= limit]
    return (
        few,
        [item for item in categories if item.levels > limit],
        limit + 2,
    )  # with room for missing values


def _names(inputs: list[Input]) -> tuple[str, ...]:
    return tuple(item.name for item in inputs)
