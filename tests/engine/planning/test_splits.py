import json

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as sk

from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan
from spotcheck.resampling.schemes import SCHEMES
from spotcheck.serialization import dump, load
from tests.support.plans import found, never_straddles, pairs, planned
from tests.support.tables import daily, noise, patients, snapshots


def assert_same(ours, theirs):
    theirs = list(theirs)
    assert len(ours) == len(theirs)
    for mine, reference in zip(ours, theirs, strict=True):
        assert [part.tolist() for part in mine] == [part.tolist() for part in reference]
        assert mine[0].dtype == mine[1].dtype == np.int32


@pytest.mark.parametrize("seed", [0, 7])
@pytest.mark.parametrize(
    ("classes", "options", "splitter"),
    [
        (3, {}, lambda seed: sk.StratifiedKFold(10, shuffle=True, random_state=seed)),
        (0, {}, lambda seed: sk.KFold(10, shuffle=True, random_state=seed)),
        (2, {"no_stratify": True}, lambda seed: sk.KFold(10, shuffle=True, random_state=seed)),
        (2, {"no_shuffle": True}, lambda seed: sk.StratifiedKFold(10)),
        (0, {"no_shuffle": True}, lambda seed: sk.KFold(10)),
        (
            2,
            {"folds": 4, "repeats": 3},
            lambda s: sk.RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=s),
        ),
        (0, {"folds": 4, "repeats": 2}, lambda s: sk.RepeatedKFold(n_splits=4, n_repeats=2, random_state=s)),
        (2, {"cv": "shuffle"}, lambda s: sk.StratifiedShuffleSplit(10, test_size=0.2, random_state=s)),
        (
            0,
            {"cv": "shuffle", "folds": 3, "test_size": 0.3},
            lambda s: sk.ShuffleSplit(3, test_size=0.3, random_state=s),
        ),
        (2, {"cv": "loo"}, lambda seed: sk.LeaveOneOut()),
        (0, {"cv": "leave-p-out", "leave_out": 2}, lambda seed: sk.LeavePOut(2)),
    ],
)
def test_splits_are_scikit_learns(classes, options, splitter, seed):
    frame = noise(47, seed, classes=classes)
    plan, rows = planned(frame, seed=seed, **options)
    assert_same(pairs(rows), splitter(seed).split(frame, frame["y"]))
    assert plan.scheme.count == len(rows.splits)
    assert rows.units is None


@pytest.mark.parametrize(
    ("classes", "options", "splitter"),
    [
        (2, {"folds": 4}, sk.StratifiedGroupKFold(4, shuffle=True, random_state=0)),
        (0, {"folds": 4}, sk.GroupKFold(4, shuffle=True, random_state=0)),
        (0, {"folds": 4, "no_shuffle": True}, sk.GroupKFold(4)),
        (2, {"cv": "leave-p-groups-out"}, sk.LeaveOneGroupOut()),
        (2, {"cv": "leave-p-groups-out", "leave_out": 2}, sk.LeavePGroupsOut(2)),
        (0, {"cv": "shuffle", "folds": 3}, sk.GroupShuffleSplit(3, test_size=0.2, random_state=0)),
    ],
)
def test_grouped_splits_are_scikit_learns(classes, options, splitter):
    frame = patients("site", count=12, classes=classes)
    plan, rows = planned(frame, group="site", **options)
    assert_same(pairs(rows), splitter.split(frame, frame["y"], frame["site"]))
    assert "site" not in plan.schema.features


@pytest.mark.parametrize("gap", [0, 5])
def test_time_folds_are_scikit_learns(gap):
    frame = daily(100)
    assert_same(pairs(planned(frame, gap=gap)[1]), sk.TimeSeriesSplit(10, gap=gap).split(frame))


def test_a_gap_longer_than_a_fold_still_leaves_a_past():
    for split in planned(daily(100), gap=30)[1].splits:
        assert split.test.min() - split.train.max() == 31


def test_a_column_gives_the_folds_and_is_no_feature():
    frame = noise(60).assign(part=np.arange(60) % 4 - 1)
    plan, rows = planned(frame, fold_column="part")
    assert_same(pairs(rows), sk.PredefinedSplit(frame["part"]).split())
    assert (plan.scheme.kind, plan.schema.named("fold")) == ("column", ("part",))
    assert "part" not in plan.schema.features


@pytest.mark.parametrize("stratify", [True, False])
def test_a_single_split_is_train_test_split(stratify):
    frame = noise(90, classes=3)
    _, rows = planned(frame, cv="single", test_size=0.33, seed=123, no_stratify=not stratify)
    labels = frame["y"] if stratify else None
    assert_same(
        pairs(rows), [sk.train_test_split(np.arange(90), test_size=0.33, random_state=123, stratify=labels)]
    )


def test_thousands_of_groups_stay_whole_and_stratified():
    frame = patients(count=1500, visits=2)
    _, rows = planned(frame)
    assert never_straddles(frame["patient_id"], rows.splits)
    assert {frame["y"][split.test].mean() for split in rows.splits} == {0.5}


@pytest.mark.parametrize("grouped", [False, True])
def test_each_repeat_shuffles_a_sorted_file_anew(grouped):
    frame = (patients() if grouped else noise(200)).sort_values("y")
    _, rows = planned(frame, repeats=3)
    assert len({split.test.tobytes() for split in rows.splits}) == 30
    assert all(0.3 < rows.target[split.test].mean() < 0.7 for split in rows.splits)


@pytest.mark.parametrize(("size", "folds"), [(19_999, 10), (20_000, 5), (200_000, 3)])
def test_many_rows_get_fewer_folds(size, folds):
    assert planned(noise(size, columns=1, classes=0))[0].scheme.folds == folds


@pytest.mark.parametrize(("classes", "folds"), [(2, 5), (30, 3)])
def test_the_standard_preset_takes_fewer_folds_where_many_classes_make_them_slow(classes, folds):
    frame = noise(3_000, classes=classes)
    scheme = planned(frame.assign(y="c" + frame.y.astype(str)), models=())[0].scheme
    assert (scheme.folds, scheme.repeats) == (folds, 1)


@pytest.mark.parametrize(
    ("frame", "options", "folds"),
    [
        (noise(6), {"folds": 10}, 3),
        (noise(6, classes=0), {}, 3),
        (patients("site", count=3, classes=0), {"group": "site", "folds": 5}, 3),
        (noise(200).assign(y=np.arange(200) % 50 == 0), {}, 4),
        (noise(200).assign(y=np.arange(200) % 50 == 0), {"folds": 10, "metric": "average_precision"}, 4),
        (daily(33), {}, 4),
        (snapshots(months=4), {}, 3),
    ],
)
def test_too_many_folds_are_lowered_and_said_so(frame, options, folds):
    plan, rows = planned(frame, **options)
    assert plan.scheme.folds == len(rows.splits) == folds
    assert f"{folds} folds" in found(plan)["fewer-folds"].message


def test_auc_gets_both_classes_in_every_grouped_fold():
    frame = patients()
    frame["y"] = frame["patient_id"] < 104
    plan, rows = planned(frame)
    assert (plan.metric, plan.scheme.folds, plan.scheme.pooled) == ("roc_auc", 4, False)
    assert all(len(set(rows.target[split.test])) == 2 for split in rows.splits)


def test_time_folds_start_once_both_classes_have_been_seen():
    frame = daily(220).assign(y=(np.arange(220) > 120) & (np.arange(220) % 4 > 0))
    plan, rows = planned(frame)
    assert all(len(set(rows.target[split.train])) == 2 for split in rows.splits)
    assert plan.scheme.folds == len(rows.splits) == 4


def test_only_folds_too_small_for_the_metric_are_pooled():
    assert planned(noise(30), cv="loo")[0].scheme.pooled
    assert planned(noise(30, classes=0), metric="r2")[0].scheme.pooled
    assert not planned(noise(30, classes=0), metric="mae")[0].scheme.pooled
    assert not planned(noise(30), metric="auc")[0].scheme.pooled


def test_leave_one_out_never_ranks_by_auc():
    frame = noise(40).assign(y=np.arange(40) < 8)
    plan, _ = planned(frame, cv="loo")
    assert plan.metric == "balanced_accuracy" and "metric-changed" in found(plan)
    with pytest.raises(SpotcheckError, match="two classes in each test fold"):
        planned(frame, cv="loo", metric="roc_auc")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": "kfodl"}, "Did you mean 'kfold'"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"group": "f00"}, "Did you mean 'f0'"),
        ({"cv": "loo", "folds": 5}, "--folds has no meaning"),
        ({"cv": "kfold", "group": "f0"}, "--group has no meaning"),
        ({"cv": "kfold", "test_size": 0.3}, "--test-size has no meaning"),
        ({"gap": 3}, "--gap has no meaning"),
        ({"leave_out": 3}, "--leave-out has no meaning"),
        ({"time": "f0", "repeats": 2}, "--repeats has no meaning"),
        ({"no_shuffle": True, "repeats": 2}, "same folds"),
        ({"cv": "shuffle", "no_shuffle": True}, "--no-shuffle forbids"),
        ({"cv": "stratified", "no_stratify": True}, "contradict"),
        ({"cv": "stratified", "task": "regression"}, "needs classes"),
        ({"cv": "group"}, "needs --group"),
        ({"cv": "time"}, "needs --time"),
        ({"cv": "column"}, "needs --fold-column"),
        ({"holdout": 0.2, "test": "more.csv"}, "one of them"),
        ({"group": "y"}, "Both --target and --group"),
        ({"drop": ("f0",), "keep": ("f0",)}, "Both --drop and --keep"),
        ({"time": "f0", "gap": 500}, "--gap 500"),
        ({"cv": "single", "test_size": 0.999}, "too few to train"),
        ({"cv": "leave-p-out", "leave_out": 3}, "1,313,400 splits"),
        ({"cv": "leave-p-out", "leave_out": 100}, r"about 10\^59 splits"),
        ({"cv": "leave-p-out", "leave_out": 200}, "cannot leave out 200 of 200"),
        ({"repeats": 10**9}, "10,000,000,000 splits"),
    ],
)
def test_meaningless_options_are_refused_with_the_cause(options, cause):
    with pytest.raises(SpotcheckError, match=cause):
        planned(noise(200), **options)


def test_a_metric_that_the_target_rules_out_is_refused():
    with pytest.raises(SpotcheckError, match="negative"):
        planned(noise(50, classes=0), metric="msle")


def test_a_plan_survives_json():
    plan, _ = planned(patients().assign(when=pd.Timestamp("2020-01-01")), holdout=0.2)
    assert load(Plan, json.loads(json.dumps(dump(plan)))) == plan


def test_any_mix_of_options_gives_sound_splits_or_a_clear_error():
    rng = np.random.default_rng(0)
    menu = {
        "cv": list(SCHEMES),
        "folds": [2, 5, 50],
        "holdout": [0.01, 0.3, 0.9],
        "group": ["site", "none", "f0"],
        "time": ["date", "none", "site"],
        "gap": [1, 4],
        "test_size": [0.01, 0.5],
        "no_stratify": [True],
        "no_shuffle": [True],
        "fold_column": ["site"],
    }
    accepted = 0
    for trial in range(150):
        size = int(rng.choice([1, 2, 4, 5, 9, 30]))
        frame = noise(size, trial, columns=2, classes=int(rng.choice([0, 2, 3]))).assign(
            site=rng.integers(0, rng.integers(1, 6), size),
            date=pd.to_datetime(np.sort(rng.integers(0, rng.integers(1, 20), size)), unit="D"),
        )
        frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0, 0.2]))
        options = {
            name: values[rng.integers(len(values))] for name, values in menu.items() if rng.random() < 0.17
        }
        try:
            plan, rows = planned(frame, **options)
        except SpotcheckError:
            continue
        accepted += 1
        locked = set(rows.holdout.test) if rows.holdout else set()
        assert plan.scheme.count == len(rows.splits)
        for split in rows.splits:
            assert len(split.train) and len(split.test) and not set(split.train) & set(split.test)
            assert not locked & {*split.train, *split.test}
            assert frame["y"][[*split.train, *split.test]].notna().all()
    assert accepted > 25
