import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from spotcheck.catalog.plugins import load_plugins
from spotcheck.errors import SpotcheckError
from tests.support.commands import spotcheck, spotcheck_json

PLUGIN = """
from pathlib import Path
import spotcheck
from sklearn.linear_model import Ridge
from sklearn.preprocessing import SplineTransformer

Path(__file__).with_name("was-loaded").touch()
spotcheck.add_model("mine", Ridge(), params={"alpha": [2, 30]})
spotcheck.add_view("splines", SplineTransformer())
spotcheck.add_metric(
    "overshoot", lambda y, p: (p - y).clip(0).mean(), task="regression", greater_is_better=False
)
"""


@pytest.mark.slow
def test_a_plugins_model_view_and_metric_score_as_in_scikit_learn_and_opening_the_run_loads_nothing(tmp_path):
    plugin = tmp_path / "my_models.py"
    plugin.write_text(PLUGIN)
    choices = ["--models", "mine", "--views", "splines", "--metric", "overshoot", "--folds", 3]
    board = spotcheck_json("run", "sample:diabetes", "--plugin", plugin, *choices)
    (tmp_path / "was-loaded").unlink()

    expected = cross_val_score(
        make_pipeline(SplineTransformer(), Ridge(alpha=30)),
        *load_diabetes(return_X_y=True),
        cv=KFold(3, shuffle=True, random_state=0),
        scoring=lambda model, inputs, y: np.clip(model.predict(inputs) - y, 0, None).mean(),
    )
    assert {row["name"]: row["scores"] for row in board["models"]}["mine:alpha=30"] == pytest.approx(expected)
    assert spotcheck_json("show", "last") == board
    assert "overshoot (lower is better)" in spotcheck("show", "last").stdout
    assert not (tmp_path / "was-loaded").exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\n1 / 0", "line 2. ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("import spotcheck\nspotcheck.add_model('rf', None)", "'rf' is taken"),
        ("import spotcheck\nspotcheck.add_model('odd', 3)", "neither a scikit-learn classifier"),
    ],
)
def test_a_faulty_plugin_is_refused_with_the_cause(code, message, tmp_path):
    (tmp_path / "faulty.py").write_text(code)
    with pytest.raises(SpotcheckError, match=message):
        load_plugins([str(tmp_path / "faulty.py")])
