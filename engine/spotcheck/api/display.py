"""How results and progress are shown in Python. The front end does the drawing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from types import ModuleType
from typing import Any

import pandas as pd

from spotcheck.ranking.leaderboard import Leaderboard


class Result:
    """The result of `Comparison.plot`, `tune`, `stack` or `diff`.

    A notebook displays it as HTML with SVG charts, and `print` draws it in text.

    Attributes
    ----------
    numbers : dict
        The numbers behind it, with the keys that the command of the same name prints under `--json`.
    table : pandas.DataFrame or None
        Its rows: the table's rows that a plot lists, the trials of tuning, the base models of a stack, or the
        models of two runs. It is None for a plot that lists no rows.
    """

    def __init__(
        self, numbers: dict[str, Any], page: list[Any], table: Callable[[], pd.DataFrame | None]
    ) -> None:
        self.numbers, self._page, self._table = numbers, page, table

    @cached_property
    def table(self) -> pd.DataFrame | None:
        return self._table()

    def __repr__(self) -> str:
        return drawing().page_text(self._page)

    def _repr_html_(self) -> str:
        return drawing().page_html(self._page)


def drawing() -> ModuleType:
    from spotcheck_tui import notebook

    return notebook


@contextmanager
def progress_shown() -> Iterator[Callable[[Leaderboard], None] | None]:
    """Yield a function that redraws a run's progress in a notebook's cell, or None outside a notebook."""
    shell = sys.modules["IPython"].get_ipython() if "ipykernel" in sys.modules else None
    if not hasattr(shell, "kernel"):
        yield None
        return
    handle = sys.modules["IPython.display"].display({"text/plain": "Starting…"}, raw=True, display_id=True)
    try:
        yield lambda board: handle.update(drawing().progress_bundle(board), raw=True)
    finally:
        handle.update({"text/html": "", "text/plain": ""}, raw=True)
