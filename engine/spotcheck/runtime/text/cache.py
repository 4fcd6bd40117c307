"""The reuse of vectors and fits between the models that read the same texts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd

Vectorize = Callable[[np.ndarray], Any]  # from distinct texts to a matrix with a row for each
KnownVectors = tuple[pd.Index, Any]
MAX_BATCHES_KEPT = 16


class TextCache:
    """The vectors of the latest texts, and the fits on them. A worker's subclass knows the whole table's."""

    def __init__(self) -> None:
        self._batches: list[tuple[str, KnownVectors]] = []
        self._fits: dict[str, Any] = {}

    def vectors(self, kind: str, texts: np.ndarray, vectorize: Vectorize) -> Any:
        """Return a row for each text. `kind` names the function, which sees each distinct text once."""
        codes, distinct = pd.factorize(texts)
        latest = [known for name, known in self._batches if name == kind]
        for index, matrix in [*self.known(kind, vectorize), *latest]:
            if ((rows := index.get_indexer(pd.Index(distinct, dtype=object))) >= 0).all():
                return matrix[rows[codes]]
        matrix = vectorize(distinct)
        self._batches = [(kind, (pd.Index(distinct, dtype=object), matrix)), *self._batches][
            :MAX_BATCHES_KEPT
        ]
        return matrix[codes]

    def known(self, kind: str, vectorize: Vectorize) -> list[KnownVectors]:
        """Return the vectors that were computed in advance."""
        return []

    def fitted(self, key: str, fit: Callable[[], Any]) -> Any:
        """Return the result of `fit`, which `key` determines."""
        if key not in self._fits:
            self._fits[key] = fit()
        return self._fits[key]


_current: ContextVar[TextCache | None] = ContextVar("text_cache", default=None)


def text_cache() -> TextCache:
    """Return the cache of the enclosing `sharing_texts`, or else an empty one."""
    return _current.get() or TextCache()


@contextmanager
def sharing_texts(cache: TextCache | None = None) -> Iterator[None]:
    """Let the models in the block share one cache, so that no text stays in memory after it."""
    token = _current.set(cache or text_cache())
    try:
        yield
    finally:
        _current.reset(token)
