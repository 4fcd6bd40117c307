"""The outputs of a model that can be explained: predicted values, probabilities or scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.schema import Schema
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.runtime.targets import TargetEncoding
from spotcheck.serialization import stored
from spotcheck.tasks.multioutput import Multilabel
from spotcheck.tasks.task import Task

# A vote is 1 where the class is predicted and 0 elsewhere, for a model that gives nothing finer.
Kind = Literal["value", "probability", "score", "vote", "outlier score"]
# Labels that say nothing without their target's name.
YES, NO = ("1", "+1", "1.0", "true", "yes", "y", "t", "positive"), ("false", "negative")


@stored("kind target label of_two")
class Quantity(NamedTuple):
    """One output of a model, such as the probability of one class of one target."""

    kind: Kind
    target: str
    label: str = ""  # a class or a tag
    of_two: bool = False  # the target has two classes

    @property
    def names(self) -> tuple[str, ...]:
        """The names by which --class may ask for it."""
        return (self.label, f"{self.target}={self.label}", self.target) if self.label else (self.target,)

    @property
    def in_words(self) -> str:
        if self.kind in ("value", "outlier score"):
            return self.target if self.kind == "value" else "the outlier score"
        label = self.label
        if self.of_two and label.casefold() in YES:
            label = self.target
        elif label.casefold() in (*YES, *NO) or len(label) < 3 or not label[0].isalpha():
            label = f"{self.target} being {label}"
        start = {"probability": "chance of", "score": "score for", "vote": "share of votes for"}[self.kind]
        return f"the {start} {label}"

    @property
    def as_json(self) -> dict[str, str | None]:
        return {
            "kind": self.kind,
            "target": self.target,
            "class": self.label or None,
            "in_words": self.in_words,
        }


@dataclass(frozen=True, eq=False)
class Response:
    """A fitted pipeline as a function from a frame of inputs to a column for each of its `quantities`."""

    pipeline: Any
    task: Task
    schema: Schema
    targets: Sequence[str]
    classes: Mapping[str, Sequence[str]]  # those seen in the fit, in the order of their codes
    encoding: TargetEncoding  # whose rows are found by the index of the inputs

    def __call__(self, inputs: pd.DataFrame) -> np.ndarray:
        columns = self.raw(self.pipeline, inputs).T
        return np.column_stack([self.decode(column, at, inputs.index) for at, column in enumerate(columns)])

    @cached_property
    def kind(self) -> Kind:
        if self.task.learner != "classifier":
            return "value" if self.task.learner == "regressor" else "outlier score"
        if hasattr(self.pipeline, "predict_proba"):
            return "probability"
        return "score" if self.task.has_classes and hasattr(self.pipeline, "decision_function") else "vote"

    @cached_property
    def quantities(self) -> list[Quantity]:
        if self.task.learner != "classifier":
            return [Quantity(self.kind, target) for target in self.targets]
        if self.schema.tags:
            return [Quantity(self.kind, self.targets[0], tag) for tag in self.schema.tags]
        first = 1 if isinstance(self.task, Multilabel) else 0  # a yes/no target has only its yes explained
        return [
            Quantity(self.kind, t, label, len(self.schema.labels.get(t, self.classes[t])) == 2)
            for t in self.targets
            for label in self.classes[t][first:]
        ]

    def raw(self, model: Any, X: Any) -> np.ndarray:
        """Return the outputs of the pipeline or a part of it, before decoding to the targets' units."""
        if self.kind == "value":
            return np.asarray(model.predict(X), float).reshape(X.shape[0], -1)
        if self.kind == "outlier score":
            return np.asarray(self.task.predict(model, X, None, 2).decisions)[:, 1:]
        if isinstance(self.task, Multilabel):
            prediction = self.task.predict(model, X, None, 2)
            return np.asarray(prediction.values if prediction.scores is None else prediction.scores, float)
        if self.kind == "probability":
            tables = model.predict_proba(X)
            return np.asarray(np.hstack(tables) if isinstance(tables, list) else tables, float)
        if self.kind == "score":
            scores = np.asarray(model.decision_function(X), float)
            return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        codes = np.asarray(model.predict(X), int).reshape(X.shape[0], -1).T
        by_target = zip(self.targets, codes, strict=True)
        return np.hstack([np.eye(len(self.classes[target]))[y_pred] for target, y_pred in by_target])

    def decode(self, raw: np.ndarray, quantity: int, index: Any = None) -> np.ndarray:
        """Convert one quantity's raw outputs to its target's units, for the rows at `index`."""
        if self.kind != "value":
            return raw
        return self.encoding.take(index).column(quantity).decode(raw)

    @property
    def distinct(self) -> list[int]:
        """The indices of the quantities, without the negative of two classes, which mirrors the positive."""
        if self.schema.tags:
            return list(range(len(self.quantities)))
        targets = [quantity.target for quantity in self.quantities]
        return [at for at, t in enumerate(targets) if targets.count(t) != 2 or at > targets.index(t)]

    def candidates(self, name: str | None) -> list[int]:
        """Return the indices of the quantities that a class or target name refers to.

        The default is the positive class, or all quantities of the first target.
        """
        indices = range(len(self.quantities))
        matches = [at for at in indices if (name or self.targets[0]) in self.quantities[at].names]
        if not matches:
            known = [q.names[1] if q.label and len(self.targets) > 1 else q.names[0] for q in self.quantities]
            raise unknown_name("class or target", str(name), known, "this model")
        if len({self.quantities[at].target for at in matches}) > 1:
            example = self.quantities[matches[0]].names[1]
            raise SpotcheckError(f"Several targets have the class {name!r}. Name one, as in {example}.")
        return [at for at in matches if at in self.distinct] or matches


def inputs_by_column(schema: Schema) -> dict[str, list[str]]:
    """Return the names of the inputs that are made from each of the user's columns. A date gives several."""
    parts: dict[str, list[str]] = {}
    for item in schema.inputs:
        parts.setdefault(item.source, []).append(item.name)
    return parts
