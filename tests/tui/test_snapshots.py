"""Each screen as text, beside its saved copy. UPDATE_SNAPSHOTS=1 saves new copies."""

import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from spotcheck.ranking import rank
from tests.support.runs import finished_run
from tests.support.tables import passengers
from tests.support.user import opened, watching

SAVED = Path(__file__).with_name("snapshots")
SIZES = pytest.mark.parametrize("size", [(80, 24), (160, 50)], ids=["80x24", "160x50"])


@pytest.fixture(autouse=True)
def steady_times(monkeypatch):
    row_of = rank._row

    def timed(entry, *rest):
        seconds = 0.002 * len(entry.name) ** 2
        return replace(row_of(entry, *rest), fit_seconds=seconds, predict_seconds=seconds / 10)

    monkeypatch.setattr(rank, "_row", timed)
    passengers(300).to_csv("train.csv", index=False)


def check(user, name):
    path = SAVED / "{}-{}x{}.txt".format(name, *user.app.size)
    text = re.sub(r"(in about|up to) \d+ (s|kB)", r"\1 N \2", user.text) + "\n"  # they vary by machine
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


@SIZES
async def test_the_screens_before_a_run(size):
    steps = {
        "data": ["tab"],
        "reading": ["shift+tab", "c"],
        "columns": ["enter"],
        "change-column": ["j", "c"],
        "histograms": ["escape", "p", "tab", "tab"],
        "models": ["escape", "enter"],
    }
    async with opened(None, size, workers=1) as user:
        for name, keys in steps.items():
            await user.press(*keys)
            check(user, name)


@SIZES
async def test_the_screens_after_a_run(size, inline_runner):
    run = finished_run("train.csv", target="Survived", models="lda,bayes,knn-5,knn-25", folds=5, no_race=True)
    async with watching(run, size) as user:
        for name, keys in {"results": [], "tune": ["t"], "help": ["escape", "?"]}.items():
            await user.press(*keys)
            check(user, name)
        await user.press("escape", "enter")
        await user.until("column importance")
        for name, keys in {
            "details": [],
            "roc": ["tab", "tab"],
            "confusion": ["p", *"conf", "enter"],
        }.items():
            await user.press(*keys)
            check(user, name)
