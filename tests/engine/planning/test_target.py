"""The target, the task and the roles of the columns."""

import numpy as np
import pandas as pd
import pytest

from spotcheck.errors import SpotcheckError
from spotcheck.planning.target import guess_target
from tests.support.plans import dataset, found, pairs, planned, studied
from tests.support.tables import noise, patients


def with_target(values):
    return noise(len(values)).assign(y=values)


@pytest.mark.parametrize(
    ("values", "task", "reason"),
    [
        ([1, 2, 3], "multiclass", "3 distinct whole numbers"),
        (range(3, 9), "ordinal", "from 3 to 8"),
        (range(28), "regression", "28 distinct whole numbers"),
        ([0.5, 1.5, 2.5], "regression", "fractions"),
        ([0.5, 1.5], "binary", "2 distinct values"),
        (["a", "b", "c"], "multiclass", "3 labels"),
    ],
)
def test_the_task_is_guessed_with_a_reason(values, task, reason):
    audit = studied(with_target(list(values) * 10))
    assert audit.task == task and reason in audit.task_reason


@pytest.mark.parametrize(
    ("values", "options", "task"),
    [
        ([1, 2, 3], {"task": "regression"}, "regression"),
        (["1", "2", "3"], {"task": "regression"}, "regression"),
        (range(28), {"task": "classification"}, "multiclass"),
        ([1, 2], {"task": "Classification"}, "binary"),
        (range(28), {"kind": ("y=category",)}, "multiclass"),
    ],
)
def test_options_change_the_task(values, options, task):
    assert studied(with_target(list(values) * 10), **options).task == task


@pytest.mark.parametrize("options", [{}, {"holdout": 0.2}, {"cv": "shuffle"}])
def test_the_spelling_of_two_classes_changes_nothing(options):
    is_ill = np.random.default_rng(0).permutation(100) < 20
    results = []
    for ill, well in [("ill", "well"), ("1", "0"), ("true", "false"), (1, -1), ("sick", "fine")]:
        plan, rows = planned(with_target(np.where(is_ill, ill, well)), **options)
        assert (plan.positive, plan.metric) == (str(ill), "roc_auc")
        results.append((rows.target.tolist(), [test.tolist() for _, test in pairs(rows)]))
    assert all(result == results[0] for result in results) and results[0][0] == is_ill.tolist()


@pytest.mark.parametrize(
    ("common", "rare", "asked", "positive"),
    [
        ("Yes", "No", None, "Yes"),
        (1, 0, None, "1"),
        (1, 2, None, "2"),
        (2, 1, None, "1"),
        ("a", "b", "A", "a"),
        (1, 0, "0.0", "0"),
    ],
)
def test_the_positive_class_is_yes_or_else_the_rarer(common, rare, asked, positive):
    plan, rows = planned(with_target([common] * 30 + [rare] * 20), positive=asked)
    assert plan.positive == positive
    assert plan.labels[rows.target[0]] == str(common)


def test_spellings_of_a_class_merge():
    plan, _ = planned(with_target(["Male", "Male", "male", " male ", "Female"] * 10))
    assert plan.labels == ("Male", "Female") and "mixed-spelling" in found(plan)


@pytest.mark.parametrize(
    "values", [[0, 1, np.nan, np.inf], [0.5, 1.7, 3.1, np.nan, -np.inf], ["a", "b", None, None]]
)
def test_rows_without_a_target_are_counted_and_in_no_split(values):
    plan, rows = planned(with_target(values * 20), holdout=0.2)
    used = {*rows.holdout.train, *rows.holdout.test}
    assert used == {at for at in range(20 * len(values)) if at % len(values) < len(values) - 2}
    assert "40 of" in found(plan)["missing-target"].message and len(plan.labels) in (0, 2)


def test_rare_classes_are_named_and_every_row_is_tested_once():
    plan, rows = planned(with_target(np.repeat(list("abcde"), [100, 100, 40, 4, 1])))
    assert "e (1 row), d (4 rows)." in found(plan)["rare-class"].message
    assert sorted(rows.tested) == list(range(245))
    assert (plan.metric, plan.scheme.folds) == ("balanced_accuracy", 10)


@pytest.mark.parametrize(("positives", "metric"), [(10, "roc_auc"), (124, "roc_auc"), (125, "accuracy")])
def test_accuracy_does_not_rank_uneven_classes(positives, metric):
    plan, _ = planned(with_target(np.arange(500) < positives))
    assert (plan.metric, plan.imbalanced, "imbalanced" in found(plan)) == (metric, *[metric == "roc_auc"] * 2)


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (noise(30), {"target": ()}, "likeliest is --target y"),
        (noise(30), {"target": ("Y ",)}, "Did you mean 'y'"),
        (noise(30), {"target": ("y", "f0"), "task": "binary"}, "Give one"),
        (noise(30), {"task": "regresion"}, "Did you mean 'regression'"),
        (noise(30, classes=3), {"task": "binary"}, "has 3 classes"),
        (noise(30, classes=3), {"positive": "1"}, "needs two classes"),
        (noise(30, classes=0), {"positive": "1"}, "predicted as a number"),
        (noise(30, classes=0), {"task": "classification"}, "too many to learn"),
        (noise(30), {"positive": "7"}, "--positive 0 or --positive 1"),
        (with_target(["a", "b"] * 9), {"task": "regression"}, "holds 'a'"),
        (with_target(["yes", "Yes"] * 9), {}, "only one class"),
        (with_target([3.0] * 9), {}, "only one class"),
        (with_target([np.nan] * 9), {}, "no values"),
        (with_target(["a"] * 9 + ["b"]), {}, "fewer of 'b'"),
        (with_target(pd.date_range("2020-01-01", periods=9)), {}, "holds dates"),
        (noise(30)[:0], {}, "no rows"),
        (noise(3, classes=0), {}, "too few rows"),
        (noise(30)[["y"]], {}, "no usable feature"),
        (noise(30)[["y"]].assign(id=range(30), one=1), {}, "no usable feature: 'id' .*'one' has one value"),
    ],
)
def test_what_cannot_be_learnt_is_refused_with_the_cause(frame, options, cause):
    with pytest.raises(SpotcheckError, match=cause):
        planned(frame, **options)


@pytest.mark.parametrize(
    ("options", "features"),
    [
        ({}, {"f0", "f1", "f2", "f3", "zip"}),
        ({"features": ("f1", "zip")}, {"f1", "zip"}),
        ({"drop": ("f0", "f1"), "keep": ("id",)}, {"f2", "f3", "zip", "id"}),
        ({"kind": ("zip=identifier",)}, {"f0", "f1", "f2", "f3"}),
        ({"target": ()}, {"f0", "f1", "f2", "f3", "zip", "y", "twin"}),
    ],
)
def test_every_column_is_a_feature_or_has_a_reason(options, features):
    frame = patients().assign(id=range(400), zip=np.arange(400) % 7, one=1, twin=lambda frame: frame["y"])
    schema = studied(frame, **options).schema
    assert set(schema.features) == features
    assert [column.name for column in schema.columns] == list(frame.columns)
    assert all((column.name in features) != bool(column.reason) for column in schema.columns)


def test_a_column_that_was_kept_or_dropped_is_not_reported_as_set_aside():
    frame = noise(50).assign(id=range(50))
    assert "identifier" in found(studied(frame))
    assert not studied(frame, keep=("id",)).findings and not studied(frame, drop=("id",)).findings


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a b c d", "d"),
        ("label a b c", "label"),
        ("x y z weight", "weight"),
        ("a price b c", "price"),
        ("survived class fare alone", "survived"),
        ("a b c is_fraud", "is_fraud"),
    ],
)
def test_the_likeliest_target_follows_names_then_position(names, expected):
    frame = noise(50).drop(columns="y").set_axis(names.split(), axis=1).assign(id=range(50))
    assert guess_target(dataset(frame)) == expected
