"""The limit on the work of the preset `standard`, which is counted in estimated seconds, and not measured."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from spotcheck.catalog.cost import estimate_preprocessing_seconds, estimate_seconds, with_rounds
from spotcheck.catalog.keys import group_of, preprocessing_key, stops_early
from spotcheck.execution.session import Session
from spotcheck.steps.running_blend import RunningBlend
from spotcheck.store.results import Entry


class Allowance:
    """Decides which optional models there is time for, and never reads a clock.

    A fit is charged its estimate for the rounds that it really took. So the limit follows how hard the table
    is to learn, and a seed still gives the same leaderboard on any machine.
    """

    def __init__(
        self, session: Session, blend: RunningBlend, seconds: float | None, main: Sequence[Entry]
    ) -> None:
        """Allow `seconds` for each fold, beyond what the `main` models are expected to take."""
        self.archive, self.timing, self.blend = session.archive, session.timing, blend
        self.problem, self.folds = session.plan.problem, len(session.archive.folds)
        self._prepared = {preprocessing_key(entry.recipe) for entry in main}
        self._charged: dict[Entry, float] = {}  # for one fold
        self._by_group: dict[str, list[Entry]] = defaultdict(list)
        # The fit on all rows counts as one more fold, and a larger one.
        self._refit = session.plan.rows / session.plan.train_rows
        expected = sum(map(self.timing.job_estimate, self.timing.by_job(main)))
        self._left = math.inf if seconds is None else seconds * (self.folds + self._refit)
        self.timing.allowance = self._left
        self._left += expected * (self.folds + self._refit)

    def allows(self, entry: Entry) -> bool:
        """Return whether there is time for a model's folds, and then to refit the blend with it."""
        if self._left == math.inf:
            return True
        members = sum(self._charged.get(member, 0) for member in self.blend.weights)
        needed = self._expected(entry) + self._preprocessing(entry)
        return needed * (self.folds + self._refit) + members * self._refit <= self._left

    def charge(self, entries: Iterable[Entry]) -> None:
        """Subtract the cost of the folds that count for these models, which must have ended."""
        for unit in self.timing.by_job(entries):
            entry = max(unit, key=self.timing.estimate)
            if not (folds := self.folds if entry.status == "done" else entry.raced_to):
                continue
            results = self.archive.results(entry)
            rounds = [results[fold].rounds or 0 for fold in self.archive.folds[:folds]]
            self._charged[entry] = self.timing.estimate(entry)
            if all(rounds) and stops_early(entry.recipe):
                recipe = with_rounds(entry.recipe, sum(rounds) / folds, self.problem)
                extra = estimate_seconds(recipe, self.problem) - estimate_seconds(entry.recipe, self.problem)
                self._charged[entry] += extra
                self._by_group[group_of(entry.recipe)].append(entry)
            self._left -= folds * (self._charged[entry] + self._preprocessing(entry))
            if entry.status == "done":
                self._prepared.add(preprocessing_key(entry.recipe))
        self.timing.allowance = self._left

    def _expected(self, entry: Entry) -> float:
        """Return the seconds of one fold, given how many rounds the earlier models of its group took."""
        similar = self._by_group[group_of(entry.recipe)] if stops_early(entry.recipe) else []
        charged, estimated = (
            sum(map(self._charged.__getitem__, similar)),
            sum(map(self.timing.estimate, similar)),
        )
        return self.timing.estimate(entry) * (charged / estimated if similar else 1)

    def _preprocessing(self, entry: Entry) -> float:
        is_cached = preprocessing_key(entry.recipe) in self._prepared
        return 0 if is_cached else estimate_preprocessing_seconds(entry.recipe, self.problem)
