import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spotcheck.api.improve import TuneRequest, tune
from spotcheck.api.improvements import read_improvements
from spotcheck.catalog.family import Range
from spotcheck.catalog.recipe import Recipe, Search
from spotcheck.catalog.space import as_grid, size_of
from spotcheck.steps.proposals import batches
from tests.support.commands import command, command_json, succeeds, wait_until
from tests.support.inline import InlinePool
from tests.support.runs import finished_run, model, stored
from tests.support.tables import made_up

NEIGHBOURS = ("--vary", "knn.n_neighbors=1,5,15")


def neighbour_search(estimator, folds, **settings):
    pipeline = make_pipeline(StandardScaler(), estimator)
    return GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__n_neighbors": [1, 5, 15]}, cv=folds, **settings)


@pytest.mark.parametrize("outer", [3, 4])
def test_a_grid_and_its_nesting_agree_with_scikit_learn(tmp_path, outer):
    path, inputs, target = made_up(tmp_path)
    run = finished_run(path, target="y", models="knn-3", folds=3)
    result = command_json("tune", run.path, *NEIGHBOURS, "--nested", "--outer", outer, "--inner", 3)
    search = neighbour_search(KNeighborsClassifier(), StratifiedKFold(3, shuffle=True, random_state=0))
    [found] = result["searches"]
    assert [t["mean"] for t in found["trials"]] == pytest.approx(
        search.fit(inputs, target).cv_results_["mean_test_score"]
    )
    assert model(result, found["best"]["name"])["origin"] == "tuned"
    expected = cross_val_score(
        search, inputs, target, cv=StratifiedKFold(outer, shuffle=True, random_state=0)
    )
    assert found["nested"]["scores"] == pytest.approx(expected)
    # Only the board's own folds can be ranked on it.
    on_board = [row["scores"] for row in result["models"] if row["origin"] == "nested"]
    assert on_board == ([pytest.approx(expected)] if outer == 3 else [])


@pytest.mark.filterwarnings("ignore:Scoring failed", "ignore:One or more")  # 15 neighbours fail early in time
@pytest.mark.parametrize("rule", ["group", "time"])
def test_nested_folds_follow_groups_and_time(tmp_path, rule):
    column = np.arange(120) // (6 if rule == "group" else 1)
    path, inputs, target = made_up(tmp_path, has_classes=False, by=column)
    run = finished_run(path, target="y", models="knn-3", folds=3, features="a,b,c,d", **{rule: "by"})
    [found] = command_json("tune", run.path, *NEIGHBOURS, "--outer", 4, "--inner", 3)["searches"]

    def folds(count):
        return GroupKFold(count, shuffle=True, random_state=0) if rule == "group" else TimeSeriesSplit(count)

    scoring, groups = "neg_root_mean_squared_error", {"groups": column} if rule == "group" else {}
    search = neighbour_search(KNeighborsRegressor(), folds(3), scoring=scoring)
    expected = cross_val_score(search, inputs, target, cv=folds(4), scoring=scoring, params=groups, **groups)
    assert found["nested"]["scores"] == pytest.approx(-expected)


def test_locked_away_rows_change_no_choice(tmp_path):
    path, _, target = made_up(tmp_path, has_classes=False)

    def choices():
        run = finished_run(path, target="y", models="knn-3,ridge-1.0", folds=3, holdout=0.25)
        searches = command_json("tune", run.path, *NEIGHBOURS, "--outer", 2, "--inner", 2)["searches"]
        result = command_json("stack", run.path)
        return (
            stored(run)[0].holdout.test,
            (searches, result["stacks"], result["expected"]),
            result["holdout"],
        )

    locked, before, holdout = choices()
    target[locked] += 50
    pd.read_csv(path).assign(y=target).to_csv(path, index=False)
    _, after, spoilt = choices()
    assert after == before
    assert spoilt["score"] > 10 * holdout["score"]
    assert holdout["looks"] == 3


def test_tpe_is_the_same_on_more_workers_and_after_a_stop(tmp_path, monkeypatch):
    path = made_up(tmp_path)[0]

    def trials(stops):
        run = finished_run(path, target="y", models="svmr-1.0", folds=3)
        tune(run, TuneRequest(trials=16))
        if stops:
            wait_until(lambda: len(stored(run)[1]) > 4)
            run.stop()
            if run.wait().state == "stopped":
                run.resume()
        assert run.wait().state == "finished"
        return read_improvements(run).searches[0].trials

    alone = trials(stops=False)
    monkeypatch.setattr(InlinePool, "capacity", 3)
    assert trials(stops=True) == alone
    assert len({trial.name for trial in alone}) == 16


def test_tpe_homes_in_on_the_best_value():
    search = Search("m", Recipe("ridge"), {"x": Range(0.0, 1.0), "z": Range(0.0, 1.0)}, "tpe", 48)
    tried = [s["x"] for batch in batches(search, 0, lambda s: -abs(s["x"] - 0.8)) for s in batch]
    assert np.median(np.abs(np.array(tried[24:]) - 0.8)) < 0.15  # at random it is 0.3


def test_a_grid_over_ranges_keeps_to_the_trials():
    assert 15 < size_of(as_grid({name: Range(0.1, 10.0, log=True) for name in "abc"}, 30)) <= 30


def test_a_view_is_tuned_and_two_parameters_give_a_heatmap(tmp_path):
    run = finished_run(made_up(tmp_path)[0], target="y", models="knn-3", views="standardize+pca:2", folds=3)
    printed = command("tune", run.path, *NEIGHBOURS, "--vary", "pca.components=1,4").stdout
    trials = read_improvements(run).searches[0].trials
    row = next(line for line in printed.splitlines() if line.split()[:1] == ["15"])
    assert all(f"{t.mean:.3f}" in row for t in trials if t.params["n_neighbors"] == 15)
    assert {stored(run)[1][t.name].recipe.view for t in trials} == {"standardize+pca:1", "standardize+pca:4"}
    assert row in command("tune", run.path, "--show").stdout


def test_a_best_setting_that_was_on_the_board_is_marked_too(tmp_path):
    run = finished_run(made_up(tmp_path)[0], target="y", models="knn-15", folds=3)
    result = command_json("tune", run.path, "--vary", "knn.n_neighbors=15,500")
    assert [(row["name"], row["origin"]) for row in result["models"]] == [
        ("knn-15", "tuned"),
        ("baseline", None),
    ]
    assert "n_neighbors" in result["searches"][0]["trials"][1]["reason"]


def test_a_budget_ends_the_search_and_keeps_its_best(tmp_path):
    run = finished_run(made_up(tmp_path)[0], target="y", models="svmr-1.0", folds=3)
    result = command_json("tune", run.path, "--search", "random", "--budget", 0.1)
    assert not result["searches"][0]["complete"]
    assert result["state"] == "finished"
    assert not any(entry.is_open for entry in stored(run)[1].values())


def test_a_wrong_request_is_refused_before_any_fit(tmp_path):
    run = finished_run(made_up(tmp_path)[0], target="y", models="knn-3,cart", folds=3)
    for words, message in [
        ("tune --vary knn.neighbors=3", "Did you mean 'n_neighbors'"),
        ("tune --vary pca.components=2", "no model being tuned has pca"),
        ("tune --models baseline", "no hyperparameters to tune"),
        ("tune --search bayes", "No search 'bayes'"),
        ("tune --search grid --trials 2 --vary knn.n_neighbors=1..9", "has 9 combinations"),
        ("stack --models cart", "at least two"),
        ("stack --models cart,baseline", "is a baseline"),
        ("stack --with xgb --param xgb.max_depth=2,3", "one value"),
        ("stack --with vote --param rounds=3", "No hyperparameter 'rounds'"),
    ]:
        name, *options = words.split()
        result = command(name, run.path, *options)
        assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert len(run.steps()) == 1
    result = command("tune", run.path, *NEIGHBOURS, "--inner", 500)
    assert (result.returncode, "--inner" in result.stdout) == (1, True)


def test_only_the_best_third_of_the_trials_go_beyond_the_first_fold_unless_racing_is_off(tmp_path):
    path = made_up(tmp_path, rows=900, has_classes=False)[0]

    def trials(**options):
        run = finished_run(path, target="y", models="knn-5", folds=3, **options)
        succeeds("tune", run.path, "--search", "random", "--trials", 9, "--vary", "knn.n_neighbors=1..200")
        return [entry for entry in run.all_entries().values() if entry.step > 1]

    whole, raced = trials(no_race=True), trials()
    best = sorted(whole, key=lambda entry: entry.summary.scores["rmse"][0])[:3]
    assert {entry.name for entry in raced if entry.status == "done"} == {entry.name for entry in best}
    assert [entry.status for entry in whole] == ["done"] * 9
    assert sorted(entry.summary.folds_done for entry in raced) == [1] * 6 + [3] * 3
