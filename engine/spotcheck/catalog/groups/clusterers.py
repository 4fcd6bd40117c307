"""The clustering families. Those that declare `memory` compare all pairs of rows."""

from functools import partial
from typing import Any

from spotcheck.catalog.family import Family, Params, Shape, count_range, linear_range, log_range, one_of
from spotcheck.catalog.growth import algebra, number, pairs, passes, square_bytes

CLUSTER_COUNTS = tuple(range(2, 9))
MAX_CLUSTERS = 20
NEIGHBOURS = 10

clusterer = partial(Family, group="Clustering", view="mixed", row_weights=False)


def _sklearn(name: str) -> dict[str, Any]:
    return {"clusterer": f"sklearn.cluster.{name}"}


def _with_cluster_count(
    name: str, title: str, count: str = "n_clusters", space: Params | None = None, **fields: Any
) -> Family:
    """Declare a clusterer that is given the number of clusters, in the parameter named by `count`."""

    def too_few_rows(shape: Shape, params: Params) -> str | None:
        n_clusters = number(params, count, 2)
        return f"{n_clusters} clusters need more rows" if 2 * n_clusters > shape.rows else None

    space = {count: count_range(2, MAX_CLUSTERS)} | (space or {})
    return clusterer(
        name,
        title,
        grid={count: CLUSTER_COUNTS},
        named_by=(count,),
        space=space,
        why_unfit=too_few_rows,
        **fields,
    )


def _linkage(name: str, title: str, description: str, prior: float) -> Family:
    return _with_cluster_count(
        name,
        title,
        description=description,
        estimators=_sklearn("AgglomerativeClustering"),
        cost=pairs(2e-8, 5e-10),
        prior=prior,
        fixed={"linkage": name},
        memory=square_bytes(1),
    )


def _adapt_reach(params: Params, shape: Shape) -> Params:
    # Standardized rows lie about sqrt(2 * width) apart, so no one eps suits every table.
    params = dict(params)
    return {"eps": params.pop("reach") * max(1, shape.numbers) ** 0.5} | params


def _adapt_spectral(params: Params, shape: Shape) -> Params:
    return {"n_neighbors": min(NEIGHBOURS, shape.rows - 1)} | params


FAMILIES = (
    _with_cluster_count(
        "kmeans",
        "k-means",
        description="Good for round clusters of similar size",
        estimators=_sklearn("KMeans"),
        cost=passes(1e-6, 5e-6, start=0.01),
        prior=0.9,
        fixed={"n_init": 10},
    ),
    _with_cluster_count(
        "minibatch",
        "Mini-batch k-means",
        description="Like k-means, but fast on many rows",
        estimators=_sklearn("MiniBatchKMeans"),
        cost=passes(2e-7, start=0.015),
        fixed={"n_init": 3},
    ),
    _with_cluster_count(
        "gmm",
        "Gaussian mixture",
        "n_components",
        {"covariance_type": one_of("full", "diag", "tied", "spherical")},
        description="Good for oval clusters that may overlap",
        estimators={"clusterer": "sklearn.mixture.GaussianMixture"},
        cost=algebra(2e-6, 5e-8, 0.01),
        prior=0.5,
        defaults={"covariance_type": "full"},
    ),
    _linkage("ward", "Ward linkage", "Good for compact clusters of similar size", 0.6),
    _linkage("average", "Average linkage", "Good for compact clusters of unequal size", 0.5),
    _linkage("complete", "Complete linkage", "Good for tight clusters without outliers", 0.3),
    _linkage("single", "Single linkage", "Good for long, chain-like clusters", 0.2),
    _with_cluster_count(
        "spectral",
        "Spectral clustering",
        description="Good for a few clusters of any shape",
        estimators=_sklearn("SpectralClustering"),
        cost=lambda s, p: 0.03 + pairs(8e-8, 1e-10)(s, p),
        fixed={"affinity": "nearest_neighbors"},
        memory=square_bytes(1),
        adapt=_adapt_spectral,
    ),
    clusterer(
        "dbscan",
        "DBSCAN",
        description="Finds dense regions of any shape, and noise",
        estimators=_sklearn("DBSCAN"),
        cost=pairs(1e-8, 2e-10),
        grid={"reach": (0.1, 0.2, 0.35, 0.5, 0.75)},
        fixed={"reach": 0.35},
        defaults={"min_samples": 5},
        named_by=("reach",),
        space={"reach": log_range(0.03, 1.5), "min_samples": count_range(3, 30)},
        memory=square_bytes(1),
        adapt=_adapt_reach,
        aliases=("reach",),
    ),
    clusterer(
        "hdbscan",
        "HDBSCAN",
        description="Like DBSCAN, where the clusters differ in density",
        estimators=_sklearn("HDBSCAN"),
        cost=pairs(1e-8, 1.5e-9),
        prior=0.4,
        grid={"min_cluster_size": (5, 15, 40)},
        fixed={"copy": True},
        named_by=("min_cluster_size",),
        space={"min_cluster_size": count_range(3, 100)},
        memory=square_bytes(1),
        why_unfit=lambda s, p: (
            "it needs more rows" if 2 * number(p, "min_cluster_size", 5) > s.rows else None
        ),
    ),
    clusterer(
        "meanshift",
        "Mean shift",
        description="Finds the number of clusters from peaks of density",
        estimators=_sklearn("MeanShift"),
        cost=lambda s, p: 0.05 + pairs(1e-7, 1e-8)(s, p),
        prior=0.2,
        fixed={"bin_seeding": True},
        defaults={"bandwidth": None},
        space={"bandwidth": log_range(0.3, 10.0)},
        memory=square_bytes(0.5),
    ),
    clusterer(
        "affinity",
        "Affinity propagation",
        description="Finds many small clusters in a small table",
        estimators=_sklearn("AffinityPropagation"),
        cost=pairs(2e-6, 1e-10),
        prior=0.1,
        fixed={"damping": 0.8},
        defaults={"damping": 0.5, "preference": None},
        space={"damping": linear_range(0.5, 0.95)},
        memory=square_bytes(4),
    ),
)
