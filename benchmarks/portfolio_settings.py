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


def _linear(alpha: float, view: str, is_for_few_rows: bool = False) -> Setting:
    classifier = f"logistic-{round(3 / alpha, 2)}:max_iter=300@{view}"
    return Setting(classifier, f"ridge-{alpha}@{view}", is_for_few_rows=is_for_few_rows)


def _smooth() -> Iterator[Setting]:
    yield Setting("logistic", "ridgecv")
    yield Setting("logistic-0.05", "lassocv")
    yield Setting("lda-0.1", "scaled(huber)")
    yield Setting("lda-0.001", "pls-10")
    yield Setting("qda", "pls-3")
    yield _linear(10.0, "quantile+standardize")
    yield from (
        _linear(alpha, f"bsplines:{knots}") for knots in (4, 10) for alpha in (0.2, 1.0, 3.0, 10.0, 30.0)
    )
    for gamma in (0.1, 0.5):
        yield from (
            _linear(0.1, f"{scaling}+nystroem:400:{gamma}")
            for scaling in ("onehot:30+mixed", "quantile+standardize")
        )
    yield _linear(30.0, "target+standardize+poly:2", is_for_few_rows=True)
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


def _generated() -> Iterator[Setting]:
    shared = "min_data_per_group=10:cat_smooth=5.0:max_bin=63:reg_lambda=1.0"
    for rate, leaves, size, columns, is_extra, view in (
        (0.1, 24, 5, 0.7, True, "target"),
        (0.08, 16, 10, 0.5, False, "target"),
        (0.08, 8, 20, 0.5, True, "target"),
        (0.06, 63, 10, 0.4, True, "target"),
        (0.05, 31, 20, 0.3, False, "target"),
        (0.1, 16, 5, 0.7, False, "native"),
        (0.06, 31, 5, 0.5, True, "native"),
        (0.07, 4, 10, 0.5, False, "native"),
    ):
        trees = f"num_leaves={leaves}:min_child_samples={size}:colsample_bytree={columns}"
        yield _same(f"lgbm-{rate}-auto:{trees}:extra_trees={is_extra}:{shared}@generate+{view}")
    trees = f"num_leaves=6:min_child_samples=5:colsample_bytree=0.4:extra_trees=True:{shared}"
    yield _same(f"lgbm-0.07-150:{trees}@generate+target", is_for_few_rows=True)
    yield _same("xgb-0.08-auto-0.8-5:colsample_bynode=0.3:max_bin=64:reg_lambda=10.0@generate+target")
    yield _same("et:max_features=0.33:max_leaf_nodes=1500:min_samples_leaf=3@generate+target")
    yield from (_linear(alpha, "generate+bsplines:4") for alpha in (1.0, 30.0))
    yield _linear(10.0, "generate+target+standardize")
    for layers, alpha in (("64x64", 0.1), ("128x64", 0.03)):
        yield _scaled(
            f"mlpavg-{layers}:alpha={alpha}:learning_rate_init=0.005", "generate+target+standardize"
        )


def _cheap() -> Iterator[Setting]:
    """Settings for tables on which the others take too long, such as those of many classes."""
    for rate, leaves, columns, is_extra in (
        (0.2, 16, 0.4, True),
        (0.2, 8, 0.3, False),
        (0.25, 31, 0.5, False),
    ):
        trees = f"num_leaves={leaves}:colsample_bytree={columns}:extra_trees={is_extra}"
        yield _same(f"lgbm-{rate}-auto:{trees}:max_bin=63:min_child_samples=10:reg_lambda=3.0@target")
    yield _same("xgb-0.25-auto-0.8-4:colsample_bynode=0.5:max_bin=64:reg_lambda=5.0@target")
    yield _same("et:n_estimators=50:max_features=0.33:min_samples_leaf=2:max_leaf_nodes=3000@target")
    yield _scaled("mlpavg-256:alpha=0.01:learning_rate_init=0.01", "target+standardize")
    yield _scaled("mlpavg-256x128:alpha=0.01:learning_rate_init=0.005", "standardize")


def _for_spectra() -> Iterator[Setting]:
    whitened = "standardize+pca:16+standardize"
    yield Setting("lda-0.5", "pls-20")
    yield _scaled("svmr-10.0:gamma=0.01", whitened, is_for_few_rows=True)
    yield _scaled(
        "mlpavg-64x64:alpha=0.05:learning_rate_init=0.01:max_iter=50", whitened, is_for_few_rows=True
    )


def _same(name: str, is_for_few_rows: bool = False) -> Setting:
    return Setting(name, name, is_for_few_rows)


def _scaled(name: str, view: str, is_for_few_rows: bool = False) -> Setting:
    return Setting(f"{name}@{view}", f"scaled({name})@{view}", is_for_few_rows)


DRAWN = [
    *_numbered("lgbm", _lightgbm, 60),
    *_numbered("xgb", _xgboost, 28),
    *_numbered("catboost", _catboost, 25),
    *_numbered("mlpavg", _network, 43),
    *_numbered("et", _forest, 6),
    *_numbered("rf", _forest, 3),
]
SETTINGS = [*_smooth(), *DRAWN, *_generated(), *_cheap(), *_for_spectra()]
