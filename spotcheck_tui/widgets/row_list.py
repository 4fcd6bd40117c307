"""A list or table of any length: only the rows in sight are drawn."""

from collections.abc import Callable, Hashable, Iterable
from typing import ClassVar, Generic, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from spotcheck_tui.render.styles import ACCENT, MARKED, MUTED
from spotcheck_tui.render.text import plain, spread
from spotcheck_tui.widgets.keys import Key, Keyed
from spotcheck_tui.widgets.lines import Lines, to_strips

Item = TypeVar("Item")
GUTTER = 2  # the cursor and the mark
SCROLL_BAR = 1
WHEEL_ROWS = 3


class RowList(Keyed, Lines, Generic[Item], can_focus=True):
    """`draw_row(item, width)` gives an item's line and `header(width)` the line above them all.
    `identify(item)` must be hashable: the cursor and the marks follow it through `set_items`.
    Enter is left to the screen, which reads `current`."""

    DEFAULT_CSS = """
    RowList { height: 1fr; }
    RowList > .row-list--cursor { background: $row-resting; }
    RowList:focus > .row-list--cursor { background: $row-cursor; text-style: $row-cursor-style; }
    """
    COMPONENT_CLASSES = {"row-list--cursor"}
    KEYS_TITLE = "Lists"
    KEYS: ClassVar[tuple[Key, ...]] = (
        Key("down j", "down", "down", "Move down."),
        Key("up k", "up", "up", "Move up."),
        Key("pagedown ctrl+d", "page_down", "page down", "Move down a page."),
        Key("pageup ctrl+u", "page_up", "page up", "Move up a page."),
        Key("g home", "first", "first", "Go to the first row."),
        Key("G end", "last", "last", "Go to the last row."),
        Key("/", "search", "search", "Show only the rows that hold what you type.", footer=1),
        Key("escape", "clear_search", "clear search", "Clear the search.", footer=9),
        Key("space", "mark", "mark", "Mark or unmark this row.", footer=1),
        Key("*", "mark_all", "mark all", "Mark every row shown, or clear the marks if there are any."),
    )

    class Changed(Message):
        """The current item, the marks or the search changed."""

        def __init__(self, rows: "RowList") -> None:
            super().__init__()
            self.rows = rows

        @property
        def control(self) -> "RowList":
            return self.rows

    def __init__(
        self,
        draw_row: Callable[[Item, int], Text],
        identify: Callable[[Item], Hashable] = lambda item: item,
        search_text: Callable[[Item], str] | None = str,
        header: Callable[[int], Text] | None = None,
        markable: bool = False,
        empty: str = "Nothing here.",
        id: str | None = None,
    ) -> None:
        super().__init__(id=id)
        self.draw_row, self.identify, self.search_text = draw_row, identify, search_text
        self.header, self.markable, self.empty = header, markable, empty
        self.items: list[Item] = []
        self.matching: list[Item] = []  # those that the search lets through
        self.marks: set[Hashable] = set()
        self.cursor = 0
        self.search = ""
        self.typing = False
        self._top_row = 0

    @property
    def current(self) -> Item | None:
        return self.matching[self.cursor] if self.matching else None

    @property
    def marked(self) -> list[Item]:
        return [item for item in self.items if self.identify(item) in self.marks]

    @property
    def chosen(self) -> list[Item]:
        """What a key should act on: the marked items, or else the current one."""
        return self.marked or self.matching[self.cursor : self.cursor + 1]

    def set_items(self, items: Iterable[Item]) -> None:
        before = self.current
        self.items = list(items)
        self._filter()
        if before is not None:
            self._find(self.identify(before))
        self._changed(announce=self.current != before)

    def go_to(self, identity: Hashable) -> bool:
        found = self._find(identity)
        self._changed()
        return found

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.matching) - 1))
        self._changed()

    def set_search(self, search: str) -> None:
        before, self.search = self.current, search
        self._filter()
        if search:
            self.cursor = self._best_match()
        elif before is not None:
            self._find(self.identify(before))
        self._changed()

    def clear_marks(self) -> None:
        self.marks.clear()
        self._changed()

    def has_key(self, action: str) -> bool:
        if action in ("mark", "mark_all"):
            return self.markable
        if action == "clear_search":
            return bool(self.search)
        return action != "search" or self.search_text is not None

    def take_typing(self, press: events.Key) -> bool:
        if not self.typing:
            return False
        if press.key in ("enter", "escape"):
            self.typing = False
            self.set_search("") if press.key == "escape" else self._changed()
        elif press.key in ("backspace", "ctrl+u"):
            self.set_search(self.search[:-1] if press.key == "backspace" else "")
        elif press.is_printable:
            self.set_search(self.search + (press.character or ""))
        else:
            return False
        return True

    def on_paste(self, event: events.Paste) -> None:
        if self.typing:
            self.set_search(self.search + event.text.strip())

    def action_down(self) -> None:
        self.move_to(self.cursor + 1)

    def action_up(self) -> None:
        self.move_to(self.cursor - 1)

    def action_page_down(self) -> None:
        self.move_to(self.cursor + self._room(self.size.height))

    def action_page_up(self) -> None:
        self.move_to(self.cursor - self._room(self.size.height))

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(len(self.matching))

    def action_search(self) -> None:
        self.typing = True
        self.set_search("")

    def action_clear_search(self) -> None:
        self.set_search("")

    def action_mark(self) -> None:
        if self.current is not None:
            self.marks ^= {self.identify(self.current)}
            self.action_down()

    def action_mark_all(self) -> None:
        self.marks = set() if self.marks else set(map(self.identify, self.matching))
        self._changed()

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.move_to(self._top_row + offset.y - bool(self.header))

    def on_mouse_scroll_down(self) -> None:
        self.move_to(self.cursor + WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.move_to(self.cursor - WHEEL_ROWS)

    def on_focus(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_blur(self) -> None:
        self.call_after_refresh(self.redraw)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(len(self.items), 1) + self._fixed_lines

    def strips(self, width: int, height: int) -> list[Strip]:
        room, inner = self._room(height), max(width - GUTTER - SCROLL_BAR, 1)
        self._top_row = min(max(self._top_row, self.cursor - room + 1), self.cursor)
        self._top_row = max(0, min(self._top_row, len(self.matching) - room))
        indent = " " * GUTTER
        lines = [Text.assemble(indent, self.header(inner))] if self.header else []
        last = min(self._top_row + room, len(self.matching))
        lines += [self._row(index, inner, room) for index in range(self._top_row, last)]
        if not self.matching:
            lines.append(Text(indent + ("Nothing matches." if self.items else self.empty), MUTED))
        if self.typing or self.search:
            lines += [Text()] * (height - len(lines) - 1) + [self._search_line(width)]
        return to_strips(lines, width)

    @property
    def _fixed_lines(self) -> int:
        return bool(self.header) + bool(self.typing or self.search)

    def _room(self, height: int) -> int:
        return max(height - self._fixed_lines, 1)

    def _row(self, index: int, width: int, room: int) -> Text:
        item, here = self.matching[index], index == self.cursor
        body = self.draw_row(item, width).copy()
        body.truncate(width, overflow="ellipsis", pad=True)
        mark = "●" if self.marks and self.identify(item) in self.marks else " "
        line = Text.assemble(("›" if here else " ", ACCENT), (mark, MARKED), body)
        if here:
            style = self.get_component_rich_style("row-list--cursor")
            line.stylize_before(Style(bgcolor=style.bgcolor, bold=style.bold, reverse=style.reverse))
        return line.append(self._scroll_bar(index - self._top_row, room), MUTED)

    def _scroll_bar(self, y: int, room: int) -> str:
        hidden = len(self.matching) - room
        if hidden <= 0:
            return " "
        length = max(1, room * room // len(self.matching))
        start = round(self._top_row / hidden * (room - length))
        return "▐" if start <= y < start + length else " "

    def _search_line(self, width: int) -> Text:
        typed = Text.assemble((" / ", ACCENT), plain(self.search), (" " * self.typing, "reverse"))
        return spread(typed, Text(f"{len(self.matching):,} of {len(self.items):,} ", MUTED), width)

    def _searched(self, item: Item) -> str:
        return self.search_text(item).casefold() if self.search_text else ""

    def _filter(self) -> None:
        self.matching = self.items
        for word in self.search.casefold().split():
            self.matching = [item for item in self.matching if word in self._searched(item)]
        self.cursor = max(0, min(self.cursor, len(self.matching) - 1))

    def _best_match(self) -> int:
        """A row whose first word is what was typed, or else one that starts with it."""
        typed = self.search.casefold().strip()
        texts = [self._searched(item) + " " for item in self.matching]
        starts = (
            i for start in (typed + " ", typed) for i, text in enumerate(texts) if text.startswith(start)
        )
        return next(starts, 0)

    def _find(self, identity: Hashable) -> bool:
        for index, item in enumerate(self.matching):
            if self.identify(item) == identity:
                self.cursor = index
                return True
        return False

    def _changed(self, announce: bool = True) -> None:
        self.redraw()
        if announce:
            self.post_message(self.Changed(self))
