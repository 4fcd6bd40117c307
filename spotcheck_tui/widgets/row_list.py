"""A table with a cursor, of any length. It stands in for DataTable, which repaints far more for each move."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Size
from textual.message import Message

from spotcheck_tui.render.blocks import Cell, Column, text_of
from spotcheck_tui.render.styles import ACCENT, MUTED, SELECTED
from spotcheck_tui.render.terminal.tables import TableLayout
from spotcheck_tui.render.text import plain, spread
from spotcheck_tui.widgets.lines import Lines, with_scroll_bar
from spotcheck_tui.widgets.page import MOVING

Item = TypeVar("Item")

GUTTER = 2  # for the cursor and the mark of a selected row
ROWS_MEASURED = 200
# A list that binds Enter itself must repeat this, since its own binding hides the inherited one.
END_SEARCH = Binding("enter", "end_search", "keep", tooltip="Keep the rows that the search found.")


class RowList(Lines, Generic[Item], can_focus=True):
    """A subclass gives `columns` and `cells`. The cursor and the selection follow `identify(item)`."""

    COMPONENT_CLASSES = {"row-list--cursor"}
    BINDINGS = [
        *MOVING,
        Binding("slash", "search", "search", False, tooltip="Show only the rows that hold what you type."),
        END_SEARCH,
        Binding("escape", "clear_search", "clear search", tooltip="Clear the search."),
        Binding("space", "select", "select", tooltip="Select or deselect this row."),
        Binding("asterisk", "select_all", "select all", False, tooltip="Select every row, or none."),
    ]
    CAN_SEARCH: ClassVar[bool] = True
    CAN_SELECT: ClassVar[bool] = False
    EMPTY: ClassVar[str] = ""

    @dataclass
    class Changed(Message):
        """The current item, the selection or the search changed."""

        control: "RowList[Any]" = None  # type: ignore[assignment]

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id, classes)
        self.items: Sequence[Item] = []
        self.matching: Sequence[Item] = []  # those that the search lets through
        self.selection: set[Hashable] = set()
        self.cursor = self.top = 0
        self.search, self.is_typing = "", False
        self._table: TableLayout | None = None
        self._wanted_height = 0

    def columns(self, width: int) -> Sequence[Column]:
        return [Column(clip_to=1, grows=True)]

    def cells(self, item: Item) -> Sequence[Cell]:
        raise NotImplementedError

    def identify(self, item: Item) -> Hashable:
        return item

    def rows_to_measure(self) -> list[Sequence[Cell]]:
        return [self.cells(item) for item in self.items[:ROWS_MEASURED]]

    def search_text(self, item: Item) -> str:
        return " ".join(text_of(cell).strip() for cell in self.cells(item))

    @property
    def current(self) -> Item | None:
        return self.matching[self.cursor] if self.matching else None

    @property
    def selected(self) -> list[Item]:
        return [item for item in self.items if self.identify(item) in self.selection]

    @property
    def chosen(self) -> list[Item]:
        """What a key acts on: the selected items, or else the current one."""
        return self.selected or list(self.matching[self.cursor : self.cursor + 1])

    def set_items(self, items: Iterable[Item]) -> None:
        before, self.items, self._table = self.current, list(items), None
        self._filter()
        if before is None or not self.go_to(self.identify(before)):
            self._changed()

    def go_to(self, identity: Hashable) -> bool:
        at = next((at for at, item in enumerate(self.matching) if self.identify(item) == identity), None)
        if at is not None:
            self.cursor = at
            self._changed()
        return at is not None

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.matching) - 1))
        self._changed()

    def set_search(self, search: str) -> None:
        before, self.search = self.current, search
        self._filter()
        if search or before is None or not self.go_to(self.identify(before)):
            self.move_to(self._best_match())

    def clear_selection(self) -> None:
        self.selection.clear()
        self._changed()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return {
            "search": self.CAN_SEARCH,
            "end_search": self.is_typing,
            "clear_search": self.is_typing or bool(self.search),
            "select": self.CAN_SELECT and not self.is_typing,
            "select_all": self.CAN_SELECT,
        }.get(action, True)

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return self.is_typing and character is not None and character.isprintable()

    def on_key(self, event: events.Key) -> None:
        edited = {"backspace": self.search[:-1], "ctrl+u": ""}.get(event.key)
        if self.is_typing and (event.is_printable or edited is not None):
            event.stop()
            self.set_search(self.search + (event.character or "") if edited is None else edited)

    def on_paste(self, event: events.Paste) -> None:
        if self.is_typing:
            self.set_search(self.search + event.text.strip())

    def on_focus(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_blur(self) -> None:
        self.call_after_refresh(self.redraw)

    def action_move(self, lines: int, pages: int = 0) -> None:
        self.move_to(self.cursor + lines + pages * self.room(self.size.height))

    def action_search(self) -> None:
        self.is_typing = True
        self.set_search("")

    def action_end_search(self) -> None:
        self.is_typing = False
        self._changed()

    def action_clear_search(self) -> None:
        self.is_typing = False
        self.set_search("")

    def action_select(self) -> None:
        if self.current is not None:
            self.selection ^= {self.identify(self.current)}
            self.action_move(1)

    def action_select_all(self) -> None:
        self.selection = set() if self.selection else set(map(self.identify, self.matching))
        self._changed()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._wanted_height = max(len(self.items), 1) + self._fixed_lines(width)
        return self._wanted_height

    def room(self, height: int) -> int:
        """For rows."""
        return max(height - self._fixed_lines(self.size.width), 1)

    def lines(self, width: int, height: int) -> list[Text]:
        room, table = self.room(height), self.layout_for(width)
        self.top = max(0, min(max(self.top, self.cursor - room + 1), self.cursor, len(self.matching) - room))
        rows = [
            self.line(item, at == self.cursor)
            for at, item in enumerate(self.matching[self.top : self.top + room], self.top)
        ]
        lines = [Text(" " * GUTTER) + table.header()] * any(column.title for column in table.columns)
        lines += with_scroll_bar(rows, width, self.top, len(self.matching))
        if not self.matching:
            lines.append(Text(" " * GUTTER + ("Nothing matches." if self.items else self.EMPTY), MUTED))
        if self.CAN_SEARCH and (self.is_typing or self.search):
            typed = Text.assemble((" / ", ACCENT), plain(self.search), (" " * self.is_typing, "reverse"))
            found = Text(f"{len(self.matching):,} of {len(self.items):,} ", MUTED)
            lines += [Text()] * (height - len(lines) - 1) + [spread(typed, found, width)]
        return lines

    def line(self, item: Item, is_current: bool = False) -> Text:
        table = self.layout_for(self.size.width)
        is_selected = self.identify(item) in self.selection
        return with_cursor(
            self, table.lines(self.cells(item))[0], table.width + GUTTER, is_current, is_selected
        )

    def layout_for(self, width: int) -> TableLayout:
        width = max(width - GUTTER - 1, 1)  # the last cell is the scroll bar's
        if self._table is None or self._table.width != width:
            self._table = TableLayout(self.columns(width), self.rows_to_measure(), width)
        return self._table

    def _fixed_lines(self, width: int) -> int:
        has_header = any(column.title for column in self.layout_for(width).columns)
        return has_header + bool(self.CAN_SEARCH and (self.is_typing or self.search))

    def _wants_other_height(self, lines_before: int) -> bool:
        before = self._wanted_height
        self.get_content_height(self.size, self.size, self.size.width)
        return before != self._wanted_height

    def _filter(self) -> None:
        self.matching = self.items
        if words := self.search.casefold().split():
            texts = ((item, self.search_text(item).casefold()) for item in self.items)
            self.matching = [item for item, text in texts if all(word in text for word in words)]
        self.cursor = max(0, min(self.cursor, len(self.matching) - 1))

    def _best_match(self) -> int:
        """A row whose first word is what was typed, or else one that starts with it or holds it whole."""
        typed = self.search.casefold().strip()
        texts = [f"\n{self.search_text(item).casefold()} " for item in self.matching] if typed else []
        wanted = (f"\n{typed} ", f"\n{typed}", f" {typed}")
        return next((at for part in wanted for at, text in enumerate(texts) if part in text), 0)

    def _changed(self) -> None:
        self.redraw()
        self.post_message(self.Changed(self))


def with_cursor(widget: Lines, body: Text, width: int, is_current: bool, is_selected: bool = False) -> Text:
    body.truncate(width - GUTTER, overflow="ellipsis", pad=is_current)
    line = Text.assemble(("›" if is_current else " ", ACCENT), ("●" if is_selected else " ", SELECTED), body)
    if is_current:
        style = widget.get_component_rich_style("row-list--cursor")
        line.stylize_before(Style(bgcolor=style.bgcolor, reverse=style.reverse))
    return line
