"""What the budget of `best` still has room for, once time is set aside for the work that ends the step."""

import time
from collections.abc import Iterable

from spotcheck.catalog.cost import estimate_preprocessing_seconds
from spotcheck.catalog.preprocessing import plan_preprocessing
from spotcheck.execution.session import Session
from spotcheck.execution.timing import TimeReserve
from spotcheck.runtime.inner_folds import INNER_FOLDS
from spotcheck.steps.running_blend import RunningBlend
from spotcheck.store.results import Entry

SECONDS_TO_STACK_AND_SAVE = 1.5
SECONDS_TO_SAVE_A_MEMBER, SECONDS_TO_SAVE_A_SPLINE = 0.1, 0.004
STACKING_SECONDS_PER_CELL = 1e-7
GROWTH_WITH_ROWS = 1.3  # the exponent of a fit's time


class Budget:
    def __init__(self, session: Session, blend: RunningBlend, seconds: float) -> None:
        self.session, self.archive, self.blend = session, session.archive, blend
        self.seconds, self.end = seconds, session.deadline
        self.reason = f"the budget of {seconds:g} s ran out"
        self._reserve = TimeReserve(self.archive)

    @property
    def last_fit(self) -> float:
        """The Unix time by which cross-validation must end."""
        return self.end - self._seconds_to_end([])

    def last_fit_beside(self, entry: Entry) -> float:
        """The same, should one more model like this join the stack."""
        return self.end - self._seconds_to_end([self._refit_seconds(entry)])

    def allows(self, unit: list[Entry]) -> bool:
        """Whether there is time for the folds that these candidates lack, and then for refitting one."""
        lacking = len(self.archive.folds) - min(len(self.archive.results(entry)) for entry in unit)
        return not lacking or self._has_time(unit[0], lacking)

    def allows_trial(self, like: Entry) -> bool:
        return self._has_time(like, len(self.archive.folds))

    def _has_time(self, entry: Entry, folds: int) -> bool:
        one_fold = self._fold_seconds(entry) + estimate_preprocessing_seconds(
            entry.recipe, self.archive.plan.problem
        )
        seconds = one_fold * max(1, folds / self.session.scheduler.pool.capacity)
        return time.time() + seconds < self.last_fit_beside(entry)

    def _fold_seconds(self, entry: Entry) -> float:
        """As measured, or else as estimated and corrected by the models most like it that have been."""
        estimate = self.session.timing.estimate
        measured = [e for e in self.archive.entries.values() if e.summary.folds_done and not e.recipe.members]
        own_family = [other for other in measured if other.recipe.family == entry.recipe.family]
        alike = [entry] if entry in measured else own_family or measured
        taken = sum((e.summary.fit_seconds or 0) + (e.summary.predict_seconds or 0) for e in alike)
        return estimate(entry) * taken / sum(map(estimate, alike)) if alike else estimate(entry)

    def _refit_seconds(self, entry: Entry) -> float:
        plan = self.archive.plan
        growth = ((plan.rows + plan.holdout_rows) / plan.train_rows) ** GROWTH_WITH_ROWS
        is_calibrated = plan.labels and entry.summary.scores and "log_loss" not in entry.summary.scores
        fits = INNER_FOLDS if is_calibrated else 1
        preprocessing = estimate_preprocessing_seconds(entry.recipe, plan.problem)
        return growth * (fits * self._fold_seconds(entry) + preprocessing)

    def _seconds_to_end(self, more_refits: Iterable[float]) -> float:
        archive, refits = self.archive, [*map(self._refit_seconds, self.blend.weights), *more_refits]
        final = max([sum(refits) / self.session.scheduler.pool.capacity, *refits]) + self._seconds_to_save()
        final *= 2 if archive.rows.holdout else 1
        done = sum(entry.status == "done" for entry in archive.entries.values())
        stacking = STACKING_SECONDS_PER_CELL * len(archive.y_true) * max(1, len(archive.plan.labels)) * done
        return stacking + final + self._reserve.for_models(done + 1)

    def _seconds_to_save(self) -> float:
        plans = [plan_preprocessing(entry.recipe, self.archive.plan.problem) for entry in self.blend.weights]
        splines = sum(len(plan.numbers) for plan in plans if plan.knots)
        return (
            SECONDS_TO_STACK_AND_SAVE
            + SECONDS_TO_SAVE_A_MEMBER * len(plans)
            + SECONDS_TO_SAVE_A_SPLINE * splines
        )
