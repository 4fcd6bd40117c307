"""The planner of clustering, which tests no predictions and works on resamples of the rows."""

from dataclasses import replace
from typing import Self

import numpy as np

from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, Fact, Options, flag, inapplicable
from spotcheck.planning.audit import TableAudit
from spotcheck.planning.checks.table import AuditedTable, CheckInput
from spotcheck.planning.inherit import Inheritance
from spotcheck.planning.plan import Plan, Scheme
from spotcheck.planning.planner import Planner, refuse_featureless
from spotcheck.planning.question import BY_OPTION
from spotcheck.planning.structure import Structure
from spotcheck.planning.target import Target
from spotcheck.resampling.resampling import Resampling, Rows
from spotcheck.resampling.schemes import check_split_count, is_none
from spotcheck.tasks.clustering import MAX_ROWS_COMPARED, SHARE_RESAMPLED, Clustering
from spotcheck.tasks.registry import TASKS, requested_task
from spotcheck.tasks.task import Task

MIN_ROWS = 10
DEFAULT_RESAMPLES, FEWER_RESAMPLES, FEWER_FROM_ROWS = 10, 5, 1_000


class ClusteringPlanner(Planner):
    """The planner that draws resamples of the rows for clustering.

    Nothing is held out, so nothing can leak, and no check reads a target.
    """

    @classmethod
    def claim(cls, dataset: Dataset, options: Options) -> tuple[Self, TableAudit] | None:
        return (
            super().claim(dataset, options) if isinstance(requested_task(options.task), Clustering) else None
        )

    def find_structure(self, whole: Dataset, table: AuditedTable, target: Target | None) -> Inheritance:
        return Inheritance(Structure(Resampling("shuffle", self.splits.seed), np.arange(len(table.frame))))

    def run_checks(self, context: CheckInput) -> list[Finding]:
        return []

    def finish_audit(self, audit: TableAudit) -> TableAudit:
        return replace(audit, task=Clustering.name, task_reason=audit.task_reason or BY_OPTION)

    def plan(self, audit: TableAudit, test: object) -> tuple[Dataset, Plan, Rows]:
        dataset, task, options = audit.dataset, TASKS[Clustering.name], self.options
        refuse_featureless(audit)
        _refuse_inapplicable_options(options, task)
        positions, target = audit.structure.rows.astype(np.int32), audit.target
        rows = len(positions)
        if rows < MIN_ROWS:
            raise SpotcheckError(f"{dataset.name} has {rows} rows, and {task.public_name} needs {MIN_ROWS}.")
        values = np.full(len(dataset.frame), -1, np.int32) if target is None else target.values
        metric = task.metric(options.metric or task.default_metric(False))
        if refusal := metric.refusal(values):
            raise SpotcheckError(f"The metric {metric.name} cannot be used: {refusal}.")
        count = options.folds or (FEWER_RESAMPLES if rows >= FEWER_FROM_ROWS else DEFAULT_RESAMPLES)
        size = round(SHARE_RESAMPLED * min(rows, MAX_ROWS_COMPARED))
        check_split_count("shuffle", count, size)
        resampling = audit.structure.resampling
        size_text = f"{size:,} rows" if rows > MAX_ROWS_COMPARED else f"{SHARE_RESAMPLED:.0%}"
        plan = Plan(
            data_name=dataset.name,
            task=task.name,
            task_reason=audit.task_reason,
            targets=target.columns if target else (),
            schema=audit.schema,
            metric=metric.name,
            scheme=Scheme("shuffle", count, 1, f"{count:,} resamples of {size_text}", test_over_train=1.0),
            seed=options.seed,
            rows=rows,
            train_rows=size,
            findings=audit.findings,
        )
        splits = tuple(resampling.resamples(positions, size, count))
        return (
            replace(dataset, earlier_run=None),
            plan,
            Rows(values, resampling, splits, unlabelled=positions),
        )


def _refuse_inapplicable_options(options: Options, task: Task) -> None:
    for name in inapplicable({Fact.PREDICTS: False}):
        value = getattr(options, name)
        if value != getattr(DEFAULTS, name) and not (name in ("group", "time") and is_none(value)):
            raise SpotcheckError(
                f"{flag(name)} has no meaning for {task.public_name}, which tests no predictions. "
                "Leave it out; --folds sets the number of resamples."
            )
