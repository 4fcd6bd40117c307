"""The runner's record of every candidate, saved to the run file in batches."""

import itertools
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from spotcheck.catalog.recipe import Candidate, Recipe
from spotcheck.catalog.titles import title_of
from spotcheck.fitting.jobs import Scored
from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap
from spotcheck.ranking.expected_score import forget_expected_scores
from spotcheck.ranking.rank import find_winner, sort_by_score, unbeaten_baseline
from spotcheck.ranking.summary import add_bootstrap_scores, add_metric_scores, applicable_metrics, summarize
from spotcheck.resampling.resampling import Rows
from spotcheck.store import results as stored
from spotcheck.store.models import write_model
from spotcheck.store.results import Entry, Fold, FoldResult, Place, Status
from spotcheck.store.specs import CompareSpec, StepSpec
from spotcheck.store.steps import add_step
from spotcheck.store.writer import Writer
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import COST


class ResultStore:
    """The candidates of a run and their results by fold. Changes stay in memory until `write`."""

    def __init__(self, file: Writer, plan: Plan, rows: Rows) -> None:
        self.file, self.plan, self.rows = file, plan, rows
        self.metric = TASKS[plan.task].metric(plan.metric)
        self.y_true = rows.target[rows.tested]
        self.metrics = applicable_metrics(plan, rows)
        self.folds = [Fold(split) for split in range(plan.scheme.count)]
        self.entries = {entry.name: entry for entry in stored.read_entries(file)}
        self._by_recipe = {entry.recipe.key: entry for entry in self.entries.values()}
        self._results = stored.read_folds(file)
        self._changed: set[Entry] = set()
        self._deferred: list[set[Entry]] = []
        self._unsaved: list[tuple[int, Fold, Scored]] = []
        self._log_lines: list[tuple[float, str]] = []
        self._ranking_changed = False

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self.plan, self.rows)

    @property
    def has_changes(self) -> bool:
        return bool(self._changed or self._log_lines)

    @property
    def winner(self) -> Entry | None:
        """The best model that is not a baseline, as of the last save."""
        return find_winner(self.entries.values(), self.metric, self.plan)

    def of_step(self, step: int) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.step == step]

    def results(self, entry: Entry) -> dict[Fold, FoldResult]:
        return self._results.setdefault(entry.id, {})

    def scores(self, entry: Entry, folds: Iterable[Fold]) -> list[float | None] | None:
        """Return the scores of these folds under the run's metric, or None if any is missing."""
        results = self.results(entry)
        try:
            return [results[fold].scores[self.metric.name] for fold in folds]
        except KeyError:
            return None

    def metric_names(self, fold: Fold) -> tuple[str, ...]:
        """Return the names of the metrics that are worth computing on this fold alone."""
        main_only = fold.size or (self.plan.scheme.pooled and fold.split != stored.HOLDOUT)
        return (self.metric.name,) if main_only else tuple(metric.name for metric in self.metrics)

    def add_step(self, spec: StepSpec) -> None:
        """Store a step and add its candidates, retrying any that ended early. Call inside a transaction."""
        step = add_step(self.file, spec)
        for candidate in spec.candidates if isinstance(spec, CompareSpec) else ():
            entry = self.add(candidate, step, "probe" if candidate.is_optional else "board")
            if not entry.is_open and not candidate.skipped:
                self.reopen(entry, step)

    def add(self, candidate: Candidate, step: int, place: Place = "board", origin: str = "") -> Entry:
        """Add a candidate and return its entry, or return the entry that already has its recipe."""
        entry = self._by_recipe.get(candidate.recipe.key)
        if entry is None:
            name = self._unique_name(candidate)
            entry = Entry(len(self.entries) + 1, name, candidate.recipe, step, place, origin)
            self.entries[entry.name] = self._by_recipe[candidate.recipe.key] = entry
            self._changed.add(entry)
            if candidate.skipped:
                self.end(entry, "skipped", "cost", candidate.skipped)
        elif place == "board":
            self.show(entry, origin)
        return entry

    def entry_for(self, recipe: Recipe) -> Entry:
        return self._by_recipe[recipe.key]

    def show(self, entry: Entry, origin: str = "") -> None:
        """Put a hidden candidate on the leaderboard."""
        if entry.place != "board":
            entry.place, entry.origin, self._ranking_changed = "board", origin or entry.origin, True
            self._changed.add(entry)

    def hide(self, entry: Entry, place: Place = "probe") -> None:
        entry.place, self._ranking_changed = place, True
        self._changed.add(entry)

    def _unique_name(self, candidate: Candidate) -> str:
        name, view = candidate.name, candidate.recipe.view
        has_other_view = name in self.entries and self.entries[name].recipe.view != view
        with_view = [f"{name}@{view}"] if has_other_view else []
        names = itertools.chain([name], with_view, (f"{name}~{number}" for number in itertools.count(2)))
        return next(option for option in names if option not in self.entries)

    def let_win_ties(self, entry: Entry) -> None:
        entry.wins_ties, self._ranking_changed = True, True
        self._changed.add(entry)

    def begin(self, entry: Entry) -> None:
        if entry.status == "waiting":
            entry.status = "running"
            self._changed.add(entry)

    def record(self, entry: Entry, fold: Fold, scored: Scored) -> None:
        self.results(entry)[fold] = scored.result
        self._unsaved.append((entry.id, fold, scored))
        self._changed.add(entry)
        self.finish_if_complete(entry)

    @contextmanager
    def deferring(self, entries: set[Entry]) -> Iterator[None]:
        """Keep these candidates unfinished even if all their folds arrive, since they may yet be dropped."""
        self._deferred.append(entries)
        try:
            yield
        finally:
            self._deferred.pop()

    def finish_if_complete(self, entry: Entry) -> None:
        """Mark a candidate as done if it has every fold."""
        results = self.results(entry)
        is_deferred = any(entry in entries for entries in self._deferred)
        if not entry.is_open or is_deferred or len(results) < len(self.folds):
            return
        if all(fold in results for fold in self.folds):
            entry.status = "done"
            self._changed.add(entry)
            self._ranking_changed |= entry.place != "probe"

    def end(self, entry: Entry, status: Status, cause: str, reason: str, error: str | None = None) -> None:
        """End a candidate early, with the reason. One that has ended already is left as it is."""
        if entry.is_open:
            entry.status, entry.cause, entry.reason, entry.error = status, cause, reason, error
            self._changed.add(entry)
            self.log(f"{entry.name} {status}: {reason}")

    def eliminate(self, entry: Entry, folds: int, reason: str) -> None:
        """End a candidate on the evidence of its first `folds`. Any that were fitted ahead do not count."""
        entry.raced_to = folds
        self.end(entry, "dropped", "race", f"after fold {folds}: {reason}")

    def reopen(self, entry: Entry, step: int) -> None:
        """Queue an unfinished candidate again, as part of `step`."""
        if entry.status != "done":
            entry.status, entry.step, entry.cause, entry.reason, entry.error = "waiting", step, "", None, None
            self._changed.add(entry)
            self.finish_if_complete(entry)

    def log(self, line: str) -> None:
        self._log_lines.append((time.time(), line))

    def write(self) -> None:
        """Write the unsaved results, entries and log lines to the run file. Call inside a transaction."""
        for candidate, fold, scored in self._unsaved:
            stored.write_fold(self.file, candidate, fold, scored.result, scored.prediction)
            if scored.model:
                write_model(self.file, candidate, fold.split, scored.model)
        for entry in self._changed:
            self._update_summary(entry)
        stored.write_entries(self.file, list(self._changed))
        for when, line in self._log_lines:
            self.file.log(line, when)
        if self._ranking_changed:
            forget_expected_scores(self.file)
            shown = sort_by_score((e for e in self.entries.values() if e.place == "board"), self.metric)
            if winner := unbeaten_baseline(shown, self.metric) or self.winner:
                title, score = title_of(winner.recipe), winner.summary.mean(self.metric.name)
                self.file.set("winner", {"name": winner.name, "title": title, "score": score})
        self._changed, self._unsaved, self._log_lines, self._ranking_changed = set(), [], [], False

    def _update_summary(self, entry: Entry) -> None:
        results = self.results(entry)
        if entry.cause == "race" and entry.raced_to:
            results = {fold: results[fold] for fold in self.folds[: entry.raced_to]}
        elif entry.cause == "unhelpful":  # any folds were fitted ahead, as idle workers allowed
            results = {}
        entry.summary = summarize(results, self.plan, entry.summary)
        if entry.status == "done" and not self.plan.scheme.has_scorable_folds and not entry.summary.draws:
            folds = stored.read_predictions(self.file, entry.id)
            add_bootstrap_scores(entry.summary, self.metrics, folds, self._bootstrap)
        if entry.status == "done" and self.plan.costs:  # only now can each fold take the others' threshold
            add_metric_scores(entry, COST, stored.read_predictions(self.file, entry.id), self._bootstrap)
