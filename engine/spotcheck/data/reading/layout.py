"""Where a table lies among titles, notes, units and empty margins, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from spotcheck.data.reading.table import Expected, Row, RowLog, take_head
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.cells import MARKERS, MISSING_WORD, Cells, tidy
from spotcheck.runtime.dates import DATE_SHAPE
from spotcheck.runtime.labels import fold, match_names
from spotcheck.runtime.numbers import parse_number
from spotcheck.runtime.words import counted

MAX_ROWS_ABOVE = 40
ROWS_PROFILED = 60
EDGE_COLUMNS = 40  # of a wide table, only so many at each side are looked at
RULE = re.compile(r"-|[-=+:| ]{3,}")  # a ruled line, or "no unit"
UNIT = re.compile(
    r"[(\[].+[)\]]|[%$€£¥]|°[CF]?|[kcmµ]?[gmlsWV][23²³]?(/\w+)?|kWh|lbs?|EUR|USD|GBP|h|min|days|years|count|pcs|units?"
)
CLOSING = re.compile(r"```|\(\d+ rows?( affected)?\)|\x1a|[-=+]{3,}")
MIN_WHOLE_LABELS = 5


@dataclass(frozen=True)
class Layout:
    header: Row | None
    start: int  # the rows before the first row of data
    width: int
    reading: tuple[str, ...]
    above: tuple[tuple[str, int, Row], ...]  # why each row before the data is left out, its line, and the row
    profile: "_Profile"
    expected: Expected  # has names for a table to predict, of which only what cannot be data is left out

    @property
    def names(self) -> Row:
        return self.header or [str(position) for position in range(self.width)]


def filled(row: Row) -> Row:
    return [word for cell in row if (word := cell.strip())]


class _Profile:
    """What the columns hold further down, to judge the first rows by."""

    def __init__(self, rows: list[Row], markers: Collection[str]) -> None:
        self.markers = MARKERS.union(markers)
        tabular = [row for row in rows if len(row) > 1] or rows
        self.width = Counter(map(len, tabular)).most_common(1)[0][0]
        self.rows = [row for row in rows if len(row) == self.width]
        self.body = self.rows[min(MAX_ROWS_ABOVE, len(self.rows) // 2) :][:ROWS_PROFILED]
        self.fullest = max(len(filled(row)) for row in self.body)
        self.typed: list[int] = []
        self.labels: dict[int, Counter[str]] = {}
        for position in range(self.width):
            if EDGE_COLUMNS <= position < self.width - EDGE_COLUMNS:
                continue
            words = [word for row in self.body if not self.is_missing(word := row[position].strip())]
            if words and sum(map(is_value, words)) >= 0.7 * len(words):
                self.typed.append(position)
            elif words:
                self.labels[position] = Counter(row[position].strip() for row in self.rows)

    def is_missing(self, word: str) -> bool:
        return word in self.markers or bool(MISSING_WORD.fullmatch(word))

    def is_note(self, row: Row) -> bool:
        words = filled(row)
        if words[0].startswith("#") and len(row) != self.width:
            return True
        alone = len(words) == 1 and not is_bare_number(words[0])
        # The header of one unnamed column and one named is no title.
        return alone and (
            len(row) < self.width or (self.fullest > 1 and bool(row[0].strip())) or self.fullest > 2
        )

    def evidence(self, row: Row) -> tuple[Row, Row, int]:
        """The words and the values that stand over numbers, and how many labels come again below."""
        cells = [cell.strip() for cell in row] + [""] * (self.width - len(row))
        over = [cells[position] for position in self.typed if not self.is_missing(cells[position])]
        copies = self.rows.count(row)
        again = sum(
            not self.is_missing(cells[position]) and counts[cells[position]] > copies
            for position, counts in self.labels.items()
        )
        values = [word for word in over if is_bare_number(word) or DATE_SHAPE.fullmatch(word)]
        values += [word for word in over if word not in values and self._has_usual_unit(word, cells)]
        return [word for word in over if word not in values], values, again

    def _has_usual_unit(self, word: str, cells: Row) -> bool:
        number, below = parse_number(word), parse_number(self.body[-1][cells.index(word)].strip())
        return bool(number and below and number.unit == below.unit)

    def is_plainly_header(self, row: Row) -> bool:
        words, values, again = self.evidence(row)
        return len(words) > len(values) and 2 * len(words) >= len(self.typed) and not again

    def is_header(self, row: Row) -> bool:
        words, values, again = self.evidence(row)
        if words and len(words) >= len(values) + again:
            return True
        if not words and not values:
            return 2 * again < max(len(self.labels), 1)
        return not again and (self._is_series(row, values) or (bool(words) and all(map(str.isdigit, values))))

    def _is_series(self, row: Row, values: Row) -> bool:
        """Names such as 0, 1, 2, years or wavelengths run one way, as the rows below do not."""
        below = [self.evidence(other)[1] for other in self.rows[:6] if other is not row]
        if not below or any(_runs_one_way(other) for other in below if len(other) > 4):
            return False
        if values == [str(position) for position in range(len(values))] and len(values) > 1:
            return len(values) > 4 or not all(word.isdigit() for other in below for word in other)
        years = all(re.fullmatch(r"(19|20)\d\d", word) for word in values) and len(values) > 2
        return (len(values) > 7 or (years and not any(map(_runs_one_way, below)))) and _runs_one_way(values)

    def are_like_data(self, rows: list[Row], but_column: int) -> bool | None:
        """None where no column has values that would tell."""
        is_usual = sum("\n" in row[but_column] for row in self.rows) > max(2, len(self.rows) / 5)
        if is_usual and all(row[but_column].strip() for row in rows):  # unlike ditto marks
            return False
        known = [
            at for at, counts in self.labels.items() if len(counts) <= len(self.rows) / 2 and at != but_column
        ]
        fits = [self.is_missing(w := row[at].strip()) or is_value(w) for row in rows for at in self.typed]
        fits += [row[at].strip() in self.labels[at] for row in rows for at in known]
        return sum(fits) > 0.8 * len(fits) if fits else None

    def is_units(self, row: Row) -> bool:
        if self.typed and all(RULE.fullmatch(word) for word in filled(row)):
            return True
        if all(word.startswith(("---", ":--")) for word in filled(row)):
            return True
        words, values, again = self.evidence(row)
        if values or again or not words or len(self.rows) < 4:
            return False
        return len(words) > 1 or bool(UNIT.fullmatch(words[0]))


def _cannot_be_data(row: Row, expected: Expected) -> bool:
    """Whether a row under the header has nothing but units or ruled lines."""
    words = [word for word in filled(row) if word != "-"]
    is_unit = [(UNIT.fullmatch(w) or RULE.fullmatch(w)) and not expected.is_label(w) for w in words]
    return bool(words) and all(is_unit) and not any(map(is_value, words))


def is_value(word: str) -> bool:
    return parse_number(word) is not None or bool(DATE_SHAPE.fullmatch(word))


def _runs_one_way(values: Row) -> bool:
    numbers = [float(number.digits(".")) for word in values if (number := parse_number(word))]
    steps = [after - before for before, after in pairwise(numbers)]
    return bool(steps) and (min(steps) > 0 or max(steps) < 0)


def find_layout(
    numbered: Iterable[tuple[int, Row]], options: Options, name: str, expected: Expected
) -> Layout:
    lines: list[int] = []
    head = take_head(lines.append(line) or row for line, row in numbered)  # type: ignore[func-returns-value]
    used = [position for position, row in enumerate(head) if any(map(str.strip, row))]
    if not used:
        raise SpotcheckError(f"{name} has no rows{' after --skip-rows' if options.skip_rows else ''}.")
    profile = _Profile([head[position] for position in used], options.na)
    if options.skip_rows is not None:
        top = used[0]
    elif (top := _expected_top(head, used, profile, expected)) < 0:
        top = _top_row(
            head, [position for position in used if not profile.is_note(head[position])] or used, profile
        )
    above = [("title", lines[at], head[at]) for at in used if at < top]
    reading = [f"{counted(len(above), 'row')} above the table skipped"] if above else []
    if not _has_header(head[top], profile, options, expected.names):
        return Layout(None, top, profile.width, (*reading, "no header"), tuple(above), profile, expected)
    start = top + 1
    below = head[start] if start < len(head) else []
    if filled(below) and (_cannot_be_data(below, expected) if expected.names else profile.is_units(below)):
        above.append(("units", lines[start], below))
        start += 1
        reading.append("a row of units under the header skipped")
    return Layout(head[top], start, len(head[top]), tuple(reading), tuple(above), profile, expected)


def _expected_top(head: list[Row], used: list[int], profile: _Profile, expected: Expected) -> int:
    """The row with most of the names that training had or, if it had none, the first of full width."""
    if expected.names and all(name.isdigit() for name in expected.names):
        return next((at for at, row in enumerate(head) if len(row) == profile.width), -1)
    known = set(expected.names)
    hits = {
        at: len(known.intersection(match_names(head[at], expected.names)))
        for at in used[:MAX_ROWS_ABOVE]
        if known
    }
    return max(hits, key=hits.__getitem__) if any(hits.values()) else -1


def _top_row(head: list[Row], tabular: list[int], profile: _Profile) -> int:
    """The first row, unless a better header stands under export details or group names."""
    top = tabular[0]
    variety = {
        at: len(set(filled(head[at]))) for at in tabular[:MAX_ROWS_ABOVE] if len(head[at]) == profile.width
    }
    for position in variety:
        row = head[position]
        if row == head[top]:
            continue
        gain = variety[position] - max(
            (count for at, count in variety.items() if top <= at < position), default=0
        )
        set_apart = not filled(head[position - 1]) or head[top][0].strip().endswith(":")
        set_apart |= head[position - 1][0].startswith("#") if head[position - 1] else False
        if profile.typed:
            better = (gain > 0 or (gain == 0 and set_apart)) and profile.is_plainly_header(row)
        else:
            better = gain > 0 and set_apart and len(filled(head[top])) <= 2
        if better:
            top = position
    return top


def _has_header(row: Row, profile: _Profile, options: Options, expected: Collection[str]) -> bool:
    if options.header is not None:
        return options.header
    known = {fold(name) for name in expected}
    if known and all(name.isdigit() for name in known):
        return len(row) > 2 and row == [str(position) for position in range(len(row))]
    if 2 * sum(fold(cell) in known for cell in row) >= min(len(row), len(known) - 1) > 0:
        return True
    if len(profile.rows) == 1 and row is profile.rows[0]:
        return not any(map(is_bare_number, row))
    return profile.is_header(row)


def data_rows(
    numbered: Iterable[tuple[int, Row]],
    layout: Layout,
    log: RowLog,
    refuse: Callable[[int, Row], SpotcheckError],
) -> Iterator[Row]:
    """Rows of the layout's width. Empty rows, comments, repeated headers and closing notes go to the log."""
    width, header, is_to_predict = layout.width, layout.header, bool(layout.expected.names)
    named = max((position + 1 for position, cell in enumerate(layout.names) if cell.strip()), default=width)

    def fitted(line: int, row: Row) -> Row:
        if (row and len(row) < named) or filled(row[width:]):
            raise refuse(line, row)
        log.lines.append(line)
        return row[:width] + [""] * (width - len(row))

    log.start(layout.above)
    held: list[tuple[int, Row]] = []  # left out, unless more data follows
    after_gap = False
    for line, row in numbered:
        if len(row) == width and not after_gap and row[0].strip() and row != header:
            log.lines.append(line)
            yield row
        elif not (words := filled(row)):
            after_gap = True
            if is_to_predict and (len(row) >= named or width == 1):  # every cell of a row may be missing
                held.append((line, row))
            elif len(row) > 1:
                log.leave_out("empty", line, row)
        elif row == header:
            log.leave_out("header", line, row)
        elif len(row) != width and (words[0][0] == "#" or CLOSING.fullmatch(words[0])):
            log.leave_out("comment", line, row)
        elif after_gap and not filled(row[:named]) and len(row) == width:
            log.leave_out("note", line, row)
        elif after_gap and _is_closing_note(row, words, layout):
            held.append((line, row))
        else:
            yield from (fitted(*each) for each in (*held, (line, row)))
            held, after_gap = [], False
    has_notes = any(filled(row) for _, row in held)
    for line, row in held:
        if row and not has_notes:
            yield fitted(line, row)
        elif row:
            log.leave_out("note" if filled(row) else "empty", line, row)


def _is_closing_note(row: Row, words: Row, layout: Layout) -> bool:
    if len(words) > 1 or is_value(words[0]):
        return False
    if len(row) < layout.width:
        return True
    if layout.expected.names and (layout.expected.is_label(words[0]) or ":" not in words[0]):
        return False
    return layout.width > 2 and row[0].strip() == words[0] and " " in words[0]


def unique_names(written: Sequence[str], expected: Sequence[str] = ()) -> list[str]:
    """Blank and repeated names are told apart as pandas does it: `Unnamed: 0`, `size.1`."""
    names = [tidy(name) or f"Unnamed: {position}" for position, name in enumerate(written)]
    taken, seen = set(names), set()
    for position, name in enumerate(names):
        copy = 0
        while names[position] in seen or (copy and names[position] in taken):
            copy += 1
            names[position] = f"{name}.{copy}"
        seen.add(names[position])
    return match_names(names, expected)


def is_bare_number(word: str) -> bool:
    number = parse_number(word.strip())
    return number is not None and number.unit in ("", "%") and not number.is_limit


def is_blank(cells: Cells) -> bool:
    return not any(cells.words) and not cells.ready_count


def check_last_cell(cells: Cells, file: str) -> None:
    """With no line end after it, a label that is the start of a common one was cut off."""
    last = cells.words[cells.codes[-1]] if cells.codes[-1] >= 0 else ""
    if not last or is_bare_number(last) or cells.counts[cells.codes[-1]] > 1:
        return
    for word, count in zip(cells.words, cells.counts, strict=True):
        if count >= MIN_WHOLE_LABELS and word != last and word.startswith(last):
            raise SpotcheckError(
                f"{file} seems cut short: its last line stops at {last!r}, where others have {word!r}. "
                "Copy it again or, if it is whole, end it with a line break."
            )
