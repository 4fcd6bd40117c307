"""What a horizon means for the options, and for the roles of the columns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.data.schema import Schema
from spotcheck.data.values import pick_columns, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, Options, flag
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.roles import with_role
from spotcheck.planning.timeline import steps_in_words, timeline_in_words, times_of
from spotcheck.resampling.schemes import asked_scheme, is_none, named_column
from spotcheck.runtime.history import BY_SERIES, Forecast, Timeline, series_codes
from spotcheck.runtime.time_steps import CALENDAR_KEYS, DAY, calendar_key
from spotcheck.runtime.words import listed

MIN_CYCLES_OF_A_KEY = 1.9
NOT_WITH_A_HORIZON = ("sample", "gap", "test_size", "repeats", "leave_out", "fold_column", "positive")


def date_and_number(dataset: Dataset, options: Options) -> tuple[str, str] | None:
    """Their names, where the table has nothing else and the number is to be predicted."""
    names = [name for name in dataset.frame if name not in options.drop]
    kinds = {stored_as(dataset.frame[name]): str(name) for name in names} if len(names) == 2 else {}
    if kinds.keys() != {"date", "number"} or options.derive or options.task not in (None, "regression"):
        return None
    return (kinds["date"], kinds["number"]) if options.target in ((), (kinds["number"],)) else None


def forecast_options(options: Options) -> Options:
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


def assign_forecast_roles(
    dataset: Dataset, table: AuditedTable, timeline: Timeline, options: Options
) -> Forecast:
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
    for column in [c for c in table.columns.values() if c.role == "feature" and c.name not in known]:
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
        is_date = "date" in (column.kind, column.stored)
        types[name] = "date" if is_date else "number" if column.kind == "number" else "text"
    return forecast._replace(known=known, following=following, types=types)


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
    seen = f"The values of {timeline.time} are evenly spaced."
    headline = f"Forecasting {ahead} ahead, in {timeline_in_words(timeline, series)}"
    return Finding(
        "forecast", (timeline.time, *timeline.series), headline, seen, " ".join(done), " ".join(undo)
    )
