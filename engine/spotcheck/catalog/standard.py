"""The models of the preset `standard`, and the work that it may do on a table of a given shape."""

from typing import NamedTuple

import numpy as np

from spotcheck.catalog.cost import estimate_seconds, seconds_with_preprocessing, why_skipped
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import learner_of, task_named
from spotcheck.catalog.groups.boosting import available
from spotcheck.catalog.names import parse_name
from spotcheck.catalog.portfolio import portfolio_for
from spotcheck.catalog.preprocessing import plan_preprocessing, table_shape
from spotcheck.catalog.recipe import BASELINE, Problem, Recipe
from spotcheck.catalog.variants import for_text, variants

# The estimated processor seconds of all fits, between which a table's rows interpolate.
ROWS, SECONDS = (4_000, 6_000), (13.0, 31.0)
GROWS_FROM_CELLS, GROWS_FROM_ROWS = 2_000_000, 200_000
MAX_FOLDS = 10  # any further ones take further time
FOLDS_OF_A_REFIT = 1.3
MAX_OPTIONAL = 24
MAX_ALLOWANCES = 3  # that the optional models are listed for, since many will be eliminated early


class Slot(NamedTuple):
    """One of the main models: the first of some alternatives that takes no more than a share of the time."""

    share: float
    classifier: str
    regressor: str = ""  # the same, if it is empty
    several_classes: str = ""


LINEAR = [Slot(0.2, "logistic ridge-1.0", "ridgecv ridge-10.0"), Slot(0.03, "lda", "lr")]
USUAL_BOOSTER = "lgbm-p39"
CHEAP_BOOSTER = "lgbm-0.3-30:num_leaves=8:colsample_bytree=0.2:max_bin=31:reg_lambda=3.0"
# A mean target can confuse the levels of a category, which a main model must not risk.
FAST_BOOSTERS = f"lgbm-p71@native {CHEAP_BOOSTER}"
STOPPING_EARLY = [
    Slot(0.35, f"{USUAL_BOOSTER} {FAST_BOOSTERS}", several_classes=f"lgbm-p41 {FAST_BOOSTERS}"),
    Slot(0.12, "xgb-p12 xgb-p30@native xgb-0.3-30-0.8-3:max_bin=32:colsample_bytree=0.3"),
    Slot(
        0.3,
        "mlpavg-p37 mlpavg-p11 mlpavg-64:max_iter=5",
        "scaled(mlpavg-p37) scaled(mlpavg-p11) scaled(mlpavg-64:max_iter=5)",
        "mlpavg-p36 mlpavg-p11 mlpavg-64:max_iter=5",
    ),
]
# Each target has a copy of the model, and a copy cannot stop early.
FOR_SEVERAL_TARGETS = [
    Slot(0.35, "hgb-0.1-100 hgb-0.2-30"),
    Slot(0.2, "xgb-0.1-120-0.8-4 xgb-0.3-30-0.8-3"),
    Slot(0.2, "mlp-100", "scaled(mlp-100)"),
]
SMALL_FOREST, TINY_FOREST = "n_estimators=50:max_samples=0.4", "n_estimators=25:max_samples=0.1"
OTHERS = [
    Slot(
        0.08,
        f"rf rf:{SMALL_FOREST} rf:{TINY_FOREST}",
        f"rf:max_features=0.33 rf:max_features=0.33:{SMALL_FOREST} rf:max_features=0.5:{TINY_FOREST} "
        f"rf:max_features=sqrt:{TINY_FOREST}",
    ),
    Slot(0.1, "svmr-3.0", "scaled(svmr-3.0)", "svmr-10.0"),
    Slot(0.04, "knn-10:weights=distance"),
    Slot(0.03, "cart:max_depth=5"),
]
NAIVE_BAYES = Slot(0.03, "bayes")
FOR_MORE_COLUMNS_THAN_ROWS = [
    Slot(0.1, "logistic-0.01", "lassocv"),
    Slot(0.1, "linearsvm-0.1:penalty=l1", "pls-5"),
    Slot(0.1, "centroid-0.5", "ompcv"),
]
WITH_CLASS_WEIGHTS = Slot(0.15, "balanced(logistic)")
# A run needs these families to be of any use, so they may exceed their share.
ESSENTIAL = ("logistic", "ridge", "ridgecv", "lgbm", "hgb")
MAX_SHARE_OF_ESSENTIAL, SECONDS_OF_ESSENTIAL = 0.6, 8.0  # the larger is the limit


def fold_seconds(problem: Problem) -> float:
    """Return the estimated processor seconds that all the preset's models may take for one fold."""
    cells = plan_preprocessing(Recipe(BASELINE), problem).shapes[0].cells
    growth = max(1, (cells / GROWS_FROM_CELLS) ** (1 / 3), problem.rows / GROWS_FROM_ROWS)
    folds = min(problem.folds, MAX_FOLDS)
    rows = problem.rows * folds / (folds - 1) if folds > 1 else problem.rows
    return float(np.interp(rows, ROWS, SECONDS)) * growth / (folds + FOLDS_OF_A_REFIT)


def main_models(problem: Problem) -> list[str]:
    """Return one model of each main family, and the first two variants for its text or target."""
    names = [name for slot in _slots(problem) if (name := _fill(slot, problem))]
    # A variant of the main booster has its hyperparameters, so that it takes as long and can be compared.
    booster = next((name for name in names if name.startswith("lgbm")), USUAL_BOOSTER).partition("@")[0]
    return for_text(
        [each.replace(USUAL_BOOSTER, booster) for each in variants(problem, last=2)] + names, problem
    )


def max_fit_seconds(family: str, problem: Problem) -> float | None:
    """Return the estimate above which a family's main model is skipped, if it has a limit of its own."""
    if family in ESSENTIAL:
        return max(MAX_SHARE_OF_ESSENTIAL * fold_seconds(problem), SECONDS_OF_ESSENTIAL)
    slots = (slot for slot in _slots(problem) if family in map(_family_of, _alternatives(slot, problem)))
    shares = [slot.share for slot in slots]
    return max(shares) * fold_seconds(problem) if shares else None


def allowance(problem: Problem) -> float:
    """Return the estimated seconds of each fold that the main models leave to the optional ones."""
    recipes = [_recipe(name, problem) for name in main_models(problem)]
    kept = [r for r in recipes if not why_skipped(r, problem, max_fit_seconds(r.family, problem) or np.inf)]
    return fold_seconds(problem) - seconds_with_preprocessing(kept, problem)


def optional_models(problem: Problem) -> list[str]:
    """Return the models to try in turn after the main ones, as far as the allowance is likely to reach."""
    if problem.targets > 1 or not task_named(problem.task).can_stack:
        return []
    main, spent, chosen = main_models(problem), 0.0, list[str]()
    # The main models may stop sooner than expected, and leave more.
    limit = max(allowance(problem), 0) + fold_seconds(problem) / 10
    for name in for_text(
        variants(problem, first=2) + available(portfolio_for(table_shape(problem))), problem
    ):
        if len(chosen) == MAX_OPTIONAL or spent > MAX_ALLOWANCES * limit:
            break
        if name not in main and (seconds := estimate_seconds(_recipe(name, problem), problem)) <= limit:
            chosen, spent = [*chosen, name], spent + seconds
    return chosen


def weighs_classes(problem: Problem) -> bool:
    """Return whether to try class weights, which quadratic kappa has no use for."""
    is_classifier = learner_of(problem.task) == "classifier"
    return problem.imbalanced and is_classifier and problem.metric != "quadratic_kappa"


def _slots(problem: Problem) -> list[Slot]:
    width = plan_preprocessing(Recipe(BASELINE), problem).shapes[0].width
    slots = [*LINEAR, *(STOPPING_EARLY if problem.targets == 1 else FOR_SEVERAL_TARGETS), *OTHERS]
    slots += [NAIVE_BAYES] * (learner_of(problem.task) == "classifier")
    slots += FOR_SEVERAL_TARGETS[:1] * ("lgbm" not in FAMILIES)
    return (
        slots
        + FOR_MORE_COLUMNS_THAN_ROWS * (width > problem.rows)
        + [WITH_CLASS_WEIGHTS] * weighs_classes(problem)
    )


def _alternatives(slot: Slot, problem: Problem) -> list[str]:
    if learner_of(problem.task) == "regressor":
        return available((slot.regressor or slot.classifier).split())
    return available(((problem.n_classes > 2 and slot.several_classes) or slot.classifier).split())


def _fill(slot: Slot, problem: Problem) -> str | None:
    """Return the first alternative that is fast enough, or else the last, which may then be skipped."""
    names, limit = _alternatives(slot, problem), slot.share * fold_seconds(problem)
    affordable = (name for name in names if not why_skipped(_recipe(name, problem), problem, limit))
    return next(affordable, names[-1]) if names else None


def _family_of(name: str) -> str:
    return parse_name(name).family.name


def _recipe(name: str, problem: Problem) -> Recipe:
    parsed = parse_name(name)
    view = parsed.view or parsed.family.auto_view(parsed.params, problem.has_text)
    return Recipe(parsed.family.name, parsed.params, view, wrappers=parsed.wrappers)
