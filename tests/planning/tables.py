"""Made-up tables, and a plain scikit-learn model to score a plan's splits with."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from spotcheck.data.read import from_frame
from spotcheck.options import Options
from spotcheck.planning.audit import audit_table
from spotcheck.planning.planner import make_plan

ALARMS = {"identifier", "copied-rows", "repeated-subjects", "time-order", "target-copy", "suspect-leak"}


def dataset(frame, name="table.csv"):
    frame = pd.DataFrame(frame).reset_index(drop=True)
    text = [column for column in frame if frame[column].dtype.kind not in "fiubM"]
    frame = frame.astype(dict.fromkeys(text, "str")).astype(dict.fromkeys(text, "category"))
    return replace(
        from_frame(frame.astype(dict.fromkeys(frame.select_dtypes("bool"), float)), Options()), name=name
    )


def choices(**options):
    return Options(**{"target": ("y",), "models": ("knn",)} | options)


def planned(frame, **options):
    return make_plan(dataset(frame), choices(**options))[1:]


def studied(frame, **options):
    return audit_table(dataset(frame), choices(**options))


def found(result):
    return {finding.code: finding for finding in result.findings}


def alarms(result):
    return {code: finding.columns for code, finding in found(result).items() if code in ALARMS}


def noise(rows, seed=0, columns=4, classes=2):
    """Random features, and a target that has nothing to do with them; numeric when `classes` is 0."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)), columns=[f"f{at}" for at in range(columns)])
    return frame.assign(y=rng.permutation(rows) % classes if classes else rng.normal(size=rows))


def shuffled(frame, seed=0):
    return frame.sample(frac=1, random_state=seed).reset_index(drop=True)


def copied(rows=300, times=3, seed=0, **settings):
    return shuffled(pd.concat([noise(rows, seed, **settings)] * times), seed)


def patients(name="patient_id", count=40, visits=10, seed=0, as_text=False, classes=2):
    rng = np.random.default_rng(seed + 100)
    keys = rng.permutation(count) + 100
    frame = noise(count, seed, classes=classes).assign(
        **{name: [f"K{key}" for key in keys] if as_text else keys}
    )
    frame = frame.loc[frame.index.repeat(visits)].reset_index(drop=True)
    frame.iloc[:, :4] += rng.normal(scale=0.05, size=(len(frame), 4))
    return shuffled(frame, seed)


def daily(rows=300, seed=0):
    frame = noise(rows, seed, classes=0)
    return frame.assign(date=pd.date_range("2021-03-01", periods=rows), y=frame["y"].cumsum())


def snapshots(customers=40, months=12, seed=0):
    return noise(customers * months, seed).assign(
        month=np.repeat(pd.date_range("2023-01-01", periods=months, freq="MS"), customers),
        customer_id=np.tile(np.arange(customers), months),
    )


def pairs(rows):
    return [(split.train, split.test) for split in rows.splits]


def recall_score(frame, plan, rows):
    """The accuracy of a model that only remembers, on the plan's features and splits."""
    inputs = frame[list(plan.schema.features)].to_numpy(dtype=float)
    return cross_val_score(KNeighborsClassifier(1), inputs, rows.target, cv=pairs(rows)).mean()


def never_straddles(values, splits):
    values = np.asarray(values)
    return all(not set(values[split.train]) & set(values[split.test]) for split in splits)
