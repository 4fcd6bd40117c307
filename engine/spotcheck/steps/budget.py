"""The time budget of the presets that end with a blend."""

import math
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
GROWTH_WITH_ROWS = 1.3  # a fit's time grows as the number of rows to this power


class Budget:
    """Decides which fits there is time for, after reserving time to stack, refit and save."""

    def __init__(self, session: Session, blend: RunningBlend, seconds: float) -> None:
        self.session, self.archive, self.blend = session, session.archive, blend
        self.seconds, self.end = seconds, session.deadline
        self.reason = f"the budget of {seconds:g} s ran out"
        self._reserve = TimeReserve(self.archive)

    def after(self, share: float) -> float:
        """Return the Unix time at which this share of the budget is spent."""
        return self.end if self.end == math.inf else self.end + (share - 1) * self.seconds

    @property
    def cv_deadline(self) -> float:
        """The Unix time by which cross-validation must end."""
        return self.end if self.end == math.inf else self.end - self._reserved_seconds([])

    def cv_deadline_with(self, entry: Entry) -> float:
        """Return the deadline of cross-validation if one more model like `entry` joins the stack."""
        return self.end - self._reserved_seconds([self._refit_seconds(entry)])

    def allows(self, entry: Entry) -> bool:
        """Return whether there is time for a candidate's missing folds, and then to refit it."""
        missing = len(self.archive.folds) - len(self.archive.results(entry))
        return not missing or self.end == math.inf or self._has_time(entry, missing)

    def allows_trial(self, like: Entry) -> bool:
        """Return whether there is time to cross-validate and refit a trial that resembles this model."""
        return self._has_time(like, len(self.archive.folds))

    def _has_time(self, entry: Entry, folds: int) -> bool:
        preprocessing = estimate_preprocessing_seconds(entry.recipe, self.archive.plan.problem)
        seconds = (self._fold_seconds(entry) + preprocessing) * max(1, folds / self.session.pool.capacity)
        return time.time() + seconds < self.cv_deadline_with(entry)

    def _fold_seconds(self, entry: Entry) -> float:
        """Return the measured time of one fold, or else an estimate corrected by similar models' times."""
        estimate = self.session.timing.estimate
        measured = [e for e in self.archive.entries.values() if e.summary.folds_done and not e.recipe.members]
        same_family = [other for other in measured if other.recipe.family == entry.recipe.family]
        similar = [entry] if entry in measured else same_family or measured
        elapsed = sum((e.summary.fit_seconds or 0) + (e.summary.predict_seconds or 0) for e in similar)
        return estimate(entry) * elapsed / sum(map(estimate, similar)) if similar else estimate(entry)

    def _refit_seconds(self, entry: Entry) -> float:
        plan = self.archive.plan
        growth = ((plan.rows + plan.holdout_rows) / plan.train_rows) ** GROWTH_WITH_ROWS
        is_calibrated = plan.labels and entry.summary.scores and "log_loss" not in entry.summary.scores
        fits = INNER_FOLDS if is_calibrated else 1
        preprocessing = estimate_preprocessing_seconds(entry.recipe, plan.problem)
        return growth * (fits * self._fold_seconds(entry) + preprocessing)

    def _reserved_seconds(self, more_refits: Iterable[float]) -> float:
        archive, refits = self.archive, [*map(self._refit_seconds, self.blend.weights), *more_refits]
        final = max([sum(refits) / self.session.pool.capacity, *refits]) + self._seconds_to_save()
        final *= 2 if archive.rows.holdout else 1
        done = sum(entry.status == "done" for entry in archive.entries.values())
        stacking = STACKING_SECONDS_PER_CELL * len(archive.y_true) * max(1, len(archive.plan.labels)) * done
        return stacking + final + self._reserve.for_models(done + 1)

    def _seconds_to_save(self) -> float:
        plans = [plan_preprocessing(entry.recipe, self.archive.plan.problem) for entry in self.blend.weights]
        splines = sum(len(plan.numbers) for plan in plans if plan.knots)
        without_splines = SECONDS_TO_STACK_AND_SAVE + SECONDS_TO_SAVE_A_MEMBER * len(plans)
        return without_splines + SECONDS_TO_SAVE_A_SPLINE * splines
