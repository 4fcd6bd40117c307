"""Getting row weights to the model that learns from them, through any wrappers around it."""

import warnings
from typing import Any

import numpy as np

# Each fits several copies of a model, and passes weights on only by scikit-learn's metadata routing.
ROUTERS = ("OneVs", "OutputCode", "MultiOutput")

Weights = np.ndarray | None


def weights_at(weights: Weights, rows: np.ndarray) -> Weights:
    return None if weights is None else weights[rows]


def fit_weighted(estimator: Any, X: Any, y: np.ndarray, weights: Weights) -> Any:
    from sklearn.utils.validation import has_fit_parameter

    if weights is None:
        return estimator.fit(X, y)
    if type(estimator).__name__.startswith(ROUTERS):
        return _fit_copies(estimator, X, y, weights)
    learner, prefix = estimator, ""
    while (kind := type(learner).__name__) in ("TransformedTargetRegressor", "Pipeline"):
        step, learner = learner.steps[-1] if kind == "Pipeline" else ("", learner.regressor)
        prefix += step and f"{step}__"
    if has_fit_parameter(learner, "sample_weight"):
        return estimator.fit(X, y, **{f"{prefix}sample_weight": weights})
    warnings.warn(f"{kind} cannot learn from row weights, but is scored with them.", stacklevel=1)
    return estimator.fit(X, y)


def _fit_copies(router: Any, X: Any, y: np.ndarray, weights: np.ndarray) -> Any:
    """Several models fail while routing is on, so the weights go to a stand-in that turns it off."""
    from sklearn import config_context
    from sklearn.base import BaseEstimator, clone

    model = router.estimator

    class StandIn(BaseEstimator):
        def fit(self, X: Any, y: Any, sample_weight: Weights = None) -> Any:
            with config_context(enable_metadata_routing=False):
                self.model_ = fit_weighted(clone(model), X, y, sample_weight)
            return self

        def predict(self, X: Any) -> Any:
            return self.model_.predict(X)

        decision_function = predict

    with config_context(enable_metadata_routing=True):
        router.estimator = StandIn().set_fit_request(sample_weight=True)
        router.fit(X, y, sample_weight=weights)
    router.estimator, router.estimators_ = (
        model,
        [getattr(part, "model_", part) for part in router.estimators_],
    )
    return router
