"""The rows and cells that reading a table left out or changed."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from spotcheck.data.findings import treatment
from spotcheck.runtime.changes import Change
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import count, plain

ROWS_SHOWN = 4


def changes_counted(changes: Sequence[Change]) -> str:
    lines = sum(change.total for change in changes if not change.column)
    cells = sum(change.total for change in changes) - lines
    parts = [f"left out {count(lines, 'line')}"] * bool(lines) + [f"changed {count(cells, 'cell')}"] * bool(
        cells
    )
    return f"Reading {' and '.join(parts)}." if parts else "Reading left nothing out and changed no cell."


def render_changes(changes: Sequence[Change], most: int | None = None) -> RenderableType:
    table = Table(box=None, pad_edge=False, header_style=MUTED)
    for heading in ("column", "written", "read as", "count", "where"):
        table.add_column(heading, justify="right" if heading == "count" else "left", overflow="fold")
    for change in changes[:most]:
        places = ", ".join(map(str, change.rows[:ROWS_SHOWN])) + ", …" * (change.total > ROWS_SHOWN)
        where = f"{'row' if change.column else 'line'}{'s' * (change.total > 1)} {places}"
        cells = (change.column, change.written, treatment(change), f"{change.total:,}", where)
        table.add_row(*(Text(plain(cell)) for cell in cells))
    more = len(changes) - table.row_count
    rest = [Text(f"`spotcheck describe --changes` lists the other {more:,}.", MUTED)] * bool(more)
    return Group(Text(changes_counted(changes), STRONG), *[table] * bool(changes), *rest)
