"""Cross-validation in the portfolio's order, in which each model must earn its folds by helping the blend."""

import math
from collections.abc import Iterator, Sequence

from spotcheck.execution.cross_validation import Work
from spotcheck.execution.session import Session
from spotcheck.steps.ablation import ablate
from spotcheck.steps.allowance import Allowance
from spotcheck.steps.budget import Budget
from spotcheck.steps.compare import cross_validate
from spotcheck.steps.race import folds_to_judge
from spotcheck.steps.running_blend import RunningBlend
from spotcheck.store.results import Entry
from spotcheck.store.specs import BestSpec

# The weight at which a new model is tried in the blend, and the least share of the loss that it must save.
TEST_OF_STANDARD, TEST_OF_BEST = (0.2, 1e-4), (0.1, 0.0)
BUDGETS_OF_WORK = 1.5  # in estimated seconds; with no more, `best` gives every model all its folds
MODELS_BEFORE_ABLATION = 8  # later, the budget may be spent
SHARE_FOR_MAIN_MODELS = 0.8  # of a budget, so that they can still be blended


class PortfolioSearch:
    """Cross-validates a step's main models, and then the others in turn, as far as its limits allow.

    Idle workers run ahead, but only earlier models decide whether a later one is kept.
    """

    def __init__(self, spec: BestSpec, session: Session, blend: RunningBlend, budget: Budget) -> None:
        self.spec, self.session, self.blend, self.budget = spec, session, blend, budget
        self.archive = archive = session.archive
        chosen = {archive.entry_for(each.recipe): each for each in spec.candidates if not each.skipped}
        if spec.allowance is None:  # the cheapest model comes first, since it is finished whatever the budget
            self.main, models = [], [entry for entry in chosen if not entry.is_baseline]
            first = [*(e for e in chosen if e.is_baseline), *sorted(models, key=session.timing.estimate)[:1]]
            others = list(dict.fromkeys([*first, *models]))
        else:
            self.main = [entry for entry, candidate in chosen.items() if not candidate.is_optional]
            others = [entry for entry, candidate in chosen.items() if candidate.is_optional]
        self.others, self.undecided = others, set(others)
        self.allowance = Allowance(session, blend, spec.allowance, self.main)
        self.test = TEST_OF_BEST if spec.allowance is None else TEST_OF_STANDARD
        work = len(archive.folds) * sum(map(session.timing.estimate, others))
        is_short_of_time = spec.allowance is not None or work > BUDGETS_OF_WORK * budget.seconds
        self.first_folds = archive.folds[: folds_to_judge(archive.plan) * (spec.race and is_short_of_time)]

    def run(self) -> None:
        session, archive, budget = self.session, self.archive, self.budget
        session.stage = "comparing"
        ablates_after = MODELS_BEFORE_ABLATION if self.spec.allowance is None else None
        with archive.deferring(self.undecided):
            if self.main:
                self._fit_main_models()
            with session.until(math.inf):
                for position, entry in enumerate(self.others, 1):
                    self._decide(entry, self.others[position:])
                    if position == ablates_after:
                        ablate(session)
        session.end_unfinished(reason=budget.reason)
        if ablates_after is None or len(self.others) < ablates_after:
            with session.until(budget.cv_deadline):
                ablate(session)
            session.end_unfinished(reason=budget.reason)
        session.save()

    def _fit_main_models(self) -> None:
        session, budget = self.session, self.budget
        with session.until(budget.after(SHARE_FOR_MAIN_MODELS)):
            cross_validate(self.spec, session, self.main, lambda: self._ahead(self.others))
        for entry in self.main:
            self.archive.end(entry, "skipped", "budget", budget.reason)
        session.save()
        self.blend.add(self.main)
        self.allowance.charge(self.main)

    def _decide(self, entry: Entry, later: Sequence[Entry]) -> None:
        archive = self.archive
        if self._is_unhelpful(entry):
            archive.end(entry, "dropped", "unhelpful", "models like it add nothing to the blend")
        elif entry.place != "board" and not self.allowance.allows(entry):  # the user may have named it since
            archive.end(entry, "skipped", "cost", "the preset has no time left for it")
        elif entry.is_open and (self.main or archive.winner) and not self.budget.allows(entry):
            archive.end(entry, "skipped", "budget", self.budget.reason)
        else:
            self.session.deadline = self.budget.cv_deadline if archive.winner else math.inf
            self._try(entry, later)
        self.session.scheduler.cancel()

    def _try(self, entry: Entry, later: Sequence[Entry]) -> None:
        session, archive = self.session, self.archive
        archive.show(entry)
        if self.first_folds and self.blend.weights:
            session.cv.run(session.cv.work([entry], self.first_folds), self._ahead([entry, *later]))
            session.save()
            if not self.blend.is_helped_by(entry, len(self.first_folds), *self.test) and entry.is_open:
                archive.eliminate(entry, len(self.first_folds), "it adds nothing to the blend")
        self.undecided.discard(entry)
        session.cv.run(session.cv.work([entry]), self._ahead(later))
        if entry.cause == "error" and self.main:  # nobody asked for it, and the log has the reason
            archive.hide(entry)
        session.save()
        self.blend.add([entry])
        self.allowance.charge([entry])

    def _is_unhelpful(self, entry: Entry) -> bool:
        return self.spec.race and self.blend.is_unhelpful(entry)

    def _ahead(self, entries: Sequence[Entry]) -> Iterator[Work]:
        """Yield work for idle workers: the first folds of the next models, and then their other folds."""
        likely: list[Entry] = []
        for entry in entries:
            if len(likely) == self.session.pool.capacity:
                break
            is_wanted = entry.is_open and not self._is_unhelpful(entry)
            if is_wanted and self.allowance.allows(entry) and self.budget.allows(entry):
                likely.append(entry)
                yield from self.session.cv.tentative([entry], self.first_folds)
        for entry in likely:
            yield from self.session.cv.tentative([entry])
