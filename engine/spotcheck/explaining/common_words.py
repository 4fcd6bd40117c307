"""The words that enough different texts share for none of them to give a row away."""

import numpy as np
import pandas as pd

from spotcheck.explaining.grid import MIN_ROWS

MAX_TEXTS_READ = 5_000
MIN_SHARE_TO_SAVE = 0.05  # of the texts; a rarer word may be the name of someone who has several rows
PADDING = 10


def common_words(cells: pd.Series, min_share: float = 0.0) -> pd.Series:
    """Return each text's common words and signs, without repeats, indexed by the text's position."""
    from spotcheck.runtime.text.ngrams import words_of

    texts = cells.fillna("").astype(object).reset_index(drop=True)
    words = (
        pd.Series([list(dict.fromkeys(words_of(text))) for text in texts], dtype=object).explode().dropna()
    )
    is_first = ~texts.duplicated().to_numpy()
    sizes = words[is_first[words.index]].value_counts()
    return words[words.isin(sizes.index[sizes >= max(MIN_ROWS, min_share * is_first.sum())])]


def typical_texts(cells: pd.Series, count: int, generator: np.random.Generator) -> list[str]:
    """Return some texts with only their commonest words, shuffled, and padded to about their own length."""
    cells = cells.iloc[:: len(cells) // MAX_TEXTS_READ + 1]
    words, lengths = (
        common_words(cells, MIN_SHARE_TO_SAVE),
        np.array([len(text) for text in cells.fillna("")]),
    )
    rows = np.argsort(lengths, kind="stable")[((np.arange(count) + 0.5) * len(cells) / count).astype(int)]
    return [
        " ".join(generator.permutation(words[words.index == row].to_numpy())).ljust(
            PADDING * round(lengths[row] / PADDING)
        )
        for row in generator.permutation(rows)
    ]
