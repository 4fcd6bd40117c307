import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC

from spotcheck.data.schema import Schema
from spotcheck.errors import SpotcheckError
from spotcheck.resampling.resampling import Resampling, Rows
from spotcheck.tasks.metric import Outcome, Prediction
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import COST
from tests.support.leaderboards import PLAN

AVERAGED = {
    f"{name}_{average}": partial(getattr(sk, f"{name}_score"), average=average, zero_division=0)
    for name in ("f1", "precision", "recall", "jaccard")
    for average in ("macro", "weighted", "micro")
}
OF_ANY_CLASSES = AVERAGED | {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "mcc": sk.matthews_corrcoef,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "hinge": sk.hinge_loss,
    "average_precision": sk.average_precision_score,
}


def mean_specificity(y_true, values):
    return np.mean([m[0, 0] / m[0].sum() for m in sk.multilabel_confusion_matrix(y_true, values)])


REFERENCES = {
    "binary": OF_ANY_CLASSES
    | {
        "roc_auc": sk.roc_auc_score,
        "f1": sk.f1_score,
        "precision": sk.precision_score,
        "recall": sk.recall_score,
        "jaccard": sk.jaccard_score,
        "specificity": partial(sk.recall_score, pos_label=0),
        "f2": partial(sk.fbeta_score, beta=2),
        "f0.5": partial(sk.fbeta_score, beta=0.5),
    },
    "multiclass": OF_ANY_CLASSES
    | {
        "roc_auc": partial(sk.roc_auc_score, multi_class="ovr"),
        "roc_auc_ovr_weighted": partial(sk.roc_auc_score, multi_class="ovr", average="weighted"),
        "roc_auc_ovo": partial(sk.roc_auc_score, multi_class="ovo"),
        "roc_auc_ovo_weighted": partial(sk.roc_auc_score, multi_class="ovo", average="weighted"),
        "top_k_accuracy": sk.top_k_accuracy_score,
        "specificity": mean_specificity,
        "f2": partial(sk.fbeta_score, beta=2, average="macro"),
        "f0.5": partial(sk.fbeta_score, beta=0.5, average="macro"),
    },
    "regression": {
        "rmse": sk.root_mean_squared_error,
        "r2": sk.r2_score,
        "mae": sk.mean_absolute_error,
        "mse": sk.mean_squared_error,
        "median_error": sk.median_absolute_error,
        "mape": sk.mean_absolute_percentage_error,
        "msle": sk.mean_squared_log_error,
        "rmsle": sk.root_mean_squared_log_error,
        "explained_variance": sk.explained_variance_score,
        "max_error": sk.max_error,
    },
}
CLASSES = {"binary": 2, "multiclass": 4, "regression": 0}


def scores_of(task, metrics, y_true, prediction):
    schema = Schema((), labels={"y": tuple("abcd"[: CLASSES[task]])})
    plan = replace(PLAN, task=task, targets=("y",), schema=schema, costs=(1, 1))
    return plan.score(metrics, Rows(y_true, Resampling(), ()), np.arange(len(y_true)), prediction)


def noisy_prediction(classes, rng, rows=120):
    if not classes:
        y_true = rng.uniform(5, 50, rows)
        return y_true, Prediction(y_true + rng.normal(0.5, 1, rows))
    y_true = rng.choice(classes, rows, p=np.arange(2, classes + 2) / np.arange(2, classes + 2).sum())
    votes = rng.integers(1, 5, (rows, classes)) + 2 * (y_true[:, None] == np.arange(classes))  # many ties
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    margin = probabilities[:, 1] - 0.5
    decisions = np.column_stack([-margin, margin]) if classes == 2 else votes / 3.0
    return y_true, Prediction(probabilities.argmax(axis=1), probabilities, decisions)


@pytest.mark.parametrize(
    ("task", "metric"),
    [
        pytest.param(name, m, id=f"{name}-{m.name}")
        for name in REFERENCES
        for m in TASKS[name].metrics
        if m is not COST
    ],
)
def test_a_weighted_score_equals_scikit_learns_on_repeated_rows(task, metric):
    rng = np.random.default_rng(3)
    y_true, prediction = noisy_prediction(CLASSES[task], rng)
    weights = np.vstack([np.ones(len(y_true)), rng.integers(0, 3, (2, len(y_true)))])
    output = getattr(prediction, metric.needs)
    output = prediction.decisions if metric.name == "average_precision" else output
    output = output[:, 1] if output.ndim == 2 and task == "binary" else output
    repeated = [np.repeat(np.arange(len(y_true)), draw.astype(int)) for draw in weights]
    expected = [REFERENCES[task][metric.name](y_true[rows], output[rows]) for rows in repeated]

    assert metric.draws(Outcome(y_true, prediction, weights, CLASSES[task])) == pytest.approx(expected)
    assert scores_of(task, [metric], y_true, prediction)[metric.name] == pytest.approx(expected[0])


# These compare two clusterings, or need several labels in a row; two of two classes always hold the true one.
UNFIT = ("rand", "mutual_info", "completeness", "homogeneity", "v_measure", "fowlkes", "samples")


@pytest.mark.parametrize("task", REFERENCES)
def test_every_scorer_of_scikit_learn_that_fits_the_task_gives_the_same_weighted_score(task):
    rng = np.random.default_rng(1)
    inputs, weights = rng.normal(size=(150, 3)), rng.uniform(0.1, 3, 150)
    signal = inputs[:, 0] + rng.normal(size=150)
    classes = CLASSES[task]
    y_true = np.argsort(np.argsort(signal)) * classes // 150 if classes else np.exp(signal / 3)
    model = (LogisticRegression() if classes else KNeighborsRegressor()).fit(inputs, y_true)
    prediction = TASKS[task].predict(model, inputs, np.arange(classes), classes)
    compared = 0
    for name in sk.get_scorer_names():
        if any(part in name for part in UNFIT) or (task, name) == ("binary", "top_k_accuracy"):
            continue
        if classes and re.search("error|r2|variance|deviance", name):
            continue
        given = {} if re.search("max_error|likelihood", name) else {"sample_weight": weights}
        try:
            theirs = sk.get_scorer(name)(model, inputs, y_true, **given)
        except (ValueError, AttributeError):
            continue
        metric, compared = TASKS[task].metric(name), compared + 1
        ours = metric.draws(Outcome(y_true, prediction, (weights if given else weights**0)[None], classes))[0]
        assert metric.sign * ours == pytest.approx(theirs), name
        assert metric.bounds[0] <= ours <= metric.bounds[1]
    assert compared >= 13


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_log_loss_is_clipped_at_the_precision_of_the_models_probabilities(precision):
    class Certain:
        def predict_proba(self, X):
            return np.array([[1, 0], [0.3, 0.7], [0, 1]], precision)

        def predict(self, X):
            return [0, 1, 1]

    y_true, prediction = np.array([1, 1, 0]), TASKS["binary"].predict(Certain(), None, np.arange(2), 2)
    expected = sk.log_loss(y_true, Certain().predict_proba(None))
    assert scores_of("binary", ["log_loss"], y_true, prediction)["log_loss"] == pytest.approx(expected)


def test_scikit_learns_negated_names_are_accepted():
    assert TASKS["regression"].metric("neg_mean_squared_error").name == "mse"
    assert TASKS["binary"].metric("neg_brier_score").name == "brier"
    assert TASKS["binary"].metric("fbeta:3").name == "f3"


def test_a_misspelt_metric_gets_the_nearest_name():
    with pytest.raises(SpotcheckError, match="Did you mean 'accuracy'"):
        TASKS["binary"].metric("acuracy")


def test_a_model_without_probabilities_has_an_auc_and_no_log_loss():
    rng = np.random.default_rng(0)
    inputs, y_true = rng.normal(size=(60, 2)), rng.integers(0, 2, 60)
    model, task = SVC().fit(inputs, y_true), TASKS["binary"]
    scores = scores_of("binary", task.metrics, y_true, task.predict(model, inputs, np.arange(2), 2))
    assert scores["roc_auc"] == pytest.approx(sk.roc_auc_score(y_true, model.decision_function(inputs)))
    assert "log_loss" not in scores


def test_a_class_absent_from_training_keeps_its_column():
    inputs, target, task = np.arange(12.0)[:, None], np.repeat([0, 2, 3], 4), TASKS["multiclass"]
    codes, seen = task.encode(target)
    prediction = task.predict(LogisticRegression().fit(inputs, codes), inputs, seen, 4)
    assert prediction.values.tolist() == target.tolist()
    assert prediction.probabilities[:, 1].tolist() == [0] * 12


def test_a_fold_without_positives_has_no_recall():
    task = TASKS["binary"]
    scores = scores_of(
        "binary", task.metrics, np.zeros(5, int), Prediction(np.zeros(5, int), np.full((5, 2), 0.5))
    )
    assert (scores["accuracy"], scores["recall"], scores["roc_auc"]) == (1, None, None)


@pytest.mark.parametrize("kind", [RandomForestClassifier, AdaBoostClassifier, BaggingClassifier])
def test_an_ensemble_asked_once_answers_as_it_does_alone_and_is_left_unchanged(kind):
    rng = np.random.default_rng(0)
    inputs, y_true = rng.normal(size=(60, 3)), rng.integers(0, 3, 60)
    model = kind(n_estimators=5, random_state=0).fit(inputs[:40], y_true[:40])
    before = set(vars(model))
    prediction = TASKS["multiclass"].predict(model, inputs, np.arange(3), 3)
    assert set(vars(model)) == before
    assert prediction.values.tolist() == model.predict(inputs).tolist()
    assert prediction.probabilities.tolist() == model.predict_proba(inputs).tolist()
