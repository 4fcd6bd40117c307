"""Estimates of the time and memory of a fit, and the decision to skip one that costs too much.

The estimates follow from the table's shape, never from a clock. They are good to a factor of two or three.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import learner_of
from spotcheck.catalog.growth import TEST_RATIO
from spotcheck.catalog.keys import distorts_priors, is_given, job_key, preprocessing_key
from spotcheck.catalog.preprocessing import (
    PreprocessingPlan,
    model_shape,
    ngrams_in_a_row,
    plan_preprocessing,
)
from spotcheck.catalog.recipe import BASELINE, BASELINES, Problem, Recipe, has_meta_model
from spotcheck.catalog.wrappers import BALANCED, LOG, ROUNDED, SCALED, parse_wrapper
from spotcheck.runtime.inner_folds import INNER_FOLDS

TABLE_COPIES = 3  # the prepared fold, and the copies that imputers and models make of it
UNKNOWN_SECONDS_PER_CELL = 1e-6
MAX_BYTES = 2e9
OVERRIDE_HINT = "Name it in --models to run it anyway."
ALWAYS_MULTIOUTPUT = (*BASELINES, "cart", "extra", "rf", "et", "knn")
MULTIOUTPUT_FAMILIES = {
    "classifier": ALWAYS_MULTIOUTPUT,
    "regressor": (*ALWAYS_MULTIOUTPUT, "lr", "ridge", "mlp", "pls", "gp", "kernelridge", "mtlasso", "mten"),
}
NATIVE_WRAPPERS = {BALANCED, SCALED, LOG, ROUNDED}
SECONDS_FOR_ANY_JOB = 0.015
FITS_TO_CORRECT_PRIORS = (3, 1.7)  # with three inner folds, and with the single one for many rows


def estimate_seconds(recipe: Recipe, problem: Problem) -> float:
    """Estimate the processor seconds to fit on `problem.rows` rows and predict a ninth as many.

    Preprocessing is left out, since candidates share it. See `estimate_preprocessing_seconds`.
    """
    if recipe.members:
        once = sum(
            estimate_seconds(m, problem) + estimate_preprocessing_seconds(m, problem) for m in recipe.members
        )
        return once * (INNER_FOLDS if has_meta_model(recipe) else 1)
    shape, family = model_shape(recipe, problem), FAMILIES.get(recipe.family)
    if family:
        seconds = family.cost(shape, family.settings(recipe.params))
    else:
        seconds = UNKNOWN_SECONDS_PER_CELL * shape.cells
    for wrapper, count in map(parse_wrapper, recipe.wrappers):
        seconds *= wrapper.fits(count, shape)
    if distorts_priors(recipe):
        few_rows, many_rows = FITS_TO_CORRECT_PRIORS
        seconds *= many_rows if problem.rows >= 6_000 else few_rows
    return seconds * copies_needed(recipe, problem)


def with_rounds(recipe: Recipe, rounds: float, problem: Problem) -> Recipe:
    """Return the recipe with as many rounds as it takes if early stopping finds `rounds` to be the best."""
    family = FAMILIES[recipe.family]
    params = family.library_params(recipe.params, model_shape(recipe, problem))
    patience = params.get("early_stopping_rounds") or params.get("n_iter_no_change") or 0
    return replace(
        recipe, params=recipe.params | {family.rounds: min(rounds + patience, params[family.rounds])}
    )


def estimate_preprocessing_seconds(recipe: Recipe, problem: Problem) -> float:
    """Estimate the processor seconds to preprocess one fold."""
    plan = plan_preprocessing(recipe, problem)
    stages = [(plan.features, plan.shapes[0]), *zip(plan.stages, plan.shapes, strict=False)]
    return _encoding_seconds(plan) + sum(
        step.view.cost(step.arguments, shape) for stage, shape in stages for step in stage
    )


def estimate_bytes(recipe: Recipe, problem: Problem) -> float:
    """Estimate the peak memory that preprocessing and fitting add to a worker."""
    plan = plan_preprocessing(recipe, problem)
    family = FAMILIES.get(recipe.family)
    tables = TABLE_COPIES * 8 * (1 + TEST_RATIO) * max(shape.cells for shape in plan.shapes)
    stages = zip(plan.stages, plan.shapes, strict=False)
    needs = [step.view.memory(step.arguments, shape) for stage, shape in stages for step in stage]
    if family and family.memory:
        members = max([1, *(parse_wrapper(text)[1] for text in recipe.wrappers)])
        needs.append(members * family.memory(plan.shapes[-1], family.settings(recipe.params)))
    return tables + max(needs, default=0)


def describe_seconds(seconds: float) -> str:
    for unit, size, limit in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48), ("days", 86_400, 730)):
        if seconds < size * limit:
            return f"{max(1, float(f'{seconds / size:.2g}')):.0f} {unit}"
    return f"{float(f'{seconds / 31_557_600:.2g}'):,.0f} years"


def _encoding_seconds(plan: PreprocessingPlan) -> float:
    shape = plan.shapes[0]
    numbers = len(plan.numbers) * (3e-5 + (1.2e-7 if plan.missing or plan.knots else 3e-8) * shape.rows)
    categories = (len(plan.onehot) + 2 * len(plan.coded)) * (0.001 + 4e-7 * shape.rows)
    numbers *= 4 if plan.knots else 1
    texts = sum(0.03 + 5e-8 * shape.rows * ngrams_in_a_row(item, plan.embeddings) for item in plan.texts)
    neighbours = 2e-8 * shape.rows**2 * min(plan.missing, 5) if plan.imputer == "knn" else 0
    return 0.005 + numbers + categories + texts + neighbours + 5e-9 * shape.cells


def why_skipped(recipe: Recipe, problem: Problem, max_fit_seconds: float) -> str | None:
    """Return why a candidate is skipped as unfit for the table, too slow or too large, or None."""
    family, plan = FAMILIES[recipe.family], plan_preprocessing(recipe, problem)
    shape = plan.shapes[-1]
    if family.why_unfit and (why_unfit := family.why_unfit(shape, family.settings(recipe.params))):
        return f"{why_unfit}."
    stages = zip(plan.stages, plan.shapes, plan.shapes[1:], strict=False)
    if any(stage[0].name == "pca" and after.width > min(s.rows, s.width) for stage, s, after in stages):
        return "its preprocessing has more components than there are columns or rows."
    plain = Recipe(BASELINE)
    seconds = estimate_seconds(recipe, problem) + estimate_preprocessing_seconds(recipe, problem)
    size = f"{problem.rows:,} rows" + (f" of {shape.width:,} columns" if shape.width >= 1000 else "")
    # A cost that even the baseline has is no reason to skip.
    if seconds - estimate_preprocessing_seconds(plain, problem) > max_fit_seconds:
        return f"about {describe_seconds(seconds)} a fit for {size}. {OVERRIDE_HINT}"
    needed = estimate_bytes(recipe, problem)
    if needed > max(MAX_BYTES, 2 * estimate_bytes(plain, problem)):
        return f"about {needed / 1e9:,.0f} GB of memory for {size}. {OVERRIDE_HINT}"
    return None


def copies_needed(recipe: Recipe, problem: Problem) -> int:
    """Return the number of copies of the model to fit: one for each target, unless it is multi-output."""
    is_native = recipe.family in MULTIOUTPUT_FAMILIES.get(learner_of(problem.task), ()) or is_given(recipe)
    return 1 if is_native and NATIVE_WRAPPERS.issuperset(recipe.wrappers) else problem.targets


def is_copied(recipe: Recipe, problem: Problem, depth: int = 0) -> bool:
    """Return whether scikit-learn fits copies of the model, taken with its first `depth` wrappers.

    No inner folds reach such a copy, so it cannot be one of the estimators that need them.
    """
    outer = (parse_wrapper(text)[0] for text in recipe.wrappers[depth:])
    return copies_needed(recipe, problem) > 1 or any(wrapper.makes_copies for wrapper in outer)


def seconds_for_one_fold(recipes: Iterable[Recipe], problem: Problem) -> float:
    """Estimate the seconds to fit all the recipes once. A shared job costs as much as its slowest recipe."""
    by_job: dict[str, float] = defaultdict(float)
    for recipe in recipes:
        by_job[job_key(recipe)] = max(by_job[job_key(recipe)], estimate_seconds(recipe, problem))
    return sum(by_job.values()) + SECONDS_FOR_ANY_JOB * len(by_job)


def seconds_with_preprocessing(recipes: Sequence[Recipe], problem: Problem) -> float:
    """Estimate the seconds to preprocess one fold and fit all the recipes, sharing whatever they can."""
    distinct = {preprocessing_key(recipe): recipe for recipe in recipes}.values()
    preprocessing = sum(estimate_preprocessing_seconds(recipe, problem) for recipe in distinct)
    return preprocessing + seconds_for_one_fold(recipes, problem)
