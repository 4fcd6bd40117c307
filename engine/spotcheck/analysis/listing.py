"""The user's own rows, beside what was predicted for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.analysis.plot_data import Numbers, PlotData, TestedRows, class_code
from spotcheck.data.values import as_text, stored_as
from spotcheck.planning.plan import Plan
from spotcheck.runtime.features.history import STEP_AHEAD
from spotcheck.tasks.metric import Prediction

MAX_COLUMNS_SHOWN = 40


@dataclass(frozen=True, eq=False)
class Listing:
    title: str
    positions: np.ndarray
    ours: dict[str, Any]  # columns with one cell for each position


def mistakes(data: PlotData) -> Listing:
    """The worst first. With a cell of the confusion matrix, the rows behind that cell."""
    tested, cell = data.model.once, data.question.cell
    if data.task.has_several_targets:
        worst = tested.take(worst_first(tested))
        return Listing("with a mistake, the worst first", worst.positions, outcomes(data, worst))
    if not data.task.has_classes:
        worst = tested.take(np.argsort(-np.abs(tested.y_true - tested.prediction.values), kind="stable"))
        return _listing("by size of error", data, worst)
    actual, predicted = tested.y_true, tested.prediction.values
    if cell:
        chosen = (actual == class_code(data.plan, cell[0])) & (predicted == class_code(data.plan, cell[1]))
    else:
        chosen = actual != predicted
    tested = tested.take(np.flatnonzero(chosen))
    title = f"of {cell[0]} predicted as {cell[1]}" if cell else "predicted wrongly"
    if (confidence := _confidence(tested)) is not None:
        tested, title = tested.take(np.argsort(-confidence[1], kind="stable")), f"{title}, surest first"
    return _listing(title, data, tested)


def all_predictions(data: PlotData) -> Listing:
    """A line for each time that a row was tested."""
    tested = data.model.every
    tested = tested.take(np.argsort(tested.positions, kind="stable"))
    ours = {} if data.question.on_holdout else {"fold": tested.splits + 1}
    ours |= outcomes(data, tested) | score_columns(data.plan, tested.prediction)
    return Listing("every prediction", tested.positions, ours)


def score_columns(plan: Plan, prediction: Prediction) -> dict[str, np.ndarray]:
    """Probabilities or, lacking those, decision scores."""
    for name, table in (("p", prediction.probabilities), ("score", prediction.decisions)):
        if table is not None:
            return {
                f"{name}({label})": table[:, n].astype(float)
                for n, label in enumerate(plan.labels or plan.outputs)
            }
    return {}


def as_frame(data: PlotData, listing: Listing, most_columns: int | None = None) -> pd.DataFrame:
    """The row's number, its identifiers, our columns, and then the rest of the user's.

    `attrs["ours"]` names our columns, which give way with a `_` where the user has the same name.
    """
    lags = set(data.plan.schema.added) - {STEP_AHEAD}
    columns = [
        column for column in data.plan.schema.columns if column.role != "target" and column.name not in lags
    ]
    naming = [c.name for c in columns if c.kind == "identifier" or c.role in ("group", "series", "time")]
    others = [column.name for column in columns if column.name not in naming][:most_columns]
    theirs = data.read_columns([*naming, *others])
    theirs = theirs.take(listing.positions).reset_index(drop=True) if len(theirs) else theirs
    table: dict[str, Any] = {}

    def add(name: str, cells: Any) -> str:
        while name in theirs or name in table:
            name += "_"
        table[name] = cells
        return name

    add("row", listing.positions + 1)
    table |= {name: theirs[name] for name in naming}
    added = [add(name, cells) for name, cells in listing.ours.items()]
    frame = pd.DataFrame(table | {name: theirs[name] for name in others})
    frame.attrs["ours"] = added
    return frame


def first_rows(data: PlotData, listing: Listing) -> Numbers:
    top = data.question.top
    head = Listing("", listing.positions[:top], {name: cells[:top] for name, cells in listing.ours.items()})
    frame = as_frame(data, head, MAX_COLUMNS_SHOWN)
    cells = [(c if stored_as(c) == "number" else as_text(c)).tolist() for _, c in frame.items()]
    return {
        "title": listing.title,
        "count": len(listing.positions),
        "columns": list(frame.columns),
        "ours": frame.attrs["ours"],
        "rows": list(zip(*cells, strict=True)),
    }


def _listing(title: str, data: PlotData, tested: TestedRows) -> Listing:
    ours = outcomes(data, tested)
    if confidence := _confidence(tested):
        ours[confidence[0]] = confidence[1]
    return Listing(title, tested.positions, ours)


def outcomes(data: PlotData, tested: TestedRows) -> dict[str, Any]:
    predicted = tested.prediction.values
    ours = data.task.to_columns(data.plan.schema, data.plan.targets, tested.y_true, predicted)
    is_one_number = tested.y_true.ndim == 1 and not data.task.has_classes
    return ours | {"residual": tested.y_true - predicted} if is_one_number else ours


def _confidence(tested: TestedRows) -> tuple[str, np.ndarray] | None:
    """In the class that was predicted."""
    prediction = tested.prediction
    for name, table in (("confidence", prediction.probabilities), ("score", prediction.decisions)):
        if table is not None:
            return name, table[np.arange(len(table)), prediction.values].astype(float)
    return None


def worst_first(tested: TestedRows) -> np.ndarray:
    """The places of the rows with a mistake. A number's error counts in its own target's spread."""
    errors = np.abs(tested.y_true - tested.prediction.values)
    if tested.y_true.dtype.kind == "f":
        sizes = (errors / np.maximum(tested.y_true.std(axis=0), np.finfo(float).eps)).sum(axis=1)
    else:
        sizes = (errors > 0).sum(axis=1)
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
