"""Ready-made sets of candidates, written as the names that --models takes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from spotcheck.catalog.families import FAMILIES, families_for
from spotcheck.catalog.family import SUPERVISED, learner_of, task_named
from spotcheck.catalog.groups.boosting import ABSENT
from spotcheck.catalog.portfolio import portfolio_for
from spotcheck.catalog.preprocessing import plan_preprocessing
from spotcheck.catalog.recipe import BASELINE, Problem, Recipe
from spotcheck.catalog.variants import with_variants
from spotcheck.options import BEST, DEFAULT_PRESET

DEFAULT_MAX_FIT_SECONDS = 30.0
MANY_ROWS, VERY_MANY_ROWS = 3_000, 100_000
# On many rows these are slow and seldom win, so `quick` and `standard` give them a lower time limit.
SLOW_FAMILIES, SLOW_FAMILY_MAX_SECONDS = ("svmr", "knn", "rf", "et", "cart"), 1.0
MIN_SPECTRUM_COLUMNS = 50
FIRST_OF_PORTFOLIO = 4  # these come before any model from outside the portfolio
MANY_COLUMNS = 500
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
        if self.name in (DEFAULT_PRESET, "quick") and family in SLOW_FAMILIES and problem.rows >= MANY_ROWS:
            return SLOW_FAMILY_MAX_SECONDS
        return self.max_fit_seconds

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


def _standard(problem: Problem) -> list[str]:
    width = plan_preprocessing(Recipe(BASELINE), problem).shapes[0].width
    very_wide = width > max(problem.rows, MANY_COLUMNS)
    is_large = problem.rows >= MANY_ROWS and not very_wide
    names = _for_many_rows(problem) if is_large else _for_few_rows(problem, very_wide)
    if _weighs_classes(problem):
        weighted = ["logistic"]
        if not is_large:
            weighted += [*([] if very_wide else ["hgb-0.1-40"]), "svmr-1.0", "rf:min_samples_leaf=3"]
        elif problem.n_classes > 2:  # with two classes, the threshold does the same for less
            weighted.append(_lightgbm(problem))
        names += [f"balanced({name})" for name in weighted]
    if width > problem.rows:
        names += _for_learner(
            problem,
            classifier="logistic-0.01 linearsvm-0.1:penalty=l1 linearsvm-1.0:penalty=l1 ridgecv centroid-0.5",
            regressor="ridgecv encv ompcv pls",
        )
    return names


def _weighs_classes(problem: Problem) -> bool:
    """Return whether to try class weights, which quadratic kappa has no use for."""
    is_classifier = learner_of(problem.task) == "classifier"
    return problem.imbalanced and is_classifier and problem.metric != "quadratic_kappa"


def _for_few_rows(problem: Problem, very_wide: bool) -> list[str]:
    names = _for_learner(
        problem, classifier="logistic logistic-0.1 lda bayes", regressor="lr ridge lassocv scaled(huber)"
    )
    names += ["svmr", "knn", "mlp", "cart:max_depth=5"]
    if very_wide:
        return names + _trees_on_few_columns(problem)
    names += _for_learner(problem, classifier="rf rf:min_samples_leaf=3", regressor="rf:max_features=0.33")
    early_stopping = ["lgbm-p32", "lgbm-p39", "catboost-p17"] if problem.targets == 1 else []
    return _available([*names, "et", "gbm", "hgb", "xgb", *early_stopping])


def _for_many_rows(problem: Problem) -> list[str]:
    # On the practice tables, the best of these boosters and the network is nearly the best of all.
    names = _for_learner(
        problem,
        classifier="logistic logistic-p4 lda bayes svmr-3.0 rf:max_samples=0.3 mlpavg-p37",
        regressor="lr ridge-10.0 ridge-1.0@bsplines:10 scaled(svmr-3.0) rf:max_features=0.33:max_samples=0.3 "
        "scaled(mlpavg-p37)",
    )
    names += ["et:min_samples_leaf=3", "cart:max_depth=5"]
    if problem.targets != 1:
        return _available([*names, "hgb", "xgb"])
    return _available([*names, "lgbm-p39", "lgbm-p46", "lgbm-p32", "lgbm-p11", "xgb-p12", "catboost-p24"])


def _available(names: list[str]) -> list[str]:
    return [name for name in names if not name.startswith(tuple(ABSENT))]


def _trees_on_few_columns(problem: Problem) -> list[str]:
    # Trying thousands of columns at every split costs minutes, and on few rows finds mostly noise.
    names = _for_learner(problem, classifier="rf et", regressor="rf:max_features=0.05 et:max_features=0.05")
    return [*names, "gbm:max_features=0.05", *(["xgb-0.1-50-0.8-2"] if "xgb" in FAMILIES else [])]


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
    return _available(names + (["lgbm-p39", "xgb-p12"] if is_large else []))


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
    """Return the models in the order of fitting. The portfolio needs one target and a table not too wide."""
    learner, shape = learner_of(problem.task), plan_preprocessing(Recipe(BASELINE), problem).shapes[0]
    if shape.width > max(problem.rows, MANY_COLUMNS) or not task_named(problem.task).can_stack:
        names = _standard(problem)
    else:
        names = _available(portfolio_for(learner, problem.rows))
    extras = []
    if shape.numbers >= MIN_SPECTRUM_COLUMNS:  # the portfolio was not learnt on any spectra
        extras += _for_learner(problem, classifier="lda-0.001", regressor="pls-8 pls-20")
    if _weighs_classes(problem) and problem.n_classes > 2:  # balanced accuracy ranks these
        extras += _for_learner(problem, classifier=f"balanced(logistic) balanced({_lightgbm(problem)})")
    return [*names[:FIRST_OF_PORTFOLIO], *extras, *names[FIRST_OF_PORTFOLIO:]]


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
            lambda problem: with_variants(_quick(problem), problem, most=1),
            max_fit_seconds=8,
        ),
        Preset(
            "standard",
            "A few well-chosen models of each main family",
            lambda problem: with_variants(_standard(problem), problem),
            max_fit_seconds=15,
        ),
        Preset("classic", "The traditional spot check: 53 classifiers or 190 regressors", _classic),
        Preset("boosting", "54 XGBoost models, or gbm if XGBoost is missing", _boosting),
        Preset("all", "Every family that fits the task", _all),
        Preset(
            BEST,
            "Compares, tunes and blends within a time budget, for the best score",
            lambda problem: with_variants(_best(problem), problem, replaces=False),
            max_fit_seconds=15,
        ),
    )
}
