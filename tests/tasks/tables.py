"""Small tables for each task, and ways to read a run's own splits."""

import numpy as np
import pandas as pd
from sklearn import datasets

from spotcheck.store.opening import open_file
from spotcheck.store.plans import read_rows


def features(X):
    return pd.DataFrame(X.round(4)).add_prefix("x")


def numbers():
    X, Y = datasets.make_regression(90, 4, n_targets=2, noise=20, random_state=0)
    return features(X).assign(a=Y[:, 0].round(3), b=(Y[:, 1] * 1000).round(3))


def flags():
    X, Y = datasets.make_multilabel_classification(120, 6, n_classes=3, allow_unlabeled=False, random_state=0)
    return features(X + np.random.default_rng(0).random(X.shape)), Y


def yes_no():
    X, Y = flags()
    return X.assign(a=np.where(Y[:, 0], "yes", "no"), b=Y[:, 1], c=Y[:, 2])


def tags(separator=";"):
    X, Y = flags()
    return X.assign(tags=[separator.join(np.array(["a", "b", "c"])[row == 1]) for row in Y])


def classes():
    X, Y = flags()
    return X.assign(
        a=np.array(["blue", "green", "red"])[Y[:, 0] + Y[:, 1]], b=np.where(Y[:, 2], "up", "down")
    )


def partly_labelled(centres=3):
    X, y = datasets.make_blobs(150, 3, centers=centres, cluster_std=3, random_state=0)
    return features(X).assign(y=pd.Series(np.array(["p", "q", "r"])[y]).where(np.arange(150) % 5 < 2))


def with_outliers():
    draw = np.random.default_rng(0)
    X = np.vstack([draw.normal(size=(130, 3)), draw.normal(size=(20, 3)) * 3])
    return features(X).assign(y=["yes"] * 130 + ["no"] * 20)


def blobs(rows=120):
    X, y = datasets.make_blobs(rows, centers=[[0, 0, 0], [12, 0, 12], [0, 12, 12]], random_state=0)
    return features(X).assign(y=np.array(["p", "q", "r"])[y])


def saved(frame, folder, name="table.csv"):
    frame.to_csv(folder / name, index=False)
    return str(folder / name)


def inputs(frame):
    return frame.filter(regex=r"^x\d").to_numpy()


def splits_of(run):
    with open_file(run.path) as file:
        return [(split.train, split.test) for split in read_rows(file).splits]
