"""Shapley values of predictions: one for each of the user's columns, and a base value.

Together they add up to the prediction.
"""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingClassifier, VotingRegressor

from spotcheck.catalog.origins import prepared_columns
from spotcheck.explaining.contributions import Contributions, native_contributions
from spotcheck.explaining.response import Response
from spotcheck.explaining.sampling import MAX_COLUMNS_EXACT, PermutationSampler, mixed, shapley_of_sum
from spotcheck.runtime.estimators.pipeline import TransformedTarget
from spotcheck.runtime.estimators.targets import PerExposure
from spotcheck.runtime.text.cache import sharing_texts

SECONDS_FOR_A_BATCH = 0.5  # between two reports of progress
MAX_CELLS_OF_A_BATCH = 20_000_000
CELLS_TO_SAMPLE_A_COLUMN = 1000  # at most, for one row
TOLERANCE = 1e-4  # XGBoost adds up in single precision
TINY = 1e-7

Values = tuple[np.ndarray, np.ndarray]  # a base value for each row, and its effects
Explainer = Callable[[Any, np.ndarray], Values]  # from rows, and the quantity to explain for each


class Reasons(NamedTuple):
    """The Shapley values of a batch of rows."""

    quantities: np.ndarray  # for each row, an index into the Response's quantities
    base: np.ndarray
    effects: np.ndarray  # rows x the Schema's features


def reasons_in_batches(
    response: Response,
    inputs: pd.DataFrame,
    background: pd.DataFrame,
    name: str | None = None,
    threads: int = 1,
) -> Iterator[Reasons]:
    """Yield the Shapley values of the rows, in batches that are sized for regular progress reports.

    `name` is the class or target to explain. Among several classes, each row's likeliest is explained.
    """
    explainer, done, size, fastest = ShapleyExplainer(response, background, threads), 0, 1, np.inf
    while done < len(inputs):
        began, rows = time.monotonic(), inputs.iloc[done : done + size]
        yield explainer(rows, explainer.likeliest(rows, name))
        seconds = max(time.monotonic() - began, TINY)
        fastest = min(fastest, seconds)  # mostly the fixed cost of a batch
        growth = min(max(SECONDS_FOR_A_BATCH, 3 * fastest) / seconds, 8)
        done, size = done + size, max(1, min(int(size * growth), MAX_CELLS_OF_A_BATCH // explainer.row_cells))


class ShapleyExplainer:
    """The fastest explainer that reproduces a model's predictions for the background."""

    def __init__(self, response: Response, background: pd.DataFrame, threads: int = 1) -> None:
        self.response, self.background, self.threads = response, background, threads
        self.columns = {name: at for at, name in enumerate(response.schema.features)}
        self.sources = np.array([self.columns[item.source] for item in response.schema.inputs])
        self.row_cells = CELLS_TO_SAMPLE_A_COLUMN * len(self.columns)  # the memory that one row may take
        self._explain = self.for_pipeline(response.pipeline)

    def likeliest(self, rows: pd.DataFrame, name: str | None) -> np.ndarray:
        """Return each row's likeliest quantity, among those that a class or target name refers to."""
        candidates = np.array(self.response.candidates(name))
        if len(candidates) == 1:
            return candidates.repeat(len(rows))
        return candidates[self.response(rows)[:, candidates].argmax(axis=1)]

    def __call__(self, rows: pd.DataFrame, quantities: np.ndarray) -> Reasons:
        """Return the Shapley values of each row's quantity. All must be quantities of one target."""
        decode = partial(self.response.decode, quantity=quantities[0], index=rows.index)
        with sharing_texts():
            return Reasons(quantities, *_map_values(decode, self._explain(rows, quantities)))

    def for_pipeline(self, pipeline: Any, share: float = 1.0) -> Explainer:
        """Return an explainer for a pipeline, which has the weight `share` if it is part of a blend."""
        preprocessing, model = pipeline["prepare"], pipeline["model"]
        if preprocessing == "passthrough" and isinstance(model, VotingClassifier | VotingRegressor):
            members = [
                self.for_pipeline(m, share * w) for m, w in zip(model.estimators_, model.weights, strict=True)
            ]
            return partial(_weighted_mean, members, model.weights)
        if isinstance(model, PerExposure):
            rates, typical = (
                self.for_pipeline(model.estimator_, share),
                model.exposure(self.background).mean(),
            )
            return partial(_times_exposure, rates, model, self.columns[model.column], typical)
        if isinstance(model, TransformedTarget) and isinstance(model.estimator_, PerExposure):
            return self.for_pipeline(
                {"prepare": preprocessing, "model": model.estimator_}, share
            )  # a blend's clip
        if preprocessing != "passthrough":
            prepared = preprocessing.transform(self.background)
            sources = self._prepared_sources(preprocessing, prepared)
            if sources is not None and (explain := self._for_model(model, prepared, sources, share)):
                return lambda X, quantities: explain(preprocessing.transform(X), quantities)
        return self._sampler(pipeline, self.background, self.sources, share)

    def _prepared_sources(self, preprocessing: Any, prepared: Any) -> np.ndarray | None:
        """Return the index of the user's column from which each preprocessed column is made.

        Return None if any depends on several columns, as those of PCA do.
        """
        origins = prepared_columns(preprocessing, self.response.schema.inputs)
        is_numeric = not pd.api.types.is_object_dtype(prepared)  # a baseline is given its series by name
        has_sources = all(origin.source is not None for origin in origins)
        if not (is_numeric and len(origins) == prepared.shape[1] and has_sources):
            return None
        sources = np.array([self.columns[str(origin.source)] for origin in origins], int)
        rows = np.arange(len(self.background))
        from_row = np.random.default_rng(0).random((len(rows), len(self.columns))) < 0.5
        inputs = mixed(self.background, rows, self.background, rows[::-1], from_row[:, self.sources])
        actual, used = preprocessing.transform(inputs), np.arange(len(sources))
        if sparse.issparse(prepared):
            used = np.union1d(prepared.nonzero()[1], actual.nonzero()[1])
        before = _dense(prepared[:, used])
        expected = mixed(before, rows, before, rows[::-1], from_row[:, sources[used]])
        return sources if _are_close(_dense(actual[:, used]), expected) else None

    def _for_model(self, model: Any, prepared: Any, sources: np.ndarray, share: float) -> Explainer | None:
        """Return an explainer of preprocessed rows, or None if they are sparse and would need sampling."""
        # Models of formats 1 and 2 hold scikit-learn's own class.
        transforms_target = isinstance(model, TransformedTarget | TransformedTargetRegressor)
        if transforms_target and len(self.response.quantities) == 1:
            regressor = model.estimator_ if isinstance(model, TransformedTarget) else model.regressor_
            inner = self._for_model(regressor, prepared, sources, share)
            return inner and partial(_on_transformed_target, inner, model.transformer_)
        columns = np.append(sources, len(self.columns))  # the base value comes last
        summing = sparse.csr_array((np.ones(len(columns)), (np.arange(len(columns)), columns)))
        if terms := native_contributions(
            model, prepared, summing, bool(self.response.schema.named("weight"))
        ):
            width = len(self.columns) if sparse.issparse(prepared) else len(sources)
            self.row_cells = max(self.row_cells, len(self.response.quantities) * (width + 1))
            typical, outputs = terms(prepared), self.response.raw(model, prepared)
            scores = typical.sum(axis=2)
            is_binary = scores.shape[1] == 1 < outputs.shape[1]  # two classes, and one score
            if _are_close(np.hstack([-scores, scores]) if is_binary else scores, outputs):
                return partial(_explain_scores, terms, is_binary)
            if _are_close(softmax(np.hstack([0 * scores, scores]) if is_binary else scores, axis=1), outputs):
                return partial(_explain_probabilities, terms, typical)
        return None if sparse.issparse(prepared) else self._sampler(model, prepared, sources, share)

    def _sampler(self, model: Any, background: Any, sources: np.ndarray, share: float) -> Explainer:
        """Return a sampling explainer.

        A base model with a small weight adds little noise to a blend, so it gets fewer background rows.
        """
        is_cheap = len(self.columns) <= MAX_COLUMNS_EXACT
        rows = len(background) if is_cheap else math.ceil(share * len(background))
        function = partial(self.response.raw, model)
        return PermutationSampler(function, background[:rows], sources, len(self.columns), self.threads)


def _times_exposure(
    rates: Explainer, model: PerExposure, column: int, typical: float, X: Any, quantities: np.ndarray
) -> Values:
    """Scale the Shapley values of a rate by each row's exposure, which has an effect of its own too."""
    (base, effects), exposure = rates(X, quantities), model.exposure(X)
    base, effects = _map_values(lambda rate: np.maximum(rate, model.min_rate_), (base, effects))
    effects = effects * exposure[:, None]
    effects[:, column] += base * (exposure - typical)
    return base * typical, effects


def _explain_scores(contributions: Contributions, is_binary: bool, X: Any, quantities: np.ndarray) -> Values:
    terms = contributions(X)
    selected = (np.hstack([-terms, terms]) if is_binary else terms)[np.arange(len(terms)), quantities]
    return selected[:, -1], selected[:, :-1]


def _explain_probabilities(
    contributions: Contributions, typical: np.ndarray, X: Any, quantities: np.ndarray
) -> Values:
    def link(scores: np.ndarray) -> np.ndarray:
        if scores.shape[1] == 1:
            return expit(scores[:, 0] * (2 * quantities[:, None] - 1))
        return softmax(scores, axis=1)[np.arange(len(scores)), quantities]

    return shapley_of_sum(link, contributions(X), typical)


def _on_transformed_target(inner: Explainer, transformer: Any, X: Any, quantities: np.ndarray) -> Values:
    return _map_values(lambda y: transformer.inverse_transform(y[:, None]).ravel(), inner(X, quantities))


def _map_values(function: Callable[[np.ndarray], np.ndarray], values: Values) -> Values:
    """Map Shapley values through a function, so that they keep their proportions and add up to its change."""
    base, effects = values
    total, least = effects.sum(axis=1), TINY * (np.abs(base) + np.abs(effects).sum(axis=1)) + 1e-300
    step = np.where(np.abs(total) < least, least, total)
    return function(base), effects * ((function(base + step) - function(base)) / step)[:, None]


def _weighted_mean(members: list[Explainer], weights: list[float], X: Any, quantities: np.ndarray) -> Values:
    bases, effects = zip(*(member(X, quantities) for member in members), strict=True)
    return np.average(bases, 0, weights), np.average(effects, 0, weights)


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def _are_close(actual: np.ndarray, expected: np.ndarray) -> bool:
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    if actual.shape != expected.shape:  # such as the scores of one-vs-one
        return False
    size = np.abs(np.nan_to_num(expected)).max(axis=0) + TINY
    return bool(np.isclose(actual, expected, 0, TOLERANCE * size, equal_nan=True).all())
