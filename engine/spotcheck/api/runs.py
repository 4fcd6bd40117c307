"""Finding and opening saved runs. Listing them loads no heavy library."""

from pathlib import Path
from typing import TYPE_CHECKING

from spotcheck.errors import SpotcheckError
from spotcheck.store.home import RunSummary, delete_run, find_run, list_runs
from spotcheck.store.opening import open_unmigrated
from spotcheck.store.runfile import damaged

if TYPE_CHECKING:
    from spotcheck.api.run import Run

__all__ = ["RunSummary", "delete_run", "find_run", "list_runs", "open_run"]


def open_run(reference: str | Path) -> "Run":
    """Open a saved run by name, by path or as `last`, and check that its plan can be read."""
    from spotcheck.api.run import Run

    with open_unmigrated(find_run(str(reference))) as file:
        run = Run(file.path)
    try:
        run.plan  # noqa: B018
    except (AttributeError, LookupError, TypeError, ValueError) as error:  # SQLite does not check our JSON
        raise SpotcheckError(damaged(run.path)) from error
    return run
