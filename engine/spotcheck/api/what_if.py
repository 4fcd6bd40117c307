"""Opening a row for "what if" questions: one of a run's own rows, or one that has just been predicted."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.analysis.plot_data import Numbers
from spotcheck.analysis.reasons import FITTED_ON, row_position
from spotcheck.api.monitor import Monitor
from spotcheck.api.refit import Refit
from spotcheck.data.derive import evaluate_limited
from spotcheck.data.inputs import model_inputs
from spotcheck.data.reading.table import FileTable
from spotcheck.data.values import as_text
from spotcheck.delivery.intervals import ObservedShares
from spotcheck.delivery.what_if import Changes, ExplainedFit, WhatIf
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.background import MAX_ROWS_READ, as_inputs, typical_values
from spotcheck.explaining.seen_values import SeenValues
from spotcheck.ranking.bootstrap import join_folds
from spotcheck.runtime.inputs import make_inputs
from spotcheck.runtime.parsing.cells import Styled
from spotcheck.store.results import FINAL, HOLDOUT, split_that_tests
from spotcheck.tasks.forecasting import STEP_AHEAD

__all__ = ["Changes", "NewRows", "RunRows", "SeenValues", "WhatIf"]


class RunRows:
    """A run's own rows. Each is predicted by a fit that had not seen it, which is made when first needed."""

    def __init__(self, refit: Refit) -> None:
        if not refit.unfitted.card.targets:
            raise SpotcheckError("A clustering makes no prediction to explain.")
        self.refit, self.run = refit, refit.run
        self._fits: dict[int, ExplainedFit] = {}

    def open(self, row: int, label: str | None = None, watch: Monitor | None = None) -> WhatIf:
        """Return the row of this number, counted from 1. `label` is the class or target to explain."""
        rows, schema = self.run.rows, self.run.plan.schema
        position = self.position(row)
        split = split_that_tests(position, rows)
        fit, own = self._fit(split, label, watch), self.refit.dataset.take(np.array([position]))
        keys = [column.name for column in schema.columns if column.kind == "identifier"][:1]
        if schema.forecast:
            keys = [*schema.named("series"), *schema.named("time")]
        about = self._about(row, split) | {
            "ids": {key: as_text(own.frame[key]).fillna("").iloc[0] for key in keys}
        }
        if split != HOLDOUT:  # a row of the test set has none, so that explaining it is no use of its target
            about["actual"] = {name: as_text(own.frame[name]).iloc[0] for name in self.run.plan.targets}
        inputs = model_inputs(own, fit.card.schema.inputs).set_axis([position])
        ahead = (
            (rows.by_row[STEP_AHEAD][[position]], rows.anchors.scale[[position]])
            if rows.anchors
            else (None, 1.0)
        )
        return WhatIf(fit, about, inputs, own.styled(fit.seen), label, self._observed, ahead)

    def position(self, row: int) -> int:
        """Return the position of the row of this number, or raise if there is none."""
        return row_position(row, self.run.plan, self.run.rows)

    def _about(self, row: int, split: int) -> Numbers:
        return {"row": row, "ids": {}, "actual": {}, "fitted_on": FITTED_ON.get(split, "other folds")}

    def _fit(
        self, split: int, label: str | None, watch: Monitor | None, encoding: Any = None
    ) -> ExplainedFit:
        refit, rows, watch = self.refit, self.run.rows, watch or Monitor()
        refit.unfitted.response.candidates(label)
        if split not in self._fits:
            refit.preview(with_reference=refit.unfitted.response.kind == "value")
            model, train = refit.fit(watch.begin, split), refit.train_set(split)
            watch.begin("Preparing the reasons")
            schema, typical = model.card.schema, rows.resampling.subsample(train.rows, MAX_ROWS_READ)
            inputs = model_inputs(refit.dataset.take(typical), schema.inputs)
            background = as_inputs(typical_values(inputs, schema, rows.weights_of(typical)), schema)
            response = replace(model.response, encoding=encoding or train.encoding)
            self._fits[split] = ExplainedFit(model, response, background, refit.dataset.take(train.rows))
        return self._fits[split]

    @cached_property
    def _observed(self) -> dict[int, ObservedShares]:
        run, rows = self.run, self.run.rows
        if self.refit.unfitted.response.kind != "probability":
            return {}
        [entry] = run.entries([self.refit.row.name])
        if (probabilities := join_folds(run.predictions(entry), rows).probabilities) is None:
            return {}
        tested, first = np.unique(rows.tested, return_index=True)
        y_true, weights = rows.target[tested], rows.weights_of(tested)
        return {
            code: ObservedShares(
                probabilities[first, code],
                y_true == code if run.plan.labels else y_true[:, code] == 1,
                weights,
            )
            for code in range(probabilities.shape[1])
        }


class NewRows(RunRows):
    """The rows of a table that a run's model has predicted, or the steps of its forecast.

    `ids` has the columns that name each row.
    """

    def __init__(self, refit: Refit, table: FileTable | None, ids: pd.DataFrame) -> None:
        super().__init__(refit)
        self.table, self.ids = table, ids

    def position(self, row: int) -> int:
        if not 1 <= row <= len(self.ids):
            raise SpotcheckError(f"The predictions have the rows 1 to {len(self.ids):,}, and no row {row:,}.")
        return row - 1

    def open(self, row: int, label: str | None = None, watch: Monitor | None = None) -> WhatIf:
        at = np.array([self.position(row)])
        ids = {"ids": {name: as_text(cells).fillna("").iloc[0] for name, cells in self.ids.take(at).items()}}
        if self.run.plan.horizon:
            steps = self._steps
            fit, ahead = self._fit(FINAL, label, watch, steps.anchors), (steps.ahead[at], steps.noise[at])
            return WhatIf(fit, self._about(row, FINAL) | ids, steps.inputs.take(at), {}, label, {}, ahead)
        split = HOLDOUT if self._are_test_rows[row - 1] else FINAL
        cells = {name: Styled(column.cells.take(at), column.style) for name, column in self._columns.items()}
        fit = self._fit(split, label, watch, self.refit.unfitted.response.encoding)
        return WhatIf(fit, self._about(row, split) | ids, self._inputs(cells), cells, label, self._observed)

    @cached_property
    def _steps(self) -> Any:
        forecaster: Any = self.refit.unfitted.estimator
        return forecaster.next_steps(self.table, evaluate_limited)[0]

    @cached_property
    def _columns(self) -> dict[str, Styled]:
        assert self.table is not None
        return self.refit.unfitted.estimator.schema.derive.transform(self.table, evaluate_limited)

    @cached_property
    def _are_test_rows(self) -> np.ndarray:
        if self.refit.dataset.test_from is None:
            return np.zeros(len(self.ids), bool)
        return self.refit.are_test_rows(self._inputs(self._columns))

    def _inputs(self, columns: Mapping[str, Styled]) -> pd.DataFrame:
        schema = self.refit.unfitted.estimator.schema
        return make_inputs(columns, schema.inputs, schema.levels)
