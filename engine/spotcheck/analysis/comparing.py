"""Comparisons between models: two of them in depth, or the whole leaderboard."""

from dataclasses import asdict, replace
from functools import reduce

import numpy as np

from spotcheck.analysis.listing import Listing, first_rows
from spotcheck.analysis.plot_data import Numbers, PlotData, TestedRows
from spotcheck.catalog.titles import family_title
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.bootstrap import Bootstrap
from spotcheck.ranking.leaderboard import Row
from spotcheck.ranking.rank import Chances, chances, chances_by_draws, paired_differences
from spotcheck.tasks.task import in_labels


def difference(data: PlotData) -> Numbers:
    """Compare two models fold by fold, or on the test set."""
    first, second = data.models
    metric, on_holdout = data.metric, data.question.on_holdout
    for model in data.models:
        if model.row.rank is None:
            raise SpotcheckError(
                f"{model.name} has no {metric.name} on every fold, so it cannot be compared."
            )
    scores = [[data.score(m.once)] if on_holdout else list(m.row.scores) for m in data.models]
    means = [by_fold[0] if on_holdout else m.row.mean for m, by_fold in zip(data.models, scores, strict=True)]
    negligible = metric.negligible(max(metric.sign * (mean or 0.0) for mean in means))
    if on_holdout:
        odds = _chances_on_holdout(data, negligible)
    else:
        odds = chances(first.entry, second.entry, metric, data.plan)
    leads = metric.sign * (np.array(scores[0], float) - np.array(scores[1], float))
    numbers = {"means": means, "scores": scores, "leads": leads, "chances": asdict(odds)}
    one, other = _common_rows(data)
    if data.task.has_classes:
        right, also_right = one.prediction.values == one.y_true, other.prediction.values == one.y_true
        numbers["only_right"] = [(right & ~also_right).sum(), (also_right & ~right).sum()]
    return numbers | {"negligible": negligible, "listed": first_rows(data, disagreements(data))}


def disagreements(data: PlotData) -> Listing:
    """List the rows for which two models' predictions differ."""
    one, other = _common_rows(data)
    distances = np.abs(one.prediction.values.astype(float) - other.prediction.values)
    chosen, title = np.flatnonzero(distances), "on which they disagree"
    if not data.task.has_classes:
        chosen, title = chosen[np.argsort(-distances[chosen], kind="stable")], f"{title}, widest gap first"
    columns = {"actual": in_labels(one.y_true[chosen], data.plan.labels)} | {
        model.name: in_labels(tested.prediction.values[chosen], data.plan.labels)
        for model, tested in zip(data.models, (one, other), strict=True)
    }
    return Listing(title, one.positions[chosen], columns)


def boxplots(data: PlotData) -> Numbers:
    """Return the distribution of each ranked model's scores."""
    return {"boxes": [{"name": row.name, "scores": row.spread or [row.mean]} for row in _ranked_rows(data)]}


def score_against_time(data: PlotData) -> Numbers:
    """Return each model's score and time, and whether it is on the Pareto front of the two."""
    rows, points = _ranked_rows(data), []
    for row in rows:
        is_beaten = any(
            (other.rank or 0) < (row.rank or 0) and other.seconds <= row.seconds for other in rows
        )
        points.append(
            {"name": row.name, "score": row.mean, "seconds": row.seconds, "unbeaten": not is_beaten}
        )
    return {"points": points}


def _ranked_rows(data: PlotData) -> list[Row]:
    rows = [model.row for model in data.models if model.row.rank]
    if not rows:
        raise SpotcheckError("None of these models is ranked yet.")
    return rows


def views(data: PlotData) -> Numbers:
    """Tabulate each family's best score under each preprocessing."""
    titles = {
        model.row.family: model.row.title if model.entry.recipe.members else family_title(model.row.family)
        for model in data.models
    }
    best: dict[str, dict[str, float | None]] = {family: {} for family in titles}
    for row in data.board.ranked:
        if row.family in best:
            best[row.family].setdefault(row.view, row.mean)
    names = list(dict.fromkeys(view for scores in best.values() for view in scores))
    table = [
        {"family": family, "title": titles[family], "scores": list(map(scores.get, names))}
        for family, scores in best.items()
    ]
    return {"views": names, "families": table, "has_choice": any(len(each) > 1 for each in best.values())}


def alike(data: PlotData) -> Numbers:
    """Return the similarity of each pair of models' predictions: their agreement or correlation."""
    predictions = np.array([tested.prediction.values for tested in _common_rows(data)], float)
    if data.task.has_classes:
        return {
            "measure": "agreement",
            "matrix": [(predictions == y_pred).mean(axis=1) for y_pred in predictions],
        }
    with np.errstate(all="ignore"):
        return {"measure": "correlation", "matrix": np.atleast_2d(np.corrcoef(predictions))}


def _common_rows(data: PlotData) -> list[TestedRows]:
    """Return each model's predictions for the rows that all of them have predicted.

    Models that are still being fitted may have reached different folds.
    """
    common = reduce(np.intersect1d, [model.once.positions for model in data.models])
    if not len(common):
        raise SpotcheckError("These models have no finished fold in common yet.")
    return [m.once.take(np.searchsorted(m.once.positions, common)) for m in data.models]


def _chances_on_holdout(data: PlotData, negligible: float) -> Chances:
    assert data.rows.holdout is not None
    bootstrap, metric = Bootstrap(data.plan, replace(data.rows, splits=(data.rows.holdout,))), data.metric
    first, second = (
        bootstrap.score(metric, bootstrap.restrict({0: model.folds[0].prediction}), bootstrap.drawn).tolist()
        for model in data.models
    )
    if len(leads := paired_differences(first, second, metric.sign)):
        leads = leads.mean() + (leads - leads.mean()) * bootstrap.narrowing
    return chances_by_draws(leads, negligible)
