"""The kernel and nearest-neighbour families, which compare a row with the training rows."""

from spotcheck.catalog.family import (
    COEFFICIENTS,
    Family,
    Params,
    Shape,
    Sharing,
    both,
    count_range,
    linear_range,
    log_range,
    one_of,
)
from spotcheck.catalog.growth import TEST_RATIO, number, pairs, passes, square_bytes
from spotcheck.catalog.library import load

GROUP = "Kernels and neighbours"
SVM = both("sklearn.svm.SV", "C", "R")
TREE_SEARCH_WIDTH = 15  # scikit-learn searches a tree up to this many columns, and all rows beyond it


def _cache_bytes(shape: Shape, params: Params) -> float:
    return min(4 * shape.rows**2, 1e6 * number(params, "cache_size", 200))


def _linear_svm_seconds(shape: Shape, params: Params) -> float:
    # The regressor has only the dual solver, which needs many more sweeps.
    return passes(6e-8 if shape.learner == "classifier" else 7e-7, by_class=True)(shape, params)


def _neighbour_seconds(shape: Shape, params: Params) -> float:
    compared: float = shape.rows * (6e-9 + (2e-10 if params.get("p", 2) == 2 else 1.5e-9) * shape.width)
    if shape.width <= TREE_SEARCH_WIDTH:
        compared = min(shape.rows, 60 * 1.8**shape.width) * 2e-9 * shape.width + 2e-5
    return 0.003 + TEST_RATIO * shape.rows * compared


def _too_few_neighbours(shape: Shape, params: Params) -> str | None:
    k = number(params, "n_neighbors", 5)
    return f"it needs {k:,} training rows" if k > shape.rows else None


def _adapt_radius(params: Params, shape: Shape) -> Params:
    # Two standardized rows lie about sqrt(2 * width) apart, so no one radius suits every table.
    if shape.learner == "classifier":
        return {"radius": shape.width**0.5, "outlier_label": "most_frequent"} | params
    # The regressor cannot predict a row without neighbours, so by default every row is one.
    return {"radius": 1e12} | params


def _adapt_gp(params: Params, shape: Shape) -> Params:
    kernels = load("sklearn.gaussian_process.kernels")
    params = dict(params)
    length = params.pop("length_scale", None) or shape.width**0.5
    if not length > 0:
        raise ValueError("It must be above zero.")
    if shape.learner == "classifier":
        return {"kernel": kernels.ConstantKernel(4.0) * kernels.RBF(length), "optimizer": None} | params
    kernel = kernels.ConstantKernel() * kernels.RBF(length) + kernels.WhiteKernel(0.1)
    return {"kernel": kernel, "normalize_y": True, "optimizer": None} | params


def _gp_seconds(shape: Shape, params: Params) -> float:
    solves = 5 * shape.outputs if shape.learner == "classifier" else 1
    return pairs(2e-8, 5e-10, 1e-11)(shape, params) * solves * (40 if params.get("optimizer") else 1)


FAMILIES = (
    Family(
        "svmr",
        "SVM (RBF)",
        GROUP,
        "Good for smooth curves on small and medium tables",
        SVM,
        pairs(2e-8, 5e-10),
        prior=0.65,
        grid={"C": (0.3, 1.0, 3.0, 10.0)},
        defaults={"gamma": "scale"},
        named_by=("C",),
        space={"C": log_range(0.01, 1e3), "gamma": log_range(1e-4, 1.0)},
        memory=_cache_bytes,
        class_weights=True,
        scaled_target=True,
    ),
    Family(
        "svml",
        "SVM (linear)",
        GROUP,
        "Good for small tables with many columns",
        SVM,
        pairs(2.5e-8, 1.5e-9),
        prior=0.4,
        fixed={"kernel": "linear"},
        defaults={"C": 1.0},
        named_by=("C",),
        space={"C": log_range(1e-3, 10.0)},
        memory=_cache_bytes,
        class_weights=True,
    ),
    Family(
        "svmp",
        "SVM (polynomial)",
        GROUP,
        "Good where products of columns matter",
        SVM,
        pairs(2e-8, 5e-10),
        prior=0.25,
        fixed={"kernel": "poly"},
        defaults={"C": 1.0, "degree": 3, "coef0": 0.0},
        named_by=("C",),
        space={"C": log_range(0.01, 30.0), "degree": count_range(2, 4), "coef0": linear_range(0.0, 2.0)},
        memory=_cache_bytes,
        class_weights=True,
    ),
    Family(
        "nusvm",
        "Nu-SVM",
        GROUP,
        "An RBF SVM, set by its share of support vectors",
        both("sklearn.svm.NuSV", "C", "R"),
        pairs(2e-8, 5e-10),
        prior=0.35,
        grid={"nu": (0.1, 0.3, 0.5)},
        defaults={"gamma": "scale"},
        named_by=("nu",),
        space={"nu": linear_range(0.02, 0.7), "gamma": log_range(1e-4, 1.0)},
        memory=_cache_bytes,
        class_weights=True,
        scaled_target=True,
    ),
    Family(
        "linearsvm",
        "Fast linear SVM",
        GROUP,
        "Good for text, and for many rows or columns",
        both("sklearn.svm.LinearSV", "C", "R"),
        _linear_svm_seconds,
        prior=0.45,
        grid={"C": (0.01, 1.0)},
        named_by=("C",),
        space={"C": log_range(1e-4, 100.0)},
        takes_ngrams=True,
        monotone=COEFFICIENTS,
        class_weights=True,
        scaled_target=True,
    ),
    Family(
        "kernelridge",
        "Kernel ridge",
        GROUP,
        "Good for smooth targets on small tables",
        {"regressor": "sklearn.kernel_ridge.KernelRidge"},
        pairs(2e-8, 1e-10, 1e-11),
        prior=0.5,
        grid={"alpha": (0.1, 1.0)},
        fixed={"kernel": "rbf"},
        defaults={"gamma": None},
        named_by=("alpha",),
        space={"alpha": log_range(1e-4, 10.0), "gamma": log_range(1e-4, 1.0)},
        memory=square_bytes(3),
        scaled_target=True,
    ),
    Family(
        "gp",
        "Gaussian process",
        GROUP,
        "Good for smooth targets with very few rows",
        both("sklearn.gaussian_process.GaussianProcess"),
        _gp_seconds,
        prior=0.45,
        defaults={"length_scale": None},
        space={"length_scale": log_range(0.3, 100.0)},
        memory=square_bytes(5),
        adapt=_adapt_gp,
        aliases=("length_scale",),
        row_weights=False,
    ),
    Family(
        "knn",
        "Nearest neighbours",
        GROUP,
        "Good where similar rows have similar targets",
        both("sklearn.neighbors.KNeighbors"),
        _neighbour_seconds,
        prior=0.3,
        grid={"n_neighbors": (3, 7, 15, 31)},
        defaults={"weights": "uniform", "p": 2},
        named_by=("n_neighbors",),
        space={
            "n_neighbors": count_range(1, 50),
            "weights": one_of("uniform", "distance"),
            "p": one_of(1, 2),
        },
        sharing=Sharing(("n_neighbors",), "spotcheck.catalog.sharing.one_query"),
        why_unfit=_too_few_neighbours,
        row_weights=False,
    ),
    Family(
        "radius",
        "Radius neighbours",
        GROUP,
        "Like nearest neighbours, for unevenly spread rows",
        both("sklearn.neighbors.RadiusNeighbors"),
        pairs(8e-9, 1e-10),
        prior=0.05,
        fixed={"weights": "distance"},
        defaults={"weights": "uniform"},
        named_by=("radius",),
        space={"radius": log_range(1.0, 30.0)},
        memory=square_bytes(4 * TEST_RATIO),
        adapt=_adapt_radius,
        row_weights=False,
    ),
    Family(
        "centroid",
        "Nearest centroid",
        GROUP,
        "Very fast, for well-separated classes",
        {"classifier": "sklearn.neighbors.NearestCentroid"},
        passes(3e-8),
        prior=0.15,
        defaults={"shrink_threshold": None},
        named_by=("shrink_threshold",),
        space={"shrink_threshold": log_range(0.01, 3.0)},
        row_weights=False,
    ),
)
