"""The cut-off that the user kept for a model. A row is positive when its score is `value` or more."""

from dataclasses import asdict, dataclass
from typing import Literal

from spotcheck.store.runfile import RunFile


@dataclass(frozen=True)
class Threshold:
    value: float
    on: Literal["probabilities", "decisions"]


def read_threshold(file: RunFile, model: str) -> Threshold | None:
    stored = file.get(f"threshold:{model}")
    return Threshold(float(stored["value"]), stored["on"]) if stored else None


def write_threshold(file: RunFile, model: str, threshold: Threshold | None) -> None:
    file.set(f"threshold:{model}", threshold and asdict(threshold))
