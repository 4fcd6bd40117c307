"""Conversion of a leaderboard, data warnings and parsing changes to the objects that `--json` prints."""

from dataclasses import asdict
from typing import Any

from spotcheck.data.finding import Finding
from spotcheck.planning.timeline import describe_steps
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.runtime.features.timeline import Timeline
from spotcheck.runtime.parsing.changes import Change
from spotcheck.tasks.registry import TASKS


def board_json(board: Leaderboard) -> dict[str, Any]:
    """Return a leaderboard as the JSON object that `--json` prints."""
    plan = board.plan
    splits = {key: getattr(plan.scheme, key) for key in ("kind", "folds", "repeats", "pooled", "description")}
    return {
        "run": board.path,
        "name": board.name,
        "state": board.state,
        "task": plan.task_public_name,
        "task_reason": plan.task_reason,
        "target": list(plan.targets),
        "positive": plan.positive,
        "order": list(plan.order) or None,
        "rows": plan.rows,
        "features": list(plan.schema.features),
        "weight": plan.weight,
        "exposure": plan.exposure,
        "monotone": plan.monotone,
        "costs": plan.costs and dict(zip(("false_alarm", "miss"), plan.costs, strict=True)),
        "metric": board.metric,
        "by_target_metric": next((metric.name for metric in TASKS[plan.task].by_target), None),
        "greater_is_better": board.greater_is_better,
        "splits": splits | {"question": plan.scheme.question or None},
        "horizon": plan.horizon or None,
        "timeline": plan.timeline and _timeline_json(plan.timeline, plan.series),
        "findings": [finding_json(finding) for finding in board.findings],
        "notes": [note.text for note in board.notes],
        "failure": board.failure,
        "winner": board.winner and board.winner.name,
        "best_single_model": board.best_single_model and board.best_single_model.name,
        "expected": board.expected and asdict(board.expected),
        "expected_of_baseline": board.expected_of_baseline and asdict(board.expected_of_baseline),
        "baseline_wins": board.winning_baseline is not None,
        "threshold": board.threshold and asdict(board.threshold),
        "holdout": board.holdout and asdict(board.holdout),
        "without_suspects": board.without_suspects and asdict(board.without_suspects),
        "worth": [asdict(each) for each in board.worth],
        "models": [_row_json(row) for row in board.rows],
    }


def _timeline_json(timeline: Timeline, series: int) -> dict[str, Any]:
    step, seasons = describe_steps(timeline.step, 1), dict(timeline.seasons)
    return {
        "time": timeline.time,
        "step": step,
        "seasons": seasons,
        "series": list(timeline.series),
        "series_count": series,
    }


def finding_json(finding: Finding) -> dict[str, Any]:
    parts = {"seen": finding.seen, "done": finding.done, "undo": finding.undo or None}
    return {"code": finding.code, "columns": list(finding.columns), "message": finding.message} | parts


def change_json(change: Change) -> dict[str, Any]:
    return {
        "kind": change.kind,
        "column": change.column or None,
        "written": change.written,
        "read_as": change.read_as or None,
        "count": change.total,
        "rows" if change.column else "lines": list(change.rows),
    }


def _row_json(row: Row) -> dict[str, Any]:
    return {
        "name": row.name,
        "title": row.title,
        "description": row.description,
        "family": row.family,
        "view": row.view,
        "params": row.params,
        "status": row.status,
        "reason": row.reason,
        "rank": row.rank,
        "mean": row.mean,
        "std": row.std,
        "scores": list(row.scores),
        "standing": row.standing,
        "tied": row.tied,
        "fastest": row.fastest,
        "origin": row.origin or None,
        "metrics": row.means,
        "by_target": row.by_target or None,
        "fit_seconds": row.fit_seconds,
        "predict_seconds": row.predict_seconds,
        "warnings": list(row.warnings),
        "error": row.error,
    }
