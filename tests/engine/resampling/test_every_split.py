"""No split of any kind separates a group or trains on the future."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import ensemble, linear_model, model_selection
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from spotcheck.catalog.build import build
from spotcheck.catalog.choose import choose_candidates
from spotcheck.catalog.recipe import Recipe
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.resampling.resampling import Resampling, Rows
from spotcheck.runtime.estimators import calibration, ensembles, fitting
from spotcheck.runtime.estimators.base import TrainingData
from spotcheck.runtime.inner_folds import InnerFolds
from tests.support.problems import describe, fit_pipeline

KINDS = {
    "group": ("group", "shuffle", "single", "leave-p-groups-out"),
    "time": ("time", "single"),
    "time and group": ("time", "single"),
    "fold column": ("column",),
}


@st.composite
def resamplings(draw):
    rule, rows = draw(st.sampled_from(list(KINDS))), draw(st.integers(40, 120))
    random = np.random.default_rng(seed := draw(st.integers(0, 1000)))
    ids = random.integers(draw(st.integers(6, 15)), size=rows)
    has_time = rule.startswith("time")
    return Resampling(
        draw(st.sampled_from(KINDS[rule])),
        seed,
        shuffle=draw(st.booleans()),
        gap=draw(st.integers(0, 1)) * has_time,
        time="day" if has_time else None,
        time_index=random.integers(draw(st.integers(12, 60)), size=rows) if has_time else None,
        grouped=rule.endswith("group"),
        group_ids=ids if rule.endswith("group") else None,
        fold_ids=ids - draw(st.integers(0, 1)) if rule == "fold column" else None,
        strata=random.integers(2, size=rows) if draw(st.booleans()) else None,
    ), random.integers(2, size=rows)


def assert_sound(resampling, train, test, gap=0):
    assert len(test) and not set(train) & set(test)
    for ids in (resampling.group_ids, resampling.fold_ids):
        assert ids is None or set(ids[train]) & set(ids[test]) <= {-1}
    if resampling.time and len(train):
        assert resampling.time_index[train].max() + gap < resampling.time_index[test].min()


@given(resamplings())
def test_folds_holdouts_nested_folds_inner_folds_and_cross_fits_all_keep_the_rule(drawn):
    resampling, y = drawn
    try:
        holdout = resampling.holdout(resampling.in_order(np.arange(len(y))), 0.2)
        folds = resampling.splits(holdout.train, 1 if resampling.kind == "single" else 2)
        nested = resampling.nested_splits(folds[-1].train, 2)
    except SpotcheckError:
        assume(False)
    for split in (holdout, *folds, *nested, resampling.shortened(folds[-1], 5)):
        assert_sound(resampling, split.train, split.test, resampling.gap)

    train, inner = holdout.train, resampling.inner_folds(holdout.train)
    partition = list(inner.partition(y[train], 5))
    assert sorted(np.concatenate([test for _, test in partition])) == list(range(len(train)))
    for learnt, tested in (*partition, *inner.splits(y[train], 5)):
        assert_sound(resampling, train[learnt], train[tested])

    rows = Rows(y, resampling, tuple(folds), units=resampling.bootstrap_units(folds, len(y)))
    among_tested = resampling.inner_folds(rows.tested)
    # One group, or one time, cannot be kept apart from itself.
    possible = replace(
        resampling,
        time=resampling.time if among_tested.time_index is not None else None,
        **dict.fromkeys(("group_ids", "fold_ids") if among_tested.group_ids is None else ()),
    )
    for by_fold in (True, False):
        for split in rows.cross_fit(by_fold):
            assert_sound(possible, rows.tested[split.train], rows.tested[split.test])


SPLITTING = {
    "binary": "lda@target sigmoid(svml) isotonic(logisticcv:Cs=2) ridgecv:alphas=1x10 lda@rfecv "
    "ovr(sigmoid(bayes)) hgb-0.1-3:early_stopping=True stack-xgb stack-vote",
    "multiclass": "lda@target sigmoid(svml) logisticcv:Cs=2 stack-xgb",
    "regression": "lr@target lassocv larscv ompcv ridgecv:alphas=1x10 lr@l1 stack-xgb",
}
STOPPING = (
    "mlp-4:early_stopping=True:max_iter=2 sgd:early_stopping=True gbm:n_iter_no_change=2:n_estimators=3"
)


def table(task, rule, rows=90):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(rows, 6)), columns=list("abcdef"))
    X["shop"] = pd.Series(random.choice(list("pqrs"), rows), dtype=object)
    y = X.a.to_numpy() + random.normal(size=rows)
    y = y if task == "regression" else np.digitize(y, [0] if task == "binary" else [-0.6, 0.6])
    groups, times = random.integers(15, size=rows), np.arange(rows) // 2
    folds = InnerFolds(groups if "group" in rule else None, times if "time" in rule else None)
    problem = replace(describe(X, task), dependent_rows=bool(rule))
    return X, y, folds.take(np.arange(rows)), problem


def recipe_for(name, problem):
    if not name.startswith("stack"):
        return choose_candidates(Options(models=(name,)), problem)[-1].recipe
    members = tuple(recipe_for(each, problem) for each in ("ridgecv:alphas=1x10", "knn-3@target"))
    params = {"with": name.removeprefix("stack-"), "weights": [0.5, 0.5], "top": {"n_estimators": 2}}
    return Recipe("stack", params, members=members)


@pytest.fixture
def no_default_splits(monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("scikit-learn cut the rows by itself")

    monkeypatch.setattr(model_selection.BaseCrossValidator, "split", refuse)
    monkeypatch.setattr(model_selection._split.BaseShuffleSplit, "split", refuse)
    monkeypatch.setattr(linear_model._ridge._RidgeGCV, "fit", refuse)


@pytest.mark.parametrize("rule", ["group", "time", "time and group"])
@pytest.mark.parametrize(("task", "name"), [(task, n) for task in SPLITTING for n in SPLITTING[task].split()])
@pytest.mark.slow
def test_a_model_splits_its_rows_only_as_it_is_told(task, name, rule, no_default_splits, monkeypatch):
    X, y, folds, problem = table(task, rule)
    for module in (fitting, calibration, ensembles):
        monkeypatch.setattr(module, "INNER_FOLDS", 2)
    monkeypatch.setattr(fitting, "ENCODER_TIME_FOLDS", 3)
    unfitted = build(recipe_for(name, problem), problem)

    fitted = fit_pipeline(clone(unfitted), X, y, folds)

    assert np.isfinite(fitted.predict(X)).all()
    if rule == "time" and task != "multiclass":  # the splits of the first fit must not linger
        rest = X[10:], y[10:], folds.take(np.arange(10, 90))
        again, fresh = (fit_pipeline(each, *rest).predict(X) for each in (clone(fitted), unfitted))
        assert np.array_equal(again, fresh)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", STOPPING.split())
def test_a_model_that_would_draw_its_own_validation_rows_does_not_stop_early(name, no_default_splits):
    X, y, folds, problem = table("regression", "group")
    with pytest.warns(UserWarning, match="does not stop early"):
        fit_pipeline(build(recipe_for(name, problem), problem), X, y, folds)


def test_a_large_network_stops_early_only_on_independent_rows():
    problem = replace(table("binary", "")[3], rows=100_000)
    stops = [
        build(Recipe("mlp"), replace(problem, **rule))["model"].early_stopping
        for rule in ({}, {"dependent_rows": True})
    ]
    assert stops == [True, False]


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("name", ["sigmoid(svml)", "isotonic(bayes)", "stack-xgb"])
def test_calibration_and_stacks_are_scikit_learns_on_the_same_grouped_folds(task, name):
    X, y, folds, problem = table(task, "group")
    recipe = recipe_for(name, problem)
    if recipe.members:
        recipe = replace(recipe, members=(recipe_for("svml", problem), recipe_for("bayes", problem)))
    (_, prepare), (_, model) = build(recipe, problem).steps
    kind = ensemble.StackingClassifier if recipe.members else partial(CalibratedClassifierCV, ensemble=False)
    theirs = make_pipeline(prepare, kind(**model.get_params(deep=False) | {"cv": folds.splits(y, 5)})).fit(
        X, y
    )
    ours = fit_pipeline(build(recipe, problem), X, y, folds)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


LINE, PAIR = linear_model.Ridge(), [("a", linear_model.Ridge()), ("b", linear_model.LassoCV())]


@pytest.mark.filterwarnings("ignore:Where it stands")
@pytest.mark.parametrize("rule", ["group", "time"])
@pytest.mark.parametrize(
    "model",
    [
        ensemble.StackingRegressor(PAIR),
        ensemble.StackingRegressor(PAIR, LINE, passthrough=True),
        ensemble.VotingRegressor([*PAIR, ("c", "drop")]),
        make_pipeline(TargetEncoder(), LINE),
        ensemble.HistGradientBoostingRegressor(max_iter=2),
    ],
)
@pytest.mark.filterwarnings("error:.*stop early")
def test_a_plugins_own_compound_model_still_fits(model, rule):
    X, y, folds, _ = table("regression", rule)
    X = X.drop(columns="shop").to_numpy()
    assert np.isfinite(fitting.fit_estimator(clone(model), TrainingData(X, y, None, folds)).predict(X)).all()
