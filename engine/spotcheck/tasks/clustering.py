"""The clustering task and its metrics. Each resample is clustered afresh, and scored on its own rows.

A Prediction's values are the clusters, and its one column of decisions holds each row's silhouette.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spotcheck.data.schema import Schema
from spotcheck.resampling.resampling import Rows
from spotcheck.tasks.metric import Metric, Outcome, Prediction
from spotcheck.tasks.task import Task, Wording

NOISE = -1
SPACE = "mixed"  # the view in which every model's distances are measured
SHARE_RESAMPLED = 0.8
MAX_ROWS_COMPARED = 2_500  # for models that compare all pairs of rows
MIN_SHARE_APART = 0.02


def silhouettes(space: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Return each row's silhouette.

    Noise gets -1, the worst value, so a model that calls most rows noise falls below the baseline.
    """
    from sklearn.metrics import silhouette_samples

    clustered = clusters != NOISE
    scores, sizes = np.where(clustered, 0.0, -1.0), np.unique(clusters[clustered], return_counts=True)[1]
    if not 1 < len(sizes) < clustered.sum():
        return scores
    # Cutting off a few far rows earns a high silhouette on almost any table, and groups nothing.
    if sizes.sum() - sizes.max() < MIN_SHARE_APART * len(clusters):
        warnings.warn(
            f"Under {MIN_SHARE_APART:.0%} of the rows lie in clusters other than the largest, "
            "so they score as one cluster.",
            stacklevel=1,
        )
        return scores
    scores[clustered] = silhouette_samples(space[clustered], clusters[clustered])
    return scores


def _silhouette(outcome: Outcome) -> np.ndarray:
    assert outcome.prediction.decisions is not None
    return outcome.mean(outcome.prediction.decisions[:, 0])


def _needs_target(target: np.ndarray) -> str | None:
    if (target >= 0).any():
        return None
    return "it compares the clusters with known classes, which --target names"


def _agreement(name: str, description: str, function: str, *aliases: str) -> Metric:
    """Return a metric that compares clusters with known classes, by a function of `sklearn.metrics`."""

    def compute(outcome: Outcome) -> np.ndarray:
        from sklearn import metrics

        labelled, scores = np.flatnonzero(outcome.y_true >= 0), []
        for weights in outcome.weights:
            rows = np.repeat(labelled, weights[labelled].astype(int))
            pair = outcome.y_true[rows], outcome.prediction.values[rows]
            scores.append(getattr(metrics, function)(*pair) if len(rows) > 1 else np.nan)
        return np.array(scores)

    return Metric(name, description, compute, refusal=_needs_target, aliases=(function, *aliases))


class Clustering(Task):
    name = "clustering"
    description = "Find groups of similar rows; needs no target"
    learner = "clusterer"
    has_classes = False
    is_guessed = False
    predicts = False
    can_stack = False
    output = rows_plot = "clusters"
    report_fits = ("clusters",)
    wording = Wording("Do the rows of {data} form clusters?", split="resample", main_columns="Clusters")
    planner = "spotcheck.planning.clustering.ClusteringPlanner"
    delivery = "spotcheck.delivery.clusters.ClusterDelivery"
    metrics = (
        Metric(
            "silhouette",
            "How much nearer rows are to their own cluster than to the next; noise counts -1",
            _silhouette,
            aliases=("silhouette_score",),
        ),
        _agreement(
            "adjusted_rand",
            "Agreement with the target on pairs of rows; 0 is chance",
            "adjusted_rand_score",
            "ari",
        ),
        _agreement(
            "adjusted_mutual_info",
            "Information shared with the target; 0 is chance",
            "adjusted_mutual_info_score",
            "ami",
        ),
        _agreement(
            "normalized_mutual_info",
            "Information shared with the target, from 0 to 1",
            "normalized_mutual_info_score",
            "nmi",
        ),
        _agreement("mutual_info", "Information shared with the target, in nats", "mutual_info_score"),
        _agreement("homogeneity", "How far each cluster holds one class only", "homogeneity_score"),
        _agreement("completeness", "How far each class lies in one cluster only", "completeness_score"),
        _agreement("v_measure", "The harmonic mean of homogeneity and completeness", "v_measure_score"),
        _agreement(
            "fowlkes_mallows", "The geometric mean of precision and recall on pairs", "fowlkes_mallows_score"
        ),
    )
    further_metrics = (
        _agreement("rand", "The share of pairs of rows on which it agrees with the target", "rand_score"),
    )

    def default_metric(self, imbalanced: bool) -> str:
        return "silhouette"

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "adjusted_rand" if first == "silhouette" else "silhouette"

    def final_rows(self, rows: Rows, compares_all_pairs: bool) -> np.ndarray:
        assert rows.unlabelled is not None
        if compares_all_pairs and len(rows.unlabelled) > MAX_ROWS_COMPARED:
            return rows.resampling.resamples(rows.unlabelled, MAX_ROWS_COMPARED, 1)[0].train
        return rows.unlabelled

    def encode(self, target: np.ndarray) -> tuple[np.ndarray, None]:
        return np.zeros(len(target), int), None  # no fit ever sees the target

    def predict(self, model: Any, inputs: Any, classes: Any, n_classes: int) -> Prediction:
        """Return the clusters of `inputs`, which must be the rows that the model was fitted on."""
        clusters = model.labels_ if hasattr(model, "labels_") else model.predict(inputs)
        return Prediction(np.maximum(clusters, NOISE).astype(np.int32))

    def measured(self, prediction: Prediction, space: Callable[[], np.ndarray]) -> Prediction:
        return Prediction(prediction.values, None, silhouettes(space(), prediction.values)[:, None])

    def to_columns(self, schema: Schema, targets: Sequence[str], y_true: Any, y_pred: Any) -> dict[str, Any]:
        return {"cluster": y_pred + 1}

    def baseline_prediction(
        self, target: np.ndarray, weights: np.ndarray, rows: int, n_classes: int
    ) -> Prediction:
        return Prediction(np.zeros(rows, np.int32), None, np.zeros((rows, 1)))
