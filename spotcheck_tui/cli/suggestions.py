"""What Tab offers in a shell. Each list is loaded only when it is asked for."""

from collections.abc import Callable, Iterable
from pkgutil import resolve_name

import click
from click.shell_completion import CompletionItem

Completer = Callable[[click.Context, click.Parameter, str], list[str]]

# The registry whose names each option takes.
REGISTRIES = {
    "preset": "spotcheck.catalog.presets:PRESETS",
    "models": "spotcheck.catalog.families:FAMILIES",
    "exclude": "spotcheck.catalog.families:FAMILIES",
    "views": "spotcheck.catalog.views:VIEWS",
    "cv": "spotcheck.resampling.schemes:SCHEMES",
    "task": "spotcheck.tasks.registry:CHOICES",
}


def for_option(name: str) -> Completer | None:
    if name in REGISTRIES:
        return lambda context, option, typed: _last_of_list(typed, resolve_name(REGISTRIES[name]))
    return {"metric": _metrics, "like": runs, "splits_of": runs}.get(name)


def runs(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from spotcheck.api.runs import list_runs

    return [name for name in ("last", *(run.name for run in list_runs())) if name.startswith(typed)]


def tables(context: click.Context, parameter: click.Parameter | None, typed: str) -> list[CompletionItem]:
    from spotcheck.data.samples import PREFIX, SAMPLES

    if typed.startswith(PREFIX):
        return [CompletionItem(PREFIX + name) for name in SAMPLES if (PREFIX + name).startswith(typed)]
    return [CompletionItem(typed, type="file")]


def _metrics(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    from spotcheck.tasks.registry import TASKS

    return _last_of_list(typed, {metric.name for task in TASKS.values() for metric in task.metrics})


def _last_of_list(typed: str, names: Iterable[str]) -> list[str]:
    before, comma, last = typed.rpartition(",")
    return [before + comma + name for name in sorted(names) if name.startswith(last)]
