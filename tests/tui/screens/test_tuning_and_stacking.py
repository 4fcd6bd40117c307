import pytest

from spotcheck_tui.app import SpotcheckApp
from tests.support.driving import using
from tests.support.runs import finished_run
from tests.support.tables import made_up

pytestmark = pytest.mark.usefixtures("inline_runner")


async def until_on_the_board(user, run, origin):
    run.wait()
    user.app.screen_stack[1].read_board()
    await user.settle()
    assert origin in [line.row.origin for line in user.app.screen.table.matching]


async def test_tuning_and_stacking_by_keys(tmp_path):
    run = finished_run(made_up(tmp_path)[0], target="y", models="knn-7,cart", folds=3)
    async with using(SpotcheckApp(run=run)) as user:
        await user.press("T")
        assert "Nothing has been tuned" in user.text
        await user.press("t")
        assert "Tune cart" in user.text
        await user.press("v")
        await user.press("end", *"max_depth=3,0", "enter")
        assert "cart.max_depth=3,0" in user.line_with("Values")
        await user.press("enter")
        assert "cart.max_depth cannot be 0" in user.text
        await user.press("escape")
        assert "cart.max_depth=3,0" in user.line_with("Values")
        await user.press("v", "end", "backspace", "4", "enter", "enter")
        await until_on_the_board(user, run, "tuned")
        await user.press("K", "g")
        await until_on_the_board(user, run, "stacked")
        await user.press("T")
        assert "its best member" in user.text
        assert "grid search · 2 trials" in user.text
