"""Ready-made sets of candidates, written as the names that --models takes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from spotcheck.catalog.families import FAMILIES, families_for
from spotcheck.catalog.family import SUPERVISED, learner_of, task_named
from spotcheck.catalog.preprocessing import plan_preprocessing
from spotcheck.catalog.recipe import BASELINE, Problem, Recipe

DEFAULT_PRESET = "standard"
BEST = "best"
DEFAULT_MAX_FIT_SECONDS = 30.0
MANY_ROWS = 10_000
FEW_ROWS = 1_500
FEW_COLUMNS = 30
MANY_COLUMNS = 500
TENTHS = [step / 10 for step in range(1, 11)]

# By task and preset.
OWN_FAMILIES = {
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
OWN_FAMILIES["semi-supervised-multiclass"] = OWN_FAMILIES["semi-supervised"]


@dataclass(frozen=True)
class Preset:
    name: str
    description: str
    models: Callable[[Problem], list[str]]
    max_fit_seconds: float = DEFAULT_MAX_FIT_SECONDS  # a candidate estimated to take longer is skipped

    def suits(self, task: str) -> bool:
        return learner_of(task) in SUPERVISED or self.name not in ("classic", "boosting")

    def names(self, problem: Problem) -> list[str]:
        """`models`, and the task's own families. Empty where the preset has no meaning."""
        task = task_named(problem.task)
        own = OWN_FAMILIES.get(task.name, {}).get("standard" if self.name == BEST else self.name, "").split()
        return own + (self.models(problem) if task.learner in SUPERVISED or self.name == "all" else [])


def _booster() -> str:
    return "xgb" if "xgb" in FAMILIES else "gbm"


def _for_learner(problem: Problem, **names: str) -> list[str]:
    return names.get(learner_of(problem.task), "").split()


def _quick(problem: Problem) -> list[str]:
    own = _for_learner(
        problem, classifier="logistic bayes svmr-1.0 rf", regressor="lr ridgecv scaled(svmr-1.0) rf"
    )
    return [*own, "knn-7", "cart:max_depth=6", "hgb-0.1-100", f"{_booster()}-0.1-100-0.8-4"]


def _standard(problem: Problem) -> list[str]:
    width = plan_preprocessing(Recipe(BASELINE), problem).shapes[0].width
    names = _for_learner(
        problem, classifier="logistic logistic-0.1 lda bayes", regressor="lr ridge lassocv scaled(huber)"
    )
    names += ["svmr", "knn", "mlp", "cart:max_depth=5"]
    very_wide = width > max(problem.rows, MANY_COLUMNS)
    names += _trees_on_few_columns(problem) if very_wide else [*_forests(problem), *_boosters()]
    if problem.imbalanced and learner_of(problem.task) == "classifier":
        weighted = ["logistic"] if very_wide else ["logistic", "hgb-0.1-40"]
        weighted += ["svmr-1.0", "rf:min_samples_leaf=3"] if problem.rows <= MANY_ROWS else []
        names += [f"balanced({name})" for name in weighted]
    if width > problem.rows:
        names += _for_learner(
            problem,
            classifier="logistic-0.01 linearsvm-0.1:penalty=l1 linearsvm-1.0:penalty=l1 ridgecv centroid-0.5",
            regressor="ridgecv encv ompcv pls",
        )
    return names


def _forests(problem: Problem) -> list[str]:
    if problem.rows > MANY_ROWS:
        # Full-grown forests and classic boosting would now take most of the run, and seldom win it.
        return _for_learner(
            problem,
            classifier="rf:max_samples=0.3 et:min_samples_leaf=5",
            regressor="rf:max_features=0.33:max_samples=0.3 et:min_samples_leaf=5",
        )
    own = _for_learner(problem, classifier="rf rf:min_samples_leaf=3", regressor="rf:max_features=0.33")
    return [*own, "et", "gbm"]


def _boosters() -> list[str]:
    return [name for name in ("hgb", "xgb", "lgbm", "catboost") if name in FAMILIES]


def _trees_on_few_columns(problem: Problem) -> list[str]:
    """Trying thousands of columns at every split costs minutes, and on few rows finds mostly noise."""
    names = _for_learner(problem, classifier="rf et", regressor="rf:max_features=0.05 et:max_features=0.05")
    return [*names, "gbm:max_features=0.05", *(["xgb-0.1-50-0.8-2"] if "xgb" in FAMILIES else [])]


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
    """In the order of fitting. A stack gains most from families that err differently, so they come first."""
    width = plan_preprocessing(Recipe(BASELINE), problem).shapes[0].width
    if width > max(problem.rows, MANY_COLUMNS) or "xgb" not in FAMILIES:
        return _standard(problem)
    forests = _for_learner(
        problem,
        classifier="rf:min_samples_leaf=4:max_features=0.4 et rf",
        regressor="et:max_features=0.6 rf:max_features=0.33 et:min_samples_leaf=4",
    )
    forest, *more_forests = _forests(problem) if problem.rows > MANY_ROWS else forests
    names = _for_learner(problem, classifier="logistic lda-0.1", regressor="ridgecv scaled(huber)")
    names += _xgb("0.05", (120, 500), "0.8-3:colsample_bytree=0.5")
    names += _xgb("0.05", (80, 250), "0.8-6:colsample_bytree=0.7")
    if problem.imbalanced and learner_of(problem.task) == "classifier":
        names.append("balanced(logistic)")
        more_forests.insert(0, "balanced(rf:min_samples_leaf=3)")
    names += _for_learner(
        problem,
        classifier="mlp-100:alpha=0.1 svmr-3.0@normalize",
        regressor="scaled(mlp-100:alpha=1.0)@quantile+standardize scaled(svmr-1.0)",
    )
    names += [forest, *_xgb("0.1", (100, 400), "0.6-2"), *_xgb("0.1", (60, 300), "0.9-4:reg_lambda=10")]
    names += _for_learner(
        problem,
        classifier="logistic-0.05 logistic-0.3@standardize+power svmr-10.0",
        regressor="lassocv scaled(mlp-100:alpha=0.1) scaled(mlp-32:alpha=3.0:solver=lbfgs)@standardize+power",
    )
    names += ["knn-10:weights=distance", *_xgb("0.2", (100, 400), "0.7-1")]
    names += [name for name in ("lgbm", "catboost") if name in FAMILIES]
    names += [*more_forests, *_xgb("0.03", (150, 400), "0.6-5:colsample_bynode=0.3")]
    names += _for_learner(
        problem, classifier="svmr-1.0@quantile", regressor="xgb-0.15-700-0.8-4 scaled(svmr-10.0)"
    )
    return names + (_for_few_rows(problem, width) if problem.rows < FEW_ROWS else [])


def _xgb(rate: str, rounds: tuple[int, ...], rest: str) -> list[str]:
    """One fit serves them all."""
    return [f"xgb-{rate}-{count}-{rest}" for count in rounds]


def _for_few_rows(problem: Problem, width: int) -> list[str]:
    """Smooth models, which do well on few rows and cost too much on many."""
    products = "ridgecv@standardize+poly:2" if width <= FEW_COLUMNS else ""
    return _for_learner(
        problem,
        classifier="svmr-100.0:gamma=0.002 svmr-1.0@importance+standardize gp bag:5(mlp-64:alpha=0.3)",
        regressor=f"gp gp@importance+standardize scaled(svmr-3.0)@quantile {products}",
    )


def _all(problem: Problem) -> list[str]:
    return [family.name for family in families_for(problem.task)]


PRESETS: dict[str, Preset] = {
    preset.name: preset
    for preset in (
        Preset(
            "quick",
            "Eight models, one of each main kind: a board in a few seconds",
            _quick,
            max_fit_seconds=8,
        ),
        Preset("standard", "A few well-chosen settings of each main family", _standard, max_fit_seconds=15),
        Preset("classic", "The traditional spot check: 53 classifiers or 190 regressors", _classic),
        Preset("boosting", "54 settings of XGBoost, or of gradient boosting without it", _boosting),
        Preset("all", "Every family that fits the task", _all),
        Preset(
            BEST,
            "Spends the budget on comparing, tuning and combining, for the best single answer",
            _best,
            max_fit_seconds=15,
        ),
    )
}
