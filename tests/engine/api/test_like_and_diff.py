import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from spotcheck.api.like import merge_options
from spotcheck.api.runs import open_run
from spotcheck.options import Options
from spotcheck.store.opening import edit_file, open_file
from spotcheck.store.plans import read_rows
from spotcheck.store.results import read_predictions
from tests.engine.store.test_run_files import saved_run
from tests.support.commands import command, command_json

pytestmark = pytest.mark.usefixtures("inline_runner")
KEY = ("--kind", "name=identifier")  # or its title would be read from the start
TITLE = r"title=regexp_extract(name, ', (\w+)', 1)"


def first(*more, data="people.csv"):
    return command_json(
        "run", data, "--target", "lived", *KEY, "--models", "lda", "--folds", 4, "--name", "a", *more
    )


def like(*more, name="b"):
    return command_json("run", "--like", "a", "--name", name, *more)


def rows_of(name):
    with open_file(open_run(name).path) as file:
        return read_rows(file)


def folds(name):
    return [split.test.tolist() for split in rows_of(name).splits]


def codes(result):
    return [finding["code"] for finding in result["findings"]]


def lda(result):
    return next(model for model in result["models"] if model["name"] == "lda")


def test_like_needs_no_file_and_diff_pairs_the_folds(titled):
    before = first("--seed", 7)
    Path("people.csv").unlink()
    after = like("--derive", TITLE)
    assert folds("a") == folds("b")
    found = command_json("diff", "a", "b")
    assert {"what": "features", "before": "", "after": "title"} in found["changes"]
    gains = np.subtract(lda(after)["scores"], lda(before)["scores"])
    error = np.sqrt((1 / 4 + 1 / 3) * gains.var(ddof=1))
    assert lda(found)["by_fold"] == pytest.approx(gains)
    assert lda(found)["chances"]["better"] == pytest.approx(stats.t.sf(0.01, 3, gains.mean(), error))
    assert "better" in command("diff", "a", "b").stdout.split("\nLinear discriminant")[1].splitlines()[0]
    words = [word.replace("b", "c") if word == "b" else word for word in shlex.split(open_run("b").command)]
    assert lda(command_json(*words[1:]))["scores"] == lda(after)["scores"]


def test_splits_stay_when_a_derived_column_shows_subjects_and_the_user_is_told(titled):
    first("--holdout", 0.2)
    after = like("--derive", "patient=split_part(tag, '-', 1)")
    assert folds("a") == folds("b")
    assert codes(after)[0] == "outdated-splits"
    assert after["holdout"]["looks"] == 2
    assert "patient" not in after["features"]
    assert rows_of("b").resampling.group is None  # nested tuning cuts by the same rule


def test_under_another_where_each_row_keeps_its_fold_and_diff_scores_the_shared_rows(titled):
    first()
    like("--where", "age>=30")
    kept = titled.age >= 30
    assert folds("b") == [[row for row in fold if kept[row]] for fold in folds("a")]
    run, rows = open_run("a"), rows_of("a")
    with open_file(run.path) as file:
        stored = read_predictions(file, run.entries(["lda"])[0].id)
    right = [
        (stored[n].values == rows.target[s.test])[kept[s.test]].mean() for n, s in enumerate(rows.splits)
    ]
    found = command_json("diff", "a", "b", "--metric", "accuracy")
    assert found["shared_rows"] == kept.sum()
    assert lda(found)["before"] == pytest.approx(np.mean(right))


def test_rows_that_come_back_join_the_fold_of_their_group(titled):
    first("--where", "age>=30", "--derive", "who=split_part(tag, '-', 1)", "--group", "who")
    like("--where", "")
    assert sorted(sum(folds("b"), [])) == list(range(len(titled)))  # noqa: RUF017
    assert all(set(old) <= set(new) for old, new in zip(folds("a"), folds("b"), strict=True))
    assert sum(len({row % 30 for row in fold}) for fold in folds("b")) == 30


def test_rows_that_come_back_respect_time(titled):
    titled.assign(day=pd.date_range("2020-01-01", periods=len(titled))).to_csv("dated.csv", index=False)
    first("--where", "kin>0", data="dated.csv")
    assert "same-splits" in codes(like("--where", ""))
    assert all(split.train.max() < split.test.min() for split in rows_of("b").splits)
    assert all(set(old) <= set(new) for old, new in zip(folds("a"), folds("b"), strict=True))


def test_diff_says_when_the_splits_differ(titled):
    first("--seed", 3)
    assert "new-splits" in codes(like("--seed", 0))
    found = command_json("diff", "a", "b")
    assert (found["paired"], lda(found)["chances"]) == (False, None)
    assert "cannot be paired by fold, since the splits differ" in command("diff", "a", "b").stdout
    titled[::-1].to_csv("reversed.csv", index=False)
    assert "new-splits" in codes(like("reversed.csv", name="c"))


def test_one_split_is_paired_by_its_rows(titled):
    command_json(
        "run", "people.csv", "--target", "lived", *KEY, "--models", "lda", "--test-size", 0.4, "--name", "a"
    )
    like("--derive", TITLE)
    assert lda(command_json("diff", "a", "b"))["verdict"] == "better"


def test_the_test_file_is_derived_and_filtered_alike_and_never_opened_again(titled):
    titled[:80].to_csv("train.csv", index=False)
    titled[80:].to_csv("test.csv", index=False)
    before = first("--test", "test.csv", "--derive", TITLE, "--where", "kin>0", data="train.csv")
    assert before["holdout"]["rows"] == (titled.kin[80:] > 0).sum()
    assert before["holdout"]["score"] > 0.8
    Path("test.csv").unlink()
    assert like()["holdout"] == before["holdout"] | {"looks": 2}


def test_a_plugin_or_cluster_that_the_run_file_names_is_not_used(titled):
    first()
    Path("mine.py").write_text("open('ran', 'w')")
    with edit_file(open_run("a").path) as file:
        file.set(
            "options", file.get("options") | {"plugin": ["mine.py"], "cluster": "no-such-scheduler.json"}
        )
    assert "name it again with --plugin" in command("run", "--like", "a").stderr
    result = command("run", "--like", "a", "--models", "lda", "--name", "b")
    assert (result.returncode, open_run("b").options.cluster, Path("ran").exists()) == (0, None, False)


def test_a_run_saved_earlier_can_be_started_from(tmp_path):
    copy = saved_run(tmp_path, 1)
    command_json("run", "--like", copy, "--models", "knn-5", "--name", "b")
    assert folds("b") == folds(copy)


def test_typed_options_displace_what_they_contradict():
    earlier = Options(
        target=("y",), metric="f1", preset=("quick",), param=("rf.max_depth=3",), keep=("id",), folds=5
    )
    earlier = replace(earlier, derive=("a=x+1", "b=x+2"), name="old", out="old.spotcheck")
    typed = Options(target=("z",), models=("lda",), drop=("id",), cv="loo", derive=("a=", "b=x*2", "c=x"))
    assert merge_options(earlier, typed) == replace(typed, derive=("b=x*2", "c=x"))
