"""An estimator that forecasts the next steps of its series, from the history that it carries."""

import warnings
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from spotcheck.runtime.estimators.base import TrainingData
from spotcheck.runtime.features.derive import Evaluate
from spotcheck.runtime.features.history import (
    BY_SERIES,
    Forecast,
    History,
    forecast_columns,
    last_rows,
    recent_history,
    training_rows,
    user_frame,
)
from spotcheck.runtime.features.regular import regularize
from spotcheck.runtime.features.timeline import Timeline, series_codes
from spotcheck.runtime.features.wide import as_long
from spotcheck.runtime.inner_folds import InnerFolds
from spotcheck.runtime.inputs import make_inputs
from spotcheck.runtime.model import TableModel
from spotcheck.runtime.parsing.cells import Cells, Style, Styled
from spotcheck.runtime.parsing.labels import match_labels
from spotcheck.runtime.parsing.new_table import Table, differences, raw_table
from spotcheck.runtime.parsing.styles import RawTable, Unreadable
from spotcheck.runtime.schema import TableSchema
from spotcheck.runtime.script import Fit, Script
from spotcheck.runtime.targets import Anchors, Output
from spotcheck.runtime.time_steps import calendar_key, time_text
from spotcheck.runtime.words import counted, examples

MIN_SEASONS_CLOSED = 3
WEIGHT = "(weight)"


class Samples(NamedTuple):
    """The rows to forecast or to train on, with their inputs and target encoding."""

    rows: pd.DataFrame  # with the user's columns
    inputs: pd.DataFrame
    anchors: Anchors
    ahead: np.ndarray
    noise: np.ndarray  # the scale of each row's series, which a baseline's anchors lack
    naive_errors: Sequence[np.ndarray] = ()  # of rows to score: their series' mean absolute and squared ones


@dataclass(frozen=True, kw_only=True)
class ForecastSchema(TableSchema):
    """The schema of a forecast, whose inputs include the lags that are made from each series' history."""

    forecast: Forecast
    baseline: str = ""  # the name of the simple forecast that the model is, if it is one
    history: dict[str, list[Any]] | None = None  # the latest training rows, by column


class TableForecaster(TableModel):
    """A `TableModel` that forecasts the next steps of its series. Its schema is a `ForecastSchema`.

    Attributes
    ----------
    history_ : dict of str to list
        The latest rows of the table that `fit` was given, by column.
    """

    schema: ForecastSchema

    @property
    def forecast(self) -> Forecast:
        return self.schema.forecast

    def predict(self, X: Table | None = None) -> pd.DataFrame:  # type: ignore[override]
        """Forecast the next steps of each series.

        Parameters
        ----------
        X : DataFrame, default=None
            Newer history, and the future values of the columns that are known in advance.

        Returns
        -------
        forecasts : DataFrame
            The series, time and predicted target of each step.
        """
        samples, notes = self.next_steps(X)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return self.forecasts(samples)

    def fit(self, X: Table, y: Any = None, sample_weight: Any = None) -> Self:  # type: ignore[override]
        """Fit a clone of the pipeline, and keep the recent history of each series.

        Parameters
        ----------
        X : DataFrame
            The whole table, with its target.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. By default, the run's weight column of `X`, if it had one.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self.history_ = recent_history(self._training_frame(X, sample_weight)[0], self.forecast)
        return super().fit(X, y, sample_weight)

    def training_data(
        self, X: Table, y: Any = None, sample_weight: Any = None
    ) -> tuple[TrainingData, Output]:
        forecast, (frame, weights) = self.forecast, self._training_frame(X, sample_weight)
        history = History(frame, forecast.timeline)
        rows, origins = training_rows(history, forecast)
        order = np.argsort(history.steps[rows], kind="stable")
        order = order[history.frame[forecast.target].notna().to_numpy()[rows[order]]]
        rows, samples = rows[order], self._samples(history, rows[order], origins[order])
        used = samples.anchors.training_mask(forecast.timeline.season)
        if weights is not None:
            weights = self.schema.scaled_weights(weights[rows[used]])
        y = samples.anchors.encode(samples.rows[forecast.target].to_numpy())[used]
        folds = InnerFolds(None, history.steps[rows], 0, self.schema.splits.seed).take(np.flatnonzero(used))
        return TrainingData(samples.inputs[used], y, weights, folds), self.schema.output

    def next_steps(self, X: Table | None, evaluate: Evaluate | None = None) -> tuple[Samples, list[str]]:
        """Return the rows to forecast, and any warnings. Each series continues from its own last value."""
        history, notes = self._merged_history(X, evaluate, keep_blank=True)
        forecast, timeline, horizon = self.forecast, history.timeline, self.forecast.horizon
        ends = last_rows(history, forecast.target)
        starts, last = np.repeat(ends, horizon), history.steps[ends].max()
        origins = history.steps[starts]
        steps = origins + forecast.gap + np.tile(np.arange(horizon) + 1, len(ends))
        is_new = history.rows_at(history.series[starts], steps) < 0
        is_left_out = _skipped_steps(history, forecast, history.series[starts], steps, is_new, notes)
        starts, origins, steps, is_new = (part[~is_left_out] for part in (starts, origins, steps, is_new))
        future = history.frame[list(timeline.series)].iloc[starts]
        future = future.assign(**{timeline.time: timeline.step.times(steps)})
        extended = History(pd.concat([history.frame, future[is_new]], ignore_index=True), timeline)
        rows = extended.rows_at(extended.series[starts], steps)
        _check_known(extended, forecast, rows, is_new)
        if X is not None and (n_beyond := int(np.sum(history.steps > last + forecast.reach))):
            left_out = counted(n_beyond, "later row")
            notes.append(f"The horizon is {counted(horizon, 'step')}, which leaves out {left_out}.")
        if behind := np.count_nonzero(history.steps[np.unique(starts)] < last):
            notes.append(
                f"{behind:,} of the series ended before the others. Each is forecast from its own last value."
            )
        _fill_from_calendar(extended, forecast)
        return self._samples(extended, rows, origins), notes

    def later_rows(self, X: Table, evaluate: Evaluate | None = None) -> tuple[Samples, list[str]]:
        """Return the rows of `X` after the model's history, and any warnings.

        They are forecast from origins that lie a horizon apart.
        """
        history, notes = self._merged_history(X, evaluate, keep_blank=False)
        forecast = self.forecast
        stored = History(self._stored_history(), forecast.timeline)
        end = stored.steps[last_rows(stored, forecast.target)].max()
        rows = np.flatnonzero((history.steps > end + forecast.gap) & history.frame[forecast.target].notna())
        if not len(rows):
            last = time_text(forecast.timeline.step.times(np.array([end + forecast.gap]))[0])
            raise Unreadable(
                f"The table has no value of {forecast.target} after {last}, so no forecast can be checked."
            )
        steps = history.steps[rows] - forecast.gap
        origins, y = (
            steps - 1 - (steps - end - 1) % forecast.horizon,
            history.frame[forecast.target].to_numpy(),
        )
        naive_errors = [history.naive_errors(y, history.series[rows], origins, power) for power in (1, 2)]
        return self._samples(history, rows, origins)._replace(naive_errors=naive_errors), notes

    def forecasts(self, samples: Samples) -> pd.DataFrame:
        """Predict the samples, and return the table that `spotcheck predict` writes."""
        timeline = self.forecast.timeline
        y_pred = samples.anchors.decode(self.predictions(samples.inputs).iloc[:, 0].to_numpy())
        frame = samples.rows[[*timeline.series, timeline.time]].assign(**{self.forecast.target: y_pred})
        if timeline.clock == "date":  # the table's times had offsets
            frame[timeline.time] = frame[timeline.time].dt.tz_localize("UTC")
        return frame

    def _samples(self, history: History, rows: np.ndarray, origins: np.ndarray) -> Samples:
        added, lags = forecast_columns(history, self.forecast, rows, origins)
        frame = history.frame.take(rows).reset_index(drop=True)
        cells = {str(name): frame[name] for name in frame}
        cells |= {name: pd.Series(values, dtype=values.dtype) for name, values in added.items()}
        columns = {name: Styled(Cells.of(values), Style(na_is_label=True)) for name, values in cells.items()}
        levels, baseline = self.schema.levels, self.schema.baseline
        anchors = lags.anchors.fallback(lags.baselines[baseline]) if baseline else lags.anchors
        inputs = make_inputs(columns, self.schema.inputs, levels)
        ahead = history.steps[rows] - origins
        return Samples(frame, inputs, anchors, ahead, lags.anchors.scale)

    def _training_frame(self, X: Table, sample_weight: Any) -> tuple[pd.DataFrame, np.ndarray | None]:
        """Return a training table with one row for each series and step, and any weights of those rows."""
        forecast, (table, kept) = self.forecast, self.schema.training_rows(self._as_long(X))
        frame = self._user_columns(table)[0]
        if absent := [name for name in forecast.types if name not in frame]:
            raise Unreadable(f"The table lacks columns that the model needs: {', '.join(absent)}")
        if sample_weight is not None:
            frame[WEIGHT] = np.asarray(sample_weight, float)[kept]
        elif self.schema.weight:
            frame[WEIGHT] = frame[self.schema.weight[0]]
        frame = self._drop_undated(frame)
        if not table.is_converted:
            frame = regularize(frame, forecast.timeline, forecast.target, forecast.rules)[0]
        return frame, frame.pop(WEIGHT).to_numpy() if WEIGHT in frame else None

    def _as_long(self, X: Table) -> Table:
        forecast = self.forecast
        return as_long(X, forecast.timeline.time, forecast.target) if forecast.rules.is_wide else X

    def _stored_history(self) -> pd.DataFrame:
        stored = getattr(self, "history_", None) or self.schema.history or {}
        dtypes: dict[str, Any] = {"number": float, "date": "datetime64[us]", "text": object}
        types = self.forecast.types.items()
        return pd.DataFrame({name: pd.Series(stored[name], dtype=dtypes[kind]) for name, kind in types})

    def _merged_history(
        self, X: Table | None, evaluate: Evaluate | None, keep_blank: bool
    ) -> tuple[History, list[str]]:
        """Return the history with the rows of `X`, whose cells replace stored ones unless blank.

        A future row may be blank in the columns that the filter reads, which `keep_blank` allows.
        """
        stored, timeline = self._stored_history(), self.forecast.timeline
        if X is None:
            return History(stored, timeline), []
        X = self._as_long(X)
        if where := self.schema.where:
            X = raw_table(X, [*self.schema.derive.sources, *where.sources])
            X = X.take(where.rows(X, evaluate, keep_blank))
        newer, notes = self._user_columns(X, evaluate)
        keys = [*timeline.series, timeline.time]
        if absent := [name for name in keys if name not in newer]:
            raise Unreadable(
                f"The table lacks {absent[0]!r}, without which its rows have no place in the history."
            )
        has_history = self.forecast.target in newer and newer[self.forecast.target].notna().any()
        if has_history and (lacking := [name for name in self.forecast.lagged if name not in newer]):
            notes.append(f"The newer rows lack {examples(lacking)}, whose latest values the model uses.")
        for name in (name for name, kind in self.forecast.types.items() if kind == "text" and name in newer):
            words = newer[name].dropna().unique().tolist()
            matches = zip(words, match_labels(words, stored[name].dropna().unique().tolist()), strict=True)
            newer[name] = newer[name].map({word: label or word for word, label in matches}).astype(object)
        newer, incomplete = regularize(
            self._drop_undated(newer), timeline, self.forecast.target, self.forecast.rules, stored
        )
        notes += [f"The step from {time_text(start)} is incomplete, and is left out." for start in incomplete]
        is_closed = (timeline.step.numbers(newer[timeline.time].to_numpy()) % 1 != 0) & bool(
            timeline.step.slots
        )
        if is_closed.any() and not is_closed.all():
            notes.append(
                f"The history leaves out {counted(int(is_closed.sum()), 'row')} outside its opening hours."
            )
            newer = newer[~is_closed]
        added = History(newer, timeline)
        if timeline.series:
            with_history = newer[newer[self.forecast.target].notna()] if has_history else newer[:0]
            known = {*_series_labels(stored, timeline), *_series_labels(with_history, timeline)}
            if new := [label for label in _series_labels(newer, timeline) if label not in known]:
                notes.append(f"The forecast leaves out {examples(new)}, for which there is no history.")
        end, newer = timeline.step.numbers(stored[timeline.time].to_numpy()).max(), added.frame
        steps = np.unique(np.append(added.steps[added.steps > end], end))
        rules, usual = self.forecast.rules, max(timeline.season, self.forecast.horizon)
        longest = 1 + len(rules.closed_weekdays) if rules.absent_is_zero else usual
        if (gaps := np.diff(steps, append=steps[-1])).max() > longest:
            before, after = map(time_text, timeline.step.times(steps[gaps.argmax() :][:2]))
            notes.append(f"The history has no row between {before} and {after}.")
        combined = pd.concat([stored, newer], ignore_index=True)
        merged = combined.groupby(keys, sort=False, dropna=False, as_index=False).last()
        return History(merged[list(stored)].astype(stored.dtypes.to_dict()), timeline), notes

    def _user_columns(self, X: Table, evaluate: Evaluate | None = None) -> tuple[pd.DataFrame, list[str]]:
        """Return those of the user's columns that the table has, and how they are unlike training's."""
        columns = self.schema.derive.transform(X, evaluate, partial=True)
        frame = user_frame(columns, self.forecast)
        return frame, list(differences(columns, self.schema.derive.columns, False))

    def _drop_undated(self, frame: pd.DataFrame) -> pd.DataFrame:
        time = self.forecast.timeline.time
        if time not in frame or frame[time].isna().all():
            raise Unreadable(f"The table has no value of {time}.")
        return frame[frame[time].notna()]


class ForecastScript(Script):
    """The exported script of a forecast, which needs no table to predict."""

    needs_data = False

    def for_tables(self, pipeline: Any, threshold: float | None = None) -> TableForecaster:
        return TableForecaster(pipeline, self.schema)

    def _predictions(self, fit: Fit, table: RawTable, args: Namespace) -> pd.DataFrame:
        return fit(args.train).predict(table)


def _series_labels(frame: pd.DataFrame, timeline: Timeline) -> list[str]:
    """Return the labels of the distinct series among some rows."""
    return [", ".join(map(str, row)) for row in frame[list(timeline.series)].drop_duplicates().to_numpy()]


def _skipped_steps(
    history: History,
    forecast: Forecast,
    series: np.ndarray,
    steps: np.ndarray,
    is_new: np.ndarray,
    notes: list[str],
) -> np.ndarray:
    """Return a mask of the future steps that get no forecast, and add the reasons to `notes`.

    At least one step is always kept.
    """
    is_unplanned = ~np.isin(series, series[~is_new]) & bool(forecast.known and not is_new.all())
    if is_unplanned.any():
        rows_of_series = history.frame[np.isin(history.series, series[is_unplanned])]
        names = examples(_series_labels(rows_of_series, history.timeline))
        notes.append(f"The forecast leaves out {names}, for which no row gives {forecast.known[0]}.")
    is_closed = np.zeros(len(steps), bool)  # such as a shop's Sundays or nights
    for period in history.timeline.seasons.values():
        seen = np.unique(history.series * period + history.steps % period)
        seasons = np.bincount(history.series) / np.bincount(seen // period)
        is_unseen = ~np.isin(series * period + steps % period, seen)
        is_closed |= (seasons[series] >= MIN_SEASONS_CLOSED) & is_unseen
    is_closed &= is_new & ~is_unplanned
    if not is_closed.any() or (is_closed | is_unplanned).all():
        return is_unplanned
    rows = counted(int(is_closed.sum()), "row")
    notes.append(f"The forecast leaves out {rows}, at times for which the history never has a row.")
    return is_closed | is_unplanned


def _check_known(history: History, forecast: Forecast, rows: np.ndarray, is_new: np.ndarray) -> None:
    """Raise an error if a column that is known in advance is lacking for the rows to forecast.

    A blank among other values is an ordinary missing value, and is allowed.
    """
    for name in forecast.known:
        is_blank = history.frame[name].isna()
        is_flag = is_blank[history.frame[forecast.target].notna()].mean() > 0.5  # such as "yes" or a blank
        if is_new.any() or (is_blank.take(rows).all() and not is_flag):
            row = rows[is_new.argmax()]
            when = time_text(history.frame[forecast.timeline.time].to_numpy()[row])
            raise Unreadable(
                f"{name} is known in advance, so the forecast needs it for the next "
                f"{counted(forecast.horizon, 'step')}, and lacks it for {when}{history.series_phrase(row)}. "
                "Give a table that has those rows."
            )


def _fill_from_calendar(history: History, forecast: Forecast) -> None:
    frame, timeline = history.frame, forecast.timeline
    for name, key in forecast.following.items():
        if key == BY_SERIES:
            keys = series_codes(frame, timeline.series)
        else:
            keys = calendar_key(frame[timeline.time].to_numpy(), key)
        frame[name] = frame[name].fillna(frame[name].groupby(keys).transform("last"))
