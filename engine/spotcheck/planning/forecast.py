"""The planner of a forecast."""

from contextlib import suppress
from dataclasses import replace
from typing import Self

import numpy as np

from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.data.reading.table import FileTable
from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, Fact, Options, flag, inapplicable
from spotcheck.planning.audit import CHECKS, TableAudit, Timing
from spotcheck.planning.checks.shape import missing_target
from spotcheck.planning.checks.table import AuditedTable, CheckInput, CheckResult
from spotcheck.planning.forecast_roles import assign_forecast_roles, finalize_forecast
from spotcheck.planning.inherit import Inheritance
from spotcheck.planning.lagged import with_lags
from spotcheck.planning.plan import Plan
from spotcheck.planning.planner import Planner
from spotcheck.planning.rolling_origins import check_history, rolling_origins
from spotcheck.planning.structure import Structure, find_structure
from spotcheck.planning.target import Target, TargetChoices, allows_regression, date_and_number
from spotcheck.planning.timeline import count_series, describe_steps, describe_timeline, find_timeline
from spotcheck.planning.validation import Validation, fewer_folds_finding
from spotcheck.resampling.resampling import Rows
from spotcheck.resampling.schemes import is_none, named_column, requested_scheme
from spotcheck.runtime.features.history import Forecast
from spotcheck.runtime.words import counted, listed
from spotcheck.tasks.forecasting import MASE, Forecasting
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.task import Task

# --cv and --group have values that agree with a horizon.
INAPPLICABLE = [name for name in inapplicable({Fact.NO_HORIZON: False}) if name not in ("cv", "group")]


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
        if options.known and not options.horizon:
            raise SpotcheckError(
                "--known says which columns a forecast may use ahead, so it needs --horizon."
            )
        return super().claim(dataset, options) if options.horizon else None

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
        timeline = find_timeline(dataset, table, structure.resampling.time)
        forecast = assign_forecast_roles(dataset, table, timeline, self.splits.horizon)
        findings = tuple(finding for finding in structure.findings if finding.code == "missing-time")
        return Timing(findings, timeline, count_series(dataset, timeline), forecast)

    def finish_audit(self, audit: TableAudit) -> TableAudit:
        if audit.schema.forecast is None:  # there is no target yet
            return audit
        forecast = finalize_forecast(audit.schema.forecast, audit.schema)
        check_history(audit.dataset, audit.structure.rows, forecast)
        findings = (_forecast_finding(forecast, audit.series, self.is_explicit), *audit.findings)
        return replace(audit, schema=replace(audit.schema, scaling={}, forecast=forecast), findings=findings)

    def default_metric(self, audit: TableAudit, task: Task, imbalanced: bool) -> str:
        # Under any other error, the largest series would decide alone.
        return MASE.name if audit.series > 1 else task.default_metric(imbalanced)

    def cut_splits(self, audit: TableAudit, target: Target, metric: Metric) -> Validation:
        assert audit.schema.forecast
        rows, asked = audit.structure.rows.astype(np.int32), self.splits.folds or 0
        splits = rolling_origins(audit.dataset, rows, audit.schema.forecast, self.splits)
        finding = fewer_folds_finding(asked, len(splits), "the first would have too little history")
        resampling = replace(audit.structure.resampling, kind="time")
        return Validation(resampling, 1, splits, (finding,) if len(splits) < asked else ())

    def plan(self, audit: TableAudit, test: FileTable | Dataset | None) -> tuple[Dataset, Plan, Rows]:
        dataset, plan, rows = super().plan(audit, test)
        dataset, schema, rows = with_lags(dataset, plan.schema, rows)
        assert schema.forecast
        folds = len(rows.splits)
        ahead = describe_steps(schema.forecast.timeline.step, schema.forecast.horizon)
        scheme = replace(
            plan.scheme,
            folds=folds,
            description=f"{counted(folds, 'forecast')} of {ahead}",
            question=f"the next {ahead.removeprefix('1 ')}",
        )
        holdout_rows = len(rows.holdout.test) if rows.holdout else 0
        return dataset, replace(plan, schema=schema, scheme=scheme, holdout_rows=holdout_rows), rows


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


def _forecast_finding(forecast: Forecast, series: int, is_explicit: bool) -> Finding:
    timeline, ahead = forecast.timeline, describe_steps(forecast.timeline.step, forecast.horizon)
    done = [f"Each fold forecasts {ahead} from what was known before."]
    if in_advance := [*forecast.known, *forecast.following]:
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
