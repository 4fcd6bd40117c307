"""The preprocessing steps that impute, encode, rescale or combine columns."""

from math import comb, inf
from typing import Any

from spotcheck.catalog.family import SUPERVISED, Range, Shape
from spotcheck.catalog.library import make
from spotcheck.catalog.view import Argument, Arguments, View, count, decimal, word

FILLING = "Missing values and categories"
TEXT = "Text"
SCALING = "Scaling"
COMBINING = "New columns"
DEFAULT_COMPONENTS = 10


def _transformer(path: str, **fixed: Any) -> Any:
    return lambda arguments, shape: make("sklearn." + path, shape.seed, **fixed, **arguments)


def _numbers_standardized(arguments: Arguments, shape: Shape) -> Any:
    scaler = make("sklearn.preprocessing.StandardScaler", shape.seed)
    if shape.numbers >= shape.width:
        return scaler
    parts = [("numbers", scaler, list(range(shape.numbers)))]
    return make("sklearn.compose.ColumnTransformer", shape.seed, transformers=parts, remainder="passthrough")


def _quantiles(arguments: Arguments, shape: Shape) -> Any:
    steps = min(1000, max(2, shape.rows // 2))
    path = "sklearn.preprocessing.QuantileTransformer"
    return make(path, shape.seed, n_quantiles=steps, output_distribution=arguments["output"])


def _components(arguments: Arguments, shape: Shape) -> int:
    return arguments["components"] or max(1, min(DEFAULT_COMPONENTS, shape.width // 2, shape.rows // 2))


def _reducer(path: str, keyword: str = "n_components", **fixed: Any) -> Any:
    return lambda a, shape: make("sklearn." + path, shape.seed, **{keyword: _components(a, shape)}, **fixed)


def _pca_width(arguments: Arguments, shape: Shape) -> float:
    components = arguments["components"]
    return components if components >= 1 else components * min(shape.width, shape.rows)


def _factoring_seconds(arguments: Arguments, shape: Shape) -> float:
    return 0.002 + shape.cells * (3e-8 + 3e-10 * min(shape.rows, shape.width))


def _polynomial_width(arguments: Arguments, shape: Shape) -> float:
    return comb(shape.width + arguments["degree"], arguments["degree"]) - 1


def _is_knot_count(value: Any) -> bool:
    return type(value) is int and 2 <= value <= 100


def _kernel_width(arguments: Arguments, shape: Shape) -> int:
    return min(arguments["components"], max(1, shape.rows * 3 // 4))


def _kernel_features(arguments: Arguments, shape: Shape) -> Any:
    settings = {"n_components": _kernel_width(arguments, shape), "gamma": arguments["gamma"] / shape.width}
    return make("sklearn.kernel_approximation.Nystroem", shape.seed, **settings)


def _generator(arguments: Arguments, shape: Shape) -> Any:
    path = "spotcheck.runtime.features.generate.FeatureGenerator"
    return make(path, shape.seed, n_features=arguments["features"], target=shape.target_kind)


def _generator_seconds(arguments: Arguments, shape: Shape) -> float:
    choosing = min(shape.rows, 5_000) * (2.5e-5 + 2e-7 * shape.width)
    return 0.05 + choosing + 1.5e-7 * shape.rows * arguments["features"]


COMPONENTS = count("components", None)
COUNT_OR_SHARE = Argument(
    "components",
    0.95,
    "a whole number from 1, or a share of the variance below 1",
    lambda value: (type(value) is int and value >= 1) or (type(value) is float and 0 < value < 1),
    Range(0.5, 0.99),
)

VIEWS = (
    View("auto", SCALING, "What each family needs: scaling for most, none for trees"),
    View("none", SCALING, "The columns as they are, with missing values filled and categories encoded"),
    View(
        "standardize",
        SCALING,
        "Each column to mean 0 and spread 1",
        _transformer("preprocessing.StandardScaler"),
        pure_scaling=True,
    ),
    View(
        "mixed",
        SCALING,
        "Standardizes numbers and leaves categories as 0/1, so each column weighs alike",
        _numbers_standardized,
        pure_scaling=True,
    ),
    View(
        "normalize",
        SCALING,
        "Each column to between 0 and 1",
        _transformer("preprocessing.MinMaxScaler"),
        pure_scaling=True,
    ),
    View(
        "robust",
        SCALING,
        "Each column by its median and quartiles, which outliers hardly move",
        _transformer("preprocessing.RobustScaler"),
        cost=lambda _, s: 3e-4 * s.width + 6e-8 * s.cells,
        pure_scaling=True,
    ),
    View(
        "quantile",
        SCALING,
        "Each value to its rank, spread evenly or as a bell curve",
        _quantiles,
        (word("output", "uniform", "normal"),),
        cost=lambda _, s: 1e-3 * s.width + 2e-7 * s.cells,
    ),
    View(
        "power",
        SCALING,
        "Each column made less skewed (Yeo-Johnson), then standardized",
        _transformer("preprocessing.PowerTransformer"),
        cost=lambda _, s: 4e-3 * s.width + 1e-6 * s.cells,
    ),
    View(
        "unit",
        SCALING,
        "Each row to length 1",
        _transformer("preprocessing.Normalizer"),
        (word("norm", "l2", "l1", "max"),),
    ),
    View(
        "binarize",
        SCALING,
        "1 above a threshold, otherwise 0",
        _transformer("preprocessing.Binarizer"),
        (decimal("threshold", 0.0, -inf, inf, Range(-1.0, 1.0)),),
    ),
    View(
        "impute",
        FILLING,
        "How missing numbers are filled; knn uses the five most similar rows",
        arguments=(word("method", "median", "mean", "mode", "knn"),),
    ),
    View(
        "onehot",
        FILLING,
        "Every category column as 0/1 columns, for its commonest levels",
        arguments=(count("levels", 100, 100),),
    ),
    View("ordinal", FILLING, "Every category column as one column of codes"),
    View(
        "native",
        FILLING,
        "Leaves missing values and categories to a model that knows them: xgb, lgbm or catboost",
    ),
    View(
        "bsplines",
        FILLING,
        "Adds cubic B-splines of every number, and gives each level of a category a 0/1 column",
        arguments=(
            Argument("knots", 6, "a whole number from 2 to 100", _is_knot_count, Range(3, 20, integer=True)),
        ),
    ),
    View("target", FILLING, "Every category as its mean target, cross-fitted", learners=SUPERVISED),
    View(
        "ngrams",
        TEXT,
        "Every word, word pair and character n-gram, in a sparse matrix; other columns as under bsplines",
        arguments=(word("weights", "tfidf", "bayes"),),
    ),
    View("embed", TEXT, "Adds sentence embeddings of each text, with the extra `text`"),
    View(
        "generate",
        COMBINING,
        "Adds the most useful sums, differences, products, ratios, group means and mean targets of pairs",
        _generator,
        (count("features", 20, 60, maximum=200),),
        lambda a, s: s.width + a["features"],
        _generator_seconds,
        learners=SUPERVISED,
        makes_features=True,
    ),
    View(
        "poly",
        COMBINING,
        "Adds powers and products of the columns",
        _transformer("preprocessing.PolynomialFeatures", include_bias=False),
        (count("degree", 2, 3, maximum=10),),
        _polynomial_width,
        cost=lambda a, s: 0.001 + 1e-8 * s.rows * _polynomial_width(a, s),
    ),
    View(
        "pca",
        COMBINING,
        "Principal components: a count, or a share of the variance",
        lambda a, s: make("sklearn.decomposition.PCA", s.seed, n_components=a["components"]),
        (COUNT_OR_SHARE,),
        _pca_width,
        _factoring_seconds,
    ),
    View(
        "kpca",
        COMBINING,
        "Kernel principal components, which follow curves",
        _reducer("decomposition.KernelPCA", kernel="rbf"),
        (COMPONENTS,),
        _components,
        cost=lambda _, s: 0.003 + s.rows**2 * (4e-8 + 5e-11 * s.rows),
        memory=lambda _, s: 24 * s.rows**2,
    ),
    View(
        "nystroem",
        COMBINING,
        "Approximates a radial kernel, with gamma given as a multiple of 1 / columns",
        _kernel_features,
        (count("components", 300, 1000), decimal("gamma", 0.5, 1e-6, inf, Range(0.03, 3.0, log=True))),
        _kernel_width,
        cost=lambda a, s: 0.01 + (s.rows + 20 * _kernel_width(a, s)) * _kernel_width(a, s) ** 2 * 6e-11,
    ),
    View(
        "svd",
        COMBINING,
        "Truncated singular value decomposition",
        _reducer("decomposition.TruncatedSVD"),
        (COMPONENTS,),
        _components,
        cost=lambda _, s: 0.003 + 1e-7 * s.cells + 3e-6 * s.rows,
    ),
    View(
        "lda",
        COMBINING,
        "The directions that best separate the classes",
        lambda a, s: make(
            "sklearn.discriminant_analysis.LinearDiscriminantAnalysis", s.seed, n_components=a["components"]
        ),
        (count("components", None, 2),),
        lambda a, s: a["components"] or min(s.width, s.n_classes - 1),
        _factoring_seconds,
        learners=("classifier",),
    ),
    View(
        "project",
        COMBINING,
        "A Gaussian random projection",
        _reducer("random_projection.GaussianRandomProjection"),
        (COMPONENTS,),
        _components,
    ),
    View(
        "agglomerate",
        COMBINING,
        "Averages groups of similar columns",
        _reducer("cluster.FeatureAgglomeration", "n_clusters"),
        (COMPONENTS,),
        _components,
        cost=lambda _, s: 0.002 + s.cells * (3e-8 + 5e-10 * s.width),
    ),
)
