"""The categories or words that a column held in training, kept as hashes so that no file spells them out."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.schema import Input

HASHES = 2**22


def learn_vocabulary(cells: pd.Series, item: Input, units: np.ndarray) -> tuple[str, pd.Series]:
    """Return the vocabulary, and each row's share of tokens that no other unit of rows has.

    That share is what new rows of the same kind would show (the Good-Turing estimate).
    """
    tokens = _tokens(cells, item)
    rows, hashes = tokens.nonzero()
    in_each_unit = np.unique(units[rows].astype(np.int64) * HASHES + hashes) % HASHES
    known, counts = np.unique(in_each_unit, return_counts=True)
    return base64.b64encode(known.astype("<u4").tobytes()).decode(), _share_outside(known[counts > 1], tokens)


def unknown_shares(vocabulary: str, cells: pd.Series, item: Input) -> pd.Series:
    """Return each row's share of tokens that the vocabulary lacks. A blank row is left out."""
    return _share_outside(np.frombuffer(base64.b64decode(vocabulary), "<u4"), _tokens(cells, item))


def _tokens(cells: pd.Series, item: Input) -> Any:
    """Return a sparse matrix that marks each row's category, or its words."""
    from sklearn.feature_extraction.text import HashingVectorizer

    analyzers = {
        "category": lambda level: [level] if level else [],
        "text": "char" if item.by_characters else "word",
    }
    hasher = HashingVectorizer(analyzer=analyzers[item.kind], n_features=HASHES, binary=True, norm=None)
    codes, distinct = pd.factorize(cells)
    return hasher.transform([*map(str, distinct), ""])[codes]


def _share_outside(known: np.ndarray, tokens: Any) -> pd.Series:
    rows, hashes = tokens.nonzero()
    return pd.Series(~np.isin(hashes, known), rows).groupby(level=0).mean().astype(float)
