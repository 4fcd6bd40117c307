"""Gathering the numbers for a report, and writing a leaderboard as CSV or JSON."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from spotcheck.analysis.errors import default_group_columns
from spotcheck.analysis.plot_data import Numbers, PlotRequest
from spotcheck.analysis.plots import PLOTS, Plot, plot_named
from spotcheck.api.as_json import board_json
from spotcheck.api.inspection import FitsNeeded, Inspection, PlotResult
from spotcheck.api.leaderboard import named_rows
from spotcheck.api.monitor import Monitor
from spotcheck.api.plot_inputs import MAX_MODELS
from spotcheck.api.run import Run
from spotcheck.data.write import new_file, write_table
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Interval, Leaderboard, Progress, Row
from spotcheck.store.specs import ValidationSpec

# The plots of a report. None of them lists a row.
MAIN_PLOTS = (
    "summary",
    "horizon",
    "targets",
    "stability",
    "roc",
    "precision-recall",
    "calibration",
    "confusion",
    "residuals",
)
FURTHER_PLOTS = ("learning", "validation", "selection")  # only if their fits have been made
SIDE_BY_SIDE_PLOTS = ("difference", "roc", "importance")
REDACTED_REASON = "it raised an error, which `spotcheck show` quotes"
MAX_GROUP_COLUMNS, MAX_WEAK_GROUPS = 10, 6


@dataclass(frozen=True, eq=False)
class ModelReport:
    """The part of a report that describes one model."""

    row: Row
    plots: dict[str, PlotResult]
    weak_groups: list[Numbers] | None  # the worst first; None where none were looked for
    further: list[PlotResult]
    why_no_fits: str
    expected: Interval | None


@dataclass(frozen=True, eq=False)
class Report:
    """The plots of a report: those of each model, and those that compare the models."""

    models: list[ModelReport]
    side_by_side: list[PlotResult]


def gather_report(
    run: Run,
    board: Leaderboard,
    models: Sequence[str],
    may_fit: bool,
    watch: Monitor,
    series: str | None = None,
) -> Report:
    """Compute a report on these models, or on the winner. It never uses the test set.

    If `may_fit` is set, it makes the fits that the task's `report_fits` need.
    """
    if series:
        plot_named("future", run.plan)  # it refuses a run that is no forecast
    inspection, rows = Inspection(run), named_rows(board, models) if models or board.winner else []
    reports = [_model_report(inspection, board, row, may_fit, watch, series) for row in rows]
    names = tuple(row.name for row in rows)[: MAX_MODELS["several"]]
    return Report(
        reports, _available_plots(inspection, board, SIDE_BY_SIDE_PLOTS, names) if len(names) > 1 else []
    )


def _model_report(
    inspection: Inspection, board: Leaderboard, row: Row, may_fit: bool, watch: Monitor, series: str | None
) -> ModelReport:
    def on_progress(progress: Progress) -> None:
        counts = f": {progress.done:,} of {progress.total:,} fits" if progress.done < progress.total else ""
        watch.begin(f"Measuring what drives {row.title}{counts}")

    request, why_no_fits = PlotRequest(models=(row.name,), metric=board.metric), ""
    # A baseline that wins is the one to forecast, so its next steps are drawn.
    fitted_models = (board.predictor.name,) if board.predictor and row is board.winner else request.models
    results = _available_plots(inspection, board, MAIN_PLOTS, request.models)
    answer = partial(inspection.answer_with_fits, on_progress=on_progress) if may_fit else inspection.answer
    try:
        for name in board.task.report_fits:
            results.append(answer(replace(request, plot=name, models=fitted_models, series=series)))
    except FitsNeeded:
        why_no_fits = "It needs new fits, which were not asked for."
    except SpotcheckError as error:
        if series:
            raise
        why_no_fits = "It needs new fits, which failed."
        watch.begin(f"The report does without new fits. {error}")
    plots = {each.plot.name: _without_words(each) for each in results}
    further_names = ("threshold", *FURTHER_PLOTS) if plots["summary"].numbers["threshold"] else FURTHER_PLOTS
    further = _available_plots(inspection, board, further_names, request.models)
    run, has_expected = inspection.run, row.rank and board.expected
    expected = run.expected_of(run.all_entries()[row.name], board, board.ranked_by) if has_expected else None
    return ModelReport(row, plots, _weak_groups(inspection, request, plots), further, why_no_fits, expected)


def _without_words(result: PlotResult) -> PlotResult:
    """Leave out the effects of a text's words, since some may be people's names."""
    numbers = dict(result.numbers)
    if "effects" in numbers:
        numbers["effects"] = [each for each in numbers["effects"] if each["kind"] != "text"]
    return replace(result, numbers=numbers, parts={k: _without_words(v) for k, v in result.parts.items()})


def _weak_groups(
    inspection: Inspection, request: PlotRequest, plots: dict[str, PlotResult]
) -> list[Numbers] | None:
    """Return the groups of rows with the most excess error, at most one for each important column."""
    if not plots.keys() & {"confusion", "residuals"}:
        return None
    columns = default_group_columns(inspection.run.plan)
    if "importance" in plots:
        by_importance = [each["column"] for each in plots["importance"].numbers["columns"]]
        columns = [name for name in by_importance if name in columns]

    def excess(group: Numbers) -> float:
        return float((group["error"] - group["error_elsewhere"]) * group["rows"] ** 0.5)

    weakest = []
    for name in columns[:MAX_GROUP_COLUMNS]:
        groups = inspection.answer(replace(request, plot="groups", by=name)).numbers["groups"]
        weakest += sorted((group | {"column": name} for group in groups if group["is_weak"]), key=excess)[-1:]
    return sorted(weakest, key=excess, reverse=True)[:MAX_WEAK_GROUPS]


def write_csv(board: Leaderboard, path: str | Path, overwrite: bool) -> None:
    write_table(_board_table(_redacted(board)), path, overwrite, private=False)


def _board_table(board: Leaderboard) -> pd.DataFrame:
    labels = ("rank", "name", "family", "view", "status", "tied")
    measures = ("mean", "std", "fit_seconds", "predict_seconds")
    return pd.DataFrame(
        {name: getattr(row, name) for name in (*labels, *measures)}
        | {"tied": "yes" if row.tied else "no", "params": json.dumps(row.params), "reason": row.reason}
        | {name: row.means.get(name) for name in (board.metric, *board.metrics)}
        | {"standing": row.standing}
        | {f"fold_{number}": score for number, score in enumerate(row.scores, 1)}
        | {"title": row.title, "description": row.description}
        for row in board.rows
    )


def write_json(board: Leaderboard, path: str | Path, overwrite: bool) -> None:
    text = json.dumps(board_json(_redacted(board)), allow_nan=False, indent=2, default=str)
    write_text(text + "\n", path, overwrite)


def _redacted(board: Leaderboard) -> Leaderboard:
    """Remove the texts that may quote the user's data: data warnings' details and libraries' messages."""
    rows = tuple(
        replace(row, reason=REDACTED_REASON if row.error else row.reason, error=None, warnings=())
        for row in board.rows
    )
    findings = tuple(replace(finding, seen=f"{finding.headline}.") for finding in board.findings)
    return replace(board, rows=rows, findings=findings)


def write_text(text: str, path: str | Path, overwrite: bool) -> None:
    with new_file(path, overwrite) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _available_plots(
    inspection: Inspection, board: Leaderboard, plots: Sequence[str], names: tuple[str, ...]
) -> list[PlotResult]:
    results = []
    for plot in map(PLOTS.__getitem__, plots):
        for param in _varied_params(inspection, plot, names):
            request = PlotRequest(plot.name, names, metric=board.metric, param=param)
            with suppress(SpotcheckError):  # this model lacks the output, or the fits were never asked for
                results.append(inspection.answer(request))
    return results


def _varied_params(inspection: Inspection, plot: Plot, names: tuple[str, ...]) -> list[str | None]:
    """Return each `NAME=VALUES` that a validation curve was fitted for, or [None] for other plots."""
    if "param" not in plot.settings:
        return [None]
    from spotcheck.catalog.values import format_values

    specs = (step.spec for step in inspection.run.steps())
    curves = (spec for spec in specs if isinstance(spec, ValidationSpec) and spec.model == names[0])
    return list(dict.fromkeys(f"{spec.param}={format_values(spec.values)}" for spec in curves))
