"""The varied settings from which the portfolio is chosen.

`lgbm-p12` is the twelfth of its family here. Users type such names, so add settings only at the end.
"""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from spotcheck.catalog.values import format_value

Params = dict[str, Any]


@dataclass(frozen=True)
class Setting:
    classifier: str  # as --models takes it
    regressor: str
    is_for_few_rows: bool = False


class Draw:
    def __init__(self, family: str) -> None:
        self.rng = np.random.default_rng(zlib.crc32(family.encode()))

    def one_of(self, *values: Any) -> Any:
        return values[self.rng.integers(len(values))]

    def log(self, low: float, high: float) -> float:
        return float(f"{low * (high / low) ** self.rng.random():.2g}")


def _rounds(draw: Draw, is_fixed: bool, least: float, most: float) -> Params:
    rate = draw.log(least, most)
    return {"learning_rate": rate, "n_estimators": round(draw.log(4, 20) / rate) if is_fixed else "auto"}


def _lightgbm(draw: Draw, is_fixed: bool) -> tuple[Params, str]:
    params = _rounds(draw, is_fixed, 0.035, 0.15) | {
        "num_leaves": draw.one_of(3, 4, 8, 16) if is_fixed else draw.one_of(4, 8, 16, 16, 31, 31, 63, 127),
        "min_child_samples": draw.one_of(3, 5, 10, 20, 50),
        "colsample_bytree": draw.one_of(0.3, 0.5, 0.7, 0.9, 1.0),
        "reg_lambda": draw.one_of(0.0, 1.0, 5.0, 20.0),
        "extra_trees": draw.one_of(False, True),
        "max_bin": draw.one_of(63, 255),
    }
    params |= draw.one_of({}, *({"subsample": share, "subsample_freq": 1} for share in (0.8, 0.6)))
    params |= draw.one_of({}, {"min_data_per_group": 10, "cat_smooth": 5.0})
    return params, draw.one_of("native", "native", "none", "target")


def _xgboost(draw: Draw, is_fixed: bool) -> tuple[Params, str]:
    params = _rounds(draw, is_fixed, 0.04, 0.2) | {
        "subsample": draw.one_of(0.6, 0.8, 1.0),
        "max_depth": draw.one_of(1, 2, 3, 4, 6) if is_fixed else draw.one_of(2, 3, 4, 5, 6, 8),
        "min_child_weight": draw.one_of(0.3, 1.0, 3.0, 10.0),
        "colsample_bynode": draw.one_of(0.3, 0.5, 0.8, 1.0),
        "reg_lambda": draw.one_of(1.0, 5.0, 30.0),
        "max_bin": draw.one_of(64, 256),
    }
    return params, draw.one_of("native", "none", "target")


def _catboost(draw: Draw, is_fixed: bool) -> tuple[Params, str]:
    params = _rounds(draw, is_fixed, 0.07, 0.2) | {
        "max_depth": draw.one_of(4, 5, 6, 6, 7),
        "l2_leaf_reg": draw.one_of(1.0, 3.0, 10.0),
        "border_count": draw.one_of(32, 64, 128, 254),
        "rsm": draw.one_of(0.3, 0.6, 1.0),
        "leaf_estimation_iterations": 1,
        "one_hot_max_size": draw.one_of(4, 12),
        "max_ctr_complexity": draw.one_of(1, 1, 2),
    }
    return params, draw.one_of("native", "native", "none", "target")


def _network(draw: Draw, is_fixed: bool) -> tuple[Params, str]:
    params = {
        "hidden_layer_sizes": draw.one_of(64, [32, 32], [64, 64], [128, 64], [64, 64, 64], [128, 128, 64]),
        "alpha": draw.log(0.03, 1.0) if is_fixed else draw.log(0.003, 0.5),
        "learning_rate_init": draw.log(0.003, 0.02),
        "max_iter": draw.one_of(20, 50) if is_fixed else "auto",
    }
    views = (
        "standardize",
        "standardize",
        "onehot:30+mixed",
        "quantile+standardize",
        "target+standardize",
        "bsplines:4",
    )
    return params, draw.one_of(*views)


def _forest(draw: Draw, is_fixed: bool) -> tuple[Params, str]:
    params = {
        "max_features": draw.one_of("sqrt", 0.33, 0.6),
        "min_samples_leaf": draw.one_of(1, 1, 2, 5),
        "max_leaf_nodes": 1500,  # or a saved forest would take hundreds of megabytes
    }
    return params, draw.one_of("none", "target")


def _numbered(family: str, make: Callable[[Draw, bool], tuple[Params, str]], count: int) -> Iterator[Setting]:
    draw = Draw(family)
    for number in range(1, count + 1):
        # Some do not stop early, which can be better where few rows are left to validate on.
        is_fixed = make is not _forest and number % 5 in (0, 3)
        params, view = make(draw, is_fixed)
        name = family + "".join(f":{key}={format_value(value)}" for key, value in params.items())
        regressor = f"scaled({name})" if family == "mlpavg" else name
        yield Setting(f"{name}@{view}", f"{regressor}@{view}", is_for_few_rows=is_fixed)


def _smooth() -> Iterator[Setting]:
    def linear(alpha: float, view: str, is_for_few_rows: bool = False) -> Setting:
        classifier = f"logistic-{round(3 / alpha, 2)}:max_iter=300@{view}"
        return Setting(classifier, f"ridge-{alpha}@{view}", is_for_few_rows=is_for_few_rows)

    yield Setting("logistic", "ridgecv")
    yield Setting("logistic-0.05", "lassocv")
    yield Setting("lda-0.1", "scaled(huber)")
    yield Setting("lda-0.001", "pls-10")
    yield Setting("qda", "pls-3")
    yield linear(10.0, "quantile+standardize")
    yield from (
        linear(alpha, f"bsplines:{knots}") for knots in (4, 10) for alpha in (0.2, 1.0, 3.0, 10.0, 30.0)
    )
    for gamma in (0.1, 0.5):
        yield from (
            linear(0.1, f"{scaling}+nystroem:400:{gamma}")
            for scaling in ("onehot:30+mixed", "quantile+standardize")
        )
    yield linear(30.0, "target+standardize+poly:2", is_for_few_rows=True)
    yield Setting("knn-10:weights=distance", "knn-10:weights=distance")
    yield Setting("knn-5:p=1:weights=distance@normalize", "knn-5:p=1:weights=distance@normalize")
    for view in ("standardize", "normalize", "quantile", "importance+standardize"):
        for strength in (1.0, 10.0):
            yield Setting(
                f"svmr-{strength}@{view}",
                f"scaled(svmr-{strength})@{view}",
                is_for_few_rows=view != "standardize",
            )
    yield Setting("svmr-100.0:gamma=0.002", "scaled(svmr-30.0:gamma=0.003)", is_for_few_rows=True)
    for view in ("standardize", "onehot:30+mixed", "importance+standardize"):
        yield Setting(f"gp@{view}", f"gp@{view}", is_for_few_rows=True)


SETTINGS = [
    *_smooth(),
    *_numbered("lgbm", _lightgbm, 60),
    *_numbered("xgb", _xgboost, 28),
    *_numbered("catboost", _catboost, 25),
    *_numbered("mlpavg", _network, 43),
    *_numbered("et", _forest, 6),
    *_numbered("rf", _forest, 3),
]
