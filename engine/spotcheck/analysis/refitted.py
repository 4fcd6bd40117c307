"""The plots that need new fits: what to ask of the runner, and what its answers come to."""

from collections import Counter
from typing import Any

import numpy as np

from spotcheck.analysis.plot_data import InspectedModel, Numbers, PlotData, mean_of, spread_of
from spotcheck.catalog.families import family_named
from spotcheck.catalog.family import Choices, Range
from spotcheck.catalog.keys import fitted_view
from spotcheck.catalog.params import check_param
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.values import format_value, parse_values
from spotcheck.catalog.views import adds_no_step, parse_view
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.store.specs import Importances, ValidationSpec
from spotcheck.tasks.metric import over_folds

POINTS = 7
MAX_POINTS = 40
LOG_FROM_RATIO = 20
WIDE_GAP = 5  # times the difference that counts as none
WIDE_GAP_OF_ERRORS = 0.25


def validation_spec(data: PlotData, model: InspectedModel) -> ValidationSpec:
    question, board, entry = data.question, data.board, model.entry
    recipe = entry.recipe
    task, known = board.plan.task, parameters_of(recipe, board.plan.task)
    if not known and (recipe.members or recipe.search or not question.param):
        raise SpotcheckError("This model has no hyperparameter of its own to vary.")
    family = family_named(recipe.family, task)
    name, has_values, typed = (question.param or known[0]).partition("=")
    name = name.strip().removeprefix(f"{family.name}.")
    if has_values:
        values = list(parse_values(typed))
    elif name in family.space:
        values = _spread_over(family.space[name], family.settings(recipe.params).get(name))
    elif name in family.settings(recipe.params):
        values = []
    else:
        raise SpotcheckError(
            f"{unknown_name('usual hyperparameter', name, known, family.name)} Or list values."
        )
    if not 2 <= len(values) <= MAX_POINTS:
        raise SpotcheckError(f"Give {name} from 2 to {MAX_POINTS} values, like {name}=1,3,10 or {name}=1..9.")
    check_param(family, name, values, task)
    return ValidationSpec(
        entry.name, board.metric, name, tuple(sorted(values) if _are_numbers(values) else values)
    )


def parameters_of(recipe: Recipe, task: str) -> list[str]:
    """Those with a usual range, the one that names the model first."""
    if recipe.members or recipe.search:
        return []
    family = family_named(recipe.family, task)
    return sorted(
        family.space, key=lambda n: (n not in family.named_by, isinstance(family.space[n], Choices))
    )


def reduces_columns(recipe: Recipe) -> bool:
    """Whether the view has a step beyond scaling, which might select or combine columns."""
    stages = () if recipe.members else parse_view(fitted_view(recipe))
    steps = [step for stage in stages if not adds_no_step(stage) for step in stage]
    return any(step.name == "pca" or "select" in step.view.group.lower() for step in steps)


def learning(data: PlotData) -> Numbers:
    points = _points(data.model, "rows", data.metric.name)
    return {"points": points, "folds": data.model.refits.folds, **_diagnosis(data, points)}


def validation(data: PlotData) -> Numbers:
    refits, recipe = data.model.refits, data.model.entry.recipe
    points = _points(data.model, "value", data.metric.name)
    values = [point["value"] for point in points]
    is_log = _are_numbers(values) and min(values) > 0 and max(values) >= LOG_FROM_RATIO * min(values)
    scored = [point for point in points if point["validation"] is not None]
    settings = family_named(recipe.family).settings(recipe.params)
    return {
        "param": refits.param,
        "axis": "log" if is_log else "linear" if _are_numbers(values) else "choices",
        "points": [point | {"label": format_value(point["value"])} for point in points],
        "folds": refits.folds,
        "current": format_value(settings[refits.param]) if refits.param in settings else None,
        "best": format_value(max(scored, key=lambda p: data.metric.sign * p["validation"])["value"]),
    }


def importance(data: PlotData) -> Numbers:
    drops = [model.refits.drops for model in data.models]
    columns: list[Numbers] = []
    for name in dict.fromkeys(name for each in drops for name in each):
        by_model = [mean_of(each.get(name, ())) for each in drops]
        columns.append({"column": name, "importance": mean_of(by_model), "by_model": by_model})
    columns.sort(key=lambda column: -(column["importance"] or 0.0))
    numbers = {"columns": columns, "unmeasured": len(data.plan.schema.features) - len(columns)}
    if len(drops) > 1:
        return numbers
    refits = data.model.refits
    encoded, is_signed = _own_weights(refits), refits.own_kind == "coefficient"
    for column in columns:
        parts = [item["weight"] for item in encoded if item["column"] == column["column"]]
        own = (max(parts, key=abs) if is_signed else sum(parts)) if parts else None
        # The levels of a category push both ways, so a sign means nothing without its level.
        labels = [item["label"] for item in encoded if item["column"] == column["column"]]
        own_of = labels[0] if is_signed and labels and labels[0] != column["column"] else None
        column |= {"std": spread_of(drops[0][column["column"]]), "own": own, "own_of": own_of}
    numbers["towards"] = data.plan.positive if is_signed else None
    return numbers | {"folds": refits.folds, "own_kind": refits.own_kind, "encoded": encoded}


def selection(data: PlotData) -> Numbers:
    folds = data.model.refits.folds
    counts = Counter(name for fold in folds for name in fold.kept or ())
    shares = [fold.variance for fold in folds if fold.variance]
    components = [
        mean_of([each[place] for each in shares if place < len(each)])
        for place in range(max(map(len, shares), default=0))
    ]
    selects = any(fold.kept is not None for fold in folds)
    return {
        "folds": len(folds),
        "kept": [{"column": name, "folds": times} for name, times in counts.most_common()]
        if selects
        else None,
        "never_kept": [name for name in data.plan.schema.features if selects and name not in counts],
        "explained_variance": components or None,
    }


def _own_weights(refits: Importances) -> list[Numbers]:
    """By the columns that the model sees, averaged over the folds, largest first."""
    totals: dict[tuple[str, str | None], float] = {}
    for fold in refits.own:
        for label, source, weight in fold:
            totals[label, source] = totals.get((label, source), 0.0) + weight / len(refits.own)
    ordered = sorted(totals.items(), key=lambda item: -abs(item[1]))
    return [{"label": label, "column": source, "weight": weight} for (label, source), weight in ordered]


def _points(model: InspectedModel, name: str, metric: str) -> list[Numbers]:
    def summed_up(part: str, scores: tuple[float | None, ...], failure: str | None) -> Numbers:
        known = () if failure else scores
        return {part: over_folds(metric, known), f"{part}_std": spread_of(known), f"{part}_scores": scores}

    return [
        {name: at, "failure": failure}
        | summed_up("training", training, failure)
        | summed_up("validation", validation, failure)
        for at, training, validation, failure in model.refits.points
    ]


def _diagnosis(data: PlotData, points: list[Numbers]) -> Numbers:
    known = [point for point in points if None not in (point["training"], point["validation"])]
    if len(known) < 2:
        return {"fit": None, "still_improving": None}
    metric, last = data.metric, known[-1]
    negligible = metric.negligible(last["validation"])
    wide = WIDE_GAP * negligible if metric.unit_scale else WIDE_GAP_OF_ERRORS * abs(last["validation"])
    if metric.sign * (last["training"] - last["validation"]) > wide:
        fit = "overfits"
    else:
        # Scores that lie close together are poor only if some other model does clearly better.
        row = data.model.row
        fit = "underfits" if row.baseline or (row.rank and not row.tied) else "balanced"
    gain = metric.sign * (last["validation"] - known[max(len(known) - 3, 0)]["validation"])
    return {"fit": fit, "still_improving": gain > negligible}


def _spread_over(domain: Range | Choices, current: Any) -> list[Any]:
    if isinstance(domain, Choices):
        return list(domain.values)
    spaced = (np.geomspace if domain.log else np.linspace)(domain.low, domain.high, POINTS)
    values = [round(value) if domain.integer else float(f"{value:.2g}") for value in spaced.tolist()]
    values = [value for value in values if value in domain]
    return list(dict.fromkeys([current, *values] if _are_numbers([current]) else values))


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)
