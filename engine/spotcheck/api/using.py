"""Predicting and evaluating from Python, with a run's model or a saved one."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

import pandas as pd
from numpy.typing import ArrayLike

from spotcheck.api import deliver
from spotcheck.api.deliver import Evaluation, ModelSource
from spotcheck.api.keyword_types import PredictOptions, ReadingOptions
from spotcheck.api.keywords import MODEL_KEYWORDS, errors_in_keywords, in_keywords, with_keywords_in_signature
from spotcheck.api.requests import PredictRequest
from spotcheck.data.given import GivenTable
from spotcheck.data.read import Data
from spotcheck.delivery.table_schema import array_width
from spotcheck.errors import SpotcheckError
from spotcheck.options import JOIN_OPTIONS, READING_OPTIONS, Options, check_ranges, specs_of

PREDICT_OPTIONS = [name for name in specs_of(PredictRequest) if name not in ("model", "out", "threshold")]


class SpotcheckWarning(UserWarning):
    """The category of the warnings that a command would print, when they arise in Python."""


class SavedModel:
    """A model that was exported to a .skops file, as `open_model` returns it.

    Loading it runs no code from the file.

    Parameters
    ----------
    path : str or path-like
        The file that `spotcheck export` or `Comparison.export` wrote.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._model, notes = deliver.open_model(os.fspath(path))
        warn(notes, 5)

    @with_keywords_in_signature
    @errors_in_keywords()
    def predict(
        self,
        data: Data | ArrayLike | None = None,
        *,
        threshold: float | str | None = None,
        **options: Unpack[PredictOptions],
    ) -> pd.DataFrame:
        """Predict new rows, as `spotcheck predict` does.

        Parameters
        ----------
        data : pandas.DataFrame, str or path-like, optional
            The rows to predict. Only a forecast needs none.
        threshold : float or str, optional
            The decision threshold. The default is the one that the model was exported with.
        **options
            `id`, `probabilities`, `interval`, `reasons`, `label`, `toward`, `join`, and options for reading
            a file, as in `Comparison.predict`.

        Returns
        -------
        pandas.DataFrame
            The predictions, with the index of `data` if that is a DataFrame and each of its rows is
            predicted. With `reasons`, `attrs["base_values"]` has the base values.
        """
        model = self._model.with_threshold(None if threshold is None else str(threshold))
        return predict(model, data, dict(options))

    @with_keywords_in_signature
    @errors_in_keywords()
    def evaluate(
        self, data: Data | ArrayLike, y: ArrayLike | None = None, **reading: Unpack[ReadingOptions]
    ) -> Evaluation:
        """Score the model on new rows and check them for drift, as `spotcheck evaluate` does.

        Parameters
        ----------
        data : pandas.DataFrame, str or path-like
            The new rows.
        y : array-like, optional
            Their target, unless it is a column of `data`.
        **reading
            Options for reading a file, such as `sep=";"`, and `join` for the related tables.

        Returns
        -------
        Evaluation
            The `score`, the `expected` score, whether it is `as_expected`, and the columns' `drift`.
        """
        return evaluate(self._model, data, y, dict(reading))

    def __repr__(self) -> str:
        return f"SavedModel({self._model.card.model!r}, target={self._model.card.target!r})"


def predict(source: ModelSource, data: Any, options: dict[str, Any]) -> pd.DataFrame:
    frame, path = _frame_or_path(source, data)
    request = PredictRequest(**{name: options.pop(name) for name in PREDICT_OPTIONS if name in options})
    ids: Sequence[str] = [request.id] if isinstance(request.id, str) else request.id
    label, toward = (None if name is None else str(name) for name in (request.label, request.toward))
    request = replace(request, id=tuple(ids), label=label, toward=toward)
    if not isinstance(request.reasons, int | None) or not isinstance(request.interval, float | int | None):
        raise SpotcheckError("reasons takes a whole number, and interval a number such as 0.9.")
    check_ranges(request)
    reading = Options.from_keywords(
        path, options, [*READING_OPTIONS, *JOIN_OPTIONS, *PREDICT_OPTIONS, "name", "threshold"]
    )
    card = source.preview().card
    table = None if data is None else deliver.read_new_table(card, reading, request.id, frame=frame)
    result = deliver.predict(source, table, request)
    warn(result.notes, 5)
    assert result.frame is not None
    if request.reasons:
        has_several_targets = len(result.card.targets) > 1
        result.frame.attrs["base_values"] = {
            quantity.names[1 if quantity.label and has_several_targets else 0]: base
            for quantity, base in result.base_values.items()
        }
    if frame is not None and card.delivery.predicts_each_row:
        return result.frame.set_axis(frame.index)
    return result.frame


def evaluate(source: ModelSource, data: Any, y: Any, reading: dict[str, Any]) -> Evaluation:
    frame, path = _frame_or_path(source, data)
    if y is not None:
        targets, given = source.preview().card.targets, GivenTable.of(y).frame
        if frame is None or given.shape != (len(frame), len(targets)):
            raise SpotcheckError(
                "y goes with an array or a DataFrame, and needs a target for each of its rows."
            )
        frame = frame.assign(
            **{name: cells.array for name, (_, cells) in zip(targets, given.items(), strict=True)}
        )
    options = Options.from_keywords(path, reading, [*READING_OPTIONS, *JOIN_OPTIONS, "name"])
    evaluation = deliver.evaluate(source, options, frame=frame)
    warn(evaluation.warnings, 5)
    return evaluation


def _frame_or_path(source: ModelSource, data: Any) -> tuple[pd.DataFrame | None, str | None]:
    if data is None or isinstance(data, str | os.PathLike):
        return None, None if data is None else os.fspath(data)
    (frame, container), width = GivenTable.of(data), array_width(source.preview().card.schema)
    if container != "frame" and width and frame.shape[1] != width:
        raise SpotcheckError(f"X has {frame.shape[1]:,} features, but this model was fitted on {width:,}.")
    return frame, None


def warn(notes: Iterable[str], stacklevel: int = 4) -> None:
    """Issue a SpotcheckWarning for each note. `stacklevel` counts the frame of `errors_in_keywords` too."""
    for note in notes:
        warnings.warn(in_keywords(note, MODEL_KEYWORDS), SpotcheckWarning, stacklevel=stacklevel)
