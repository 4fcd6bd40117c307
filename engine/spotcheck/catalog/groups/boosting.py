"""The boosting families, in which each new tree corrects the errors of the earlier ones."""

import ctypes
import sys
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spotcheck.catalog.family import (
    AUTO_ROUNDS,
    Family,
    Params,
    Shape,
    Sharing,
    both,
    count_range,
    linear_range,
    log_range,
)
from spotcheck.catalog.growth import histograms, number, trees
from spotcheck.catalog.library import ESTIMATORS, is_installed, load, why_not_loaded

booster = partial(Family, group="Boosting", view="none", scale_free=True)

RATE = {"learning_rate": log_range(0.01, 0.3)}
ROUNDS = {"n_estimators": count_range(50, 600)}
SUBSAMPLE = {"subsample": linear_range(0.5, 1.0)}
# Early stopping at a learning rate of 1: the most rounds, and the rounds without a gain that end a fit.
MAX_ROUNDS, PATIENCE = 100, 2
# For each library, the base class of its models, and our estimator that fits them.
WRAPPERS = (
    ("xgboost", "XGBModel", "XGBoostModel"),
    ("lightgbm", "LGBMModel", "LightGBMModel"),
    ("catboost", "CatBoost", "CatBoostModel"),
)


def xgboost_loads() -> bool:
    """Return whether XGBoost is usable. Only on macOS can it be installed yet fail, for want of libomp."""
    return not why_not_loaded("xgboost") if sys.platform == "darwin" else is_installed("xgboost")


def why_lightgbm_fails() -> str | None:
    """Return why LightGBM cannot load, or None if it can.

    Its shared library is tried first. That is the part that can fail, and it opens at once, whereas importing
    the package takes a second.
    """
    spec = find_spec("lightgbm")
    for path in Path(spec.origin).parent.glob("lib/lib_lightgbm.*") if spec and spec.origin else ():
        with suppress(OSError):
            ctypes.CDLL(str(path))
            return None
    if cause := why_not_loaded("lightgbm"):
        return (
            f"LightGBM cannot load ({cause}). It needs the system's OpenMP library, which is "
            "libgomp1 on Debian and Ubuntu, libgomp on Fedora, and libomp on macOS."
        )
    return None


def _ada_seconds(shape: Shape, params: Params) -> float:
    levels = 1 if shape.learner == "classifier" else 3
    return trees(8e-8 / levels**0.7, 0.0015)(shape, params | {"max_depth": levels})


def _with_early_stopping(params: Params) -> Params:
    if params.get("n_estimators") != AUTO_ROUNDS:
        return dict(params)
    rate = number(params, "learning_rate", 0.1)
    patience, max_rounds = max(10, round(PATIENCE / rate)), max(100, round(MAX_ROUNDS / rate))
    return {"early_stopping_rounds": patience} | params | {"n_estimators": max_rounds}


def wrap_booster(estimator: Any) -> Any:
    """Wrap a booster that needs validation rows or has categories. Return any other estimator as it is."""
    for package, base, wrapper in WRAPPERS:
        if package in sys.modules and isinstance(estimator, load(f"{package}.{base}")):
            params = estimator.get_params()
            if package == "catboost" or params.get("early_stopping_rounds") or params.get("feature_types"):
                return load(f"{ESTIMATORS}.early_stopping.{wrapper}")(estimator)
    return estimator


def _category_columns(shape: Shape) -> list[int]:
    return list(range(shape.numbers, shape.numbers + shape.categories))


def _adapt_xgboost(params: Params, shape: Shape) -> Params:
    if not (categories := set(_category_columns(shape))):
        return _with_early_stopping(params)
    types = ["c" if column in categories else "q" for column in range(shape.width)]
    return _with_early_stopping(params) | {"feature_types": types, "enable_categorical": True}


def _adapt_lightgbm(params: Params, shape: Shape) -> Params:
    if params.get("subsample", 1) != 1 and params.get("boosting_type") != "goss":
        params = {"subsample_freq": 1} | params  # or LightGBM would ignore `subsample`
    # Under its main name, this parameter is taken only by `fit`.
    return _with_early_stopping(params) | (
        {"cat_feature": _category_columns(shape)} if shape.categories else {}
    )


def _adapt_catboost(params: Params, shape: Shape) -> Params:
    params = _with_early_stopping(params)
    if params.pop("class_weight", None) == "balanced":
        params["auto_class_weights"] = "Balanced"
    return params


SKLEARN_FAMILIES = (
    booster(
        "gbm",
        "Gradient boosting",
        description="Accurate on small tables, but slow on large ones",
        estimators=both("sklearn.ensemble.GradientBoosting"),
        cost=trees(6e-8, 0.0006, by_class=True),
        prior=0.75,
        defaults={"learning_rate": 0.1, "n_estimators": 100, "subsample": 1.0, "max_depth": 3},
        named_by=("learning_rate", "n_estimators", "subsample", "max_depth"),
        space=RATE | ROUNDS | SUBSAMPLE | {"max_depth": count_range(2, 7)},
        sharing=Sharing(("n_estimators",), "spotcheck.catalog.sharing.first_members"),
    ),
    booster(
        "hgb",
        "Hist. boosting",
        description="Accurate, and fast on many rows",
        estimators=both("sklearn.ensemble.HistGradientBoosting"),
        cost=histograms(1e-7, 2e-4, 5e-9, 4e-10, 2.5e-5, 5e-9),
        prior=0.85,
        grid={"learning_rate": (0.1,), "max_iter": (40, 100)},
        fixed={"early_stopping": False},
        defaults={"max_leaf_nodes": 31, "min_samples_leaf": 20, "l2_regularization": 0.0},
        named_by=("learning_rate", "max_iter"),
        space=RATE
        | {
            "max_iter": count_range(30, 500),
            "max_leaf_nodes": count_range(4, 128),
            "min_samples_leaf": count_range(2, 100),
            "l2_regularization": log_range(1e-3, 30.0),
            "max_features": linear_range(0.3, 1.0),
        },
        sharing=Sharing(("max_iter",), "spotcheck.catalog.sharing.first_iterations"),
        monotone="monotonic_cst",
        class_weights=True,
    ),
    booster(
        "ada",
        "AdaBoost",
        description="Good for simple boundaries with clean labels",
        estimators=both("sklearn.ensemble.AdaBoost"),
        cost=_ada_seconds,
        prior=0.35,
        fixed={"n_estimators": 100},
        defaults={"n_estimators": 50, "learning_rate": 1.0},
        space=ROUNDS | {"learning_rate": log_range(0.03, 1.5)},
        sharing=Sharing(("n_estimators",), "spotcheck.catalog.sharing.first_weighted_members"),
    ),
)

XGBOOST = booster(
    "xgb",
    "XGBoost",
    description="Often the winner on larger tables",
    estimators=both("xgboost.XGB"),
    cost=histograms(1.7e-7, 4e-5, 9e-9, 2e-10, 2e-6, 2.2e-9),
    prior=0.9,
    grid={"learning_rate": (0.1,), "n_estimators": (50, 120, 300), "subsample": (0.8,), "max_depth": (3, 6)},
    fixed={"n_jobs": 1},
    defaults={"max_depth": 6, "min_child_weight": 1, "colsample_bytree": 1.0, "reg_lambda": 1.0},
    named_by=("learning_rate", "n_estimators", "subsample", "max_depth"),
    space=RATE
    | ROUNDS
    | SUBSAMPLE
    | {
        "max_depth": count_range(2, 10),
        "min_child_weight": log_range(0.5, 30.0),
        "colsample_bytree": linear_range(0.3, 1.0),
        "reg_lambda": log_range(0.01, 30.0),
    },
    sharing=Sharing(("n_estimators",), "spotcheck.catalog.sharing.boosting_rounds"),
    adapt=_adapt_xgboost,
    meta_estimator=wrap_booster,
    rounds="n_estimators",
    native_codes=float,
    monotone="monotone_constraints",
)

LIGHTGBM = booster(
    "lgbm",
    "LightGBM",
    description="Very fast on large tables and many categories",
    estimators=both("lightgbm.LGBM"),
    cost=histograms(1.8e-7, 6e-5, 6.5e-9, 5.2e-10, 2.7e-6, 2e-9),
    prior=0.85,
    grid={"learning_rate": (0.05,), "n_estimators": (100, 300)},
    fixed={"n_jobs": 1, "verbose": -1, "deterministic": True, "force_col_wise": True},
    defaults={"num_leaves": 31, "min_child_samples": 20},
    named_by=("learning_rate", "n_estimators"),
    space=RATE
    | ROUNDS
    | {
        "num_leaves": count_range(4, 128),
        "min_child_samples": count_range(2, 100),
        "colsample_bytree": linear_range(0.3, 1.0),
        "reg_lambda": log_range(0.01, 30.0),
    },
    adapt=_adapt_lightgbm,
    meta_estimator=wrap_booster,
    earlier_defaults={"subsample_freq": 0},
    aliases=("extra_trees", "max_bin", "cat_smooth", "min_data_per_group", "tweedie_variance_power"),
    rounds="n_estimators",
    native_codes=float,
    monotone="monotone_constraints",
    class_weights=True,
)

CATBOOST = booster(
    "catboost",
    "CatBoost",
    description="Accurate with no tuning, above all with categories",
    estimators=both("catboost.CatBoost"),
    cost=histograms(4.4e-7, 8e-5, 1.2e-8, 6e-10, 1e-6, 6e-9),
    prior=0.85,
    grid={"learning_rate": (0.08,), "n_estimators": (300,)},
    fixed={"thread_count": 1, "verbose": 0, "allow_writing_files": False},
    defaults={"max_depth": 6},
    named_by=("learning_rate", "n_estimators"),
    space=RATE | ROUNDS | {"max_depth": count_range(3, 8), "l2_leaf_reg": log_range(1.0, 30.0)},
    adapt=_adapt_catboost,
    meta_estimator=wrap_booster,
    rounds="n_estimators",
    native_codes=int,
    monotone="monotone_constraints",
    class_weights=True,
)

# Each family that needs a library of its own, and whether that library is here.
OPTIONAL = (
    (XGBOOST, "xgboost", xgboost_loads()),
    (LIGHTGBM, "lightgbm", is_installed("lightgbm")),
    (CATBOOST, "catboost", is_installed("catboost")),
)
FAMILIES = (*SKLEARN_FAMILIES, *(family for family, _, present in OPTIONAL if present))
ABSENT = {family.name: package for family, package, present in OPTIONAL if not present}


def available(names: list[str]) -> list[str]:
    """Return the names of these models, less those of a family whose library is not installed."""
    return [name for name in names if not name.startswith(tuple(ABSENT))]
