import asyncio
import threading

import pandas as pd
import pytest

from spotcheck.store.opening import open_file
from tests.support.inline import InlinePool
from tests.support.inspecting import numbers, run_of
from tests.support.user import watching

pytestmark = pytest.mark.usefixtures("inline_runner")


async def test_the_overview_has_a_few_metrics_the_mistakes_the_columns_that_matter_and_the_typed_name(run):
    async with watching(run) as user:
        await user.press("enter")
        await user.until("column importance")
        assert "Name: logistic-1.0" in user.line_with("Logistic regression is the only model")
        assert f"{run.leaderboard().winner.means['recall']:.3f}" in user.line_with("recall")
        assert "jaccard" not in user.text.lower()
        (right, wrong), _ = numbers(run, "confusion")["matrix"]
        assert f"no {right} {wrong}" in user.prose
        first = numbers(run, "importance")["columns"][0]
        assert f"{first['column']} {first['importance']:.3f}" in user.prose


async def test_plots_are_grouped_by_their_question_and_tab_reaches_every_one(run):
    async with watching(run, (120, 36)) as user:
        await user.press("enter")
        side = [line[:24].strip(" ›") for line in user.lines]
        assert side[side.index("Where does it fail?") + 1 :][:3] == [
            "Confusion matrix",
            "Worst rows",
            "Score by group",
        ]
        for plot in user.app.screen.plots:
            assert f"› {plot.title}" in user.text
            assert plot.how_to_read[:40] in user.prose or plot.spec
            await user.press("tab")


async def test_a_cell_leads_to_its_rows_and_a_file_that_is_replaced_only_if_asked(run, tmp_path):
    saved = tmp_path / "mine.csv"
    saved.write_text("mine")
    expected = numbers(run, "confusion", cell=("yes", "no"))["listed"]
    async with watching(run) as user:
        await user.press("enter", "p", *"conf", "enter", "down", "left")
        assert f"{expected['count']} rows" in user.line_with("of yes predicted as no")
        await user.press("enter")
        assert expected["rows"][0][1] in user.lines[2]
        await user.press("e", "j", "enter")
        await user.answer("mine.csv")
        await user.press("g", "enter", "enter")
        assert saved.read_text() == "mine"
        await user.press("enter", "j", "enter")
        assert len(pd.read_csv(saved)) == expected["count"]


async def test_the_threshold_moves_and_is_kept_and_new_fits_wait_for_enter(run):
    async with watching(run) as user:
        await user.press("enter")
        await user.until("column importance")
        await user.press("p", *"thr", "enter", "left", "left")
        assert "is 0.46 or more" in user.text
        await user.press("enter")
        assert "(kept)" in user.text
        with open_file(run.path) as file:
            assert file.get("threshold:logistic-1.0") == {"value": 0.46, "on": "probabilities"}
        await user.press("x")
        assert "is 0.5 or more" in user.text
        steps = len(run.steps())
        await user.press("tab")
        assert "Press Enter to make them" in user.text and len(run.steps()) == steps
        await user.press("enter")
        await user.until("rows training validation")


async def test_the_score_is_split_by_several_columns_until_one_is_chosen(run, frame):
    async with watching(run, size=(160, 50)) as user:
        await user.press("enter", "p", *"by group", "enter")
        assert all(f"{name} rows accuracy" in user.prose for name in ("a", "noise"))
        await user.press("c", *"region", "enter")
        assert "region rows" in user.prose and "noise rows" not in user.prose


async def test_c_changes_the_column_that_splits_the_score(run, frame):
    async with watching(run) as user:
        await user.press("enter", "p", *"by group", "enter", "c", *"region", "enter")
        assert all(f"{region} {rows}" in user.prose for region, rows in frame.region.value_counts().items())


async def test_selected_models_are_compared_and_reported_and_the_test_set_is_used_only_if_asked(
    tmp_path, frame
):
    run = run_of(tmp_path, frame, models="logistic-1.0,bayes", holdout=0.2, name="pair", folds=2)
    async with watching(run) as user:
        await user.press("p", "tab")
        assert "No model is both better and faster" in user.text
        await user.press("escape", "g", "space", "space", "v")
        assert "first ahead by" in user.text
        await user.press("p", *"roc", "enter")
        await user.choose("test set")
        await user.press("enter")
        assert "mean curves" in user.text and run.leaderboard().holdout.looks == 1
        await user.press("escape")
        await user.choose("report")
        await user.press("enter")
    page = (tmp_path / "pair-report.html").read_text(encoding="utf-8")
    assert ">Naive Bayes</h2>" in page and ">Logistic regression</h2>" in page


async def test_quitting_does_not_ask_about_the_fits_that_an_overview_started_unasked(run, monkeypatch):
    started, release, submit = threading.Event(), threading.Event(), InlinePool.submit

    def held(*arguments):
        started.set()
        release.wait(30)
        return submit(*arguments)

    monkeypatch.setattr(InlinePool, "submit", held)
    async with watching(run) as user:
        await user.press("enter")
        await asyncio.to_thread(started.wait, 30)
        assert run.leaderboard().state == "running"
        user.send("q")
        async with asyncio.timeout(20):
            while user.app.is_running and user.app.return_code is None:
                await asyncio.sleep(0.01)
        release.set()
    assert user.app.return_code == 0


async def test_t_tunes_the_model_and_leads_on_to_the_leaderboard(run):
    async with watching(run) as user:
        await user.press("enter")
        await user.until("column importance")
        await user.press("t", "j", "enter", *"C=0.01,10", "enter")
        assert "logistic.C=0.01,10" in user.line_with("Search space")
        await user.press("g", "enter")
        await user.until("Tuned Logistic regression scores")
        await user.press("enter")
        await user.until("accuracy by fold")
        assert "tuned" in {row.origin for row in run.wait().ranked}


async def test_enter_on_a_listed_row_gives_its_reasons_and_escape_comes_back(run):
    row, key, *_ = numbers(run, "mistakes")["listed"]["rows"][1]
    async with watching(run) as user:
        await user.press("enter", "p", *"worst", "enter", "enter", "j")
        assert key in user.line_with("› ")
        await user.press("enter")
        await user.until(f"Row {row} (id {key})")
        first = numbers(run, "reasons", row=row)["reasons"][0]
        assert f"{first['column']} {first['value']} {first['effect']:+.3f}" in user.prose
        await user.press("escape")
        assert key in user.line_with("› ")


async def test_c_explains_another_row_and_enter_opens_it_to_be_changed(run):
    async with watching(run) as user:
        await user.press("enter", "p", *"reasons", "enter", "c")
        await user.answer("3")
        await user.until("Row 3 (id")
        await user.press("enter")
        await user.until("What if › Row 3")


async def test_the_overview_says_the_effects_in_words_and_c_draws_one_columns(run):
    async with watching(run) as user:
        await user.press("enter")
        await user.until("the chance of y")
        assert numbers(run, "effect")["effects"][0]["in_words"] in user.prose
        await user.press("p", *"effects", "enter", "c", *"noise", "enter")
        assert "→ noise" in user.text and "range of the folds" in user.text and "deciles" in user.text
