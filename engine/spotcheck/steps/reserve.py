"""Keeping part of a budget back for what must follow."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from spotcheck.execution.archive import Archive
from spotcheck.execution.session import OutOfTime, Session
from spotcheck.ranking.bootstrap import DRAWS, Bootstrap
from spotcheck.store.results import read_predictions

SECONDS_TO_CLOSE = 0.8
DRAWS_TIMED = 40
MARGIN = 1.5


class TimeReserve:
    """The expected score takes longer with every candidate. One is timed, to tell how much."""

    def __init__(self, ledger: Archive) -> None:
        self.ledger = ledger

    @property
    def seconds(self) -> float:
        if self.ledger.winner is None:
            return SECONDS_TO_CLOSE
        counted = sum(entry.status == "done" or entry.is_open for entry in self.ledger.entries.values())
        return SECONDS_TO_CLOSE + MARGIN * counted * self._seconds_for_one

    @cached_property
    def _seconds_for_one(self) -> float:
        ledger, winner = self.ledger, self.ledger.winner
        assert winner is not None
        bootstrap = Bootstrap(ledger.plan, ledger.rows)
        weights, began = bootstrap.drawn[:DRAWS_TIMED], time.perf_counter()
        folds = bootstrap.restrict(read_predictions(ledger.file, winner.id))
        read = time.perf_counter()
        bootstrap.score(ledger.metric, folds, weights)
        return read - began + (time.perf_counter() - read) * DRAWS / DRAWS_TIMED


@contextmanager
def until(session: Session, deadline: float) -> Iterator[None]:
    """Leaves the block quietly at the deadline, which replaces the step's own meanwhile."""
    outer, session.deadline = session.deadline, deadline
    try:
        yield
    except OutOfTime:
        pass
    finally:
        session.deadline = outer


def end_unfinished(
    session: Session, step: int, cause: str = "budget", reason: str = "the budget ran out"
) -> None:
    for entry in session.ledger.of_step(step):
        session.ledger.end(entry, "skipped", cause, reason)
    session.cancel(lambda errand: not errand.is_wanted())
