"""A model as a script that fits it anew, with no spotcheck."""

import hashlib
import os
import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.inputs import model_inputs
from spotcheck.data.write import check_new, new_file, write_table
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.final_model import FinalModel
from spotcheck.delivery.predict import is_headerless
from spotcheck.delivery.runtime_schema import runtime_schema, stored_column_facts
from spotcheck.delivery.source import SourceWriter, Unwritable, after, lay_out
from spotcheck.errors import SpotcheckError
from spotcheck.fitting.fit import TrainSet
from spotcheck.options import Options
from spotcheck.planning.lagged import history_frame
from spotcheck.runtime.bundle import bundle, modules_for

COPY_SUFFIX = ".rows.jsonl"
SUPPORT_SUFFIX = ".support.py"
IMPORTED = {"numpy", "pandas", "scipy", "sklearn", "xgboost", "joblib", "lightgbm", "catboost", "duckdb"}
SCRIPT = '''\
# /// script
# requires-python = ">={python}"
# dependencies = [
{dependencies}
# ]
# ///
"""Fits a model that spotcheck scored, and predicts with it.

    python THIS_SCRIPT {usage}

From Python: `predict(fit("TRAINING.csv"), frame)`. To change the model or its columns, edit `build`.
"""

{about}

import runpy
from pathlib import Path
from types import SimpleNamespace

{imports}

HERE = Path(__file__).parent
TRAINING_FILE = HERE / {training_file!r}
{threshold}
# The support file reads cells as spotcheck does, and knows the classes. Keep it beside this one.
support = SimpleNamespace(**runpy.run_path(str(HERE / {support_file!r})))
read = support.read


{build}


def fit(path=None):
    return support.for_tables(build(){threshold_argument}).fit(support.read_training(path, TRAINING_FILE))


{predict}


if __name__ == "__main__":
    support.main(fit)
'''
PREDICTING = {
    "usage": "NEW.csv PREDICTIONS.csv [--train TRAINING.csv] [--id COLUMN] [--probabilities]",
    "predict": "def predict(model, table, probabilities=False):\n"
    "    return model.answers(model.prepare(table), probabilities)",
}
FORECASTING = {
    "usage": "[NEWER.csv] FORECAST.csv [--train TRAINING.csv]",
    "predict": "def predict(model, newer=None):\n    return model.predict(newer)",
}
SUPPORT_OPENING = '''\
"""Reads tables for the script beside it. It starts with what training saw of each column. The rest is
spotcheck's own code for converting cells and fitting a pipeline, and needs no editing."""
'''
# With this, a fitted model's pickle carries the file, and loads without it.
OWN_SOURCE = 'SOURCE = globals().get("SOURCE") or Path(__file__).read_text(encoding="utf-8")\n'


def write_script(
    model: FinalModel, dataset: Dataset, train: TrainSet, options: Options, path: Path, overwrite: bool
) -> list[str]:
    """It reads the training file where it gets the very same rows from it, and else a copy beside it."""
    if path.stem in IMPORTED or path.stem in sys.stdlib_module_names:
        raise SpotcheckError(
            f"A script named {path.name} would hide the module {path.stem}. Choose another name."
        )
    card, learnt, notes = model.card, dataset.take(train.rows), []
    forecast = card.schema.forecast
    dataset = dataset.take(history_frame(dataset, forecast).index.to_numpy()) if forecast else learnt
    training_file, support_file = Path(next(iter(dataset.paths), "")), path.with_suffix(SUPPORT_SUFFIX)
    parts, support = _parts(model), partial(_support, card, _reading(card, dataset, options))
    with new_file(path, overwrite) as script_draft, new_file(support_file, overwrite) as support_draft:
        if not (training_file.is_file() and _reads_the_same(support(""), training_file, card, learnt, train)):
            training_file = check_new(path.with_suffix(COPY_SUFFIX), overwrite)
            write_table(_copy(card, dataset), training_file, overwrite)
            notes.append(
                f"The script cannot get the training rows from {card.data} by itself, so it reads them "
                f"from {training_file}. Keep that file with it. It holds your data, so only you can read it."
            )
        with training_file.open("rb") as file:
            support_draft.write_text(support(hashlib.file_digest(file, "sha256").hexdigest()), "utf-8")
        # A relative path survives a move of the folder, and does not say where that lies on this machine.
        place = os.path.relpath(training_file.parent.resolve() / training_file.name, path.parent.resolve())
        script_draft.write_text(
            SCRIPT.format(training_file=place, support_file=support_file.name, **parts), "utf-8"
        )
    return notes


def _parts(model: FinalModel) -> dict[str, Any]:
    """What the model itself puts into SCRIPT."""
    card, writer = model.card, SourceWriter()
    try:
        build = writer.function("build", model.pipeline)
    except Unwritable as error:
        raise SpotcheckError(
            f"{card.model} cannot be a script: {error} comes from no installed library. "
            "Export it as .joblib, or predict from the run."
        ) from error
    return (FORECASTING if card.schema.forecast else PREDICTING) | {
        "python": "{}.{}".format(*sys.version_info),
        "dependencies": "\n".join(f'#     "{requirement}",' for requirement in script_requirements(model)),
        "about": _about(card),
        "imports": "\n".join(["import numpy as np", *writer.imports]),
        "threshold": f"THRESHOLD = {card.threshold.value!r}  # for the positive class\n"
        if card.threshold
        else "",
        "threshold_argument": ", THRESHOLD" if card.threshold else "",
        "build": "\n\n\n".join([*writer.constants, build]),
    }


def script_requirements(model: FinalModel) -> tuple[str, ...]:
    return model.requirements(*["duckdb"] * bool(model.card.schema.where))


def _support(card: ModelCard, reading: dict[str, Any], digest: str) -> str:
    writer = SourceWriter()
    settings = {
        "TRAINING_SHA256": digest,
        "READING": reading,
        "SCHEMA": runtime_schema(replace(card, history=None)),
    }
    constants = [lay_out(after(f"{name} = ", writer.code(value))) for name, value in settings.items()]
    modules = modules_for(bool(card.schema.replayed or card.schema.where), bool(card.schema.forecast))
    imports, runtime = bundle((*modules, "script"))
    return "\n\n".join(
        [SUPPORT_OPENING + "\n" + imports, "\n".join(constants), "\n" + runtime, "\n" + OWN_SOURCE]
    )


def _about(card: ModelCard) -> str:
    score = "" if card.score is None else f", {card.metric} {card.score:.4g} on its folds"
    lines = [
        f"{card.model} predicts {', '.join(card.targets) or 'the clusters'} of {card.data}{score}.",
        *[f"It learns from the rows where {card.schema.where}."] * bool(card.schema.where),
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
    if dataset.where:
        schema = runtime_schema(card.for_condition(dataset.where))
        reading["where"] = {key: schema[key] for key in ("columns", "derived")}
    if card.resampling and card.resampling.time and not card.schema.forecast:
        reading["time"] = stored_column_facts(card, card.resampling.time)
    return reading


def _copy(card: ModelCard, dataset: Dataset) -> pd.DataFrame:
    rule = runtime_schema(card).get("splits", {})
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


def _reads_the_same(support: str, original: Path, card: ModelCard, dataset: Dataset, train: TrainSet) -> bool:
    script: dict[str, Any] = {"__name__": "exported_script", "SOURCE": support}
    exec(support, script)
    try:
        with warnings.catch_warnings(action="ignore"):
            model = script["TableForecaster" if card.schema.forecast else "TableModel"](
                None, script["SCHEMA"]
            )
            inputs, target, folds, weights, _ = model.training_set(script["training_table"](original))
    except Exception:  # a file that is not plain CSV can fail in many ways
        return False
    ours = model_inputs(dataset, card.schema.inputs)
    if card.has_inner_splits and not all(map(np.array_equal, folds, list[Any](train.folds))):
        return False
    is_same_target = np.array_equal(target, train.y) and np.array_equal(weights, train.weights)  # type: ignore[arg-type]
    return is_same_target and inputs.reset_index(drop=True).equals(ours)
