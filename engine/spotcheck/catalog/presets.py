"""Ready-made sets of candidates, written as the names that --models takes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from spotcheck.catalog import standard
from spotcheck.catalog.families import FAMILIES, families_for
from spotcheck.catalog.family import SUPERVISED, learner_of, task_named
from spotcheck.catalog.groups.boosting import available
from spotcheck.catalog.portfolio import portfolio_for
from spotcheck.catalog.preprocessing import plan_preprocessing, table_shape
from spotcheck.catalog.recipe import BASELINE, Problem, Recipe
from spotcheck.catalog.variants import for_text, variants
from spotcheck.options import BEST, DEFAULT_PRESET

DEFAULT_MAX_FIT_SECONDS = 30.0
MANY_ROWS, VERY_MANY_ROWS = 3_000, 100_000
# On many rows these are slow and seldom win, so `quick` and a forecast give them a lower time limit.
SLOW_FAMILIES, SLOW_FAMILY_MAX_SECONDS = ("svmr", "knn", "rf", "et", "cart"), 1.0
LIMIT_GROWS_FROM_ROWS = 80_000
FIRST_OF_PORTFOLIO = 4  # these come before any model from outside the portfolio
TENTHS = [step / 10 for step in range(1, 11)]

# The models of the families that serve only one task, by task and preset.
TASK_MODELS = {
    "multioutput": {"quick": "scaled(mtlasso-0.01)", "standard": "mtlasso mten"},
    "semi-supervised": {
        "quick": "labelpropagation-10 labelspreading-10 selftraining-logistic",
        "standard": "labelpropagation labelspreading selftraining",
    },
    "novelty": {"quick": "ocsvm-0.05 iforest lof-20 envelope", "standard": "ocsvm iforest lof envelope"},
    "clustering": {
        "quick": "kmeans ward hdbscan-15",
        "standard": "kmeans minibatch gmm ward average complete single spectral "
        "dbscan hdbscan meanshift affinity",
    },
}
TASK_MODELS["semi-supervised-multiclass"] = TASK_MODELS["semi-supervised"]


@dataclass(frozen=True)
class Preset:
    """A ready-made set of models, which may depend on the table."""

    name: str
    description: str
    models: Callable[[Problem], list[str]]
    max_fit_seconds: float = DEFAULT_MAX_FIT_SECONDS  # a candidate estimated to take longer is skipped

    def suits(self, task: str) -> bool:
        """Return whether the preset has models for a task."""
        return learner_of(task) in SUPERVISED or self.name not in ("classic", "boosting")

    def limit_for(self, family: str, problem: Problem) -> float:
        """Return the estimated seconds for one fit above which a family's models are skipped."""
        if self.has_allowance(problem) and (limit := standard.max_fit_seconds(family, problem)):
            return limit
        is_slow = (
            self.name in (DEFAULT_PRESET, "quick") and family in SLOW_FAMILIES and problem.rows >= MANY_ROWS
        )
        return grown(SLOW_FAMILY_MAX_SECONDS if is_slow else self.max_fit_seconds, problem)

    def has_allowance(self, problem: Problem) -> bool:
        """Return whether the table's shape limits the preset's work, and a blend ends it."""
        task = task_named(problem.task)
        return self.name == DEFAULT_PRESET and task.learner in SUPERVISED and task.name not in TASK_PRESETS

    def optional_names(self, problem: Problem) -> list[str]:
        return standard.optional_models(problem) if self.has_allowance(problem) else []

    def names(self, problem: Problem) -> list[str]:
        """Return the names of the task's own models and then of `models`. The list may be empty."""
        task = task_named(problem.task)
        if task.name in TASK_PRESETS and self.name in (DEFAULT_PRESET, "quick", BEST):
            return TASK_PRESETS[task.name](self.name, problem)
        task_models = (
            TASK_MODELS.get(task.name, {}).get("standard" if self.name == BEST else self.name, "").split()
        )
        return task_models + (
            self.models(problem) if task.learner in SUPERVISED or self.name == "all" else []
        )


def grown(max_fit_seconds: float, problem: Problem) -> float:
    """Return a limit on the time of one fit, which grows with a large table."""
    return max_fit_seconds * max(1, problem.rows / LIMIT_GROWS_FROM_ROWS)


def _booster() -> str:
    return "xgb" if "xgb" in FAMILIES else "gbm"


def _for_learner(problem: Problem, **names: str) -> list[str]:
    return names.get(learner_of(problem.task), "").split()


def _quick(problem: Problem) -> list[str]:
    names = _for_learner(
        problem, classifier="logistic bayes svmr-1.0 rf", regressor="lr ridgecv scaled(svmr-1.0) rf"
    )
    # On so many rows, one tree costs more than both boosters.
    if problem.rows >= VERY_MANY_ROWS and {"xgb", "lgbm"} <= FAMILIES.keys():
        return [*names, "knn-7", "lgbm-0.2-60:max_bin=63", "xgb-0.3-50-0.8-5:max_bin=64"]
    return [*names, "knn-7", "cart:max_depth=6", "hgb-0.1-100", f"{_booster()}-0.1-100-0.8-4"]


def _forecasters(preset: str, problem: Problem) -> list[str]:
    """Return the statistical methods, and models that learn only a little from few rows."""
    names = ["ets", "theta", *(["croston"] if problem.is_intermittent else [])]
    if preset == BEST:
        return names + _best(problem)
    names += ["ridge-100.0", "lgbm-0.05-100:num_leaves=8" if "lgbm" in FAMILIES else "hgb-0.1-40"]
    if preset == "quick":
        return names
    is_large = problem.rows >= MANY_ROWS
    if not problem.is_intermittent:  # these aim near the median, which would be 0
        names += ["scaled(huber)"] if is_large else ["scaled(huber)", "scaled(svmr-0.3)"]
    names.append("et:min_samples_leaf=10:max_features=0.5")
    return available(names + (["lgbm-p39", "xgb-p12"] if is_large else []))


TASK_PRESETS = {"forecasting": _forecasters}  # these replace the models of `quick`, `standard` and `best`


def _classic(problem: Problem) -> list[str]:
    if learner_of(problem.task) == "classifier":
        linear = ["logistic", *(f"ridge-{alpha}" for alpha in TENTHS), "sgd", "pa"]
    else:
        alphas = [0.0, *TENTHS]
        linear = ["lr", *(f"{name}-{alpha}" for name in ("lasso", "ridge") for alpha in alphas)]
        linear += [f"en-{alpha}-{ratio}" for alpha, ratio in product(alphas, alphas)]
        linear += ["huber", "lars", "llars", "pa", "ransac", "sgd", "theil"]
    return [
        *linear,
        *(f"knn-{k}" for k in range(1, 21)),
        *("cart", "extra", "svml", "svmp"),
        *(f"svmr-{C}" for C in TENTHS),
        *_for_learner(problem, classifier="bayes"),
        *("ada", "bag", "rf", "et", "gbm"),
    ]


def _boosting(problem: Problem) -> list[str]:
    grid = product([0.001, 0.01, 0.1], [50, 100], [0.5, 0.7, 1.0], [3, 7, 9])
    return ["-".join([_booster(), *map(str, setting)]) for setting in grid]


def _best(problem: Problem) -> list[str]:
    """Return the models in the order of fitting. The portfolio needs a task that can be stacked."""
    if problem.targets > 1 or not task_named(problem.task).can_stack:
        return standard.main_models(problem)
    names, extras = available(portfolio_for(table_shape(problem))), []
    if plan_preprocessing(Recipe(BASELINE), problem).shapes[0].width > problem.rows:
        extras += standard.main_models(problem)
    if standard.weighs_classes(problem) and problem.n_classes > 2:  # balanced accuracy ranks these
        extras += ["balanced(logistic)", f"balanced({_lightgbm(problem)})"]
    first, later = names[:FIRST_OF_PORTFOLIO], names[FIRST_OF_PORTFOLIO:]
    return for_text(
        [*variants(problem, last=2), *first, *variants(problem, first=2), *extras, *later], problem
    )


def _lightgbm(problem: Problem) -> str:
    return "lgbm-0.1-auto:num_leaves=8" if "lgbm" in FAMILIES and problem.targets == 1 else "hgb-0.1-40"


def _all(problem: Problem) -> list[str]:
    return [family.name for family in families_for(problem.task)]


PRESETS: dict[str, Preset] = {
    preset.name: preset
    for preset in (
        Preset(
            "quick",
            "Eight models, one of each main kind, for a first answer in seconds",
            lambda problem: for_text(variants(problem, last=1) + _quick(problem), problem),
            max_fit_seconds=8,
        ),
        Preset(
            "standard",
            "One good model of each main family, and a blend, in a time that the table's size sets",
            standard.main_models,
            max_fit_seconds=15,
        ),
        Preset("classic", "The traditional spot check: 53 classifiers or 190 regressors", _classic),
        Preset("boosting", "54 XGBoost models, or gbm if XGBoost is missing", _boosting),
        Preset("all", "Every family that fits the task", _all),
        Preset(
            BEST,
            "Compares, tunes and blends within a time budget, for the best score",
            _best,
            max_fit_seconds=15,
        ),
    )
}
