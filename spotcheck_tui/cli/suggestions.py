"""What Tab offers in a shell. Each list is loaded only when it is asked for."""

from collections.abc import Callable

import click
from click.shell_completion import CompletionItem

Completer = Callable[[click.Context, click.Parameter, str], list[str]]

TAKE_NAMES = ("preset", "models", "exclude", "views", "cv", "task", "metric")


def for_option(name: str) -> Completer | None:
    return _names if name in TAKE_NAMES else runs if name in ("like", "splits_of") else None


def runs(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from spotcheck.api.runs import list_runs

    return [name for name in ("last", *(run.name for run in list_runs())) if name.startswith(typed)]


def tables(context: click.Context, parameter: click.Parameter | None, typed: str) -> list[CompletionItem]:
    from spotcheck.api.sources import SAMPLE_PREFIX, SAMPLES

    if typed.startswith(SAMPLE_PREFIX):
        names = (SAMPLE_PREFIX + name for name in SAMPLES)
        return [CompletionItem(name) for name in names if name.startswith(typed)]
    return [CompletionItem(typed, type="file")]


def _names(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    """For the last of a list."""
    from spotcheck.api.catalog import names_for

    before, comma, last = typed.rpartition(",")
    return [before + comma + name for name in sorted(names_for(str(option.name))) if name.startswith(last)]
