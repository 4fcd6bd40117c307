"""The cut-off that the user kept for a model. A row is positive when its score is `value` or more."""

from dataclasses import dataclass
from typing import Literal

from spotcheck.serialization import dump, load, stored
from spotcheck.store.runfile import RunFile


@stored("value on")
@dataclass(frozen=True)
class Threshold:
    value: float
    on: Literal["probabilities", "decisions"]


def read_threshold(file: RunFile, model: str) -> Threshold | None:
    kept = file.get(f"threshold:{model}")
    return load(Threshold, kept) if kept else None


def write_threshold(file: RunFile, model: str, threshold: Threshold | None) -> None:
    file.set(f"threshold:{model}", dump(threshold))
