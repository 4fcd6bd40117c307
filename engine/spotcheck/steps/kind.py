"""What a kind of step declares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spotcheck.execution.archive import Archive
from spotcheck.execution.fitter import Fitter
from spotcheck.store.agenda import Step


@dataclass(frozen=True)
class StepKind:
    # Returns a JSON result. After a stop it is called again from its start, and finds its folds stored.
    run: Callable[[Fitter, Step], Any]
    admit: Callable[[Archive, Step], None] = lambda ledger, step: None  # at once, when the step is asked for
    # One that leaves the board alone does not queue behind a long comparison: it takes the next free workers.
    changes_board: bool = True
