"""The models that learn in rounds, whose number early stopping may choose on validation rows."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from spotcheck.runtime.estimators.base import MetaEstimator, TrainingData
from spotcheck.runtime.inner_folds import validation_split

MIN_GAIN = 2e-4  # in log loss; less where rare classes make the whole loss small


class EarlyStopped(MetaEstimator):
    """Base class for models that hold out some of their training rows to choose their number of rounds.

    The validation rows follow the inner folds. Under time order they are the latest, which say the most
    about the rows to come, so the model is then fitted again on all rows. A subclass implements
    `_fit_rounds` for its library.

    Parameters
    ----------
    estimator : estimator
        The model to clone. It stops early only if its own parameters ask for that.

    Attributes
    ----------
    rounds_ : int or None
        The number of rounds that early stopping chose.
    """

    takes_several_targets = False
    rounds_growth = 0.5  # the power of the number of rows with which the best number of rounds grows
    rounds_margin = 1.2  # a final fit has the validation rows too, and too many trees cost less than too few

    @property
    def uses_inner_folds(self) -> bool:  # type: ignore[override]
        return bool(self.estimator.get_params().get("early_stopping_rounds"))

    def _fit(self, data: TrainingData) -> None:
        model, self.rounds_ = clone(self.estimator), None
        if self.uses_inner_folds:
            seed = model.get_params().get("random_state")
            split = validation_split(data.folds, data.split_target(model), seed if type(seed) is int else 0)
            train, valid = map(data.take, split)
            if data.weights is not None and not (np.any(train.weights) and np.any(valid.weights)):
                train = valid = data  # since nothing can be learnt or measured without weight
            self.rounds_ = self._fit_rounds(model, train, valid)
            if data.folds.time_index is not None:
                model = clone(self.estimator).set_params(**self._params_for(self.rounds_))
                self._fit_rounds(model, data, None)
        else:
            self._fit_rounds(model, data, None)
        self.estimator_ = model

    def _fit_rounds(self, model: Any, train: TrainingData, valid: TrainingData | None) -> int:
        """Fit the model, and return its best number of rounds if there are validation rows."""
        raise NotImplementedError

    def _params_for(self, rounds: int) -> dict[str, Any]:
        """Return the parameters under which the model takes exactly so many rounds."""
        return {"n_estimators": rounds, "early_stopping_rounds": 0}


class XGBoostModel(EarlyStopped):
    """An XGBoost model that stops early. Columns beyond its `feature_types` are numbers."""

    def _fit_rounds(self, model: Any, train: TrainingData, valid: TrainingData | None) -> int:
        if model.feature_types:
            width = np.shape(train.X)[1]
            model.set_params(feature_types=[*model.feature_types, *"q" * width][:width])
        validation = {}
        if valid:
            validation = {"eval_set": [(valid.X, valid.y)], "sample_weight_eval_set": [valid.weights]}
        model.fit(train.X, train.y, sample_weight=train.weights, verbose=False, **validation)
        return model.best_iteration + 1 if valid else 0


class LightGBMModel(EarlyStopped):
    """A LightGBM model that stops early."""

    @property
    def booster_(self) -> Any:
        return self._fitted.booster_

    def _fit_rounds(self, model: Any, train: TrainingData, valid: TrainingData | None) -> int:
        validation = {}
        if valid:
            validation = {"eval_X": valid.X, "eval_y": valid.y, "eval_sample_weight": [valid.weights]}
            if is_classifier(model):  # or on separable classes it would never stop gaining
                sizes = np.unique(np.append(train.y, valid.y), return_counts=True)[1]
                entropy = float(-sizes / sizes.sum() @ np.log(sizes / sizes.sum()))
                model.set_params(early_stopping_min_delta=min(MIN_GAIN, entropy / 1000))
            if model.class_weight:
                validation["eval_class_weight"] = [model.class_weight]
        return max(1, model.fit(train.X, train.y, sample_weight=train.weights, **validation).best_iteration_)


class CatBoostModel(EarlyStopped):
    """A CatBoost model that stops early. In an array of objects, the columns of integers are categories."""

    def _fit_rounds(self, model: Any, train: TrainingData, valid: TrainingData | None) -> int:
        from catboost import Pool

        categories = {}  # passed to `fit`, since a model with this parameter cannot be cloned
        if getattr(train.X, "dtype", float) == np.dtype(object):
            categories["cat_features"] = [at for at, cell in enumerate(train.X[0]) if isinstance(cell, int)]
        pool = Pool(valid.X, valid.y, weight=valid.weights, thread_count=1, **categories) if valid else None
        model.fit(train.X, train.y, sample_weight=train.weights, eval_set=pool, **categories)
        return model.tree_count_

    def _params_for(self, rounds: int) -> dict[str, Any]:
        return {"n_estimators": rounds}  # it refuses a patience of 0, and ignores any with no validation rows
