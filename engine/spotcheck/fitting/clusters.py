"""The description of a clustering: each row's cluster, the clusters' traits, and a map in two dimensions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.fitting.cache import FoldCache
from spotcheck.fitting.fit import FittedModel
from spotcheck.fitting.jobs import FitOutput
from spotcheck.store.specs import ClusterMap, Clusters, Trait

MAX_ROWS_DESCRIBED = 20_000
MAX_POINTS = 1_000
MAX_LEVELS = 20
TRAITS_KEPT = 3
MIN_DEVIATION = 0.3  # in standard deviations; a smaller one is not reported
ROWS_AT_ONCE = 20_000


class ClusterDescription(FitOutput):
    """The cluster of every row, with what sets each cluster apart and a map of a sample."""

    def compute(self, model: FittedModel) -> Clusters:
        cache, rows, train = model.cache, model.cache.rows.unlabelled, model.train.rows
        assert rows is not None
        clusters = _assign(model.pipeline, cache, train, rows)
        described = cache.rows.resampling.subsample(rows, MAX_ROWS_DESCRIBED)
        drawn = cache.rows.resampling.subsample(rows, MAX_POINTS)
        traits = _traits(cache, described, clusters[np.searchsorted(rows, described)])
        points = _map(cache, drawn, clusters[np.searchsorted(rows, drawn)].tolist())
        return Clusters(Clusters.pack(clusters), len(train), traits, points)


def _assign(pipeline: Any, cache: FoldCache, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the cluster of each row. If the model has no `predict`, it is that of the nearest fitted row."""
    from sklearn.neighbors import KNeighborsClassifier

    inputs, (prepare, model) = cache.inputs, (pipeline["prepare"], pipeline["model"])
    if not hasattr(model, "predict"):
        if len(train) == len(rows):
            return np.maximum(model.labels_, -1).astype(np.int32)
        model = KNeighborsClassifier(1).fit(prepare.transform(inputs.take(train)), model.labels_)
    parts = np.array_split(rows, 1 + len(rows) // ROWS_AT_ONCE)
    clusters = np.concatenate([model.predict(prepare.transform(inputs.take(part))) for part in parts])
    return np.maximum(clusters, -1).astype(np.int32)


def _measures(cache: FoldCache, positions: np.ndarray) -> Iterator[tuple[str, bool, pd.Series]]:
    """Yield (name, is a share, values) for each numeric column, and for each common level of a category."""
    for item in cache.problem.inputs:
        cells = cache.inputs[item.name].take(positions).reset_index(drop=True)
        if item.kind == "number":
            yield item.name, False, cells
        elif item.kind == "category":
            for level in cells.value_counts().index[:MAX_LEVELS]:
                yield f"{item.name}={level}", True, (cells == level).astype(float)


def _traits(cache: FoldCache, positions: np.ndarray, clusters: np.ndarray) -> dict[str, list[Trait]]:
    """Return, for each cluster, the measures whose means differ most from those of all rows."""
    measures = list(_measures(cache, positions))
    columns = {at: cells for at, (_, _, cells) in enumerate(measures)}
    table = pd.DataFrame(columns, index=range(len(positions)))
    means, overall, std = table.groupby(clusters).mean(), table.mean(), table.std()
    traits = {}
    for cluster, mean in means.iterrows():
        deviations = ((mean - overall) / std).dropna()
        # A level that a cluster lacks says less than the one that it has.
        informative = [at for at in deviations.index if not measures[at][1] or deviations[at] > 0]
        largest = deviations[informative].abs().nlargest(TRAITS_KEPT)
        traits[str(cluster)] = [
            Trait(measures[at][0], measures[at][1], mean[at], overall[at])
            for at in largest[largest >= MIN_DEVIATION].index
        ]
    return traits


def _map(cache: FoldCache, positions: np.ndarray, clusters: list[int]) -> ClusterMap:
    """Place the rows on two axes: the inputs if they are two numbers, or else principal components."""
    from sklearn.decomposition import PCA

    items = cache.problem.inputs
    if len(items) == 2 and all(item.kind == "number" and not item.missing for item in items):
        x, y = cache.inputs.take(positions).to_numpy().T
        return ClusterMap([item.name for item in items], x.tolist(), y.tolist(), None, clusters)
    space = cache.to_cluster_space(positions)
    space = np.pad(space, ((0, 0), (0, max(0, 2 - space.shape[1]))))
    pca = PCA(2, random_state=cache.plan.seed)
    x, y = pca.fit_transform(space).round(4).T
    variance = float(np.nansum(pca.explained_variance_ratio_))
    return ClusterMap(["component 1", "component 2"], x.tolist(), y.tolist(), variance, clusters)
