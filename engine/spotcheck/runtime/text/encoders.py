"""The transformers of one column of text: into a sparse matrix for linear models, or a few numbers."""

from functools import partial
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import KFold
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from spotcheck.runtime.inner_folds import INNER_FOLDS, Indices
from spotcheck.runtime.text.cache import text_cache
from spotcheck.runtime.text.embeddings import EmbeddingsUnavailable, embed, short_name
from spotcheck.runtime.text.ngrams import NGRAMS, as_texts, count_ngrams, select_features, tf_idf
from spotcheck.runtime.text.ridge import cross_fit_ridge, ridge_targets

MIN_SIMILARITY = 0.95  # of one model's vectors, in full precision and quantized
MAX_TOPIC_ROWS, MAX_TOPIC_FEATURES = 5_000, 10_000
MIN_BAYES_WEIGHT = 0.1


class TextVectorizer(TransformerMixin, BaseEstimator):
    """Convert texts to a sparse matrix of TF-IDF weights of their words, word pairs and character n-grams.

    The features are hashed, so a fitted model holds no word.

    Parameters
    ----------
    embeddings : str, default=""
        The name or folder of a sentence embedding model, whose vectors are appended.
    bayes : bool, default=False
        Whether to scale each feature by its naive Bayes log-count ratio (Wang and Manning, 2012).
        This needs a target of classes.

    Attributes
    ----------
    columns_, idf_ : ndarray
        The hashes of the features that are kept, and their inverse document frequencies.
    """

    def __init__(self, embeddings: str = "", bayes: bool = False) -> None:
        self.embeddings, self.bayes = embeddings, bayes

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sparse.csr_array:
        texts = as_texts(X)
        counts = text_cache().vectors(NGRAMS, texts, count_ngrams)
        self.columns_, self.idf_ = select_features(counts)
        weighted = tf_idf(counts, self.columns_, self.idf_)
        self.ratios_ = _log_count_ratios(weighted, np.asarray(y)) if self.bayes else None
        self.blank_ = self._embedded(as_texts([""]))[0] if self.embeddings else None
        return self._completed(weighted, texts)

    def transform(self, X: Any) -> sparse.csr_array:
        check_is_fitted(self)
        texts = as_texts(X)
        if self.blank_ is not None:
            blank = self._embedded(as_texts([""]))[0]
            if blank.shape != self.blank_.shape or blank @ self.blank_ < MIN_SIMILARITY:
                name = short_name(self.embeddings)
                raise EmbeddingsUnavailable(f"The embedding model here is not the {name} of training")
        counts = text_cache().vectors(NGRAMS, texts, count_ngrams)
        return self._completed(tf_idf(counts, self.columns_, self.idf_), texts)

    def _completed(self, X: sparse.csr_array, texts: np.ndarray) -> sparse.csr_array:
        if self.ratios_ is not None:
            X.data *= self.ratios_[X.indices]
        if not self.embeddings:
            return X
        return sparse.hstack([X, sparse.csr_array(self._embedded(texts))], format="csr")

    def _embedded(self, texts: np.ndarray) -> np.ndarray:
        return (
            text_cache().vectors(self.embeddings, texts, partial(embed, self.embeddings)).astype(np.float32)
        )


def _log_count_ratios(X: sparse.csr_array, y: np.ndarray) -> np.ndarray:
    """Return the root of each feature's largest log-count ratio between one class and the rest."""
    total, largest = np.bincount(X.indices, minlength=X.shape[1]), np.zeros(X.shape[1])
    for label in np.unique(y):
        inside = np.bincount(X[y == label].indices, minlength=X.shape[1])
        own, rest = inside + 1.0, total - inside + 1.0
        largest = np.maximum(largest, np.abs(np.log(own / own.sum() / (rest / rest.sum()))))
    return np.sqrt(largest + MIN_BAYES_WEIGHT).astype(np.float32)


class TextSummarizer(TransformerMixin, BaseEstimator):
    """Convert texts to a few numbers: the scores of a ridge model of their n-grams, topics and the length.

    As in `TargetEncoder`, `fit_transform` gives each row the scores of a model that was fitted without it.

    Parameters
    ----------
    target : {"classes", "numbers"} or None, default=None
        What `y` holds. If it is None, there are no scores.
    n_topics : int, default=8
        The number of singular vectors of the TF-IDF matrix.
    embeddings : str, default=""
        As in `TextVectorizer`.
    cv : cross-validation generator, default=None
        The splits for cross-fitting. By default, there are five shuffled folds.
    random_state : int, default=0
        The seed of those folds and of the topics.

    Attributes
    ----------
    vectorizer_ : TextVectorizer
        The fitted vectorizer.
    coef_, intercept_ : ndarray
        The ridge model, which is the mean of those of the folds.
    """

    coef_: np.ndarray
    intercept_: np.ndarray
    topics_: np.ndarray
    topic_features_: np.ndarray
    vectorizer_: TextVectorizer

    def __init__(
        self,
        target: str | None = None,
        n_topics: int = 8,
        embeddings: str = "",
        cv: Any = None,
        random_state: int = 0,
    ) -> None:
        self.target, self.n_topics, self.embeddings = target, n_topics, embeddings
        self.cv, self.random_state = cv, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        texts = as_texts(X)
        Y = (
            ridge_targets(np.asarray(y), self.target == "classes")
            if self.target
            else np.zeros((len(texts), 0))
        )
        splits = []
        if self.target and len(texts) > 1:
            cv = self.cv or KFold(min(INNER_FOLDS, len(texts)), shuffle=True, random_state=self.random_state)
            splits = list(cv.split(texts, y))
        settings = self.n_topics, self.embeddings, self.random_state
        key = joblib.hash((settings, "\0".join(texts).encode(errors="replace"), Y, splits))
        attributes, features = text_cache().fitted(key, lambda: self._fit(texts, Y, splits))
        self.__dict__.update(attributes)
        return features

    def _fit(self, texts: np.ndarray, Y: np.ndarray, splits: list[Indices]) -> tuple[dict, np.ndarray]:
        self.vectorizer_ = TextVectorizer(self.embeddings)
        X = self.vectorizer_.fit_transform(texts)
        scores, self.coef_, self.intercept_ = cross_fit_ridge(X, Y, splits)
        sample = X[:: len(texts) // MAX_TOPIC_ROWS + 1]
        commonest = np.argsort(-np.bincount(sample.indices, minlength=X.shape[1]), kind="stable")
        self.topic_features_ = np.sort(commonest[:MAX_TOPIC_FEATURES]).astype(np.int32)
        self.topics_ = np.zeros((len(self.topic_features_), self.n_topics), np.float32)
        if (sample := sample[:, self.topic_features_]).nnz:
            _, strengths, found = randomized_svd(
                sample, self.n_topics, n_iter=2, random_state=self.random_state
            )
            found = found[strengths > 1e-3 * strengths[0]]  # the rest would be rounding error
            self.topics_[:, : len(found)] = found.T
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return fitted, self._joined(scores, X, texts)

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        codes, texts = pd.factorize(as_texts(X))
        vectors = self.vectorizer_.transform(texts)
        return self._joined(vectors @ self.coef_ + self.intercept_, vectors, texts)[codes]

    def _joined(self, scores: np.ndarray, X: sparse.csr_array, texts: np.ndarray) -> np.ndarray:
        lengths = np.log1p([len(text) for text in texts])
        return np.column_stack([scores, X[:, self.topic_features_] @ self.topics_, lengths])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        scores = (
            ["score"] if self.coef_.shape[1] == 1 else [f"score {n + 1}" for n in range(self.coef_.shape[1])]
        )
        return np.array([*scores, *(f"topic {n + 1}" for n in range(self.n_topics)), "length"], object)
