import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from spotcheck.catalog import presets
from spotcheck.catalog.build import build_model
from spotcheck.catalog.choose import choose_candidates
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.presets import PRESETS
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.values import format_values, parse_values
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options, split_list
from spotcheck.serialization import dump, load
from tests.support.paths import ROOT
from tests.support.problems import TASKS, chosen, shaped


def test_choosing_and_estimating_import_no_model_library():
    script = (
        "import sys; from spotcheck.catalog import cost, keys, sharing;"
        "from tests.support.problems import chosen;"
        "chosen(preset='all standard classic', models='knn-7', views='pca:2');"
        "print([name for name in ('sklearn', 'xgboost', 'scipy') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "[]"


def test_baselines_come_first_and_once():
    options = Options(models=("knn-3", "baseline"), views=("none", "normalize"))
    names = [item.name for item in choose_candidates(options, shaped(time_ordered=True))]
    assert names == ["baseline", "last-value", "knn-3@none", "knn-3@normalize"]
    assert "last-value" not in [item.name for item in choose_candidates(Options(), shaped())]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("rows", "columns"), [(60, 100), (60, 600), (20_000, 5)])
@pytest.mark.slow
def test_a_presets_names_are_accepted_back(task, preset, rows, columns):
    problem = shaped(task, rows, columns, imbalanced=task != "regression")
    candidates = chosen(problem, preset=preset)
    assert split_list(",".join(candidates)) == tuple(candidates)
    again = chosen(problem, models=" ".join(candidates))
    assert {name: item.recipe for name, item in again.items()} == {
        name: item.recipe for name, item in candidates.items()
    }
    for item in candidates.values():
        assert load(Recipe, json.loads(json.dumps(dump(item.recipe)))) == item.recipe


@pytest.mark.parametrize(
    "name",
    [
        "xgb-0.1-100-0.7-3",
        "ridge-1e-05",
        "knn-7:weights=distance",
        "mlp-64x32",
        "bag:20(knn-5)",
        "sigmoid(balanced(svmr-1.0))",
        "knn-7@standardize+pca:2/select:3",
        "xgb:objective=binary:hinge",
        "svmp:coef0=-1.5",
    ],
)
def test_a_typed_name_is_kept(name):
    assert list(chosen(models=name)) == [name]


def test_a_family_gives_its_settings_and_the_view_that_it_needs():
    candidates = chosen(models="knn rf")
    assert list(candidates) == ["knn-3", "knn-7", "knn-15", "knn-31", "rf"]
    assert candidates["knn-7"].recipe == Recipe("knn", {"n_neighbors": 7}, "standardize")
    assert candidates["rf"].recipe == Recipe("rf", {}, "none")


def test_views_multiply_and_equal_ones_merge():
    assert list(chosen(models="knn-3 rf", views="auto standardize auto+PCA:2")) == [
        "knn-3@standardize",
        "knn-3@standardize+pca:2",
        "rf@none",
        "rf@standardize",
        "rf@pca:2",
    ]


def test_params_multiply_and_replace_the_presets_settings():
    candidates = chosen(preset="classic", param="knn.n_neighbors=1..2 knn.p=1,2")
    assert [name for name in candidates if name.startswith("knn")] == [
        "knn-1:p=1",
        "knn-1",
        "knn-2:p=1",
        "knn-2",
    ]
    assert "svmr-0.1" in candidates


def test_params_reach_named_and_wrapped_models_and_add_their_family():
    assert list(chosen(models="bag(knn-5)", param="knn.p=1 cart.max_depth=2")) == [
        "bag(knn-5:p=1)",
        "cart:max_depth=2",
    ]


def test_one_column_and_all_columns_stay_apart():
    assert list(chosen(models="bag", param="bag.max_features=1,1.0")) == ["bag:max_features=1", "bag"]


def test_a_preset_keeps_scaling_the_target_under_params():
    assert "scaled(svmr-2)" in chosen(shaped("regression"), param="svmr.C=2")


def test_exclude_takes_families_models_and_views():
    left = chosen(
        models="knn rf bag(rf) cart", views="none normalize", exclude="rf knn-3 knn-7 knn-15 cart@none"
    )
    assert list(left) == ["knn-31@none", "knn-31@normalize", "cart@normalize"]


def test_boosting_falls_back_where_xgboost_is_absent(monkeypatch):
    monkeypatch.delitem(presets.FAMILIES, "xgb")
    candidates = chosen(preset="boosting")
    assert len(candidates) == 54
    assert build_model(candidates["gbm-0.01-50-0.7-9"].recipe, shaped()).max_depth == 9


def test_a_family_added_to_the_registry_can_be_chosen(monkeypatch):
    from sklearn.tree import DecisionTreeClassifier

    own = replace(
        FAMILIES["cart"],
        name="my-stump",
        estimators={"classifier": DecisionTreeClassifier},
        fixed={"max_depth": 1},
    )
    monkeypatch.setitem(FAMILIES, own.name, own)
    assert "my-stump" in chosen(preset="all")
    (candidate,) = chosen(models="my-stump", param="my-stump.criterion=entropy").values()
    assert build_model(candidate.recipe, shaped()).criterion == "entropy"


@pytest.mark.parametrize("columns", [2, 50])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_kernels_are_skipped_on_many_rows_unless_named(task, columns):
    problem = shaped(task, 66_000, columns)
    for item in chosen(problem, preset="all").values():
        if item.recipe.family in ("svmr", "svml", "svmp", "nusvm", "gp", "kernelridge"):
            assert re.fullmatch(
                r"about \d+ \w+ a fit for 66,000 rows\. Name it in --models to run it anyway\.", item.skipped
            )
        if item.recipe.family in ("ridge", "hgb", "xgb"):
            assert not item.skipped
    assert not chosen(problem, preset="all", models="gp")["gp"].skipped


def test_quick_keeps_the_models_that_scale_on_a_million_rows():
    running = {
        item.recipe.family
        for item in chosen(shaped(rows=667_000), preset="quick").values()
        if not item.skipped
    }
    assert running == {"logistic", "bayes", "lgbm", "xgb"}


def test_values_that_the_user_gave_are_not_skipped_as_slow_losers():
    assert not chosen(shaped(rows=30_000), param="rf.max_depth=10")["rf:max_depth=10"].skipped


def test_a_typed_name_is_not_replaced_by_the_portfolios_number_for_it():
    assert list(chosen(models="svmr-1.0@importance+standardize")) == ["svmr-1.0@importance+standardize"]
    assert list(chosen(models="svmr-p7")) == ["svmr-p7"]


def test_a_presets_own_view_is_what_auto_means_beside_other_views():
    views = {
        name: item.recipe.view for name, item in chosen(views="auto auto+pca:2").items() if "p32" in name
    }
    assert views == {"lgbm-p32": "target", "lgbm-p32@pca:2": "pca:2"}


def test_what_cannot_fit_the_table_is_skipped_with_the_reason():
    assert chosen(shaped(rows=9))["knn-10:weights=distance"].skipped == "it needs 10 training rows."
    assert "more components" in chosen(shaped(columns=3), preset="quick", views="pca:4")["logistic"].skipped
    assert "columns" in chosen(shaped(columns=500), preset="quick", views="poly:4")["logistic"].skipped


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "logistc"}, "Did you mean 'logistic'"),
        ({"models": "lasso"}, "lasso is a regressor"),
        ({"models": "quick"}, "--preset quick"),
        ({"models": "knn-0"}, "knn.n_neighbors cannot be 0"),
        ({"models": "knn-1-2"}, "Write knn-N_NEIGHBORS"),
        ({"models": "knn-"}, "Cannot read the model"),
        ({"models": "bag(knn"}, "like bag(knn-5)"),
        ({"models": "bagg(knn)"}, "Did you mean 'bag'"),
        ({"models": "bag:0(knn)"}, "count from 1"),
        ({"models": "ada(knn-5)"}, "row weights"),
        ({"models": "balanced(bayes)"}, "no class weights"),
        ({"models": "log(rf)"}, "around a regressor"),
        ({"models": "last-value"}, "--time"),
        ({"preset": "standrd"}, "Did you mean 'standard'"),
        ({"exclude": "rff"}, "Did you mean 'rf'"),
        ({"exclude": "baseline"}, "cannot be excluded"),
        ({"models": "rf", "exclude": "rf"}, "leaves no model"),
        ({"param": "rf.max_dept=3"}, "Did you mean 'max_depth'"),
        ({"param": "xgb.max_dept=3"}, "Did you mean 'max_depth'"),
        ({"param": "rf.max_depth=-3"}, "rf.max_depth cannot be -3. It must be an int"),
        ({"param": "rf.criterion=ginny"}, "'gini'"),
        ({"param": "xgb.subsample=2"}, "xgb.subsample cannot be 2"),
        ({"param": "xgb.max_depth=deep"}, "xgb.max_depth cannot be deep"),
        ({"param": "xgb.n_estimators=0"}, "whole number"),
        ({"param": "logistic.C=0"}, "logistic.C cannot be 0"),
        ({"param": "logistic.penalty=l3"}, "l1, l2"),
        ({"param": "mlp.hidden_layer_sizes=(8,wide)"}, "for each layer"),
        ({"param": "pls.n_components=two"}, "pls is a regressor"),
        ({"param": "rf.n_jobs=4"}, "--workers"),
        ({"param": "rf.random_state=None"}, "repeated"),
        ({"param": "max_depth=3"}, "like rf.max_depth=3,5"),
        ({"param": "rf.max_depth="}, "no values"),
        ({"param": "rf.max_depth=(3"}, "Cannot read the value"),
        ({"param": "rf.max_depth=9..1"}, "must rise"),
        ({"param": "svmr.C=0..1:log"}, "above zero"),
        ({"param": "svmr.C=1..1e999"}, "Cannot read"),
        ({"param": "knn.n_neighbors=1..1000000000"}, "1,000,000,000 values"),
        (
            {"param": "rf.max_depth=1..1000 rf.n_estimators=1..1000 rf.min_samples_leaf=1..1000"},
            "at most 5,000",
        ),
        ({"views": "standardise"}, "Did you mean 'standardize'"),
        ({"views": "pca:0"}, "components must be"),
        ({"views": "pca:2:3"}, "too many arguments"),
        ({"views": "pca++poly"}, "empty step"),
        ({"views": "onehot+target"}, "twice"),
        ({"views": "onehot/pca"}, "Join it with +"),
    ],
)
def test_a_wrong_choice_is_refused_with_its_cause(options, message):
    with pytest.raises(SpotcheckError, match=re.escape(message)):
        chosen(**options)


@pytest.mark.parametrize("view", ["lda", "select:3:chi2"])
def test_a_view_for_classes_is_refused_for_numbers(view):
    with pytest.raises(SpotcheckError, match="for a classifier"):
        chosen(shaped("regression"), views=view)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("3, 5,None", (3, 5, None)),
        ("true,False,gini,'sqrt'", (True, False, "gini", "sqrt")),
        ("(64,32),(100,),8x4", ([64, 32], [100], [8, 4])),
        ("1..4,3,9", (1, 2, 3, 4, 9)),
        ("1e-4..1e3:log", (1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)),
        ("1..100:log", (1, 10, 100)),
        ("0..1:5", (0.0, 0.25, 0.5, 0.75, 1.0)),
        ("0.1..1.0", tuple(step / 10 for step in range(1, 11))),
        ("10..50:3", (10, 30, 50)),
    ],
)
def test_values_are_read_as_typed(text, values):
    assert repr(parse_values(text)) == repr(values)
    assert parse_values(format_values(values)) == values


def test_listing_schemes_loads_no_pandas_and_auditing_a_table_no_scikit_learn():
    script = """
import sys
import spotcheck.resampling.schemes
print("pandas" in sys.modules)
import numpy as np, pandas as pd
from spotcheck.data.dataset import Dataset
from spotcheck.options import Options
from spotcheck.planning.planner import audit_table
frame = pd.DataFrame(np.random.default_rng(0).random((50, 3)), columns=list("aby"))
print(audit_table(Dataset("table", frame), Options(target=("y",))).task, "sklearn" in sys.modules)
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.split() == ["False", "regression", "False"]
