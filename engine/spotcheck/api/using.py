"""What Python code can do with any model, whether it is a run's or a saved one."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from spotcheck.api import deliver
from spotcheck.api.deliver import Evaluation, ModelSource
from spotcheck.api.keywords import MODEL_KEYWORDS, errors_in_keywords, in_keywords
from spotcheck.api.requests import PredictRequest
from spotcheck.data.read import Data, frame_or_path
from spotcheck.errors import SpotcheckError
from spotcheck.options import READING_OPTIONS, Options, check_ranges, specs_of

EXTRAS = [name for name in specs_of(PredictRequest) if name not in ("model", "out", "threshold")]


class SpotcheckWarning(UserWarning):
    """What a command would print as a warning."""


class SavedModel:
    """A .skops file from `spotcheck export`. Loading it runs no code from the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._model, notes = deliver.open_model(os.fspath(path))
        warn(notes, 5)

    @errors_in_keywords()
    def predict(
        self, data: Data | None = None, *, threshold: float | str | None = None, **options: Any
    ) -> pd.DataFrame:
        """As `Comparison.predict`."""
        return predict(
            self._model.with_threshold(None if threshold is None else str(threshold)), data, options
        )

    @errors_in_keywords()
    def evaluate(self, data: Data, **reading: Any) -> Evaluation:
        """As `Comparison.evaluate`."""
        return evaluate(self._model, data, reading)

    def __repr__(self) -> str:
        return f"SavedModel({self._model.card.model!r}, target={self._model.card.target!r})"


def predict(source: ModelSource, data: Data | None, options: dict[str, Any]) -> pd.DataFrame:
    frame, path = (None, None) if data is None else frame_or_path(data)
    request = PredictRequest(**{name: options.pop(name) for name in EXTRAS if name in options})
    ids: Sequence[str] = [request.id] if isinstance(request.id, str) else request.id
    request = replace(request, id=tuple(ids), label=None if request.label is None else str(request.label))
    if not isinstance(request.reasons, int | None) or not isinstance(request.interval, float | int | None):
        raise SpotcheckError("reasons takes a whole number, and interval a number such as 0.9.")
    check_ranges(request)
    reading = Options.from_keywords(path, options, [*READING_OPTIONS, *EXTRAS, "name", "threshold"])
    card = source.preview().card
    table = None if data is None else deliver.read_new_table(card, reading, request.id, frame=frame)
    done = deliver.predict(source, table, request)
    warn(done.notes, 5)
    assert done.frame is not None
    if request.reasons:
        done.frame.attrs["base_values"] = {
            q.names[bool(q.label) and len(done.card.targets) > 1]: base
            for q, base in done.base_values.items()
        }
    return (
        done.frame.set_axis(frame.index)
        if frame is not None and card.delivery.predicts_each_row
        else done.frame
    )


def evaluate(source: ModelSource, data: Data, reading: dict[str, Any]) -> Evaluation:
    frame, path = frame_or_path(data)
    found = deliver.evaluate(
        source, Options.from_keywords(path, reading, [*READING_OPTIONS, "name"]), frame=frame
    )
    warn(found.warnings, 5)
    return found


def warn(notes: Iterable[str], stacklevel: int = 4) -> None:
    """Warn of each note. `stacklevel` counts the frame of `errors_in_keywords` too."""
    for note in notes:
        warnings.warn(in_keywords(note, MODEL_KEYWORDS), SpotcheckWarning, stacklevel=stacklevel)
