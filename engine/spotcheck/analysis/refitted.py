"""The plots that need new fits: learning and validation curves, importance and selected columns."""

from collections import Counter
from typing import Any

import numpy as np

from spotcheck.analysis.plot_data import InspectedModel, Numbers, PlotData, mean_of, std_of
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
WIDE_GAP = 5  # times the metric's negligible difference
WIDE_GAP_OF_ERRORS = 0.25


def validation_spec(data: PlotData, model: InspectedModel) -> ValidationSpec:
    """Return the spec of a validation curve's fits, over the requested or the usual values."""
    question, board, entry = data.question, data.board, model.entry
    recipe = entry.recipe
    task, known = board.plan.task, tunable_parameters(recipe, board.plan.task)
    if not known and (recipe.members or recipe.search or not question.param):
        raise SpotcheckError("This model has no hyperparameter of its own to vary.")
    family = family_named(recipe.family, task)
    name, has_values, text = (question.param or known[0]).partition("=")
    name = name.strip().removeprefix(f"{family.name}.")
    if has_values:
        values = list(parse_values(text))
    elif name in family.space:
        values = _grid_over(family.space[name], family.settings(recipe.params).get(name))
    elif name in family.settings(recipe.params):
        values = []
    else:
        raise SpotcheckError(
            f"{unknown_name('usual hyperparameter', name, known, family.name)} Or list values."
        )
    if not 2 <= len(values) <= MAX_POINTS:
        raise SpotcheckError(f"Give {name} from 2 to {MAX_POINTS} values, like {name}=1,3,10 or {name}=1..9.")
    check_param(family, name, values, task)
    ordered = sorted(values) if _are_numbers(values) else values
    return ValidationSpec(entry.name, board.metric, name, tuple(ordered))


def tunable_parameters(recipe: Recipe, task: str) -> list[str]:
    """Return the hyperparameters that have a usual range, starting with any that names the model."""
    if recipe.members or recipe.search:
        return []
    family = family_named(recipe.family, task)
    space = family.space
    return sorted(space, key=lambda name: (name not in family.named_by, isinstance(space[name], Choices)))


def reduces_columns(recipe: Recipe) -> bool:
    """Return whether a model's preprocessing has a step that selects or combines columns."""
    stages = () if recipe.members else parse_view(fitted_view(recipe))
    steps = [step for stage in stages if not adds_no_step(stage) for step in stage]
    return any(step.name == "pca" or "select" in step.view.group.lower() for step in steps)


def learning(data: PlotData) -> Numbers:
    """Return the learning curve, with a diagnosis of overfitting or underfitting."""
    points = _points(data.model, "rows", data.metric.name)
    return {"points": points, "folds": data.model.refits.folds, **_diagnosis(data, points)}


def validation(data: PlotData) -> Numbers:
    """Return the validation curve of one hyperparameter, with its current and its best value."""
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
    """Return each column's permutation importance, and a single model's built-in importances too."""
    drops = [model.refits.drops for model in data.models]
    columns: list[Numbers] = []
    for name in dict.fromkeys(name for each in drops for name in each):
        by_model = [mean_of(each.get(name, ())) for each in drops]
        columns.append({"column": name, "importance": mean_of(by_model), "by_model": by_model})
    columns.sort(key=lambda column: -(column["importance"] or 0.0))
    numbers = {"columns": columns, "unmeasured": len(data.plan.schema.features) - len(columns)}
    numbers["tables"] = _by_table(data, columns)
    if len(drops) > 1:
        return numbers
    refits = data.model.refits
    encoded, is_signed = _builtin_weights(refits), refits.own_kind == "coefficient"
    for column in columns:
        parts = [item["weight"] for item in encoded if item["column"] == column["column"]]
        builtin = (max(parts, key=abs) if is_signed else sum(parts)) if parts else None
        # A category's levels have coefficients of both signs, so a sign means nothing without its level.
        labels = [item["label"] for item in encoded if item["column"] == column["column"]]
        level = labels[0] if is_signed and labels and labels[0] != column["column"] else None
        column |= {"std": std_of(drops[0][column["column"]]), "own": builtin, "own_of": level}
    numbers["towards"] = data.plan.positive if is_signed else None
    return numbers | {"folds": refits.folds, "own_kind": refits.own_kind, "encoded": encoded}


def _by_table(data: PlotData, columns: list[Numbers]) -> list[Numbers]:
    """Return the sum of the importances of each table's columns, or nothing if there is only one table."""
    schema = data.plan.schema
    table_of = {name: join.name for join in schema.joins for name in schema.features_from(join)}
    by_table: dict[str, list[float]] = {}
    for column in columns if table_of else ():
        by_table.setdefault(table_of.get(column["column"], data.plan.data_name), []).append(
            column["importance"] or 0.0
        )
    tables: list[Numbers] = [
        {"table": name, "columns": len(each), "importance": sum(each)} for name, each in by_table.items()
    ]
    return sorted(tables, key=lambda table: -table["importance"])


def selection(data: PlotData) -> Numbers:
    """Count the folds that kept each column, and average PCA's explained variance over the folds."""
    folds = data.model.refits.folds
    counts = Counter(name for fold in folds for name in fold.kept or ())
    shares = [fold.variance for fold in folds if fold.variance]
    components = [
        mean_of([each[component] for each in shares if component < len(each)])
        for component in range(max(map(len, shares), default=0))
    ]
    selects = any(fold.kept is not None for fold in folds)
    kept = [{"column": name, "folds": times} for name, times in counts.most_common()]
    return {
        "folds": len(folds),
        "kept": kept if selects else None,
        "never_kept": [name for name in data.plan.schema.features if selects and name not in counts],
        "explained_variance": components or None,
    }


def _builtin_weights(refits: Importances) -> list[Numbers]:
    """Return the model's built-in weight for each encoded column, averaged over folds, largest first."""
    totals: dict[tuple[str, str | None], float] = {}
    for fold in refits.own:
        for label, source, weight in fold:
            totals[label, source] = totals.get((label, source), 0.0) + weight / len(refits.own)
    ordered = sorted(totals.items(), key=lambda item: -abs(item[1]))
    return [{"label": label, "column": source, "weight": weight} for (label, source), weight in ordered]


def _points(model: InspectedModel, name: str, metric: str) -> list[Numbers]:
    def summarize(part: str, scores: tuple[float | None, ...], failure: str | None) -> Numbers:
        known = () if failure else scores
        return {part: over_folds(metric, known), f"{part}_std": std_of(known), f"{part}_scores": scores}

    return [
        {name: at, "failure": failure}
        | summarize("training", training, failure)
        | summarize("validation", validation, failure)
        for at, training, validation, failure in model.refits.points
    ]


def _diagnosis(data: PlotData, points: list[Numbers]) -> Numbers:
    """Return whether a learning curve shows overfitting or underfitting, and whether it still rises."""
    known = [point for point in points if None not in (point["training"], point["validation"])]
    if len(known) < 2:
        return {"fit": None, "still_improving": None, "last_gain": None}
    metric, last = data.metric, known[-1]
    negligible = metric.negligible(last["validation"])
    wide = WIDE_GAP * negligible if metric.unit_scale else WIDE_GAP_OF_ERRORS * abs(last["validation"])
    if metric.sign * (last["training"] - last["validation"]) > wide:
        fit = "overfits"
    else:
        # Scores that lie close together are poor only if some other model does clearly better.
        row = data.model.row
        fit = "underfits" if row.baseline or (row.rank and not row.tied) else "balanced"
    earlier = known[max(len(known) - 3, 0)]
    gain = metric.sign * (last["validation"] - earlier["validation"])
    last_gain = {"from": earlier["rows"], "to": last["rows"], "gain": gain}
    return {"fit": fit, "still_improving": gain > negligible, "last_gain": last_gain}


def _grid_over(domain: Range | Choices, current: Any) -> list[Any]:
    """Return a grid of values over a hyperparameter's domain. A numeric grid includes the current value."""
    if isinstance(domain, Choices):
        return list(domain.values)
    spaced = (np.geomspace if domain.log else np.linspace)(domain.low, domain.high, POINTS)
    values = [round(value) if domain.integer else float(f"{value:.2g}") for value in spaced.tolist()]
    values = [value for value in values if value in domain]
    return list(dict.fromkeys([current, *values] if _are_numbers([current]) else values))


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)
