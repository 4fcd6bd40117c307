"""The step that tunes hyperparameters. Trials are hidden, but the expected score counts them."""

import math
import time

import numpy as np

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import Params
from spotcheck.catalog.names import name_for
from spotcheck.catalog.portfolio import numbered_models
from spotcheck.catalog.recipe import Candidate, Search
from spotcheck.catalog.space import GRID, is_view_argument, with_params
from spotcheck.catalog.titles import title_of
from spotcheck.execution.session import Session, StepCancelled
from spotcheck.execution.timing import TimeReserve
from spotcheck.ranking.rank import sort_by_score
from spotcheck.steps.nested import score_nested
from spotcheck.steps.proposals import batches
from spotcheck.steps.race import folds_to_judge
from spotcheck.store.results import Entry
from spotcheck.store.specs import NestedResult, NewModels, SearchResult, TrialParams, TuneSpec

BATCH_UNDER_A_BUDGET = 8
MAX_NAME_LENGTH = 20  # one that spells out many parameters would crowd the leaderboard and the summary
MAX_SHARE_RESERVED = 0.5
TRIALS_FOR_ONE_KEPT = 3


class Tuning:
    """One search on the run's own folds. When resumed, it replays its choices from the stored scores."""

    def __init__(self, session: Session, search: Search, has_budget: bool) -> None:
        self.session, self.archive, self.search = session, session.archive, search
        self.trials: dict[str, tuple[Params, Entry]] = {}
        self.is_complete = False
        is_raced = search.method != GRID and not session.options.no_race
        self._first_folds = self.archive.folds[: folds_to_judge(session.plan) * is_raced]
        self._first_scores: dict[Entry, float] = {}  # signed, on those folds
        batch_size = BATCH_UNDER_A_BUDGET if has_budget else None
        self._batches = batches(search, self.archive.plan.seed, self._signed_score, batch_size)

    @property
    def best(self) -> Entry | None:
        """The best trial so far. Of equal scores, it is the one tried first."""
        entries = [entry for _, entry in self.trials.values()]
        return max(entries, key=self._rank_key) if sort_by_score(entries, self.archive.metric) else None

    def count_ended(self) -> int:
        return sum(not entry.is_open for _, entry in self.trials.values())

    def advance(self) -> None:
        """Score one more batch, or set `is_complete`."""
        settings = next(self._batches, [])
        self.is_complete = not settings
        entries = [self._add_trial(setting) for setting in settings]
        self.session.stage = f"tuning {title_of(self.search.base)}"
        if self._first_folds:
            self._eliminate_after_first_folds(entries)
        self.session.cv.run(self.session.cv.work(entries))
        self.session.save()

    def _eliminate_after_first_folds(self, entries: list[Entry]) -> None:
        """Keep the trials that are among the best so far on the first folds, as successive halving does."""
        archive, cv, count = self.archive, self.session.cv, len(self._first_folds)
        with archive.deferring(set(entries)):
            cv.run(cv.work(entries, self._first_folds), cv.tentative(entries))
        for entry in entries:
            if (scores := archive.scores(entry, self._first_folds)) and None not in scores:
                self._first_scores[entry] = archive.metric.sign * float(np.mean(np.array(scores)))
        ranked = sorted(self._first_scores, key=lambda entry: (-self._first_scores[entry], entry.id))
        for entry in ranked[math.ceil(len(ranked) / TRIALS_FOR_ONE_KEPT) :]:
            if entry in entries and entry.is_open:
                archive.eliminate(entry, count, "it is behind the best trials")
        self.session.scheduler.cancel()

    def promote(self) -> None:
        """Put the best trial on the leaderboard."""
        self.session.save()
        if best := self.best:
            best.place = "trial"  # so that one already on the board is marked too
            self.archive.add(Candidate(best.name, best.recipe), self.session.step, "board", "tuned")

    def result(self, nested: NestedResult | None = None) -> SearchResult:
        trials = tuple(TrialParams(entry.name, setting) for setting, entry in self.trials.values())
        best = self.best.name if self.best else None
        return SearchResult(self.search.model, self.search.method, self.is_complete, best, trials, nested)

    def _add_trial(self, setting: Params) -> Entry:
        recipe = with_params(self.search.base, setting)
        model = self.search.model
        names_a_view = "@" in model or any(numbered in model for numbered in numbered_models())
        name = name_for(recipe, with_view=names_a_view or any(map(is_view_argument, setting)))
        if len(name) > MAX_NAME_LENGTH:
            name = f"{FAMILIES[recipe.family].given_name or recipe.family}-trial-{len(self.trials) + 1}"
        entry = self.archive.add(Candidate(name, recipe), self.session.step, "trial")
        if entry.step != self.session.step or entry.cause == "budget":
            self.archive.reopen(entry, self.session.step)
        self.trials[repr(setting)] = (setting, entry)
        return entry

    def _signed_score(self, setting: Params) -> float | None:
        """Return the score that guides the search, which every trial must have on the same folds."""
        entry = self.trials[repr(setting)][1]
        score = self._first_scores.get(entry, -math.inf) if self._first_folds else self._rank_key(entry)
        return score if math.isfinite(score) else None

    def _rank_key(self, entry: Entry) -> float:
        metric = self.archive.metric
        mean = entry.summary.mean(metric.name) if entry.status == "done" else None
        return -math.inf if mean is None else float(f"{metric.sign * mean:.12g}")


def tune(spec: TuneSpec, session: Session) -> NewModels:
    """Run the searches in turn, each with an equal share of the time that is left."""
    reserve = TimeReserve(session.archive)
    tunings = [Tuning(session, search, bool(spec.budget)) for search in spec.searches]
    nested: list[NestedResult | None] = [None] * len(tunings)
    end, max_reserved = session.deadline, MAX_SHARE_RESERVED * (spec.budget or 0)

    def deadline() -> float:
        return end - min(reserve.seconds, max_reserved) if max_reserved else end

    try:
        for number, tuning in enumerate(tunings):
            began, searches_left = time.time(), len(tunings) - number
            with session.until(end):
                with session.counting(tuning.count_ended, tuning.search.trials, "trials"):
                    while not tuning.is_complete:
                        session.deadline = began + (deadline() - began) / searches_left
                        tuning.advance()
                if spec.nested and tuning.best:
                    nested[number] = score_nested(session, tuning.search, tuning.best, spec.nested)
            session.end_unfinished()
    except StepCancelled:
        session.end_unfinished("user", "you cancelled it")
    for tuning in tunings:
        tuning.promote()
    return NewModels(tuple(map(Tuning.result, tunings, nested)))
