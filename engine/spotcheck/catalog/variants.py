"""The models that a preset gains for a table's texts and for the form of its target.

A target's boosters take the place of the preset's own later ones, so that the run is no slower.
They were chosen on the practice tables.
"""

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
REPLACED_FIRST = ("lgbm-p11", "lgbm-p46", "lgbm-p32")
# On n-grams these would be penalized too much, or would be slow.
NOT_FOR_TEXT = ("logistic", "logistic-0.1", "logistic-0.01", "logistic-p4", "ridge", "ridge-10.0")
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


def with_variants(names: list[str], problem: Problem, most: int = 4, replaces: bool = True) -> list[str]:
    """Return a preset's models, with up to `most` more for each thing that is particular to the table."""
    task = task_named(problem.task)
    if problem.targets > 1 or not task.can_stack:
        return names
    groups = [*(FOR_TARGET[form] for form in problem.target_forms), *[FOR_ORDER] * task.is_ordered]
    splines = "ngrams" if problem.has_text else "bsplines:4"
    added = [name.format(splines=splines) for rank in zip(*groups, strict=True) for name in rank][
        : most * len(groups)
    ]
    if replaces:
        room, boosters = (
            [name for name in REPLACED_FIRST if name in names],
            [name for name in added if "lgbm" in name],
        )
        names = [name for name in names if name not in room[: len(boosters)]]
        added = [name for name in added if name not in boosters[max(len(room), len(groups)) :]]
    if problem.has_text:
        added += (FOR_TEXT[task.learner] + FOR_TEXT_AND_TWO_CLASSES * (problem.n_classes == 2))[:most]
        # Gradient boosting grows a tree for each class, on a score for each class.
        left_out = (*NOT_FOR_TEXT, *["gbm"] * (problem.n_classes > 2))
        names = [ON_SUMMARIES.get(name, name) for name in names if name not in left_out]
    if problem.embeds_by_default:
        added += FOR_EMBEDDINGS["ordered" if task.is_ordered else task.learner][:most]
    added = [name for name in added if "lgbm" in FAMILIES or "lgbm" not in name]
    return [*added, *names] if problem.has_text else [*names[:1], *added, *names[1:]]
