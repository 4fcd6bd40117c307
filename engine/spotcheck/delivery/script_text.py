"""The fixed parts of an exported script."""

OPENING = '''"""Fits a model that spotcheck scored, and predicts with it.

    python THIS_SCRIPT NEW.csv PREDICTIONS.csv [--id COLUMN] [--probabilities] [--train FILE]

From Python: `predict(fit(), frame)`.
"""
'''

IMPORTS = """import argparse
import json
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd"""

READ = '''def read(path, ids=()):
    """A table that is laid out as the training file was."""
    return pd.read_csv(path, dtype=dict.fromkeys([*WORDS, *ids], str), **READING).rename(columns=str.strip)'''

READ_HEADERLESS = '''def read(path, ids=()):
    """A table with no header, with or without the target's column."""
    width = pd.read_csv(path, nrows=1, **READING).shape[1]
    names = [str(position) for position in range(max(width, COLUMNS))]
    if width == COLUMNS - len(TARGET_COLUMNS):
        names = [name for name in names if name not in TARGET_COLUMNS]
    return pd.read_csv(path, names=names, dtype=dict.fromkeys([*WORDS, *ids], str), **READING)'''

FROM_FILE = "    table = read(path)"

FROM_COPY = """    if Path(path).suffix == ".jsonl":
        table = pd.DataFrame(json.loads(line) for line in Path(path).read_bytes().splitlines()){dates}
    else:
        table = read(path)"""

COPIED_DATES = """
        for name in {names}:
            table[name] = pd.to_datetime(table[name], format="ISO8601")"""

OLDEST_FIRST = """    time = apply_schema(table, [TIME]).iloc[:, 0]
    table = table.loc[time.dropna().sort_values(kind="stable").index]  # oldest first"""

CODES = """    labels = apply_schema(pd.DataFrame({TARGET["source"]: LABELS}), [TARGET]).iloc[:, 0]
    y = y.map({label: code for code, label in enumerate(labels)})"""

UNLABELLED = "    y = y.fillna(-1)  # it learns from the unlabelled rows too"

ONE_TARGET = """    y = apply_schema(table, [TARGET]).iloc[:, 0]{codes}
    return apply_schema(table[y.notna()], INPUTS), y.dropna().to_numpy(dtype={dtype})"""

FORM_LESSON = """    known, y = {kind}_lesson(table, TARGET)
    return apply_schema(table[known], INPUTS), y"""

PREDICT_FORM = """def predict(model, table, probabilities=False):{derive}
    return {kind}_answers(model, prepare(table, INPUTS), TARGET, probabilities)"""

TRAINING_ROWS = """def training_rows(path=TRAINING_FILE):
{read}
{lesson}


def fit(path=TRAINING_FILE):
    X, y = training_rows(path)
    if len(y) != ROWS:
        print(f"Warning: {{path}} has {{len(y)}} rows to learn from, and had {{ROWS}}.", file=sys.stderr)
    return build().fit(X, y)"""

DERIVE = "\n    table = derive_columns(table, DERIVED)"

PREDICT_NUMBERS = """def predict(model, table, probabilities=False):{derive}
    if probabilities:
        raise ValueError("This model predicts a number, which has no probabilities.")
    values = model.predict(prepare(table, INPUTS)).astype(float).ravel()
    return pd.DataFrame({{TARGET["source"]: values}}, index=table.index)"""

PREDICT_LABELS = """def predict(model, table, probabilities=False):{derive}
    X = prepare(table, INPUTS)
    codes = {codes}
    result = pd.DataFrame({{TARGET["source"]: [LABELS[int(code)] for code in codes]}}, index=table.index)
    if probabilities:
        result[[f"p({{label}})" for label in LABELS]] = model.predict_proba(X).astype(float)
    return result"""

RULES = {
    None: "model.predict(X).ravel()",
    "probabilities": "model.predict_proba(X)[:, 1] >= THRESHOLD",
    "decisions": "model.decision_function(X) >= THRESHOLD",
}

MAIN = '''def as_text(cell):
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    harmless = {harmless}
    is_formula = isinstance(cell, str) and cell.strip().startswith(("=", "+", "-", "@"))
    return "'" + cell if is_formula and not re.fullmatch(harmless, cell.strip()) else cell


def main():
    parser = argparse.ArgumentParser(description="Fit the model, and predict the rows of a table.")
    parser.add_argument("data")
    parser.add_argument("out")
    parser.add_argument("--id", action="append", default=[], help="copy this column to the output")
    parser.add_argument("--probabilities", action="store_true")
    parser.add_argument("--train", default=TRAINING_FILE, help="the training file, if it has moved")
    given = parser.parse_args()
    if Path(given.out).exists():
        parser.error(f"{{given.out}} exists already")
    try:
        table = read(given.data, given.id)
        result = pd.concat([table[given.id], predict(fit(given.train), table, given.probabilities)], axis=1)
        text = result.map(as_text).rename(columns=as_text).to_csv(index=False)
        Path(given.out).write_text(text, encoding="utf-8")
    except (OSError, ValueError, KeyError, AttributeError) as error:
        parser.error(str(error))'''

CLOSING = """if __name__ == "__main__":
    main()
"""
