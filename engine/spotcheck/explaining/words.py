"""The words of a text that move a prediction, found by taking them out of it or adding them to it.

This asks only for predictions, so it serves any model, whether that reads n-grams or embeddings.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import hadamard

from spotcheck.explaining.common_words import common_words
from spotcheck.explaining.grid import Grid, Point
from spotcheck.explaining.response import Response
from spotcheck.runtime.text.cache import sharing_texts
from spotcheck.runtime.text.ngrams import TOKEN, as_texts

SPLIT = re.compile(f"({TOKEN.pattern})")
MAX_WORDS_TRIED, MAX_WORDS_GIVEN = 127, 3  # of one text
MIN_TRIALS = 16
MIN_SHARE_OF_LARGEST = 0.25
WORDS_IN_A_GRID = 24
ROWS_AVERAGED = 20
ROWS_AT_ONCE = 100


def deciding_words(
    response: Response, inputs: pd.DataFrame, name: str, quantities: np.ndarray, effects: np.ndarray
) -> list[list[str]]:
    """Return for each row the words of the input `name` that most push its quantity the way of its effect."""
    found: list[list[str]] = []
    for first in range(0, len(inputs), ROWS_AT_ONCE):
        rows = inputs.iloc[first : first + ROWS_AT_ONCE]
        trials = [_half_texts(text) for text in as_texts(rows[name])]
        sizes, texts = [len(each.texts) for each in trials], [text for each in trials for text in each.texts]
        outputs = _with_texts(response, rows.iloc[np.repeat(np.arange(len(rows)), sizes)], name, texts)
        for at, (trial, table) in enumerate(
            zip(trials, np.split(outputs, np.cumsum(sizes)[:-1]), strict=True), first
        ):
            own = table[:, quantities[at]]
            pushes = np.sign(effects[at]) * (own - own[0]) @ trial.design
            least, largest = MIN_SHARE_OF_LARGEST * pushes.max(initial=0), np.argsort(-pushes, kind="stable")
            found.append([trial.words[n] for n in largest[:MAX_WORDS_GIVEN] if pushes[n] > least])
    return found


class _Trials(NamedTuple):
    words: list[str]
    design: np.ndarray  # texts x words: 1 where the word is kept, and -1 where it is left out
    texts: list[str]


def _half_texts(text: str) -> _Trials:
    """Return copies of a text that each lack about half of its words, in an orthogonal design.

    Leaving out a single word would often change nothing, since trees respond in steps and words back each
    other up.
    """
    words: dict[str, tuple[int, str]] = {}
    pieces: list[tuple[str, int]] = []  # each with its word's column of the design; column 0 is always kept
    for piece in SPLIT.split(text.replace("’", "'")):
        if piece[:1].isalnum() and len(words) < MAX_WORDS_TRIED:
            words.setdefault(piece.lower(), (len(words) + 1, piece))
        pieces.append((piece, words.get(piece.lower(), (0,))[0]))
    design = hadamard(max(MIN_TRIALS, 2 ** len(words).bit_length()))
    texts = [
        " ".join("".join(piece for piece, at in pieces if kept[at] > 0).split()) for kept in design.tolist()
    ]
    return _Trials([word for _, word in words.values()], design[:, 1 : len(words) + 1], texts)


def word_grid(cells: pd.Series, Y: np.ndarray) -> Grid:
    """Return a grid of no word, and of the common words that are most associated with a column of `Y`."""
    by_row = common_words(cells)
    by_row = by_row[np.array([word[0].isalnum() for word in by_row], bool)]
    by_word = pd.DataFrame((Y - Y.mean(axis=0))[by_row.index]).groupby(by_row.to_numpy())
    sizes = by_word.size()
    z = by_word.sum().div(np.sqrt(sizes), axis=0)
    z = pd.concat([z, -z], axis=1) if Y.shape[1] <= 2 else z
    in_turn = np.argsort(-z.to_numpy(), axis=0, kind="stable").ravel()
    words = ("", *z.index[pd.unique(in_turn)[:WORDS_IN_A_GRID]])
    points = [Point(cells.index.to_numpy()[:1], int(sizes.get(word, len(cells)))) for word in words]
    return Grid(points, [], words)


def word_effects(response: Response, inputs: pd.DataFrame, name: str, words: Sequence[str]) -> np.ndarray:
    """Return how much the mean of each quantity changes when each word is put before these rows' texts."""
    rows = inputs.iloc[:ROWS_AVERAGED]
    texts = [f"{word} {text}".strip() for word in words for text in as_texts(rows[name])]
    outputs = _with_texts(response, pd.concat([rows] * len(words)), name, texts)
    means = outputs.reshape(len(words), len(rows), -1).mean(axis=1)
    return means - means[0]


def _with_texts(response: Response, inputs: pd.DataFrame, name: str, texts: list[str]) -> np.ndarray:
    inputs = inputs.copy()
    inputs[name] = pd.Series(texts, inputs.index, object)
    with sharing_texts():
        return response(inputs)
