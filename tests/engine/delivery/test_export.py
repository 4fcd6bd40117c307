import ast
import io
import json
import os
import pickle
import re
import runpy
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import FunctionTransformer

from spotcheck.store.opening import edit_file
from tests.support.commands import PATIENCE, command_json, refusal, run_script, succeeds
from tests.support.runs import finished_run
from tests.support.tables import people, rows_of

WITHOUT_SPOTCHECK = """
import runpy, sys
sys.modules.update(dict.fromkeys(["spotcheck", "spotcheck_tui", "skops"]))
import joblib, pandas
joblib.dump(joblib.load("m.joblib"), "again.joblib")
print(*joblib.load("again.joblib").predict(pandas.read_csv("new.csv")))
sys.argv[1:] = ["new.csv", "script.csv"]
runpy.run_path("m.py", run_name="__main__")
"""
PLUGIN = """
import spotcheck
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import FunctionTransformer

class Own(RidgeClassifier):
    pass

spotcheck.add_model("own", Own())
spotcheck.add_model("stock", RidgeClassifier(alpha=3))
spotcheck.add_view("halved", FunctionTransformer(lambda X: X / 2))
"""


def assert_all_agree(frame, *words, data="new.csv", probabilities=True):
    """Returns what `predict` wrote from the run."""
    for suffix in ("skops", "joblib", "py"):
        succeeds("export", "last", "--out", f"m.{suffix}", *words)
    extra = ["--probabilities"] * probabilities
    succeeds("predict", "last", data, "--out", "run.csv", *extra, *words)
    succeeds("predict", "m.skops", data, "--out", "skops.csv", *extra)
    run_script("m.py", data, "script.csv", *extra)
    expected = pd.read_csv("run.csv")
    assert rows_of("skops.csv") == rows_of("run.csv")
    pd.testing.assert_frame_equal(pd.read_csv("script.csv"), expected, rtol=1e-9)
    if frame is not None:
        answers = joblib.load("m.joblib").predict(frame)
        assert list(answers) == pytest.approx(list(expected.iloc[:, 0]))
    return expected


def rewritten(path, name, change):
    with ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)


def with_version(version):
    def change(content):
        stored = json.loads(content)
        stored["card"]["versions"]["scikit-learn"] = version
        return json.dumps(stored)

    return change


@pytest.mark.slow
def test_the_joblib_file_and_the_script_work_where_spotcheck_cannot_be_imported(people_run):
    expected = assert_all_agree(pd.read_csv("new.csv"), "--threshold", "0.3").fate.tolist()
    Path("script.csv").unlink()
    words = [sys.executable, "-W", "error", "-c", WITHOUT_SPOTCHECK]
    fresh = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE)
    assert fresh.stdout.split() == expected, fresh.stderr
    assert pd.read_csv("script.csv").fate.tolist() == expected


@pytest.mark.parametrize(
    "layout",
    [{"header": False}, {"sep": ";", "decimal": ","}, {"na_rep": "?"}, {"na_rep": "-999", "sep": "\t"}],
    ids=["headerless", "semicolons", "question marks", "own marker"],
)
@pytest.mark.slow
def test_the_script_reads_the_training_file_as_spotcheck_did(inline_runner, layout):
    table = people()[["id", "fate", "sex", "age", "fare"]]
    table.loc[::7, "age"] = table.loc[::9, "sex"] = table.loc[5, "fate"] = np.nan
    table.to_csv("train.csv", index=False, **layout)
    table.drop(columns="fate").to_csv("new.csv", index=False, **layout)
    target = "fate" if layout.get("header", True) else "1"
    finished_run("train.csv", target=target, models="logistic", folds=2, na=["-999"], holdout=0.2)
    raw = table.fillna({"age": -999})
    assert_all_agree(raw if target == "fate" else raw.set_axis(range(5), axis=1))
    assert not Path("m.rows.jsonl").exists()


@pytest.mark.parametrize("name", ["train.csv", "train.xlsx"])
def test_a_time_ordered_model_is_rebuilt_from_the_file_or_from_a_copy(inline_runner, name):
    table = people().assign(day=pd.date_range("2021-03-01", periods=80, freq="3D"))[::-1]
    table.to_csv("new.csv", index=False)
    table.to_csv("train.csv", index=False, date_format="%d/%m/%Y")
    table.to_excel("train.xlsx", index=False)
    finished_run(name, target="fare", time="day", models="rf", param="rf.n_estimators=3", folds=2)
    assert_all_agree(table, probabilities=False)
    assert Path("m.rows.jsonl").exists() == (name == "train.xlsx")


def test_exported_models_warn_of_cells_that_they_cannot_read(people_run, capsys):
    succeeds("export", "last", "--out", "m.joblib")
    succeeds("export", "last", "--out", "m.py")
    odd = people(3).assign(age=["old", "?", "40"])
    odd.to_csv("odd.csv", index=False)
    told = "'age' has 1 cell that could not be read as a number .'old'."
    with pytest.warns(UserWarning, match=told):
        joblib.load("m.joblib").predict(odd)
    run_script("m.py", "odd.csv", "o.csv")
    assert re.search(told, capsys.readouterr().err)


@pytest.mark.slow
def test_a_tuned_and_a_stacked_model_agree_in_every_format(inline_runner):
    people().to_csv("new.csv", index=False)
    run = finished_run("new.csv", target="fate", models="knn-5,svml", folds=2)
    succeeds("tune", "last", "--models", "knn-5", "--vary", "knn.n_neighbors=7,9", "--search", "grid")
    succeeds("stack", "last", "--models", "knn-5,svml", "--with", "xgb")
    improved = {row.origin: row.name for row in run.leaderboard().rows if row.origin}
    for origin in ("tuned", "stacked"):
        assert_all_agree(people(), "--models", improved[origin])
        for path in {*Path().glob("*.*")} - {Path("new.csv")}:
            path.unlink()


@pytest.mark.parametrize("labels", [('=HYPERLINK("x")', "<=50K"), ("-1", "+")])
def test_hostile_names_and_labels_stay_text(inline_runner, labels):
    names = {"age": '"); import os #', "sex": "<script>", "fate": "=1+1 '''\"\"\"{x}\\"}
    table = (
        people().replace({"fate": dict(zip(("died", "lived"), labels, strict=True))}).rename(columns=names)
    )
    table.to_csv("new\nimport os.csv", index=False)
    table.to_csv("new.csv", index=False)
    finished_run("new\nimport os.csv", target=[names["fate"]], models="logistic", folds=2)
    assert_all_agree(None)
    header, *rows = rows_of("run.csv")
    assert header[0] == "'" + names["fate"]
    assert {row[0] for row in rows} == {"'" + label if label[0] == "=" else label for label in labels}
    nodes = ast.walk(ast.parse(Path("m.py").read_text() + Path("m.support.py").read_text()))
    assert "os" not in {node.name for node in nodes if isinstance(node, ast.alias)}


def test_other_library_versions_are_explained_with_the_way_to_export_again(people_run, monkeypatch):
    again = f"spotcheck export mine --models {people_run.leaderboard().winner.name} --out"
    succeeds("export", "last", "--out", "m.skops")
    succeeds("export", "last", "--out", "m.joblib")
    rewritten("m.skops", "spotcheck.json", with_version(people_run.versions["scikit-learn"] + ".post1"))
    assert again in succeeds("predict", "m.skops", "new.csv", "--out", "close.csv").stderr
    rewritten("m.skops", "spotcheck.json", with_version("1.2.0"))
    message = refusal("predict", "m.skops", "new.csv", "--out", "far.csv")
    assert "scikit-learn 1.2.0" in message and again in message
    monkeypatch.setattr("sklearn.__version__", "9.9")
    with pytest.warns(UserWarning, match=again):
        assert joblib.load("m.joblib").about["recipe"]["family"] == "logistic"


def test_a_run_from_other_versions_exports_again_and_its_board_is_left_alone(people_run):
    with edit_file(people_run.path) as file:
        file.set("versions", people_run.versions | {"scikit-learn": "1.2.0"})
    board = people_run.leaderboard()
    assert "scikit-learn 1.2.0" in succeeds("export", "last", "--out", "m.skops").stderr
    assert people_run.leaderboard() == board


def test_predict_loads_no_code(people_run):
    succeeds("export", "last", "--out", "m.skops")
    with ZipFile("m.skops") as ours:
        card = ours.read("spotcheck.json")
    foreign = io.BytesIO(skops.io.dumps(FunctionTransformer(os.getcwd)))
    Path("plain.skops").write_bytes(foreign.getvalue())
    with ZipFile(foreign, "a") as archive:
        archive.writestr("spotcheck.json", card)
    Path("foreign.skops").write_bytes(foreign.getvalue())
    Path("cut.skops").write_bytes(Path("m.skops").read_bytes()[:900])
    for name, cause in {
        "foreign.skops": "holds posix.getcwd",
        "plain.skops": "not made by",
        "cut.skops": "damaged",
        "absent.skops": "Cannot read",
        "m.joblib": "runs whatever code it holds",
    }.items():
        assert cause in refusal("predict", name, "new.csv", "--out", "out.csv")


def test_of_a_plugins_models_what_can_be_exported_is(inline_runner, monkeypatch):
    Path("my_own_models.py").write_text(PLUGIN)
    monkeypatch.delitem(sys.modules, "my_own_models", raising=False)
    people().to_csv("new.csv", index=False)
    options = {"plugin": "my_own_models.py", "models": "own,stock", "views": "none,halved", "folds": 2}
    finished_run("new.csv", target="fate", **options)
    assert_all_agree(people(), "--models", "stock@none", probabilities=False)
    own, halved = (["export", "last", "--models", name, "--out"] for name in ("own@none", "stock@halved"))
    assert "holds the source of my_own_models.py" in succeeds(*own, "own.joblib").stderr
    for path in [*Path().glob("m.*"), *map(Path, ("run.csv", "skops.csv", "script.csv"))]:
        path.unlink()
    assert_all_agree(people(), "--models", "own@none", probabilities=False)
    assert "lambda" in refusal(*halved, "halved.joblib")
    succeeds("predict", "last", "new.csv", "--models", "stock@halved", "--out", "halved.csv")
    assert len(rows_of("halved.csv")) == 81 and not list(Path().glob(".spotcheck-*"))


def test_an_export_states_the_packages_that_its_model_needs(inline_runner):
    finished_run(people(), target="fate", models="logistic-1.0,lgbm", param="lgbm.n_estimators=3", folds=2)
    plain = [f"{name}=={version(name)}" for name in ("numpy", "pandas", "scikit-learn", "scipy")]
    boosted = [f"lightgbm=={version('lightgbm')}", *plain]
    assert command_json("export", "last", "--model", "logistic", "--out", "plain.py")["requirements"] == plain
    assert " ".join(boosted) in succeeds("export", "last", "--model", "lgbm", "--out", "m.py").stdout
    header = Path("m.py").read_text().split("# ///")[1].removeprefix(" script")
    assert tomllib.loads(header.replace("\n# ", "\n"))["dependencies"] == boosted
    for suffix in ("joblib", "skops"):
        succeeds("export", "last", "--model", "lgbm", "--out", f"m.{suffix}")
    assert joblib.load("m.joblib").about["requirements"] == [f"joblib=={version('joblib')}", *boosted]
    with ZipFile("m.skops") as archive:
        assert json.loads(archive.read("spotcheck.json"))["requirements"][:-1] == boosted


def test_the_script_is_short_moves_with_its_folder_and_takes_the_training_file(people_run, tmp_path, capsys):
    Path("sent").mkdir()
    succeeds("export", "last", "--out", "sent/m.py")
    assert len(Path("sent/m.py").read_text().splitlines()) < 100
    assert all(str(tmp_path) not in path.read_text() for path in Path("sent").iterdir())
    Path("colleague").mkdir()
    Path("sent").rename("colleague/got")
    with pytest.raises(SystemExit):
        run_script("colleague/got/m.py", "new.csv", "out.csv")
    assert "Name it with --train" in capsys.readouterr().err
    run_script("colleague/got/m.py", "new.csv", "out.csv", "--train", "train.csv")
    succeeds("predict", "last", "new.csv", "--out", "run.csv")
    assert rows_of("out.csv") == rows_of("run.csv")


def test_a_column_is_added_to_the_script_or_removed_by_editing_its_pipeline(inline_runner):
    frame = people()
    frame.to_csv("train.csv", index=False)
    finished_run("train.csv", target="fare", features="age,sex", models="lr", folds=2)
    succeeds("export", "last", "--out", "m.py")
    Path("m.py").write_text(
        Path("m.py").read_text().replace("['age']", "['id']").replace("['sex']", "['sex', 'port']")
    )
    script, used = runpy.run_path("m.py"), frame[["id", "sex", "port"]]
    model = pickle.loads(pickle.dumps(script["fit"]()))
    expected = LinearRegression().fit(pd.get_dummies(used), frame.fare).predict(pd.get_dummies(used))
    assert script["predict"](model, used).fare.tolist() == pytest.approx(expected)
