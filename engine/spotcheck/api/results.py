"""Plotting, tuning, stacking and comparing runs from Python, through the code that the commands use."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from spotcheck.api import improve
from spotcheck.api.diff import diff_runs
from spotcheck.api.display import Result, drawing, progress_shown
from spotcheck.api.improvements import Improvements, read_improvements
from spotcheck.api.inspection import Inspection
from spotcheck.api.leaderboard import named_rows
from spotcheck.api.plot_requests import answer_with_parts, plot_request
from spotcheck.api.requests import PlotOptions, StackRequest, TuneRequest
from spotcheck.api.run import Run
from spotcheck.catalog.values import format_values
from spotcheck.errors import SpotcheckError
from spotcheck.options import check_ranges, specs_of, values_from_python

Request = TypeVar("Request")


def wait_for(run: Run, stop_on_interrupt: bool = True) -> None:
    """Wait for a run to end, showing its progress in a notebook.

    Ctrl+C stops the run if `stop_on_interrupt` is set, and is raised again with a note on how to resume.
    """
    try:
        with progress_shown() as show:
            board = run.wait(show)
    except KeyboardInterrupt as interrupt:
        if stop_on_interrupt:
            run.stop_and_wait()
        interrupt.add_note(
            f"Every finished fold is saved. To go on: spotcheck.open_run({run.reference!r}).resume()"
        )
        raise
    if board.failure:
        raise SpotcheckError(board.failure)


def plot(
    run: Run, name: str | None, models: tuple[str, ...], metric: str | None, on: str, settings: dict[str, Any]
) -> Result:
    if on not in ("folds", "holdout"):
        raise SpotcheckError(f"on is 'folds' or 'holdout', not {on!r}.")
    if isinstance(changes := settings.get("changes"), Mapping):
        settings["changes"] = [f"{key}={'' if pd.isna(value) else value}" for key, value in changes.items()]
    inspection = Inspection(run)
    request = plot_request(inspection, name, models, _request(PlotOptions, settings))
    request = replace(request, metric=metric, on_holdout=on == "holdout")
    answer = answer_with_parts(inspection, request, lambda progress: None)
    page = drawing().titled_plot_page(answer)
    return Result(
        answer.numbers, page, lambda: inspection.listing(request)[1] if answer.plot.listing else None
    )


def tune(run: Run, models: tuple[str, ...], options: dict[str, Any]) -> Result:
    if isinstance(grid := options.get("param"), Mapping):
        options["param"] = _grid_as_text(run, models := models or (improve.best_tunable_model(run),), grid)
    found = _improve(run, improve.tune(run, _request(TuneRequest, options | {"models": models})))
    trials = [{"model": each.model} | asdict(trial) for each in found.searches for trial in each.trials]
    return Result(found.to_json(), drawing().improvements_page(found), lambda: pd.DataFrame(trials))


def stack(run: Run, models: tuple[str, ...], options: dict[str, Any]) -> Result:
    asked = _request(StackRequest, options)
    found = _improve(run, improve.stack(run, models, asked.meta_model, asked.param, asked.budget))
    members = [asdict(member) for each in found.stacks for member in each.members]
    return Result(found.to_json(), drawing().improvements_page(found), lambda: pd.DataFrame(members))


def diff(first: Run, second: Run, metric: str | None) -> Result:
    found = diff_runs(first, second, metric)
    numbers = found.to_json()
    return Result(numbers, drawing().diff_page(found, None), lambda: pd.DataFrame(numbers["models"]))


def _request(kind: type[Request], keywords: Mapping[str, Any]) -> Request:
    request = kind(**values_from_python(keywords, specs_of(kind)))
    check_ranges(request)
    return request


def _grid_as_text(run: Run, models: tuple[str, ...], grid: Mapping[str, Any]) -> list[str]:
    """Return a dict of values to try as --vary takes it. A string is a range, such as "0.01..10:log"."""
    texts = {name: _values_as_text(name, values) for name, values in grid.items()}
    families = dict.fromkeys(row.family for row in named_rows(run.leaderboard(), models))
    return [f"{family}.{name}={text}" for family in families for name, text in texts.items()]


def _values_as_text(name: str, values: Any) -> str:
    if isinstance(values, str):
        return values
    listed = values if isinstance(values, Iterable) else [values]
    plain = tuple(value.item() if isinstance(value, np.generic) else value for value in listed)
    if not all(isinstance(value, int | float | str | tuple | list | None) for value in plain):
        raise SpotcheckError(
            f"{name} takes numbers, strings, None or tuples, or a range such as '0.01..10:log'. "
            "To try other values, compare an estimator for each."
        )
    return format_values(plain)


def _improve(run: Run, token: str) -> Improvements:
    wait_for(run)
    found = read_improvements(run, token)
    if found.problems and not (found.stacks or any(search.best for search in found.searches)):
        raise SpotcheckError(" ".join(found.problems))
    return found
