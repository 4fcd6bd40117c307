import pytest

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
        stack = next(row for row in run.board().ranked if row.origin == "stacked")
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
        await user.choose("stack")
        await user.press("enter")
        await user.until("for its best base model")
        assert {"tuned", "stacked"} <= {row.origin for row in run.board().ranked}
        await user.choose("tuning results")
        assert "than its best base model" in user.text and "2 trials of a grid search" in user.text
