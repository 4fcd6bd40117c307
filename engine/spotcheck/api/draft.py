"""The state of a run that is being set up: its table, its options so far, and their validation."""

import threading
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from spotcheck.api import column_edits
from spotcheck.api.column_edits import Edit
from spotcheck.api.launch import check_cluster, start_run
from spotcheck.api.like import load_table, resolve_like
from spotcheck.api.run import Run
from spotcheck.api.setup import Setup, prepare_run
from spotcheck.api.table import TableView
from spotcheck.catalog.recipe import Problem
from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import apply_derivations
from spotcheck.data.finding import Finding
from spotcheck.data.kinds import describe_columns
from spotcheck.data.reading.source import Progress
from spotcheck.data.related.apply import apply_joins
from spotcheck.data.schema import Schema
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.checks.derived import derivation_findings, refuse_deriving_from
from spotcheck.planning.checks.joins import join_finding
from spotcheck.planning.planner import audit_table
from spotcheck.planning.target import guess_target, target_names
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS, requested_task
from spotcheck.tasks.threshold import COST

SAMPLING_OPTIONS = ("target", "task", "group", "time", "seed")


class Draft:
    """A run that is being set up, whose options are validated on each edit.

    Only the columns are validated until `has_models` is set.
    """

    def __init__(self, options: Options, dataset: Dataset) -> None:
        self.options, self.dataset = options, dataset
        self.has_models = False
        # From the latest options that were accepted.
        self.table: TableView | None = None
        self.setup: Setup | None = None
        self.problem: SpotcheckError | None = None  # with the present options
        self._read_with = options
        self._checked: tuple[Options, bool] | None = None
        self._history: list[Options] = []
        self._started: dict[Options, Run] = {}
        self._guessed: tuple[str, ...] | None = None

    @classmethod
    def load(
        cls, options: Options, progress: Progress | None = None, cancelled: threading.Event | None = None
    ) -> "Draft":
        return cls(options, load_table(options, progress, cancelled))

    @classmethod
    def like(cls, reference: str) -> "Draft":
        """Return a draft with an earlier run's table and options."""
        return cls.load(resolve_like(Options(like=reference)))

    @property
    def is_target_guessed(self) -> bool:
        return self.options.target == self._guessed

    @property
    def is_started(self) -> bool:
        return self.options in self._started and self._started[self.options].path.exists()

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    @property
    def shape(self) -> Problem | None:
        """The problem that the catalog chooses models for. It is known even while the options are invalid."""
        if self.setup and not self.problem:
            return self.setup.plan.problem
        table = self.table
        return Problem(table.task, table.schema.inputs, len(table.frame)) if table and table.task else None

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that can rank the draft's models."""
        metrics = TASKS[self.shape.task].metrics if self.shape else ()
        return [m for m in metrics if not m.is_signed and (m is not COST or self.options.costs)]

    def check_columns(self) -> None:
        """Validate the choices about columns. The first call also guesses the target."""
        self.has_models = False
        if self.table is None:
            self._initialize()
        self.edit(lambda options: options)
        # List the columns even if the options are invalid, since choosing among them fixes most problems.
        if self.table is None:
            self.table = TableView(self.dataset, self.dataset.frame, Schema(describe_columns(self.dataset)))

    def check_models(self) -> None:
        """Validate all the options, including the models and the splits."""
        self.has_models = True
        self.edit(lambda options: options)

    def edit(self, change: Edit) -> None:
        """Apply an edit to the options. If it would make valid options invalid, raise and keep them."""
        before, after = self.options, change(self.options)
        if (after, self.has_models) != self._checked:
            try:
                self._check(after)
                self.problem = None
            except SpotcheckError as error:
                # Options that were invalid already may need several edits to fix.
                if self.problem is None and after != before:
                    raise
                self.problem = error
        if after != before:
            self._history.append(before)
        self.options, self._checked = after, (after, self.has_models)

    def start(self) -> Run:
        """Start the run and return it. Options that have been run already return that earlier run."""
        if self.problem or self.setup is None:
            raise self.problem or SpotcheckError("There is nothing to run.")
        if not self.is_started:
            check_cluster(self.setup.options)
            self._started[self.options] = start_run(self.setup)
        return self._started[self.options]

    def undo(self) -> None:
        if not self._history:
            raise SpotcheckError("There is nothing to undo.")
        self.options = self._history.pop()
        self.edit(lambda options: options)

    def reset_columns(self) -> None:
        self._guessed = (guess_target(self.dataset),)
        self.edit(lambda options: column_edits.afresh(options, guess_target(self.dataset)))

    def derivation_of(self, name: str) -> str:
        """Return the first invalid `--derive` text, which has no column, or else that of this column."""
        derived = {item.name for item in self.dataset.derived}
        by_name = {column_edits.derived_name(text): text for text in self.options.derive}
        invalid = [text for other, text in by_name.items() if self.problem and other not in derived]
        return invalid[0] if invalid else by_name.get(name, "")

    def preview(self, change: Edit) -> tuple[Dataset, list[str]]:
        """Return the table as an edit of its expressions would leave it, and any warnings about that."""
        options = change(self.options)
        shaped = apply_derivations(apply_joins(self.dataset, options), options)
        targets = target_names(shaped, options)
        for target in targets:
            refuse_deriving_from(target, shaped)
        findings = derivation_findings(shaped, targets)
        return shaped, [finding.headline for finding in findings if finding.code == "where-target"]

    def preview_join(self, change: Edit, text: str) -> tuple[Finding, pd.DataFrame]:
        """Return the description and the columns of the join `text`, as an edit would leave it."""
        joined = apply_joins(self.dataset, change(self.options))
        join = joined.joins[text]
        return join_finding(join), joined.frame[[each.name for each in join.features]]

    def _initialize(self) -> None:
        with suppress(SpotcheckError):  # the audit reports an invalid expression
            self._table_for(self.options)
        self.options = column_edits.rejoin_names(self.options, list(self.dataset.frame.columns))
        task = requested_task(self.options.task)
        if not (self.options.target or self.dataset.default_target) and (task is None or task.predicts):
            self._guessed = (guess_target(self.dataset),)
            self.options = replace(self.options, target=self._guessed)

    def _check(self, options: Options) -> None:
        if self.has_models:
            self.setup = prepare_run(self._table_for(options), options)
        else:
            self.table = TableView.of(audit_table(self._table_for(options), options))

    def _table_for(self, options: Options) -> Dataset:
        """Return the rows that `spotcheck run` would read, which for --sample depend on later choices."""
        has_changed = any(
            getattr(options, name) != getattr(self._read_with, name) for name in SAMPLING_OPTIONS
        )
        if options.sample and options.data and has_changed:
            self.dataset, self._read_with = load_table(options), options
        # It is kept, so that the next edit need not join or derive again.
        self.dataset = apply_derivations(apply_joins(self.dataset, options), options)
        return self.dataset
