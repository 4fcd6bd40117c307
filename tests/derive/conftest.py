import numpy as np
import pandas as pd
import pytest

ROWS = 120


@pytest.fixture
def people(tmp_path, monkeypatch):
    """people.csv in the working folder. The title in `name`, which is no feature, tells most."""
    random = np.random.default_rng(0)
    titles = random.choice(["Mr", "Mrs", "Dr"], ROWS)
    frame = pd.DataFrame(
        {
            "name": [f"Name{row}, {title}. X" for row, title in enumerate(titles)],
            "age": np.where(np.arange(ROWS) % 15 == 0, np.nan, random.integers(5, 70, ROWS)),
            "kin": random.integers(0, 4, ROWS),
            "fare": random.gamma(2, 10, ROWS).round(2),
            "tag": [f"p{row % 30}-{row}" for row in range(ROWS)],
            "lived": np.where((titles == "Mrs") ^ (random.random(ROWS) < 0.05), "yes", "no"),
        }
    )
    monkeypatch.chdir(tmp_path)
    frame.to_csv("people.csv", index=False)
    return frame
