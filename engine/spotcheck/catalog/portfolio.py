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
    """What names such as `lgbm-p12` stand for: settings and a view that are too long for a leaderboard."""
    return _portfolio()["settings"]


def portfolio_for(learner: str, rows: int) -> list[str]:
    size = [name for name, least in SIZES.items() if rows >= least][-1]
    return _portfolio()["orders"][learner][size]
