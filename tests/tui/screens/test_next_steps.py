import pytest

from tests.support.runs import finished_run
from tests.support.user import watching

pytestmark = pytest.mark.usefixtures("inline_runner")


async def test_enter_leaves_out_a_suspected_leak_and_shows_the_paired_difference():
    run = finished_run("sample:churn", models="bayes", folds=3, name="first")
    async with watching(run) as user:
        await user.until("What next? Leave out refund, about")
        await user.press("n")
        assert "It may leak the target" in user.prose and "--like first --drop refund" in user.prose
        await user.press("enter")
        await user.until("Against first")
        change = user.app.screen.leaderboard.winner.mean - run.leaderboard().winner.mean
        assert f"changes by {change:.3f}" in user.prose and "paired on 3 folds" in user.prose


async def test_a_large_screen_lists_each_step_with_its_reason_and_one_that_is_taken_goes(run):
    async with watching(run, (160, 50)) as user:
        await user.until("With 160 rows, the score is known only to within")
        assert "Only one family was tried" in user.line_with("Try the standard models")
        await user.press("n", "j", "enter")
        await user.until("rows training validation")
        await user.press("escape")
        await user.until("What next?")
        assert "See whether more rows" not in user.text
