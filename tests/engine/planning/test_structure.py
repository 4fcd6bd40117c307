"""Copies, subjects and time: the checks that change the folds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor

from spotcheck.errors import SpotcheckError
from tests.support.plans import alarms, found, never_straddles, pairs, planned, recall_score, studied
from tests.support.tables import copied, daily, noise, patients, shuffled, snapshots

SEEDS = range(4)


@pytest.mark.parametrize(("size", "times"), [(150, 3), (1000, 2), (40, 20)])
def test_copies_share_a_fold_and_score_at_chance(size, times):
    scores = []
    for seed in SEEDS:
        frame = copied(size, times, seed).assign(row_id=range(size * times))
        plan, rows = planned(frame, seed=seed)
        assert alarms(plan) == {"identifier": ("row_id",), "copied-rows": ()}
        assert never_straddles(frame["f0"], rows.splits)
        assert len(set(zip(rows.units, frame["f0"], strict=True))) == len(set(rows.units)) == size
        scores.append(recall_score(frame, plan, rows))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.1)


def test_copies_are_found_through_gaps_spellings_and_a_repeated_whole_number():
    rng = np.random.default_rng(0)
    frame = noise(300).assign(income=rng.integers(0, 90_000, 300), sex=rng.choice(["male", "female"], 300))
    frame.loc[::5, "f1"] = np.nan
    assert alarms(studied(pd.concat([frame, frame.assign(sex=frame["sex"].str.upper())]))) == {
        "copied-rows": ()
    }


def test_a_coarse_table_pasted_twice_is_copied():
    frame = noise(300, columns=5).round()
    frame = frame.drop_duplicates(list(frame.columns[:5]))
    assert "copied-rows" in alarms(studied(pd.concat([frame, frame])))


def test_an_oversampled_small_class_is_copied():
    frame = noise(2000).assign(y=np.arange(2000) < 30)
    assert "copied-rows" in alarms(studied(pd.concat([frame, frame[:30], frame[:30]])))


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_that_coincide_are_no_copies(seed):
    coarse = noise(2000, seed, columns=3) > 0
    coarse["y"] = coarse["f0"] ^ coarse["f1"]
    crowded = noise(900, seed)
    crowded.iloc[:300] = 0
    for frame in (coarse, crowded, noise(3000, seed, columns=3).round()):
        plan, rows = planned(frame)
        assert (alarms(plan), plan.scheme.kind) == ({}, "stratified")
        assert np.ptp([len(split.test) for split in rows.splits]) <= 1


def test_a_crowd_of_like_rows_does_not_hide_copies():
    frame = copied()
    plan, rows = planned(pd.concat([frame, frame[:400] * 0]))
    assert "copied-rows" in alarms(plan)
    assert np.ptp([len(split.test) for split in rows.splits]) < 20


def test_repeats_that_disagree_on_the_target_are_no_copies():
    assert alarms(studied(copied().assign(y=noise(900, 5)["y"]))) == {}


@pytest.mark.parametrize(
    ("name", "count", "visits", "as_text"),
    [
        ("patient_id", 40, 10, False),
        ("SubjectNo", 12, 30, False),
        ("customer", 80, 2, True),
        ("sensor_id", 40, 10, True),
        ("q7", 40, 10, False),
        ("batch", 20, 50, True),
    ],
)
def test_a_subjects_rows_share_a_fold_and_score_at_chance(name, count, visits, as_text):
    scores = []
    for seed in SEEDS:
        frame = patients(name, count, visits, seed, as_text)
        plan, rows = planned(frame, seed=seed)
        assert alarms(plan) == {"repeated-subjects": (name,)}
        assert name not in plan.schema.features and plan.scheme.question == f"rows with an unseen {name}"
        assert never_straddles(frame[name], rows.splits)
        scores.append(recall_score(frame, plan, rows))
    assert np.mean(scores) < 0.62


@pytest.mark.parametrize("frame", [patients(), copied()])
def test_group_none_undoes_the_grouping(frame):
    plan, rows = planned(frame, group="none")
    assert (plan.scheme.kind, rows.units) == ("stratified", None)
    assert recall_score(frame, plan, rows) > 0.9


def test_a_named_scheme_is_obeyed_with_a_warning():
    plan, rows = planned(patients(), cv="kfold")
    assert plan.scheme.kind == "kfold" and "--cv kfold" in found(plan)["repeated-subjects"].undo
    assert len(set(rows.units)) == 40


@pytest.mark.parametrize("options", [{"drop": ("patient_id",)}, {"keep": ("patient_id",)}, {"cv": "single"}])
def test_subjects_stay_together_under_other_choices(options):
    frame = patients()
    plan, rows = planned(frame, **options)
    assert never_straddles(frame["patient_id"], rows.splits)
    assert ("patient_id" in plan.schema.features) == ("keep" in options)


def test_of_two_keys_the_one_that_fixes_the_target_groups_the_rows():
    frame = patients("site_id").assign(user_id=np.arange(400) % 37)
    assert alarms(studied(frame)) == {"repeated-subjects": ("site_id",)}


@pytest.mark.parametrize("name", ["model", "species_id"])
def test_a_fair_category_keeps_ordinary_folds_and_names_the_option(name):
    plan, _ = planned(patients(name, as_text=True))
    assert plan.scheme.kind == "stratified" and name in plan.schema.features
    assert "repeated-subjects" not in found(plan)
    assert f"--group {name}" in found(plan)["possible-groups"].undo


@pytest.mark.parametrize(
    "name", ["colour", "patient_age", "customer_service_calls", "users", "paid", "per_person"]
)
def test_an_ordinary_repeating_column_is_no_subject(name):
    for seed in SEEDS:
        values = np.random.default_rng(seed).integers(0, 30, 400)
        assert not studied(noise(400, seed).assign(**{name: values})).findings


def test_a_measurement_that_drives_all_the_others_is_no_subject():
    frame = noise(600, classes=0)
    frame = frame.add(np.arange(600) % 30, axis=0).assign(rings=np.arange(600) % 30)
    assert "repeated-subjects" not in found(studied(frame))


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("seed", SEEDS)
def test_rows_in_date_order_train_on_the_past_alone(seed, direction):
    frame = daily(seed=seed)[::direction].reset_index(drop=True)
    plan, rows = planned(frame)
    assert alarms(plan) == {"time-order": ("date",)} and plan.time_ordered
    for split in rows.splits:
        assert frame["date"][split.train].is_monotonic_increasing
        assert frame["date"][split.train].max() < frame["date"][split.test].min()
    days, model = frame[["date"]].astype("int64"), KNeighborsRegressor(2)
    assert cross_val_score(model, days, frame["y"], cv=pairs(rows)).mean() < 0
    assert cross_val_score(model, days, frame["y"], cv=pairs(planned(frame, time="none")[1])).mean() > 0.8


def test_a_few_late_entries_do_not_hide_the_order():
    frame = daily()
    assert "time-order" in found(studied(pd.concat([frame.drop([20, 90]), frame.loc[[90, 20]]])))


def test_bootstrap_units_are_runs_of_days_within_one_fold():
    _, rows = planned(daily(700))
    for split in rows.splits:
        units = rows.units[split.test]
        assert (np.diff(units) >= 0).all() and 5 <= len(set(units)) <= len(units) / 4
    assert never_straddles(rows.units, rows.splits)


@pytest.mark.parametrize("order", [["month"], ["customer_id", "month"]])
def test_snapshots_are_split_by_time_and_say_which_question_they_answer(order):
    frame = snapshots().sort_values(order).reset_index(drop=True)
    plan, rows = planned(frame)
    assert (plan.scheme.kind, plan.scheme.question) == (
        "time",
        "rows with a later month and a known customer_id",
    )
    assert never_straddles(frame["month"], rows.splits)
    assert "--group customer_id" in found(plan)["repeated-subjects"].undo

    plan, rows = planned(frame, group="customer_id")
    assert (plan.scheme.kind, plan.scheme.question) == (
        "time",
        "rows with a later month and an unseen customer_id",
    )
    assert never_straddles(frame["customer_id"], rows.splits)
    assert all(frame["month"][s.train].max() < frame["month"][s.test].min() for s in rows.splits)
    assert len({customer for split in rows.splits for customer in frame["customer_id"][split.test]}) == 40


@pytest.mark.parametrize(
    ("frame", "name"),
    [
        (shuffled(daily()), "date"),
        (shuffled(snapshots()), "month"),
        (noise(300).assign(year=np.arange(300) // 20 + 2000), "year"),
    ],
)
def test_unordered_dates_and_bare_years_only_name_the_option(frame, name):
    plan, _ = planned(frame)
    assert not plan.time_ordered and "time-order" not in found(plan)
    assert f"--time {name}" in found(plan)["possible-time"].undo
    _, rows = planned(frame, time=name)
    assert all(frame[name][s.train].max() < frame[name][s.test].min() for s in rows.splits)


def test_a_file_sorted_by_birth_date_is_not_in_time_order():
    assert not studied(daily().rename(columns={"date": "date_of_birth"}).assign(y=noise(300)["y"])).findings


def test_rows_without_a_date_are_left_out_and_counted():
    frame = daily()
    frame.loc[[5, 50], "date"] = pd.NaT
    plan, rows = planned(frame)
    assert plan.rows == 298 and "2 rows" in found(plan)["missing-time"].message
    assert not {5, 50} & {*rows.splits[-1].train}


def test_text_cannot_order_the_rows_unless_it_names_periods():
    frame = noise(80).assign(quarter=[f"{2020 + at // 20}-Q{at // 5 % 4 + 1}" for at in range(80)])
    assert planned(frame, time="quarter")[1].splits[-1].test.tolist() == [75, 76, 77, 78, 79]
    with pytest.raises(SpotcheckError, match="needs dates or numbers"):
        planned(frame.assign(quarter=["Jan", "Feb"] * 40), time="quarter")


def test_time_folds_say_when_a_model_could_score_by_recall():
    frame = snapshots().assign(y=lambda frame: frame["customer_id"] % 2)
    assert "memorising" in found(studied(frame))["repeated-subjects"].headline


def test_subjects_with_one_date_each_are_unseen_under_time_folds():
    frame = patients().sort_values("patient_id")
    plan, _ = planned(frame.assign(enrolled=pd.to_datetime(frame["patient_id"], unit="D")))
    assert plan.scheme.question == "rows with a later enrolled and an unseen patient_id"


def test_text_that_kind_calls_a_date_orders_the_rows():
    frame = daily().assign(date=lambda frame: frame["date"].dt.strftime("%Y-%m-%d"))
    assert alarms(studied(frame, kind=("date=date",))) == {"time-order": ("date",)}


@pytest.mark.parametrize(("name", "is_subject"), [("Time", False), ("dose_mg", False), ("unit", True)])
def test_a_sorted_measurement_that_repeats_names_no_subject(name, is_subject):
    step, frame = np.repeat(np.arange(20), 10), noise(200, columns=2, classes=0) / 20
    frame = frame.add(np.sin(np.outer(step, [1.3, 2.1, 1.7]))).assign(**{name: step})
    assert ("repeated-subjects" in found(studied(frame))) == is_subject


@pytest.mark.parametrize(
    ("labels", "is_person"),
    [
        ("Math Physics Chemistry Biology History Geography English Woodwork Art Music Civics", False),
        ("Ada Ben Cem Dan Eva Fay Gus Hal Ivy Jon Kim", True),
    ],
)
def test_a_school_subject_is_a_feature_and_a_person_is_not(labels, is_person):
    audit = studied(noise(330).assign(subject=labels.split() * 30))
    assert ("subject" in audit.schema.features, "repeated-subjects" in found(audit)) == (
        not is_person,
        is_person,
    )


def test_a_sorted_score_is_no_identifier():
    assert "score" in studied(noise(100).assign(score=range(1, 101))).schema.features
