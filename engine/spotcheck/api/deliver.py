"""Export and predict, for the commands, the app and Python alike."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.api.monitor import Monitor
from spotcheck.api.refit import Refit
from spotcheck.api.requests import PredictRequest
from spotcheck.catalog.library import library_versions
from spotcheck.data.reading.table import FileTable
from spotcheck.data.write import WRITERS, check_new, new_file, write_table
from spotcheck.delivery.card import ModelCard, path_digest
from spotcheck.delivery.evaluate import Evaluation, evaluate_rows
from spotcheck.delivery.files import joblib_bytes, load_skops, skops_bytes
from spotcheck.delivery.final_model import FinalModel
from spotcheck.delivery.forecast import evaluate_forecasts, forecast_table, later_steps, next_steps
from spotcheck.delivery.later_rows import columns_as_written, read_later_rows
from spotcheck.delivery.predict import (
    Extras,
    Parts,
    predict_table,
    prepare_input,
    read_inputs,
    read_new_table,
)
from spotcheck.delivery.privacy import holds_rows
from spotcheck.delivery.script import SUPPORT_SUFFIX, script_requirements, write_script
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.response import Quantity
from spotcheck.options import Options
from spotcheck.runtime.words import counted
from spotcheck.serialization import dump
from spotcheck.store.results import HOLDOUT
from spotcheck.tasks.threshold import OWN, parse_threshold

__all__ = [
    "FORMATS",
    "SUPPORT_SUFFIX",
    "WRITERS",
    "Delivery",
    "Evaluation",
    "ModelCard",
    "Source",
    "check_new",
    "check_output",
    "export",
    "is_model_file",
    "open_model",
    "predict",
    "read_new_table",
    "save_rows",
]

FORMATS = {
    ".skops": "for `spotcheck predict`, which runs no code from it",
    ".joblib": "for Python; takes a DataFrame, and needs no spotcheck",
    ".py": "a script that fits it anew, and needs no spotcheck",
}
PICKLES = (".joblib", ".pkl", ".pickle")

Source = Refit | FinalModel  # a model of a run, or a saved one


@dataclass(frozen=True, eq=False)
class Delivery:
    card: ModelCard
    path: Path | None
    notes: tuple[str, ...]
    frame: pd.DataFrame | None = None  # the predictions
    interval: float | None = None
    base_values: dict[Quantity, float] = field(default_factory=dict)  # of the reasons
    requirements: tuple[str, ...] = ()  # of an export, as pip takes them

    @property
    def as_json(self) -> dict[str, Any]:
        card = self.card
        about = {"out": str(self.path), "model": card.model, "title": card.title, "fitted_rows": card.rows}
        about |= {"threshold": dump(card.threshold), "warnings": list(self.notes)}
        if self.frame is None:
            return about | {"requirements": list(self.requirements), "python": python_version()}
        bases = [{"of": quantity.as_json, "base": base} for quantity, base in self.base_values.items()]
        return about | {
            "rows": len(self.frame),
            "columns": list(self.frame),
            "interval": self.interval,
            "base_values": bases,
        }

    @property
    def threshold_goal(self) -> str | None:
        """In words, where the threshold was searched for."""
        goal = parse_threshold(self.card.threshold_goal or OWN.typed)
        return str(goal) if goal.is_searched else None


def check_output(
    out: str | Path,
    suffixes: Sequence[str],
    overwrite: bool,
    sources: Sequence[str | Path | None] = (),
    card: ModelCard | None = None,
) -> Path:
    """Refuse a name before any long work. Neither `sources` nor what a model learnt from is ever replaced."""
    path = check_new(out, overwrite=True)
    if path.suffix.lower() not in suffixes:
        raise SpotcheckError(f"Cannot tell how to write {out}. End its name in {', '.join(suffixes)}.")
    for source in filter(None, sources):
        if (
            path.exists()
            and Path(os.path.expanduser(source)).exists()
            and path.samefile(Path(os.path.expanduser(source)))
        ):
            raise SpotcheckError(f"{out} is one of the inputs, and would be lost. Choose another name.")
    if (
        card
        and path.exists()
        and (path_digest(path) in card.data_files or (not card.data_files and path.name == card.data))
    ):
        raise SpotcheckError(
            f"{out} is a table that {card.model} learnt from, and would be lost. Choose another name."
        )
    if os.path.lexists(path) and not overwrite:
        raise SpotcheckError(f"{out} exists already. Choose another name, or replace it with --overwrite.")
    return path


def is_model_file(reference: str) -> bool:
    return Path(reference).suffix.lower() in (*FORMATS, *PICKLES)


def open_model(path: str | Path, threshold: str | None = None) -> tuple[FinalModel, list[str]]:
    path = Path(os.path.expanduser(path))
    if path.suffix.lower() in PICKLES:
        raise SpotcheckError(
            f"{path} is a pickle, and loading one runs whatever code it holds, so spotcheck never does. "
            "Predict from the run or from a .skops export. If you trust the file, use joblib.load in Python."
        )
    if path.suffix.lower() == ".py":
        raise SpotcheckError(
            f"{path} is a script, which spotcheck never runs. It runs by itself, with python."
        )
    model, notes = load_skops(path, library_versions())
    return model.with_threshold(threshold), notes


def export(refit: Refit, out: str | Path, overwrite: bool = False, watch: Monitor | None = None) -> Delivery:
    watch = watch or Monitor()
    path = check_output(out, list(FORMATS), overwrite, [refit.run.path, *refit.run.options.plugin])
    if path.suffix.lower() == ".py":
        watch.begin(f"Writing {path.name}")
        notes = write_script(refit.unfitted, refit.dataset, refit.train, refit.run.options, path, overwrite)
    else:
        model_of(refit, with_reference=path.suffix.lower() == ".skops")
        model = refit.fit(watch.begin)
        watch.begin(f"Writing {path.name}")
        data, notes = joblib_bytes(model) if path.suffix.lower() == ".joblib" else (skops_bytes(model), [])
        watch.begin(f"Writing {path.name}")  # again, since it raises if the user has cancelled meanwhile
        if held := _rows_held(model):
            notes.append(f"{path.name} holds {held}. Only you can read it; share it as you would the table.")
        with new_file(path, overwrite, private=bool(held)) as scratch:
            scratch.write_bytes(data)
    if refit.dataset.test_name:
        notes.append(f"The model learns from {refit.dataset.test_name} too, so that file cannot test it.")
    suffix = path.suffix.lower()
    requirements = (
        script_requirements(refit.unfitted) if suffix == ".py" else refit.unfitted.requirements(suffix[1:])
    )
    return Delivery(refit.unfitted.card, path, (*refit.notes, *notes), requirements=requirements)


def _rows_held(model: FinalModel) -> str:
    if holds_rows(model.pipeline, model.card.rows):
        return f"training rows, which {model.card.title} needs to predict"
    if history := model.card.history:
        return (
            f"your latest {counted(len(next(iter(history.values()))), 'row')}, which a forecast starts from"
        )
    return ""


def save_rows(frame: pd.DataFrame, out: str | Path, overwrite: bool) -> str:
    """Write some of a run's rows, and say what was written."""
    notes = write_table(frame, out, overwrite)
    wrote = f"Wrote {counted(len(frame), 'row')} to {out}. It holds your data, so only you can read it."
    return " ".join([wrote, *notes])


def predict(
    source: Source,
    table: FileTable | None,
    request: PredictRequest,
    overwrite: bool = False,
    watch: Monitor | None = None,
) -> Delivery:
    """`table` comes from `read_new_table`. `source` has the request's model and threshold already."""
    watch, out = watch or Monitor(), request.out
    path = (
        None
        if out is None
        else check_output(out, list(WRITERS), overwrite, table.paths if table else (), model_of(source).card)
    )
    if request.label and not request.reasons:
        raise SpotcheckError("A class or target to explain (--class) needs reasons too (--reasons).")
    extras = Extras(request.probabilities, request.interval, request.reasons, request.label)
    schema = model_of(source).card.schema
    model = model_of(source, bool(extras.interval or extras.reasons or (schema.forecast and schema.where)))
    if model.card.schema.forecast:
        if request.id:
            raise SpotcheckError(
                "A forecast's rows are named by their series and time, so it copies no column (--id)."
            )
        cases, notes = next_steps(model, table, extras)
        model, notes = _fitted_on_all_rows(source, watch), [*_notes_of(source), *notes]
        predictions = forecast_table(model, cases, extras, watch.begin)
    elif table is None:
        raise SpotcheckError("Name the table to predict (DATA). Only a run with --horizon needs none.")
    else:
        asked = prepare_input(model, table, request.id, extras)
        parts, notes = _models_for_rows(source, asked.inputs, table.name, watch)
        watch.begin(f"Predicting {table.rows:,} rows")
        as_written = bool(path and path.suffix.lower() in (".csv", ".tsv"))
        model, predictions = parts[0][0], predict_table(parts, asked, as_written, watch.begin)
    if path:
        watch.begin(f"Writing {path.name}")
        notes += write_table(predictions.frame, path, overwrite, private=False)
    notes += predictions.warnings
    return Delivery(
        model.card, path, tuple(notes), predictions.frame, extras.interval, predictions.base_values
    )


def evaluate(
    source: Source, options: Options, watch: Monitor | None = None, frame: pd.DataFrame | None = None
) -> Evaluation:
    """On the table `options.data`, unless a `frame` is given."""
    watch, card = watch or Monitor(), model_of(source).card
    watch.begin(f"Reading {options.data or 'the table'}")
    table = read_new_table(card, options, columns_as_written(card), watch.cancelled, frame)
    model = model_of(source, with_reference=True)
    if card.schema.forecast:
        cases, notes = later_steps(model, table)
        found = evaluate_forecasts(_fitted_on_all_rows(source, watch), cases, table.name)
        return replace(found, notes=(*_notes_of(source), *found.notes, *notes))
    # Drift covers new values, except in a file from before format 3, which has no vocabularies.
    is_covered = model.card.reference and (model.card.reference.histograms.vocabularies or not card.levels)
    inputs, notes = read_inputs(model, table, of_new_values=not is_covered)
    later = read_later_rows(model.card, table)
    is_learnt = np.zeros(table.rows, bool)
    if isinstance(source, Refit):
        is_learnt = (
            later.is_kept & source.are_training_rows(inputs, later.y_true) & ~source.are_test_rows(inputs)
        )
    if has_new_rows := (later.is_kept & ~is_learnt).any():
        later = replace(later, is_kept=later.is_kept & ~is_learnt)
        if is_learnt.any():
            notes.append(
                f"{table.name} has {counted(int(is_learnt.sum()), 'row')} that the model learnt from. "
                "Such rows are left out."
            )
    parts, of_fits = _models_for_rows(source, inputs, table.name, watch)
    watch.begin(f"Evaluating {table.rows:,} rows")
    found = evaluate_rows(parts, inputs, later, table.name)
    if found.scored_rows and not has_new_rows:
        why = f"The model has learnt from every row of {table.name}, so this says nothing about new rows."
        found = replace(found, verdict=None, worse=(), concept_drift=False, why_no_verdict=why)
    if model.card.reference is None:
        lacking = (
            "This model was saved without its training columns' histograms and its expected range, so drift"
        )
        notes.append(f"{lacking} is not checked. {card.how_to_upgrade}")
    return replace(found, notes=(*of_fits, *later.notes, *notes))


def model_of(source: Source, with_reference: bool = False) -> FinalModel:
    """The model and its card. For a run it is not fitted yet."""
    if not isinstance(source, Refit):
        return source
    if with_reference:
        source.add_reference()
    return source.unfitted


def _notes_of(source: Source) -> list[str]:
    return source.notes if isinstance(source, Refit) else []


def _fitted_on_all_rows(source: Source, watch: Monitor) -> FinalModel:
    return source.fit(watch.begin) if isinstance(source, Refit) else source


def _models_for_rows(
    source: Source, inputs: pd.DataFrame, name: str, watch: Monitor
) -> tuple[Parts, list[str]]:
    if not isinstance(source, Refit):
        return [(source, np.ones(len(inputs), bool))], []
    notes, is_test = source.notes, source.are_test_rows(inputs)
    has_only_test_rows = is_test.any() and is_test.all()
    parts = [] if has_only_test_rows else [(source.fit(watch.begin), ~is_test)]
    if is_test.any():
        parts.append((source.fit(watch.begin, HOLDOUT), is_test))
        notes.append(
            f"{name} has {counted(int(is_test.sum()), 'row')} of the --test file. "
            "For such rows, the model is fitted on the training file alone."
        )
    return parts, notes
