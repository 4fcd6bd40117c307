"""The targets as a pipeline learns them, and its predictions as the user knows them.

Each target is a dict: its `name`, and either its `labels` as written with their `values` as pandas would
read them, in the order of their codes, or its `scaling`.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.cells import Styled, parse, spread
from spotcheck.runtime.labels import match_labels
from spotcheck.runtime.styles import Unreadable
from spotcheck.runtime.words import counted, examples

# `+44 7700` and `-5 to 0` also begin as formulas do, but they call no function and read no cell.
FORMULA = re.compile(
    r"=.*[^\W\d]|=.*\d\W+\d|[-+@=].*([^\W\d][\w.]*\s*\(|[|!\[]|\b[A-Z]{1,3}(\$?[0-9]+|:\$?[A-Z]{1,3})\b|\bR\d+C\d)",
    re.I | re.S,
)


class Scaling(NamedTuple):
    """A pipeline learns (y - offset) / scale, and predictions stay between the bounds."""

    offset: float = 0.0
    scale: float = 1.0
    low: float | None = None
    high: float | None = None

    def encode(self, y: np.ndarray) -> np.ndarray:
        return (y - self.offset) / self.scale

    def decode(self, y_pred: np.ndarray) -> np.ndarray:
        y_pred = np.asarray(y_pred, dtype=float) * self.scale + self.offset
        return y_pred if self.low is None and self.high is None else np.clip(y_pred, self.low, self.high)


def encode_target(column: Styled, target: dict) -> np.ndarray:
    """Scaled numbers, or the codes of classes; NaN where a cell is blank."""
    if "labels" not in target:
        numbers = parse(*column, "number")
        return Scaling(**target["scaling"]).encode(np.where(np.isfinite(numbers), numbers, np.nan))
    text = parse(*column, "text")
    words, codes = text.categories.tolist(), {label: code for code, label in enumerate(target["labels"])}
    labels = match_labels(words, target["labels"])
    if None in labels:
        raise Unreadable(
            f"{words[labels.index(None)]!r} is not one of this model's labels: {target['labels']}"
        )
    return spread([codes[label] for label in labels], text.codes, np.nan, float)


def encode_targets(columns: Mapping[str, Styled], output: dict, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Which rows a fit learns from, and what it is given as their target."""
    kind, targets = output["kind"], output["targets"]
    if kind == "clusters":
        return np.ones(rows, bool), np.zeros(rows, int)
    if kind == "tags":
        text = parse(*columns[targets[0]["name"]], "text")
        found = [match_labels(cell.split(output["separator"]), output["tags"]) for cell in text.categories]
        flags = np.array([[tag in own for tag in output["tags"]] for own in found], dtype=int)
        return text.codes >= 0, flags[text.codes[text.codes >= 0]]
    y = np.column_stack([encode_target(columns[target["name"]], target) for target in targets])
    if kind == "outliers":
        return y[:, 0] == 0, np.zeros(np.count_nonzero(y == 0), int)
    if output.get("unlabelled"):
        y = np.nan_to_num(y, nan=-1)
    known = ~np.isnan(y).any(axis=1)
    y = y[known].astype(int if "labels" in targets[0] else float)
    return known, y[:, 0] if kind == "column" else y


def decode_target(y_pred: np.ndarray, target: dict, as_written: bool) -> np.ndarray:
    if "labels" not in target:
        return Scaling(**target["scaling"]).decode(y_pred)
    return pd.Series(target["labels" if as_written else "values"]).to_numpy()[y_pred.astype(int)]


def answer(pipeline: Any, X: pd.DataFrame, output: dict, probabilities: bool, as_written: bool) -> dict:
    """The columns of a table of predictions."""
    kind, targets = output["kind"], output["targets"]
    if kind == "clusters":
        shares = pipeline.predict_proba(X).T if probabilities else []
        return {"cluster": pipeline.predict(X) + 1} | {f"p({n})": p for n, p in enumerate(shares, 1)}
    name = targets[0]["name"]
    if kind == "outliers":  # above a score of 0, the model calls a row an outlier
        scores = (
            -pipeline.decision_function(X) if hasattr(pipeline, "decision_function") else np.zeros(len(X))
        )
        return {
            name: decode_target(pipeline.predict(X) == -1, targets[0], as_written),
            "outlier_score": scores,
        }
    if kind == "tags":
        tags = np.array(output["tags"], dtype=object)
        shares = _class_probabilities(pipeline, X, [[1]] * len(tags)) if probabilities else []
        joined = [output["separator"].join(tags[row == 1]) for row in pipeline.predict(X)]
        return {name: joined} | {f"p({tag})": own[0] for tag, own in zip(tags, shares, strict=False)}
    y_pred = np.asarray(_predict_codes(pipeline, X, output.get("threshold"))).reshape(len(X), -1)
    columns = {t["name"]: decode_target(y, t, as_written) for t, y in zip(targets, y_pred.T, strict=True)}
    if probabilities and kind == "column":
        names = [f"p({label})" for label in targets[0]["labels"]]
        columns |= zip(names, pipeline.predict_proba(X).astype(float).T, strict=True)
    elif probabilities:
        codes = [[1] if len(t["labels"]) == 2 else list(range(len(t["labels"]))) for t in targets]
        for target, own, shares in zip(targets, codes, _class_probabilities(pipeline, X, codes), strict=True):
            columns |= zip((f"p({target['name']}={target['labels'][c]})" for c in own), shares, strict=True)
    return columns


def _predict_codes(pipeline: Any, X: pd.DataFrame, threshold: dict | None) -> np.ndarray:
    if threshold is None:
        return pipeline.predict(X)
    if threshold["on"] == "probabilities":
        return pipeline.predict_proba(X)[:, 1].astype(float) >= threshold["value"]
    return pipeline.decision_function(X).astype(float) >= threshold["value"]


def _class_probabilities(pipeline: Any, X: pd.DataFrame, codes: list[list[int]]) -> list[list[np.ndarray]]:
    """For each of several targets, the probabilities of the classes with these codes."""
    tables = pipeline.predict_proba(X)
    if not isinstance(tables, list):  # yes/no targets, each with the probability of yes
        return [[shares.astype(float)] for shares in tables.T]
    parts = zip(tables, pipeline.classes_, codes, strict=True)
    return [[table @ (known == code) for code in wanted] for table, known, wanted in parts]


def defuse(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return "'" + text if FORMULA.match(text.strip()) else text


def defusing_notes(frame: pd.DataFrame) -> list[str]:
    """Say which of a table's names and cells `defuse` changes."""
    texts = [pd.Series(frame.columns), *(cells for _, cells in frame.items() if cells.dtype.kind == "O")]
    counts = [pair for cells in texts for pair in cells.value_counts(sort=False).items()]
    changed = [
        (text, count) for text, count in counts if count and isinstance(text, str) and defuse(text) != text
    ]
    if not changed:
        return []
    return [
        f"{counted(sum(count for _, count in changed), 'cell')} gained an apostrophe, since a spreadsheet "
        f"would run such text as a formula: {examples([text for text, _ in changed])}."
    ]
