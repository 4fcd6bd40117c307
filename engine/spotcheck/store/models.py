"""Storing fitted pipelines with skops. The trusted types are listed here, and never taken from a file."""

import hashlib
from typing import Any
from zipfile import ZIP_DEFLATED

from spotcheck.catalog.library import ESTIMATORS, FITTING, library_versions
from spotcheck.catalog.plugins import loaded_plugins, plugin_definitions
from spotcheck.store.runfile import RunFile

MAX_CACHED_MODELS = 3
MAX_BYTES = 500_000_000  # half of SQLite's limit on a value
DISTANCES = ("Euclidean", "Manhattan", "Chebyshev", "Minkowski", "Hamming", "Canberra", "BrayCurtis")
# The types in the catalog's pipelines that skops does not trust by default, by module.
TRUSTED_BY_MODULE = {
    "builtins": "object",  # as the dtype of CatBoost's categories
    "collections": "OrderedDict",
    "functools": "partial",
    "numpy": "ascontiguousarray clip dtype mean",
    "scipy._lib.array_api_compat.numpy._aliases": "asarray",
    "scipy.interpolate._bsplines": "BSpline _BSpline",
    "sklearn._loss.loss": "HalfTweedieLoss",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._mutual_info": "mutual_info_classif mutual_info_regression",
    "sklearn.feature_selection._univariate_selection": "chi2 f_classif f_regression",
    "sklearn.gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels": (
        "ConstantKernel DotProduct Matern Product RationalQuadratic RBF Sum WhiteKernel"
    ),
    "sklearn.metrics._dist_metrics": " ".join(f"{name}Distance64" for name in DISTANCES),
    "sklearn.model_selection._split": "KFold PredefinedSplit StratifiedKFold",
    "sklearn.multiclass": "_ConstantPredictor",
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.compose._column_transformer": "make_column_selector",
    f"{ESTIMATORS}.calibration": "Calibrated GivenScores",
    f"{ESTIMATORS}.class_weights": "PriorCorrectedClassifier",
    f"{ESTIMATORS}.early_stopping": "CatBoostModel LightGBMModel XGBoostModel",
    f"{ESTIMATORS}.ensembles": "BlendClassifier BlendRegressor StackClassifier StackRegressor",
    f"{ESTIMATORS}.fitting": "WeightedCopy",
    f"{ESTIMATORS}.given": "GivenEstimator",
    f"{ESTIMATORS}.monotone": "Monotone",
    f"{ESTIMATORS}.naive": "GivenForecast SeasonalNaive",
    f"{ESTIMATORS}.network": "AveragedMLP",
    f"{ESTIMATORS}.pipeline": "ModelPipeline TransformedTarget",
    f"{ESTIMATORS}.targets": "LogScale LogTarget PerExposure RoundedRegressor",
    "spotcheck.runtime.features.generate": "FeatureGenerator",
    "spotcheck.runtime.features.step": "FeatureStep",
    "spotcheck.runtime.text.encoders": "TextSummarizer TextVectorizer",
    "xgboost.core": "Booster",
    "xgboost.sklearn": "XGBClassifier XGBRegressor",
    "lightgbm.basic": "Booster",
    "lightgbm.sklearn": "LGBMClassifier LGBMRegressor",
    "catboost.core": "CatBoostClassifier CatBoostRegressor",
}
TRUSTED = [f"{module}.{name}" for module, names in TRUSTED_BY_MODULE.items() for name in names.split()]


def write_model(
    file: RunFile, candidate: int, split: int, model: bytes, made_with: str | None = None
) -> None:
    """Cache a fitted model in the run file, and evict all but the latest few."""
    row = (candidate, split, made_with or environment(), model)
    file.db.execute("INSERT OR REPLACE INTO models VALUES (NULL, ?, ?, ?, ?)", row)
    file.db.execute(
        "DELETE FROM models WHERE id NOT IN (SELECT id FROM models ORDER BY id DESC LIMIT ?)",
        (MAX_CACHED_MODELS,),
    )


def read_model(file: RunFile, candidate: int, split: int) -> bytes | None:
    """Return the cached model that was fitted with this process's libraries and plugins, or None."""
    query = "SELECT model FROM models WHERE candidate = ? AND split = ? AND environment = ?"
    rows = file.query(query, (candidate, split, environment()))
    return rows[0][0] if rows else None


def environment(versions: dict[str, str] | None = None, plugins: dict[str, bytes] | None = None) -> str:
    """Return a digest of the library versions and plugins, by default those of this process.

    They are all that could change a fit, besides its recipe and rows.
    """
    versions, plugins = versions or library_versions(), loaded_plugins() if plugins is None else plugins
    return hashlib.sha256(repr([*map(versions.get, FITTING), *plugins.values()]).encode()).hexdigest()


class Unstorable(Exception):
    """Raised when a pipeline holds parts that a skops file cannot or must not. The message names them."""


def to_bytes(pipeline: Any) -> bytes:
    """Serialize a pipeline with skops. Raise Unstorable unless `from_bytes` will accept the result."""
    from skops import io

    try:
        data = io.dumps(pipeline, compression=ZIP_DEFLATED, compresslevel=1)
        untrusted = _untrusted(data)
    except Exception as error:
        raise Unstorable(f"a part that skops cannot save ({error})") from error
    if untrusted:
        raise Unstorable(", ".join(untrusted))
    return data


def storable_bytes(pipeline: Any) -> bytes | None:
    """Serialize a pipeline for a run file, or return None if a run file cannot hold it."""
    try:
        data = to_bytes(pipeline)
    except Unstorable:
        return None
    return data if len(data) <= MAX_BYTES else None


def from_bytes(data: bytes) -> Any:
    """Load a pipeline from skops bytes. Raise Unstorable if it holds a type that is not trusted."""
    from skops import io
    from skops.io.exceptions import UntrustedTypesFoundException

    try:
        return io.loads(data, trusted=[*TRUSTED, *plugin_definitions()])
    except UntrustedTypesFoundException:
        raise Unstorable(", ".join(_untrusted(data))) from None


def _untrusted(data: bytes) -> list[str]:
    from skops import io

    return sorted(set(io.get_untrusted_types(data=data)) - {*TRUSTED, *plugin_definitions()})
