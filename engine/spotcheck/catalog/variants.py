"""The models that a preset gains for a table's texts and for the form of its target.

They were chosen on the practice tables. In each list, the most useful come first.
"""

from itertools import zip_longest

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import task_named
from spotcheck.catalog.recipe import COUNT, SKEWED, ZERO_HEAVY, Problem

FOR_TEXT = {
    "classifier": ["logistic-10.0@ngrams:bayes", "logistic-10.0"],
    "regressor": ["ridge-1.0", "ridge-3.0"],
}
FOR_TEXT_AND_TWO_CLASSES = ["logistic-1.0@ngrams:bayes", "logistic-2.0"]  # with more, they take too long
FOR_EMBEDDINGS = {
    "classifier": ["logistic-2.0@ngrams:bayes+embed", "logistic-3.0@ngrams+embed", "lgbm-p32@embed+target"],
    "regressor": ["ridge-3.0@ngrams+embed", "lgbm-p32@embed+target"],
    "ordered": ["rounded(ridge-3.0)@ngrams+embed", "rounded(lgbm-p32)@embed+target"],
}
# On n-grams these would be penalized too much, or would be slow.
NOT_FOR_TEXT = ("logistic", "logistic-0.05", "logistic-0.01", "ridge-10.0")
ON_SUMMARIES = {"balanced(logistic)": "balanced(logistic)@standardize"}
FOR_TARGET = {
    SKEWED: ["log(ridgecv)", "log(lgbm-p39)", "log(ridge-1.0)@{splines}", "log(lgbm-p32)"],
    COUNT: [
        "poisson-0.01",
        "lgbm-p39:objective=poisson",
        "poisson-0.001@bsplines:4",
        "lgbm-p32:objective=poisson",
    ],
    ZERO_HEAVY: [
        "tweedie-0.1",
        "lgbm-p39:objective=tweedie",
        "tweedie-0.01@bsplines:4",
        "lgbm-p32:objective=tweedie",
    ],
}
FOR_ORDER = ["rounded(ridge-3.0)", "rounded(lgbm-p39)", "rounded(ridge-3.0)@{splines}", "rounded(lgbm-p32)"]


def variants(problem: Problem, first: int = 0, last: int | None = None) -> list[str]:
    """Return the models from `first` to `last` for each thing that is particular to the table."""
    task = task_named(problem.task)
    if problem.targets > 1 or not task.can_stack:
        return []
    groups = [*(FOR_TARGET[form] for form in problem.target_forms), *[FOR_ORDER] * task.is_ordered]
    if problem.has_text:
        groups.append(FOR_TEXT[task.learner] + FOR_TEXT_AND_TWO_CLASSES * (problem.n_classes == 2))
    if problem.embeds_by_default:
        groups.append(FOR_EMBEDDINGS["ordered" if task.is_ordered else task.learner])
    splines = "ngrams" if problem.has_text else "bsplines:4"
    ranks = zip_longest(*(group[first:last] for group in groups))
    names = [name.format(splines=splines) for rank in ranks for name in rank if name]
    return [name for name in names if "lgbm" in FAMILIES or "lgbm" not in name]


def for_text(names: list[str], problem: Problem) -> list[str]:
    """Return a preset's models, less those that do not suit the table's texts, if it has any."""
    if not (problem.has_text and variants(problem)):
        return names
    return [ON_SUMMARIES.get(name, name) for name in names if name not in NOT_FOR_TEXT]
