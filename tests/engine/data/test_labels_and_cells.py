"""Labels stay as they are written, and measurements become the numbers that they mean."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest

from spotcheck.data.inputs import model_inputs
from spotcheck.data.read import read_table
from spotcheck.data.reading import delimited
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.planner import audit_table
from tests.support.commands import command

MEASURED = [str(value) for value in np.random.default_rng(0).uniform(5, 45, 40).round(1)]


@pytest.fixture
def audit(save):
    """Of a table with these columns, and a target `y` unless that is one of them."""

    def audit(options=None, **columns):
        rows = len(next(iter(columns.values())))
        noise = np.random.default_rng(1).normal(size=(2, rows)).round(4)
        path = save(pd.DataFrame({"noise": noise[0], "y": noise[1]} | columns).to_csv(index=False))
        chosen = Options(path, target=("y",), **(options or {}))
        return audit_table(read_table(chosen), chosen)

    return audit


def codes(audit):
    return {finding.code for finding in audit.findings}


def kind(audit, name):
    return next(column.kind for column in audit.schema.columns if column.name == name)


@pytest.mark.parametrize(
    "counts",
    [
        {"AA": 20, "Aa": 20, "aa": 20},
        {"BB": 90, "Bb": 9, "bb": 2},
        {"AaBb": 20, "AABB": 20, "aabb": 20},
        {"A": 20, "a": 20, "M": 20, "m": 20},
        {"mW": 40, "MW": 10, "kW": 10},
        {"NA": 19, "EMEA": 20, "APAC": 21},
        {"NA": 19, "EU": 41},
        {"NA": 19, "Europe": 20, "Asia": 21},
        {"None": 20, "Some": 20, "All": 20},
        {"1.1": 20, "1.2": 20, "1.10": 20},
        {"2.1": 30, "2.10": 30},
        {"3.9": 20, "3.10": 20, "3.11": 20},
        {"1.1": 50, "1.10": 4, "1.2": 20, "2.0": 20},
        {"3.1": 15, "3.10": 15, "3.2": 15, "3.20": 15},
        {"NA": 19, "South America": 20, "Middle East": 21},
        {"1.0": 30, "2.0": 30},
        {"+1": 30, "-1": 30},
        {"01": 20, "1": 20, "2": 20},
        {"1": 20, "2": 20, "99": 20},
        {"<=50K": 30, ">50K": 30},
        {"1:10": 20, "1:20": 20, "1:40": 20},
    ],
    ids=lambda counts: " ".join(counts),
)
def test_classes_are_kept_apart_and_as_written(counts, audit):
    target = audit(y=[label for label, count in counts.items() for _ in range(count)]).target
    assert dict(zip(target.labels, np.bincount(target.values), strict=True)) == counts


@pytest.mark.parametrize(
    ("counts", "merged"),
    [
        ({"Male": 21, "male": 20, "MALE": 20, "Female": 9}, {"Male": 61, "Female": 9}),
        ({"Y": 21, "y": 20, "N": 21, "n": 20}, {"Y": 41, "N": 41}),
        ({"US": 20, "us": 9, "UK": 20, "uk": 9}, {"US": 29, "UK": 29}),
        ({"NY": 40, "ny": 2, "CA": 20}, {"NY": 42, "CA": 20}),
        ({"New York": 21, "new  york": 20, "Oslo.": 5, "Oslo": 9}, {"New York": 41, "Oslo": 14}),
        ({"1": 21, "1.0": 20, "0": 20}, {"1": 41, "0": 20}),
        ({"yes": 20, "no": 20, "NA": 20}, {"yes": 20, "no": 20}),
        ({"YES": 20, "NO": 20, "NA": 20}, {"YES": 20, "NO": 20}),
        ({"0": 30, "1": 30, "oops": 1, "-": 2}, {"0": 30, "1": 30}),
    ],
)
def test_slips_of_one_label_are_merged_and_markers_are_no_classes(counts, merged, audit):
    found = audit(y=[label for label, count in counts.items() for _ in range(count)])
    sizes = np.bincount(found.target.values[found.target.known])
    assert dict(zip(found.target.labels, sizes, strict=True)) == merged
    assert sum(change.total for change in found.dataset.changes) >= 1


def test_labels_that_first_collide_far_down_a_large_file_stay_apart(audit, monkeypatch):
    monkeypatch.setattr(delimited, "QUICK_FROM_BYTES", 0)
    monkeypatch.setattr(delimited, "QUICK_FROM_COLUMN_BYTES", 0)
    assert audit(y=["1.1"] * 700 + ["1.2"] * 700 + ["1.10"] * 700).target.labels == ("1.1", "1.10", "1.2")


def test_a_model_is_given_each_genotype_as_a_category_of_its_own(audit):
    found = audit(gene=["AA", "Aa", "aa"] * 20)
    assert model_inputs(found.dataset, found.schema.inputs)["gene"].nunique() == 3


def test_measurements_typed_with_and_without_a_last_zero_are_numbers(audit):
    assert kind(audit(b=["2.5", "2.50", "3.5", "3.50", "4.5", "4.50"] * 10), "b") == "number"


@pytest.mark.parametrize(
    ("name", "odd", "options"),
    [("subject", ["207a"], {}), ("b", ["207a", "207a", "C15"], {}), ("b", ["x-ray"], {"group": "b"})],
)
def test_codes_among_numbers_make_labels_of_them_all(name, odd, options, audit):
    cells = [str(100 + row // 3) for row in range(60)] + odd
    found = audit(options, **{name: cells})
    assert found.dataset.frame[name].tolist() == cells and "unread-cells" not in codes(found)


def test_groups_and_categories_keep_their_text_though_they_read_as_numbers(audit):
    cells = [f"{chapter}.{section}" for chapter in range(1, 4) for section in range(1, 22)] * 2
    for options in ({"group": "b"}, {"kind": ("b=category",)}):
        assert audit(options, b=cells).dataset.frame["b"].tolist() == cells


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["969", "1.2k", "2.1M", "3B"], [969, 1200, 2_100_000, 3e9]),
        (["969", "1.2 million", "3 Thousand"], [969, 1_200_000, 3000]),
        (["$1.5m", "$250k", "$980"], [1_500_000, 250_000, 980]),
        (["<3", ">47", "≤ 0.5", "90+", "12.5"], [3, 47, 0.5, 90, 12.5]),
        (["(2019)", "(1994)", "(2004)"], [2019, 1994, 2004]),
        (["2.27-", "1,200.50-", "3.5"], [-2.27, -1200.5, 3.5]),
        (["(2019)", "1994", "2004"], [-2019, 1994, 2004]),
        (["1:02:03", "0:00:59", "26:00:00"], [3723, 59, 93_600]),
        (["14:30", "06:05", "2:30 PM"], [52_200, 21_900, 52_200]),
        (["1:02:03", "59:30", "3:20"], [3723, 3570, 200]),
        (["13:10", "19:49", "14:02:10"], [47_400, 71_340, 50_530]),
        (["1:02.5", "45:30", "59:59"], [62.5, 2730, 3599]),
        (["1h 30m", "2h15m30s", "45m", "0 days 01:00:00"], [5400, 8130, 2700, 3600]),
        (["12%", "55%", "80%", "40"], [0.12, 0.55, 0.8, 0.4]),
        (["12%", "55%", "80%", "0.4"], [0.12, 0.55, 0.8, 0.4]),
        (["12", "55", "80", "40%"], [12, 55, 80, 40]),
    ],
    ids=lambda cells: " ".join(map(str, cells)),
)
def test_dressed_numbers_mean_what_they_say(cells, numbers, read):
    assert read(pd.DataFrame({"a": cells, "b": "x"}).to_csv(index=False)).frame["a"].tolist() == numbers


@pytest.mark.parametrize(
    "cells",
    [
        [f"{100 * n}m" for n in range(1, 20)] + ["5k", "10k"],
        [f"{20 + n}{'FM'[n % 2]}" for n in range(30)],
        [f"{n}{'MBK'[n % 3]}" for n in range(1, 31)],
    ],
    ids=["distances", "age and sex", "flats"],
)
def test_letters_that_are_no_multipliers_multiply_nothing(cells, read):
    column = read(pd.DataFrame({"a": cells, "b": "x"}).to_csv(index=False)).frame["a"]
    assert column.tolist() == cells or column.max() < 1e5


@pytest.mark.parametrize(
    ("name", "prices"), [("b", [9.99, 14.99, 29.99, 99.99]), ("price", [200, 250, 300, 999])]
)
def test_a_high_price_is_no_marker(name, prices, audit):
    assert audit(**{name: prices * 10}).dataset.frame[name].tolist() == prices * 10


def test_metric_units_are_converted_to_the_commonest(read):
    text = "a,b\n" + "".join(f"{50 * n} g,x\n" for n in range(1, 15)) + "1.2 kg,x\n"
    assert read(text).frame["a"].tolist()[-2:] == [700, 1200]


def test_limits_are_counted_in_a_finding(audit):
    found = audit(lead=[*MEASURED, "<3", "<3", ">47"])
    assert found.dataset.frame["lead"].tolist()[-3:] == [3, 3, 47] and "limit-values" in codes(found)


@pytest.mark.parametrize("marker", ["-999", "-999.0", "9999", "-99.9", "999"])
def test_a_marker_that_repeats_far_outside_is_missing_unless_the_user_says_otherwise(marker, audit):
    found = audit(temp=[*MEASURED, marker, marker])
    assert found.dataset.frame["temp"].isna().sum() == 2 and "missing-marker" in codes(found)
    found = audit({"kind": ("temp=number",), "derive": ("twice=2*temp",)}, temp=[*MEASURED, marker, marker])
    assert found.dataset.frame["twice"].iloc[-1] == 2 * float(marker) and "missing-marker" not in codes(found)


@pytest.mark.parametrize("ending", [["999"], ["99", "99"], ["500", "500"]])
def test_a_value_that_is_alone_near_or_no_marker_stays(ending, audit):
    assert not audit(temp=[*MEASURED, *ending]).dataset.frame["temp"].hasnans


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("born", range(1950, 1986)),
        ("dob", range(1920, 1961)),
        ("birth_date", range(1940, 2015)),
        ("sold", range(1955, 1975)),
        ("sold", range(1995, 2020)),
        ("expires", range(2024, 2045)),
    ],
)
def test_two_digit_years_take_the_century_that_keeps_them_together(name, years, read):
    days = [datetime.date(year, 2, 28) for year in years]
    text = f"{name},b\n" + "".join(f"{day:%d/%m/%y},x\n" for day in days)
    assert read(text).frame[name].dt.date.tolist() == days


def test_times_are_ordered_by_utc_and_have_the_hour_of_their_own_clock(audit):
    found = audit(
        called=["2024-03-04T01:30:00+08:00", "2024-03-03T22:00:00-05:00", "2024-03-06T09:00:00Z"] * 4
    )
    inputs = model_inputs(found.dataset, found.schema.inputs)[:3]
    assert inputs["called_days"].is_monotonic_increasing
    assert (inputs["called_hour"].tolist(), inputs["called_weekday"].tolist()) == ([1, 22, 9], [0, 6, 2])


def test_a_text_cell_of_a_workbook_is_read_like_the_text_around_it(tmp_path):
    path = str(tmp_path / "book.xlsx")
    pd.DataFrame({"a": ["318.607,63", "49.929", 49.929, 12.5, "1.000,5"], "b": 1.5}).to_excel(
        path, index=False
    )
    assert read_table(Options(path)).frame["a"].tolist() == [318_607.63, 49_929, 49.929, 12.5, 1000.5]


def test_a_bare_number_among_percentages_that_fits_both_ways_is_refused(read):
    with pytest.raises(SpotcheckError, match=r"'1' in column 'a'.*with its unit, %"):
        read("a,b\n1%,x\n2%,x\n55%,x\n99%,x\n1,x\n")


def test_describe_lists_every_row_and_cell_that_reading_changed(save):
    rows = [
        f"{value},{'Male' if row else 'male'},{row}"
        for row, value in enumerate([*MEASURED, "<3", "?", "oops"])
    ]
    path = save("\n".join(["Report", "lead,sex,n", *rows, f"Total,,{sum(range(43))}", ""]))
    changes = json.loads(command("describe", path, "--json").stdout)["changes"]
    assert [(c["kind"], c["written"], c["read_as"], c.get("rows") or c["lines"]) for c in changes] == [
        ("title", "Report", None, [1]),
        ("summary", "Total, 903", None, [46]),
        ("limit", "<3", "3", [41]),
        ("missing", "?", None, [42]),
        ("unread", "oops", None, [43]),
        ("spelling", "male", "Male", [1]),
    ]
    assert "Reading left out 2 lines and changed 4 cells" in command("describe", path).stdout
    listing = command("describe", path, "--changes").stdout
    assert all(word in listing for word in ("Report", "line 46", "oops", "row 43"))
