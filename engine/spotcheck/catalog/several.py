"""Which models learn several targets together. The rest get one copy for each target."""

from spotcheck.catalog.recipe import BASELINE, Problem, Recipe
from spotcheck.catalog.shape import learner_of
from spotcheck.catalog.wrappers import BALANCED, SCALED

EITHER = (BASELINE, "cart", "extra", "rf", "et", "knn")
NATIVE = {
    "classifier": EITHER,
    "regressor": (*EITHER, "lr", "ridge", "mlp", "pls", "gp", "kernelridge", "mtlasso", "mten"),
}
NATIVE_WRAPPERS = {BALANCED, SCALED, "log"}


def copies_needed(recipe: Recipe, problem: Problem) -> int:
    is_native = recipe.family in NATIVE.get(learner_of(problem.task), ())
    return 1 if is_native and NATIVE_WRAPPERS.issuperset(recipe.wrappers) else problem.targets
