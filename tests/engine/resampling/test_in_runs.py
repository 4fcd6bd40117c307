"""The rule of a run's folds reaches its holdout, its nested search, its models and its exports."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import spotcheck
from tests.support.commands import command_json, run_script, succeeds
from tests.support.plans import planned
from tests.support.runs import by_name, finished_run


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch, inline_runner):
    monkeypatch.chdir(tmp_path)


def subjects(count=300, size=6):
    random = np.random.default_rng(0)
    subject = np.repeat(np.arange(count), size)
    frame = pd.DataFrame(random.normal(size=(len(subject), 2)).round(3), columns=["a", "b"])
    y = frame.a + random.normal(size=count)[subject] + 0.3 * random.normal(size=len(subject))
    return frame.assign(subject=subject, ward=[f"w{n}" for n in subject], y=y.round(3))


def test_a_category_with_one_level_for_each_subject_costs_next_to_nothing():
    frame = subjects()
    frame["b"] = frame.groupby("subject").b.transform("first")  # the encoder could take this one's part
    frame.assign(y=frame.y - frame.a + frame.b).to_csv("t.csv", index=False)
    choices = {"target": "y", "group": "subject", "models": "lr,hgb-0.1-40", "metric": "r2", "folds": 3}
    with_it, without = (
        by_name(finished_run("t.csv", **choices, **{how: "ward"}).leaderboard()) for how in ("keep", "drop")
    )
    assert without["lr"].mean > 0.3
    for name in ("lr", "hgb-0.1-40"):
        assert with_it[name].mean == pytest.approx(without[name].mean, abs=0.04)


def test_the_holdout_takes_whole_values_of_the_fold_column_but_never_minus_one():
    frame = subjects(11).drop(columns="ward").assign(subject=lambda frame: frame.subject - 1)
    for seed in range(5):
        plan, rows = planned(frame, fold_column="subject", holdout=0.2, seed=seed)
        held_out = set(frame.subject[rows.holdout.test])
        assert len(held_out) == 2 and held_out.isdisjoint(frame.subject[rows.holdout.train])
        assert plan.scheme.folds == 8 and -1 not in held_out


def test_a_nested_search_keeps_the_values_of_the_fold_column_whole(monkeypatch):
    from spotcheck.fitting import jobs

    frame, splits, fit = subjects(4, 10).drop(columns="ward"), [], jobs.fit
    frame.to_csv("t.csv", index=False)
    run = finished_run("t.csv", target="y", fold_column="subject", models="knn-3")
    monkeypatch.setattr(
        jobs, "fit", lambda recipes, split, *rest: splits.append(split) or fit(recipes, split, *rest)
    )
    [search] = command_json("tune", run.path, "--vary", "knn.n_neighbors=1,3", "--nested")["searches"]
    nested = [split for split in splits if hasattr(split, "train")]
    assert search["nested"]["inner"] == 3 and len(nested) == 4 * (3 + 1)
    assert all(set(frame.subject[split.train]).isdisjoint(frame.subject[split.test]) for split in nested)


def test_an_unshuffled_holdout_is_the_end_of_the_file():
    frame = subjects(10).drop(columns="ward").assign(subject=lambda frame: -frame.subject)
    for rule in ({"group": "none"}, {"group": "subject", "folds": 4}):
        assert planned(frame, holdout=0.2, no_shuffle=True, **rule)[1].holdout.test.tolist() == [
            *range(48, 60)
        ]
    drawn = planned(frame, holdout=0.2, no_shuffle=True, shuffle_holdout=True, group="none")[1].holdout.test
    assert drawn.min() < 48


@pytest.mark.parametrize("rule", ["group", "time", "fold_column", "derived", "copies"])
@pytest.mark.slow
def test_every_export_fits_anew_on_the_runs_own_inner_splits(rule):
    frame = subjects(8, 10).sample(frac=1, random_state=0)
    frame = frame.assign(ward=np.random.default_rng(1).choice(list("pqrst"), len(frame)))
    choices = {rule: "subject"} | ({} if rule == "fold_column" else {"folds": 2})
    if rule == "derived":
        choices = {"derive": "pair=floor(subject / 2)", "group": "pair", "drop": "subject", "folds": 2}
    if rule == "copies":
        frame, choices = pd.concat([frame.drop(columns="subject")] * 2), {"folds": 2}
    frame.to_csv("t.csv", index=False)
    run = finished_run("t.csv", target="y", models="lassocv@target", **choices)
    assert run.plan.dependent_rows
    for words in (
        ["predict", "last", "t.csv", "--out", "run.csv"],
        *(["export", "last", "--out", n] for n in ("m.py", "m.joblib")),
    ):
        succeeds(*words, "--models", "lassocv")
    run_script("m.py", "t.csv", "script.csv")
    expected = pd.read_csv("run.csv").y.tolist()
    assert pd.read_csv("script.csv").y.tolist() == pytest.approx(expected)
    if rule in ("group", "fold_column", "copies"):
        assert clone(joblib.load("m.joblib")).fit(frame).predict(frame).tolist() == pytest.approx(expected)


def test_a_model_is_fitted_anew_without_its_group_column_but_says_so():
    frame = subjects(10).drop(columns="ward")
    frame.to_csv("t.csv", index=False)
    finished_run("t.csv", target="y", group="subject", models="lassocv", folds=2)
    with pytest.warns(UserWarning, match="inner splits cannot follow 'subject'"):
        model = clone(spotcheck.open_run().model()).fit(frame[["a", "b"]][:40], frame.y[:40])
    assert model.score(frame, frame.y) > 0.2


def test_clusters_are_scaled_on_the_rows_that_where_keeps():
    random = np.random.default_rng(0)
    kept = pd.DataFrame({"a": random.normal(size=60) + 6 * (np.arange(60) % 2), "b": random.normal(size=60)})
    kept.to_csv("kept.csv", index=False)
    pd.concat([kept, kept.assign(a=kept.a * 500 + 9000)]).to_csv("all.csv", index=False)
    choices = {"task": "clustering", "models": "kmeans-2", "folds": 2}
    alone, filtered = finished_run("kept.csv", **choices), finished_run("all.csv", where="a < 100", **choices)
    assert filtered.leaderboard().winner.scores == pytest.approx(alone.leaderboard().winner.scores)
