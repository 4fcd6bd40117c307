"""Refitting one of a run's models on all rows."""

import shlex
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.api.leaderboard import named_rows
from spotcheck.api.run import POLL_SECONDS, Run
from spotcheck.catalog.given import unpickled
from spotcheck.catalog.library import version_changes
from spotcheck.catalog.recipe import is_weighted_stack
from spotcheck.data.inputs import model_inputs
from spotcheck.delivery.card import describe_model
from spotcheck.delivery.final_model import FinalModel, ModelSource, ProgressCallback, threshold_option
from spotcheck.delivery.reference import describe_features
from spotcheck.errors import SpotcheckError
from spotcheck.fitting.fit import TrainSet
from spotcheck.fitting.jobs import FitJob, PickledPipeline
from spotcheck.options import DEFAULTS, Options
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.runner.process import RunnerTask, take_runner
from spotcheck.store.models import from_bytes, read_model, storable_bytes, write_model
from spotcheck.store.opening import cache_in, open_file
from spotcheck.store.results import FINAL, Fold, final_recipe
from spotcheck.store.specs import InspectSpec
from spotcheck.tasks.threshold import OWN, check_takes_threshold

MIN_SECONDS_TO_KEEP_A_FOLD = 10  # a quicker fit is not worth its place among the few that a run file caches
MAX_P_VALUE = 0.001
MIN_SHARE_UNCHANGED = 0.95
# With more duplicates among the training rows, a match does not show that a row is one of them.
MAX_DUPLICATE_SHARE = 0.5


def scored_row(run: Run, board: Leaderboard, name: str | None) -> Row:
    """Return the model of this name, the best of this family, or else the winner. It must have a score."""
    if name is None:
        if board.predictor is None:
            yet = "" if board.state == "finished" else " yet"
            raise SpotcheckError(f"This run has no ranked model{yet}.")
        return board.predictor
    [row] = named_rows(board, [name])
    if row.status != "done":
        resume = ["spotcheck", "resume", run.reference, "--add", row.name]
        advice = "Wait for it" if row.reason is None else f"Finish it ({shlex.join(resume)})"
        why = f"{row.status}: {row.reason}" if row.reason else row.status
        raise SpotcheckError(f"{row.name} has no score ({why}). {advice}, or choose another model.")
    return row


class Refit(ModelSource):
    """One of a run's models, to be fitted on all rows.

    `unfitted` is ready at once, so that mistakes are refused before the fit. The timeout, memory and cluster
    of `limits` replace the run's own.
    """

    def __init__(
        self, run: Run, name: str | None = None, threshold: str | None = None, limits: Options = DEFAULTS
    ) -> None:
        self.run, self.board, options = run, run.leaderboard(), run.options
        self._threshold, self._pipelines = threshold, dict[int, tuple[Any, Any]]()
        self.row = scored_row(run, self.board, name)
        [self._entry] = run.entries([self.row.name])
        # A single fit gets one worker, which then has all the memory.
        workers = options.workers if is_weighted_stack(self._entry.recipe) else 1
        self._limits = replace(
            limits,
            workers=workers,
            timeout=limits.timeout or options.timeout,
            memory=limits.memory or options.memory,
        )
        self._recipe = final_recipe(self._entry, run.all_entries())
        rows, self.dataset = run.rows, run.dataset()
        self.train = TrainSet.of(self._recipe, Fold(FINAL), run.plan, rows)
        self._plan = run.plan.for_recipe(self._recipe)
        pipeline = self._build()
        final_entry = replace(self._entry, recipe=self._recipe)
        card = describe_model(final_entry, run.reference, self._plan, self.dataset, self.train)
        card = replace(card, name_to_type=self.board.name_to_type(self.row))
        from spotcheck.runtime.estimators.fitting import makes_inner_splits

        follows_rows = not self.train.folds.is_independent and makes_inner_splits(pipeline)
        card = replace(card, resampling=rows.resampling, has_inner_splits=follows_rows)
        if threshold is not None:
            check_takes_threshold(card.learning_task)
        if threshold is not None or run.goal(self._entry) != (OWN, "default"):
            chosen = run.with_threshold(self._entry, threshold)
            goal = chosen.goal if chosen.threshold else OWN
            card = replace(card, threshold=chosen.threshold, threshold_goal=threshold_option(pipeline, goal))
        self.unfitted = FinalModel(card, pipeline)
        if not hasattr(self.unfitted.pipeline, "predict"):
            raise SpotcheckError(
                f"{self.row.name} groups the rows that it is given, and cannot place new ones. Choose one "
                "that can, such as kmeans or gmm, or save this table's rows with their clusters from its "
                f"details: spotcheck inspect RUN --models {self.row.name} --save-rows FILE."
            )

    @property
    def notes(self) -> list[str]:
        notes = []
        if any(not (step.finished or isinstance(step.spec, InspectSpec)) for step in self.run.steps()):
            notes.append(f"The run is {self.board.state}, not finished, so a better model may yet turn up.")
        if (baseline := self.board.winning_baseline) and not self.row.baseline:
            notes.append(f"No model beat the baseline. To use it, choose the model {baseline.name}.")
        if changes := version_changes(self.run.versions):
            notes.append(
                f"{self.row.name} was scored with library versions that have since changed: {changes}."
            )
        return notes

    def preview(self, with_reference: bool = False) -> FinalModel:
        card = self.unfitted.card
        if with_reference and card.reference is None:  # only on request, since it is slow
            reference = describe_features(self.run, card.schema, self.dataset, self.train)
            reference = card.delivery.complete_reference(reference, self.run, self._entry, self._threshold)
            self.unfitted = replace(self.unfitted, card=replace(card, reference=reference))
        return self.unfitted

    def train_set(self, split: int) -> TrainSet:
        """Return the rows that the fit for a split learns from."""
        return TrainSet.of(self._recipe, Fold(split), self.run.plan, self.run.rows)

    def fit(self, tell: ProgressCallback = lambda stage: None, split: int = FINAL) -> FinalModel:
        """Return the model fitted on all rows, on those outside the test set, or on those of a fold."""
        card, plan = self.unfitted.card, self.run.plan
        if split != FINAL:
            train = self.train_set(split)
            card = replace(card, rows=len(train.split.train), data=plan.data_name, classes=train.labels(plan))
        if split not in self._pipelines:
            rows = (
                f"all {card.rows:,} rows" if split < 0 else f"the {card.rows:,} rows outside fold {split + 1}"
            )
            self._pipelines[split] = self._read_pipeline(split) or (
                self._fit_pipeline(tell, split, rows),
                None,
            )
        return FinalModel(card, *self._pipelines[split])

    def _read_pipeline(self, split: int) -> tuple[Any, Any] | None:
        """Return the pipeline that the run file holds, with its template."""
        with open_file(self.run.path) as file:
            cached = read_model(file, self._entry.id, split)
        with suppress(Exception):  # a cached model that fails to load is fitted again
            if cached:
                return from_bytes(cached), self.unfitted.pipeline
        return None

    def _fit_pipeline(self, tell: ProgressCallback, split: int, rows: str) -> Any:
        stage, recipe = (
            f"Fitting {self.row.title} on {rows}",
            self._recipe if split < 0 else self._entry.recipe,
        )
        is_kept = split < 0 or self.row.seconds > MIN_SECONDS_TO_KEEP_A_FOLD
        runner, job = take_runner(), FitJob((recipe,), Fold(split), PickledPipeline())
        try:
            tell(stage)
            runner.send(RunnerTask(self.run.path, job=job, limits=self._limits))
            if is_kept:
                import skops.io  # noqa: F401  (slow, so done while the worker fits)
            while not runner.has_ended.wait(POLL_SECONDS):
                tell(stage)
        finally:
            runner.close()
        if not isinstance(runner.output, bytes):
            reason = runner.output.reason if runner.output else runner.error or "its runner was killed"
            raise SpotcheckError(f"{self.row.name} could not be fitted on {rows}: {reason.rstrip('.')}.")
        pipeline = unpickled(runner.output)
        if is_kept and (data := storable_bytes(pipeline)):
            cache_in(self.run.path, lambda file: write_model(file, self._entry.id, split, data))
        return pipeline

    def are_test_rows(self, inputs: pd.DataFrame) -> np.ndarray:
        if (first := self.dataset.test_from) is None:
            return np.zeros(len(inputs), bool)
        known, hashes = self._hashes, _row_hashes(inputs)
        matches, by_chance = np.isin(hashes, known[first:]), np.isin(known[:first], known[first:])
        is_same_table = np.array_equal(np.sort(hashes), np.sort(known[first:]))
        return matches & (is_same_table or _is_beyond_chance(matches, by_chance))

    def are_training_rows(self, inputs: pd.DataFrame, y_true: np.ndarray | None) -> np.ndarray:
        known, hashes = self._hashes[self.train.rows], _row_hashes(inputs)
        matches, by_chance = np.isin(hashes, known), pd.Index(known).duplicated(keep=False)
        if y_true is not None and (labelled := matches & ~np.isnan(y_true).any(axis=1)).any():
            y_train = self.run.rows.target[self.train.rows].reshape(len(known), -1).astype(float)
            new_pairs = hashes[labelled] ^ _row_hashes(pd.DataFrame(y_true[labelled]))
            train_pairs = known ^ _row_hashes(pd.DataFrame(y_train))
            if np.isin(new_pairs, train_pairs).mean() < MIN_SHARE_UNCHANGED:
                return np.zeros(len(inputs), bool)  # the same subjects, with new outcomes
        is_same_table = np.array_equal(np.sort(hashes), np.sort(self._hashes))
        is_significant = by_chance.mean() <= MAX_DUPLICATE_SHARE and _is_beyond_chance(matches, by_chance)
        return matches & (is_same_table or is_significant)

    @cached_property
    def _hashes(self) -> np.ndarray:
        return _row_hashes(model_inputs(self.dataset, self._plan.schema.inputs))

    def _build(self) -> Any:
        from spotcheck.catalog.build import build

        try:
            return build(self._recipe, self._plan.problem)
        except SpotcheckError as error:
            if not (plugins := self.run.options.plugin):
                raise
            raise SpotcheckError(
                f"{self.row.name} comes from the plugin {plugins[0]}, and a run file never loads code. "
                "If you trust it, name it again with --plugin."
            ) from error


def _is_beyond_chance(matches: np.ndarray, by_chance: np.ndarray) -> bool:
    """Return whether new rows match known rows significantly more often than chance explains.

    Where features take few values, new rows match too, and about as often as training rows do.
    """
    from scipy.stats import fisher_exact

    counts = [[mask.sum(), (~mask).sum()] for mask in (matches, by_chance)]
    return not by_chance.any() or fisher_exact(counts, "greater").pvalue < MAX_P_VALUE


def _row_hashes(inputs: pd.DataFrame) -> np.ndarray:
    """Hash each row in single precision, since pandas may read a number's last digit differently from us."""
    numbers = inputs.select_dtypes("number").astype("float32").fillna(np.inf)
    others = inputs.drop(columns=numbers.columns).astype("str").fillna("")
    return pd.util.hash_pandas_object(pd.concat([numbers, others], axis=1), index=False).to_numpy()
