"""What --horizon changes: the columns' roles, the folds, and the lags that are added to the table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.data.inputs import inputs_for
from spotcheck.data.reading.convert import refusing
from spotcheck.data.schema import Column, Input, Schema
from spotcheck.data.values import pick_columns, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, Options, flag
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.roles import with_role
from spotcheck.planning.timeline import steps_in_words, timeline_in_words, times_of
from spotcheck.resampling.resampling import Rows
from spotcheck.resampling.schemes import asked_scheme, default_folds, is_none, named_column
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.cells import Cells, Style, parse
from spotcheck.runtime.changes import listed
from spotcheck.runtime.history import (
    BY_SERIES,
    Forecast,
    History,
    Timeline,
    forecast_columns,
    series_codes,
    training_rows,
    user_frame,
)
from spotcheck.runtime.lags import Anchors
from spotcheck.runtime.steps import CALENDAR_KEYS, DAY, calendar_key

MIN_CYCLES_OF_A_KEY = 1.9
MIN_STEPS_TO_LEARN, MIN_SHARE_TO_LEARN = 8, 0.4  # before the first origin; the share is for the default folds
MIN_ROWS_TESTED, MAX_FOLDS_FOR_THEM = 150, 20
NOT_WITH_A_HORIZON = ("sample", "gap", "test_size", "repeats", "leave_out", "fold_column", "positive")


def date_and_number(dataset: Dataset, options: Options) -> tuple[str, str] | None:
    """Their names, where the table has nothing else and the number is to be predicted."""
    names = [name for name in dataset.frame if name not in options.drop]
    kinds = {stored_as(dataset.frame[name]): str(name) for name in names} if len(names) == 2 else {}
    if kinds.keys() != {"date", "number"} or options.derive or options.task not in (None, "regression"):
        return None
    return (kinds["date"], kinds["number"]) if options.target in ((), (kinds["number"],)) else None


def for_a_forecast(options: Options) -> Options:
    """With the choices that a horizon implies, unless the user's own contradict them."""
    clashes = [flag(n) for n in NOT_WITH_A_HORIZON if getattr(options, n) not in (getattr(DEFAULTS, n), 0)]
    clashes += ["--time none"] * is_none(options.time)
    clashes += [f"--cv {options.cv}"] * (asked_scheme(options) not in (None, "time"))
    clashes += [f"--task {options.task}"] * (options.task not in (None, "regression"))
    if named_column(options.group):
        raise SpotcheckError(
            "--group has no meaning for a forecast. Name the column of its series with --series."
        )
    if clashes:
        raise SpotcheckError(
            f"{clashes[0]} has no meaning beside --horizon, which forecasts a number from rolling origins."
        )
    if len(options.target) > 1:
        raise SpotcheckError(
            "--horizon forecasts one target. Name one, and start a run for each of the others."
        )
    return replace(options, cv="time", task="regression")


def hold_back(dataset: Dataset, table: AuditedTable, timeline: Timeline, options: Options) -> Forecast:
    """Changes the roles, so that only the columns that are known in advance are left as features."""
    target, known = table.choices.targets[0], pick_columns(options.known, dataset)
    if clash := set(known) & {target, timeline.time, *timeline.series, *table.choices.drop}:
        raise SpotcheckError(
            f"--known cannot name {min(clash)!r}, which is the target, the time, the series or excluded."
        )
    table.columns[timeline.time] = replace(table.columns[timeline.time], role="time", reason="")
    for name in timeline.series:
        table.columns[name] = with_role(table.columns[name], "series")
    times = times_of(dataset, timeline.time, timeline.clock)
    keys = _keys(times, timeline) | (
        {BY_SERIES: series_codes(dataset.frame, timeline.series)} if timeline.series else {}
    )
    following, lagged = {}, []
    is_observed = ~pd.isna(times) & dataset.frame[target].notna().to_numpy()
    for column in [
        column for column in table.columns.values() if column.role == "feature" and column.name not in known
    ]:
        # A blank is a value like any other, or a column of "yes" and blanks would follow everything.
        codes = pd.Series(table.codes(column.name)).where(is_observed)
        if key := next(
            (key for key, values in keys.items() if codes.groupby(values).nunique().max() == 1), None
        ):
            following[column.name] = key
        elif column.kind in ("number", "category") and column.stored != "date":
            lagged.append(column.name)
            table.columns[column.name] = with_role(column, "lagged")
        else:
            table.columns[column.name] = with_role(column, "ignored", "is not known in advance")
    for name in known:
        if table.columns[name].role != "feature":
            raise SpotcheckError(
                f"{name!r} {table.columns[name].reason}, so --known cannot name it. --keep uses it anyway."
            )
    calendar = [key for key in keys if key not in ("date", BY_SERIES)]
    return Forecast(timeline, target, options.horizon or 0, {}, known, following, lagged, calendar)


def _keys(times: np.ndarray, timeline: Timeline) -> dict[str, np.ndarray]:
    """The parts of the calendar that vary in the table and come round again."""
    if timeline.step.unit == "number":
        return {}
    days = np.ptp(times[~pd.isna(times)]) / np.timedelta64(1, "D") + timeline.step.size / DAY
    is_daily = timeline.step.unit == "business day" or (
        timeline.step.unit == "second" and timeline.step.size <= DAY
    )
    keys = {
        key: calendar_key(times, key)
        for key, cycle in CALENDAR_KEYS.items()
        if days >= MIN_CYCLES_OF_A_KEY * cycle and (is_daily or key == "month")
    }
    return {key: values for key, values in keys.items() if np.nanmin(values) < np.nanmax(values)}


def settled(forecast: Forecast, schema: Schema) -> Forecast:
    """Without the columns that a check has excluded since, and with the type of each that is read."""
    timeline, columns = forecast.timeline, {column.name: column for column in schema.columns}
    known = [name for name in forecast.known if name in schema.features]
    following = {name: key for name, key in forecast.following.items() if name in schema.features}
    types = dict.fromkeys(timeline.series, "text") | {timeline.time: timeline.clock.removeprefix("local ")}
    types |= dict.fromkeys([forecast.target, *schema.named("weight")], "number")
    for name in (*known, *following, *forecast.lagged):
        column = columns[name]
        types[name] = (
            "date"
            if "date" in (column.kind, column.stored)
            else "number"
            if column.kind == "number"
            else "text"
        )
    return forecast._replace(known=known, following=following, types=types)


def _steps_to_learn(horizon: int, season: int) -> int:
    return max(MIN_STEPS_TO_LEARN, season + min(horizon, season), horizon + 1)


def _steps_of(dataset: Dataset, rows: np.ndarray, timeline: Timeline) -> np.ndarray:
    return timeline.step.numbers(times_of(dataset, timeline.time, timeline.clock)[rows]).astype(int)


def check_history(dataset: Dataset, rows: np.ndarray, forecast: Forecast) -> None:
    horizon, timeline = forecast.horizon, forecast.timeline
    span = int(np.ptp(_steps_of(dataset, rows, timeline))) + 1 if len(rows) else 0
    least = _steps_to_learn(horizon, timeline.season)
    if span < least + horizon:
        most = max((n for n in range(1, span) if span >= n + _steps_to_learn(n, timeline.season)), default=0)
        advice = f"Give a horizon of at most {most:,}, or more history." if most else "Give more history."
        advice += f" Each value of {listed(timeline.series)} counts as a series." * bool(timeline.series)
        raise SpotcheckError(
            f"{steps_in_words(timeline.step, span)} are too little history for a horizon of {horizon:,}. It "
            f"takes {least + horizon:,} steps: {least:,} to learn from, and {horizon:,} to test on. {advice}"
        )


def rolling_origins(dataset: Dataset, rows: np.ndarray, forecast: Forecast, options: Options) -> list[Split]:
    """The last fold ends with the table. `rows` are in time order."""
    horizon, steps, folds = forecast.horizon, _steps_of(dataset, rows, forecast.timeline), options.folds
    span, least = int(np.ptp(steps)) + 1, _steps_to_learn(horizon, forecast.timeline.season)
    if folds is None:
        for_rows = -(-MIN_ROWS_TESTED * span // (horizon * len(rows)))
        wanted = max(default_folds(options, len(rows), 1), min(for_rows, MAX_FOLDS_FOR_THEM))
        folds = max(min(wanted, int(span - max(least, MIN_SHARE_TO_LEARN * span)) // horizon), 1)
    origins = steps[-1] - horizon * np.arange(min(folds, (span - least) // horizon), 0, -1)
    ends = np.searchsorted(steps, [origins, origins + horizon], "right")
    return [Split(rows[:first], rows[first:last]) for first, last in ends.T if last > first]


class Staged(NamedTuple):
    dataset: Dataset
    schema: Schema
    rows: Rows


def with_lags(dataset: Dataset, schema: Schema, rows: Rows) -> Staged:
    """Adds the columns that are made from the past, and the anchors of every row."""
    forecast, size = schema.forecast, len(dataset.frame)
    assert forecast is not None
    frame = history_frame(dataset, forecast)
    with refusing():
        history = History(frame, forecast.timeline)

    steps, horizon = pd.Series(history.steps, frame.index).reindex(range(size)).to_numpy(), forecast.horizon
    last = int(steps[rows.splits[-1].test].max())
    origins = {
        last - horizon * ((last - int(steps[split.test].min())) // horizon + 1) for split in rows.splits
    }
    if rows.holdout:
        if steps[rows.holdout.test].min() <= last:
            raise SpotcheckError(
                f"A forecast is tested on later rows, and {dataset.test_name} has earlier ones. "
                "To predict without a forecast, use --horizon 0."
            )
        origins |= set(range(last, int(steps[rows.holdout.test].max()), horizon))
    forecast = forecast._replace(origins=sorted(origins))
    used, own_origins = training_rows(history, forecast)
    made, lags = forecast_columns(history, forecast, used, own_origins)

    def whole(values: np.ndarray, blank: float = np.nan) -> np.ndarray:
        column = np.full(size, blank, object if values.dtype == object else float)
        column[frame.index[used]] = values
        return column

    names = [_unused(name, dataset) for name in made]
    added = {name: _as_stored(whole(values)) for name, values in zip(names, made.values(), strict=True)}
    dataset = replace(
        dataset, frame=pd.concat([dataset.frame, pd.DataFrame(added)], axis=1), made=tuple(names)
    )
    columns = [_described(dataset.frame[name]) for name in names]
    # Nothing about the target's own lags may depend on its later values, as a rescaling would.
    own_lags = [Input(name, "number", name) for name in names[: len(lags.columns)]]
    inputs = (*schema.inputs, *own_lags, *inputs_for(dataset, columns[len(own_lags) :]))
    schema = replace(
        schema, columns=(*schema.columns, *columns), inputs=inputs, forecast=forecast._replace(made=names)
    )
    anchors = Anchors._make(map(whole, lags.anchors))._replace(history=whole(lags.anchors.history, 0))

    def with_history(split: Split) -> Split:
        return Split(split.train, split.test[anchors.history[split.test] > 0])

    rows = replace(
        rows,
        splits=tuple(split for split in map(with_history, rows.splits) if len(split.test)),
        holdout=rows.holdout and with_history(rows.holdout),
        anchors=anchors,
        by_row={name: whole(values) for name, values in lags.baselines.items()}
        | {
            "ahead": whole(history.steps[used] - own_origins),
            "series": whole(history.series[used]),
            "naive error": whole(
                history.naive_errors(frame[forecast.target].to_numpy(), history.series[used], own_origins)
            ),
        },
    )
    if not rows.splits or not anchors.history[rows.splits[0].train].any():
        raise SpotcheckError(
            f"No series has enough history for a horizon of {horizon:,}. Give a shorter one."
        )
    return Staged(dataset, schema, rows)


def history_frame(dataset: Dataset, forecast: Forecast) -> pd.DataFrame:
    """The columns that a forecast reads, for the rows that have a time and meet any --where."""
    frame = user_frame(dataset.styled(forecast.types), forecast)
    is_dated = frame[forecast.timeline.time].notna()
    return frame[is_dated if dataset.kept is None else is_dated & dataset.kept]


def _unused(name: str, dataset: Dataset) -> str:
    return _unused(f"{name}_", dataset) if name in dataset.frame else name


def _as_stored(values: np.ndarray) -> np.ndarray | pd.Categorical:
    if values.dtype != object:
        return values
    return parse(Cells.of(pd.Series(values, dtype=object)), Style(na_is_label=True), "text")


def _described(cells: pd.Series) -> Column:
    stored, missing = stored_as(cells), int(cells.isna().sum())
    return Column(
        str(cells.name),
        "number" if stored == "number" else "category",
        "feature",
        missing,
        cells.nunique(),
        "",
        stored,
    )


def forecast_finding(forecast: Forecast, series: int, is_asked: bool) -> Finding:
    timeline, ahead = forecast.timeline, steps_in_words(forecast.timeline.step, forecast.horizon)
    done = [f"Each fold forecasts {ahead} from what was known before."]
    if in_advance := [*forecast.known, *forecast.following]:
        done.append(f"These columns count as known in advance: {listed(in_advance)}.")
    if forecast.lagged:
        done.append(f"These are used lagged: {listed(forecast.lagged)}.")
    undo = ["If a column is known in advance, as a planned price is, name it with --known."] * bool(
        forecast.lagged
    )
    undo += ["--horizon sets how far ahead, and --horizon 0 predicts from the date alone."] * (not is_asked)
    seen = f"The times of {timeline.time} follow each other evenly."
    headline = f"Forecasting {ahead} ahead, in {timeline_in_words(timeline, series)}"
    return Finding(
        "forecast", (timeline.time, *timeline.series), headline, seen, " ".join(done), " ".join(undo)
    )
