"""A test of whether the target still follows a model's predictions as closely as it did in cross-validation.

It is the likelihood-ratio test against the alternative that some of the targets have nothing to do with
their rows. A metric is slow to show that, since most of its noise comes from the rows that are still sound.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spotcheck.ranking.selection_bias import ALLOWANCE_FOR_TRAINING
from spotcheck.serialization import stored
from spotcheck.tasks.metric import Prediction

SHARE_UNRELATED = 0.2  # the share of unrelated targets under the alternative
MIN_RATIO = 0.05  # is added to each row's likelihood ratio, so that no single row decides the test
# These two give about one false alarm in 30, whatever the number of new rows.
CRITICAL_Z, SKEW_ALLOWANCE = 1.7, 2.0
Z_OF_SIGNAL = 3
QUANTILES = (np.arange(50) + 0.5) / 50
MIN_NOISE = 0.05  # in normal scores, which the quantiles give no more finely


@stored("mean variance units")
class Sample(NamedTuple):
    """The mean of the test's statistic, and its variance for one independent row or group."""

    mean: float
    variance: float
    units: int


@stored("shares accuracy knots normal_scores line noise folds")
@dataclass(frozen=True)
class ConceptDriftTest:
    """The distribution of the target given a prediction, and how well that held on the folds.

    A class has the model's own probability. A number is taken to its normal score, which is linear in that of
    the prediction, with normal noise.
    """

    shares: tuple[float, ...] = ()  # of the classes
    accuracy: float = 0.0  # stands in for the probabilities of a model that has none
    knots: tuple[float, ...] = ()
    normal_scores: tuple[float, ...] = ()  # at the knots
    line: tuple[float, float] = (1.0, 0.0)
    noise: float = 1.0
    folds: Sample | None = None

    def rejects(self, later: Sample, z: float = CRITICAL_Z) -> bool:
        """Return whether the statistic of later rows is significantly above that of the folds."""
        assert self.folds is not None
        both = (self.folds, later)
        pooled = sum(each.variance * each.units for each in both) / sum(each.units for each in both)
        error = np.sqrt(pooled * (ALLOWANCE_FOR_TRAINING**2 / self.folds.units + 1 / later.units))
        return bool(later.mean - self.folds.mean > (z + SKEW_ALLOWANCE / later.units**0.5) * error + 1e-9)

    def sample(
        self, y_true: np.ndarray, prediction: Prediction, weights: np.ndarray, units: np.ndarray
    ) -> Sample:
        """Return the statistic for these rows. Rows with the same number in `units` are not independent."""
        statistic = self._class_statistic if self.shares else self._numeric_statistic
        by_row = statistic(y_true, prediction)
        mean, count = np.average(by_row, weights=weights), len(np.unique(units))
        by_unit = np.bincount(units, weights * (by_row - mean)) / weights.sum()
        return Sample(float(mean), float(count * np.square(by_unit).sum()), count)

    # Each row's statistic is centred on its expectation, so that a batch of harder rows raises no alarm.

    def _class_statistic(self, y_true: np.ndarray, prediction: Prediction) -> np.ndarray:
        priors = np.array(self.shares)
        if prediction.probabilities is None:
            is_predicted = prediction.values[:, None] == np.arange(len(priors))
            probabilities = np.where(is_predicted, self.accuracy, (1 - self.accuracy) / (len(priors) - 1))
        else:
            probabilities = prediction.probabilities[:, : len(priors)].astype(float)
        by_class = _evidence(np.pad(probabilities / priors, ((0, 0), (0, 1))))  # the last is for a new class
        return by_class[np.arange(len(y_true)), y_true] - (probabilities * by_class[:, :-1]).sum(axis=1)

    def _numeric_statistic(self, y_true: np.ndarray, prediction: Prediction) -> np.ndarray:
        centre = np.polyval(self.line, self._normal(np.nan_to_num(prediction.values)))

        def evidence(y: np.ndarray) -> np.ndarray:
            return _evidence(np.exp((y**2 - ((y - centre) / self.noise) ** 2) / 2) / self.noise)

        nodes, node_weights = np.polynomial.hermite_e.hermegauss(9)
        expected = np.average([evidence(centre + self.noise * node) for node in nodes], 0, node_weights)
        return evidence(self._normal(y_true)) - expected

    def _normal(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.knots, self.normal_scores)


def _evidence(ratios: np.ndarray) -> np.ndarray:
    """Return the log odds for the alternative, given how much likelier the prediction makes each target."""
    return np.log(1 - SHARE_UNRELATED + SHARE_UNRELATED / (ratios + MIN_RATIO))


def fit_concept_drift_test(
    y_true: np.ndarray, prediction: Prediction, weights: np.ndarray, units: np.ndarray, n_classes: int
) -> ConceptDriftTest | None:
    """Fit the test to out-of-fold predictions. For a numeric target, `n_classes` is 0.

    Return None if the target hardly follows the predictions to begin with.
    """
    from scipy.special import ndtri

    if n_classes:
        counts = np.bincount(y_true, weights / weights.mean(), n_classes) + 0.5
        accuracy = np.average(y_true == prediction.values, weights=weights)
        test = ConceptDriftTest(tuple((counts / counts.sum()).tolist()), float(accuracy))
    else:
        knots, inverse = np.unique(np.quantile(y_true, QUANTILES), return_inverse=True)
        scores = ndtri(np.bincount(inverse, QUANTILES) / np.bincount(inverse))
        actual, predicted = (np.interp(each, knots, scores) for each in (y_true, prediction.values))
        design = np.column_stack([predicted, np.ones(len(predicted))])
        line = np.linalg.lstsq(design, actual)[0]
        test = ConceptDriftTest(
            knots=tuple(knots.tolist()),
            normal_scores=tuple(scores.tolist()),
            line=(float(line[0]), float(line[1])),
            noise=max(float(np.std(actual - design @ line)), MIN_NOISE),
        )
    test = replace(test, folds=test.sample(y_true, prediction, weights, units))
    shuffled = test.sample(np.random.default_rng(0).permutation(y_true), prediction, weights, units)
    return test if test.rejects(shuffled, Z_OF_SIGNAL) else None
