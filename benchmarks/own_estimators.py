"""`compare` with your own estimators, beside a loop over `cross_val_score` on one core and on all.

python -m benchmarks.own_estimators
"""

import os
import tempfile
import time

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import spotcheck

SHAPES = ((1_000, 20), (20_000, 20), (500, 2_000))
MODELS = {
    "linear": LogisticRegression(),
    "forest": RandomForestClassifier(50, random_state=0),
    "booster": HistGradientBoostingClassifier(max_iter=20, random_state=0),
}


def main() -> None:
    for rows, columns in SHAPES:
        X, y = make_classification(rows, columns, n_informative=10, random_state=0)
        times = [time.perf_counter()]
        for jobs in (None, -1):
            scores = {name: cross_val_score(model, X, y, n_jobs=jobs) for name, model in MODELS.items()}
            times.append(time.perf_counter())
        board = spotcheck.compare(X, y, models=MODELS, cv=5, metric="accuracy").board
        one, every, ours = np.diff([*times, time.perf_counter()])
        gap = max(np.abs(board.scores[name] - scores[name]).max() for name in MODELS)
        print(f"{rows:,} x {columns:,}: loop {one:.1f} s, n_jobs=-1 {every:.1f} s, compare {ours:.1f} s")
        print(f"  The scores differ by at most {gap:.1g}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["SPOTCHECK_HOME"] = home
        main()
