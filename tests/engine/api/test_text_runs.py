"""Runs on text, from the leaderboard to the reasons and the exports."""

import shutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import spotcheck
from spotcheck.runtime.text import embeddings, encoders, ngrams
from tests.support.commands import command, command_json, refusal, succeeds
from tests.support.exports import agree_everywhere
from tests.support.runs import model
from tests.support.texts import named_people, reviews

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore::UserWarning")]
TREES = "lgbm-0.3-20:min_child_samples=5"
DECIDING = {"good": {"superb", "lovely"}, "bad": {"awful", "broken"}}


def run(table, *words):
    table.to_csv("t.csv", index=False)
    return command_json("run", "t.csv", "--target", "y", "--folds", 3, *words)


def test_linear_models_get_a_sparse_matrix_and_trees_a_few_numbers_from_one_vectorization(monkeypatch):
    seen, table = [], reviews()
    monkeypatch.setattr(
        encoders, "count_ngrams", lambda texts: seen.extend(texts) or ngrams.count_ngrams(texts)
    )
    board = run(table, "--models", f"logistic,ridge-3.0,{TREES},lda")
    assert sorted(seen) == sorted(["", *table.review])
    assert all(row["mean"] > 0.85 for row in board["models"] if row["name"] != "baseline")
    for name, is_sparse in (("logistic", True), (TREES, False)):
        fitted = spotcheck.open_run().model(name)
        X = fitted.pipeline_["prepare"].transform(fitted.prepare(table))
        assert sparse.issparse(X) == is_sparse == (X.shape[1] > 100)


def test_the_leaderboard_says_what_the_text_added_to_the_same_model():
    board = run(named_people(), "--models", "lda")
    [worth] = board["worth"]
    without = run(named_people(), "--models", "lda", "--drop", "name")
    assert worth["score_with"] == model(board, "lda")["mean"]
    assert worth["score_without"] == max(row["mean"] for row in without["models"])
    assert worth["in_words"] == f"Reading name as text adds {worth['gain']:.2f} to the accuracy."
    assert worth["in_words"] in command("show", board["name"]).stdout


def test_a_text_that_is_the_only_feature_is_set_against_the_baseline():
    board = run(reviews().drop(columns="size"), "--models", "logistic")
    assert board["worth"][0]["score_without"] == model(board, "baseline")["mean"]


def test_random_labels_stay_at_chance_and_the_default_ends_in_a_blend(monkeypatch):
    monkeypatch.setattr("spotcheck.catalog.standard.MAX_OPTIONAL", 0)
    table = reviews(300)
    board = run(table.assign(y=np.random.default_rng(1).permutation(table.y)))
    assert board["expected"]["low"] < 0.5 and "stack-greedy" in [row["name"] for row in board["models"]]


@pytest.mark.parametrize("name", ["logistic-3.0@ngrams:bayes", "stack-vote"])
def test_every_export_predicts_text_as_the_run_does_and_holds_no_word(name):
    run(reviews(), "--models", f"logistic-3.0@ngrams:bayes,{TREES}")
    succeeds("stack", "last", "--with", "vote")
    new = reviews(12, seed=1).drop(columns="y")
    new.loc[0, "review"], new.loc[1, "review"] = None, "Wholly unseen"
    agree_everywhere(new, name)
    with open("m.joblib", "rb") as file:
        assert b"superb" not in file.read()


@pytest.mark.parametrize("name", ["logistic", TREES])
def test_reasons_give_the_deciding_word_and_the_other_columns_values(name):
    run(reviews(), "--models", name)
    new = reviews(15, seed=1)
    table = spotcheck.open_run().predict(new, probabilities=True, reasons=2)
    assert (table["reason(1)"] == "review").all() and table["value(2)"].astype(float).equals(new["size"])
    pairs = zip(table["value(1)"], table.y, strict=True)
    assert sum(words.split(", ")[0] in DECIDING[y_pred] for words, y_pred in pairs) >= 12
    total = table.attrs["base_values"]["good"] + table["effect(1)"] + table["effect(2)"]
    assert total.to_numpy() == pytest.approx(table["p(good)"], abs=1e-5)


def test_toward_keeps_only_the_reasons_that_push_that_way():
    run(reviews(), "--models", "logistic")
    comparison, new = spotcheck.open_run(), reviews(15, seed=1)
    every = comparison.predict(new, reasons=2).filter(like="effect").to_numpy()
    for toward, sign, shown in (("good", 1, 1), ("bad", -1, 1), ("up", 1, 1), ("down", -1, -1)):
        kept = comparison.predict(new, reasons=2, toward=toward)
        expected = -np.sort(-np.where(sign * every > 0, sign * every, np.nan))
        assert shown * kept.filter(like="effect").to_numpy() == pytest.approx(expected, nan_ok=True)
        assert (kept["reason(2)"].isna() == kept["effect(2)"].isna()).all()
    words = ["predict", "last", "t.csv", "--out", "p.csv", "--toward"]
    assert "needs --reasons" in refusal(*words, "up")
    assert "up or down" in refusal(*words, "sideways", "--reasons", 1)


def test_the_effect_of_a_text_and_a_rows_reasons_name_its_words():
    run(reviews(), "--models", "logistic")
    comparison = spotcheck.open_run()
    effect = comparison.effects(column="review")
    assert {*effect.label[:2]} == DECIDING["good"] and {*effect.label[-2:]} == DECIDING["bad"]
    assert "raise the chance of good" in effect.attrs["in_words"]["review"]
    [word] = set(reviews().review[3].split()) & (DECIDING["good"] | DECIDING["bad"])
    assert comparison.reasons(3).words["review"][0] == word
    assert f"'{word}'" in succeeds("inspect", "last", "--plot", "reasons", "--row", 4).stdout


def test_several_numeric_targets_learn_from_text():
    table = reviews().assign(
        a=lambda t: (t.y == "good") + t["size"] / 9, b=lambda t: t["size"] ** 2 - 3 * t.a
    )
    table.drop(columns="y").to_csv("t.csv", index=False)
    board = command_json("run", "t.csv", "--target", "a,b", "--models", "ridge-1.0,cart", "--folds", 3)
    assert model(board, "ridge-1.0")["mean"] > 0.5 and model(board, "cart")["status"] == "done"


def test_a_name_in_several_notes_is_in_no_report_and_no_export():
    table = reviews(400)
    table["review"] += np.where(np.arange(400) < 14, " Zwicky", "")
    table.loc[:13, "y"] = "bad"
    run(table, "--models", "logistic-100.0")
    assert "zwicky" in spotcheck.open_run().effects().label.tolist()
    for name in ("r.md", "r.json", "r.html"):
        succeeds("report", "last", "--out", name)
        assert "zwicky" not in Path(name).read_text().lower()
    succeeds("export", "last", "--out", "m.skops")
    assert b"zwicky" not in ZipFile("m.skops").read("schema.json").lower()


@pytest.fixture
def embedded(monkeypatch):
    """The texts that a stand-in for the embedding model is given. It knows which words are kind."""
    seen = []

    def embedder(text):
        seen.append(text)
        return np.eye(3)[2 if not text else int(any(word in text for word in DECIDING["good"]))]

    monkeypatch.setattr(embeddings, "load_embedder", lambda model: embedder)
    return seen


def test_each_distinct_text_is_embedded_once_for_the_run_and_its_final_model(embedded):
    table = reviews()
    board = run(
        table, "--models", f"logistic,logistic@ngrams+embed,{TREES}@embed", "--embeddings", "someone/model"
    )
    assert "embeddings" in [each["kind"] for each in board["worth"]]
    succeeds("export", "last", "--out", "m.skops", "--models", f"{TREES}@embed")
    assert sorted(embedded) == sorted(["", *table.review])


def test_a_download_is_announced_before_the_run(embedded):
    reviews().to_csv("t.csv", index=False)
    words = ["run", "t.csv", "--target", "y", "--folds", 2, "--embeddings", "someone/model", "--models"]
    assert "downloads the embedding model someone/model" in succeeds(*words, "lda@embed").stderr
    assert "download" not in succeeds(*words, "lda").stderr


def test_the_run_goes_on_without_an_embedding_model_that_cannot_be_had(monkeypatch):
    def offline(model):
        raise ConnectionError("The network is unreachable")

    monkeypatch.setattr(embeddings, "_download", offline)
    board = run(
        reviews(), "--preset", "quick", "--exclude", "rf,hgb,xgb,svmr", "--embeddings", "someone/model"
    )
    assert board["winner"] and any(
        "went on without" in note and "unreachable" in note for note in board["notes"]
    )


def test_embeddings_are_left_out_where_the_time_does_not_allow_them(monkeypatch, embedded):
    monkeypatch.delenv("SPOTCHECK_EMBEDDINGS")
    monkeypatch.setattr("spotcheck.planning.embeddings.MAX_SECONDS", 0.01)
    board = run(reviews(), "--preset", "quick", "--exclude", "rf,hgb,xgb,svmr")
    assert [finding["code"] for finding in board["findings"]] == ["no-embeddings"] and not embedded


def test_a_folder_without_a_model_is_refused(tmp_path):
    reviews().to_csv("t.csv", index=False)
    assert "tokenizer.json" in refusal("run", "t.csv", "--target", "y", "--embeddings", tmp_path)


@pytest.mark.slow
def test_the_real_model_knows_unseen_words_and_is_found_in_a_folder_that_has_moved(tmp_path, monkeypatch):
    vectors = embeddings.embed(
        embeddings.DEFAULT_MODEL, ngrams.as_texts(["a lovely film", "a fine movie", "tax law"])
    )
    assert vectors[0] @ vectors[1] > 0.5 > vectors[0] @ vectors[2]
    (tmp_path / "model").mkdir()
    for path in embeddings.local_files(embeddings.DEFAULT_MODEL):
        shutil.copy(path, tmp_path / "model")
    board = run(reviews(), "--models", "logistic@ngrams+embed", "--embeddings", "model")
    assert not board["findings"]
    new = pd.DataFrame({"review": ["wonderful balix denum", "terrible balix denum"], "size": 0.0})
    assert "embedding model" in agree_everywhere(new).stderr
    (tmp_path / "model").rename("elsewhere")
    embeddings.load_embedder.cache_clear()
    assert "SPOTCHECK_EMBEDDINGS" in refusal("predict", "m.skops", "new.csv", "--out", "q.csv")
    monkeypatch.setenv("SPOTCHECK_EMBEDDINGS", "elsewhere")
    good, bad = spotcheck.open_model("m.skops").predict(new, probabilities=True)["p(good)"]
    assert good > bad
