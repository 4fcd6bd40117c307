import json
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

import spotcheck
from tests.support.commands import command, command_json, refusal, succeeds
from tests.support.runs import finished_run
from tests.support.tables import patients, people

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore::UserWarning")]


def saved(frame, **options):
    finished_run(frame, **{"target": "fate", "models": "logistic-1.0", "folds": 3} | options)
    succeeds("export", "last", "--out", "m.skops", "--overwrite")
    return spotcheck.open_model("m.skops")


def evaluated(frame, source="m.skops", *words):
    frame.to_csv("later.csv", index=False)
    result = command("evaluate", source, "later.csv", "--json", *words)
    return result.returncode, json.loads(result.stdout)


def drifted(model, frame):
    return [each.column for each in model.evaluate(frame).drift]


def test_the_score_is_scikit_learns_and_a_broken_model_exits_with_1():
    model, later = saved(people(400)), people(300, seed=1)
    code, found = evaluated(later)
    assert (code, found["as_expected"], found["drift"]) == (0, True, [])
    assert found["score"] == approx(metrics.accuracy_score(later.fate, model.predict(later).fate))
    assert found["expected"] == command_json("show", "last")["expected"]
    assert evaluated(later, "last") == (code, found)
    code, found = evaluated(later.assign(fate=later.fate.to_numpy()[::-1]))
    assert (code, found["as_expected"], found["drift"]) == (1, False, [])
    assert "Worse than expected" in command("evaluate", "m.skops", "later.csv").stdout


def test_fresh_rows_seldom_raise_an_alarm():
    model = saved(people(300))
    found = [model.evaluate(people(rows, seed)) for seed, rows in enumerate([15, 40, 100, 2000] * 5, 1)]
    assert sum(not each.as_expected or bool(each.drift) for each in found) <= 1


def test_drifted_columns_come_most_important_first_with_or_without_a_target():
    model, later = saved(people(400)), people(300, seed=1).drop(columns="fate")
    moved = later.assign(port="Oslo", fare=later.fare + 25, age=later.age + 0.5)
    code, found = evaluated(moved)
    assert (code, found["score"], found["as_expected"]) == (0, None, None)
    assert [each["column"] for each in found["drift"]] == ["fare", "port"]
    assert found["drift"][1]["change"] == "100% of its values were never seen in training, where 0% is usual"
    assert evaluated(moved, "m.skops", "--fail-on-drift")[0] == 1
    assert drifted(model, later.assign(age=later.age.mask(later.index % 3 == 0))) == ["age"]
    assert drifted(model, later.assign(sex=later.sex.str.upper())) == []
    many = people(20_000, seed=2)
    assert drifted(model, many.assign(fare=many.fare + 1)) == []


def test_a_column_that_others_would_fill_is_seen_to_have_gone_blank():
    frame = people(400).assign(tax=lambda rows: rows.fare / 5 + np.random.default_rng(0).normal(0, 0.3, 400))
    assert drifted(saved(frame[:200]), frame[200:].assign(tax=np.nan)) == ["tax"]


def test_a_few_new_groups_are_neither_drift_nor_a_failure():
    model = saved(patients(count=60, classes=0), target="y", models="lr")
    found = [model.evaluate(patients(count=5, visits=60, seed=seed, classes=0)) for seed in range(1, 9)]
    assert all(each.as_expected and not each.drift for each in found)


def test_under_time_order_a_season_is_no_drift():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=790), "x": random.normal(size=790)})
    frame["heat"] = np.sin(frame.index / 58) + random.normal(0, 0.2, 790)
    model = saved(
        frame.assign(y=frame.x + frame.heat + random.normal(size=790))[:730],
        target="y",
        time="day",
        models="ridge-1.0",
    )
    assert drifted(model, frame[730:]) == []
    assert drifted(model, frame[730:].assign(x=frame.x + 3)) == ["x"]


def test_a_threshold_weights_a_filter_and_a_derived_target_all_count():
    def table(seed):
        return people(500, seed).assign(w=lambda rows: rows.id % 4)

    options = {
        "derive": "safe=fate='lived'",
        "where": "age>20",
        "weight": "w",
        "threshold": "0.2",
        "drop": "fate",
    }
    model, later = saved(table(0), target="safe", metric="f1", **options), table(1)
    kept, found = later[later.age > 20], model.evaluate(later)
    y_pred = model.predict(kept).safe.astype(int)
    assert found.score == approx(metrics.f1_score(kept.fate == "lived", y_pred, sample_weight=kept.w))
    assert found.as_expected and found.rows == len(kept)
    folds = spotcheck.open_run().out_of_fold()
    at_threshold = metrics.f1_score(folds.actual, folds.predicted, sample_weight=table(0).w.iloc[folds.index])
    assert found.metrics["f1"][1] == approx(at_threshold, abs=0.01)


def test_a_rise_in_ordinary_errors_is_not_hidden_by_a_few_huge_ones():
    def table(seed, spread):
        random = np.random.default_rng(seed)
        x = random.normal(size=500)
        return pd.DataFrame({"x": x, "y": 9 * x + random.normal(0, spread, 500) + 30 * (np.arange(500) < 4)})

    found = saved(table(0, 1), target="y", models="lr").evaluate(table(1, 2))
    assert (found.as_expected, found.worse) == (False, ("mae",))


def test_rows_that_the_model_learnt_from_flatter_no_score():
    frame = people(400)
    finished_run(frame[:250], target="fate", models="cart", folds=2)
    grown, new = (evaluated(rows, "last")[1] for rows in (frame, frame[250:]))
    assert (grown["score"], grown["rows"]) == (new["score"], 150) and "250 rows" in grown["warnings"][0]
    code, found = evaluated(frame[:250], "last")
    assert (code, found["as_expected"]) == (0, None) and "learnt from every row" in found["warnings"][0]


def test_unusual_targets_are_explained():
    model, later = saved(people(200), target="port", metric="accuracy"), people(100, seed=1)
    odd = later.assign(port=later.port.mask(later.index < 20, "Oslo").mask(later.index >= 90))
    assert model.evaluate(odd).score == approx((model.predict(odd).port == odd.port)[:90].mean())
    assert model.evaluate(later[:5]).as_expected is None
    later.assign(port=later.index % 3).to_csv("later.csv", index=False)
    assert "Write the classes as the training table did" in refusal("evaluate", "m.skops", "later.csv")


def test_a_model_that_was_saved_with_its_score_alone_is_judged_by_that():
    saved(people(400))
    with ZipFile("m.skops") as archive, ZipFile("old.skops", "w") as old:
        for name in archive.namelist():
            content = archive.read(name)
            old.writestr(
                name, content.replace(b'"reference"', b'"unknown"') if name == "spotcheck.json" else content
            )
    later = people(300, seed=1)
    code, found = evaluated(later, "old.skops")
    assert (code, found["expected"]["low"], found["columns_compared"]) == (0, None, 0)
    assert found["expected"]["score"] == command_json("show", "last")["models"][0]["mean"]
    assert evaluated(later.assign(fate=later.fate.to_numpy()[::-1]), "old.skops")[0] == 1


def test_a_saved_model_holds_no_row():
    frame = people(200).assign(
        note=[f"the number {'secret' * (n < 9)} {n} of row {n * 7}" for n in range(200)]
    )
    saved(frame, kind="note=text")
    with ZipFile("m.skops") as archive:
        card = archive.read("spotcheck.json")
    background = pd.DataFrame(json.loads(card)["card"]["reference"]["background"])
    assert b"secret" not in card and len(background.merge(frame, on=["age", "fare"])) <= 1


def test_an_outlier_excuses_no_broken_model_and_a_mild_one_is_no_failure():
    model, later = saved(people(400), target="fare", models="lr"), people(300, seed=1)
    with_outlier = lambda fares, value: later.assign(fare=fares.mask(later.index == 0, value))  # noqa: E731
    assert model.evaluate(with_outlier(later.fare, 400)).as_expected
    assert not model.evaluate(with_outlier(2 * later.fare, 400)).as_expected
    assert not model.evaluate(with_outlier(later.fare, 999_999)).as_expected


def test_the_same_subjects_with_new_outcomes_are_new_rows():
    frame = people(200)
    finished_run(frame, target="fare", models="lr", folds=2)
    code, found = evaluated(frame.assign(fare=10 * frame.fare), "last")
    assert (code, found["scored_rows"]) == (1, 200)


def test_a_card_whose_summary_is_another_models_is_called_damaged():
    saved(people(100))
    with ZipFile("m.skops") as archive, ZipFile("odd.skops", "w") as odd:
        for name in archive.namelist():
            odd.writestr(name, archive.read(name).replace(b'"background": {', b'"background": {"x": [], '))
    people(20).to_csv("later.csv", index=False)
    assert "damaged" in refusal("evaluate", "odd.skops", "later.csv")


def test_a_renamed_class_or_one_absent_target_of_several_is_refused():
    saved(people(200))
    people(100, seed=1).replace({"fate": {"lived": "saved"}}).to_csv("later.csv", index=False)
    assert "holds 'saved'" in refusal("evaluate", "m.skops", "later.csv")
    saved(people(200), target="age,fare", models="lr")
    people(100, seed=1).drop(columns="fare").to_csv("later.csv", index=False)
    assert "none of 'fare'" in refusal("evaluate", "m.skops", "later.csv")


def test_drift_in_text_is_said_to_be_in_its_length():
    random = np.random.default_rng(0)
    words = [f"word{number}" for number in range(40)]

    def reviews(length):
        texts = [" ".join(random.choice(words, length + row % 3)) for row in range(200)]
        return pd.DataFrame({"review": texts, "x": random.normal(size=200), "y": random.normal(size=200)})

    run = spotcheck.compare(reviews(6), "y", models="ridge-1.0", folds=2)
    [drift] = run.evaluate(reviews(20)).drift
    assert drift.column == "review" and drift.change.startswith("in length, its median went")


def test_a_regression_with_pooled_folds_is_saved_and_evaluated():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=60)}).assign(y=lambda f: 3 * f.x + random.normal(size=60))
    model = saved(frame[:15], target="y", models="lr", cv="loo", folds=None)
    errors = model.predict(frame[15:]).y - frame.y[15:]
    assert model.evaluate(frame[15:]).score == approx(np.sqrt((errors**2).mean()))


def test_predictions_say_which_files_the_model_learnt_from():
    people().to_csv("train.csv", index=False)
    people(40, seed=1, first=500).to_csv("test.csv", index=False)
    people(5, seed=2, first=900).to_csv("new.csv", index=False)
    finished_run("train.csv", target="fate", models="logistic-1.0", folds=2, test="test.csv")
    assert "80 rows of train.csv." in succeeds("predict", "last", "test.csv", "--out", "a.csv").stdout
    assert (
        "120 rows of train.csv and test.csv."
        in succeeds("predict", "last", "new.csv", "--out", "b.csv").stdout
    )


def loans(rows, seed, shift):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    is_default = random.random(rows) < 1 / (1 + np.exp(2.2 - shift - 2 * a - b))
    return pd.DataFrame({"a": a, "b": b, "y": np.where(is_default, "yes", "no")})


def test_decisions_are_judged_and_a_shifted_target_is_named_although_the_ranking_holds():
    model, later = saved(loans(600, 0, 0), target="y", metric="roc_auc"), loans(600, 1, 3)
    code, found = evaluated(later)
    assert found["expected"]["low"] < found["score"] < found["expected"]["high"]
    assert (code, found["worse"]) == (1, ["recall"])
    recall = metrics.recall_score(later.y, model.predict(later).y, pos_label="yes")
    assert found["metrics"]["recall"]["score"] == approx(recall)
    assert [(each["column"], each["is_target"]) for each in found["drift"]] == [("y", True)]
    said = " ".join(command("evaluate", "m.skops", "later.csv").stdout.split())
    assert "recall fell from" in said and "The target y has shifted" in said
    assert f"to {(later.y == 'yes').mean():.0%} of the rows" in said


def test_decisions_are_judged_where_the_runs_metric_is_undefined():
    saved(loans(600, 0, 0), target="y", metric="roc_auc")
    code, found = evaluated(loans(600, 1, 0).assign(y="yes"))
    assert (code, found["score"], found["worse"]) == (1, None, ["recall"])


def towns(rows, seed, first=0, count=80):
    random = np.random.default_rng(seed)
    town, x = first + random.integers(0, count, rows), random.normal(size=rows)
    return pd.DataFrame({"town": [f"Town {n}" for n in town], "x": x, "y": town % 7 + x})


def test_unseen_categories_are_drift_unless_training_kept_meeting_new_ones():
    model, later = saved(towns(900, 0), target="y", models="ridge-1.0"), towns(300, 1, first=70)
    [drift] = model.evaluate(later.drop(columns="y")).drift
    assert drift.change.startswith(f"{(~later.town.isin(towns(900, 0).town)).mean():.0%} of its values")
    assert drifted(model, towns(300, 2)) == []
    assert (
        drifted(saved(towns(500, 0, count=400), target="y", models="ridge-1.0"), towns(300, 1, count=400))
        == []
    )


def reviews(rows, seed, suffix=""):
    random = np.random.default_rng(seed)
    words = np.array(
        [
            f"{word}{suffix or 'a'}"
            for word in ["the", "room", "was", "and", "with", "stay", "great", "awful", "late"]
        ]
    )
    texts = [" ".join(random.choice(words, random.integers(8, 16))) for _ in range(rows)]
    return pd.DataFrame({"review": texts, "y": ["good" if "great" in text else "bad" for text in texts]})


def test_unknown_words_are_drift_and_the_saved_model_spells_out_no_rare_one():
    table = reviews(300, 0)
    table.loc[:11, "review"] += " zwicky"
    model = saved(table, target="y")
    assert (drifted(model, reviews(200, 1)), drifted(model, reviews(200, 1, "o").drop(columns="y"))) == (
        [],
        ["review"],
    )
    with ZipFile("m.skops") as file:
        assert not any(b"zwicky" in file.read(name) for name in file.namelist())


def weakly_predicted(rows, seed, low=-2, high=2):
    random = np.random.default_rng(seed)
    x = random.uniform(low, high, rows)
    return pd.DataFrame({"x": x, "y": np.exp(x + random.normal(0, 0.7, rows))})


def test_a_fifth_of_the_targets_shuffled_is_noticed_though_the_metric_is_noisy():
    model, verdicts = saved(weakly_predicted(600, 0), target="y", models="cart:max_depth=3"), []
    for seed in range(1, 11):
        later = weakly_predicted(300, seed)
        shuffled = later.assign(y=later.y.mask(later.index < 60, later.y.to_numpy()[::-1]))
        verdicts.append([model.evaluate(each).as_expected for each in (later, shuffled)])
    fresh, broken = np.mean(verdicts, axis=0)
    assert fresh >= 0.9 and broken <= 0.1


def test_rows_from_a_narrow_part_of_the_range_are_no_concept_drift():
    model = saved(weakly_predicted(1500, 0), target="y", models="cart:max_depth=4")
    assert not any(
        model.evaluate(weakly_predicted(300, seed, 0.3, 0.9)).concept_drift for seed in range(1, 6)
    )


def test_batches_that_are_predicted_side_by_side_keep_their_order(monkeypatch):
    model, later = saved(people(200), threshold="0.3"), people(95, seed=1)
    expected = model.predict(later, probabilities=True)
    monkeypatch.setattr("spotcheck.runtime.model.ROWS_AT_ONCE", 10)
    monkeypatch.setattr("spotcheck.delivery.predict.usable_cores", lambda: 4)
    pd.testing.assert_frame_equal(model.predict(later, probabilities=True), expected)
    assert model.predict(later).fate.equals(expected.fate)
