import json

import pytest
from click.testing import CliRunner

from spotcheck.catalog.families import families_for
from spotcheck.errors import SpotcheckError
from spotcheck_tui.cli.describe import PLOT_HELP
from spotcheck_tui.cli.main import spotcheck
from spotcheck_tui.pages.table_plots import TABLE_PLOTS
from tests.support.runs import finished_run


def output(*words):
    return CliRunner().invoke(spotcheck, words, catch_exceptions=False).stdout


def test_describe_gives_each_columns_numbers_as_json(customers):
    facts = json.loads(output("describe", "customers.csv", "--target", "churn", "--json"))
    columns = {column["name"]: column for column in facts["columns"]}
    assert (facts["rows"], facts["positive"]) == (120, "yes")
    assert facts["classes"] == customers.churn.value_counts().to_dict()
    assert (columns["age"]["missing"], columns["age"]["mean"]) == (30, pytest.approx(customers.age.mean()))
    assert (columns["id"]["kind"], facts["findings"][0]["columns"]) == ("identifier", ["id"])


def test_describe_without_a_target_names_the_likeliest(customers):
    assert "--target churn" in output("describe", "customers.csv")


@pytest.mark.parametrize("target", [(), ("--target", "y"), ("--target", "big")])
def test_every_plot_draws_an_awkward_table_as_plain_ascii(tmp_path, target):
    rows = (
        f"{row % 3},{row % 7}e300,,1,2024-01-{row % 9 + 1:02},{'é' if row % 2 else 'b'}\n"
        for row in range(30)
    )
    path = tmp_path / "odd.csv"
    path.write_text("[red]\x1b[2J,big,empty,flat,day,y\n" + "".join(rows), encoding="utf-8")
    for plot in ((), *(("--plot", name) for name in TABLE_PLOTS)):
        text = output("describe", str(path), *target, *plot, "--ascii")
        assert text.strip() and text.isascii() and "\x1b" not in text


def test_the_help_names_every_plot_and_a_misspelt_one_is_refused():
    assert all(name in PLOT_HELP for name in TABLE_PLOTS)
    with pytest.raises(SpotcheckError, match="Did you mean 'scatter'"):
        output("describe", "sample:iris", "--plot", "scater")


def test_models_lists_the_catalog_for_a_task():
    facts = json.loads(output("models", "--task", "regression", "--json"))
    assert [family["name"] for family in facts["families"]] == [f.name for f in families_for("forecasting")]
    assert "accuracy" not in {metric["name"] for metric in facts["metrics"]}
    assert all(word in output("models") for word in ("logistic", "bag(MODEL)", "pca", "quick", "rmse"))


def test_models_shows_one_familys_parameters():
    assert "min_samples_split" in output("models", "rf")
    assert json.loads(output("models", "rf", "--json"))["parameters"]["max_depth"] == [None]


def test_runs_are_listed_renamed_and_deleted(customers, inline_runner):
    def names():
        return [run["name"] for run in json.loads(output("runs", "--json"))["runs"]]

    finished_run("customers.csv", target="churn", models="bayes", folds=2, name="old")
    assert output("runs").splitlines()[1].split()[0] == "old"
    output("runs", "--rename", "old", "new")
    assert names() == ["new"]
    output("runs", "--delete", "new")
    assert names() == []
