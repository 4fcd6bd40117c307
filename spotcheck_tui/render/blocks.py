"""The parts of a page about models. The terminal, Markdown and HTML each draw them in their own way.

Text here is raw: whoever draws it makes it safe.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Limits = tuple[float, float]
Role = Literal["main", "faint", "guide", "cloud", "points", "group"]


@dataclass(frozen=True)
class Words:
    text: str
    style: str = ""


@dataclass(frozen=True)
class Facts:
    """A name, and then lines of any length."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Scores:
    """Many names with a number each, set in as many columns as fit."""

    title: str
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Grid:
    """The first `words` columns hold text, and the rest numbers. `bars` adds a bar to each row."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    bars: Sequence[float | None] | None = None
    bar_after: int = -1  # the column that the bars stand for


@dataclass(frozen=True)
class Matrix:
    """`shades` run from 0 to 1. `margin` has a header and then a line for each row."""

    corner: str
    labels: Sequence[str]
    cells: Sequence[Sequence[str]]
    shades: Sequence[Sequence[float]]
    margin: Sequence[Sequence[str]] = ()
    cursor: tuple[int, int] | None = None


@dataclass(frozen=True)
class Line:
    name: str  # for the legend; may be empty
    x: Sequence[float]
    y: Sequence[Any]  # None is a gap
    role: Role = "main"
    mark: str = ""


@dataclass(frozen=True)
class Chart:
    lines: Sequence[Line]
    across: str
    up: str
    x_limits: Limits | None = None
    y_limits: Limits | None = None
    x_ticks: Sequence[tuple[float, str]] = ()  # in place of round numbers


@dataclass(frozen=True)
class UsersRows:
    """As `first_rows` gives them. Reports leave them out, since reports get passed around."""

    listed: dict[str, Any]


@dataclass(frozen=True)
class Beside:
    """Side by side where there is room."""

    chart: Chart
    others: Sequence["Block"]


Block = Words | Facts | Scores | Grid | Matrix | Chart | UsersRows | Beside
