"""A real notebook, whose own classes and functions are fitted by real workers."""

import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.commands import command_json, refusal

DEFINITIONS = """
import numpy as np, spotcheck
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

class NearestMean(ClassifierMixin, BaseEstimator):
    def __init__(self, power=2):
        self.power = power

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict(self, X):
        return self.classes_[(np.abs(X[:, None] - self.means_) ** self.power).sum(axis=2).argmin(axis=1)]

def profit(estimator, X, y):
    return np.mean(np.where(estimator.predict(X) == y, 1, -5))

X, y = load_iris(return_X_y=True)
bayes = make_pipeline(FunctionTransformer(lambda X: X[:, 2:]), GaussianNB())
cv, models = ShuffleSplit(3, random_state=0), {"<b>mean</b>": NearestMean(), "bayes": bayes}
"""
CELLS = [
    DEFINITIONS,
    'run = spotcheck.compare(X, y, models=models, cv=cv, metric=profit, name="mine")\nrun',
    """
for name, estimator in models.items():
    assert np.allclose(run.board.scores[name], cross_val_score(estimator, X, y, cv=cv, scoring=profit))
run.export("mean.joblib", "<b>mean</b>")
run.export("bayes.joblib", "bayes")
assert NearestMean.fit.__globals__ is globals()
run.plot("roc", "bayes")
""",
]


def html_of(cell):
    return "".join(output.get("data", {}).get("text/html", "") for output in cell.outputs)


@pytest.mark.slow
def test_a_notebook_compares_its_own_class_and_the_run_opens_elsewhere_without_its_code(tmp_path):
    notebook, updates = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)]), []

    class Watching(NotebookClient):
        def process_message(self, message, cell, index):
            if message["msg_type"] == "update_display_data":
                updates.append(message["content"]["data"])
            return super().process_message(message, cell, index)

    Watching(notebook, timeout=100).execute()
    assert any("fits" in update["text/plain"] for update in updates)
    result, plot = map(html_of, notebook.cells[1:])
    assert "<table>" in result and "<svg" in result and "&lt;b&gt;mean" in result and "<b>" not in result
    assert "<polyline" in plot

    shown = command_json("show", "mine")
    assert shown["metric"] == "profit" and shown["state"] == "finished"
    assert "a run file never loads code" in refusal("export", "mine", "--out", "model.joblib")
    assert "a run file never loads code" in refusal("resume", "mine", "--add", "lda")
    loading = "import joblib; assert joblib.load('mean.joblib').predict([[5, 3.4, 1.5, 0.2]]) == [0]"
    again = """
run = spotcheck.open_run("mine", models=models, metric=profit)
assert len(run.tune("<b>mean</b>", param={"power": [1, 3]}).table) == 2
"""
    for script in (loading, DEFINITIONS + again):
        subprocess.run([sys.executable, "-c", script], check=True)
