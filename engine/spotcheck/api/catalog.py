"""The catalog as plain facts, and the parts of it that forms offer."""

from collections.abc import Iterable, Sequence
from typing import Any

from spotcheck.catalog.families import FAMILIES, families_for, family_named, suits
from spotcheck.catalog.family import Choices, Domain, Family
from spotcheck.catalog.library import load, parameter_names
from spotcheck.catalog.params import THREADS
from spotcheck.catalog.plugins import load_plugins as load_plugins
from spotcheck.catalog.presets import PRESETS
from spotcheck.catalog.values import format_value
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
    """The names that an option takes."""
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
    return [w for w in WRAPPERS.values() if not why_unsuitable((w.name,), family, TASKS[task].learner)]


def spelt_domain(domain: Domain, log: str = ":log") -> str:
    if isinstance(domain, Choices):
        return format_values(domain.values)
    return f"{format_value(domain.low)}..{format_value(domain.high)}" + log * domain.log


def catalog_facts(task: str | None = None) -> Facts:
    tasks = _variants(task)
    usable = {family.name for task in tasks for family in families_for(task)}
    metrics = {
        (metric.name, metric.description): metric for task in tasks for metric in TASKS[task].all_metrics
    }
    return {
        "families": [_family(family, tasks) for family in FAMILIES.values() if family.name in usable],
        "wrappers": [
            {"name": wrapper.name, "description": wrapper.description, "tasks": suited}
            for wrapper in WRAPPERS.values()
            if (suited := _tasks_of(wrapper.learners, tasks))
        ],
        "views": [
            _view(view, suited) for view in VIEWS.values() if (suited := _tasks_of(view.learners, tasks))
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
                "tasks": _called(
                    t for t in tasks if key in {(m.name, m.description) for m in TASKS[t].all_metrics}
                ),
            }
            for key, metric in metrics.items()
        ],
    }


def family_details(name: str, task: str | None = None) -> Facts:
    """Loads the family's library, to list every parameter that --param takes."""
    family, tasks = family_named(name), _variants(task)
    facts = _family(family, tasks)
    learners = dict.fromkeys(TASKS[task].learner for task in tasks if suits(family, task))
    names = {name for learner in learners for name in parameter_names(load(family.estimators[learner]))}
    return facts | {
        "estimators": [path for learner in learners if isinstance(path := family.estimators[learner], str)],
        "search": {name: spelt_domain(space) for name, space in family.space.items()},
        "other_parameters": sorted(names.union(family.aliases).difference(family.parameters, THREADS)),
    }


def _variants(task: str | None) -> list[str]:
    if task is not None and task not in CHOICES:
        raise unknown_name("task", task, CHOICES)
    return [name for name, each in TASKS.items() if not task or each.called == task]


def spelt_view(view: View) -> str:
    return view.name + "".join(f"[:{argument.name}]" for argument in view.arguments[:1])


def _tasks_of(learners: Iterable[str], tasks: Sequence[str]) -> list[str]:
    return _called(task for task in tasks if not learners or TASKS[task].learner in learners)


def _called(tasks: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(TASKS[task].called for task in tasks))


def _family(family: Family, tasks: Sequence[str]) -> Facts:
    return {
        "name": family.name,
        "title": family.title,
        "group": family.group,
        "description": family.description,
        "tasks": _called(task for task in tasks if suits(family, task)),
        "view": family.view,
        "parameters": family.parameters,
        "named_by": family.named_by,
    }


def _view(view: View, tasks: list[str]) -> Facts:
    arguments = [{"name": a.name, "default": a.default, "expects": a.expects} for a in view.arguments]
    return {
        "name": view.name,
        "spelling": spelt_view(view),
        "group": view.group,
        "description": view.description,
        "tasks": tasks,
        "arguments": arguments,
    }
