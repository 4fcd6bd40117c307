"""A model as a script that fits it anew, with no spotcheck."""

import codecs
import inspect
import os
import re
import sys
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spotcheck.data.dataset import Dataset
from spotcheck.data.reading.dialect import SEPARATORS, SPACES
from spotcheck.data.schema import Input
from spotcheck.data.standalone import apply_schema
from spotcheck.data.standalone_derive import derive_columns
from spotcheck.data.write import HARMLESS, check_new, new_file, write_table
from spotcheck.delivery import forms
from spotcheck.delivery import script_text as text
from spotcheck.delivery.card import Card, brief
from spotcheck.delivery.model import Model
from spotcheck.delivery.new_table import is_headerless
from spotcheck.delivery.source import Unwritable, Writer, after, lay_out
from spotcheck.delivery.unread import prepare
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

COPY_SUFFIX = ".rows.jsonl"
DISTRIBUTIONS = {"sklearn": "scikit-learn"}
IMPORTED = {"numpy", "pandas", "scipy", "sklearn", "xgboost", "joblib", "lightgbm", "catboost", "duckdb"}


@dataclass(frozen=True, eq=False)
class TrainingRows:
    dataset: Dataset  # only the rows that the model learns from, in their order
    target: np.ndarray  # as the pipeline takes it
    time: str | None


def write_script(
    model: Model, rows: TrainingRows, options: Options, path: Path, overwrite: bool
) -> list[str]:
    """It reads the training file where pandas gets the very same rows from it, and else a copy beside it."""
    if path.stem in IMPORTED or path.stem in sys.stdlib_module_names:
        raise SpotcheckError(
            f"A script named {path.name} would hide the module {path.stem}. Choose another name."
        )
    original, notes = Path(os.path.expanduser(options.data or "")).absolute(), []
    source = script_source(model, rows, options, original)
    with new_file(path, overwrite) as scratch:
        if not (original.is_file() and _reads_the_same(source, model.card, rows)):
            copy = check_new(path.with_suffix(COPY_SUFFIX), overwrite)
            source = script_source(model, rows, options, None)
            write_table(
                rows.dataset.frame[[*model.card.schema.features, *model.card.learnt_columns]], copy, overwrite
            )
            notes.append(
                f"pandas alone cannot get the training rows from {model.card.data} here, so the script reads "
                f"them from {copy}. Keep the two together, and mind that this file holds your data."
            )
        scratch.write_text(source, encoding="utf-8")
    return notes


def script_source(model: Model, rows: TrainingRows, options: Options, original: Path | None) -> str:
    card, writer = model.card, Writer()
    try:
        pipeline = writer.function("build", model.pipeline)
    except Unwritable as error:
        raise SpotcheckError(
            f"{card.model} cannot be a script: {error} comes from no installed library. "
            "Export it as .joblib, or predict from the run."
        ) from error
    time = rows.time if original else None  # a copy is in order already
    settings = _settings(card, rows, options, time)
    place = repr(str(original)) if original else f"Path(__file__).with_suffix({COPY_SUFFIX!r})"
    constants = [lay_out(after(f"{name} = ", writer.code(value))) for name, value in settings.items()]
    imports = text.IMPORTS.replace("import json\n", "") if original else text.IMPORTS
    packages = writer.packages | ({"duckdb"} if card.derived else set())
    parts = [
        "\n".join([text.OPENING, _about(card, packages), "", imports, *writer.imports, ""])
        + "\n".join(["", f"TRAINING_FILE = {place}", *constants]),
        pipeline,
        text.READ_HEADERLESS if "COLUMNS" in settings else text.READ,
        _training_rows(card, rows, original is None, time),
        *_form_functions(card.form["kind"] if card.form else ""),
        _predicting(card),
        inspect.getsource(prepare).rstrip(),
        re.sub(r"  # type: ignore.*", "", inspect.getsource(apply_schema)).rstrip(),
        *([inspect.getsource(derive_columns).rstrip()] if card.derived else []),
        text.MAIN.format(harmless=repr(HARMLESS.pattern)),
        *writer.constants,
        text.CLOSING,
    ]
    return "\n\n\n".join(parts)


def _form_functions(kind: str) -> list[str]:
    """The form's own two, and the helpers that they call."""
    own = [inspect.getsource(getattr(forms, f"{kind}_{part}")) for part in ("lesson", "answers") if kind]
    helpers = [
        inspect.getsource(f) for f in (forms.read_targets, forms.chances_of) if f.__name__ in "".join(own)
    ]
    return [
        source.replace("model: Any", "model").replace("words: Any", "words").rstrip()
        for source in (*helpers, *own)
    ]


def _predicting(card: Card) -> str:
    derive = text.DERIVE if card.derived else ""
    if card.form:
        return text.PREDICT_FORM.format(kind=card.form["kind"], derive=derive)
    rule = text.RULES[card.threshold.on if card.threshold else None]
    return (text.PREDICT_LABELS if card.labels else text.PREDICT_NUMBERS).format(codes=rule, derive=derive)


def _about(card: Card, packages: set[str]) -> str:
    needed = [
        "pandas",
        *(DISTRIBUTIONS.get(name, name) for name in sorted(packages - sys.stdlib_module_names)),
    ]
    score = "" if card.score is None else f", {card.metric} {card.score:.4g} on its folds"
    lines = [
        f"{card.model} predicts {', '.join(card.learnt_columns) or 'the clusters'} of {card.data}{score}.",
        "Made with " + ", ".join(f"{name} {card.versions.get(name, '')}".strip() for name in needed) + ".",
        f"To export it again: {card.export_command('model.py')}",
    ]
    # A line break in a name would end the comment.
    return "\n".join("# " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)


def _settings(card: Card, rows: TrainingRows, options: Options, time: str | None) -> dict[str, Any]:
    columns = {column.name: column for column in card.schema.columns}
    used = dict.fromkeys([*card.schema.of_file().features, *card.learnt_columns, *([time] if time else [])])
    settings: dict[str, Any] = {"ROWS": card.rows, "READING": _reading(rows.dataset.reading, options, card)}
    if is_headerless(card.schema) and "header" in settings["READING"]:
        settings["COLUMNS"] = len(card.schema.of_file().columns)
        settings["TARGET_COLUMNS"] = list(card.schema.of_file().named("target"))
    settings["WORDS"] = [name for name in used if columns[name].stored != "number"]
    settings["TARGET"] = card.target_input
    if card.labels:
        settings["LABELS"] = card.typed_labels
    if card.threshold:
        settings["THRESHOLD"] = card.threshold.value
    if time:
        part = "days" if "date" in (columns[time].kind, columns[time].stored) else ""
        settings["TIME"] = brief(Input(time, "number", time, part=part, style=columns[time].style))
    if card.derived:
        settings["DERIVED"] = card.derived
    return settings | {"INPUTS": card.inputs}


def _reading(phrases: tuple[str, ...], options: Options, card: Card) -> dict[str, Any]:
    """`read_csv`'s arguments, from our account of how the training file was read."""
    reading: dict[str, Any] = {}
    for separator, phrase in SEPARATORS.items():
        if phrase in phrases and separator != ",":
            reading["sep"] = r"\s+" if separator == SPACES else separator
    if "no header" in phrases:
        reading["header"] = None
    if "decimal commas" in phrases:
        reading["decimal"] = ","
    if options.skip_rows:
        reading["skiprows"] = options.skip_rows
    for phrase in phrases[1:2]:  # an encoding follows the separator
        with suppress(LookupError):
            reading["encoding"] = codecs.lookup(phrase).name
    exactly = {"keep_default_na": False, "low_memory": False}
    return reading | {"na_values": ["", "?", *card.na]} | exactly


def _training_rows(card: Card, rows: TrainingRows, is_copy: bool, time: str | None) -> str:
    frame = rows.dataset.frame
    dated = [name for name in (*card.schema.features, *card.learnt_columns) if frame[name].dtype.kind == "M"]
    dates = text.COPIED_DATES.format(names=repr(dated)) if dated else ""
    read = text.FROM_COPY.format(dates=dates) if is_copy else text.FROM_FILE
    if card.derived:
        read = read.replace("read(path)", "derive_columns(read(path), DERIVED)")
    codes = f"\n{text.CODES}" * bool(card.labels) + f"\n{text.UNLABELLED}" * card.unlabelled
    lesson = text.ONE_TARGET.format(codes=codes, dtype="int" if card.labels else "float")
    return text.TRAINING_ROWS.format(
        read="\n".join([read, text.OLDEST_FIRST]) if time else read,
        lesson=text.FORM_LESSON.format(kind=card.form["kind"]) if card.form else lesson,
    )


def _reads_the_same(source: str, card: Card, rows: TrainingRows) -> bool:
    script: dict[str, Any] = {"__name__": "exported_script"}
    exec(source, script)
    try:
        with warnings.catch_warnings(action="ignore"):
            inputs, target = script["training_rows"]()
    except Exception:  # pandas has many ways to fail on a file that is not plain CSV
        return False
    ours = apply_schema(rows.dataset.frame, card.inputs)
    return np.array_equal(target, rows.target) and inputs.reset_index(drop=True).equals(
        ours.reset_index(drop=True)
    )
