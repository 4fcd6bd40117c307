"""The catalog of models, preprocessing and metrics as plain data, for listings and forms."""

from collections.abc import Iterable, Sequence
from typing import Any

from spotcheck.catalog.families import FAMILIES, families_for, family_named, suits
from spotcheck.catalog.family import Family
from spotcheck.catalog.library import load, parameter_names
from spotcheck.catalog.params import THREADS
from spotcheck.catalog.plugins import load_plugins as load_plugins
from spotcheck.catalog.presets import PRESETS
from spotcheck.catalog.space import format_domain as format_domain
from spotcheck.catalog.values import format_values as format_values
from spotcheck.catalog.view import View
from spotcheck.catalog.views import VIEWS
from spotcheck.catalog.wrappers import WRAPPERS, Wrapper, why_unsuitable
from spotcheck.errors import unknown_name
from spotcheck.resampling.schemes import NONE as NONE
from spotcheck.resampling.schemes import SCHEMES
from spotcheck.resampling.schemes import named_column as named_column
from spotcheck.tasks.registry import CHOICES, TASKS

Facts = dict[str, Any]


def names_for(option: str) -> Iterable[str]:
    """Return the names that an option accepts as values."""
    metrics = {metric.name for task in TASKS for metric in TASKS[task].all_metrics}
    known: dict[str, Iterable[str]] = {
        "preset": PRESETS,
        "views": VIEWS,
        "cv": SCHEMES,
        "task": CHOICES,
        "metric": metrics,
    }
    return known.get(option, FAMILIES)


def wrappers_for(family: Family, task: str) -> list[Wrapper]:
    """Return the wrappers that can be put around a family's models for this task."""
    return [w for w in WRAPPERS.values() if not why_unsuitable((w.name,), family, task)]


def catalog_facts(task: str | None = None) -> Facts:
    """Return the families, wrappers, preprocessing, presets and metrics of one task, or of all."""
    tasks = _task_variants(task)
    usable = {family.name for task in tasks for family in families_for(task)}
    metrics = {
        (metric.name, metric.description): metric for task in tasks for metric in TASKS[task].all_metrics
    }
    return {
        "families": [_family_facts(family, tasks) for family in FAMILIES.values() if family.name in usable],
        "wrappers": [
            {"name": wrapper.name, "description": wrapper.description, "tasks": supported}
            for wrapper in WRAPPERS.values()
            if (supported := _supported_tasks(wrapper.learners, tasks))
        ],
        "views": [
            _view_facts(view, supported)
            for view in VIEWS.values()
            if (supported := _supported_tasks(view.learners, tasks))
        ],
        "presets": [
            {"name": preset.name, "description": preset.description}
            for preset in PRESETS.values()
            if any(map(preset.suits, tasks))
        ],
        "metrics": [
            {
                "name": metric.name,
                "description": metric.description,
                "greater_is_better": metric.greater_is_better,
                "tasks": _public_names(
                    t for t in tasks if key in {(m.name, m.description) for m in TASKS[t].all_metrics}
                ),
            }
            for key, metric in metrics.items()
        ],
    }


def family_details(name: str, task: str | None = None) -> Facts:
    """Describe a family in full. This imports its library, to list every parameter that --param accepts."""
    family, tasks = family_named(name), _task_variants(task)
    facts = _family_facts(family, tasks)
    learners = dict.fromkeys(family.learner_for(task) for task in tasks if suits(family, task))
    names = {name for learner in learners for name in parameter_names(load(family.estimators[learner]))}
    return facts | {
        "estimators": [path for learner in learners if isinstance(path := family.estimators[learner], str)],
        "search": {name: format_domain(space) for name, space in family.space.items()},
        "other_parameters": sorted(names.union(family.aliases).difference(family.parameters, THREADS)),
    }


def _task_variants(task: str | None) -> list[str]:
    if task is not None and task not in CHOICES:
        raise unknown_name("task", task, CHOICES)
    return [name for name, each in TASKS.items() if not task or each.public_name == task]


def view_usage(view: View) -> str:
    """Format a preprocessing step as it is typed, with its first argument, such as `pca[:components]`."""
    return view.name + "".join(f"[:{argument.name}]" for argument in view.arguments[:1])


def _supported_tasks(learners: Iterable[str], tasks: Sequence[str]) -> list[str]:
    return _public_names(task for task in tasks if not learners or TASKS[task].learner in learners)


def _public_names(tasks: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(TASKS[task].public_name for task in tasks))


def _family_facts(family: Family, tasks: Sequence[str]) -> Facts:
    return {
        "name": family.name,
        "title": family.title,
        "group": family.group,
        "description": family.description,
        "tasks": _public_names(t for t in tasks if suits(family, t) and not TASKS[t].is_ordered),
        "view": family.view,
        "parameters": family.parameters,
        "named_by": family.named_by,
    }


def _view_facts(view: View, tasks: list[str]) -> Facts:
    arguments = [{"name": a.name, "default": a.default, "expects": a.expects} for a in view.arguments]
    return {
        "name": view.name,
        "spelling": view_usage(view),
        "group": view.group,
        "description": view.description,
        "tasks": tasks,
        "arguments": arguments,
    }
