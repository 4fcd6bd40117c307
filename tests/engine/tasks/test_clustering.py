import numpy as np
import pandas as pd
import pytest
from sklearn import cluster, metrics
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

from spotcheck.catalog.families import families_for
from spotcheck.tasks.clustering import silhouettes
from spotcheck.tasks.registry import TASKS
from tests.support import tables
from tests.support.commands import command, command_json
from tests.support.runs import by_name, splits_of
from tests.support.tables import inputs, saved


def test_three_clusters_win_on_three_blobs_and_every_family_runs(run_on):
    board = run_on(tables.blobs().drop(columns="y"), task="clustering", folds=2).leaderboard()
    assert board.winner.name == "kmeans-3"
    assert {row.status for row in board.rows} == {"done"}
    assert {row.family for row in board.rows} == {"baseline", *(f.name for f in families_for("clustering"))}
    assert (board.expected, board.metrics) == (None, ("silhouette",))
    assert not any(row.tied for row in board.rows)


def test_scores_are_scikit_learns_in_one_space_whatever_the_view(run_on):
    frame = tables.blobs().assign(x0=lambda frame: frame.x0 * 100)
    theirs = {
        "kmeans-4@mixed": cluster.KMeans(4, n_init=10, random_state=0),
        "kmeans-4@none": cluster.KMeans(4, n_init=10, random_state=0),
        "ward-2@mixed": cluster.AgglomerativeClustering(2),
        "gmm-4@none": GaussianMixture(4, random_state=0),
    }
    run = run_on(frame, task="clustering", target="y", models=list(theirs), folds=2)
    X, rows = inputs(frame), by_name(run.leaderboard())
    space, samples = StandardScaler().fit_transform(X), [train for train, _ in splits_of(run)]
    assert run.plan.schema.features == ("x0", "x1", "x2")
    for name, model in theirs.items():
        view = (lambda X: X) if name.endswith("none") else StandardScaler().fit_transform
        found = [(at, model.fit_predict(view(X[at]))) for at in samples]
        assert rows[name].scores == pytest.approx([metrics.silhouette_score(space[at], c) for at, c in found])
        for metric in TASKS["clustering"].metrics[1:]:
            score = getattr(metrics, f"{metric.name}_score")
            assert rows[name].means[metric.name] == pytest.approx(
                np.mean([score(frame.y[at], c) for at, c in found])
            )


def test_calling_most_rows_noise_scores_below_the_baseline():
    space = np.repeat([[0.0], [100.0], [50.0]], [24, 25, 51], axis=0)
    assert silhouettes(space, np.repeat([0, 1, -1], [24, 25, 51])).mean() == pytest.approx(0.49 - 0.51)


def test_cutting_off_one_far_row_is_no_clustering():
    space = np.append(np.random.default_rng(0).normal(size=99), 50)[:, None]
    with pytest.warns(UserWarning, match="score as one cluster"):
        assert silhouettes(space, np.repeat([0, 1], [99, 1])).mean() == 0


@pytest.mark.parametrize(("model", "rows"), [("kmeans-3", 120), ("ward-3", 120), ("ward-3", 400)])
def test_details_describe_the_clusters_and_save_every_row(run_on, tmp_path, monkeypatch, model, rows):
    monkeypatch.setattr("spotcheck.tasks.clustering.MAX_ROWS_COMPARED", 200)
    frame = tables.blobs(rows)
    run = run_on(frame, task="clustering", target="y", models=model, folds=2)
    shown = command_json("inspect", run.path, "--save-rows", tmp_path / "rows.csv")
    written = pd.read_csv(tmp_path / "rows.csv")
    assert metrics.adjusted_rand_score(frame.y, written.cluster) == 1
    assert list(written.x0) == list(frame.x0)
    assert shown["fitted_rows"] == min(rows, 200)
    for found in shown["clusters"]:
        own, trait = frame[written.cluster == int(found["name"])], found["traits"][0]
        assert (found["rows"], found["recurs"], found["commonest"]["share"]) == (len(own), 1, 1)
        assert trait["mean"] == pytest.approx(own[trait["name"]].mean())
    assert command_json("inspect", run.path, "--plot", "stability")["agreement"] == 1
    assert "component 1" in command("inspect", run.path, "--plot", "map").stdout


def test_clusters_of_pure_noise_are_called_doubtful(run_on):
    frame = tables.features(np.random.default_rng(0).normal(size=(150, 8)))
    run = run_on(frame, task="clustering", models="kmeans-5")
    assert "may form no real groups" in command("show", run.path).stdout
    assert "Unstable" in command("inspect", run.path, "--plot", "stability").stdout


def test_commands_without_a_meaning_say_so(run_on, tmp_path):
    run, data = run_on(tables.blobs(), task="clustering", models="ward-3"), tmp_path / "table.csv"
    for words, message in [
        (["stack", run.path], "Stacking is for"),
        (["tune", run.path, "--nested"], "does not apply to clustering"),
        (["inspect", run.path, "--plot", "roc"], "no meaning for this task"),
        (["show", run.path, "--metric", "ari"], "--target names"),
        (["predict", run.path, data, "--out", tmp_path / "out.csv"], "cannot place new ones"),
        (["run", data, "--task", "clustering", "--holdout", 0.2], "--holdout has no meaning"),
        (["run", data, "--task", "clustering", "--preset", "classic"], "has no clusterers"),
        (["run", data, "--task", "clustering", "--target", "x0"], "holds a quantity"),
        (["run", saved(tables.blobs(6), tmp_path, "few.csv"), "--task", "clustering"], "needs 10"),
    ]:
        result = command(*words)
        assert (result.returncode, message in " ".join(result.stderr.split())) == (2, True), result.stderr


def test_a_category_weighs_no_more_than_a_number(run_on):
    frame = tables.blobs()
    run = run_on(frame, task="clustering", models="kmeans-3", folds=2)
    space = np.hstack([StandardScaler().fit_transform(inputs(frame)), pd.get_dummies(frame.y)])
    theirs = [metrics.silhouette_score(space[at], frame.y[at]) for at, _ in splits_of(run)]
    assert run.leaderboard().winner.scores == pytest.approx(theirs)
