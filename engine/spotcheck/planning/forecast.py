"""The planner of a forecast."""

from contextlib import suppress
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import kept_rows, without_derived
from spotcheck.data.duck import quoted
from spotcheck.data.finding import Finding
from spotcheck.data.kinds import natural_kind
from spotcheck.data.reading.table import FileTable
from spotcheck.data.values import resolve_columns, stored_as
from spotcheck.data.written import as_labels, as_read
from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, Fact, Options, flag, inapplicable
from spotcheck.planning.audit import CHECKS, TableAudit, Timing, prepare_table
from spotcheck.planning.checks.shape import missing_target
from spotcheck.planning.checks.table import AuditedTable, CheckInput, CheckResult
from spotcheck.planning.forecast_roles import assign_forecast_roles, finalize_forecast
from spotcheck.planning.holidays import public_holidays
from spotcheck.planning.inherit import Inheritance
from spotcheck.planning.lagged import with_lags
from spotcheck.planning.plan import Plan
from spotcheck.planning.planner import Planner
from spotcheck.planning.raw_forms import RawChoices, regular_table, stack_periods
from spotcheck.planning.roles import with_role
from spotcheck.planning.rolling_origins import check_history, fold_origins, rolling_origins
from spotcheck.planning.structure import Structure, find_structure, find_time_column
from spotcheck.planning.target import Target, TargetChoices, allows_regression, date_and_number
from spotcheck.planning.time_parts import with_composed_time
from spotcheck.planning.timeline import (
    PART_OF_TIME,
    count_series,
    describe_steps,
    describe_timeline,
    find_timeline,
    times_of,
)
from spotcheck.planning.validation import Validation, fewer_folds_finding
from spotcheck.resampling.resampling import Rows
from spotcheck.resampling.schemes import is_none, named_column, requested_scheme
from spotcheck.runtime.features.history import Forecast
from spotcheck.runtime.features.lags import ends_incomplete
from spotcheck.runtime.features.regular import Regularization
from spotcheck.runtime.features.timeline import Timeline
from spotcheck.runtime.time_steps import time_text
from spotcheck.runtime.words import counted, listed
from spotcheck.tasks.forecasting import RMSSE, Forecasting
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.task import Task

# --cv and --group have values that agree with a horizon.
INAPPLICABLE = [name for name in inapplicable({Fact.NO_HORIZON: False}) if name not in ("cv", "group")]
MIN_SHARE_OF_ZEROS = 0.05  # of all rows, from which some series may be intermittent
NEED_HORIZON = inapplicable({Fact.HORIZON: False})


def _missing_past_target(context: CheckInput) -> CheckResult | None:
    """Report missing targets, unless they all come last. Such rows give the columns that are known ahead."""
    is_blank, times = ~context.target.known, context.resampling.time_index
    are_future = times is not None and (times[is_blank] > times[~is_blank].max(initial=-1)).all()
    return None if are_future else missing_target(context)


class ForecastPlanner(Planner):
    """The planner that makes folds from rolling origins, and adds the lags that each row may see."""

    checks = CHECKS | {"missing-target": _missing_past_target}

    def __init__(self, options: Options, is_explicit: bool = True) -> None:
        super().__init__(_with_implied_choices(options))
        self.is_explicit = is_explicit
        self.splits = replace(self.splits, gap=None)  # the origins keep the gap, and the inner splits none
        self.timeline: Timeline | None = None
        self.rules = Regularization()
        self.findings: list[Finding] = []
        self.unused: dict[str, str] = {}  # the reason for each column that reshaping has made meaningless

    @classmethod
    def claim(cls, dataset: Dataset, options: Options) -> tuple[Self, TableAudit] | None:
        """Claim a table that is given a horizon, or that has only a date and a number."""
        has_splits = options.cv or (dataset.earlier_run and dataset.earlier_run.task != Forecasting.name)
        if options.horizon is None and not has_splits and (bare := date_and_number(dataset, options)):
            with suppress(SpotcheckError):  # such as too little history
                plain = Planner(replace(options, time=options.time or bare[0])).audit(dataset)
                if plain.timeline and plain.task == Forecasting.extends:
                    planner = cls(replace(options, horizon=plain.timeline.season), is_explicit=False)
                    return planner, planner.audit(dataset)
        given = [name for name in NEED_HORIZON if getattr(options, name)]
        if given and not options.horizon:
            raise SpotcheckError(f"{flag(given[0])} is an option of a forecast, so it needs --horizon.")
        return super().claim(dataset, options) if options.horizon else None

    def audit(self, dataset: Dataset) -> TableAudit:
        """Audit the table once it has one row for each series and step."""
        source, choices = as_read(without_derived(dataset)), RawChoices.of(self.options)
        if wide := stack_periods(dataset, self.options):
            dataset, self.options, finding = wide
            self.findings.append(finding)
            choices = replace(choices, absent=choices.absent or "unknown")
            totals = dataset.frame.select_dtypes("number").columns.difference(list(self.options.known))
            self.unused = dict.fromkeys(totals, "may sum up the periods")
        self.options, parts = with_composed_time(dataset, self.options)
        self.unused |= {name: PART_OF_TIME for name in parts if name not in self.options.known}
        if choices.combine == "count":
            self.options = _counting_rows(dataset, self.options)
        self.splits = replace(self.splits, time=self.options.time)
        whole = prepare_table(dataset, self.options)
        table = self.describe(kept := kept_rows(whole), whole)
        targets = table.choices.targets
        if len(targets) == 1 and stored_as(kept.frame[targets[0]]) == "number":  # or the audit says why not
            time = str(find_time_column(table, self.splits))
            regular, self.timeline, self.rules, findings = regular_table(kept, table, time, choices)
            self.findings += findings
            whole = as_labels(whole, self.timeline.series)  # so that 001 stays as it is written
            if regular is not kept:
                all_rows = None if whole.kept is None else np.ones(len(regular.frame), bool)
                whole = replace(regular, kept=all_rows, sampled_from=0, source=source)
                self.splits = replace(self.splits, time=time)
                others = [
                    c.name for c in table.columns.values() if c.name not in (time, *table.choices.known)
                ]
                self.unused = (
                    dict.fromkeys(others, "is unknown for the rows that were added or combined") | self.unused
                )
        self.rules = self.rules._replace(is_wide=bool(wide))
        return super().audit(replace(whole, source=source) if wide else whole)

    def describe(self, dataset: Dataset, whole: Dataset) -> AuditedTable:
        table = super().describe(dataset, whole)
        for name, reason in self.unused.items():
            if (column := table.columns[name]).role in ("feature", "ignored") and not table.choices.left_out(
                name
            ):
                table.columns[name] = with_role(
                    replace(column, kind=natural_kind(table.frame[name])), "ignored", reason
                )
        if self.timeline:
            return replace(table, choices=replace(table.choices, time=self.timeline.time))
        return table

    def read_targets(self, table: AuditedTable, choices: TargetChoices) -> Target | None:
        target = super().read_targets(table, choices)
        reason = "set by --horizon" if self.is_explicit else "the table has only a date and a number"
        return target and replace(target, task=Forecasting.name, reason=reason)

    def find_structure(self, whole: Dataset, table: AuditedTable, target: Target | None) -> Inheritance:
        return Inheritance(find_structure(table, target, self.splits))  # the folds follow from the horizon

    def find_timing(
        self, dataset: Dataset, table: AuditedTable, target: Target, structure: Structure
    ) -> Timing:
        assert structure.resampling.time and self.splits.horizon
        timeline = self.timeline or find_timeline(dataset, table, structure.resampling.time)
        forecast = assign_forecast_roles(dataset, table, timeline, self.splits.horizon)
        forecast = forecast._replace(gap=self.options.gap or 0, has_methods=True, rules=self.rules)
        times = times_of(dataset, timeline.time, timeline.clock)
        if self.options.holidays:
            forecast = forecast._replace(holidays=public_holidays(self.options.holidays, times))
        forecast = forecast._replace(
            has_zeros=bool(np.mean(target.values[target.known] == 0) >= MIN_SHARE_OF_ZEROS)
        )
        self.findings += _low_end_findings(times[target.known], target.values[target.known], forecast)
        findings = tuple(finding for finding in structure.findings if finding.code == "missing-time")
        return Timing(findings, timeline, count_series(dataset, timeline), forecast)

    def finish_audit(self, audit: TableAudit) -> TableAudit:
        if audit.schema.forecast is None:  # there is no target yet
            return audit
        forecast = finalize_forecast(audit.schema.forecast, audit.schema)
        check_history(audit.dataset, audit.structure.rows, forecast)
        origins = fold_origins(audit.dataset, audit.structure.rows, forecast, self.splits)
        forecast = forecast._replace(origins=origins)
        findings = (
            *self.findings,
            _forecast_finding(forecast, audit.series, self.is_explicit),
            *audit.findings,
        )
        return replace(audit, schema=replace(audit.schema, scaling={}, forecast=forecast), findings=findings)

    def default_metric(self, audit: TableAudit, task: Task, imbalanced: bool) -> str:
        # Unscaled, the largest series would decide alone. An absolute error would reward forecasting zero.
        return RMSSE.name if audit.series > 1 else task.default_metric(imbalanced)

    def cut_splits(self, audit: TableAudit, target: Target, metric: Metric) -> Validation:
        assert audit.schema.forecast
        rows, asked = audit.structure.rows.astype(np.int32), self.splits.folds or 0
        splits = rolling_origins(audit.dataset, rows, audit.schema.forecast)
        finding = fewer_folds_finding(asked, len(splits), "the first would have too little history")
        resampling = replace(audit.structure.resampling, kind="time")
        return Validation(resampling, 1, splits, (finding,) if len(splits) < asked else ())

    def plan(self, audit: TableAudit, test: FileTable | Dataset | None) -> tuple[Dataset, Plan, Rows]:
        if test is not None and audit.dataset.source:
            raise SpotcheckError(
                "The rows of this table are reshaped for the forecast, which --test does not do. Put the "
                "later rows in the same table and use --holdout, or check them with `spotcheck evaluate`."
            )
        dataset, plan, rows = super().plan(audit, test)
        dataset, schema, rows = with_lags(dataset, plan.schema, rows)
        assert schema.forecast
        folds, gap = len(rows.splits), schema.forecast.gap
        ahead = describe_steps(schema.forecast.timeline.step, schema.forecast.horizon)
        scheme = replace(
            plan.scheme,
            folds=folds,
            description=f"{counted(folds, 'forecast')} of {ahead}",
            question=f"{ahead} after a gap of {gap:,}" if gap else f"the next {ahead.removeprefix('1 ')}",
        )
        holdout_rows = len(rows.holdout.test) if rows.holdout else 0
        assert rows.anchors
        train_rows = int(np.count_nonzero(rows.anchors.history[rows.splits[-1].train]))  # perhaps a sample
        plan = replace(plan, schema=schema, scheme=scheme, holdout_rows=holdout_rows, train_rows=train_rows)
        return dataset, plan, rows


def _with_implied_choices(options: Options) -> Options:
    """Return the options with those that a horizon implies, and refuse any that contradict it."""
    clashes = [flag(n) for n in INAPPLICABLE if getattr(options, n) not in (getattr(DEFAULTS, n), 0)]
    if is_none(options.time):
        clashes.append("--time none")
    if requested_scheme(options) not in (None, "time"):
        clashes.append(f"--cv {options.cv}")
    if not allows_regression(options):
        clashes.append(f"--task {options.task}")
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


def _counting_rows(dataset: Dataset, options: Options) -> Options:
    """Return the options with a derived target that counts the rows with the user's target, or all."""
    counted_column = resolve_columns(options.target or [str(dataset.frame.columns[0])], dataset)[0]
    name = "rows" if "count" in {str(name).lower() for name in dataset.frame} else "count"
    condition = f"{quoted(counted_column)} IS NOT NULL" + ("" if options.target else " OR true")
    return replace(
        options, target=(name,), derive=(*options.derive, f"{name}=CASE WHEN {condition} THEN 1 ELSE 0 END")
    )


def _low_end_findings(times: np.ndarray, y: np.ndarray, forecast: Forecast) -> list[Finding]:
    means = pd.Series(y).groupby(times).mean()
    with np.errstate(all="ignore"):
        if len(means) < 3 or not ends_incomplete(means.to_numpy()[None], forecast.timeline.season)[0]:
            return []
    last = time_text(means.index.to_numpy()[-1])
    seen = f"{forecast.target} is far lower at {last} than at any recent step."
    done = "The level of the forecast ignores that value, but the last fold is scored on it."
    undo = "If the period is incomplete, leave it out with --where."
    return [
        Finding("incomplete-period", (forecast.target,), "The last period looks incomplete", seen, done, undo)
    ]


def _forecast_finding(forecast: Forecast, series: int, is_explicit: bool) -> Finding:
    timeline, ahead = forecast.timeline, describe_steps(forecast.timeline.step, forecast.horizon)
    done = [f"Each fold forecasts {ahead} from what was known before."]
    if in_advance := [
        *forecast.known,
        *forecast.following,
        *(["public holidays"] if forecast.holidays else []),
    ]:
        done.append(f"These columns count as known in advance: {listed(in_advance)}.")
    undo = []
    if forecast.lagged:
        done.append(f"These are used lagged: {listed(forecast.lagged)}.")
        undo.append("If a column is known in advance, as a planned price is, name it with --known.")
    if not is_explicit:
        undo.append("--horizon sets how far ahead, and --horizon 0 predicts from the date alone.")
    seen = f"The values of {timeline.time} are evenly spaced."
    headline = f"Forecasting {ahead} ahead, in {describe_timeline(timeline, series)}"
    columns = (timeline.time, *timeline.series)
    return Finding("forecast", columns, headline, seen, " ".join(done), " ".join(undo))
