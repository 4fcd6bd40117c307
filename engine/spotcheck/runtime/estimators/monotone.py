"""An estimator whose prediction moves only one way with some of its columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from spotcheck.runtime.estimators.base import MetaEstimator, TrainingData
from spotcheck.runtime.estimators.fitting import fit_estimator


class Monotone(MetaEstimator):
    """A model of trees with monotonic constraints, or a linear model with coefficients of given signs.

    Parameters
    ----------
    estimator : regressor or binary classifier
        The model to clone.
    signs : sequence of {1, 0, -1}
        The direction of each of the first columns. Any further columns are free.
    parameter : str, default=""
        The hyperparameter that takes the constraints, which must have an entry for every column of a fold.
        Without one, the model must be linear, and is fitted again without any column of the wrong sign.
    """

    takes_several_targets = False

    def __init__(self, estimator: Any, signs: Sequence[int], parameter: str = "") -> None:
        super().__init__(estimator)
        self.signs, self.parameter = signs, parameter

    def _fit(self, data: TrainingData) -> None:
        signs = np.pad(np.array(self.signs, int), (0, np.shape(data.X)[1] - len(self.signs)))
        if self.parameter:
            model = clone(self.estimator)
            inner = model.estimator if isinstance(model, MetaEstimator) else model
            # CatBoost refuses a tuple, and cannot be cloned with a list.
            as_text = type(inner).__module__.startswith("catboost")
            inner.set_params(
                **{self.parameter: f"({','.join(map(str, signs))})" if as_text else tuple(signs.tolist())}
            )
            self.estimator_ = fit_estimator(model, data)
            return
        is_kept, X = np.ones(len(signs)), data.X
        while True:
            self.estimator_ = fit_estimator(clone(self.estimator), data._replace(X=X))
            self.estimator_.coef_ = self.estimator_.coef_ * is_kept.astype(self.estimator_.coef_.dtype)
            agreement = signs * np.ravel(self.estimator_.coef_)
            if agreement.min() >= 0:
                return
            is_kept[agreement.argmin()] = 0
            X = data.X @ sparse.diags_array(is_kept)
