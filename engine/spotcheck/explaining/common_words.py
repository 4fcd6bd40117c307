"""The words that enough different texts share for none of them to give a row away."""

import numpy as np
import pandas as pd

from spotcheck.explaining.grid import MIN_ROWS
from spotcheck.runtime.text.ngrams import as_texts, words_of

MAX_TEXTS_READ = 5_000


def common_words(cells: pd.Series) -> pd.Series:
    """Return each text's common words, without repeats, indexed by the text's position."""
    texts = pd.Series(as_texts(cells), dtype=object)
    by_text = [[word for word in dict.fromkeys(words_of(text)) if word[0].isalnum()] for text in texts]
    words = pd.Series(by_text, dtype=object).explode().dropna()
    sizes = words[~texts.duplicated().to_numpy()[words.index]].value_counts()
    return words[words.isin(sizes.index[sizes >= MIN_ROWS])]


def made_up_texts(cells: pd.Series, count: int, generator: np.random.Generator) -> list[str]:
    """Return texts of typical lengths, whose common words are each drawn from a random row."""
    cells = cells.iloc[:: len(cells) // MAX_TEXTS_READ + 1]
    words = common_words(cells)
    lengths = np.bincount(words.index.to_numpy(int), minlength=len(cells))
    typical = np.quantile(lengths, (np.arange(count) + 0.5) / count, method="nearest")
    return [" ".join(generator.choice(words.to_numpy(), length)) for length in generator.permutation(typical)]
