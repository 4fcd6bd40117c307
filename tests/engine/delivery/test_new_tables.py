"""A table to predict is read in its own style, row for row, and all five ways to predict agree on it."""

import csv
import runpy
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import spotcheck
from tests.support.commands import refusal, run_script, succeeds
from tests.support.runs import finished_run
from tests.support.tables import rows_of

pytestmark = pytest.mark.usefixtures("inline_runner")
RANDOM = np.random.default_rng(0)
COVERS = {"Basic": 1, "Partial": 2, "Total": 6, "None": -5}
PLANS = pd.DataFrame(
    {
        "cover": RANDOM.choice(list(COVERS), 60),
        "size": RANDOM.uniform(1, 9, 60).round(3),
        "age": RANDOM.integers(20, 70, 60),
    }
)
PLANS["y"] = PLANS.cover.map(COVERS) + 2 * PLANS["size"] + PLANS.age / 10


@pytest.fixture(autouse=True)
def on_the_pool():
    """Fitting in this process is quicker, and gives the same model."""


def train(frame, models="lr", layout=None, **options):
    frame.to_csv("train.csv", index=False, **(layout or {}))
    return finished_run("train.csv", target="y", models=models, folds=2, **options)


def predict(text, *words):
    Path("new.csv").write_text(text)
    result = succeeds("predict", "last", "new.csv", "--out", "out.csv", "--overwrite", *words)
    return rows_of("out.csv")[1:], result.stderr


def numbers(text):
    return [float(row[0]) for row in predict(text)[0]]


def refused(text):
    Path("new.csv").write_text(text)
    return refusal("predict", "last", "new.csv", "--out", "refused.csv")


def test_every_row_that_could_be_data_gets_an_answer_and_any_other_is_named():
    train(PLANS)
    for first in (",-,-", "Basic,abc,xyz", ",,", "Le Havre,,"):
        assert len(numbers(f"cover,size,age\n{first}\n" + "Partial,2.5,31\n" * 4)) == 5
    for last in ("Total,6.0,55", "Average,3,27.5", ",,", "\nLe Havre,,"):
        count = 2 if last.startswith("Average") else 3
        assert len(numbers(f"cover,size,age\nPartial,2.5,31\nBasic,3.5,24\n{last}\n")) == count
    rows, told = predict("New plans\ncover,size,age\n,cm,years\nBasic,2,31\nBasic,3,24\nSum,5,55\n")
    assert len(rows) == 2 and all(f"Line {line} " in told for line in (1, 3, 6))


@pytest.mark.parametrize("name", ["Max Weber", "Max", "Min", "SD", "John N Smith"])
def test_a_last_row_whose_name_sounds_like_a_statistic_is_predicted(name):
    train(PLANS[["age", "y"]].assign(member=PLANS.age % 2))
    assert len(numbers(f"name,age,member\nAnn,34,1\nBob,51,0\nEve,28,1\n{name},51,1\n")) == 4


def test_an_id_does_not_settle_the_decimal_mark():
    train(PLANS, layout={"decimal": ","})
    assert numbers('id,cover,size,age\n1.1,Basic,"1,250",30\n') == pytest.approx([6.5])


def test_a_percentage_that_fits_both_ways_is_refused():
    rates = np.geomspace(0.02, 18, 40).round(3)
    train(pd.DataFrame({"rate": rates, "y": rates + RANDOM.normal(0, 0.5, 40)}))
    assert "is a percentage" in refused("rate\n12%\n8%\n")
    train(
        pd.DataFrame({"rate": [f"{rate}%" for rate in rates + 0.1], "y": rates + RANDOM.normal(0, 0.5, 40)})
    )
    assert "has no unit" in refused("rate\n0.15\n")


def test_columns_whose_difference_matters_are_both_kept():
    loan, extra = RANDOM.choice([1000, 2000, 5000, 10_000], 60), RANDOM.integers(0, 100, 60)
    frame = pd.DataFrame({"loan": loan, "repaid": loan + extra, "y": extra + RANDOM.normal(0, 5, 60)})
    assert train(frame).plan.schema.features == ("loan", "repaid")


def test_blanks_that_differ_from_none_stay_apart_and_a_frame_that_has_lost_the_difference_is_refused():
    frame = PLANS.assign(cover=PLANS.cover.replace("Total", None))
    train(frame)
    model = spotcheck.open_run().model()
    assert model.predict(pd.read_csv("train.csv", keep_default_na=False)).tolist() == pytest.approx(
        PLANS.y.tolist()
    )
    with pytest.raises(ValueError, match="keep_default_na=False"):
        model.predict(pd.read_csv("train.csv"))


def test_ids_are_copied_as_written_also_when_they_are_features():
    train(PLANS)
    ids, sizes = ["1.10", "1.1", "1e3", "NA", "7", "", "007"], ["2.50", "3", "4.0", "1e0", "2", "3", "4"]
    text = "ref,cover,size,age\n" + "".join(
        f"{ref},Basic,{size},31\n" for ref, size in zip(ids, sizes, strict=True)
    )
    assert [row[:2] for row in predict(text, "--id", "ref,size")[0]] == list(
        map(list, zip(ids, sizes, strict=True))
    )


@pytest.mark.parametrize("layout", [{}, {"sep": ";", "decimal": ","}])
def test_the_style_of_numbers_is_each_files_own(layout):
    train(PLANS, layout=layout)
    for new in (
        "cover,size,age\nBasic,1.250,30",
        "cover;size;age\nBasic;1,250;30",
        "cover\tsize\tage\nBasic\t1.250\t30",
    ):
        assert numbers(new + "\n") == pytest.approx([6.5])


def test_training_breaks_only_a_real_tie_in_the_order_of_day_and_month():
    days = pd.Series(pd.date_range("2020-01-01", periods=60, freq="11D")).sample(frac=1, random_state=0)
    train(
        pd.DataFrame({"day": days, "y": (days - days.min()).dt.days + 0.5}),
        layout={"date_format": "%d/%m/%Y"},
    )
    assert numbers("day\n01/02/2020\n") == pytest.approx([31.5])
    assert numbers("day\n01/02/2020\n01/25/2020\n") == pytest.approx([1.5, 24.5])
    assert numbers("day\n01/02/20\n") == numbers("day\n43862\n") == pytest.approx([31.5])


def test_a_bare_number_is_a_percentage_only_where_that_alone_fits():
    shares = np.arange(1, 100, 2)
    train(pd.DataFrame({"share": [f"{share}%" for share in shares], "y": shares + 0.5}))
    for cells in ("12%\n55%", "12\n55", "0.12\n0.55"):
        assert numbers(f"share\n{cells}\n") == pytest.approx([12.5, 55.5])
    for cells in ("1200\n5500", "12 kg\n55 kg"):
        assert "'share'" in refused(f"share\n{cells}\n")
    train(pd.DataFrame({"share": shares, "y": shares + 0.5}), keep="share")
    assert numbers("share\n12%\n55%\n") == pytest.approx([12.5, 55.5])


def test_another_unit_or_currency_is_refused():
    values = RANDOM.uniform(50, 100, (2, 40)).round(1)
    train(
        pd.DataFrame(
            {"w": [f"{v} kg" for v in values[0]], "p": [f"${v}" for v in values[1]], "y": sum(values)}
        )
    )
    assert numbers("w,p\n70,60\n") == numbers("w,p\n70 KG,$60\n") == pytest.approx([130])
    assert "is in lb, but the model takes kg" in refused("w,p\n154 lbs,60\n")
    assert "is in lb" in refused("w,p\n70 kg,60\n71 kg,60\n154 lb,60\n")
    assert numbers("w,p\n70000 g,60\n") == pytest.approx([130])
    assert "has no unit" in refused("w,p\n70000,60\n")
    assert "is in €" in refused("w,p\n70,€60\n")


def test_values_far_from_trainings_are_predicted_and_counted():
    train(PLANS)
    rows, told = predict("cover,size,age\nBasic,2500,31\nBasic,3500,44\nBasic,9.5,52\n")
    assert len(rows) == 3 and "'size': 2 rows far outside the range" in told and "'age'" not in told
    assert "'size': 3 rows far smaller" in predict("cover,size,age\n" + "Basic,0.0025,31\n" * 3)[1]
    assert numbers("cover,size,age\nBasic,-999,31\n") == numbers("cover,size,age\nBasic,,31\n")


def test_a_column_that_repeats_another_is_set_aside():
    kg = RANDOM.uniform(50, 110, 60).round(1)
    run = train(
        pd.DataFrame({"kg": kg, "lb": (kg * 2.20462).round(2), "y": kg / 2 + RANDOM.normal(0, 3, 60)})
    )
    assert run.plan.schema.features == ("kg",)
    assert numbers("kg,lb\n60,\n100,\n") == pytest.approx([30, 50], abs=2)


@pytest.mark.parametrize("missing_in_training", [0, 1])
def test_a_missing_value_among_related_columns_throws_no_linear_model_off(missing_in_training):
    a, b = RANDOM.uniform(0, 100, (2, 80))
    frame = pd.DataFrame(
        {"a": a, "b": b, "sum": a + b + RANDOM.normal(0, 0.05, 80), "y": a + RANDOM.normal(0, 5, 80)}
    )
    frame.loc[: missing_in_training - 1, "sum"] = np.nan
    assert train(frame).leaderboard().winner.mean < 8
    assert numbers("a,b,sum\n10,10,\n90,90,\n,90,180\n") == pytest.approx([10, 90, 90], abs=5)


def five_ways(model="lr"):
    """The first column that each gives for new.csv."""
    succeeds("predict", "last", "new.csv", "--out", "run.csv", "--overwrite", "--models", model)
    succeeds("predict", "m.skops", "new.csv", "--out", "skops.csv", "--overwrite")
    Path("script.csv").unlink(missing_ok=True)
    run_script("m.py", "new.csv", "script.csv")
    with warnings.catch_warnings(action="ignore"):
        models = (joblib.load("m.joblib"), spotcheck.open_run().model(model))
        from_python = [each.predict(pd.read_csv("new.csv")).tolist() for each in models]
    return [pd.read_csv(f"{way}.csv").iloc[:, 0].tolist() for way in ("run", "skops", "script")] + from_python


def export_all(*words):
    for suffix in ("skops", "joblib", "py"):
        succeeds("export", "last", "--out", f"m.{suffix}", *words)


@pytest.mark.parametrize("blanks", [0, 6])
def test_the_level_none_is_the_same_to_every_way_of_predicting(blanks):
    run = train(
        PLANS.assign(
            cover=PLANS.cover.mask(
                PLANS.cover.eq("None").cumsum().between(1, blanks) & PLANS.cover.eq("None")
            )
        )
    )
    assert ("blank-as-label" in [finding.code for finding in run.plan.findings]) == bool(blanks)
    export_all()
    Path("new.csv").write_bytes(Path("train.csv").read_bytes())
    for predicted in five_ways():
        assert predicted == pytest.approx(PLANS.y.tolist())


def test_a_target_that_piles_up_at_zero_is_never_predicted_below_it():
    frame = PLANS[["size", "age"]].assign(y=np.maximum(0, 10 * PLANS["size"] - 40 + RANDOM.normal(0, 3, 60)))
    train(frame, "lr,ridge-10.0")
    plain = LinearRegression().fit(frame[["size", "age"]], frame.y).predict(frame[["size", "age"]])
    assert plain.min() < 0 == spotcheck.open_run().out_of_fold("lr").predicted.min()
    export_all("--models", "lr")
    Path("new.csv").write_bytes(Path("train.csv").read_bytes())
    for predicted in five_ways("lr"):
        assert predicted == pytest.approx(np.maximum(plain, 0).tolist())
    succeeds("stack", "last", "--models", "lr,ridge-10.0", "--with", "vote")
    run = spotcheck.open_run()
    members = [run.predict("new.csv", name).y for name in ("lr", "ridge-10.0")]
    assert run.predict("new.csv", "stack-vote").y.tolist() == pytest.approx((sum(members) / 2).tolist())
    for suffix in ("skops", "py"):
        succeeds("export", "last", "--models", "stack-vote", "--out", f"stack.{suffix}")


@pytest.mark.parametrize(
    "labels", [("1.1", "1.10", "1.2"), ("1.0", "2.0", "3.0"), ("AA", "Aa", "aa"), ("NA", "EU", "AS")]
)
def test_classes_are_written_back_as_typed(labels):
    frame = PLANS[["size"]].assign(y=pd.qcut(PLANS["size"], 3, labels=labels))
    train(frame, "cart")
    export_all()
    run_script("m.py", "train.csv", "script.csv")
    assert [row[0] for row in predict(Path("train.csv").read_text())[0]] == frame.y.tolist()
    assert rows_of("script.csv") == rows_of("out.csv") and not Path("m.rows.jsonl").exists()


def test_labels_that_pandas_has_merged_into_one_number_are_refused():
    train(PLANS.assign(cover=PLANS.cover.map(dict(zip(COVERS, ["1.1", "1.2", "1.10", "1.3"], strict=True)))))
    model = spotcheck.open_run().model()
    assert model.predict(pd.read_csv("train.csv", dtype=str)).tolist() == pytest.approx(PLANS.y.tolist())
    with pytest.raises(ValueError, match="dtype=str"):
        model.predict(pd.read_csv("train.csv"))


def test_no_table_that_a_model_learnt_from_is_replaced(tmp_path, monkeypatch):
    PLANS[:20].to_csv("test.csv", index=False)
    train(PLANS, test="test.csv")
    succeeds("export", "last", "--out", "m.skops")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    PLANS.to_csv("new.csv", index=False)
    for table in ("../train.csv", "../test.csv"):
        for source in ("last", "../m.skops"):
            assert "would be lost" in refusal("predict", source, "new.csv", "--out", table, "--overwrite")
        for words in (
            ["inspect", "last", "--predictions"],
            ["inspect", "last", "--save-rows"],
            ["report", "last", "--out"],
        ):
            assert "would be lost" in refusal(*words, table, "--overwrite")
    assert list(pd.read_csv("../train.csv")) == list(PLANS)


def test_the_script_says_when_its_training_file_has_changed(capsys):
    train(PLANS)
    export_all()
    PLANS.assign(y=-PLANS.y).to_csv("train.csv", index=False)
    with pytest.raises(SystemExit):
        run_script("m.py", "train.csv", "out.csv")
    assert "differs from the file on which this model was scored" in capsys.readouterr().err
    run_script("m.py", "train.csv", "out.csv", "--train", "train.csv")
    assert "differs" in capsys.readouterr().err
    assert pd.read_csv("out.csv").y.tolist() == pytest.approx((-PLANS.y).tolist())


def test_a_test_file_and_a_run_like_it_keep_labels_markers_and_clocks():
    hours = RANDOM.integers(0, 24, 80)
    frame = pd.DataFrame(
        {
            "called": [
                f"2024-03-{1 + n * 7 % 28:02}T{hour:02}:00:00+0{n % 9}:00" for n, hour in enumerate(hours)
            ],
            "temp": np.where(np.arange(80) % 10, RANDOM.uniform(5, 30, 80).round(1), -999),
            "y": np.where(hours < 12, "1.0", "2.0"),
        }
    )
    frame[60:].assign(y=frame.y.str[0]).to_csv("test.csv", index=False, sep=";", decimal=",")
    first = train(frame[:60], "cart", test="test.csv")
    again = finished_run(None, like="last", kind="temp=number")
    for run in (first, again):
        assert run.plan.labels in (("1.0", "2.0"), ("2.0", "1.0")) and run.leaderboard().holdout.score > 0.9
    missing = [next(c.missing for c in run.plan.schema.columns if c.name == "temp") for run in (first, again)]
    assert missing == [6, 0]


UNTIDY = {
    "cover": ["Basic", "None", "Total", "BASIC ", "Unseen", "", "?"],
    "gene": ["AA", "Aa", "aa", "aA", ""],
    "zip": ["01234", "90210", "00501", "77777", ""],
    "share": ["12%", "55.5%", "80%", "", "-"],
    "views": ["969", "1.2k", "2.1M", "<500", "NA", "-999"],
    "took": ["1:02:03", "0:10:00", "2:00:59", ""],
    "called": ["2024-03-04T01:30:00+08:00", "2024-05-03T22:00:00-05:00", "2024-04-06T09:00:00Z", ""],
    "size": ["1.250", "7.5", "3", "", "900"],
}


@pytest.mark.parametrize("name", ["train.csv", "train.xlsx"])
@pytest.mark.slow
def test_rows_in_equal_rows_out_and_all_five_ways_agree_on_any_untidy_table(name):
    frame = pd.DataFrame({column: RANDOM.choice(cells[:3], 80) for column, cells in UNTIDY.items()})
    frame["views"] = [
        f"{value:.1f}k" if value > 1 else "969"
        for value in RANDOM.uniform(0, 900, 80) * (np.arange(80) % 9 > 0)
    ]
    frame["took"] = [f"{second // 3600}:{second // 60 % 60:02}:07" for second in RANDOM.integers(0, 9000, 80)]
    frame["y"] = RANDOM.normal(size=80)
    frame.to_csv("train.csv", index=False)
    frame.to_excel("train.xlsx", index=False)
    run = finished_run(name, target="y", models="ridge-1.0", folds=2, derive="each=views/size")
    assert len(run.plan.schema.features) == len(UNTIDY) + 1
    export_all()
    assert Path("m.rows.jsonl").exists() == (name == "train.xlsx")
    script = runpy.run_path("m.py")
    fitted, models = script["fit"](), (joblib.load("m.joblib"), spotcheck.open_run().model())

    @settings(max_examples=settings().max_examples // 6)
    @given(
        st.lists(st.tuples(*map(st.sampled_from, UNTIDY.values())), min_size=1, max_size=8),
        st.sampled_from(",;\t"),
    )
    def agree(rows, separator):
        with open("new.csv", "w", newline="") as file:
            csv.writer(file, delimiter=separator).writerows([list(UNTIDY), *rows])
        ways = []
        for source in ("last", "m.skops"):
            succeeds("predict", source, "new.csv", "--out", "out.csv", "--overwrite")
            ways.append(pd.read_csv("out.csv").y)
        with warnings.catch_warnings(action="ignore"):
            ways.append(script["predict"](fitted, script["read"]("new.csv")).y)
            ways += [model.predict(pd.read_csv("new.csv", sep=separator)) for model in models]
        assert len(ways[0]) == len(rows)
        for other in ways[1:]:
            assert list(other) == pytest.approx(list(ways[0]))

    agree()


def shifts(start, rows):
    """Open by the local clock, across a change to summer time."""
    when = pd.date_range(start, periods=rows, freq="7h", tz="America/Los_Angeles")
    return pd.DataFrame({"when": when, "y": np.where((when.hour >= 9) & (when.hour < 17), "open", "shut")})


def predicted_from(path, *words):
    succeeds("predict", "last", path, "--out", "out.csv", "--overwrite", *words)
    return pd.read_csv("out.csv").y.tolist()


def test_times_keep_their_local_clock_in_every_format():
    train(shifts("2024-01-01", 600), "cart")
    new = shifts("2024-02-20 03:00", 100)
    new.to_csv("new.csv", index=False)
    new.to_parquet("new.parquet")
    new.to_feather("new.feather")
    for path in ("new.csv", "new.parquet", "new.feather"):
        assert predicted_from(path) == new.y.tolist()


def test_times_in_utc_need_the_name_of_the_local_clock_that_was_learnt():
    train(shifts("2024-01-01", 600), "cart")
    new = shifts("2024-02-20 03:00", 100)
    new.assign(when=new.when.dt.tz_convert("UTC")).to_parquet("utc.parquet")
    assert "--timezone" in refusal("predict", "last", "utc.parquet", "--out", "out.csv")
    assert predicted_from("utc.parquet", "--timezone", "America/Los_Angeles") == new.y.tolist()
    assert "Mars" in refusal("predict", "last", "utc.parquet", "--out", "other.csv", "--timezone", "Mars")


def test_a_model_keeps_the_time_zone_that_it_was_trained_with():
    old, new = shifts("2024-01-01", 600), shifts("2024-02-20 03:00", 100)
    train(old.assign(when=old.when.dt.tz_convert("UTC")), "cart", timezone="America/Los_Angeles")
    new.assign(when=new.when.dt.tz_convert("Asia/Tokyo")).to_csv("new.csv", index=False)
    assert predicted_from("new.csv") == new.y.tolist()


TRUTHS = [("True", "False"), ("yes", "no"), ("1", "0"), ("Y", "N")]


@pytest.mark.parametrize("learnt", TRUTHS[:3], ids="/".join)
def test_yes_and_no_may_be_spelt_in_another_way_than_in_training(learnt):
    is_member, noise = PLANS["size"] > 5, np.random.default_rng(1).normal(0, 4, 60)
    y = PLANS.age + 40 * is_member + noise
    train(pd.DataFrame({"member": np.where(is_member, *learnt), "age": PLANS.age, "y": y}))
    expected = LinearRegression().fit(np.c_[is_member, PLANS.age], y).predict([[1, 50], [0, 50]])
    for yes, no in TRUTHS:
        assert numbers(f"member,age\n{yes},50\n{no},50\n") == pytest.approx(expected)


def test_only_a_cell_that_could_call_a_function_or_read_a_cell_gains_an_apostrophe():
    train(PLANS)
    kept, changed = ["+44 7700 900000", "-5 to 0", "@home", "-"], ["=A1", "+SUM(1)", "-2+B3", "@cmd|x!y"]
    text = "note,cover,size,age\n" + "".join(f"{note},Basic,2,31\n" for note in kept + changed)
    rows, told = predict(text, "--id", "note")
    assert [row[0] for row in rows] == kept + [f"'{note}" for note in changed]
    assert "4 cells gained an apostrophe" in " ".join(told.split())


def test_new_rows_in_a_guessed_encoding_are_quoted():
    train(PLANS)
    Path("new.csv").write_text("town,cover,size,age\nŁódź,Basic,2,31\n", encoding="cp1250")
    words = ("predict", "last", "new.csv", "--id", "town", "--out", "out.csv", "--overwrite")
    assert "£ódŸ" in succeeds(*words).stderr
    assert "--encoding" not in succeeds(*words, "--encoding", "cp1250").stderr
    assert rows_of("out.csv")[1][0] == "Łódź"


@pytest.mark.parametrize("labels", [{1: "North", 2: "South", 3: "West"}, {1: "0", 2: "1", 3: "2"}])
def test_a_model_that_learnt_value_labels_also_takes_their_codes(labels):
    frame = pd.DataFrame({"region": [1.0, 2, 3] * 20, "y": np.tile([10, 20, 30], 20) + PLANS["size"] / 1000})
    pyreadstat.write_sav(frame, "train.sav", variable_value_labels={"region": labels})
    finished_run("train.sav", target="y", models="cart", folds=2, keep="region")
    for cells in (labels, labels.values()):
        assert numbers("region,k\n" + "".join(f"{cell},a\n" for cell in cells)) == pytest.approx(
            [10, 20, 30], abs=0.1
        )


def test_a_model_of_dates_alone_can_be_evaluated():
    train(shifts("2024-01-01", 200), "cart", time="none")
    shifts("2025-01-01", 100).to_csv("later.csv", index=False)
    assert "100 rows" in succeeds("evaluate", "last", "later.csv").stdout
