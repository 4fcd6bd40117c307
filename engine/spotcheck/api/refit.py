"""Getting one of a run's models, fitted on all rows."""

import hashlib
import os
import shlex
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spotcheck.api.run import POLL_SECONDS, Run
from spotcheck.catalog.cost import estimate_seconds
from spotcheck.catalog.keys import learns_unlabelled
from spotcheck.catalog.library import library_versions, version_changes
from spotcheck.catalog.plugins import loaded_plugins
from spotcheck.data.combine import span_of
from spotcheck.data.inputs import model_inputs
from spotcheck.delivery.card import FinalModel, ModelCard, path_digest
from spotcheck.delivery.script import TrainingRows
from spotcheck.errors import Cancelled, SpotcheckError
from spotcheck.execution.job import Failure, WorkerData
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.runtime.cells import BLANK_TO_PANDAS
from spotcheck.serialization import dump
from spotcheck.steps.refit_job import fit_pipeline, unfitted_pipeline
from spotcheck.steps.refit_rows import all_rows, time_column
from spotcheck.store.models import from_bytes, read_model
from spotcheck.store.plans import read_rows
from spotcheck.store.results import read_threshold
from spotcheck.store.runfile import open_file
from spotcheck.store.table import read_dataset
from spotcheck.tasks.registry import TASKS

# Starting workers and carrying the model back takes several seconds.
SECONDS_WORTH_A_WORKER = 1.5


def scored_row(run: Run, board: Leaderboard, name: str | None) -> Row:
    """The winner, the model of that name, or the best of that family."""
    if name is None:
        if board.winner is None:
            raise SpotcheckError(
                "This run has no ranked model" + (" yet." if board.state != "finished" else ".")
            )
        return board.winner
    meant = {entry.name for entry in run.entries([name])}
    row = next(row for row in board.rows if row.name in meant)
    if row.status != "done":
        resume = ["spotcheck", "resume", run.reference, "--models", row.name]
        advice = "Wait for it" if row.reason is None else f"Finish it ({shlex.join(resume)})"
        why = f"{row.status}: {row.reason}" if row.reason else row.status
        raise SpotcheckError(f"{row.name} has no score ({why}). {advice}, or choose another model.")
    return row


class Refit:
    """One model of a run. `unfitted` is ready at once, so that mistakes are refused before the fit."""

    def __init__(self, run: Run, name: str | None = None, threshold: float | None = None) -> None:
        self.run, self.board = run, run.board()
        self.row = scored_row(run, self.board, name)
        self.recipe = run.entries([self.row.name])[0].recipe
        with open_file(run.path) as file:
            self.rows = read_rows(file)
            self.positions = all_rows(file, run.plan, self.rows, self.recipe)
            self.dataset = read_dataset(file)
            kept = read_threshold(file, self.row.name)
        card = replace(self._card(), threshold=kept)
        self.unfitted = FinalModel(card, self._build()).with_threshold(threshold)
        if not hasattr(self.unfitted.pipeline, "predict"):
            raise SpotcheckError(
                f"{self.row.name} groups the rows that it is given, and cannot place new ones. Choose one "
                "that can, such as kmeans or gmm, or save this table's rows with their clusters from its "
                f"details: spotcheck inspect RUN --models {self.row.name} --out FILE."
            )
        plugins = [Path(path).read_bytes() for path in loaded_plugins()]  # an edit may change the model
        self._key = hashlib.sha256(f"{self.recipe.key} {card.versions} {plugins}".encode()).hexdigest()

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.board.state != "finished":
            notes.append(f"The run is {self.board.state}, not finished, so a better model may yet turn up.")
        if changes := version_changes(self.run.versions):
            notes.append(f"{self.row.name} was scored with other libraries than fit it now: {changes}.")
        return notes

    def fit(
        self, tell: Callable[[str], None] | None = None, cancelled: threading.Event | None = None
    ) -> FinalModel:
        """`tell` is called a few times a second with what is going on."""
        tell, cancelled = tell or (lambda doing: None), cancelled or threading.Event()
        doing = f"Fitting {self.row.name} on all {len(self.positions):,} rows"
        tell(doing)
        pipeline = self._stored()
        if pipeline is None and not self._is_quick() and self._can_use_pool():
            self._fit_on_pool(lambda: tell(doing), cancelled)
            pipeline = self._stored()
        if pipeline is None:
            pipeline = self._fit_here()
        if cancelled.is_set():
            raise Cancelled
        return replace(self.unfitted, pipeline=pipeline)

    def training_rows(self) -> TrainingRows:
        plan = self.run.plan
        target = plan.encode(self.rows.target[self.positions])[0]
        return TrainingRows(self.dataset.take(self.positions), target, time_column(plan))

    def _card(self) -> ModelCard:
        plan, schema, task = self.run.plan, self.run.plan.schema, TASKS[self.run.plan.task]
        targets = plan.targets if task.predicts else ()
        classes = plan.encode(self.rows.target[self.positions])[1]
        codes = (
            dict(zip(targets, classes if task.has_several_targets else [classes], strict=False))
            if classes is not None
            else {}
        )
        categories = model_inputs(self.dataset, [item for item in schema.inputs if item.kind == "category"])
        measured = {*schema.needed, *schema.features, *targets} - set(schema.labels)
        retyped = {column.name for column in schema.columns if column.kind == "date" != column.stored}
        spans = {
            name: span_of(self.dataset.frame[name].take(self.positions))
            for name in sorted(measured - retyped)
        }
        return ModelCard(
            model=self.row.name,
            recipe=dump(self.recipe),
            run=self.run.reference,
            data=plan.data_name,
            task=plan.task_called,
            targets=targets,
            schema=plan.schema,
            classes={
                name: tuple(labels[code] for code in codes.get(name, range(len(labels))))
                for name, labels in schema.labels.items()
                if name in targets
            },
            levels={
                str(name): sorted(cells.take(self.positions).dropna().unique())
                for name, cells in categories.items()
            },
            rows=len(self.positions),
            metric=self.board.metric,
            score=self.row.mean,
            versions=library_versions(),
            output="tags" if schema.tags else task.output,
            spans={name: span for name, span in spans.items() if span},
            blank_to_pandas=self._blank_to_pandas(),
            data_files=tuple(map(path_digest, self.dataset.paths)),
            unlabelled=learns_unlabelled(self.recipe),
        )

    def _blank_to_pandas(self) -> dict[str, str]:
        schema, frame = self.run.plan.schema, self.dataset.frame
        names = [item.source for item in schema.inputs if item.kind == "category" and not item.blank]
        names += [source.name for item in schema.replayed for source in item.sources]
        return {
            name: label
            for name in names
            for label in BLANK_TO_PANDAS
            if frame[name].dtype == "category" and label in frame[name].cat.categories
        }

    def _build(self) -> Any:
        try:
            return unfitted_pipeline(self.recipe, self.run.plan, self.rows, self.positions)
        except SpotcheckError as error:
            if not (plugins := self.run.options.plugin):
                raise
            raise SpotcheckError(
                f"{self.row.name} comes from the plugin {plugins[0]}, and a run file never loads code. "
                "If you trust it, name it again with --plugin."
            ) from error

    def _stored(self) -> Any:
        with open_file(self.run.path) as file:
            data = read_model(file, self._key)
        with suppress(Exception):  # whatever is wrong with it, a new fit mends
            return data and from_bytes(data)
        return None

    def _is_quick(self) -> bool:
        """By the estimate and by the clock alike. Where a model is fitted changes nothing in it."""
        plan, rows = self.run.plan, len(self.positions)
        measured = (self.row.fit_seconds or 0) * (rows / plan.train_rows) ** 2
        estimated = estimate_seconds(self.recipe, replace(plan.problem, rows=rows))
        return max(measured, estimated) < SECONDS_WORTH_A_WORKER

    def _can_use_pool(self) -> bool:
        """A runner needs to write in the file, and would mark its scores as made by mixed versions."""
        is_writable = all(
            os.access(path, os.W_OK) for path in (self.run.path, self.run.path.resolve().parent)
        )
        return is_writable and not version_changes(self.run.versions)

    def _fit_on_pool(self, tick: Callable[[], None], cancelled: threading.Event) -> None:
        run, was_stopped = self.run, self.run.board().state == "stopped"
        token, step = run.request("refit", {"model": self.row.name, "key": self._key}), None
        try:
            import skops.io  # noqa: F401  (slow, so done while the workers fit)

            while True:
                board, step = run.board(), run.step(token)
                if step and step.finished:
                    break
                if board.state != "running":
                    raise SpotcheckError(
                        board.failure or f"The run was stopped while {self.row.name} was fitted."
                    )
                if cancelled.wait(POLL_SECONDS):
                    raise Cancelled
                tick()
        finally:
            if not (step and step.finished):
                self._call_off(token)
            if was_stopped:  # its runner would go on with the comparison
                run.stop()
                run.wait()
        if step.result is None:
            raise Cancelled
        if step.result["failure"]:
            raise self._failed(step.result["failure"])

    def _call_off(self, token: str) -> None:
        """Waits, since a step left unfinished would make a finished run look stopped."""
        self.run.cancel(token)
        while self.run.is_live and not ((step := self.run.step(token)) and step.finished):
            time.sleep(POLL_SECONDS)

    def _fit_here(self) -> Any:
        from threadpoolctl import threadpool_limits

        plan = self.run.plan
        table = WorkerData(plan, self.rows, model_inputs(self.dataset, plan.schema.inputs))
        try:
            with threadpool_limits(1), np.errstate(all="ignore"):  # as in a worker
                return fit_pipeline(self.recipe, table, self.positions)
        except Exception as error:
            raise self._failed(Failure.of(error).reason) from error

    def _failed(self, reason: str) -> SpotcheckError:
        return SpotcheckError(f"{self.row.name} could not be fitted on all rows: {reason.rstrip('.')}.")
