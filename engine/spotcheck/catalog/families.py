"""The registry of model families. To add a family, add one entry to a module of `groups`."""

from spotcheck.catalog.family import GIVEN_FAMILY, Family, task_named
from spotcheck.catalog.groups import (
    baselines,
    boosting,
    clusterers,
    detectors,
    forecasters,
    kernels,
    linear,
    multitask,
    sparse,
    statistical,
    trees,
    unlabelled,
)
from spotcheck.catalog.recipe import BASELINES
from spotcheck.errors import SpotcheckError, unknown_name

FAMILIES: dict[str, Family] = {
    family.name: family
    for group in (
        baselines,
        forecasters,
        linear,
        sparse,
        kernels,
        statistical,
        trees,
        boosting,
        multitask,
        unlabelled,
        detectors,
        clusterers,
    )
    for family in group.FAMILIES
}


def families_for(task: str) -> list[Family]:
    """Return the families that a user can choose for a task. Baselines are always run, so are left out."""
    listed = (item for item in FAMILIES.values() if item.name not in BASELINES and not item.given_name)
    return [item for item in listed if suits(item, task)]


def suits(family: Family, task: str) -> bool:
    """Return whether a family supports a task."""
    return family.learner_for(task) in family.estimators and (
        not family.tasks or task in family.tasks or task_named(task).public_name in family.tasks
    )


def family_named(name: str, task: str | None = None) -> Family:
    """Return the family of this name. Raise if it is unknown, not installed or not for the task."""
    if name in boosting.ABSENT and name not in FAMILIES:
        raise SpotcheckError(
            f"{name} needs the package {boosting.ABSENT[name]}. Install it beside spotcheck."
        )
    if name not in FAMILIES and (given := GIVEN_FAMILY.fullmatch(name)):
        raise SpotcheckError(
            f"{given[1]} is an estimator from Python, and a run file never loads code. "
            "To fit it again, give it again there: spotcheck.open_run(RUN, models=...)."
        )
    if name not in FAMILIES:
        raise unknown_name("model", name, [item.name for item in families_for(task)] if task else FAMILIES)
    if task and not suits(FAMILIES[name], task):
        family = FAMILIES[name]
        if family.reads:
            raise SpotcheckError(f"{name} is a forecasting method, so it needs --horizon.")
        kinds = " ".join([*family.tasks, " or ".join(family.estimators)])
        called = task_named(task).public_name
        raise SpotcheckError(
            f"{family.given_name or name} is a {kinds}, and this task is {called}. "
            "Choose another model, or set --task."
        )
    return FAMILIES[name]
