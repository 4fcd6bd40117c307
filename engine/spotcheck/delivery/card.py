"""All that is known of a model for use, but for its fitted numbers."""

import shlex
from dataclasses import asdict, dataclass, replace
from typing import Any

from spotcheck.data.derive import check_derivations
from spotcheck.data.schema import Input, Schema
from spotcheck.errors import SpotcheckError
from spotcheck.serialization import stored
from spotcheck.store.thresholds import Threshold

USED_BY_APPLY_SCHEMA = ("name", "kind", "source", "part", "style", "digits", "na_is_level")
USED_TO_DERIVE = ("name", "expression", "sources", "gives")
LARGEST_WHOLE = 2**53


@stored(
    "model recipe run data task target schema labels levels na rows metric score versions threshold "
    "form unlabelled"
)
@dataclass(frozen=True)
class Card:
    """Holds JSON values only, so that a file can be explained before any of it is loaded."""

    model: str
    recipe: dict[str, Any]
    run: str  # its name or path, as a command takes it
    data: str
    task: str
    target: str
    schema: Schema
    labels: tuple[str, ...]  # the classes that it learnt, in the order of their codes
    levels: dict[str, list[str]]  # of each category input, as `apply_schema` spells them
    na: tuple[str, ...]
    rows: int
    metric: str
    score: float | None
    versions: dict[str, str]
    threshold: Threshold | None = None
    form: dict[str, Any] | None = None  # of its answers, unless they are one column of classes or numbers
    unlabelled: bool = False  # it learns from rows with a blank target too

    @property
    def learnt_columns(self) -> list[str]:
        """The target columns that a new fit needs."""
        return [column["input"]["source"] for column in self.form["columns"]] if self.form else [self.target]

    @property
    def inputs(self) -> list[dict[str, Any]]:
        return [brief(item) for item in self.schema.inputs]

    @property
    def derived(self) -> list[dict[str, Any]]:
        """For `derive_columns`. A card may come from someone's file, so they are checked again."""
        check_derivations(self.schema.replayed)
        return [{name: asdict(item)[name] for name in USED_TO_DERIVE} for item in self.schema.replayed]

    @property
    def target_input(self) -> dict[str, Any]:
        """How `apply_schema` reads the target."""
        return self.form or target_input(self.schema, self.target, self.labels)

    @property
    def typed_labels(self) -> list[Any]:
        return typed_labels(self.labels, self.schema, self.target)

    @property
    def cut_off(self) -> str | None:
        """The threshold in words."""
        if self.threshold is None:
            return None
        kind = "probability" if self.threshold.on == "probabilities" else "decision score"
        return f"{kind} {self.threshold.value:g}"

    def export_command(self, out: str) -> str:
        threshold = [f"--threshold={self.threshold.value!r}"] if self.threshold else []
        return shlex.join(["spotcheck", "export", self.run, "--models", self.model, *threshold, "--out", out])

    def with_threshold(self, value: float | None, has_probabilities: bool) -> "Card":
        """A typed threshold is a probability, where the model gives any."""
        if value is None:
            return self
        if len(self.labels) != 2:
            raise SpotcheckError(
                f"A threshold parts two classes of one column, and this is a {self.task} model."
            )
        if not abs(value) < float("inf") or (has_probabilities and not 0 <= value <= 1):
            wanted = "a probability, from 0 to 1" if has_probabilities else "a decision score"
            raise SpotcheckError(f"The threshold of {self.model} must be {wanted}, not {value:g}.")
        return replace(
            self, threshold=Threshold(value, "probabilities" if has_probabilities else "decisions")
        )


def target_input(schema: Schema, target: str, labels: tuple[str, ...]) -> dict[str, Any]:
    if labels:
        return brief(Input(target, "category", target, na_is_level="NA" in labels))
    style = next(column.style for column in schema.columns if column.name == target)
    return brief(Input(target, "number", target, style=style))


def typed_labels(labels: tuple[str, ...], schema: Schema, target: str) -> list[Any]:
    """The labels as pandas would read them from the training file."""
    if set(labels) == {"False", "True"}:
        return [label == "True" for label in labels]
    if next(column.stored for column in schema.columns if column.name == target) != "number":
        return list(labels)
    numbers = [float(label) for label in labels]
    are_whole = all(number.is_integer() and abs(number) <= LARGEST_WHOLE for number in numbers)
    return [int(number) for number in numbers] if are_whole else numbers


def brief(item: Input) -> dict[str, Any]:
    fields = asdict(item)
    return {name: fields[name] for name in USED_BY_APPLY_SCHEMA if fields[name]}
