"""How a related table is linked, and the features that it gives."""

import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spotcheck.data.read import from_frame, read_table
from spotcheck.data.related.apply import apply_joins
from spotcheck.data.related.features import MAX_FEATURES
from spotcheck.errors import AmbiguousJoin, SpotcheckError
from spotcheck.join_syntax import JoinClauses, parse_join
from spotcheck.options import Options
from tests.support.shops import CUTOFF, shop, write_shop


def joined(main, related, text="log", **options):
    options = Options.from_keywords(None, {"join": {text: related}, **options})
    dataset = apply_joins(from_frame(main, options), options)
    return dataset.frame.drop(columns=list(main)), dataset.joins[text]


def from_files(data, *joins, **options):
    options = Options(data, join=joins, **options)
    return apply_joins(read_table(options), options)


def readings(*arguments, **options):
    with pytest.raises(AmbiguousJoin) as error:
        joined(*arguments, **options)
    return list(error.value.readings)


def visits(seed, rows=700):
    """Main rows and a log on one coarse grid of times, so that many fall on a cutoff or a window's edge."""
    random = np.random.default_rng(seed)

    def table(count):
        times = pd.Timestamp("2024-01-01") + pd.to_timedelta(12 * random.integers(0, 120, count), "h")
        frame = pd.DataFrame({"user_id": np.minimum(random.integers(0, 40, count), 30), "at": times})
        return frame.mask(random.random(frame.shape) < 0.02)

    log = table(900).assign(x=random.normal(size=900).round(2), kind=random.choice(list("abcd"), 900))
    log[["x", "kind"]] = log[["x", "kind"]].mask(random.random((900, 2)) < 0.15)
    return table(rows).assign(y=random.normal(size=rows)), log


def by_pandas(feature, row, log):
    if pd.isna(row.user_id) or pd.isna(row["at"]):
        return np.nan
    log = log[(log.user_id == row.user_id) & (log["at"] < row["at"])].sort_values("at", kind="stable")
    if feature.window:
        log = log[log["at"] >= row["at"] - pd.Timedelta(microseconds=feature.window)]
    cells, days = log[feature.column or "at"], (row["at"] - log["at"]) / pd.Timedelta(days=1)
    return {
        "count": lambda: len(log),
        "since first": days.max,
        "since last": days.min,
        "sum": cells.sum,
        "mean": cells.mean,
        "minimum": cells.min,
        "maximum": cells.max,
        "distinct": cells.nunique,
        "latest": lambda: [np.nan, *cells.dropna()][-1],
        "share": (cells == feature.level).mean,
    }[feature.statistic]()


def test_every_aggregate_equals_that_of_the_rows_strictly_before_the_main_rows_time():
    main, log = visits(0)
    features, join = joined(main, log)
    assert len({(each.statistic, bool(each.window)) for each in join.features}) == 17
    for at, row in main[:25].iterrows():
        expected = [by_pandas(each, row, log) for each in join.features]
        assert features.iloc[at].tolist() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("seed", range(6))
def test_changing_adding_or_removing_later_rows_changes_no_feature(seed):
    (main, log), random = visits(seed, 300), np.random.default_rng(seed)
    before, _ = joined(main, log)

    def changed_from(limits):
        is_later = (log["at"] >= limits).to_numpy()
        later = log[is_later].sample(frac=1.5, replace=True, random_state=seed)
        shifts = pd.to_timedelta(
            random.integers(0, 2, len(later)) * random.integers(0, 10**6, len(later)), "s"
        )
        later = later.assign(x=random.normal(100, 50, len(later)), kind="new", at=later["at"] + shifts)
        return joined(main, pd.concat([log[~is_later], later], ignore_index=True))[0]

    # Rows that no main row sees do not even decide which features there are.
    pd.testing.assert_frame_equal(changed_from(log.user_id.map(main.groupby("user_id")["at"].max())), before)
    after, is_earlier = changed_from(limit := main["at"].median()), main["at"] <= limit
    shared = before.columns.intersection(after.columns)
    assert len(shared) > 15
    pd.testing.assert_frame_equal(
        after.loc[is_earlier, shared].astype(object), before.loc[is_earlier, shared].astype(object)
    )


def test_a_row_dated_by_its_day_or_month_alone_is_not_seen_until_that_period_is_over():
    main = pd.DataFrame({"id": [1, 2], "at": pd.to_datetime(["2024-04-03 14:00", "2024-05-01 00:00"])})
    days = pd.to_datetime(["2024-04-02", "2024-04-03"] * 2)
    assert joined(main, pd.DataFrame({"id": [1, 1, 2, 2], "on": days}))[0]["log: count"].tolist() == [1, 2]
    months = pd.DataFrame(
        {"id": [1, 2] * 3, "month": pd.date_range("2024-02", periods=3, freq="MS").repeat(2)}
    )
    assert joined(main, months)[0]["log: count"].tolist() == [2, 3]


def test_times_with_zones_are_compared_as_instants():
    Path("main.csv").write_text("id,at\n1,2024-04-03T12:00:00+02:00\n2,2024-04-03T14:00:00+02:00\n")
    Path("log.csv").write_text(
        "id,at\n" + "".join(f"{n},2024-04-03T{h}:30:00Z\n" for n in "12" for h in ("08", "11"))
    )
    assert from_files("main.csv", "log.csv").frame["log: count"].tolist() == [1, 2]


def test_undated_events_are_aggregated_whole_and_a_tie_goes_to_the_largest_amount():
    items = pd.DataFrame(
        {"basket_ID": [1, 1, 2, 2, 2, 3], "price": [5, 9, 1, 2, 30, 4], "item": list("abaabb")}
    )
    features, join = joined(pd.DataFrame({"ID": [3, 2, 1, 4]}), items)
    assert join.keys == (("ID", "basket_ID"),) and join.matched == 0.75
    assert features["log: sum of price"].tolist() == [4, 33, 14, 0]
    assert features["log: commonest item"][:3].tolist() == ["b", "a", "b"]


def test_a_lookup_brings_its_columns_and_a_second_one_may_use_them_as_its_key():
    Path("orders.csv").write_text("shop,y\nb,1\nc,2\na,3\nb,4\n")
    Path("shops.csv").write_text("shop,town,opened\na,Ayr,2020-01-31\nb,Ely,2021-05-02\nc,Ayr,2019-03-04\n")
    Path("towns.csv").write_text("name,people\nEly,20\nAyr,46\n")
    frame = from_files("orders.csv", "shops.csv", "towns.csv on shops: town=name").frame
    assert frame["shops: town"].tolist() == ["Ely", "Ayr", "Ayr", "Ely"]
    assert frame["shops: opened"].dt.year.tolist() == [2021, 2019, 2020, 2021]
    assert frame["towns: people"].tolist() == [20, 46, 46, 20]


def test_the_features_are_bounded_and_every_column_has_its_turn():
    main, log = visits(0)
    log = log.assign(**{f"v{n}": np.random.default_rng(n).normal(size=len(log)) for n in range(30)})
    features, join = joined(main, log)
    assert features.shape[1] == MAX_FEATURES and {each.column for each in join.features} >= {"v0", "v29"}


def test_a_related_rows_own_id_and_its_other_dates_give_no_feature():
    main, purchases = shop()
    purchases = purchases.assign(
        receipt_id=purchases.index + 9000, sent=purchases.date + pd.Timedelta(days=3)
    )
    assert readings(main, purchases) == [
        f"log on id=customer_id before {x}" for x in ("as_of=date", "as_of=sent", "none")
    ]
    features, join = joined(main, purchases, "log before as_of=date")
    assert "log: sum of dollars, last 90 days" in features
    assert {each.column for each in join.features} == {"", "dollars", "aisle"}


def test_two_plausible_keys_are_refused_with_forms_that_work():
    main, log = visits(0)
    main, log = (table.assign(film_id=np.arange(len(table)) % 50) for table in (main, log))
    found = readings(main, log)
    assert found == [f"log on {key} before at" for key in ("user_id", "film_id", "user_id,film_id")]
    counts = joined(main, log, found[2])[0]["log: count"]
    pairs = (
        main.reset_index()
        .dropna()
        .merge(log.dropna(subset="user_id"), on=["user_id", "film_id"])
        .query("at_y < at_x")
    )
    assert counts[counts > 0].to_dict() == pairs["index"].value_counts().to_dict()


def test_a_tables_own_id_is_not_taken_for_the_key_in_silence():
    main, purchases = shop()
    purchases.insert(0, "id", purchases.index + 1)
    assert [text.split()[2] for text in readings(main, purchases)] == ["id", "id=customer_id"]
    main.to_csv("customers.csv", index=False)
    purchases.to_csv("purchases.csv", index=False)
    assert from_files("customers.csv", "purchases.csv").joins["purchases.csv"].keys == (
        ("id", "customer_id"),
    )


def test_a_dated_table_is_refused_until_a_cutoff_is_given_or_declined():
    main, purchases = shop()
    main = main.drop(columns="as_of")
    assert readings(main, purchases) == [f"log on id=customer_id before {x}" for x in ("DATE=date", "none")]
    counts = (
        joined(main, purchases, f"log before {x}")[0]["log: count"].sum() for x in ("2024-07-01", "none")
    )
    assert list(counts) == [(purchases.date < CUTOFF).sum(), len(purchases)]
    assert len(readings(main, purchases.assign(date=purchases.date.dt.strftime("day %j")))) == 1


def test_numbered_days_are_a_time_too():
    main, purchases = shop()
    main, purchases = main.assign(as_of=183), purchases.assign(date=purchases.date.dt.day_of_year)
    purchases = purchases.rename(columns={"date": "day"})
    assert readings(main, purchases)[0].endswith("as_of=day")
    features, _ = joined(main.rename(columns={"as_of": "day"}), purchases)
    assert features["log: count"].sum() == (purchases.day < 183).sum()


def test_a_table_with_one_later_row_for_each_key_is_not_taken_for_a_lookup():
    main, purchases = shop()
    last = purchases.sort_values("date").drop_duplicates("customer_id", keep="last")
    assert len(readings(main, last)) == 2
    assert joined(main, last.assign(date=last.date - pd.Timedelta(days=400)))[1].is_lookup


@pytest.mark.parametrize("case", ["same instant", "a second date", "numbered days"])
def test_a_table_of_some_rows_outcomes_is_not_taken_for_a_lookup(case):
    main = shop()[0]
    outcomes = pd.DataFrame({"id": main.id[::3], "date": CUTOFF, "fee": main.age})[lambda t: t.id.notna()]
    if case == "a second date":
        outcomes = outcomes.assign(date=CUTOFF - pd.Timedelta(days=9), claimed=CUTOFF + pd.Timedelta(days=9))
    elif case == "numbered days":
        main, outcomes = main.drop(columns="as_of").assign(day=5), outcomes.drop(columns="date").assign(day=9)
    assert readings(main, outcomes)[-1].endswith("before none")


def test_unix_times_under_any_name_are_instants_in_utc():
    main, purchases = shop()
    main["as_of"] = pd.Timestamp("2024-07-01 09:00", tz="Asia/Tokyo")
    seconds = (purchases.pop("date") - pd.Timestamp(0)).dt.total_seconds() + purchases.index % 3600
    counts = joined(main, purchases.assign(sent=seconds))[0]["log: count"]
    assert counts.sum() == (seconds < CUTOFF.timestamp()).sum()


def test_a_doubtful_time_is_never_guessed():
    main, purchases = shop()
    main = main.rename(columns={"as_of": "signup"})
    assert len(readings(main.rename(columns={"signup": "last_purchase"}), purchases)) == 2
    assert len(readings(main, purchases, drop="signup")) == 2
    assert len(readings(main.assign(date=CUTOFF), purchases)) == 3
    assert len(readings(main, purchases.drop(columns="date").assign(DAYS_CREDIT=-purchases.index))) == 2


def test_one_time_of_day_among_bare_days_does_not_reveal_a_rows_own_day():
    main, purchases = shop()
    purchases.loc[purchases.date.idxmin(), "date"] += pd.Timedelta(hours=3)
    counts = joined(main.assign(as_of=CUTOFF + pd.Timedelta(hours=9)), purchases)[0]["log: count"]
    assert counts.sum() == (purchases.date < CUTOFF).sum()


def test_a_calendar_has_two_readings_and_a_time_matches_its_day():
    days = pd.DataFrame({"store_id": [1, 2] * 20, "date": pd.date_range("2024", periods=20).repeat(2)})
    calendar = days.assign(fee=np.arange(40) / 2)
    assert readings(days, calendar) == ["log on store_id before date", "log on store_id,date"]
    trips = pd.DataFrame({"start": days.date + pd.Timedelta(hours=7)})
    assert joined(trips, calendar[::2][["date", "fee"]])[0]["log: fee"].tolist() == [
        n // 2 for n in range(40)
    ]


def test_two_tables_own_row_numbers_are_no_key():
    orders = pd.DataFrame({"Unnamed: 0": range(200), "id": range(200), "item": np.arange(200) * 7 % 40})
    products = pd.DataFrame({"Unnamed: 0": range(40), "id": range(40), "price": np.arange(40) / 4})
    assert joined(orders, products)[1].keys == (("item", "id"),)


def test_two_files_of_one_name_are_refused():
    write_shop()
    Path("web").mkdir()
    shop(seed=1)[1].to_csv("web/purchases.csv", index=False)
    with pytest.raises(SpotcheckError, match="Rename one"):
        from_files("customers.csv", "purchases.csv", "web/purchases.csv")


def test_keys_match_as_they_are_written():
    main, purchases = write_shop()
    clean = from_files("customers.csv", "purchases.csv").frame
    purchases.astype({"customer_id": float}).to_csv("purchases.csv", index=False)
    pd.testing.assert_frame_equal(from_files("customers.csv", "purchases.csv").frame, clean)
    purchases.assign(customer_id=purchases.customer_id.map("{:03}".format)).to_csv(
        "purchases.csv", index=False
    )
    with pytest.raises(SpotcheckError, match=r"keep 99 keys apart, such as '1' and '001'"):
        from_files("customers.csv", "purchases.csv")
    named = from_files("customers.csv", "purchases.csv on id=customer_id").frame
    assert named["purchases: count"].tolist() == clean["purchases: count"].where(main.id > 99, 0).tolist()
    cased = pd.DataFrame({"code": ["ab", "ab", "ab", "ab", "AB", "cd"]})
    assert joined(cased, pd.DataFrame({"code": ["AB", "ab", "cd"], "v": [1, 2, 3]}))[0][
        "log: v"
    ].tolist() == [2, 2, 2, 2, 1, 3]


def test_a_related_table_may_come_from_any_source():
    main, purchases = write_shop()
    expected = from_files("customers.csv", "purchases.csv").frame
    purchases.to_parquet("purchases.parquet")
    with sqlite3.connect("shop.db") as database, pd.ExcelWriter("shop.xlsx") as workbook:
        for name, table in (("customers", main), ("purchases", purchases)):
            table.to_sql(name, database, index=False)
            table.to_excel(workbook, sheet_name=name, index=False)
    for found in (
        from_files("customers.csv", "purchases.parquet"),
        from_files("customers.csv", "shop.xlsx table purchases"),
        from_files("customers.csv", "sqlite:///shop.db table purchases"),
        from_files("shop.db", "purchases", table="customers"),
    ):
        pd.testing.assert_frame_equal(found.frame, expected)
    with pytest.raises(AmbiguousJoin, match=r"--join 'shop\.db table purchases'"):
        from_files("customers.csv", "shop.db")


@pytest.mark.parametrize(
    "clauses",
    [
        JoinClauses("my data.csv"),
        JoinClauses(
            "a on b.db", "on", (("x,y", 'say "z"'), ("day", "day")), ("2024-01-01 12:00", "put on hold")
        ),
    ],
)
def test_the_full_form_reads_back_as_it_is_printed(clauses):
    assert parse_join(str(clauses)) == clauses


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("purchases.csv on", "--join needs FILE"),
        ("purchases.csv on a=b=c", "--join needs FILE"),
        ("nothing.csv", "nothing.csv"),
        ("purchases.csv on id=custmer", "Did you mean 'customer_id'"),
        ("purchases.csv on y=aisle", "No y of customers.csv occurs"),
        ("purchases.csv before age=date", "holds dates, but 'age'"),
        ("purchases.csv before 1/2/2024", "a date such as"),
        ("purchases.csv before 1999-01-01", "No row of purchases has a date before"),
    ],
)
def test_a_mistaken_join_names_its_cause(text, cause):
    write_shop()
    with pytest.raises(SpotcheckError, match=cause):
        from_files("customers.csv", text)


def test_a_password_is_neither_shown_nor_saved():
    [text] = Options(join=("postgresql://ann:hunter2@localhost/shop table sales on id",)).join
    assert text == "postgresql://ann@localhost/shop table sales on id" and text.held.password == "hunter2"


def test_the_times_of_a_large_log_are_read_as_those_of_a_small_one(monkeypatch):
    log = visits(0)[1].dropna(subset="user_id").astype({"at": str})
    for stray in ("2024-01-01 10:00:00.25", "NA", "2024-02-30 10:00:00", "2024-01-01 10:00:00+02:00"):
        pd.concat([log, log, log[:1].assign(at=stray)]).to_csv("log.csv", index=False)
        expected = read_table(Options("log.csv")).frame
        with monkeypatch.context() as patch:
            patch.setattr("spotcheck.data.reading.quick_csv.MIN_BYTES_OF_A_LARGE_LOG", 0)
            patch.setattr("spotcheck.data.reading.delimited.QUICK_FROM_BYTES", 0)
            pd.testing.assert_frame_equal(read_table(Options("log.csv")).frame, expected)
