"""An estimator that forecasts the next steps of its series, from the history that it carries."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from spotcheck.runtime.cells import Cells, Style, Styled
from spotcheck.runtime.derive import with_derived
from spotcheck.runtime.history import (
    BY_SERIES,
    Forecast,
    History,
    Timeline,
    forecast_columns,
    last_rows,
    recent_history,
    series_codes,
    training_rows,
    user_frame,
)
from spotcheck.runtime.inner_folds import InnerFolds
from spotcheck.runtime.inputs import apply_schema
from spotcheck.runtime.labels import match_labels, match_names
from spotcheck.runtime.lags import Anchors
from spotcheck.runtime.model import TableModel, raw_table
from spotcheck.runtime.new_table import differences, read_columns
from spotcheck.runtime.styles import RawTable, Unreadable
from spotcheck.runtime.time_steps import TimeStep, calendar_key, time_text
from spotcheck.runtime.weighting import Weights, weights_at
from spotcheck.runtime.words import counted, examples

Table = pd.DataFrame | RawTable
MIN_SEASONS_CLOSED = 3


class Cases(NamedTuple):
    """Rows to forecast, or to learn from."""

    rows: pd.DataFrame  # with the user's columns
    inputs: pd.DataFrame
    anchors: Anchors
    ahead: np.ndarray
    noise: np.ndarray  # of its series, which a baseline's anchors lack
    naive_errors: np.ndarray


class TableForecaster(TableModel):
    """`schema` also has the `forecast`, the name of any `baseline` that it is, and its recent `history`."""

    @property
    def forecast(self) -> Forecast:
        stored = self.schema["forecast"]
        timeline = Timeline(**stored["timeline"] | {"step": TimeStep(**stored["timeline"]["step"])})
        return Forecast(**stored | {"timeline": timeline})

    def predict(self, X: Table | None = None) -> pd.DataFrame:  # type: ignore[override]
        """The next steps of each series. `X` may hold newer history, and the columns that are known ahead."""
        cases, notes = self.next_steps(X)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return self.forecasts(cases)

    def fit(self, X: Table, y: Any = None, sample_weight: Any = None) -> Self:
        """`X` is the whole table, with its target."""
        self.history_ = recent_history(self._dated(self._user_columns(X)[0]), self.forecast)
        return super().fit(X, y, sample_weight)

    def training_set(
        self, X: Table, y: Any = None, sample_weight: Any = None
    ) -> tuple[pd.DataFrame, np.ndarray, InnerFolds, Weights, dict]:
        forecast, frame = self.forecast, self._user_columns(X)[0]
        if absent := [name for name in forecast.types if name not in frame]:
            raise Unreadable(f"The table lacks columns that the model needs: {', '.join(absent)}")
        history = History(self._dated(frame), forecast.timeline)
        rows, origins = training_rows(history, forecast)
        order = np.argsort(history.steps[rows], kind="stable")
        order = order[history.frame[forecast.target].notna().to_numpy()[rows[order]]]
        rows, cases = rows[order], self._cases(history, rows[order], origins[order])
        used = cases.anchors.are_worth_learning(forecast.timeline.season)
        weights = self._weights(X) if sample_weight is None else np.asarray(sample_weight, float)
        weights = weights_at(weights, history.frame.index.to_numpy()[rows][used])
        return (
            cases.inputs[used],
            cases.anchors.encode(cases.rows[forecast.target].to_numpy())[used],
            InnerFolds(None, history.steps[rows], 0, self.schema.get("splits", {}).get("seed", 0)).take(
                np.flatnonzero(used)
            ),
            None if weights is None else weights / self.schema["weight_scale"],
            self.schema["output"],
        )

    def next_steps(self, X: Table | None, evaluate: Any = None) -> tuple[Cases, list[str]]:
        """Each series goes on from its own last value."""
        history, notes = self._with_newer(X, evaluate)
        forecast, timeline, horizon = self.forecast, history.timeline, self.forecast.horizon
        ends = last_rows(history, forecast.target)
        starts, last = np.repeat(ends, horizon), history.steps[ends].max()
        origins = history.steps[starts]
        steps = origins + np.tile(np.arange(horizon) + 1, len(ends))
        is_new = history.rows_at(history.series[starts], steps) < 0
        is_left_out = _left_out(history, forecast, history.series[starts], steps, is_new, notes)
        starts, origins, steps, is_new = (part[~is_left_out] for part in (starts, origins, steps, is_new))
        wanted = history.frame[list(timeline.series)].iloc[starts]
        wanted = wanted.assign(**{timeline.time: timeline.step.times(steps)})
        whole = History(pd.concat([history.frame, wanted[is_new]], ignore_index=True), timeline)
        rows = whole.rows_at(whole.series[starts], steps)
        _check_known(whole, forecast, rows, is_new)
        if X is not None and (beyond := int(np.sum(history.steps > last + horizon))):
            left_out = counted(beyond, "later row")
            notes.append(f"The horizon is {counted(horizon, 'step')}, which leaves out {left_out}.")
        if behind := np.count_nonzero(history.steps[np.unique(starts)] < last):
            notes.append(
                f"{behind:,} of the series ended before the others. Each is forecast from its own last value."
            )
        _fill_from_calendar(whole, forecast)
        return self._cases(whole, rows, origins), notes

    def later_rows(self, X: Table, evaluate: Any = None) -> tuple[Cases, list[str]]:
        """Those after the model's history, forecast from origins that lie a horizon apart."""
        forecast, (history, notes) = self.forecast, self._with_newer(X, evaluate)
        own = History(self._own_history(), forecast.timeline)
        end = own.steps[last_rows(own, forecast.target)].max()
        rows = np.flatnonzero((history.steps > end) & history.frame[forecast.target].notna())
        if not len(rows):
            last = time_text(forecast.timeline.step.times(np.array([end]))[0])
            raise Unreadable(
                f"The table has no value of {forecast.target} after {last}, so no forecast can be checked."
            )
        steps = history.steps[rows]
        return self._cases(history, rows, steps - 1 - (steps - end - 1) % forecast.horizon), notes

    def forecasts(self, cases: Cases) -> pd.DataFrame:
        """The table that `spotcheck predict` writes."""
        timeline = self.forecast.timeline
        y_pred = cases.anchors.decode(self.answers(cases.inputs).iloc[:, 0].to_numpy())
        frame = cases.rows[[*timeline.series, timeline.time]].assign(**{self.forecast.target: y_pred})
        if timeline.clock == "date":  # the table's times had offsets
            frame[timeline.time] = frame[timeline.time].dt.tz_localize("UTC")
        return frame

    def _cases(self, history: History, rows: np.ndarray, origins: np.ndarray) -> Cases:
        made, lags = forecast_columns(history, self.forecast, rows, origins)
        own = history.frame.take(rows).reset_index(drop=True)
        cells = {str(name): own[name] for name in own} | {
            name: pd.Series(v, dtype=v.dtype) for name, v in made.items()
        }
        columns = {name: Styled(Cells.of(values), Style(na_is_label=True)) for name, values in cells.items()}
        levels = {name: known.get("labels", ()) for name, known in self.schema["columns"].items()}
        baseline = self.schema.get("baseline")
        anchors = lags.anchors.instead(lags.baselines[baseline]) if baseline else lags.anchors
        inputs, y = apply_schema(columns, self.schema["inputs"], levels), history.frame[self.forecast.target]
        naive_errors = history.naive_errors(y.to_numpy(), history.series[rows], origins)
        return Cases(own, inputs, anchors, history.steps[rows] - origins, lags.anchors.scale, naive_errors)

    def _own_history(self) -> pd.DataFrame:
        stored = getattr(self, "history_", None) or self.schema["history"]
        kinds: dict[str, Any] = {"number": float, "date": "datetime64[us]", "text": object}
        types = self.forecast.types
        return pd.DataFrame(
            {name: pd.Series(stored[name], dtype=kinds[kind]) for name, kind in types.items()}
        )

    def _with_newer(self, X: Table | None, evaluate: Any) -> tuple[History, list[str]]:
        """A cell of `X` replaces the history's own, unless it is blank."""
        own, timeline = self._own_history(), self.forecast.timeline
        if X is None:
            return History(own, timeline), []
        (newer, notes), keys = self._user_columns(X, evaluate), [*timeline.series, timeline.time]
        if absent := [name for name in keys if name not in newer]:
            raise Unreadable(
                f"The table lacks {absent[0]!r}, without which its rows have no place in the history."
            )
        has_history = self.forecast.target in newer and newer[self.forecast.target].notna().any()
        if has_history and (lacking := [name for name in self.forecast.lagged if name not in newer]):
            notes.append(f"The newer rows lack {examples(lacking)}, whose latest values the model uses.")
        for name in (name for name, kind in self.forecast.types.items() if kind == "text" and name in newer):
            words = newer[name].dropna().unique().tolist()
            spelt = zip(words, match_labels(words, own[name].dropna().unique().tolist()), strict=True)
            newer[name] = newer[name].map({word: label or word for word, label in spelt}).astype(object)
        added = History(self._dated(newer), timeline)
        end, newer = timeline.step.numbers(own[timeline.time].to_numpy()).max(), added.frame
        steps = np.unique(np.append(added.steps[added.steps > end], end))
        if (gaps := np.diff(steps, append=steps[-1])).max() > max(timeline.season, self.forecast.horizon):
            before, after = map(time_text, timeline.step.times(steps[gaps.argmax() :][:2]))
            notes.append(f"The history has no row between {before} and {after}.")
        both = pd.concat([own, newer], ignore_index=True)
        merged = both.groupby(keys, sort=False, dropna=False, as_index=False).last()
        return History(merged[list(own)].astype(own.dtypes.to_dict()), timeline), notes

    def _user_columns(self, X: Table, evaluate: Any = None) -> tuple[pd.DataFrame, list[str]]:
        """Those that the table has."""
        trained, derived = self.schema["columns"], self.schema["derived"]
        table = raw_table(X, [name for name in trained if name not in {item["name"] for item in derived}])
        present = set(match_names(list(table.columns), list(trained))) - {item["name"] for item in derived}
        columns = read_columns(table, {name: known for name, known in trained.items() if name in present})
        for item in derived:
            if all(source["name"] in columns for source in item["sources"]):
                columns = with_derived(columns, [item], trained, evaluate)
        return user_frame(columns, self.forecast), list(differences(columns, trained, False))

    def _dated(self, frame: pd.DataFrame) -> pd.DataFrame:
        time = self.forecast.timeline.time
        if time not in frame or frame[time].isna().all():
            raise Unreadable(f"The table has no value of {time}.")
        return frame[frame[time].notna()]


def _left_out(
    history: History,
    forecast: Forecast,
    series: np.ndarray,
    steps: np.ndarray,
    is_new: np.ndarray,
    notes: list[str],
) -> np.ndarray:
    """Of the steps to come, those that get no forecast. They are never all."""
    is_unplanned = ~np.isin(series, series[~is_new]) & bool(forecast.known and not is_new.all())
    if count := len(np.unique(series[is_unplanned])):
        notes.append(f"The forecast leaves out {count:,} series, for which no row gives {forecast.known[0]}.")
    is_closed = np.zeros(len(steps), bool)  # such as a shop's Sundays or nights
    for period in history.timeline.seasons.values():
        seen = np.unique(history.series * period + history.steps % period)
        seasons = np.bincount(history.series) / np.bincount(seen // period)
        is_closed |= (seasons[series] >= MIN_SEASONS_CLOSED) & ~np.isin(
            series * period + steps % period, seen
        )
    is_closed &= is_new & ~is_unplanned
    if not is_closed.any() or (is_closed | is_unplanned).all():
        return is_unplanned
    rows = counted(int(is_closed.sum()), "row")
    notes.append(f"The forecast leaves out {rows}, at times for which the history never has a row.")
    return is_closed | is_unplanned


def _check_known(history: History, forecast: Forecast, rows: np.ndarray, is_new: np.ndarray) -> None:
    """A blank among other values is a missing value like any other."""
    for name in forecast.known:
        is_blank = history.frame[name].isna()
        is_flag = is_blank[history.frame[forecast.target].notna()].mean() > 0.5  # such as "yes" or a blank
        if is_new.any() or (is_blank.take(rows).all() and not is_flag):
            row = rows[is_new.argmax()]
            when = time_text(history.frame[forecast.timeline.time].to_numpy()[row])
            raise Unreadable(
                f"{name} is known in advance, so the forecast needs it for the next "
                f"{counted(forecast.horizon, 'step')}, and lacks it for {when}{history.of_series(row)}. "
                "Give a table that has those rows."
            )


def _fill_from_calendar(history: History, forecast: Forecast) -> None:
    frame, timeline = history.frame, forecast.timeline
    for name, key in forecast.following.items():
        keys = (
            series_codes(frame, timeline.series)
            if key == BY_SERIES
            else calendar_key(frame[timeline.time].to_numpy(), key)
        )
        frame[name] = frame[name].fillna(frame[name].groupby(keys).transform("last"))
