"""Reads a run file's cache of scores into a Board. It reads again only what has changed."""

import threading
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan
from spotcheck.ranking.expected import Verdict, judge, read_verdict, write_verdict
from spotcheck.ranking.leaderboard import Holdout, Leaderboard, Progress, Row, State, WithoutSuspects
from spotcheck.ranking.notes import NO_SIGNAL, board_notes
from spotcheck.ranking.rank import rank_rows
from spotcheck.ranking.summary import rescore
from spotcheck.serialization import load
from spotcheck.store.lease import read_state
from spotcheck.store.opening import edit_file, open_file
from spotcheck.store.plans import read_plan, read_rows
from spotcheck.store.results import Entry, latest_revision, read_entries, read_looks
from spotcheck.store.runfile import RunFile
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS


class LeaderboardReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._entries: dict[str, Entry] = {}
        self._revision = 0
        self._ranked: tuple[tuple[int, str, bool], tuple[Row, ...]] | None = None
        self._verdicts: dict[tuple[int, str], Verdict] = {}  # kept here too, for a read-only file

    @cached_property
    def plan(self) -> Plan:
        with open_file(self.path) as file:
            plan = read_plan(file)
            for name, greater_is_better in file.get("own_metrics").items():
                TASKS[plan.task].know_of_metric(name, greater_is_better)
        return plan

    def metric(self, name: str | None) -> Metric:
        return TASKS[self.plan.task].metric(name or self.plan.metric)

    def entries(self) -> dict[str, Entry]:
        with self._lock, open_file(self.path) as file, file.transaction(writing=False):
            self._refresh(file)
            return dict(self._entries)

    def board(self, metric_name: str | None = None) -> Leaderboard:
        plan, metric = self.plan, self.metric(metric_name)
        task = TASKS[plan.task]
        with self._lock, open_file(self.path) as file:
            with file.transaction(writing=False):
                self._refresh(file)
                state, metrics = read_state(file), tuple(file.get("metrics"))
                verdict = read_verdict(file, metric.name) or self._verdicts.get((self._revision, metric.name))
                meta = {key: file.get(key) for key in ("about", "progress", "failure", "mixed_versions")}
                holdout_model, looks = file.get("holdout_model"), read_looks(file)
                suspects = file.get("without_suspects")
            self._ensure_scores(file, metric, metrics)
            entries = list(self._entries.values())
            notes = list(board_notes(entries, plan, metric))
            if meta["mixed_versions"]:
                notes.append(f"These scores come from different library versions ({meta['mixed_versions']}).")
            second = task.second_metric(metric.name, plan.imbalanced)
            return Leaderboard(
                path=str(self.path),
                name=meta["about"]["name"],
                state=state,
                plan=plan,
                metric=metric.name,
                greater_is_better=metric.greater_is_better,
                metrics=metrics,
                second_metric=second if second in metrics else None,
                rows=self._rows(metric, state == "running"),
                progress=_progress(meta["progress"], entries, plan, state),
                expected=verdict.expected if verdict else None,
                holdout=holdout_model and self._holdout(holdout_model, metric, looks),
                without_suspects=suspects and self._without_suspects(suspects, metric),
                findings=plan.findings + ((NO_SIGNAL,) if verdict and verdict.no_signal else ()),
                notes=tuple(notes),
                failure=meta["failure"],
            )

    def judge(self, metric_name: str | None = None) -> None:
        self.board(metric_name)
        metric = self.metric(metric_name)
        with self._lock:
            revision, entries = self._revision, list(self._entries.values())
        with open_file(self.path) as file:
            if read_verdict(file, metric.name) or (revision, metric.name) in self._verdicts:
                return
            verdict = judge(file, self.plan, read_rows(file), entries, metric)
        self._verdicts[revision, metric.name] = verdict
        try:
            with edit_file(self.path) as file:
                if latest_revision(file) == revision:
                    write_verdict(file, metric.name, verdict)
        except SpotcheckError:
            pass  # someone else's file, or a full disk: it is only a cache

    def _refresh(self, file: RunFile) -> None:
        revision = latest_revision(file)
        if revision != self._revision:
            self._entries |= {entry.name: entry for entry in read_entries(file, self._revision)}
            self._revision = revision

    def _ensure_scores(self, file: RunFile, metric: Metric, cached: tuple[str, ...]) -> None:
        if metric.name not in cached:
            summaries = [(entry, entry.summary) for entry in self._entries.values() if entry.status == "done"]
            if lacking := [entry for entry, summary in summaries if metric.name not in summary.scores]:
                rescore(file, self.plan, read_rows(file), lacking, metric)

    def _rows(self, metric: Metric, is_live: bool) -> tuple[Row, ...]:
        key = (self._revision, metric.name, is_live)
        if self._ranked is None or self._ranked[0] != key:
            self._ranked = (key, rank_rows(self._entries.values(), metric, self.plan, is_live))
        return self._ranked[1]

    def _holdout(self, model: str, metric: Metric, looks: int) -> Holdout:
        return Holdout(
            model, self._entries[model].summary.holdout.get(metric.name), self.plan.holdout_rows, looks
        )

    def _without_suspects(self, stored: dict, metric: Metric) -> WithoutSuspects:
        model, probe = self._entries[stored["model"]], self._entries[stored["probe"]]
        without = probe.summary.mean(metric.name) if probe.status == "done" else None
        return WithoutSuspects(model.name, tuple(stored["columns"]), model.summary.mean(metric.name), without)


def _progress(stored: dict | None, entries: list[Entry], plan: Plan, state: State) -> Progress:
    if stored is None:
        total = plan.scheme.count * sum(entry.is_open for entry in entries)
        return Progress(total=total, stage="starting" if state == "running" else "")
    progress = load(Progress, stored)
    return progress if state == "running" else replace(progress, seconds_left=None, stage="", fitting=())
