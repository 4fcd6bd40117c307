"""Describing a table before any model is fitted: its columns, its data warnings and its plots' numbers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from spotcheck.analysis import table
from spotcheck.analysis.forecast import time_axis
from spotcheck.analysis.table import ByClass, Correlations, Groups, MissingMap, Profile, Scatter
from spotcheck.api.as_json import change_json, finding_json
from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.data.findings import treatment
from spotcheck.data.read import preview_table, read_table
from spotcheck.data.schema import Column, Schema
from spotcheck.data.values import as_text, in_prose, resolve_columns, stored_as
from spotcheck.options import Options
from spotcheck.planning.audit import TableAudit
from spotcheck.planning.names import typed
from spotcheck.planning.planner import audit_table
from spotcheck.planning.target import guess_target
from spotcheck.runtime.parsing.changes import Change
from spotcheck.runtime.parsing.numbers import number_text
from spotcheck.tasks.registry import TASKS

__all__ = [
    "Change",
    "Column",
    "Dataset",
    "Finding",
    "Profile",
    "TableView",
    "as_text",
    "in_prose",
    "number_text",
    "preview_table",
    "stored_as",
    "treatment",
]

JSON_BINS = 20


@dataclass(frozen=True, eq=False)
class TableView:
    """An audited table, with the summaries that `spotcheck` shows of it."""

    dataset: Dataset
    frame: pd.DataFrame  # the rows that --where keeps
    schema: Schema
    task: str | None = None
    task_reason: str = ""
    findings: tuple[Finding, ...] = ()
    picked: tuple[str, ...] = ()  # the columns that the user wants to see, if not all

    @classmethod
    def of(cls, audit: TableAudit) -> "TableView":
        return cls(audit.dataset, audit.shown, audit.schema, audit.task, audit.task_reason, audit.findings)

    @classmethod
    def read(cls, options: Options, columns: Sequence[str] = ()) -> "TableView":
        view = cls.of(audit_table(read_table(options), options))
        return replace(view, picked=resolve_columns(columns, view.dataset))

    @cached_property
    def groups(self) -> Groups:
        return table.target_groups(self.frame, self.schema)

    @cached_property
    def suspected_leaks(self) -> set[str]:
        return {name for each in self.findings if each.code == "suspect-leak" for name in each.columns}

    @property
    def has_classes(self) -> bool:
        return self.groups.target in self.schema.labels

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes of a single target. Of two, the second is the positive one."""
        targets = self.schema.named("target")
        has_classes = self.task and TASKS[self.task].has_classes and len(targets) == 1
        return self.schema.labels.get(targets[0], ()) if has_classes else ()

    @property
    def task_title(self) -> str | None:
        return self.task and TASKS[self.task].title

    @property
    def predicts(self) -> bool:
        return self.task is None or TASKS[self.task].predicts

    @property
    def likeliest_target(self) -> str:
        """The likeliest target column, as it would be typed in a command."""
        return typed("--target", guess_target(self.dataset))

    @property
    def picked_frame(self) -> pd.DataFrame:
        return self.frame[list(self.picked)] if self.picked else self.frame

    def columns(self, *roles: str) -> list[Column]:
        """Return the picked columns, or else those with one of these roles, or else all."""
        if picked := set(self.picked):
            return [column for column in self.schema.columns if column.name in picked]
        return [column for column in self.schema.columns if not roles or column.role in roles]

    def profile(self, column: Column, bins: int, levels: int) -> Profile:
        is_continuous = self._is_continuous(column)
        return table.profile(self.frame[column.name], is_continuous, bins if is_continuous else levels)

    def by_class(self, column: Column, bins: int, levels: int) -> ByClass:
        is_continuous = self._is_continuous(column)
        n_bins = bins if is_continuous else levels
        return table.by_class(self.frame[column.name], is_continuous, self.groups, n_bins)

    def over_time(self) -> dict[str, Any] | None:
        """Return the points of a numeric target's line over time, or None if the table has no such line."""
        if (found := table.over_time(self.frame, self.schema)) is None:
            return None
        time, means = found
        return {"time": time, "mean": means.tolist()} | time_axis(means.index.to_series())

    def missing_map(self, bands: int) -> MissingMap:
        return table.missing_map(self.picked_frame, bands)

    @property
    def is_ordered(self) -> bool:
        return self.task is not None and TASKS[self.task].is_ordered

    def numeric(self, *roles: str) -> list[str]:
        return [c.name for c in self.columns(*roles) if self._is_continuous(c) or c.stored == "number"]

    def most_informative(self, names: Sequence[str], limit: int) -> Sequence[str]:
        """Return up to `limit` of these columns, preferring those most related to the target."""
        return table.most_informative(self.frame, names, self.groups, limit) if len(names) > limit else names

    def correlations(self, names: Sequence[str]) -> Correlations:
        return table.correlations(self.frame, names)

    def scatter(self, names: Sequence[str]) -> Scatter:
        return table.scatter_sample(self.frame, names, self.groups)

    def to_json(self) -> dict[str, Any]:
        groups, expressions = self.groups, dict(item.definition for item in self.dataset.derived)
        return {
            "data": self.dataset.name,
            "reading": self.dataset.reading,
            "rows": len(self.frame),
            "where": self.schema.where or None,
            "target": self.schema.named("target"),
            "likeliest_target": guess_target(self.dataset),
            "task": self.task and TASKS[self.task].public_name,
            "task_reason": self.task_reason or None,
            "positive": groups.names[1] if self.has_classes and len(groups.names) == 2 else None,
            "classes": dict(zip(groups.names, groups.counts, strict=True)) if self.has_classes else None,
            "features": self.schema.features,
            "findings": [finding_json(finding) for finding in self.findings],
            "changes": [change_json(change) for change in self.dataset.changes],
            "columns": [
                {
                    "name": column.name,
                    "kind": column.kind,
                    "role": column.role,
                    "reason": column.reason or None,
                    "expression": expressions.get(column.name),
                    "missing": column.missing,
                    "distinct": column.distinct,
                    **asdict(self.profile(column, JSON_BINS, JSON_BINS)),
                }
                for column in self.columns()
            ],
        }

    def _is_continuous(self, column: Column) -> bool:
        if column.kind in ("identifier", "constant"):
            return self.frame[column.name].dtype.kind in "fM"
        return column.kind in ("number", "date")
