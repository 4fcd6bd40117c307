"""The base class for how a task's models predict, are evaluated and are exported."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.reading.table import FileTable
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.evaluate import Evaluation, evaluate_rows
from spotcheck.delivery.final_model import ModelSource, ProgressCallback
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
    """Base class for deliveries, which predict with, evaluate and export a task's models.

    By itself it serves the tasks whose models predict each row independently. A task that needs something
    else names a subclass in `Task.delivery`, which is instantiated without arguments.

    Attributes
    ----------
    predicts_each_row : bool
        Whether the predictions have one row for each row of the given table.
    script_usage : str
        The command-line arguments that an exported script documents.
    script_predict : str
        The source of an exported script's `predict` function.
    """

    predicts_each_row = True
    script_usage = "NEW.csv PREDICTIONS.csv [--train TRAINING.csv] [--id COLUMN] [--probabilities]"
    script_predict = (
        "def predict(model, table, probabilities=False):\n"
        "    return model.predictions(model.prepare(table), probabilities)"
    )

    def complete_card(self, card: ModelCard, dataset: Dataset, train: TrainSet) -> ModelCard:
        """Add whatever else a model needs of its training rows to its card.

        Parameters
        ----------
        card : ModelCard
            The card with the fields that all tasks share.
        dataset : Dataset
            The run's table.
        train : TrainSet
            The rows that the model is fitted on.

        Returns
        -------
        ModelCard
            The completed card, which by default is unchanged.
        """
        return card

    def complete_reference(
        self, reference: Reference, run: RunReader, entry: Entry, threshold: str | None
    ) -> Reference:
        """Add what the out-of-fold predictions and the targets show to a model's reference.

        Parameters
        ----------
        reference : Reference
            The part that the features alone give.
        run : RunReader
            The run that scored the model.
        entry : Entry
            The model's entry in that run.
        threshold : str or None
            A value of --threshold that replaces the run's own.

        Returns
        -------
        Reference
            The reference with its target histograms, prediction intervals and expected scores.
        """
        folds = run.with_threshold(entry, threshold).folds
        return replace(
            reference,
            histograms=replace(reference.histograms, by_target=target_histograms(run)),
            intervals=prediction_intervals(run, folds),
            expectation=expectation_of(run, entry, folds, is_as_ranked=threshold is None),
        )

    def schema(self, card: ModelCard) -> TableSchema:
        """Return the schema by which a model's estimator reads tables and writes predictions.

        Parameters
        ----------
        card : ModelCard
            The model's card.

        Returns
        -------
        TableSchema
            A schema made of `spotcheck.runtime` classes only, since exports carry it.
        """
        return table_schema(card)

    def estimator_class(self, card: ModelCard) -> Any:
        """Return the class of the estimator that wraps a model's pipeline.

        Parameters
        ----------
        card : ModelCard
            The model's card.

        Returns
        -------
        type
            `TableModel` or a subclass.
        """
        from spotcheck.runtime.model import TableClassifier, TableModel, TableRegressor

        return TableModel if card.output != "column" else TableClassifier if card.labels else TableRegressor

    def script(self, card: ModelCard, **settings: Any) -> Any:
        """Return the object through which an exported script reads tables and runs its command line.

        Parameters
        ----------
        card : ModelCard
            The model's card.
        **settings
            The fields of `Script` that say how to read the training file, such as its separator.

        Returns
        -------
        Script
            The object, which is written as source into the script's support file.
        """
        from spotcheck.runtime.script import Script

        time = card.resampling and card.resampling.time
        return Script(self.schema(card), time=stored_column(card, time) if time else None, **settings)

    def script_rows(self, card: ModelCard, dataset: Dataset, train: TrainSet) -> np.ndarray:
        """Return the rows that a script needs in order to fit the model.

        Parameters
        ----------
        card : ModelCard
            The model's card.
        dataset : Dataset
            The run's table.
        train : TrainSet
            The rows that the model is fitted on.

        Returns
        -------
        ndarray of int
            The positions in `dataset` of the rows to copy, if the script cannot read the training file.
        """
        return train.rows

    def required_columns(self, card: ModelCard) -> Sequence[str]:
        """Return the columns without which a new table is refused.

        Parameters
        ----------
        card : ModelCard
            The model's card.

        Returns
        -------
        sequence of str
            The names of the columns.
        """
        return card.schema.needed

    def predict(
        self,
        source: ModelSource,
        table: FileTable | None,
        ids: Sequence[str],
        extras: Extras,
        as_written: bool,
        tell: ProgressCallback,
    ) -> tuple[ModelCard, PredictionTable]:
        """Predict the rows of a table.

        Parameters
        ----------
        source : ModelSource
            The source of the model, which is fitted only once the request has been validated.
        table : FileTable or None
            The table to predict. This class refuses None, but a forecast needs no table.
        ids : sequence of str
            The columns to copy from the table to the predictions.
        extras : Extras
            The probabilities, intervals and reasons to add.
        as_written : bool
            Whether classes are the training file's text, rather than what pandas would read it as.
        tell : callable
            Receives progress messages, and may raise to cancel.

        Returns
        -------
        card : ModelCard
            The card of the fitted model.
        predictions : PredictionTable
            The predictions and their warnings.
        """
        if table is None:
            raise SpotcheckError("Name the table to predict (DATA). Only a run with --horizon needs none.")
        request = prepare_input(source.preview(extras.needs_reference), table, ids, extras)
        parts, notes = _models_for_rows(source, request.inputs, table.name, tell)
        tell(f"Predicting {table.rows:,} rows")
        predictions = predict_table(parts, request, as_written, tell)
        return parts[0][0].card, replace(predictions, warnings=(*notes, *predictions.warnings))

    def evaluate(self, source: ModelSource, table: FileTable, tell: ProgressCallback) -> Evaluation:
        """Score a model on the later rows of a table, and check them for drift.

        Parameters
        ----------
        source : ModelSource
            The source of the model.
        table : FileTable
            The later rows. Without targets, they are only checked for drift.
        tell : callable
            Receives progress messages, and may raise to cancel.

        Returns
        -------
        Evaluation
            The scores, the verdict and the columns that have drifted.
        """
        model = source.preview(with_reference=True)
        card = model.card
        # Drift covers new values, except in a file from before format 3, which has no vocabularies.
        is_covered = card.reference and (card.reference.histograms.vocabularies or not card.levels)
        inputs, notes = read_inputs(model, table, report_new_values=not is_covered)
        later = read_later_rows(card, table)
        is_training = source.are_training_rows(inputs, later.y_true) & ~source.are_test_rows(inputs)
        is_learnt = later.is_kept & is_training
        if has_new_rows := (later.is_kept & ~is_learnt).any():
            later = replace(later, is_kept=later.is_kept & ~is_learnt)
            if is_learnt.any():
                notes.append(
                    f"{table.name} has {counted(int(is_learnt.sum()), 'row')} that the model learnt from. "
                    "Such rows are left out."
                )
        parts, fit_notes = _models_for_rows(source, inputs, table.name, tell)
        tell(f"Evaluating {table.rows:,} rows")
        evaluation = evaluate_rows(parts, inputs, later, table.name)
        if evaluation.scored_rows and not has_new_rows:
            why = f"The model has learnt from every row of {table.name}, so this says nothing about new rows."
            evaluation = replace(evaluation, verdict=None, worse=(), concept_drift=False, why_no_verdict=why)
        if card.reference is None:
            notes.append(
                "This model was saved without its training columns' histograms and its expected range, so "
                f"drift is not checked. {card.how_to_upgrade}"
            )
        return replace(evaluation, notes=(*fit_notes, *later.notes, *notes))


def _models_for_rows(
    source: ModelSource, inputs: pd.DataFrame, name: str, tell: ProgressCallback
) -> tuple[Parts, list[str]]:
    """Return the fitted models, each with the mask of its rows, and any notes.

    Rows of the --test file get a model that was fitted without them.
    """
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
