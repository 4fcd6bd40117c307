import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from sklearn.svm import OneClassSVM

from spotcheck.api.like import merge_options
from spotcheck.catalog.recipe import Recipe
from spotcheck.data.read import read_table
from spotcheck.fitting.fit import TrainSet
from spotcheck.options import Options
from spotcheck.planning.planner import make_plan
from spotcheck.resampling.resampling import Resampling, Rows
from spotcheck.resampling.splitters import Split
from tests.support import tables
from tests.support.commands import command, command_json
from tests.support.runs import by_name, splits_of
from tests.support.tables import inputs, saved


@pytest.mark.parametrize("classes", [2, 3])
def test_unlabelled_rows_train_only_the_models_that_can_use_them(run_on, classes):
    frame = tables.partly_labelled(classes)
    theirs = {
        "labelpropagation-9": LabelPropagation(gamma=3),
        "labelspreading-9": LabelSpreading(gamma=3),
        "selftraining-logistic": SelfTrainingClassifier(LogisticRegression()),
        "logistic": LogisticRegression(),
    }
    run = run_on(frame, target="y", task="semi-supervised", models=list(theirs), metric="log_loss")
    X, y, rows = inputs(frame), pd.factorize(frame.y, sort=True)[0], by_name(run.leaderboard())
    for name, model in theirs.items():
        losses = []
        for train, test in splits_of(run):
            assert (y[test] >= 0).all()
            train = train if name == "logistic" else np.union1d(train, np.flatnonzero(y < 0))
            chances = make_pipeline(StandardScaler(), model).fit(X[train], y[train]).predict_proba(X[test])
            losses.append(-np.log(chances[np.arange(len(test)), y[test]].clip(2.3e-16)).mean())
        assert rows[name].scores == pytest.approx(losses, rel=1e-3)
    board = command_json("show", run.path)
    assert (board["task"], board["rows"]) == ("semi-supervised", 60)
    assert "With the 90 unlabelled rows" in board["notes"][0]
    assert "missing-target" not in [finding["code"] for finding in board["findings"]]


def train_sets(frame, folder, **options):
    options = Options(saved(frame, folder), target=("y",), task="semi-supervised", folds=3, **options)
    _, plan, rows = make_plan(read_table(options), options)
    for split in rows.splits:
        positions = TrainSet.of(Recipe("labelspreading"), split, plan, rows).rows
        assert frame.y[positions].isna().any()
        yield frame.iloc[positions], frame.iloc[split.test]


def test_unlabelled_rows_of_a_tested_group_do_not_train(tmp_path):
    for learnt, tested in train_sets(
        tables.partly_labelled().assign(g=np.arange(150) // 10), tmp_path, group="g"
    ):
        assert not set(learnt.g) & set(tested.g)


def test_unlabelled_rows_from_the_future_do_not_train(tmp_path):
    frame = tables.partly_labelled().assign(day=pd.date_range("2020-01-01", periods=150))
    for learnt, tested in train_sets(frame, tmp_path, time="day"):
        assert learnt.day.max() < tested.day.min()


def test_rows_that_where_leaves_out_are_not_taken_for_unlabelled(tmp_path):
    for learnt, _ in train_sets(tables.partly_labelled(), tmp_path, where="x0 > 0"):
        assert learnt.x0.min() > 0


def test_detectors_learn_the_normal_rows_and_find_the_rare_class_whatever_its_name(run_on):
    frame = tables.with_outliers()
    theirs = {
        "ocsvm-0.1": make_pipeline(StandardScaler(), OneClassSVM(nu=0.1)),
        "iforest:n_estimators=10": IsolationForest(n_estimators=10, random_state=0),
        "lof-20": make_pipeline(StandardScaler(), LocalOutlierFactor(novelty=True)),
        "envelope": make_pipeline(StandardScaler(), EllipticEnvelope(random_state=0)),
    }
    run = run_on(frame, target="y", task="novelty", models=list(theirs))
    X, rare, rows = inputs(frame), (frame.y == "no").to_numpy(), by_name(run.leaderboard())
    for name, model in theirs.items():
        areas = [
            roc_auc_score(rare[b], -model.fit(X[a[~rare[a]]]).decision_function(X[b]))
            for a, b in splits_of(run)
        ]
        assert rows[name].scores == pytest.approx(areas)
    assert (run.plan.positive, rows["baseline"].mean) == ("no", 0.5)
    assert run.leaderboard().expected.low > 0.5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--target y --task semi-supervised", "blank target, and 'y' has none"),
        ("--target x0 --task semi-supervised", "holds a quantity"),
        ("--target y --task novelty", "needs two classes"),
        ("--task novelty", "Say which column"),
        ("--target y --models labelspreading", "is a semi-supervised classifier"),
        ("--target y --models iforest", "is a detector"),
    ],
)
def test_what_has_no_meaning_is_refused(inline_runner, tmp_path, words, message):
    result = command("run", saved(tables.blobs(), tmp_path), *words.split())
    assert result.returncode == 2
    assert message in " ".join(result.stderr.split())


def test_unlabelled_rows_of_a_locked_away_group_train_nothing():
    target, groups = np.array([0, 1, -1] * 4), np.repeat(np.arange(4), 3)
    split = Split(train=np.array([0, 1, 3, 4]), test=np.array([6, 7]))  # the last group is the holdout
    resampling = Resampling(grouped=True, group_ids=groups)
    rows = Rows(target, resampling, (split,), unlabelled=np.flatnonzero(target < 0))
    assert rows.with_unlabelled(split).tolist() == [0, 1, 2, 3, 4, 5]


def test_a_run_like_one_with_a_holdout_can_switch_to_clustering():
    like = merge_options(Options(target=("y",), holdout=0.2, folds=3), Options(task="clustering"))
    assert (like.holdout, like.folds) == (None, 3)
