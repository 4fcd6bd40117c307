"""Meta-estimators around a model, written `bag(knn-5)`, or with a count, `bag:50(knn-5)`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spotcheck.catalog.family import Family, Shape, task_named
from spotcheck.catalog.library import ESTIMATORS, load, make
from spotcheck.errors import SpotcheckError, unknown_name

BALANCED = "balanced"
SCALED = "scaled"
LOG = "log"
ROUNDED = "rounded"
CALIBRATIONS = ("sigmoid", "isotonic")
CLASSIFIERS = ("classifier",)
REGRESSORS = ("regressor",)
# Under these metrics, a median is a better prediction than a mean.
MEDIAN_METRICS = ("mae", "median_error", "d2_absolute_error", "mape", "msle", "rmsle", "mase", "wape")
MAX_MEMBERS = 10_000

Wrap = Callable[[Any, int, Shape], Any]


@dataclass(frozen=True)
class Wrapper:
    """A meta-estimator that can be put around a model, such as bagging or calibration.

    Attributes
    ----------
    name : str
        The name in `--models`, as in `bag(knn-5)`.
    title, description : str
        The phrase that is shown beside the model's title, and what the wrapper does.
    learners : tuple of str
        The kinds of learner that it can wrap.
    wrap : callable
        ``wrap(estimator, count, shape)`` returns the unfitted meta-estimator.
    fits : callable
        ``fits(count, shape)`` estimates its cost, in fits of the inner model. By default that is 1.
    count : int, default=0
        The default count, as in `bag:50(knn-5)`, or 0 if it takes none.
    makes_copies : bool, default=False
        Whether scikit-learn fits clones of the inner model, which then get no inner folds.
    wrap_copy : callable, optional
        The replacement for `wrap` where the result is itself cloned in that way.
    """

    name: str
    title: str
    description: str
    learners: tuple[str, ...]
    wrap: Wrap
    fits: Callable[[int, Shape], float] = lambda count, shape: 1
    count: int = 0
    makes_copies: bool = False
    wrap_copy: Wrap | None = None


def _ensemble(stem: str) -> Wrap:
    return lambda inner, count, shape: make(
        f"sklearn.ensemble.{stem}{shape.learner.title()}", shape.seed, estimator=inner, n_estimators=count
    )


def _meta_estimator(path: str, **params: Any) -> Wrap:
    return lambda inner, count, shape: make(path, shape.seed, estimator=inner, **params)


def _calibration(method: str, title: str, description: str) -> Wrapper:
    wrap = _meta_estimator(f"{ESTIMATORS}.calibration.Calibrated", method=method)
    wrap_copy = _meta_estimator("sklearn.calibration.CalibratedClassifierCV", method=method, ensemble=False)
    return Wrapper(method, title, description, CLASSIFIERS, wrap, lambda *_: 5, wrap_copy=wrap_copy)


def _log_target(inner: Any, count: int, shape: Shape) -> Any:
    if not shape.is_before_format_3:
        return load(f"{ESTIMATORS}.targets.LogTarget")(inner, shape.metric not in MEDIAN_METRICS)
    functions = load("numpy.log1p"), load("numpy.expm1")
    log = load("sklearn.preprocessing.FunctionTransformer")(*functions, check_inverse=False)
    return load(f"{ESTIMATORS}.pipeline.TransformedTarget")(inner, log)


def _rounded(inner: Any, count: int, shape: Shape) -> Any:
    return load(f"{ESTIMATORS}.targets.RoundedRegressor")(inner, shape.metric == "quadratic_kappa")


def _scaled_target(inner: Any, count: int, shape: Shape) -> Any:
    scaler = load("sklearn.preprocessing.StandardScaler")()
    return load(f"{ESTIMATORS}.pipeline.TransformedTarget")(inner, scaler)


WRAPPERS: dict[str, Wrapper] = {
    wrapper.name: wrapper
    for wrapper in (
        Wrapper(
            "bag",
            "bagging",
            "The average of copies fitted on resampled rows",
            CLASSIFIERS + REGRESSORS,
            _ensemble("Bagging"),
            lambda count, _: count,
            count=10,
            makes_copies=True,
        ),
        Wrapper(
            "ada",
            "AdaBoost",
            "AdaBoost: each copy focuses on the rows missed so far",
            CLASSIFIERS + REGRESSORS,
            _ensemble("AdaBoost"),
            lambda count, _: count,
            count=50,
            makes_copies=True,
        ),
        Wrapper(
            "ovr",
            "one-vs-rest",
            "One copy for each class against the rest",
            CLASSIFIERS,
            _meta_estimator("sklearn.multiclass.OneVsRestClassifier"),
            lambda _, s: s.outputs,
            makes_copies=True,
        ),
        Wrapper(
            "ovo",
            "one-vs-one",
            "One copy for each pair of classes",
            CLASSIFIERS,
            _meta_estimator("sklearn.multiclass.OneVsOneClassifier"),
            lambda _, s: max(1, s.n_classes - 1),
            makes_copies=True,
        ),
        Wrapper(
            "ecoc",
            "output codes",
            "Output codes: copies that each tell random groups of classes apart",
            CLASSIFIERS,
            _meta_estimator("sklearn.multiclass.OutputCodeClassifier", code_size=4),
            lambda _, s: 4 * s.n_classes,
            makes_copies=True,
        ),
        # The weights are a parameter of the model itself, which `build_model` sets.
        Wrapper(
            BALANCED,
            "class weights",
            "Class weights: rare classes count as much as common ones in its decisions",
            CLASSIFIERS,
            lambda inner, *_: inner,
        ),
        _calibration(
            "sigmoid", "sigmoid calibration", "Probabilities calibrated by an S-curve on inner folds"
        ),
        _calibration(
            "isotonic",
            "isotonic calibration",
            "Probabilities calibrated by isotonic regression on inner folds",
        ),
        Wrapper(
            LOG,
            "log target",
            "Learns the logarithm of a skewed target that is never below zero",
            REGRESSORS,
            _log_target,
        ),
        Wrapper(
            ROUNDED,
            "as a number",
            "A regressor for ordered classes, whose prediction is rounded",
            REGRESSORS,
            _rounded,
            lambda _, s: 3 if s.rows < 6_000 else 1.7,
        ),
        Wrapper(
            SCALED,
            "scaled target",
            "Learns the standardized target, so that its unit does not matter",
            REGRESSORS,
            _scaled_target,
        ),
    )
}


def parse_wrapper(text: str) -> tuple[Wrapper, int]:
    """Return the wrapper and the count that text such as `bag:50` names."""
    name, colon, count = text.partition(":")
    if name not in WRAPPERS:
        raise unknown_name("wrapper", name, WRAPPERS)
    wrapper = WRAPPERS[name]
    if colon and not wrapper.count:
        raise SpotcheckError(f"{name}(…) takes no count, but was given {text!r}.")
    if colon and not (count.isdecimal() and len(count) < 9 and 1 <= int(count) <= MAX_MEMBERS):
        raise SpotcheckError(f"{name}(…) takes a count from 1 to {MAX_MEMBERS:,}, like {name}:20(cart).")
    return wrapper, int(count or wrapper.count)


def why_unsuitable(wrappers: tuple[str, ...], family: Family, task: str) -> str | None:
    """Return why these wrappers cannot go around a family, or None if they can."""
    if ROUNDED in wrappers and not (task_named(task).is_ordered and "regressor" in family.estimators):
        return f"{ROUNDED}(…) goes around a regressor, and needs ordered classes (--order)"
    for position, text in enumerate(wrappers):
        name = parse_wrapper(text)[0].name
        learner = "regressor" if ROUNDED in wrappers[position:] else task_named(task).learner
        if learner not in WRAPPERS[name].learners:
            return f"{name}(…) goes around a {' or '.join(WRAPPERS[name].learners)}, not a {learner}"
        if family.tasks and name != SCALED:
            return f"{name}(…) cannot go around {family.name}"
        if name == BALANCED and not family.class_weights:
            return f"{family.name} takes no class weights"
        if name == "ada" and learner == "classifier":
            if not family.row_weights:
                return f"AdaBoost needs row weights, which {family.name} does not take"
            if {"ovr", "ovo", "ecoc"} & set(wrappers[:position]):
                return "AdaBoost needs row weights, so put ada(…) inside ovr, ovo or ecoc"
    return None
