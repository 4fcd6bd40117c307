"""Every family by name. Adding one is one entry in a module of `groups`, or in FAMILIES."""

from spotcheck.catalog.family import Family
from spotcheck.catalog.groups import baselines, boosting, kernels, linear, sparse, statistical, trees
from spotcheck.catalog.recipe import BASELINES
from spotcheck.catalog.shape import learner_of
from spotcheck.errors import SpotcheckError, unknown_name

FAMILIES: dict[str, Family] = {
    family.name: family
    for group in (baselines, linear, sparse, kernels, statistical, trees, boosting)
    for family in group.FAMILIES
}


def families_for(task: str) -> list[Family]:
    """The families that a user can choose for this task. Baselines come unasked."""
    learner = learner_of(task)
    return [item for item in FAMILIES.values() if learner in item.estimators and item.name not in BASELINES]


def family_named(name: str, task: str | None = None) -> Family:
    if name in boosting.ABSENT and name not in FAMILIES:
        raise SpotcheckError(
            f"{name} needs the package {boosting.ABSENT[name]}. Install it beside spotcheck."
        )
    if name not in FAMILIES:
        raise unknown_name("model", name, [item.name for item in families_for(task)] if task else FAMILIES)
    if task and learner_of(task) not in FAMILIES[name].estimators:
        kinds = " or ".join(FAMILIES[name].estimators)
        raise SpotcheckError(
            f"{name} is a {kinds}, and this task is {task}. Choose another model, or set --task."
        )
    return FAMILIES[name]
