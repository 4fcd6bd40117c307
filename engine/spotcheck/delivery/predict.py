"""Predictions for a new table: one row for each of its rows, in order."""

import shlex
import threading
import time
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.combine import check_present
from spotcheck.data.derive import evaluate_limited
from spotcheck.data.findings import LINES, lines_told
from spotcheck.data.read import preview_table, raw_frame, read_raw
from spotcheck.data.reading.convert import refusing
from spotcheck.data.reading.encodings import GUESSED_ENCODING, OTHER_ENCODINGS, accented_words
from spotcheck.data.reading.source import ReadMonitor
from spotcheck.data.reading.table import Expected, FileTable
from spotcheck.data.schema import Schema
from spotcheck.data.values import pick_names
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.final_model import FinalModel
from spotcheck.delivery.reference import Reference
from spotcheck.delivery.unknown_cells import UnknownCells, find_unknown_cells
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.background import as_inputs
from spotcheck.explaining.response import Quantity, Response
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import MAX_EXACT_INTEGER, Cells
from spotcheck.runtime.parsing.labels import fold
from spotcheck.runtime.words import counted, examples, listed
from spotcheck.system.limits import usable_cores

MAX_COLUMNS_WARNED_OF = 8
NOTABLY_WIDER = 1.1
ROWS_TO_JUDGE_PACE = 50
BASE = "base value"  # a column, where the rows do not share one
Parts = Sequence[tuple[FinalModel, np.ndarray]]  # each model answers for the rows that are marked beside it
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
    texts = (text for cells in table.columns.values() for text in cells.written)
    if table.encoding == GUESSED_ENCODING and not options.encoding and (words := accented_words(texts)):
        doubt = f"{table.name} is not Unicode, and was read as Windows-1252: {examples(words)}."
        table.notes += (f"{doubt} If those words look wrong, {OTHER_ENCODINGS}",)
    check_present(
        card.delivery.required_columns(card),
        table.name,
        table.columns,
        schema.file_columns,
        "that the model was trained on",
    )
    return table


def is_headerless(schema: Schema) -> bool:
    return all(name == str(position) for position, name in enumerate(schema.file_columns))


def _read(card: ModelCard, options: Options, ids: Collection[str], watch: ReadMonitor) -> FileTable:
    schema, names = card.schema, card.schema.file_columns
    numbers = {column.name for column in schema.columns if column.kind == "number"}
    as_text = {name for name in schema.needed if name not in numbers}.union(ids)
    labels = {level for levels in card.levels.values() for level in levels}.union(map(fold, card.labels))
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


class Extras(NamedTuple):
    """The columns to write besides the predictions."""

    probabilities: bool = False
    interval: float | None = None
    reasons: int | None = None
    label: str | None = None  # the class or target that the reasons are for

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


@dataclass(frozen=True, eq=False)
class PredictionTable:
    frame: pd.DataFrame
    warnings: tuple[str, ...]
    base_values: dict[Quantity, float]  # to which the reasons' effects are added


def prepare_input(model: FinalModel, table: FileTable, ids: Sequence[str], extras: Extras) -> PredictionInput:
    """Needs no fitted model, so that a mistake is refused before the fit."""
    card, ids = model.card, pick_names(ids, list(table.columns), table.name)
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
    copied = {name: _as_given(table.columns[name]) for name in ids}
    unknown = None
    if extras.interval and (reference := card.reference):
        unknown = UnknownCells(card, reference, inputs, find_unknown_cells(card, reference, table, inputs))
    return PredictionInput(table.name, copied, inputs, extras, notes, unknown)


def read_inputs(
    model: FinalModel, table: FileTable, of_new_values: bool = True
) -> tuple[pd.DataFrame, list[str]]:
    """The table as the pipeline takes it, and what there is to warn of."""
    with refusing():
        inputs, differences = model.estimator.schema.read(table, evaluate_limited, of_new_values)
    notes = list(table.notes)
    if lines := [change for change in table.changes if change.kind in LINES]:
        count = counted(sum(change.total for change in lines), "line")
        notes.append(f"No prediction for {count} of {table.name} that cannot be data. {lines_told(lines)}")
    return inputs, notes + _capped(differences)


def check_extras(model: FinalModel, extras: Extras) -> None:
    if extras.probabilities:
        _check_probabilities(model)
    if extras.interval is not None:
        _check_interval(model.card, extras.interval)
    if extras.reasons:
        _check_reasons(model, extras.label)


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
    if card.kind_of_task.learner != "regressor":
        advice = " Its probabilities say how sure it is (--probabilities)." * bool(card.labels)
        raise SpotcheckError(f"An interval is for a numeric target, and this is a {card.task} model.{advice}")
    for intervals in _reference(card, "intervals").intervals.values():
        intervals.check(level)


def _check_reasons(model: FinalModel, label: str | None) -> None:
    if not model.card.targets:
        raise SpotcheckError(
            "A clustering has no reasons. Its plot `clusters` shows what sets each cluster apart."
        )
    _reference(model.card, "reasons")
    model.response.candidates(label)


def _reference(card: ModelCard, wanted: str) -> Reference:
    if card.reference is None:
        raise SpotcheckError(f"This model was saved without what {wanted} need. {card.how_to_upgrade}")
    return card.reference


@contextmanager
def explaining_model_errors(card: ModelCard, table: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ValueError, ArithmeticError, MemoryError) as error:
        cause = str(error).partition("\n")[0] or "it ran out of memory"
        raise SpotcheckError(
            f"{card.model} cannot predict the rows of {table}: {cause.rstrip('.')}. Choose another model."
        ) from error


def predict_table(
    parts: Parts, request: PredictionInput, as_written: bool, tell: Callable[[str], None]
) -> PredictionTable:
    """With `as_written`, classes are the training file's text, and else what pandas would make of that."""
    card, notes, extras = parts[0][0].card, list(request.notes), request.extras
    with explaining_model_errors(card, request.name):
        answers = pd.concat(
            model.estimator.predictions(request.inputs[rows], extras.probabilities, as_written)
            for model, rows in parts
        ).sort_index()
        responses = [(model.response, rows) for model, rows in parts]
        reasons, base_values = (
            reasons_table(card, responses, request.inputs, extras, tell)
            if extras.reasons
            else (pd.DataFrame(), {})
        )
        if extras.interval and request.unknown:
            answers = answers.assign(
                **_interval_ends(parts, request.unknown, answers, extras.interval, notes)
            )
    answers = pd.concat([answers, reasons], axis=1) if extras.reasons else answers
    if (
        card.output == "column"
        and not card.labels
        and (lost := int((~np.isfinite(answers[card.target])).sum()))
    ):
        notes.append(f"{card.model} has no answer for {counted(lost, 'row')}, too unlike its training rows.")
    columns = request.ids | {f"{name}{'_' * (name in request.ids)}": cells for name, cells in answers.items()}
    return PredictionTable(pd.DataFrame(columns), tuple(notes), base_values)


def _interval_ends(
    parts: Parts, unknown: UnknownCells, answers: pd.DataFrame, level: float, notes: list[str]
) -> dict[str, np.ndarray]:
    card, ends, is_wider = unknown.card, {}, np.zeros(len(answers), bool)
    widths = np.sum([unknown.widths(model.response, rows, level) for model, rows in parts], axis=0)
    for name, own in zip(card.targets, widths.T, strict=True):
        around = partial(unknown.reference.intervals[name].around, answers[name].to_numpy(), level)
        ends[f"low({name})"], ends[f"high({name})"] = both = around(at_least=own)
        is_wider |= np.ptp(both, axis=0) > NOTABLY_WIDER * np.ptp(around(), axis=0)
    for said, rows in {
        "The interval is wider": is_wider,
        "There is no interval": np.isnan(widths[:, 0]),
    }.items():
        marked = unknown.marks[rows].any()
        if columns := dict.fromkeys(repr(item.source) for item in card.schema.inputs if marked[item.name]):
            notes.append(
                f"{said} for {counted(int(rows.sum()), 'row')} with a missing value or a new category in "
                f"{listed(list(columns))}, which the training rows seldom or never had."
            )
    return ends


def reasons_table(
    card: ModelCard,
    parts: Sequence[tuple[Response, np.ndarray]],
    inputs: pd.DataFrame,
    extras: Extras,
    tell: Callable[[str], None],
) -> tuple[pd.DataFrame, dict[Quantity, float]]:
    """Each row's largest effects, and the base values."""
    from spotcheck.explaining.reasons import reasons_in_batches

    began, total = time.monotonic(), len(inputs)
    background = as_inputs(_reference(card, "reasons").background, card.schema)
    batches, done = [], 0
    for response, rows in parts:
        for batch in reasons_in_batches(response, inputs[rows], background, extras.label, usable_cores()):
            largest = np.argsort(-np.abs(batch.effects), axis=1, kind="stable")[:, : extras.reasons]
            batches.append(
                (batch.quantities, batch.base, largest, np.take_along_axis(batch.effects, largest, 1))
            )
            done += len(largest)
            left = f", about {(time.monotonic() - began) * (total - done) / done:,.0f} s left"
            tell(f"Finding the reasons: {done:,} of {total:,} rows{left * (done > ROWS_TO_JUDGE_PACE)}")
    quantities, bases, largest, effects = map(np.concatenate, zip(*batches, strict=True))
    columns: dict[str, np.ndarray] = {}
    for at in range(largest.shape[1]):
        columns[f"reason({at + 1})"] = np.array(card.schema.features, object)[largest[:, at]]
        columns[f"effect({at + 1})"] = effects[:, at] + 0.0
    base_values = {
        parts[0][0].quantities[at]: float(bases[quantities == at][0]) for at in np.unique(quantities)
    }
    if len(parts) > 1 or not card.delivery.predicts_each_row:  # each fit has its own, as has each step
        columns, base_values = {BASE: bases} | columns, {}
    return pd.DataFrame(columns, np.concatenate([np.flatnonzero(rows) for _, rows in parts])), base_values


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
