from tests.support import tables
from tests.support.runs import finished_run
from tests.support.user import opened, watching


async def test_selected_columns_become_several_targets(tmp_path):
    async with opened(tables.saved(tables.numbers(), tmp_path)) as user:
        await user.press("G", "k", "space", "space", "y")
        assert user.options.target == ("a", "b")
        assert "This is multioutput regression" in user.text
        await user.press("enter")
        assert "R²" in user.line_with("Metric")


async def test_choosing_clustering_clears_the_target_and_y_gives_one_to_compare_with(tmp_path):
    async with opened(tables.saved(tables.blobs(), tmp_path), holdout=0.2) as user:
        await user.choose("change the task")
        await user.press(*"clustering", "enter")
        assert (user.options.target, user.options.holdout) == ((), None)
        assert "Find clusters" in user.text and "If a column holds known labels" in user.text
        await user.press("G", "y")
        assert (user.options.task, user.options.target) == ("clustering", ("y",))
        await user.press("y", "enter")
        assert user.options.target == ()
        assert "k-means" in user.text and "Holdout" not in user.text


async def test_a_clusterings_overview_has_its_clusters_and_their_map(tmp_path, inline_runner):
    run = finished_run(tables.saved(tables.blobs(), tmp_path), task="clustering", models="kmeans-3")
    async with watching(run) as user:
        await user.press("enter")
        await user.until("Cluster map")
        assert "cluster rows share" in user.prose
