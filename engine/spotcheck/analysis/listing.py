"""Listings of the user's rows beside their predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.analysis.browsing import identifying, numbered_rows, on_local_clock
from spotcheck.analysis.plot_data import Numbers, PlotData, TestedRows, class_code
from spotcheck.data.values import as_text, stored_as
from spotcheck.planning.plan import Plan
from spotcheck.runtime.features.history import STEP_AHEAD
from spotcheck.tasks.metric import Prediction

MAX_COLUMNS_SHOWN = 40


@dataclass(frozen=True, eq=False)
class Listing:
    """A selection of the table's rows, with computed columns such as their predictions."""

    title: str
    positions: np.ndarray
    columns: dict[str, Any]  # the computed columns, with one cell for each position


def mistakes(data: PlotData) -> Listing:
    """List the model's mistakes, worst first, or the rows of the requested confusion matrix cell."""
    tested, cell = data.model.once, data.question.cell
    if data.task.has_several_targets:
        worst = tested.take(worst_first(tested))
        return Listing("with a mistake, the worst first", worst.positions, outcomes(data, worst))
    if not data.task.has_classes:
        worst = tested.take(np.argsort(-np.abs(tested.y_true - tested.prediction.values), kind="stable"))
        return _listing("by size of error", data, worst)
    actual, predicted = tested.y_true, tested.prediction.values
    if cell:
        mask = (actual == class_code(data.plan, cell[0])) & (predicted == class_code(data.plan, cell[1]))
    else:
        mask = actual != predicted
    tested = tested.take(np.flatnonzero(mask))
    title = f"of {cell[0]} predicted as {cell[1]}" if cell else "predicted wrongly"
    if (confidence := _confidence(tested)) is not None:
        tested, title = tested.take(np.argsort(-confidence[1], kind="stable")), f"{title}, surest first"
    return _listing(title, data, tested)


def all_predictions(data: PlotData) -> Listing:
    """List every out-of-fold or test prediction, with a line for each time that a row was tested."""
    tested = data.model.every
    tested = tested.take(np.argsort(tested.positions, kind="stable"))
    columns = {} if data.question.on_holdout else {"fold": tested.splits + 1}
    columns |= outcomes(data, tested) | score_columns(data.plan, tested.prediction)
    return Listing("every prediction", tested.positions, columns)


def score_columns(plan: Plan, prediction: Prediction) -> dict[str, np.ndarray]:
    """Return a column for each class, of probabilities or else of decision scores."""
    for name, table in (("p", prediction.probabilities), ("score", prediction.decisions)):
        if table is not None:
            labels = plan.labels or plan.outputs
            return {f"{name}({label})": table[:, n].astype(float) for n, label in enumerate(labels)}
    return {}


def as_frame(data: PlotData, listing: Listing, most_columns: int | None = None) -> pd.DataFrame:
    """Return a listing as a table of `numbered_rows`, with up to `most_columns` of the user's others."""
    lags = set(data.plan.schema.added) - {STEP_AHEAD}
    columns = [c for c in data.plan.schema.columns if c.role != "target" and c.name not in lags]
    identifiers = identifying(columns)
    others = [column.name for column in columns if column.name not in identifiers][:most_columns]
    dataset = data.read_dataset([*identifiers, *others])
    original = on_local_clock(
        dataset.frame.take(listing.positions) if len(dataset.frame) else dataset.frame, dataset
    )
    return numbered_rows(listing.positions, original[[*identifiers, *others]], identifiers, listing.columns)


def first_rows(data: PlotData, listing: Listing) -> Numbers:
    """Return the requested number of a listing's first rows, ready for display."""
    top = data.question.top
    head = Listing(
        "", listing.positions[:top], {name: cells[:top] for name, cells in listing.columns.items()}
    )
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
    columns = outcomes(data, tested)
    if confidence := _confidence(tested):
        columns[confidence[0]] = confidence[1]
    return Listing(title, tested.positions, columns)


def outcomes(data: PlotData, tested: TestedRows) -> dict[str, Any]:
    """Return columns of the actual and predicted values, and of the residuals of one numeric target."""
    predicted = tested.prediction.values
    columns = data.task.to_columns(data.plan.schema, data.plan.targets, tested.y_true, predicted)
    is_one_number = tested.y_true.ndim == 1 and not data.task.has_classes
    return columns | {"residual": tested.y_true - predicted} if is_one_number else columns


def _confidence(tested: TestedRows) -> tuple[str, np.ndarray] | None:
    """Return a column name, and each row's probability or decision score for its predicted class."""
    prediction = tested.prediction
    for name, table in (("confidence", prediction.probabilities), ("score", prediction.decisions)):
        if table is not None:
            return name, table[np.arange(len(table)), prediction.values].astype(float)
    return None


def worst_first(tested: TestedRows) -> np.ndarray:
    """Return the indices of the rows with a mistake, worst first.

    A numeric error is measured in standard deviations of its target.
    """
    errors = np.abs(tested.y_true - tested.prediction.values)
    if tested.y_true.dtype.kind == "f":
        sizes = (errors / np.maximum(tested.y_true.std(axis=0), np.finfo(float).eps)).sum(axis=1)
    else:
        sizes = (errors > 0).sum(axis=1)
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
