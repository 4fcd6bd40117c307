"""Generated features: combinations of a fold's most important columns, of which the most useful are kept."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, product
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.model_selection import KFold
from sklearn.utils.validation import check_is_fitted

from spotcheck.runtime.inner_folds import INNER_FOLDS

MAX_SAMPLE_ROWS = 5_000  # on which the features are chosen
COLUMNS_IN_PAIRS, COLUMNS_IN_TRIPLES, COLUMNS_IN_GROUPS = 7, 5, 4
MAX_LEVELS_OF_A_NUMBER = 40  # with no more, it is also taken for a category
MIN_ROWS_OF_A_LEVEL = 3  # on average
MAX_CLASSES = 3  # the commonest, whose shares are encoded
SMOOTHING = 10  # rows with the overall mean, which are added to each level
MAX_SPREAD_RATIO = 5  # of two numbers that may share a unit, so that their plain difference has a meaning
CLIPPED_QUANTILES = (0.005, 0.995)  # or a ratio's outliers would mislead a linear model
MEAN_TARGET, LESS_GROUP_MEAN = "mean target", "less its mean"
OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}

# Its kind, its columns, and a factor for the second column or the position of a class.
Feature = tuple[str, tuple[str, ...], float]
Means = tuple[np.ndarray, np.ndarray]  # the keys of the levels, and their means with the overall one last
Masks = list[tuple[np.ndarray, np.ndarray]]  # of the training and the test rows of each split


class FeatureGenerator(TransformerMixin, BaseEstimator):
    """Generate features from the most important columns of a DataFrame, and keep the most useful.

    The candidates are the sums, differences, products and ratios of numbers, the mean targets of pairs and
    triples of categories, and numbers less the mean of their group. A small forest ranks the columns, and
    then the candidates. As in `TargetEncoder`, `fit_transform` gives each row mean targets that were computed
    without it. The output is standardized.

    Parameters
    ----------
    n_features : int, default=20
        The most features to keep.
    target : {"numbers", "classes"}, default="numbers"
        What `y` holds.
    cv : cross-validation generator, default=None
        The splits for cross-fitting. By default, there are five shuffled folds.
    random_state : int, default=0
        The seed of those folds, of the sample and of the forests.

    Attributes
    ----------
    features_ : list of tuple
        The kind, the columns and the constant of each feature that was kept.
    means_ : list
        For each feature that has any, the means by level. A level is stored as a hash.
    scales_ : ndarray of shape (4, n_features)
        The lowest and highest value, the mean and the standard deviation of each feature.
    """

    def __init__(
        self, n_features: int = 20, target: str = "numbers", cv: Any = None, random_state: int = 0
    ) -> None:
        self.n_features, self.target, self.cv, self.random_state = n_features, target, cv, random_state

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any) -> pd.DataFrame:
        y, rows = np.asarray(y), np.arange(len(X))
        cv = self.cv or KFold(min(INNER_FOLDS, len(X)), shuffle=True, random_state=self.random_state)
        masks = [(np.isin(rows, train), np.isin(rows, test)) for train, test in cv.split(X, y)]
        sample = np.random.default_rng(self.random_state).permutation(len(X))[:MAX_SAMPLE_ROWS]
        targets = _encoded_targets(y, self.target)
        sample_masks = [(train[sample], test[sample]) for train, test in masks]
        self.features_ = self._choose(_Table(X.iloc[sample], targets[sample], sample_masks), y[sample])
        table = _Table(X, targets, masks)
        self.means_ = [table.means(feature) for feature in self.features_]
        values = table.cross_fitted(self.features_)
        self.scales_ = _scales(values[sample])
        return self._output(values)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        table = _Table(X)
        return self._output(_stacked(list(map(table.values, self.features_, self.means_)), len(X)))

    def _output(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(_standardized(values, self.scales_), columns=list(map(_name, self.features_)))

    def _choose(self, table: "_Table", y: np.ndarray) -> list[Feature]:
        X, outputs = table.X, range(table.targets.shape[1])
        levels: dict[Any, int] = X.nunique(dropna=False).to_dict()
        numbers = list(X.select_dtypes("number").columns)
        limits = dict.fromkeys(numbers, MAX_LEVELS_OF_A_NUMBER)
        categories = [n for n in X.columns if 1 < levels[n] <= limits.get(n, len(X) / MIN_ROWS_OF_A_LEVEL)]
        encoded = [(MEAN_TARGET, (name,), at) for name in categories if name not in limits for at in outputs]
        plain = np.hstack([X[numbers].to_numpy(float), table.cross_fitted(encoded)])
        if plain.shape[1] < 2:
            return []
        importances = self._importances(plain, y)
        sources = [*numbers, *(columns[0] for _, columns, _ in encoded)]
        ranked = (
            pd.Series(importances).groupby(sources).sum().sort_values(ascending=False, kind="stable").index
        )
        candidates = _candidates(
            X,
            [name for name in ranked if name in limits and levels[name] > 2],
            [name for name in ranked if name in categories],
            outputs,
        )
        # One with the name of a column would take that column's place.
        features = list({_name(each): each for each in candidates if _name(each) not in X}.values())
        rivals = plain[:, np.argsort(-importances, kind="stable")[: 3 * COLUMNS_IN_PAIRS]]
        gains = self._importances(np.hstack([table.cross_fitted(features), rivals]), y)[: len(features)]
        return [features[at] for at in np.argsort(-gains, kind="stable")[: self.n_features] if gains[at] > 0]

    def _importances(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        kind = ExtraTreesClassifier if self.target == "classes" else ExtraTreesRegressor
        leaf = min(10, max(2, len(y) // 100))
        forest = kind(16, max_features=0.2, min_samples_leaf=leaf, random_state=self.random_state)
        return forest.fit(np.nan_to_num(_standardized(values, _scales(values))), y).feature_importances_


def _candidates(
    X: pd.DataFrame, numbers: list[str], categories: list[str], outputs: range
) -> Iterator[Feature]:
    """Yield the features that can be made from these columns, of which the most important come first."""
    spreads = X[numbers[:COLUMNS_IN_PAIRS]].std()
    for pair in combinations(numbers[:COLUMNS_IN_PAIRS], 2):
        ratio = float(spreads[pair[0]] / spreads[pair[1]])
        is_alike = 1 / MAX_SPREAD_RATIO < ratio < MAX_SPREAD_RATIO
        yield from [
            ("+", pair, ratio),
            ("-", pair, 1.0 if is_alike else ratio),
            ("*", pair, 1),
            ("/", pair, 1),
        ]
    crossed = (
        *combinations(categories[:COLUMNS_IN_PAIRS], 2),
        *combinations(categories[:COLUMNS_IN_TRIPLES], 3),
    )
    yield from ((MEAN_TARGET, columns, at) for columns in crossed for at in outputs)
    for pair in product(numbers[:COLUMNS_IN_GROUPS], categories[:COLUMNS_IN_GROUPS]):
        if pair[0] != pair[1]:
            yield LESS_GROUP_MEAN, pair, 1


class _Table:
    """The rows from which features are computed. Those of training also have targets and splits."""

    def __init__(self, X: pd.DataFrame, targets: Any = None, masks: Masks | None = None) -> None:
        self.X, self.targets, self.masks = X, targets, masks or []
        self._hashes = cache(lambda name: _hashed(X.loc[:, str(name)]))

    def means(self, feature: Feature) -> Means | None:
        """Return what a feature must learn from all these rows, if anything."""
        if feature[0] in OPERATIONS:
            return None
        codes, keys = pd.factorize(self._keys(feature))
        return keys, _smoothed_means(codes, self._averaged(feature), len(keys))

    def values(self, feature: Feature, means: Means | None) -> np.ndarray:
        kind, columns, constant = feature
        if means is None:
            with np.errstate(all="ignore"):
                values = OPERATIONS[kind](self._numbers(columns[0]), constant * self._numbers(columns[1]))
            return np.where(np.isfinite(values), values, np.nan)
        values = means[1][pd.Index(means[0]).get_indexer(pd.Index(self._keys(feature)))]
        return values if kind == MEAN_TARGET else self._numbers(columns[0]) - values

    def cross_fitted(self, features: Sequence[Feature]) -> np.ndarray:
        """Return the features of the training rows. A row with no rows to learn from gets a missing value."""
        columns = [
            self._out_of_fold(each) if each[0] == MEAN_TARGET else self.values(each, self.means(each))
            for each in features
        ]
        return _stacked(columns, len(self.X))

    def _out_of_fold(self, feature: Feature) -> np.ndarray:
        (codes, keys), y = pd.factorize(self._keys(feature)), self._averaged(feature)
        values = np.full(len(y), np.nan)
        for train, test in self.masks:
            values[test] = _smoothed_means(codes[train], y[train], len(keys))[codes[test]]
        return values

    def _averaged(self, feature: Feature) -> np.ndarray:
        kind, columns, constant = feature
        return self.targets[:, int(constant)] if kind == MEAN_TARGET else self._numbers(columns[0])

    def _numbers(self, name: str) -> np.ndarray:
        return self.X[name].to_numpy(float)

    def _keys(self, feature: Feature) -> np.ndarray:
        kind, columns, _ = feature
        keys = np.zeros(len(self.X), np.uint64)
        for name in columns if kind == MEAN_TARGET else columns[1:]:
            keys = keys * np.uint64(1_000_003) + self._hashes(name)
        return keys


def _hashed(cells: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(cells):  # NaN and zero each have several bit patterns
        return pd.util.hash_array(cells.to_numpy(float, na_value=np.inf) + 0.0)
    return pd.util.hash_array(cells.to_numpy(object))


def _smoothed_means(codes: np.ndarray, values: np.ndarray, levels: int) -> np.ndarray:
    """Return the mean of each level, and then the overall mean, which serves for a level that is new."""
    is_known = ~np.isnan(values)
    codes, values = codes[is_known], values[is_known]
    overall = values.mean() if len(values) else np.nan
    sums, counts = np.bincount(codes, values, levels + 1), np.bincount(codes, minlength=levels + 1)
    return (sums + SMOOTHING * overall) / (counts + SMOOTHING)


def _encoded_targets(y: np.ndarray, target: str) -> np.ndarray:
    if target != "classes":
        return y.astype(float)[:, None]
    commonest = pd.Series(y).value_counts().index.to_numpy()
    return (y[:, None] == commonest[: MAX_CLASSES if len(commonest) > 2 else 1]).astype(float)


def _scales(values: np.ndarray) -> np.ndarray:
    if not values.size:
        return np.zeros((4, 0))
    values = np.where(np.isnan(values).all(axis=0), 0, values)
    low, high = np.nanquantile(values, CLIPPED_QUANTILES, axis=0, method="nearest")
    values = values.clip(low, high)
    return np.array([low, high, np.nanmean(values, 0), np.where(low < high, np.nanstd(values, 0), 1)])


def _standardized(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    low, high, mean, spread = scales
    return (values.clip(low, high) - mean) / spread


def _stacked(columns: list[np.ndarray], rows: int) -> np.ndarray:
    return np.array(columns, float).reshape(len(columns), rows).T


def _name(feature: Feature) -> str:
    kind, columns, constant = feature
    if kind == MEAN_TARGET:
        return f"{kind}{f' {constant + 1}' if constant else ''} by {', '.join(columns)}"
    if kind == LESS_GROUP_MEAN:
        return f"{columns[0]} {kind} by {columns[1]}"
    return f"{columns[0]} {kind} {'' if constant == 1 else f'{constant:.3g} '}{columns[1]}"
