import os
import stat
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.commands import command

pytestmark = pytest.mark.usefixtures("inline_runner")

PLUGIN = """
import warnings

import spotcheck
from sklearn.dummy import DummyClassifier


class Keeper(DummyClassifier):
    def fit(self, X, y):
        warnings.warn("I saw SECRET in a row")
        self.seen = X
        return super().fit(X, y)


class Quoter(DummyClassifier):
    def fit(self, X, y):
        raise ValueError("could not convert 'SECRET' to a number")


spotcheck.add_model("keeper", Keeper())
spotcheck.add_model("quoter", Quoter())
"""


@pytest.fixture(autouse=True)
def private_table():
    """Whatever only one row holds has SECRET in it, or the digits 7654."""
    random, rows = np.random.default_rng(0), 150
    frame = pd.DataFrame(
        {
            "email": [f"SECRET{n}@example.org" for n in range(rows)],
            "age": random.integers(20, 80, rows).astype(object),
            "income": random.normal(3000, 500, rows).round().astype(object),
            "doctor": random.choice(["Ann", "Cy"], rows).astype(object),
            "note": [
                f"came in with {random.choice(['a cough', 'a rash', 'a fever'])} SECRET{n}x"
                for n in range(rows)
            ],
            "site": ["SECRET site"] + [None] * (rows - 1),
            "day": pd.date_range("2020-01-01", periods=rows).strftime("%Y-%m-%d"),
        }
    )
    frame["cost"] = (frame.age * 3 + 40 * (frame.doctor == "Cy") + random.normal(0, 9, rows)).astype(float)
    frame["y"] = np.where(frame.cost > frame.cost.median(), "yes", "no")
    frame.loc[:2, "doctor"] = ["Dr SECRET", "Dr Sécret SECRET", "dr secret"]
    frame.loc[3:5, "income"] = ["ask SECRET", "<7654", "7654.321*"]
    frame.loc[0, "cost"] = 7654.3
    Path("private.csv").write_text(frame.to_csv(index=False) + "\nSource: SECRET\n", encoding="cp1252")
    Path("keeping.py").write_text(PLUGIN)
    previous = os.umask(0o022)
    yield
    os.umask(previous)
    sys.modules.pop("keeping", None)


def done(*words):
    result = command(*words)
    assert result.returncode == 0, result.stderr
    return " ".join((result.stdout + result.stderr).split())


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize(
    "choices",
    [
        "--target y --drop cost,day --models logistic,keeper,quoter --plugin keeping.py",
        "--target cost --drop y,day --models ridge",
        pytest.param("--target cost --drop y --horizon 3 --time day --models ridge", marks=pytest.mark.slow),
        pytest.param("--task clustering --drop day --models kmeans-3", marks=pytest.mark.slow),
    ],
)
def test_no_report_holds_a_cell(choices):
    assert "SECRET" in done("run", "private.csv", "--folds", "2", *choices.split())
    for suffix in ("json", "csv", "md", "html"):
        done("report", "last", "--out", f"r.{suffix}", *["--plugin", "keeping.py"] * ("plugin" in choices))
        text = Path(f"r.{suffix}").read_text(encoding="utf-8").lower()
        assert not [
            line for line in text.splitlines() if "secret" in line or "7,654" in line or " 7654" in line
        ]


def test_a_file_that_holds_rows_says_so_and_is_its_owners_alone():
    choices = "--target y --features age,doctor --folds 2 --models knn-7,logistic,keeper --plugin keeping.py"
    assert "holds a copy of the table" in done("run", "private.csv", *choices.split(), "--out", "r.spotcheck")
    assert mode("r.spotcheck") == 0o600
    for model, holds_rows in {"knn-7": True, "logistic": False, "keeper": True}.items():
        for name in ["m.joblib"] + ["m.skops"] * (model != "keeper"):
            words = ["--models", model, "--out", model + name, "--plugin", "keeping.py"]
            said = done("export", "r.spotcheck", *words)
            assert ("holds training rows" in said) == holds_rows
            assert mode(model + name) == (0o600 if holds_rows else 0o644)
    done("export", "r.spotcheck", "--models", "knn-7", "--out", "logisticm.skops", "--overwrite")
    assert mode("logisticm.skops") == 0o600
    assert "only you can read it" in done("inspect", "r.spotcheck", "--predictions", "p.csv")
    assert mode("p.csv") == 0o600
