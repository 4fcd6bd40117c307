"""Predictions for a new table: one row for each of its rows, in order."""

import shlex
import threading
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.combine import check_present
from spotcheck.data.derive import evaluate_limited
from spotcheck.data.findings import LINES, describe_lines
from spotcheck.data.read import preview_table, raw_frame, read_raw
from spotcheck.data.reading.convert import reraise_unreadable
from spotcheck.data.reading.encodings import GUESSED_ENCODING, OTHER_ENCODINGS, accented_words
from spotcheck.data.reading.source import ReadMonitor
from spotcheck.data.reading.table import FileTable, TrainingColumns
from spotcheck.data.schema import Input, Schema
from spotcheck.data.values import resolve_names
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.final_model import FinalModel
from spotcheck.delivery.reasons import ReasonsWanted, reasons_table
from spotcheck.delivery.reference import Reference
from spotcheck.delivery.related import join_new_rows
from spotcheck.delivery.table_schema import table_schema
from spotcheck.delivery.unknown_cells import UnknownCells, find_unknown_cells
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.response import Quantity
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import MAX_EXACT_INTEGER, Cells
from spotcheck.runtime.parsing.labels import fold
from spotcheck.runtime.words import counted, examples, listed
from spotcheck.system.limits import usable_cores

MAX_COLUMNS_WARNED_OF = 8
NOTABLY_WIDER = 1.1
MAX_THREADS = 8  # each holds a prepared batch of rows

Parts = Sequence[tuple[FinalModel, np.ndarray]]  # each model with the mask of the rows that it predicts
WHOLE_NUMBER = "0|-?[1-9][0-9]{0,14}"


def read_new_table(
    card: ModelCard,
    options: Options,
    ids: Collection[str] = (),
    cancelled: threading.Event | None = None,
    frame: pd.DataFrame | None = None,
    is_labelled: bool = False,
) -> FileTable:
    """Read the table to predict from `options.data`, unless a `frame` is given.

    The columns `ids` keep their text, and those of related tables are added. A table that lacks a required
    column is refused.
    """
    schema = card.schema
    if frame is None:
        table = _read(card, replace(options, sample=None), ids, ReadMonitor(cancelled=cancelled))
    else:
        table = raw_frame(frame, options, schema.file_columns)
    texts = (text for cells in table.columns.values() for text in cells.written)
    if table.encoding == GUESSED_ENCODING and not options.encoding and (words := accented_words(texts)):
        doubt = f"{table.name} is not Unicode, and was read as Windows-1252: {examples(words)}."
        table.notes += (f"{doubt} If those words look wrong, {OTHER_ENCODINGS}",)
    table = join_new_rows(card, table, options, is_labelled, cancelled)
    required = card.delivery.required_columns(card)
    check_present(required, table.name, table.columns, schema.file_columns, "that the model was trained on")
    return table


def is_headerless(schema: Schema) -> bool:
    """Return whether the training file had no header, so that its columns are named by position."""
    return all(name == str(position) for position, name in enumerate(schema.file_columns))


def _read(card: ModelCard, options: Options, ids: Collection[str], monitor: ReadMonitor) -> FileTable:
    schema, names = card.schema, card.schema.file_columns
    numbers = {column.name for column in schema.columns if column.kind == "number"}
    as_text = {name for name in schema.needed if name not in numbers}.union(ids)
    as_text |= {mine for join in schema.joins for mine, _ in join.keys}
    labels = {level for levels in card.levels.values() for level in levels}.union(map(fold, card.labels))
    others = [name for name in names if name not in schema.named("target")]
    # With no header, each column after an absent target would pass for its neighbour.
    is_shifted = is_headerless(schema) and tuple(others) != names[: len(others)]
    if not is_shifted or preview_table(options, rows=1).frame.shape[1] != len(others):
        return read_raw(options, TrainingColumns(names, as_text, labels), monitor)
    positions = {name: str(position) for position, name in enumerate(others)}
    expected = TrainingColumns(
        tuple(positions.values()), {positions.get(name, "") for name in as_text}, labels
    )
    table = read_raw(options, expected, monitor)
    note = (
        f"{table.name} has no header and fewer columns than the training table. What is absent was taken to "
        f"be the target, column {', '.join(schema.named('target'))}."
    )
    return replace(table, columns=dict(zip(others, table.columns.values(), strict=False)), notes=(note,))


class Extras(NamedTuple):
    """The columns to write besides the predictions."""

    probabilities: bool = False
    interval: float | None = None
    reasons: ReasonsWanted | None = None

    @property
    def needs_reference(self) -> bool:
        return bool(self.interval or self.reasons)


@dataclass(frozen=True, eq=False)
class PredictionInput:
    """A table that the model has accepted, ready for the pipeline."""

    name: str
    ids: dict[str, pd.Series]
    inputs: pd.DataFrame
    extras: Extras
    notes: list[str]
    unknown: UnknownCells | None  # for intervals
    written: Mapping[str, Cells]  # for reasons


@dataclass(frozen=True, eq=False)
class PredictionTable:
    """A table of predictions, with its warnings and the base values of any reasons."""

    frame: pd.DataFrame
    warnings: tuple[str, ...]
    base_values: dict[Quantity, float]  # to which the reasons' effects are added


def prepare_input(model: FinalModel, table: FileTable, ids: Sequence[str], extras: Extras) -> PredictionInput:
    """Validate a request and read its inputs. This needs no fitted model, so mistakes are refused early."""
    card, ids = model.card, resolve_names(ids, list(table.columns), table.name)
    if taken := {card.target, *card.targets, *(f"p({label})" for label in card.labels)} & set(ids):
        raise SpotcheckError(f"{min(taken)!r} will hold predictions, so it cannot be the id column.")
    check_extras(model, extras)
    inputs, notes = read_inputs(model, table)
    if card.schema.where:
        notes.append(f"Every row is predicted, though {card.model} learnt only where {card.schema.where}.")
    if extras.probabilities and card.overstates_rare_classes:
        again = shlex.join(["spotcheck", "run", "--like", card.run])
        notes.append(
            f"{card.model} has class weights and was scored before version 0.3, so its probabilities "
            f"overstate the rare classes. A new run corrects them: {again}"
        )
    copied = {name: _copy_ids(table.columns[name]) for name in ids}
    unknown = None
    if extras.interval and (reference := card.reference):

        def read(items: list[Input]) -> pd.DataFrame:
            return table_schema(card.with_inputs(items)).read(table, evaluate_limited, False)[0]

        unknown = UnknownCells(card, reference, inputs, find_unknown_cells(card, reference, inputs, read))
    return PredictionInput(table.name, copied, inputs, extras, notes, unknown, table.columns)


def read_inputs(
    model: FinalModel, table: FileTable, report_new_values: bool = True
) -> tuple[pd.DataFrame, list[str]]:
    """Convert a table to the pipeline's inputs, and return them with any warnings."""
    with reraise_unreadable():
        inputs, differences = model.estimator.schema.read(table, evaluate_limited, report_new_values)
    for name in model.card.schema.named("exposure"):
        if count := int(np.sum(~(inputs[name] >= 0))):
            raise SpotcheckError(
                f"The exposure {name!r} is missing or negative in {counted(count, 'row')} of {table.name}."
            )
    notes = list(table.notes)
    if lines := [change for change in table.changes if change.kind in LINES]:
        left_out = counted(sum(change.total for change in lines), "line")
        notes.append(
            f"No prediction for {left_out} of {table.name} that cannot be data. {describe_lines(lines)}"
        )
    return inputs, notes + _capped(differences)


def check_extras(model: FinalModel, extras: Extras) -> None:
    """Raise an error if the model cannot give the requested probabilities, intervals or reasons."""
    if extras.probabilities:
        _check_probabilities(model)
    if extras.interval is not None:
        _check_interval(model.card, extras.interval)
    if extras.reasons:
        _check_reasons(model, extras.reasons)


def _check_probabilities(model: FinalModel) -> None:
    card = model.card
    if card.output == "column" and not card.labels:
        raise SpotcheckError(f"{card.target!r} is a number, not a class, so it has no probabilities.")
    if not model.has_probabilities:
        calibrated = f"spotcheck resume RUN --add 'sigmoid({card.recipe['family']})'"
        advice = f"Choose another model, or add a calibrated one to the run: {calibrated}."
        advice = advice if card.labels else "Leave out --probabilities."
        raise SpotcheckError(f"{card.model} gives no probabilities. {advice}")


def _check_interval(card: ModelCard, level: float) -> None:
    if not 0 < level < 1:
        raise SpotcheckError(
            f"An interval covers a share of the rows between 0 and 1, such as 0.9, not {level:g}."
        )
    if card.learning_task.learner != "regressor":
        advice = " Its probabilities say how sure it is (--probabilities)." if card.labels else ""
        raise SpotcheckError(f"An interval is for a numeric target, and this is a {card.task} model.{advice}")
    for intervals in _reference(card, "intervals").intervals.values():
        intervals.check(level)


def _check_reasons(model: FinalModel, wanted: ReasonsWanted) -> None:
    if not model.card.targets:
        raise SpotcheckError(
            "A clustering has no reasons. Its plot `clusters` shows what sets each cluster apart."
        )
    _reference(model.card, "reasons")
    wanted.resolved(model.response)


def _reference(card: ModelCard, wanted: str) -> Reference:
    if card.reference is None:
        raise SpotcheckError(f"This model was saved without what {wanted} need. {card.how_to_upgrade}")
    return card.reference


@contextmanager
def wrap_model_errors(card: ModelCard, rows: str) -> Iterator[None]:
    """Silence a model's warnings while it predicts, and turn its errors into messages for the user."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ValueError, ArithmeticError, MemoryError) as error:
        cause = str(error).partition("\n")[0] or "it ran out of memory"
        raise SpotcheckError(
            f"{card.model} cannot predict {rows}: {cause.rstrip('.')}. Choose another model."
        ) from error


def predict_table(
    parts: Parts, request: PredictionInput, as_written: bool, tell: Callable[[str], None]
) -> PredictionTable:
    """Predict the rows of a table, and add the requested identifiers and extra columns.

    With `as_written`, classes are the training file's text. Otherwise they are what pandas would read it as.
    """
    card, notes, extras = parts[0][0].card, list(request.notes), request.extras
    base_values: dict[Quantity, float] = {}
    threads = min(usable_cores(), MAX_THREADS)
    with wrap_model_errors(card, f"the rows of {request.name}"):
        predictions = pd.concat(
            model.estimator.predictions(request.inputs[rows], extras.probabilities, as_written, threads)
            for model, rows in parts
        ).sort_index()
        if extras.reasons:
            responses = [(model.response, rows) for model, rows in parts]
            reasons, base_values = reasons_table(
                card, responses, request.inputs, request.written, extras.reasons, tell
            )
        if extras.interval and request.unknown:
            ends = _interval_ends(parts, request.unknown, predictions, extras.interval, notes)
            predictions = predictions.assign(**ends)
    if extras.reasons:
        predictions = pd.concat([predictions, reasons], axis=1)
    is_numeric = card.output == "column" and not card.labels
    if is_numeric and (n_failed := int((~np.isfinite(predictions[card.target])).sum())):
        notes.append(
            f"{card.model} has no answer for {counted(n_failed, 'row')}, too unlike its training rows."
        )
    columns = {f"{name}_" if name in request.ids else name: cells for name, cells in predictions.items()}
    return PredictionTable(pd.DataFrame(request.ids | columns), tuple(notes), base_values)


def _interval_ends(
    parts: Parts, unknown: UnknownCells, predictions: pd.DataFrame, level: float, notes: list[str]
) -> dict[str, np.ndarray]:
    """Return the columns of the intervals' ends, and add notes on the rows with unknown cells."""
    card, ends, is_wider = unknown.card, {}, np.zeros(len(predictions), bool)
    widths = np.sum([unknown.widths(model.response, rows, level) for model, rows in parts], axis=0)
    for name, min_width in zip(card.targets, widths.T, strict=True):
        around = partial(unknown.reference.intervals[name].around, predictions[name].to_numpy(), level)
        ends[f"low({name})"], ends[f"high({name})"] = both = around(at_least=min_width)
        is_wider |= np.ptp(both, axis=0) > NOTABLY_WIDER * np.ptp(around(), axis=0)
    is_missing = np.isnan(widths[:, 0])
    for problem, rows in (("The interval is wider", is_wider), ("There is no interval", is_missing)):
        marked = unknown.marks[rows].any()
        if columns := dict.fromkeys(repr(item.source) for item in card.schema.inputs if marked[item.name]):
            notes.append(
                f"{problem} for {counted(int(rows.sum()), 'row')} with a missing value or a new category in "
                f"{listed(list(columns))}, which the training rows seldom or never had."
            )
    return ends


def _copy_ids(cells: Cells) -> pd.Series:
    """Return an identifier column, as integers only if they would be written exactly as they were read."""
    if cells.values is not None and not cells.written:
        ids = pd.Series(cells.values)
        known = ids.dropna()
        are_whole = not cells.holds_dates and ((known % 1 == 0) & (known.abs() <= MAX_EXACT_INTEGER)).all()
    else:
        ids = pd.Series(cells.as_written(), dtype="str").replace("", None)
        are_whole = ids.dropna().str.fullmatch(WHOLE_NUMBER).all()
    return ids.astype("float64").astype("Int64" if ids.hasnans else "int64") if are_whole else ids


def _capped(notes: list[str]) -> list[str]:
    more = len(notes) - MAX_COLUMNS_WARNED_OF
    return notes if more < 2 else [*notes[:MAX_COLUMNS_WARNED_OF], f"{more:,} more warnings are like these."]
