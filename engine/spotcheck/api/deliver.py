"""Exporting, predicting and evaluating, shared by the commands, the app and the Python API."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from platform import python_version
from typing import Any

import pandas as pd

from spotcheck.api.monitor import Monitor
from spotcheck.api.refit import Refit
from spotcheck.api.requests import PredictRequest
from spotcheck.catalog.library import library_versions
from spotcheck.data.reading.table import FileTable
from spotcheck.data.write import WRITERS, check_writable, new_file, write_table
from spotcheck.delivery.card import ModelCard, path_digest
from spotcheck.delivery.evaluate import Evaluation
from spotcheck.delivery.files import joblib_bytes, load_skops, skops_bytes
from spotcheck.delivery.final_model import FinalModel, ModelSource
from spotcheck.delivery.later_rows import columns_as_written
from spotcheck.delivery.predict import Extras, read_new_table
from spotcheck.delivery.privacy import holds_rows
from spotcheck.delivery.reasons import ReasonsWanted
from spotcheck.delivery.requirements import embedding_model
from spotcheck.delivery.script import SUPPORT_SUFFIX, write_script
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.response import Quantity
from spotcheck.options import Options
from spotcheck.runtime.text.embeddings import FOLDER_VARIABLE, short_name
from spotcheck.runtime.words import counted
from spotcheck.serialization import dump
from spotcheck.tasks.threshold import OWN, parse_threshold

__all__ = [
    "FORMATS",
    "SUPPORT_SUFFIX",
    "WRITERS",
    "Delivery",
    "Evaluation",
    "ModelCard",
    "ModelSource",
    "check_output",
    "check_writable",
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
PICKLE_SUFFIXES = (".joblib", ".pkl", ".pickle")


@dataclass(frozen=True, eq=False)
class Delivery:
    """The result of an export or a prediction: the model's card, the file written, and any warnings."""

    card: ModelCard
    path: Path | None
    notes: tuple[str, ...]
    frame: pd.DataFrame | None = None  # the predictions
    interval: float | None = None
    base_values: dict[Quantity, float] = field(default_factory=dict)  # of the reasons
    requirements: tuple[str, ...] = ()  # of an export, as pip takes them
    scored: pd.DataFrame | None = None  # the predictions, with any probabilities that were not written

    @property
    def as_json(self) -> dict[str, Any]:
        card = self.card
        common = {"out": str(self.path), "model": card.model, "title": card.title, "fitted_rows": card.rows}
        common |= {"threshold": dump(card.threshold), "warnings": list(self.notes)}
        if self.frame is None:
            return common | {"requirements": list(self.requirements), "python": python_version()}
        bases = [{"of": quantity.as_json, "base": base} for quantity, base in self.base_values.items()]
        return common | {
            "rows": len(self.frame),
            "columns": list(self.frame),
            "interval": self.interval,
            "base_values": bases,
        }

    @property
    def related_tables(self) -> list[str]:
        """The names of the related tables that the model needs."""
        return list(dict.fromkeys(join.table for join in self.card.joins))

    @property
    def threshold_goal(self) -> str | None:
        """The threshold's goal in words, or None if the threshold was not searched for."""
        goal = parse_threshold(self.card.threshold_goal or OWN.typed)
        return str(goal) if goal.is_searched else None


def check_output(
    out: str | Path,
    suffixes: Sequence[str],
    overwrite: bool,
    sources: Sequence[str | Path | None] = (),
    card: ModelCard | None = None,
) -> Path:
    """Validate an output file's name before any long work, and return its path.

    Neither `sources` nor a table that the model learnt from is ever replaced.
    """
    path = check_writable(out, overwrite=True)
    if path.suffix.lower() not in suffixes:
        raise SpotcheckError(f"Cannot tell how to write {out}. End its name in {', '.join(suffixes)}.")
    inputs = (Path(os.path.expanduser(source)) for source in sources if source)
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise SpotcheckError(f"{out} is one of the inputs, and would be lost. Choose another name.")
    if card and path.exists() and _is_training_table(path, card):
        raise SpotcheckError(
            f"{out} is a table that {card.model} learnt from, and would be lost. Choose another name."
        )
    if os.path.lexists(path) and not overwrite:
        raise SpotcheckError(f"{out} exists already. Choose another name, or replace it with --overwrite.")
    return path


def _is_training_table(path: Path, card: ModelCard) -> bool:
    return path_digest(path) in card.data_files or (not card.data_files and path.name == card.data)


def is_model_file(reference: str) -> bool:
    return Path(reference).suffix.lower() in (*FORMATS, *PICKLE_SUFFIXES)


def open_model(path: str | Path, threshold: str | None = None) -> tuple[FinalModel, list[str]]:
    """Load a .skops export, and return the model and any warnings. Pickles and scripts are refused."""
    path = Path(os.path.expanduser(path))
    if path.suffix.lower() in PICKLE_SUFFIXES:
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
    """Write a run's model to a .skops, .joblib or .py file, as the suffix of `out` says."""
    watch = watch or Monitor()
    path = check_output(out, list(FORMATS), overwrite, [refit.run.path, *refit.run.options.plugin])
    suffix = path.suffix.lower()
    if suffix == ".py":
        watch.begin(f"Writing {path.name}")
        notes = write_script(refit.unfitted, refit.dataset, refit.train, refit.run.options, path, overwrite)
    else:
        refit.preview(with_reference=suffix == ".skops")
        model = refit.fit(watch.begin)
        watch.begin(f"Writing {path.name}")
        data, notes = joblib_bytes(model) if suffix == ".joblib" else (skops_bytes(model), [])
        watch.begin(f"Writing {path.name}")  # again, since it raises if the user has cancelled meanwhile
        if held := _rows_held(model):
            notes.append(f"{path.name} holds {held}. Only you can read it; share it as you would the table.")
        with new_file(path, overwrite, private=bool(held)) as scratch:
            scratch.write_bytes(data)
    if embeddings := embedding_model(refit.unfitted.pipeline):
        notes.append(
            f"It needs the embedding model {short_name(embeddings)}, which is not in the file. Where that "
            f"can be neither found nor downloaded, set {FOLDER_VARIABLE} to a folder that holds it."
        )
    if refit.dataset.test_name:
        notes.append(f"The model learns from {refit.dataset.test_name} too, so that file cannot test it.")
    requirements = refit.unfitted.requirements(*([] if suffix == ".py" else [suffix[1:]]))
    return Delivery(refit.unfitted.card, path, (*refit.notes, *notes), requirements=requirements)


def _rows_held(model: FinalModel) -> str:
    """Describe the user's rows that a fitted model contains, or return "" if it has none."""
    if holds_rows(model.pipeline, model.card.rows):
        return f"training rows, which {model.card.title} needs to predict"
    if history := model.card.history:
        n_rows = len(next(iter(history.values())))
        return f"your latest {counted(n_rows, 'row')}, which a forecast starts from"
    return ""


def save_rows(frame: pd.DataFrame, out: str | Path, overwrite: bool) -> str:
    """Write some of a run's rows, and return a message that says what was written."""
    notes = write_table(frame, out, overwrite)
    wrote = f"Wrote {counted(len(frame), 'row')} to {out}. It holds your data, so only you can read it."
    return " ".join([wrote, *notes])


def predict(
    source: ModelSource,
    table: FileTable | None,
    request: PredictRequest,
    overwrite: bool = False,
    watch: Monitor | None = None,
    with_scores: bool = False,
) -> Delivery:
    """Predict the rows of a table, and write them to `request.out` if that is set.

    `table` comes from `read_new_table`. `source` has the request's model and threshold already. With
    `with_scores`, the result's `scored` has any probabilities of the classes, even if they are not written.
    """
    watch, out, card = watch or Monitor(), request.out, source.preview().card
    inputs = table.paths if table else ()
    path = None if out is None else check_output(out, list(WRITERS), overwrite, inputs, card)
    if request.label and not request.reasons:
        raise SpotcheckError("A class or target to explain (--class) needs reasons too (--reasons).")
    if request.toward is not None and not request.reasons:
        raise SpotcheckError("--toward chooses among the reasons, so it needs --reasons too.")
    reasons = ReasonsWanted(request.reasons, request.label, request.toward) if request.reasons else None
    adds_scores = with_scores and bool(card.labels) and source.preview().has_probabilities
    unwritten = [f"p({label})" for label in card.labels if adds_scores and not request.probabilities]
    extras = Extras(request.probabilities or adds_scores, request.interval, reasons)
    as_written = bool(path and path.suffix.lower() in (".csv", ".tsv"))
    card, predictions = card.delivery.predict(source, table, request.id, extras, as_written, watch.begin)
    notes, frame = list(predictions.warnings), predictions.frame.drop(columns=unwritten, errors="ignore")
    if path:
        watch.begin(f"Writing {path.name}")
        notes += write_table(frame, path, overwrite, private=False)
    return Delivery(
        card, path, tuple(notes), frame, extras.interval, predictions.base_values, scored=predictions.frame
    )


def evaluate(
    source: ModelSource, options: Options, watch: Monitor | None = None, frame: pd.DataFrame | None = None
) -> Evaluation:
    """Evaluate a model on `frame`, or else on the table that `options.data` names."""
    watch, card = watch or Monitor(), source.preview().card
    watch.begin(f"Reading {options.data or 'the table'}")
    table = read_new_table(card, options, columns_as_written(card), watch.cancelled, frame, is_labelled=True)
    return card.delivery.evaluate(source, table, watch.begin)
