"""The reader of a run's file, which builds its leaderboard."""

import threading
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from spotcheck.catalog.recipe import BASELINE
from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options
from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap, Folds
from spotcheck.ranking.expected_score import (
    compute_expected_score,
    expected_without_selection,
    read_expected_score,
    write_expected_score,
)
from spotcheck.ranking.leaderboard import (
    Holdout,
    Interval,
    Leaderboard,
    Note,
    Origin,
    Progress,
    Row,
    State,
    WinnersThreshold,
    WithoutSuspects,
)
from spotcheck.ranking.notes import NO_SIGNAL, holdout_finding, leaderboard_notes
from spotcheck.ranking.rank import find_winner, rank_rows
from spotcheck.ranking.selection_bias import ExpectedScore
from spotcheck.ranking.summary import add_metric_scores, why_not_scored
from spotcheck.ranking.threshold import (
    ThresholdedModel,
    apply_goal,
    as_scored,
    describe_threshold,
    goal_in_force,
    read_goal_for,
    validate_threshold,
)
from spotcheck.ranking.worth import ABLATIONS, Ablation, representations_worth
from spotcheck.resampling.resampling import Rows
from spotcheck.serialization import load
from spotcheck.store import home
from spotcheck.store.lease import read_holder
from spotcheck.store.opening import cache_in, open_file
from spotcheck.store.plans import read_plan, read_rows
from spotcheck.store.results import (
    Entry,
    latest_revision,
    read_entries,
    read_predictions,
    read_test_set_uses,
)
from spotcheck.store.runfile import SUFFIX, RunFile
from spotcheck.store.state import read_state
from spotcheck.store.steps import Step, read_steps
from spotcheck.store.table import read_dataset
from spotcheck.tasks.metric import Metric, Prediction
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import OWN, Goal

BOARD_KEYS = (
    "about",
    "metrics",
    "progress",
    "failure",
    "mixed_versions",
    "holdout_model",
    "without_suspects",
    ABLATIONS,
)


class RunReader:
    """A reader of a run's file, which may still be running.

    It caches the scores, and reads only the changed ones again.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._entries: dict[str, Entry] = {}
        self._revision = 0
        self._ranked: tuple[tuple[int, str, bool], tuple[Row, ...]] | None = None
        self._expected_scores: dict[tuple[int, str], ExpectedScore] = {}  # in case the file is read-only
        self._threshold: tuple[object, WinnersThreshold | None] = (None, None)
        self._baseline_labels: set[str] | None = None  # that the baseline predicts in its folds

    @cached_property
    def plan(self) -> Plan:
        with open_file(self.path) as file:
            plan = read_plan(file)
            for name, greater_is_better in file.get("own_metrics").items():
                TASKS[plan.task].register_cached_metric(name, greater_is_better)
        return plan

    @cached_property
    def rows(self) -> Rows:
        with open_file(self.path) as file:
            return read_rows(file)

    def metric(self, name: str | None) -> Metric:
        """Return the metric with this name, or by default the one that ranks the run."""
        return TASKS[self.plan.task].metric(name or self.plan.metric)

    def dataset(self, columns: Collection[str] | None = None) -> Dataset:
        with open_file(self.path) as file:
            return read_dataset(file, columns)

    def predictions(self, entry: Entry) -> dict[int, Prediction]:
        """Return a model's stored predictions, by split."""
        with open_file(self.path) as file:
            return read_predictions(file, entry.id)

    def goal(self, entry: Entry) -> tuple[Goal, Origin]:
        """Return the goal by which a model's threshold is chosen, and where that goal comes from."""
        with open_file(self.path) as file:
            return goal_in_force(file, self.plan, entry)

    def with_threshold(
        self, entry: Entry, typed: str | None = None, code: int = 1, folds: Folds | None = None
    ) -> ThresholdedModel:
        """Return the stored predictions at the model's threshold, or at one typed for the class `code`."""
        folds = self.predictions(entry) if folds is None else folds
        if typed is None:
            return apply_goal(self.goal(entry)[0] if code == 1 else OWN, folds, self.plan, self.rows)
        model = apply_goal(read_goal_for(entry, typed, self.plan), folds, self.plan, self.rows, code)
        return validate_threshold(model, entry.name, folds, self.rows, code)

    @property
    def options(self) -> Options:
        return load(Options, self._meta("options"))

    @property
    def reference(self) -> str:
        """The shortest way to name this run in a command."""
        return self._reference(self._meta("about")["name"])

    def _reference(self, name: str) -> str:
        is_in_home = (home.runs_folder() / f"{name}{SUFFIX}").resolve() == self.path.resolve()
        return name if is_in_home else str(self.path)

    @property
    def command(self) -> str:
        return self._meta("about")["command"]

    @property
    def versions(self) -> dict[str, str]:
        return self._meta("versions")

    @property
    def seconds_of_comparison(self) -> float | None:
        """The time that the run's first step took, if that is known."""
        return self._meta("seconds_of_comparison")

    @property
    def is_live(self) -> bool:
        with open_file(self.path) as file:
            return read_state(file) == "running"

    @property
    def waiting_for(self) -> str:
        """A sentence on what keeps the runner from saving, if anything does."""
        holder = read_holder(self.path)
        return holder.waiting if holder else ""

    def log(self) -> str:
        with open_file(self.path) as file:
            lines = file.read_log()
        return "\n".join(
            f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(at))}  {line}" for at, line in lines
        )

    def entries(self, names: Iterable[str]) -> list[Entry]:
        """Return the candidates with these names. A family's name means all of its candidates."""
        known = {name: entry for name, entry in self.all_entries().items() if entry.place == "board"}
        chosen: list[Entry] = []
        for name in names:
            family = [entry for entry in known.values() if entry.recipe.family == name]
            if name not in known and not family:
                raise unknown_name("model", name, known, "this run")
            chosen += [known[name]] if name in known else family
        return list(dict.fromkeys(chosen))

    def steps(self) -> list[Step]:
        with open_file(self.path) as file:
            return read_steps(file)

    def step(self, token: str) -> Step | None:
        """Return the step with this token, or None until the runner has seen the request.

        A step that was cut short has no result.
        """
        return next((step for step in self.steps() if step.spec.token == token), None)

    def _meta(self, key: str) -> Any:
        with open_file(self.path) as file:
            return file.get(key)

    def all_entries(self) -> dict[str, Entry]:
        """Return every entry by name, including the trials and probes."""
        with self._lock, open_file(self.path) as file:
            self._refresh(file)
            return dict(self._entries)

    def leaderboard(self, metric_name: str | None = None) -> Leaderboard:
        """Return the current leaderboard, ranked by the named metric or else the run's own."""
        plan, metric = self.plan, self.metric(metric_name)
        task = TASKS[plan.task]
        metric.check_can_rank()

        def read() -> tuple[State, ExpectedScore | None, int, dict[str, Any]]:
            state = read_state(file)  # first, so that a run that has ended is seen with all its results
            self._refresh(file)
            expected, uses = read_expected_score(file, metric.name), read_test_set_uses(file)
            return state, expected, uses, {key: file.get(key) for key in BOARD_KEYS}

        with self._lock, open_file(self.path) as file:
            state, result, n_uses, meta = file.at_once(read)
            result = result or self._expected_scores.get((self._revision, metric.name))
            metrics = tuple(meta["metrics"])
            holdout_model, suspects = meta["holdout_model"], meta["without_suspects"]
            self._ensure_scores(file, metric, metrics)
            entries = list(self._entries.values())
            ablations = [load(Ablation, each) for each in meta[ABLATIONS] or ()]
            worth = tuple(representations_worth(entries, ablations, plan, metric)) if result else ()
            notes = [
                *(Note("worth", each.in_words) for each in worth),
                *leaderboard_notes(entries, plan, metric),
            ]
            if meta["mixed_versions"]:
                text = f"These scores come from different library versions ({meta['mixed_versions']})."
                notes.append(Note("versions", text))
            progress = _progress(meta["progress"], entries, plan, state)
            if state == "running" and (waiting := self.waiting_for):
                notes.insert(0, Note("waiting", waiting))
                progress = replace(progress, stage="waiting to save", seconds_left=None)
            second = task.second_metric(metric.name, plan.imbalanced)
            holdout = holdout_model and self._holdout(holdout_model, metric, n_uses)
            return Leaderboard(
                path=str(self.path),
                name=meta["about"]["name"],
                state=state,
                plan=plan,
                metric=metric.name,
                greater_is_better=metric.greater_is_better,
                metrics=metrics,
                second_metric=second if second in metrics else None,
                rows=self._ranked_rows(metric, state == "running"),
                progress=progress,
                expected=result.expected if result else None,
                threshold=self._winners_threshold(file, metric) if result or state != "running" else None,
                holdout=holdout,
                without_suspects=suspects and self._without_suspects(suspects, metric, result),
                findings=(*plan.findings, *self._findings(file, result or ExpectedScore(), holdout, metric)),
                notes=tuple(notes),
                failure=meta["failure"],
                expected_of_baseline=result.baseline if result else None,
                pooled_score=result.pooled if result else None,
                reference=self._reference(meta["about"]["name"]),
                baseline_label=self._baseline_label(file),
                worth=worth,
            )

    def compute_expected_score(self, metric_name: str | None = None) -> None:
        """Work out the expected score under a metric, from the stored predictions."""
        self.leaderboard(metric_name)
        metric = self.metric(metric_name)
        with self._lock:
            revision, entries = self._revision, list(self._entries.values())
        with open_file(self.path) as file:
            if read_expected_score(file, metric.name) or (revision, metric.name) in self._expected_scores:
                return
            suspects = file.get("without_suspects")
            result = compute_expected_score(file, self.plan, self.rows, entries, metric, suspects)
        self._expected_scores[revision, metric.name] = result

        def write(file: RunFile) -> None:
            if latest_revision(file) == revision:
                write_expected_score(file, metric.name, result)

        cache_in(self.path, write)

    def expected_of(
        self, entry: Entry, board: Leaderboard, metric: Metric, folds: Folds | None = None
    ) -> Interval | None:
        """Return the score to expect of any model, or of `folds`, its predictions at some threshold.

        Whoever picks a model from `board` has seen the same scores, so it has the winner's bias.
        """
        entries, bootstrap = self.all_entries(), Bootstrap(self.plan, self.rows)

        def scored(name: str) -> Folds:
            model = entries[name]
            return as_scored(self.predictions(model), metric, self.plan, self.rows, model.is_baseline)

        winner, expected = board.winner, board.expected if metric.name == board.metric else None
        if winner and expected and folds is None and winner.name == entry.name:
            return expected
        baselines, bias = [scored(row.name) for row in board.ranked if row.baseline], 0.0
        if winner and expected and not entry.is_baseline:
            unpicked = (
                expected_without_selection(scored(winner.name), metric, bootstrap, baselines) or expected
            )
            bias = max(metric.sign * (unpicked.score - expected.score), 0.0)
        return expected_without_selection(folds or scored(entry.name), metric, bootstrap, baselines, bias)

    def _refresh(self, file: RunFile) -> None:
        revision = latest_revision(file)
        if revision != self._revision:
            self._entries |= {entry.name: entry for entry in read_entries(file, self._revision)}
            self._revision = revision

    def _ensure_scores(self, file: RunFile, metric: Metric, cached: tuple[str, ...]) -> None:
        done = (entry for entry in self._entries.values() if entry.status == "done")
        unscored = [entry for entry in done if metric.name not in entry.summary.scores]
        if metric.name in cached or not unscored:
            return
        bootstrap = Bootstrap(self.plan, self.rows)
        if cause := why_not_scored(metric, self.plan, bootstrap.rows):
            raise SpotcheckError(f"This run has no {metric.name}: {cause}.")
        for entry in unscored:
            add_metric_scores(entry, metric, read_predictions(file, entry.id), bootstrap)

    def _ranked_rows(self, metric: Metric, is_live: bool) -> tuple[Row, ...]:
        key = (self._revision, metric.name, is_live)
        if self._ranked is None or self._ranked[0] != key:
            self._ranked = (key, rank_rows(self._entries.values(), metric, self.plan, is_live))
        return self._ranked[1]

    def _findings(
        self, file: RunFile, result: ExpectedScore, holdout: Holdout | None, metric: Metric
    ) -> Iterator[Finding]:
        if result.no_signal:
            yield NO_SIGNAL
        if result.holdout_disagrees and result.expected and holdout and holdout.score is not None:
            winner = find_winner(self._entries.values(), metric, self.plan)
            if winner and winner.name == holdout.model:  # under another metric, it may not be
                test_name = read_dataset(file, ()).test_name
                yield holdout_finding(holdout.score, result.expected, metric, self.plan, test_name)

    def _winners_threshold(self, file: RunFile, metric: Metric) -> WinnersThreshold | None:
        if not TASKS[self.plan.task].takes_threshold:
            return None
        if not (winner := find_winner(self._entries.values(), metric, self.plan)):
            return None
        goal, origin = goal_in_force(file, self.plan, winner)
        if goal == OWN:
            return None
        key = (winner.id, goal, origin)
        if self._threshold[0] != key:
            model = apply_goal(goal, read_predictions(file, winner.id), self.plan, self.rows)
            self._threshold = (key, describe_threshold(model, origin, self.plan, self.rows))
        return self._threshold[1]

    def _baseline_label(self, file: RunFile) -> str | None:
        entry = self._entries.get(BASELINE)
        if not (entry and entry.status == "done" and self.plan.positive is not None):
            return None
        if self._baseline_labels is None:
            folds = read_predictions(file, entry.id).values()
            self._baseline_labels = {self.plan.labels[fold.values[0]] for fold in folds}
        return next(iter(self._baseline_labels)) if len(self._baseline_labels) == 1 else None

    def _holdout(self, model: str, metric: Metric, n_uses: int) -> Holdout:
        score = self._entries[model].summary.holdout.get(metric.name)
        return Holdout(model, score, self.plan.holdout_rows, n_uses)

    def _without_suspects(
        self, stored: dict, metric: Metric, result: ExpectedScore | None
    ) -> WithoutSuspects:
        model, probe = self._entries[stored["model"]], self._entries[stored["probe"]]
        without = probe.summary.mean(metric.name) if probe.status == "done" else None
        scores = model.summary.mean(metric.name), without, result.without_suspects if result else None
        return WithoutSuspects(model.name, tuple(stored["columns"]), *scores)


def _progress(stored: dict | None, entries: list[Entry], plan: Plan, state: State) -> Progress:
    if stored is None:
        total = plan.scheme.count * sum(entry.is_open for entry in entries)
        return Progress(total=total, stage="starting" if state == "running" else "")
    progress = load(Progress, stored)
    return progress if state == "running" else replace(progress, seconds_left=None, stage="", fitting=())
