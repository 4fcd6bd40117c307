import json
import re
from html.parser import HTMLParser
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score
from sklearn.model_selection import cross_val_predict

import spotcheck
from spotcheck.analysis.plots import DECLARED, PLOTS
from spotcheck.store.opening import open_file
from spotcheck_tui.pages.plots.registry import PAGES
from tests.support.commands import command, command_json
from tests.support.inspecting import FEATURES, folds, logistic, run_of
from tests.support.paths import ROOT

pytestmark = pytest.mark.usefixtures("inline_runner")


SECTIONS = ["What drives the predictions", "Where the model fails", "Method"]
NASTY = "<script>[b]x</script>|`\x1b[31m"


@pytest.fixture(autouse=True)
def small_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")


def test_every_plot_has_a_page_and_a_place_in_the_docs():
    assert set(PAGES) == set(PLOTS)
    manual = (ROOT / "docs" / "guides" / "results.md").read_text(encoding="utf-8")
    assert all(f"| `{plot.name}` | {plot.shows} |" in manual for plot in DECLARED)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_every_plot_fits_80_ascii_columns_and_says_how_to_read_it(tmp_path, frame, task):
    if task == "regression":
        frame["y"] = 1000 * (frame.a + frame.noise**2)
    run = run_of(tmp_path, frame, models="knn-5,cart", folds=2, views="select:3")
    for plot in (plot for plot in DECLARED if plot.applies_to_task(task)):
        extra = {"groups": ["--by", "region"], "validation": ["--vary", "random_state=1,2"]}.get(
            plot.name, []
        )
        models = [] if plot.models == "board" else ["--models", "cart"]
        result = command("inspect", run.path, "--plot", plot.name, "--ascii", *models, *extra)
        assert result.returncode == 0, (plot.name, result.stderr)
        assert result.stdout.isascii() and "?" not in result.stdout
        assert max(map(len, result.stdout.splitlines())) <= 80
        assert plot.how_to_read[:30] in result.stdout
        assert command_json("inspect", run.path, "--plot", plot.name, *models, *extra)["plot"] == plot.name


def test_26_classes_fit_one_matrix_at_80_columns(tmp_path):
    codes = np.arange(260) % 26
    noise = np.random.default_rng(0).normal(0, 0.4, (260, 2))
    frame = pd.DataFrame(noise + np.c_[codes % 5, codes // 5], columns=["a", "b"])
    frame["y"] = np.array(list(ascii_uppercase))[codes]
    run = run_of(tmp_path, frame, models="bayes", features=["a", "b"], folds=2)
    lines = command("inspect", run.path, "--plot", "confusion").stdout.splitlines()
    assert [*ascii_uppercase, "prec.", "rec.", "F1"] in [line.split() for line in lines]
    assert [line[0] for line in lines if re.match(r"[A-Z] ( \S){26}", line)] == list(ascii_uppercase)


def test_rows_and_predictions_are_saved_with_identifiers_and_never_overwrite(run, frame, tmp_path):
    rows, everything = tmp_path / "rows.csv", tmp_path / "all.csv"
    found = command_json(
        "inspect", run.path, "--cell", "yes,no", "--save-rows", rows, "--predictions", everything
    )
    saved, whole = pd.read_csv(rows), pd.read_csv(everything)
    assert len(saved) == found["matrix"][1][0]
    assert saved.a.tolist() == frame.set_index("id").a[saved.id].tolist()
    assert list(whole) == ["row", "id", "fold", "actual", "predicted", "p(no)", "p(yes)"]
    assert whole.id.tolist() == frame.id.tolist() and whole.actual.tolist() == frame.y.tolist()
    assert (whole.actual == whole.predicted).sum() == found["right"]
    again = command("inspect", run.path, "--predictions", rows)
    assert again.returncode == 2 and "already exists" in again.stderr
    assert pd.read_csv(rows).equals(saved)


def test_a_threshold_is_kept_in_the_run_and_forgotten(run):
    def stored():
        with open_file(run.path) as file:
            return file.get("threshold:logistic-1.0")

    found = command_json("inspect", run.path, "--threshold", "0.3", "--keep-threshold")
    assert stored() == found["kept"] == {"value": 0.3, "on": "probabilities"}
    assert "threshold of 0.3" in command("inspect", run.path).stdout
    assert command_json("inspect", run.path, "--forget-threshold")["threshold"] == 0.5
    assert stored() is None


def test_bad_questions_are_refused_with_their_cause(tmp_path, frame):
    run = run_of(tmp_path, frame, models="logistic-1.0,svmr-1.0")
    for words, cause in {
        "--plot confuson": "Did you mean 'confusion'?",
        "--models logistc": "Did you mean 'logistic'?",
        "--by regoin": "Did you mean 'region'?",
        "--class maybe": "No class 'maybe'",
        "--cell yes": "two classes",
        "--threshold recall=2": "Cannot read the threshold",
        "--threshold nan": "Cannot read the threshold",
        "--models logistic --threshold 7": "from 0 to 1",
        "--threshold 0.3 --class no --keep-threshold": "only for the positive",
        "--on holdout": "no test set",
        "--plot roc --by region": "--by has no meaning for roc",
        "--plot calibration --models svmr": "gives no probabilities",
        "--plot confusion --models svmr,logistic": "takes one model",
        "--plot selection": "no selection or PCA",
        "--plot validation --vary C=-1,1": "cannot be -1",
    }.items():
        result = command("inspect", run.path, *words.split())
        assert result.returncode == 2 and cause in result.stderr, (words, result.stderr)


def test_reports_hold_the_run_keep_users_text_as_text_and_fetch_nothing(tmp_path, frame):
    frame["y"] = frame.y.replace("yes", NASTY)
    frame = frame.rename(columns={"a": NASTY})
    run = run_of(tmp_path, frame, models="logistic-1.0,bayes", features=None, folds=2, holdout=0.2)
    for suffix in ("html", "md", "csv", "json"):
        assert command("report", run.path, "--out", tmp_path / f"r.{suffix}").returncode == 0
    page, markdown = ((tmp_path / f"r.{suffix}").read_text(encoding="utf-8") for suffix in ("html", "md"))
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(page)
    assert tags.count("svg") >= 6 and {"script", "link", "img"}.isdisjoint(tags)
    prose = re.sub(r"^(```+)\w+\n.*?\n\1$", "", markdown, flags=re.S | re.M)
    assert "<" not in prose and r"&lt;script&gt;\[b\]x&lt;/script&gt;\|\`" in prose
    for text in (page, markdown):
        assert "\x1b" not in text and "P00" not in text
        assert all(part in text for part in ("excluded", "rows are right", "is shuffled", "spotcheck run"))
    board = run.leaderboard()
    assert board.holdout.looks == 1
    assert pd.read_csv(tmp_path / "r.csv")["mean"].tolist() == pytest.approx([row.mean for row in board.rows])
    assert json.loads((tmp_path / "r.json").read_text())["winner"] == board.winner.name
    assert "exists already" in command("report", run.path, "--out", tmp_path / "r.md").stderr
    assert "End its name in" in command("report", run.path, "--out", tmp_path / "r.pdf").stderr


def test_a_report_says_what_share_of_a_class_is_caught(tmp_path, frame):
    run = run_of(tmp_path, frame)
    y_pred = cross_val_predict(logistic(), frame[FEATURES], frame.y, cv=list(folds(run)))
    caught = recall_score(frame.y, y_pred, pos_label="yes")
    assert f"It catches {caught:.0%} of the rows where y is 'yes'" in reported(run, tmp_path / "r.md")


def test_a_report_leads_with_the_answer_names_where_the_model_fails_and_holds_no_row(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"area": random.uniform(1, 9, 400).round(3), "town": np.resize(["Ayr", "Ely"], 400)})
    frame["y"] = 10 * frame.area + (frame.town == "Ely") * random.normal(20, 9, 400) + random.normal(size=400)
    frame.loc[:2, "town"], frame.loc[3, ["area", "y"]] = "Hideaway", (77.125, 791.75)
    frame = frame.astype({"area": object})
    frame.loc[4, "area"] = "ask Mrs Doe"
    run = run_of(tmp_path, frame, models="lr", features=None, folds=2)
    assert "not measured" in reported(run, tmp_path / "without.md", "--no-new-fits") and len(run.steps()) == 1
    markdown = reported(run, tmp_path / "r.md")
    headings = re.findall("^#+ (.*)", markdown, re.M)
    assert headings[:3] == ["How well can y be predicted?", "The answer", "Caveats"]
    assert [h for h in headings if h in SECTIONS] == SECTIONS
    lead = markdown.partition("## How good")[0]
    assert "Higher area raises y." in lead and "where town is Ely" in lead and "1 cell not read" in lead
    assert "--" not in lead
    spotcheck.open_run(run.path).report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<polygon" in page and "@media print" in page and page.count("<circle") < 100
    assert not any(
        secret in text
        for secret in ("Hideaway", "77.1", "791.", "Doe")
        for text in (markdown, re.sub("<.*?>", " ", page))
    )


def reported(run, path, *words):
    assert command("report", run.path, "--out", path, *words).returncode == 0
    return path.read_text(encoding="utf-8")
