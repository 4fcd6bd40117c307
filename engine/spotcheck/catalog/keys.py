"""The properties of a recipe that decide its work, and keys that are equal where recipes share work."""

import json
from dataclasses import replace
from functools import lru_cache

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import GIVEN_FAMILY
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.views import EMBED, NATIVE, NONE, adds_no_step, format_view, parse_view
from spotcheck.catalog.wrappers import BALANCED, CALIBRATIONS

STOPPING_PARAMETERS = ("early_stopping", "n_iter_no_change", "early_stopping_rounds")
# For each way that a library has of weighting the classes, the value that leaves them alone.
CLASS_WEIGHTS = {
    "class_weight": None,
    "class_weights": None,
    "auto_class_weights": None,
    "scale_pos_weight": 1,
    "is_unbalance": False,
    "pos_bagging_fraction": 1,
    "neg_bagging_fraction": 1,
    "fit_prior": True,
}


def fitted_view(recipe: Recipe) -> str:
    """Return the view that is really fitted. Trees omit a final scaling, which could only move ties."""
    family = FAMILIES.get(recipe.family)
    if family and family.scale_free and not recipe.keeps_scaling:
        return _without_last_scaling(recipe.view)
    return recipe.view


def keep_scaling_for_regressors(recipe: Recipe, learner: str) -> Recipe:
    """Return the recipe, set to keep its final scaling if it is a tree regressor.

    Scaling changes how trees round to float32. Class votes hide that, but predicted numbers show it.
    """
    if learner == "regressor" and fitted_view(recipe) != recipe.view:
        return replace(recipe, keeps_scaling=True)
    return recipe


def preprocessing_key(recipe: Recipe) -> str:
    """Return a key that is equal for recipes whose preprocessed folds are the same."""
    if recipe.family in FAMILIES and FAMILIES[recipe.family].reads:
        return recipe.family
    unused = sorted(recipe.dropped), recipe.without_text
    return json.dumps([fitted_view(recipe), unused, learns_unlabelled(recipe), needs_integer_codes(recipe)])


def embeds(recipe: Recipe) -> bool:
    """Return whether a model or any of its members uses sentence embeddings."""
    return EMBED in recipe.view.split("+") or any(map(embeds, recipe.members))


def has_log_link(recipe: Recipe) -> bool:
    """Return whether a model minimizes a Poisson or Tweedie deviance."""
    names = (recipe.family, *(recipe.params.get(name) for name in ("objective", "loss", "criterion")))
    return any(str(name).endswith(("poisson", "tweedie")) for name in names)


def needs_integer_codes(recipe: Recipe) -> bool:
    """Return whether the codes of native categories must be integers, beside columns of floats."""
    return NATIVE in recipe.view and recipe.family in FAMILIES and FAMILIES[recipe.family].native_codes is int


def stops_early(recipe: Recipe) -> bool:
    return recipe.family in FAMILIES and FAMILIES[recipe.family].stops_early(recipe.params)


def distorts_priors(recipe: Recipe) -> bool:
    """Return whether class weights move the model's probabilities away from the table's class shares."""
    is_weighted = any(
        recipe.params.get(name) not in (None, neutral) for name, neutral in CLASS_WEIGHTS.items()
    )
    for wrapper in recipe.wrappers:
        is_weighted = (is_weighted or wrapper == BALANCED) and wrapper not in CALIBRATIONS
    return is_weighted


def group_of(recipe: Recipe) -> str:
    """Return the group of a model's family. A family that is not loaded is a group of its own."""
    return FAMILIES[recipe.family].group if recipe.family in FAMILIES else recipe.family


def is_given(recipe: Recipe) -> bool:
    """Return whether a model is an estimator from Python, loaded or not."""
    return bool(GIVEN_FAMILY.fullmatch(recipe.family))


def learns_unlabelled(recipe: Recipe) -> bool:
    return recipe.family in FAMILIES and FAMILIES[recipe.family].unlabelled


def fit_key(recipe: Recipe) -> str:
    """Return a key that is equal for recipes whose whole fits are the same."""
    return replace(recipe, view=fitted_view(recipe), dropped=tuple(sorted(recipe.dropped))).key


@lru_cache(maxsize=1024)
def _without_last_scaling(view: str) -> str:
    if view == NONE:
        return view
    settings = [stage for stage in parse_view(view) if adds_no_step(stage)]
    steps = [stage for stage in parse_view(view) if not adds_no_step(stage)]
    while steps and len(steps[-1]) == 1 and steps[-1][0].view.pure_scaling:
        steps.pop()
    return format_view((*settings, *steps))


def share_key(recipe: Recipe) -> str | None:
    """Return a key that is equal for recipes that `fit_shared` can fit together, or None if it cannot."""
    family = FAMILIES.get(recipe.family)
    if not (family and family.sharing) or recipe.search or recipe.wrappers or distorts_priors(recipe):
        return None
    if stops_early(recipe) or any(map(recipe.params.get, STOPPING_PARAMETERS)):
        return None
    common = {name: value for name, value in recipe.params.items() if name not in family.sharing.varying}
    return fit_key(replace(recipe, params=common))


def job_key(recipe: Recipe) -> str:
    """Return a key that is equal for recipes that one job can serve."""
    return share_key(recipe) or fit_key(recipe)
