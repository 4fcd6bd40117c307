import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, train_test_split

from spotcheck.errors import SpotcheckError
from spotcheck.planning.planner import make_plan
from tests.support.plans import alarms, choices, dataset, found, never_straddles, planned
from tests.support.tables import copied, daily, noise, patients, snapshots


def with_test_file(train, test, **options):
    return make_plan(dataset(train), choices(**options), dataset(test, "test.csv"))


@pytest.mark.parametrize("stratify", [True, False])
def test_folds_are_cut_from_train_test_splits_rows_in_its_order(stratify):
    frame = noise(200)
    plan, rows = planned(
        frame,
        holdout=0.2,
        seed=1,
        cv="stratified",
        no_shuffle=True,
        shuffle_holdout=True,
        no_stratify=not stratify,
    )
    labels = frame["y"] if stratify else None
    train, test = train_test_split(np.arange(200), test_size=0.2, random_state=1, stratify=labels)
    assert (rows.holdout.train.tolist(), rows.holdout.test.tolist()) == (train.tolist(), test.tolist())
    expected = [train[part].tolist() for _, part in StratifiedKFold(10).split(train, frame["y"][train])]
    assert [split.test.tolist() for split in rows.splits] == expected
    assert (plan.rows, plan.holdout_rows) == (160, 40)


@pytest.mark.parametrize("name", ["patient_id", "unit"])
def test_the_holdout_takes_whole_subjects(name):
    frame = patients(name)
    _, rows = planned(frame, holdout=0.25)
    assert never_straddles(frame[name], [rows.holdout, *rows.splits])
    assert (len(rows.holdout.test), rows.target[rows.holdout.test].mean()) == (100, 0.5)


def test_the_holdout_takes_a_row_with_its_copies():
    frame = copied()
    assert never_straddles(frame["f0"], [planned(frame, holdout=0.2)[1].holdout])


def test_the_holdout_is_the_latest_rows():
    _, rows = planned(daily(200)[::-1], holdout=0.1)
    assert rows.holdout.test.tolist() == list(range(19, -1, -1))
    assert rows.holdout.train.tolist() == list(range(199, 19, -1))


def test_with_time_and_groups_the_holdout_is_later_and_unseen():
    frame = snapshots()
    holdout = planned(frame, holdout=0.25, group="customer_id")[1].holdout
    assert never_straddles(frame["customer_id"], [holdout])
    assert frame["month"][holdout.train].max() < frame["month"][holdout.test].min()


def test_a_class_of_one_row_stays_in_training():
    frame = noise(101).assign(y=["a"] * 50 + ["b"] * 50 + ["c"])
    _, rows = planned(frame, holdout=0.2)
    assert np.bincount(rows.target[rows.holdout.test]).tolist() == [10, 10]


def test_checks_do_not_read_the_holdouts_targets():
    frame = noise(200).assign(echo=lambda frame: frame["y"])
    locked = train_test_split(np.arange(200), test_size=0.3, random_state=0)[1]
    frame.loc[locked, "y"] = 1 - frame.loc[locked, "y"]
    assert alarms(planned(frame)[0]) == {}
    assert alarms(planned(frame, holdout=0.3, no_stratify=True)[0]) == {"target-copy": ("echo",)}


def test_a_test_file_becomes_the_holdout_in_the_same_codes():
    train = noise(60).assign(y=["ill", "well", "well"] * 20, row_id=range(60))
    test = noise(4, seed=1).assign(y=["WELL", None, "ill", "ill"])
    both, plan, rows = with_test_file(train, test[test.columns[::-1]])
    assert (len(both.frame), plan.rows, plan.holdout_rows, plan.positive) == (64, 60, 3, "ill")
    assert rows.holdout.test.tolist() == [60, 62, 63]
    assert rows.target[60:].tolist() == [0, -1, 1, 1]
    assert max(split.train.max() for split in rows.splits) == 59
    assert "test-overlap" not in found(plan)


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        (noise(9).drop(columns="y"), "no values of the target 'y'.*spotcheck predict"),
        (noise(9).drop(columns="f1"), "lacks .*'f1'"),
        (noise(9, classes=3), "holds '2'"),
        (noise(9).assign(y=np.nan), "no values of the target"),
    ],
)
def test_a_test_file_that_cannot_be_scored_is_refused(test, cause):
    with pytest.raises(SpotcheckError, match=cause):
        with_test_file(noise(60), test)


@pytest.mark.parametrize(
    ("train", "test", "seen"),
    [
        (noise(100), noise(100)[:30], "30 repeat a training row"),
        (patients()[:350], patients()[350:], "50 have a patient_id"),
        (daily()[100:], daily()[:100], "100 are no later"),
    ],
)
def test_a_test_file_that_overlaps_training_is_reported(train, test, seen):
    both, plan, rows = with_test_file(train, test)
    assert seen in found(plan)["test-overlap"].message
    assert rows.units is None or len(rows.units) == len(both.frame)
