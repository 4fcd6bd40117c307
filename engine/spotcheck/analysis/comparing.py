"""Models side by side: two of them in depth, or the whole board."""

from dataclasses import asdict
from functools import reduce

import numpy as np

from spotcheck.analysis.evidence import Evidence, Numbers, Tested
from spotcheck.analysis.listing import Listing, first_rows, spelt
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.board import Board, Row
from spotcheck.ranking.rank import chances
from spotcheck.ranking.ties import Chances, chances_by_draws, paired_differences
from spotcheck.tasks.metric import Outcome

DRAWS = 500
CELLS_AT_ONCE = 2_000_000


def family_leaders(board: Board) -> list[Row]:
    """The best of each family, best first."""
    leaders: dict[str, Row] = {}
    for row in board.ranked:
        if not row.baseline:
            leaders.setdefault(row.family, row)
    return list(leaders.values())


def difference(evidence: Evidence) -> Numbers:
    first, second = evidence.models
    metric, on_holdout = evidence.metric, evidence.question.on_holdout
    for model in evidence.models:
        if model.row.rank is None:
            raise SpotcheckError(
                f"{model.name} has no {metric.name} on every fold, so it cannot be compared."
            )
    scores = [[evidence.score(m.once)] if on_holdout else list(m.row.scores) for m in evidence.models]
    means = [
        by_fold[0] if on_holdout else m.row.mean for m, by_fold in zip(evidence.models, scores, strict=True)
    ]
    negligible = metric.negligible(max(metric.sign * (mean or 0.0) for mean in means))
    odds = (
        _chances_on_rows(evidence, negligible)
        if on_holdout
        else chances(first.entry, second.entry, metric, evidence.plan)
    )
    leads = metric.sign * (np.array(scores[0], float) - np.array(scores[1], float))
    numbers = {"means": means, "scores": scores, "leads": leads, "chances": asdict(odds)}
    one, other = _common_rows(evidence)
    if evidence.task.has_classes:
        right, also_right = one.prediction.values == one.truth, other.prediction.values == one.truth
        numbers["only_right"] = [(right & ~also_right).sum(), (also_right & ~right).sum()]
    return numbers | {"negligible": negligible, "listed": first_rows(evidence, disagreements(evidence))}


def disagreements(evidence: Evidence) -> Listing:
    one, other = _common_rows(evidence)
    gaps = np.abs(one.prediction.values.astype(float) - other.prediction.values)
    chosen, title = np.flatnonzero(gaps), "on which they disagree"
    if not evidence.task.has_classes:
        chosen, title = chosen[np.argsort(-gaps[chosen], kind="stable")], f"{title}, widest gap first"
    ours = {"actual": spelt(evidence, one.truth[chosen])} | {
        model.name: spelt(evidence, tested.prediction.values[chosen])
        for model, tested in zip(evidence.models, (one, other), strict=True)
    }
    return Listing(title, one.positions[chosen], ours)


def score_against_time(evidence: Evidence) -> Numbers:
    rows = [model.row for model in evidence.models if model.row.rank]
    seconds = {row.name: (row.fit_seconds or 0.0) + (row.predict_seconds or 0.0) for row in rows}
    points = [
        {
            "name": row.name,
            "score": row.mean,
            "seconds": seconds[row.name],
            "unbeaten": not any(
                (other.rank or 0) < (row.rank or 0) and seconds[other.name] <= seconds[row.name]
                for other in rows
            ),
        }
        for row in rows
    ]
    if not points:
        raise SpotcheckError("None of these models is ranked yet.")
    return {"points": points}


def views(evidence: Evidence) -> Numbers:
    families = dict.fromkeys(model.row.family for model in evidence.models)
    best: dict[str, dict[str, float | None]] = {family: {} for family in families}
    for row in evidence.board.ranked:
        if row.family in best:
            best[row.family].setdefault(row.view, row.mean)
    names = list(dict.fromkeys(view for scores in best.values() for view in scores))
    table = [{"family": family, "scores": list(map(scores.get, names))} for family, scores in best.items()]
    return {"views": names, "families": table, "has_choice": any(len(each) > 1 for each in best.values())}


def alike(evidence: Evidence) -> Numbers:
    predicted = np.array([tested.prediction.values for tested in _common_rows(evidence)], float)
    if evidence.task.has_classes:
        return {"measure": "agreement", "matrix": [(predicted == own).mean(axis=1) for own in predicted]}
    with np.errstate(all="ignore"):
        return {"measure": "correlation", "matrix": np.corrcoef(predicted)}


def _common_rows(evidence: Evidence) -> list[Tested]:
    """Models that are still being fitted may have reached different folds."""
    common = reduce(np.intersect1d, [model.once.positions for model in evidence.models])
    if not len(common):
        raise SpotcheckError("These models have no finished fold in common yet.")
    return [m.once.take(np.searchsorted(m.once.positions, common)) for m in evidence.models]


def _chances_on_rows(evidence: Evidence, negligible: float) -> Chances:
    """A paired bootstrap, which draws a group's rows together."""
    pair, metric, units = _common_rows(evidence), evidence.metric, evidence.rows.units
    positions, classes = pair[0].positions, len(evidence.plan.labels)
    distinct, unit = np.unique(positions if units is None else units[positions], return_inverse=True)
    generator, size = np.random.default_rng(evidence.plan.seed), len(distinct)
    at_once = int(np.clip(CELLS_AT_ONCE // len(unit), 1, DRAWS))
    leads = []
    for _ in range(DRAWS // at_once):
        weights = generator.multinomial(size, np.full(size, 1 / size), at_once)[:, unit].astype(float)
        first, second = (metric.draws(Outcome(t.truth, t.prediction, weights, classes)) for t in pair)
        leads.append(paired_differences(first.tolist(), second.tolist(), metric.sign))
    return chances_by_draws(np.concatenate(leads), negligible)
