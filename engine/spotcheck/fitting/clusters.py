"""One clustering of every row, and what sets its clusters apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.fitting.cache import FoldCache
from spotcheck.fitting.fit import FittedModel
from spotcheck.fitting.jobs import Output
from spotcheck.store.specs import ClusterMap, Clusters, Trait

MAX_ROWS_DESCRIBED = 20_000
MAX_POINTS = 1_000
MAX_LEVELS = 20
TRAITS_KEPT = 3
MIN_DEVIATION = 0.3  # in standard deviations; less is not worth a word
ROWS_AT_ONCE = 20_000


class ClusterDescription(Output):
    def of(self, model: FittedModel) -> Clusters:
        cache, every, fitted = model.cache, model.cache.rows.unlabelled, model.train.rows
        assert every is not None
        clusters = _assign(model.pipeline, cache, fitted, every)
        described, drawn = (
            cache.rows.resampling.subsample(every, n) for n in (MAX_ROWS_DESCRIBED, MAX_POINTS)
        )
        traits = _traits(cache, described, clusters[np.searchsorted(every, described)])
        points = _map(cache, drawn, clusters[np.searchsorted(every, drawn)].tolist())
        return Clusters(Clusters.pack(clusters), len(fitted), traits, points)


def _assign(pipeline: Any, cache: FoldCache, fitted: np.ndarray, every: np.ndarray) -> np.ndarray:
    """A model that cannot place a new row lends it the cluster of the nearest fitted one."""
    from sklearn.neighbors import KNeighborsClassifier

    inputs, (prepare, model) = cache.inputs, (pipeline["prepare"], pipeline["model"])
    if not hasattr(model, "predict"):
        if len(fitted) == len(every):
            return np.maximum(model.labels_, -1).astype(np.int32)
        model = KNeighborsClassifier(1).fit(prepare.transform(inputs.take(fitted)), model.labels_)
    parts = np.array_split(every, 1 + len(every) // ROWS_AT_ONCE)
    clusters = np.concatenate([model.predict(prepare.transform(inputs.take(part))) for part in parts])
    return np.maximum(clusters, -1).astype(np.int32)


def _measures(cache: FoldCache, positions: np.ndarray) -> Iterator[tuple[str, bool, pd.Series]]:
    """Each number, and each common level as a share."""
    for item in cache.problem.inputs:
        cells = cache.inputs[item.name].take(positions).reset_index(drop=True)
        if item.kind == "number":
            yield item.name, False, cells
        elif item.kind == "category":
            for level in cells.value_counts().index[:MAX_LEVELS]:
                yield f"{item.name}={level}", True, (cells == level).astype(float)


def _traits(cache: FoldCache, positions: np.ndarray, clusters: np.ndarray) -> dict[str, list[Trait]]:
    measures = list(_measures(cache, positions))
    table = pd.DataFrame(
        {at: cells for at, (_, _, cells) in enumerate(measures)}, index=range(len(positions))
    )
    means, overall, spread = table.groupby(clusters).mean(), table.mean(), table.std()
    traits = {}
    for cluster, own in means.iterrows():
        deviations = ((own - overall) / spread).dropna()
        # A level that a cluster lacks says less than the one that it has.
        telling = [at for at in deviations.index if not measures[at][1] or deviations[at] > 0]
        largest = deviations[telling].abs().nlargest(TRAITS_KEPT)
        traits[str(cluster)] = [
            Trait(measures[at][0], measures[at][1], own[at], overall[at])
            for at in largest[largest >= MIN_DEVIATION].index
        ]
    return traits


def _map(cache: FoldCache, positions: np.ndarray, clusters: list[int]) -> ClusterMap:
    from sklearn.decomposition import PCA

    items = cache.problem.inputs
    if len(items) == 2 and all(item.kind == "number" and not item.missing for item in items):
        x, y = cache.inputs.take(positions).to_numpy().T
        return ClusterMap([item.name for item in items], x.tolist(), y.tolist(), None, clusters)
    space = cache.in_space(positions)
    space = np.pad(space, ((0, 0), (0, max(0, 2 - space.shape[1]))))
    pca = PCA(2, random_state=cache.plan.seed)
    x, y = pca.fit_transform(space).round(4).T
    variance = float(np.nansum(pca.explained_variance_ratio_))
    return ClusterMap(["component 1", "component 2"], x.tolist(), y.tolist(), variance, clusters)
