import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from spotcheck.runtime.estimators.base import TrainingData
from spotcheck.runtime.estimators.fitting import fit_transform
from spotcheck.runtime.inner_folds import InnerFolds
from spotcheck.runtime.text import encoders, ngrams, ridge
from spotcheck.runtime.text.cache import sharing_texts
from spotcheck.runtime.text.encoders import TextSummarizer, TextVectorizer
from tests.support.texts import reviews


def test_the_matrix_has_the_same_similarities_as_scikit_learns_words_pairs_and_character_ngrams():
    texts = reviews(40).review
    kinds = ({"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (3, 4)})
    theirs = sparse.hstack(
        [TfidfVectorizer(sublinear_tf=True, min_df=2, **k).fit_transform(texts) for k in kinds]
    )
    ours = TextVectorizer().fit_transform(texts)
    assert (ours @ ours.T).toarray() == pytest.approx((theirs @ theirs.T).toarray(), abs=1e-5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t buy AB-1234!", ["don't", "buy", "ab", "-", "1234", "!"]),
        ("很好用", ["很", "好", "用"]),
        ("बहुत अच्छा", ["बहुत", "अच्छा"]),
        ("snake_case 👍", ["snake", "case", "👍"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert ngrams.words_of(text) == words


def test_serial_numbers_share_nothing_with_their_neighbours():
    X = TextVectorizer().fit_transform([f"A{number}" for number in range(1000, 1200)]).toarray()
    assert (X[0] == X).all()


@pytest.mark.parametrize("texts", [["", "", None], ["one"], ["a", "b", "c", "\ud800"]])
def test_texts_with_nothing_to_learn_from_still_give_finite_features(texts):
    encoder = TextSummarizer("numbers")
    features = encoder.fit_transform(texts, np.arange(len(texts)))
    assert np.isfinite(features).all() and np.isfinite(encoder.transform(["new words", None])).all()
    assert features.shape[1] == len(encoder.get_feature_names_out())


def test_a_rows_vector_does_not_depend_on_its_batch(monkeypatch):
    texts = ngrams.as_texts(reviews(30).review)
    whole = ngrams.count_ngrams(texts)
    monkeypatch.setattr(ngrams, "CHARACTERS_AT_ONCE", 100)
    assert (ngrams.count_ngrams(texts) != whole).nnz == 0


@pytest.mark.parametrize("max_cells", [1, 10**6])
def test_the_cross_fitted_ridge_is_scikit_learns_on_each_fold(monkeypatch, max_cells):
    monkeypatch.setattr(ridge, "TOLERANCE", 1e-6)
    monkeypatch.setattr(ridge, "MAX_CELLS", max_cells)
    X, Y = TextVectorizer().fit_transform(reviews(60).review), np.random.default_rng(0).normal(size=(60, 2))
    splits = list(KFold(3).split(X))
    predicted, coef, _ = ridge.cross_fit_ridge(X, Y, splits)
    fits = [Ridge(ridge.ALPHA).fit(X[train].toarray(), Y[train]) for train, _ in splits]
    for fit, (train, test) in zip(fits, splits, strict=True):
        assert predicted[test] == pytest.approx(
            fit.predict(X[test].toarray()) - Y[train].mean(axis=0), abs=1e-3
        )
    assert pytest.approx(np.mean([fit.coef_ for fit in fits], axis=0), abs=1e-3) == coef.T


def test_a_training_rows_score_knows_nothing_of_its_own_target_or_its_groups():
    random = np.random.default_rng(0)
    texts, y = np.repeat(reviews(150).review.to_numpy(), 4), np.repeat(random.integers(2, size=150), 4)
    grouped = TrainingData(texts, y, None, InnerFolds(np.repeat(np.arange(150), 4)))
    assert roc_auc_score(y, fit_transform(TextSummarizer("classes"), grouped)[:, 0]) < 0.6
    assert roc_auc_score(y, TextSummarizer("classes").fit_transform(texts, y)[:, 0]) > 0.9


def test_under_time_order_no_later_target_changes_a_score():
    table = reviews(200)
    y, folds = (table.y == "good").to_numpy(int), InnerFolds(time_index=np.arange(200))
    changed = np.append(y[:150], 1 - y[150:])
    first, second = (
        fit_transform(TextSummarizer("classes"), TrainingData(table.review, each, None, folds))[:, 0]
        for each in (y, changed)
    )
    assert first[:160] == pytest.approx(second[:160], abs=0.02) and first[170:] != pytest.approx(
        second[170:], abs=0.02
    )


def test_models_that_share_a_cache_vectorize_each_text_once(monkeypatch):
    seen = []
    monkeypatch.setattr(
        encoders, "count_ngrams", lambda texts: seen.extend(texts) or ngrams.count_ngrams(texts)
    )
    texts = [*reviews(20).review] * 2
    with sharing_texts():
        TextVectorizer().fit(texts).transform(texts[:5])
        TextSummarizer().fit(texts)
    assert sorted(seen) == sorted(set(texts))
