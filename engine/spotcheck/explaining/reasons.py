"""Why a row got its prediction: a Shapley value for each of the user's columns, and a base value.

They add up to the prediction.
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
from spotcheck.explaining.contributions import Contributions, own_contributions
from spotcheck.explaining.response import Response
from spotcheck.explaining.sampling import MAX_COLUMNS_EXACT, PermutationSampler, mixed, shapley_of_sum
from spotcheck.runtime.estimators.pipeline import TransformedTarget

SECONDS_FOR_A_BATCH = 0.5  # between two reports of progress
MAX_CELLS_OF_A_BATCH = 20_000_000
CELLS_TO_SAMPLE_A_COLUMN = 1000  # at most, for one row
TOLERANCE = 1e-4  # XGBoost adds up in single precision
TINY = 1e-7

Values = tuple[np.ndarray, np.ndarray]  # a base value for each row, and its effects
Explainer = Callable[[Any, np.ndarray], Values]  # from rows, and the quantity to explain for each


class Reasons(NamedTuple):
    quantities: np.ndarray  # for each row, a place among those of the Response
    base: np.ndarray
    effects: np.ndarray  # rows x the Schema's features


def reasons_in_batches(
    response: Response,
    inputs: pd.DataFrame,
    background: pd.DataFrame,
    name: str | None = None,
    threads: int = 1,
) -> Iterator[Reasons]:
    """`name` is a class or target. Of several classes, a row's likeliest is explained."""
    candidates, builder = np.array(response.candidates(name)), _Builder(response, background, threads)
    explain, done, size, fastest = builder.of_pipeline(response.pipeline), 0, 1, np.inf
    while done < len(inputs):
        began, rows = time.monotonic(), inputs.iloc[done : done + size]
        best = (
            response(rows)[:, candidates].argmax(axis=1) if len(candidates) > 1 else np.zeros(len(rows), int)
        )
        values = explain(rows, candidates[best])
        yield Reasons(
            candidates[best],
            *_through(partial(response.decode, quantity=candidates[0], index=rows.index), values),
        )
        seconds = max(time.monotonic() - began, TINY)
        fastest = min(fastest, seconds)  # much of which any batch costs, however small
        growth = min(max(SECONDS_FOR_A_BATCH, 3 * fastest) / seconds, 8)
        done, size = done + size, max(1, min(int(size * growth), MAX_CELLS_OF_A_BATCH // builder.row_cells))


class _Builder:
    """Finds the fastest explainer that reproduces a model's predictions for the background rows."""

    def __init__(self, response: Response, background: pd.DataFrame, threads: int) -> None:
        self.response, self.background, self.threads = response, background, threads
        self.columns = {name: at for at, name in enumerate(response.schema.features)}
        self.owners = np.array([self.columns[item.source] for item in response.schema.inputs])
        self.row_cells = CELLS_TO_SAMPLE_A_COLUMN * len(self.columns)  # of memory that one row may take

    def of_pipeline(self, pipeline: Any, share: float = 1.0) -> Explainer:
        """`share` is its weight in a blend."""
        preprocessing, model = pipeline["prepare"], pipeline["model"]
        if preprocessing == "passthrough" and isinstance(model, VotingClassifier | VotingRegressor):
            members = [
                self.of_pipeline(m, share * w) for m, w in zip(model.estimators_, model.weights, strict=True)
            ]
            return partial(_weighted_mean, members, model.weights)
        if preprocessing != "passthrough":
            prepared = preprocessing.transform(self.background)
            owners = self._owners_of_prepared(preprocessing, prepared)
            if owners is not None and (explain := self._of_model(model, prepared, owners, share)):
                return lambda X, quantities: explain(preprocessing.transform(X), quantities)
        return self._sampler(pipeline, self.background, self.owners, share)

    def _owners_of_prepared(self, preprocessing: Any, prepared: Any) -> np.ndarray | None:
        """None unless each prepared column depends on one of the user's alone, which PCA's do not."""
        origins = prepared_columns(preprocessing, self.response.schema.inputs)
        is_numeric = not pd.api.types.is_object_dtype(prepared)  # a baseline is given its series by name
        if (
            not is_numeric
            or len(origins) != prepared.shape[1]
            or any(origin.source is None for origin in origins)
        ):
            return None
        owners = np.array([self.columns[str(origin.source)] for origin in origins], int)
        rows = np.arange(len(self.background))
        is_own = np.random.default_rng(0).random((len(rows), len(self.columns))) < 0.5
        inputs = mixed(self.background, rows, self.background, rows[::-1], is_own[:, self.owners])
        expected = mixed(_dense(prepared), rows, _dense(prepared), rows[::-1], is_own[:, owners])
        return owners if _are_close(_dense(preprocessing.transform(inputs)), expected) else None

    def _of_model(self, model: Any, prepared: Any, owners: np.ndarray, share: float) -> Explainer | None:
        # Models of formats 1 and 2 hold scikit-learn's own class.
        if (
            isinstance(model, TransformedTarget | TransformedTargetRegressor)
            and len(self.response.quantities) == 1
        ):
            regressor = model.estimator_ if isinstance(model, TransformedTarget) else model.regressor_
            inner = self._of_model(regressor, prepared, owners, share)
            return inner and partial(_on_transformed_target, inner, model.transformer_)
        if contributions := own_contributions(model, prepared, bool(self.response.schema.named("weight"))):
            self.row_cells = max(self.row_cells, len(self.response.quantities) * (len(owners) + 1))
            places = np.append(owners, len(self.columns))  # the base value comes last
            summing = sparse.csr_array((np.ones(len(places)), (np.arange(len(places)), places)))
            terms = partial(_by_column, contributions, summing)
            typical, outputs = terms(prepared), self.response.raw(model, prepared)
            scores = typical.sum(axis=2)
            is_halved = scores.shape[1] == 1 < outputs.shape[1]  # two classes, and one score
            if _are_close(np.hstack([-scores, scores]) if is_halved else scores, outputs):
                return partial(_of_scores, terms, is_halved)
            if _are_close(softmax(np.hstack([0 * scores, scores]) if is_halved else scores, axis=1), outputs):
                return partial(_of_probabilities, terms, typical)
        return None if sparse.issparse(prepared) else self._sampler(model, prepared, owners, share)

    def _sampler(self, model: Any, background: Any, owners: np.ndarray, share: float) -> Explainer:
        """A light member of a blend adds as little of its noise, so fewer background rows do for it."""
        is_cheap = len(self.columns) <= MAX_COLUMNS_EXACT
        rows = len(background) if is_cheap else math.ceil(share * len(background))
        function = partial(self.response.raw, model)
        return PermutationSampler(function, background[:rows], owners, len(self.columns), self.threads)


def _by_column(contributions: Contributions, summing: Any, X: Any) -> np.ndarray:
    terms = contributions(X)
    return (terms.reshape(-1, terms.shape[2]) @ summing).reshape(*terms.shape[:2], -1)


def _of_scores(contributions: Contributions, is_halved: bool, X: Any, quantities: np.ndarray) -> Values:
    terms = contributions(X)
    own = (np.hstack([-terms, terms]) if is_halved else terms)[np.arange(len(terms)), quantities]
    return own[:, -1], own[:, :-1]


def _of_probabilities(
    contributions: Contributions, typical: np.ndarray, X: Any, quantities: np.ndarray
) -> Values:
    def link(scores: np.ndarray) -> np.ndarray:
        if scores.shape[1] == 1:
            return expit(scores[:, 0] * (2 * quantities[:, None] - 1))
        return softmax(scores, axis=1)[np.arange(len(scores)), quantities]

    return shapley_of_sum(link, contributions(X), typical)


def _on_transformed_target(inner: Explainer, transformer: Any, X: Any, quantities: np.ndarray) -> Values:
    return _through(lambda y: transformer.inverse_transform(y[:, None]).ravel(), inner(X, quantities))


def _through(function: Callable[[np.ndarray], np.ndarray], values: Values) -> Values:
    """The effects keep their proportions, and add up to the function's own change."""
    base, effects = values
    total, least = effects.sum(axis=1), TINY * (np.abs(base) + np.abs(effects).sum(axis=1)) + 1e-300
    step = np.where(np.abs(total) < least, least, total)
    return function(base), effects * ((function(base + step) - function(base)) / step)[:, None]


def _weighted_mean(members: list[Explainer], weights: list[float], X: Any, quantities: np.ndarray) -> Values:
    bases, effects = zip(*(member(X, quantities) for member in members), strict=True)
    return np.average(bases, 0, weights), np.average(effects, 0, weights)


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def _are_close(found: np.ndarray, expected: np.ndarray) -> bool:
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    if found.shape != expected.shape:  # such as the scores of one-vs-one
        return False
    size = np.abs(np.nan_to_num(expected)).max(axis=0) + TINY
    return bool(np.isclose(found, expected, 0, TOLERANCE * size, equal_nan=True).all())
