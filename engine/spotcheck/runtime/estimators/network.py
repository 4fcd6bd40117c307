"""A neural network whose weights are averaged over its epochs."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_array, check_random_state

from spotcheck.runtime.estimators.base import TrainingData
from spotcheck.runtime.estimators.early_stopping import EarlyStopped

AVERAGING = 4  # the newest epoch has about this many times an equal share of the average


class AveragedMLP(EarlyStopped):
    """A multi-layer perceptron with Polyak averaging, which removes much of the noise of its gradients.

    Parameters
    ----------
    estimator : MLPClassifier or MLPRegressor
        The network to clone. With `early_stopping`, the average with the least validation loss is kept.
    """

    rounds_growth, rounds_margin = 0.0, 1.0  # an epoch itself grows with the rows

    @property
    def uses_inner_folds(self) -> bool:  # type: ignore[override]
        return self.estimator.early_stopping

    def _fit(self, data: TrainingData) -> None:
        X = check_array(data.X, accept_sparse="csr", dtype=np.float32)  # twice as fast
        super()._fit(data._replace(X=X, y=data.y if is_classifier(self) else data.y.astype(np.float32)))

    def _params_for(self, rounds: int) -> dict[str, Any]:
        return {"max_iter": rounds}

    def _fit_rounds(self, model: Any, train: TrainingData, valid: TrainingData | None) -> int:
        classes = {"classes": np.unique(train.y)} if is_classifier(model) else {}
        if train.weights is not None and train.weights.any():  # a batch that weighs nothing would fail
            train = train.take(np.flatnonzero(train.weights))
        params = model.get_params()
        # A plain seed would shuffle every epoch alike.
        model.set_params(early_stopping=False, random_state=check_random_state(model.random_state))
        average: list[np.ndarray] = []
        best, best_epoch, least_loss, last_gain = average, 0, np.inf, 0
        for epoch in range(1, model.max_iter + 1):
            model.partial_fit(train.X, train.y, sample_weight=train.weights, **classes)
            latest = [*model.coefs_, *model.intercepts_]
            for layer in latest:
                layer[np.abs(layer) < 1e-12] = 0  # subnormal numbers are very slow on some processors
            share = AVERAGING / (AVERAGING + epoch - 1)
            average = [old + share * (new - old) for old, new in zip(average or latest, latest, strict=True)]
            if not valid:
                best, best_epoch = average, epoch
                continue
            loss = _squared_error(_set_layers(model, average), valid)
            _set_layers(model, latest)
            if loss < least_loss * (1 - model.tol):
                last_gain = epoch
            if not best or loss < least_loss:
                best, best_epoch, least_loss = average, epoch, loss
            if epoch - last_gain >= model.n_iter_no_change:
                break
        vars(model).pop("_optimizer", None)  # twice the size of the weights
        _set_layers(model, best).set_params(**params)
        return best_epoch


def _set_layers(network: Any, layers: list[np.ndarray]) -> Any:
    network.coefs_, network.intercepts_ = layers[: len(layers) // 2], layers[len(layers) // 2 :]
    return network


def _squared_error(network: Any, data: TrainingData) -> float:
    """Return the validation loss. Under log loss, a few confident mistakes would stop training too soon."""
    y = data.y[:, None]
    if is_classifier(network):
        errors = network.predict_proba(data.X) - (y == network.classes_)
    else:
        errors = network.predict(data.X)[:, None] - y
    return float(np.square(errors).sum(axis=1) @ (np.ones(len(y)) if data.weights is None else data.weights))
