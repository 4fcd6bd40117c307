"""The categories or words that a column held in training, kept as hashes so that none can be read back."""

import base64
import zlib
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
    in_units = np.bincount(
        np.unique(units[rows].astype(np.int64) * HASHES + hashes) % HASHES, minlength=HASHES
    )
    packed = base64.b64encode(zlib.compress(np.packbits(in_units > 0).tobytes())).decode()
    return packed, _share_of(tokens, in_units == 1)


def unknown_shares(vocabulary: str, cells: pd.Series, item: Input) -> pd.Series:
    """Return each row's share of tokens that the vocabulary lacks. A blank row is left out."""
    bits = zlib.decompressobj().decompress(base64.b64decode(vocabulary), HASHES // 8)
    return _share_of(_tokens(cells, item), np.unpackbits(np.frombuffer(bits, np.uint8)) == 0)


def _tokens(cells: pd.Series, item: Input) -> Any:
    """Return a sparse matrix that marks each row's category, or its words."""
    from sklearn.feature_extraction.text import HashingVectorizer

    analyzer = (
        (lambda level: [level] * bool(level))
        if item.kind == "category"
        else "char"
        if item.by_characters
        else "word"
    )
    hasher = HashingVectorizer(analyzer=analyzer, n_features=HASHES, binary=True, norm=None)
    codes, distinct = pd.factorize(cells)
    return hasher.transform([*map(str, distinct), ""])[codes]


def _share_of(tokens: Any, is_unknown: np.ndarray) -> pd.Series:
    totals = np.diff(tokens.indptr)
    return pd.Series(tokens @ is_unknown.astype(np.float32) / np.maximum(totals, 1), dtype=float)[totals > 0]
