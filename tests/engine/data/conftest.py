import numpy as np
import pandas as pd
import pytest

from spotcheck.data.read import read_table
from spotcheck.options import Options


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return save


@pytest.fixture
def read(save):
    return lambda content, name="table.csv", **options: read_table(Options(save(content, name), **options))


@pytest.fixture
def cells():
    """A frame as plain lists, with None for gaps."""
    return lambda frame: {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "city": random.choice(["Oslo", "New York", "Köln"], 30),
            "amount": random.integers(-90_000, 2_500_000, 30) / 100,
            "joined": pd.date_range("2024-01-05", periods=30, freq="9D", unit="us"),
            "rate": random.integers(1, 999, 30) / 1000,
            "visits": random.integers(0, 9, 30),
            "label": random.choice(["yes", "no"], 30),
        }
    )
