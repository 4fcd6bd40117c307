from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from spotcheck.errors import SpotcheckError
from spotcheck.tasks.metric import Outcome, Prediction
from spotcheck.tasks.registry import TASKS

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
    [pytest.param(name, m, id=f"{name}-{m.name}") for name in REFERENCES for m in TASKS[name].metrics],
)
def test_a_weighted_score_equals_scikit_learns_on_repeated_rows(task, metric):
    rng = np.random.default_rng(3)
    y_true, prediction = noisy_prediction(CLASSES[task], rng)
    weights = np.vstack([np.ones(len(y_true)), rng.integers(0, 3, (2, len(y_true)))])
    output = getattr(prediction, metric.needs)
    output = output[:, 1] if output.ndim == 2 and task == "binary" else output
    repeated = [np.repeat(np.arange(len(y_true)), draw.astype(int)) for draw in weights]
    expected = [REFERENCES[task][metric.name](y_true[rows], output[rows]) for rows in repeated]

    assert metric.draws(Outcome(y_true, prediction, weights, CLASSES[task])) == pytest.approx(expected)
    alone = TASKS[task].score([metric], y_true, prediction, CLASSES[task])
    assert alone[metric.name] == pytest.approx(expected[0])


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
    scores = task.score(task.metrics, y_true, task.predict(model, inputs, np.arange(2), 2), 2)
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
    scores = task.score(task.metrics, np.zeros(5, int), Prediction(np.zeros(5, int), np.full((5, 2), 0.5)), 2)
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
