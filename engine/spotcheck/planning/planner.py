"""The planner, which turns a table and the user's options into the fixed setup of a run."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Self

import numpy as np

from spotcheck.catalog.recipe import COUNT
from spotcheck.data.combine import append_rows
from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import replay, without_derived
from spotcheck.data.finding import Finding
from spotcheck.data.findings import change_findings
from spotcheck.data.reading.table import FileTable
from spotcheck.data.related.apply import apply_joins, with_test_joins
from spotcheck.data.schema import ancestry
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.amounts import check_exposure, target_forms
from spotcheck.planning.audit import Auditor, TableAudit
from spotcheck.planning.checks.overlap import overlap_finding
from spotcheck.planning.checks.shape import is_imbalanced
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.embeddings import with_embeddings
from spotcheck.planning.names import typed
from spotcheck.planning.plan import Plan
from spotcheck.planning.question import append_target_values
from spotcheck.planning.structure import with_column_codes
from spotcheck.planning.target import Target, date_and_number, guess_target
from spotcheck.planning.time_parts import with_composed_time
from spotcheck.planning.validation import Validation, can_rank_rows, cut_splits, describe_scheme
from spotcheck.planning.weights import default_threshold, read_costs, read_weights
from spotcheck.resampling.resampling import Resampling, Rows
from spotcheck.resampling.schemes import refuse_contradictions
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.inner_folds import singletons_for_missing
from spotcheck.runtime.words import listed
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.task import Task
from spotcheck.tasks.threshold import COST

MIN_ROWS = 4
FALLBACK_METRIC = "balanced_accuracy"


def audit_table(dataset: Dataset, options: Options) -> TableAudit:
    """Give each column its role, and run the data checks."""
    return _claim(apply_joins(dataset, options), options)[1]


def make_plan(
    dataset: Dataset, options: Options, test: FileTable | Dataset | None = None
) -> tuple[Dataset, Plan, Rows]:
    """Plan a run. The dataset that is returned has its derived columns, and the rows of `test` at its end."""
    dataset = apply_joins(dataset, options)
    if bare := date_and_number(dataset, options):
        options = replace(options, target=(bare[1],))
    if test is None and dataset.earlier_run and options.holdout is None:
        test = dataset.earlier_run.test
    refuse_contradictions(options if test is None else replace(options, test=test.name))
    planner, audit = _claim(dataset, options)
    dataset, plan, rows = planner.plan(audit, test)
    return dataset, with_embeddings(plan, options), rows


def _claim(dataset: Dataset, options: Options) -> tuple["Planner", TableAudit]:
    """Return the first planner that claims the table, and its audit."""
    if dataset.frame.empty:
        raise SpotcheckError(f"{dataset.name} has no rows.")
    if not options.horizon:  # a forecast may have to reshape its table first
        options = with_composed_time(dataset, options)[0]
    paths = dict.fromkeys(task.planner for task in TASKS.values() if task.planner != Task.planner)
    claims = (resolve_name(path).claim(dataset, options) for path in (*paths, Task.planner))
    return next(filter(None, claims))


class Planner(Auditor):
    """Base class that makes the plan of a run from the audit of its table.

    A task that plans in another way names a subclass in `Task.planner`. The subclass overrides `claim` and
    any of the other methods, including those of `Auditor`.

    Parameters
    ----------
    options : Options
        The user's choices.
    """

    @classmethod
    def claim(cls, dataset: Dataset, options: Options) -> tuple[Self, TableAudit] | None:
        """Audit the table, unless it and the options pose another planner's task.

        Each task's planner is asked in turn. This class is asked last, and claims every table.

        Parameters
        ----------
        dataset : Dataset
            The table as it was read.
        options : Options
            The user's choices.

        Returns
        -------
        tuple of (Planner, TableAudit) or None
            The planner and its audit, or None to leave the table to another planner.
        """
        planner = cls(options)
        return planner, planner.audit(dataset)

    def default_metric(self, audit: TableAudit, task: Task, imbalanced: bool) -> str:
        """Return the metric that ranks the models if neither the user nor an earlier run chooses one.

        Parameters
        ----------
        audit : TableAudit
            The audit of the table.
        task : Task
            The task of the run.
        imbalanced : bool
            Whether the classes are imbalanced.

        Returns
        -------
        str
            The name of one of the task's metrics.
        """
        if audit.target and audit.schema.named("exposure"):
            is_count = COUNT in target_forms(audit.target.values[audit.structure.rows], has_exposure=True)
            return "poisson_deviance" if is_count else "tweedie_deviance"
        return task.default_metric(imbalanced)

    def cut_splits(self, audit: TableAudit, target: Target, metric: Metric) -> Validation:
        """Make the cross-validation splits of the rows outside the holdout.

        Parameters
        ----------
        audit : TableAudit
            The audit of the table.
        target : Target
            The encoded target.
        metric : Metric
            The metric that will score each fold.

        Returns
        -------
        Validation
            The splits, with any finding on why there are fewer than were wanted.
        """
        return cut_splits(audit, target, self.splits, metric)

    def plan(self, audit: TableAudit, test: FileTable | Dataset | None) -> tuple[Dataset, Plan, Rows]:
        """Choose the metric and make the splits.

        Parameters
        ----------
        audit : TableAudit
            The audit from `claim`.
        test : FileTable, Dataset or None
            A separate table to use as the holdout.

        Returns
        -------
        dataset : Dataset
            The table with its derived columns, and the rows of `test` at its end.
        plan : Plan
            The fixed setup of the run.
        rows : Rows
            The encoded target, the weights and the splits.
        """
        dataset, earlier, options = audit.dataset, audit.dataset.earlier_run, self.options
        target = _learnable_target(audit, dataset)
        refuse_featureless(audit)
        rows = audit.structure.rows
        task, weight = TASKS[target.task], audit.table.choices.weight
        weights, costs = read_weights(dataset.frame, weight, target.known), read_costs(options, task)
        if target.labels and np.count_nonzero(target.class_sizes(rows, weights)) < 2:
            raise SpotcheckError(
                f"The weight {weight!r} is 0 for all but one class, so there is nothing to tell apart."
            )
        imbalanced = is_imbalanced(target, rows, weights)
        default = self.default_metric(audit, task, imbalanced)
        is_same_task = earlier and (earlier.targets, earlier.task) == (target.columns, target.task)
        if earlier and is_same_task and not (earlier.options.metric or earlier.options.costs):
            default = earlier.metric
        metric = task.metric(options.metric or (COST.name if costs else default))
        metric.check_can_rank()
        validation = self.cut_splits(audit, target, metric)
        resampling = validation.resampling
        metric, metric_finding = _scorable_metric(metric, validation, target, options.metric is not None)
        findings: list[Finding | None] = [*audit.findings, *validation.findings, metric_finding]

        values, holdout = target.values, None
        if test is not None:
            test = with_test_joins(dataset, test, options)
            dataset, values, holdout, test_findings = _with_test_rows(dataset, test, audit, target)
            findings += test_findings
            for name in audit.schema.named("exposure"):
                check_exposure(dataset.frame[name], values, test.name)
            weights = _with_test_weights(weights, dataset, weight, holdout)
            findings.insert(0, overlap_finding(audit.table, dataset.frame, resampling, holdout, test.name))
        elif audit.structure.holdout is not None:
            holdout = Split(rows, audit.structure.holdout)
        if refusal := metric.refusal(values[rows if holdout is None else np.append(rows, holdout.test)]):
            raise SpotcheckError(f"The metric {metric.name} cannot be used: {refusal}.")

        is_seen = earlier and holdout and (audit.inherited if test is None else test is earlier.test)
        unlabelled = _unlabelled(audit, target)
        splits = tuple(map(_as_int32, validation.splits))
        plan = Plan(
            data_name=dataset.name,
            task=target.task,
            task_reason=audit.task_reason,
            targets=target.columns,
            schema=audit.schema,
            metric=metric.name,
            scheme=describe_scheme(validation, metric),
            seed=options.seed,
            rows=len(rows),
            train_rows=max(len(split.train) for split in splits),
            holdout_rows=len(holdout.test) if holdout else 0,
            imbalanced=imbalanced,
            time_ordered=resampling.time is not None,
            dependent_rows=not resampling.inner_folds(splits[-1].train).is_independent,
            findings=tuple(finding for finding in findings if finding),
            earlier_looks=earlier.looks if earlier and is_seen else 0,
            unlabelled_rows=len(unlabelled),
            costs=costs,
            default_threshold="" if options.layout else default_threshold(task, metric, imbalanced),
            layout=options.layout,
            timeline=audit.timeline,
            series=audit.series,
            is_before_format_3=False,
            target_forms=target_forms(values[rows], metric.name, options.exposure is not None)
            if target.task == "regression" and not audit.schema.forecast
            else (),
        )
        if cause := plan.why_not_scored(metric):
            raise SpotcheckError(f"The metric {metric.name} cannot be used: {cause}.")
        units = resampling.bootstrap_units(splits, len(values))
        if test is not None:
            combined = replace(audit.table, frame=dataset.frame, _codes={})
            resampling = _extend_resampling(resampling, combined, values)
        holdout = _as_int32(holdout) if holdout else None
        weights = None if weights is None else weights / audit.schema.weight_scale
        unlabelled_rows = unlabelled if len(unlabelled) else None
        stored = Rows(values, resampling, splits, holdout, units, unlabelled_rows, weights)
        return replace(dataset, earlier_run=None), plan, stored


def _unlabelled(audit: TableAudit, target: Target) -> np.ndarray:
    """Return the rows with a blank target that the task lets a model learn from."""
    rows, time_index = np.asarray(audit.shown.index, np.int32), audit.structure.resampling.time_index
    if not TASKS[target.task].uses_unlabelled:
        return rows[:0]
    rows = rows[~target.known[rows]]
    return rows if time_index is None else rows[time_index[rows] >= 0]


def _extend_resampling(resampling: Resampling, both: AuditedTable, target: np.ndarray) -> Resampling:
    """Extend a resampling to the rows of a --test file, from which a final model learns too."""
    ids = resampling.group_ids
    copy_ids = (
        None if ids is None else singletons_for_missing(np.append(ids, [-1] * (len(target) - len(ids))))
    )
    strata = None if resampling.strata is None else target
    return with_column_codes(replace(resampling, group_ids=copy_ids, strata=strata), both)


def _learnable_target(audit: TableAudit, dataset: Dataset) -> Target:
    target, rows = audit.target, audit.structure.rows
    if target is None:
        guess = typed("--target", guess_target(dataset))
        raise SpotcheckError(f"Say which column of {dataset.name} to predict. The likeliest is {guess}.")
    outside = " outside the test set" if audit.structure.holdout is not None else ""
    if len(rows) < MIN_ROWS:
        raise SpotcheckError(
            f"{dataset.name} has too few rows with a target{outside} to train and test on: "
            f"{len(rows)}, and at least {MIN_ROWS} are needed."
        )
    for part in () if target.separator else target.parts or (target,):
        _refuse_scarce_classes(part, rows, outside)
    return target


def _refuse_scarce_classes(target: Target, rows: np.ndarray, outside: str) -> None:
    sizes = target.class_sizes(rows)
    if target.labels and np.count_nonzero(sizes > 1) < 2:
        scarce = listed([repr(label) for label, size in zip(target.labels, sizes, strict=True) if size < 2])
        raise SpotcheckError(
            f"{target.name!r} needs two classes with at least two rows each{outside}, one to learn from and "
            f"one to test on. There are fewer of {scarce}."
        )


def refuse_featureless(audit: TableAudit) -> None:
    if not audit.schema.read:
        reasons = [f"{c.name!r} {c.reason}" for c in audit.schema.columns if c.role != "target"]
        cause = f"{listed(reasons)}. --keep uses a column anyway" if reasons else "it has only the target"
        raise SpotcheckError(
            f"{audit.dataset.name} has no usable feature: {cause}. --join adds those of a related table."
        )


def _scorable_metric(
    metric: Metric, validation: Validation, target: Target, is_explicit: bool
) -> tuple[Metric, Finding | None]:
    """Return the metric or, if a fold cannot be scored on it, a fallback and a finding."""
    if not metric.ranks_rows or can_rank_rows(validation.splits, target):
        return metric, None
    kind = validation.resampling.kind
    cause = f"{metric.name} needs two classes in each test fold, and some {kind} folds have one."
    if is_explicit:
        raise SpotcheckError(f"{cause} Choose other splits, or --metric {FALLBACK_METRIC}.")
    finding = Finding(
        "metric-changed",
        (),
        f"Ranked by {FALLBACK_METRIC}, not {metric.name}",
        cause,
        f"{FALLBACK_METRIC} ranks the models instead.",
        "--metric sets another.",
    )
    return TASKS[target.task].metric(FALLBACK_METRIC), finding


def _with_test_rows(
    dataset: Dataset, test: FileTable | Dataset, audit: TableAudit, target: Target
) -> tuple[Dataset, np.ndarray, Split, list[Finding]]:
    """Append a test table, and return the dataset, its targets, the holdout and any findings."""
    original, first = without_derived(dataset), len(dataset.frame)
    filter_columns = [source.name for source in dataset.where.sources] if dataset.where else []
    needed = ancestry([*audit.schema.read, *filter_columns], dataset.derived)
    required = ancestry([*target.columns, *audit.schema.named("weight")], dataset.derived)
    features = [name for name in original.frame.columns if name in needed]
    both, changes = append_rows(original, test, features, required)
    findings = [
        replace(finding, headline=f"{test.name}: {finding.headline}", seen=f"In {test.name}: {finding.seen}")
        for finding in change_findings(changes, needed | required)
    ]
    both = replace(replay(both, dataset.derived, dataset.where), test_from=first, test_name=test.name)
    y_test = both.frame[list(target.columns)].iloc[first:]
    if both.kept is not None:
        if not both.kept[first:].any():
            raise SpotcheckError(
                f"No row of {test.name} meets --where {audit.schema.where}, so none can be scored."
            )
        y_test = y_test.where(np.broadcast_to(both.kept[first:, None], y_test.shape))
    values = append_target_values(target, y_test, test.name)
    holdout = first + np.flatnonzero(replace(target, values=values).known[first:])
    if len(holdout) == 0:
        raise SpotcheckError(
            f"{test.name} has no values of the target {target.name!r}, so it cannot be scored. "
            "For predictions of its rows, leave out --test and use `spotcheck predict` after the run."
        )
    return both, values, Split(audit.structure.rows, holdout), findings


def _with_test_weights(
    weights: np.ndarray | None, both: Dataset, name: str | None, holdout: Split
) -> np.ndarray | None:
    if weights is None:
        return None
    frame = both.frame.iloc[len(weights) :].reset_index(drop=True)
    try:
        test_weights = read_weights(frame, name, frame.index.isin(holdout.test - len(weights)))
    except SpotcheckError as error:
        raise SpotcheckError(f"In {both.test_name}: {error}") from error
    return None if test_weights is None else np.append(weights, test_weights)


def _as_int32(split: Split) -> Split:
    return Split(split.train.astype(np.int32, copy=False), split.test.astype(np.int32, copy=False))
