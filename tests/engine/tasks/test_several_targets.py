from functools import partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import HuberRegressor, LogisticRegression, MultiTaskElasticNet, MultiTaskLasso
from sklearn.model_selection import cross_val_score
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from spotcheck.tasks.metric import Outcome, Prediction
from spotcheck.tasks.registry import TASKS
from tests.support import tables
from tests.support.commands import command, command_json
from tests.support.runs import by_name, splits_of
from tests.support.tables import inputs, saved


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def test_several_numbers_score_as_in_scikit_learn_overall_and_by_target(run_on):
    frame = tables.numbers()
    theirs = {
        "mtlasso-0.1": scaled(MultiTaskLasso(0.1)),
        "mten-0.1-0.5": scaled(MultiTaskElasticNet(0.1)),
        "cart": DecisionTreeRegressor(random_state=0),
        "huber": scaled(MultiOutputRegressor(HuberRegressor())),
    }
    run = run_on(frame, target="a,b", models=list(theirs))
    X, Y, cv, rows = inputs(frame), frame[["a", "b"]].to_numpy(), splits_of(run), by_name(run.leaderboard())
    for name, model in theirs.items():
        assert rows[name].scores == pytest.approx(cross_val_score(model, X, Y, cv=cv, scoring="r2"), abs=1e-4)
    errors = cross_val_score(theirs["cart"], X, Y, cv=cv, scoring="neg_root_mean_squared_error")
    assert rows["cart"].means["rmse"] == pytest.approx(-errors.mean())

    each = [
        metrics.r2_score(Y[b], theirs["cart"].fit(X[a], Y[a]).predict(X[b]), multioutput="raw_values")
        for a, b in cv
    ]
    assert list(rows["cart"].by_target.values()) == pytest.approx(np.mean(each, axis=0))
    shown = command_json("inspect", run.path, "--models", "cart", "--plot", "targets")["targets"]
    assert [target["scores"]["r2"] for target in shown] == pytest.approx(np.mean(each, axis=0))
    assert "R² by target: a 0." in command("show", run.path).stdout


def test_several_class_columns_are_multioutput_too(run_on):
    frame = tables.classes()
    run = run_on(frame, target="a,b", models="logistic,cart", metric="accuracy")
    X, Y, rows = inputs(frame), frame[["a", "b"]].to_numpy(str), by_name(run.leaderboard())
    theirs = {
        "logistic": scaled(MultiOutputClassifier(LogisticRegression())),
        "cart": DecisionTreeClassifier(random_state=0),
    }
    for name, model in theirs.items():
        right = [model.fit(X[a], Y[a]).predict(X[b]) == Y[b] for a, b in splits_of(run)]
        assert rows[name].scores == pytest.approx([fold.mean() for fold in right])
        assert rows[name].means["exact_match"] == pytest.approx(
            np.mean([f.all(axis=1).mean() for f in right])
        )
    assert command_json("show", run.path)["task"] == "multioutput"


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (tables.yes_no(), {"target": "a,b,c"}),
        (tables.tags(), {"target": "tags"}),
        (tables.tags(" | "), {"target": "tags"}),
        (tables.tags(", "), {"target": "tags", "task": "multilabel"}),
    ],
)
def test_yes_no_columns_and_tags_give_scikit_learns_scores(run_on, frame, options):
    run = run_on(frame, models="logistic", **options)
    model, Y = scaled(MultiOutputClassifier(LogisticRegression())), tables.flags()[1]
    theirs = cross_val_score(model, inputs(frame), Y, cv=splits_of(run), scoring="f1_micro")
    assert run.plan.task == "multilabel"
    assert run.leaderboard().winner.scores == pytest.approx(theirs)


def test_every_multilabel_metric_agrees_with_scikit_learn_under_weights():
    draw = np.random.default_rng(0)
    y_true, chances, weights = (
        draw.integers(2, size=(60, 4)),
        draw.random((60, 4)),
        draw.integers(3, size=(2, 60)),
    )
    called = (chances > 0.6).astype(int)
    outcome = Outcome(y_true, Prediction(called, chances), weights.astype(float))
    for metric in TASKS["multilabel"].metrics:
        name, _, average = metric.name.rpartition("_")
        if average in ("micro", "macro", "weighted", "samples"):
            theirs = partial(getattr(metrics, f"{name}_score"), average=average, zero_division=0)
        else:
            theirs = getattr(metrics, f"{metric.name}_score", metrics.hamming_loss)
        output = chances if metric.needs == "probabilities" else called
        expected = [theirs(y_true, output, sample_weight=row) for row in weights]
        assert metric.draws(outcome) == pytest.approx(expected), metric.name


def test_a_tag_that_one_row_has_fails_no_model(run_on):
    frame = tables.tags()
    frame.loc[0, "tags"] += ";rare"
    run = run_on(frame, target="tags", models="logistic,cart,knn-3")
    assert {row.status for row in run.leaderboard().rows} == {"done"}


def test_classes_whose_names_hold_a_separator_stay_classes(run_on):
    frame = tables.blobs().replace({"y": {"p": "Paris; France", "q": "Lyon; France", "r": "Bonn; Germany"}})
    assert run_on(frame, target="y", models="cart").plan.task == "multiclass"


def test_a_row_that_lacks_one_target_is_left_out_and_a_copy_of_any_is_set_aside(run_on):
    frame = tables.numbers().assign(copy=lambda frame: frame.b * 2)
    frame.loc[:4, "a"] = np.nan
    plan = run_on(frame, target="a,b", models="lr").plan
    assert plan.rows == 85
    assert "copy" not in plan.schema.features
    assert {"missing-target", "target-copy"} <= {finding.code for finding in plan.findings}


@pytest.mark.parametrize(
    ("make", "target"), [(tables.numbers, "a,b"), (tables.classes, "a,b"), (tables.tags, "tags")]
)
def test_a_second_file_is_the_holdout(run_on, tmp_path, make, target):
    run = run_on(make()[:70], target=target, models="knn-3", test=saved(make()[70:], tmp_path, "test.csv"))
    assert run.leaderboard().holdout.rows == len(make()) - 70
    assert 0.3 < run.leaderboard().holdout.score <= 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--target a,x0", "mix classes ('a') and numbers ('x0')"),
        ("--target a,b --task novelty", "takes one target"),
        ("--target a,b --task multilabel", "more than two classes"),
        ("--target a --task multioutput", "needs several targets"),
        ("--target a --task multilabel", "holds no such tags"),
        ("--target a,b --cv stratified", "there are several targets"),
        ("--target a,b --views select:2", "goes by one target"),
        ("--target x0 --models mtlasso", "is a multioutput regressor"),
    ],
)
def test_what_has_no_meaning_is_refused(inline_runner, tmp_path, words, message):
    result = command("run", saved(tables.classes(), tmp_path), *words.split())
    assert result.returncode == 2
    assert message in " ".join(result.stderr.split())
