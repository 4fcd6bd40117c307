"""The catalog as plain facts for JSON, and the same facts as pages."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from spotcheck.catalog.families import FAMILIES, families_for, suits
from spotcheck.catalog.family import Choices, Family, Range
from spotcheck.catalog.library import load, parameter_names
from spotcheck.catalog.params import THREADS
from spotcheck.catalog.presets import PRESETS
from spotcheck.catalog.values import format_values
from spotcheck.catalog.view import View
from spotcheck.catalog.views import VIEWS
from spotcheck.catalog.wrappers import WRAPPERS
from spotcheck.tasks.registry import TASKS
from spotcheck_tui.render.styles import ACCENT, HEADING, MUTED, STRONG
from spotcheck_tui.render.text import plain

Facts = dict[str, Any]
NAME_WIDTH = 20


def view_spelling(view: View) -> str:
    return view.name + "".join(f"[:{argument.name}]" for argument in view.arguments[:1])


def catalog_facts(tasks: Sequence[str]) -> Facts:
    usable = {family.name for task in tasks for family in families_for(task)}
    metrics = {(metric.name, metric.description): metric for task in tasks for metric in TASKS[task].metrics}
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
                    t for t in tasks if key in {(m.name, m.description) for m in TASKS[t].metrics}
                ),
            }
            for key, metric in metrics.items()
        ],
    }


def family_details(family: Family, tasks: Sequence[str]) -> Facts:
    """Loads the family's library, to list every parameter that --param takes."""
    facts = _family(family, tasks)
    learners = dict.fromkeys(TASKS[task].learner for task in tasks if suits(family, task))
    names = {name for learner in learners for name in parameter_names(load(family.estimators[learner]))}
    return facts | {
        "estimators": [path for learner in learners if isinstance(path := family.estimators[learner], str)],
        "search": {name: _space(space) for name, space in family.space.items()},
        "other_parameters": sorted(names.union(family.aliases).difference(family.parameters, THREADS)),
    }


def catalog_page(facts: Facts) -> RenderableType:
    every = {task for family in facts["families"] for task in family["tasks"]}
    sections: dict[str, list[tuple[str, Text]]] = {}

    def add(title: str, name: str, item: Facts) -> None:
        note = f" ({', '.join(item['tasks'])})" if set(item.get("tasks", every)) != every else ""
        sections.setdefault(title, []).append(
            (name, Text.assemble(plain(item["description"]), (note, MUTED)))
        )

    for item in facts["presets"]:
        add("Presets: --preset", item["name"], item)
    for item in facts["families"]:
        add(f"{item['group']}: --models", item["name"], item)
    for item in facts["wrappers"]:
        add("Wrappers: --models 'bag(knn-5)'", f"{item['name']}(MODEL)", item)
    for item in facts["views"]:
        add(f"Views, {item['group'].lower()}: --views", view_spelling(VIEWS[item["name"]]), item)
    for item in facts["metrics"]:
        add("Metrics: --metric", item["name"], item)
    parts = (
        part
        for title, rows in sections.items()
        for part in (Text(plain(title), HEADING), _grid(rows), Text())
    )
    return Group(*parts, Text("`spotcheck models FAMILY` lists a family's parameters.", MUTED))


def family_page(facts: Facts) -> RenderableType:
    about = {
        "tasks": ", ".join(facts["tasks"]),
        "estimators": ", ".join(facts["estimators"]),
        "usual view": facts["view"],
        "one model": "-".join([facts["name"], *map(str.upper, facts["named_by"])])
        if facts["named_by"]
        else "",
    }
    parameters = []
    for name in facts["parameters"] | facts["search"]:
        tuned = f"  tuned over {facts['search'][name]}" if name in facts["search"] else ""
        values = format_values(facts["parameters"].get(name, ()))
        parameters.append((name, Text.assemble(plain(values), (tuned if values else tuned.lstrip(), MUTED))))
    if facts["other_parameters"]:
        parameters.append(("others", Text(", ".join(facts["other_parameters"]), MUTED)))
    return Group(
        Text.assemble((plain(facts["name"]), STRONG), ": ", plain(facts["description"])),
        _grid((name, Text(plain(fact))) for name, fact in about.items() if fact),
        Text(),
        Text(f"Parameters: --param {plain(facts['name'])}.NAME=VALUES", HEADING),
        _grid(parameters),
    )


def _grid(rows: Iterable[tuple[str, Text]]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(min_width=NAME_WIDTH, style=ACCENT, no_wrap=True)
    table.add_column(overflow="fold")
    for name, words in rows:
        table.add_row(Text(f"  {plain(name)}"), words)
    return table


def _tasks_of(learners: Iterable[str], tasks: Sequence[str]) -> list[str]:
    return _called(task for task in tasks if not learners or TASKS[task].learner in learners)


def _called(tasks: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(TASKS[task].called for task in tasks))


def _family(family: Family, tasks: Sequence[str]) -> Facts:
    return {
        "name": family.name,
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
        "group": view.group,
        "description": view.description,
        "tasks": tasks,
        "arguments": arguments,
    }


def _space(space: Range | Choices) -> str:
    if isinstance(space, Choices):
        return format_values(space.values)
    return f"{space.low:g}..{space.high:g}" + ":log" * space.log
