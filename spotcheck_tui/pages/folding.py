"""A leaderboard's rows as the lines of a table: one for each family, unless it is unfolded."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from spotcheck.api.leaderboard import Row, by_family


@dataclass(frozen=True, eq=False)
class Line:
    row: Row
    place: int | None  # among the families, or among all the models where they are not grouped
    hidden: tuple[Row, ...] = ()  # the rest of a folded family
    is_open: bool = False
    is_member: bool = False  # it stands under its family's best


def family_lines(
    rows: Sequence[Row], unfolded: Collection[str] = (), kept: Collection[Any] = ()
) -> list[Line]:
    """The rows named in `kept` show even when their family is folded."""
    lines = []
    for place, (best, *others) in enumerate(by_family(rows), 1):
        is_open = bool(others) and best.family in unfolded
        hidden = () if is_open else tuple(row for row in others if row.name not in kept)
        lines.append(Line(best, place if best.rank else None, hidden, is_open))
        lines += [Line(row, None, is_member=True) for row in others if is_open or row.name in kept]
    return lines


def model_lines(rows: Sequence[Row]) -> list[Line]:
    return [Line(row, row.rank) for row in rows]


def sorted_lines(lines: Sequence[Line], value: Callable[[Row], Any], descending: bool) -> list[Line]:
    """Members stay under their family's line, and lines with no value come last either way."""

    def in_order(some: Sequence[Line]) -> list[Line]:
        known = [line for line in some if value(line.row) is not None]
        known.sort(key=lambda line: value(line.row), reverse=descending)
        return known + [line for line in some if value(line.row) is None]

    members: dict[Line, list[Line]] = {}
    for line in lines:
        if line.is_member:
            members[next(reversed(members))].append(line)
        else:
            members[line] = []
    return [line for head in in_order(list(members)) for line in (head, *in_order(members[head]))]
