"""Candidates become the board's rows: ordered, ranked and marked as tied."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from spotcheck.planning.plan import Plan
from spotcheck.ranking.board import Row
from spotcheck.ranking.standing import needs_draws
from spotcheck.ranking.ties import SURE, Chances, chances_by_draws, chances_by_folds, paired_differences
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.task import OF_TARGET

UNRANKED_ORDER = ("done", "running", "waiting", "dropped", "timeout", "failed", "skipped")


def best_first(entries: Iterable[Entry], metric: Metric) -> list[Entry]:
    """Those that are done and have a score. Equal scores keep the order in which they were added."""
    scored = [(entry.standing.mean(metric.name), entry) for entry in entries if entry.status == "done"]
    keyed = [
        (float(f"{-metric.sign * mean:.12g}"), entry.id, entry) for mean, entry in scored if mean is not None
    ]
    return [entry for *_, entry in sorted(keyed)]


def find_leader(entries: Iterable[Entry], metric: Metric) -> Entry | None:
    models = (entry for entry in entries if entry.place == "board" and not entry.is_baseline)
    return next(iter(best_first(models, metric)), None)


def find_winner(entries: Collection[Entry], metric: Metric, plan: Plan) -> Entry | None:
    """The top model, or a tied one that wins ties. That holds only under the metric it was made for."""
    leader = find_leader(entries, metric)
    favourite = find_leader((entry for entry in entries if entry.wins_ties), metric)
    if leader and favourite and metric.name == plan.metric and _is_tied(favourite, leader, metric, plan):
        return favourite
    return leader


def _is_tied(entry: Entry, leader: Entry, metric: Metric, plan: Plan) -> bool:
    return chances(entry, leader, metric, plan).worse < SURE


def chances(first: Entry, second: Entry, metric: Metric, plan: Plan) -> Chances:
    means = [metric.sign * (entry.standing.mean(metric.name) or 0.0) for entry in (first, second)]
    negligible = metric.negligible(max(means))
    differences = paired_differences(_spread(first, metric, plan), _spread(second, metric, plan), metric.sign)
    if needs_draws(plan):
        return chances_by_draws(differences, negligible)
    return chances_by_folds(differences, plan.scheme.test_over_train, negligible)


def rank_rows(entries: Iterable[Entry], metric: Metric, plan: Plan, is_live: bool) -> tuple[Row, ...]:
    shown = [entry for entry in entries if entry.place == "board"]
    ranked, leader = best_first(shown, metric), find_leader(shown, metric)
    contenders = ranked if TASKS[plan.task].predicts else []
    tied = {entry for entry in contenders if leader and _is_tied(entry, leader, metric, plan)}
    fastest = min(
        (entry for entry in ranked if entry in tied and not entry.is_baseline), key=_seconds, default=None
    )
    rows = [
        _row(entry, metric, plan, rank, entry in tied, entry is fastest)
        for rank, entry in enumerate(ranked, 1)
    ]
    if (winner := find_winner(shown, metric, plan)) is not leader:
        rows = [replace(row, won_tie=entry is winner) for row, entry in zip(rows, ranked, strict=True)]
    have_rank = set(ranked)
    rest = [_row(entry, metric, plan) for entry in shown if entry not in have_rank]
    if not is_live:
        rest = [replace(row, status="waiting") if row.status == "running" else row for row in rest]
    return (*rows, *sorted(rest, key=lambda row: UNRANKED_ORDER.index(row.status)))


def _seconds(entry: Entry) -> float:
    return (entry.standing.fit_seconds or 0.0) + (entry.standing.predict_seconds or 0.0)


def _spread(entry: Entry, metric: Metric, plan: Plan) -> list[float | None]:
    return (entry.standing.draws if needs_draws(plan) else entry.standing.scores).get(metric.name, [])


def _row(
    entry: Entry,
    metric: Metric,
    plan: Plan,
    rank: int | None = None,
    tied: bool = False,
    fastest: bool = False,
) -> Row:
    standing, is_done = entry.standing, entry.status == "done"
    spread = tuple(score for score in _spread(entry, metric, plan) if score is not None) if is_done else ()
    has_scores = is_done or entry.status == "dropped"
    means = {name: standing.mean(name) for name in standing.pooled or standing.scores} if is_done else {}
    return Row(
        name=entry.name,
        family=entry.recipe.family,
        view=entry.recipe.view,
        params=entry.recipe.params,
        status=entry.status,
        reason=f"no {metric.name}: {metric.lacking}" if is_done and rank is None else entry.reason,
        error=entry.error,
        rank=rank,
        mean=standing.mean(metric.name) if is_done else None,
        std=float(np.std(spread)) if spread else None,
        scores=tuple(standing.scores.get(metric.name, ())) if has_scores else (),
        spread=spread,
        means={name: mean for name, mean in means.items() if not name.startswith(OF_TARGET)},
        by_target={name: means[OF_TARGET + name] for name in plan.outputs if OF_TARGET + name in means},
        folds_done=standing.folds_done,
        fit_seconds=standing.fit_seconds,
        predict_seconds=standing.predict_seconds,
        warnings=tuple(standing.warnings),
        tied=tied,
        fastest=fastest,
        baseline=entry.is_baseline,
        origin=entry.origin,
    )
