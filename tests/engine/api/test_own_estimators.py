import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import spotcheck
from spotcheck import SpotcheckError

pytestmark = pytest.mark.usefixtures("inline_runner")

IRIS, DIABETES = load_iris(return_X_y=True), load_diabetes(return_X_y=True)
GROUPS = np.arange(150) % 25


def assert_same_scores(X, y, estimator, cv=3, scoring=None, **keywords):
    default = "accuracy" if hasattr(estimator, "predict_proba") or isinstance(estimator, SVC) else "r2"
    run = spotcheck.compare(X, y, models={"mine": estimator}, cv=cv, metric=scoring or default, **keywords)
    expected = ms.cross_val_score(estimator, X, y, cv=cv, scoring=scoring, error_score="raise", **keywords)
    assert run.board.scores["mine"] == pytest.approx(expected, abs=1e-9), run.board.reason["mine"]
    return run


def customers(rows=120):
    """A frame with all that spotcheck would otherwise clean, exclude or rescale."""
    random = np.random.default_rng(0)
    size = random.normal(size=rows)
    X = pd.DataFrame(
        {
            "id": np.arange(rows),
            "size": np.where(random.random(rows) < 0.2, np.nan, size),
            "twice": 2 * size,
            "tiny": size * 1e-9 + 1e-9 * random.normal(size=rows),
            "zip": random.choice([10115, 20095, -999], rows),
            "town": random.choice(["Ayr", "ayr", "NA", "007"], rows),
            "plan": pd.Categorical(random.choice([3, 1, 2], rows), [3, 2, 1], ordered=True),
            "is_new": random.random(rows) < 0.5,
            "seen": pd.Timestamp("2024-03-01", tz="Europe/Berlin")
            + pd.to_timedelta(random.integers(0, 10**7, rows), "s"),
            "key": 2**60 + np.arange(rows),
            "count": pd.array(np.where(size > 1, None, 3 + (size > 0)), "Int64"),
            "one": 1,
            "none": np.nan,
        },
        index=pd.Index(np.arange(rows)[::-1], name="customer"),
    )
    return X, np.where(size + (X.town == "Ayr") + random.normal(size=rows) > 1, "leaves", "stays")


def by_name():
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town", "plan", "zip", "is_new"]),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["size", "tiny", "id", "one"]),
    )
    return make_pipeline(encoder, LogisticRegression(class_weight={"leaves": 3, "stays": 1}))


def test_an_estimator_gets_the_frame_and_the_labels_as_they_were_given():
    X, y = customers()
    X, y = X.reset_index(drop=True), np.array(y)

    class Checking(ClassifierMixin, BaseEstimator):
        def fit(self, given, labels):
            pd.testing.assert_frame_equal(given, X.iloc[given["id"]].reset_index(drop=True), check_exact=True)
            assert (labels == y[given["id"]]).all()
            self.classes_ = np.unique(labels)
            return self

        def predict(self, given):
            return np.full(len(given), "stays")

    board = spotcheck.compare(X, y, models=Checking(), cv=2).board
    assert board.status["Checking"] == "done", board.reason["Checking"]


@pytest.mark.parametrize(
    "scoring",
    [
        "roc_auc",
        metrics.get_scorer("roc_auc"),
        metrics.get_scorer("neg_log_loss"),
        metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="leaves"),
        metrics.make_scorer(lambda y, y_pred, label: np.mean(y[y_pred == label] == label), label="stays"),
        lambda estimator, X, y: np.mean(estimator.predict_proba(X)[:, 0] * (y == "leaves")),
    ],
)
def test_a_pipeline_that_picks_columns_by_name_has_the_scores_of_cross_val_score(scoring):
    assert_same_scores(*customers(), by_name(), scoring=scoring)


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (ms.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=1), None),
        (ms.ShuffleSplit(3, train_size=0.3, test_size=0.2, random_state=1), None),
        (ms.GroupKFold(3), GROUPS),
        (ms.KFold(3, shuffle=True, random_state=0), GROUPS),
        ([(np.arange(0, 150, 2), np.arange(1, 150, 2)), (np.arange(1, 150, 2), np.arange(0, 150, 2))], None),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_any_splitter_gives_its_own_splits(cv, groups):
    run = assert_same_scores(*IRIS, KNeighborsClassifier(4), cv, groups=groups)
    assert run._run.rows.resampling.grouped == isinstance(cv, ms.GroupKFold)


def test_a_target_is_neither_rescaled_nor_clipped_and_several_are_learnt_together():
    X, y = DIABETES
    assert_same_scores(X, 1e9 * np.maximum(y - 120, 0), Ridge(0.01), ms.TimeSeriesSplit(3))
    assert_same_scores(X, np.c_[y, 500 * X[:, 2]], DecisionTreeRegressor(max_depth=3, random_state=0))


def test_texts_sparse_matrices_and_categories_keep_their_form():
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(["Good", "good", "bad", "so  so", "fine"], 6)) for _ in range(90)]
    y = [text.count("Good") > 1 for text in texts]
    assert_same_scores(texts, y, make_pipeline(CountVectorizer(lowercase=False), MultinomialNB()))
    only_sparse = FunctionTransformer(lambda X: X.toarray())
    assert_same_scores(sparse.csr_matrix(IRIS[0]), IRIS[1], make_pipeline(only_sparse, GaussianNB()))
    X, y = customers()
    assert_same_scores(X[["size", "plan"]], y, HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3))


def test_a_loss_function_ranks_the_smallest_first_beside_our_own_models():
    def worst_tenth(y_true, y_pred):
        return np.quantile(np.abs(y_true - y_pred), 0.9)

    models = [("lr", Ridge(0.01)), Ridge(100), Ridge(1000), "lr"]
    board = spotcheck.compare(*DIABETES, models=models, cv=3, metric=worst_tenth).board
    assert (
        set(board.index) == {"lr_own", "Ridge", "Ridge_2", "lr", "baseline"}
        and board["mean"].is_monotonic_increasing
    )
    expected = ms.cross_val_score(Ridge(100), *DIABETES, cv=3, scoring=metrics.make_scorer(worst_tenth))
    assert board.scores["Ridge"] == pytest.approx(expected)


def test_arrays_serve_our_own_models_and_the_fitted_model_takes_them():
    X, y = IRIS
    run = spotcheck.compare(X, y, models="lda", folds=3)
    assert (run.model().predict(X) == run.predict(X).y).all() and run.model().score(X, y) > 0.95
    assert run.evaluate(X + 0.01, y=y).score == pytest.approx(run.model().score(X + 0.01, y))
    with pytest.raises(ValueError, match="X has 5 features"):
        run.model().predict(np.c_[y, X])


def test_the_winner_is_fitted_explained_tuned_stacked_and_exported():
    X, y = customers()
    tree = make_pipeline(
        make_column_transformer(("passthrough", ["twice"])), DecisionTreeClassifier(random_state=0)
    )
    run = spotcheck.compare(X, y, models={"My model": by_name(), "tree": tree}, cv=3, metric="roc_auc")
    expected = clone(by_name()).fit(X, y).predict_proba(X)
    assert run.model("My model").predict_proba(X) == pytest.approx(expected)
    run.export("model.joblib", "My model")
    run.export("model.skops", "My model")
    assert joblib.load("model.joblib").predict_proba(X) == pytest.approx(expected)
    assert spotcheck.open_model("model.skops").predict(X, probabilities=True)[
        "p(leaves)"
    ].tolist() == pytest.approx(expected[:, 0])
    assert run.importance("tree").importance.abs().gt(0).to_dict() == {
        name: name == "twice" for name in X.columns[:-1]
    }
    grid = {"decisiontreeclassifier__max_depth": np.array([1, 2])}
    trials = run.tune("tree", param=grid).table
    search = ms.GridSearchCV(tree, grid, cv=3, scoring="roc_auc").fit(X, y)
    assert trials["mean"].max() == pytest.approx(search.best_score_)
    assert len(run.tune("My model", trials=2).table) == 2
    assert run.stack(["My model", "tree"]).table.weight.sum() == pytest.approx(1)
    assert "My model" in run.plot("roc", ["My model", "tree"])._repr_html_()
    assert run.plot(models="My model", row=3, changes={"town": "Ayr", "size": None}).numbers["before"]
    assert "GaussianNB" in run.resume([make_pipeline(tree[0], GaussianNB())]).board.index


def test_a_later_run_takes_the_splits_of_a_splitter():
    first = spotcheck.compare(*DIABETES, models="lr", cv=ms.TimeSeriesSplit(3), metric="r2")
    second = spotcheck.compare(*DIABETES, models=Ridge(), splits_of=first.path, metric="r2")
    assert second.board.scores["Ridge"] == pytest.approx(
        ms.cross_val_score(Ridge(), *DIABETES, cv=ms.TimeSeriesSplit(3))
    )
    assert first.diff(second).numbers["paired"]


def test_a_run_takes_back_only_the_objects_that_it_scored():
    def loss(y_true, y_pred):
        return np.abs(y_true - y_pred).mean()

    scorer = metrics.make_scorer(loss, greater_is_better=False)
    path = spotcheck.compare(*DIABETES, models={"m": Ridge()}, cv=3, metric=scorer).path
    assert spotcheck.open_run(path, models={"m": Ridge().fit(*DIABETES)}, metric=scorer).winner == "m"
    for other in (
        {"models": {"m": Ridge(9)}},
        {"metric": loss},
        {"metric": lambda model, X, y: model.score(X, y)},
    ):
        with pytest.raises(SpotcheckError, match="is not the"):
            spotcheck.open_run(path, **other)


def test_a_leak_is_reported_although_the_estimator_gets_it():
    X, y = IRIS
    run = spotcheck.compare(np.c_[X, y], y, models=GaussianNB(), cv=3)
    assert run.board["mean"]["GaussianNB"] == 1
    assert any(
        "x4" in finding.columns and finding.code in ("target-copy", "suspect-leak")
        for finding in run.findings
    )


def test_a_splitter_that_ignores_the_order_of_time_is_reported_and_one_that_follows_it_is_not():
    X = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=442), "bmi": DIABETES[0][:, 2]})
    for cv, said in ((ms.TimeSeriesSplit(3), "Folds follow date"), (ms.KFold(3), "but the folds do not")):
        run = spotcheck.compare(X, DIABETES[1], models="lr", cv=cv)
        assert any(said in finding.headline for finding in run.findings)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"target": IRIS[1][:9]}, "X has 150 rows, and y has 9"),
        ({"models": SVC}, "such as SVC()"),
        ({"models": StandardScaler()}, "neither a scikit-learn classifier nor a regressor"),
        ({"models": [SVC(), Ridge()]}, "both classifiers and regressors"),
        ({"cv": ms.GroupKFold(3)}, "'groups' parameter should not be None"),
        ({"cv": [(np.arange(100), np.arange(90, 150))]}, "tests rows that it also trains on"),
        ({"cv": ms.KFold(3), "folds": 4}, "no meaning for a splitter"),
        ({"metric": lambda estimator, X, y: X[:, 0].mean()}, "cannot read it"),
        ({"cv": ms.TimeSeriesSplit(2), "holdout": 0.2}, "tests later rows"),
        ({"data": np.zeros((150, 2, 2))}, "one or two dimensions"),
    ],
)
def test_what_cannot_work_is_refused_before_any_fit(keywords, cause):
    with pytest.raises(SpotcheckError) as refusal:
        spotcheck.compare(**{"data": IRIS[0], "target": IRIS[1], "models": "lda"} | keywords)
    assert cause in str(refusal.value)
