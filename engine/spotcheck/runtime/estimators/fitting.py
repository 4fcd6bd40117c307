"""Passing row weights and inner folds to any estimator.

Our own estimators take both as arguments of `fit`. Those of other libraries take no inner folds, although
target encoders, self-tuning models and early stopping all split the rows that they are given. Their default
splits suit independent rows. For other rows, each `cv` is replaced during the fit.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context, ensemble, multiclass, multioutput
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RANSACRegressor, RidgeCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils.validation import has_fit_parameter

from spotcheck.runtime.estimators.base import MetaEstimator, TrainingData
from spotcheck.runtime.features.generate import FeatureGenerator
from spotcheck.runtime.features.step import FeatureStep
from spotcheck.runtime.inner_folds import INNER_FOLDS, Indices, InnerFolds, some_splits
from spotcheck.runtime.text.encoders import TextSummarizer

ENCODER_TIME_FOLDS = 20  # the first has no past to be encoded from, so it is kept short
AUTO_STOPPING_ROWS = 10_000  # above this, scikit-learn's histogram boosting stops early by default
# These fit their parts on rows of their own choosing, for which no splits can be cut in advance.
RESAMPLERS = (
    *(ensemble.BaggingClassifier, ensemble.BaggingRegressor, ensemble.AdaBoostRegressor),
    *(multiclass.OneVsOneClassifier, SelfTrainingClassifier, RANSACRegressor),
)
# These need an out-of-fold prediction for every row.
CROSS_FITTERS = (
    *(TargetEncoder, TextSummarizer, FeatureGenerator),
    *(ensemble.StackingClassifier, ensemble.StackingRegressor),
)
# These pass weights to their copies of a model only by metadata routing.
ROUTERS = (
    *(multiclass.OneVsRestClassifier, multiclass.OneVsOneClassifier, multiclass.OutputCodeClassifier),
    *(multioutput.MultiOutputClassifier, multioutput.MultiOutputRegressor),
)


def fit_estimator(estimator: Any, data: TrainingData) -> Any:
    """Fit an estimator in place, with the row weights and inner folds of `data`, and return it."""
    if has_fit_parameter(estimator, "inner_folds"):
        return estimator.fit(data.X, data.y, sample_weight=data.weights, inner_folds=data.folds)
    can_validate = not data.folds.is_independent and has_fit_parameter(estimator, "X_val")
    if can_validate and _stops_early(estimator, len(data.y)):
        train, valid = map(data.take, some_splits(data.folds, data.y, INNER_FOLDS)[-1])
        validation = {"X_val": valid.X, "y_val": valid.y, "sample_weight_val": valid.weights}
        return estimator.fit(train.X, train.y, sample_weight=train.weights, **validation)
    with _inner_splits_given(estimator, data):
        return _fit_weighted(estimator, data)


def fit_transform(transformer: Any, data: TrainingData) -> Any:
    """Fit a transformer in place, and return its training rows. A target encoder cross-fits these."""
    if transformer == "passthrough":
        return data.X
    with _inner_splits_given(transformer, data), warnings.catch_warnings():
        if data.folds.time_index is not None:  # from encoding the first rows, which have no past
            warnings.filterwarnings("ignore", "Mean of empty|Degrees of|invalid value", RuntimeWarning)
        return transformer.fit_transform(data.X, data.y)


def makes_inner_splits(estimator: Any) -> bool:
    """Return whether an estimator, or any part of it, splits its training rows."""
    params = estimator.get_params(deep=False)
    splits = "cv" in params or _stops_early(estimator) or getattr(estimator, "uses_inner_folds", False)
    return splits or any(map(makes_inner_splits, _estimators_in(list(params.values()))))


class WeightedCopy(MetaEstimator):
    """An estimator that asks for row weights by metadata routing, and passes them on without it.

    Several of scikit-learn's estimators fail while routing is on.

    Parameters
    ----------
    estimator : estimator
        The estimator to clone.
    """

    __metadata_request__fit = {"sample_weight": True}

    def _fit(self, data: TrainingData) -> None:
        with config_context(enable_metadata_routing=False):
            self.estimator_ = fit_estimator(clone(self.estimator), data)


def _fit_weighted(estimator: Any, data: TrainingData) -> Any:
    if data.weights is None:
        return estimator.fit(data.X, data.y)
    if isinstance(estimator, ROUTERS):
        if not isinstance(estimator.estimator, WeightedCopy):
            estimator.set_params(estimator=WeightedCopy(estimator.estimator))
        with config_context(enable_metadata_routing=True):
            return estimator.fit(data.X, data.y, sample_weight=data.weights)
    learner, prefix = estimator, ""
    while isinstance(learner, Pipeline | TransformedTargetRegressor):
        if isinstance(learner, Pipeline):
            learner, prefix = learner[-1], f"{prefix}{learner.steps[-1][0]}__"
        else:
            learner = learner.regressor
    if not has_fit_parameter(learner, "sample_weight"):
        name = type(learner).__name__
        warnings.warn(f"{name} cannot learn from row weights, but is scored with them.", stacklevel=1)
        return estimator.fit(data.X, data.y)
    if isinstance(learner, MLPClassifier | MLPRegressor):  # these fail on a batch of zero weight
        data = data._replace(weights=np.maximum(data.weights, 1e-12 * data.weights.max()))
    return estimator.fit(data.X, data.y, **{f"{prefix}sample_weight": data.weights})


class _GivenSplits:
    """A splitter that takes the place of an estimator's `cv` during one fit."""

    def __init__(self, make_splits: Callable[[], Iterator[Indices]], replaced: Any) -> None:
        self.make_splits, self.replaced = make_splits, replaced

    def split(self, *_: Any, **__: Any) -> Iterator[Indices]:
        return self.make_splits()

    def get_n_splits(self, *_: Any, **__: Any) -> int:
        return sum(1 for _ in self.make_splits())

    def __deepcopy__(self, memo: dict) -> "_GivenSplits":
        return self


@contextmanager
def _inner_splits_given(estimator: Any, data: TrainingData) -> Iterator[None]:
    """Give an estimator's parts their splits, and take them back, so that it can be saved and refitted."""
    has_splits = not data.folds.is_independent and _give_splits(estimator, data.y, data.folds)
    yield
    pending = [estimator] if has_splits else []
    while pending:
        part = pending.pop()
        if isinstance(getattr(part, "cv", None), _GivenSplits):
            part.cv = part.cv.replaced
        pending += _estimators_in(list(vars(part).values()))


def _give_splits(estimator: Any, y: np.ndarray, folds: InnerFolds | None, is_imputed: bool = False) -> bool:
    """Replace the `cv` of an estimator and of its parts, and return whether any has one.

    `folds` is None inside a model that resamples the rows. `is_imputed` says that an imputer follows.
    """
    name, params = type(estimator).__name__, estimator.get_params(deep=False)
    if _stops_early(estimator, len(y)):
        warnings.warn(f"{name} cannot validate by group or time, so it does not stop early.", stacklevel=1)
        off = {"early_stopping": False} if "early_stopping" in params else {"n_iter_no_change": None}
        estimator.set_params(**off)
    is_imputed |= isinstance(estimator, TextSummarizer)  # it scores a row with no past as average
    takes_splits, cross_fits = params.get("cv", "prefit") != "prefit", isinstance(estimator, CROSS_FITTERS)
    lacks_past = cross_fits and folds is not None and folds.time_index is not None
    if takes_splits and (folds is None or (lacks_past and not is_imputed)):
        warnings.warn(f"Where it stands, {name} cannot cut its inner folds by group or time.", stacklevel=1)
    elif takes_splits and folds is not None:
        count = params["cv"] if isinstance(params["cv"], int) else INNER_FOLDS
        count = ENCODER_TIME_FOLDS if lacks_past else count
        splits = partial(folds.partition, y, count) if cross_fits else some_splits(folds, y, count).__iter__
        estimator.cv = _GivenSplits(splits, params["cv"])
        if isinstance(estimator, CalibratedClassifierCV):
            estimator.ensemble = True  # this needs no prediction for every row
        if isinstance(estimator, RidgeCV):
            estimator.scoring = estimator.scoring or "neg_mean_squared_error"  # its own default
    inner = None if takes_splits or isinstance(estimator, RESAMPLERS) else folds
    is_imputed |= isinstance(estimator, FeatureStep)  # the encoding imputes its output
    is_imputed |= isinstance(estimator, Pipeline) and isinstance(estimator[-1], SimpleImputer)
    given = [_give_splits(part, y, inner, is_imputed) for part in _estimators_in(list(params.values()))]
    return takes_splits or any(given)


def _stops_early(estimator: Any, rows: float = np.inf) -> bool:
    if isinstance(estimator, ensemble.GradientBoostingClassifier | ensemble.GradientBoostingRegressor):
        return estimator.n_iter_no_change is not None
    setting = getattr(estimator, "early_stopping", False)
    return rows > AUTO_STOPPING_ROWS if setting == "auto" else bool(setting)


def _estimators_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [part for item in value for part in _estimators_in(item)]
    is_estimator = hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)
    return [value] if is_estimator else []
