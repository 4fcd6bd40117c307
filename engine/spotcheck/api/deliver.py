"""Export and predict, for the commands, the app and Python alike."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from spotcheck.api.forms import Monitor
from spotcheck.api.refit import Refit
from spotcheck.catalog.library import library_versions
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.titles import title_of
from spotcheck.data.reading.table import FileTable
from spotcheck.data.write import WRITERS, check_new, new_file, write_table
from spotcheck.delivery.card import FinalModel, ModelCard, path_digest
from spotcheck.delivery.files import joblib_bytes, load_skops, skops_bytes
from spotcheck.delivery.predict import predict_table, prepare_request, read_new_table
from spotcheck.delivery.script import write_script
from spotcheck.errors import SpotcheckError
from spotcheck.runtime.changes import counted
from spotcheck.serialization import load
from spotcheck.store.results import HOLDOUT
from spotcheck.tasks.threshold import OWN, parse_threshold

__all__ = [
    "FORMATS",
    "WRITERS",
    "Delivery",
    "check_new",
    "check_output",
    "export",
    "is_model_file",
    "open_model",
    "predict",
    "read_new_table",
    "write_table",
]

FORMATS = {
    ".skops": "for `spotcheck predict`, which runs no code from it",
    ".joblib": "for Python; takes a DataFrame, and needs no spotcheck",
    ".py": "a script that fits it anew, and needs no spotcheck",
}
PICKLES = (".joblib", ".pkl", ".pickle")


@dataclass(frozen=True, eq=False)
class Delivery:
    card: ModelCard
    path: Path | None
    notes: tuple[str, ...]
    frame: pd.DataFrame | None = None  # the predictions

    @property
    def threshold_goal(self) -> str | None:
        """In words, where the threshold was searched for."""
        goal = parse_threshold(self.card.threshold_goal or OWN.typed)
        return str(goal) if goal.is_searched else None

    @property
    def title(self) -> str:
        return title_of(load(Recipe, self.card.recipe))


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
        model = refit.fit(watch.begin)
        watch.begin(f"Writing {path.name}")
        data, notes = joblib_bytes(model) if path.suffix.lower() == ".joblib" else (skops_bytes(model), [])
        watch.begin(f"Writing {path.name}")
        with new_file(path, overwrite) as scratch:
            scratch.write_bytes(data)
    if refit.dataset.test_name:
        notes.append(f"The model learns from {refit.dataset.test_name} too, so that file cannot test it.")
    return Delivery(refit.unfitted.card, path, (*refit.notes, *notes))


def predict(
    source: Refit | FinalModel,
    table: FileTable,
    out: str | Path | None = None,
    ids: Sequence[str] = (),
    probabilities: bool = False,
    overwrite: bool = False,
    watch: Monitor | None = None,
) -> Delivery:
    """`table` comes from `read_new_table`."""
    watch, notes = watch or Monitor(), []
    model = source.unfitted if isinstance(source, Refit) else source
    path = None if out is None else check_output(out, list(WRITERS), overwrite, table.paths, model.card)
    request = prepare_request(model, table, ids, probabilities)
    parts = [(model, np.ones(table.rows, bool))]
    if isinstance(source, Refit):
        notes, is_test = source.notes, source.are_test_rows(request.inputs)
        has_only_test_rows = is_test.any() and is_test.all()
        parts = [] if has_only_test_rows else [(source.fit(watch.begin), ~is_test)]
        if is_test.any():
            parts.append((source.fit(watch.begin, HOLDOUT), is_test))
            notes.append(
                f"{table.name} has {counted(int(is_test.sum()), 'row')} of the --test file. "
                "For such rows, the model is fitted on the training file alone."
            )
    watch.begin(f"Predicting {table.rows:,} rows")
    predictions = predict_table(
        parts, request, as_written=bool(path and path.suffix.lower() in (".csv", ".tsv"))
    )
    if path:
        watch.begin(f"Writing {path.name}")
        write_table(predictions.frame, path, overwrite, private=False)
    return Delivery(parts[0][0].card, path, (*notes, *predictions.warnings), predictions.frame)
