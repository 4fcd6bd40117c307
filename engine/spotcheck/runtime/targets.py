"""The encodings of a target: from the user's values to those that a pipeline learns, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.cells import Styled, parse, spread
from spotcheck.runtime.parsing.labels import match_labels
from spotcheck.runtime.parsing.new_table import ColumnSchema
from spotcheck.runtime.parsing.styles import Unreadable

ScoreKind = Literal["probabilities", "decisions"]


class TargetEncoding(Protocol):
    """An invertible transformation of the targets, which may differ from row to row of a table."""

    def take(self, rows: Any) -> "TargetEncoding":
        """Return the encoding of the rows at these positions."""

    def column(self, position: int) -> "TargetEncoding":
        """Return the encoding of one of several targets."""

    def encode(self, y: np.ndarray) -> np.ndarray: ...

    def decode(self, y_pred: np.ndarray) -> np.ndarray: ...


class Scaling(NamedTuple):
    """The scaling of a numeric target. A pipeline learns (y - offset) / scale, and is clipped."""

    offset: float = 0.0
    scale: float = 1.0
    low: float | None = None
    high: float | None = None

    def encode(self, y: np.ndarray) -> np.ndarray:
        return (y - self.offset) / self.scale

    def decode(self, y_pred: np.ndarray) -> np.ndarray:
        y_pred = np.asarray(y_pred, dtype=float) * self.scale + self.offset
        return y_pred if self.low is None and self.high is None else np.clip(y_pred, self.low, self.high)


class Scalings(NamedTuple):
    """The `TargetEncoding` that scales each target. With no scalings, as for classes, it changes nothing."""

    by_target: Sequence[Scaling] = ()

    def take(self, rows: Any) -> "Scalings":
        return self

    def column(self, position: int) -> "Scalings":
        return Scalings(self.by_target[position : position + 1])

    def encode(self, y: np.ndarray) -> np.ndarray:
        return self._apply(Scaling.encode, y)

    def decode(self, y_pred: np.ndarray) -> np.ndarray:
        return self._apply(Scaling.decode, y_pred)

    def _apply(self, method: Any, y: np.ndarray) -> np.ndarray:
        if all(scaling == Scaling() for scaling in self.by_target):
            return y
        columns = zip(self.by_target, y.reshape(len(y), -1).T, strict=True)
        return np.column_stack([method(scaling, column) for scaling, column in columns]).reshape(y.shape)


class Anchors(NamedTuple):
    """The `TargetEncoding` of a forecast: the difference from a simple forecast, in the series' own noise.

    Each array has an entry for every row.
    """

    anchor: np.ndarray  # the simple forecast
    scale: np.ndarray
    floor: np.ndarray  # 0 for a series that has not been negative
    history: np.ndarray  # the number of values in its window
    clip_bound: np.ndarray  # in scales; a target further from its anchor is clipped for learning

    def take(self, rows: Any) -> "Anchors":
        return Anchors(*(part[rows] for part in self))

    def column(self, position: int) -> "Anchors":
        return self

    def encode(self, y: np.ndarray) -> np.ndarray:
        scaled = (y - self.anchor) / np.where(self.scale > 0, self.scale, np.inf)
        return np.clip(scaled, -self.clip_bound, self.clip_bound)

    def decode(self, y_pred: np.ndarray) -> np.ndarray:
        return np.maximum(self.anchor + self.scale * y_pred, self.floor)

    def fallback(self, forecast: np.ndarray) -> "Anchors":
        """Return the encoding of a baseline, which is this forecast with nothing learnt on top of it."""
        return self._replace(anchor=forecast, scale=np.zeros(len(forecast)))

    def training_mask(self, season: int) -> np.ndarray:
        """Mark the training rows. A series' first rows show no season, and count only if few others do."""
        are_settled = self.history >= 1.5 * season
        is_enough = are_settled.sum() >= max(10, 0.3 * np.sum(self.history > 0))
        return are_settled if is_enough else self.history > 0


@dataclass(frozen=True)
class Threshold:
    """The probability or decision score from which the positive class is predicted."""

    value: Any  # a number, or while it is cross-fitted, one for each row
    on: ScoreKind

    def is_reached(self, scores: np.ndarray) -> np.ndarray:
        return scores.astype(float) >= self.value


@dataclass(frozen=True)
class TargetColumn:
    """One target. Its classes are in the order of their codes."""

    name: str
    column: ColumnSchema
    labels: tuple[str, ...] = ()  # as they are written
    values: tuple[Any, ...] = ()  # as pandas would read them
    scaling: Scaling = Scaling()

    def encode(self, column: Styled) -> np.ndarray:
        """Return scaled numbers or class codes, with NaN where a cell is blank."""
        if not self.labels:
            numbers = parse(*column, "number")
            return self.scaling.encode(np.where(np.isfinite(numbers), numbers, np.nan))
        text = parse(*column, "text")
        words, codes = text.categories.tolist(), {label: code for code, label in enumerate(self.labels)}
        labels = match_labels(words, self.labels)
        if None in labels:
            unknown = words[labels.index(None)]
            raise Unreadable(f"{unknown!r} is not one of this model's labels: {list(self.labels)}")
        return spread([codes[str(label)] for label in labels], text.codes, np.nan, float)

    def decode(self, y_pred: np.ndarray, as_written: bool) -> np.ndarray:
        if not self.labels:
            return self.scaling.decode(y_pred)
        return pd.Series(self.labels if as_written else self.values).to_numpy()[y_pred.astype(int)]


@dataclass(frozen=True)
class Output:
    """Base class for the forms of a model's predictions. By itself, it predicts one or more targets.

    A subclass overrides `encode` and `predict`.

    Attributes
    ----------
    targets : tuple of TargetColumn
        The columns that are predicted.
    threshold : Threshold or None
        The score from which the positive class is predicted, in place of the pipeline's own decision.
    learns_unlabelled : bool
        Whether rows without a target are kept for fitting, with the code -1.
    """

    targets: tuple[TargetColumn, ...] = ()
    threshold: Threshold | None = None
    learns_unlabelled: bool = False

    def encode(self, columns: Mapping[str, Styled], rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Mark the rows that a fit learns from, and return that mask and their encoded targets."""
        y = np.column_stack([target.encode(columns[target.name]) for target in self.targets])
        y = np.nan_to_num(y, nan=-1) if self.learns_unlabelled else y
        known = ~np.isnan(y).any(axis=1)
        y = y[known].astype(int if self.targets[0].labels else float)
        return known, y[:, 0] if len(self.targets) == 1 else y

    def predict(
        self, pipeline: Any, X: pd.DataFrame, probabilities: bool, as_written: bool
    ) -> dict[str, Any]:
        """Return the columns of a table of predictions, by name."""
        by_class = self._probabilities(pipeline, X) if probabilities else {}
        if self.threshold is None:
            y_pred = np.asarray(pipeline.predict(X))
        elif self.threshold.on == "probabilities":
            y_pred = self.threshold.is_reached(
                [*by_class.values()][1] if by_class else pipeline.predict_proba(X)[:, 1]
            )
        else:
            y_pred = self.threshold.is_reached(pipeline.decision_function(X))
        by_target = zip(self.targets, y_pred.reshape(len(X), -1).T, strict=True)
        columns = {target.name: target.decode(y, as_written) for target, y in by_target}
        return columns | by_class

    def _probabilities(self, pipeline: Any, X: pd.DataFrame) -> dict[str, np.ndarray]:
        if len(self.targets) == 1:
            names = [f"p({label})" for label in self.targets[0].labels]
            return dict(zip(names, pipeline.predict_proba(X).astype(float).T, strict=True))
        codes = [[1] if len(t.labels) == 2 else list(range(len(t.labels))) for t in self.targets]
        tables = zip(self.targets, codes, _class_probabilities(pipeline, X, codes), strict=True)
        return {
            f"p({target.name}={target.labels[code]})": column
            for target, target_codes, table in tables
            for code, column in zip(target_codes, table, strict=True)
        }


@dataclass(frozen=True)
class TagsOutput(Output):
    """The output of a model whose one target holds tags, such as `a;b`."""

    tags: tuple[str, ...] = ()
    separator: str = ""

    def encode(self, columns: Mapping[str, Styled], rows: int) -> tuple[np.ndarray, np.ndarray]:
        text = parse(*columns[self.targets[0].name], "text")
        found = [match_labels(cell.split(self.separator), self.tags) for cell in text.categories]
        flags = np.array([[tag in cell_tags for tag in self.tags] for cell_tags in found], dtype=int)
        return text.codes >= 0, flags[text.codes[text.codes >= 0]]

    def predict(
        self, pipeline: Any, X: pd.DataFrame, probabilities: bool, as_written: bool
    ) -> dict[str, Any]:
        tags = np.array(self.tags, dtype=object)
        tables = _class_probabilities(pipeline, X, [[1]] * len(tags)) if probabilities else []
        joined = [self.separator.join(tags[row == 1]) for row in pipeline.predict(X)]
        columns = {f"p({tag})": table[0] for tag, table in zip(tags, tables, strict=False)}
        return {self.targets[0].name: joined} | columns


class OutliersOutput(Output):
    """The output of a novelty detector, which learns from the normal class. Outliers score above 0."""

    def encode(self, columns: Mapping[str, Styled], rows: int) -> tuple[np.ndarray, np.ndarray]:
        is_normal = self.targets[0].encode(columns[self.targets[0].name]) == 0
        return is_normal, np.zeros(is_normal.sum(), int)

    def predict(
        self, pipeline: Any, X: pd.DataFrame, probabilities: bool, as_written: bool
    ) -> dict[str, Any]:
        [target] = self.targets
        has_scores = hasattr(pipeline, "decision_function")
        scores = -pipeline.decision_function(X) if has_scores else np.zeros(len(X))
        return {target.name: target.decode(pipeline.predict(X) == -1, as_written), "outlier_score": scores}


class ClustersOutput(Output):
    """The output of a clusterer, whose clusters are numbered from 1."""

    def encode(self, columns: Mapping[str, Styled], rows: int) -> tuple[np.ndarray, np.ndarray]:
        return np.ones(rows, bool), np.zeros(rows, int)

    def predict(
        self, pipeline: Any, X: pd.DataFrame, probabilities: bool, as_written: bool
    ) -> dict[str, Any]:
        columns = pipeline.predict_proba(X).T if probabilities else []
        return {"cluster": pipeline.predict(X) + 1} | {f"p({n})": p for n, p in enumerate(columns, 1)}


def _class_probabilities(pipeline: Any, X: pd.DataFrame, codes: list[list[int]]) -> list[list[np.ndarray]]:
    """Return the probabilities of the classes with these codes, for each of several targets."""
    tables = pipeline.predict_proba(X)
    if not isinstance(tables, list):  # yes/no targets, each with the probability of yes
        return [[column.astype(float)] for column in tables.T]
    parts = zip(tables, pipeline.classes_, codes, strict=True)
    return [[table @ (known == code) for code in wanted] for table, known, wanted in parts]
