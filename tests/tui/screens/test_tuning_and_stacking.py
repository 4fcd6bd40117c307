from dataclasses import replace

import pytest

from spotcheck.api.monitor import Monitor
from spotcheck_tui.forms.steps import AddForm
from tests.support.commands import refusal, succeeds
from tests.support.runs import finished_run
from tests.support.tables import made_up
from tests.support.user import watching

pytestmark = pytest.mark.usefixtures("inline_runner")


async def test_stacking_every_row_leaves_the_baseline_out(tmp_path):
    run = finished_run(made_up(tmp_path)[0], target="y", models="knn-7,cart", folds=3)
    async with watching(run) as user:
        await user.press("*")
        await user.choose("stack")
        await user.press("enter")
        await user.until("for its best base model")
        stack = next(row for row in run.leaderboard().ranked if row.origin == "stacked")
        assert set(stack.params["members"]) <= {"knn-7", "cart"}


async def test_tuning_and_stacking_by_keys(tmp_path):
    run = finished_run(made_up(tmp_path)[0], target="y", models="knn-7,cart", folds=3)
    async with watching(run, (80, 40)) as user:
        await user.choose("tuning results")
        assert "Nothing has been tuned" in user.text
        await user.press("escape", "t")
        assert "Tune Decision tree" in user.text
        await user.press("j", "enter", *"cart.max_depth=3,0", "enter")
        assert "cart.max_depth cannot be 0" in user.text
        await user.press("backspace", "4", "enter")
        assert "cart.max_depth=3,4" in user.line_with("Search space")
        await user.press("g", "enter")
        await user.until("Tuned Decision tree scores")
        await user.press("escape")
        await user.choose("stack")
        assert "from Decision tree, Nearest neighbours" in user.prose
        await user.press("enter")
        await user.until("for its best base model")
        assert {"tuned", "stacked"} <= {row.origin for row in run.leaderboard().ranked}
        await user.choose("tuning results")
        assert "than its best base model" in user.text and "2 trials of a grid search" in user.text


async def test_tuning_that_is_started_in_details_reports_its_outcome(tmp_path):
    run = finished_run(made_up(tmp_path)[0], target="y", models="cart", folds=2)
    async with watching(run, (80, 40)) as user:
        await user.press("j")  # the baseline wins, so it has the cursor
        await user.press(
            "enter", "t", "j", "enter", *"max_depth=1..9", "enter", "j", "j", "enter", "2", "enter"
        )
        assert "random" in user.line_with("Method")
        await user.press("g", "enter")
        await user.until("Tuned Decision tree scores")


def test_a_trial_takes_other_preprocessing_and_a_run_takes_no_preset_best(tmp_path):
    run = finished_run(made_up(tmp_path)[0], target="y", models="xgb-0.1-5-0.8-2", folds=2)
    succeeds("tune", "last", "--trials", 2)
    trial = next(row for row in run.leaderboard().ranked if "-trial-" in row.name)
    form = AddForm(run, trial)
    form.request = replace(form.request, views=("pca:2",))
    form.submit(Monitor())
    assert [row.params for row in run.wait().ranked if row.view == "pca:2"] == [trial.params]
    assert "is for a new run" in refusal("resume", "last", "--preset", "best")
