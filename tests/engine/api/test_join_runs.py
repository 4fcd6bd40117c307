"""Runs with related tables, from the folds to the exports."""

import runpy
from pathlib import Path
from zipfile import ZipFile

import joblib
import numpy as np
import pandas as pd
import pytest

import spotcheck
from spotcheck.options import Options
from tests.support.commands import command_json, refusal, run_script, succeeds
from tests.support.plans import found, never_straddles, planned, studied
from tests.support.runs import model
from tests.support.shops import CUTOFF, shop, write_shop

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore::UserWarning")]
RUN = ("run", "customers.csv", "--target", "y", "--folds", 3, "--models", "logistic", "--metric", "roc_auc")


def join(**tables):
    return Options.from_keywords(None, {"join": tables}).join


def predicted(*words, source="last", data="customers.csv"):
    succeeds("predict", source, data, "--probabilities", "--out", "p.csv", "--overwrite", *words)
    return pd.read_csv("p.csv")["p(yes)"].to_numpy()


def ratings(rows=600):
    random = np.random.default_rng(0)
    users = random.integers(30, size=rows)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(10**7, size=rows), "s")
    return pd.DataFrame(
        {"user_id": users, "at": times, "x": random.normal(size=rows), "y": random.normal(users)}
    )


def test_the_summary_gives_the_link_and_the_score_with_and_without_the_table():
    write_shop()
    board, alone = command_json(*RUN, "--join", "purchases.csv"), command_json(*RUN)
    [worth] = board["worth"]
    assert 0.7 < worth["score_with"] == model(board, "logistic")["mean"] < 0.9
    assert worth["score_without"] == max(row["mean"] for row in alone["models"])
    scores = f"{worth['score_without']:.2f} to {worth['score_with']:.2f}"
    assert worth["in_words"] == f"Joining purchases raises the ROC AUC from {scores}."
    assert "id = customer_id" in next(
        each["message"] for each in board["findings"] if each["code"] == "joined"
    )


def test_importance_is_summed_by_table():
    write_shop()
    succeeds(*RUN, "--join", "purchases.csv", "--derive", 'twice="purchases: count" ** 2')
    numbers = command_json("inspect", "last", "--plot", "importance")
    own = next(each["importance"] for each in numbers["columns"] if each["column"] == "age")
    total = sum(each["importance"] for each in numbers["columns"])
    by_table = {each["table"]: each["importance"] for each in numbers["tables"]}
    assert by_table == pytest.approx({"purchases": total - own, "customers.csv": own})


def test_the_leak_checks_see_a_lookups_column():
    main, _ = shop()
    notes = pd.DataFrame(
        {"id": main.id, "status": main.y.map({"yes": "back", "no": "gone"}), "size": main.age % 7}
    )
    assert found(studied(main, join=join(notes=notes)))["target-copy"].columns == ("notes: status",)


def test_rows_that_share_a_key_share_a_fold():
    main, purchases = shop()
    main = pd.concat([main, main.assign(age=main.age + 1)]).rename(columns={"id": "card"})
    plan, rows = planned(main, join=join(purchases=purchases.rename(columns={"customer_id": "card"})))
    assert never_straddles(main.card, rows.splits) and "card" not in plan.schema.features


def test_a_tables_own_past_gives_earlier_targets_only_where_the_folds_keep_them_from_training():
    table, mean = ratings(), "past by user_id: mean of y"
    plan, rows = planned(table, join=join(past=table))
    assert mean in plan.schema.features
    assert all(table["at"][split.train].max() < table["at"][split.test].min() for split in rows.splits)
    assert mean in studied(table, join=join(past=table), time="none").schema.features  # the users are groups
    for options in ({"join": join(past=table), "cv": "kfold"}, {"join": join(**{"past before none": table})}):
        audit = studied(table, **options)
        assert mean in found(audit)["joined-target"].columns and mean not in audit.schema.features
    assert not any(
        " x" in name for name in studied(table, join=join(past=table), drop=("x",)).schema.features
    )


def test_predict_python_and_every_export_agree_on_new_rows_and_hold_no_related_row():
    _, purchases = write_shop()
    purchases.assign(receipt=[f"secret{n}" for n in purchases.index]).to_csv("purchases.csv", index=False)
    succeeds(*RUN, "--join", "purchases.csv")
    new, current = shop(80, seed=1, first=1000)
    new.to_csv("new.csv", index=False)
    current.to_csv("june.csv", index=False)
    expected = predicted("--join", "june.csv", data="new.csv")
    assert np.corrcoef(expected, new.y == "yes")[0, 1] > 0.3
    for suffix in ("skops", "joblib", "py"):
        succeeds("export", "last", "--out", f"m.{suffix}")
    estimator, script = joblib.load("m.joblib"), runpy.run_path("m.py")
    run_script("m.py", "new.csv", "out.csv", "--join", "june.csv", "--probabilities")
    for other in (
        predicted("--join", "june.csv", source="m.skops", data="new.csv"),
        spotcheck.open_run().predict(new, join=current, probabilities=True)["p(yes)"],
        spotcheck.open_model("m.skops").predict(
            new, join={"purchases": current[current.date < CUTOFF]}, probabilities=True
        )["p(yes)"],
        estimator.predict_proba(new, join=current)[:, 1],
        [estimator.predict_proba(new[at : at + 1], join=current)[0, 1] for at in range(3)] + [*expected[3:]],
        script["predict"](script["fit"]("customers.csv", purchases), new, True, current)["p(yes)"],
        pd.read_csv("out.csv")["p(yes)"],
    ):
        assert list(other) == pytest.approx(expected, abs=1e-5)
    held = [path.read_bytes() for path in Path().glob("m.*")] + [ZipFile("m.skops").read("spotcheck.json")]
    assert not any(b"secret1" in data or b"purchases.csv" in data for data in held)
    assert command_json("evaluate", "m.skops", "new.csv", "--join", "june.csv")["as_expected"]
    with pytest.raises(ValueError, match="related table purchases"):
        estimator.predict(new)


def test_a_missing_or_stale_table_is_refused():
    main, purchases = write_shop()
    succeeds(*RUN, "--join", "purchases.csv")
    words = ("predict", "last", "new.csv", "--out", "p.csv")
    main.assign(id=main.id + 250).to_csv("new.csv", index=False)
    assert "related table purchases" in refusal(*words)
    assert "of the rows have a match in purchases" in refusal(*words, "--join", "purchases.csv")
    assert "may be stale" in succeeds(*words, "--join", "purchases.csv", "--allow-unmatched").stderr
    main.assign(as_of="2025-03-01").to_csv("new.csv", index=False)
    assert "ends 206 days before" in refusal(*words, "--overwrite", "--join", "purchases.csv")
    main.to_csv("new.csv", index=False)
    for table, cause in (
        (purchases[purchases.date > "2024-05-01"], "goes back only 60 days, against 182"),
        (
            purchases.assign(date=purchases.date.mask(purchases.index % 4 == 0)),
            "25% of the matching rows lack",
        ),
    ):
        table.to_csv("cut.csv", index=False)
        assert cause in refusal(*words, "--overwrite", "--join", "cut.csv")
    purchases.drop(columns="dollars").to_csv("cut.csv", index=False)
    assert "'dollars', which cut.csv lacks" in refusal(*words, "--overwrite", "--join", "cut.csv")
    assert "would be lost" in refusal(
        "predict", "last", "customers.csv", "--join", "purchases.csv", "--out", "purchases.csv", "--overwrite"
    )


def test_after_one_date_for_all_rows_predict_takes_the_current_rows_and_evaluate_asks_for_the_date():
    main, purchases = write_shop()
    succeeds(*RUN, "--join", "purchases.csv")
    then = predicted("--join", "purchases.csv")
    main.assign(as_of=purchases.date.max() + pd.Timedelta(days=1)).to_csv("now.csv", index=False)
    now = predicted("--join", "purchases.csv", data="now.csv")
    main.drop(columns="as_of").to_csv("customers.csv", index=False)
    succeeds(*RUN, "--join", "purchases.csv before 2024-07-01")
    assert predicted("--join", "purchases.csv before 2024-07-01") == pytest.approx(then)
    assert predicted("--join", "purchases.csv") == pytest.approx(now)
    assert "before DATE" in refusal("evaluate", "last", "customers.csv", "--join", "purchases.csv")


def test_a_test_file_is_joined_too_and_a_later_run_needs_no_file():
    main, purchases = write_shop()
    main[:200].to_csv("customers.csv", index=False)
    main[200:].to_csv("test.csv", index=False)
    first = command_json(*RUN, "--join", "purchases.csv", "--test", "test.csv")
    assert first["holdout"]["score"] > 0.7
    Path("purchases.csv").unlink()
    again = command_json("run", "--like", first["name"])
    assert (again["holdout"]["score"], again["worth"]) == (first["holdout"]["score"], first["worth"])
    assert not command_json("run", "--like", first["name"], "--join", "none")["worth"]
    purchases.to_csv("purchases.csv", index=False)
    assert (
        command_json("run", "--like", "last", "--join", "purchases.csv")["holdout"]["score"]
        == first["holdout"]["score"]
    )


def test_a_corrected_join_takes_the_place_of_the_earlier_runs():
    write_shop()
    leaking = command_json(*RUN, "--join", "purchases.csv before none")["worth"]
    [honest] = command_json("run", "--like", "last", "--join", "./purchases.csv")["worth"]
    assert honest["score_with"] < 0.9 and honest["score_with"] < leaking[0]["score_with"]


def test_related_frames_are_told_apart_by_their_columns_and_lose_nothing_in_silence():
    main, purchases = shop()
    main["as_of"] += pd.Timedelta(hours=9)
    hours = pd.to_timedelta(purchases.index % 24, "h")
    purchases = purchases.assign(
        date=purchases.date + hours,
        code=["01", "02", None] * (len(purchases) // 3) + ["01"] * (len(purchases) % 3),
    )
    purchases["aisle"], towns = (
        purchases.aisle.replace("toys", "None"),
        pd.DataFrame({"id": main.id, "town": main.id % 3}),
    )
    run = spotcheck.compare(main, "y", join=[purchases, towns], models="logistic", folds=3)
    estimator = run.model()
    expected = estimator.join(main, [purchases, towns])
    assert run.predict(main, join=[towns, purchases]).y.tolist() == estimator.predict(expected).tolist()
    as_numbers = estimator.join(main, [purchases.astype({"code": float}), towns])
    assert as_numbers["related: share with code 01"].equals(expected["related: share with code 01"])
    with pytest.raises(ValueError, match="NaN could be the label 'None'"):
        estimator.join(main, [purchases.assign(aisle=purchases.aisle.replace("None", None)), towns])
    by_day = estimator.join(main, [purchases.assign(date=purchases.date.dt.normalize()), towns])
    assert by_day["related: count"].sum() == (purchases.date < CUTOFF).sum()


def test_every_aggregate_of_a_related_column_is_dropped_by_its_name():
    main, purchases = shop()
    features = studied(main, join=join(log=purchases), drop=("log: dollars",)).schema.features
    assert "log: count" in features and not any("dollars" in name for name in features)


def test_a_related_cell_that_cannot_be_read_is_reported():
    main, purchases = shop()
    purchases["dollars"] = ["twelve", *purchases.dollars[1:].astype(str)]
    assert found(studied(main, join=join(log=purchases)))["unread-cells"].columns == ("log: dollars",)


def test_a_forecast_refuses_a_join():
    write_shop()
    assert "horizon" in refusal(*RUN, "--join", "purchases.csv", "--horizon", 3)
