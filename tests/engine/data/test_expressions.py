import json
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

from spotcheck.data.derive import apply_derivations, replay
from spotcheck.data.read import read_table
from spotcheck.data.schema import Derived, ExpressionSource, Schema
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.planner import audit_table, make_plan
from spotcheck.runtime.features.derive import derive_column
from spotcheck.runtime.parsing.cells import Cells, Styled
from spotcheck.serialization import dump, load

TITLE = r"title=regexp_extract(name, ', (\w+)', 1)"


def shaped(*derive, data="people.csv", where=None):
    options = Options(data, derive=derive, where=where)
    return apply_derivations(read_table(options), options)


def studied(target="lived", **choices):
    options = Options("people.csv", target=(target,), **choices)
    return audit_table(read_table(options), options)


def codes(audit):
    return [finding.code for finding in audit.findings]


def test_derived_columns_match_pandas_and_can_build_on_each_other(titled):
    frame = shaped("size = KIN + 1", "each=fare/size", TITLE, "adult=age>=18", "pair=kin || title").frame
    titles = titled.name.str.extract(r", (\w+)")[0]
    np.testing.assert_allclose(frame["each"], titled.fare / (titled.kin + 1))
    np.testing.assert_array_equal(frame["adult"], np.where(titled.age.isna(), np.nan, titled.age >= 18))
    assert frame["pair"].tolist() == (titled.kin.astype(str) + titles).tolist()


def test_every_spelling_of_a_label_meets_a_condition_also_in_new_rows(titled):
    titled.assign(lived=titled.lived.mask((titled.index < 20) & (titled.lived == "yes"), "Yes ")).to_csv(
        "people.csv", index=False
    )
    dataset = shaped("x=lived='yes'", where="lived='yes'")
    assert dataset.kept.tolist() == (titled.lived == "yes").tolist()
    new = derive_column({"lived": Styled(Cells.of(pd.Series(["YES", "maybe", None])))}, dataset.derived[0])
    np.testing.assert_array_equal(new, [1, 0, np.nan])


def test_dates_are_dates_however_the_file_writes_them(tmp_path):
    path = tmp_path / "stays.csv"
    path.write_text("in day;out;y\n30.01.2020;02.02.2020;1\n15.03.2021;15.03.2021;0\n")
    dataset = shaped('nights=out-"in day"', "next=out+interval 1 day", data=str(path))
    assert dataset.frame["nights"].tolist() == [3, 0]
    assert dataset.frame["next"].tolist() == [pd.Timestamp("2020-02-03"), pd.Timestamp("2021-03-16")]
    as_text = {
        name: Styled(Cells.of(cells), dataset.style(name))
        for name, cells in pd.read_csv(path, sep=";").items()
    }
    assert derive_column(as_text, dataset.derived[0]).tolist() == [3, 0]


@pytest.mark.parametrize(
    ("expression", "why"),
    [
        ("age - avg(age)", "reads other rows"),
        ("age + row_number() over ()", "window"),
        ("age + (select max(age) from cells)", "subquery"),
        ("name || (select content from read_text('people.csv'))", "subquery"),
        ("read_text(name)", "not allowed"),
        ("age from 'people.csv'", "one expression"),
        ("age; copy (select 1) to 'out.csv'", "one expression"),
        ("age, fare", "one expression"),
        ("age + random()", "not allowed"),
        ("age + year(now())", "not allowed"),
        ("age + year(current_date)", "same value every time"),
        ("age(make_date(2000 + kin, 1, 1))", "counts from today"),
        ("ago(to_days(kin))", "not allowed"),
        ("name || current_setting('home_directory')", "not allowed"),
        ("name || getenv('HOME')", "No function|not allowed"),
        ("columns('liv.*')", "Name each column"),
        ("#6", "Name each column"),
        ("cells", "No column"),
        ("lenght(name)", "Did you mean 'length'"),
        ("string_split(name, ' ')", "Take one item"),
        ("name::int", "fails in every row"),
    ],
)
def test_what_is_not_a_value_of_the_row_is_refused(titled, expression, why):
    with pytest.raises(SpotcheckError, match=why):
        shaped(f"x={expression}")


def test_a_stored_expression_is_checked_again_and_could_reach_no_file_anyway(titled):
    reading = "(select content from read_text('people.csv'))"
    item = Derived("x", reading, (ExpressionSource("name", "VARCHAR"),), "text")
    with pytest.raises(SpotcheckError, match="subquery"):
        replay(shaped(), [item])
    with pytest.raises(duckdb.PermissionException):
        derive_column(shaped().styled(["name"]), item, strict=True)


@pytest.mark.parametrize("typed", ["age+1", "age>=18", "x=", "AGE=age+1"])
def test_a_derivation_needs_a_new_name_and_an_expression(titled, typed):
    with pytest.raises(SpotcheckError, match=r"NAME=EXPRESSION|already"):
        shaped(typed)


def test_nothing_is_derived_from_the_target_directly_or_not(titled):
    with pytest.raises(SpotcheckError, match="derived from the target 'lived'"):
        studied(derive=("x=LIVED='yes'",))
    with pytest.raises(SpotcheckError, match="derived from the target 'fare'"):
        studied("fare", derive=("a=fare*2", "b=a+age"))


def test_a_derived_target_sets_aside_all_that_shares_its_sources(titled):
    audit = studied("log", derive=("log=ln(fare)", "each=fare/(kin+1)"))
    assert audit.schema.features == ("age", "kin", "lived")
    assert "derived-target" in codes(audit)


def test_rows_that_fail_become_gaps_and_are_counted(titled):
    audit = studied(derive=("each=fare/kin",))
    assert audit.shown["each"].isna().tolist() == (titled.kin == 0).tolist()
    (finding,) = [finding for finding in audit.findings if finding.code == "derive-failed"]
    assert f"{(titled.kin == 0).sum()} rows" in finding.seen


def test_a_fraction_in_a_column_that_was_whole_is_not_rounded(titled):
    schema = load(Schema, json.loads(json.dumps(dump(studied(derive=("x=age*2",)).schema))))
    new = replace(shaped(), frame=pd.DataFrame({"age": [0.5, 3, np.nan]}))
    np.testing.assert_array_equal(replay(new, schema.derived).frame["x"], [1, 6, np.nan])


def test_where_gives_the_splits_of_a_filtered_file_under_the_rows_own_numbers(titled):
    adults = np.flatnonzero(titled.age >= 18)
    titled.iloc[adults].to_csv("adults.csv", index=False)
    choices = Options(target=("lived",), folds=3, holdout=0.2)
    _, plan, rows = make_plan(read_table(Options("people.csv")), replace(choices, where="age>=18"))
    _, _, filtered = make_plan(read_table(Options("adults.csv")), choices)
    for ours, theirs in zip((*rows.splits, rows.holdout), (*filtered.splits, filtered.holdout), strict=True):
        assert ours.test.tolist() == adults[theirs.test].tolist()
        assert ours.train.tolist() == adults[theirs.train].tolist()
    assert np.flatnonzero(rows.target >= 0).tolist() == adults.tolist()
    assert plan.findings[0].code == "where"


def test_where_on_the_target_is_said_to_change_the_question(titled):
    assert codes(studied("fare", where="fare<30"))[0] == "where-target"
    assert "where-target" not in codes(studied("fare", where="age<30"))


@pytest.mark.parametrize(("condition", "why"), [("age", "true or false"), ("age>200", "No row")])
def test_a_condition_must_be_one_and_keep_a_row(titled, condition, why):
    with pytest.raises(SpotcheckError, match=why):
        shaped(where=condition)


@pytest.mark.parametrize(
    "expression",
    ["length(printf('%1500000000d', kin))", "regexp_matches(name, printf('%1500000000d', 1))"],
)
def test_an_expression_that_takes_gigabytes_is_refused(titled, expression):
    with pytest.raises(SpotcheckError, match="needs over 250 MB of memory"):
        shaped(f"wide={expression}")
    assert shaped("size=kin+1").frame["size"].tolist() == (titled.kin + 1).tolist()


def test_a_chain_of_expressions_cannot_multiply_its_text(titled):
    with pytest.raises(SpotcheckError, match="makes 21,600,000 characters"):
        shaped("a=rpad(name, 60000, 'z')", "b=a||a||a")
