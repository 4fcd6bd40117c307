"""Hashed counts of the words, word pairs and character n-grams of texts, and their TF-IDF weights.

Only the distinct words are hashed and cut into n-grams, which is many times faster than doing so for each
text. A run of digits is never cut, so a serial number shares no feature with its neighbours.
"""

import re
from collections.abc import Iterable
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import sparse

from spotcheck.runtime.parsing.labels import UNSPACED

NGRAMS = "ngrams"
# The columns of words and word pairs come first, then those of character n-grams, then those of whole texts.
WORD_HASHES, CHARACTER_HASHES, TEXT_HASHES = 2**21, 2**19, 2**20
FIRST_CHARACTERS, FIRST_TEXT = WORD_HASHES, WORD_HASHES + CHARACTER_HASHES
NGRAM_SIZES = (3, 4)
MAX_WORD_LENGTH = 40
MIN_ROWS = 2  # that must share a feature for it to be kept
MAX_DISTINCT_SHARE = 0.9  # below this, texts repeat as categories do, and even a single one is kept
CHARACTERS_AT_ONCE = 2_000_000
# Each letter of a script without spaces is a word. `\w` lacks the vowel signs of Indian scripts.
LETTERS = rf"(?:[^\W\d_{UNSPACED}]+|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])+"
TOKEN = re.compile(rf"{LETTERS}(?:'{LETTERS})?|\d+|[^\s_]")


def as_texts(cells: Any) -> np.ndarray:
    """Return a column's cells as an array of strings, in which a missing one is empty."""
    return pd.Series(np.asarray(cells, object).ravel(), dtype=object).fillna("").to_numpy()


def words_of(text: str) -> list[str]:
    """Split a text into lower-case words, numbers and single signs."""
    return TOKEN.findall(text.lower().replace("’", "'"))


def count_ngrams(texts: np.ndarray) -> sparse.csr_array:
    """Return a row for each text, with 1 plus the logarithm of each hashed feature's count."""
    ends = np.cumsum([len(text) for text in texts]) // CHARACTERS_AT_ONCE
    batches = np.split(texts, np.flatnonzero(np.diff(ends)) + 1)
    return sparse.vstack([_count(batch) for batch in batches], format="csr")


def _count(texts: np.ndarray) -> sparse.csr_array:
    by_text = [words_of(text) for text in texts]
    rows = np.repeat(np.arange(len(texts)), np.array([len(words) for words in by_text], int))
    codes, words = pd.factorize(np.array(list(chain.from_iterable(by_text)), object))
    hashes, is_pair = _hashed(words)[codes], rows[1:] == rows[:-1]
    features = np.append(hashes, (hashes[:-1] * 1_000_003 + hashes[1:])[is_pair])
    of_words = _matrix(np.append(rows, rows[1:][is_pair]), features, len(texts), WORD_HASHES)
    ngrams = [_character_ngrams(word) for word in words]
    of_word = np.repeat(np.arange(len(words)), np.array([len(each) for each in ngrams], int))
    in_words = _matrix(of_word, _hashed(chain.from_iterable(ngrams)), len(words), CHARACTER_HASHES)
    of_characters = _matrix(rows, codes, len(texts), len(words)) @ in_words
    of_texts = _matrix(np.arange(len(texts)), _hashed(map(str.lower, texts)), len(texts), TEXT_HASHES)
    counts = sparse.hstack([of_words, of_characters, of_texts], format="csr")
    counts.sort_indices()
    counts.data = 1 + np.log(counts.data)
    return counts


def _character_ngrams(word: str) -> list[str]:
    padded = "" if word[0].isdigit() else f" {word[:MAX_WORD_LENGTH]} "
    return [padded[at : at + size] for size in NGRAM_SIZES for at in range(len(padded) - size + 1)]


def _hashed(strings: Iterable[str]) -> np.ndarray:
    return np.fromiter((crc32(text.encode(errors="replace")) for text in strings), np.int64)


def _matrix(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> sparse.csr_array:
    cells = (
        np.ones(len(rows), np.float32),
        (rows.astype(np.int32), (columns % max(width, 1)).astype(np.int32)),
    )
    return sparse.csr_array(cells, (height, width))


def select_features(counts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns to keep of the training rows' counts, and their inverse document frequencies."""
    columns, rows_with = _column_counts(counts)
    is_text = columns >= FIRST_TEXT
    has_repeats = is_text.sum() < MAX_DISTINCT_SHARE * counts.shape[0]
    is_kept = (rows_with >= MIN_ROWS) | (is_text & has_repeats)
    is_kept[0] |= not is_kept.any()  # since no model takes a matrix without columns
    idf = 1 + np.log((1 + counts.shape[0]) / (1 + rows_with[is_kept]))
    return columns[is_kept].astype(np.int32), idf.astype(np.float32)


def _column_counts(counts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    if counts.nnz < WORD_HASHES / 10:
        return np.unique(counts.indices, return_counts=True)
    rows_with = np.bincount(counts.indices)
    return np.flatnonzero(rows_with), rows_with[rows_with > 0]


def tf_idf(counts: sparse.csr_array, columns: np.ndarray, idf: np.ndarray) -> sparse.csr_array:
    """Weight these columns, and scale a row's words, character n-grams and whole text each to length 1."""
    X = counts[:, columns]
    X.data *= idf[X.indices]
    part = np.repeat(np.arange(0, 3 * X.shape[0], 3, dtype=np.int32), np.diff(X.indptr))
    for first in np.searchsorted(columns, [FIRST_CHARACTERS, FIRST_TEXT]):
        part += X.indices >= first
    X.data /= np.sqrt(np.bincount(part, np.square(X.data))).astype(np.float32)[part]
    return X
