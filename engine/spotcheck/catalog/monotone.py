"""The models that can keep a prediction monotonic in a column, as --monotone asks."""

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import COEFFICIENTS, task_named
from spotcheck.catalog.preprocessing import plan_preprocessing
from spotcheck.catalog.recipe import BASELINES, Problem, Recipe
from spotcheck.catalog.wrappers import BALANCED, LOG, ROUNDED, SCALED

MONOTONE_WRAPPERS = (BALANCED, LOG, ROUNDED, SCALED)
# Under any other value of these, trees refit their leaves without the constraints, or are not plain trees.
TREE_SETTINGS = ("objective", "loss", "loss_function", "booster", "linear_tree", "monotone_constraints")
SMOOTH_LOSSES = ("squared_error", "log_loss", "poisson", "tweedie", "gamma")


def why_not_monotone(recipe: Recipe, problem: Problem) -> str | None:
    """Return why a model cannot obey the run's constraints, or None if it can or there are none."""
    if not problem.is_monotone or recipe.family in BASELINES or recipe.members:
        return None
    family, plan = FAMILIES[recipe.family], plan_preprocessing(recipe, problem)
    if not family.monotone:
        return f"{family.name} takes no monotonic constraints"
    if task_named(problem.task).is_ordered and ROUNDED not in recipe.wrappers:
        return f"of several classes only a regressor can be monotonic, as in {ROUNDED}({family.name})"
    if other := next((name for name in recipe.wrappers if name not in MONOTONE_WRAPPERS), None):
        return f"{other}(…) would not keep it monotonic"
    only_scales = all(len(stage) == 1 and stage[0].view.pure_scaling for stage in plan.stages)
    if plan.features or plan.imputer == "knn" or not only_scales:
        return f"the preprocessing {recipe.view} would not keep it monotonic"
    for name in TREE_SETTINGS if family.monotone != COEFFICIENTS else ():
        if name in recipe.params and str(recipe.params[name]).rpartition(":")[2].lower() not in SMOOTH_LOSSES:
            return f"{name}={recipe.params[name]} would not keep it monotonic"
    return None
