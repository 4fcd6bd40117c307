"""The models of the presets `standard` and `best`, in the orders that benchmarks/portfolio.py has learnt."""

import json
from functools import cache
from importlib.resources import files
from math import log
from typing import Any, NamedTuple

WEIGHT_OF_COLUMNS, WEIGHT_OF_CLASSES = 0.5, 1.0  # in the distance between two tables, beside 1 for the rows


class TableShape(NamedTuple):
    """What the order of the portfolio depends on."""

    learner: str
    rows: int
    numbers: int  # columns of numbers
    outputs: int  # the classes, if there are more than two, or else 1

    def distance(self, other: "TableShape") -> float:
        """Return the squared distance on logarithmic scales, whatever the learners. Few columns are alike."""
        rows, outputs = log(self.rows / other.rows), log(self.outputs / other.outputs)
        numbers = log((self.numbers + 10) / (other.numbers + 10))
        return rows**2 + WEIGHT_OF_COLUMNS * numbers**2 + WEIGHT_OF_CLASSES * outputs**2


@cache
def _portfolio() -> dict[str, Any]:
    return json.loads((files(__package__) / "portfolio.json").read_text(encoding="utf-8"))


def numbered_models() -> dict[str, str]:
    """Return the full name, with parameters and view, that each short name like `lgbm-p12` stands for.

    The full names are too long for a leaderboard.
    """
    return _portfolio()["settings"]


def portfolio_for(shape: TableShape) -> list[str]:
    """Return the names of the portfolio's models in the order that was learnt for the most similar table."""
    orders = {TableShape(*order["shape"]): order["models"] for order in _portfolio()["orders"]}
    return orders[min((each for each in orders if each.learner == shape.learner), key=shape.distance)].split()
