"""The models of `--preset best`, in the order that benchmarks/portfolio.py has learnt."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

SIZES = {"small": 0, "medium": 2_000, "large": 12_000}  # from this many training rows


@cache
def _portfolio() -> dict[str, Any]:
    return json.loads((files(__package__) / "portfolio.json").read_text(encoding="utf-8"))


def numbered_models() -> dict[str, str]:
    """Return the full name, with parameters and view, that each short name like `lgbm-p12` stands for.

    The full names are too long for a leaderboard.
    """
    return _portfolio()["settings"]


def portfolio_for(learner: str, rows: int) -> list[str]:
    """Return the names of the portfolio's models for a table of this size, in the order of fitting."""
    size = [name for name, min_rows in SIZES.items() if rows >= min_rows][-1]
    return _portfolio()["orders"][learner][size]
