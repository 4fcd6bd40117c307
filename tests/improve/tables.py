import numpy as np
import pandas as pd

from spotcheck.store.opening import open_file
from spotcheck.store.plans import read_rows
from spotcheck.store.results import read_entries, read_predictions


def made_up(folder, rows=120, has_classes=True, **more):
    """The file, its four features and its target."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, 4)).round(3)
    target = (inputs[:, 0] + inputs[:, 1] ** 2 + rng.normal(size=rows)).round(3)
    target = (target > 1).astype(int) if has_classes else target
    path = folder / "table.csv"
    pd.DataFrame(inputs, columns=list("abcd")).assign(y=target, **more).to_csv(path, index=False)
    return path, inputs, target


def stored(run):
    """The rows, the entries by name, and their predictions by name."""
    with open_file(run.path) as file:
        entries = {entry.name: entry for entry in read_entries(file)}
        return read_rows(file), entries, {name: read_predictions(file, e.id) for name, e in entries.items()}


def model(result, name):
    return next(row for row in result["models"] if row["name"] == name)
