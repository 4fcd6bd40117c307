"""The viewer of the user's rows. Only the cells near the cursor are formatted, so any table opens at once."""

from collections.abc import Sequence

import pandas as pd
from rich.text import Text
from textual.binding import Binding

from spotcheck.api.rows import RowFinder, RowQuery
from spotcheck.errors import SpotcheckError
from spotcheck_tui.pages.rows import cell_texts, row_detail, viewed_column
from spotcheck_tui.render.blocks import Cell, Column, Span
from spotcheck_tui.render.styles import ACCENT, COMPUTED, HEADING, MUTED
from spotcheck_tui.render.text import count, plain, spread
from spotcheck_tui.widgets.dialogs import TextDialog
from spotcheck_tui.widgets.prompts import AskDialog
from spotcheck_tui.widgets.row_list import GUTTER, RowList
from spotcheck_tui.widgets.workers import HOLDS_KEYS, in_thread, worker

ROWS_FORMATTED, COLUMNS_FORMATTED = 100, 50  # at a time
CELLS_FOR_A_FROZEN_COLUMN = 26
CURRENT_CELL = "bold underline"
FILTER_PROMPT = (
    "Type a condition in DuckDB's SQL, or nothing for every row. For example:\n"
    "Age>=18   Port IN ('C', 'Q') AND Fare>0   \"p(yes)\">0.8"
)


class RowViewer(RowList[int]):
    """A table of `numbered_rows`, with a cursor on one cell. Each item is a position in that table."""

    EMPTY = "There are no rows."
    BINDINGS = [
        Binding("slash", "search", "search", tooltip="Show the rows with these words, numbers or dates."),
        Binding("o", "sort", "sort", tooltip="Sort by this column: rising, then falling, then not at all."),
        Binding("vertical_line", "filter", "filter", tooltip="Show only the rows that meet a condition."),
        Binding("i", "detail", "detail", tooltip="Show every cell of this row in full."),
        Binding("right,l", "across(1)", tooltip="Move a column to the right."),
        Binding("left,h", "across(-1)", tooltip="Move a column to the left."),
    ]

    def __init__(self, frame: pd.DataFrame, shown: RowQuery | None = None) -> None:
        super().__init__()
        self.frame, self.finder, self.shown = frame, RowFinder(frame), shown or RowQuery()
        self.names: list[str] = list(frame.columns)
        self.items = self.matching = range(len(frame))
        sorted_by = self.shown.sort and self.shown.sort[0]
        self.column = (
            self.names.index(sorted_by) if sorted_by else min(frame.attrs["frozen"], 3, len(self.names) - 1)
        )
        self._left = 0  # the first column after the frozen ones
        self._texts: dict[str, dict[int, str]] = {}
        self._widest: dict[str, str] = {}

    def on_mount(self) -> None:
        if self.shown != RowQuery():
            self._find(self.shown)

    @property
    def visible_rows(self) -> pd.DataFrame:
        """The rows that the search and the filter let through, in the present order."""
        return self.frame.take(self.matching)

    def columns(self, width: int) -> Sequence[Column]:
        return [
            viewed_column(self.frame[name], self._title(name), at < self._frozen or at == self.column)
            for at in self._window
            for name in [self.names[at]]
        ]

    def cells(self, item: int) -> Sequence[Cell]:
        return [self._cell(item, at) for at in self._window]

    def rows_to_measure(self) -> list[Sequence[Cell]]:
        return [[self._widest.get(self.names[at], "") for at in self._window]]

    def room(self, height: int) -> int:
        return max(super().room(height) - 1, 1)

    def lines(self, width: int, height: int) -> list[Text]:
        self._format_near_cursor(height)
        self._scroll_to_column(width)
        _, *lines = super().lines(width, height)
        layout, is_searching = self.layout_for(width), self.is_typing or bool(self.search)
        titles = [
            Span(self._title(self.names[at]), HEADING if at == self.column else MUTED) for at in self._window
        ]
        body = [Text(" " * GUTTER) + layout.lines(titles)[0], *lines[: len(lines) - is_searching]]
        body = [*body, *[Text()] * height][: height - 1 - is_searching]
        return [*body, self._status(width), *lines[len(lines) - is_searching :]]

    def set_search(self, search: str) -> None:
        self.search = search
        self._find(self.shown._replace(search=search))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("detail", "sort", "across"):
            return bool(self.matching)
        return (action == "clear_search" and bool(self.shown.condition)) or super().check_action(
            action, parameters
        )

    def action_clear_search(self) -> None:
        if self.is_typing or self.search:
            super().action_clear_search()
        else:
            self._find(self.shown._replace(condition=""))

    def action_across(self, columns: int) -> None:
        self.column, self._table = max(0, min(self.column + columns, len(self.names) - 1)), None
        self.redraw()

    def action_sort(self) -> None:
        name = self.names[self.column]
        turns = [(name, False), (name, True), None]
        turn = turns.index(self.shown.sort) + 1 if self.shown.sort in turns[:2] else 0
        self._find(self.shown._replace(sort=turns[turn]))

    def action_detail(self) -> None:
        assert self.current is not None
        title = f"Row {self.frame[self.names[0]].iloc[self.current]:,}"
        self.app.push_screen(TextDialog(title, row_detail(self.frame, self.current)))

    @worker()
    async def action_filter(self) -> None:
        def accept(text: str) -> None:
            try:
                self.finder.positions(RowQuery(condition=text))
            except SpotcheckError as error:
                raise SpotcheckError(getattr(error, "cause", str(error))) from error

        like = (
            "" if self.current is None else self.finder.condition_like(self.current, self.names[self.column])
        )
        dialog = AskDialog("Filter rows", FILTER_PROMPT, self.shown.condition or like, accept)
        if answer := await self.app.push_screen_wait(dialog):
            self._find(self.shown._replace(condition=answer[0]))

    @worker(HOLDS_KEYS)
    async def _find(self, query: RowQuery) -> None:
        """Apply a query. The cursor stays on its row as a search ends, and otherwise goes to the top."""
        before, stays = self.current, bool(self.shown.search) and not query.search
        self.matching = await in_thread(lambda: self.finder.positions(query).tolist())
        self.shown, self._table = query, None
        self.move_to(self.matching.index(before) if stays and before in self.matching else 0)
        self.refresh_bindings()

    @property
    def _frozen(self) -> int:
        return min(self.frame.attrs["frozen"], max(self.size.width // CELLS_FOR_A_FROZEN_COLUMN, 1))

    @property
    def _window(self) -> list[int]:
        left = max(self._left, self._frozen)
        return [*range(self._frozen), *range(left, min(left + COLUMNS_FORMATTED, len(self.names)))]

    def _title(self, name: str) -> str:
        sort = self.shown.sort
        return name + ("↓" if sort[1] else "↑") if sort and sort[0] == name else name

    def _cell(self, position: int, at: int) -> Span:
        name = self.names[at]
        text = self._texts[name][position]
        style = COMPUTED if name in self.frame.attrs["ours"] else MUTED if not (at and text) else ""
        is_current = (position, at) == (self.current, self.column)
        return Span(
            text or "·", f"{style} {CURRENT_CELL}".removeprefix(MUTED).strip() if is_current else style
        )

    def _format_near_cursor(self, height: int) -> None:
        in_sight = self.matching[max(self.cursor - height, 0) : self.cursor + height + 1]
        near = self.matching[
            max(self.cursor - height - ROWS_FORMATTED, 0) : self.cursor + height + ROWS_FORMATTED
        ]
        for name in (self.names[at] for at in self._window):
            if not all(position in self._texts.get(name, ()) for position in in_sight):
                texts = cell_texts(self.frame, name, near)
                self._texts[name], self._table = dict(zip(near, texts, strict=True)), None
                self._widest[name] = max([self._widest.get(name, "·"), *texts], key=len)

    def _scroll_to_column(self, width: int) -> None:
        """Scroll until no column is missing between the frozen ones and the cursor's."""
        if self._frozen <= self.column < self._left:
            self._left, self._table = self.column, None
            self._format_near_cursor(self.size.height)
        while self.column >= max(self._left, self._frozen) and self._hides_column_before_cursor(width):
            self._left, self._table = max(self._left, self._frozen) + 1, None
            self._format_near_cursor(self.size.height)

    def _hides_column_before_cursor(self, width: int) -> bool:
        shown = {self._window[at] for at in self.layout_for(width).widths}
        return (
            not shown.issuperset(range(max(self._left, self._frozen), self.column))
            or self.column not in self._window
        )

    def _status(self, width: int) -> Text:
        """The cursor's cell in full if it is clipped, and what is out of sight."""
        widths = {self._window[at]: cells for at, cells in self.layout_for(width).widths.items()}
        text = "" if self.current is None else self._texts[self.names[self.column]][self.current]
        before, after = max(self._left - self._frozen, 0), len(self.names) - 1 - max(widths)
        facts = [
            f"{len(self.matching):,} of {count(len(self.items), 'row')}" * bool(self.shown.condition),
            f"◂ {before:,}" * bool(before),
            f"{count(after, 'more column')} ▸" * bool(after),
        ]
        whole = (
            Text(plain(text))
            if len(text) > widths[self.column]
            else Text(plain(self.shown.condition), ACCENT)
        )
        return spread(Text(" " * GUTTER) + whole, Text("  ".join(filter(None, facts)) + " ", MUTED), width)
