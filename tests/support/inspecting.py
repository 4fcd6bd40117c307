"""Small runs, and scikit-learn's own fits on their folds."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spotcheck.analysis.plot_data import PlotRequest
from spotcheck.api.extra_fits import ExtraFits
from spotcheck.api.inspection import FitsNeeded, Inspection
from spotcheck.store.opening import open_file
from spotcheck.store.plans import read_rows
from tests.support.runs import finished_run

FEATURES = ["a", "b", "c", "noise"]


def table(rows=160, classes=2):
    inputs, codes = make_classification(
        rows, 4, n_informative=3, n_redundant=0, n_classes=classes, n_clusters_per_class=1,
        flip_y=0.15, shuffle=False, random_state=3,
    )  # fmt: skip
    frame = pd.DataFrame(inputs.round(4), columns=FEATURES)
    frame["y"] = np.array(["no", "yes", "zed"])[codes]
    frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    frame.insert(0, "id", [f"P{number:04}" for number in range(rows)])
    frame["region"] = np.resize(["north", "south", "east"], rows)
    return frame


def run_of(folder, frame, **options):
    frame.to_csv(folder / "table.csv", index=False)
    usual = {"target": "y", "models": "logistic-1.0", "folds": 4, "repeats": 1, "features": FEATURES}
    chosen = {name: value for name, value in (usual | options).items() if value is not None}
    return finished_run(str(folder / "table.csv"), **chosen)


def rows_of(run):
    with open_file(run.path) as file:
        return read_rows(file)


def folds(run):
    return [(split.train, split.test) for split in rows_of(run).splits]


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression())


def numbers(run, plot, *models, **settings):
    inspection, question = Inspection(run), PlotRequest(plot, models, **settings)
    try:
        return inspection.answer(question).numbers
    except FitsNeeded as needed:
        ExtraFits(run, needed.wanted).wait()
        run.wait()
        return inspection.answer(question).numbers
