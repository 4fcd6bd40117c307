"""Made-up tables with words in them."""

import numpy as np
import pandas as pd

FILLER = [a + b + c for a in "bdgkmt" for b in ("al", "en", "or") for c in ("ix", "um", "ade")]


def reviews(rows=200, seed=0):
    """Each review holds one word that decides `y`, which is wrong in a twentieth of the rows."""
    random = np.random.default_rng(seed)
    is_good = random.random(rows) < 0.5
    deciding = np.where(
        is_good, random.choice(["superb", "lovely"], rows), random.choice(["awful", "broken"], rows)
    )
    texts = [" ".join(random.permutation([word, *random.choice(FILLER, 8)])) for word in deciding]
    y = np.where(is_good ^ (random.random(rows) < 0.05), "good", "bad")
    return pd.DataFrame({"review": texts, "size": random.normal(size=rows).round(2), "y": y})


def surnames(rows, random):
    return ["".join(random.choice(list("abcdefghilmnoprstu"), 7)).title() for _ in range(rows)]


def named_people(rows=300, seed=0, has_signal=True):
    random = np.random.default_rng(seed)
    titles = random.choice(["Mr", "Mrs"], rows)
    names = [f"{surname}, {title}. X" for surname, title in zip(surnames(rows, random), titles, strict=True)]
    y = (titles == "Mrs") ^ (random.random(rows) < (0.15 if has_signal else 0.5))
    return pd.DataFrame({"name": names, "age": random.uniform(1, 80, rows).round(1), "y": y.astype(int)})
