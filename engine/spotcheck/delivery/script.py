"""The export of a model as a Python script that fits it again without spotcheck."""

import hashlib
import os
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.inputs import model_inputs
from spotcheck.data.write import check_writable, new_file, write_table
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.files import carried_plugins
from spotcheck.delivery.final_model import FinalModel
from spotcheck.delivery.predict import is_headerless
from spotcheck.delivery.source import SourceWriter, Unwritable
from spotcheck.errors import SpotcheckError
from spotcheck.fitting.fit import TrainSet
from spotcheck.options import Options
from spotcheck.runtime.package import sources_for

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
read = support.script.read


{build}


def fit(path=None{join_parameter}):
    rows = support.script.read_training(path, TRAINING_FILE)
    return support.script.for_tables(build(){threshold_argument}).fit(rows{join_argument})


{predict}


if __name__ == "__main__":
    support.script.main(fit)
'''
PREDICT_WITH_JOINS = """\
def predict(model, table, probabilities=False, join=None):
    return model.predictions(model.prepare(table, join), probabilities)"""
SUPPORT = '''\
"""Reads tables for the script beside it. It starts with what training saw of each column. The rest is
spotcheck's own code for converting cells and fitting a pipeline, and needs no editing."""

import numpy as np


{settings}


SOURCES = {{
{sources}
}}

loader = {{"__name__": "loader"}}
exec(SOURCES["runtime/package.py"], loader)
package = loader["CarriedPackage"](SOURCES)
{names}
script = settings()
'''


def write_script(
    model: FinalModel, dataset: Dataset, train: TrainSet, options: Options, path: Path, overwrite: bool
) -> list[str]:
    """Write a model's script and its support file, and return notes for the user.

    The script reads the training file if it gets exactly the same rows from it. Otherwise it reads a copy of
    the rows, which is written beside it.
    """
    if path.stem in IMPORTED or path.stem in sys.stdlib_module_names:
        raise SpotcheckError(
            f"A script named {path.name} would hide the module {path.stem}. Choose another name."
        )
    card, writer = model.card, SourceWriter()
    parts, script = (
        _template_fields(model, writer),
        card.delivery.script(card, **_reader_settings(card, dataset, options)),
    )
    notes = carried_plugins(writer.carried.values())
    training_file, support_file = Path(next(iter(dataset.paths), "")), path.with_suffix(SUPPORT_SUFFIX)
    with new_file(path, overwrite) as script_draft, new_file(support_file, overwrite) as support_draft:
        if not (training_file.is_file() and _reads_the_same(script, training_file, card, dataset, train)):
            training_file = check_writable(path.with_suffix(COPY_SUFFIX), overwrite)
            rows = dataset.take(card.delivery.script_rows(card, dataset, train))
            write_table(_training_copy(rows, script.schema.training_columns), training_file, overwrite)
            notes.append(
                f"The script cannot get the training rows from {card.data} by itself, so it reads them "
                f"from {training_file}. Keep that file with it. It holds your data, so only you can read it."
            )
        with training_file.open("rb") as file:
            script = replace(script, sha256=hashlib.file_digest(file, "sha256").hexdigest())
        support_draft.write_text(_support(script, writer.carried), "utf-8")
        # A relative path survives a move of the folder, and does not say where that lies on this machine.
        relative_path = os.path.relpath(
            training_file.parent.resolve() / training_file.name, path.parent.resolve()
        )
        script_draft.write_text(
            SCRIPT.format(training_file=relative_path, support_file=support_file.name, **parts), "utf-8"
        )
    return notes


def _template_fields(model: FinalModel, writer: SourceWriter) -> dict[str, Any]:
    """Return the fields of the SCRIPT template that depend on the model alone."""
    card = model.card
    try:
        build = writer.function("build", model.pipeline)
    except Unwritable as error:
        raise SpotcheckError(
            f"{card.model} cannot be a script: {error} comes from no installed library. "
            "Export it as .joblib, or predict from the run."
        ) from error
    threshold = f"THRESHOLD = {card.threshold.value!r}  # for the positive class\n" if card.threshold else ""
    has_joins = bool(card.joins)
    return {
        "usage": card.delivery.script_usage + " --join RELATED.csv" * has_joins,
        "predict": PREDICT_WITH_JOINS if has_joins else card.delivery.script_predict,
        "join_parameter": ", join=None" * has_joins,
        "join_argument": ", join=join if path else None" * has_joins,
        "python": "{}.{}".format(*sys.version_info),
        "dependencies": "\n".join(f'#     "{requirement}",' for requirement in model.requirements()),
        "about": _header_comment(card),
        "imports": "\n".join(["import numpy as np", *writer.imports]),
        "threshold": threshold,
        "threshold_argument": ", THRESHOLD" if card.threshold else "",
        "build": "\n\n\n".join([*writer.constants, build]),
    }


def _support(script: Any, carried: dict[str, str]) -> str:
    """Return the support file, which defines the `carried` names for the script and those that it needs."""
    writer = SourceWriter(prefix="")
    settings, names = writer.function("settings", script), carried | writer.carried
    sources = [f"{path!r}: {_literal(text)}," for path, text in sources_for(names.values()).items()]
    loads = [f"{name} = package.load({module!r}).{name}" for name, module in sorted(names.items())]
    return SUPPORT.format(settings=settings, sources="\n".join(sources), names="\n".join(loads))


def _literal(source: str) -> str:
    """Return source code as a string literal, which keeps its lines wherever that is safe."""
    is_safe = "'''" not in source and "\r" not in source and source.endswith("\n")
    return f"r'''{source}'''" if is_safe else repr(source)


def _header_comment(card: ModelCard) -> str:
    score = "" if card.score is None else f", {card.metric} {card.score:.4g} on its folds"
    lines = [f"{card.model} predicts {', '.join(card.targets) or 'the clusters'} of {card.data}{score}."]
    if card.schema.where:
        lines.append(f"It learns from the rows where {card.schema.where}.")
    lines.append(f"To export it again: {card.export_command('model.py')}")
    # A line break in a name would end the comment.
    return "\n".join("# " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)


def _reader_settings(card: ModelCard, dataset: Dataset, options: Options) -> dict[str, Any]:
    given = {"skip_rows": options.skip_rows, "decimal": options.decimal, "date_format": options.date_format}
    reading: dict[str, Any] = {
        "separator": dataset.separator or ",",
        "encoding": "utf-8-sig" if dataset.encoding in ("", "utf-8") else dataset.encoding,
        "reading": {name: value for name, value in given.items() if value},
    }
    if is_headerless(card.schema) and not dataset.has_header:
        reading["names"] = card.schema.file_columns
    return reading


def _training_copy(dataset: Dataset, columns: list[str]) -> pd.DataFrame:
    """Return these columns for a copy of the training rows, with times in their original UTC offsets."""
    frame = dataset.frame[columns]
    for name in dataset.utc_offsets.keys() & set(frame.columns):
        minutes = dataset.utc_offsets[name].fillna(0).astype(int)
        zones = minutes.map(lambda m: f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}")
        local_times = frame[name] + pd.to_timedelta(minutes, "m")
        frame[name] = local_times.dt.strftime("%Y-%m-%dT%H:%M:%S.%f") + zones
    return frame


def _reads_the_same(script: Any, original: Path, card: ModelCard, dataset: Dataset, train: TrainSet) -> bool:
    """Return whether the script gets exactly the model's training data from the original file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            model = card.delivery.estimator_class(card)(None, script.schema)
            data = model.training_data(script.training_table(original))[0]
    except Exception:  # a file that is not plain CSV can fail in many ways
        return False
    pairs: list[Any] = [(data.y, train.y), (data.weights, train.weights)]
    if card.has_inner_splits:
        pairs += zip(data.folds, train.folds, strict=True)
    expected = model_inputs(dataset.take(train.rows), card.schema.inputs)
    return all(np.array_equal(*pair) for pair in pairs) and data.X.reset_index(drop=True).equals(expected)
