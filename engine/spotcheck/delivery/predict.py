"""Predictions for a new table: one row for each of its rows, in order."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.standalone import apply_schema
from spotcheck.data.values import as_text, counted, listed, pick_columns
from spotcheck.delivery.card import LARGEST_WHOLE, Card
from spotcheck.delivery.model import Model
from spotcheck.errors import SpotcheckError

VALUES_SHOWN = 3
LONGEST_SHOWN = 30
MOST_COLUMNS_WARNED_OF = 8


@dataclass(frozen=True, eq=False)
class Predictions:
    frame: pd.DataFrame
    warnings: tuple[str, ...]


def check_request(model: Model, dataset: Dataset, ids: Sequence[str], probabilities: bool) -> None:
    """Needs no fitted model, so it can come before the fit."""
    card = model.card
    if taken := {card.target, *card.learnt_columns, *map(_probability_name, card.labels)} & set(
        pick_columns(ids, dataset)
    ):
        raise SpotcheckError(f"{min(taken)!r} will hold predictions, so it cannot be the id column.")
    if card.form and probabilities and not model.has_probabilities:
        raise SpotcheckError(f"{card.model} gives no probabilities. Leave out --probabilities.")
    if probabilities and not card.labels and not card.form:
        raise SpotcheckError(f"{card.target!r} is a number, not a class, so it has no probabilities.")
    if probabilities and not model.has_probabilities:
        raise SpotcheckError(
            f"{card.model} gives no probabilities. Choose another model, or add a calibrated one to the run: "
            f"--models 'sigmoid({card.recipe['family']})'."
        )


def predict_table(
    model: Model, dataset: Dataset, ids: Sequence[str] = (), probabilities: bool = False
) -> Predictions:
    check_request(model, dataset, ids, probabilities)
    card, estimator, frame = model.card, model.estimator, dataset.frame
    columns = {name: _as_given(frame[name]) for name in pick_columns(ids, dataset)}
    try:
        with warnings.catch_warnings(action="ignore"):  # of unseen categories, which are counted below
            if card.form:
                answers = estimator.answers(frame, probabilities).set_axis(frame.index)
                columns |= {name + "_" * (name in columns): cells for name, cells in answers.items()}
            else:
                columns[card.target] = estimator.predict(frame)
            if probabilities and not card.form:
                shares = dict(zip(estimator.classes_, estimator.predict_proba(frame).T, strict=True))
                for label, typed in zip(card.labels, card.typed_labels, strict=True):
                    columns[_probability_name(label)] = shares[typed].astype(float)
    except (ValueError, ArithmeticError, MemoryError) as error:
        cause = str(error).partition("\n")[0] or "it ran out of memory"
        raise SpotcheckError(
            f"{card.model} cannot predict the rows of {dataset.name}: {cause.rstrip('.')}. "
            "Choose another model."
        ) from error
    used = set(card.schema.of_file().features)
    notes = [finding.message for finding in dataset.findings if set(finding.columns) & used]
    if card.schema.where:
        notes.append(f"Every row is predicted, though {card.model} learnt only where {card.schema.where}.")
    notes += _capped(list(_oddities(card, frame)))
    if not (card.labels or card.form) and (lost := int((~np.isfinite(columns[card.target])).sum())):
        notes.append(
            f"{card.model} has no answer for {counted(lost, 'row')}, unlike any that it learnt from."
        )
    return Predictions(pd.DataFrame(columns, index=frame.index), tuple(notes))


def _as_given(ids: pd.Series) -> pd.Series:
    """A Dataset holds whole numbers as floats, and text as categories."""
    if ids.dtype.kind == "f" and ((ids.dropna() % 1 == 0) & (ids.dropna().abs() <= LARGEST_WHOLE)).all():
        return ids.astype("Int64" if ids.hasnans else "int64")
    return ids.astype("str") if isinstance(ids.dtype, pd.CategoricalDtype) else ids


def _probability_name(label: str) -> str:
    return f"p({label})"


def _oddities(card: Card, frame: pd.DataFrame) -> Iterator[str]:
    for name in card.schema.features:
        if len(frame) > 1 and frame[name].isna().all():
            yield f"{name!r} is blank in every row."
    for item in card.inputs:
        if item["name"] in card.levels:
            cells = apply_schema(frame[[item["source"]]], [item])[item["name"]]
            new = as_text(frame[item["source"]][cells.notna() & ~cells.isin(card.levels[item["name"]])])
            if len(new):
                words = [repr(word[:LONGEST_SHOWN]) for word in new.value_counts().index]
                yield (
                    f"{item['source']!r}: {counted(len(new), 'row')} with a category not seen in training "
                    f"({listed(words, VALUES_SHOWN)})."
                )


def _capped(notes: list[str]) -> list[str]:
    more = len(notes) - MOST_COLUMNS_WARNED_OF
    return notes if more < 2 else [*notes[:MOST_COLUMNS_WARNED_OF], f"{more:,} more columns are like these."]
