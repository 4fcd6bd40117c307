"""A board's rows as the lines of a table: one for each family, unless it is unfolded."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from spotcheck.ranking.leaderboard import Row

SortValue = Callable[[Row], Any]


@dataclass(frozen=True, eq=False)
class Line:
    row: Row
    place: int | None  # among the families, or among all the models where they are not grouped
    varied: tuple[str, ...] = ()  # the parameters that differ within the family
    hidden: tuple[Row, ...] = ()  # the rest of a folded family
    is_open: bool = False
    is_member: bool = False  # it stands under its family's best


def by_family(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Each family's rows, in the order of their best. A baseline stands alone."""
    families: dict[str, list[Row]] = {}
    for row in rows:
        families.setdefault(row.name if row.baseline else row.family, []).append(row)
    return families


def family_lines(
    rows: Sequence[Row], unfolded: Collection[str] = (), kept: Collection[Any] = ()
) -> list[Line]:
    """The rows named in `kept` show even when their family is folded."""
    lines = []
    for place, (best, *others) in enumerate(by_family(rows).values(), 1):
        varied, is_open = varied_parameters([best, *others]), bool(others) and best.family in unfolded
        hidden = () if is_open else tuple(row for row in others if row.name not in kept)
        lines.append(Line(best, place if best.rank else None, varied, hidden, is_open))
        lines += [Line(row, None, varied, is_member=True) for row in others if is_open or row.name in kept]
    return lines


def model_lines(rows: Sequence[Row]) -> list[Line]:
    varied = {members[0].family: varied_parameters(members) for members in by_family(rows).values()}
    return [Line(row, row.rank, varied[row.family]) for row in rows]


def varied_parameters(members: Sequence[Row]) -> tuple[str, ...]:
    names = dict.fromkeys(name for row in members for name in row.params)
    first = members[0].params
    return tuple(name for name in names if any(row.params.get(name) != first.get(name) for row in members))


def sorted_lines(lines: Sequence[Line], value: SortValue, descending: bool) -> list[Line]:
    """Members stay under their family's line, and lines with no value come last either way."""

    def in_order(groups: list[list[Line]]) -> list[list[Line]]:
        known = [group for group in groups if value(group[0].row) is not None]
        known.sort(key=lambda group: value(group[0].row), reverse=descending)
        return known + [group for group in groups if value(group[0].row) is None]

    groups: list[list[Line]] = []
    for line in lines:
        if line.is_member:
            groups[-1].append(line)
        else:
            groups.append([line])
    result = []
    for head, *members in in_order(groups):
        result += [head, *(group[0] for group in in_order([[member] for member in members]))]
    return result
