"""Predictions for a new table: one row for each of its rows, in order."""

import threading
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spotcheck.data.combine import check_present
from spotcheck.data.derive import evaluate_limited
from spotcheck.data.findings import LINES, lines_told
from spotcheck.data.read import preview_table, raw_frame, read_raw
from spotcheck.data.reading.convert import refusing
from spotcheck.data.reading.source import ReadMonitor
from spotcheck.data.reading.table import Expected, FileTable
from spotcheck.data.schema import Schema
from spotcheck.data.values import pick_names
from spotcheck.delivery.card import FinalModel, ModelCard
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.cells import MAX_EXACT_INTEGER, Cells
from spotcheck.runtime.changes import counted

MAX_COLUMNS_WARNED_OF = 8
WHOLE_NUMBER = "0|-?[1-9][0-9]{0,14}"


def read_new_table(
    card: ModelCard,
    options: Options,
    ids: Collection[str] = (),
    cancelled: threading.Event | None = None,
    frame: pd.DataFrame | None = None,
) -> FileTable:
    """Reads `options.data`, unless a `frame` is given. The `ids` keep their text."""
    schema = card.schema
    if frame is None:
        table = _read(card, replace(options, sample=None), ids, ReadMonitor(cancelled=cancelled))
    else:
        table = raw_frame(frame, options, schema.file_columns)
    check_present(
        schema.needed, table.name, table.columns, schema.file_columns, "that the model was trained on"
    )
    return table


def is_headerless(schema: Schema) -> bool:
    return all(name == str(position) for position, name in enumerate(schema.file_columns))


def _read(card: ModelCard, options: Options, ids: Collection[str], watch: ReadMonitor) -> FileTable:
    schema, names = card.schema, card.schema.file_columns
    numbers = {column.name for column in schema.columns if column.kind == "number"}
    as_text = {name for name in schema.needed if name not in numbers}.union(ids)
    labels = {level for levels in card.levels.values() for level in levels}
    others = [name for name in names if name not in schema.named("target")]
    # With no header, each column after an absent target would pass for its neighbour.
    is_shifted = is_headerless(schema) and tuple(others) != names[: len(others)]
    if not is_shifted or preview_table(options, rows=1).frame.shape[1] != len(others):
        return read_raw(options, Expected(names, as_text, labels), watch)
    here = {name: str(position) for position, name in enumerate(others)}
    table = read_raw(
        options, Expected(tuple(here.values()), {here.get(name, "") for name in as_text}, labels), watch
    )
    note = (
        f"{table.name} has no header and fewer columns than the training table. What is absent was taken to "
        f"be the target, column {', '.join(schema.named('target'))}."
    )
    return replace(table, columns=dict(zip(others, table.columns.values(), strict=False)), notes=(note,))


@dataclass(frozen=True, eq=False)
class PredictionInput:
    """A table that the model has accepted, ready for the pipeline."""

    name: str
    ids: dict[str, pd.Series]
    inputs: pd.DataFrame
    probabilities: bool
    notes: list[str]


@dataclass(frozen=True, eq=False)
class PredictionTable:
    frame: pd.DataFrame
    warnings: tuple[str, ...]


def prepare_request(
    model: FinalModel, table: FileTable, ids: Sequence[str], probabilities: bool
) -> PredictionInput:
    """Needs no fitted model, so that a mistake is refused before the fit."""
    card, ids = model.card, pick_names(ids, list(table.columns), table.name)
    if taken := {card.target, *card.targets, *(f"p({label})" for label in card.labels)} & set(ids):
        raise SpotcheckError(f"{min(taken)!r} will hold predictions, so it cannot be the id column.")
    if probabilities:
        _check_probabilities(model)
    with refusing():
        inputs, differences = model.estimator.read(table, evaluate_limited)
    notes = list(table.notes)
    if lines := [change for change in table.changes if change.kind in LINES]:
        count = counted(sum(change.total for change in lines), "line")
        notes.append(f"No prediction for {count} of {table.name} that cannot be data. {lines_told(lines)}")
    if card.schema.where:
        notes.append(f"Every row is predicted, though {card.model} learnt only where {card.schema.where}.")
    copied = {name: _as_given(table.columns[name]) for name in ids}
    return PredictionInput(table.name, copied, inputs, probabilities, notes + _capped(differences))


def _check_probabilities(model: FinalModel) -> None:
    card = model.card
    if card.output == "column" and not card.labels:
        raise SpotcheckError(f"{card.target!r} is a number, not a class, so it has no probabilities.")
    if not model.has_probabilities:
        calibrated = f"--models 'sigmoid({card.recipe['family']})'"
        advice = f"Choose another model, or add a calibrated one to the run: {calibrated}."
        advice = advice if card.labels else "Leave out --probabilities."
        raise SpotcheckError(f"{card.model} gives no probabilities. {advice}")


def predict_table(
    parts: Sequence[tuple[FinalModel, np.ndarray]], request: PredictionInput, as_written: bool
) -> PredictionTable:
    """Each model answers for the rows that are marked beside it.

    With `as_written`, classes are the training file's text, and else what pandas would make of that.
    """
    card, notes = parts[0][0].card, list(request.notes)
    try:
        with warnings.catch_warnings(action="ignore"):
            answers = pd.concat(
                model.estimator.answers(request.inputs[rows], request.probabilities, as_written)
                for model, rows in parts
            ).sort_index()
    except (ValueError, ArithmeticError, MemoryError) as error:
        cause = str(error).partition("\n")[0] or "it ran out of memory"
        raise SpotcheckError(
            f"{card.model} cannot predict the rows of {request.name}: {cause.rstrip('.')}. "
            "Choose another model."
        ) from error
    if (
        card.output == "column"
        and not card.labels
        and (lost := int((~np.isfinite(answers[card.target])).sum()))
    ):
        notes.append(
            f"{card.model} has no answer for {counted(lost, 'row')}, unlike any that it learnt from."
        )
    columns = request.ids | {f"{name}{'_' * (name in request.ids)}": cells for name, cells in answers.items()}
    return PredictionTable(pd.DataFrame(columns), tuple(notes))


def _as_given(cells: Cells) -> pd.Series:
    """Whole numbers become integers only where that writes them as they were written."""
    if cells.values is not None and not cells.written:
        ids = pd.Series(cells.values)
        are_whole = (
            not cells.holds_dates
            and ((ids.dropna() % 1 == 0) & (ids.dropna().abs() <= MAX_EXACT_INTEGER)).all()
        )
    else:
        ids = pd.Series(cells.as_written(), dtype="str").replace("", None)
        are_whole = ids.dropna().str.fullmatch(WHOLE_NUMBER).all()
    return ids.astype("float64").astype("Int64" if ids.hasnans else "int64") if are_whole else ids


def _capped(notes: list[str]) -> list[str]:
    more = len(notes) - MAX_COLUMNS_WARNED_OF
    return notes if more < 2 else [*notes[:MAX_COLUMNS_WARNED_OF], f"{more:,} more warnings are like these."]
