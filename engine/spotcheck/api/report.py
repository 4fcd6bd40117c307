"""The numbers that go into a report."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from spotcheck.analysis.errors import usual_group_columns
from spotcheck.analysis.plot_data import Numbers, PlotRequest
from spotcheck.analysis.plots import PLOTS, Plot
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

# A report draws on these. None has a point or a line for a single row.
MAIN = (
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
FURTHER = ("learning", "validation", "selection")  # only if their fits have been made
SIDE_BY_SIDE = ("difference", "roc", "importance")
FAILED = "it raised an error, which `spotcheck show` quotes"
MAX_GROUP_COLUMNS, MAX_WEAK_GROUPS = 10, 6


@dataclass(frozen=True, eq=False)
class ModelReport:
    row: Row
    plots: dict[str, PlotResult]
    weak_groups: list[Numbers] | None  # the worst first; None where none were looked for
    further: list[PlotResult]
    why_no_fits: str
    expected: Interval | None


@dataclass(frozen=True, eq=False)
class Report:
    models: list[ModelReport]
    side_by_side: list[PlotResult]


def gather_report(
    run: Run, board: Leaderboard, models: Sequence[str], may_fit: bool, watch: Monitor
) -> Report:
    """It makes the fits that importance and effects need, and never looks at the holdout."""
    inspection, rows = Inspection(run), named_rows(board, models) if models or board.winner else []
    reports = [_on_model(inspection, board, row, may_fit, watch) for row in rows]
    names = tuple(row.name for row in rows)[: MAX_MODELS["several"]]
    return Report(reports, _answers(inspection, board, SIDE_BY_SIDE, names) if len(names) > 1 else [])


def _on_model(
    inspection: Inspection, board: Leaderboard, row: Row, may_fit: bool, watch: Monitor
) -> ModelReport:
    def tell(progress: Progress) -> None:
        counts = f": {progress.done:,} of {progress.total:,} fits" * (progress.done < progress.total)
        watch.begin(f"Measuring what drives {row.title}{counts}")

    question, why_no_fits = PlotRequest(models=(row.name,), metric=board.metric), ""
    fitted = board.task.report_fits
    try:
        for name in fitted:
            asked = replace(question, plot=name)
            inspection.answer_with_fits(asked, tell) if may_fit else inspection.answer(asked)
    except SpotcheckError as error:
        why_no_fits = "It needs new fits" + (
            ", which were not asked for." if isinstance(error, FitsNeeded) else ", which failed."
        )
        if not isinstance(error, FitsNeeded):
            watch.begin(f"The report does without new fits. {error}")
    plots = {each.plot.name: each for each in _answers(inspection, board, (*MAIN, *fitted), question.models)}
    has_threshold = bool(plots["summary"].numbers["threshold"])
    further = _answers(inspection, board, ["threshold"] * has_threshold + list(FURTHER), question.models)
    run, has_expected = inspection.run, row.rank and board.expected
    expected = run.expected_of(run.all_entries()[row.name], board, board.ranked_by) if has_expected else None
    return ModelReport(row, plots, _weak_groups(inspection, question, plots), further, why_no_fits, expected)


def _weak_groups(
    inspection: Inspection, question: PlotRequest, plots: dict[str, PlotResult]
) -> list[Numbers] | None:
    """By the most important columns, with one group for each."""
    if not plots.keys() & {"confusion", "residuals"}:
        return None
    columns = usual_group_columns(inspection.run.plan)
    if "importance" in plots:
        columns = [
            each["column"] for each in plots["importance"].numbers["columns"] if each["column"] in columns
        ]

    def excess(group: Numbers) -> float:
        return float((group["error"] - group["error_elsewhere"]) * group["rows"] ** 0.5)

    weakest = []
    for name in columns[:MAX_GROUP_COLUMNS]:
        groups = inspection.answer(replace(question, plot="groups", by=name)).numbers["groups"]
        weakest += sorted((group | {"column": name} for group in groups if group["is_weak"]), key=excess)[-1:]
    return sorted(weakest, key=excess, reverse=True)[:MAX_WEAK_GROUPS]


def write_csv(board: Leaderboard, path: str | Path, overwrite: bool) -> None:
    write_table(_board_table(_without_cells(board)), path, overwrite, private=False)


def _board_table(board: Leaderboard) -> pd.DataFrame:
    facts = (
        "rank",
        "name",
        "family",
        "view",
        "status",
        "tied",
        "mean",
        "std",
        "fit_seconds",
        "predict_seconds",
    )
    return pd.DataFrame(
        {name: getattr(row, name) for name in facts}
        | {"tied": "yes" if row.tied else "no", "params": json.dumps(row.params), "reason": row.reason}
        | {name: row.means.get(name) for name in (board.metric, *board.metrics)}
        | {"standing": row.standing}
        | {f"fold_{number}": score for number, score in enumerate(row.scores, 1)}
        | {"title": row.title, "description": row.description}
        for row in board.rows
    )


def write_json(board: Leaderboard, path: str | Path, overwrite: bool) -> None:
    text = json.dumps(board_json(_without_cells(board)), allow_nan=False, indent=2, default=str)
    write_text(text + "\n", path, overwrite)


def _without_cells(board: Leaderboard) -> Leaderboard:
    """What a check saw may quote a cell, and so may anything that a library said of a model."""
    rows = tuple(
        replace(row, reason=FAILED if row.error else row.reason, error=None, warnings=())
        for row in board.rows
    )
    findings = tuple(replace(finding, seen=f"{finding.headline}.") for finding in board.findings)
    return replace(board, rows=rows, findings=findings)


def write_text(text: str, path: str | Path, overwrite: bool) -> None:
    with new_file(path, overwrite) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _answers(
    inspection: Inspection, board: Leaderboard, plots: Sequence[str], names: tuple[str, ...]
) -> list[PlotResult]:
    answers = []
    for plot in map(PLOTS.__getitem__, plots):
        for param in _varied(inspection, plot, names):
            with suppress(SpotcheckError):  # this model lacks the output, or the fits were never asked for
                answers.append(
                    inspection.answer(PlotRequest(plot.name, names, metric=board.metric, param=param))
                )
    return answers


def _varied(inspection: Inspection, plot: Plot, names: tuple[str, ...]) -> list[str | None]:
    """Each parameter and values that a curve was fitted for."""
    if "param" not in plot.settings:
        return [None]
    from spotcheck.catalog.values import format_values

    specs = (step.spec for step in inspection.run.steps())
    own = (spec for spec in specs if isinstance(spec, ValidationSpec) and spec.model == names[0])
    return list(dict.fromkeys(f"{spec.param}={format_values(spec.values)}" for spec in own))
