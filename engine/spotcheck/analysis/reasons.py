"""The Shapley values of the prediction for one of the run's own rows."""

import numpy as np

from spotcheck.analysis.effects import axis_positions
from spotcheck.analysis.listing import mistakes, outcomes
from spotcheck.analysis.plot_data import InspectedModel, Numbers, PlotData
from spotcheck.data.values import as_text, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan
from spotcheck.resampling.resampling import Rows
from spotcheck.store.results import FINAL, HOLDOUT
from spotcheck.store.specs import ReasonsSpec

FITTED_ON = {FINAL: "all rows", HOLDOUT: "training rows"}


def reasons_spec(data: PlotData, model: InspectedModel) -> ReasonsSpec:
    """Return the spec of the fit that explains the requested row."""
    return ReasonsSpec(model.name, param=data.explained or "", values=(requested_position(data),))


def reasons(data: PlotData) -> Numbers:
    """Return the reasons for a row's prediction.

    The first model's are at the top level. If there are several models, `by_model` has those of each.
    """
    position, schema = requested_position(data), data.plan.schema
    keys = [column.name for column in schema.columns if column.kind == "identifier"][:1]
    features = list(dict.fromkeys(name for model in data.models for name in model.refits.effects))
    cells = data.read_columns([*keys, *features]).take([position])
    cells = cells.round(dict.fromkeys(set(schema.own_lags) & set(features), 2))
    texts = {str(name): as_text(series).iloc[0] for name, series in cells.items()}  # NaN where it is missing
    x = {
        str(name): axis_positions(series)[0] for name, series in cells.items() if stored_as(series) != "text"
    }
    values = {name: {"value": texts[name], "x": x.get(name)} for name in features}
    by_model = [_model_reasons(data, model, position, values) for model in data.models]
    about = {"row": position + 1, "is_worst": data.question.row is None, "ids": {k: texts[k] for k in keys}}
    return about | by_model[0] | ({"by_model": by_model} if len(by_model) > 1 else {})


def requested_position(data: PlotData) -> int:
    """Return the position of the requested row, by default that of the worst mistake."""
    if data.question.row is None:
        return int(next(iter(mistakes(data).positions), data.model.once.positions[0]))
    return row_position(data.question.row, data.plan, data.rows)


def row_position(row: int, plan: Plan, rows: Rows) -> int:
    """Return the position of a row that is counted from 1, or raise if it can have no prediction."""
    count = len(rows.target)
    if not 1 <= row <= count:
        raise SpotcheckError(f"{plan.data_name} has the rows 1 to {count:,}, and no row {row:,}.")
    if rows.anchors and not rows.anchors.history[row - 1]:
        raise SpotcheckError(
            f"Row {row:,} has no forecast, since it has no history before it or was not used."
        )
    return row - 1


def _model_reasons(data: PlotData, model: InspectedModel, position: int, values: Numbers) -> Numbers:
    split, quantity, base, effects, words = model.refits
    tested = model.once.take(np.flatnonzero(model.once.positions == position))
    ordered = sorted(effects, key=lambda name: -abs(effects[name]))
    return {
        "fitted_on": FITTED_ON.get(split, "other folds"),
        # A row of the test set has none, so that explaining it is no use of its target.
        "outcome": {name: cells[0] for name, cells in outcomes(data, tested).items() if len(cells)},
        "of": quantity.as_json,
        "base": base,
        "prediction": base + sum(effects.values()),
        "reasons": [
            {"column": name, **values[name], "words": (words or {}).get(name), "effect": effects[name]}
            for name in ordered
        ],
    }
