import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from spotcheck.catalog.build import build, build_model, build_preprocessing
from spotcheck.catalog.origins import Origin, explained_variance, prepared_columns, selected_columns
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.views import view_space, with_argument
from spotcheck.errors import SpotcheckError
from tests.support.problems import TASKS, describe, mixed_table, shaped


def objects(values):
    return pd.Series(values, dtype=object)


def fitted(view, **fields):
    X, y, _, _ = mixed_table("binary")
    problem = describe(X, "binary")
    return build_preprocessing(Recipe("knn", view=view, **fields), problem).fit(X, y), problem.inputs


def test_numbers_keep_their_order_and_gaps_take_the_training_median():
    X = pd.DataFrame(
        {"b": [1.0, 2.0, 9.0, np.nan], "c": objects(["x", "y", "x", np.nan]), "a": [4.0, 5, 6, 7]}
    )
    preparation = build_preprocessing(Recipe("knn"), describe(X, "binary")).fit(X)
    new = pd.DataFrame({"b": [np.nan, 3.0], "c": objects(["new", "y"]), "a": [8.0, np.nan]})
    assert preparation.transform(new).tolist() == [[2, 8, 1, 0, 0, 0], [3, 5.5, 0, 0, 1, 0]]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("view", ["none", "ordinal", "target", "impute:knn"])
@pytest.mark.parametrize("blank_in", ["training", "prediction"])
def test_any_column_may_be_all_missing(view, blank_in):
    X, y, _, _ = mixed_table("multiclass")
    X = X.assign(note="some words")
    blank = X.assign(age=np.nan, noise=np.nan, colour=objects([np.nan] * len(X)), note="")
    train, test = (blank, X) if blank_in == "training" else (X, blank)
    preparation = build_preprocessing(Recipe("knn", view=view), describe(X, "multiclass", texts=["note"]))
    width = preparation.fit_transform(train, y).shape[1]
    prepared = preparation.transform(test)
    assert prepared.shape == (len(X), width)
    assert np.isfinite(prepared).all()


@pytest.mark.parametrize("task", TASKS)
def test_many_levels_stay_narrow_and_are_used(task):
    random = np.random.default_rng(0)
    codes = random.integers(0, 600, 3000)
    X, y = pd.DataFrame({"shop": objects(codes.astype(str))}), codes % (2 if task == "binary" else 3)
    pipeline = build(Recipe("cart", {"max_depth": 3}), describe(X, task)).fit(X[:2500], y[:2500])
    assert pipeline["model"].n_features_in_ <= 3
    assert pipeline.score(X[2500:], y[2500:]) > 0.9


def test_target_encoding_does_not_show_a_row_its_own_target():
    random = np.random.default_rng(0)
    X, y = (
        pd.DataFrame({"shop": objects(random.integers(0, 900, 1000).astype(str))}),
        random.integers(0, 2, 1000),
    )
    encoded = build_preprocessing(Recipe("cart"), describe(X, "binary")).fit_transform(X, y)
    assert abs(np.corrcoef(encoded[:, 0], y)[0, 1]) < 0.12


def test_many_categories_stay_narrow_together():
    random = np.random.default_rng(0)
    X = pd.DataFrame({f"c{n}": objects(random.integers(0, 30, 200).astype(str)) for n in range(30)})
    assert (
        build_preprocessing(Recipe("cart"), describe(X, "binary"))
        .fit_transform(X, np.arange(200) % 2)
        .shape[1]
        == 30
    )


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_sentences_stay_narrow_and_rare_telling_words_are_used(task):
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 600)
    filler = [" ".join(f"w{word}" for word in random.zipf(1.3, 12)) for _ in y]
    X = pd.DataFrame(
        {
            "review": [
                f"{text} mood{label}x{random.integers(12)}" for text, label in zip(filler, y, strict=True)
            ]
        }
    )
    pipeline = build(Recipe("ridge", view="standardize"), describe(X, task, texts=["review"])).fit(
        X[:500], y[:500]
    )
    assert pipeline["model"].n_features_in_ <= 64
    assert pipeline.score(X[500:], y[500:]) > 0.85


def test_selection_among_noise_scores_at_chance():
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(random.normal(size=(60, 1000))).add_prefix("x"), np.arange(60) % 2
    assert (
        cross_val_score(build(Recipe("logistic", view="select:10"), describe(X, "binary")), X, y).mean()
        < 0.68
    )


def test_prepared_columns_lead_back_to_the_users():
    assert prepared_columns(*fitted("standardize", dropped=("noise",))) == [
        Origin("size [cm]", "size [cm]"),
        Origin("age", "age"),
        Origin("age missing", "age"),
        Origin("colour=green", "colour"),
        Origin("colour=red", "colour"),
        Origin("colour missing", "colour"),
    ]
    assert prepared_columns(*fitted("pca:1/select:1")) == [
        Origin("pca 1", None),
        Origin("size [cm]", "size [cm]"),
    ]
    assert [origin.label for origin in prepared_columns(*fitted("select:1+poly"))] == [
        "size [cm]",
        "size [cm]^2",
    ]


def test_a_selection_says_which_columns_it_kept():
    assert selected_columns(*fitted("select:1+pca:1")) == ["size [cm]"]
    assert selected_columns(*fitted("pca:2/select:1")) == ["size [cm]"]
    assert selected_columns(*fitted("pca:2+select:1")) is None
    assert selected_columns(*fitted("standardize")) is None


def test_explained_variance_is_that_of_the_prepared_columns():
    plain = fitted("none")[0]
    spread = np.linalg.eigvalsh(np.cov(plain.transform(mixed_table("binary")[0]).T))[::-1]
    assert explained_variance(fitted("pca:2")[0]) == pytest.approx(spread[:2] / spread.sum())
    assert explained_variance(plain) is None


def test_a_views_arguments_can_be_tuned():
    assert list(view_space("standardize+pca:2/select:3")) == ["pca.components", "select.k"]
    assert with_argument("standardize+pca:2/select:3:mi", "select.k", 5) == "standardize+pca:2/select:5:mi"
    assert with_argument("select", "select.test", "mi") == "select:10:mi"
    with pytest.raises(SpotcheckError, match="components must be"):
        with_argument("pca", "pca", -1)


def test_logistic_parameters_mean_the_same_in_every_version():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 6))
    y = (X[:, 0] + random.normal(size=200) > 0).astype(int)

    def weights(**params):
        return build_model(Recipe("logistic", params), shaped()).fit(X, y).coef_[0]

    assert np.allclose(weights(C=1.0, penalty="l2"), LogisticRegression().fit(X, y).coef_[0])
    assert np.allclose(weights(C=0.01), weights(alpha=100))
    assert abs(weights(C=0.01)[0]) < abs(weights(C=1.0)[0]) < abs(weights(penalty=None)[0])
    assert np.flatnonzero(weights(C=0.03, penalty="l1")).tolist() == [0]
