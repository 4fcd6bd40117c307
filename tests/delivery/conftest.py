import pytest

from tests.delivery.tables import people
from tests.support import finished_run


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(inline_runner):
    """A finished run on train.csv, with new.csv beside it."""
    people().to_csv("train.csv", index=False)
    people(25, seed=1, first=500).drop(columns="fate").to_csv("new.csv", index=False)
    return finished_run("train.csv", target="fate", models="logistic", folds=2, name="mine")
