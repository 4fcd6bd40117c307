"""A model as a script that fits it anew, with no spotcheck."""

import hashlib
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.inputs import model_inputs
from spotcheck.data.write import check_new, new_file, write_table
from spotcheck.delivery.card import FinalModel, ModelCard
from spotcheck.delivery.predict import is_headerless
from spotcheck.delivery.source import Unwritable, Writer, after, lay_out
from spotcheck.errors import SpotcheckError
from spotcheck.fitting.fit import TrainSet
from spotcheck.options import Options
from spotcheck.runtime.bundle import MODULES, bundle

COPY_SUFFIX = ".rows.jsonl"
DISTRIBUTIONS = {"sklearn": "scikit-learn"}
IMPORTED = {"numpy", "pandas", "scipy", "sklearn", "xgboost", "joblib", "lightgbm", "catboost", "duckdb"}
OPENING = '''"""Fits a model that spotcheck scored, and predicts with it.

    python THIS_SCRIPT NEW.csv PREDICTIONS.csv [--id COLUMN] [--probabilities] [--train FILE]

From Python: `predict(fit(), frame)`. The model and its settings come first. All that follows them is
spotcheck's own code for reading cells, which is the same in every script.
"""
'''
CLOSING = 'if __name__ == "__main__":\n    main()\n'


def write_script(
    model: FinalModel, dataset: Dataset, train: TrainSet, options: Options, path: Path, overwrite: bool
) -> list[str]:
    """It reads the training file where it gets the very same rows from it, and else a copy beside it."""
    if path.stem in IMPORTED or path.stem in sys.stdlib_module_names:
        raise SpotcheckError(
            f"A script named {path.name} would hide the module {path.stem}. Choose another name."
        )
    dataset = dataset.take(train.rows)
    original, notes = Path(next(iter(dataset.paths), "")), []
    source = _source(model, dataset, options)
    with new_file(path, overwrite) as scratch:
        if original.is_file() and _reads_the_same(source, original, model.card, dataset, train):
            training_file, place = original, f"Path({str(original)!r})"
        else:
            training_file = check_new(path.with_suffix(COPY_SUFFIX), overwrite)
            place = f"Path(__file__).with_suffix({COPY_SUFFIX!r})"
            write_table(_copy(model.card, dataset), training_file, overwrite)
            notes.append(
                f"The script cannot get the training rows from {model.card.data} by itself, so it reads them "
                f"from {training_file}. Keep the two together. "
                "That file holds your data, so only you can read it."
            )
        with training_file.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        scratch.write_text(
            f"TRAINING_FILE = {place}\nTRAINING_SHA256 = {digest!r}".join(source), encoding="utf-8"
        )
    return notes


def _source(model: FinalModel, dataset: Dataset, options: Options) -> tuple[str, str]:
    """What stands before and after the lines that name the training file."""
    card, writer = model.card, Writer()
    try:
        pipeline = writer.function("build", model.pipeline)
    except Unwritable as error:
        raise SpotcheckError(
            f"{card.model} cannot be a script: {error} comes from no installed library. "
            "Export it as .joblib, or predict from the run."
        ) from error
    settings = {"READING": _reading(card, dataset, options), "SCHEMA": card.runtime_schema()}
    constants = [lay_out(after(f"{name} = ", writer.code(value))) for name, value in settings.items()]
    derives = bool(card.schema.replayed)
    imports, runtime = bundle([*MODULES, *["derive"] * derives, "script"])
    about = _about(card, writer.packages | ({"duckdb"} if derives else set()))
    top = "\n".join([OPENING, about, "", imports, *writer.imports, "", ""])
    return top, "\n\n\n".join(["", pipeline, "\n".join(constants), *writer.constants, runtime, CLOSING])


def _about(card: ModelCard, packages: set[str]) -> str:
    needed = [
        "pandas",
        *(DISTRIBUTIONS.get(name, name) for name in sorted(packages - sys.stdlib_module_names)),
    ]
    score = "" if card.score is None else f", {card.metric} {card.score:.4g} on its folds"
    lines = [
        f"{card.model} predicts {', '.join(card.targets) or 'the clusters'} of {card.data}{score}.",
        "Made with " + ", ".join(f"{name} {card.versions.get(name, '')}".strip() for name in needed) + ".",
        f"To export it again: {card.export_command('model.py')}",
    ]
    # A line break in a name would end the comment.
    return "\n".join("# " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)


def _reading(card: ModelCard, dataset: Dataset, options: Options) -> dict[str, Any]:
    said = {"skip_rows": options.skip_rows, "decimal": options.decimal, "date_format": options.date_format}
    reading: dict[str, Any] = {
        "separator": dataset.separator or ",",
        "encoding": "utf-8-sig" if dataset.encoding in ("", "utf-8") else dataset.encoding,
        "training": {name: value for name, value in said.items() if value},
    }
    if is_headerless(card.schema) and not dataset.has_header:
        reading["names"] = list(card.schema.file_columns)
    if card.resampling and card.resampling.time:
        reading["time"] = card.as_stored(card.resampling.time)
    return reading


def _copy(card: ModelCard, dataset: Dataset) -> pd.DataFrame:
    rule = card.runtime_schema().get("splits", {})
    followed = [name for role in ("time", "group", "fold") for name in rule.get(role, ())]
    frame = dataset.frame[
        list(dict.fromkeys([*card.schema.needed, *card.targets, *followed, *card.schema.named("weight")]))
    ]
    for name in dataset.utc_offsets.keys() & set(frame.columns):
        minutes = dataset.utc_offsets[name].fillna(0).astype(int)
        zones = minutes.map(lambda m: f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}")
        frame[name] = (frame[name] + pd.to_timedelta(minutes, "m")).dt.strftime(
            "%Y-%m-%dT%H:%M:%S.%f"
        ) + zones
    return frame


def _reads_the_same(
    source: tuple[str, str], original: Path, card: ModelCard, dataset: Dataset, train: TrainSet
) -> bool:
    script: dict[str, Any] = {"__name__": "exported_script", "TRAINING_FILE": original}
    exec("".join(source), script)
    try:
        with warnings.catch_warnings(action="ignore"):
            table = script["training_table"](original)
            inputs, target, folds, weights, _ = script["ScriptModel"](None, script["SCHEMA"]).training_set(
                table
            )
    except Exception:  # a file that is not plain CSV can fail in many ways
        return False
    ours = model_inputs(dataset, card.schema.inputs)
    if card.has_inner_splits and not all(map(np.array_equal, folds, list[Any](train.folds))):
        return False
    is_same_target = np.array_equal(target, train.y) and np.array_equal(weights, train.weights)  # type: ignore[arg-type]
    return is_same_target and inputs.reset_index(drop=True).equals(ours)
