"""The roles of the columns in a forecast: known in advance, following the calendar, or lagged."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.schema import Schema
from spotcheck.errors import SpotcheckError
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.roles import with_role
from spotcheck.planning.timeline import times_of
from spotcheck.runtime.features.history import BY_SERIES, HOLIDAY, Forecast, holidays_at
from spotcheck.runtime.features.timeline import Timeline, series_codes
from spotcheck.runtime.time_steps import CALENDAR_KEYS, DAY, calendar_key

MIN_CYCLES_OF_A_KEY = 1.9
MAX_EFFECTS, MAX_LEVELS = 40, 16  # of the anchor's regression: all its columns, and those of one category


def assign_forecast_roles(
    dataset: Dataset, table: AuditedTable, timeline: Timeline, horizon: int
) -> Forecast:
    """Change the roles so that only columns known in advance stay features, and return the forecast."""
    target, known = table.choices.targets[0], table.choices.known
    if clash := set(known) & {target, timeline.time, *timeline.series, *table.choices.drop}:
        raise SpotcheckError(
            f"--known cannot name {min(clash)!r}, which is the target, the time, the series or excluded."
        )
    table.columns[timeline.time] = replace(table.columns[timeline.time], role="time", reason="")
    for name in timeline.series:
        table.columns[name] = with_role(table.columns[name], "series")
    times = times_of(dataset, timeline.time, timeline.clock)
    keys = _calendar_keys(times, timeline)
    if timeline.series:
        keys[BY_SERIES] = series_codes(dataset.frame, timeline.series)
    following, lagged = {}, []
    is_observed = ~pd.isna(times) & dataset.frame[target].notna().to_numpy()
    for column in [c for c in table.columns.values() if c.role == "feature" and c.name not in known]:
        # A blank is a value like any other, or a column of "yes" and blanks would follow everything.
        codes = pd.Series(table.codes(column.name)).where(is_observed)
        determining = (key for key, values in keys.items() if codes.groupby(values).nunique().max() == 1)
        if key := next(determining, None):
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
    return Forecast(timeline, target, horizon, {}, known, following, lagged, calendar)


def _calendar_keys(times: np.ndarray, timeline: Timeline) -> dict[str, np.ndarray]:
    """Return the calendar fields that vary in the table and complete enough cycles."""
    if timeline.step.unit == "number":
        return {}
    days = np.ptp(times[~pd.isna(times)]) / np.timedelta64(1, "D") + timeline.step.size / DAY
    step = timeline.step
    is_daily = step.unit == "business day" or (step.unit == "second" and step.size <= DAY)
    keys = {
        key: calendar_key(times, key)
        for key, cycle in CALENDAR_KEYS.items()
        if days >= MIN_CYCLES_OF_A_KEY * cycle and (is_daily or key == "month")
    }
    return {key: values for key, values in keys.items() if np.nanmin(values) < np.nanmax(values)}


def finalize_forecast(forecast: Forecast, schema: Schema) -> Forecast:
    """Return the forecast without columns that a check has excluded, and with the type of each other."""
    timeline, columns = forecast.timeline, {column.name: column for column in schema.columns}
    known = [name for name in forecast.known if name in schema.features]
    following = {name: key for name, key in forecast.following.items() if name in schema.features}
    types = dict.fromkeys(timeline.series, "text") | {timeline.time: timeline.clock.removeprefix("local ")}
    types |= dict.fromkeys([forecast.target, *schema.named("weight")], "number")
    for name in (*known, *following, *forecast.lagged):
        column = columns[name]
        is_date = "date" in (column.kind, column.stored)
        types[name] = "date" if is_date else "number" if column.kind == "number" else "text"
    return forecast._replace(known=known, following=following, types=types)


def with_effects(forecast: Forecast, frame: pd.DataFrame) -> Forecast:
    """Choose the known columns whose effects the anchor has. Each category loses its commonest level."""
    names = [*forecast.known, *(name for name, key in forecast.following.items() if key != BY_SERIES)]
    columns = {name: frame[name] for name in names if forecast.types[name] != "date"}
    if forecast.holidays:
        columns[HOLIDAY] = pd.Series(holidays_at(frame[forecast.timeline.time].to_numpy(), forecast))
    effects: dict[str, list[str]] = {}
    for name, cells in columns.items():
        levels = (
            [] if cells.dtype.kind == "f" else cells.value_counts(dropna=False).index[1:].dropna().tolist()
        )
        has_room = sum(len(each) or 1 for each in effects.values()) < MAX_EFFECTS
        if has_room and (levels or cells.dtype.kind == "f"):
            effects[name] = levels[:MAX_LEVELS]
    return forecast._replace(effects=effects)
