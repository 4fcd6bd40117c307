"""The rows of data among the lines below a header."""

import re
from collections.abc import Callable, Iterable, Iterator

from spotcheck.data.reading.layout import Layout, filled, is_value
from spotcheck.data.reading.table import Row, RowLog
from spotcheck.errors import SpotcheckError

CLOSING = re.compile(r"```|\(\d+ rows?( affected)?\)|\x1a|[-=+]{3,}")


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
