"""The estimators that take a raw table, and predict in the user's own labels and units."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metaestimators import available_if

from spotcheck.runtime.estimators.base import TrainingData
from spotcheck.runtime.estimators.fitting import fit_estimator
from spotcheck.runtime.package import reduce_portably
from spotcheck.runtime.parsing.new_table import Table, raw_table, read_columns
from spotcheck.runtime.parsing.styles import Unreadable
from spotcheck.runtime.related.new_rows import AnyTable, RelatedTables, with_date, with_related
from spotcheck.runtime.schema import ROWS_AT_ONCE, TableSchema
from spotcheck.runtime.targets import Output
from spotcheck.runtime.text.cache import sharing_texts


class TableModel(BaseEstimator):
    """An estimator that converts the cells of a table as training did, and predicts in the user's own terms.

    Its pickle holds its source, and loads where spotcheck is not installed.

    Parameters
    ----------
    pipeline : estimator
        The model from the schema's inputs to class codes or scaled numbers.
    schema : TableSchema
        What training saw of each column, and how the inputs and the targets are made of them.
    about : dict, default=None
        The model's name, score and requirements.

    Attributes
    ----------
    pipeline_ : estimator
        The fitted pipeline.
    output_ : Output
        The form of the predictions, with the classes that the training rows held.
    """

    def __init__(self, pipeline: Any, schema: TableSchema, about: dict | None = None) -> None:
        self.pipeline, self.schema, self.about = pipeline, schema, about

    def fit(
        self, X: Table, y: Any = None, sample_weight: Any = None, join: RelatedTables | None = None
    ) -> Self:
        """Fit a clone of the pipeline, on the rows that meet the run's filter.

        Parameters
        ----------
        X : DataFrame
            The table, with its original columns.
        y : array-like of shape (n_samples,) or (n_samples, n_targets), default=None
            The targets. By default, they are taken from `X`.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. By default, the run's weight column of `X`, if it had one.
        join : DataFrame, or list or dict of DataFrames, default=None
            The related tables, if the model learnt from any.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X = with_related(self.schema.joins, self.schema.as_table(X), join, allow_unmatched=True)[0]
        data, self.output_ = self.training_data(X, y, sample_weight)
        self.pipeline_ = fit_estimator(clone(self.pipeline), data)
        return self

    def training_data(
        self, X: Table, y: Any = None, sample_weight: Any = None
    ) -> tuple[TrainingData, Output]:
        """Return what the pipeline is fitted on, and the output with the classes that those rows hold."""
        schema, output = self.schema, self.schema.output
        table, rows = schema.training_rows(X)
        inputs, targets = schema.read(table)[0], {target.name: target.column for target in output.targets}
        target_table = table
        if y is not None and targets:
            y = pd.DataFrame(y).set_axis(list(targets), axis=1)
            target_table = raw_table(y, list(targets)).take(rows)
        known, y = output.encode(read_columns(target_table, targets), len(inputs))
        if type(output) is Output and len(targets) == 1 and (target := output.targets[0]).labels:
            present = np.unique(y[y >= 0])
            y = np.where(y < 0, -1, np.searchsorted(present, y))
            labels = tuple(target.labels[code] for code in present)
            values = tuple(target.values[code] for code in present)
            output = replace(output, targets=(replace(target, labels=labels, values=values),))
        sample_weight = None if sample_weight is None else np.asarray(sample_weight)[rows]
        weights = schema.weights(table, sample_weight, known)
        folds = schema.splits.inner_folds(table, inputs).take(known)
        return TrainingData(inputs[known], y, weights, folds), output

    def join(
        self, X: AnyTable, related: RelatedTables | None, before: Any = None, allow_unmatched: bool = False
    ) -> AnyTable:
        """Add the columns of the related tables to a table, which every other method then takes as it is.

        Parameters
        ----------
        X : DataFrame
            The table, with its original columns.
        related : DataFrame, or list or dict of DataFrames
            The current related tables. They are recognized by their names or by their columns.
        before : str or date, default=None
            The cutoff, if training had one for all rows. By default, every related row counts.
        allow_unmatched : bool, default=False
            Whether to accept rows that find far fewer related rows than the training rows did.

        Returns
        -------
        joined : DataFrame
            A copy of `X` with the further columns.
        """
        try:
            X, notes = with_related(with_date(self.schema.joins, before), X, related, allow_unmatched)
        except Unreadable as error:
            message = str(error).replace("--allow-unmatched", "join(X, related, allow_unmatched=True)")
            raise Unreadable(message.replace("--join", "join=")) from None
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return X

    def prepare(self, X: Table, join: RelatedTables | None = None) -> pd.DataFrame:
        """Return the table as `pipeline_` takes it, and warn of each way in which it is unlike training's."""
        inputs, notes = self.schema.read(self.join(self.schema.as_table(X), join))
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return inputs

    def predict(self, X: pd.DataFrame, join: RelatedTables | None = None) -> np.ndarray:
        """Predict the label or number of each row.

        Parameters
        ----------
        X : DataFrame
            The table, with its original columns.
        join : DataFrame, or list or dict of DataFrames, default=None
            The current related tables, if the model learnt from any.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictions, in the user's own labels or units.
        """
        table = self.predictions(self.prepare(X, join))
        return (table if len(self.output_.targets) > 1 else table.iloc[:, 0]).to_numpy()

    def predictions(
        self, inputs: pd.DataFrame, probabilities: bool = False, as_written: bool = False, threads: int = 1
    ) -> pd.DataFrame:
        """Return the table that `spotcheck predict` writes, for the `inputs` that `prepare` gives."""

        def predict(batch: pd.DataFrame) -> pd.DataFrame:
            with sharing_texts():
                return pd.DataFrame(
                    self.output_.predict(self.pipeline_, batch, probabilities, as_written), batch.index
                )

        batches = _in_batches(inputs)
        with warnings.catch_warnings(), ThreadPoolExecutor(threads) as pool:
            warnings.filterwarnings("ignore", "Found unknown categories")  # `prepare` has named them
            return pd.concat((pool.map if min(threads, len(batches)) > 1 else map)(predict, batches))

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        targets = ", ".join(repr(target.name) for target in self.schema.output.targets)
        return f"{type(self).__name__}({(self.about or {}).get('model')!r}, target={targets})"

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_portably(self, self.about)


class TableRegressor(RegressorMixin, TableModel):
    """A `TableModel` of one numeric target."""


class TableClassifier(ClassifierMixin, TableModel):
    """A `TableModel` of one target of classes. Its outputs are sorted by class, unlike the pipeline's."""

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self._labels())

    @available_if(lambda self: hasattr(getattr(self, "pipeline_", self.pipeline), "predict_proba"))
    def predict_proba(self, X: pd.DataFrame, join: RelatedTables | None = None) -> np.ndarray:
        """Return the probability of each class for each row, in the order of `classes_`."""
        return self._scores("predict_proba", X, join)[:, np.argsort(self._labels())]

    @available_if(lambda self: hasattr(getattr(self, "pipeline_", self.pipeline), "decision_function"))
    def decision_function(self, X: pd.DataFrame, join: RelatedTables | None = None) -> np.ndarray:
        """Return the decision scores in the order of `classes_`, or of two classes, that of the second."""
        scores, order = self._scores("decision_function", X, join), np.argsort(self._labels())
        return scores[:, order] if scores.ndim == 2 else scores if order[0] == 0 else -scores

    def _labels(self) -> np.ndarray:
        return pd.Series(self.output_.targets[0].values).to_numpy()

    def _scores(self, method: str, X: pd.DataFrame, join: RelatedTables | None) -> np.ndarray:
        batches = _in_batches(self.prepare(X, join))
        return np.concatenate(list(map(sharing_texts()(getattr(self.pipeline_, method)), batches)))


def _in_batches(inputs: pd.DataFrame) -> list[pd.DataFrame]:
    starts = range(0, max(len(inputs), 1), ROWS_AT_ONCE)
    return [inputs.iloc[start : start + ROWS_AT_ONCE] for start in starts]
