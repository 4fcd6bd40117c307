"""Partial dependence of the prediction on each column, in the user's units and labels, and in words."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.analysis.plot_data import MISSING, InspectedModel, Numbers, PlotData, mean_of
from spotcheck.data.values import as_text, in_prose, resolve_names, short_text, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.grid import MIN_ROWS
from spotcheck.runtime.parsing.dates import days_since_1970
from spotcheck.store.specs import Effect, EffectCurve, Importances, ImportanceSpec

# A curve counts as monotonic if it goes back by less than this share of its whole range.
MAX_REVERSAL = 0.4
MIN_SHARE_OF_LARGEST = 0.4  # above this share of the largest effect, one needs no importance to be clear
MAX_SHARE_OF_A_FLAT_EFFECT = 0.1
MAX_WORDS, WORDS_IN_A_SENTENCE = 12, 3
POINT_KEYS = ("label", "x", "rows", "mean", "low", "high")
MIN_T, MIN_FOLDS_TO_TEST = 3.0, 4


def effect_spec(data: PlotData, model: InspectedModel) -> ImportanceSpec:
    """Return the spec of the fits that measure effects.

    The fits for importance are reused, unless their result lacks the requested column or class.
    """
    by, name, shared = _requested_column(data), data.explained, ImportanceSpec(model.name, data.board.metric)
    result: Importances | None = data.result_of(shared)
    if result is None and not (by or name):
        return shared
    effects = (result and result.effects) or {}
    requested = [effects.get(by)] if by else list(effects.values())
    if result and result.effects is not None and all(effect and _curve(effect, name) for effect in requested):
        return shared
    # A result of format 1 has no effects, so its columns are measured again.
    columns = [by] if by else list(result.drops) if result else []
    return replace(shared, param=name or "", values=tuple(columns))


def effects(data: PlotData) -> Numbers:
    """Return the partial dependence curve of the requested column, or of each measured one."""
    by, refits = _requested_column(data), data.model.refits
    measured = {name: effect for name, effect in refits.effects.items() if by in (None, name)}
    if by and not measured:
        raise SpotcheckError(
            f"{by!r} has no two values or words that {MIN_ROWS} rows share, so it has no effect to draw."
        )
    cells = data.read_columns(list(measured))
    kinds = {item.source: item.kind for item in data.plan.schema.inputs}
    described: list[Numbers] = [
        _describe_effect(cells[name], kinds[name] == "category", effect, _curve(effect, data.question.label))
        | {"importance": mean_of(refits.drops[name])}
        for name, effect in measured.items()
    ]
    largest = max((_range(effect.curves[0]) for effect in refits.effects.values()), default=0.0)
    has_signal = len(refits.effects) > 1 and not data.board.finding("no-signal")
    for each, (name, effect) in zip(described, measured.items(), strict=True):
        # Folds share most of their rows, so they agree on a fluke too. Redundant columns have
        # no importance, though, and count by the size of their effect.
        is_large = has_signal and _range(effect.curves[0]) > MIN_SHARE_OF_LARGEST * largest
        folds_agree, size = each["is_clear"], np.ptp([point["mean"] for point in each["points"]])
        each["is_clear"] = folds_agree and (is_large or _is_important(data, refits.drops[name]))
        each["in_words"] = _sentence(each)
        if not each["is_clear"] and size <= MAX_SHARE_OF_A_FLAT_EFFECT * largest:
            each["in_words"] = f"{name} hardly changes {each['of']['in_words']}."
        elif not each["is_clear"]:
            doubt = "This does not help the score." if folds_agree else "The folds disagree on this."
            each["in_words"] += f" {doubt}"
    return {"folds": refits.folds, "effects": described}


def _range(curve: EffectCurve) -> float:
    return max(curve.mean) - min(curve.mean)


def _is_important(data: PlotData, drops: list[float | None]) -> bool:
    """Return whether a column's drops in score under permutation are more than noise."""
    known = [drop for drop in drops if drop is not None]
    if len(known) < MIN_FOLDS_TO_TEST:
        return (mean_of(known) or 0.0) > data.metric.negligible(data.model.row.mean or 0.0)
    return bool(np.mean(known) > MIN_T * np.std(known, ddof=1) / np.sqrt(len(known)))


def _requested_column(data: PlotData) -> str | None:
    """Return the validated name of the requested column, if there is one."""
    if data.question.by is None:
        return None
    columns = {column.name: column for column in data.plan.schema.columns}
    (name,) = resolve_names([data.question.by], list(columns), data.plan.data_name)
    if name not in data.plan.schema.features:
        raise SpotcheckError(f"{name!r} is no feature of this run, so it has no effect on a prediction.")
    return name


def _curve(effect: Effect, name: str | None) -> EffectCurve | None:
    return next((curve for curve in effect.curves if name is None or name in curve.quantity.names), None)


def _describe_effect(
    cells: pd.Series, is_category: bool, effect: Effect, curve: EffectCurve | None
) -> Numbers:
    """Return one column's curve as points, labelled with the values of its `cells`."""
    assert curve is not None
    if effect.words:
        return _describe_words(str(cells.name), effect, curve)
    kind, values = "category" if is_category else stored_as(cells), cells.take(effect.rows)
    x = [None] * len(values) if is_category else axis_positions(values)
    points = zip(_labels(values, kind), x, effect.counts, *curve[1:], strict=True)
    mean, low, high = (np.array(part) for part in curve[1:])
    return {
        "column": cells.name,
        "kind": kind,
        "of": curve.quantity.as_json,
        "average": np.average(mean, weights=effect.counts),
        "points": [dict(zip(POINT_KEYS, p, strict=True)) for p in points],
        "deciles": [] if is_category else axis_positions(cells.take(effect.deciles)),
        # It is clear if the ranges over the folds do not overlap for some pair of values.
        "is_clear": bool(low.max() > high.min()),
    }


def _describe_words(column: str, effect: Effect, curve: EffectCurve) -> Numbers:
    """Return the words that move the prediction most when they are added to a text."""
    mean, low, high = (np.array(part) for part in curve[1:])
    largest = 1 + np.argsort(-np.abs(mean[1:] - mean[0]), kind="stable")[:MAX_WORDS]
    points = [(effect.words[at], None, effect.counts[at], mean[at], low[at], high[at]) for at in largest]
    return {
        "column": column,
        "kind": "text",
        "of": curve.quantity.as_json,
        "average": mean[0],
        "points": [
            dict(zip(POINT_KEYS, point, strict=True)) for point in sorted(points, key=lambda p: -p[3])
        ],
        "deciles": [],
        "is_clear": bool(low.max() > high.min()),
    }


def axis_positions(values: pd.Series) -> list[float | None]:
    """Return values as coordinates on an axis, with dates in days since 1970 and None for a blank."""
    numbers = days_since_1970(values.to_numpy()) if stored_as(values) == "date" else values.to_numpy(float)
    return [number if np.isfinite(number) else None for number in numbers.tolist()]


def _labels(values: pd.Series, kind: str) -> list[str]:
    if kind == "date" and values.dt.normalize().nunique() == values.nunique():
        values = values.dt.normalize()
    labels = as_text(values).fillna(MISSING).tolist()
    if kind != "number":
        return labels
    short = [MISSING if pd.isna(value) else short_text(value) for value in values]
    return short if len(set(short)) == len(short) else labels


def _sentence(effect: Numbers) -> str:
    """Describe the shape of an effect in one sentence."""
    column, quantity, points = in_prose(effect["column"]), effect["of"]["in_words"], effect["points"]
    if effect["kind"] == "text":
        return _words_sentence(
            column, quantity, [(p["label"], p["mean"] - effect["average"]) for p in points]
        )
    top, bottom = (pick(points, key=lambda point: point["mean"]) for pick in (max, min))
    line = np.array([point["mean"] for point in points if point["x"] is not None])
    if len(line) < 2 or np.ptp(line) < MAX_REVERSAL * (top["mean"] - bottom["mean"]):
        highest, lowest = (_quote_label(point["label"], effect["kind"]) for point in (top, bottom))
        return f"{column} {highest} raises {quantity}, and {lowest} lowers it."
    rise, fall = (line - np.minimum.accumulate(line)).max(), (np.maximum.accumulate(line) - line).max()
    if min(rise, fall) < MAX_REVERSAL * np.ptp(line):
        higher = "Later" if effect["kind"] == "date" else "Higher"
        return f"{higher} {column} {'raises' if rise > fall else 'lowers'} {quantity}."
    highest, lowest = (points[at]["label"] for at in (line.argmax(), line.argmin()))
    for at, extreme, sides in ((line.argmin(), "lowest", "rises"), (line.argmax(), "highest", "falls")):
        if np.abs(line[[0, -1]] - line[at]).min() > MAX_REVERSAL * np.ptp(line):
            start = quantity[0].upper() + quantity[1:] if quantity.startswith("the ") else quantity
            where = f"where {column} is near {points[at]['label']}"
            return f"{start} is {extreme} {where}, and {sides} on both sides."
    return f"{column} near {highest} raises {quantity}, and near {lowest} lowers it."


def _words_sentence(column: str, quantity: str, changes: list[tuple[str, float]]) -> str:
    """Name the words that raise a quantity most, and those that lower it. The largest change comes first."""
    clauses: list[str] = []
    for verb, sign in (("raise", 1), ("lower", -1)):
        if words := [f"'{word}'" for word, change in changes[::sign] if sign * change > 0][
            :WORDS_IN_A_SENTENCE
        ]:
            clauses.append(
                f"{', '.join(words)} {verb}{'s' * (len(words) == 1)} {'it' if clauses else quantity}"
            )
    return f"In {column}, {', and '.join(clauses)}."


def _quote_label(label: str, kind: str) -> str:
    return "missing" if label == MISSING else f"'{label}'" if kind == "category" else label
