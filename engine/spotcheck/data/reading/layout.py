"""Locating a table's header and data among titles, notes, units and empty margins."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile, tee

from spotcheck.data.reading.names import join_names, unique_names
from spotcheck.data.reading.profile import MAX_ROWS_ABOVE, RULE, Profile, filled, is_bare_number, is_value
from spotcheck.data.reading.table import Row, RowLog, TrainingColumns, take_head
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import Cells
from spotcheck.runtime.parsing.labels import fold, match_names
from spotcheck.runtime.words import counted

CLOSING = re.compile(r"```|\(\d+ rows?( affected)?\)|\x1a|[-=+]{3,}")
MIN_WHOLE_LABELS = 5
MAX_HEADER_ROWS = 4


@dataclass(frozen=True)
class Layout:
    """The position of a table's header and data in its file."""

    header: Row | None  # its main row, as written
    names: Row
    start: int  # the rows before the first row of data
    width: int
    reading: tuple[str, ...]
    above: tuple[tuple[str, int, Row], ...]  # why each row before the data is left out, its line, and the row
    profile: Profile
    expected: TrainingColumns  # a table to predict has names here, and loses only rows that cannot be data


def find_layout(
    numbered: Iterable[tuple[int, Row]],
    options: Options,
    name: str,
    expected: TrainingColumns,
    by_spaces: bool = False,
) -> Layout:
    """Find the header and the first row of data, given the rows with their line numbers."""
    for_rows, for_lines = tee(numbered)
    head = take_head(row for _, row in for_rows)
    lines = [line for line, _ in islice(for_lines, len(head))]
    used = [position for position, row in enumerate(head) if any(map(str.strip, row))]
    if not used:
        raise SpotcheckError(f"{name} has no rows{' after --skip-rows' if options.skip_rows else ''}.")
    profile = Profile([head[position] for position in used], options.na, by_spaces)
    if options.skip_rows is not None:
        top = used[0]
    elif (top := _expected_top(head, used, profile, expected)) < 0:
        # Of several comments, only the last can be the header.
        comments = list(takewhile(lambda at: head[at][0].startswith("#"), used))
        earlier = comments[:-1] if len(comments) < len(used) / 2 else []
        tabular = [at for at in used if not (at in earlier or profile.is_note(head[at]))]
        top = _top_row(head, tabular or used, profile)
    above = [("title", lines[at], head[at]) for at in used if at < top]
    reading = [f"{counted(len(above), 'row')} above the table skipped"] if above else []
    if not _has_header(head[top], profile, options, expected.names):
        names = [str(position) for position in range(profile.width)]
        return Layout(None, names, top, len(names), (*reading, "no header"), tuple(above), profile, expected)
    header, start = head[top], top + 1
    if top and len(head[top - 1]) == len(header) and len(filled(head[top - 1])) > 1:
        header = _better_header(header, join_names(head[top - 1], header, header), expected)
    while start < min(len(head), top + MAX_HEADER_ROWS):
        joined = join_names(header, head[start])
        helps = bool(expected.names) and _better_header(header, joined, expected) != header
        lacks_names = not options.header and len(set(filled(header))) < len(header)
        if not (helps or profile.continues_header(head[start], expected, lacks_names)):
            break
        if not any(map(RULE.fullmatch, filled(head[start]))):
            header = _better_header(header, joined, expected)
        above.append(("units", lines[start], head[start]))
        start += 1
    if start > top + 1:
        reading.append(f"a header of {start - top} rows")
    return Layout(head[top], header, start, len(header), tuple(reading), tuple(above), profile, expected)


def _better_header(header: Row, joined: Row, expected: TrainingColumns) -> Row:
    """Return the joined names, unless the header alone matches at least as many of a model's columns."""
    known = set(expected.names)
    hits = [len(known.intersection(unique_names(names, expected.names))) for names in (header, joined)]
    return header if known and hits[0] >= hits[1] else joined


def _expected_top(head: list[Row], used: list[int], profile: Profile, expected: TrainingColumns) -> int:
    """Return the position of the row with the most column names from training, or -1.

    If the training table had no header, it is the first row of full width.
    """
    if expected.names and all(name.isdigit() for name in expected.names):
        return next((at for at, row in enumerate(head) if len(row) == profile.width), -1)
    known = set(expected.names)
    candidates = used[:MAX_ROWS_ABOVE] if known else []
    hits = {at: len(known.intersection(match_names(head[at], expected.names))) for at in candidates}
    return max(hits, key=hits.__getitem__) if any(hits.values()) else -1


def _top_row(head: list[Row], tabular: list[int], profile: Profile) -> int:
    """Return the position of the table's first row.

    It is the first tabular row, unless a better header stands under export details or group names.
    """
    top = tabular[0]
    candidates = [at for at in tabular[:MAX_ROWS_ABOVE] if len(head[at]) == profile.width]
    distinct = {at: len(set(filled(head[at]))) for at in candidates}
    for position in distinct:
        row = head[position]
        if row == head[top]:
            continue
        best_above = max((count for at, count in distinct.items() if top <= at < position), default=0)
        gain = distinct[position] - best_above
        set_apart = not filled(head[position - 1]) or head[top][0].strip().endswith(":")
        set_apart |= head[position - 1][0].startswith("#") if head[position - 1] else False
        if profile.typed:
            better = (gain > 0 or (gain == 0 and set_apart)) and profile.is_clear_header(row)
        else:
            better = gain > 0 and set_apart and len(filled(head[top])) <= 2
        if better:
            top = position
    return top


def _has_header(row: Row, profile: Profile, options: Options, expected: Collection[str]) -> bool:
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
    ragged_error: Callable[[int, Row], SpotcheckError],
) -> Iterator[Row]:
    """Yield the rows of data, padded or trimmed to the layout's width.

    Empty rows, comments, repeated headers and closing notes go to the log.
    """
    width, header, is_new_data = layout.width, layout.header, bool(layout.expected.names)
    named = max((position + 1 for position, cell in enumerate(layout.names) if cell.strip()), default=width)

    def padded(line: int, row: Row) -> Row:
        if (row and len(row) < named) or filled(row[width:]):
            raise ragged_error(line, row)
        log.lines.append(line)
        return row[:width] + [""] * (width - len(row))

    log.start(layout.above)
    pending: list[tuple[int, Row]] = []  # left out, unless more data follows
    after_gap = False
    for line, row in numbered:
        if len(row) == width and not after_gap and row[0].strip() and row != header:
            log.lines.append(line)
            yield row
        elif not (words := filled(row)):
            after_gap = True
            if is_new_data and (len(row) >= named or width == 1):  # every cell of a row may be missing
                pending.append((line, row))
            elif len(row) > 1:
                log.leave_out("empty", line, row)
        elif row == header:
            log.leave_out("header", line, row)
        elif len(row) != width and (words[0][0] == "#" or CLOSING.fullmatch(words[0])):
            log.leave_out("comment", line, row)
        elif after_gap and not filled(row[:named]) and len(row) == width:
            log.leave_out("note", line, row)
        elif after_gap and _is_closing_note(row, words, layout):
            pending.append((line, row))
        else:
            yield from (padded(*each) for each in (*pending, (line, row)))
            pending, after_gap = [], False
    has_notes = any(filled(row) for _, row in pending)
    for line, row in pending:
        if row and not has_notes:
            yield padded(line, row)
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


def is_blank(cells: Cells) -> bool:
    """Return whether every cell of a column is blank."""
    return not any(cells.words) and not cells.typed_count


def check_last_cell(cells: Cells, file: str) -> None:
    """Raise an error if the last cell of a file with no final line break seems truncated.

    It does if it occurs once, and is the start of a common label.
    """
    last = cells.words[cells.codes[-1]] if cells.codes[-1] >= 0 else ""
    if not last or is_bare_number(last) or cells.counts[cells.codes[-1]] > 1:
        return
    for word, count in zip(cells.words, cells.counts, strict=True):
        if count >= MIN_WHOLE_LABELS and word != last and word.startswith(last):
            raise SpotcheckError(
                f"{file} seems cut short: its last line stops at {last!r}, where others have {word!r}. "
                "Copy it again or, if it is whole, end it with a line break."
            )
