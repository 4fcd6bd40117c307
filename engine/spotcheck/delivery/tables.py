"""How a task's models predict, are evaluated and are exported, where each row is predicted by itself."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.reading.table import FileTable
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.evaluate import Evaluation, evaluate_rows
from spotcheck.delivery.final_model import ModelSource, Tell
from spotcheck.delivery.later_rows import read_later_rows
from spotcheck.delivery.predict import (
    Extras,
    Parts,
    PredictionTable,
    predict_table,
    prepare_input,
    read_inputs,
)
from spotcheck.delivery.reference import Reference, expectation_of, prediction_intervals, target_histograms
from spotcheck.delivery.table_schema import stored_column, table_schema
from spotcheck.errors import SpotcheckError
from spotcheck.fitting.fit import TrainSet
from spotcheck.ranking.reader import RunReader
from spotcheck.runtime.schema import TableSchema
from spotcheck.runtime.words import counted
from spotcheck.store.results import HOLDOUT, Entry


class TableDelivery:
    """Predicts, evaluates and exports a task's models. A task may name a subclass."""

    predicts_each_row = True  # of the table that it is given
    script_usage = "NEW.csv PREDICTIONS.csv [--train TRAINING.csv] [--id COLUMN] [--probabilities]"
    script_predict = (
        "def predict(model, table, probabilities=False):\n"
        "    return model.predictions(model.prepare(table), probabilities)"
    )

    def complete_card(self, card: ModelCard, dataset: Dataset, train: TrainSet) -> ModelCard:
        """Add whatever else a model needs of its training rows to its card."""
        return card

    def complete_reference(
        self, reference: Reference, run: RunReader, entry: Entry, threshold: str | None
    ) -> Reference:
        """Add what the out-of-fold predictions show. `threshold` is one that replaces the run's own."""
        folds = run.with_threshold(entry, threshold).folds
        return replace(
            reference,
            histograms=replace(reference.histograms, by_target=target_histograms(run)),
            intervals=prediction_intervals(run, folds),
            expectation=expectation_of(run, entry, folds, is_as_ranked=threshold is None),
        )

    def schema(self, card: ModelCard) -> TableSchema:
        return table_schema(card)

    def estimator_class(self, card: ModelCard) -> Any:
        from spotcheck.runtime.model import TableClassifier, TableModel, TableRegressor

        return TableModel if card.output != "column" else TableClassifier if card.labels else TableRegressor

    def script(self, card: ModelCard, **settings: Any) -> Any:
        """Return the `Script` of an exported script, which reads its training file with these settings."""
        from spotcheck.runtime.script import Script

        time = card.resampling and card.resampling.time
        return Script(self.schema(card), time=stored_column(card, time) if time else None, **settings)

    def script_rows(self, card: ModelCard, dataset: Dataset, train: TrainSet) -> np.ndarray:
        """Return the rows that a script needs in order to fit the model."""
        return train.rows

    def required_columns(self, card: ModelCard) -> Sequence[str]:
        """Return the columns without which a new table is refused."""
        return card.schema.needed

    def predict(
        self,
        source: ModelSource,
        table: FileTable | None,
        ids: Sequence[str],
        extras: Extras,
        as_written: bool,
        tell: Tell,
    ) -> tuple[ModelCard, PredictionTable]:
        """Predict a table, with the columns `ids` copied from it. Return the card of the fit too."""
        if table is None:
            raise SpotcheckError("Name the table to predict (DATA). Only a run with --horizon needs none.")
        asked = prepare_input(source.preview(extras.needs_reference), table, ids, extras)
        parts, notes = _models_for_rows(source, asked.inputs, table.name, tell)
        tell(f"Predicting {table.rows:,} rows")
        predictions = predict_table(parts, asked, as_written, tell)
        return parts[0][0].card, replace(predictions, warnings=(*notes, *predictions.warnings))

    def evaluate(self, source: ModelSource, table: FileTable, tell: Tell) -> Evaluation:
        """Score the model on the later rows of a table, and look for drift."""
        model = source.preview(with_reference=True)
        card = model.card
        # Drift covers new values, except in a file from before format 3, which has no vocabularies.
        is_covered = model.card.reference and (
            model.card.reference.histograms.vocabularies or not card.levels
        )
        inputs, notes = read_inputs(model, table, of_new_values=not is_covered)
        later = read_later_rows(model.card, table)
        is_learnt = (
            later.is_kept & source.are_training_rows(inputs, later.y_true) & ~source.are_test_rows(inputs)
        )
        if has_new_rows := (later.is_kept & ~is_learnt).any():
            later = replace(later, is_kept=later.is_kept & ~is_learnt)
            if is_learnt.any():
                notes.append(
                    f"{table.name} has {counted(int(is_learnt.sum()), 'row')} that the model learnt from. "
                    "Such rows are left out."
                )
        parts, of_fits = _models_for_rows(source, inputs, table.name, tell)
        tell(f"Evaluating {table.rows:,} rows")
        found = evaluate_rows(parts, inputs, later, table.name)
        if found.scored_rows and not has_new_rows:
            why = f"The model has learnt from every row of {table.name}, so this says nothing about new rows."
            found = replace(found, verdict=None, worse=(), concept_drift=False, why_no_verdict=why)
        if model.card.reference is None:
            notes.append(
                "This model was saved without its training columns' histograms and its expected range, so "
                f"drift is not checked. {card.how_to_upgrade}"
            )
        return replace(found, notes=(*of_fits, *later.notes, *notes))


def _models_for_rows(
    source: ModelSource, inputs: pd.DataFrame, name: str, tell: Tell
) -> tuple[Parts, list[str]]:
    notes, is_test = source.notes, source.are_test_rows(inputs)
    has_only_test_rows = is_test.any() and is_test.all()
    parts = [] if has_only_test_rows else [(source.fit(tell), ~is_test)]
    if is_test.any():
        parts.append((source.fit(tell, HOLDOUT), is_test))
        notes.append(
            f"{name} has {counted(int(is_test.sum()), 'row')} of the --test file. "
            "For such rows, the model is fitted on the training file alone."
        )
    return parts, notes
