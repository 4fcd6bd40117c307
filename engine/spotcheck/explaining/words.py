"""The words of a text that move a prediction, found by taking them out of it or adding them to it.

This asks only for predictions, so it serves any model, whether that reads n-grams or embeddings.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from spotcheck.explaining.common_words import common_words
from spotcheck.explaining.grid import Grid, Point
from spotcheck.explaining.response import Response
from spotcheck.runtime.text.cache import sharing_texts
from spotcheck.runtime.text.ngrams import TOKEN, as_texts

MAX_WORDS_TRIED, MAX_WORDS_GIVEN = 100, 3  # of one text
MIN_SHARE_OF_LARGEST = 0.25
WORDS_IN_A_GRID = 24
ROWS_AVERAGED = 20
TEXTS_AT_ONCE = 5_000


def deciding_words(
    response: Response, inputs: pd.DataFrame, name: str, quantities: np.ndarray, effects: np.ndarray
) -> list[list[str]]:
    """Return for each row the words of the input `name` that most push its quantity the way of its effect."""
    found: list[list[str]] = []
    for first in range(0, len(inputs), step := TEXTS_AT_ONCE // MAX_WORDS_TRIED):
        rows = inputs.iloc[first : first + step]
        variants = [_without_each_word(text) for text in as_texts(rows[name])]
        sizes = [len(each) for each in variants]
        texts = [text for each in variants for text in each.values()]
        outputs = _with_texts(response, rows.iloc[np.repeat(np.arange(len(rows)), sizes)], name, texts)
        for at, (each, table) in enumerate(
            zip(variants, np.split(outputs, np.cumsum(sizes)[:-1]), strict=True), first
        ):
            pushes = np.sign(effects[at]) * (table[0, quantities[at]] - table[1:, quantities[at]])
            largest, words = np.argsort(-pushes, kind="stable")[:MAX_WORDS_GIVEN], list(each)[1:]
            found.append(
                [words[n] for n in largest if pushes[n] > MIN_SHARE_OF_LARGEST * max(pushes.max(), 0)]
            )
    return found


def _without_each_word(text: str) -> dict[str, str]:
    """Return the whole text under an empty key, and then under each word the text without it."""
    spans: dict[str, list[tuple[int, int]]] = {}
    for match in TOKEN.finditer(text.replace("’", "'")):
        if match[0][0].isalnum() and (match[0].lower() in spans or len(spans) < MAX_WORDS_TRIED):
            spans.setdefault(match[0].lower(), []).append(match.span())
    variants = {"": text}
    for places in spans.values():
        ends = [0, *(end for place in places for end in place), len(text)]
        rest = " ".join(text[start:stop] for start, stop in zip(ends[::2], ends[1::2], strict=True))
        variants[text[slice(*places[0])]] = " ".join(rest.split())
    return variants


def word_grid(cells: pd.Series, Y: np.ndarray) -> Grid:
    """Return a grid of no word, and of the common words that are most associated with a column of `Y`."""
    by_row = common_words(cells)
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
