"""A stack as a recipe: its members, and what stands on top of them."""

from dataclasses import replace

from spotcheck.catalog.recipe import Recipe

STACK = "stack"
XGB = "xgb"
INNER_FOLDS = 5
TOPS = {
    "greedy": "Weights from adding, in turn, the member that helps most",
    "vote": "Equal weights",
    "linear": "Least-squares weights, never negative, that sum to 1",
    XGB: "XGBoost learns from them; slow, since it refits each",
}
# A few nearly alike columns are all that the top model sees, so it is kept small.
XGB_ON_TOP = {"n_estimators": 100, "learning_rate": 0.05, "max_depth": 2, "subsample": 0.8}


def is_refitted(recipe: Recipe) -> bool:
    """Whether a model stands on top, which learns from inner refits of the members."""
    return bool(recipe.members) and recipe.params.get("with") == XGB


def members_of(recipe: Recipe) -> list[Recipe]:
    """Each goes without the columns that the stack goes without."""
    return [
        replace(member, dropped=tuple(dict.fromkeys(member.dropped + recipe.dropped)))
        for member in recipe.members
    ]
