import pytest

from tests.support import tables
from tests.support.user import opened


@pytest.fixture(autouse=True)
def no_runner_ahead_of_need(monkeypatch):
    monkeypatch.setattr("spotcheck_tui.screens.columns.warm_up", lambda: None)


async def test_marked_columns_become_several_targets(tmp_path):
    async with opened(tables.saved(tables.numbers(), tmp_path)) as user:
        await user.press("G", "k", "space", "space", "t")
        assert user.options.target == ("a", "b")
        assert "multioutput" in user.line_with("Task")
        await user.press("enter")
        assert "multioutput · r2" in user.text


async def test_choosing_clustering_clears_the_target_and_t_gives_one_to_compare_with(tmp_path):
    async with opened(tables.saved(tables.blobs(), tmp_path), holdout=0.2) as user:
        await user.press("T", *"clustering", "enter")
        assert (user.options.target, user.options.holdout) == ((), None)
        assert "groups of similar rows" in user.text
        await user.press("G", "t")
        assert (user.options.task, user.options.target) == ("clustering", ("y",))
        await user.press("t", "enter")
        assert user.options.target == ()
        assert "kmeans" in user.text
        assert "holdout" not in user.text
