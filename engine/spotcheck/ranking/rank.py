"""The order of the models, and the standing of each against the winner."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spotcheck.catalog.titles import Title, titles_of
from spotcheck.planning.plan import Plan
from spotcheck.ranking.leaderboard import Row, Standing
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.task import OF_TARGET

CONFIDENCE = 0.95
ROUNDING = 1 + 1e-9  # so that a difference of exactly 0.01 is negligible
UNRANKED_ORDER = ("done", "running", "waiting", "dropped", "timeout", "failed", "skipped")


@dataclass(frozen=True)
class Chances:
    """The probabilities that one model is worse than, practically equal to, or better than another."""

    worse: float
    equal: float
    better: float
    t: float | None = None


def paired_differences(
    first: Sequence[float | None], second: Sequence[float | None], sign: int
) -> np.ndarray:
    """Return the differences of paired scores, positive where the first is better.

    Folds that lack a score are left out.
    """
    differences = sign * (np.array(first, dtype=float) - np.array(second, dtype=float))
    return differences[np.isfinite(differences)]


def chances_by_folds(differences: np.ndarray, test_over_train: float, negligible: float) -> Chances:
    """Compare two models by a Student's t distribution of their differences by fold.

    It has Nadeau and Bengio's correction for folds that share training rows.
    """
    from scipy.special import stdtr

    count = len(differences)
    if count < 2:
        return Chances(1 / 3, 1 / 3, 1 / 3)
    mean = differences.mean()
    error = np.sqrt((1 / count + test_over_train) * differences.var(ddof=1))
    if error <= 1e-12 * abs(mean):
        return chances_by_draws(np.array([mean]), negligible)
    worse, not_better = stdtr(count - 1, (np.array([-negligible, negligible]) - mean) / error)
    return Chances(float(worse), float(not_better - worse), float(1 - not_better), float(mean / error))


def chances_by_draws(differences: np.ndarray, negligible: float) -> Chances:
    """Compare two models by their differences in a paired bootstrap over rows."""
    if not len(differences):
        return Chances(1 / 3, 1 / 3, 1 / 3)
    edge = negligible * ROUNDING
    worse, better = float((differences < -edge).mean()), float((differences > edge).mean())
    return Chances(worse, 1 - worse - better, better)


def sort_by_score(entries: Iterable[Entry], metric: Metric) -> list[Entry]:
    """Return the entries that are done and have a score, best first.

    Equal scores keep the order in which they were added.
    """
    scored = [(entry.summary.mean(metric.name), entry) for entry in entries if entry.status == "done"]
    losses = ((-metric.sign * mean, entry) for mean, entry in scored if mean is not None)
    keyed = [(float(f"{loss:.12g}"), entry.id, entry) for loss, entry in losses]
    return [entry for *_, entry in sorted(keyed)]


def find_leader(entries: Iterable[Entry], metric: Metric) -> Entry | None:
    """Return the model on the leaderboard with the best score, baselines aside."""
    models = (entry for entry in entries if entry.place == "board" and not entry.is_baseline)
    return next(iter(sort_by_score(models, metric)), None)


def find_winner(entries: Collection[Entry], metric: Metric, plan: Plan) -> Entry | None:
    """Return the top model, or a model tied with it that wins ties.

    A model wins ties only under the metric that it was made for.
    """
    leader = find_leader(entries, metric)
    favourite = find_leader((entry for entry in entries if entry.wins_ties), metric)
    if leader and favourite and metric.name == plan.metric and is_tied(favourite, leader, metric, plan):
        return favourite
    return leader


def unbeaten_baseline(ranked: Sequence[Entry], metric: Metric) -> Entry | None:
    """Return the best baseline, unless a model has a better score. `ranked` has the best first."""
    baseline = next((entry for entry in ranked if entry.is_baseline), None)
    leader = next((entry for entry in ranked if not entry.is_baseline), None)
    return baseline if baseline and leader and not _is_ahead(leader, baseline, metric) else None


def is_tied(entry: Entry, leader: Entry, metric: Metric, plan: Plan) -> bool:
    return chances(entry, leader, metric, plan).worse < CONFIDENCE


def is_significantly_worse(entry: Entry, other: Entry, metric: Metric, plan: Plan) -> bool:
    """Return whether a model is significantly worse than another, however small the gap."""
    return _chances_within(0.0, entry, other, metric, plan).worse >= CONFIDENCE


def chances(first: Entry, second: Entry, metric: Metric, plan: Plan) -> Chances:
    """Compare two models, counting a difference that is negligible for the metric as a draw."""
    means = [metric.sign * (entry.summary.mean(metric.name) or 0.0) for entry in (first, second)]
    return _chances_within(metric.negligible(max(means)), first, second, metric, plan)


def _chances_within(negligible: float, first: Entry, second: Entry, metric: Metric, plan: Plan) -> Chances:
    differences = paired_differences(_spread(first, metric, plan), _spread(second, metric, plan), metric.sign)
    if not plan.scheme.has_scorable_folds:
        return chances_by_draws(differences, negligible)
    return chances_by_folds(differences, plan.scheme.test_over_train, negligible)


def _is_ahead(entry: Entry, other: Entry, metric: Metric) -> bool:
    score, other_score = (metric.sign * (each.summary.mean(metric.name) or 0.0) for each in (entry, other))
    return score > other_score and not math.isclose(score, other_score)


def find_standings(ranked: Sequence[Entry], winner: Entry, metric: Metric, plan: Plan) -> Iterator[Standing]:
    """Yield the standing of each ranked model.

    Standings never improve further down, so a model that ranks above the winner is `best` too. A baseline
    that no model beats takes the winner's place, and one that a model beats is never `best`.
    """
    winner = unbeaten_baseline(ranked, metric) or winner
    place, mean = ranked.index(winner), winner.summary.mean(metric.name) or 0.0
    for entry in ranked[: place + 1]:
        yield "close" if entry.is_baseline and not winner.is_baseline else "best"
    is_worse = False
    for entry in ranked[place + 1 :]:
        if abs(mean - (entry.summary.mean(metric.name) or 0.0)) <= metric.negligible(mean) * ROUNDING:
            yield "close"
        else:
            is_worse = is_worse or not is_tied(entry, winner, metric, plan)
            yield "worse" if is_worse else "unclear"


def entry_titles(entries: Iterable[Entry]) -> dict[str, Title]:
    return titles_of((entry.name, entry.recipe, entry.origin) for entry in entries)


def rank_rows(entries: Iterable[Entry], metric: Metric, plan: Plan, is_live: bool) -> tuple[Row, ...]:
    """Build the rows of a leaderboard: the ranked models first, and then the others by status."""
    shown = [entry for entry in entries if entry.place == "board"]
    ranked, winner = sort_by_score(shown, metric), find_winner(shown, metric, plan)
    titles = entry_titles(shown)
    rows = [_row(entry, titles[entry.name], metric, plan, rank) for rank, entry in enumerate(ranked, 1)]
    if winner and TASKS[plan.task].predicts:
        won_tie = None if winner is find_leader(shown, metric) else winner.name
        standings = zip(rows, find_standings(ranked, winner, metric, plan), strict=True)
        rows = [replace(row, standing=standing, won_tie=row.name == won_tie) for row, standing in standings]
        as_good = (row for row in rows if row.is_as_good and not row.baseline)
        fastest = min(as_good, key=lambda row: row.seconds, default=None)
        rows = [replace(row, fastest=True) if row is fastest else row for row in rows]
    have_rank = set(ranked)
    rest = [_row(entry, titles[entry.name], metric, plan) for entry in shown if entry not in have_rank]
    if not is_live:
        rest = [replace(row, status="waiting") if row.status == "running" else row for row in rest]
    return (*rows, *sorted(rest, key=lambda row: UNRANKED_ORDER.index(row.status)))


def _spread(entry: Entry, metric: Metric, plan: Plan) -> list[float | None]:
    """Return a model's scores by fold, or by bootstrap draw where the folds cannot be scored."""
    by_metric = entry.summary.scores if plan.scheme.has_scorable_folds else entry.summary.draws
    return by_metric.get(metric.name, [])


def _row(entry: Entry, title: Title, metric: Metric, plan: Plan, rank: int | None = None) -> Row:
    summary, is_done = entry.summary, entry.status == "done"
    spread = tuple(score for score in _spread(entry, metric, plan) if score is not None) if is_done else ()
    has_scores = is_done or entry.status == "dropped"
    means = {name: summary.mean(name) for name in summary.pooled or summary.scores} if is_done else {}
    return Row(
        name=entry.name,
        family=entry.recipe.family,
        view=entry.recipe.view,
        params=entry.recipe.params,
        status=entry.status,
        reason=f"no {metric.title}, since {metric.lacking}" if is_done and rank is None else entry.reason,
        error=entry.error,
        rank=rank,
        mean=summary.mean(metric.name) if is_done else None,
        std=float(np.std(spread)) if spread else None,
        scores=tuple(summary.scores.get(metric.name, ())) if has_scores else (),
        spread=spread,
        means={name: mean for name, mean in means.items() if not name.startswith(OF_TARGET)},
        by_target={name: means[OF_TARGET + name] for name in plan.outputs if OF_TARGET + name in means},
        folds_done=summary.folds_done,
        fit_seconds=summary.fit_seconds,
        predict_seconds=summary.predict_seconds,
        warnings=tuple(summary.warnings),
        baseline=entry.is_baseline,
        origin=entry.origin,
        title=title.title,
        description=title.description,
        cause=entry.cause,
    )
