"""The step that searches settings. Trials are off the board, but the expected score counts them."""

import math
import time
from typing import Any

from spotcheck.catalog.family import Params
from spotcheck.catalog.names import name_for
from spotcheck.catalog.recipe import Candidate
from spotcheck.catalog.space import Search, is_of_view
from spotcheck.execution.fitter import Fitter
from spotcheck.execution.session import StepCancelled
from spotcheck.ranking.rank import best_first
from spotcheck.serialization import load
from spotcheck.steps.nested import Nesting, score_nested
from spotcheck.steps.proposals import batches
from spotcheck.steps.reserve import TimeReserve, end_unfinished, until
from spotcheck.store.agenda import Step
from spotcheck.store.results import Entry

BATCH_UNDER_A_BUDGET = 8
MAX_NAME_LENGTH = 20  # one that spells out many parameters would crowd the board and the verdict
MAX_SHARE_RESERVED = 0.5


class Tuning:
    """One search on the run's own folds. After a stop it retraces itself from the stored scores."""

    def __init__(self, fitter: Fitter, step: Step, search: Search) -> None:
        self.fitter, self.ledger, self.step, self.search = fitter, fitter.ledger, step, search
        self.trials: dict[str, tuple[Params, Entry]] = {}
        self.is_complete = False
        largest = BATCH_UNDER_A_BUDGET if step.spec.get("budget") else None
        self._batches = batches(search, self.ledger.plan.seed, self._signed_score, largest)

    @property
    def best(self) -> Entry | None:
        """Of equal scores, the one tried first."""
        entries = [entry for _, entry in self.trials.values()]
        return max(entries, key=self._rank_key) if best_first(entries, self.ledger.metric) else None

    def advance(self) -> bool:
        """Score one more batch; False when none is left."""
        settings = next(self._batches, [])
        self.is_complete = not settings
        entries = [self._admit(setting) for setting in settings]
        self.fitter.session.stage = f"tuning {self.search.base.family}"
        self.fitter.fit(self.fitter.work(entries))
        self.fitter.session.save()
        return not self.is_complete

    def promote(self) -> None:
        self.fitter.session.save()
        if best := self.best:
            best.place = "trial"  # so that one already on the board is marked too
            self.ledger.admit(Candidate(best.name, best.recipe), self.step.id, "board", "tuned")

    def result(self) -> dict[str, Any]:
        best = self.best
        return {
            "model": self.search.model,
            "search": self.search.method,
            "complete": self.is_complete,
            "best": best and best.name,
            "trials": [{"name": entry.name, "params": setting} for setting, entry in self.trials.values()],
        }

    def _admit(self, setting: Params) -> Entry:
        recipe = self.search.recipe(setting)
        name = name_for(recipe, with_view="@" in self.search.model or any(map(is_of_view, setting)))
        if len(name) > MAX_NAME_LENGTH:
            name = f"{recipe.family}-trial-{len(self.trials) + 1}"
        entry = self.ledger.admit(Candidate(name, recipe), self.step.id, "trial")
        if entry.step != self.step.id or entry.cause == "budget":
            self.ledger.reopen(entry, self.step.id)
        self.trials[repr(setting)] = (setting, entry)
        return entry

    def _signed_score(self, setting: Params) -> float | None:
        score = self._rank_key(self.trials[repr(setting)][1])
        return score if math.isfinite(score) else None

    def _rank_key(self, entry: Entry) -> float:
        metric = self.ledger.metric
        mean = entry.summary.mean(metric.name) if entry.status == "done" else None
        return -math.inf if mean is None else float(f"{metric.sign * mean:.12g}")


def tune(fitter: Fitter, step: Step) -> dict[str, Any]:
    session, reserve = fitter.session, TimeReserve(fitter.ledger)
    tunings = [Tuning(fitter, step, load(Search, stored)) for stored in step.spec["searches"]]
    nested: list[dict[str, Any] | None] = [None] * len(tunings)
    end, most_reserved = session.deadline, MAX_SHARE_RESERVED * (step.spec["budget"] or 0)

    def deadline() -> float:
        return end - min(reserve.seconds, most_reserved) if most_reserved else end

    try:
        for number, tuning in enumerate(tunings):
            began, searches_left = time.time(), len(tunings) - number
            with until(session, end):
                while not tuning.is_complete:
                    session.deadline = began + (deadline() - began) / searches_left
                    tuning.advance()
                if step.spec["nested"] and tuning.best:
                    nesting = Nesting(**step.spec["nested"])
                    nested[number] = score_nested(fitter, step, tuning.search, tuning.best, nesting)
            end_unfinished(session, step.id)
    except StepCancelled:
        end_unfinished(session, step.id, "user", "you cancelled it")
    for tuning in tunings:
        tuning.promote()
    return {"searches": [t.result() | {"nested": n} for t, n in zip(tunings, nested, strict=True)]}
