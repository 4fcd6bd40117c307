"""Planning a run on a DataFrame, and reading what was planned."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from spotcheck.data.read import from_frame
from spotcheck.options import Options
from spotcheck.planning.planner import audit_table, make_plan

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


def pairs(rows):
    return [(split.train, split.test) for split in rows.splits]


def recall_score(frame, plan, rows):
    """The accuracy of a model that only remembers, on the plan's features and splits."""
    inputs = frame[list(plan.schema.features)].to_numpy(dtype=float)
    return cross_val_score(KNeighborsClassifier(1), inputs, rows.target, cv=pairs(rows)).mean()


def never_straddles(values, splits):
    values = np.asarray(values)
    return all(not set(values[split.train]) & set(values[split.test]) for split in splits)
