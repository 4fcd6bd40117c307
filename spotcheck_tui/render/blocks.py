"""The parts of a page. The terminal, Markdown and HTML each draw them in their own way.

Text in a block is raw: whoever draws it makes it safe.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from spotcheck_tui.render.styles import ACCENT

Limits = tuple[float, float]


class Span(NamedTuple):
    text: str
    style: str = ""


Inline = str | Span | list[str | Span]


@dataclass(frozen=True)
class Words:
    text: Inline
    style: str = ""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Inline]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Code:
    """Lines that must stay as they are, such as a command or a traceback."""

    text: str


@dataclass(frozen=True)
class Facts:
    pairs: Sequence[tuple[str, Inline]]

    @classmethod
    def of(cls, facts: Mapping[str, Inline | None]) -> "Facts":
        """Without those that are empty."""
        return cls([(name, fact) for name, fact in facts.items() if fact])


@dataclass(frozen=True)
class Bar:
    """Its ends are shares of its column's width."""

    start: float
    end: float
    style: str = ACCENT


@dataclass(frozen=True)
class Histogram:
    counts: Sequence[float]
    height: int = 1
    style: str = ACCENT
    top: float | None = None  # the count of a full bar, if not the largest


Cell = Inline | Bar | Histogram


@dataclass(frozen=True)
class Column:
    title: str = ""
    right: bool = False
    # Where room is short, "usual" columns stay if clipping the others is enough, and "spare" ones go first.
    need: Literal["always", "usual", "spare"] = "always"
    clip_to: int | None = None  # how far it may be clipped
    min_width: int = 0
    max_width: int = 1000
    grows: bool = False  # into the room that is left
    wraps: bool = False


@dataclass(frozen=True)
class Table:
    """In a row with too few cells, the last one runs on to the edge."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    is_cut: bool = False  # to the rows that a screen has room for
    is_private: bool = False  # it holds the user's rows, which a report must not pass on

    @property
    def has_header(self) -> bool:
        return any(column.title for column in self.columns)


@dataclass(frozen=True)
class Heatmap:
    """`shades` run from -1 to 1. `margin` has a header and then further numbers for each row."""

    corner: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[str]]
    shades: Sequence[Sequence[float]]
    margin: Sequence[Sequence[str]] = ()
    cursor: tuple[int, int] | None = None


@dataclass(frozen=True)
class Series:
    name: str  # for the legend; may be empty
    x: Sequence[float]
    y: Sequence[Any]  # None is a missing point
    # A band goes out along its lower edge and back along its upper one. A rug marks its x values alone.
    role: Literal["line", "faint", "guide", "points", "band", "rug"] = "line"
    mark: str = ""  # in place of a dot


@dataclass(frozen=True)
class Chart:
    series: Sequence[Series]
    x_label: str
    y_label: str
    x_limits: Limits | None = None
    y_limits: Limits | None = None
    x_ticks: Sequence[tuple[float, str]] = ()  # in place of round numbers

    def colour_of(self, series: Series) -> int:
        coloured = [other for other in self.series if other.role in ("line", "points")]
        return next((place for place, other in enumerate(coloured) if other is series), 0)


class Box(NamedTuple):
    label: Span
    scores: Sequence[float]  # with none, its line is left blank
    style: str


@dataclass(frozen=True)
class Boxplots:
    """The scale suits `leaders`, best first, or else the boxes themselves."""

    title: str
    boxes: Sequence[Box]
    leaders: Sequence[Sequence[float]] = ()
    is_aligned: bool = False  # with the lines of a table beside it, which then names the boxes
    has_dots: bool = True  # for each score, unless they are the draws of a bootstrap


@dataclass(frozen=True)
class Gauge:
    """A value on a line between two limits, within a band, beside any earlier value and threshold."""

    limits: Limits
    value: float
    band: Limits
    before: float | None = None
    threshold: float | None = None


@dataclass(frozen=True)
class Beside:
    """Groups of blocks side by side, in as many rows as the width calls for."""

    groups: Sequence[Sequence["Block"]]
    is_cut: bool = False  # to the rows that a screen has room for


Block = Words | Bullets | Heading | Code | Facts | Table | Heatmap | Chart | Boxplots | Gauge | Beside
BARS = Column(need="usual", min_width=6, max_width=50, grows=True)


def spans(inline: Inline) -> list[Span]:
    parts = inline if isinstance(inline, list) else [inline]
    return [Span(part) if isinstance(part, str) else part for part in parts]


def text_of(cell: Cell) -> str:
    return "" if isinstance(cell, Bar | Histogram) else "".join(span.text for span in spans(cell))


def bars_for(values: Sequence[float | None]) -> list[Bar]:
    """On one scale. The bars of negative numbers run to the left."""
    known = [value or 0.0 for value in values]
    low, high = min([*known, 0.0]), max([*known, 0.0])
    span = (high - low) or 1.0
    return [Bar((min(value, 0) - low) / span, (max(value, 0) - low) / span) for value in known]


def number_table(
    header: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    words: int = 1,
    bars: Sequence[float | None] = (),
    bars_at: int | None = None,
    clip_to: int = 14,
) -> Table:
    """The first `words` columns hold text and the rest numbers. Any bars come last, or at `bars_at`."""
    columns = [
        Column(title, at >= words, clip_to=clip_to if at < words else None) for at, title in enumerate(header)
    ]
    if not bars:
        return Table(columns, rows)
    at = len(header) if bars_at is None else bars_at
    with_bars = [[*row[:at], bar, *row[at:]] for row, bar in zip(rows, bars_for(bars), strict=True)]
    return Table([*columns[:at], BARS, *columns[at:]], with_bars)
