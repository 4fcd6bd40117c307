"""One clustering of every row, and what sets its clusters apart."""

import base64
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spotcheck.catalog.recipe import Recipe
from spotcheck.steps.analysis_jobs import sample
from spotcheck.steps.refit_job import fit_pipeline
from spotcheck.steps.refit_rows import rows_to_cluster
from spotcheck.store.runfile import pack, unpack

if TYPE_CHECKING:
    from spotcheck.execution.workbench import FoldCache

MAX_ROWS_DESCRIBED = 20_000
MAX_POINTS = 1_000
MAX_LEVELS = 20
TRAITS_KEPT = 3
MIN_DEVIATION = 0.3  # in standard deviations; less is not worth a word
ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class ClusterJob:
    recipe: Recipe

    def run(self, bench: "FoldCache") -> dict[str, Any]:
        every = bench.table.rows.untargeted
        assert every is not None
        fitted = rows_to_cluster(self.recipe, bench.plan, bench.table.rows)
        clusters = _assign(fit_pipeline(self.recipe, bench.table, fitted), bench, fitted, every)
        described, drawn = (sample(bench, every, most) for most in (MAX_ROWS_DESCRIBED, MAX_POINTS))
        return {
            "clusters": base64.b64encode(zlib.compress(pack(clusters))).decode(),
            "fitted_rows": len(fitted),
            "traits": _traits(bench, described, clusters[np.searchsorted(every, described)]),
            "map": _map(bench, drawn) | {"clusters": clusters[np.searchsorted(every, drawn)].tolist()},
        }


def stored_clusters(result: dict[str, Any]) -> np.ndarray:
    return unpack(zlib.decompress(base64.b64decode(result["clusters"])))


def _assign(pipeline: Any, bench: "FoldCache", fitted: np.ndarray, every: np.ndarray) -> np.ndarray:
    """A model that cannot place a new row lends it the cluster of the nearest fitted one."""
    from sklearn.neighbors import KNeighborsClassifier

    inputs, (prepare, model) = bench.table.inputs, (pipeline["prepare"], pipeline["model"])
    if not hasattr(model, "predict"):
        if len(fitted) == len(every):
            return np.maximum(model.labels_, -1).astype(np.int32)
        model = KNeighborsClassifier(1).fit(prepare.transform(inputs.take(fitted)), model.labels_)
    parts = np.array_split(every, 1 + len(every) // ROWS_AT_ONCE)
    clusters = np.concatenate([model.predict(prepare.transform(inputs.take(part))) for part in parts])
    return np.maximum(clusters, -1).astype(np.int32)


def _measures(bench: "FoldCache", positions: np.ndarray) -> Iterator[tuple[str, bool, pd.Series]]:
    """Each number, and each common level as a share."""
    for item in bench.problem.inputs:
        cells = bench.table.inputs[item.name].take(positions).reset_index(drop=True)
        if item.kind == "number":
            yield item.name, False, cells
        elif item.kind == "category":
            for level in cells.value_counts().index[:MAX_LEVELS]:
                yield f"{item.name}={level}", True, (cells == level).astype(float)


def _traits(bench: "FoldCache", positions: np.ndarray, clusters: np.ndarray) -> dict[str, list[dict]]:
    measures = list(_measures(bench, positions))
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
            {"name": measures[at][0], "is_share": measures[at][1], "mean": own[at], "overall": overall[at]}
            for at in largest[largest >= MIN_DEVIATION].index
        ]
    return traits


def _map(bench: "FoldCache", positions: np.ndarray) -> dict[str, Any]:
    from sklearn.decomposition import PCA

    items = bench.problem.inputs
    if len(items) == 2 and all(item.kind == "number" and not item.missing for item in items):
        x, y = bench.table.inputs.take(positions).to_numpy().T
        return {"axes": [item.name for item in items], "x": x.tolist(), "y": y.tolist(), "variance": None}
    space = bench.in_space(positions)
    space = np.pad(space, ((0, 0), (0, max(0, 2 - space.shape[1]))))
    pca = PCA(2, random_state=bench.plan.seed)
    x, y = pca.fit_transform(space).round(4).T
    variance = float(np.nansum(pca.explained_variance_ratio_))
    return {"axes": ["component 1", "component 2"], "x": x.tolist(), "y": y.tolist(), "variance": variance}
