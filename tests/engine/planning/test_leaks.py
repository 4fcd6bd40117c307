import numpy as np
import pandas as pd
import pytest

from tests.support.plans import alarms, found, planned, recall_score, studied
from tests.support.tables import noise

SIZES = [(14, 0), (300, 1), (6000, 2)]


@pytest.mark.parametrize(("size", "seed"), SIZES)
@pytest.mark.parametrize(
    ("classes", "disguise"),
    [
        (2, lambda y: y.map({0: "no", 1: "yes"})),
        (2, lambda y: 1 - y),
        (4, lambda y: y.map({0: 7, 1: 2, 2: 9, 3: 4})),
        (0, lambda y: np.log(y + 10)),
        (0, lambda y: np.exp(-y).round(3)),
        (0, lambda y: (y * 3).mask(y.index % 10 == 0)),
    ],
)
def test_the_target_in_disguise_is_set_aside(classes, disguise, size, seed):
    audit = studied(noise(size, seed, classes=classes).assign(other=lambda frame: disguise(frame["y"])))
    assert alarms(audit) == {"target-copy": ("other",)}
    assert "other" not in audit.schema.features


def test_without_the_copy_scores_are_at_chance_and_keep_brings_it_back():
    frame = noise(600).assign(alive=lambda frame: 10 * frame["y"])
    assert recall_score(frame, *planned(frame)) == pytest.approx(0.5, abs=0.07)
    plan, rows = planned(frame, keep=("alive",))
    assert recall_score(frame, plan, rows) == 1 and alarms(plan) == {"target-copy": ("alive",)}


def test_a_copy_that_is_the_only_feature_stays():
    audit = studied(noise(100).assign(alive=lambda frame: 1 - frame["y"])[["alive", "y"]])
    assert audit.schema.features == ("alive",) and "no other feature" in found(audit)["target-copy"].done


@pytest.mark.parametrize(("size", "seed"), [(200, 0), (1000, 1), (6000, 2)])
@pytest.mark.parametrize(
    ("classes", "leak"),
    [
        (2, lambda y, e: y * (100 + 10 * e)),
        (2, lambda y, e: (100 + e).where(y == 1)),
        (2, lambda y, e: y * 5 + e / 1.2),
        (2, lambda y, e: y * np.sign(e) * 20 + e),
        (2, lambda y, e: y.astype(str) + np.where(e > 0, "a", "b")),
        (2, lambda y, e: pd.to_datetime((e * 50).round(), unit="D").where(y == 1)),
        (3, lambda y, e: y.map({0: 20, 1: 0, 2: 40}) + e),
        (0, lambda y, e: y + e / 50),
    ],
)
def test_a_column_that_predicts_almost_perfectly_is_named_and_kept(classes, leak, size, seed):
    frame = noise(size, seed, classes=classes)
    audit = studied(frame.assign(payout=leak(frame["y"], noise(size, seed + 50)["f0"])))
    assert alarms(audit) == {"suspect-leak": ("payout",)}
    assert "payout" in audit.schema.features


@pytest.mark.parametrize("size", [2000, 50_000])
def test_a_leak_of_a_rare_class_is_found(size):
    frame = noise(size).assign(y=np.arange(size) % (size // 25) == 0)
    assert alarms(studied(frame.assign(payout=frame["y"] * 4.2 + frame["f0"]).drop(columns="f0"))) == {
        "suspect-leak": ("payout",)
    }


@pytest.mark.parametrize(("size", "columns"), [(40, 4), (500, 4), (500, 300)])
@pytest.mark.parametrize("rounded", [False, True])
def test_columns_that_add_up_to_the_target_are_set_aside(size, columns, rounded):
    frame = noise(size, columns=columns) * 100
    frame["y"] = frame["f1"] + 2 * frame["f3"] + 5
    frame.loc[::20, "f1"] = np.nan
    audit = studied(frame.round(2) if rounded else frame)
    assert alarms(audit) == {"target-copy": ("f1", "f3")}
    assert not {"f1", "f3"} & set(audit.schema.features)


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        (lambda f: f.f0 - f.f2 + f.f4, ("f0", "f2", "f4")),
        (lambda f: (f.f0 * f.f1).round(2), ("f0", "f1")),
        (lambda f: f.f0 * f.count_, ("f0", "count_")),
        (lambda f: f.f3 / f.f4**2, ("f3", "f4")),
    ],
)
def test_a_difference_product_or_ratio_is_set_aside_too(formula, columns):
    frame = (np.exp(noise(300, columns=5)) * 50).round(2).assign(count_=np.arange(300) % 7)
    assert alarms(studied(frame.assign(y=formula(frame)))) == {"target-copy": columns}


def test_a_short_sum_is_found_among_columns_that_repeat_each_other():
    frame = noise(300, columns=5, classes=0).assign(
        y=lambda f: f.f0 + f.f1, both=lambda f: f.f0 + f.f2 + f.f3
    )
    assert alarms(studied(frame)) == {"target-copy": ("f0", "f1")}


def test_the_terms_of_a_sum_stay_if_they_are_kept_or_all_there_is():
    frame = noise(200, classes=0).assign(y=lambda f: f.f0 + f.f1)
    for audit in (studied(frame, keep=("f0", "f1")), studied(frame[["f0", "f1", "y"]])):
        assert {"f0", "f1"} <= set(audit.schema.features) and alarms(audit) == {"target-copy": ("f0", "f1")}


def test_a_sum_of_many_columns_is_named_and_kept():
    audit = studied(noise(200, columns=6, classes=0).assign(y=lambda f: f.f0 + f.f1 + f.f2 + f.f3))
    assert alarms(audit) == {"suspect-leak": ("f0", "f1", "f2", "f3")} and len(audit.schema.features) == 6


def test_an_identifier_of_a_sorted_file_is_no_leak_besides():
    frame = noise(300).sort_values("y").assign(n=range(300))
    assert alarms(studied(frame)) == {"identifier": ("n",)}


def test_a_quantity_that_grows_every_year_keeps_its_year():
    frame = noise(60).assign(year=range(1960, 2020), y=1.03 ** np.arange(60))
    assert "year" in studied(frame).schema.features


@pytest.mark.parametrize("seed", range(5))
def test_strong_features_and_luck_raise_no_alarm(seed):
    strong = noise(500, seed)
    strong["f0"] += 3 * strong["y"]
    linear = noise(500, seed, classes=0)
    linear["y"] = linear["y"] / 100 + linear["f0"] + linear["f1"]
    few_positives = noise(60, seed, columns=50).assign(y=np.arange(60) < 2)
    for frame in (strong, linear, few_positives, noise(8, seed, columns=20), noise(8, seed, classes=0)):
        assert alarms(studied(frame)) == {}


def test_more_columns_than_rows_is_wide_and_nothing_else():
    assert list(found(studied(noise(60, columns=600)))) == ["wide-table"]


def test_a_repeating_column_that_fixes_the_target_also_names_the_group_option():
    frame = noise(400).assign(tree=[f"T{at % 40}" for at in range(400)], y=np.arange(400) % 40 % 3)
    assert "--group tree" in found(studied(frame))["suspect-leak"].undo


def test_the_counter_of_a_sorted_file_is_an_identifier_after_a_random_split():
    frame = noise(800).sort_values("y").assign(nummer=range(800)).sample(600, random_state=0)
    assert alarms(studied(frame)) == {"identifier": ("nummer",)}


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("rate", [0.15, 1.0])
@pytest.mark.parametrize("nothing", [0.0, np.nan])
def test_an_amount_that_only_an_event_has_is_a_suspect_under_either_task(task, rate, nothing):
    random = np.random.default_rng(0)
    claims = random.poisson(rate, 900)
    frame = noise(900).assign(y=claims, cost=np.where(claims > 0, random.lognormal(7, 1, 900), nothing))
    assert alarms(studied(frame, task=task)) == {"suspect-leak": ("cost",)}


def test_a_reason_that_only_one_class_has_is_a_suspect():
    frame = noise(600, classes=3).assign(y=lambda f: f.y.map({0: "open", 1: "paid", 2: "cancelled"}))
    frame["reason"] = np.where(frame.y == "cancelled", np.where(frame.f0 > 0, "late", "dear"), None)
    assert "whether y is cancelled" in found(studied(frame))["suspect-leak"].seen


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_formula_for_a_count_is_found_under_either_task(task):
    random = np.random.default_rng(0)
    frame = noise(400).assign(a=random.integers(1, 4, 400), b=random.integers(1, 4, 400))
    assert alarms(studied(frame.assign(y=frame.a * frame.b), task=task)) == {"target-copy": ("a", "b")}


@pytest.mark.parametrize(
    ("column", "target", "is_suspect"),
    [
        ("followup_days", "death", True),
        ("time", "status", True),
        ("OS_MONTHS", "alive", True),
        ("days_to_event", "y", True),
        ("N_Days", "Status", True),
        ("days_to_cancel", "cancelled", True),
        ("days_until_departure", "y", False),
        ("followed_accounts", "y", False),
        ("days_since_surgery", "death", False),
        ("age", "death", False),
    ],
)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_time_until_the_targets_event_is_a_suspect(column, target, is_suspect, task):
    random = np.random.default_rng(0)
    lives, watched = random.exponential(1000, 500).round(), random.integers(700, 2000, 500)
    has_died = lives < watched
    frame = noise(500).drop(columns="y").assign(**{column: np.minimum(lives, watched)})
    frame[target] = (~has_died if target == "alive" else has_died) * 1
    expected = {"suspect-leak": (column,)} if is_suspect else {}
    assert alarms(studied(frame, target=(target,), task=task)) == expected


@pytest.mark.parametrize(
    ("labels", "is_suspect"), [(("died", "alive"), True), (("approved", "refused"), False)]
)
def test_the_labels_can_say_that_a_target_is_an_event(labels, is_suspect):
    frame = noise(500)
    frame = frame.assign(time=np.exp(frame.f0 - 0.7 * frame.y), status=np.where(frame.y, *labels))
    found = alarms(studied(frame.drop(columns=["y", "f0"]), target=("status",)))
    assert found == ({"suspect-leak": ("time",)} if is_suspect else {})


def test_an_amount_that_only_some_classes_have_is_a_suspect():
    frame = noise(400, classes=4)
    frame = frame.assign(refund=np.exp(frame.f0) * (frame.y >= 2), y=np.array(list("ABCD"))[frame.y])
    assert alarms(studied(frame.drop(columns="f0"))) == {"suspect-leak": ("refund",)}


def test_a_duration_that_does_not_tell_the_classes_apart_is_no_suspect():
    frame = noise(500).rename(columns={"y": "death"}).assign(time=lambda f: np.exp(f.f0)).drop(columns="f0")
    assert alarms(studied(frame, target=("death",))) == {}


@pytest.mark.parametrize("seed", range(6))
def test_a_borderline_leak_is_judged_alike_in_every_order_of_the_rows(seed):
    frame = noise(150, seed)
    frame["tag"] = np.where(np.arange(150) < 1 + seed % 2, 1 - frame.y, frame.y) * 9 + np.arange(150) % 9
    frame["tag"] = "t" + frame.tag.astype(str)
    orders = [frame, frame.sort_values("y"), *(frame.sample(frac=1, random_state=n) for n in range(3))]
    assert len({str(alarms(studied(each))) for each in orders}) == 1
