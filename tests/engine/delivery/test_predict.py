import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import spotcheck
from spotcheck import SpotcheckWarning
from spotcheck.api.refit import Refit
from spotcheck.fitting import jobs
from spotcheck.store.opening import edit_file
from spotcheck.store.results import FINAL, HOLDOUT, Fold
from tests.support.commands import command, refusal, succeeds
from tests.support.commands import spotcheck as installed
from tests.support.inline import InlineRunner
from tests.support.runs import finished_run
from tests.support.tables import people, rows_of

SLOW_ON_ALL_ROWS = """
import time, spotcheck
from sklearn.naive_bayes import GaussianNB

class Slow(GaussianNB):
    def fit(self, X, y):
        time.sleep(3600 * (len(X) == 150))
        return super().fit(X, y)

spotcheck.add_model("slow", Slow())
"""


def predicted(data, *words, source="last"):
    succeeds("predict", source, data, "--out", "out.csv", "--overwrite", *words)
    return rows_of("out.csv")


def test_the_output_has_the_id_the_target_and_the_probabilities(people_run):
    header, *rows = predicted("new.csv", "--id", "id", "--probabilities")
    assert header == ["id", "fate", "p(died)", "p(lived)"]
    assert [row[0] for row in rows] == [str(number) for number in range(500, 525)]
    assert all(fate == ("lived" if float(lived) > float(died) else "died") for _, fate, died, lived in rows)


def test_the_model_learns_from_every_row_with_a_target_the_holdout_too(inline_runner):
    table = people()[["age", "fare"]]
    table.loc[3, "fare"] = np.nan
    table.to_csv("train.csv", index=False)
    finished_run("train.csv", target="fare", models="lr", folds=2, holdout=0.3)
    known = table.dropna()
    expected = LinearRegression().fit(known[["age"]], known.fare).predict(table[["age"]])
    assert [float(value) for (value,) in predicted("train.csv")[1:]] == pytest.approx(expected)


def test_under_time_order_the_newest_row_comes_last(inline_runner):
    days = pd.date_range("2020-01-01", periods=60)
    table = pd.DataFrame({"day": days, "x": np.arange(60) % 7, "y": np.arange(60) * 1.5})
    table[::-1].to_csv("train.csv", index=False)
    finished_run("train.csv", target="y", models="lr", folds=2, holdout=0.2, gap=2, time="day")
    assert predicted("train.csv", "--models", "last-value")[1] == ["88.5"]


def test_other_spellings_of_a_table_give_the_clean_files_predictions(people_run):
    clean, new = predicted("new.csv", "--probabilities"), pd.read_csv("new.csv")
    new[new.columns[::-1]].assign(extra="x", fate="").to_csv("reordered.csv", index=False)
    new.assign(sex=new.sex.str.upper()).to_csv("shouted.csv", index=False)
    new.to_csv("commas.csv", index=False, sep=";", decimal=",")
    new.to_csv("quoted.csv", index=False, decimal=",")
    new.rename(columns=str.title).to_excel("book.xlsx", index=False)
    for name in ("reordered.csv", "shouted.csv", "commas.csv", "quoted.csv", "book.xlsx"):
        assert predicted(name, "--probabilities") == clean, name


def test_blanks_and_unseen_categories_lose_no_row_and_are_counted(people_run):
    new = pd.read_csv("new.csv")
    new.loc[[0, 1, 2], "port"] = ["Oslo", "Oslo", "Riga"]
    new.loc[4, ["sex", "port", "age", "fare"]] = np.nan
    new.to_csv("odd.csv", index=False)
    warnings = succeeds("predict", "last", "odd.csv", "--out", "odd-out.csv").stderr
    assert "'port': 3 rows with a category not seen in training ('Oslo', 'Riga')" in warnings
    rows = rows_of("odd-out.csv")
    assert len(rows) == 26 and rows[6:] == predicted("new.csv")[6:]


def test_mistakes_are_named_before_any_fit(people_run):
    pd.read_csv("new.csv").drop(columns="fare").to_csv("short.csv", index=False)
    for words, cause in [
        (["short.csv"], "trained on: 'fare'"),
        (["new.csv", "--id", "idd"], "Did you mean 'id'"),
        (["train.csv", "--id", "fate"], "cannot be the id"),
        (["new.csv", "--models", "logstic"], "Did you mean 'logistic"),
        (["new.csv", "--threshold", "1.5"], "from 0 to 1"),
    ]:
        assert cause in refusal("predict", "last", *words, "--out", "out.csv")
    assert "End its name in .csv" in refusal("predict", "last", "new.csv", "--out", "out.txt")
    assert [step.spec.kind for step in people_run.steps()] == ["compare"] and not Path("out.csv").exists()


def test_no_file_is_replaced_unasked_and_an_input_never(people_run):
    Path("out.csv").write_text("mine")
    assert "--overwrite" in refusal("predict", "last", "new.csv", "--out", "out.csv")
    assert Path("out.csv").read_text() == "mine"
    assert "would be lost" in refusal("predict", "last", "new.csv", "--out", "./new.csv", "--overwrite")


@pytest.fixture
def fits(monkeypatch):
    """The split of each fit that a worker makes."""
    made, fit = [], jobs.fit
    monkeypatch.setattr(
        jobs, "fit", lambda recipes, split, *rest: made.append(split) or fit(recipes, split, *rest)
    )
    return made


def test_a_model_is_fitted_once(people_run, fits):
    assert predicted("new.csv") == predicted("new.csv")
    succeeds("export", "last", "--out", "model.joblib")
    assert fits == [Fold(FINAL)]


def test_the_rows_of_a_test_file_are_predicted_by_the_fit_that_has_not_seen_them(inline_runner, fits):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(130, 3)), columns=["a", "b", "y"])
    train, test, new = table[:80], table[80:120], table[120:]
    for name, rows in {"train": train, "test": test, "mixed": table[100:]}.items():
        rows.to_csv(f"{name}.csv", index=False)
    finished_run("train.csv", test="test.csv", target="y", models="knn-1@none", folds=2)

    def nearest(known, asked):
        return KNeighborsRegressor(1).fit(known[["a", "b"]], known.y).predict(asked[["a", "b"]])

    assert [float(y) for (y,) in predicted("test.csv")[1:]] == pytest.approx(nearest(train, test))
    assert fits.count(Fold(HOLDOUT)) == 1 and Fold(FINAL) not in fits
    with pytest.warns(SpotcheckWarning, match="has 20 rows of the test= file"):
        mixed = spotcheck.open_run().predict(pd.read_csv("mixed.csv")).y.tolist()
    assert mixed == pytest.approx([*nearest(train, test[20:]), *nearest(table[:120], new)])


def test_new_rows_that_match_the_test_files_by_chance_are_not_taken_for_them(inline_runner):
    table = pd.DataFrame(np.random.default_rng(0).integers(4, size=(300, 3)), columns=["a", "b", "y"])
    for name, rows in {"train": table[:100], "test": table[100:200], "new": table[200:]}.items():
        rows.to_csv(f"{name}.csv", index=False)
    finished_run("train.csv", test="test.csv", target="y", models="lda", folds=2, group="none")
    assert "all 200 rows" in succeeds("predict", "last", "new.csv", "--out", "a.csv").stdout
    assert "all 100 rows" in succeeds("predict", "last", "test.csv", "--out", "b.csv").stdout


@pytest.mark.slow
def test_the_final_fit_is_under_the_runs_limits(tmp_path, inline_runner):
    (tmp_path / "slow.py").write_text(SLOW_ON_ALL_ROWS)
    finished_run("sample:iris", models="slow", plugin="slow.py", folds=2, timeout=0.5)
    said = installed("predict", "last", "sample:iris", "--out", "out.csv", "--plugin", "slow.py").stderr
    assert "could not be fitted on all 150 rows: one fit took over 0.5 s" in " ".join(said.split())


def test_a_kept_threshold_is_used_unless_another_is_typed(people_run):
    with edit_file(people_run.path) as file:
        file.set(f"threshold:{people_run.leaderboard().winner.name}", {"value": 0.2, "on": "probabilities"})
    seen = []
    for limit, words in ((0.2, []), (0.8, ["--threshold", "0.8"])):
        rows = predicted("new.csv", "--probabilities", *words)[1:]
        seen.append([fate for fate, _, _ in rows])
        assert seen[-1] == [people_run.plan.labels[float(positive) >= limit] for _, _, positive in rows]
    assert seen[0] != seen[1]


def test_ids_are_copied_as_they_were_written(people_run):
    for ids in ([f"{n:04}" for n in range(25)], [str(10**18 + n) for n in range(25)]):
        pd.read_csv("new.csv").assign(id=ids).to_csv("keys.csv", index=False)
        assert [row[0] for row in predicted("keys.csv", "--id", "id")[1:]] == ids


def test_a_headerless_table_may_lack_the_targets_column(inline_runner):
    table = people()[["id", "fate", "age", "fare"]]
    table.to_csv("train.csv", index=False, header=False)
    table.drop(columns="fate").to_csv("new.csv", index=False, header=False)
    finished_run("train.csv", target="1", models="logistic", folds=2)
    assert predicted("new.csv", "--probabilities") == predicted("train.csv", "--probabilities")


def test_a_model_with_no_probabilities_says_so(inline_runner):
    finished_run("sample:iris", models="svml", folds=2)
    assert "sigmoid(svml)" in refusal("predict", "last", "sample:iris", "--out", "o.csv", "--probabilities")


def test_a_fit_that_fails_is_explained_and_leaves_the_run_whole(people_run, monkeypatch):
    monkeypatch.setattr(jobs, "fit", lambda *_: 1 / 0)
    assert "rows: division by zero" in refusal("predict", "last", "new.csv", "--out", "out.csv")
    assert people_run.wait().state == "finished" and not Path("out.csv").exists()


def test_ctrl_c_calls_the_fit_off_and_leaves_the_run_finished(people_run, monkeypatch):
    calls = []

    def interrupt(doing):
        calls.append(doing)
        if len(calls) > 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(
        "tests.support.inline.InlinePool.collect", lambda self, seconds: time.sleep(0.02) or []
    )
    with pytest.raises(KeyboardInterrupt):
        Refit(people_run).fit(interrupt)
    assert people_run.wait().state == "finished"
    InlineRunner.threads[-1].join()
    assert command("show", "last").returncode == 0
