"""Finding and opening saved runs. Listing them loads no heavy library."""

from pathlib import Path
from typing import TYPE_CHECKING

from spotcheck.store.home import RunSummary, delete_run, find_run, list_runs
from spotcheck.store.runfile import open_as_saved

if TYPE_CHECKING:
    from spotcheck.api.run import Run

__all__ = ["RunSummary", "delete_run", "find_run", "list_runs", "open_run"]


def open_run(reference: str | Path) -> "Run":
    from spotcheck.api.run import Run

    with open_as_saved(find_run(str(reference))) as file:
        return Run(file.path)
