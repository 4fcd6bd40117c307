import pandas as pd
import pytest

from spotcheck.store.opening import open_file
from spotcheck_tui.app import SpotcheckApp
from tests.support.driving import using
from tests.support.inspecting import numbers, run_of

pytestmark = pytest.mark.usefixtures("inline_runner")


async def until(user, words):
    for _ in range(600):
        if words in user.text:
            return
        await user.pilot.pause(0.1)
    raise AssertionError(f"{words!r} never came:\n{user.text}")


async def test_a_cell_leads_to_its_rows_and_a_file_that_is_replaced_only_if_asked(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = tmp_path / "logistic-1.0-rows.csv"
    saved.write_text("mine")
    expected = numbers(run, "confusion", cell=("yes", "no"))["listed"]
    async with using(SpotcheckApp(run=run)) as user:
        await user.press("enter")
        assert "standardize" in user.line_with("Preparation")
        await user.press("tab", "down", "left")
        assert f"{expected['count']} rows" in user.line_with("of yes predicted as no")
        await user.press("enter")
        assert expected["rows"][0][1] in user.lines[2]
        await user.press("s", "enter", "enter")
        assert saved.read_text() == "mine"
        await user.press("s", "enter", "y")
        assert len(pd.read_csv(saved)) == expected["count"]


async def test_the_threshold_moves_and_is_kept_and_new_fits_wait_for_enter(run):
    async with using(SpotcheckApp(run=run)) as user:
        await user.press("enter")
        await user.press("p", *"thr", "enter")
        await user.press("left", "left")
        assert "is 0.46 or more" in user.text
        await user.press("K")
        assert "(kept)" in user.text
        with open_file(run.path) as file:
            assert file.get("threshold:logistic-1.0") == {"value": 0.46, "on": "probabilities"}
        await user.press("p", *"imp", "enter")
        assert "Enter starts them" in user.text and len(run.steps()) == 1
        await user.press("enter")
        await until(user, "coefficient")


async def test_marked_models_are_compared_and_reported(tmp_path, frame, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = run_of(tmp_path, frame, models="logistic-1.0,bayes", holdout=0.2, name="pair", folds=2)
    async with using(SpotcheckApp(run=run)) as user:
        await user.press("v")
        assert "Unbeaten" in user.text
        await user.press("escape", "space", "g", "j", "space", "v")
        assert "first ahead by" in user.text
        await user.press("tab", "H", "enter")
        assert "Mean curves" in user.text and run.board().holdout.looks == 1
        await user.press("escape", "W", "enter")
    page = (tmp_path / "pair-report.html").read_text(encoding="utf-8")
    assert "Model bayes" in page and "Model logistic" in page
